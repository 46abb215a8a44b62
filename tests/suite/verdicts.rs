//! The rules of a verdict, the reuse of records, and what `eval` and the notes claim.

use ulpmap::Dtype;
use ulpmap::Mode;
use ulpmap::internals::check::Table;
use ulpmap::internals::device::Platform;

use crate::common::{Scratch, table};

fn library(scratch: &Scratch, name: &str, source: &str, flags: &str) {
    scratch.write("own.c", format!("#include <math.h>\n#include <stdlib.h>\n{source}"));
    assert_eq!(scratch.shell(&format!("cc -O2 -ffp-contract=off -shared -fPIC own.c -o {name} {flags} -lm")).status, 0);
}

/// The row of a check of `expression` against one bound.
fn checked(expression: &str, options: &str, bound: &str) -> std::collections::HashMap<String, String> {
    let scratch = Scratch::new();
    scratch.write("bounds.csv", format!("function,metric,bound,domain\n\"{expression}\",{bound}"));
    let outcome = scratch
        .shell(&format!("ulpmap check --on host --expr '{expression}' {options} --bounds bounds.csv --format csv"));
    let row = table(&outcome.out).pop().unwrap_or_else(|| panic!("{}", outcome.err));
    assert_eq!(outcome.status, i32::from(row["verdict"] == "broken"));
    row
}

#[test]
fn a_sweep_and_a_search_give_the_same_verdict() {
    let cases = [
        ("1.0f", "x*1e30", "--round zero", "ulp,1", "1e30:2e30", true),
        ("1.0f", "x*1e30", "--round zero", "abs,1e38", "1e30:2e30", true),
        ("0x1.fffffcp127f", "x*1e30", "--round zero", "rel,1e-9", "1e30:2e30", false),
        ("0x1.fffffap127f", "x*1e30", "--round zero", "rel,1e-9", "1e30:2e30", true),
        ("0x1.fffffep127f", "x*1e30", "", "ulp,1", "1e30:2e30", false),
        ("0x1.fffffep127f", "x*1e30", "", "ulp,0.5", "1e30:2e30", true),
        ("NAN", "x", "", "ulp,1e30", "1:1.01", true),
        ("0.0f", "-0*x", "", "correctly_rounded,", "1:1.01", true),
        ("0.0f", "-0*x", "", "ulp,0", "1:1.01", true),
        ("0.0f", "-0*x", "", "abs,0", "1:1.01", true),
        ("0.0f", "-0*x", "", "ulp,1", "1:1.01", false),
    ];
    for (output, reference, options, bound, range, is_broken) in cases {
        let swept = checked(output, &format!("--ref '{reference}' {options}"), &format!("{bound},{range}"));
        let searched =
            checked(output, &format!("--ref '{reference}*y' {options}"), &format!("{bound},x={range};y=1:1.01"));
        let expected = if is_broken { ["broken"; 2] } else { ["ok", "not refuted"] };
        assert_eq!([&swept["verdict"], &searched["verdict"]], expected, "{output} {options} {bound}");
        assert!(output != "0.0f" || [swept, searched].iter().all(|row| row["note"].contains("gives 0.0 for -0.0")));
    }
}

#[test]
fn an_undecided_input_breaks_a_bound_that_it_certainly_exceeds() {
    let options = "--ref 'tan(atan(x))' --round up";
    let row = checked("x == 3 ? 7 : x", options, "ulp,1,2.99999:3.00001");
    assert_eq!([&row["verdict"], &row["worst_input"], &row["measured"]], ["broken", "0x40400000", "16777216"]);
    let out = Scratch::new()
        .shell(&format!("ulpmap sweep --on host --expr 'x == 3 ? 7 : x' {options} --range 2.99999:3.00001"))
        .out;
    assert!(out.contains("≥ 1.6777e7") && out.contains("≥ 1 "), "{out}");
}

#[test]
fn opencl_has_the_smaller_gap_at_a_power_of_two_and_prescribes_signs_of_zero() {
    let scratch = Scratch::new();
    let check = |expression: &str, reference: &str| {
        let line =
            format!("check --on host --expr '{expression}' --ref '{reference}' --range 0:0,0.5:2 --bounds opencl");
        scratch.rows(&line, 1).remove(0)
    };
    let row = check("x == 1 ? 0x1.000006p1f : exp2f(x)", "exp2(x)");
    assert_eq!([&row["measured"], &row["worst_output"], &row["verdict"]], ["6", "0x40000003", "broken"]);
    let row = check("x == 0 ? 0 : sqrtf(x)", "sqrt(x)");
    assert_eq!([&row["bound"], &row["worst_input"], &row["verdict"]], ["3", "0x80000000", "broken"]);
}

