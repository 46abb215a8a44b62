//! Shards: equal shares of a sweep for separate processes, and the joining of their tallies.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Figures, Goal, Sweep, Tally};
use crate::device::host::HostRunner;
use crate::error::Result;
use crate::exact::Reference;
use crate::float::{Inputs, Span};

/// The most shards of one sweep.
const MAX_SHARDS: u32 = 10_000;
/// Every shard has its share of each stretch of this many inputs, a quarter of a binade. So all get the same mix of
/// trivial and slow inputs.
const STRETCH: u32 = 1 << 21;

/// Shard `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{index}/{count}")]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// The only shard of a sweep that is not split.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    /// This shard's share of `inputs`. Its place moves on from stretch to stretch, in case the cost varies within them.
    pub fn of(self, inputs: &Inputs) -> Inputs {
        let count = u64::from(self.count);
        let share = |(span, turn): (Span, u64)| {
            let place = (u64::from(self.index - 1) + turn) % count;
            let [start, end] = [place, place + 1].map(|place| (span.count() * place / count) as u32);
            (start < end).then(|| Span::new(span.first + start, span.first + (end - 1)))
        };
        inputs.cut(STRETCH).zip(0..).filter_map(share).collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        (text.split_once('/'))
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= MAX_SHARDS)
            .ok_or_else(|| format!("write K/N, such as 3/8, with K from 1 to N and N at most {MAX_SHARDS}"))
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse()
    }
}

/// The outputs of a subject at a few inputs, as bits. They stand in for it where it cannot run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replay(BTreeMap<u32, u32>);

impl Replay {
    pub fn note(&mut self, input: u32, output: u32) {
        self.0.insert(input, output);
    }

    /// Notes the witnesses of steps and mismatches. Those of a union of inputs are among those of its parts.
    pub fn note_witnesses(&mut self, figures: &Figures) {
        let firsts = figures.mismatches.iter().filter_map(|occurrences| occurrences.first);
        for witness in firsts.chain(figures.max_steps.map(|maximum| maximum.witness)) {
            self.note(witness.input.0, witness.output.0);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Gives NaN for any other input.
    pub fn runner(&self) -> HostRunner<'_> {
        HostRunner::new(|x| self.0.get(&x.to_bits()).map_or(f32::NAN, |&output| f32::from_bits(output)))
    }

    /// Adds the tally of other inputs to `tally`, in bounded memory.
    ///
    /// A shard's tolerance is no more than that of the whole, so what its contest set aside the whole may too.
    pub fn join(&self, reference: &Reference, goal: &Goal, tally: &mut Tally, other: Tally) {
        tally.merge(other);
        tally.contest.tidy(&Sweep::new(&self.runner(), reference, goal));
    }

    /// Finishes a tally whose witnesses were noted. That of the maximum comes from the tally itself.
    pub fn figures(&mut self, reference: &Reference, goal: &Goal, mut tally: Tally) -> Result<Figures> {
        let winner = tally.contest.decide(&Sweep::new(&self.runner(), reference, goal));
        self.0.extend(winner.map(|(contender, _)| (contender.input, contender.output)));
        Sweep::new(&self.runner(), reference, goal).figures(tally)
    }
}
