//! Every question at once, beside a plain sweep.

use ulpmap::{Engine, Job, Metric, Result, Setup, Subject};

use crate::{Options, on_gpu, table, timed};

const FUNCTIONS: [&str; 4] = ["expf", "logf", "sinf", "tanhf"];
const ASKED: &str = "--above 0.9 --worst 100 --metric abs,rel,mean,outputs,monotone";

pub fn run(options: &Options) -> Result<()> {
    let (engine, mut rows, mut processes) = (Engine::new(Setup::default()), Vec::new(), Vec::new());
    let seconds = |job: &Job| {
        let once = |least: f64, _| {
            let (seconds, record) = timed(|| engine.run(job));
            record.map(|_| least.min(seconds))
        };
        (0..if on_gpu() { 3 } else { 1 }).try_fold(f64::INFINITY, once)
    };
    for name in FUNCTIONS {
        let plain = Job::new(Subject::named(name)?.remove(0));
        let mut asking = plain.clone();
        let questions = &mut asking.questions;
        (questions.above, questions.worst, asking.metrics) = (Some(0.9), Some(100), vec![Metric::Abs, Metric::Rel]);
        [questions.mean, questions.outputs, questions.monotone, questions.list, questions.curve] = [true; 5];
        let times = [seconds(&plain)?, seconds(&asking)?];
        rows.push((name.to_owned(), vec![times[0], times[1], times[1] / times[0]]));
        if on_gpu() {
            let times = [format!("sweep {name}"), format!("sweep {name} {ASKED} --list list.csv --plot plot.svg")]
                .map(|line| options.run(3, &line.split(' ').collect::<Vec<_>>(), &[]));
            processes.push((name.to_owned(), vec![times[0], times[1], times[1] / times[0]]));
        }
    }
    table("seconds in the engine", &["plain", "every question", "ratio"], &rows);
    if on_gpu() {
        table("whole process", &["plain", "every question", "ratio"], &processes);
    }
    Ok(())
}
