//! `ulpmap compare`

use std::path::PathBuf;

use clap::Args;

use super::{Output, print};
use crate::error::{Error, Result};
use crate::{report, store};

/// Set the records of several runs side by side, and exit with 1 if outputs differ. It needs no GPU
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap compare results/*12.2-sm_90-default results/*13.0-sm_90-default
  ulpmap compare results/*/ --format csv")]
pub struct Compare {
    /// Folders that `ulpmap sweep` wrote
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Compare {
    pub fn run(self) -> Result<u8> {
        let comparison = store::read_runs(&self.folders)?;
        let ((shared, differing), notes) = (comparison.counts(), report::comparison_notes(&comparison));
        if comparison.runs.len() == 1 {
            return Err(Error::input("this is a single run; name the folder of another too, or use `ulpmap report`"));
        } else if shared == 0 {
            return Err(Error::input(
                "no two of these runs have a function with the same inputs, reference and rounding; sweep with the same \
                 --range and --round, or list the records with `ulpmap report`",
            ));
        } else if self.output.format.is_brief() {
            let changes =
                (differing > 0).then(|| report::variants(comparison.tasks.iter().filter(|task| task.differs())));
            for sheet in [report::runs(&comparison), report::matrix(&comparison)].into_iter().chain(changes) {
                print(&(sheet.render(self.output.format) + "\n"))?;
            }
            self.output.remark(report::MATRIX_KEY)?;
            notes.iter().try_for_each(|note| self.output.remark(note))?;
        } else {
            self.output.table(|_| report::details(&comparison), &notes)?;
        }
        Ok((differing > 0).into())
    }
}
