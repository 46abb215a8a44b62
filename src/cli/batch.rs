//! Running many jobs on one device, with progress on standard error.

use std::io::IsTerminal;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::{complain, say};
use crate::error::{Error, Result};
use crate::record::{Ahead, Checkpoints, INTERVAL, Observer};
use crate::report::grouped;

/// Without a terminal, progress is a plain line this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(15);

pub struct Progress {
    bar: ProgressBar,
    /// When the last plain line was written, if there is no terminal.
    plain: Option<Mutex<Instant>>,
    checkpoints: Option<Checkpoints>,
    ahead: Option<Arc<Ahead>>,
}

/// The subjects of a batch that failed, and why.
#[derive(Default)]
pub struct Failures<'a>(Vec<(&'a str, Error)>);

impl<'a> Failures<'a> {
    pub fn sift<T>(&mut self, name: &'a str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push((name, error.at(name)))).ok()
    }

    /// The results that were measured, and whether any was stored. Each comes with the outcome of storing it.
    pub fn sift_stored<T>(
        &mut self,
        results: impl Iterator<Item = (&'a str, Result<(T, Result<()>)>)>,
    ) -> (Vec<T>, bool) {
        let (mut measured, mut any_stored) = (Vec::new(), false);
        for (name, result) in results {
            if let Some((own, stored)) = self.sift(name, result) {
                measured.push(own);
                any_stored |= self.sift(name, stored).is_some();
            }
        }
        (measured, any_stored)
    }

    pub fn note(&self) -> Option<String> {
        let names: Vec<&str> = self.0.iter().map(|(name, _)| *name).collect();
        (!names.is_empty()).then(|| format!("Failed: {}", names.join(", ")))
    }

    /// Reports them, and gives the exit status.
    pub fn complain(&self) -> u8 {
        self.0.iter().map(|(_, error)| complain(error)).max().unwrap_or(0)
    }
}

/// The result of `work`, or an error if it panics, so that the rest of a batch goes on.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::system("this is a fault of ulpmap; please report it with the message above")))
}

impl Progress {
    pub fn new(inputs: u64) -> Self {
        let style = ProgressStyle::with_template("{msg:20!} {wide_bar} {percent:>3}%  {eta} left")
            .expect("the template is valid");
        let plain = (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
        Self { bar: ProgressBar::new(inputs).with_style(style), plain, checkpoints: None, ahead: None }
    }

    /// Has the sweeps that it observes keep checkpoints, and take up those of an earlier run.
    pub fn resuming(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// The same for a command that has no output folder: they go in the user's cache.
    pub fn resuming_from_cache(self) -> Self {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        Self { checkpoints: cache.map(|cache| Checkpoints::new(&cache.join("ulpmap"), INTERVAL)), ..self }
    }

    /// Offers the sweeps that it observes these enclosures.
    pub fn offering(self, ahead: Option<Arc<Ahead>>) -> Self {
        Self { ahead, ..self }
    }

    /// Gives the exit status back. Unless it is a failure, the checkpoints are of no more use and are removed.
    pub fn end(self, status: u8) -> u8 {
        self.checkpoints.filter(|_| status < 2).inspect(Checkpoints::clear);
        status
    }

    /// Writes a message above the bar.
    pub fn say(&self, message: impl std::fmt::Display) {
        self.bar.suspend(|| say(message));
    }

    /// Does `work` on each job, `overlap` at a time, and gives the results in order.
    pub fn each<J: Sync, R: Send>(
        &self,
        jobs: &[J],
        overlap: usize,
        name: fn(&J) -> &str,
        work: impl Fn(&J) -> Result<R> + Sync,
    ) -> Vec<Result<R>> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < jobs.len());
        let run = |index: usize| {
            self.bar.set_message(name(&jobs[index]).replace(char::is_control, " "));
            (index, guarded(|| work(&jobs[index])))
        };
        let mut results: Vec<(usize, Result<R>)> = std::thread::scope(|scope| {
            let spawn = |_| scope.spawn(|| std::iter::from_fn(take).map(run).collect::<Vec<_>>());
            let workers: Vec<_> = (0..overlap.min(jobs.len())).map(spawn).collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        self.bar.finish_and_clear();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

impl Observer for Progress {
    fn advance(&self, inputs: u64) {
        self.bar.inc(inputs);
        if let Some(mut last) =
            self.plain.as_ref().and_then(|last| last.try_lock().ok()).filter(|last| last.elapsed() >= PLAIN_INTERVAL)
        {
            *last = Instant::now();
            let percent = (100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1)).min(100);
            say(format_args!(
                "{}: {percent}% of the run is done, about {} left",
                self.bar.message(),
                HumanDuration(self.bar.eta())
            ));
        }
    }

    fn checkpoints(&self) -> Option<&Checkpoints> {
        self.checkpoints.as_ref()
    }

    fn ahead(&self) -> Option<&Ahead> {
        self.ahead.as_deref()
    }

    fn remark(&self, subject: &str, remark: &str) {
        // The inputs of a checkpoint came in no time, and say nothing of the pace.
        self.bar.reset_eta();
        self.say(format_args!("{subject}: {remark}"));
    }

    fn slow_inputs(&self, subject: &str, inputs: u64, time: Duration) {
        if time >= Duration::from_secs(1) {
            self.say(format_args!(
                "{subject}: the screen cannot decide some {} inputs; MPFR will take about {} for them",
                grouped(inputs - inputs % 10u64.pow(inputs.max(10).ilog10() - 1)),
                HumanDuration(time)
            ));
        }
    }
}
