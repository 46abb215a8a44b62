//! Real libraries for x86-64: glibc's libmvec, SLEEF and OpenLibm. `scripts/test-libraries` fetches them and runs these.

use crate::calls::replays;
use crate::common::{Scratch, table};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.libraries");

#[test]
#[ignore = "needs scripts/get-libraries"]
fn sleef_breaks_its_promise_for_erff() {
    let (scratch, code) = (Scratch::new(), format!("--lib {FOLDER}/libsleef.so.3 --entry 'Sleef_{{}}4_u10sse2' erff"));
    let row = scratch.rows(&format!("sweep {code} --lanes 4 --range 0x00800000:0x01000000 --out run"), 0).remove(0);
    assert_eq!((&row["max_ulp"][..4], &*row["worst_input"]), ("2.02", "0x008c6cfe"));
    replays(&scratch, "run");
    scratch.refuses(&format!("sweep {code} --range 1:1"), 2, &["takes vectors"]);
}

#[test]
#[ignore = "needs scripts/get-libraries"]
fn a_lane_of_sleef_depends_on_the_others() {
    let line = format!(
        "ulpmap sweep --lib {FOLDER}/libsleef.so.3 --entry 'Sleef_{{}}4_u35sse2' --lanes 4 sinf logf --range 1:1.1"
    );
    let out = Scratch::new().shell(&line).out;
    assert!(out.contains("sinf: an output depends on its neighbours") && !out.contains("logf: an output"), "{out}");
}

#[test]
#[ignore = "needs scripts/get-libraries"]
fn a_loop_with_fast_math_calls_libmvec() {
    let (scratch, range) = (Scratch::new(), "--on host --range 0.5:1");
    let looped = scratch.rows(&format!("sweep --expr 'logf(x)' --flags '-O3 -ffast-math' {range}"), 0).remove(0);
    let direct = scratch.rows(&format!("sweep --lib libmvec.so.1 --entry _ZGVbN4v_logf {range}"), 0).remove(0);
    let scalar = scratch.rows(&format!("sweep logf {range}"), 0).remove(0);
    assert!(looped["digest"] == direct["digest"] && looped["digest"] != scalar["digest"]);
    assert!(looped["toolkit"].starts_with("libmvec") && direct["function"] == "logf", "{looped:?}");
}

#[test]
#[ignore = "needs scripts/get-libraries"]
fn libmvec_is_measured_whole_at_each_width_that_the_cpu_has() {
    let scratch = Scratch::new();
    let widths =
        [("bN4", true), ("dN8", is_x86_feature_detected!("avx2")), ("eN16", is_x86_feature_detected!("avx512f"))];
    for (width, is_here) in widths {
        let code = format!("--lib libmvec.so.1 --entry '_ZGV{width}v_{{}}'");
        if !is_here {
            scratch.refuses(&format!("sweep {code}"), 2, &["this CPU lacks"]);
            continue;
        }
        let rows = scratch.rows(&format!("sweep {code} --range 0.999:1.001"), 0);
        let searched = scratch.rows(&format!("search {code} --range 0.5:2 --samples 1e4"), 0);
        assert!(rows.len() >= 6 && searched[0]["function"] == "powf");
        assert!(rows.iter().chain(&searched).all(|row| row["max_steps"].parse::<u32>().unwrap() <= 4), "{rows:?}");
    }
    for constant in ["3", "2.2", "2.2f"] {
        let line = format!("sweep --lib libmvec.so.1 --entry '_ZGVbN4vv_powf(x, {constant})' --range 1:1.001");
        assert_eq!(scratch.rows(&line, 0)[0]["max_steps"], "1");
    }
    scratch.refuses("sweep --lib libmvec.so.1 --entry _ZGVbN2v_exp", 2, &["vectors of floats"]);
}

/// The maxima over all inputs are those of OpenLibm 0.8.7 too.
#[test]
#[ignore = "needs scripts/get-libraries"]
fn openlibm_has_its_known_errors_as_a_library_and_behind_an_expression() {
    let scratch = Scratch::new();
    for (function, range, expected) in [("expf", "-38:-37", 0.9100781032), ("logf", "1.2:1.3", 0.8879451389)] {
        let flags = format!("--flags '-L{FOLDER} -lopenlibm -fno-builtin'");
        for code in [format!("--lib {FOLDER}/libopenlibm.so.4 {function}"), format!("--expr '{function}(x)' {flags}")] {
            let row = table(&scratch.shell(&format!("ulpmap sweep --on host {code} --range {range} --format csv")).out)
                .remove(0);
            assert!((row["max_ulp"].parse::<f64>().unwrap() - expected).abs() < 1e-9, "{row:?}");
            assert!(row["toolkit"].starts_with("libopenlibm") && !row["toolkit"].contains("glibc"), "{row:?}");
        }
    }
}
