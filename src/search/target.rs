//! A subject with all its arguments free, and its search on a device.

use std::time::Instant;

use super::{Effort, Findings, Ranges, Search};
use crate::device::{Device, Platform};
use crate::error::{Error, Result};
use crate::exact::primitive::piecewise::TRUNC;
use crate::exact::{self, Expr, Reference};
use crate::float::{Inputs, Metric, Rounding, Rules};
use crate::record::{Bench, Identity, Journal, in_milliseconds};
use crate::subject::{Code, Entry, Expression, Subject, catalogue};

/// A function of several arguments, to be searched.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its reference is in all the arguments, so it must not be swept.
    subject: Subject,
    reference: String,
    arity: usize,
}

/// A finished search.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub function: String,
    pub reference: String,
    pub platform: Platform,
    pub rounding: Rounding,
    pub flushes: bool,
    pub ranges: Ranges,
    pub seed: u64,
    pub findings: Findings,
    pub seconds: f64,
}

impl Target {
    /// The function of the catalogue with this name, as in `powf` or `powf(x,y)`.
    pub fn named(name: &str) -> Result<Self> {
        let name: String = name.split_whitespace().collect();
        let entry = Entry::named(name.split('(').next().unwrap_or_default())?[0];
        let arguments = format!("({})", exact::VARIABLES[..entry.arity].join(","));
        match name.find('(') {
            Some(start) if name[start..] != arguments => {
                Err(Error::input(format!("a search varies every argument; write {}", entry.name)))
            }
            _ => Self::of(entry),
        }
    }

    /// The text of the reference, if the function is the user's own.
    pub fn own_reference(&self) -> Option<&str> {
        self.subject.entry().is_none().then_some(&self.reference)
    }

    /// Every function of the catalogue that can be searched.
    pub fn all() -> Vec<Self> {
        catalogue().iter().filter_map(|entry| Self::of(entry).ok()).collect()
    }

    fn of(entry: &'static Entry) -> Result<Self> {
        if entry.arity == 1 || entry.integer == Some(0) {
            return Err(Error::input(format!(
                "{} cannot be searched; use `ulpmap sweep '{}'`",
                entry.name,
                entry.example()
            )));
        }
        let argument =
            |place| if entry.integer == Some(place) { Expr::Var(place).call(&TRUNC) } else { Expr::Var(place) };
        let expr = exact::parse(&entry.reference, entry.arity)?.substitute(&[0, 1, 2, 3].map(argument));
        let subject = Subject::own(&entry.name, Code::Catalogue(entry), Reference::of(expr));
        Ok(Self { subject, reference: entry.reference.clone(), arity: entry.arity })
    }

    /// The user's expression, if it or its `reference` has an argument besides x.
    pub fn expression(expression: Expression, reference: &str) -> Result<Option<Self>> {
        let places = [expression.text(), reference].into_iter().flat_map(exact::words).filter_map(exact::variable);
        let Some(arity) = places.max().filter(|&last| last > 0).map(|last| last + 1) else { return Ok(None) };
        let expr = exact::parse(reference, arity).map_err(|error| error.at("the reference"))?;
        let name = expression.text().to_owned();
        let subject = Subject::own(&name, Code::Expression(expression.into()), Reference::of(expr));
        Ok(Some(Self { subject, reference: reference.trim().into(), arity }))
    }

    /// The same function, judged as one that flushes subnormals if the user says so.
    pub fn with_ftz(self, ftz: bool) -> Self {
        Self { subject: Subject { ftz, ..self.subject }, ..self }
    }

    pub fn name(&self) -> &str {
        &self.subject.name
    }

    /// The function of the catalogue that this is, or else the first with its reference.
    pub fn stands_for(&self) -> Option<&'static Entry> {
        let is_same = |other: &Self| other.expr() == self.expr();
        self.subject.entry().or_else(|| Self::all().into_iter().find(is_same)?.subject.entry())
    }

    fn expr(&self) -> &Expr {
        self.subject.reference.expr(Rounding::Nearest)
    }

    /// The device and the build, with the compiler and the flags that the user's code brings.
    pub fn platform(&self, device: &dyn Device) -> Platform {
        device.platform_of(&self.subject)
    }

    pub fn is_on(&self, device: &dyn Device) -> bool {
        device.has(&self.subject)
    }

    /// Fails if the device has the function, but cannot search it.
    pub fn check_device(&self, device: &dyn Device) -> Result<()> {
        device.bars_search(&self.subject).map_or(Ok(()), |reason| Err(Error::input(reason)))
    }

    /// Reads the ranges of the arguments, which must leave each something to judge on `device`.
    pub fn ranges(&self, text: &str, device: &dyn Device) -> Result<Ranges> {
        let integer = self.subject.entry().and_then(|entry| entry.integer);
        let ranges = integer.into_iter().fold(Ranges::parse(text, self.arity)?, Ranges::with_integer);
        ranges.judged(self.subject.flushes(device.platform().mode))?;
        Ok(ranges)
    }

    /// Searches for the largest error in `metric`, which is ulp, abs or rel, and for the most steps.
    pub fn search(&self, bench: &Bench, ranges: &Ranges, metric: Metric, effort: Effort) -> Result<Outcome> {
        self.check_device(bench.device)?;
        let start = Instant::now();
        let identity = bench.identify(&self.subject, &Inputs::all());
        let journal = Journal::of(bench, &self.subject, &identity, (&self.reference, ranges, metric, effort));
        let Identity { function, rounding, flushes, platform, .. } = identity;
        let (rules, reference) = (Rules { rounding, flush: flushes, metric }, self.expr());
        let sampler = bench.device.sampler(&self.subject, rules)?;
        let progress = |points| bench.observer.advance(points);
        let (findings, earlier) =
            Search { sampler: &*sampler, reference, rules, ranges, progress: &progress }.run_with(effort, journal)?;
        Ok(Outcome {
            function,
            reference: self.reference.clone(),
            platform,
            rounding,
            flushes,
            ranges: ranges.clone(),
            seed: effort.seed,
            findings,
            seconds: in_milliseconds((earlier + start.elapsed()).as_secs_f64()),
        })
    }
}
