//! Running compilers: any, and nvcc in particular.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use super::Release;
use crate::error::{Error, Result};

/// The CUDA sources, which are written to a temporary folder for nvcc.
const SOURCES: [(&str, &str); 4] = [
    ("subjects.cuh", include_str!("../../ptx/subjects.cuh")),
    ("loop.cuh", include_str!("../../ptx/loop.cuh")),
    ("loop.cu", include_str!("../../ptx/loop.cu")),
    ("screen.cu", include_str!("../../ptx/screen.cu")),
];

/// A short hash that names some code.
pub fn fingerprint(code: &[u8]) -> String {
    Sha256::digest(code)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Runs a compiler, with no shell, and gives its standard output. Its failure is bad input, with its own message.
pub fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).to_owned();
    let output = command.output().map_err(|cause| Error::file("run", &program, cause))?;
    let [printed, message] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    match output.status.success() {
        true => Ok(printed),
        false => Err(Error::input(format!("{} failed:\n{}", program.display(), (printed + &message).trim_end()))),
    }
}

/// One installation of nvcc.
pub struct Nvcc {
    path: PathBuf,
    pub release: Release,
    /// The full version, such as 13.0.88.
    pub version: String,
}

impl Nvcc {
    pub fn at(path: &Path) -> Result<Self> {
        let banner = run(Command::new(path).arg("--version"))?;
        let versions = banner.split_once("release ").and_then(|(_, rest)| rest.lines().next()?.split_once(", V"));
        let (release, version) = versions.ok_or_else(|| Error::input(format!("{} is not nvcc", path.display())))?;
        Ok(Self { path: path.into(), release: release.parse().map_err(Error::input)?, version: version.into() })
    }

    /// Compiles `source`, which may include the project's headers, and gives the output file's contents.
    pub fn compile(&self, source: &str, arch: u32, flags: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
        let failed = |cause| Error::file("compile in", &std::env::temp_dir(), cause);
        let folder = tempfile::tempdir().map_err(failed)?;
        let [input, output] = ["subject.cu", "output"].map(|name| folder.path().join(name));
        SOURCES.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text)).map_err(failed)?;
        std::fs::write(&input, source).map_err(failed)?;
        run(Command::new(&self.path).arg(format!("-arch=sm_{arch}")).args(flags).arg(&input).arg("-o").arg(&output))?;
        std::fs::read(output).map_err(failed)
    }
}
