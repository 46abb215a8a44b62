//! The options that say where a command keeps its results and its checkpoints.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::device::Platform;
use crate::error::Result;
use crate::record::{Checkpoints, Folder, INTERVAL};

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
    /// The folder of a run on this platform, and the checkpoints in it.
    pub fn open(&self, platform: &Platform) -> Result<(Folder, Checkpoints)> {
        let folder =
            Folder::open(&self.out.clone().unwrap_or_else(|| Path::new("results").join(Folder::name(platform))))?;
        let checkpoints = Checkpoints::new(folder.path(), self.checkpoint_every.unwrap_or(INTERVAL));
        Ok((folder, checkpoints))
    }
}
