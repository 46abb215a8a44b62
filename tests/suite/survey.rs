//! The answers of a sweep besides its maxima.

use std::sync::atomic::{AtomicU64, Ordering};

use ulpmap::internals::device::host::course;
use ulpmap::internals::device::{Block, Loaded, Look, Question, Relief, SUMS, Screen, quantised};
use ulpmap::internals::enclosure::{Enclosure, Form};
use ulpmap::internals::exact::{Bracket, Reference};
use ulpmap::internals::float::{INFINITY, Inputs, Rules, SIGN, Span, canonical, order_of, pow2};
use ulpmap::internals::sweep::{Goal, Judge, Limit, Plan, Sweep, Tally};
use ulpmap::{Answers, Dtype, Metric, Questions, Rounding};

use crate::common::{Scratch, Whole, around, awkward, host, reference, table};
use crate::skim::Skimming;

fn everything(above: f64, worst: Option<usize>) -> Questions {
    let mut questions = Questions::default();
    (questions.mean, questions.outputs, questions.monotone, questions.list, questions.curve) =
        (true, true, true, true, true);
    (questions.above, questions.worst) = (Some(above), worst);
    questions
}

/// The screen's answers, which must be MPFR's, and the same if the inputs come in seeded parts.
pub fn agreed(subject: &Loaded, reference: &Reference, rules: Rules, inputs: &Inputs, seed: u64) -> Answers {
    agreed_on((subject, subject.screen()), reference, rules, inputs, seed)
}

fn agreed_on(
    device: (&Loaded, &dyn Screen),
    reference: &Reference,
    rules: Rules,
    inputs: &Inputs,
    seed: u64,
) -> Answers {
    let mut random = fastrand::Rng::with_seed(seed);
    let questions = everything(random.choice([0.0, 0.3, 0.5, 1.0]).unwrap(), random.choice([None, Some(7)]).unwrap());
    let goal = Goal { rules, limit: None, plan: Plan::new(questions, inputs, false) };
    let (mut sweep, enclosure) =
        (Sweep::new(device.0, reference, &goal), Enclosure::new(reference, inputs, rules.rounding));
    sweep.screen = device.1;
    let [ours, plain] = [Some(&enclosure), None].map(|by| sweep.run(inputs, by).unwrap().census().answers.clone());
    let context = format!("{} {rules:?} {questions:?}", reference.text());
    let exact = |of: &Answers| (of.above, of.min_output, of.max_output, of.rises, of.falls, of.list.len());
    assert_eq!(exact(&ours), exact(&plain), "{context}");
    assert!(ours.list.iter().zip(&plain.list).all(|(a, b)| a == b), "{context}");
    let tolerance = pow2(-10).max(pow2(-20) * plain.mean_ulp.unwrap());
    for (a, b) in [(ours.mean_ulp, plain.mean_ulp), (ours.mean_signed_ulp, plain.mean_signed_ulp)] {
        assert!((a.unwrap() - b.unwrap()).abs() <= tolerance, "{context}: {a:?} {b:?}");
    }

    let mut whole = Tally::default();
    let part: Inputs =
        inputs.cut(random.choice([1 << 6, 1 << 9, 1 << 16]).unwrap()).filter(|_| random.bool()).collect();
    for inputs in [inputs.without(&part), part] {
        let mut tally = Tally::default();
        sweep.add(&mut tally, &inputs, Some(&enclosure)).unwrap();
        sweep.finish(&mut tally).unwrap();
        sweep.judge.join(&mut whole, tally);
    }
    let parts = Judge { reference, goal: &goal }.figures(&mut whole).unwrap().census().answers.clone();
    assert!(exact(&parts) == exact(&ours) && parts.list == ours.list, "{context}");
    assert_eq!((parts.mean_ulp, parts.mean_signed_ulp), (ours.mean_ulp, ours.mean_signed_ulp), "{context}");
    ours
}

/// The count of a check, by the screen and by MPFR.
pub fn breaches_agree(subject: &Loaded, reference: &Reference, inputs: &Inputs) {
    for (metric, limit) in
        [(Metric::Abs, "1e-8"), (Metric::Rel, "2^-24"), (Metric::Steps, "0"), (Metric::Ulp, "0.4+fabs(x)/9")]
    {
        let mut goal = Goal::from(Rules { metric, ..Rules::default() });
        (goal.limit, goal.plan.counts_breaches) =
            (Some(Limit::new(ulpmap::internals::exact::parse(limit, 1).unwrap())), true);
        let sweep = Sweep::new(subject, reference, &goal);
        let [ours, plain] =
            [sweep.screened(inputs), sweep.mpfr_only(inputs)].map(|figures| figures.unwrap().census().answers.above);
        assert!(ours == plain && ours > Some(0), "{} {metric}: {ours:?} {plain:?}", reference.text());
    }
}

