//! `ulpmap sweep`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::batch::Progress;
use super::place::Place;
use super::subjects::Subjects;
use super::{Output, complain, say};
use crate::error::{Error, Result};
use crate::exact::parse_range;
use crate::float::{Inputs, Metric};
use crate::record::{Bench, Folder, Method, Record};
use crate::report;
use crate::subject::Subject;

/// Measure functions on every input, and store their records
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap sweep expf logf sinf
  ulpmap sweep __sinf --range -pi:pi --metric abs
  ulpmap sweep 'powf(x,2.2)' --mode fast --format csv
  ulpmap sweep expf --on host --round up")]
pub struct Sweep {
    #[command(flatten)]
    subjects: Subjects,
    /// Only the floats from LO to HI, inclusive; repeat it for several ranges [default: all 2^32 inputs]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
    /// Also find the largest absolute or relative error, each in a further pass
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    metric: Vec<Extra>,
    /// Send every output to MPFR: the same figures, far more slowly
    #[arg(long)]
    mpfr_only: bool,
    /// The folder for the records and summary.csv [default: results/<run>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Extra {
    Abs,
    Rel,
}

impl Sweep {
    pub fn run(self) -> Result<u8> {
        let named = self.subjects.named()?;
        let inputs = if self.range.is_empty() { Inputs::all() } else { parse_range(&self.range.join(","))? };
        let asked = [(Extra::Abs, Metric::Abs), (Extra::Rel, Metric::Rel)]
            .into_iter()
            .filter(|(extra, _)| self.metric.contains(extra));
        let extra: Vec<Metric> = asked.map(|(_, metric)| metric).collect();
        let device = self.place.open()?;
        let platform = device.platform();
        if let Some(subject) = named.iter().find(|subject| !device.has(subject)) {
            return Err(Error::input(format!(
                "{} has no {}; `ulpmap list` shows where it is available",
                platform.library(),
                subject.name
            )));
        }
        let (subjects, absent): (Vec<Subject>, Vec<Subject>) =
            if named.is_empty() { Subject::all() } else { named }.into_iter().partition(|subject| device.has(subject));
        let folder =
            Folder::open(&self.out.clone().unwrap_or_else(|| Path::new("results").join(Folder::name(platform))))?;
        let scope = if self.range.is_empty() {
            "all 2^32 inputs".into()
        } else {
            format!("{} inputs in {}", report::grouped(inputs.count()), self.range.join(","))
        };
        self.output.remark(&format!("{}; {scope}", report::describe(platform, self.place.round)))?;

        let progress = Progress::new(inputs.count() * (subjects.len() * (1 + extra.len())) as u64);
        let method = if self.mpfr_only { Method::MpfrOnly } else { Method::Screen };
        let bench = Bench { device: &*device, rounding: self.place.round, method, observer: &progress };
        let results = progress.each(
            &subjects,
            device.overlap(),
            |subject| &subject.name,
            |subject| {
                let record = bench.record(subject, &inputs, &extra).map_err(|error| error.at(&subject.name))?;
                // After a slow subject the summary is kept current, in case the rest of the batch is interrupted.
                let stored = folder.save(&record).and_then(|_| {
                    if record.seconds > 2.0 { report::update_summary(&folder).map(drop) } else { Ok(()) }
                });
                Ok((record, stored))
            },
        );

        let (mut records, mut errors): (Vec<Record>, Vec<Error>) = Default::default();
        for result in results {
            match result {
                Ok((record, stored)) => {
                    records.push(record);
                    errors.extend(stored.err());
                }
                Err(error) => errors.push(error),
            }
        }
        match report::update_summary(&folder) {
            Ok(unread) => {
                unread.iter().for_each(|error| say(format_args!("warning: left out of summary.csv: {error}")))
            }
            Err(error) => errors.push(error),
        }
        self.output.table(&report::summary(&records, self.output.format), &notes(&records, &absent))?;
        if !records.is_empty() {
            say(format_args!("Records are in {}", folder.path().display()));
        }
        Ok(errors.iter().map(complain).max().unwrap_or(0))
    }
}

fn notes(records: &[Record], absent: &[Subject]) -> Vec<String> {
    let mut notes: Vec<String> = records.iter().flat_map(report::notes).collect();
    if records.iter().any(|record| record.identity.flushes) {
        notes.push("Where a subject flushes subnormals, subnormal inputs are left out, and a zero result stands for a subnormal.".into());
    }
    if !absent.is_empty() {
        notes.push(format!(
            "Absent here: {}",
            absent.iter().map(|subject| subject.name.as_str()).collect::<Vec<_>>().join(", ")
        ));
    }
    notes
}
