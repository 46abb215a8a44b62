//! Boxes: every pair of two ranges.

use std::f32::consts::SQRT_2;

use rug::ops::Pow;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::device::{Device, Loaded};
use ulpmap::internals::enclosure::{PairEnclosure, Sketch};
use ulpmap::internals::exact::{Reference, parse_range};
use ulpmap::internals::float::{INFINITY, Inputs, Rules, SIGN, Span, pow2};
use ulpmap::internals::record::Figures;
use ulpmap::internals::sweep::boxes::{BoxSweep, BoxTally, Grid, Parcels};
use ulpmap::internals::sweep::{Goal, Judge, Limit, Shard};
use ulpmap::{
    Dtype, Dtypes, Engine, ErrorKind, Job, Metric, Mode, Place, Record, Result, Rounding, Setup, Source, Subject,
};

use crate::common::{Scratch, around, difference};

struct Pairwise<F>(F);

impl<F: Fn(f32, f32) -> f32 + Send + Sync> Source for Pairwise<F> {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        for ((output, &x), &y) in outputs.iter_mut().zip(arguments[0]).zip(arguments[1]) {
            *output = (self.0)(x, y);
        }
        Ok(())
    }
}

fn closure<'a>(function: impl Fn(f32, f32) -> f32 + Send + Sync + 'a, dtypes: Dtypes) -> Loaded<'a> {
    Loaded::Host(HostSubject::new(Pairwise(function), 2, dtypes))
}

fn of_two(text: &str) -> Reference {
    Reference::parse_in(text, 2).unwrap()
}

/// The figures of a box, from so many shards.
fn swept(subject: &Loaded, judge: Judge, sides: [&Inputs; 2], is_screened: bool, shards: u32) -> Result<Figures> {
    let rules = Rules { metric: Metric::Ulp, ..judge.goal.rules };
    let (enclosure, grid) = (PairEnclosure::new(judge.reference, sides, rules), &Grid::new(sides, rules.dtypes.input));
    let mut whole = BoxTally::new(grid);
    for index in 1..=shards {
        let shard: Shard = format!("{index}/{shards}").parse().unwrap();
        let parcels = &Parcels::new(sides, rules.dtypes.input, shard, if is_screened { [15, 30] } else { [10, 16] });
        let enclosure = is_screened.then_some(&enclosure);
        let sweep = BoxSweep { subject, judge, enclosure, parcels, grid, threads: 3, progress: &|_| Ok(()) };
        let mut tally = BoxTally::new(grid);
        enclosure.map_or(Ok(()), |enclosure| sweep.audit(enclosure))?;
        sweep.add(&mut tally, None)?;
        sweep.finish(&mut tally)?;
        judge.join_box(&mut whole, tally);
    }
    judge.box_figures(&mut whole, grid)
}

/// Sweeps by the screen and by MPFR alone, demands the same figures, and gives the screen's.
#[track_caller]
pub fn both_ways(subject: &Loaded, reference: &Reference, goal: &Goal, sides: [&Inputs; 2]) -> Figures {
    let [screened, plain] = [(true, 2), (false, 1)].map(|(is_screened, shards)| {
        let figures = swept(subject, Judge { reference, goal }, sides, is_screened, shards);
        figures.unwrap_or_else(|error| panic!("{} under {:?}: {error}", reference.text(), goal.rules))
    });
    let found = difference(&screened, &plain, goal.rules.metric.unit());
    assert_eq!(found, None, "{} under {:?} on {sides:x?}", reference.text(), goal.rules);
    screened
}

/// Values around zero, the subnormals, 1, whole numbers, overflow and the NaNs, and around seeded places, in both signs.
fn awkward(dtype: Dtype, reach: u32, seed: u64) -> Inputs {
    let mut random = fastrand::Rng::with_seed(seed);
    let fixed = [0.0, dtype.min_normal(), 0.5, 1.0, 2.0, 3.0, 128.0, dtype.largest(), f32::INFINITY, f32::NAN];
    let places = fixed.into_iter().chain((0..4).map(|_| f32::from_bits(random.u32(..SIGN))));
    let last = dtype.encode(f32::from_bits(u32::MAX));
    let near = |value: f32| {
        let span = around(dtype.encode(value), reach);
        let [first, last] = [span.first, span.last.min(last)].map(|bits| dtype.decode(bits).to_bits());
        Span::new(first, last)
    };
    places.flat_map(|value| [value, -value]).map(near).collect::<Inputs>().fitted(dtype)
}

