//! Planted faults are found, at the right input.

use std::sync::atomic::{AtomicU32, Ordering};

use ulpmap::internals::device::Loaded;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::{self, parse_range};
use ulpmap::internals::float::{Bits, Inputs, Metric, Mismatch, Rounding, Rules, Span};
use ulpmap::internals::record::Figures;
use ulpmap::internals::sweep::{Goal, Limit, PLATEAU, Sweep};
use ulpmap::{Dtype, Dtypes};

use crate::common::{Whole, around, both_ways, host, reference};

/// The square root, which is correctly rounded, with another output at one input.
fn sqrt_but(input: u32, output: f32, range: &str) -> Figures {
    let runner = host(|x| if x.to_bits() == input { output } else { x.sqrt() });
    Sweep::new(&runner, &reference("sqrt(x)"), &Goal::default())
        .screened(&parse_range(range, Dtype::F32).unwrap())
        .unwrap()
}

fn witness(figures: &Figures, kind: Mismatch) -> (u64, Option<Bits>) {
    let occurrences = figures.mismatches[kind as usize];
    (occurrences.count, occurrences.first.map(|witness| witness.input.x()))
}

#[test]
fn one_result_that_is_one_step_off_among_millions() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..4 {
        let input = random.u32(0x3f80_0000..0x4080_0000);
        let figures = sqrt_but(input, f32::from_bits(input).sqrt().next_up(), "1:4");
        assert_eq!((figures.census().misrounded, figures.census().histogram.clone()), (1, vec![1 << 24, 1]));
        assert_eq!(
            [figures.maximum, figures.max_steps].map(|maximum| maximum.unwrap().witness.input.x()),
            [Bits::of(input); 2]
        );
    }
}

#[test]
fn a_nan_an_infinity_and_a_wrong_zero() {
    let figures = sqrt_but(0x3f81_2345, f32::NAN, "1:2");
    assert_eq!((witness(&figures, Mismatch::Nan), figures.census().misrounded), ((1, Some(Bits::of(0x3f81_2345))), 1));
    let figures = sqrt_but(0xbf81_2345, 1.0, "-2:-1");
    assert_eq!((witness(&figures, Mismatch::Nan), figures.maximum), ((1, Some(Bits::of(0xbf81_2345))), None));
    let figures = sqrt_but(0x3f81_2345, f32::INFINITY, "1:2");
    assert_eq!(witness(&figures, Mismatch::Infinity), (1, Some(Bits::of(0x3f81_2345))));
    assert!(figures.maximum.unwrap().value < 0.5 && figures.max_steps.unwrap().value > 1e9);
    let figures = sqrt_but(0x8000_0000, 0.0, "-1e-40:1e-40");
    assert_eq!(
        (witness(&figures, Mismatch::ZeroSign), figures.census().misrounded),
        ((1, Some(Bits::of(0x8000_0000))), 0)
    );
}

#[test]
fn a_fault_among_results_that_are_only_compared_by_bits() {
    for (text, range, input, wrong, ulp) in [
        ("exp(x)", "-2e30:-1e30", 0xf180_0123u32, f32::from_bits(3), 3.0),
        ("sin(x)", "1e-30:2e-30", 0x0e00_0123, f32::from_bits(0x0e00_0124), 1.0),
        ("cos(x)", "1e-30:2e-30", 0x0e00_0123, 1f32.next_up(), 2.0),
    ] {
        let right =
            |x: f32| [x.exp(), x, 1.0][["exp(x)", "sin(x)", "cos(x)"].iter().position(|own| *own == text).unwrap()];
        let runner = host(|x| if x.to_bits() == input { wrong } else { right(x) });
        let figures = Sweep::new(&runner, &reference(text), &Goal::default())
            .screened(&parse_range(range, Dtype::F32).unwrap())
            .unwrap();
        let maximum = figures.maximum.unwrap();
        assert_eq!(
            (figures.census().misrounded, maximum.witness.input.x(), maximum.value),
            (1, Bits::of(input), ulp),
            "{text}"
        );
    }
}

/// Four times a subnormal is normal, but its bits do not follow those of x step by step.
#[test]
fn outputs_that_follow_subnormal_inputs_step_by_step_are_wrong() {
    let runner = host(|x| f32::from_bits(x.to_bits() + 0x00c0_0000));
    let figures =
        both_ways(&runner, &reference("4*x"), &Goal::default(), &Span::new(0x0040_0000, 0x0040_0fff).into(), None);
    assert_eq!(figures.census().misrounded, 0xfff);
}

#[test]
fn a_plateau_is_named_just_when_it_has_more_than_65536_inputs() {
    for (count, plateau) in [(PLATEAU as u32, false), (PLATEAU as u32 + 1, true)] {
        let wrong = 0x3f80_1000..0x3f80_1000 + count;
        let runner = host(|x| if wrong.contains(&x.to_bits()) { x.next_up() } else { x });
        let figures =
            both_ways(&runner, &reference("x"), &Goal::default(), &Span::new(0x3f80_0000, 0x3f83_0000).into(), None);
        let maximum = figures.maximum.unwrap();
        assert_eq!((maximum.value, maximum.plateau, maximum.witness.input.x()), (1.0, plateau, Bits::of(wrong.start)));
    }
}

