//! CUDA toolkits and what they compile. Nothing here needs a GPU.

#[cfg(feature = "internals")]
pub mod compile;
pub mod doubles;
mod kernels;
mod nvcc;
pub mod ptx;

use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use kernels::{Build, Choice, Kernels};
pub use nvcc::Nvcc;

use crate::error::{Error, Result};

/// The text of a file of `ptx/generated/`.
macro_rules! generated {
    ($file:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/generated/", $file))
    };
}
pub(crate) use generated;

/// A release of CUDA, such as 13.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display)]
#[display("{_0}.{_1}")]
#[serde(into = "String", try_from = "String")]
pub struct Release(pub u32, pub u32);

crate::float::stored_as_text!(Release);

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        (text.split_once('.').and_then(|(major, minor)| Some(Self(major.parse().ok()?, minor.parse().ok()?))))
            .ok_or_else(|| format!("'{text}' is not a CUDA release, such as 13.0"))
    }
}

/// An architecture of GPUs, such as sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display)]
#[display("sm_{_0}")]
pub struct Target(pub u32);

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        (text.to_lowercase().trim_start_matches("sm_").parse().map(Self))
            .map_err(|_| format!("'{text}' is not a target, such as sm_90"))
    }
}

impl Target {
    /// The compute capability, such as `9.0`.
    pub(crate) fn capability(self) -> String {
        format!("{}.{}", self.0 / 10, self.0 % 10)
    }

    /// Whether a card of this architecture runs machine code for `built`. NVIDIA promises that for a later card of the
    /// same generation, unless either is a Tegra chip.
    pub fn runs_cubin_of(self, built: Self) -> bool {
        const TEGRA: [u32; 6] = [53, 62, 72, 87, 101, 110];
        let has_tegra = TEGRA.contains(&self.0) || TEGRA.contains(&built.0);
        self == built || (built < self && built.0 / 10 == self.0 / 10 && !has_tegra)
    }
}

/// Runs a compiler, with no shell, and gives its standard output. Its failure is bad input, with its message.
pub fn run(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).to_owned();
    let output = command.output().map_err(|cause| Error::file("run", &program, cause))?;
    let [printed, message] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    match output.status.success() {
        true => Ok(printed),
        false => {
            // Beside a message, the standard output is only the trace that was asked for.
            let cause = if message.trim().is_empty() { printed } else { message };
            Err(Error::input(format!("{} failed:\n{}", program.display(), cause.trim_end())))
        }
    }
}
