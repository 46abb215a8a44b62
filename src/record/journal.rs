//! The checkpoint of one job: a pass of a sweep, or a search.

use std::cell::LazyCell;
use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stamp::Stamp;
use super::{Bench, Checkpoints, Identity, Observer};
use crate::error::Result;
use crate::subject::Subject;

/// A stamp takes a run of the subject, so it is made only if a checkpoint is read or written.
type LazyStamp<'a> = LazyCell<Result<Stamp>, Box<dyn FnOnce() -> Result<Stamp> + 'a>>;

pub struct Journal<'a> {
    observer: &'a dyn Observer,
    pub(super) checkpoints: &'a Checkpoints,
    function: String,
    pub(super) path: PathBuf,
    stamp: LazyStamp<'a>,
    start: Instant,
    /// When a state was last written.
    pub(super) last: Option<Instant>,
}

impl<'a> Journal<'a> {
    /// The journal of a `job`, if the observer keeps checkpoints.
    pub(super) fn new(
        observer: &'a dyn Observer,
        identity: &Identity,
        job: impl Debug,
        stamp: impl FnOnce() -> Result<Stamp> + 'a,
    ) -> Option<Self> {
        let checkpoints = observer.checkpoints()?;
        let (function, path) = (identity.function.clone(), checkpoints.path(identity, job));
        Some(Self {
            observer,
            checkpoints,
            function,
            path,
            stamp: LazyCell::new(Box::new(stamp)),
            start: Instant::now(),
            last: None,
        })
    }

    /// The same for a subject that is not loaded.
    pub fn of(bench: &Bench<'a>, subject: &'a Subject, identity: &Identity, job: impl Debug) -> Option<Self> {
        let (Bench { device, method, .. }, own) = (*bench, identity.clone());
        Self::new(bench.observer, identity, job, move || Stamp::new(&own, method, &*device.load(subject)?))
    }

    pub(super) fn remark(&self, remark: &str) {
        self.observer.remark(&self.function, remark);
    }

    /// The stored state, if there is one of the same build.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let state = self.checkpoints.read(&self.path, &self.stamp.clone()?);
        Ok(state.inspect_err(|error| self.remark(&format!("starting afresh: {error}"))).ok())
    }

    pub(super) fn write(&mut self, state: &impl Serialize) {
        let failure = self.stamp.clone().map_or_else(Some, |stamp| self.checkpoints.write(&self.path, &stamp, state));
        failure.inspect(|error| self.remark(&format!("going on without a new checkpoint: {error}")));
        self.last = Some(Instant::now());
    }

    /// The state to go on from, if any. The user is told which it is.
    pub fn resume<T: DeserializeOwned>(&self) -> Option<T> {
        let state = self.read().inspect_err(|error| self.remark(&format!("starting afresh: {error}"))).ok()?;
        state.inspect(|_| self.remark("going on from a checkpoint"))
    }

    /// Stores `state` every half of an interval. The last state of a long job is always stored, so that a batch does
    /// not repeat it.
    pub fn keep(&mut self, state: &impl Serialize, is_last: bool) {
        if self.last.unwrap_or(self.start).elapsed() >= self.checkpoints.interval / 2
            || (is_last && self.last.is_some())
        {
            self.write(state);
        }
    }
}
