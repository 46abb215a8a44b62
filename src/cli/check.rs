//! `ulpmap check`

use std::path::PathBuf;

use clap::Args;

use super::batch::{Failures, Progress};
use super::place::Place;
use super::subjects::Subjects;
use super::{Output, say};
use crate::check::{Bounds, Case, Finding, Verdict, plan};
use crate::error::Result;
use crate::record::{self, Bench, Method};
use crate::report::{self, SearchFile};

/// Measure documented error bounds, and exit with 1 if one is broken
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap check
  ulpmap check __cosf __expf
  ulpmap check powf 'powf(x,2.2)'
  ulpmap check expf logf --on host --bounds opencl
  ulpmap check --bounds my-bounds.csv --format csv")]
pub struct Check {
    #[command(flatten)]
    subjects: Subjects,
    /// cuda, opencl, or a CSV file with the columns function, metric, bound and perhaps domain
    #[arg(long, default_value = "cuda", value_name = "TABLE")]
    bounds: PathBuf,
    /// Also measure the rows for which the table gives no bound
    #[arg(long)]
    unbounded: bool,
    /// Take figures from the records in this folder, where they are of the same code, device and inputs. A search
    /// starts from the points in its search.csv
    #[arg(long, value_name = "DIR", conflicts_with = "mpfr_only")]
    records: Option<PathBuf>,
    /// Send every output to MPFR: the same figures, far more slowly
    #[arg(long)]
    mpfr_only: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let (named, bounds) = (self.subjects.with_targets()?, Bounds::open(&self.bounds)?);
        let known =
            self.records.as_deref().map_or(Ok(vec![]), record::read_folder)?.into_iter().collect::<Result<Vec<_>>>()?;
        let searches = self.records.as_deref().map(SearchFile::read).transpose()?;
        let device = self.place.open()?;
        let cases = plan(&bounds, &named, &*device, self.unbounded)?;
        let sizes = cases.iter().map(|case| case.size(&*device));
        let progress = Progress::new(sizes.sum::<Result<u64>>()?).resuming_from_cache();
        self.output.heading(&*device, named.first(), self.place.round, "")?;
        if !bounds.ignored.is_empty() {
            say(format_args!(
                "note: these columns of {} are not used: {}",
                self.bounds.display(),
                bounds.ignored.join(", ")
            ));
        }

        let method = if self.mpfr_only { Method::MpfrOnly } else { Method::Screen };
        let bench = Bench { device: &*device, rounding: self.place.round, method, observer: &progress };
        let starts = |case: &Case| searches.as_ref().map_or(vec![], |searches| searches.points(&case.function));
        let judge = |case: &Case| case.judge(&bench, &known, &starts(case));
        let results = progress.each(&cases, device.overlap(), |case| &case.function, judge);
        let mut failures = Failures::default();
        let findings: Vec<Finding> = (cases.iter().zip(results))
            .map(|(case, result)| failures.sift(&case.function, result).unwrap_or_else(|| case.skipped("failed")))
            .collect();

        let count = |verdict| findings.iter().filter(|finding| finding.verdict == Some(verdict)).count();
        let verdicts = [Verdict::Ok, Verdict::Broken, Verdict::NotRefuted, Verdict::NotMeasured];
        let totals: Vec<String> = verdicts
            .into_iter()
            .filter(|&verdict| count(verdict) > 0)
            .map(|verdict| format!("{} {verdict}", count(verdict)))
            .collect();
        self.output.table(&report::verdicts(&findings, self.output.format), &[totals.join(", ")])?;
        Ok(progress.end(failures.complain().max(u8::from(count(Verdict::Broken) > 0))))
    }
}
