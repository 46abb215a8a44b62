//! `ulpmap sweep`

use std::path::Path;

use clap::Args;

use super::questions::QuestionOptions;
use super::setup::SetupOptions;
use super::storage::Storage;
use super::subjects::{Subjects, jobs};
use super::{Output, Session, absent_note, failure, say};
use crate::engine::{Batch, Engine, Job};
use crate::error::{Error, Remedy, Result};
use crate::exact::VARIABLES;
use crate::float::Dtype;
use crate::record::{Method, Questions, Record};
use crate::report::{self, Cell, Sheet};
use crate::subject::Subject;
use crate::sweep::Shard;

/// Measure functions on every input, or on every pair of a box, and store their records
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap sweep expf logf sinf
  ulpmap sweep __sinf --range -pi:pi --metric abs
  ulpmap sweep 'powf(x,2.2)' --mode fast --format csv
  ulpmap sweep expf --range -1:1 --above 1 --metric mean,monotone --plot expf.svg
  ulpmap sweep hexp hlog --dtype f16,bf16
  ulpmap sweep powf --range x=1.375:1.4375 --range y=236:240
  ulpmap sweep expf --on host --round up
  ulpmap sweep expf --mpfr-only --shard 3/8 --out audit

After an interruption, the same command goes on from its last checkpoint.")]
pub struct Sweep {
    /// Only the inputs from LO to HI, inclusive; repeat it for several ranges. For two arguments, x= or y= names one
    /// [default: all]
    #[arg(long, value_name = "[x=]LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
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
    asked: QuestionOptions,
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    setup: SetupOptions,
}

impl Sweep {
    pub fn run(self) -> Result<u8> {
        let named = self.subjects.to_sweep()?;
        let is_catalogue = named.is_empty();
        let subjects = if is_catalogue { self.subjects.catalogue(Subject::of_one_argument)? } else { named };
        let (metrics, questions) = (self.asked.metrics(), self.asked.questions(subjects.len(), self.output.format)?);
        // A map of all inputs has enough binades to fill its line.
        let is_sketched = subjects.len() == 1
            && self.output.format == report::Format::Table
            && !self.range.is_empty()
            && self.shard.is_none();
        let mut engine = self.setup.engine(&subjects);
        let mut jobs = jobs(subjects, &self.range, |job| Job {
            metrics: metrics.clone(),
            // A box always has its map.
            questions: Questions { curve: questions.curve && job.subject.arity() == 1, ..questions },
            is_box: true,
            is_sketched,
            mpfr_only: self.mpfr_only,
            ..job
        })?;
        let mut scope = scope(&jobs, &self.range);
        if let Some(shard) = self.shard {
            if shard.count() > Shard::MAX_OF_INPUTS && !jobs.iter().all(Job::sweeps_pairs) {
                return Err(Error::input(format!(
                    "write K/N with K from 1 to N and N at most {}; only a box may have more",
                    Shard::MAX_OF_INPUTS
                )));
            }
            scope = format!("shard {shard} of {scope}");
        }

        engine.prove_ahead(&jobs)?;
        let absent = absent_note(&engine.admit(&mut jobs, is_catalogue)?);
        jobs.iter().try_for_each(|job| demand_ranges(&engine, job, &self.range))?;
        let folder = self.storage.open(&mut engine, &jobs)?;
        self.output.heading(
            &engine,
            &jobs.iter().map(|job| &job.subject).collect::<Vec<_>>(),
            &format!("; {scope}"),
        )?;
        let Some(shard) = self.shard else {
            let batch = engine.run_all(&jobs);
            let status = show(&batch, Method::Screen, folder.as_deref(), &self.output, absent)?;
            return batch
                .done
                .first()
                .map_or(Ok(()), |record| self.asked.files.write(record, &self.output))
                .map(|()| status);
        };

        // A shard shows no figures, since they would not be those of all inputs.
        let Batch { done: shares, failures } = engine.run_shard(&jobs, shard);
        let sheet = Sheet::default()
            .column("function", &shares, |share| Cell::text(&share.function))
            .column("shard", &shares, |_| Cell::text(shard))
            .column("inputs", &shares, |share| Cell::wide(share.inputs))
            .column("seconds", &shares, |share| Cell::Number(share.seconds))
            .column("file", &shares, |share| Cell::text(share.path.display()));
        self.output
            .table(|_| sheet.clone(), &absent.into_iter().chain(failure::note(&failures)).collect::<Vec<_>>())?;
        say("A shard has no figures; `ulpmap merge` makes the records from all of them");
        Ok(failure::status(&failures))
    }
}

