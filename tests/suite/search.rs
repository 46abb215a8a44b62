//! `search`, and the bounds that `check` searches.

use std::time::Duration;

use ulpmap::internals::device::Loaded;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::exact::Reference;
use ulpmap::internals::float::{Mismatch, Rules};
use ulpmap::internals::record::Figures;
use ulpmap::internals::search::{Effort, Search, Space};
use ulpmap::{Budget, Domain, Engine, Job, Place, Result, Rounding, Setup, Source};
use ulpmap::{Dtype, Dtypes};

use crate::common::{Scratch, named, table};

/// A closure of several arguments. Those that it lacks are zero.
pub struct Several<F>(pub F);

impl<F: Fn([f32; 4]) -> f32 + Send + Sync> Source for Several<F> {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        for (index, output) in outputs.iter_mut().enumerate() {
            *output = self.0(std::array::from_fn(|place| arguments.get(place).map_or(0.0, |values| values[index])));
        }
        Ok(())
    }
}

fn search(function: impl Fn(f32, f32) -> f32 + Send + Sync, formula: &str, ranges: &str, rules: Rules) -> Figures {
    let subject = &Loaded::Host(HostSubject::new(Several(|[x, y, ..]: [f32; 4]| function(x, y)), 2, Dtypes::F32));
    let (reference, space) = (
        &Reference::parse_in(formula, 2).unwrap(),
        &Space::new(&Domain::parse(ranges, 2, Dtype::F32).unwrap(), None, rules).unwrap(),
    );
    let effort = &Effort { budget: Budget::Samples(3_000_000), seed: 1, starts: vec![], keeps_specials_apart: true };
    Search { subject, reference, rules, space, effort, progress: &|_| Ok(()) }.run(None, |_, _| {}).unwrap()
}

#[test]
fn a_search_climbs_to_a_peak_that_no_blind_sample_would_hit() {
    // The error grows by an ulp as the distance from the peak halves. Fewer than one pair in 2^40 has 46 ulps.
    let peak = [0x4049_0fdbu32, 0xbe2d_f854];
    let nearness = |value: f32, place: usize| value.to_bits().abs_diff(peak[place]).leading_zeros().min(24);
    let subject = |x: f32, y: f32| {
        let exact = f64::from(x) * f64::from(y);
        (exact + f64::from(nearness(x, 0) + nearness(y, 1)) / Dtype::F32.ulps_per_unit(exact.abs())) as f32
    };
    let found = search(subject, "x * y", "all", Rules::default());
    assert!(found.maximum.unwrap().value >= 47.0, "{found:?}");
}

#[test]
fn a_result_rounded_the_wrong_way_is_found_though_it_is_under_an_ulp() {
    let rules = Rules { rounding: Rounding::Zero, ..Rules::default() };
    let right = |x: f32, y: f32| Rounding::Zero.narrow(f64::from(x) * f64::from(y));
    let wrong = |x: f32, y: f32| if (1.3..1.31).contains(&x) { x * y } else { right(x, y) };
    assert_eq!(search(right, "x * y", "1:2", rules).max_steps.unwrap().value, 0.0);
    let found = search(wrong, "x * y", "1:2", rules);
    assert!(found.max_steps.unwrap().value == 1.0 && found.maximum.unwrap().value < 1.0);
}

#[test]
fn a_misleading_double_reference_does_not_reach_the_figures() {
    // In double, the difference loses all of a small y.
    let found = search(|_, y| y, "(x + y) - x", "x=1e20:1e30;y=1:2", Rules::default());
    assert_eq!((found.maximum.unwrap().value, found.max_steps.unwrap().value), (0.0, 0.0));
}

#[test]
fn mismatches_at_special_values_are_kept_apart() {
    let found = search(|x, y| if y == 0.0 && x.is_nan() { x } else { x.powf(y) }, "pow(x, y)", "all", Rules::default());
    // Annex F has pow(NaN, 0) = 1: two quiet NaNs and two zeros. A signalling NaN may give either.
    let counts = |found: &Figures| {
        (found.sampling().unwrap().special_mismatches.map(|kind| kind.count), found.mismatches.map(|kind| kind.count))
    };
    assert_eq!((counts(&found), found.sampling().unwrap().specials), (([4, 0, 0], [0; 3]), 34 * 34));
    let found = search(|x, y| if (5.0..6.0).contains(&y) { f32::NAN } else { x + y }, "x + y", "all", Rules::default());
    assert!(counts(&found).0 == [0; 3] && found.mismatch(Mismatch::Nan).first.is_some());
}

#[test]
fn no_point_leaves_the_ranges_and_none_is_a_flushed_input() {
    let inside = |x: f32, y: f32| {
        assert!((2.0..=3.0).contains(&x.abs()) && (-1e-37..=1.0).contains(&y) && !y.is_subnormal(), "{x} {y}");
        x * y
    };
    let (rules, reference) = (Rules { flush: true, ..Rules::default() }, "x * y");
    assert!(search(inside, reference, "x=2:3;-1e-37:1;x=-3:-2", rules).maximum.is_some());
}

