use ulpmap::internals::device::Device;
use ulpmap::internals::device::cuda::Sizes;
use ulpmap::internals::float::{Inputs, Span};
use ulpmap::internals::sweep::Goal;
use ulpmap::{Dtype, Dtypes, Mode, Rounding};

use super::{SMALL, expression, gpu};
use crate::boxes::{agree_on, agree_on_powers, both_ways};
use crate::common::{Scratch, nearest, table};

#[test]
#[ignore = "needs a GPU"]
fn the_screen_agrees_with_mpfr_on_boxes() {
    let (usual, device) = ((Rounding::Nearest, Mode::Default), gpu(Mode::Default, SMALL));
    let names = "powf __powf atan2f hypotf div.approx.f32 div.full.ftz.f32 __fadd_rd __fdiv_ru fmodf fminf";
    agree_on(&device, names, Dtypes::F32, usual);
    agree_on_powers(&device);
    for dtype in [Dtype::F16, Dtype::Bf16] {
        agree_on(&device, "__hadd __hdiv __hmax", dtype.into(), usual);
    }
    agree_on(&gpu(Mode::Fast, Sizes::default()), "powf", Dtypes::F32, (Rounding::Nearest, Mode::Fast));
}

#[test]
#[ignore = "needs a GPU"]
fn faults_in_an_expression_are_found_in_a_box() {
    let is_at = |x: u32, y: u32| format!("(__float_as_uint(x) == {x:#x} && __float_as_uint(y) == {y:#x})");
    let (once, often) = (is_at(0x3fc0_03ff, 0x3fa0_0003), is_at(0x3fc0_8000, 0x3fa0_0001));
    let subject = expression(&format!("__uint_as_float(__float_as_uint(x / y) + {once} + 9 * {often})"), Some("x / y"));
    let sides = [Span::new(0x3fc0_0000, 0x3fc1_0064), Span::new(0x3fa0_0001, 0x3fa0_0008)].map(Inputs::from);
    let device = gpu(Mode::Default, SMALL);
    let figures = both_ways(&device.load(&subject).unwrap(), &nearest(&subject), &Goal::default(), sides.each_ref());
    let most = figures.max_steps.unwrap();
    assert_eq!((figures.census().misrounded, most.value), (2, 9.0));
    assert_eq!(most.witness.input.to_string(), "0x3fc08000 0x3fa00001");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_and_an_expression_give_the_catalogues_box() {
    let scratch = Scratch::new();
    let kernel = |name: &str, condition: &str| {
        format!(
            "extern \"C\" __global__ void {name}(const float* x, const float* y, float* out, int n) {{
               int i = blockIdx.x * blockDim.x + threadIdx.x;
               if (i < n && {condition}) out[i] = hypotf(x[i], y[i]);
             }}\n"
        )
    };
    scratch.write("both.cu", kernel("whole", "true") + &kernel("holed", "(x[i] != 1.03125f || y[i] != 1.5f)"));
    assert_eq!(scratch.shell("nvcc -ptx both.cu").status, 0);
    let ranges = "--range x=1.00001:1.05 --range y=1.5:1.501";
    let call = |name: &str| format!("--ptx both.ptx --entry '{name}(x, y, out, n)' --ref 'hypot(x, y)'");
    let [catalogue, others @ ..] = ["hypotf".into(), "--expr 'hypotf(x, y)'".into(), call("whole")].map(|subject| {
        let row = scratch.rows(&format!("sweep {subject} {ranges}"), 0).remove(0);
        ["max_ulp", "worst_input", "worst_input_2", "max_steps_input", "misrounded", "digest"]
            .map(|name| row[name].clone())
    });
    assert_eq!(others, [catalogue.clone(), catalogue]);
    scratch.refuses(&format!("sweep {} {ranges}", call("holed")), 2, &["0x3f840000 0x3fc00000 unwritten"]);
}

#[test]
#[ignore = "needs a GPU"]
fn boxes_have_their_known_figures() {
    let scratch = Scratch::new();
    for known in table(include_str!("../../data/boxes.csv")) {
        let [x, y] = ["x", "y"].map(|name| {
            format!("--range {name}={}:{}", known[&format!("{name}_first")], known[&format!("{name}_last")])
        });
        let row = scratch.rows(&format!("sweep {} --toolkit 13.0 {x} {y}", known["function"]), 0).remove(0);
        let error = format!("{:.9}", row["max_ulp"].parse::<f64>().unwrap());
        assert_eq!(
            [&error, &row["inputs"], &row["worst_input"], &row["worst_input_2"], &row["misrounded"]],
            ["max_ulp", "pairs", "worst_x", "worst_y", "misrounded"].map(|name| &known[name])
        );
    }
    for row in scratch.rows("sweep __hdiv --dtype f16,bf16", 0) {
        assert_eq!([&row["inputs"], &row["misrounded"]], ["4294967296", "0"]);
    }
}
