//! Measuring one job: loading its subject, and passes over its inputs.

use std::cell::OnceCell;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::ahead::prove;
use super::journal::Journal;
use super::{Engine, Event, Job};
use crate::device::{Backend, Loaded};
use crate::enclosure::{Enclosure, PairEnclosure};
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Reference};
use crate::float::{Input, Metric, Rules, canonical, fingerprint};
use crate::record::{Coverage, Figures, Identity, Kind, Method, Recipe, Record};
use crate::search::{Effort, Search, Space, State};
use crate::store::Provenance;
use crate::sweep::{Goal, Pace, Shard, Survey, Sweep, Tally, audit};

/// The most inputs in the seeded sample that shows whether a subject is still the same.
const SAMPLE: u64 = 4096;
/// The same where each input brings its whole array.
const SAMPLE_OF_ARRAYS: u64 = 512;

/// The sample for the forecast has one input in this many, up to a limit that keeps it below a millisecond.
const SPARSENESS: u64 = 1024;
const MAX_DRAWS: u64 = 4096;
/// Fewer close calls in it than this may be chance.
const NOTEWORTHY: usize = 3;
/// How many of them are timed.
const TIMED: usize = 64;

/// A job whose subject is loaded.
pub struct Measurement<'a> {
    pub(super) engine: &'a Engine,
    pub(super) job: Job,
    pub identity: Identity,
    pub reference: Reference,
    pub subject: Loaded<'a>,
    /// The share of the inputs that is swept.
    pub(super) shard: Shard,
    enclosure: OnceCell<Arc<Enclosure>>,
    pub(super) pair_enclosure: OnceCell<PairEnclosure>,
    sample: OnceCell<Result<String>>,
    start: Instant,
}

/// The outcome of one pass of a sweep.
pub struct Pass {
    pub figures: Figures,
    pub tally: Tally,
    /// The seconds that earlier runs spent on it.
    pub earlier: f64,
}

impl<'a> Measurement<'a> {
    pub fn new(engine: &'a Engine, job: Job) -> Result<Self> {
        let (start, (identity, reference)) = (Instant::now(), engine.identify(&job)?);
        let (subject, (enclosure, pair_enclosure, sample)) = (engine.device()?.load(&job.subject)?, Default::default());
        Ok(Self {
            engine,
            job,
            identity,
            reference,
            subject,
            shard: Shard::WHOLE,
            enclosure,
            pair_enclosure,
            sample,
            start,
        })
    }

    pub fn rules(&self, metric: Metric) -> Rules {
        Rules { metric, ..self.identity.rules(&self.reference) }
    }

    /// The seconds so far and the `earlier` ones, rounded up to whole milliseconds.
    pub(super) fn seconds(&self, earlier: f64) -> f64 {
        ((earlier + self.start.elapsed().as_secs_f64()) * 1e3).ceil() / 1e3
    }

    pub fn record(&self) -> Result<Record> {
        let (mut passes, mut earlier) = (Vec::new(), 0.0);
        if self.job.method() == Method::Search {
            let effort = Effort {
                budget: self.engine.budget(&self.job)?,
                seed: self.job.seed,
                starts: vec![],
                keeps_specials_apart: true,
            };
            let figures;
            (figures, earlier) = self.search(self.rules(Metric::Ulp), &effort)?;
            passes.push((Metric::Ulp, figures));
        } else if self.job.sweeps_pairs() {
            for metric in self.job.passes() {
                let (figures, seconds) = self.box_figures(&self.rules(metric).into())?;
                passes.push((metric, figures));
                earlier += seconds;
            }
        } else {
            for (metric, pass) in self.job.passes().into_iter().zip(self.passes()?) {
                passes.push((metric, pass.figures));
                earlier += pass.earlier;
            }
        }
        let (recipe, code, sample) = (self.recipe()?, self.subject.fingerprint(), self.sample()?);
        Ok(assemble(
            self.identity.clone(),
            recipe,
            self.job.method(),
            [code, Some(sample)],
            passes,
            self.seconds(earlier),
        ))
    }

    pub(super) fn recipe(&self) -> Result<Recipe> {
        let kind = Kind::of(&self.job.subject.code);
        let kernels = self.engine.setup.kernels.as_ref().filter(|_| kind == Kind::Catalogue);
        Ok(Recipe {
            kind,
            kernels: kernels.map(|path| path.display().to_string()),
            array: Some(self.subject.binding().array).filter(|&length| length > 1),
            depends_on: self.subject.dependence(&self.identity.domain())?,
        })
    }

    /// A hash of the outputs for a seeded sample of the inputs.
    pub(super) fn sample(&self) -> Result<String> {
        self.sample.get_or_init(|| self.take_sample()).clone()
    }

