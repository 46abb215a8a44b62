//! A long sweep in parts of about equal time, between which its tally can be saved.
//!
//! A part takes the next inputs of every binade, so that it is a fair sample and the time of one predicts the next.
//! The inputs that go to MPFR cost a thousand times as much as the others, and have parts of their own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Sweep, Tally};
use crate::device::{BLOCK, Block, Probe, Runner, Screened, Skimmed};
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::float::{Inputs, MIN_NORMAL, Rules, Span};

/// The inputs that a core screens in a second, unless the subject is slower still. It sizes the first part.
const SCREENED: f64 = (1 << 22) as f64;
/// The same for MPFR, with its slowest functions.
const SETTLED: f64 = (1 << 14) as f64;
/// About how many calls of the subject are timed before the first part.
const TIMED: u32 = 1 << 12;
/// The most by which a part is wider than the last.
const GROWTH: f64 = 8.0;

/// How a sweep is cut into parts.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time that a part should take.
    pub part: Duration,
    /// Whether the device usually screens all inputs in that time, as a GPU does.
    pub is_swift: bool,
}

impl Sweep<'_> {
    /// Adds those of `inputs` that the tally lacks, and shows it to `between` after each part but the last.
    pub fn add_in_parts(
        &self,
        tally: &mut Tally,
        inputs: &Inputs,
        enclosure: Option<&Enclosure>,
        pace: Pace,
        mut between: impl FnMut(&Tally),
    ) -> Result<()> {
        let budget = |rate: f64| rate * pace.part.as_secs_f64() * rayon::current_num_threads() as f64;
        let left = inputs.without(&tally.inputs);
        let slow = match enclosure.map(|enclosure| left.intersect(&enclosure.uncovered())) {
            Some(uncovered) if uncovered.count() as f64 <= budget(SETTLED) => Inputs::default(),
            Some(uncovered) => uncovered,
            None => left.clone(),
        };
        let quick = left.without(&slow);
        if pace.is_swift && tally.inputs.is_empty() && !quick.is_empty() {
            *tally = self.try_at_once(&quick, enclosure, 2 * pace.part)?.unwrap_or_default();
        }
        for (class, rate) in [(quick, SCREENED), (slow, SETTLED)] {
            let mut left = class.without(&tally.inputs);
            if left.is_empty() {
                continue;
            }
            let count = stretches(&left).count() as f64;
            let first = budget(rate).min(self.calls_in(pace.part, &left)?);
            let least = first.min(budget(SETTLED)) / count + 1.0;
            let mut width = if left.count() as f64 <= first { MIN_NORMAL.into() } else { first / count };
            while !left.is_empty() {
                if !tally.inputs.is_empty() {
                    between(tally);
                }
                width = width.max(least).min(MIN_NORMAL.into());
                let (part, start) = (stretches(&left).map(|span| head(span, width as u32)).collect(), Instant::now());
                self.add(tally, &part, enclosure)?;
                width *= pace.part.div_duration_f64(start.elapsed()).min(GROWTH);
                left = left.without(&part);
            }
        }
        Ok(())
    }

    /// About how many of `inputs` the subject alone gets through in `time`, on all cores.
    fn calls_in(&self, time: Duration, inputs: &Inputs) -> Result<f64> {
        let width = TIMED.div_ceil(stretches(inputs).count() as u32);
        let (sample, start): (Vec<Span>, _) =
            (stretches(inputs).map(|span| head(span, width)).collect(), Instant::now());
        Ok(self.runner.outputs(&sample)?.len() as f64 * time.div_duration_f64(start.elapsed()))
    }

    /// The tally of `inputs` as one part, unless that takes longer than `patience`.
    fn try_at_once(&self, inputs: &Inputs, enclosure: Option<&Enclosure>, patience: Duration) -> Result<Option<Tally>> {
        let runner = Hurried { runner: self.runner, deadline: Instant::now() + patience, gave_up: false.into() };
        let mut tally = Tally::default();
        match (Sweep { runner: &runner, ..*self }).add(&mut tally, inputs, enclosure) {
            Err(_) if runner.gave_up.into_inner() => Ok(None),
            result => result.map(|()| Some(tally)),
        }
    }
}

fn stretches(inputs: &Inputs) -> impl Iterator<Item = Span> {
    inputs.cut(MIN_NORMAL)
}

/// The first `width` inputs of `span`, or somewhat fewer, so that it ends where a block or a tile does.
fn head(span: Span, width: u32) -> Span {
    let grain = u64::from(BLOCK.min(1 << width.ilog2()));
    let end = (u64::from(span.first) + u64::from(width)) / grain * grain;
    if span.count() <= u64::from(width) { span } else { Span::new(span.first, (end - 1) as u32) }
}

/// A runner that screens nothing more after a deadline.
struct Hurried<'a> {
    runner: &'a dyn Runner,
    deadline: Instant,
    gave_up: AtomicBool,
}

impl Runner for Hurried<'_> {
    fn fingerprint(&self) -> Option<String> {
        self.runner.fingerprint()
    }

    fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        self.runner.outputs(spans)
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Option<u64>>> {
        self.runner.probe(probes)
    }

    fn skim(&self, enclosure: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        self.runner.skim(enclosure, blocks)
    }

    fn screen(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        if Instant::now() > self.deadline {
            self.gave_up.store(true, Ordering::Relaxed);
            return Err(Error::system("the part took too long"));
        }
        self.runner.screen(enclosure, rules, blocks)
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        self.runner.evaluate(enclosure, points)
    }
}
