//! Devices: they run a subject and screen its outputs where they arise.

mod counts;
#[cfg(feature = "cuda")]
pub mod cuda;
mod differences;
pub mod host;
pub mod sample;

use serde::{Deserialize, Serialize};

pub use counts::{BUCKETS, Counts, First};
pub use differences::{Closer, Differences, Pair};

use crate::enclosure::{Enclosure, Skim};
use crate::error::{Error, Result};
use crate::exact::Bounds;
use crate::float::{Rules, Span};
use crate::subject::{Entry, Mode, Subject};

/// Work is cut at the multiples of this many inputs.
pub const BLOCK: u32 = 1 << 16;

/// Where a subject ran, and how it was built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Platform {
    /// The model of the GPU or the CPU.
    pub device: String,
    /// The GPU's compute capability, which may be above the target's.
    pub capability: Option<String>,
    pub driver: Option<String>,
    /// The release of CUDA, such as `13.0`, or the libm, such as `glibc 2.36`.
    pub toolkit: String,
    pub compiler: Option<String>,
    /// The PTX target, or the CPU's architecture.
    pub arch: String,
    pub mode: Mode,
    pub flags: Vec<String>,
}

impl Platform {
    /// The math library, as a message names it.
    pub fn library(&self) -> String {
        match self.capability {
            Some(_) => format!("CUDA {} for {}", self.toolkit, self.arch),
            None => format!("the host's libm ({})", self.toolkit),
        }
    }

    /// The error for a function that the user named, and that is not here.
    pub fn lacks(&self, function: &str) -> Error {
        Error::input(format!("{} has no {function}; `ulpmap list` shows where it is available", self.library()))
    }
}

/// A GPU with one build of the catalogue, or the host with its libm.
pub trait Device: Sync {
    fn platform(&self) -> &Platform;

    /// The platform as it applies to one subject: the user's own code brings its own compiler and flags.
    fn platform_of(&self, _: &Subject) -> Platform {
        self.platform().clone()
    }

    /// Whether the device has the subject at all.
    fn has(&self, subject: &Subject) -> bool;

    fn load(&self, subject: &Subject) -> Result<Box<dyn Runner + '_>>;

    /// Why the subject cannot be searched here, although the device has it.
    fn bars_search(&self, _: &Subject) -> Option<&'static str> {
        None
    }

    /// Loads a subject whose arguments are all free, for a search.
    fn sampler(&self, subject: &Subject, rules: Rules) -> Result<Box<dyn sample::Sampler + '_>>;

    /// The double-precision counterpart of a function at these arguments, if the device has one.
    fn double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>>;

    /// How many subjects to sweep at once, so that the device works while the CPU settles.
    fn overlap(&self) -> usize;
}

/// A subject, loaded on a device. Every span lies within one aligned [`BLOCK`], and within one piece.
///
/// [`Runner::probe`] and [`Runner::screen`] finish as long a prefix of their work as suits the device, never an empty
/// one. So a full buffer of calls is drained, and nothing is cut off.
pub trait Runner: Send + Sync {
    /// A hash of the code that runs, if that is known.
    fn fingerprint(&self) -> Option<String>;

    /// The outputs for all the spans, one after another.
    fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>>;

    /// For each probe of a prefix, the digest of the outputs if all are as expected.
    fn probe(&self, probes: &[Probe]) -> Result<Vec<Option<u64>>>;

    /// For each whole block, a head and a tail that were skimmed, if the device does that apart from [`Runner::screen`].
    fn skim(&self, _: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        Ok(vec![[None; 2]; blocks.len()])
    }

    fn screen(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened>;

    /// v and the radius, as [`Runner::screen`] computes them, at each input of the piece with the given index.
    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>>;

    /// The runner as a GPU's, so that a diff of two can stay on the device.
    #[cfg(feature = "cuda")]
    fn on_gpu(&self) -> Option<&cuda::CudaRunner<'_>> {
        None
    }
}

/// Inputs whose outputs need only be compared with a pattern.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub span: Span,
    /// The first canonical output, and the stride. With none, any output is as expected.
    pub expected: Option<(u32, u32)>,
}

/// Inputs to screen.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub span: Span,
    /// The index of their piece.
    pub piece: usize,
    /// An input whose error may reach this is returned as a call, even if it is not close.
    pub floor: f64,
}

/// Whole tiles that were all skimmed.
#[derive(Clone, Copy, Debug)]
pub struct Skimmed {
    pub span: Span,
    pub digest: u64,
    pub skim: Skim,
}

/// What the screen found in one block, apart from its close calls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// Over all the inputs.
    pub digest: u64,
    /// Bounds on the largest error, before `Piece::widen`, if the metric is defined anywhere.
    pub error: Option<Bounds>,
    pub misrounded: u32,
}

/// An output that leaves the device.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub input: u32,
    pub output: f32,
    /// The index of its block.
    pub block: usize,
    /// Bounds on its error, before `Piece::widen`. A close call has none.
    pub error: Option<Bounds>,
}

/// The result of screening a prefix of some blocks.
#[derive(Clone, Debug, Default)]
pub struct Screened {
    /// One for each block of the prefix.
    pub summaries: Vec<Summary>,
    /// Over the inputs that are not close calls.
    pub counts: Counts,
    /// In no particular order.
    pub calls: Vec<Call>,
}
