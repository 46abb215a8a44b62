//! `ulpmap report`

use std::path::PathBuf;

use clap::Args;

use super::documented::Bounds;
use super::say;
use crate::compare::{Runs, Starts};
use crate::error::{Error, Result};
use crate::report::Document;
use crate::store;

/// Write the figures, error maps and verdicts of some runs as a page, in HTML or Markdown. It needs no GPU
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap report results/*/ --out report.html
  ulpmap report results/*-fast --out fast-math.md --bounds opencl")]
pub struct Report {
    /// Folders that `ulpmap sweep`, `search` or `check --out` wrote
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The page to write: FILE.html, which needs no other file and no network, or FILE.md
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    bounds: Bounds,
}

impl Report {
    pub fn run(self) -> Result<u8> {
        let (out, extension) = (self.out.display(), self.out.extension().unwrap_or_default().to_ascii_lowercase());
        let is_html = extension == "html" || extension == "htm";
        if !is_html && extension != "md" {
            return Err(Error::input(format!("cannot tell the format of {out}; end its name with .html or .md")));
        } else if self.out.is_dir() {
            return Err(Error::input(format!("{out} is a folder; give --out the name of a file")));
        }
        let documented = self.bounds.open()?;
        let runs = Runs::of(store::read_runs(&self.folders)?, Starts::Anything);
        let document = Document::new(&runs, &documented);
        store::write_page(
            &self.out,
            store::Page::Report,
            &if is_html { document.html() } else { document.markdown() },
        )?;
        say(format_args!("The report is in {out}"));
        Ok(0)
    }
}
