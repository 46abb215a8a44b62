//! `compare` and `report`, on records that the tests make and on the committed ones.

use std::collections::{HashMap, HashSet};

use crate::common::Scratch;

/// A folder with two runs, `a` and `b`. Both have `sqrtf` and a cube, which `b` computes otherwise from 2 on.
fn two_runs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.h", "static float cube(float x) { return x * x * x; }");
    scratch.write("b.h", "static float cube(float x) { return x < 2 ? x * x * x : (float)((double)x * x * x); }");
    let sweeps = "for run in a b; do
        ulpmap sweep sqrtf --on host --range 1.99:2.01 --out $run &&
        ulpmap sweep --expr 'cube(x)' --include $run.h --ref x^3 --on host --range 1.99:2.01 --out $run || exit; done";
    assert_eq!(scratch.shell(sweeps).status, 0);
    scratch
}

fn find<'a>(rows: &'a [HashMap<String, String>], function: &str, run: &str) -> &'a HashMap<String, String> {
    rows.iter().find(|row| row["function"] == function && row["run"] == run).unwrap()
}

/// The committed runs of the H100 at sm_90 in the default mode, with these toolkits.
fn committed(toolkits: &[&str]) -> String {
    let results = std::path::absolute("results").unwrap();
    let folder = |toolkit| format!("'{}'/h100-*-cuda-{toolkit}-sm_90-default ", results.display());
    toolkits.iter().map(folder).collect()
}

#[test]
fn a_comparison_marks_identical_outputs_differing_binades_and_the_worst_case() {
    let scratch = two_runs();
    let rows = scratch.rows("compare b a", 1);
    let (root, better, worse) = (find(&rows, "sqrtf", "2"), find(&rows, "cube(x)", "1"), find(&rows, "cube(x)", "2"));
    assert_eq!((&*root["identical_to"], &*root["differing_binades"]), ("1", "0"));
    assert_eq!((&*worse["identical_to"], &*worse["differing_binades"], &*worse["where"]), ("", "1", "x in [2^1, 2^2)"));
    assert_ne!(better["max_ulp"], worse["max_ulp"]);
    assert_eq!((&better["worst_ulp"], &*better["worst_ulp_run"]), (&worse["max_ulp"], "2"));
    assert!(scratch.shell("ulpmap compare a b").out.contains("0.500 =1"));
    assert_eq!(scratch.shell("ulpmap compare a a").status, 0);
}

#[test]
fn records_of_other_inputs_or_roundings_are_not_like_for_like() {
    let scratch = two_runs();
    scratch.shell("ulpmap sweep sqrtf --on host --range 1.99:2.02 --out c; ulpmap sweep sqrtf --on host --range 1.99:2.01 --round up --out d");
    scratch.refuses("compare a c d", 2, &["same inputs", "--range"]);
    let rows = scratch.rows("compare a a c d", 0);
    assert_eq!([&find(&rows, "sqrtf", "3")["compared_with"], &find(&rows, "sqrtf", "4")["compared_with"]], ["", ""]);
    assert_eq!(find(&rows, "sqrtf", "1")["worst_ulp"], find(&rows, "sqrtf", "1")["max_ulp"]);
}

#[test]
fn damaged_and_newer_records_are_named_and_an_old_report_is_kept() {
    let scratch = two_runs();
    scratch.shell("head -c 300 a/sqrtf*.json > b/cut.json; sed 's/\"format\": 2/\"format\": 99/' a/sqrtf*.json > b/new.json; mkdir none");
    scratch.write("old.md", "kept");
    for command in ["compare a b", "report a b --out old.md"] {
        scratch.refuses(command, 2, &["b/cut.json", "b/new.json", "format 99", "upgrade"]);
    }
    assert_eq!(scratch.shell("cat old.md").out, "kept");
    scratch.refuses("compare a none", 2, &["none has no records"]);
    scratch.refuses("compare a missing", 2, &["missing"]);
    scratch.refuses("compare a", 2, &["single run"]);
    scratch.refuses("report a --out a.pdf", 2, &[".html or .md"]);
}

