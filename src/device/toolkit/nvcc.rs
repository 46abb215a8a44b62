//! Finding an nvcc that suits a card and its driver, and running it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Release, Target, run};
use crate::device::launches;
use crate::error::{Error, Remedy, Result};
use crate::subject::{Expression, Mode, Subject};

macro_rules! sources {
    ($($file:literal)*) => {
        &[$(($file, include_str!(concat!("../../../ptx/source/", $file)))),*]
    };
}

/// The CUDA sources, which are written to a temporary folder for nvcc.
const SOURCES: &[(&str, &str)] = sources!(
    "buffered.cu" "course.cuh" "diff.cu" "draw.cu" "dtype.cuh" "estimate.cuh" "evaluate.cu" "loop.cu" "loop.cuh"
    "pairs.cu" "patches.cuh" "piece.cuh" "pointwise.cu" "region.cuh" "rules.cuh" "screen.cu" "search.cu" "sift.cu"
    "sift.cuh" "skim.cu" "stored_pairs.cu" "subjects.cuh" "survey.cu" "typed.cuh"
);

/// The variables through which nvcc takes flags. They are cleared, since a record must show every flag.
const HIDDEN_FLAGS: [&str; 6] =
    ["NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "CUDAFE_FLAGS", "NVVM_FLAGS", "PTXAS_FLAGS", "OCG_FLAGS"];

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
        let banner = run(Command::new(path).arg("--version")).map_err(|error| Error::input(error.to_string()))?;
        let versions = banner.split_once("release ").and_then(|(_, rest)| rest.lines().next()?.split_once(", V"));
        let (release, version) = versions.ok_or_else(|| Error::input(format!("{} is not nvcc", path.display())))?;
        Ok(Self { path: path.into(), release: release.parse().map_err(Error::input)?, version: version.into() })
    }

    /// The places where an nvcc may be: on the PATH, in `$CUDA_HOME`, under `/usr/local`, and in the folder `.cuda`.
    pub fn usual_places() -> Vec<PathBuf> {
        let newest_first = |folder: &str, prefix: &str| {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            let homes = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
            homes.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter().rev()
        };
        let homes = std::env::var_os("CUDA_HOME").map(PathBuf::from).into_iter().chain(["/usr/local/cuda".into()]);
        let homes = homes.chain(newest_first("/usr/local", "cuda-")).chain(newest_first(".cuda", ""));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain(homes.map(|home| home.join("bin")));
        folders.map(|folder| folder.join("nvcc")).filter(|nvcc| nvcc.is_file()).collect()
    }

    /// The first nvcc at one of `places` whose machine code this card and a driver for CUDA `driver` run.
    pub fn find(places: &[PathBuf], card: Target, driver: Release) -> Result<Self> {
        let mut faults = Vec::new();
        for place in places {
            match Self::at(place).and_then(|nvcc| nvcc.suiting(card, driver)) {
                Ok(nvcc) => return Ok(nvcc),
                Err(fault) => faults.push(fault),
            }
        }
        let advised = match card.0 {
            ..75 => Release(12, 2),
            _ if driver.0 >= 13 => Release(13, 0),
            75..=90 => Release(12, 2),
            _ => Release(12, 9),
        };
        let error = faults.into_iter().next().unwrap_or(Error::system("an expression needs nvcc on a GPU"));
        Err(error.with(Remedy::UseNvcc(advised.to_string())))
    }

    fn suiting(self, card: Target, driver: Release) -> Result<Self> {
        let name = format!("{}, of CUDA {},", self.path.display(), self.release);
        if self.release.0 > driver.0 {
            Err(Error::input(format!("{name} is too new for the driver, which supports CUDA {driver}")))
        } else if !self.targets()?.contains(&card) {
            Err(Error::input(format!("{name} does not compile for this card, which is {card}")))
        } else {
            Ok(self)
        }
    }

    /// The targets that the compiler knows, from sm_50 on, in order.
    pub fn targets(&self) -> Result<Vec<Target>> {
        let listed = run(self.command().arg("--list-gpu-code"))?;
        let targets = listed.split_whitespace().filter_map(|word| word.parse().ok());
        Ok(targets.filter(|&target| target >= Target(50)).collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        HIDDEN_FLAGS.iter().for_each(|variable| _ = command.env_remove(variable));
        command
    }

    /// Compiles `source`, which may include the files of `ptx/source/`, and gives the output file's contents.
    pub fn compile(&self, source: &str, arch: Target, flags: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
        let failed = |cause| Error::file("compile in", &std::env::temp_dir(), cause);
        let (folder, header) = (tempfile::tempdir().map_err(failed)?, launches::header());
        for (name, text) in SOURCES.iter().chain(&[("abi.cuh", &*header), ("subject.cu", source)]) {
            std::fs::write(folder.path().join(name), text).map_err(failed)?;
        }
        let [input, output] = ["subject.cu", "output"].map(|name| folder.path().join(name));
        run(self.command().arg(format!("-arch={arch}")).args(flags).arg(&input).arg("-o").arg(&output))?;
        std::fs::read(output).map_err(failed)
    }

    /// Machine code of the user's expression, in the kernels of the file `kernels` unless it calls one of its own.
    pub fn cubin(
        &self,
        expression: &Expression,
        subject: &Subject,
        kernels: Option<&str>,
        card: Target,
        mode: Mode,
    ) -> Result<Vec<u8>> {
        let ours = kernels.map(|file| format!("#define ULPMAP_EXPRESSION\n#include \"{file}\"\n"));
        let source = ours.unwrap_or_default() + &expression.cuda_source(subject);
        // Internal names hold a hash of the source's path. With a fixed one, the same code has the same fingerprint.
        let flags = ["-cubin", "-std=c++17", "-Xcicc", "--orig_src_path_name=subject.cu"];
        self.compile(&source, card, flags.map(String::from).into_iter().chain(expression.cuda_flags(mode)))
    }
}