/// The functions of the catalogue in `names` agree with MPFR on awkward boxes, and on seeded ones with whole tiles.
pub fn agree_on(device: &dyn Device, names: &str, dtypes: Dtypes, (rounding, mode): (Rounding, Mode)) {
    for (name, seed) in names.split_whitespace().zip(1..) {
        let subject = Subject::named_in(name, Some(dtypes)).unwrap().remove(0);
        let (loaded, reference) = (device.load(&subject).unwrap(), subject.reference(rounding).unwrap());
        let goal = reference.complete(subject.rules(rounding, mode)).into();
        both_ways(&loaded, &reference, &goal, [&awkward(dtypes.input, 3, seed), &awkward(dtypes.input, 2, 2 * seed)]);
        if dtypes.input == Dtype::F32 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut near = |reach| around((random.f32() * 8.0 - 4.0).exp2().to_bits() | random.u32(..) & SIGN, reach);
            let xs: Inputs = [near(18_000), near(70)].into_iter().collect();
            let ys: Inputs = [near(0), around(7f32.to_bits(), 0)].into_iter().collect();
            both_ways(&loaded, &reference, &goal, [&xs, &ys]);
        }
    }
}

/// Boxes of pow through overflow and underflow, with a steep slope, a negative base, and exact ties.
pub fn agree_on_powers(device: &dyn Device) {
    let subject = Subject::named("powf").unwrap().remove(0);
    let (loaded, reference) = (device.load(&subject).unwrap(), of_two("pow(x, y)"));
    for [x, y] in [
        ["1.375:1.3755", "236:236.0001"],
        ["1.9999:2.001", "127.99998:128"],
        ["1.9999:2.001", "-126.00002:-126"],
        ["1.9999:2.0001", "-150.0001:-149.9999"],
        ["-1.5005:-1.5", "2.9999995:3.0000005"],
        ["4096:4200", "2:2"],
        ["0.9999:1.0001", "1e-9:1.000001e-9"],
        ["1.0001:1.0003", "500000:500000.2"],
    ] {
        let sides = [x, y].map(|range| parse_range(range, Dtype::F32).unwrap());
        both_ways(&loaded, &reference, &Goal::default(), sides.each_ref());
    }
}

fn host(rounding: Rounding) -> Engine {
    Engine::new(Setup { on: Some(Place::Host), rounding, ..Setup::default() })
}

#[test]
fn the_screen_agrees_with_mpfr_on_the_hosts_functions() {
    let names = "powf atan2f hypotf x/y x+y x*y fmodf remainderf fmaxf fdimf copysignf nextafterf";
    agree_on(host(Rounding::Nearest).device().unwrap(), names, Dtypes::F32, (Rounding::Nearest, Mode::Default));
    for rounding in [Rounding::Up, Rounding::Down] {
        agree_on(host(rounding).device().unwrap(), "x-y x/y hypotf", Dtypes::F32, (rounding, Mode::Default));
    }
    agree_on_powers(host(Rounding::Nearest).device().unwrap());
}

#[test]
fn the_screen_agrees_with_mpfr_in_narrow_formats_and_under_other_rules() {
    type Function = fn(f32, f32) -> f32;
    let functions: [(&str, Function); 7] = [
        ("x + y", |x, y| x + y),
        ("x / y", |x, y| x * (1.0 / y)),
        ("pow(x, y)", f32::powf),
        ("atan2(x, y)", f32::atan2),
        ("fmod(x, y)", |x, y| x % y),
        ("fmin(x, y)", f32::min),
        ("x < y ? exp(x - y) : log(x * y)", |x, y| if x < y { (x - y).exp() } else { (x * y).ln() }),
    ];
    for (text, function) in functions {
        for (dtype, saturates) in [(Dtype::F16, false), (Dtype::Bf16, false), (Dtype::E4m3, true), (Dtype::E5m2, false)]
        {
            let rules = Rules { dtypes: dtype.into(), saturates, flush: dtype == Dtype::Bf16, ..Rules::default() };
            let subject = closure(move |x, y| rules.round(function(x, y).into()), rules.dtypes);
            let inputs = if dtype.bytes() == 1 { Inputs::all() } else { awkward(dtype, 3, 1) };
            both_ways(&subject, &of_two(text), &rules.into(), [&inputs, &inputs]);
        }
    }
    let (subject, inputs) = (closure(functions[1].1, Dtypes::F32), awkward(Dtype::F32, 2, 5));
    for metric in [Metric::Abs, Metric::Rel, Metric::Steps, Metric::InfSteps] {
        let goal = Goal { limit: Some(Limit::Number(1.0)), ..Rules { metric, ..Rules::default() }.into() };
        both_ways(&subject, &of_two("x / y"), &goal, [&inputs, &inputs]);
    }
}

