//! Shards: equal shares of a sweep for separate processes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::float::{Inputs, Span};

/// The most shards of a box. So many make all pairs of floats a second or two each.
const MAX_SHARDS: u32 = 100_000_000;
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

    /// The most shards of a sweep of one argument.
    pub const MAX_OF_INPUTS: u32 = 10_000;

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
            .ok_or_else(|| {
                format!(
                    "write K/N, such as 3/8, with K from 1 to N and N at most {}, or {MAX_SHARDS} for a box",
                    Self::MAX_OF_INPUTS
                )
            })
    }
}

crate::float::stored_as_text!(Shard);
