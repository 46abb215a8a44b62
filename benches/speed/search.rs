//! The search: its rate, and the errors that several seeds reach. It runs on the GPU if there is one.

use std::time::Duration;

use ulpmap::internals::report::describe;
use ulpmap::{Budget, Job, Mode, Record, Result, Rounding, Subject};

use crate::{Options, engine, table};

const SEEDS: u64 = 5;
const TIMES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1)];

fn rate(record: &Record) -> f64 {
    record.samples().expect("it is a search") as f64 / record.seconds()
}

pub fn run(options: &Options) -> Result<()> {
    let engine = engine(Mode::Default);
    let device = engine.device()?;
    let usual = ["powf", "atan2f", "hypotf", "rhypotf"].map(String::from);
    let names = if options.subjects.is_empty() { &usual[..] } else { &options.subjects };
    let subjects = names.iter().map(|name| Subject::named(name)).collect::<Result<Vec<_>>>()?.concat();
    let mut rows = Vec::new();
    for subject in subjects.iter().filter(|subject| !device.lacks(subject)) {
        for time in TIMES {
            let search = |seed| {
                let mut job = Job::new(subject.clone());
                (job.budget, job.seed) = (Some(Budget::Time(time)), seed);
                engine.run(&job)
            };
            let records = (0..SEEDS).map(search).collect::<Result<Vec<_>>>()?;
            let rate = records.iter().map(rate).sum::<f64>() / SEEDS as f64;
            let millionths = records.iter().filter_map(Record::max_ulp).map(|maximum| (maximum.value * 1e6).floor());
            rows.push((
                format!("{}, {time:?}", subject.name()),
                [rate.round()].into_iter().chain(millionths).collect(),
            ));
        }
    }
    println!("{}\n", describe(device.platform(), Rounding::Nearest));
    table("millionths of an ulp", &["samples a second", "seed 0", "seed 1", "seed 2", "seed 3", "seed 4"], &rows);
    Ok(())
}