#[test]
fn a_sketch_is_within_a_quarter_of_its_radius_of_mpfrs_value() {
    let mut random = fastrand::Rng::with_seed(40);
    for text in ["pow(x, y)", "atan2(x, y)", "hypot(x, y)"] {
        let (reference, mut near) = (of_two(text), 0);
        for _ in 0..20_000 {
            let any = |random: &mut fastrand::Rng| f32::from_bits(random.u32(1..INFINITY));
            let x = [any(&mut random), 1.0 + random.f32() * 1e-5, SQRT_2 * (1.0 + 1e-6 * (random.f32() - 0.5)), 2.0];
            let x = random.choice(x).unwrap();
            // Any float, a whole number, the widest exponents of a power, and the widest argument of a series.
            let y = [any(&mut random), random.u8(1..).into(), 130.0 * random.f32() / x.ln(), x * 0.4143, x / 0.41431];
            let y = random.choice(y).unwrap();
            let [x, y] = [x, y].map(|size| if random.u8(..4) == 0 { -size } else { size });
            if !f64::from(y).is_normal() {
                continue;
            }
            let (mut v, mut radius) = (0.0, 0.0);
            let sketch = Sketch::of(reference.expr(Rounding::Nearest), x < 0.0).unwrap();
            sketch.run(
                &sketch.columns(&[x.to_bits()]),
                y,
                [std::slice::from_mut(&mut v), std::slice::from_mut(&mut radius)],
            );
            let [a, b] = [x, y].map(|argument| rug::Float::with_val(128, argument));
            let f = match text {
                "pow(x, y)" => a.pow(b),
                "atan2(x, y)" => a.atan2(&b),
                _ => a.hypot(&b),
            };
            let holds = if v.is_nan() {
                f.is_nan()
            } else if radius < 0.0 {
                let size = f.to_f64().abs();
                f.is_sign_negative() == (v < 0.0) && if v.abs() > 1.0 { size > pow2(129) } else { size < pow2(-174) }
            } else {
                near += 1;
                (f.clone() - v).abs() <= radius / 4.0 && radius <= v.abs() * pow2(-40)
            };
            assert!(holds, "{text} at {x:e}, {y:e} is {f}, not {v:e} within {radius:e}");
        }
        assert!(near > 5000, "{text}");
    }
}

#[test]
fn the_screen_agrees_with_mpfr_on_rows_of_16_bit_outputs_with_any_share_of_faults() {
    type Function = fn(f64, f64) -> f64;
    let functions: [(&str, Function); 5] = [
        ("pow(x, y)", f64::powf),
        ("atan2(x, y)", f64::atan2),
        ("hypot(x, y)", f64::hypot),
        ("x / y", |x, y| x / y),
        ("x * exp(y)", |x, y| x * y.exp()),
    ];
    let mut random = fastrand::Rng::with_seed(16);
    for ((text, function), dtype) in functions.into_iter().flat_map(|f| [(f, Dtype::F16), (f, Dtype::Bf16)]) {
        // One output in so many is changed by a few steps, or in the last case to any value.
        for (rarity, changes, flush) in [(3, 5, false), (700, 3, true), (300, 1 << 16, false)] {
            let rules = Rules { dtypes: dtype.into(), flush, ..Rules::default() };
            let faulty = move |x: f32, y: f32| {
                let mut random = fastrand::Rng::with_seed(u64::from(x.to_bits()) << 32 | u64::from(y.to_bits()));
                let change =
                    if random.u32(..rarity) == 0 { random.u32(..changes).wrapping_sub(changes / 2) } else { 0 };
                let right = rules.round(function(x.into(), y.into()));
                if right.is_normal() { dtype.decode(dtype.encode(right).wrapping_add(change)) } else { right }
            };
            let mut near = |value: f32, reach: u32| {
                let bits = around(dtype.encode(value) + random.u32(..8), reach);
                Span::new(dtype.decode(bits.first).to_bits(), dtype.decode(bits.last).to_bits())
            };
            let xs = [near(dtype.min_normal(), 120), near(1.0, 200), near(-3.0, 130), near(dtype.largest() / 4.0, 240)];
            let ys = [near(0.25, 4), near(3.0, 4), near(-1.0, 0), Span::single(2f32.to_bits())];
            let sides = [xs, ys].map(|spans| spans.into_iter().collect::<Inputs>().fitted(dtype));
            let found = both_ways(&closure(faulty, rules.dtypes), &of_two(text), &rules.into(), sides.each_ref());
            assert!(found.census().misrounded > 0, "{text} in {dtype}");
        }
    }
}

