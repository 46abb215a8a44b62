//! `ulpmap merge`

use std::path::PathBuf;

use clap::Args;

use super::sweep::show;
use super::{Output, failure, progress};
use crate::device::Setup;
use crate::engine::Engine;
use crate::error::Result;
use crate::record::{Method, Questions};
use crate::store::{INTERVAL, Shards};
use crate::subject::place_in_catalogue;

/// Join the shards of sweeps into their records. Needs no GPU
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap sweep expf --mpfr-only --shard 1/2 --out first
  ulpmap sweep expf --mpfr-only --shard 2/2 --out second
  ulpmap merge first second --out results/audit")]
pub struct Merge {
    /// The folders that `sweep --shard` wrote to
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for the records and summary.csv, which may be one of those
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    files: super::questions::Files,
}

impl Merge {
    pub fn run(self) -> Result<u8> {
        let (mut sets, unread) = Shards::find(&self.folders)?;
        let status = unread.iter().map(failure::complain).max().unwrap_or(0);
        if sets.is_empty() {
            return Ok(status);
        }
        sets.sort_by_cached_key(|shards| place_in_catalogue(shards.function()));
        self.files.check(sets.len())?;
        let head = sets[0].head();
        let is_box = !head.provenance.identity.further_spans.is_empty();
        self.files.check_kept(&Questions { curve: head.questions.curve || is_box, ..head.questions })?;
        let mut engine = Engine::new(Setup::default()).with_listener(progress::listener());
        engine.store_in(&self.out, INTERVAL)?;
        let batch = engine.merge(&sets);
        let status = show(&batch, Method::Screen, Some(&self.out), &self.output, None)?.max(status);
        batch.done.iter().try_for_each(|record| self.files.write(record, &self.output)).map(|()| status)
    }
}