#[test]
fn the_samples_of_a_timed_search_repeat_it_on_any_number_of_threads() {
    let engine = Engine::new(Setup { on: Some(Place::Host), ..Setup::default() });
    let run = |budget, seed| {
        let mut job = Job::new(named("atan2(x, y)"));
        (job.budget, job.seed) = (Some(budget), seed);
        let mut json: serde_json::Value = serde_json::from_str(&engine.run(&job).unwrap().to_json()).unwrap();
        (json["seconds"], json["search"]["seed"]) = Default::default();
        json
    };
    let timed = run(Budget::Time(Duration::from_millis(200)), 5);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.install(|| run(Budget::Samples(timed["search"]["samples"].as_u64().unwrap()), 5)), timed);
    assert_ne!(run(Budget::Samples(100_000), 6), run(Budget::Samples(100_000), 5));
}

#[test]
fn eval_confirms_a_search_and_the_file_keeps_other_searches() {
    let scratch = Scratch::new();
    let row = &scratch.rows("search powf --on host --samples 1e6 --out run", 0)[0];
    let replay = &scratch.rows(&format!("eval powf {} {} --on host", row["worst_input"], row["worst_input_2"]), 0)[0];
    assert_eq!([&replay["ulp"], &replay["output"]], [&row["max_ulp"], &row["worst_output"]]);

    let all = scratch.rows("search --on host --samples 1e4 --out run", 0);
    scratch.rows("search x/y powf --on host --samples 1e4 --out run", 0);
    let stored = table(&std::fs::read_to_string(scratch.path().join("run/search.csv")).unwrap());
    assert!(all.len() > 15 && stored.len() == all.len() + 1 && stored.contains(row));
}

#[test]
fn an_expression_in_x_and_y_is_searched_against_its_formula() {
    let row = &Scratch::new().rows("search --on host --expr 'x*x - y*y' --range 1:2 --samples 1e6", 0)[0];
    assert!(row["reference"] == "x * x - y * y" && row["max_ulp"].parse::<f64>().unwrap() > 1e5, "{row:?}");
}

#[test]
fn bad_input_is_refused_before_the_search() {
    let scratch = Scratch::new();
    for (arguments, words) in [
        ("expf", "ulpmap sweep"),
        ("'powf(x,2)'", "ulpmap sweep"),
        ("jnf", "one order"),
        ("--expr 'x*x'", "ulpmap sweep"),
        ("pwof", "unknown function"),
        ("rhypotf", "has no rhypotf"),
        ("powf --range z=0:1", "the arguments are x, y"),
        ("powf --range y=2:1", "wrong order"),
        ("powf --ftz --range 1e-42:1e-41", "only subnormals"),
        ("ldexpf --range y=0.1:0.9", "no integer"),
        ("powf --samples 0", "whole number"),
        ("powf --seconds -1", "above 0"),
    ] {
        scratch.refuses(&format!("search --on host {arguments}"), 2, &[words]);
    }
    assert!(!scratch.path().join("results").exists());
}

#[test]
fn a_searched_bound_is_broken_or_not_refuted_and_never_ok() {
    let scratch = Scratch::new();
    let rows = "x/y,steps,0,\nx/y,ulp,0.4,\nx*y,abs,2^-23,1:2\nx*y,rel,2^-25,1:2";
    scratch.write("bounds.csv", format!("function,metric,bound,domain\n{rows}"));
    let rows = scratch.rows("check --on host --bounds bounds.csv", 1);
    let verdicts: Vec<&str> = rows.iter().map(|row| row["verdict"].as_str()).collect();
    assert_eq!(verdicts, ["not refuted", "broken", "not refuted", "broken"]);
    assert!(rows.iter().all(|row| !row["worst_input_2"].is_empty() && row["note"].contains("lower bound")));
}

#[test]
fn an_expression_is_held_to_the_bound_of_the_function_with_its_reference() {
    let rows = Scratch::new().rows("check --on host --expr 'sqrtf(x*x + y*y)' --ref 'hypot(x,y)'", 1);
    assert_eq!([&rows[0]["bound"], &rows[0]["verdict"]], ["3", "broken"]);
}

#[test]
fn a_bound_on_a_function_applies_to_the_slices_in_its_domain() {
    let scratch = Scratch::new();
    scratch.write("bounds.csv", "function,metric,bound,domain\nx/y,steps,0,x=1:1.01;y=2:4");
    assert_eq!(scratch.rows("check --on host x/3 --bounds bounds.csv", 0)[0]["domain"], "0x3f800000:0x3f8147ae");
    assert_eq!(scratch.rows("check --on host 1.005/x --bounds bounds.csv", 0)[0]["verdict"], "ok");
    scratch.refuses("check --on host x/5 --bounds bounds.csv", 2, &["no bound for x/5"]);
}

#[test]
fn a_check_tries_the_points_of_stored_searches() {
    let scratch = Scratch::new();
    let own = "--on host --expr 'x == 1.25f && y == 1.75f ? 0 : x*y' --ref 'x*y'";
    scratch.write("bounds.csv", "function,metric,bound\nx == 1.25f && y == 1.75f ? 0 : x*y,steps,0");
    scratch.rows(&format!("search {own} --range x=1.25:1.25 --range y=1.75:1.75 --samples 1 --out run"), 0);
    scratch.rows(&format!("check {own} --bounds bounds.csv"), 0);
    scratch.rows(&format!("check {own} --bounds bounds.csv --records run"), 1);
}