#[test]
fn a_name_stays_text_in_each_format_and_its_witness_replays() {
    let scratch = Scratch::new();
    scratch.write("name", "-x * x * x /* </pre><script>'$(touch ran)' `touch ran` | ``` */");
    let sweep = scratch.rows("sweep --expr \"$(cat name)\" --ref -x^3 --on host --range 1.99:2 --out a", 0);
    let html = scratch.shell("ulpmap report a --out r.html && cat r.html").out;
    assert!(
        html.contains(r"\u003c/pre>\u003cscript>") && !html.contains("</pre>") && html.matches("<script").count() == 2
    );
    let markdown = scratch.shell("ulpmap report a --out r.md && cat r.md").out;
    let prose: String = markdown.split("\n```").step_by(2).collect();
    assert!(prose.contains(r"\<script\>") && !prose.contains("<script>"));
    assert!(scratch.rows("compare a a", 0)[0]["function"].starts_with("'-x"));

    let command = markdown.lines().find(|line| line.starts_with("ulpmap eval")).unwrap();
    let replayed = scratch.shell(command);
    assert!(replayed.out.contains(&sweep[0]["worst_output"]), "{command}: {}{}", replayed.out, replayed.err);
    assert!(!scratch.path().join("ran").exists());
}

#[test]
fn the_witnesses_of_own_code_replay_with_its_files() {
    let scratch = two_runs();
    scratch.write("own.c", "float sqrtf(float x) { return x / 2 + 0.4f; }");
    let sweep = "cc -shared -fPIC own.c -o own.so && ulpmap sweep --lib own.so --range 1.99:2.01 --out c >/dev/null";
    let report = scratch.shell(&format!("{sweep} && ulpmap report a b c --out r.md && grep '^ulpmap eval' r.md")).out;
    assert!(report.contains("--include") && report.contains("--lib"), "{report}");
    for command in report.lines() {
        let output = command.rsplit(' ').nth(2).unwrap();
        assert_eq!(
            scratch.rows(command.strip_prefix("ulpmap ").unwrap().split("  #").next().unwrap(), 0)[0]["output"],
            output
        );
    }
}

#[test]
fn a_sweep_of_one_subject_draws_its_map() {
    let scratch = Scratch::new();
    // Below 1 the subject is exact, and from 1 on it is three steps off.
    let out = scratch.shell("ulpmap sweep --expr 'x < 1 ? x : x + 0x3p-23f' --ref x --on host --range 0.99:1.01").out;
    assert!(
        out.contains(&format!("A full bar is 3.00.\n      {}{}\n    x 0.99 ", "▁".repeat(32), "█".repeat(32))),
        "{out}"
    );
    assert!(!scratch.shell("ulpmap sweep expf logf --on host --range 1:1.01").out.contains('█'));
}

#[test]
fn the_committed_runs_show_what_the_toolkits_changed() {
    let rows = Scratch::new().rows(&format!("compare {}", committed(&["12.2", "13.0", "13.2"])), 1);
    let asinh = |run: &str| {
        let figure = |column: &str| find(&rows, "asinhf", run)[column].parse::<f64>().unwrap();
        format!("{:.3} {:.0}", figure("max_ulp"), figure("misrounded") / 1e6)
    };
    assert_eq!([asinh("1"), asinh("2")], ["1.774 152", "1.739 545"]);
    assert_eq!(find(&rows, "expf", "2")["identical_to"], "1");
    assert_ne!(find(&rows, "erff", "2")["digest"], find(&rows, "erff", "3")["digest"]);
}