/// The floats near log10(x) in 0.25 to 0.31 are 2^-25 apart, and the bound is 2^-24.
#[test]
fn an_absolute_bound_of_nvidia_is_broken_only_against_both_f_and_r() {
    use ulpmap::internals::check::{Evidence, Finding, Verdict};
    use ulpmap::internals::sweep::Sweep;

    use crate::common::{Whole, host, reference};

    let rows = Table::open("cuda".as_ref()).unwrap().rows;
    let row = ulpmap::internals::check::Row {
        domain: "1.9:1.901".into(),
        ..rows.into_iter().find(|row| row.function == "__log10f").unwrap()
    };
    let (bound, reference) = (row.bound(1, ulpmap::Dtype::F32).unwrap(), reference("log10(x)"));
    let finding = |steps: fn(f32) -> u32| {
        let subject = host(|x| f32::from_bits((f64::from(x).log10() as f32).to_bits() + steps(x)));
        let inputs = ulpmap::internals::exact::parse_range(&row.domain, Dtype::F32).unwrap();
        let pass = |goal: &_| Sweep::new(&subject, &reference, goal).screened(&inputs);
        Finding::new(
            ("log10f", ulpmap::Dtypes::F32),
            &bound,
            &Evidence::gather(&bound, Default::default(), &reference, pass).unwrap(),
        )
    };
    let within = finding(|_| 2);
    assert!(
        within.verdict == Some(Verdict::Ok)
            && within.measured.unwrap() > 2f64.powi(-24)
            && within.note.contains("at most 2^-24.00")
    );
    let beyond = finding(|x| if x == 1.9005 { 3 } else { 2 });
    assert_eq!((beyond.verdict, beyond.witness.unwrap().input.x().value()), (Some(Verdict::Broken), 1.9005));
}

#[test]
fn a_bound_in_the_fast_mode_depends_on_the_build() {
    let rows = Table::open("cuda".as_ref()).unwrap().rows;
    let bounds = |function: &str, toolkit: &str, arch: &str| {
        let platform = Platform { toolkit: toolkit.into(), arch: arch.into(), mode: Mode::Fast, ..Platform::default() };
        rows.iter()
            .filter(|row| row.function == function && row.applies_to_build(&platform))
            .map(|row| &*row.text)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [bounds("tanhf", "12.2", "sm_90"), bounds("tanhf", "12.9", "sm_70"), bounds("tanhf", "13.0", "sm_75")],
        [["2"], ["2"], ["2^-11"]]
    );
    assert_eq!([bounds("sqrtf", "12.2", "sm_50"), bounds("sqrtf", "12.2", "sm_52")], [["3"], ["1"]]);
}