#[test]
fn a_plateau_of_millions_needs_few_calls_and_hides_no_larger_error() {
    let (inputs, goal) = (
        parse_range("1e-20:1e-19", Dtype::F32).unwrap(),
        Rules { rounding: Rounding::Zero, ..Rules::default() }.into(),
    );
    for spike in [None, Some(0x1f00_4321)] {
        let runner = host(|x| if Some(x.to_bits()) == spike { x.next_down().next_down() } else { x.next_down() });
        let figures = Sweep::new(&runner, &reference("sin(x)"), &goal).screened(&inputs).unwrap();
        let maximum = figures.maximum.unwrap();
        assert_eq!((maximum.plateau, maximum.value), if spike.is_some() { (false, 2.0) } else { (true, 1.0) });
        assert!(figures.census().mpfr_calls < 1000);
    }
}

/// The errors rise by far less than the tolerance of a plateau, and only the last few pass the limit.
#[test]
fn a_limit_inside_a_plateau_is_still_decided() {
    let (runner, inputs) = (host(|x| x.next_up()), Inputs::from(Span::new(0x3f80_0000, 0x3f84_0000)));
    let reference = reference("x - 2^-50 * x");
    let truth = 1.0 + 1.03125 * 2f64.powi(-27);
    for limit in [truth.next_down(), truth] {
        let figures = Sweep::new(&runner, &reference, &Goal { limit: Some(Limit::Number(limit)), ..Goal::default() })
            .screened(&inputs.without(&Span::single(0x3f80_0000).into()));
        assert_eq!(figures.unwrap().maximum.unwrap().value > limit, limit < truth);
    }
}

#[test]
fn a_subject_that_is_wrong_everywhere() {
    let inputs: Inputs =
        [0, 0x3f80_0000, 0x42b1_7218, 0xc2cf_f1b5, 0x7f80_0000].map(|bits| around(bits, 20_000)).into_iter().collect();
    let garbage = |x: f32| f32::from_bits((ulpmap::internals::float::digest(x.to_bits(), 1) >> 16) as u32);
    for runner in [host(garbage), host(|_| -7.0)] {
        let figures = both_ways(&runner, &reference("exp(x)"), &Goal::default(), &inputs, None);
        assert!(figures.census().misrounded > inputs.count() - 200 && figures.maximum.unwrap().value > 1e45);
    }
}

#[test]
fn a_full_buffer_of_close_calls_is_drained() {
    let mut subject = HostSubject::new(|x: f32| (x * x).sin(), 1, Dtypes::F32);
    subject.max_flagged = 1000;
    let runner = Loaded::Host(subject);
    let inputs: Inputs = (0..40).map(|block| around(0x5000_0000 + (block << 16), 1000)).collect();
    assert!(
        both_ways(&runner, &reference("sin(sqrt(x) * x)"), &Goal::default(), &inputs, None).census().mpfr_calls
            >= inputs.count()
    );
}

#[test]
fn the_witness_of_a_formula_has_the_largest_ratio() {
    let steps = |x: f32| {
        [(0x4000_1000, 3), (0x4100_1000, 6), (0x3f90_0000, 1)]
            .iter()
            .find(|(at, _)| *at == x.to_bits())
            .map_or(0, |found| found.1)
    };
    let runner = host(|x| f32::from_bits(x.to_bits() + steps(x)));
    for metric in [Metric::Steps, Metric::Ulp] {
        let goal = Goal {
            rules: Rules { metric, ..Rules::default() },
            limit: Some(Limit::new(exact::parse("floor(x)", 1).unwrap())),
            ..Goal::default()
        };
        let maximum = Sweep::new(&runner, &reference("x"), &goal)
            .screened(&parse_range("1:10", Dtype::F32).unwrap())
            .unwrap()
            .maximum
            .unwrap();
        assert_eq!((maximum.value, maximum.witness.input.x()), (1.5, Bits::of(0x4000_1000)));
    }
}

#[test]
fn an_enclosure_that_is_too_narrow_or_of_another_function_trips_the_audit() {
    let (runner, goal) = (host(f32::sin), Goal::default());
    for range in ["0.5:2", "1e10:1e11"] {
        let (reference, inputs) = (reference("sin(x)"), parse_range(range, Dtype::F32).unwrap());
        let (sweep, mut enclosure) =
            (Sweep::new(&runner, &reference, &goal), Enclosure::new(&reference, &inputs, Rounding::Nearest));
        sweep.audit(&enclosure).unwrap();
        enclosure.pieces.iter_mut().for_each(|piece| piece.radius = piece.radius.map(|term| term / 64.0));
        assert!(sweep.run(&inputs, Some(&enclosure)).unwrap_err().to_string().contains("the audit failed"));
    }
    // These differ only in the side of x that they are on.
    let inputs = parse_range("1e-30:2e-30", Dtype::F32).unwrap();
    let enclosure = Enclosure::new(&reference("sinh(x)"), &inputs, Rounding::Nearest);
    assert!(Sweep::new(&runner, &reference("sin(x)"), &goal).audit(&enclosure).is_err());
}

#[test]
fn a_subject_that_does_not_repeat_itself_is_refused() {
    let calls = AtomicU32::new(0);
    let runner = host(|x| if x == 1.5 { 2.0 + calls.fetch_add(1, Ordering::Relaxed) as f32 } else { x.sqrt() });
    let error = Sweep::new(&runner, &reference("sqrt(x)"), &Goal::default())
        .screened(&parse_range("1.4:1.6", Dtype::F32).unwrap())
        .unwrap_err();
    assert!(error.to_string().contains("other outputs"), "{error}");
}
