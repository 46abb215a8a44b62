//! Measuring a box: its passes, their checkpoints, and the forecast.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::HumanDuration;

use super::journal::Journal;
use super::{Engine, Job, Measurement};
use crate::device::Backend;
use crate::enclosure::PairEnclosure;
use crate::error::{Error, ErrorKind, Result};
use crate::float::{Inputs, Metric};
use crate::record::{Figures, Identity, Method};
use crate::sweep::boxes::{BoxSweep, BoxTally, Grid, Parcels};
use crate::sweep::{Goal, Judge, Progress};

/// The pace of a box is known after this long.
const TRIAL: Duration = Duration::from_secs(1);
/// A forecast of less than this is not worth a line.
const NOTEWORTHY: Duration = Duration::from_secs(10);
/// The pairs that show how many are close calls.
const DRAWS: usize = 512;
/// The threads that feed a GPU, unless there are more cores.
const FEEDERS: usize = 4;

/// How many threads take parcels. On the host each often waits for its worker, so a core gets two, unless the user
/// has asked to leave cores free.
fn threads(is_host: bool) -> usize {
    let allowed = rayon::current_num_threads();
    if !is_host {
        allowed.max(FEEDERS)
    } else if std::thread::available_parallelism().is_ok_and(|cores| cores.get() == allowed) {
        2 * allowed
    } else {
        allowed
    }
}

impl Identity {
    /// The values of x and of y in a box.
    fn sides(&self) -> [&Inputs; 2] {
        [&self.spans, &self.further_spans[0]]
    }

    pub(super) fn grid(&self) -> Grid {
        Grid::new(self.sides(), self.dtypes.input)
    }
}

/// The pace of a sweep in its first moments.
struct Trial {
    start: Instant,
    done: AtomicU64,
    has_ended: AtomicBool,
}

impl Trial {
    fn new() -> Self {
        Self { start: Instant::now(), done: 0.into(), has_ended: false.into() }
    }

    /// Notes that more pairs are done. Gives the pairs a second, once, when the trial ends.
    fn note(&self, pairs: u64) -> Option<f64> {
        let done = self.done.fetch_add(pairs, Ordering::Relaxed).saturating_add(pairs);
        let ends = done > 0 && self.start.elapsed() >= TRIAL && !self.has_ended.swap(true, Ordering::Relaxed);
        ends.then(|| done as f64 / self.start.elapsed().as_secs_f64())
    }
}

/// What so many pairs take at this pace, in words.
fn forecast(pairs: u128, pace: f64) -> String {
    let time = Duration::try_from_secs_f64(pairs as f64 / pace).unwrap_or(Duration::MAX / 4);
    format!("at {pace:.1e} pairs a second, {:.1e} pairs take about {}", pairs as f64, HumanDuration(time))
}

