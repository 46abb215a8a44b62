//! A subject that crashes, exits or changes its answer fails with status 3, in every command.

use std::sync::atomic::{AtomicBool, Ordering};

use ulpmap::internals::subject::Library;
use ulpmap::{Engine, ErrorKind, Job, Place, Setup};

use crate::common::Scratch;

const SOURCE: &str = r#"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifndef AT
#define AT 1.01f
#endif
float leaves(float x) { if (x == AT) exit(0); return x; }
float vanishes(float x) { if (x == AT) _exit(0); return x; }
float crashes(float x) { if (x == AT) *(volatile int *)0 = 1; return x; }
float aborts(float x) { if (x == AT) abort(); return x; }
float recurses(float x) { volatile char frame[999] = {0}; return x == AT ? recurses(x + frame[1]) + frame[0] : x; }
float wrong_once(float x) { static int calls; return x == AT && !calls++ ? NAN : x; }
float wrong_later(float x) { static int calls; return x == AT && calls++ % 2 ? x : x == AT ? 2 : x; }
float prints(float x) { if (x == AT) puts("stray"), fflush(stdout); return x; }
float keeps_state(float x) { static volatile float scratch; scratch = x; for (int i = 0; i < 9; i++) scratch = -scratch; return -scratch; }
float sound(float x) { return x; }
"#;

fn built(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.c", SOURCE);
    assert_eq!(scratch.shell(&format!("cc -O1 -shared -fPIC {flags} own.c -o own.so")).status, 0);
    scratch
}

#[track_caller]
fn fails(scratch: &Scratch, line: &str, words: &[&str]) {
    let outcome = scratch.shell(&format!("ulpmap {line}"));
    let said = words.iter().all(|word| outcome.err.contains(word))
        && (line.starts_with("eval") || outcome.out.contains("Failed: "));
    assert!(outcome.status == 3 && said, "{line}: {} {}{}", outcome.status, outcome.out, outcome.err);
    assert_eq!(scratch.shell("find . -name '*.json'").out, "", "{line}");
}

#[test]
fn a_crash_or_an_exit_is_a_failure_with_its_input() {
    let scratch = built("");
    let causes = [
        ("leaves", "ended"),
        ("vanishes", "ended"),
        ("crashes", "SIGSEGV"),
        ("aborts", "SIGABRT"),
        ("recurses", "SIGSEGV"),
    ];
    for (entry, cause) in causes {
        let (code, words) = (format!("--lib own.so --entry {entry} --ref x"), [cause, "0x3f8147ae (1.01)"]);
        scratch.write("bounds.csv", format!("function,metric,bound,domain\n{entry},ulp,1,1:1.02"));
        fails(&scratch, &format!("sweep {code} --range 1:1.02"), &words);
        fails(&scratch, &format!("sweep {code} --range 1:1.02 --mpfr-only"), &words);
        fails(&scratch, &format!("check {code} --bounds bounds.csv"), &words);
        fails(&scratch, &format!("diff fabsf --on host --range 1:1.02 --against {code}"), &words);
        fails(&scratch, &format!("eval {code} 1.01"), &words);
    }
    let search =
        "search --on host --include own.c --expr 'crashes(x) * y' --ref 'x*y' --range x=1.0099:1.0101 --range y=2:2";
    fails(&scratch, search, &["SIGSEGV", "0x3f8147ae (1.01), 0x40000000 (2.0)"]);
}

#[test]
fn a_library_that_crashes_as_it_loads_is_a_failure() {
    let scratch = Scratch::new();
    scratch.write("own.c", "__attribute__((constructor)) static void start(void) { *(volatile int *)0 = 1; } float f(float x) { return x; }");
    assert_eq!(scratch.shell("cc -shared -fPIC own.c -o own.so").status, 0);
    fails(&scratch, "sweep --lib own.so --entry f --ref x --range 1:1.02", &["SIGSEGV"]);
}

/// The first input is also one of those that are called to time the subject.
#[test]
fn an_answer_that_changes_is_a_failure_wherever_it_is_first_met() {
    for place in ["1.0f", "1.01f", "0x1.051eb8p+0f"] {
        let scratch = built(&format!("-DAT={place}"));
        for entry in ["wrong_once", "wrong_later"] {
            let code = format!("--lib own.so --entry {entry} --ref x --range 1:1.02");
            for line in
                [format!("sweep {code}"), format!("sweep {code} --mpfr-only"), format!("diff {code} --against fabsf")]
            {
                fails(&scratch, &line, &["subject"]);
            }
        }
    }
    let search =
        "search --on host --include own.c --expr 'wrong_once(x) * y' --ref 'x*y' --range x=1.0099:1.0101 --range y=5:6";
    fails(&built(""), &format!("{search} --samples 1e6"), &["run again"]);
}

#[test]
fn a_closure_that_changes_its_answer_is_a_failure() {
    let is_first = AtomicBool::new(true);
    let once = move |x: f32| if x == 1.01 && is_first.swap(false, Ordering::Relaxed) { f32::NAN } else { x };
    assert_eq!(ulpmap::sweep(once, "x", "1:1.02").unwrap_err().kind(), ErrorKind::Subject);
}

#[test]
fn what_a_subject_prints_or_keeps_between_calls_spoils_nothing() {
    let scratch = built("");
    for entry in ["prints", "keeps_state"] {
        let rows = scratch.rows(&format!("sweep --lib own.so --entry {entry} --ref x --range 1:1.5"), 0);
        assert!(rows.len() == 1 && rows[0]["misrounded"] == "0", "{rows:?}");
    }
}

#[test]
fn the_other_bounds_of_a_check_are_still_judged() {
    let scratch = built("");
    scratch.write("bounds.csv", "function,metric,bound,domain\ncrashes,ulp,1,1:1.02\ncrashes,ulp,1,2:2.02");
    let rows = scratch.rows("check --lib own.so --entry crashes --ref x --bounds bounds.csv", 3);
    assert_eq!([&rows[0]["verdict"], &rows[1]["verdict"]], ["not measured", "ok"]);
}

#[test]
fn the_calling_program_lives_on_and_its_signals_are_left_alone() {
    let handlers = || {
        std::fs::read_to_string("/proc/self/status")
            .unwrap()
            .lines()
            .find(|line| line.starts_with("SigCgt"))
            .unwrap()
            .to_owned()
    };
    let (scratch, engine, before) =
        (built(""), Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }), handlers());
    let run = |entry| {
        let subject = Library::open(&scratch.path().join("own.so")).unwrap().subject(Some(entry), None, Some("x"));
        engine.run(&Job::new(subject.unwrap()).on("1:1.02").unwrap())
    };
    assert_eq!([run("crashes"), run("leaves")].map(|result| result.unwrap_err().kind()), [ErrorKind::Subject; 2]);
    assert_eq!((run("sound").unwrap().misrounded(), handlers()), (Some(0), before));
}
