//! The exact counts of a sweep, which merge in any order.

use serde::{Deserialize, Serialize};

use crate::enclosure::{Pattern, Skim};
use crate::float::Comparison;

/// The buckets of the histogram of steps: 0, 1, 2, 3 to 4, 5 to 8, and so on.
pub const BUCKETS: usize = 34;

/// How many inputs have some property, and the smallest of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct First {
    pub count: u64,
    pub input: Option<u32>,
}

impl First {
    pub fn add(&mut self, input: u32) {
        self.merge(Self { count: 1, input: Some(input) });
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, input: self.input.into_iter().chain(other.input).min() };
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// [`BUCKETS`] counts. The first is left at zero: it is whatever no other count takes.
    pub histogram: Vec<u64>,
    /// The most steps, and the smallest input that has them.
    pub worst_steps: Option<(u32, u32)>,
    /// By `Mismatch`.
    pub mismatches: [First; 3],
}

impl Default for Counts {
    fn default() -> Self {
        Self { histogram: vec![0; BUCKETS], worst_steps: None, mismatches: Default::default() }
    }
}

impl Counts {
    /// The bucket of a number of steps above zero.
    pub fn bucket(steps: u32) -> usize {
        (33 - (steps - 1).leading_zeros()) as usize
    }

    #[inline]
    pub fn add(&mut self, input: u32, comparison: &Comparison) {
        if let Some(mismatch) = comparison.mismatch() {
            self.mismatches[mismatch as usize].add(input);
        }
        if !comparison.has_nan() {
            let steps = comparison.steps();
            self.note_steps(steps, input);
            if steps > 0 {
                self.histogram[Self::bucket(steps)] += 1;
            }
        }
    }

    /// Adds a skim's outputs to the histogram. The caller finds the one with the most steps, if that matters.
    pub fn add_skim(&mut self, skim: &Skim) {
        self.histogram[1..].iter_mut().zip(skim.off).for_each(|(count, more)| *count += u64::from(more));
    }

    /// Adds outputs from the input `first` on that follow a pattern, and so are right.
    pub fn add_pattern(&mut self, first: u32, pattern: &Pattern) {
        if !f32::from_bits(pattern.output).is_nan() {
            self.note_steps(0, first);
        }
    }

    /// Offers an input as the one with the most steps.
    pub fn note_steps(&mut self, steps: u32, input: u32) {
        if self.is_worse(steps, input) {
            self.worst_steps = Some((steps, input));
        }
    }

    pub fn is_worse(&self, steps: u32, input: u32) -> bool {
        self.worst_steps.is_none_or(|(most, at)| (steps, !input) > (most, !at))
    }

    pub fn merge(&mut self, other: &Self) {
        self.histogram.iter_mut().zip(&other.histogram).for_each(|(count, more)| *count += more);
        self.mismatches.iter_mut().zip(other.mismatches).for_each(|(first, more)| first.merge(more));
        if let Some((steps, input)) = other.worst_steps {
            self.note_steps(steps, input);
        }
    }
}
