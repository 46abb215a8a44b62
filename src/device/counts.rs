//! The exact counts of a sweep, which merge in any order.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::enclosure::{Pattern, Skim};
use crate::float::{Comparison, Input};

/// The buckets of the histogram of steps: 0, 1, 2, 3 to 4, 5 to 8, and so on.
pub const BUCKETS: usize = 34;

/// What a tally knows an input by: the bits of a float, or an [`Input`] for a pair. Among equals the smallest wins.
pub trait Key: Copy + Ord + Into<Input> + Send + Sync {}

impl Key for u32 {}
impl Key for Input {}

/// How many inputs have some property, and the smallest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct First<K = u32> {
    pub count: u64,
    pub input: Option<K>,
}

impl<K> Default for First<K> {
    fn default() -> Self {
        Self { count: 0, input: None }
    }
}

impl<K: Key> First<K> {
    pub fn add(&mut self, input: K) {
        self.merge(Self { count: 1, input: Some(input) });
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, input: self.input.into_iter().chain(other.input).min() };
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts<K = u32> {
    /// [`BUCKETS`] counts. The first is left at zero: it is whatever no other count takes.
    pub histogram: Vec<u64>,
    /// The most steps, and the smallest input that has them.
    pub worst_steps: Option<(u32, K)>,
    /// By `Mismatch`.
    pub mismatches: [First<K>; 3],
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self { histogram: vec![0; BUCKETS], worst_steps: None, mismatches: Default::default() }
    }
}

impl Counts {
    /// The bucket of a number of steps above zero.
    pub fn bucket(steps: u32) -> usize {
        (33 - (steps - 1).leading_zeros()) as usize
    }

    /// Adds outputs from the input `first` on that follow a pattern, and so are right.
    pub fn add_pattern(&mut self, first: u32, pattern: &Pattern) {
        if !f32::from_bits(pattern.output).is_nan() {
            self.note_steps(0, first);
        }
    }
}

impl<K: Key> Counts<K> {
    #[inline]
    pub fn add(&mut self, input: K, comparison: &Comparison) {
        if let Some(mismatch) = comparison.mismatch() {
            self.mismatches[mismatch as usize].add(input);
        }
        if !comparison.has_nan() {
            let steps = comparison.steps();
            self.note_steps(steps, input);
            if steps > 0 {
                self.histogram[Counts::bucket(steps)] += 1;
            }
        }
    }

    /// Adds a skim's outputs to the histogram. The caller finds the one with the most steps, if that matters.
    pub fn add_skim(&mut self, skim: &Skim) {
        self.histogram[1..].iter_mut().zip(skim.off).for_each(|(count, more)| *count += u64::from(more));
    }

    /// Offers an input as the one with the most steps.
    pub fn note_steps(&mut self, steps: u32, input: K) {
        if self.is_worse(steps, input) {
            self.worst_steps = Some((steps, input));
        }
    }

    pub fn is_worse(&self, steps: u32, input: K) -> bool {
        self.worst_steps.is_none_or(|(most, at)| (steps, Reverse(input)) > (most, Reverse(at)))
    }

    pub fn merge(&mut self, other: &Self) {
        self.merge_as(other, |input| input);
    }

    /// Adds counts whose inputs have another kind of key, which `key` turns into ours in the same order.
    pub fn merge_as<L: Key>(&mut self, other: &Counts<L>, key: impl Fn(L) -> K) {
        self.histogram.iter_mut().zip(&other.histogram).for_each(|(count, more)| *count += more);
        for (first, more) in self.mismatches.iter_mut().zip(other.mismatches) {
            first.merge(First { count: more.count, input: more.input.map(&key) });
        }
        if let Some((steps, input)) = other.worst_steps {
            self.note_steps(steps, key(input));
        }
    }
}
