//! `ulpmap list`

use clap::Args;

use super::Output;
use crate::device::host::Host;
use crate::error::Result;
use crate::float::Rounding;
use crate::report::{Cell, Sheet};
use crate::subject::{Entry, Kernels, catalogue};

/// List the functions, with their references and where each is available
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    output: Output,
}

impl List {
    /// Needs no GPU, so that it answers at once.
    pub fn run(self) -> Result<u8> {
        let (host, kernels, entries) = (Host::new(Rounding::Nearest)?, Kernels::embedded(), catalogue());
        let oldest = |entry: &Entry| {
            let builds = kernels.builds().iter().filter(|build| build.functions.contains_key(&entry.name));
            let (toolkit, arch) = builds.map(|build| (build.toolkit, build.arch)).min()?;
            Some(Cell::text(format!("from {toolkit}, sm_{arch}")))
        };
        let sheet = Sheet::default()
            .column("function", entries, |entry| Cell::text(&entry.name))
            .column("reference", entries, |entry| Cell::text(&entry.reference))
            .column("cuda", entries, oldest)
            .column("host", entries, |entry| Cell::text(if host.has_entry(entry) { "present" } else { "absent" }))
            .column("example_slice", entries, |entry| (entry.arity > 1).then(|| Cell::text(entry.example())));
        self.output.table(&sheet, &[])?;
        Ok(0)
    }
}
