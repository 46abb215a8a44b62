//! Measuring a subject on a device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::stamp::Stamp;
use super::{Ahead, Checkpoints, Identity, Journal, Method, Record};
use crate::device::{Device, Runner};
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::{Inputs, Metric, Rounding, Rules, SIGN, Span, canonical};
use crate::subject::Subject;
use crate::sweep::{Figures, Goal, Pace, Shard, Sweep, Tally};

/// Whoever waits for a measurement.
pub trait Observer: Sync {
    /// This many more inputs are done.
    fn advance(&self, inputs: u64);

    /// Before the sweep of `subject`: the screen cannot decide about this many inputs, and MPFR will need about this long.
    fn slow_inputs(&self, subject: &str, inputs: u64, time: Duration);

    /// Where unfinished work is kept, if anywhere.
    fn checkpoints(&self) -> Option<&Checkpoints> {
        None
    }

    /// The enclosures that are being proved ahead of their sweeps, if any are.
    fn ahead(&self) -> Option<&Ahead> {
        None
    }

    /// A remark about a checkpoint of `subject`.
    fn remark(&self, _subject: &str, _remark: &str) {}
}

/// An observer that shows nothing.
pub struct Quiet;

impl Observer for Quiet {
    fn advance(&self, _: u64) {}

    fn slow_inputs(&self, _: &str, _: u64, _: Duration) {}
}

/// A device, and how to measure on it.
#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub device: &'a dyn Device,
    /// The direction in which the device was set to round.
    pub rounding: Rounding,
    pub method: Method,
    pub observer: &'a dyn Observer,
}

/// A subject that is loaded, with its enclosure built and audited.
pub struct Prepared<'a> {
    pub identity: Identity,
    pub runner: Box<dyn Runner + 'a>,
    reference: Reference,
    enclosure: Option<Arc<Enclosure>>,
    observer: &'a dyn Observer,
    shard: Shard,
    /// The shard's share of the identity's spans.
    pub(super) inputs: Inputs,
}

/// The outcome of one pass over the inputs.
pub(super) struct Pass {
    pub figures: Figures,
    pub tally: Tally,
    /// The seconds that earlier runs spent on it.
    pub earlier: f64,
}

impl<'a> Bench<'a> {
    pub fn new(device: &'a dyn Device) -> Self {
        Self { device, rounding: Rounding::Nearest, method: Method::Screen, observer: &Quiet }
    }

    /// What a record of `subject` on `inputs` would be of.
    pub fn identify(&self, subject: &Subject, inputs: &Inputs) -> Identity {
        let platform = self.device.platform_of(subject);
        Identity {
            function: subject.name.clone(),
            files: subject.files(),
            reference: subject.reference_under(self.rounding).text().into(),
            spans: inputs.clone(),
            rounding: subject.rounding_under(self.rounding),
            flushes: subject.flushes(platform.mode),
            platform,
        }
    }

    pub fn prepare(&self, subject: &Subject, inputs: &Inputs) -> Result<Prepared<'a>> {
        self.prepare_shard(subject, inputs, Shard::WHOLE)
    }

    pub(super) fn prepare_shard(&self, subject: &Subject, inputs: &Inputs, shard: Shard) -> Result<Prepared<'a>> {
        let (identity, reference) = (self.identify(subject, inputs), subject.reference_under(self.rounding));
        subject.check_constants(identity.platform.mode)?;
        let runner = self.device.load(subject)?;
        let enclosure = (self.method == Method::Screen).then(|| {
            (self.observer.ahead().and_then(|ahead| ahead.get(&reference, inputs, identity.rounding)))
                .unwrap_or_else(|| Enclosure::new(&reference, inputs, identity.rounding).into())
        });
        let prepared = Prepared {
            identity,
            runner,
            reference,
            enclosure,
            observer: self.observer,
            shard,
            inputs: shard.of(inputs),
        };
        if let Some(enclosure) = &prepared.enclosure {
            Sweep::new(&*prepared.runner, &prepared.reference, &prepared.rules(Metric::Ulp).into()).audit(enclosure)?;
            prepared.announce(enclosure)?;
        }
        Ok(prepared)
    }

    /// The record of `subject` on `inputs`. Each of the `extra` metrics, absolute or relative, takes a further pass.
    pub fn record(&self, subject: &Subject, inputs: &Inputs, extra: &[Metric]) -> Result<Record> {
        let start = Instant::now();
        let prepared = self.prepare(subject, inputs)?;
        let (mut passes, mut earlier) = (Vec::new(), 0.0);
        for metric in metrics(extra) {
            let pass = prepared.pass(&prepared.rules(metric).into())?;
            passes.push((metric, pass.figures));
            earlier += pass.earlier;
        }
        assemble(&prepared.identity, self.method, passes, earlier + start.elapsed().as_secs_f64(), &*prepared.runner)
    }
}

/// The metrics of the passes for a record: ulps, and then those of `extra` that a record holds.
pub(super) fn metrics(extra: &[Metric]) -> Vec<Metric> {
    let is_wanted = |metric: &Metric| *metric == Metric::Ulp || extra.contains(metric);
    [Metric::Ulp, Metric::Abs, Metric::Rel].into_iter().filter(is_wanted).collect()
}

/// `seconds`, rounded up to whole milliseconds.
pub(crate) fn in_milliseconds(seconds: f64) -> f64 {
    (seconds * 1e3).ceil() / 1e3
}

