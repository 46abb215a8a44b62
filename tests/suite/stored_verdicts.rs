//! Verdicts without a measurement: those that a run keeps, and those that follow from its records.

use crate::common::Scratch;

const CODE: &str = "--on host --expr 'f(x)' --include f.h --ref x";

/// A run of a subject that is 3 steps off at 1.25, 1 step off from 1.5 on, and exact elsewhere.
fn swept() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("f.h", "static float f(float x) { return x == 1.25f ? x + 0x3p-23f : x >= 1.5f ? x + 0x1p-23f : x; }");
    scratch.rows(&format!("sweep {CODE} --range 1.24:1.51 --out run"), 0);
    scratch
}

/// Each verdict that `compare` gives with these arguments, with its figure and its basis.
#[track_caller]
fn verdicts(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let outcome = scratch.shell(&format!("ulpmap compare {arguments} --verdicts --format csv"));
    let rows = crate::common::table(&outcome.out);
    assert_eq!(outcome.status, i32::from(rows.iter().any(|row| row["verdict"] == "broken")), "{}", outcome.err);
    let columns = ["verdict", "measured", "measured_is", "basis"];
    rows.iter().map(|row| columns.map(|column| row[column].as_str()).join(" ").trim().into()).collect()
}

#[test]
fn a_record_gives_the_verdicts_that_follow_from_it_and_a_check_agrees() {
    let scratch = swept();
    let rows = [
        ("steps,3,1.24:1.51", "ok 3 exact record", "ok"),
        ("ulp,2.5,1.24:1.51", "broken 3 exact record", "broken"),
        ("steps,2,1.245:1.3", "broken 3 exact record", "broken"),
        ("steps,3,1.4:1.51", "ok 3 an upper bound record", "ok"),
        ("steps,2,1.4:1.51", "not checked", "ok"),
        ("steps,0,1.4:1.51", "not checked", "broken"),
        ("steps,3,1.2:1.6", "not refuted 3 a lower bound record", "ok"),
        ("steps,2,1.2:1.6", "broken 3 a lower bound record", "broken"),
        ("ulp,2*x,1.24:1.51", "broken 3 a lower bound record", "broken"),
        ("ulp,3*x,1.24:1.51", "not checked", "ok"),
        ("abs,1,1.24:1.51", "not checked", "ok"),
        ("misrounded,9,1.24:1.51", "broken 83888 exact record", "broken"),
        ("misrounded,9,1.24:1.3", "not checked", "ok"),
        ("max_output,2,1.24:1.51", "not checked", "ok"),
    ];
    let table: String = rows.iter().map(|row| format!("f(x),{}\n", row.0)).collect();
    scratch.write("bounds.csv", format!("function,metric,bound,domain\n{table}"));
    assert_eq!(verdicts(&scratch, "run --bounds bounds.csv"), rows.map(|row| row.1));

    let checked = scratch.rows(&format!("check {CODE} --bounds bounds.csv --out run"), 1);
    assert_eq!(checked.iter().map(|row| &row["verdict"]).collect::<Vec<_>>(), rows.map(|row| row.2));
    let expected: Vec<String> =
        checked.iter().map(|row| format!("{} {} exact check", row["verdict"], row["measured"])).collect();
    assert_eq!(verdicts(&scratch, "run"), expected);
    assert_eq!(verdicts(&scratch, "run --bounds bounds.csv"), expected);
}

#[test]
fn the_figures_that_a_sweep_was_asked_for_give_verdicts_too() {
    let scratch = swept();
    scratch.rows(&format!("sweep {CODE} --range 1.24:1.51 --metric abs,outputs,monotone --out run"), 0);
    let rows = ["abs,2^-21", "abs,2^-22", "max_output,2", "min_output,1.25", "falls,0"];
    let table: String = rows.iter().map(|row| format!("f(x),{row},1.24:1.51\n")).collect();
    scratch.write("bounds.csv", format!("function,metric,bound,domain\n{table}"));
    let checked = scratch.rows(&format!("check {CODE} --bounds bounds.csv"), 1);
    assert_eq!(
        checked.iter().map(|row| &row["verdict"]).collect::<Vec<_>>(),
        ["ok", "broken", "ok", "broken", "broken"]
    );
    let expected: Vec<String> =
        checked.iter().map(|row| format!("{} {} exact record", row["verdict"], row["measured"])).collect();
    assert_eq!(verdicts(&scratch, "run --bounds bounds.csv"), expected);
}

#[test]
fn a_verdict_is_shown_only_with_the_record_that_was_checked() {
    let scratch = swept();
    let check = format!("ulpmap check {CODE} --steps 1 --range 1.4:1.51 --out run");
    let sweep = format!("sweep {CODE} --range 1.24:1.51 --out run");
    scratch.shell(&check);
    // The same sweep again changes nothing that matters.
    scratch.rows(&sweep, 0);
    assert_eq!(verdicts(&scratch, "run"), ["ok 1 exact check"]);
    let report = || scratch.shell("ulpmap report run --out r.md && cat r.md").out;
    assert!(report().contains("1 step on 1.4 to 1.51: ok in run 1"));

    // The new code differs at one input, and has the same maximum.
    scratch.shell("sed -i 's/return /return x == 1.45f ? x + 0x2p-23f : /' f.h; cp -r run old");
    scratch.rows(&sweep, 0);
    assert!(report().contains("records have changed: 1") && !report().contains("1 step on"));
    scratch.shell(&check);
    assert_eq!(verdicts(&scratch, "run"), ["broken 2 exact check"]);

    // Nor is a verdict on the new code shown with the old record.
    assert!(scratch.shell(&check.replace("--out run", "--out old")).err.contains("leave out those of f(x)"));
    scratch.refuses("compare old --verdicts", 2, &["no bound"]);
}

