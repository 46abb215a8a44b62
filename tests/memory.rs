//! A sweep's memory does not grow with its errors or its close calls.

use ulpmap::internals::device::Loaded;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::enclosure::{Enclosure, Form};
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::{Inputs, Rounding};
use ulpmap::internals::sweep::{Goal, Sweep, Tally};
use ulpmap::{Dtype, Dtypes};

/// Sweeps a subject that is wrong on all of `wrong`, and one whose every input in `close` is a close call. Gives the
/// most memory that the process has held, in MiB.
fn peak_after(wrong: &Inputs, close: &Inputs) -> u64 {
    let (reference, goal) = (Reference::parse("x").unwrap(), Goal::default());
    let subject = Loaded::Host(HostSubject::new(
        |x: f32| if x.is_nan() { 0.0 } else { f32::from_bits(x.to_bits() ^ 4) },
        1,
        Dtypes::F32,
    ));
    let census = |inputs: &Inputs, enclosure: &Enclosure| {
        let (sweep, mut tally) = (Sweep::new(&subject, &reference, &goal), Tally::default());
        sweep.add(&mut tally, inputs, Some(enclosure)).unwrap();
        sweep.finish(&mut tally).unwrap().census().clone()
    };
    assert_eq!(census(wrong, &Enclosure::new(&reference, wrong, Rounding::Nearest)).misrounded, wrong.count());

    let mut nothing = Enclosure::new(&reference, close, Rounding::Nearest);
    nothing.pieces.iter_mut().for_each(|piece| piece.form = Form::Uncovered);
    assert!(census(close, &nothing).mpfr_calls >= close.count());

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    peak.trim().parse::<u64>().unwrap() >> 10
}

/// To keep all the calls of either sweep would take twice the limit or more.
#[test]
fn millions_of_errors_and_close_calls_fit_in_320_mib() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let peak = pool
        .install(|| peak_after(&parse_range("1:1e5", Dtype::F32).unwrap(), &parse_range("1:4", Dtype::F32).unwrap()));
    assert!(peak < 320, "{peak} MiB");
}

#[test]
#[ignore = "sends 2^29 inputs to MPFR"]
fn errors_on_all_inputs_and_close_calls_on_64_binades_fit_in_1_gib() {
    let peak = peak_after(&Inputs::all(), &parse_range("1:0x1p64", Dtype::F32).unwrap());
    println!("{peak} MiB");
    assert!(peak < 1024);
}
