//! A long sweep in parts of about equal time, between which its tally can be saved.
//!
//! A part takes the next inputs of every binade, so that it is a fair sample and the time of one predicts the next.
//! The inputs that go to MPFR cost a thousand times as much as the others, and have separate parts.

use std::time::{Duration, Instant};

use super::{Sweep, Tally};
use crate::device::BLOCK;
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::{Dtype, Input, Inputs, MIN_NORMAL, Span};

/// The inputs that a core screens in a second, unless the subject is slower still. It sizes the first part.
const SCREENED: f64 = (1 << 22) as f64;
/// The same for MPFR, with its slowest functions.
const SETTLED: f64 = (1 << 14) as f64;
/// About how many calls of the subject are timed before the first part.
const TIMED: u32 = 1 << 10;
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
        if self.judge.goal.rules.dtypes.input != Dtype::F32 {
            return self.add(tally, &left, enclosure);
        }
        let slow = match enclosure.map(|enclosure| left.intersect(&enclosure.uncovered())) {
            Some(uncovered) if uncovered.count() as f64 <= budget(SETTLED) => Inputs::default(),
            Some(uncovered) => uncovered,
            None => left.clone(),
        };
        let quick = left.without(&slow);
        if pace.is_swift && tally.inputs.is_empty() && !quick.is_empty() {
            Sweep { deadline: Some(Instant::now() + 2 * pace.part), ..*self }.add(tally, &quick, enclosure)?;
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
        let heads = stretches(inputs).map(|span| head(span, width));
        let (sample, start): (Vec<Input>, _) =
            (heads.flat_map(|span| span.first..=span.last).map(Input::from).collect(), Instant::now());
        // A replay makes each call twice, on one core.
        let calls = 2 * self.subject.replay(&sample)?.len() * rayon::current_num_threads();
        Ok(calls as f64 * time.div_duration_f64(start.elapsed()))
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