#[test]
fn a_report_has_the_documented_bounds_and_the_build_of_each_witness() {
    let runs = committed(&["12.2", "13.2"]);
    let report =
        |options: &str| Scratch::new().shell(&format!("ulpmap report {runs} --out r.md {options} && cat r.md")).out;
    let section = |text: String| text.split("### ").find(|section| section.starts_with("erff\n")).unwrap().to_owned();
    let own = section(report("")).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(own.contains("| 2 steps | CUDA Programming Guide 13.1 | 1 | 1 | ok |"), "{own}");
    assert!(own.contains("--toolkit 12.2 --arch sm_90 # max ulp 1.04"), "{own}");
    assert!(own.contains("--toolkit 13.2 --arch sm_90 --kernels kernels"), "{own}");
    let chosen = section(report("--bounds opencl"));
    assert!(chosen.contains("| 16 ulp ") && !chosen.contains("2 steps"), "{chosen}");
}

#[test]
fn each_set_of_flags_in_a_folder_is_a_run() {
    let scratch = Scratch::new();
    let sweeps = "for k in 3 4; do for code in 'x * K' 'x + K' 'x / K'; do
        ulpmap sweep --on host --expr \"$code\" --ref x --flags -DK=$k --range 1:1.0001 --out run || exit; done; done";
    assert_eq!(scratch.shell(sweeps).status, 0);
    let rows = scratch.rows("compare run", 1);
    let pairs: HashSet<_> = rows.iter().map(|row| (&row["run"], &row["flags"])).collect();
    assert_eq!((rows.len(), pairs.len()), (6, 2));
}

#[test]
fn the_searches_of_a_run_are_one_lower_bound_and_no_part_of_a_comparison() {
    let scratch = two_runs();
    let search = "search --on host --expr 'x * y * y' --ref 'x*y*y' --range 1:2 --out a";
    let found = ["--samples 1 --seed 1", "--samples 1e5 --seed 2"]
        .map(|effort| scratch.rows(&format!("{search} {effort}"), 0).remove(0));
    let number = |row: &HashMap<String, String>, column: &str| row[column].parse::<f64>().unwrap();
    assert_ne!(found[0]["max_ulp"], found[1]["max_ulp"]);

    let page = crate::replays::page(&scratch, "a b");
    let topics = page["topics"].as_array().unwrap();
    let topic = topics.iter().find(|topic| topic["kind"] == "search").unwrap();
    assert_eq!(topic["title"], "x * y * y for x*y*y on x in 1 to 2 and y in 1 to 2, searched");
    assert_eq!((page["runs"].as_array().unwrap().len(), topics.len()), (2, 3));
    let cells = &topic["figures"][0]["cells"];
    assert_eq!(cells["ulp"]["value"], number(&found[0], "max_ulp").max(number(&found[1], "max_ulp")));
    assert_eq!(cells["samples"]["value"], number(&found[0], "samples") + number(&found[1], "samples"));
    assert!(cells["ulp"]["text"].as_str().unwrap().starts_with("≥ ") && cells["misrounded"].is_null());

    assert!(
        scratch.shell("ulpmap report a --out r.md && cat r.md").out.contains("## Searches\n\nThese are lower bounds")
    );
    assert_eq!(scratch.rows("compare a b", 1).len(), 4);
    scratch.shell("mkdir alone; cp a/*search*.json alone");
    assert_eq!(scratch.shell("ulpmap report alone --out r.md").status, 0);
    scratch.refuses("compare a alone", 2, &["alone has no records of a sweep"]);
}

#[test]
fn a_notebook_gets_a_drawn_map_in_place_of_the_one_in_text() {
    let record = ulpmap::sweep(|x: f32| x * x * x, "x^3", "1.99:2.01").unwrap();
    let excerpt = ulpmap::internals::report::excerpt("a < b\nMax ulp by x", &[record]);
    assert!(
        excerpt.starts_with("<pre>a &lt; b</pre>") && excerpt.contains("closure for x^3 on 1.99 to 2.01"),
        "{excerpt}"
    );
    // Only positive x has a line, in each of the two figures.
    assert_eq!(excerpt.matches(r##"stroke="#0072B2""##).count(), 2);
}