/// Wrong outputs at the edges of tiles and blocks.
fn spoiled(y: f32, x: f32) -> f32 {
    match x.to_bits() % (1 << 16) {
        0 => f32::from_bits(y.to_bits().wrapping_add(3)),
        255 if x.is_sign_negative() => f32::NAN,
        256 => y * -1e6,
        65535 => f32::from_bits(y.to_bits().wrapping_sub(1)),
        _ => y,
    }
}

#[test]
fn every_answer_is_that_of_mpfr_and_no_cut_changes_it() {
    let functions: [(&str, Function); 5] = [
        ("exp(x)", f32::exp),
        ("sin(x)", f32::sin),
        ("log(x)", f32::ln),
        ("x+3", |x| x + 3.0),
        ("exp(sin(x))", |x| x.sin().exp()),
    ];
    for (seed, (text, function)) in (0..).zip(functions.into_iter().cycle().take(15)) {
        let (reference, subject) = (reference(text), host(move |x| spoiled(function(x), x)));
        let rules = Rules {
            flush: seed % 4 == 1,
            ..Rules::from(if seed % 4 == 3 { Rounding::Down } else { Rounding::Nearest })
        };
        let inputs = awkward(&Enclosure::new(&reference, &Inputs::all(), rules.rounding), 270, seed);
        let answers = agreed(&subject, &reference, rules, &inputs, seed);
        if seed < 5 {
            breaches_agree(&subject, &reference, &inputs);
        }

        let mut calls: Vec<u32> =
            inputs.values(Dtype::F32).filter(|&x| !(rules.flush && f32::from_bits(x).is_subnormal())).collect();
        calls.sort_by_key(|&x| order_of(x));
        let calls = calls.into_iter().map(f32::from_bits).map(|x| (x, spoiled(function(x), x)));
        let numbers: Vec<(f32, f32)> = calls.clone().filter(|call| !call.0.is_nan()).collect();
        let falls: Vec<f32> = numbers.windows(2).filter(|pair| pair[1].1 < pair[0].1).map(|pair| pair[0].0).collect();
        let found = answers.falls.unwrap();
        assert_eq!((found.count, found.input.unwrap().x().value().to_bits()), (falls.len() as u64, falls[0].to_bits()));
        assert_eq!(answers.max_output.unwrap().output.value(), calls.map(|call| call.1).fold(f32::MIN, f32::max));
    }
}

/// Inputs on both sides of the edges of blocks, in both signs: tiny, ordinary, huge, and the infinities with their NaNs.
pub fn across_blocks(reach: u32) -> Inputs {
    let edges = [0x0d00_0000, 0x0d35_0000, 0x3fa1_0000, 0x3fc0_0000, 0x6e11_0000, 0x6e12_0000, INFINITY];
    edges.into_iter().flat_map(|edge| [around(edge, reach), around(edge | SIGN, reach)]).collect()
}

type Function = fn(f32) -> f32;

/// References with constant, proportional and exact patterns, and with each form that a quick look takes.
const PATTERNED: [(&str, Function); 7] = [
    ("exp(x)", f32::exp),
    ("sin(x)", f32::sin),
    ("tan(x)", f32::tan),
    ("atan(x)", f32::atan),
    ("log(x)", f32::ln),
    ("-2*x", |x| -2.0 * x),
    ("1/x", f32::recip),
];

/// A few wrong outputs: one at each side of an edge between two blocks, and a zero and a NaN within a block.
fn planted(y: f32, x: f32) -> f32 {
    match x.to_bits() {
        0x0d35_0000 | 0xee10_ffff | 0x3fa1_0000 => f32::from_bits(y.to_bits().wrapping_add(3)),
        0xbfa1_0101 => -0.0,
        0x3fc0_00ff => f32::NAN,
        _ => y,
    }
}

#[test]
fn a_survey_after_probes_and_skims_has_the_answers_of_mpfr() {
    for (seed, (text, function)) in (0..).zip(PATTERNED.into_iter().cycle().take(35)) {
        let fused = Skimming(host(move |x| planted(function(x), x)), |_| {});
        let rules = Rules::from(if seed % 5 == 3 { Rounding::Zero } else { Rounding::Nearest });
        // Beside so many tiny inputs, the others are mostly too few to share the screen's run.
        let tiny = Inputs::from_iter([around(0x0d70_0000, if seed % 2 == 0 { 0 } else { 30_000 })]);
        agreed_on((&fused.0, &fused), &reference(text), rules, &across_blocks(300).union(&tiny), seed);
    }
}

