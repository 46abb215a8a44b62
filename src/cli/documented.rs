//! The option that chooses the bounds to set beside stored runs.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::check::Table;
use crate::compare::Documented;
use crate::error::Result;

#[derive(Args)]
pub struct Bounds {
    /// The bounds to show: cuda, opencl, or a CSV file as for `ulpmap check` [default: cuda for runs on a GPU, and
    /// those whose verdicts a run keeps]
    #[arg(long, value_name = "TABLE")]
    bounds: Option<PathBuf>,
}

impl Bounds {
    pub fn open(&self) -> Result<Documented> {
        let table = Table::open(self.bounds.as_deref().unwrap_or(Path::new("cuda")))?;
        Ok(Documented::new(table, self.bounds.is_some()))
    }
}
