//! Code as people have it on the host: arrays, vectors, stated calls, C++ and whole libraries.

use std::collections::HashMap;

use crate::common::{Scratch, table};

const SOURCE: &str = r#"
#include <math.h>
#include <stddef.h>
typedef float four __attribute__((vector_size(16)));
float fifth(float v) { return v * v * v * v * v; }
void fifths(const float *from, float *to, size_t count) { while (count--) *to++ = fifth(*from++); }
void backwards(int count, float *to, const float *from) { fifths(from, to, count); }
void in_bytes(size_t bytes, const float *from, float *to, const void *unused) { if (!unused) fifths(from, to, bytes / 4); }
void in_place(float *values, size_t count) { fifths(values, values, count); }
void four_at_once(const float *from, float *to) { fifths(from, to, 4); }
void stores(float v, float *other, float *result) { *other = 7; *result = fifth(v); }
float raised(int times, float v, double first) { float p = first; while (times--) p *= v; return p; }
void raised_all(float *to, const float *from, size_t count, float first, long times) {
    while (count--) *to++ = raised(times, *from++, first);
}
four fifth4(four v) { return v * v * v * v * v; }
four times4(four a, four b) { return a * b; }
float times(float a, float b) { return a * b; }
void times_all(const float *a, const float *b, float *to, size_t count) { while (count--) *to++ = *a++ * *b++; }
double fifth_double(double v) { return v * v * v * v * v; }
float plus(float a, float b) { return a + b; }
void skips(const float *from, float *to, size_t count) { for (size_t i = 0; i < count; i++) if (from[i] != 1.005f) to[i] = from[i]; }
void leans(const float *from, float *to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = fabsf(from[i] - from[0]) < 1 && i % 8 == 5 ? nextafterf(from[i], 9) : from[i];
}
void has_a_tail(const float *from, float *to, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = i < count / 8 * 8 ? from[i] : from[i] * 1.5f;
}
four illegal(four v) { __asm__(".long 0xffffffff"); return v; }
float rough(float v) { if (!(v >= 1 && v <= 2)) __builtin_abort(); return v * v; }
"#;

const SMALL_LIBM: &str = r#"
#include <math.h>
float sqrtf(float v) { return v == 1.5f ? 1.25f : (float)sqrt(v); }
float fabsf(float v) { return fabs(v); }
float hypotf(float a, float b) { return hypot(a, b); }
void sincosf(float v, float *sine, float *cosine) { *sine = sin(v); *cosine = cos(v); }
float own_sqrtf(float v) { return sqrt(v); }
float own_hypotf(float a, float b) { return hypot(a, b); }
float quick_root(float v) { return sqrt(v) * 1.000001; }
"#;

fn built() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.c", SOURCE);
    scratch.write("small.c", SMALL_LIBM);
    let build =
        "for name in own small; do cc -O1 -fno-builtin -ffp-contract=off -shared -fPIC $name.c -o $name.so -lm; done";
    assert_eq!(scratch.shell(build).status, 0);
    scratch
}

fn column<'a>(rows: &'a [HashMap<String, String>], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

/// Runs each line of the report of `folder` that replays a witness, and demands the recorded output.
#[track_caller]
pub fn replays(scratch: &Scratch, folder: &str) {
    let page = scratch.shell(&format!("ulpmap report {folder} --out {folder}.md && cat {folder}.md")).out;
    let lines: Vec<_> = page.lines().filter(|line| line.starts_with("ulpmap eval")).collect();
    assert!(!lines.is_empty());
    for line in lines {
        let (command, comment) = line.split_once("  # ").unwrap();
        let (outcome, output) = (scratch.shell(command), comment.split(' ').rev().nth(2).unwrap());
        let bits = outcome.out.lines().find(|line| line.starts_with(" bits"));
        assert!(bits.is_some_and(|bits| bits.contains(output)), "{line}: {}{}", outcome.out, outcome.err);
    }
}

