//! `ulpmap sweep`

use clap::{Args, ValueEnum};

use super::batch::{Failures, Progress};
use super::place::Place;
use super::storage::Storage;
use super::subjects::Subjects;
use super::{Output, say};
use crate::check::Work;
use crate::error::Result;
use crate::exact::parse_range;
use crate::float::{Inputs, Metric};
use crate::record::{Bench, Folder, Method, Record};
use crate::report;
use crate::subject::Subject;
use crate::sweep::Shard;

/// Measure functions on every input, and store their records
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap sweep expf logf sinf
  ulpmap sweep __sinf --range -pi:pi --metric abs
  ulpmap sweep 'powf(x,2.2)' --mode fast --format csv
  ulpmap sweep expf --on host --round up
  ulpmap sweep expf --mpfr-only --shard 3/8 --out audit

After an interruption, the same command goes on from its last checkpoint.")]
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
    /// Measure only share K of N, counted from 1, for `ulpmap merge`
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    storage: Storage,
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
        let wanted = if named.is_empty() { Subject::all() } else { named.clone() };
        let ahead = (!self.mpfr_only).then(|| self.place.prove_ahead(&wanted, &inputs)).flatten();
        let device = self.place.open()?;
        let platform = device.platform();
        if let Some(subject) = named.iter().find(|subject| !device.has(subject)) {
            return Err(platform.lacks(&subject.name));
        }
        let (subjects, absent): (Vec<Subject>, Vec<Subject>) =
            wanted.into_iter().partition(|subject| device.has(subject));
        let (folder, checkpoints) = self.storage.open(platform)?;
        let scope = if self.range.is_empty() {
            "all 2^32 inputs".into()
        } else {
            format!("{} inputs in {}", report::grouped(inputs.count()), self.range.join(","))
        };
        let scope = self.shard.map_or(scope.clone(), |shard| format!("shard {shard} of {scope}"));
        self.output.heading(
            &*device,
            subjects.first().cloned().map(Work::Sweep).as_ref(),
            self.place.round,
            &format!("; {scope}"),
        )?;

        let each = self.shard.unwrap_or(Shard::WHOLE).of(&inputs).count();
        let progress =
            Progress::new(each * (subjects.len() * (1 + extra.len())) as u64).resuming(checkpoints).offering(ahead);
        let method = if self.mpfr_only { Method::MpfrOnly } else { Method::Screen };
        let bench = Bench { device: &*device, rounding: self.place.round, method, observer: &progress };
        let name: fn(&Subject) -> &str = |subject| &subject.name;
        let absent: Vec<&str> = absent.iter().map(name).collect();
        let absent = (!absent.is_empty()).then(|| format!("Absent here: {}", absent.join(", ")));

        if let Some(shard) = self.shard {
            let results = progress.each(&subjects, device.overlap(), name, |subject| {
                bench.share(subject, &inputs, &extra, shard, &folder)
            });
            let mut failures = Failures::default();
            let shares: Vec<_> = subjects
                .iter()
                .zip(results)
                .filter_map(|(subject, result)| failures.sift(&subject.name, result))
                .collect();
            let notes: Vec<String> = absent.into_iter().chain(failures.note()).collect();
            self.output.table(&report::shares(&shares), &notes)?;
            say("A shard has no figures of its own; `ulpmap merge` makes the records from all of them");
            return Ok(progress.end(failures.complain()));
        }
        let results = progress.each(&subjects, device.overlap(), name, |subject| {
            let record = bench.record(subject, &inputs, &extra)?;
            // After a slow subject the summary is kept current, in case the rest of the batch is interrupted.
            let stored = folder
                .save(&record)
                .and_then(|_| if record.seconds > 2.0 { report::update_summary(&folder).map(drop) } else { Ok(()) });
            Ok((record, stored))
        });
        Ok(progress.end(conclude(subjects.iter().map(name).zip(results), &folder, &self.output, absent)?))
    }
}

/// Ends a batch, in which each subject has an error, or a record and the outcome of storing it. Writes the summary,
/// prints the table with a further `note`, and gives the exit status.
pub(super) fn conclude<'a>(
    results: impl Iterator<Item = (&'a str, Result<(Record, Result<()>)>)>,
    folder: &Folder,
    output: &Output,
    note: Option<String>,
) -> Result<u8> {
    let mut failures = Failures::default();
    let (records, any_stored) = failures.sift_stored(results);
    let unread = if any_stored { failures.sift("summary.csv", report::update_summary(folder)) } else { None };
    unread.iter().flatten().for_each(|error| say(format_args!("warning: left out of summary.csv: {error}")));
    let flushes = records.iter().any(|record| record.identity.flushes).then(|| report::FLUSH_NOTE.into());
    let notes: Vec<String> =
        records.iter().flat_map(report::notes).chain(flushes).chain(note).chain(failures.note()).collect();
    output.table(&report::summary(&records, output.format), &notes)?;
    if let ([record], report::Format::Table) = (&records[..], output.format) {
        super::print(&format!("\n{}", report::error_map(record)))?;
    }
    if any_stored {
        say(format_args!("Records are in {}", folder.path().display()));
    }
    Ok(failures.complain())
}
