//! `ulpmap check`

use std::path::{Path, PathBuf};

use clap::Args;

use super::setup::{SetupOptions, cache};
use super::subjects::Subjects;
use super::{Output, failure, say};
use crate::check::{Checked, Finding, Table, Verdict, plan, within};
use crate::engine::{Batch, Means};
use crate::error::{Error, Result};
use crate::record::Record;
use crate::report;
use crate::store::{self, Earlier, Folder, INTERVAL};

/// Measure documented error bounds, and exit with 1 if one is broken
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap check
  ulpmap check __cosf __expf
  ulpmap check powf 'powf(x,2.2)'
  ulpmap check expf logf --on host --bounds opencl
  ulpmap check --expr 'x / (1.0f + expf(-x))' --ulp 4 --range -80:80
  ulpmap check --bounds my-bounds.csv --format csv
  ulpmap check --records my-run --out my-run")]
pub struct Check {
    /// cuda, opencl, or a CSV file with the columns function, metric, bound and perhaps domain and dtype
    #[arg(long, default_value = "cuda", value_name = "TABLE", conflicts_with = "Limits")]
    bounds: PathBuf,
    #[command(flatten)]
    limits: Limits,
    /// Only the part of each bound's domain from LO to HI, inclusive; repeat it for several ranges
    #[arg(long, value_name = "[x=]LO:HI", allow_hyphen_values = true)]
    range: Vec<String>,
    /// Also measure the rows for which the table gives no bound
    #[arg(long)]
    unbounded: bool,
    /// Take figures from the records in this folder, where the code still gives their outputs. A search starts from the
    /// points of those there
    #[arg(long, value_name = "DIR", conflicts_with = "mpfr_only")]
    records: Option<PathBuf>,
    /// Keep the verdicts in this folder of a run, for `report` and `compare`
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Sweep a bound of two arguments if its domain has at most so many pairs, such as 1e12, and else search it
    /// [default: 2^38 on a GPU, 2^32 on the host]
    #[arg(long, value_name = "N", value_parser = pairs)]
    pairs: Option<u64>,
    /// Send every output to MPFR: the same figures, far more slowly
    #[arg(long)]
    mpfr_only: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    subjects: Subjects,
    #[command(flatten)]
    setup: SetupOptions,
}

/// Bounds for every subject, in place of a table. One on an error may be a formula in x.
#[derive(Args)]
struct Limits {
    /// The most ulps that the subject may be off, in place of a table
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true)]
    ulp: Option<String>,
    /// The same in steps from the correctly rounded value
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true)]
    steps: Option<String>,
    /// The same as an absolute error
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true)]
    abs: Option<String>,
    /// The same as a relative error
    #[arg(long, value_name = "BOUND", allow_hyphen_values = true)]
    rel: Option<String>,
    /// The most results that may be misrounded
    #[arg(long, value_name = "COUNT")]
    misrounded: Option<String>,
    /// The least output that is allowed
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    min_output: Option<String>,
    /// The largest output that is allowed
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    max_output: Option<String>,
    /// How often the output may go up from one input to the next
    #[arg(long, value_name = "COUNT")]
    rises: Option<String>,
    /// How often it may go down
    #[arg(long, value_name = "COUNT")]
    falls: Option<String>,
}

impl Limits {
    fn given(&self) -> Vec<(&str, &str)> {
        let all = [
            ("ulp", &self.ulp),
            ("steps", &self.steps),
            ("abs", &self.abs),
            ("rel", &self.rel),
            ("misrounded", &self.misrounded),
            ("min_output", &self.min_output),
            ("max_output", &self.max_output),
            ("rises", &self.rises),
            ("falls", &self.falls),
        ];
        all.into_iter().filter_map(|(metric, text)| Some((metric, text.as_deref()?))).collect()
    }
}

fn pairs(text: &str) -> std::result::Result<u64, &'static str> {
    let count = text.parse().ok().filter(|count: &f64| (0.0..=1e19).contains(count));
    count.map(|count| count as u64).ok_or("write a number from 0 to 1e19, such as 1e12")
}

/// The folder that is to keep the verdicts, with its records. It is refused if its earlier verdicts cannot be read.
fn open_run(path: &Path) -> Result<(Folder, Vec<Record>)> {
    let folder = Folder::open(path)?;
    store::read_verdicts(path)?;
    Ok((folder, store::read_folder(path)?.into_iter().collect::<Result<_>>()?))
}

/// Stores the verdicts, and names the subjects whose records are not of the code that was checked.
fn keep(folder: &Folder, records: &[Record], verdicts: Vec<Checked>) -> Result<()> {
    let is_recorded =
        |checked: &&Checked| records.iter().any(|record| record.identity.has_subject_of(&checked.identity));
    let outdated = verdicts.iter().filter(|checked| checked.records.is_empty()).filter(is_recorded);
    let mut outdated: Vec<String> = outdated.map(|checked| checked.identity.title()).collect();
    outdated.dedup();
    say(format_args!("The verdicts are in {}", folder.add_verdicts(verdicts)?.display()));
    if !outdated.is_empty() {
        say(format_args!(
            "note: a report will leave out those of {}, whose records there are of other code, another driver or \
             ulpmap 0.1; measure them again, and then check",
            outdated.join(", ")
        ));
    }
    Ok(())
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let limits = self.limits.given();
        let table = if limits.is_empty() { Table::open(&self.bounds)? } else { Table::for_any(&limits)? };
        let named =
            if limits.is_empty() { self.subjects.to_check(&table, self.unbounded)? } else { self.subjects.named()? };
        if named.is_empty() && !limits.is_empty() {
            return Err(Error::input("name the subject that this bound is about"));
        }
        let earlier = self.records.as_deref().map(Earlier::read).transpose()?;
        let mut engine = self.setup.engine(&named);
        // A check has no folder for results.
        cache().inspect(|cache| engine.checkpoint_in(cache, INTERVAL));
        let cases = plan(&table, &named, &self.subjects.dtypes()?, engine.device()?, self.unbounded)?;
        let cases = if self.range.is_empty() { cases } else { within(cases, &self.range.join(";"))? };
        engine.admit_cases(&cases, earlier.as_ref())?;
        let (folder, records) = self.out.as_deref().map(open_run).transpose()?.unzip();
        let records = records.unwrap_or_default();
        self.output.heading(&engine, &named.iter().collect::<Vec<_>>(), "")?;
        if !table.ignored.is_empty() {
            say(format_args!(
                "note: these columns of {} are not used: {}",
                self.bounds.display(),
                table.ignored.join(", ")
            ));
        }

        let Batch { done, failures } = engine.check(
            &cases,
            &earlier.unwrap_or_default(),
            &records,
            Means { mpfr_only: self.mpfr_only, pairs: self.pairs },
        )?;
        let (findings, verdicts): (Vec<Finding>, Vec<Option<Checked>>) = done.into_iter().unzip();
        let notes: Vec<String> =
            [report::verdict_totals(&findings)].into_iter().chain(failure::note(&failures)).collect();
        self.output.table(|format| report::verdicts(&findings, format), &notes)?;
        if let Some(folder) = folder {
            keep(&folder, &records, verdicts.into_iter().flatten().collect())?;
        }
        let is_broken = findings.iter().any(|finding| finding.verdict == Some(Verdict::Broken));
        Ok(failure::status(&failures).max(is_broken.into()))
    }
}
