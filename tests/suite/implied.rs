//! The reference that an expression implies means what the compiled code does, or ulpmap asks for one.

use ulpmap::internals::exact::{self, Reference, VARIABLES};
use ulpmap::internals::float::Rounding::{self, Down, Nearest, Up, Zero};
use ulpmap::internals::subject::{Entry, Native, catalogue, implied_reference};

use crate::common::Scratch;

fn text(expression: &str, rounding: Rounding) -> String {
    implied_reference(expression, rounding).unwrap().text
}

#[track_caller]
fn refused(expression: &str, rounding: Rounding, cause: &str) {
    let read = implied_reference(expression, rounding).map_err(|error| error.to_string());
    assert!(read.as_ref().is_err_and(|message| message.contains(cause)), "{expression}: {read:?}");
}

/// Each of these is exact in C, so any fault is one of the reference.
#[test]
fn exact_code_has_no_error() {
    let scratch = Scratch::new();
    let any_mode = ["rintf(x)", "nearbyintf(-x*2) + rint(x*4) - nearbyint(x)", "remainderf(x*4, 2) + roundf(x)"];
    let nearest = ["x * 16777217", "fmaxf(0.1, -x)", "x * 0 + (float)0.1", "fabsf(-16777217) / 2", "ldexpf(x, 3.0)"];
    let cases = Rounding::ALL.into_iter().flat_map(|rounding| any_mode.map(|expression| (expression, rounding)));
    for (expression, rounding) in cases.chain(nearest.map(|expression| (expression, Nearest))) {
        let line = format!("sweep --on host --expr '{expression}' --round {rounding} --range 1.2499:1.2501");
        let row = &scratch.rows(&line, 0)[0];
        assert_eq!(["max_ulp", "misrounded", "undecided"].map(|column| &*row[column]), ["0"; 3], "{line}");
    }
}

#[test]
fn a_call_has_the_figures_of_its_slice() {
    let scratch = Scratch::new();
    let [named, written] = ["'powf(x,2.2)'", "--expr 'powf(x, 2.2)'"].map(|subject| {
        let row = &scratch.rows(&format!("sweep --on host {subject} --range 1e10:1.001e10"), 0)[0];
        ["reference", "max_ulp", "misrounded"].map(|column| row[column].clone())
    });
    assert_eq!(named, written);
}

#[test]
fn the_program_asks_for_a_reference_where_c_means_something_else() {
    let scratch = Scratch::new();
    for options in ["'ldexpf(1.0f, x)'", "'nextafter(x, 2.0)'", "'jnf(2.5, x)'", "'powf(x, 2.2)' --round up"] {
        scratch.refuses(&format!("sweep --on host --range 1.25:1.2501 --expr {options}"), 2, &["--ref"]);
    }
}

#[test]
fn a_constant_is_converted_as_in_c() {
    for (expression, reference) in [
        ("powf(x, 2.2) + pow(x, 2.5) + __powf(x, -0.1)", "pow(x, 2.2f) + pow(x, 2.5) + pow(x, -0.1f)"),
        ("(float)0.1 * x + (float)M_PI + (float)(1.0/3)", "0.1f * x + 3.1415927f + 0.33333334f"),
        ("x * 16777217 + x * 1.0 * 16777217", "x * 16777216.0f + x * 1.0 * 16777217"),
        (
            "(double)x * 16777217 + pow(x, 16777217) + sqrt(2) * 16777217",
            "x * 16777217 + pow(x, 16777217) + sqrt(2) * 16777217",
        ),
        ("(double)(float)16777217 * 0x7fffffff", "16777216.0f * 2147483647"),
        ("fminf(x, 1e300) * copysignf(1, -1e-60)", "fmin(x, inf) * copysign(1, -0.0f)"),
        ("__fmul_ru(x, 0.1)", "((x) * (0.1f))"),
        // Operations are exact, and so is the conversion of what they compute from x.
        ("powf(x, 1.0f/3) * (float)(x / 3.0) * sqrtf(0.25 * 2)", "pow(x, 1.0f / 3) * (x / 3.0) * sqrt(0.25 * 2)"),
        ("ldexpf(x, -3) + jnf(2, x) + yn(2.0, x)", "((x) * 2^(-3)) + jn(2, x) + yn(2.0, x)"),
        ("max(x, 0.5) + erf(x) + normcdf(x) + normcdff(x)", "max(x, 0.5) + erf(x) + normcdf(x) + normcdf(x)"),
    ] {
        assert_eq!(text(expression, Nearest), reference);
    }
    assert_eq!(text("powf(x, 2.5) * 3 + (float)0.5", Up), "pow(x, 2.5) * 3 + 0.5");
}

