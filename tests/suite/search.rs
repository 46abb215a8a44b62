//! `search`, and the bounds that `check` searches.

use std::time::Duration;

use ulpmap::device::host::{Host, HostSampler};
use ulpmap::device::sample::Sampler;
use ulpmap::exact::parse;
use ulpmap::float::{Metric, Mismatch, Rounding, Rules};
use ulpmap::record::Bench;
use ulpmap::search::{Budget, Effort, Findings, Ranges, Search, Target};

use crate::common::{Scratch, table};

fn effort(samples: u64, seed: u64) -> Effort<'static> {
    Effort { budget: Budget::Samples(samples), seed, starts: &[] }
}

fn search(function: impl Fn(f32, f32) -> f32 + Send + Sync, formula: &str, ranges: &str, rules: Rules) -> Findings {
    let (reference, ranges) = (&parse(formula, 2).unwrap(), &Ranges::parse(ranges, 2).unwrap());
    let sampler: &dyn Sampler = &HostSampler::new(|[x, y, ..]| function(x, y), reference, rules);
    Search { sampler, reference, rules, ranges, progress: &|_| {} }.run(effort(3_000_000, 1)).unwrap()
}

#[test]
fn a_search_climbs_to_a_peak_that_no_blind_sample_would_hit() {
    // The error grows by an ulp as the distance from the peak halves. Fewer than one pair in 2^40 has 46 ulps.
    let peak = [0x4049_0fdbu32, 0xbe2d_f854];
    let nearness = |value: f32, place: usize| value.to_bits().abs_diff(peak[place]).leading_zeros().min(24);
    let subject = |x: f32, y: f32| {
        let exact = f64::from(x) * f64::from(y);
        (exact + f64::from(nearness(x, 0) + nearness(y, 1)) / Metric::Ulp.scale(exact.abs())) as f32
    };
    let found = search(subject, "x * y", "all", Rules::default());
    assert!(found.max_error.unwrap().0 >= 47.0, "{found:?}");
}

#[test]
fn a_result_rounded_the_wrong_way_is_found_though_it_is_under_an_ulp() {
    let rules = Rules { rounding: Rounding::Zero, ..Rules::default() };
    let right = |x: f32, y: f32| Rounding::Zero.narrow(f64::from(x) * f64::from(y));
    let wrong = |x: f32, y: f32| if (1.3..1.31).contains(&x) { x * y } else { right(x, y) };
    assert_eq!(search(right, "x * y", "1:2", rules).max_steps.unwrap().0, 0);
    let found = search(wrong, "x * y", "1:2", rules);
    assert!(found.max_steps.unwrap().0 == 1 && found.max_error.unwrap().0 < 1.0);
}

#[test]
fn a_misleading_double_reference_does_not_reach_the_figures() {
    // In double, the difference loses all of a small y.
    let found = search(|_, y| y, "(x + y) - x", "x=1e20:1e30;y=1:2", Rules::default());
    assert_eq!((found.max_error.unwrap().0, found.max_steps.unwrap().0), (0.0, 0));
}

#[test]
fn mismatches_at_special_values_are_kept_apart() {
    let found = search(|x, y| if y == 0.0 && x.is_nan() { x } else { x.powf(y) }, "pow(x, y)", "all", Rules::default());
    // Annex F has pow(NaN, 0) = 1: two quiet NaNs and two zeros. A signalling NaN may give either.
    assert_eq!(found.special_mismatches.iter().map(|found| found.0).collect::<Vec<_>>(), [Mismatch::Nan; 4]);
    assert_eq!((found.mismatches, found.specials), ([None; 3], 34 * 34));
    let found = search(|x, y| if (5.0..6.0).contains(&y) { f32::NAN } else { x + y }, "x + y", "all", Rules::default());
    assert!(found.special_mismatches.is_empty() && found.mismatches[Mismatch::Nan as usize].is_some());
}

