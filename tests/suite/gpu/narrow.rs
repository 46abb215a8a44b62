//! The narrow formats on the GPU.

use std::collections::HashMap;

use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::device::{Block, Device, Loaded};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::float::{Inputs, Rules, Span, canonical};
use ulpmap::{Dtype, Dtypes, Input, Mode, Rounding, Subject};

use super::sweeps::screen_all;
use super::{SMALL, expression, gpu};
use crate::calls::replays;
use crate::common::{Scratch, both_ways, nearest, reference};
use crate::narrow::{OUTPUTS, any_rules, thresholds};

fn from_floats(output: Dtype) -> Dtypes {
    Dtypes { input: Dtype::F32, output }
}

#[test]
#[ignore = "needs a GPU"]
fn the_16_bit_functions_have_the_figures_that_arb_judged() {
    let scratch = Scratch::new();
    for row in crate::common::table(include_str!("../../data/cuda_small.csv")) {
        let subject = format!("{} --dtype {} --toolkit 13.0", row["function"], row["format"]);
        let found = scratch.rows(&format!("sweep {subject}"), 0).remove(0);
        let seen = scratch.rows(&format!("eval {subject} {} --on cuda", row["an_input_at_max"]), 0).remove(0);
        assert!((found["max_ulp"].parse::<f64>().unwrap() / row["max_ulp"].parse::<f64>().unwrap() - 1.0).abs() < 1e-8);
        assert_eq!(
            [&found["max_steps"], &found["misrounded"], &found["max_ulp"]],
            [&row["max_steps"], &row["misrounded"], &seen["ulp"]],
            "{subject}"
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_screen_agrees_with_mpfr_for_every_conversion() {
    let gpu = gpu(Mode::Default, SMALL);
    for (seed, subject) in
        (0..).zip(OUTPUTS.into_iter().flat_map(|output| Subject::of_one_argument(from_floats(output))))
    {
        let (rules, inputs) =
            (subject.rules(Rounding::Nearest, Mode::Default), thresholds(subject.dtypes().output, seed));
        let wide: Inputs =
            inputs.spans().iter().map(|span| Span::new(span.first, span.last.saturating_add(4000))).collect();
        both_ways(&gpu.load(&subject).unwrap(), &nearest(&subject), &rules.into(), &wide, None);
    }
}

/// The kernel's rounding of a double gives the outputs, so it is compared with the host's too.
#[test]
#[ignore = "needs a GPU"]
fn the_two_screens_and_the_two_roundings_agree() {
    let (gpu, mut random) = (gpu(Mode::Default, SMALL), fastrand::Rng::with_seed(1));
    for output in OUTPUTS {
        let (code, dtypes) =
            if output == Dtype::Tf32 { ("(double)x", from_floats(output)) } else { ("x", from_floats(output)) };
        for (code, text) in [(code, "x"), ("exp((double)x)", "exp(x)"), ("x * 0.3331", "x/3")] {
            let subject = gpu.load(&expression(code, Some(text)).with_dtypes(dtypes).unwrap()).unwrap();
            let inputs: Inputs = thresholds(output, random.u64(..))
                .spans()
                .iter()
                .map(|span| Span::new(span.first, span.last.saturating_add(4000)))
                .collect();
            let enclosure = Enclosure::new(&reference(text), &inputs, Rounding::Nearest);
            let blocks = Block::all(&enclosure, &inputs);
            let spans: Vec<Span> = blocks.iter().map(|block| block.span).collect();
            let outputs: HashMap<u32, f32> = inputs.values(Dtype::F32).zip(subject.outputs(&spans).unwrap()).collect();
            let is_rounded = |(&x, &y): (&u32, &f32)| {
                canonical(output.round(f32::from_bits(x).into(), Rounding::Nearest, false)) == canonical(y)
            };
            assert!(text != "x" || outputs.iter().all(is_rounded), "{output}");
            let twin = Loaded::Host(HostSubject::new(|x: f32| outputs[&x.to_bits()], 1, dtypes));
            for rules in (0..12).map(|_| any_rules(output, &mut random)).chain([Rules { dtypes, ..Rules::default() }]) {
                let [device, host] = [&subject, &twin].map(|subject| screen_all(subject, &enclosure, rules, &blocks));
                assert_eq!(device.counts, host.counts, "{text} {rules:?}");
                assert!(
                    device.flagged.iter().map(|call| call.input).eq(host.flagged.iter().map(|call| call.input)),
                    "{text} {rules:?}"
                );
                for (a, b) in device.summaries.iter().zip(&host.summaries) {
                    let overlap =
                        a.error == b.error || a.error.zip(b.error).is_some_and(|(a, b)| a.lo <= b.hi && b.lo <= a.hi);
                    assert!(
                        overlap && (a.digest, a.misrounded) == (b.digest, b.misrounded),
                        "{text} {rules:?}: {a:?} {b:?}"
                    );
                }
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn every_pattern_reaches_an_expression_as_it_is_in_every_mode() {
    let gpu = gpu(Mode::Fast, SMALL);
    for dtype in &OUTPUTS[..4] {
        let subject = gpu.load(&expression("x", Some("x")).with_dtypes((*dtype).into()).unwrap()).unwrap();
        let values: Vec<u32> = Inputs::all().values(*dtype).collect();
        let outputs = subject.replay(&values.iter().copied().map(Input::from).collect::<Vec<_>>()).unwrap();
        assert!(outputs.into_iter().map(f32::to_bits).eq(values), "{dtype}");
    }
}

const SOURCE: &str = r#"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define EACH const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
__device__ half cube(half v) { return __hmul(__hmul(v, v), v); }
extern "C" {
__global__ void cubes(const half *in, half *out, int n) { EACH out[i] = cube(in[i]); }
__global__ void in_place(half *values, int n) { EACH values[i] = cube(values[i]); }
__global__ void skips(const half *in, half *out, int n) { EACH if (in[i] != half(1.5f)) out[i] = cube(in[i]); }
__global__ void floats(const float *in, float *out, int n) { EACH out[i] = in[i] * in[i] * in[i]; }
__global__ void soft(const float *in, nv_bfloat16 *out, int n) { EACH out[i] = __float2bfloat16(__expf(in[i])); }
__global__ void wide(const half *in, float *out, int n) { EACH out[i] = expf(in[i]); }
__global__ void times(const half *a, const half *b, half *out, int n) { EACH out[i] = __hmul(hsqrt(a[i]), b[i]); }
}
"#;

#[test]
#[ignore = "needs a GPU"]
fn kernels_and_expressions_take_and_give_narrow_formats() {
    let scratch = Scratch::new();
    scratch.write("own.cu", SOURCE);
    assert_eq!(scratch.shell("nvcc -arch=native -ptx own.cu").status, 0);
    let figures = |command: &str, names: [&str; 3]| {
        let row = scratch.rows(command, 0).remove(0);
        names.map(|name| row[name].clone())
    };
    let swept = |code: &str| figures(&format!("sweep {code} --out run"), ["max_ulp", "worst_input", "digest"]);
    let cube = "--dtype f16 --ref 'x^3' --range 1:2";
    for code in [
        "--ptx own.ptx --entry cubes",
        "--ptx own.ptx --entry 'in_place(inout, n)'",
        "--include own.cu --expr 'cube(x)'",
    ] {
        let [ulp, input, _] = swept(&format!("{code} {cube}"));
        assert_eq!([&ulp[..8], &input], ["1.120279", "0x3e4d"], "{code}");
    }
    assert_eq!(
        swept("--ptx own.ptx --entry soft --ref 'exp(x)' --dtype f32:bf16"),
        swept("--expr '__float2bfloat16(__expf(x))' --dtype f32:bf16")
    );
    assert_eq!(swept("--ptx own.ptx --entry wide --ref 'exp(x)' --dtype f16:f32"), swept("expf --dtype f16:f32"));
    assert_eq!(swept("--expr 'hexp(x)' --dtype bf16"), swept("h2exp.high --dtype bf16"));
    replays(&scratch, "run");

    let searched = |code: &str| {
        figures(
            &format!("search {code} --dtype f16 --range 1:4 --samples 1e9"),
            ["max_ulp", "worst_input", "worst_input_2"],
        )
    };
    assert_eq!(
        searched("--ptx own.ptx --entry 'times(in, in2, out, n)' --ref 'sqrt(x)*y'"),
        searched("--expr '__hmul(hsqrt(x), y)'")
    );
    let compared = |method: &str| {
        let row = scratch
            .rows(&format!("diff cvt.rn.f16.f32 --range 60000:70000,-1e-7:-2e-8 {method} --against cvt.rz.f16.f32"), 1)
            .remove(0);
        ["differing", "max_steps", "first_closer", "second_closer", "neither_closer"].map(|name| row[name].clone())
    };
    assert_eq!(compared(""), compared("--mpfr-only"));
    scratch.refuses(&format!("sweep --ptx own.ptx --entry skips {cube}"), 2, &["0x3e00 unwritten"]);
    scratch.refuses(&format!("sweep --ptx own.ptx --entry floats {cube}"), 2, &["more bytes than n values of f16"]);
    scratch.refuses("sweep --expr 'hexp(x)' --dtype f16:bf16", 2, &["another format"]);
    scratch.refuses("sweep --expr 'x == 1.5f ? 1.5000001f : 1.0f' --ref 1 --dtype f32:tf32", 2, &["tf32 cannot hold"]);
}

/// Both are 1.000065 ulp from f at 0x3f3f, which is more than 2^-8, and exactly 2^-8 from r.
#[test]
#[ignore = "needs a GPU"]
fn the_bfloat16_tanh_instruction_keeps_its_bound_against_the_rounded_value() {
    for row in Scratch::new().rows("check tanh.approx.bf16 tanh.approx.bf16x2", 0) {
        assert_eq!([&row["verdict"], &row["worst_input"], &row["dtype"]], ["ok", "0x3f3f", "bf16"]);
        assert!(row["measured"].parse::<f64>().unwrap() > 0.5f64.powi(8) && row["note"].contains("at most 2^-8.00"));
    }
}