#[test]
fn what_depends_on_the_compiler_or_the_language_is_refused() {
    for (cause, expressions) in [
        ("to an integer", "ldexpf(1,x) scalbnf(x,y) scalblnf(x,0.5) ldexpf(x,1e10) jnf(2.5,x) yn(x,1)"),
        ("order", "jnf(-1,x) yn(257,x)"),
        ("steps by a double", "nextafter(x,2.0) nextafter(x,y)"),
        ("C++ may round", "exp(x)*16777217"),
        ("pointer", "frexp(x) frexpf(x) remquof(x,y)"),
        ("of an integer", "max(x,0) min(1,2)"),
        ("number of arguments", "expf(x,x) pow(x)"),
        ("not an int", "-(-2147483647-1) 65536*65536"),
        ("no meaning", "modf(x) modff(x) abs(x) absf(x) ln(x) gamma(x) gammaf(x) softplus(x) minf(x,x) logcosh(x)"),
        ("no meaning", "logsigmoid(x) cyl_bessel_i(0,x) __exp(x) __sqrtf(x) ____expf(x) ldexp(x,1) expl(x)"),
        ("no meaning", "x*1u x*1L x*2147483648 x*0x80000000 x*09 x*1f x*1.0f16 x*0b1"),
    ] {
        expressions.split(' ').for_each(|expression| refused(expression, Nearest, cause));
    }
    for expression in ["powf(x, 2.2)", "(float)0.1 * x", "x * 16777217"] {
        refused(expression, Zero, "rounding mode");
    }
}

#[test]
fn rint_follows_the_mode_and_no_other_function_does() {
    let texts = Rounding::ALL.map(|rounding| text("nearbyint(x) / rintf(x)", rounding));
    assert_eq!(texts, ["nearbyint(x) / rint(x)", "ceil(x) / ceil(x)", "floor(x) / floor(x)", "trunc(x) / trunc(x)"]);
    assert_eq!(text("remainderf(x, roundf(x))", Up), "remainder(x, round(x))");
}

#[test]
fn a_directed_intrinsic_gives_its_direction_only_to_itself() {
    let direction = |expression| implied_reference(expression, Nearest).unwrap().direction;
    assert_eq!(["__fadd_ru(x, 1)", "((float)__fsqrt_rd(x * x))"].map(direction), [Some(Up), Some(Down)]);
    assert_eq!(["__fmul_rz(x + 1, x)", "__fmaf_rd(x, __fsub_rd(x, 1), 2)"].map(direction), [Some(Zero), Some(Down)]);
    assert_eq!(["-__fadd_ru(x, 1)", "__fadd_ru(x, 1) * 2", "expf(__frcp_rd(x))", "x"].map(direction), [None; 4]);
    // x - 1 is -0 at 1 just when it is rounded down.
    for expression in ["1 / __fsub_rd(x, 1)", "__frcp_rd(x - 1)", "__fmul_rd(fmaf(x, 1, -1), 2)"] {
        refused(expression, Nearest, "rounds down");
    }
}

/// Every function that the host has and that `--expr` knows, in each spelling, is close to its implied reference.
#[test]
fn each_function_of_the_host_is_what_its_reference_says() {
    let (scratch, mut compiled) = (Scratch::new(), 0);
    let listed = scratch.rows("sweep --on host --range 1:1", 0);
    let is_on_host = |entry: &&Entry| match entry.arity {
        1 => listed.iter().any(|row| row["function"] == entry.name),
        _ => matches!(entry.host, Native::Symbol(..)) && entry.name != "rhypotf",
    };
    for entry in catalogue().iter().filter(is_on_host).filter(|entry| entry.name.ends_with('f')) {
        let swept = usize::from(entry.integer == Some(0));
        let mut arguments = vec!["0.3"; entry.arity];
        arguments[swept] = "x";
        if let Some(place) = entry.integer {
            arguments[place] = "2";
        }
        for name in [&entry.name, &entry.name[..entry.name.len() - 1]] {
            let call = format!("{name}({})", arguments.join(","));
            if implied_reference(&call, Nearest).is_ok() {
                let x = if name.starts_with("acosh") { "1.7f" } else { "0.7f" };
                let row = &scratch.rows(&format!("eval --on host --expr '{call}' {x}"), 0)[0];
                assert!(row["steps"].parse::<u32>().unwrap() <= 4, "{call}: {row:?}");
                compiled += 1;
            }
        }
    }
    assert!(compiled > 80);
}

#[test]
fn each_call_of_the_catalogue_implies_the_reference_of_its_entry() {
    let mut calls = 0;
    for entry in catalogue() {
        let call = format!("{}({})", entry.name, VARIABLES[..entry.arity].join(", "));
        if entry.cuda == call {
            let implied = implied_reference(&call, Nearest).unwrap();
            let [written, listed] =
                [&implied.text, &entry.reference].map(|text| Reference::of(exact::parse(text, entry.arity).unwrap()));
            assert_eq!((written, implied.direction), (listed, entry.rounding), "{call}");
            calls += 1;
        }
    }
    assert!(calls > 100);
}
