//! The counts of a diff: where the outputs of two subjects differ, and which is closer. They merge in any order.

use std::cmp::Reverse;

use super::First;
use crate::abi::shared;
use crate::float::Dtype;

shared! {
    /// Which of two different outputs is closer to the exact value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Closer {
        First,
        Second,
        Neither,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Differences {
    /// The inputs whose outputs have different bits, all NaNs being equal.
    pub differing: First,
    /// Of those, the ones with a NaN on one side.
    pub nan: First,
    /// Of those, the ones with two zeros.
    pub zero_sign: First,
    /// Of those, the ones that are decided, by [`Closer`].
    pub closer: [First; 3],
    /// The most steps between two different outputs, and the smallest input that has them.
    pub widest: Option<(u32, Reverse<u32>)>,
}

/// An input and its two different outputs, of which the closer is not known yet.
pub type Pair = (u32, [f32; 2]);

impl Differences {
    /// Counts two different outputs, in all but `closer`.
    #[inline(always)]
    pub fn add(&mut self, input: u32, [a, b]: [f32; 2], dtype: Dtype) {
        self.differing.add(input);
        if a.is_nan() || b.is_nan() {
            return self.nan.add(input);
        } else if a == b {
            self.zero_sign.add(input);
        }
        self.widest = self.widest.max(Some((dtype.steps(a, b), Reverse(input))));
    }

    pub fn merge(&mut self, other: &Self) {
        self.differing.merge(other.differing);
        self.nan.merge(other.nan);
        self.zero_sign.merge(other.zero_sign);
        self.closer.iter_mut().zip(other.closer).for_each(|(first, more)| first.merge(more));
        self.widest = self.widest.max(other.widest);
    }
}
