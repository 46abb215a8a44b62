//! Checkpoints of work other than a sweep, whose state is its own.

use std::cell::OnceCell;
use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stamp::Stamp;
use super::{Bench, Checkpoints, Identity};
use crate::error::Result;
use crate::subject::Subject;

/// The checkpoint of one job. A job that ends in half an interval writes none.
pub struct Journal<'a> {
    bench: Bench<'a>,
    checkpoints: &'a Checkpoints,
    subject: &'a Subject,
    identity: Identity,
    path: PathBuf,
    stamp: OnceCell<Result<Stamp>>,
    last: Instant,
    is_written: bool,
}

impl<'a> Journal<'a> {
    /// The journal of the `job` on a subject, if the bench's observer keeps checkpoints.
    pub fn new(bench: &Bench<'a>, subject: &'a Subject, identity: &Identity, job: impl Debug) -> Option<Self> {
        let checkpoints = bench.observer.checkpoints()?;
        let (identity, path) = (identity.clone(), checkpoints.path(identity, job));
        let (stamp, last) = (OnceCell::new(), Instant::now());
        Some(Self { bench: *bench, checkpoints, subject, identity, path, stamp, last, is_written: false })
    }

    fn stamp(&self) -> Result<Stamp> {
        let stamp = || Stamp::new(&self.identity, self.bench.method, &*self.bench.device.load(self.subject)?);
        self.stamp.get_or_init(stamp).clone()
    }

    fn remark(&self, remark: &str) {
        self.bench.observer.remark(&self.identity.function, remark);
    }

    /// The stored state, if there is one of the same build.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let state = self.path.exists().then(|| self.checkpoints.read(&self.path, &self.stamp()?))?;
        self.remark(
            &state
                .as_ref()
                .map_or_else(|error| format!("starting afresh: {error}"), |_| "going on from a checkpoint".into()),
        );
        state.ok()
    }

    /// Stores `state` if that is due. The last state of a long job is always stored, so that a batch does not repeat it.
    pub fn keep(&mut self, state: &impl Serialize, is_last: bool) {
        if self.last.elapsed() >= self.checkpoints.interval / 2 || (is_last && self.is_written) {
            let failure = self.stamp().map_or_else(Some, |stamp| self.checkpoints.write(&self.path, &stamp, state));
            failure.inspect(|error| self.remark(&format!("going on without a new checkpoint: {error}")));
            (self.last, self.is_written) = (Instant::now(), true);
        }
    }
}
