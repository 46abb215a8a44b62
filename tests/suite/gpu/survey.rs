//! The survey on the GPU.

use ulpmap::internals::device::Device;
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::float::{Inputs, Rules};
use ulpmap::{Mode, Rounding};

use super::{SMALL, expression, gpu};
use crate::common::{awkward, nearest};
use crate::survey::{across_blocks, agreed, blocks_agree, breaches_agree, the_command_agrees};

#[test]
#[ignore = "needs a GPU"]
fn every_answer_is_that_of_mpfr_and_no_cut_changes_it() {
    let gpu = gpu(Mode::Default, SMALL);
    let spoiled = "__float_as_uint(x) % 65536 == 0 ? y * -1e6f : __float_as_uint(x) % 65536 == 65535 ? NAN : y";
    for (seed, (code, reference)) in
        [("expf(x)", "exp(x)"), ("__sinf(x)", "sin(x)"), ("x + 3", "x+3"), ("expf(sinf(x))", "exp(sin(x))")]
            .into_iter()
            .enumerate()
    {
        let subject = expression(&format!("[&](float y) {{ return {spoiled}; }}({code})"), Some(reference));
        let (loaded, reference) = (gpu.load(&subject).unwrap(), nearest(&subject));
        for turn in 0..4 {
            let rules =
                Rules { flush: turn == 1, ..Rules::from(if turn == 3 { Rounding::Up } else { Rounding::Nearest }) };
            let seed = 4 * seed as u64 + turn;
            let inputs = awkward(&Enclosure::new(&reference, &Inputs::all(), rules.rounding), 1100, seed);
            agreed(&loaded, &reference, rules, &inputs, seed);
            if turn == 0 {
                breaches_agree(&loaded, &reference, &inputs);
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn patterns_and_quick_looks_give_what_a_look_at_each_output_does() {
    let gpu = gpu(Mode::Default, SMALL);
    let planted = "bits == 0x0d350000 || bits == 0xee10ffff || bits == 0x3fa10000 ? __uint_as_float(__float_as_uint(y) + 3) \
                   : bits == 0xbfa10101 ? -0.0f : bits == 0x3fc000ff ? NAN : bits == 0x3fa11234 ? y * 1.00002f : y";
    let subjects =
        [("expf(x)", "exp(x)"), ("sinf(x)", "sin(x)"), ("tanf(x)", "tan(x)"), ("-2 * x", "-2*x"), ("1 / x", "1/x")];
    for (seed, (code, reference)) in (0..).zip(subjects) {
        let code = format!("[](float y, unsigned bits) {{ return {planted}; }}({code}, __float_as_uint(x))");
        let subject = expression(&code, Some(reference));
        let (loaded, reference) = (gpu.load(&subject).unwrap(), nearest(&subject));
        blocks_agree(&loaded, &reference, &across_blocks(9000));
        agreed(&loaded, &reference, Rules::default(), &across_blocks(2500), seed);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_command_gives_the_same_answers_by_mpfr_and_in_shards() {
    the_command_agrees("__expf --range -9:-8.5,1:1.5");
    the_command_agrees("--expr '__expf(x) * 1.001f' --ref 'exp(x)' --dtype f32:f16 --range 1:1.5");
    the_command_agrees("tanh.approx.f16 --range -9:9");
}