#[test]
fn the_screen_agrees_with_mpfr_on_seeded_formulas() {
    fn formula(random: &mut fastrand::Rng, depth: u32) -> String {
        let shapes = "A+B A-B A*B A/B pow(A,B) atan2(A,B) hypot(A,B) fmax(A,B) fdim(A,B) copysign(A,B) fmod(A,B) \
            remainder(A,B) A<B?A:B exp(A) log(A) sqrt(A) sin(A) tanh(A) floor(A) cbrt(A) erfc(A) asinh(A) -A";
        if depth == 0 {
            return random.choice(["x", "y", "x", "y", "x", "y", "2", "0.1"]).unwrap().into();
        }
        let shape = random.choice(shapes.split_whitespace().collect::<Vec<_>>()).unwrap();
        let [a, b] = [depth - 1, random.u32(..depth)].map(|depth| formula(random, depth));
        format!("({})", shape.replace('A', &a).replace('B', &b))
    }
    let (mut random, subject) = (fastrand::Rng::with_seed(20), closure(|x, y| x * y, Dtypes::F32));
    let values = [0.0, 1e-40, 0.3, 1.0, 2.0, 3.0, 2.5, 77.7, 1e30, f32::INFINITY, f32::NAN];
    let near = |value: f32| around(value.to_bits(), u32::from(value.is_normal()));
    let inputs: Inputs = values.into_iter().flat_map(|value| [value, -value]).map(near).collect();
    let ends = [[1e-3f32, 5.0], [-5.0, -1e-3]].map(|[low, high]| Inputs::between(low, high).fitted(Dtype::E5m2));
    let narrow = (closure(|x, y| x * y, "e5m2:f32".parse().unwrap()), ends[0].union(&ends[1]).union(&inputs));
    for _ in 0..40 {
        let reference = of_two(&formula(&mut random, 2));
        both_ways(&subject, &reference, &Goal::default(), [&inputs, &inputs]);
        let rules = Rules { dtypes: narrow.0.binding().dtypes, ..Rules::default() };
        both_ways(&narrow.0, &reference, &rules.into(), [&narrow.1, &narrow.1]);
    }
}

#[test]
fn one_wrong_output_is_found_wherever_it_is() {
    let (xs, ys) = (Span::new(0x3fc0_0000, 0x3fc1_0064), Span::new(0x3fa0_0001, 0x3fa0_0020));
    let (sides, goal, reference) = ([xs, ys].map(Inputs::from), Goal::default(), of_two("x / y"));
    let judge = Judge { reference: &reference, goal: &goal };
    let right = swept(&closure(|x, y| x / y, Dtypes::F32), judge, sides.each_ref(), true, 1).unwrap();
    assert_eq!(right.census().misrounded, 0);
    let columns = [0, 31, 32, 1023, 1024, 32_767, 32_768, 65_536, 65_636];
    for (column, change) in columns.into_iter().zip([1, 2, 3, 8, u32::MAX, SIGN, 1 << 23, 1 << 29, 0x4000_0000]) {
        let at = [xs.first + column, ys.first + column % 32];
        let faulty = move |x: f32, y: f32| {
            f32::from_bits((x / y).to_bits().wrapping_add(if [x, y].map(f32::to_bits) == at { change } else { 0 }))
        };
        let found = swept(&closure(faulty, Dtypes::F32), judge, sides.each_ref(), true, 3).unwrap();
        let heat = found.census().heat.as_ref().unwrap();
        assert_eq!((found.census().misrounded, heat.misrounded.iter().sum()), (1, 1), "{column}");
        assert_ne!(found.census().digest(), right.census().digest());
        let witness = found.mismatches[0].first.unwrap_or(found.max_steps.unwrap().witness);
        assert_eq!(witness.input.to_string(), format!("{:#010x} {:#010x}", at[0], at[1]));
    }
}