#[test]
fn a_survey_apart_runs_no_block_again_that_followed_its_pattern_and_notices_one_that_changed() {
    let (tiny, ordinary) = (Span::new(0x0d00_0000, 0x0d07_ffff), around(0x3fa1_0000, 300));
    let inputs: Inputs = [tiny, ordinary].into_iter().collect();
    let goal = Goal { plan: Plan::new(everything(0.9, Some(7)), &inputs, false), ..Goal::default() };
    let (reference, tiny_calls, calls) = (reference("sin(x)"), AtomicU64::new(0), AtomicU64::new(0));
    let counting = |x: f32| {
        tiny_calls.fetch_add((x < 1e-9).into(), Ordering::Relaxed);
        x.sin()
    };
    let figures = Skimming(host(counting), |_| {}).sweep(&reference, &goal).screened(&inputs).unwrap();
    assert!(figures.census().answers.rises.unwrap().count >= tiny.count());
    assert!(tiny_calls.into_inner() < tiny.count() + 100);

    let changing = |x: f32| match x.to_bits() == ordinary.first && calls.fetch_add(1, Ordering::Relaxed) == 1 {
        true => x.sin().next_up(),
        false => x.sin(),
    };
    let error = Skimming(host(changing), |_| {}).sweep(&reference, &goal).screened(&inputs).unwrap_err();
    assert!(error.to_string().contains("other outputs when it was run again"), "{error}");
}

/// The device's survey of each block is that of a look at each of its outputs, whatever short cuts it takes.
pub fn blocks_agree(subject: &Loaded, reference: &Reference, inputs: &Inputs) {
    let (rules, enclosure) = (Rules::default(), Enclosure::new(reference, inputs, Rounding::Nearest));
    let (anything, narrow) = ([f32::NEG_INFINITY, f32::INFINITY], [-0.9995, 4.964e-31]);
    let questions = [
        (-1.0, 1e9, true, anything),
        (0.0, 1e9, false, narrow),
        (0.3, 0.49, false, anything),
        (0.5, 0.45, true, narrow),
    ];
    for (threshold, floor, lists_any, allowed) in questions {
        let question = Question::new(Bracket::exactly(threshold), (floor, lists_any), allowed, rules);
        for block in Block::all(&enclosure, inputs) {
            let (piece, outputs) = (&enclosure.pieces[block.piece], subject.outputs(&[block.span]).unwrap());
            if matches!(piece.form, Form::Pointwise | Form::Uncovered) {
                continue;
            }
            // `inner` has what some output certainly reaches.
            let (mut outer, mut inner, mut sums, mut flagged) = (Relief::EMPTY, Relief::EMPTY, [0; SUMS], Vec::new());
            let mut ulp = 0f64;
            for (input, &y) in (block.span.first..=block.span.last).zip(&outputs) {
                let v = piece.value(input, &enclosure.tables);
                let look = Look::new::<false>(piece, piece.disc(v), y, rules, question);
                if look.is_in_doubt || look.is_listed {
                    flagged.push((input, look.is_in_doubt));
                }
                if look.is_scored && !look.is_in_doubt {
                    let (sum, amount) = quantised(look.signed);
                    (sums[sum], ulp) = (sums[sum] + amount, ulp.max(1.0 / Dtype::F32.ulps_per_unit(v.abs())));
                    outer.add(&look);
                    inner.add(&Look { lowest: look.highest, highest: look.lowest, ..look });
                }
            }

            let context = format!("{} {} {question:?}", reference.text(), block.span);
            let surveyed = subject.screen().survey(&enclosure, rules, &[(block, question)]).unwrap();
            let mut found: Vec<_> = surveyed.flagged.iter().map(|flag| (flag.input, flag.error.is_none())).collect();
            found.sort_unstable();
            let ((relief, mut ours, _), mut plain) = (surveyed.blocks[0], course(block.span.first, &outputs, allowed));
            for course in [&mut ours, &mut plain] {
                course.ends = course.ends.map(|end| canonical(f32::from_bits(end)));
            }
            assert_eq!((ours, surveyed.sums, found), (plain, sums, flagged), "{context}");
            assert_eq!((relief.scored, relief.above), (outer.scored, outer.above), "{context}");
            for (metric, unit) in [1.0, ulp, pow2(-23)].into_iter().enumerate().filter(|_| outer.scored > 0) {
                let [low, high] = [outer.lowest[metric], outer.highest[metric]];
                let room = pow2(-12) * unit + pow2(-19) * high.max(-low) + pow2(-149);
                let is_close = (low - room..=inner.lowest[metric]).contains(&relief.lowest[metric])
                    && (inner.highest[metric]..=high + room).contains(&relief.highest[metric]);
                assert!(is_close, "{context} {metric}: {relief:?} {outer:?}");
            }
        }
    }
}

