//! Where C leaves a sign open, either is right, and no other output is.

use ulpmap::internals::exact::{Accuracy, Reference};
use ulpmap::internals::float::{Rounding, Rules};

use crate::common::{Scratch, reference};

/// The outputs among `candidates` that have no fault at `x`.
fn accepted(reference: &Reference, x: f32, candidates: &[f32]) -> Vec<u32> {
    let is_right = |y: &&f32| {
        let comparison = reference.settle(x, **y, Rules::default(), Accuracy::Exact).unwrap().comparison;
        !comparison.is_misrounded() && comparison.mismatch().is_none()
    };
    candidates.iter().filter(is_right).map(|y| y.to_bits()).collect()
}

#[track_caller]
fn accepts(text: &str, x: f32, right: &[f32]) {
    let candidates = [f32::NEG_INFINITY, -2.0, -1.0, -0.0, 0.0, 1.0, 2.0, f32::INFINITY, f32::NAN];
    let right: Vec<u32> = right.iter().map(|y| y.to_bits()).collect();
    assert_eq!(accepted(&reference(text), x, &candidates), right, "{text} at {x}");
}

#[test]
fn a_sweep_accepts_either_sign_of_a_computed_nan() {
    let scratch = Scratch::new();
    for (subject, wrong) in [("'copysignf(1,logf(x))'", "0"), ("1.0f", "0"), ("-1.0f", "0"), ("0x1.000002p0f", "839")] {
        for method in ["", "--mpfr-only"] {
            let options = format!("--expr {subject} --ref 'copysign(1,log(x))' --range -2:-1.9999 {method}");
            let row = &scratch.rows(&format!("sweep --on host {options}"), 0)[0];
            let figures = ["inputs", "misrounded", "undecided"].map(|column| &*row[column]);
            assert_eq!(figures, ["839", wrong, "0"], "{options}");
        }
    }
    let row = &scratch.rows("sweep --on host --expr 'copysignf(1,logf(x))' --range -2:-1.99", 0)[0];
    assert_eq!(["max_ulp", "misrounded", "undecided"].map(|column| &*row[column]), ["0", "0", "0"]);
}

#[test]
fn the_sign_of_a_nan_is_open_just_if_it_is_computed() {
    for sign in ["log(x)", "-log(x)", "0/0", "copysign(x,log(x))", "-copysign(nan,-sqrt(x))"] {
        accepts(&format!("copysign(1,{sign})"), -2.0, &[-1.0, 1.0]);
    }
    for sign in ["x+0", "x*1", "x/3*3", "x^1", "floor(x)", "fmax(x,x)"] {
        accepts(&format!("copysign(1,{sign})"), f32::NAN, &[-1.0, 1.0]);
    }
    for sign in ["-x", "-nan", "-fabs(log(x))", "copysign(log(x),-x)", "copysign(x,-2*pi)"] {
        accepts(&format!("copysign(1,{sign})"), f32::NAN, &[-1.0]);
        accepts(&format!("copysign(1,-({sign}))"), f32::NAN, &[1.0]);
    }
    accepts("copysign(1,x)", -f32::NAN, &[-1.0]);
    accepts("copysign(1,-x)", -f32::NAN, &[1.0]);
    accepts("copysign(1,log(x)) + copysign(1,sqrt(x))", -2.0, &[-2.0, 0.0, 2.0]);
    accepts("copysign(sqrt(x),log(x))", -2.0, &[f32::NAN]);
    accepts("copysign(1,log(x))", 0.5, &[-1.0]);
}

#[test]
fn either_zero_of_fmin_and_fmax_may_pass_its_sign_on() {
    for function in ["fmin", "fmax"] {
        let around = |outer: &str| outer.replace('u', &format!("{function}(x,0)"));
        accepts(&around("u"), -0.0, &[-0.0, 0.0]);
        accepts(&around("fabs(u)"), -0.0, &[0.0]);
        accepts(&around("copysign(1,u)"), -0.0, &[-1.0, 1.0]);
        accepts(&around("copysign(1,u)"), 0.0, &[1.0]);
        accepts(&around("1/u"), -0.0, &[f32::NEG_INFINITY, f32::INFINITY]);
        accepts(&around("1/u"), 0.0, &[f32::INFINITY]);
        accepts(&around("log(u)"), -0.0, &[f32::NEG_INFINITY]);
    }
}

#[test]
fn a_sweep_over_opposite_zeros_has_no_fault() {
    let scratch = Scratch::new();
    let faults = ["misrounded", "nan_mismatches", "inf_mismatches", "zero_sign_mismatches", "undecided"];
    for expression in ["1/fmaxf(x*0,0)", "copysignf(2,fminf(-x*0,x*0))", "copysignf(x,fminf(0,-0.0f))"] {
        for rounding in [Rounding::Nearest, Rounding::Down] {
            let line =
                format!("sweep --on host --expr '{expression}' --round {rounding} --range -1e-42:1e-42,-1.0001:-1");
            let row = &scratch.rows(&line, 0)[0];
            assert_eq!(faults.map(|column| &*row[column]), ["0"; 5], "{line}");
        }
    }
}

#[test]
fn with_too_many_open_signs_an_input_is_undecided() {
    let settles = |calls: usize| {
        let reference = reference(&vec!["copysign(1,log(x))"; calls].join("*"));
        reference.settle(-2.0, 1.0, Rules::default(), Accuracy::Rough).is_some()
    };
    assert!(settles(6) && !settles(7));
    assert!(reference("copysign(exp(x),-x)").readings().is_empty());
}
