//! Searches on the GPU.

use ulpmap::Dtypes;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::device::rank::{Axis, Region};
use ulpmap::internals::device::{Device, Loaded};
use ulpmap::internals::exact::parse;
use ulpmap::internals::float::{Against, Rules};
use ulpmap::{Metric, Mode, Rounding, Subject};

use super::{SMALL, expression, gpu};
use crate::common::Scratch;
use crate::search::Several;

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_ranks_as_the_host_does() {
    let (gpu, mut random) = (gpu(Mode::Default, SMALL), fastrand::Rng::with_seed(2));
    let mut axis = || {
        let [base, phase, stride, reach] = [(); 4].map(|()| random.u32(..));
        Axis {
            base,
            width: 1 << random.u32(..32),
            phase,
            stride,
            reach: reach as i32 >> 9,
            low: 9,
            high: u32::MAX - 9,
            cleared: base & 7,
        }
    };
    let regions: Vec<Region> =
        (0..99).map(|i| Region { axes: [(); 4].map(|()| axis()), stride: i * 40_000_001 }).collect();
    // The subject is unlike its reference in many ways, and both are exactly the same on the two devices.
    let reference = parse("(x * y + z) / w", 4).unwrap();
    let on_gpu = gpu.load(&expression("__fadd_rn(__fmul_rn(x, y), z) / w", Some("(x * y + z) / w"))).unwrap();
    let on_host = Loaded::Host(HostSubject::new(Several(|[x, y, z, w]: [f32; 4]| (x * y + z) / w), 4, Dtypes::F32));
    let usual = Rules::default();
    for rules in [
        usual,
        Rules { rounding: Rounding::Up, metric: Metric::Abs, ..usual },
        Rules { rounding: Rounding::Down, metric: Metric::Rel, flush: true, ..usual },
        Rules { rounding: Rounding::Zero, flush: true, smaller_gap: true, ..usual },
        Rules { rounding: Rounding::Zero, metric: Metric::InfSteps, ..usual },
        Rules { metric: Metric::Rel, against: Against::Nearer, ..usual },
    ] {
        let [ours, theirs] = [&on_host, &on_gpu]
            .map(|subject| subject.ranker(&reference, rules).unwrap().rank(&regions, 1 << 15, [0; 5]));
        assert_eq!(ours.unwrap(), theirs.unwrap(), "{rules:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_function_is_searched_and_powf_beats_its_published_error() {
    let scratch = Scratch::new();
    let rows = scratch.rows("search --samples 1e8", 0);
    assert!(
        rows.len() == Subject::of_several_arguments(Dtypes::F32).len()
            && rows.iter().all(|row| !row["max_ulp"].is_empty())
    );
    assert!(scratch.rows("search powf --samples 2e10", 0)[0]["max_ulp"].parse::<f64>().unwrap() > 2.6);
}
