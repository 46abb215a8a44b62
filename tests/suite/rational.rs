//! A rational reference leaves no input undecided.

use rug::{Float, Rational};
use ulpmap::internals::exact::{self, Accuracy, Value};
use ulpmap::internals::float::{Metric, Rounding, Rules, canonical};

use crate::common::{Scratch, reference};

#[test]
fn the_ties_of_a_product_are_screened() {
    let row = &Scratch::new().rows("sweep --on host --expr 'x/3*4.5f' --range 1:1.01", 0)[0];
    assert_eq!(["misrounded", "undecided"].map(|column| &*row[column]), ["13982", "0"]);
    assert!(row["mpfr_calls"].parse::<u64>().unwrap() < 5000);
}

#[test]
fn a_roundabout_formula_has_the_figures_of_the_plain_one() {
    let scratch = Scratch::new();
    let figures = |options: String| {
        let row = &scratch.rows(&format!("sweep --on host --expr 'x/255.0f*255.0f' {options}"), 0)[0];
        ["max_ulp", "worst_input", "max_steps", "misrounded", "undecided"].map(|column| row[column].clone())
    };
    let up = figures("--range 0.99:1.01 --round up".into());
    assert_eq!((&*up[0], &*up[4]), ("2", "0"));
    for rounding in Rounding::ALL {
        let options = format!("--range 0.9999:1.0001 --round {rounding}");
        let plain = figures(format!("{options} --ref x"));
        for roundabout in ["", "--ref 'x/3 + x/1.5'", "--ref '(x/7)^2 * 49 / x' --mpfr-only"] {
            assert_eq!(figures(format!("{options} {roundabout}")), plain, "{options} {roundabout}");
        }
    }
}

#[test]
fn a_bound_is_broken_where_decimals_sum_to_a_float() {
    let scratch = Scratch::new();
    scratch.write("bounds.csv", "function,metric,bound,domain\nx==1?7:0.3*x+0.2,ulp,1,0.99:1.01");
    let rows = scratch.rows("check --on host --expr 'x==1?7:0.3*x+0.2' --ref '0.3*x+0.2' --bounds bounds.csv", 1);
    assert_eq!(rows[0]["verdict"], "broken");
}

#[test]
fn a_search_and_a_single_call_are_decided_too() {
    let scratch = Scratch::new();
    let search = "search --on host --round up --expr 'x + y' --ref '(x/3 + y/3) * 3' --range 1:2 --samples 1e4";
    let row = &scratch.rows(search, 0)[0];
    assert_eq!(["max_steps", "undecided"].map(|column| &*row[column]), ["0", "0"]);
    let row = &scratch.rows("eval --on host --expr '0.5f' --ref '0.3*x+0.2' 1", 0)[0];
    assert_eq!(["correctly_rounded", "steps"].map(|column| &*row[column]), ["0x3f000000", "0"]);
}

/// A formula in x, and one with the same value that no interval can show, since each leaf is a sum of thirds.
fn formulas(random: &mut fastrand::Rng, depth: u32) -> [String; 2] {
    if depth == 0 {
        let leaf = random.choice(["x", "x", "x", "0", "1", "2", "-2", "0.5", "-1.5", "inf", "nan"]).unwrap();
        return [format!("({leaf})"), format!("({leaf}/3 + {leaf}/1.5)")];
    }
    // The plain formula must be exact in binary, so it has no division but by 4.
    let shapes = "(A+B) (A-B) (A*B) (A/4) (-A) (A^2) (A^3) fabs(A) floor(A) ceil(A) trunc(A) round(A) rint(A) modf(A) \
        fmin(A,B) fmax(A,B) fdim(A,B) copysign(A,x) fmod(A,B) remainder(A,B) frexp(A) logb(A) sqrt(A^2)";
    let shape = random.choice(shapes.split_whitespace().collect::<Vec<_>>()).unwrap();
    let (a, b) = (formulas(random, depth - 1), formulas(random, depth - 1));
    let third = |operand: &str| format!("{operand}/3");
    let fill = |a: &str, b: &str| shape.replace('A', a).replace('B', b);
    // These commute with a positive factor, so their operands can be no binary numbers at all.
    let scales = ["fabs", "fmin", "fmax", "fdim", "copysign", "fmod", "remainder"].iter().any(|f| shape.starts_with(f));
    let roundabout = if scales { format!("({}*3)", fill(&third(&a[1]), &third(&b[1]))) } else { fill(&a[1], &b[1]) };
    [fill(&a[0], &b[0]), roundabout]
}

