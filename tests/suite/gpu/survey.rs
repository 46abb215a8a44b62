//! The survey on the GPU.

use std::collections::BTreeSet;

use ulpmap::internals::device::{Block, Device, Flagged, Question};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::Bracket;
use ulpmap::internals::float::{Inputs, Rules, Span};
use ulpmap::{Mode, Rounding};

use super::{SMALL, expression, gpu};
use crate::common::{awkward, named, nearest};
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
fn one_run_for_the_screen_and_the_survey_finds_what_two_do_though_its_flags_overflow() {
    let (gpu, subject, rules) = (gpu(Mode::Default, SMALL), named("sinf"), Rules::default());
    let (loaded, inputs) = (gpu.load(&subject).unwrap(), Inputs::from_iter([Span::new(0x6e10_8000, 0x6e15_8000)]));
    let (screen, enclosure) = (loaded.screen(), Enclosure::new(&nearest(&subject), &inputs, rules.rounding));
    // Both kernels flag nearly every output.
    let question = Question::new(Bracket::exactly(0.3), (0.01, true), [-1.0, 1.0], rules);
    let asked = |block| (Block { floor: 0.02, ..block }, question);
    let blocks: Vec<_> = Block::all(&enclosure, &inputs).into_iter().map(asked).collect();
    let inputs_of = |flagged: &[Flagged], index: usize| -> BTreeSet<_> {
        flagged.iter().filter(|flag| flag.block == index).map(|flag| (flag.input, flag.error.is_some())).collect()
    };
    let mut rest = &blocks[..];
    while !rest.is_empty() {
        let both = screen.survey_and_judge(&enclosure, rules, rest).unwrap();
        let (done, screened) = (rest.split_off(..both.blocks.len()).unwrap(), both.screened.unwrap());
        assert!(done.len() < blocks.len());
        for (index, &(block, question)) in done.iter().enumerate() {
            let judged = screen.judge(&enclosure, rules, &[block]).unwrap();
            let surveyed = screen.survey(&enclosure, rules, &[(block, question)]).unwrap();
            assert_eq!((both.blocks[index], screened.summaries[index]), (surveyed.blocks[0], judged.summaries[0]));
            assert!(inputs_of(&both.flagged, index) == inputs_of(&surveyed.flagged, 0));
            assert!(inputs_of(&screened.flagged, index) == inputs_of(&judged.flagged, 0));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_command_gives_the_same_answers_by_mpfr_and_in_shards() {
    the_command_agrees("__expf --range -9:-8.5,1:1.5");
    the_command_agrees("--expr '__expf(x) * 1.001f' --ref 'exp(x)' --dtype f32:f16 --range 1:1.5");
    the_command_agrees("tanh.approx.f16 --range -9:9");
}