#[test]
fn a_record_stands_in_only_while_the_code_gives_its_outputs() {
    let scratch = Scratch::new();
    let inner =
        |body: &str| library(&scratch, "libinner.so", &format!("float inner(float x) {{ return {body}; }}"), "");
    inner("x");
    let top = r#"float inner(float); float top(float x) { return getenv("OFF") ? 2 * x : x == 1.5f ? nextafterf(x, 2) : inner(x); }"#;
    library(&scratch, "top.so", top, "-L. -linner -Wl,-rpath,$PWD");
    scratch.write("bounds.csv", "function,metric,bound,domain\ntop,ulp,1,1.49:1.51");
    scratch.rows("sweep --lib top.so --ref x --range 1.49:1.51 --out run", 0);
    // A figure that no sweep would give shows whether the record is used.
    scratch.shell(r#"sed -i 's/"max_ulp": {"value":1.0/"max_ulp": {"value":0.75/' run/*.json"#);
    let check = "ulpmap check --lib top.so --ref x --bounds bounds.csv --records run --format csv";
    let result = |prefix: &str| table(&scratch.shell(&format!("{prefix} {check}")).out).remove(0);
    assert_eq!([&result("")["measured"], &result("OFF=1")["verdict"]], ["0.75", "broken"]);
    inner("x == 1.501f ? 0 : x");
    assert_eq!(result("")["verdict"], "broken");
}

#[test]
fn a_folder_with_no_record_of_this_platform_is_refused() {
    let run = std::path::absolute("results/h100-80gb-hbm3-cuda-13.0-sm_90-default").unwrap();
    Scratch::new().refuses(
        &format!("check expf --on host --records '{}'", run.display()),
        2,
        &["no record", "this platform", "Host"],
    );
}

#[test]
fn a_check_tries_the_mismatches_of_stored_searches() {
    let (scratch, expression) = (Scratch::new(), "x == 1.25f && y == 1.75f ? NAN : x*y");
    let code = format!("--on host --expr '{expression}' --ref 'x*y'");
    scratch.write("bounds.csv", format!("function,metric,bound\n{expression},ulp,1"));
    scratch.rows(&format!("search {code} --range x=1.25:1.25 --range y=1.75:1.75 --samples 1 --out run"), 0);
    scratch.rows(&format!("check {code} --bounds bounds.csv"), 0);
    for keeps in ["*.json", "search.csv"] {
        scratch.shell(&format!("rm -rf part; mkdir part; cp run/{keeps} part"));
        scratch.rows(&format!("check {code} --bounds bounds.csv --records part"), 1);
    }
}

#[test]
fn a_result_that_is_flushed_before_it_is_rounded_is_right() {
    let scratch = Scratch::new();
    library(
        &scratch,
        "own.so",
        "float half(float x) { return fabsf(x) < 0x1p-125f ? 0 : x / 2; } float late(float x) { return x <= 0x1p-125f ? 0 : x / 2; }",
        "",
    );
    for method in ["", "--mpfr-only"] {
        let misrounded = |entry| {
            let line =
                format!("sweep --lib own.so --entry {entry} --ref x/2 --ftz --range 0x00ffff00:0x01000100 {method}");
            scratch.rows(&line, 0).remove(0).remove("misrounded").unwrap()
        };
        assert_eq!(["half", "late"].map(misrounded), ["0", "1"]);
    }
}

#[test]
fn a_librarys_rintf_follows_the_rounding_mode() {
    let scratch = Scratch::new();
    library(&scratch, "own.so", "float rintf(float x) { volatile float sum = x + 0x1p23f; return sum - 0x1p23f; }", "");
    for round in ["nearest", "up", "down", "zero"] {
        assert_eq!(
            scratch.rows(&format!("sweep --lib own.so --entry rintf --round {round} --range 1.49:1.51"), 0)[0]["max_ulp"],
            "0"
        );
    }
}

#[test]
fn eval_judges_everything_in_the_rounding_mode() {
    let scratch = Scratch::new();
    let rows = scratch.rows("eval sqrtf 2 --on host --round up --observed 0x3fb504f4", 0);
    assert!(rows.len() == 2 && rows.iter().all(|row| row["steps"] == "0"), "{rows:?}");
    let third =
        |round| scratch.rows(&format!("eval x/y 1 3 --on host --double --round {round}"), 0)[0]["double_value"].clone();
    assert_eq!(["up", "down"].map(third), ["0.33333333333333337", "0.3333333333333333"]);
    assert_eq!(scratch.rows("eval rintf 1.25 --on host --round up", 0)[0]["exact"], "2");
    let flushed = scratch.shell("ulpmap eval exp2f -127 --on host --ftz --observed 0").out;
    assert!(flushed.contains("Closer to the exact value: host."), "{flushed}");
}

#[test]
fn a_note_on_zeros_for_subnormals_blames_nothing() {
    let out = Scratch::new().shell("ulpmap sweep --on host --expr '1/(1+expf(-x))' --range -110:-80").out;
    assert!(out.contains("zeros in place of subnormal results") && !out.contains("flush"), "{out}");
}

#[test]
fn a_replay_keeps_the_quoting_of_flags() {
    let scratch = Scratch::new();
    let sweep = &scratch
        .rows(r#"sweep --on host --expr 'x * K' --ref 3*x --flags "'-DK=(1 + 2)'" --range 1:1.001 --out run"#, 0)[0];
    let command = scratch.shell("ulpmap report run --out r.md && grep -m1 '^ulpmap eval' r.md").out;
    assert!(scratch.shell(&command).out.contains(&sweep["worst_output"]), "{command}");
}
