//! Checkpoints: the state of a run that has not ended, from which the same command goes on.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::stem;
use super::unfinished::{self, Provenance};
use crate::error::{Error, Result};
use crate::float::fingerprint;
use crate::record::Identity;

/// The time within which one checkpoint should follow another. Parts aim at half of it, since some run late.
pub const INTERVAL: Duration = Duration::from_secs(5);

/// The checkpoints of one run: a file for each pass over a subject. A run that ends in half an interval writes none.
pub struct Checkpoints {
    folder: PathBuf,
    pub interval: Duration,
    start: Instant,
    /// The files that this run wrote or took up.
    used: Mutex<BTreeSet<PathBuf>>,
    has_failed: AtomicBool,
}

impl Checkpoints {
    /// The folder is created when the first is written.
    pub fn new(folder: &Path, interval: Duration) -> Self {
        Self {
            folder: folder.into(),
            interval,
            start: Instant::now(),
            used: Mutex::default(),
            has_failed: false.into(),
        }
    }

    /// Removes this run's checkpoints, once its results are safe.
    pub fn clear(&self) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|path| _ = fs::remove_file(path));
    }

    pub fn path(&self, identity: &Identity, job: impl Debug) -> PathBuf {
        let pass = format!("{:?}", (identity.lasting(), job));
        self.folder.join(format!("{}-{}.checkpoint", stem(identity), fingerprint(pass.as_bytes())))
    }

    /// Whether a tally is worth writing, if the last one was written then. A part takes half an interval, and may be a
    /// little quicker.
    pub fn is_due(&self, last: Option<Instant>) -> bool {
        last.map_or(self.start.elapsed() >= self.interval / 2, |last| last.elapsed() >= self.interval / 4)
    }

    /// The state at `path`, or the reason why it is of no use.
    pub fn read<T: DeserializeOwned>(&self, path: &Path, provenance: &Provenance) -> Result<T> {
        if let Some(difference) = unfinished::read_head::<Provenance>(path)?.difference(provenance) {
            return Err(Error::input(format!("{} is of another build: {difference}", path.display())));
        }
        unfinished::read_body(path, provenance).inspect(|_| self.note(path))
    }

    /// A run does not end for want of a checkpoint, so only the first failure is given, for a warning.
    pub fn write(&self, path: &Path, provenance: &Provenance, state: &impl Serialize) -> Option<Error> {
        let folder = fs::create_dir_all(&self.folder).map_err(|cause| Error::file("create", &self.folder, cause));
        let written = folder.and_then(|()| unfinished::write(path, provenance, state)).map(|()| self.note(path));
        written.err().filter(|_| !self.has_failed.swap(true, Ordering::Relaxed))
    }

    fn note(&self, path: &Path) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into());
    }
}
