//! Devices: they run a subject into buffers, and screen those where they are.

mod binding;
mod counts;
#[cfg(feature = "cuda")]
pub mod cuda;
mod dependence;
mod differences;
mod elementwise;
pub mod host;
pub mod launches;
mod pairs;
mod platform;
pub mod rank;
mod screen;
mod setup;
mod survey;
// Without the internals, nothing compiles the catalogue.
#[cfg_attr(not(feature = "internals"), allow(dead_code))]
pub mod toolkit;

pub use binding::Binding;
pub use counts::{BUCKETS, Counts, First, Key};
pub use dependence::Dependence;
pub use differences::{Closer, Differences, Pair};
pub use pairs::{PairScreen, PairsScreened, PatchOrder, PatchSummary, WIDEST};
pub use platform::{Backend, Platform};
pub use screen::{BLOCK, Block, Flagged, Probe, Probed, Screen, Screened, Skimmed, Summary};
pub use setup::{Place, Setup};
pub use survey::{Course, Look, MISMATCHED, Question, Relief, SUMS, Surveyed, quantised, quantum};

use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::exact::Expr;
use crate::float::{Dtype, Input, Rules, Span, canonical};
use crate::subject::{Entry, Subject};

/// A signalling NaN that no arithmetic gives. An output that still has these bits, or as many of the low ones as it has,
/// may not have been written.
const UNWRITTEN: u32 = 0x7fa5_c3e1;

/// A GPU with one build of the catalogue, or the host with its libm.
pub trait Device: Send + Sync {
    fn platform(&self) -> &Platform;

    /// The platform as it applies to one subject: the user's code brings its compiler and flags.
    fn platform_of(&self, subject: &Subject) -> Result<Platform>;

    /// Whether the subject is a function of the catalogue that is not here.
    fn lacks(&self, subject: &Subject) -> bool;

    /// Why the device cannot measure the subject, if it cannot.
    fn obstacle(&self, subject: &Subject) -> Option<Error>;

    fn load(&self, subject: &Subject) -> Result<Loaded<'_>>;

    /// The double-precision counterpart of a function at these arguments, if the device has one.
    fn double(&self, entry: &Entry, arguments: [f64; 4]) -> Result<Option<f64>>;

    /// Gives back the memory that it keeps for the next job.
    fn rest(&self) {}

    /// For the benchmark: the time for which a GPU has been held for kernels and transfers.
    #[cfg(feature = "internals")]
    fn busy(&self) -> std::time::Duration {
        Default::default()
    }
}

/// A subject that is ready to run.
#[cfg_attr(feature = "cuda", expect(clippy::large_enum_variant, reason = "a job has one"))]
pub enum Loaded<'a> {
    Host(host::HostSubject<'a>),
    #[cfg(feature = "cuda")]
    Cuda(Box<cuda::GpuSubject<'a>>),
}

/// Evaluates `$body` with the subject of whichever device has it.
macro_rules! on_its_device {
    ($loaded:expr, |$subject:ident| $body:expr) => {
        match $loaded {
            Loaded::Host($subject) => $body,
            #[cfg(feature = "cuda")]
            Loaded::Cuda(boxed) => {
                let $subject = boxed.as_ref();
                $body
            }
        }
    };
}

impl Loaded<'_> {
    /// A hash of the code that runs, if that is known.
    pub fn fingerprint(&self) -> Option<String> {
        on_its_device!(self, |subject| subject.fingerprint.clone())
    }

    /// The outputs for spans of floats, one after another. Each span lies within an aligned [`BLOCK`].
    pub fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        let outputs = on_its_device!(self, |subject| subject.outputs(spans))?;
        if self.binding().dtypes.output != Dtype::F32 {
            let inputs = spans.iter().flat_map(|span| span.first..=span.last).map(Input::from);
            self.binding().confirm_outputs(inputs.zip(outputs.iter().copied()))?;
        }
        Ok(outputs)
    }

    pub fn binding(&self) -> Binding {
        on_its_device!(self, |subject| subject.binding)
    }

    /// The outputs at some inputs, each among the neighbours that it has in a sweep.
    pub fn outputs_at(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        if self.binding().array > 1 { self.replay(inputs) } else { self.side_by_side(inputs) }
    }

    fn side_by_side(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        let outputs = on_its_device!(self, |subject| subject.side_by_side(inputs))?;
        self.binding().confirm_outputs(inputs.iter().copied().zip(outputs.iter().copied())).map(|()| outputs)
    }

    /// The same, from two runs that must agree. This serves every call whose output no screen sees, so that a subject
    /// cannot go wrong there unnoticed.
    pub fn replay(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        let (binding, mut outputs) = (self.binding(), Vec::with_capacity(inputs.len()));
        let groups: Vec<&[Input]> = inputs.chunk_by(|&a, &b| binding.place_of(a).0 == binding.place_of(b).0).collect();
        for groups in groups.chunks((BLOCK / 2 / binding.array) as usize) {
            let arrays: Vec<Input> = groups.iter().flat_map(|group| binding.array_of(group[0])).collect();
            let both = self.side_by_side(&arrays.repeat(2))?;
            let (first, second) = both.split_at(arrays.len());
            if let Some(index) = first_difference(first, second) {
                return Err(Error::not_repeatable(arrays[index].written_as(binding.dtypes.input)));
            }
            for (group, array) in groups.iter().zip(first.chunks(binding.array as usize)) {
                outputs.extend(group.iter().map(|&input| array[binding.place_of(input).1]));
            }
        }
        Ok(outputs)
    }

    /// What a trial shows an output to depend on, besides its input. Code in a worker was tried when it was loaded. Any
    /// other is tried only on inputs of `domain`, since a fault there would end all work.
    pub fn dependence(&self, domain: &Domain) -> Result<Vec<Dependence>> {
        match self {
            Self::Host(subject) if subject.fingerprint.is_some() => return Ok(subject.dependence.clone()),
            _ if self.binding().array == 1 => return Ok(Vec::new()),
            _ => {}
        }
        let trial = dependence::Trial::new(self.binding(), domain);
        let [usual, mixed] = [&trial.usual, &trial.mixed].map(|inputs| self.side_by_side(inputs));
        Ok(Vec::from_iter(trial.shows_neighbours(&usual?, &mixed?).then_some(Dependence::Neighbours)))
    }

    /// What judges its outputs in a sweep.
    pub fn screen(&self) -> &dyn Screen {
        on_its_device!(self, |subject| subject)
    }

    /// What judges them in the sweep of a box.
    pub fn pair_screen(&self) -> &dyn PairScreen {
        on_its_device!(self, |subject| subject)
    }

    /// What ranks its outputs in a search.
    pub fn ranker(&self, reference: &Expr, rules: Rules) -> Result<Box<dyn rank::Ranker + '_>> {
        on_its_device!(self, |subject| Ok(Box::new(subject.ranker(reference, rules)?)))
    }
}

/// The first place at which two runs gave other outputs. All NaNs are equal.
fn first_difference(ours: &[f32], theirs: &[f32]) -> Option<usize> {
    ours.iter().zip(theirs).position(|(&ours, &theirs)| canonical(ours) != canonical(theirs))
}
