//! Files that the user names: reports, lists and plots. Each replaces only another of its kind.

use std::path::Path;

use super::{Folder, folder_of, is_free, write_atomically};
use crate::error::{Error, Remedy, Result};
use crate::report::{self, Format, PLOT_MARK, TITLES};

#[derive(Clone, Copy, PartialEq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Page {
    Report,
    List,
    Plot,
}

impl Page {
    fn is(self, text: &str) -> bool {
        match self {
            Self::Report => TITLES.iter().any(|title| {
                text.starts_with(&format!("# {title}\n"))
                    || (text.starts_with("<!DOCTYPE html>") && text.contains(&format!("<title>{title}</title>")))
            }),
            Self::List => text.starts_with(&report::listed(&[]).render(Format::Csv)),
            Self::Plot => text.starts_with(PLOT_MARK),
        }
    }

    /// Makes the folder of `path`, and fails if another's file is there.
    pub fn make_room(self, path: &Path) -> Result<()> {
        if !is_free(path, |text| self.is(text)) {
            let name = path.display();
            let error = Error::input(format!("{name} exists, and is not a {self} of ulpmap; move it away"));
            return Err(if self == Self::Report { error.with(Remedy::UseOtherFolder) } else { error });
        }
        Folder::open(folder_of(path)).map(drop)
    }
}

pub fn write_page(path: &Path, page: Page, text: &str) -> Result<()> {
    page.make_room(path)?;
    write_atomically(path, text.as_bytes())
}
