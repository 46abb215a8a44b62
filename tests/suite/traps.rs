//! The cases in which a plain comparison with a double goes wrong.

use ulpmap::Dtype;
use ulpmap::internals::device::Loaded;
use ulpmap::internals::exact::{Accuracy, parse_range};
use ulpmap::internals::float::{Rounding, Rules, Span};
use ulpmap::internals::sweep::{Goal, Sweep};

use crate::common::{Whole, around, both_ways, host, reference};

fn rounded(text: &str, x: f32) -> [u32; 4] {
    Rounding::ALL.map(|rounding| reference(text).rounded(x, rounding).unwrap().to_bits())
}

/// The steps and the ulps of the output `y` at `x`, by MPFR and by the screen.
fn judged(text: &str, x: f32, y: f32) -> (u32, Option<f64>) {
    let (reference, inputs) = (reference(text), around(x.to_bits(), 300));
    let verdict = reference.settle(x, y, Rules::default(), Accuracy::Exact).unwrap();
    let runner =
        host(|at| if at.to_bits() == x.to_bits() { y } else { reference.rounded(at, Rounding::Nearest).unwrap() });
    let figures = both_ways(&runner, &reference, &Goal::default(), &inputs.into(), None);
    assert_eq!(figures.max_steps.unwrap().value, f64::from(verdict.comparison.steps()));
    (verdict.comparison.steps(), verdict.error.map(|error| error.hi))
}

#[test]
fn the_ulp_is_that_of_the_exact_value_beside_a_power_of_two() {
    assert_eq!(judged("x", 1.0, 1f32.next_down()), (1, Some(0.5)));
    assert_eq!(judged("x", 1.0, 1f32.next_up()), (1, Some(1.0)));
    // cos is just below 1 here and cosh just above, by far less than f64 resolves.
    assert_eq!(judged("cos(x)", 1e-30, 1f32.next_up()), (1, Some(2.0)));
    assert_eq!(judged("cosh(x)", 1e-30, 1f32.next_up()), (1, Some(1.0)));
    assert_eq!(judged("tanh(x)", 1e30, 1f32.next_up()), (1, Some(2.0)));
}

#[test]
fn subnormal_results_are_rounded_once() {
    let x = f32::from_bits(0xc2ae_ae17);
    assert_eq!(rounded("exp(x)", x)[0], 0x007f_8e59);
    assert_eq!(judged("exp(x)", x, f32::from_bits(0x007f_8e58)).0, 1);
}

#[test]
fn there_is_no_double_rounding() {
    let x = f32::from_bits(0x3c41_3d3a);
    assert_eq!(rounded("log(x)", x)[0], 0xc08e_158f);
    let through_double = f64::from(x).ln() as f32;
    assert_eq!((through_double.to_bits(), judged("log(x)", x, through_double).0), (0xc08e_1590, 1));
}

#[test]
fn values_beyond_the_range_of_mpfr_are_decided() {
    assert_eq!(rounded("exp(x)", 1e30), [0x7f80_0000, 0x7f80_0000, 0x7f7f_ffff, 0x7f7f_ffff]);
    assert_eq!(rounded("exp(x)", -1e30), [0, 1, 0, 0]);
    assert_eq!(rounded("1/(1+exp(-x))", 1e30), [0x3f80_0000, 0x3f80_0000, 0x3f7f_ffff, 0x3f7f_ffff]);
    assert_eq!(rounded("log(1+exp(x))", 1e30)[0], 1e30f32.to_bits());
    assert_eq!(judged("exp(x)", 1e30, f32::MAX), (1, None));
    assert_eq!(judged("exp(x)", -1e30, f32::from_bits(1)), (1, Some(1.0)));
}

#[test]
fn exact_ties_go_to_even() {
    assert_eq!(rounded("exp2(x)", -150.0), [0, 1, 0, 0]);
    assert_eq!(judged("exp2(x)", -150.0, f32::from_bits(1)), (1, Some(0.5)));
    let sweep = |text, runner: &Loaded| {
        Sweep::new(runner, &reference(text), &Goal::default())
            .screened(&parse_range("1:2", Dtype::F32).unwrap())
            .unwrap()
    };
    for figures in [sweep("3*x", &host(|x| 3.0 * x)), sweep("x^2", &host(|x| x * x))] {
        assert_eq!((figures.census().misrounded, figures.maximum.unwrap().value), (0, 0.5));
        assert!(figures.census().mpfr_calls < 5000);
    }
}

