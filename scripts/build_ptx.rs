//! Writes the generated files of `ptx/`. `scripts/build-ptx` runs it.

use std::path::PathBuf;

use clap::Parser;
use ulpmap::subject::Nvcc;
use ulpmap::subject::compile::generate;

/// The targets to build for each major release: the oldest of each group that has the same PTX.
fn targets(major: u32) -> Vec<u32> {
    if major < 13 { vec![50, 70, 90] } else { vec![75, 90, 100] }
}

#[derive(Parser)]
struct Options {
    /// A compiler. Give the oldest first.
    #[arg(long, required = true)]
    nvcc: Vec<PathBuf>,
    #[arg(long)]
    out: PathBuf,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let with_targets = |nvcc: Nvcc| (targets(nvcc.release.0), nvcc);
    let toolkits =
        options.nvcc.iter().map(|path| Nvcc::at(path).map(with_targets).map(|(targets, nvcc)| (nvcc, targets)));
    for (name, text) in generate(&toolkits.collect::<Result<Vec<_>, _>>()?)? {
        std::fs::write(options.out.join(name), text)?;
    }
    Ok(())
}
