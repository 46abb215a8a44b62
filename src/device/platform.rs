//! Where a subject ran, and how it was built.

use serde::{Deserialize, Serialize};

use super::toolkit::{Release, Target};
use crate::error::{Error, Remedy};
use crate::subject::Mode;

/// The kind of a device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// The host's cores.
    #[default]
    Host,
    /// An NVIDIA GPU.
    Cuda {
        /// The card's architecture, which may be newer than the code's.
        card: Target,
        /// The driver's version.
        driver: Option<String>,
    },
}

/// Where a subject ran, and how it was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StoredPlatform", from = "StoredPlatform")]
pub struct Platform {
    /// The model of the GPU or the CPU.
    pub device: String,
    /// Which of the two it is.
    pub backend: Backend,
    /// The release of CUDA, such as `13.0`, or the libraries that ran, such as `glibc 2.36`.
    pub toolkit: String,
    /// A hash of those libraries, unless there is only the system's libm.
    pub library_hash: Option<String>,
    /// The compiler, if it is known.
    pub compiler: Option<String>,
    /// The PTX target, or the CPU's architecture.
    pub arch: String,
    /// nvcc's floating-point mode.
    pub mode: Mode,
    /// The compiler's flags.
    pub flags: Vec<String>,
}

impl Backend {
    /// How many subjects to measure at once, so that a GPU works while the CPU settles.
    pub(crate) fn overlap(&self) -> usize {
        if *self == Self::Host { 1 } else { 6 }
    }

    /// The points of a search, unless the user gives a budget.
    pub(crate) fn search_samples(&self) -> u64 {
        if *self == Self::Host { 200_000_000 } else { 100_000_000_000 }
    }

    /// The values of each argument in the box that ends a search, which then takes about a second.
    pub(crate) fn box_width(&self) -> u32 {
        if *self == Self::Host { 1 << 13 } else { 1 << 18 }
    }

    /// The most pairs of a bound's domain that a check sweeps, unless the user gives a budget.
    pub(crate) fn check_pairs(&self) -> u64 {
        if *self == Self::Host { 1 << 32 } else { 1 << 38 }
    }

    /// The points of the search for one bound.
    pub(crate) fn check_samples(&self) -> u64 {
        if *self == Self::Host { 1 << 23 } else { 1 << 31 }
    }

    /// A GPU's compute capability, such as `9.0`.
    pub(crate) fn capability(&self) -> Option<String> {
        match self {
            Self::Host => None,
            Self::Cuda { card, .. } => Some(card.capability()),
        }
    }
}

impl Platform {
    /// The error for a function that is not here.
    pub(crate) fn lacks(&self, function: &str) -> Error {
        let library = match self.backend {
            Backend::Host => format!("the host's libm ({})", self.toolkit),
            Backend::Cuda { .. } => format!("CUDA {} for {}", self.toolkit, self.arch),
        };
        Error::input(format!("{library} has no {function}")).with(Remedy::ListFunctions)
    }

    pub(crate) fn toolkit_and_hash(&self) -> String {
        match &self.library_hash {
            Some(hash) => format!("{} ({hash:.8})", self.toolkit),
            None => self.toolkit.clone(),
        }
    }

    /// Whether both are one run: the same device, toolkit, target and mode.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.device, &self.toolkit, &self.arch, self.mode) == (&other.device, &other.toolkit, &other.arch, other.mode)
    }
}

/// The fields of a record, in which the host has no capability.
#[derive(Serialize, Deserialize)]
struct StoredPlatform {
    device: String,
    capability: Option<Release>,
    driver: Option<String>,
    toolkit: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    library_hash: Option<String>,
    compiler: Option<String>,
    arch: String,
    mode: Mode,
    flags: Vec<String>,
}

impl From<Platform> for StoredPlatform {
    fn from(Platform { device, backend, toolkit, library_hash, compiler, arch, mode, flags }: Platform) -> Self {
        let (capability, driver) = match backend {
            Backend::Host => (None, None),
            Backend::Cuda { card, driver } => (Some(Release(card.0 / 10, card.0 % 10)), driver),
        };
        Self { device, capability, driver, toolkit, library_hash, compiler, arch, mode, flags }
    }
}

impl From<StoredPlatform> for Platform {
    fn from(
        StoredPlatform { device, capability, driver, toolkit, library_hash, compiler, arch, mode, flags }: StoredPlatform,
    ) -> Self {
        let card = capability.map(|Release(major, minor)| Target(major.saturating_mul(10).saturating_add(minor)));
        let backend = card.map_or(Backend::Host, |card| Backend::Cuda { card, driver });
        Self { device, backend, toolkit, library_hash, compiler, arch, mode, flags }
    }
}