#[test]
fn every_way_to_call_one_function_gives_its_figures_and_replays() {
    let scratch = built();
    let figures = |code: &str, folder: &str| {
        let row = scratch
            .rows(&format!("sweep --on host {code} --ref 'x^5' --range 0.99991:1.01 --out {folder}"), 0)
            .remove(0);
        replays(&scratch, folder);
        ["max_ulp", "worst_input", "misrounded", "digest"].map(|name| row[name].clone())
    };
    let expected = figures("--lib own.so --entry fifth --mpfr-only", "plain");
    assert_ne!(expected[2], "0");
    let calls = [
        "'fifths(in, out, n)'",
        "'backwards(n, out, in)'",
        "'in_bytes(4*n, x, out, NULL)'",
        "'in_place(inout, n)'",
        "'four_at_once(in, out)' --lanes 4",
        "'stores(x, &unused, &out)'",
        "'raised(5, x, 1.0)'",
        "'raised_all(out, in, n, 1.0f, 5)'",
        "'fifth4(x)' --lanes 4",
    ];
    for (index, call) in calls.iter().enumerate() {
        assert_eq!(figures(&format!("--lib own.so --entry {call}"), &format!("lib{index}")), expected, "{call}");
        let code = format!("--include own.c --flags -ffp-contract=off --expr {call}");
        assert_eq!(figures(&code, &format!("expr{index}")), expected, "{call}");
    }
    assert_eq!(figures("--lib own.so --entry fifth4 --lanes 4", "bare"), expected);
}

#[test]
fn a_bare_name_that_is_called_in_another_way_is_refused() {
    let scratch = built();
    for (entry, reference) in [
        ("fifths", "x^5"),
        ("in_place", "sin(x)"),
        ("stores", "x^5"),
        ("fifth_double", "x^5"),
        ("fifth --lanes 4", "x^5"),
        ("plus", "x"),
        ("times", "x^2"),
        ("rough", "x^2"),
    ] {
        let line = format!("sweep --lib own.so --entry {entry} --ref '{reference}' --range 1:1.0001");
        scratch.refuses(&line, 2, &["say how it is called"]);
    }
    scratch.refuses("sweep --lib own.so --entry fifth4 --ref 'x^5'", 2, &["takes vectors", "--lanes"]);
    scratch.refuses("sweep --on host --expr '_mm_sqrt_ps(x)' --ref 'sqrt(x)'", 2, &["--lanes"]);
    scratch.refuses("sweep --lib own.so --entry illegal --lanes 4 --ref x", 2, &["this CPU lacks"]);
    assert_eq!(scratch.shell("find . -name '*.json'").out, "");
    scratch.rows("sweep --lib own.so --entry 'rough(x)' --ref 'x^2' --range 1:1.0001", 0);
}

#[test]
fn a_call_that_cannot_be_right_is_refused() {
    let scratch = built();
    for (entry, words) in [
        ("fifths(in, out)", "their length n"),
        ("fifths(in, n)", "needs out"),
        ("fifths(in, out, count)", "'count' is no argument"),
        ("fifth(2)", "no input"),
        ("skips(in, out, n)", "unwritten at the input 0x3f80a3d7"),
    ] {
        scratch.refuses(&format!("sweep --lib own.so --entry '{entry}' --ref x --range 1:1.01"), 2, &[words]);
    }
    scratch.refuses("sweep --lib libm.so.6 --entry 'powf(x)' --ref x", 2, &["takes 2 arguments"]);
    scratch.refuses("sweep --lib own.so --entry fifth4 --lanes 5 --ref x", 2, &["4, 8, 16"]);
}

