//! Running many jobs, of which any may fail, and storing their records.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Engine, Event, Job, Measurement};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Method, Record};
use crate::store::Folder;

/// After a subject that took longer, the summary is brought up to date, in case the rest of the batch is interrupted.
const SLOW_SECONDS: f64 = 2.0;

pub struct Failure {
    pub name: String,
    pub error: Error,
}

/// The results of some jobs, in their order. A result that could not be stored is a failure too.
pub struct Batch<T> {
    pub done: Vec<T>,
    pub failures: Vec<Failure>,
}

impl Engine {
    /// Does `work` on each item, `overlap` at a time, and gives the results in order. A panic fails only its item.
    pub(super) fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        (total, overlap): (u64, usize),
        name: fn(&I) -> String,
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Vec<Result<T>> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
        let run = |index: usize| {
            (self.listener)(Event::Measuring(&name(&items[index])));
            let result = catch_unwind(AssertUnwindSafe(|| self.advance(0).and_then(|()| work(&items[index]))));
            let panicked = |_| {
                Err(Error::new(ErrorKind::Audit, "a panic ended the job; unless it is the subject's, please report it"))
            };
            (index, result.unwrap_or_else(panicked))
        };
        let serve = || std::iter::from_fn(take).map(run).collect::<Vec<_>>();
        (self.listener)(Event::Started(total));
        let mut results = std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..overlap.min(items.len())).map(|_| scope.spawn(serve)).collect();
            let mut results = serve();
            results.extend(
                helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
            );
            results
        });
        (self.listener)(Event::Finished);
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// How many subjects the device takes at once.
    pub(super) fn overlap(&self) -> usize {
        self.device().map_or(1, |device| device.platform().backend.overlap())
    }

    /// Measures each job, and stores its record.
    pub(crate) fn run_all(&self, jobs: &[Job]) -> Batch<Record> {
        let work = |job: &Job| match job.method() {
            Method::Screen | Method::MpfrOnly => job.work(1),
            Method::Search => self.budget(job).map_or(0, |budget| budget.size()),
        };
        // One search or box keeps a GPU busy, and its time is its own.
        let overlap = if jobs.iter().all(|job| job.subject.arity() == 1) { self.overlap() } else { 1 };
        self.record_each(
            jobs,
            (jobs.iter().map(work).fold(0, u64::saturating_add), overlap),
            |job| job.subject.title(),
            |job| Measurement::new(self, job.clone())?.record(),
        )
    }

    /// Makes a record of each item, and stores it at once. Ends by rewriting the summary.
    pub(super) fn record_each<I: Sync>(
        &self,
        items: &[I],
        work: (u64, usize),
        name: fn(&I) -> String,
        make: impl Fn(&I) -> Result<Record> + Sync,
    ) -> Batch<Record> {
        let results = self.each(items, work, name, |item| make(item).map(|record| (self.store(&record), record)));
        let (mut batch, mut has_stored_sweep) = (Batch::default(), false);
        for (item, result) in items.iter().zip(results) {
            if let Some((stored, record)) = batch.sift(&name(item), result) {
                has_stored_sweep |= batch.sift(&name(item), stored).is_some() && record.is_exhaustive();
                batch.done.push(record);
            }
        }
        if let Some(folder) = self.folder.as_ref().filter(|_| has_stored_sweep) {
            batch.sift("summary.csv", self.summarise(folder));
        }
        self.conclude(batch)
    }

    fn store(&self, record: &Record) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        folder.save(record)?;
        if !record.is_exhaustive() {
            self.note_other_name(&folder.add_search(record)?, "search.csv");
        } else if record.seconds > SLOW_SECONDS {
            folder.update_summary()?;
        }
        Ok(())
    }

    fn summarise(&self, folder: &Folder) -> Result<()> {
        let (path, unread) = folder.update_summary()?;
        unread.iter().for_each(|error| self.remark(format_args!("warning: left out of the summary: {error}")));
        self.note_other_name(&path, "summary.csv");
        Ok(())
    }

    fn note_other_name(&self, path: &std::path::Path, usual: &str) {
        if !path.ends_with(usual) {
            self.remark(format_args!(
                "note: {usual} is not as ulpmap wrote it, and is kept; the table is in {}",
                path.display()
            ));
        }
    }

    /// Unless something failed, the checkpoints are of no more use and are removed.
    pub(super) fn conclude<T>(&self, batch: Batch<T>) -> Batch<T> {
        if let Some(checkpoints) = self.checkpoints.as_ref().filter(|_| batch.failures.is_empty()) {
            checkpoints.clear();
        }
        batch
    }
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { done: Vec::new(), failures: Vec::new() }
    }
}

impl<T> Batch<T> {
    /// The results of [`Engine::each`], each with its item's name.
    pub(super) fn of(results: impl Iterator<Item = (String, Result<T>)>) -> Self {
        let mut batch = Self::default();
        for (name, result) in results {
            let done = batch.sift(&name, result);
            batch.done.extend(done);
        }
        batch
    }

    /// Gives a success back, and keeps a failure.
    pub(super) fn sift<U>(&mut self, name: &str, result: Result<U>) -> Option<U> {
        result.map_err(|error| self.failures.push(Failure { name: name.into(), error })).ok()
    }
}