/// What the jobs take, in words.
fn scope(jobs: &[Job], ranges: &[String]) -> String {
    let count = Some(jobs[0].size()).filter(|&count| jobs.iter().all(|job| job.size() == count));
    let inputs = if jobs.iter().all(Job::sweeps_pairs) { "pairs" } else { "inputs" };
    match (ranges.is_empty(), count) {
        (true, Some(count)) => format!("all 2^{} {inputs}", count.max(1).ilog2()),
        (true, None) => format!("all {inputs}"),
        (false, Some(count)) => format!("{} {inputs} in {}", report::grouped(count), ranges.join(",")),
        (false, None) => format!("the {inputs} in {}", ranges.join(",")),
    }
}

/// Refuses a box of floats unless the user gave the range of each argument.
fn demand_ranges(engine: &Engine, job: &Job, ranges: &[String]) -> Result<()> {
    let is_given = |name: &&str| {
        let mut parts = ranges.iter().flat_map(|range| range.split(';'));
        parts.any(|part| part.split_once('=').is_none_or(|(named, _)| named.trim() == *name))
    };
    if !job.sweeps_pairs() || job.subject.dtypes.input != Dtype::F32 || VARIABLES[..2].iter().all(is_given) {
        return Ok(());
    }
    let message =
        format!("{} has two arguments, and needs a range for each: {}", job.subject.name, engine.forecast(job)?);
    Err(Error::input(message).with(Remedy::GiveBox(job.subject.entry().map(|entry| entry.example()))))
}

/// Prints the table of some sweeps or searches, with a further `note`, and gives the exit status.
pub(super) fn show(
    Batch { done: records, failures }: &Batch<Record>,
    method: Method,
    folder: Option<&Path>,
    output: &Output,
    note: Option<String>,
) -> Result<u8> {
    type Tabulate = fn(&[Record], report::Format) -> Sheet;
    let (sheet, mut notes): (Tabulate, Vec<String>) = match method {
        Method::Screen | Method::MpfrOnly => (report::summary, records.iter().flat_map(report::notes).collect()),
        Method::Search => {
            let notes = [report::SEARCH_NOTE.into()].into_iter().chain(records.iter().flat_map(report::search_notes));
            (report::searches, notes.collect())
        }
    };
    notes.extend(records.iter().any(|record| record.identity.flushes).then(|| report::FLUSH_NOTE.into()));
    notes.extend(note.into_iter().chain(failure::note(failures)));
    output.table(|format| sheet(records, format), &notes)?;
    if let Some(answers) = report::answers(records).filter(|_| output.format.is_brief()) {
        super::print(&format!("\n{}", answers.render(output.format)))?;
    }
    Session::keep(|results| results.records = records.clone());
    match &records[..] {
        [record] if record.is_exhaustive() && output.format == report::Format::Table => {
            super::print(&format!("\n{}", report::error_map(record)))?;
        }
        _ => {}
    }
    let is_stored = |record: &Record| failures.iter().all(|failure| failure.name != record.identity.title());
    if let Some(folder) = folder.filter(|_| records.iter().any(is_stored) && !Session::keeps_results()) {
        say(format_args!("Records are in {}", folder.display()));
    }
    Ok(failure::status(failures))
}