#[test]
fn a_name_of_c_is_called_as_c_declares_it() {
    let (scratch, range) = (Scratch::new(), "--range 1:1.01");
    let digest = |subject: &str| scratch.rows(&format!("sweep --on host {subject} {range}"), 0)[0]["digest"].clone();
    for (entry, same) in [
        ("'powf(x, 2.2f)'", "'powf(x,2.2)'"),
        ("'powf(3, x)'", "'powf(3,x)'"),
        ("'jnf(2, x)'", "'jnf(2,x)'"),
        ("sincosf.cos", "sincosf.cos"),
        ("'sincosf(x, &unused, &out)' --ref 'cos(x)'", "sincosf.cos"),
        ("frexpf", "frexpf"),
        ("frexp", "frexpf"),
        ("exp --ref 'exp(x)'", "--expr '(float)exp((double)x)'"),
        ("expl", "--expr '(float)expl(x)' --ref 'exp(x)'"),
    ] {
        assert_eq!(digest(&format!("--lib libm.so.6 --entry {entry}")), digest(same), "{entry}");
    }
    for entry in ["ldexpf", "scalbln", "'ldexpf(x, y)' --ref 'x * 2^y'"] {
        let row = scratch.rows(&format!("search --lib libm.so.6 --entry {entry} --samples 1e4"), 0).remove(0);
        assert_eq!((&*row["max_steps"], &*row["special_mismatches"]), ("0", "0"), "{entry}");
        scratch.refuses(&format!("eval --lib libm.so.6 --entry {entry} 1 2.5"), 2, &["integer"]);
    }
    scratch.refuses("sweep --lib libm.so.6 --entry jnf", 2, &["jnf(2, x)"]);
    scratch.refuses(
        "sweep --lib libm.so.6 --entry powf --ref 'x^2'",
        2,
        &["two arguments, and needs a range for each"],
    );
    scratch.refuses("sweep --lib libm.so.6 --entry sincosf --ref 'sin(x)'", 2, &["&out"]);
}

#[test]
fn code_of_two_arguments_is_searched_checked_and_replayed() {
    let scratch = built();
    scratch.write("bounds.csv", "function,metric,bound,domain\nproduct,ulp,0.25,1:2");
    let codes = [
        "--lib own.so --entry times",
        "--lib own.so --entry 'times4(y, x)' --lanes 4",
        "--lib own.so --entry 'times_all(in, in2, out, n)'",
        "--include own.c --expr 'times_all(x, y, out, n)'",
    ];
    for code in codes.map(|code| format!("--on host {code} --ref 'x*y' --label product")) {
        let row = scratch.rows(&format!("search {code} --range 1:2 --samples 1e5"), 0).remove(0);
        assert_eq!((&*row["function"], &*row["max_ulp"], &*row["max_steps"]), ("product", "0.5", "0"), "{code}");
        let seen = scratch.shell(&format!("ulpmap eval {code} {} {}", row["worst_input"], row["worst_input_2"]));
        assert!(seen.out.contains(&row["worst_output"]), "{code}: {}", seen.err);
        scratch.rows(&format!("check {code} --bounds bounds.csv"), 1);
    }
    let constant = scratch.rows("sweep --lib own.so --entry 'times4(x, 3.0f)' --lanes 4 --ref '3*x' --range 1:1.01", 0);
    assert_eq!(constant[0]["misrounded"], "0");
}