#[test]
fn no_point_leaves_the_ranges_and_none_is_a_flushed_input() {
    let inside = |x: f32, y: f32| {
        assert!((2.0..=3.0).contains(&x.abs()) && (-1e-37..=1.0).contains(&y) && !y.is_subnormal(), "{x} {y}");
        x * y
    };
    let (rules, reference) = (Rules { flush: true, ..Rules::default() }, "x * y");
    assert!(search(inside, reference, "x=2:3;-1e-37:1;x=-3:-2", rules).max_error.is_some());
}

#[test]
fn the_samples_of_a_timed_search_repeat_it_on_any_number_of_threads() {
    let (host, target) = (Host::new(Rounding::Nearest).unwrap(), Target::named("atan2(x, y)").unwrap());
    let ranges = target.ranges("all", &host).unwrap();
    let run = |effort| target.search(&Bench::new(&host), &ranges, Metric::Ulp, effort).unwrap().findings;
    let timed = run(Effort { budget: Budget::Time(Duration::from_millis(200)), ..effort(0, 5) });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(pool.install(|| run(effort(timed.samples, 5))), timed);
    assert_ne!(run(effort(100_000, 6)), run(effort(100_000, 5)));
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

    scratch.write("run/search.csv", "function,max_ulp\npowf,1\n");
    scratch.refuses("search powf --on host --out run", 2, &["search.csv", "other columns"]);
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

#[cfg(feature = "cuda")]
#[test]
fn the_gpu_ranks_as_the_host_does() {
    use ulpmap::device::Device;
    use ulpmap::device::sample::{Axis, Region};
    use ulpmap::subject::{Code, Expression, Subject};

    let limits = ulpmap::device::cuda::Limits { chunk: 1 << 17, ..Default::default() };
    let gpu = ulpmap::device::cuda::Gpu::new(0, Default::default(), limits).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let mut axis = || {
        let [base, phase, stride, reach] = [(); 4].map(|()| random.u32(..));
        Axis { base, width: 1 << random.u32(..32), phase, stride, reach: reach as i32 >> 9, low: 9, high: u32::MAX - 9 }
    };
    let regions: Vec<Region> =
        (0..99).map(|i| Region { axes: [(); 4].map(|()| axis()), stride: i * 40_000_001 }).collect();
    // The subject is unlike its reference in many ways, and both are exactly the same on the two devices.
    let code = Code::Expression(Expression::new("__fadd_rn(__fmul_rn(x, y), z) / w", &[], "", None).unwrap().into());
    let reference = parse("(x * y + z) / w", 4).unwrap();
    let subject = Subject::own("", code, ulpmap::exact::Reference::of(reference.clone()));
    for (rounding, (metric, flush)) in Rounding::ALL.into_iter().zip([
        (Metric::Ulp, false),
        (Metric::Abs, false),
        (Metric::Rel, true),
        (Metric::Ulp, true),
    ]) {
        let rules = Rules { rounding, flush, metric };
        let host = HostSampler::new(|[x, y, z, w]| (x * y + z) / w, &reference, rules);
        let [ours, theirs] = [&host, &*gpu.sampler(&subject, rules).unwrap()]
            .map(|own: &dyn Sampler| own.rank(&regions, 1 << 15, [0; 5]));
        assert_eq!(ours.unwrap(), theirs.unwrap(), "{rules:?}");
    }
}

#[cfg(feature = "cuda")]
#[test]
fn on_the_gpu_every_function_is_searched_and_powf_beats_its_published_error() {
    let scratch = Scratch::new();
    let rows = scratch.rows("search --samples 1e8", 0);
    assert!(rows.len() == Target::all().len() && rows.iter().all(|row| !row["max_ulp"].is_empty()));
    assert!(scratch.rows("search powf --samples 2e10", 0)[0]["max_ulp"].parse::<f64>().unwrap() > 2.6);
}
