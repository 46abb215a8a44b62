//! Measuring a subject on a device.

use std::time::{Duration, Instant};

use super::{Identity, Method, Record};
use crate::device::{Device, Runner};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::exact::Reference;
use crate::float::{Inputs, Metric, Rounding, Rules, SIGN, Span, canonical};
use crate::subject::Subject;
use crate::sweep::{Figures, Goal, Sweep};

/// Whoever waits for a measurement.
pub trait Observer: Sync {
    /// This many more inputs are done.
    fn advance(&self, inputs: u64);

    /// Before the sweep of `subject`: no enclosure covers this many inputs, and MPFR will need about this long.
    fn slow_inputs(&self, subject: &str, inputs: u64, time: Duration);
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
    enclosure: Option<Enclosure>,
    observer: &'a dyn Observer,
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
            reference: subject.reference_under(self.rounding).text().into(),
            spans: inputs.clone(),
            rounding: subject.entry().and_then(|entry| entry.rounding).unwrap_or(self.rounding),
            flushes: subject.flushes(platform.mode),
            platform,
        }
    }

    pub fn prepare(&self, subject: &Subject, inputs: &Inputs) -> Result<Prepared<'a>> {
        let (identity, reference) = (self.identify(subject, inputs), subject.reference_under(self.rounding));
        let runner = self.device.load(subject)?;
        let enclosure = (self.method == Method::Screen).then(|| Enclosure::new(&reference, inputs, identity.rounding));
        let prepared = Prepared { identity, runner, reference, enclosure, observer: self.observer };
        if let Some(enclosure) = &prepared.enclosure {
            Sweep::new(&*prepared.runner, &prepared.reference, &prepared.rules(Metric::Ulp).into()).audit(enclosure)?;
            prepared.announce(&enclosure.uncovered())?;
        }
        Ok(prepared)
    }

    /// The record of `subject` on `inputs`. Each of the `extra` metrics, absolute or relative, takes a further pass.
    pub fn record(&self, subject: &Subject, inputs: &Inputs, extra: &[Metric]) -> Result<Record> {
        let start = Instant::now();
        let prepared = self.prepare(subject, inputs)?;
        let figures = |metric| prepared.figures(&prepared.rules(metric).into());
        let mut record =
            Record::new(prepared.identity.clone(), prepared.runner.fingerprint(), self.method, figures(Metric::Ulp)?);
        for (metric, maximum) in [(Metric::Abs, &mut record.max_abs), (Metric::Rel, &mut record.max_rel)] {
            if extra.contains(&metric) {
                let figures = figures(metric)?;
                *maximum = figures.maximum;
                record.mpfr_calls += figures.mpfr_calls;
            }
        }
        record.looks_flushed = !record.identity.flushes && prepared.looks_flushed(&record)?;
        record.seconds = (start.elapsed().as_secs_f64() * 1e3).ceil() / 1e3;
        Ok(record)
    }
}

/// Fewer uncovered inputs than this are not worth a word.
const NOTEWORTHY: u64 = 1 << 18;
/// How many of them are timed.
const TIMED: u64 = 64;

impl Prepared<'_> {
    pub fn rules(&self, metric: Metric) -> Rules {
        Rules { rounding: self.identity.rounding, flush: self.identity.flushes, metric }
    }

    /// One pass over the inputs. The goal's rules come from [`Prepared::rules`].
    pub fn figures(&self, goal: &Goal) -> Result<Figures> {
        let progress = |inputs| self.observer.advance(inputs);
        let sweep = Sweep { progress: &progress, ..Sweep::new(&*self.runner, &self.reference, goal) };
        let mut tally = Default::default();
        sweep.add(&mut tally, &self.identity.spans, self.enclosure.as_ref())?;
        sweep.figures(tally)
    }

    pub fn reference(&self) -> &Reference {
        &self.reference
    }

    /// Tells the observer how long the `uncovered` inputs will take, by timing an even sample of them.
    fn announce(&self, uncovered: &Inputs) -> Result<()> {
        if uncovered.count() < NOTEWORTHY {
            return Ok(());
        }
        let all = uncovered.spans().iter().flat_map(|span| span.first..=span.last);
        let sample: Vec<Span> = all.step_by((uncovered.count() / TIMED) as usize | 1).map(Span::single).collect();
        let (outputs, start) = (self.runner.outputs(&sample)?, Instant::now());
        for (span, y) in sample.iter().zip(outputs) {
            self.reference.settle(
                f32::from_bits(span.first),
                y,
                self.rules(Metric::Ulp),
                crate::exact::Accuracy::Rough,
            );
        }
        let factor = uncovered.count() as f64 / (sample.len() * rayon::current_num_threads()) as f64;
        self.observer.slow_inputs(&self.identity.function, uncovered.count(), start.elapsed().mul_f64(factor));
        Ok(())
    }

    /// Whether a large error comes from a zero in place of a subnormal result, or from a subnormal input that gives
    /// what zero gives.
    fn looks_flushed(&self, record: &Record) -> Result<bool> {
        const LARGE: f64 = 16.0;
        for maximum in [record.max_ulp, record.max_steps].into_iter().flatten().filter(|maximum| maximum.value > LARGE)
        {
            let (input, output) = (maximum.witness.input, maximum.witness.output.value());
            let at_zero = self.runner.outputs(&[Span::single(input.0 & SIGN)])?[0];
            if (output == 0.0 && maximum.witness.rounded.value().abs() <= f32::MIN_POSITIVE)
                || (input.value().is_subnormal() && canonical(at_zero) == canonical(output))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
