//! The user's own code on the host.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::Scratch;

fn library(scratch: &Scratch, source: &str, flags: &str) {
    scratch.write("own.c", format!("#include <math.h>\n{source}"));
    assert_eq!(scratch.shell(&format!("cc -O2 -shared -fPIC own.c -o own.so -lm {flags}")).status, 0);
}

#[test]
fn a_library_that_is_wrong_at_one_input_of_all_is_caught_there() {
    let scratch = Scratch::new();
    library(&scratch, "float own(float x) { return x == -0x1.234568p+77f ? 0x1.23456ap+77f : fabsf(x); }", "");
    let row = &scratch.rows("sweep --lib own.so --entry own --ref 'fabs(x)'", 0)[0];
    assert_eq!(
        ["inputs", "misrounded", "max_ulp", "worst_input"].map(|column| &*row[column]),
        ["4294967296", "1", "1", "0xe611a2b4"]
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_library_that_turns_on_flushing_is_measured_so_and_leaves_the_screen_alone() {
    let scratch = Scratch::new();
    let source = "#include <xmmintrin.h>\n__attribute__((constructor)) static void flush(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }\n";
    library(&scratch, &format!("{source}float half(float x) {{ return x / 2; }}"), "");
    let sweep = "sweep --lib own.so --entry half --ref x/2 --range 0x007fff00:0x00800fff";
    for method in ["", "--mpfr-only"] {
        let row = &scratch.rows(&format!("{sweep} {method}"), 0)[0];
        assert_eq!(["misrounded", "max_ulp"].map(|column| &*row[column]), ["4352", "4196351.5"]);
    }
    assert!(scratch.shell(&format!("ulpmap {sweep}")).out.contains("zeros in place of subnormal results"));
    let row = &scratch.rows(&format!("{sweep} --ftz"), 0)[0];
    assert_eq!(["misrounded", "flushed_inputs", "max_ulp"].map(|column| &*row[column]), ["0", "256", "0.5"]);
}

#[test]
fn a_library_is_measured_for_its_own_symbols_alone() {
    let scratch = Scratch::new();
    library(
        &scratch,
        "float expf(float x) { return 2; } float twice(float x) { return 2 * expf(x); } float other(float x) { return logf(x); }",
        "-fno-builtin",
    );
    assert_eq!(scratch.rows("eval --lib own.so --entry 'twice(x)' --ref '2*exp(x)' 1", 0)[0]["output"], "0x40800000");
    assert_eq!(scratch.rows("eval --lib own.so --entry expf 0", 0)[0]["correctly_rounded"], "0x3f800000");
    scratch.refuses("sweep --lib own.so --entry logf", 2, &["no entry 'logf'", "twice"]);
    scratch.refuses("sweep --lib own.so --entry twice", 2, &["--ref"]);
    scratch.refuses("sweep --lib own.c --entry twice", 2, &["not a shared library"]);
}

#[test]
fn two_files_with_one_entry_keep_their_own_records() {
    let scratch = Scratch::new();
    library(&scratch, "float own(float x) { return x; }", "");
    assert_eq!(scratch.shell("mkdir old && cp own.so old").status, 0);
    for file in ["own.so", "old/own.so", "own.so"] {
        scratch.rows(&format!("sweep --lib {file} --ref x --entry own --range 1:1.001 --out here"), 0);
    }
    assert_eq!(scratch.shell("ls here/*.json | wc -l").out.trim(), "2");
}

#[test]
fn the_user_is_told_of_slow_inputs_before_the_sweep() {
    let line = "sweep --on host --expr 'sinf(x * logf(x))' --range 1e20:1e30";
    let mut child = std::process::Command::new(crate::common::program());
    let scratch = Scratch::new();
    child.args(shlex::split(line).unwrap()).current_dir(scratch.path()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = child.spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let lines: Vec<String> = lines.skip_while(|line| line.ends_with("preparing")).take(2).collect();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(lines[0].contains("cannot decide some 270,000,000 inputs; MPFR will take about"), "{lines:?}");
    assert!(lines[1].contains("% of the run is done, about"), "{lines:?}");
}

#[test]
fn flags_and_includes_reach_the_compiler() {
    let scratch = Scratch::new();
    scratch.write("my $(file).cu", "__device__ __forceinline__ float scaled(float x) { return x * FACTOR; }");
    let rows = scratch.rows(
        "eval --on host --include 'my $(file).cu' --flags \"-O1 -DFACTOR='(1 + 2)'\" --expr 'scaled(x)' --ref 3*x -2",
        0,
    );
    assert_eq!((&*rows[0]["output"], &*rows[0]["steps"]), ("0xc0c00000", "0"));
}

#[test]
fn mistakes_in_own_code_are_explained() {
    let scratch = Scratch::new();
    scratch.refuses("sweep --on host --expr 'missing(x)' --ref x", 2, &["--expr:1", "missing"]);
    scratch.refuses("sweep --on host --expr '(int)x'", 2, &["'int'", "--ref"]);
    scratch.refuses("sweep --on host --expr x --ref 'exp(x'", 2, &["column 6"]);
    scratch.refuses("sweep --on host --expr 'x * y'", 2, &["a range for each"]);
    scratch.refuses("sweep --on host --expr 'x * y + z'", 2, &["all but x"]);
    scratch.refuses("sweep --on host --expr x expf", 2, &["leave out 'expf'"]);
    scratch.write(
        "two.ptx",
        "// a comment\r.entry _Z3onePKfPfi(.param .u64 a, .param .u64 b, .param .u32 n) {}\n.entry two(.param .f32 a) {}",
    );
    scratch.refuses("sweep --ptx two.ptx --entry three --ref x", 2, &["one (_Z3onePKfPfi)", "two"]);
    scratch.refuses("sweep --ptx two.ptx --entry two --ref x", 2, &["do not fit the call"]);
    scratch.refuses("sweep --ptx two.ptx --entry one --ref x --on host --range 1:2", 2, &["--on cuda"]);
}

#[test]
fn an_expression_is_never_a_path_or_a_formula_of_a_spreadsheet() {
    let scratch = Scratch::new();
    let rows = scratch.rows("sweep --on host --expr '-x /* /../../../up */' --ref -x --range 1:1.001 --out a/b", 0);
    assert!(rows[0]["function"].starts_with("'-x"));
    assert_eq!(scratch.shell("find . -name '*.json' | cut -d/ -f1-3").out, "./a/b\n");
}
