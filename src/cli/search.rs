//! `ulpmap search`

use std::time::Duration;

use clap::Args;

use super::setup::SetupOptions;
use super::storage::Storage;
use super::subjects::{Subjects, jobs};
use super::sweep::show;
use super::{Output, absent_note, failure};
use crate::engine::Job;
use crate::error::{Error, Remedy, Result};
use crate::record::Method;
use crate::search::Budget;
use crate::subject::Subject;

const MAX_SAMPLES: f64 = 1e15;
const MAX_SECONDS: f64 = 1e6;

/// Search functions of several arguments for large errors; the figures are lower bounds
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap search powf atan2f hypotf
  ulpmap search powf --range x=0:1 --range y=1:3 --seconds 5
  ulpmap search powf --box
  ulpmap search __fmaf_rz --samples 1e10 --seed 7 --format csv
  ulpmap search --expr 'sqrtf(x*x + y*y)' --range 1e-9:1e9")]
#[command(mut_arg("names", |names| names.help("Functions, such as powf, x/y or norm3df [default: all of several arguments]")))]
#[command(mut_arg("expr", |expr| expr.help("A C expression in the floats x and y, and perhaps z and w")))]
#[command(mut_arg("out", |out| out.help("The folder for the records and search.csv [default: results/<run>]")))]
pub struct Search {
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
    /// Then sweep the box around the worst point, with so many values of each argument [default: 2^18 on a GPU, 2^13
    /// on the host]
    #[arg(long = "box", value_name = "N", value_parser = clap::value_parser!(u32).range(1..), num_args = 0..=1, require_equals = true)]
    width: Option<Option<u32>>,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    setup: SetupOptions,
}

fn samples(text: &str) -> std::result::Result<u64, String> {
    let count = text.parse().ok().filter(|count: &f64| (1.0..=MAX_SAMPLES).contains(count) && count.fract() == 0.0);
    count.map(|count| count as u64).ok_or(format!("write a whole number from 1 to {MAX_SAMPLES:e}, such as 1e9"))
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0 && *seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or(format!("write a number above 0 and up to {MAX_SECONDS:e}"))
}

impl Search {
    pub fn run(self) -> Result<u8> {
        let named = self.subjects.to_search()?;
        if let Some(subject) = named.iter().find(|subject| subject.arity() == 1) {
            let error = Error::input(format!("{} has one free argument, so every input can be measured", subject.name));
            return Err(error.with(Remedy::Sweep(subject.entry().map_or("...".into(), |_| subject.name.clone()))));
        }
        let is_catalogue = named.is_empty();
        let budget = self.seconds.map(Budget::Time).or(self.samples.map(Budget::Samples));
        let subjects = if is_catalogue { self.subjects.catalogue(Subject::of_several_arguments)? } else { named };
        let mut engine = self.setup.engine(&subjects);
        let mut jobs = jobs(subjects, &self.range, |job| Job { budget, seed: self.seed, ..job })?;

        let absent = absent_note(&engine.admit(&mut jobs, is_catalogue)?);
        let has_no_box = |job: &&Job| job.subject.arity() > 2 || job.subject.integer().is_some();
        if let Some(job) = jobs.iter().find(has_no_box).filter(|_| self.width.is_some() && !is_catalogue) {
            return Err(Error::input(format!(
                "--box needs two arguments that are floats, which {} lacks",
                job.subject.name
            )));
        }
        let folder = self.storage.open(&mut engine, &jobs)?;
        self.output.heading(
            &engine,
            &jobs.iter().map(|job| &job.subject).collect::<Vec<_>>(),
            &format!("; seed {}", self.seed),
        )?;
        let searches = engine.run_all(&jobs);
        let Some(width) = self.width else {
            return show(&searches, Method::Search, folder.as_deref(), &self.output, absent);
        };

        // CSV and JSON hold one table, which is then that of the boxes.
        let status = match self.output.format.is_brief() {
            true => show(&searches, Method::Search, None, &self.output, absent)?,
            false => failure::status(&searches.failures),
        };
        let width = width.unwrap_or(engine.device()?.platform().backend.box_width());
        let boxed = |job: &Job| {
            let record = searches.done.iter().find(|record| record.identity.title() == job.subject.title())?;
            let domain = job.domain.around(record.max_ulp()?.witness.input, width, job.subject.dtypes.input);
            (!domain.is_empty()).then(|| Job { domain, is_box: true, ..job.clone() })
        };
        let boxes: Vec<Job> = jobs.iter().filter(|job| !has_no_box(job)).filter_map(boxed).collect();
        let ranges =
            boxes.iter().map(|job| format!("{}: {}", job.subject.title(), job.domain.text(job.subject.dtypes.input)));
        let note =
            format!("These are exact, for every pair of these boxes:\n{}", ranges.collect::<Vec<_>>().join("\n"));
        if self.output.format.is_brief() {
            super::print("\n")?;
        }
        Ok(show(&engine.run_all(&boxes), Method::Screen, folder.as_deref(), &self.output, Some(note))?.max(status))
    }
}