#[test]
fn patterns_and_quick_looks_give_what_a_look_at_each_output_does() {
    for (text, function) in PATTERNED {
        blocks_agree(&host(move |x| planted(function(x), x)), &reference(text), &across_blocks(9000));
    }
}

#[test]
fn an_error_just_beside_the_threshold_is_counted_by_its_side() {
    // exp(x) is just above 1 for these positive x, and just below it, where ulps are half as wide, for the others.
    let inputs: Inputs =
        [around(0x0d00_0000, 500), Span::new(SIGN | 0x0d00_0000, SIGN | 0x0d00_0009)].into_iter().collect();
    for (output, threshold, above) in
        [(1.0f32.next_up(), 1.0, 10), (1.0f32.next_down(), 0.5, 1011), (1.0f32.next_down(), 1.0, 0), (1.0, 0.0, 1011)]
    {
        let (subject, reference) = (host(move |_| output), reference("exp(x)"));
        let goal = Goal { plan: Plan::new(everything(threshold, None), &inputs, false), ..Goal::default() };
        let sweep = Sweep::new(&subject, &reference, &goal);
        for figures in [sweep.screened(&inputs), sweep.mpfr_only(&inputs)] {
            assert_eq!(figures.unwrap().census().answers.above, Some(above), "{output} {threshold}");
        }
    }
}

const ALL: &str = "--above 0.6 --worst 50 --metric abs,rel,mean,outputs,monotone";

/// The command gives the figures and the list of `--mpfr-only`, and so do its shards.
pub fn the_command_agrees(subject: &str) {
    let scratch = Scratch::new();
    let run = |command: &str| {
        let mut row = scratch.rows(&format!("{command} --list list.csv --plot plot.svg"), 0).remove(0);
        row.retain(|name, _| !["seconds", "mpfr_calls"].contains(&name.as_str()));
        let means = ["mean_ulp", "mean_signed_ulp"].map(|name| row.remove(name).unwrap().parse::<f64>().unwrap());
        (row, scratch.shell("cat list.csv").out, means)
    };
    let (ours, plain) = (
        run(&format!("sweep {subject} {ALL} --out run")),
        run(&format!("sweep {subject} {ALL} --mpfr-only --out plain")),
    );
    assert_eq!((&ours.0, &ours.1), (&plain.0, &plain.1), "{subject}");
    assert!((0..2).all(|mean| (ours.2[mean] - plain.2[mean]).abs() < pow2(-10)), "{subject}");
    let list = table(&ours.1);
    assert_eq!((list.len(), &list[0]["ulp"], &list[0]["input"]), (50, &ours.0["max_ulp"], &ours.0["worst_input"]));
    for shard in ["1/3", "2/3", "3/3"] {
        scratch.rows(&format!("sweep {subject} {ALL} --list list.csv --plot plot.svg --shard {shard} --out parts"), 0);
    }
    assert_eq!(run("merge parts --out merged"), ours, "{subject}");
    let stored = table(&scratch.shell("cat run/summary.csv").out).remove(0);
    assert!(ours.0.iter().all(|(name, value)| stored[name] == *value));
}

#[test]
fn the_command_gives_the_same_answers_by_mpfr_and_in_shards() {
    the_command_agrees("--on host --expr 'x * (1 - x * x / 6)' --ref 'sin(x)' --range -0.0605:-0.06,0.06:0.061");
    the_command_agrees(
        "--on host --expr 'x == 0x1.01p-99f ? 0x1.010004p-99f : x' --ref 'sin(x)' --range 0x1p-99:0x1.02p-99,0x1p-11:0x1.001p-11",
    );
    the_command_agrees("--on host --expr '(_Float16)(x * x) * x' --ref 'x^3' --dtype f16 --range -9:9");
}

const SOURCE: &str =
    "float soft(float x) { return x == 3 ? 1.25f : x == 2.5f ? 1.125f : x == 2.75f ? -0.5f : tanh(x); }";

