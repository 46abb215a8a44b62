//! `check`, and the files that it reads.

use ulpmap::internals::check::{Convention, Row, Table};

use crate::common::Scratch;

const CLEAN: &str = "function,metric,bound,domain\nexpf,ulp,0.75,0.5:1.5\nlogf,abs,2^-21.41,\n\"powf(x,2)\",steps,2+floor(abs(1.173*x)),\"-2:-1,1:2\"\n";

fn read(text: &str) -> Vec<Row> {
    let plain = |bound: Row| Row { line: 0, function: bound.function.to_lowercase(), ..bound };
    Table::parse(text, Convention::Plain).unwrap().rows.into_iter().map(plain).collect()
}

#[test]
fn a_file_from_a_spreadsheet_reads_like_a_clean_one() {
    let semicolons = "function;metric;bound;domain\nexpf;ulp;0,75;0,5:1,5\nlogf;abs;2^-21,41;\npowf(x,2);steps;2+floor(abs(1,173*x));-2:-1,1:2\n";
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\n,,,\n\n"),
        CLEAN.to_uppercase(),
        CLEAN.replace("ulp,", " ULPs , ").replace("metric,", " Metric ,"),
        format!("Our bounds, by function,,\n\n{CLEAN}"),
        semicolons.into(),
        format!("\u{feff}Title;;;\r\n{semicolons}"),
        semicolons.replace(';', "\t"),
    ] {
        assert_eq!(read(&text), read(CLEAN), "{text}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_gets_a_message_with_its_line() {
    for (row, words) in [
        ("expf,ulp,2,5", "more cells"),
        ("expf,ulp,\"1,000\"", "may mean 1000 or 1.000"),
        ("expf,error,2", "unknown metric"),
        ("expf,ulp,", "missing"),
        ("expf,ulp,-1", "at least zero"),
        ("expf,ulp,two", "unknown name"),
    ] {
        let message =
            Table::parse(&format!("function,metric,bound\r\n\r\nlogf,ulp,1\r\n\r\n{row}\r\n"), Convention::Plain)
                .unwrap_err()
                .to_string();
        assert!(message.starts_with("line 5: ") && message.contains(words), "{message}");
    }
}

/// The verdict, the measured figure and the witness for a square root with other outputs at 2 and at 9.
fn verdict(at_two: &str, at_nine: &str, metric: &str, bound: &str) -> [String; 3] {
    let scratch = Scratch::new();
    scratch.write(
        "own.h",
        format!("static float own(float x) {{ return x == 2 ? {at_two} : x == 9 ? {at_nine} : sqrtf(x); }}"),
    );
    scratch
        .write("bounds.csv", format!("function,metric,bound,domain\nown(x),{metric},{bound},\"1.99:2.01,8.99:9.01\""));
    let outcome = scratch.shell(
        "ulpmap check --on host --include own.h --expr 'own(x)' --ref 'sqrt(x)' --bounds bounds.csv --format csv",
    );
    let row = &crate::common::table(&outcome.out)[0];
    assert_eq!(outcome.status, i32::from(row["verdict"] == "broken"));
    ["verdict", "measured", "worst_input"].map(|column| row[column].chars().take(10).collect())
}

#[test]
fn each_metric_has_its_own_verdict_and_witness() {
    // One step above the rounded sqrt(2), and three above 3.
    let judge = |metric, bound| verdict("0x1.6a09e8p+0f", "0x1.800006p+1f", metric, bound);
    assert_eq!(judge("steps", "3"), ["ok", "3", "0x41100000"]);
    assert_eq!(judge("ulp", "2.99"), ["broken", "3", "0x41100000"]);
    assert_eq!(judge("abs", "3*2^-22"), ["ok", "7.15255737", "0x41100000"]);
    assert_eq!(judge("rel", "2^-22.01"), ["broken", "2.38418579", "0x41100000"]);
    assert_eq!(judge("steps", "x/2"), ["ok", "1", "0x40000000"]);
    assert_eq!(judge("ulp", "x/3"), ["broken", "0.79696855", "0x40000000"]);
}

#[test]
fn a_nan_breaks_any_bound_and_an_infinity_one_that_it_is_too_far_for() {
    assert_eq!([&verdict("NAN", "3", "ulp", "1e30")[0], &verdict("NAN", "3", "abs", "1")[2]], ["broken", "0x40000000"]);
    let judge = |metric, bound| verdict("sqrtf(x)", "INFINITY", metric, bound)[0].clone();
    assert_eq!(
        [judge("ulp", "1e6"), judge("ulp", "2e9"), judge("steps", "1e6"), judge("abs", "1e38")],
        ["broken", "ok", "broken", "broken"]
    );

    let scratch = Scratch::new();
    // Here the infinity is one step from the largest float.
    let check = "check --on host --expr 'x == 0x1.fffffep126f ? INFINITY : x*2' --ref x*2 --bounds bounds.csv";
    scratch.write(
        "bounds.csv",
        "function,metric,bound,domain\nx == 0x1.fffffep126f ? INFINITY : x*2,rel,2^-20,1.7e38:0x7effffff",
    );
    assert_eq!(scratch.rows(check, 0)[0]["verdict"], "ok");
}

#[test]
fn a_wrong_finite_output_for_an_overflow_breaks_a_bound_in_every_direction() {
    let scratch = Scratch::new();
    for (output, verdict) in [("-1.0f", "broken"), ("x*2", "ok")] {
        scratch.write("bounds.csv", format!("function,metric,bound,domain\n{output},ulp,2,3e38:3.001e38"));
        for round in ["nearest", "zero"] {
            let check = format!("check --on host --round {round} --expr '{output}' --ref x*2 --bounds bounds.csv");
            assert_eq!(scratch.rows(&check, i32::from(verdict == "broken"))[0]["verdict"], verdict);
        }
    }
}

#[test]
fn a_bound_may_be_an_option_and_a_range_keeps_a_part_of_its_domain() {
    let scratch = Scratch::new();
    let check = |options: &str, status| {
        let own = "--on host --expr 'x == 2 ? 1.4142138f : sqrtf(x)' --ref 'sqrt(x)'";
        let rows = scratch.rows(&format!("check {own} {options}"), status);
        rows.iter().map(|row| format!("{} {}", row["metric"], row["verdict"])).collect::<Vec<_>>()
    };
    assert_eq!(check("--ulp 1 --steps 2 --range 1.99:2.01", 1), ["ulp broken", "steps ok"]);
    assert_eq!(check("--ulp 0.5 --range 2.001:2.01", 0), ["ulp ok"]);
    scratch.write("bounds.csv", "function,metric,bound,domain\nsqrtf,ulp,0.5,1:3\n");
    assert_eq!(check("--bounds bounds.csv --range 1.99:2", 1), ["ulp broken"]);
    assert_eq!(check("--bounds bounds.csv --range 2.99:9", 0), ["ulp ok"]);
}

#[test]
fn undecided_inputs_forbid_ok() {
    let scratch = Scratch::new();
    scratch.write("bounds.csv", "function,metric,bound,domain\nx,steps,5,3:3.00001");
    let rows = scratch.rows("check --on host --round up --expr x --ref 'tan(atan(x))' --bounds bounds.csv", 0);
    assert_eq!(rows[0]["verdict"], "not refuted");
}

#[test]
fn a_named_function_that_cannot_be_measured_is_bad_input() {
    let scratch = Scratch::new();
    for (function, words) in [("epxf", ["line 3", "unknown function"]), ("__expf", ["line 3", "has no __expf"])] {
        scratch.write("bounds.csv", format!("function,metric,bound\nexpf,ulp,1\n{function},ulp,1"));
        scratch.refuses("check --on host --bounds bounds.csv", 2, &words);
    }
    scratch.refuses("check --on host erfcxf", 2, &["has no erfcxf"]);
    scratch.refuses("check --on host lgammaf --bounds opencl", 2, &["no bound for lgammaf"]);
    scratch.write("wide.csv", b"\xff\xfef\0u\0");
    scratch.refuses("check --on host --bounds wide.csv", 2, &["UTF-8"]);
}

#[test]
fn every_built_in_bound_cites_its_document() {
    for name in ["cuda", "opencl"] {
        let rows = Table::open(name.as_ref()).unwrap().rows;
        assert!(rows.len() > 70 && rows.iter().all(|bound| !bound.document.is_empty()));
    }
}