impl Measurement<'_> {
    /// Does `work` with the sweep of the shard, whose enclosure has passed its audit.
    fn with_box<T>(&self, goal: &Goal, work: impl FnOnce(BoxSweep) -> Result<T>) -> Result<T> {
        let (identity, is_screened) = (&self.identity, self.job.method() == Method::Screen);
        let (sides, is_host) = (identity.sides(), identity.platform.backend == Backend::Host);
        // A parcel takes from a millisecond to a fraction of a second.
        let sizes = match (is_screened, is_host) {
            (false, _) => [10, 16],
            (true, true) => [20, 24],
            (true, false) => [24, 32],
        };
        let enclose = || PairEnclosure::new(&self.reference, sides, self.rules(Metric::Ulp));
        let sweep = BoxSweep {
            subject: &self.subject,
            judge: Judge { reference: &self.reference, goal },
            enclosure: is_screened.then(|| self.pair_enclosure.get_or_init(enclose)),
            parcels: &Parcels::new(sides, identity.dtypes.input, self.shard, sizes),
            grid: &identity.grid(),
            threads: threads(is_host),
            progress: &|_| Ok(()),
        };
        sweep.enclosure.map_or(Ok(()), |enclosure| sweep.audit(enclosure))?;
        work(sweep)
    }

    /// One pass over the shard's pairs, from a checkpoint if there is one. Also gives the seconds that earlier runs
    /// spent on it.
    pub(super) fn sweep_box(&self, goal: &Goal) -> Result<(BoxTally, f64)> {
        self.with_box(goal, |sweep| {
            let mut journal = Journal::new(self, (self.shard, goal));
            let stored: Option<(BoxTally, f64)> = journal.as_ref().map_or(Ok(None), Journal::read)?;
            let (mut tally, earlier) = stored.unwrap_or_else(|| (BoxTally::new(sweep.grid), 0.0));
            let (all, trial) = (sweep.parcels.pairs(), Trial::new());
            let left = all.saturating_sub(tally.pairs);
            self.engine.advance(tally.pairs.try_into().unwrap_or(u64::MAX))?;
            if let Some(journal) = journal.as_ref().filter(|_| tally.pairs > 0 && !sweep.is_done(&tally)) {
                journal.remark(format_args!("going on from a checkpoint, with {}% done", 100 * tally.pairs / all));
            }
            let (engine, title) = (self.engine, self.identity.title());
            let progress: Progress = &|pairs| {
                if let Some(pace) = trial.note(pairs).filter(|pace| left as f64 / pace >= NOTEWORTHY.as_secs_f64()) {
                    engine.remark(format_args!("{title}: {}", forecast(left, pace)));
                }
                engine.advance(pairs)
            };
            let sweep = BoxSweep { progress, ..sweep };
            while !sweep.is_done(&tally) {
                sweep.add(
                    &mut tally,
                    journal.as_ref().map(|journal| Instant::now() + journal.checkpoints.interval / 2),
                )?;
                // A finished pass is kept as well, so that a batch does not repeat it.
                if let Some(journal) = journal.as_mut().filter(|journal| journal.checkpoints.is_due(None)) {
                    journal.write(&(&tally, earlier + trial.start.elapsed().as_secs_f64()));
                }
            }
            sweep.finish(&mut tally).map(|()| (tally, earlier))
        })
    }

    /// The figures of such a pass over the whole box.
    pub(super) fn box_figures(&self, goal: &Goal) -> Result<(Figures, f64)> {
        let (mut tally, earlier) = self.sweep_box(goal)?;
        Ok((Judge { reference: &self.reference, goal }.box_figures(&mut tally, &self.identity.grid())?, earlier))
    }
}

impl Engine {
    /// About how many pairs of a box would go to MPFR, from a seeded sample.
    pub(super) fn mpfr_calls(&self, job: &Job) -> Result<u128> {
        if job.mpfr_only {
            return Ok(job.size());
        }
        let (identity, reference) = self.identify(job)?;
        let enclosure = PairEnclosure::new(&reference, identity.sides(), identity.rules(&reference));
        let draws = identity.domain().draws(DRAWS, identity.dtypes.input);
        Ok(job.size() * draws.into_iter().filter(|&pair| enclosure.is_close(pair)).count() as u128 / DRAWS as u128)
    }

    /// What a box that is far too large for a trial would take, in words.
    pub(crate) fn forecast(&self, job: &Job) -> Result<String> {
        let (measurement, pace) = (Measurement::new(self, job.clone())?, std::sync::OnceLock::new());
        let ended = measurement.with_box(&measurement.rules(Metric::Ulp).into(), |sweep| {
            let trial = Trial::new();
            let progress: Progress = &|pairs| {
                trial.note(pairs).inspect(|&found| _ = pace.set(found));
                pace.get().map_or_else(|| self.advance(0), |_| Err(Error::new(ErrorKind::Cancelled, "the trial ended")))
            };
            BoxSweep { progress, ..sweep }.add(&mut BoxTally::new(sweep.grid), None)
        });
        match pace.get() {
            Some(&pace) => Ok(forecast(job.size(), pace)),
            None => ended.map(|()| "they take under a second".into()),
        }
    }
}