#[test]
fn among_equal_errors_the_smallest_x_wins_and_then_the_smallest_y() {
    let wrong = [(1.5, 1.25), (1.25, 1.75), (1.25, 1.5), (1.75, 1.0)];
    let subject = Pairwise(move |x: f32, y: f32| x.max(y) + if wrong.contains(&(x, y)) { 0.125 } else { 0.0 });
    let subject = Subject::new("max", subject, "fmax(x, y)").unwrap().with_dtypes(Dtype::F16.into()).unwrap();
    let mut job = Job::new(subject).on("1:2").unwrap();
    job.is_box = true;
    let record = host(Rounding::Nearest).run(&job).unwrap();
    for most in [record.max_ulp(), record.max_steps()].map(Option::unwrap) {
        assert_eq!((most.value, most.witness.input.to_string()), (128.0, "0x3d00 0x3e00".into()));
    }
    assert_eq!(Record::from_json(&record.to_json()).unwrap(), record);
}

#[test]
fn the_audit_refuses_an_enclosure_of_another_function() {
    let (sides, goal) =
        ([Span::new(0x3fc0_0000, 0x3fc0_1000), Span::single(0x3fa0_0001)].map(Inputs::from), Goal::default());
    let (sides, reference) = (sides.each_ref(), &of_two("x / y"));
    let enclosure = PairEnclosure::new(&of_two("x / y * (1 + 2^-40)"), sides, goal.rules);
    let sweep = BoxSweep {
        subject: &closure(|x, y| x / y, Dtypes::F32),
        judge: Judge { reference, goal: &goal },
        enclosure: Some(&enclosure),
        parcels: &Parcels::new(sides, Dtype::F32, Shard::WHOLE, [15, 30]),
        grid: &Grid::new(sides, Dtype::F32),
        threads: 1,
        progress: &|_| Ok(()),
    };
    assert_eq!(sweep.audit(&enclosure).unwrap_err().kind(), ErrorKind::Audit);
}