#[test]
fn rational_parts_are_exact_and_keep_their_special_values() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut compared = 0;
    for _ in 0..1500 {
        let [plain, text] = formulas(&mut random, 2);
        let (plain, roundabout) = (reference(&plain), reference(&text));
        for x in [0.0, 1.0, 2.5, 0.75, f32::INFINITY, random.f32() * 8.0].into_iter().flat_map(|x| [x, -x]) {
            let rounding = random.choice(Rounding::ALL).unwrap();
            let expected = plain.expr(rounding).eval(&[Value::float(1280, x)], 1280);
            // It is not exact where fmin or fmax leaves the sign of a zero open.
            let Some(expected) = expected.exact() else { continue };
            let value = roundabout.value(x, rounding, 1280);
            let is_same = |f: &Float| f.total_cmp(expected).is_eq() || (f.is_nan() && expected.is_nan());
            assert!(value.exact().is_some_and(is_same), "{text} at {x}, rounding {rounding}: {value:?}");
            compared += 1;
        }
    }
    assert!(compared > 17_000);
}

#[test]
fn every_metric_is_decided_in_every_direction() {
    for text in [
        "0.3*x+0.2",
        "x/3+x/1.5-x",
        "(x/3)^-2/9",
        "exp(x/3+x/1.5-x)",
        "fmod(x/7,1/7)",
        "floor(x/10+0.9)",
        "fmin(0*x,-0)-0.2-0.3",
    ] {
        for (rounding, x) in Rounding::ALL.into_iter().flat_map(|rounding| [1.0, 0.5, -4.0].map(|x| (rounding, x))) {
            let y = reference(text).rounded(x, rounding).unwrap();
            for metric in [Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps] {
                let rules = Rules { rounding, metric, ..Rules::default() };
                assert!(reference(text).settle(x, y, rules, Accuracy::Exact).is_some(), "{text} at {x}: {rules:?}");
            }
        }
    }
}

#[test]
fn roundings_to_integers_are_exact_beyond_the_precision() {
    // 2^200 / 3 is 1/3 above an integer, and 2^200 + 1/2 is a tie.
    let cases = [("floor", -1), ("ceil", 2), ("trunc", -1), ("round", -1), ("rint", -1)];
    let value = |text: String| reference(&text).value(200.0, Rounding::Nearest, 127).exact().unwrap().to_rational();
    for (function, thirds) in cases {
        assert_eq!(value(format!("({function}(2^x/3) - 2^x/3) * 3")), Some(Rational::from(thirds)), "{function}");
    }
    assert_eq!(value("rint(2^x + 0.5) - 2^x + rint(2^x + 1.5) - 2^x".into()), Some(Rational::from(2)));
    assert_eq!(value("modf(2^x/3) * 3".into()), Some(Rational::from(1)));
}

#[test]
fn a_number_that_is_too_long_is_an_interval() {
    for text in ["(x/3)^1000000000", "2^(x*1e8)/3", "((((x/3)^999)^999)^999)^999"] {
        assert_eq!(reference(text).rounded(4.0, Rounding::Zero), Some(f32::MAX), "{text}");
    }
}

#[test]
fn folding_constant_factors_changes_no_value() {
    let mut random = fastrand::Rng::with_seed(12);
    let factors =
        ["x", "x", "-x", "3", "-0.1", "4.5", "2", "1", "0", "inf", "(x/3)", "(7/x)", "-(x*5)", "-(pi/2)", "-(2*3)"];
    for _ in 0..2000 {
        let mut text = random.choice(factors).unwrap().to_owned();
        for _ in 0..random.usize(1..5) {
            text += random.choice(["*", "/"]).unwrap();
            text += random.choice(factors).unwrap();
        }
        let (written, folded) = (exact::parse(&text, 1).unwrap(), reference(&text));
        for x in [0.0, f32::INFINITY, f32::NAN, random.f32()].into_iter().flat_map(|x| [x, -x]) {
            let values = [written.eval(&[Value::float(383, x)], 383), folded.value(x, Rounding::Nearest, 383)];
            // A tie is the one thing that the formula as written may not show.
            let Some(expected) = values[0].rounded(Rounding::Nearest.into()) else { continue };
            assert_eq!(
                values[1].rounded(Rounding::Nearest.into()).map(canonical),
                Some(canonical(expected)),
                "{text} at {x}"
            );
        }
    }
}
