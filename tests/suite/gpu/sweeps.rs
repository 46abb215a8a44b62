//! Sweeps on the GPU.

use std::collections::HashMap;

use ulpmap::internals::device::cuda::Sizes;
use ulpmap::internals::device::{BLOCK, Backend, Block, Device, Loaded, Screened};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::parse_range;
use ulpmap::internals::float::{Against, Inputs, Rules, Span};
use ulpmap::internals::sweep::{Goal, Sweep};
use ulpmap::{Dtype, Dtypes};
use ulpmap::{Engine, Job, Metric, Mode, Rounding, Setup, Subject, Target};

use super::{SMALL, expression, gpu};
use crate::common::{Scratch, Whole, awkward, both_ways, enclosures, host, named, nearest, reference, table};
use crate::skim::skimmed_ends;
use crate::slices::{each_slice, of_floats};

fn whole(subject: &Subject) -> &'static Enclosure {
    &enclosures().iter().find(|(reference, _)| reference.text() == nearest(subject).text()).unwrap().1
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_has_the_figures_that_arb_judged() {
    let engine = Engine::new(Setup::default());
    let platform = engine.device().unwrap().platform();
    if !matches!(platform.backend, Backend::Cuda { card: Target(90), .. }) {
        return eprintln!("skipped: the figures are for sm_90");
    }
    for row in table(include_str!("../../data/cuda_sm90.csv")).iter().filter(|row| row["toolkit"] == platform.toolkit) {
        let name = &row["function"];
        crate::expected::reproduce(
            &engine,
            Subject::named(name).map_or_else(|_| expression(name, None), |mut named| named.remove(0)),
            row,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_screen_agrees_with_mpfr_around_the_awkward_points_of_every_subject_in_every_mode() {
    for mode in Mode::ALL {
        let gpu = gpu(mode, SMALL);
        for (seed, subject) in
            (0..).zip(Subject::of_one_argument(Dtypes::F32)).filter(|(_, subject)| !gpu.lacks(subject))
        {
            let runner = gpu.load(&subject).unwrap();
            let metric = [Metric::Ulp, [Metric::Ulp, Metric::Abs, Metric::Rel][seed % 3], Metric::Ulp][mode as usize];
            let goal = Rules {
                rounding: subject.rounding_under(Rounding::Nearest),
                flush: subject.flushes(mode),
                metric,
                ..Rules::default()
            }
            .into();
            let inputs = awkward(whole(&subject), 2100, (3 * seed + mode as usize) as u64);
            both_ways(&runner, &nearest(&subject), &goal, &inputs, Some(whole(&subject)));
        }
    }
}

#[test]
#[ignore = "takes over a minute on 16 cores"]
fn the_screen_agrees_with_mpfr_on_all_inputs_of_expf() {
    let (gpu, subject) = (gpu(Mode::Default, Sizes::default()), named("expf"));
    both_ways(&gpu.load(&subject).unwrap(), &nearest(&subject), &Goal::default(), &Inputs::all(), None);
}

pub fn screen_all(runner: &Loaded, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Screened {
    let mut all = Screened::default();
    while all.summaries.len() < blocks.len() {
        let part = runner.screen().judge(enclosure, rules, &blocks[all.summaries.len()..]).unwrap();
        all.summaries.extend(part.summaries);
        all.counts.merge(&part.counts);
        all.flagged.extend(part.flagged);
    }
    all.flagged.sort_by_key(|call| call.input);
    all
}

/// The subject is unrelated to most references, so every kind of error occurs.
#[test]
#[ignore = "needs a GPU"]
fn the_two_screens_give_identical_tallies() {
    let (gpu, mut random) = (gpu(Mode::Default, Sizes::default()), fastrand::Rng::with_seed(10));
    for (reference, enclosure) in enclosures() {
        let own = Subject::of_one_argument(Dtypes::F32)
            .into_iter()
            .find(|subject| nearest(subject).text() == reference.text() && !gpu.lacks(subject));
        let subject = own
            .filter(|_| random.u32(..4) > 0)
            .unwrap_or_else(|| Subject::named(random.choice(["__tanf", "logf", "__expf"]).unwrap()).unwrap().remove(0));
        let (runner, inputs) = (gpu.load(&subject).unwrap(), awkward(enclosure, 2500, random.u64(..)));
        let blocks = Block::all(enclosure, &inputs);
        let spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
        let outputs: HashMap<u32, f32> =
            spans.iter().flat_map(|span| span.first..=span.last).zip(runner.outputs(&spans).unwrap()).collect();
        let twin = host(|x| outputs[&x.to_bits()]);
        for metric in [Metric::Ulp, Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps, Metric::InfSteps] {
            let rules = Rules {
                rounding: Rounding::ALL[random.usize(..7).saturating_sub(3)],
                flush: random.bool(),
                metric,
                ..Rules::default()
            };
            let against = random.choice([Against::Exact, Against::Rounded, Against::Nearer]).unwrap();
            let rules = match metric {
                Metric::Abs | Metric::Rel => Rules { against, ..rules },
                _ => Rules { smaller_gap: metric == Metric::Ulp && random.u32(..4) == 0, ..rules },
            };
            let [device, host] = [&runner, &twin].map(|runner| screen_all(runner, enclosure, rules, &blocks));
            let place = format!("{} against {} under {rules:?}", subject.name(), reference.text());
            assert_eq!(device.counts, host.counts, "{place}");
            assert!(
                device.flagged.iter().map(|call| call.input).eq(host.flagged.iter().map(|call| call.input)),
                "{place}"
            );
            for (a, b) in device.summaries.iter().zip(&host.summaries) {
                // The quick look takes other groups on each side, so the bounds differ within their widths.
                let overlap =
                    a.error == b.error || a.error.zip(b.error).is_some_and(|(a, b)| a.lo <= b.hi && b.lo <= a.hi);
                assert!(overlap && (a.digest, a.misrounded) == (b.digest, b.misrounded), "{place}: {a:?} {b:?}");
            }
        }
    }
}

/// The kernel may give up on more tiles than its twin, since a warp stops as one.
#[test]
#[ignore = "needs a GPU"]
fn the_two_skims_give_identical_tallies() {
    let (mut random, mut compared) = (fastrand::Rng::with_seed(11), [0; 2]);
    for mode in [Mode::Default, Mode::Fast] {
        let gpu = gpu(mode, Sizes::default());
        for subject in Subject::of_one_argument(Dtypes::F32).iter().filter(|subject| !gpu.lacks(subject)) {
            let (runner, enclosure, inputs) = (gpu.load(subject).unwrap(), whole(subject), Inputs::all());
            let suits = |block: &Block| {
                block.span.count() == u64::from(BLOCK) && enclosure.pieces[block.piece].skims(Rules::default())
            };
            let blocks = random.choose_multiple(enclosure.parts(&inputs).flat_map(Block::cut).filter(suits), 48);
            for (block, ends) in blocks.iter().zip(runner.screen().skim(enclosure, &blocks).unwrap()) {
                for (end, found) in ends.into_iter().enumerate().filter_map(|(end, found)| Some((end, found?))) {
                    let [twin, _] = skimmed_ends(&runner, enclosure, &Block { span: found.span, ..*block });
                    let (twin, place) = (twin.unwrap(), format!("{} in {mode} mode: {found:?}", subject.name()));
                    assert_eq!(
                        (twin.span, twin.digest, twin.skim.off),
                        (found.span, found.digest, found.skim.off),
                        "{place}"
                    );
                    let (a, b) = (twin.skim.error, found.skim.error);
                    assert!((a.lo - b.lo).abs().max((a.hi - b.hi).abs()) < 1e-15, "{place}: {a:?}");
                    compared[end] += 1;
                }
            }
        }
    }
    assert!(compared[0] > 3000 && compared[1] > 50, "{compared:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn planted_faults_are_found_among_all_the_inputs() {
    let text =
        "x == 0x1.234568p+77f ? nextafterf(sqrtf(x), 0) : x == -5 ? 0 : x == 7 ? INFINITY : x == 0 ? 0 : sqrtf(x)";
    let record = Engine::new(Setup::default()).run(&Job::new(expression(text, Some("sqrt(x)")))).unwrap();
    let found = record.mismatches().map(|(count, first)| (count, first.unwrap().input.x().pattern()));
    assert_eq!(found, [(1, 0xc0a0_0000), (1, 0x40e0_0000), (1, 0x8000_0000)]);
    assert_eq!((record.misrounded(), record.max_ulp().unwrap().witness.input.x().pattern()), (Some(3), 0x6611_a2b4));
}

#[test]
#[ignore = "needs a GPU"]
fn close_calls_beyond_the_buffer_are_drained_and_a_narrow_enclosure_trips_the_audit() {
    let (gpu, goal, inputs) =
        (gpu(Mode::Default, SMALL), Goal::default(), parse_range("1e10:1.05e10", Dtype::F32).unwrap());
    let runner = gpu.load(&Subject::named("sinf").unwrap()[0]).unwrap();
    assert!(
        both_ways(&runner, &reference("sin(sqrt(x) * x)"), &goal, &inputs, None).census().mpfr_calls
            > 4 * SMALL.flagged as u64
    );
    let mut enclosure =
        Enclosure::new(&reference("sin(x)"), &parse_range("1e10:1e12", Dtype::F32).unwrap(), Rounding::Nearest);
    enclosure.pieces.iter_mut().for_each(|piece| piece.radius = piece.radius.map(|term| term / 64.0));
    assert!(Sweep::new(&runner, &reference("sin(x)"), &goal).audit(&enclosure).is_err());
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_gives_the_record_of_the_function_that_it_calls() {
    let scratch = Scratch::new();
    let source = r#"
        #define KERNEL(name) extern "C" __global__ void name(const float* in, float* out, unsigned n)
        #define I (blockIdx.x * blockDim.x + threadIdx.x)
        KERNEL(strided) { for (unsigned i = I; i < n; i += gridDim.x * blockDim.x) out[i] = expf(in[i]); }
        KERNEL(gap) { if (I < n && in[I] != 1.25f) out[I] = expf(in[I]); }
        KERNEL(fault) { if (I < n) out[in[I] == 1.25f ? 1ull << 40 : I] = expf(in[I]); }"#;
    scratch.write("own.cu", [include_str!("../../../examples/kernels.cu"), source].concat());
    assert_eq!(scratch.shell("nvcc -arch=native -ptx own.cu && nvcc -arch=native -cubin own.cu").status, 0);
    let digest = |subject: &str| scratch.rows(&format!("sweep {subject} --out here"), 0)[0]["digest"].clone();
    let expected = digest("--expr 'expf(x)'");
    for kernel in ["own.ptx --entry strided", "own.ptx --entry tiled_exp", "own.cubin --entry tiled_exp"] {
        assert_eq!(digest(&format!("--ptx {kernel} --ref 'exp(x)'")), expected, "{kernel}");
    }
    let before = scratch.shell("cat here/*.json").out;
    scratch.refuses("sweep --ptx own.cubin --entry gap --ref 'exp(x)' --out here", 2, &["0x3fa00000 unwritten"]);
    scratch.refuses("sweep --ptx own.ptx --entry fault --ref 'exp(x)' --out here", 3, &["faulted"]);
    assert_eq!(scratch.shell("cat here/*.json").out, before);
}

#[test]
#[ignore = "needs a GPU"]
fn the_examples_for_the_gpu_give_what_the_manual_shows() {
    assert!(crate::manual::run_examples(true) >= 6);
}

#[test]
#[ignore = "needs a GPU"]
fn on_slices_the_screen_agrees_with_mpfr_and_both_with_the_directed_intrinsics() {
    for (seed, mode) in (0..).zip([Mode::Default, Mode::Fast]) {
        let gpu = gpu(mode, Sizes::default());
        for entry in of_floats() {
            each_slice(&gpu, Rounding::Nearest, entry, seed, |subject, figures| {
                let counts = [figures.census().misrounded, figures.mismatches[2].count, figures.undecided];
                assert!(entry.rounding.is_none() || counts == [0; 3], "{} in {mode}: {counts:?}", subject.name());
            });
        }
    }
}
