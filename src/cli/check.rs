//! `ulpmap check`

use std::path::PathBuf;

use clap::Args;

use super::setup::SetupOptions;
use super::subjects::Subjects;
use super::{Output, failure, say};
use crate::check::{Table, Verdict, plan};
use crate::engine::Batch;
use crate::error::Result;
use crate::report;
use crate::store::{Earlier, INTERVAL};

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
    /// cuda, opencl, or a CSV file with the columns function, metric, bound and perhaps domain and dtype
    #[arg(long, default_value = "cuda", value_name = "TABLE")]
    bounds: PathBuf,
    /// Also measure the rows for which the table gives no bound
    #[arg(long)]
    unbounded: bool,
    /// Take figures from the records in this folder, where the code still gives their outputs. A search starts from the
    /// points of those there
    #[arg(long, value_name = "DIR", conflicts_with = "mpfr_only")]
    records: Option<PathBuf>,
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

/// A check has no folder for results, so its checkpoints go in the user's cache.
fn cache() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("ulpmap"))
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let table = Table::open(&self.bounds)?;
        let named = self.subjects.to_check(&table, self.unbounded)?;
        let earlier = self.records.as_deref().map(Earlier::read).transpose()?;
        let mut engine = self.setup.engine();
        cache().inspect(|cache| engine.checkpoint_in(cache, INTERVAL));
        let cases = plan(&table, &named, &self.subjects.dtypes()?, engine.device()?, self.unbounded)?;
        engine.admit_cases(&cases, earlier.as_ref())?;
        self.output.heading(&engine, &named.iter().collect::<Vec<_>>(), "")?;
        if !table.ignored.is_empty() {
            say(format_args!(
                "note: these columns of {} are not used: {}",
                self.bounds.display(),
                table.ignored.join(", ")
            ));
        }

        let Batch { done: findings, failures } = engine.check(&cases, &earlier.unwrap_or_default(), self.mpfr_only)?;
        let notes: Vec<String> =
            [report::verdict_totals(&findings)].into_iter().chain(failure::note(&failures)).collect();
        self.output.table(&report::verdicts(&findings, self.output.format), &notes)?;
        let is_broken = findings.iter().any(|finding| finding.verdict == Some(Verdict::Broken));
        Ok(failure::status(&failures).max(is_broken.into()))
    }
}