    fn take_sample(&self) -> Result<String> {
        let (domain, dtype) = (self.identity.domain(), self.identity.dtypes.input);
        let most = if self.subject.binding().array > 1 { SAMPLE_OF_ARRAYS } else { SAMPLE };
        let count = domain.0.iter().fold(1, |count: u64, inputs| (count * inputs.count_in(dtype)).min(most));
        let outputs = self.subject.replay(&domain.sample(count as usize, dtype))?;
        let bytes: Vec<u8> = outputs.into_iter().flat_map(|output| canonical(output).to_le_bytes()).collect();
        Ok(fingerprint(&bytes))
    }

    pub(super) fn provenance(&self) -> Result<Provenance> {
        let (recipe, code) = (self.recipe()?, self.subject.fingerprint());
        Ok(Provenance::new(self.identity.clone(), recipe, self.job.method(), code, self.sample()?))
    }

    /// Whether a stored record is of this very code, which gives its witnesses and its sample the same outputs now.
    pub(super) fn is_reproduced_by(&self, record: &Record) -> Result<bool> {
        if record.identity != self.identity
            || record.code != self.subject.fingerprint()
            || record.sample != Some(self.sample()?)
        {
            return Ok(false);
        }
        let outputs = self.subject.replay(&record.witnesses().map(|witness| witness.input).collect::<Vec<_>>())?;
        Ok(record.witnesses().zip(outputs).all(|(witness, now)| canonical(witness.output.value()) == canonical(now)))
    }

    /// The audited enclosure, unless MPFR is to see every output.
    #[cfg(feature = "internals")]
    pub fn enclosure(&self) -> Result<Option<&Enclosure>> {
        self.with_enclosure(|_| Ok(()))?;
        Ok(self.enclosure.get().map(Arc::as_ref))
    }

    /// The result of `work` with that enclosure, once it has passed its audit. A GPU works while MPFR audits.
    fn with_enclosure<T>(&self, work: impl FnOnce(Option<&Enclosure>) -> Result<T>) -> Result<T> {
        if self.job.method() != Method::Screen || self.enclosure.get().is_some() {
            return work(self.enclosure.get().map(Arc::as_ref));
        }
        let (key, engine) =
            ((self.reference.clone(), self.identity.spans.clone(), self.identity.rounding), self.engine);
        let enclosure = match engine.ahead.as_ref().and_then(|ahead| ahead.get(&key)) {
            _ if !self.job.is_screened() => Enclosure::sparse(&key.0, &key.1, key.2).into(),
            Some(proved) => proved,
            None => prove(engine.proofs.as_deref(), &key, &|| engine.is_cancelled.load(Ordering::Relaxed)).into(),
        };
        engine.advance(0)?;
        let rules = self.rules(Metric::Ulp);
        let points = audit::evaluated(self.subject.screen(), &enclosure, rules)?;
        let confirm = || audit::confirm(&points, &key.0, &enclosure, rules);
        let work = || self.forecast(&enclosure).and_then(|()| work(Some(&enclosure)));
        let result = match self.identity.platform.backend {
            Backend::Host => confirm().map(|()| work())?,
            Backend::Cuda { .. } => std::thread::scope(|scope| {
                let (audit, result) = (scope.spawn(confirm), work());
                audit.join().unwrap_or_else(|panic| resume_unwind(panic)).map(|()| result)
            })?,
        };
        _ = self.enclosure.set(enclosure);
        result
    }

    /// Says how long the close calls will take, if a sample of the inputs shows many.
    fn forecast(&self, enclosure: &Enclosure) -> Result<()> {
        let (inputs, rules) = (self.shard.of(&self.identity.spans).count(), self.rules(Metric::Ulp));
        let draws = if self.job.is_screened() { (inputs / SPARSENESS).min(MAX_DRAWS) } else { 0 };
        let close = enclosure.close_calls_among(draws as usize, rules);
        if close.len() < NOTEWORTHY {
            return Ok(());
        }
        let timed: Vec<Input> = close.iter().copied().take(TIMED).map(Input::from).collect();
        let (outputs, start) = (self.subject.replay(&timed)?, Instant::now());
        for (input, y) in timed.iter().zip(outputs) {
            self.reference.settle(input.x().value(), y, rules, Accuracy::Rough);
        }
        let calls = inputs * close.len() as u64 / draws;
        let time = start.elapsed().mul_f64(calls as f64 / (timed.len() * rayon::current_num_threads()) as f64);
        (self.engine.listener)(Event::Forecast(&self.identity.function, calls, time));
        Ok(())
    }

    /// The job's passes. The first has its survey, which spares the others most of their work.
    pub(super) fn passes(&self) -> Result<Vec<Pass>> {
        let mut passes =
            vec![self.sweep(&Goal { plan: self.job.plan(&self.identity.spans), ..self.rules(Metric::Ulp).into() })?];
        for metric in self.job.passes().into_iter().skip(1) {
            passes.push(self.sweep_after(&self.rules(metric).into(), &passes[0].tally.survey)?);
        }
        Ok(passes)
    }