#[test]
fn an_output_that_depends_on_its_neighbours_or_the_length_is_noted_and_replays() {
    let scratch = built();
    let sweep = |entry: &str| {
        let line = format!(
            "ulpmap sweep --lib own.so --entry '{entry}(in, out, n)' --ref x --range 1.00001:1.01 --out {entry}"
        );
        scratch.shell(&format!("{line} && cat {entry}/*.json")).out
    };
    let [leans, tail, plain] = ["leans", "has_a_tail", "fifths"].map(sweep);
    assert!(leans.contains("depends on its neighbours") && leans.contains(r#""depends_on":["neighbours""#), "{leans}");
    assert!(leans.contains(r#""max_steps": {"value":1.0,"input":"0x3f800055""#), "{leans}");
    assert!(tail.contains("depends on the array's length") && tail.contains(r#""misrounded": 0"#), "{tail}");
    assert!(!plain.contains("depends") && plain.contains(r#""array":256"#), "{plain}");
    replays(&scratch, "leans");
}

#[test]
fn an_expression_takes_cpp_in_any_file_and_whole_programs() {
    let scratch = Scratch::new();
    let template =
        "#include <string>\ntemplate <class T> T twice(T v) { return v + v * std::to_string(v > 0).size(); }";
    let program = "#include <stdio.h>\n#define n 100\n#define x 3\n#define i 2\n#define out stdout\nvoid elsewhere(void);
        float twice(float v) { float new = v * i; return new; }\nint main(void) { elsewhere(); return fputs(\"no\", out); }";
    for (file, text) in [("a.h", template), ("a.hpp", template), ("a.c", template), ("b.c", program)] {
        scratch.write(file, text);
        let rows = scratch
            .rows(&format!("sweep --on host --include {file} --expr 'twice(x)' --ref '2*x' --range 1:1.00001"), 0);
        assert_eq!(rows[0]["misrounded"], "0", "{file}");
    }
    for compiler in ["env cc", "cc -fno-common"] {
        assert_eq!(scratch.shell(&format!("CC='{compiler}' ulpmap sweep --on host --expr x+x --range 1:1")).status, 0);
    }
}

#[test]
fn the_heading_and_the_record_name_the_library_that_an_expression_ran() {
    let scratch = built();
    let archive = "cc -c -O1 -fno-builtin -fPIC small.c && ar rc libstatic.a small.o && cp small.so libshared.so";
    assert_eq!(scratch.shell(archive).status, 0);
    for (flag, name) in [("-lshared", "libshared.so"), ("-lstatic", "libstatic.a")] {
        let flags = format!("--flags '-fno-builtin -L. {flag}'");
        let outcome =
            scratch.shell(&format!("ulpmap sweep --on host --expr 'sqrtf(x)' {flags} --range 1.5:1.5 --format csv"));
        let row = table(&outcome.out).remove(0);
        assert!(row["misrounded"] == "1" && row["toolkit"].starts_with(name) && outcome.err.contains(name), "{row:?}");
        // A library that gives no code is not named.
        assert!(
            scratch.rows(&format!("sweep --on host --expr 'expf(x)' {flags} --range 1:1"), 0)[0]["toolkit"]
                .starts_with("glibc")
        );
    }
}

#[test]
fn a_whole_library_is_one_command_and_a_run_of_its_own() {
    let (scratch, range) = (built(), "--range 1.49:1.51");
    let rows = scratch.rows(&format!("sweep --lib small.so {range}"), 0);
    assert_eq!(column(&rows, "function"), ["sqrtf", "sincosf.sin", "sincosf.cos", "fabsf"]);
    assert_eq!(
        column(&scratch.rows(&format!("sweep --lib small.so --entry 'own_{{}}' {range}"), 0), "function"),
        ["sqrtf"]
    );
    scratch.rows(
        &format!("sweep --lib small.so --entry quick_root --ref 'sqrt(x)' --label sqrtf {range} --out labelled"),
        0,
    );
    scratch.rows(&format!("sweep --on host sqrtf {range}"), 0);
    assert_eq!(scratch.shell("ls results | grep -c 'small.so.*-[0-9a-f]\\{8\\}-'").out, "2\n");
    let compared = scratch.rows("compare results/* labelled", 1);
    assert_eq!(compared.iter().filter(|row| row["function"] == "sqrtf").count(), 4);
    scratch.shell("mkdir all; for run in results/*small*; do cp $run/*.json all; done");
    replays(&scratch, "all");
    replays(&scratch, "labelled");

    assert_eq!(
        column(&scratch.rows("search --lib small.so --entry 'own_{}' --samples 1e4", 0), "function"),
        ["hypotf"]
    );
    assert_eq!(
        column(&scratch.rows(&format!("sweep --lib small.so 'hypotf(x,2)' {range}"), 0), "function"),
        ["hypotf(x,2)"]
    );
    scratch.refuses("sweep --lib small.so expf", 2, &["has no expf"]);
    scratch.refuses("sweep --lib own.so", 2, &["--entry", "fifth4"]);
    let rows = scratch.rows(&format!("diff --lib small.so {range} --against --lib libm.so.6"), 1);
    assert_eq!((rows.len(), &*rows[0]["differing"], &*rows[3]["differing"]), (4, "1", "0"));
    assert_eq!(scratch.rows(&format!("diff --lib small.so {range} --against --entry 'own_{{}}'"), 1).len(), 1);
    assert_eq!(scratch.rows(&format!("diff --lib small.so {range} --against sqrtf"), 1).len(), 1);
}

#[test]
fn each_row_of_a_file_of_bounds_is_checked_on_its_entry() {
    let scratch = built();
    let rows =
        "sqrtf,ulp,1,1.4:1.6,\nown_sqrtf,ulp,0.5,1.4:1.6,sqrt(x)\nquick_root,ulp,20,1.4:1.6,sqrt(x)\nhypotf,ulp,1,1:2,";
    scratch.write("bounds.csv", format!("function,metric,bound,domain,reference\n{rows}"));
    let all = scratch.rows("check --lib small.so --bounds bounds.csv", 1);
    assert_eq!(column(&all, "function"), ["sqrtf", "own_sqrtf", "quick_root", "hypotf"]);
    assert_eq!(column(&all, "verdict"), ["broken", "ok", "ok", "not refuted"]);
    let one = scratch.rows("check --lib small.so --entry quick_root --ref 'sqrt(x)' --bounds bounds.csv", 0);
    assert_eq!(column(&one, "bound"), ["20"]);
    scratch.write("bounds.csv", "function,metric,bound\nQuick_Root,ulp,1");
    scratch.refuses("check --lib small.so --bounds bounds.csv", 2, &["line 2", "'Quick_Root'", "quick_root"]);
}

#[test]
fn the_second_side_of_a_diff_has_what_it_leaves_out() {
    let scratch = built();
    for (sides, status) in [
        ("--include own.c --expr 'fifth(x)' --ref 'x^5' --against --expr 'raised(5, x, 1)'", 0),
        ("--include own.c --expr 'fifth(x)' --ref 'x^5' --against --flags '-O3 -ffast-math'", 1),
        ("sqrtf --ftz --against --round up", 1),
        ("--lib own.so --entry fifth --ref 'x^5' --against --entry 'fifths(in, out, n)'", 0),
        ("--lib own.so --entry fifth --ref 'x^5' --against --entry fifth4 --lanes 4", 0),
        ("--lib own.so --entry fifth4 --lanes 4 --ref 'x^5' --against --lib ./own.so", 0),
        ("--lib small.so --entry quick_root --ref 'sqrt(x)' --against sqrtf", 1),
    ] {
        scratch.rows(&format!("diff --on host --range 1:1.01 {sides}"), status);
    }
}

#[test]
fn what_is_no_subject_is_measured_or_gets_a_command_that_works() {
    let scratch = Scratch::new();
    for (typed, measured) in [
        ("gelu", "0.5f * x * (1.0f + erff(x * 0.70710678f))"),
        ("--out gelu expf 'SiLU(x)'", "x / (1.0f + expf(-x))"),
        ("'sin(x)/x'", "sinf(x)/x"),
        ("'exp(-x^2/2) + (1+x)**-0.5'", "expf(-powf(x, 2.0f)/2.0f)+powf((1.0f+x), -0.5f)"),
        ("expff", "expf"),
        ("'pwof(x,2)'", "powf(x,2)"),
        ("--expr 'x^2'", "powf(x, 2.0f)"),
    ] {
        let refusal = scratch.shell(&format!("ulpmap sweep {typed} --on host --range 1:1.001"));
        let command = refusal.err.lines().find_map(|line| line.strip_prefix("hint: run ulpmap "));
        assert!(refusal.status == 2 && command.is_some(), "{typed}: {}", refusal.err);
        assert_eq!(column(&scratch.rows(command.unwrap(), 0), "function"), [measured]);
    }
    assert!(scratch.shell("ulpmap eval 'exp(1)' --on host").out.contains("0x402df854"));
    let row = scratch.rows("sweep --on host 'hypotf(x,x)' --range 3:3", 0).remove(0);
    assert_eq!(row["worst_output"], format!("{:#x}", 3f32.hypot(3.0).to_bits()));
}
