//! `ulpmap search`

use std::time::{Duration, Instant};

use clap::Args;

use super::batch::{Failures, Progress};
use super::place::Place;
use super::storage::Storage;
use super::subjects::Subjects;
use super::{Output, say};
use crate::check::Work;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::float::Metric;
use crate::record::{Bench, Checkpoints, Observer};
use crate::report::{self, SearchFile};
use crate::search::{Budget, Effort, Ranges, Target};

/// The samples of a search on a GPU and on the host, unless the user gives a budget.
const USUAL_SAMPLES: [u64; 2] = [100_000_000_000, 200_000_000];
const MAX_SAMPLES: f64 = 1e15;
const MAX_SECONDS: f64 = 1e6;

/// Search functions of several arguments for large errors; the figures are lower bounds
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap search powf atan2f hypotf
  ulpmap search powf --range x=0:1 --range y=1:3 --seconds 5
  ulpmap search __fmaf_rz --samples 1e10 --seed 7 --format csv
  ulpmap search --expr 'sqrtf(x*x + y*y)' --range 1e-9:1e9")]
#[command(mut_arg("names", |names| names.help("Functions, such as powf, x/y or norm3df [default: all of several arguments]")))]
#[command(mut_arg("expr", |expr| expr.help("A C expression in the floats x and y, and perhaps z and w")))]
#[command(mut_arg("ptx", |arg| arg.hide(true)), mut_arg("lib", |arg| arg.hide(true)), mut_arg("entry", |arg| arg.hide(true)))]
#[command(mut_arg("out", |out| out.help("The folder for search.csv [default: results/<run>]")))]
pub struct Search {
    #[command(flatten)]
    subjects: Subjects,
    /// Only these values of the argument x, y, z or w, or of all without a name; repeat it for several ranges
    #[arg(long, value_name = "[x=]LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
    /// The points to try for each function [default: 1e11 on a GPU, 2e8 on the host]
    #[arg(long, value_name = "N", value_parser = samples, allow_negative_numbers = true)]
    samples: Option<u64>,
    /// Search each function for this long. The samples that it reports repeat the result
    #[arg(long, value_name = "N", value_parser = seconds, allow_negative_numbers = true, conflicts_with = "samples")]
    seconds: Option<Duration>,
    /// The same seed and samples give the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

fn samples(text: &str) -> std::result::Result<u64, String> {
    let count = text.parse().ok().filter(|count: &f64| (1.0..=MAX_SAMPLES).contains(count) && count.fract() == 0.0);
    count.map(|count| count as u64).ok_or(format!("write a whole number from 1 to {MAX_SAMPLES:e}, such as 1e9"))
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or(format!("write a number above 0 and up to {MAX_SECONDS:e}"))
}

type Job = (Target, Ranges);

/// Shows progress in milliseconds, for a budget of time.
struct Clock<'a>(&'a Progress, std::sync::Mutex<Instant>);

impl Observer for Clock<'_> {
    fn advance(&self, _: u64) {
        let mut last = self.1.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let milliseconds = last.elapsed().as_millis() as u64;
        *last += Duration::from_millis(milliseconds);
        self.0.advance(milliseconds);
    }

    fn slow_inputs(&self, _: &str, _: u64, _: Duration) {}

    fn checkpoints(&self) -> Option<&Checkpoints> {
        self.0.checkpoints()
    }

    fn remark(&self, subject: &str, remark: &str) {
        self.0.remark(subject, remark);
    }
}

impl Search {
    pub fn run(self) -> Result<u8> {
        let named = self.named()?;
        let device = self.place.open()?;
        let platform = &named.first().map_or(device.platform().clone(), |target| target.platform(&*device));
        let (jobs, absent) = self.jobs(named, &*device)?;
        let (folder, checkpoints) = self.storage.open(platform)?;
        SearchFile::read(folder.path())?;
        let first = jobs.first().map(|(target, _)| Work::Search(target.clone()));
        self.output.heading(&*device, first.as_ref(), self.place.round, &format!("; seed {}", self.seed))?;

        let samples = self.samples.unwrap_or(USUAL_SAMPLES[usize::from(platform.capability.is_none())]);
        let budget = self.seconds.map_or(Budget::Samples(samples), Budget::Time);
        let progress = Progress::new(self.seconds.map_or(samples, |time| time.as_millis() as u64) * jobs.len() as u64)
            .resuming(checkpoints);
        let clock = Clock(&progress, Instant::now().into());
        let observer: &dyn Observer = if self.seconds.is_some() { &clock } else { &progress };
        let bench = Bench { rounding: self.place.round, observer, ..Bench::new(&*device) };
        let search = |(target, ranges): &Job| {
            let outcome =
                target.search(&bench, ranges, Metric::Ulp, Effort { budget, seed: self.seed, starts: &[] })?;
            let stored = SearchFile::save(&folder, &outcome);
            Ok((outcome, stored))
        };
        let (results, mut failures) =
            (progress.each(&jobs, 1, |(target, _)| target.name(), search), Failures::default());
        let (outcomes, any_stored) = failures.sift_stored(jobs.iter().map(|(target, _)| target.name()).zip(results));

        let mut notes =
            vec!["These are lower bounds: MPFR confirms each, but an input that was not tried may be worse.".into()];
        notes.extend(outcomes.iter().flat_map(report::search_notes));
        if outcomes.iter().any(|outcome| outcome.flushes) {
            notes.push(report::FLUSH_NOTE.into());
        }
        notes.extend((!absent.is_empty()).then(|| format!("Absent here: {}", absent.join(", "))));
        notes.extend(failures.note());
        self.output.table(&report::searches(&outcomes, self.output.format), &notes)?;
        if any_stored {
            say(format_args!("The searches are in {}", folder.path().join("search.csv").display()));
        }
        Ok(progress.end(failures.complain()))
    }

    /// The functions that the user named, each once.
    fn named(&self) -> Result<Vec<Target>> {
        let target = |work| match work {
            Work::Search(target) => Ok(target),
            Work::Sweep(subject) => Err(Error::input(format!(
                "{} has one free argument; `ulpmap sweep` measures it on every input",
                subject.name
            ))),
        };
        self.subjects.with_targets()?.into_iter().map(target).collect()
    }

    /// The functions to search with their ranges, and the names of those that the device lacks.
    fn jobs(&self, named: Vec<Target>, device: &dyn Device) -> Result<(Vec<Job>, Vec<String>)> {
        if let Some(target) = named.iter().find(|target| !target.is_on(device)) {
            return Err(device.platform().lacks(target.name()));
        }
        let (targets, absent): (Vec<Target>, Vec<Target>) =
            if named.is_empty() { Target::all() } else { named }.into_iter().partition(|target| target.is_on(device));
        targets.iter().try_for_each(|target| target.check_device(device))?;
        let text = if self.range.is_empty() { "all".into() } else { self.range.join(";") };
        let job = |target: Target| {
            Ok((target.clone(), target.ranges(&text, device).map_err(|error| error.at(target.name()))?))
        };
        Ok((
            targets.into_iter().map(job).collect::<Result<_>>()?,
            absent.iter().map(|target| target.name().into()).collect(),
        ))
    }
}
