//! The options that say where a command keeps its results and its checkpoints.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::Session;
use crate::engine::{Engine, Job};
use crate::error::Result;
use crate::store::{Folder, INTERVAL};
use crate::subject::Code;

#[derive(Args)]
pub struct Storage {
    /// Aim for a checkpoint at least this often [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = interval)]
    checkpoint_every: Option<Duration>,
    /// The folder for the records and summary.csv [default: results/<run>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn interval(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("write a number from 0.001 to 86400")
}

impl Storage {
    /// Gives the engine its folder, which is that of its run unless the user chose one. A library is a run of its own.
    /// A session that keeps its results has only a folder that was chosen.
    pub fn open(self, engine: &mut Engine, jobs: &[Job]) -> Result<Option<PathBuf>> {
        if self.out.is_none() && Session::keeps_results() {
            return Ok(None);
        }
        let device = engine.device()?;
        let platform = jobs.first().map(|job| device.platform_of(&job.subject)).transpose()?;
        let is_callable = jobs.first().is_some_and(|job| matches!(job.subject.code, Code::Callable(_)));
        let of_library = platform.as_ref().filter(|platform| platform.library_hash.is_some() || is_callable);
        let folder = self.out.unwrap_or(Folder::usual(of_library.unwrap_or(device.platform())));
        engine.store_in(&folder, self.checkpoint_every.unwrap_or(INTERVAL)).map(|()| Some(folder))
    }
}
