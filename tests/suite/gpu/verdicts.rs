//! Figures and verdicts that only a GPU shows. Those of NVIDIA's functions are for sm_90.

use crate::common::{Scratch, table};

#[test]
#[ignore = "needs a GPU"]
fn an_absolute_bound_of_nvidia_holds_if_it_does_against_r_and_a_users_does_not() {
    let scratch = Scratch::new();
    let row = &scratch.rows("check __log10f", 0)[0];
    assert!(row["verdict"] == "ok" && row["note"].contains("at most 2^-24.00"), "{row:?}");
    assert!(row["measured"].parse::<f64>().unwrap() > 2f64.powi(-24));
    assert_eq!(scratch.rows("check __cosf", 1)[0]["verdict"], "broken");
    scratch.write("bounds.csv", "function,metric,bound,domain\n__log10f,abs,2^-24,0.5:2");
    scratch.rows("check --bounds bounds.csv", 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_result_that_is_flushed_before_it_is_rounded_breaks_no_bound() {
    for mode in ["ftz", "fast"] {
        Scratch::new()
            .rows(&format!("check __frcp_ru 'x*y' __fmaf_rd ldexpf nextafterf 'nextafterf(0,x)' --mode {mode}"), 0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_flushed_result_is_further_than_the_exact_one() {
    assert!(Scratch::new().shell("ulpmap eval exp2f -127 --mode ftz").out.contains("Closer to the exact value: host."));
}

#[test]
#[ignore = "needs a GPU"]
fn an_expression_is_recorded_as_it_was_built() {
    let (scratch, sweep) = (Scratch::new(), "sweep --expr 'expf(x)' --range -1:1");
    let hidden = table(&scratch.shell(&format!("NVCC_APPEND_FLAGS=--use_fast_math ulpmap {sweep} --format csv")).out);
    let [plain, fast] =
        ["", "--flags --use_fast_math"].map(|flags| scratch.rows(&format!("{sweep} {flags}"), 0).remove(0));
    assert_eq!((&hidden[0]["digest"], &*hidden[0]["mode"], &*fast["mode"]), (&plain["digest"], "default", "fast"));
    assert_ne!(plain["digest"], fast["digest"]);
    assert_eq!(scratch.rows("sweep --expr '__fadd_ru(x, 1.0f)' --range 1:2", 0)[0]["misrounded"], "0");
}

#[test]
#[ignore = "needs a GPU"]
fn fast_tanhf_has_the_bound_of_its_build() {
    let scratch = Scratch::new();
    for (toolkit, bound) in [("12.2", "2"), ("13.0", "2^-11")] {
        let rows = scratch.rows(&format!("check tanhf --mode fast --toolkit {toolkit}"), 0);
        assert!(rows.len() == 1 && rows[0]["bound"] == bound, "{rows:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_expression_that_faults_or_changes_its_answer_fails() {
    let scratch = Scratch::new();
    let source = "#define THREADS 7\n__device__ int calls;
        __device__ float once(float x) { return x == 1.01f && !atomicAdd(&calls, 1) ? NAN : x; }
        __device__ float faults(float x) { if (x == 1.01f) *(volatile int*)8 = 1; return x; }";
    scratch.write("own.cu", source);
    for (function, words) in [("once", "run again"), ("faults", "faulted")] {
        scratch.refuses(&format!("sweep --include own.cu --expr '{function}(x)' --ref x --range 1:1.02"), 3, &[words]);
    }
}