#[test]
fn a_check_limits_counts_and_outputs_and_says_how_many_inputs_break_a_bound() {
    let scratch = Scratch::new();
    scratch.write("own.h", SOURCE);
    let bounds = [
        "max_output,1",
        "min_output,-0.5",
        "min output,-0.4",
        "falls,2",
        "falls,3",
        "misrounded,2",
        "ulp,1",
        "abs,0.2",
        "steps,1",
    ];
    scratch.write(
        "bounds.csv",
        format!("function,metric,bound\n{}", bounds.map(|bound| format!("soft(x),{bound}\n")).concat()),
    );
    let rows = scratch.rows(
        "check --on host --include own.h --expr 'soft(x)' --ref 'tanh(x)' --bounds bounds.csv --range 2.5:3.01",
        1,
    );
    let shown =
        rows.iter().map(|row| ["verdict", "breaking_inputs", "worst_input"].map(|name| row[name].as_str()).join(" "));
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            "broken 2 0x40400000",
            "ok  0x40300000",
            "broken 1 0x40300000",
            "broken 3 0x40200000",
            "ok  0x40200000",
            "broken 3 0x40300000",
            "broken 3 0x40300000",
            "broken 2 0x40300000",
            "broken 3 0x40300000",
        ]
    );
    assert!(rows[0]["measured"] == "1.25" && rows[0]["note"].contains("0x40200000 (2.5)"));
    scratch.refuses("check powf --on host --falls 0", 2, &["only a sweep"]);
    scratch.refuses("check expf --on host --min-output '(0.25)'", 2, &["without brackets"]);
    scratch.refuses("check expf --on host --falls x", 2, &["no count"]);
}

#[test]
fn a_gate_fails_only_for_what_got_worse_or_is_missing() {
    let scratch = Scratch::new();
    let sweep = |folder: &str, label: &str, code: &str| {
        scratch.rows(
            &format!(
                "sweep --on host --expr '{code}' --ref 'x/3' --label {label} --range 1:1.01 --above 0.6 --out {folder}"
            ),
            0,
        )
    };
    sweep("rough", "third", "x * (1 / 3.0f)");
    sweep("exact", "third", "x / 3");
    sweep("other", "another", "x / 3");
    let gate = |folders: &str| scratch.shell(&format!("ulpmap compare {folders} --fail-on worse"));
    assert_eq!(
        ["rough exact", "exact rough", "rough other", "rough exact other"].map(|folders| gate(folders).status),
        [0, 1, 1, 2]
    );
    assert_eq!(scratch.shell("ulpmap compare rough exact").status, 1);
    let (worse, missing) = (gate("exact rough").out, gate("rough other").out);
    assert!(
        ["max_ulp", "misrounded", "above", "on 1 to 1.01"].iter().all(|word| worse.contains(word))
            && missing.contains("missing"),
        "{worse}"
    );
}

#[test]
fn a_list_or_a_plot_that_cannot_be_made_is_refused_and_no_file_is_lost() {
    let scratch = Scratch::new();
    scratch.write("mine.csv", "input\n1\n");
    scratch.write("mine.svg", "<svg/>");
    for (options, cause) in [
        ("--worst 1000001 --list new.csv", "1,000,000"),
        ("--above 0.1 --list new.csv", "more than 1,000,000"),
        ("--list new.csv", "--worst N"),
        ("--above -1", "at least zero"),
        ("--above nan", "finite"),
        ("--worst 3 --list mine.csv", "not a list"),
        ("--plot mine.svg", "not a plot"),
        ("--plot new.png", ".svg"),
        ("logf --plot new.svg", "one subject"),
        ("--worst 3 --format csv", "--list"),
    ] {
        scratch.refuses(&format!("sweep expf {options} --on host --range 1:2"), 2, &[cause]);
    }
    assert_eq!(scratch.shell("cat mine.csv mine.svg; ls new.*").out, "input\n1\n<svg/>");
}

#[test]
fn a_single_spike_shows_in_the_plot_and_in_the_terminal() {
    let scratch = Scratch::new();
    for range in ["1:2", "1.5:2"] {
        let sweep = format!(
            "ulpmap sweep --on host --expr 'x == 1.875f ? x + 1e-6f : x' --ref x --label '<b>' --range {range}"
        );
        let out = scratch.shell(&sweep).out;
        let bars = out.lines().find(|line| line.contains('█')).unwrap().trim();
        let spike = bars.chars().position(|bar| bar == '█');
        assert_eq!(
            (bars.chars().count(), bars.matches('█').count(), spike),
            (64, 1, Some(if range == "1:2" { 56 } else { 48 }))
        );
        let plot = scratch.shell(&format!("{sweep} --plot plot.svg >/dev/null && cat plot.svg")).out;
        assert!(plot.contains("&lt;b&gt; against x") && plot.contains("\n8\n</text>"), "{plot}");
    }
}