/// For an odd m, x/2 is a tie between subnormals. J1 is just below it and I1 just above, so ties to even are wrong
/// for half of those inputs, though the value in f64 is the tie itself.
#[test]
fn the_near_ties_of_bessel_functions_at_tiny_x_are_counted() {
    for text in ["j1(x)", "cyl_bessel_i1(x)"] {
        let figures = Sweep::new(&host(|x| x / 2.0), &reference(text), &Goal::default())
            .screened(&Span::new(0, (1 << 24) - 1).into())
            .unwrap();
        assert_eq!(figures.census().misrounded, 1 << 22, "{text}");
        assert!(figures.census().mpfr_calls < 1000);
    }
}

#[test]
fn an_exact_zero_sum_is_negative_just_when_rounding_down() {
    assert_eq!(rounded("2*(x-1)", 1.0), [0, 0, 1 << 31, 0]);
    assert_eq!(rounded("1-erf(x)", f32::INFINITY), [0, 0, 1 << 31, 0]);
}

#[test]
fn a_tangent_may_end_on_a_pole() {
    let reference = reference("tan(x*3.14159265358979323846/180)");
    both_ways(
        &host(|x| x.to_radians().tan()),
        &reference,
        &Goal::default(),
        &parse_range("1350:1350.1", Dtype::F32).unwrap(),
        None,
    );
}

#[test]
fn what_cannot_be_decided_is_counted_and_not_guessed() {
    // This is x, so directed rounding hangs on digits without end.
    let goal = Rules { rounding: Rounding::Up, ..Rules::default() }.into();
    let figures =
        both_ways(&host(|x| x), &reference("tan(atan(x))"), &goal, &Span::new(0x4040_0000, 0x4040_003f).into(), None);
    assert_eq!((figures.undecided, figures.census().misrounded, figures.maximum), (64, 0, None));
}

#[test]
fn a_flushing_subject_shows_its_real_error() {
    let flushed = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    let (runner, inputs) = (host(|x| flushed(flushed(x) * 0.3)), around(0x0080_0000, 30_000).into());
    let [plain, flushing] = [false, true].map(|flush| {
        both_ways(&runner, &reference("0.3f * x"), &Rules { flush, ..Rules::default() }.into(), &inputs, None)
    });
    assert!(plain.maximum.unwrap().value > 1e6 && plain.census().flushed_inputs == 0);
    assert!(
        flushing.maximum.unwrap().value <= 0.5
            && flushing.census().flushed_inputs == 30_000
            && flushing.census().misrounded == 0
    );
}

#[test]
fn what_is_certain_about_an_undecided_input_counts() {
    let (goal, inputs) =
        (Rules { rounding: Rounding::Up, ..Rules::default() }.into(), Span::new(0x4040_0000, 0x4040_003f).into());
    // r is x or the float above it, so five steps above x is at least four from r, and all but 5 ulp from f.
    let subject =
        host(|x| [f32::NAN, f32::from_bits(x.to_bits() + 5)].get(x.to_bits() as usize % 32).copied().unwrap_or(x));
    let figures = both_ways(&subject, &reference("tan(atan(x))"), &goal, &inputs, None);
    let maxima = [figures.maximum, figures.max_steps]
        .map(|maximum| maximum.map(|most| (most.value, most.witness.input.x().pattern())));
    assert_eq!(maxima, [Some((5.0, 0x4040_0001)), Some((4.0, 0x4040_0001))]);
    assert_eq!((figures.undecided, figures.census().misrounded, figures.mismatches[0].count), (64, 4, 2));
    assert_eq!(figures.census().histogram, [0, 0, 0, 2]);
}

#[test]
fn a_flushing_nextafter_may_step_from_zero_to_the_least_normal_float() {
    let misrounded = |text: &str, output: f32, flush: bool| {
        let (reference, inputs) = (reference(text), parse_range("1:1.001", Dtype::F32).unwrap());
        let goal = reference.complete(Rules { flush, ..Rules::default() }).into();
        both_ways(&host(|_| output), &reference, &goal, &inputs, None).census().misrounded > 0
    };
    let least = f32::MIN_POSITIVE;
    let outputs = [least, f32::from_bits(1), -least, least.next_up()];
    assert_eq!(outputs.map(|output| misrounded("nextafter(0, x)", output, true)), [false, false, true, true]);
    assert!(misrounded("nextafter(0, x)", least, false) && misrounded("2^-149", least, true));
}