/// The record of a pass for each of the [`metrics`].
pub(super) fn assemble(
    identity: &Identity,
    method: Method,
    mut passes: Vec<(Metric, Figures)>,
    seconds: f64,
    runner: &dyn Runner,
) -> Result<Record> {
    let mut record = Record::new(identity.clone(), runner.fingerprint(), method, passes.remove(0).1);
    for (metric, figures) in passes {
        *(if metric == Metric::Abs { &mut record.max_abs } else { &mut record.max_rel }) = figures.maximum;
        record.mpfr_calls += figures.mpfr_calls;
    }
    record.looks_flushed = !identity.flushes && looks_flushed(&record, runner)?;
    record.seconds = in_milliseconds(seconds);
    Ok(record)
}

/// Whether a large error comes from a zero in place of a subnormal result, or from a subnormal input that gives what
/// zero gives.
fn looks_flushed(record: &Record, runner: &dyn Runner) -> Result<bool> {
    const LARGE: f64 = 16.0;
    for maximum in [record.max_ulp, record.max_steps].into_iter().flatten().filter(|maximum| maximum.value > LARGE) {
        let (input, output) = (maximum.witness.input, maximum.witness.output.value());
        let at_zero = || runner.outputs(&[Span::single(input.0 & SIGN)]).map(|outputs| outputs[0]);
        if (output == 0.0 && maximum.witness.rounded.value().abs() <= f32::MIN_POSITIVE)
            || (input.value().is_subnormal() && canonical(at_zero()?) == canonical(output))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The sample has one input in this many, up to a limit that keeps it below a millisecond.
const SPARSENESS: u64 = 1024;
const MAX_DRAWS: u64 = 4096;
/// Fewer close calls in it than this may be chance.
const NOTEWORTHY: usize = 3;
/// How many of them are timed.
const TIMED: usize = 64;

impl Prepared<'_> {
    pub fn rules(&self, metric: Metric) -> Rules {
        self.identity.rules(metric)
    }

    /// One pass over the inputs. The goal's rules come from [`Prepared::rules`].
    pub fn figures(&self, goal: &Goal) -> Result<Figures> {
        Ok(self.pass(goal)?.figures)
    }

    /// The same, from a checkpoint if the observer keeps them and there is one.
    pub(super) fn pass(&self, goal: &Goal) -> Result<Pass> {
        let progress = |inputs| self.observer.advance(inputs);
        let sweep = Sweep { progress: &progress, ..Sweep::new(&*self.runner, &self.reference, goal) };
        let finish = |tally: Tally, earlier| Ok(Pass { figures: sweep.figures(tally.clone())?, tally, earlier });
        let job = (self.method(), self.shard, goal);
        let Some(mut journal) = Journal::new(self.observer, &self.identity, job, || self.stamp()) else {
            let mut tally = Tally::default();
            sweep.add(&mut tally, &self.inputs, self.enclosure.as_deref())?;
            return finish(tally, 0.0);
        };
        let (mut tally, earlier): (Tally, f64) = journal.read()?.unwrap_or_default();
        let done = tally.inputs().count();
        self.observer.advance(done);
        if done > 0 && done < self.inputs.count() {
            journal.remark(&format!("going on from a checkpoint, with {}% done", 100 * done / self.inputs.count()));
        }

        let (checkpoints, start) = (journal.checkpoints, Instant::now());
        let seconds = || earlier + start.elapsed().as_secs_f64();
        let pace = Pace { part: checkpoints.interval / 2, is_swift: self.identity.platform.capability.is_some() };
        sweep.add_in_parts(&mut tally, &self.inputs, self.enclosure.as_deref(), pace, |tally| {
            if checkpoints.is_due(journal.last) {
                journal.write(&(tally, seconds()));
            }
        })?;
        // A finished pass is kept as well, so that a batch does not repeat it.
        if done < self.inputs.count() && checkpoints.is_due(None) {
            journal.write(&(&tally, seconds()));
        }
        finish(tally, earlier).map_err(|error: Error| match journal.path.exists() {
            true => Error::system(format!("{error}; to start afresh, remove {}", journal.path.display())),
            false => error,
        })
    }

    fn method(&self) -> Method {
        if self.enclosure.is_some() { Method::Screen } else { Method::MpfrOnly }
    }

    pub(super) fn stamp(&self) -> Result<Stamp> {
        Stamp::new(&self.identity, self.method(), &*self.runner)
    }

    pub fn reference(&self) -> &Reference {
        &self.reference
    }

    /// Tells the observer how long the close calls will take, if a sample of the inputs shows many.
    fn announce(&self, enclosure: &Enclosure) -> Result<()> {
        let (draws, rules) = ((self.inputs.count() / SPARSENESS).min(MAX_DRAWS), self.rules(Metric::Ulp));
        let close = enclosure.close_calls_among(draws as usize, rules);
        if close.len() < NOTEWORTHY {
            return Ok(());
        }
        let sample: Vec<Span> = close.iter().copied().take(TIMED).map(Span::single).collect();
        let (outputs, start) = (self.runner.outputs(&sample)?, Instant::now());
        for (span, y) in sample.iter().zip(outputs) {
            self.reference.settle(f32::from_bits(span.first), y, rules, crate::exact::Accuracy::Rough);
        }
        let calls = self.inputs.count() * close.len() as u64 / draws;
        let factor = calls as f64 / (sample.len() * rayon::current_num_threads()) as f64;
        self.observer.slow_inputs(&self.identity.function, calls, start.elapsed().mul_f64(factor));
        Ok(())
    }
}
