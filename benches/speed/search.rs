//! The search: its rate, and the errors that several seeds reach. It runs on the GPU if this build has one.

use std::time::Duration;

use ulpmap::error::Result;
use ulpmap::float::{Metric, Rounding};
use ulpmap::record::Bench;
use ulpmap::search::{Budget, Effort, Target};

use crate::{Options, open, table};

const SEEDS: u64 = 5;
const TIMES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(1)];

pub fn run(options: &Options) -> Result<()> {
    let device = &*open(Default::default())?;
    let usual = ["powf", "atan2f", "hypotf", "rhypotf"].map(String::from);
    let names = if options.subjects.is_empty() { &usual[..] } else { &options.subjects };
    let targets = names.iter().map(|name| Target::named(name)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for (target, time) in targets.iter().filter(|own| own.is_on(device)).flat_map(|own| TIMES.map(|time| (own, time))) {
        let ranges = target.ranges("all", device)?;
        let search = |seed| {
            let effort = Effort { budget: Budget::Time(time), seed, starts: &[] };
            target.search(&Bench::new(device), &ranges, Metric::Ulp, effort)
        };
        let outcomes = (0..SEEDS).map(search).collect::<Result<Vec<_>>>()?;
        let rate = outcomes.iter().map(|own| own.findings.samples as f64 / own.seconds).sum::<f64>() / SEEDS as f64;
        let millionths =
            outcomes.iter().filter_map(|own| own.findings.max_error).map(|(error, _)| (error * 1e6).floor());
        rows.push((format!("{}, {time:?}", target.name()), [rate.round()].into_iter().chain(millionths).collect()));
    }
    println!("{}\n", ulpmap::report::describe(device.platform(), Rounding::Nearest));
    table("millionths of an ulp", &["samples a second", "seed 0", "seed 1", "seed 2", "seed 3", "seed 4"], &rows);
    Ok(())
}
