//! `ulpmap compare`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::documented::Bounds;
use super::{Output, print};
use crate::check::Verdict;
use crate::compare::{Runs, Starts, Topic};
use crate::error::{Error, Result};
use crate::{report, store};

/// Set the records of several runs side by side, and exit with 1 if outputs differ. It needs no GPU
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap compare results/*12.2-sm_90-default results/*13.0-sm_90-default
  ulpmap compare results/*/ --format csv
  ulpmap compare baseline new --fail-on worse
  ulpmap compare results/*-fast --verdicts")]
pub struct Compare {
    /// Folders that `ulpmap sweep` wrote
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// What gives the exit status 1
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    fail_on: FailOn,
    /// List the verdict of each run on each bound instead, and exit with 1 if one is broken
    #[arg(long, conflicts_with = "fail_on")]
    verdicts: bool,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum FailOn {
    /// Any outputs that differ
    #[default]
    Different,
    /// Of two runs, OLD and NEW: a maximum or a count that grew, or a function that NEW lacks
    Worse,
}

impl Compare {
    pub fn run(self) -> Result<u8> {
        let (documented, folders) = (self.bounds.open()?, store::read_runs(&self.folders)?);
        let unswept = folders.iter().find(|folder| folder.records.iter().all(|record| !record.is_exhaustive()));
        if let Some(folder) = unswept.filter(|_| !self.verdicts) {
            let folder = folder.folder.display();
            return Err(Error::input(format!("{folder} has no records of a sweep; `ulpmap report` shows what it has")));
        }
        let comparison = Runs::of(folders, if self.verdicts { Starts::Anything } else { Starts::Sweeps });
        let topics = documented.topics(&comparison);
        if self.verdicts { self.list_verdicts(&comparison, &topics) } else { self.compare(&comparison, &topics) }
    }

    fn list_verdicts(&self, comparison: &Runs, topics: &[Topic]) -> Result<u8> {
        let mut standings = topics.iter().flat_map(|topic| &topic.claims).flat_map(|claim| &claim.standings).peekable();
        if standings.peek().is_none() {
            return Err(Error::input(
                "these runs are held to no bound; name a table with --bounds, or store verdicts with `ulpmap check --out DIR`",
            ));
        } else if self.output.format.is_brief() {
            print(&(report::runs(comparison, topics).render(self.output.format) + "\n"))?;
        }
        self.output
            .table(|format| report::stored_verdicts(topics, format), &report::verdict_notes(comparison, topics))?;
        Ok(standings.any(|standing| standing.verdict() == Some(Verdict::Broken)).into())
    }

    fn compare(&self, comparison: &Runs, topics: &[Topic]) -> Result<u8> {
        let (shared, differing) = comparison.counts();
        let notes = [report::comparison_notes(comparison), report::verdict_notes(comparison, topics)].concat();
        let is_gate = self.fail_on == FailOn::Worse;
        if is_gate && (self.folders.len() != 2 || comparison.runs.len() != 2) {
            return Err(Error::input(format!(
                "--fail-on worse takes two folders, OLD and NEW, with one run in each, and these hold {}",
                comparison.runs.len()
            )));
        } else if comparison.runs.len() == 1 {
            return Err(Error::input("this is a single run; name the folder of another too, or use `ulpmap report`"));
        } else if shared == 0 && !is_gate {
            return Err(Error::input(
                "no two of these runs have a function with the same inputs, reference and rounding; sweep with the same \
                 --range and --round, or list the records with `ulpmap report`",
            ));
        } else if self.output.format.is_brief() {
            let changes =
                (differing > 0).then(|| report::variants(comparison.tasks.iter().filter(|task| task.differs())));
            let verdicts = report::notable_verdicts(topics, self.output.format);
            for sheet in [report::runs(comparison, topics), report::matrix(comparison)]
                .into_iter()
                .chain(changes)
                .chain(verdicts)
            {
                print(&(sheet.render(self.output.format) + "\n"))?;
            }
            self.output.remark(report::MATRIX_KEY)?;
            notes.iter().try_for_each(|note| self.output.remark(note))?;
        } else {
            self.output.table(|_| report::details(comparison, topics), &notes)?;
        }
        if !is_gate {
            return Ok((differing > 0).into());
        }
        let regressions = comparison.regressions();
        self.output.remark(if regressions.is_empty() { "Nothing is worse in run 2." } else { "Worse in run 2:" })?;
        match self.output.format {
            _ if regressions.is_empty() => {}
            format if format.is_brief() => print(&report::regressions(&regressions).render(format))?,
            _ => super::say(report::regressions(&regressions).render(report::Format::Table).trim_end()),
        }
        Ok((!regressions.is_empty()).into())
    }
}
