//! Running compilers: any, and nvcc in particular.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use super::Release;
use crate::error::{Error, Result};

/// The CUDA sources that others include, which are written to a temporary folder for nvcc.
const SOURCES: &[(&str, &str)] = &[
    ("region.cuh", include_str!("../../ptx/region.cuh")),
    ("draw.cu", include_str!("../../ptx/draw.cu")),
    ("subjects.cuh", include_str!("../../ptx/subjects.cuh")),
    ("loop.cuh", include_str!("../../ptx/loop.cuh")),
    ("loop.cu", include_str!("../../ptx/loop.cu")),
    ("piece.cuh", include_str!("../../ptx/piece.cuh")),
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
#[derive(Clone, Debug)]
pub struct Nvcc {
    pub(super) path: PathBuf,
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

    /// The nvcc at `path`, or else the first on the PATH, in `$CUDA_HOME`, in `/usr/local/cuda`, or from
    /// `scripts/get-cuda` in the current folder.
    pub fn find(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path {
            return Self::at(path).map_err(|error| Error::input(format!("--nvcc: {error}")));
        }
        let mut fetched: Vec<PathBuf> =
            std::fs::read_dir(".cuda").into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        fetched.sort();
        let homes = std::env::var_os("CUDA_HOME").map(PathBuf::from).into_iter().chain(["/usr/local/cuda".into()]);
        let homes = homes.chain(fetched.into_iter().rev()).map(|home| home.join("bin/nvcc"));
        [PathBuf::from("nvcc")].into_iter().chain(homes).find_map(|path| Self::at(&path).ok()).ok_or_else(|| {
            Error::system(
                "--expr needs nvcc on a GPU; put it on the PATH, name it with --nvcc, or run scripts/get-cuda 13.0",
            )
        })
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