#[test]
fn a_bit_identical_run_shares_a_verdict_and_a_comparison_lists_those_that_are_broken() {
    let scratch = swept();
    scratch.write("bounds.csv", "function,metric,bound,domain\nf(x),steps,0,1.4:1.51\nf(x),steps,1,1.4:1.6");
    scratch.shell(&format!("cp -r run twin; ulpmap check {CODE} --bounds bounds.csv --out run"));
    // Beyond the inputs of their records, the runs may differ.
    let expected = [
        "broken 1 exact check",
        "broken 1 exact check of run 1",
        "ok 1 exact check",
        "not refuted  a lower bound record",
    ];
    assert_eq!(verdicts(&scratch, "run twin --bounds bounds.csv"), expected);

    let outcome = scratch.shell("ulpmap compare run twin");
    let text = outcome.out.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(outcome.status == 0 && text.contains("1 ok, 1 broken"), "{text}");
    assert!(text.contains("correctly rounded on 1.4 to 1.51 1 1 broken") && !text.contains("1 step on"), "{text}");
    let rows = scratch.rows("compare run twin", 0);
    assert_eq!([&rows[0]["verdict"], &rows[1]["verdict"]], ["broken", ""]);
}

#[test]
fn a_verdict_needs_no_record_and_keeps_its_format_and_an_infinite_figure() {
    let scratch = Scratch::new();
    let check = "check --on host --expr '1 / x' --dtype f16 --max-output 1 --range 0:1 --out run";
    let checked = scratch.rows(check, 1).remove(0);
    scratch.rows(check, 1);
    let stored = scratch.rows("compare run --verdicts", 1);
    assert_eq!((stored.len(), &*stored[0]["measured"], &*stored[0]["worst_input"]), (1, "inf", "0x0000"));
    assert_eq!(stored[0]["breaking_inputs"], checked["breaking_inputs"]);
    assert!(scratch.shell("ulpmap report run --out r.md && cat r.md").out.contains("no run has a record of it"));
}

#[test]
fn a_file_of_verdicts_that_is_foreign_damaged_or_newer_is_kept() {
    let scratch = swept();
    let check = format!("check {CODE} --steps 3 --range 1.24:1.3 --out run");
    scratch.write("run/verdicts.jsonl", "{\"mine\": 1}\n");
    assert!(scratch.shell(&format!("ulpmap {check}")).err.contains("verdicts-2.jsonl"));
    assert_eq!(scratch.shell("cat run/verdicts.jsonl").out, "{\"mine\": 1}\n");
    let ours = scratch.shell("cat run/verdicts-2.jsonl").out;
    scratch.write("run/verdicts-2.jsonl", format!("\u{feff}{}\r\n", ours.replace('\n', "\r\n")));
    assert_eq!(verdicts(&scratch, "run"), ["ok 3 exact check"]);

    let (cut, newer) = (&ours[..ours.len() - 20], ours.replacen(":1}", ":2}", 1));
    for (text, words) in [
        (cut, ["verdicts-2.jsonl: line 2", "Move"]),
        (&newer, ["format 2", "upgrade"]),
        (&ours[..20], ["line 1", "Move"]),
        (&format!("# checked for the release\n{ours}"), ["line 1", "Move"]),
    ] {
        scratch.write("run/verdicts-2.jsonl", text);
        for command in [&check, "report run --out r.md", "compare run run"] {
            scratch.refuses(command, 2, &words);
        }
        assert_eq!(scratch.shell("cat run/verdicts-2.jsonl").out, text);
    }
}

#[test]
fn boxes_are_compared_by_their_outputs_and_decide_a_bound_that_a_search_cannot() {
    let scratch = Scratch::new();
    let code = "--on host --expr 'x == K && y == 1.00001f ? 0 : x * y' --ref 'x*y' --label product";
    let sweeps = format!(
        "for k in 1.00001f 3; do for x in 1:1.0001 2:2.0001; do
            ulpmap sweep {code} --flags -DK=$k --range x=$x --range y=1:1.0001 --out run$k || exit; done; done"
    );
    assert_eq!(scratch.shell(&sweeps).status, 0);
    let rows = scratch.rows("compare run3 run1.00001f", 1);
    let mut second: Vec<_> = rows.iter().filter(|row| row["run"] == "2").collect();
    second.sort_by_key(|row| &row["range"]);
    assert_eq!(
        second.iter().map(|row| [&row["identical_to"], &row["differing_binades"]]).collect::<Vec<_>>(),
        [["", ""], ["1", ""]]
    );

    scratch.write("bounds.csv", "function,metric,bound,domain\nproduct,steps,0,1:1.0001\nproduct,steps,1,1:4");
    let checked = scratch.shell(&format!("ulpmap check {code} --flags -DK=3 --bounds bounds.csv --pairs 0 --out run3"));
    assert!(checked.status == 0 && !checked.err.contains("leave out"), "{}", checked.err);
    let found = verdicts(&scratch, "run3 run1.00001f --bounds bounds.csv");
    assert_eq!([&found[0], &found[2]], ["ok 0 exact record", "not refuted 0 a lower bound check"]);
    assert!(found[1].starts_with("broken") && found[3].starts_with("broken"), "{found:?}");

    let page = crate::replays::page(&scratch, "run3 run1.00001f --bounds bounds.csv");
    assert_eq!(page["topics"][0]["title"], "product for x*y on x in 1 to 1.0000999 and y in 1 to 1.0000999");
    assert_eq!(
        page["topics"][0]["coverage"],
        "All 703,921 points of this box were tried, so the figures are exact over it."
    );
    crate::replays::run_all(&scratch, &crate::replays::replays_of(&page), &["max ulp", "breaks a bound"]);
}
