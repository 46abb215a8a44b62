//! `diff` counts as MPFR alone does, and as a plain loop does.

use ulpmap::Dtype;
use ulpmap::internals::device::Loaded;
use ulpmap::internals::diff::{Diff, DiffFigures};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::{Inputs, Rounding, SIGN, Span};

use crate::common::{Scratch, awkward, host, reference};

#[track_caller]
pub fn both_ways(runners: [&Loaded; 2], reference: &Reference, inputs: &Inputs) -> DiffFigures {
    let diff = Diff { subjects: runners, reference, rules: Default::default(), progress: &|_| Ok(()) };
    let outcome = diff.screened(inputs).unwrap();
    assert_eq!(outcome, diff.mpfr_only(inputs).unwrap(), "{}", reference.text());
    outcome
}

pub fn closer(outcome: &DiffFigures) -> [u64; 3] {
    outcome.closer.map(|figure| figure.value)
}

/// The correctly rounded value, moved by a few steps or replaced by a special one, as a hash of x and `seed` decides.
fn disturbed(reference: &Reference, seed: u64) -> Loaded<'_> {
    host(move |x| {
        let mut random = fastrand::Rng::with_seed(u64::from(x.to_bits()) << 8 | seed);
        let right = reference.rounded(x, Rounding::Nearest).unwrap_or(0.0);
        match random.usize(..30) {
            special @ 0..8 => {
                [0.0, -0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -right, 2.0 * right, 1e-30][special]
            }
            _ => f32::from_bits(right.to_bits().wrapping_add_signed(random.i32(-2..=2))),
        }
    })
}

#[test]
fn the_enclosure_and_mpfr_agree_on_which_is_closer_for_every_kind_of_piece() {
    let texts =
        ["exp(x)", "log(x)", "sin(x)", "tan(x)", "j1(x)", "sinpi(x)", "floor(x)", "tanh(x)", "1/x", "3*x", "x/3"];
    for (seed, text) in (0..).zip(texts) {
        let reference = &reference(text);
        let enclosure = &Enclosure::new(reference, &Inputs::all(), Rounding::Nearest);
        let outcome =
            both_ways([&disturbed(reference, 1), &disturbed(reference, 2)], reference, &awkward(enclosure, 24, seed));
        let [first, second, _] = closer(&outcome);
        assert!(first > 100 && second > 100 && outcome.undecided.value == 0, "{text}: {outcome:?}");
    }
}

#[test]
fn the_counts_are_those_of_a_plain_loop_in_double() {
    let (ours, theirs) = (|x: f32| x * x * x, |x: f32| x * (x * x).next_up());
    // These inputs have 17 significant bits, so that a cube and its errors are exact in double.
    let span = Span::new(0x3fc0_0000, 0x3fc8_0000);
    let (mut expected, inputs): ([u64; 3], Inputs) =
        ([0; 3], (span.first..span.last).step_by(0x80).map(Span::single).collect());
    for x in inputs.spans().iter().map(|own| f32::from_bits(own.first)).filter(|&x| ours(x) != theirs(x)) {
        let [a, b] = [ours(x), theirs(x)].map(|y| (f64::from(y) - f64::from(x).powi(3)).abs());
        expected[if a < b {
            0
        } else if b < a {
            1
        } else {
            2
        }] += 1;
    }
    let outcome = both_ways([&host(ours), &host(theirs)], &reference("x^3"), &inputs);
    assert!(expected[0] > 1000 && expected[1] > 10);
    assert_eq!((closer(&outcome), outcome.differing.value), (expected, expected.iter().sum()));
    assert_eq!(outcome.rows, [(127, outcome.differing.value)]);
}

