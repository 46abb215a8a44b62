//! Reports on runs of a GPU. The committed runs are of sm_90.

use crate::common::Scratch;
use crate::replays::{page, replays_of, run_all};

#[test]
#[ignore = "needs a GPU"]
fn the_commands_of_a_page_give_its_figures_on_a_gpu() {
    let scratch = Scratch::new();
    let runs = "ulpmap sweep asinhf __cosf __fsqrt_ru 'powf(x,2.2)' --out run &&
        ulpmap sweep asinhf --toolkit 12.2 --arch sm_70 --out run &&
        ulpmap sweep expf --mode fast --out run &&
        ulpmap sweep hexp --dtype bf16 --out run &&
        ulpmap sweep --expr 'x / (1.0f + expf(-x))' --flags --use_fast_math --range -8:8 --out run &&
        ulpmap search powf --samples 1e8 --out run &&
        ulpmap check __cosf 'jnf(128,x)' --out run";
    let outcome = scratch.shell(runs);
    assert_eq!(outcome.status, 1, "{}", outcome.err);
    let words = ["--toolkit 12.2 --arch sm_70", "--mode fast", "--dtype bf16", "--expr", "max ulp ≥", "breaks a bound"];
    run_all(&scratch, &replays_of(&page(&scratch, "run")), &words);

    let rows = scratch.rows("compare run --verdicts", 1);
    let of = |function: &str| -> Vec<String> {
        let rows = rows.iter().filter(|row| row["function"] == function);
        rows.map(|row| format!("{}: {}, by {}", row["bound"], row["verdict"], row["basis"])).collect()
    };
    assert_eq!(
        of("__cosf"),
        ["2^-21.41 abs on -pi to pi: broken, by check", "2^-21.19 abs on -pi to pi: ok, by check"]
    );
    assert_eq!(of("jnf(128,x), checked"), ["2.2e-6 abs: broken, by check"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_sample_of_the_commands_of_the_committed_runs_give_their_figures() {
    let (scratch, results) = (Scratch::new(), std::path::absolute("results").unwrap());
    let all = replays_of(&page(&scratch, &format!("'{}'/h100-*-cuda-*/", results.display())));
    let embedded = all.into_iter().filter(|replay| !replay.line.contains("--kernels"));
    let sample = fastrand::Rng::with_seed(0).choose_multiple(embedded, 100);
    run_all(&scratch, &sample, &["--toolkit 12.2", "--mode ftz", "--mode fast", "--dtype", "max ulp ≥"]);
}
