//! The checkpoint of one pass of a sweep, or of one search.

use std::fmt::{Debug, Display};
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Measurement;
use crate::error::Result;
use crate::store::Checkpoints;

pub struct Journal<'a> {
    measurement: &'a Measurement<'a>,
    pub checkpoints: &'a Checkpoints,
    pub path: PathBuf,
    start: Instant,
    /// When a state was last written.
    pub last: Option<Instant>,
}

impl<'a> Journal<'a> {
    /// The journal of a `pass`, if the engine keeps checkpoints.
    pub fn new(measurement: &'a Measurement, pass: impl Debug) -> Option<Self> {
        let checkpoints = measurement.engine.checkpoints.as_ref()?;
        let path = checkpoints.path(&measurement.identity, (measurement.job.method(), pass));
        Some(Self { measurement, checkpoints, path, start: Instant::now(), last: None })
    }

    pub fn remark(&self, remark: impl Display) {
        self.measurement.engine.remark(format_args!("{}: {remark}", self.measurement.identity.function));
    }

    /// The stored state, if there is one of the same provenance.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let state = self.checkpoints.read(&self.path, &self.measurement.provenance()?);
        Ok(state.inspect_err(|error| self.remark(format_args!("starting afresh: {error}"))).ok())
    }

    pub fn write(&mut self, state: &impl Serialize) {
        let provenance = self.measurement.provenance();
        let failure = provenance.map_or_else(Some, |provenance| self.checkpoints.write(&self.path, &provenance, state));
        failure.inspect(|error| self.remark(format_args!("going on without a new checkpoint: {error}")));
        self.last = Some(Instant::now());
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
