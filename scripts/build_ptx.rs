//! Compiles the catalogue, for `ptx/generated/` or for `--kernels`. `scripts/build-ptx` runs it.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ulpmap::internals::device::toolkit::Nvcc;
use ulpmap::internals::device::toolkit::compile::{Toolkit, catalogue_files, program_files};
use ulpmap::internals::store::{Folder, is_free, write_atomically};
use ulpmap::{Error, ErrorKind, Mode, Result, Target};

/// In the shipped toolkits, the targets whose PTX differs from that of the target before. `--check-groups` proves it.
const GROUP_STARTS: [u32; 9] = [50, 53, 70, 75, 80, 86, 89, 90, 100];

/// Compile the catalogue with any CUDA toolkit, for `ulpmap --kernels DIR`. It needs no GPU
#[derive(Parser)]
#[command(name = "scripts/build-ptx", bin_name = "scripts/build-ptx")]
struct Options {
    /// A compiler; repeat it for several, the oldest first
    #[arg(long, required = true, value_name = "PATH")]
    nvcc: Vec<PathBuf>,
    /// The targets, such as sm_90 [default: all that the compiler knows; with --cubin, enough for every card]
    #[arg(long, value_delimiter = ',', value_name = "TARGET")]
    arch: Vec<Target>,
    #[arg(long, value_enum, value_delimiter = ',', default_values_t = Mode::ALL)]
    mode: Vec<Mode>,
    /// Also write machine code, which a driver that is older than the toolkit needs
    #[arg(long)]
    cubin: bool,
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write the files of ptx/generated/: ulpmap's kernels too, and one target of each known group.
    #[arg(long, hide = true, conflicts_with_all = ["arch", "mode", "cubin"])]
    shipped: bool,
}

impl Options {
    fn toolkit(&self, nvcc: Nvcc) -> Result<Toolkit> {
        let mut targets = nvcc.targets()?;
        if let Some(unknown) = self.arch.iter().find(|arch| !targets.contains(arch)) {
            let known: Vec<String> = targets.iter().map(Target::to_string).collect();
            return Err(Error::new(
                ErrorKind::Input,
                format!("CUDA {} has no {unknown}; it has {}", nvcc.release, known.join(" ")),
            ));
        }
        if !self.arch.is_empty() {
            targets.retain(|arch| self.arch.contains(arch));
        } else if self.cubin {
            let all = std::mem::take(&mut targets);
            for arch in all {
                if !targets.iter().any(|&built| arch.runs_cubin_of(built)) {
                    targets.push(arch);
                }
            }
        }
        let groups = targets.chunk_by(|_, next| self.shipped && !GROUP_STARTS.contains(&next.0));
        Ok(Toolkit { nvcc, groups: groups.map(Vec::from).collect() })
    }

    fn run(&self) -> Result<()> {
        let toolkits: Vec<_> = self.nvcc.iter().map(|path| self.toolkit(Nvcc::at(path)?)).collect::<Result<_>>()?;
        let folder = Folder::open(&self.out)?;
        let is_ours = |(name, start): (&str, &str)| is_free(&self.out.join(name), |text| text.starts_with(start));
        if ![("index.json", "[\n{\"toolkit\":"), ("subjects.ptx", "//# ")].into_iter().all(is_ours) {
            let message =
                format!("{} has an index.json or a subjects.ptx that ulpmap did not write", self.out.display());
            return Err(Error::new(ErrorKind::Input, message));
        }
        let mut files = catalogue_files(&toolkits, &self.mode, self.cubin)?;
        if self.shipped {
            files.extend(program_files(&toolkits)?);
        }
        // The index comes last, so that it never names a file that is not there yet.
        let (index, rest): (Vec<_>, Vec<_>) = files.iter().partition(|(name, _)| *name == "index.json");
        rest.iter().chain(&index).try_for_each(|(name, contents)| write_atomically(&folder.path().join(name), contents))
    }
}

fn main() -> ExitCode {
    ExitCode::from(Options::parse().run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            if error.kind() == ErrorKind::Input { 2 } else { 3 }
        },
        |()| 0,
    ))
}
