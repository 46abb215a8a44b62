//! `ulpmap list`

use std::path::PathBuf;

use clap::Args;

use super::Output;
use crate::device::host::Host;
use crate::device::toolkit::{Build, Kernels};
use crate::error::Result;
use crate::float::Rounding;
use crate::report::{Cell, Sheet};
use crate::subject::{Entry, catalogue};

/// List the functions, with their references and where each is available
#[derive(Args)]
pub struct List {
    /// List the toolkits and targets that the functions were compiled for
    #[arg(long)]
    builds: bool,
    /// A catalogue that scripts/build-ptx built, in place of the embedded one
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl List {
    /// Needs no GPU, so that it answers at once.
    pub fn run(self) -> Result<u8> {
        let kernels = Kernels::open(self.kernels.as_deref())?;
        if self.builds {
            return self.output.table(|_| builds(kernels.builds()), &[]).map(|()| 0);
        }
        let (host, entries) = (Host::new(Rounding::Nearest)?, catalogue());
        let oldest = |entry: &Entry| {
            let builds = kernels.builds().iter().filter(|build| build.functions.contains_key(&entry.key()));
            let (toolkit, arch) = builds.map(|build| (build.toolkit, build.arch)).min()?;
            Some(Cell::text(format!("from {toolkit}, {arch}")))
        };
        let sheet = Sheet::default()
            .column("function", entries, |entry| Cell::text(&entry.name))
            .column("reference", entries, |entry| Cell::text(&entry.reference))
            .column("cuda", entries, oldest)
            .column("host", entries, |entry| Cell::text(if host.has(entry) { "present" } else { "absent" }))
            .column("example_slice", entries, |entry| (entry.arity > 1).then(|| Cell::text(entry.example())))
            .dtypes(entries, self.output.format.is_brief(), |entry| entry.dtypes);
        self.output.table(|_| sheet.clone(), &[])?;
        Ok(0)
    }
}

/// A row for each group of targets that have the same code.
fn builds(builds: &[Build]) -> Sheet {
    let targets = |build: &Build| {
        let names: Vec<String> = [build.arch].iter().chain(&build.also).map(ToString::to_string).collect();
        Cell::text(names.join(" "))
    };
    Sheet::default()
        .column("toolkit", builds, |build| Cell::text(build.toolkit))
        .column("mode", builds, |build| Cell::text(build.mode))
        .column("targets", builds, targets)
        .column("code", builds, |build| Cell::text(if build.cubins.is_some() { "machine code" } else { "PTX" }))
        .column("functions", builds, |build| Cell::Count(build.functions.len() as u64))
}
