//! The commands on a report's page give the figures that it shows.

use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::Value;
use ulpmap::internals::report::{grouped, rounded_up};

use crate::common::Scratch;

/// The data of the page of some folders.
pub fn page(scratch: &Scratch, folders: &str) -> Value {
    let outcome = scratch.shell(&format!("ulpmap report {folders} --out page.html && cat page.html"));
    let (_, rest) = outcome.out.split_once(r#"type="application/json">"#).expect(&outcome.err);
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// A command of a page, and the cells that the page shows for its run, if it replays a record.
pub struct Replay {
    pub line: String,
    cells: Value,
}

pub fn replays_of(page: &Value) -> Vec<Replay> {
    let (list, place) =
        (|value: &Value| value.as_array().unwrap().clone(), |value: &Value| value.as_u64().unwrap() as usize);
    let mut replays = Vec::new();
    let mut add = |text: &Value, cells: &Value| {
        let lines = text.as_str().unwrap_or_default().lines().filter(|line| !line.starts_with('#'));
        replays.extend(lines.map(|line| Replay { line: line.into(), cells: cells.clone() }));
    };
    for topic in list(&page["topics"]) {
        for sample in list(&topic["samples"]) {
            add(&topic["replays"][place(&sample["replay"])], &topic["figures"][place(&sample["figures"])]["cells"]);
        }
        for standing in list(&topic["claims"]).iter().flat_map(|claim| list(&claim["standings"])) {
            add(&standing["replay"], &Value::Null);
        }
    }
    replays
}

impl Replay {
    /// Runs it. Its output and the correctly rounded value must be those of its comment, and its error that of the page.
    fn run(&self, scratch: &Scratch) {
        let (line, (command, comment)) = (&self.line, self.line.rsplit_once("  # ").unwrap());
        let (what, values) = comment.split_once(": ").unwrap();
        let row = scratch.rows(command.strip_prefix("ulpmap ").unwrap(), 0).remove(0);
        assert_eq!(format!("{} for {}", row["output"], row["correctly_rounded"]), values, "{line}");
        for metric in ["ulp", "steps"] {
            if let Some(shown) = what.strip_prefix(&format!("max {metric} ")) {
                self.compare(metric, shown, &row);
            }
        }
    }

    fn compare(&self, metric: &str, shown: &str, row: &HashMap<String, String>) {
        let (line, cell, replayed) = (&self.line, &self.cells[metric], row[metric].parse::<f64>().unwrap());
        assert_eq!((cell["value"].as_f64(), cell["text"].as_str()), (Some(replayed), Some(shown)), "{line}");
        match (metric, shown.strip_prefix("≥ ")) {
            ("steps", least) => assert_eq!(least.unwrap_or(shown), grouped(replayed as u64), "{line}"),
            (_, None) => assert_eq!(shown, rounded_up(replayed), "{line}"),
            (_, Some(least)) => {
                assert!((0.9999 * replayed..=replayed).contains(&least.parse::<f64>().unwrap()), "{line}")
            }
        }
        let bits = |text: &str| text.rsplit_once('(').unwrap().1.trim_end_matches(')').to_owned();
        if metric == "ulp" {
            assert!(line.contains(&format!(" {} --", bits(self.cells["input"]["text"].as_str().unwrap()))), "{line}");
        }
    }
}

/// Runs them all, after making sure that each of `words` is in some.
pub fn run_all(scratch: &Scratch, replays: &[Replay], words: &[&str]) {
    for word in words {
        assert!(replays.iter().any(|replay| replay.line.contains(word)), "no command has '{word}'");
    }
    // Each has a context of its own on a GPU, so few run at once.
    replays.par_chunks(replays.len().div_ceil(6)).for_each(|some| some.iter().for_each(|replay| replay.run(scratch)));
}

#[test]
fn the_commands_of_a_page_give_its_figures_on_the_host() {
    let scratch = Scratch::new();
    let runs = "ulpmap sweep expf 'powf(x,2.2)' --on host --range 1:1.01 --metric abs,rel --out run &&
        ulpmap sweep sinf --on host --range 1:1.01 --round up --out run &&
        ulpmap sweep --expr 'x == 1.5f ? NAN : x * x * K' --flags -DK=3 --ref '3*x*x' --dtype bf16 --on host --out run &&
        ulpmap search atan2f --on host --samples 1e4 --out run &&
        ulpmap check logf --on host --ulp 0.25 --range 2:2.01 --out run";
    let outcome = scratch.shell(runs);
    assert_eq!(outcome.status, 1, "{}", outcome.err);
    let words = ["max abs", "--round up", "--dtype bf16", "NaN mismatch", "max ulp ≥", "breaks a bound"];
    run_all(&scratch, &replays_of(&page(&scratch, "run")), &words);
}
