//! The engine: it owns the device, the enclosures, the checkpoints, progress and cancellation, and runs jobs.

mod ahead;
mod batch;
mod boxes;
mod check;
mod diff;
mod job;
mod journal;
mod measure;
mod shards;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use batch::{Batch, Failure};
pub use check::Means;
pub use job::Job;
pub use measure::Measurement;

use self::ahead::Ahead;
use crate::device::{Device, Place, Setup};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Record;
use crate::store::{Checkpoints, Folder, Proofs};
use crate::subject::Code;

/// What an engine tells its listener. Work is counted in inputs, or for a search in points or milliseconds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A batch with this much work starts.
    Started(u64),
    /// The subject with this name is begun.
    Measuring(&'a str),
    /// This much more work is done.
    Advanced(u64),
    /// The screen cannot decide about so many inputs of a subject, and MPFR will need about this long for them.
    Forecast(&'a str, u64, Duration),
    /// Something that a user should know.
    Remark(&'a str),
    /// The batch has ended.
    Finished,
}

/// Runs jobs on one device. Any thread may use it.
pub struct Engine {
    setup: Setup,
    device: OnceLock<Result<Arc<dyn Device>>>,
    /// Whether a GPU stays open for later engines.
    shares_device: bool,
    listener: Box<dyn Fn(Event) + Send + Sync>,
    is_cancelled: Arc<AtomicBool>,
    folder: Option<Folder>,
    checkpoints: Option<Checkpoints>,
    proofs: Option<Arc<Proofs>>,
    ahead: Option<Arc<Ahead>>,
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some(Ok(device)) = self.device.get().filter(|_| self.shares_device) {
            device.rest();
        }
    }
}

impl Engine {
    /// The device is opened when it is first needed. Nothing is stored, unless [`Engine::store_in`] says where.
    pub fn new(setup: Setup) -> Self {
        let (device, is_cancelled, folder, checkpoints, proofs, ahead) = Default::default();
        Self {
            setup,
            device,
            shares_device: false,
            listener: Box::new(|_| {}),
            is_cancelled,
            folder,
            checkpoints,
            proofs,
            ahead,
        }
    }

    /// Has `listener` told of the progress, from any thread.
    pub fn with_listener(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.listener = Box::new(listener);
        self
    }

    /// The engine of a command within another program, which sets `cancelled`, and may share a GPU among its commands.
    pub(crate) fn within(mut self, cancelled: Arc<AtomicBool>, shares_device: bool) -> Self {
        (self.is_cancelled, self.shares_device) = (cancelled, shares_device);
        self
    }

    /// Stores each record in `folder`, and a checkpoint of long work about every `interval`. The same job goes on from
    /// its checkpoint.
    pub fn store_in(&mut self, folder: &Path, interval: Duration) -> Result<()> {
        (self.folder, self.checkpoints) = (Some(Folder::open(folder)?), Some(Checkpoints::new(folder, interval)));
        Ok(())
    }

    /// Measures a subject: one of a single argument on every input of the job's domain, and any other by a search,
    /// unless the job [is a box](Job::is_box).
    pub fn run(&self, job: &Job) -> Result<Record> {
        let Batch { mut done, mut failures } = self.run_all(std::slice::from_ref(job));
        failures.pop().map_or_else(|| Ok(done.remove(0)), |failure| Err(failure.error))
    }

    /// Ends the jobs that are running, and all later ones, with an error of the kind [`ErrorKind::Cancelled`]. A sweep
    /// notices once it has its enclosure.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.setup
    }

    #[doc(hidden)]
    pub fn device(&self) -> Result<&dyn Device> {
        self.device
            .get_or_init(|| if self.shares_device { self.setup.open_for_good() } else { self.setup.open() })
            .as_deref()
            .map_err(Error::clone)
    }

    /// Keeps checkpoints in `folder`, and no record.
    pub(crate) fn checkpoint_in(&mut self, folder: &Path, interval: Duration) {
        self.checkpoints = Some(Checkpoints::new(folder, interval));
    }

    /// Keeps enclosures in `folder`, and takes them from there.
    pub(crate) fn keep_proofs_in(&mut self, folder: &Path) {
        self.proofs = Some(Proofs::new(folder).into());
    }

    /// Starts to prove the enclosures of `jobs`, so that the cores need not wait for a GPU. The host has none to spare.
    pub(crate) fn prove_ahead(&mut self, jobs: &[Job]) -> Result<()> {
        let rounding = self.setup.rounding;
        let key = |job: &Job| {
            Ok((job.subject.reference(rounding)?, job.domain.x().clone(), job.subject.rounding_under(rounding)))
        };
        if self.setup.place() != Place::Host {
            let may_run = |job: &&Job| job.is_screened() && job.subject.entry().is_none_or(|entry| entry.is_in_cuda());
            self.ahead =
                Ahead::start(jobs.iter().filter(may_run).map(key).collect::<Result<_>>()?, self.proofs.clone());
        }
        Ok(())
    }

    /// Refuses the first of `jobs` that cannot run. If they `may_be_absent`, those of functions that the device lacks
    /// are taken out instead, and their names are given.
    pub(crate) fn admit(&self, jobs: &mut Vec<Job>, may_be_absent: bool) -> Result<Vec<String>> {
        let device = self.device()?;
        let is_absent = |job: &mut Job| may_be_absent && device.lacks(&job.subject);
        let absent = jobs.extract_if(.., is_absent).map(|job| job.subject.title()).collect();
        jobs.iter().try_for_each(|job| self.identify(job).and_then(|_| self.try_out(job)))?;
        Ok(absent)
    }

    /// Refuses a callable that does not take and give arrays as it must.
    fn try_out(&self, job: &Job) -> Result<()> {
        if !matches!(job.subject.code, Code::Callable(_)) {
            return Ok(());
        }
        self.device()?
            .load(&job.subject)?
            .confirm_elementwise(&job.domain)
            .map_err(|error| error.at(job.subject.title()))
    }

    /// Reports work, and fails once the engine is cancelled.
    fn advance(&self, work: u64) -> Result<()> {
        if self.is_cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        (self.listener)(Event::Advanced(work));
        Ok(())
    }

    fn remark(&self, remark: impl std::fmt::Display) {
        (self.listener)(Event::Remark(&remark.to_string()));
    }
}