    /// One pass over the shard's inputs, from a checkpoint if there is one.
    pub fn sweep(&self, goal: &Goal) -> Result<Pass> {
        self.sweep_after(goal, &Survey::default())
    }

    fn sweep_after(&self, goal: &Goal, survey: &Survey) -> Result<Pass> {
        self.with_enclosure(|enclosure| self.pass(goal, survey, enclosure))
    }

    fn pass(&self, goal: &Goal, survey: &Survey, enclosure: Option<&Enclosure>) -> Result<Pass> {
        let (inputs, engine) = (self.shard.of(&self.identity.spans), self.engine);
        let is_whole = goal.rules.metric == Metric::Ulp || self.job.whole_passes() == self.job.passes().len() as u64;
        let progress = |inputs| engine.advance(if is_whole { inputs } else { 0 });
        let sweep = Sweep::new(&self.subject, &self.reference, goal).reporting(&progress);
        let Some(mut journal) = Journal::new(self, (self.shard, goal)) else {
            let mut tally = Tally::default();
            sweep.add_known(&mut tally, survey, enclosure)?;
            let left = inputs.without(tally.inputs());
            sweep.add(&mut tally, &left, enclosure)?;
            return Ok(Pass { figures: sweep.finish(&mut tally)?, tally, earlier: 0.0 });
        };
        let (mut tally, earlier): (Tally, f64) = journal.read()?.unwrap_or_default();
        let [done, all] = [tally.inputs(), &inputs].map(|inputs| inputs.count_in(goal.rules.dtypes.input));
        progress(done)?;
        if done > 0 && done < all {
            journal.remark(format_args!("going on from a checkpoint, with {}% done", 100 * done / all));
        }

        let start = Instant::now();
        let seconds = || earlier + start.elapsed().as_secs_f64();
        let pace =
            Pace { part: journal.checkpoints.interval / 2, is_swift: self.identity.platform.backend != Backend::Host };
        sweep.add_known(&mut tally, survey, enclosure)?;
        sweep.add_in_parts(&mut tally, &inputs, enclosure, pace, |tally| {
            if journal.checkpoints.is_due(journal.last) {
                journal.write(&(tally, seconds()));
            }
        })?;
        // A finished pass is kept as well, so that a batch does not repeat it.
        if done < all && journal.checkpoints.is_due(None) {
            journal.write(&(&tally, seconds()));
        }
        let figures = sweep.finish(&mut tally).map_err(|error| match journal.path.exists() {
            true => Error::new(error.kind(), format!("{error}; to start afresh, remove {}", journal.path.display())),
            false => error,
        })?;
        Ok(Pass { figures, tally, earlier })
    }

    /// One search, from a checkpoint if there is one. Also gives the seconds that earlier runs spent on it.
    pub fn search(&self, rules: Rules, effort: &Effort) -> Result<(Figures, f64)> {
        let (space, engine) = (Space::new(&self.job.domain, self.job.subject.integer(), rules)?, self.engine);
        let mut journal = Journal::new(self, (rules, effort));
        let resumed: Option<State> = journal.as_ref().map_or(Ok(None), Journal::read)?;
        if let Some(journal) = journal.as_ref().filter(|_| resumed.is_some()) {
            journal.remark("going on from a checkpoint");
        }
        let earlier = resumed.as_ref().map_or(0.0, |state| state.spent.as_secs_f64());
        let (subject, reference) = (&self.subject, &self.reference);
        let search =
            Search { subject, reference, rules, space: &space, effort, progress: &|work| engine.advance(work) };
        Ok((
            search
                .run(resumed, |state, is_last| journal.iter_mut().for_each(|journal| journal.keep(state, is_last)))?,
            earlier,
        ))
    }
}

/// The record of some passes, of which the first is in ulps. `hashes` are those of the code and of the sample.
pub(super) fn assemble(
    identity: Identity,
    recipe: Recipe,
    method: Method,
    [code, sample]: [Option<String>; 2],
    mut passes: Vec<(Metric, Figures)>,
    seconds: f64,
) -> Record {
    let calls = passes.iter().map(|(_, figures)| figures.census().mpfr_calls).sum();
    let maximum = |metric| passes.iter().find(|pass| pass.0 == metric).and_then(|(_, figures)| figures.maximum);
    let (max_abs, max_rel) = (maximum(Metric::Abs), maximum(Metric::Rel));
    let mut figures = passes.swap_remove(0).1;
    if let Coverage::Exhaustive(census) = &mut figures.coverage {
        census.mpfr_calls = calls;
    }
    Record {
        ulpmap: env!("CARGO_PKG_VERSION").into(),
        identity,
        recipe,
        code,
        sample,
        method,
        figures,
        max_abs,
        max_rel,
        seconds,
    }
}