#[test]
fn special_outputs_are_judged_as_the_manual_says() {
    let judge = |text: &str, x: f32, a: f32, b: f32| {
        let runners = [host(move |_| a), host(move |_| b)];
        closer(&both_ways([&runners[0], &runners[1]], &reference(text), &Span::single(x.to_bits()).into()))
    };
    assert_eq!(judge("log(x)", -1.0, f32::NAN, 1.0), [1, 0, 0]);
    assert_eq!(judge("log(x)", 2.0, f32::NAN, 1e30), [0, 1, 0]);
    assert_eq!(judge("log(x)", -1.0, 1.0, 2.0), [0, 0, 1]);
    assert_eq!(judge("log(x)", -1.0, f32::NAN, -f32::NAN), [0, 0, 0]);
    assert_eq!(judge("log(x)", 0.0, f32::MIN, f32::NEG_INFINITY), [0, 1, 0]);
    assert_eq!(judge("exp(x)", 89.0, f32::INFINITY, f32::MAX), [1, 0, 0]);
    assert_eq!(judge("exp(x)", 88.0, f32::INFINITY, f32::MAX), [0, 1, 0]);
    assert_eq!(judge("sin(x)", 0.0, 0.0, -0.0), [0, 0, 1]);
    // The sign of a computed NaN is open.
    assert_eq!(judge("copysign(1, log(x))", -1.0, 1.0, -1.0), [0, 0, 1]);
    assert_eq!(judge("copysign(1, log(x))", -1.0, f32::NAN, -1.0), [0, 1, 0]);
    // sin(x) is below x by far less than a double resolves.
    assert_eq!(judge("sin(x)", 1e-30, 1e-30f32.next_up(), 1e-30f32.next_down()), [0, 1, 0]);
    assert_eq!(judge("x", 1e-30, 1e-30f32.next_up(), 1e-30f32.next_down()), [0, 0, 1]);
}

#[test]
fn one_changed_output_among_millions_is_found_with_its_place() {
    let changed = 0x4000_1234 | SIGN;
    let theirs = host(|x| if x.to_bits() == changed { x.abs().next_up().next_up() } else { x.abs() });
    let outcome =
        both_ways([&host(f32::abs), &theirs], &reference("fabs(x)"), &parse_range("-3:-1.5", Dtype::F32).unwrap());
    assert_eq!((outcome.differing.value, outcome.max_steps.value, closer(&outcome)), (1, 2, [1, 0, 0]));
    assert_eq!((outcome.max_steps.witness.unwrap().input.pattern(), outcome.rows), (changed, vec![(256 + 128, 1)]));
}

#[test]
fn the_second_side_follows_the_first_and_the_status_says_whether_they_differ() {
    let scratch = Scratch::new();
    let same = &scratch.rows("diff sinf --on host --round up --range 1:1.01 --against sincosf.sin", 0)[0];
    assert_eq!((&*same["against"], &*same["differing"], &*same["inputs"]), ("sincosf.sin", "0", "83887"));
    // Rounding up and down differ by a step unless the root is exact, as it is at 1.
    let apart = &scratch.rows("diff sqrtf --on host --round up --against --round down --range 1:1.0001", 1)[0];
    assert_eq!((&*apart["inputs"], &*apart["differing"], &*apart["max_steps"]), ("839", "838", "1"));
    assert_eq!((&*apart["differing_input"], &*apart["where"]), ("0x3f800001", "x in [1, 2^1)"));
    let own =
        &scratch.rows("diff --expr '-x * -(1.0f / (x * x))' --ref 1/x --on host --range 1:1.01 --against 1/x", 1)[0];
    assert_eq!((&*own["first_closer"], &own["second_closer"]), ("0", &own["differing"]));
    assert!(own["function"].starts_with("'-x"), "a spreadsheet must not run the name");
}

#[test]
fn a_diff_that_cannot_be_made_is_refused() {
    let scratch = Scratch::new();
    scratch.refuses("diff expf --on host", 2, &["--against"]);
    scratch.refuses("diff expf --on host --against __expf", 2, &["has no __expf"]);
    scratch.refuses("diff expf --on host --against --mode fast", 2, &["fast mode", "host"]);
    scratch.refuses("diff expf --on host --against --tolkit 13.0", 2, &["--toolkit"]);
    scratch.refuses("diff expf logf --on host --against sinf cosf tanf", 2, &["2 subjects", "3 after"]);
}