#[test]
fn a_record_holds_all_pairs_of_floats() {
    let scratch = Scratch::new();
    scratch.rows("sweep fmaxf --on host --range 1:1 --out run", 0);
    let small = scratch.shell("cat run/*.json").out;
    let all = r#"[["0x00000000","0xffffffff"]]"#;
    let text = (small.replace(r#"[["0x3f800000","0x3f800000"]]"#, all))
        .replace("\"inputs\": 1,", "\"inputs\": \"18446744073709551616\",")
        .replace("\"histogram\": [1]", "\"histogram\": [\"18446744073709551616\"]");
    assert_eq!(Record::from_json(&text).unwrap().to_json(), text);
    scratch.write("run/fmaxf.json", text);
    scratch.rows("sweep fmaxf --on host --range 1:1 --out run", 0);
    assert!(scratch.shell("cat run/summary.csv").out.contains(",all,18446744073709551616,"));

    let parcels = |shard: &str| Parcels::new([&Inputs::all(); 2], Dtype::F32, shard.parse().unwrap(), [24, 32]);
    assert_eq!((parcels("1/1").pairs(), parcels("100000000/100000000").range.end), (1 << 64, 1 << 35));
}

const BOX: &str = "sweep powf --on host --range x=1.375:1.38 --range y=236:236.01";

#[test]
fn shards_and_a_resumed_run_give_the_record_of_the_whole() {
    let scratch = Scratch::new();
    let figures = |mut rows: Vec<std::collections::HashMap<String, String>>| {
        rows[0].retain(|column, _| !["seconds", "mpfr_calls"].contains(&column.as_str()));
        rows.remove(0)
    };
    let whole = figures(scratch.rows(&format!("{BOX} --metric rel --out whole"), 0));
    assert!(whole["worst_input"].starts_with("0x3fb") && whole["worst_input_2"].starts_with("0x436c"));
    for shard in 1..=3 {
        scratch.rows(&format!("{BOX} --metric rel --shard {shard}/3 --out parts"), 0);
    }
    assert_eq!(figures(scratch.rows("merge parts --out merged --plot heat.svg", 0)), whole);
    assert!(scratch.shell("cat heat.svg").out.matches("<rect").count() > 500);

    let long = format!("{BOX} --metric rel --checkpoint-every 0.01 --out resumed --format csv");
    let killed = format!("\"$ULPMAP\" {long} & until ls resumed/*.checkpoint; do sleep 0.005; done; kill -9 $!; wait");
    scratch.shell(&killed);
    let resumed = scratch.shell(&format!("ulpmap {long}"));
    assert!(resumed.err.contains("going on from a checkpoint"), "{}", resumed.err);
    assert_eq!(figures(crate::common::table(&resumed.out)), whole);
}

#[test]
fn a_search_ends_with_the_box_around_its_worst_point() {
    let (scratch, search) = (Scratch::new(), "search atan2f --on host --range -4:-1 --samples 1e5 --out run");
    let found = scratch.rows(search, 0).remove(0);
    let swept = scratch.rows(&format!("{search} --box=301"), 0).remove(0);
    let first = u32::from_str_radix(&found["worst_input"][2..], 16).unwrap() + 150;
    assert!(swept["range"].starts_with(&format!("x={first:#010x}:")), "{swept:?} {found:?}");
    assert_eq!(swept["inputs"], (301 * 301).to_string());
    assert!(swept["max_ulp"].parse::<f64>().unwrap() >= found["max_ulp"].parse::<f64>().unwrap());
    scratch.refuses("search fmaf --on host --box", 2, &["two arguments"]);
}

#[test]
fn a_check_sweeps_a_small_domain_and_names_the_boxes_that_prove_a_part_of_a_large_one() {
    let scratch = Scratch::new();
    let code = "--on host --expr 'x * y * (x == 1.0009765625f && y == 3.0001220703125f ? 1.25f : 1)' --ref 'x*y'";
    let check = |options: &str, status| scratch.rows(&format!("check {code} --ulp 0.6 {options}"), status).remove(0);
    let (clean, faulty) = ("--range x=1:1.001 --range y=2:2.001", "--range x=1:1.001 --range y=3:3.001");
    assert_eq!(check(clean, 0)["verdict"], "ok");
    assert_eq!(check(&format!("{clean} --pairs 1e6"), 0)["verdict"], "not refuted");
    let unscreened = "check nextafterf --on host --bounds opencl --range 1:1.001";
    assert_eq!(scratch.rows(unscreened, 0)[0]["verdict"], "not refuted");
    assert_eq!(check(faulty, 1)["worst_input_2"], "0x40400200");

    scratch.rows(&format!("sweep {code} {clean} --out run"), 0);
    assert_eq!(check(&format!("{clean} --pairs 0 --records run"), 0)["verdict"], "ok");
    let wide = check("--range x=0.5:4 --range y=2.0005:4 --records run", 0);
    assert_eq!(wide["verdict"], "not refuted");
    assert!(wide["note"].ends_with("proves it on x=0x3f800000:0x3f8020c4;y=0x40000832:0x40001062"), "{wide:?}");
    scratch.rows(&format!("sweep {code} {faulty} --out run"), 0);
    assert_eq!(check("--range 0.5:4 --records run", 1)["verdict"], "broken");
}

#[test]
fn a_bound_that_ties_attain_holds_on_a_box_unless_one_output_is_just_beyond_it() {
    let scratch = Scratch::new();
    let verdict = |expression: &str, status| {
        let line = format!(
            "check --on host --expr '{expression}' --ref x+y --ulp 0.5 --range x=1:1.02 --range y=1:1,2^-24:0x33800001"
        );
        scratch.rows(&line, status).remove(0)["verdict"].clone()
    };
    assert_eq!(verdict("x + y", 0), "ok");
    assert_eq!(verdict("x == 1.0078125f && y == 0x1.000002p-24f ? x : x + y", 1), "broken");
}

#[test]
fn a_box_that_cannot_be_swept_is_refused() {
    let scratch = Scratch::new();
    scratch.refuses("sweep powf --on host", 2, &["1.8e19 pairs take about", "years", "--range y=", "powf(x,3)"]);
    scratch.refuses("sweep fmaf --on host --range 1:2", 2, &["ulpmap search"]);
    scratch.refuses(&format!("{BOX} --above 1"), 2, &["sweep a slice"]);
    scratch.refuses("sweep ldexpf --on host --range x=1:2 --range y=all", 2, &["y is an integer"]);
    assert!(!scratch.path().join("results").exists());
    let row = scratch.rows("sweep ldexpf --on host --range x=1:1.001 --range y=-150:-140.5", 0).remove(0);
    assert_eq!((&*row["inputs"], &*row["misrounded"]), ("83890", "0"));
}
