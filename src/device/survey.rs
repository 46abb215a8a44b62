//! What a survey asks of a device: more of each block than its largest error. `ptx/source/survey.cu` is the twin.

use serde::{Deserialize, Serialize};

use super::{Flagged, Screened};
use crate::abi::shared;
use crate::enclosure::{Disc, Estimate, Form, Piece};
use crate::exact::Bracket;
use crate::float::{Against, Metric, Mismatch, Rules, bits_at, pow2};

/// The error that a mismatch has in a list. No other is as large.
pub const MISMATCHED: f64 = f64::MAX;
/// Errors are summed as integers, so that no order of work changes a sum. There is one for each sign and each eight
/// binades of the error.
pub const SUMS: usize = 70;
/// The widest radius in ulps of an error that goes into a mean without MPFR, unless it is below 2^-22 of that error. The
/// two are 11/16 and 4/16 of a mean's tolerance, which leaves room for the rounding to a [`quantum`].
pub const MAX_BLUR: f64 = 11.0 * pow2(-14);

shared! {
    /// What is asked about the outputs of one block.
    #[derive(Clone, Copy, Debug)]
    pub struct Question {
        /// Bounds on the threshold over the block.
        pub least: f64,
        pub most: f64,
        /// An output is flagged if its error may be above this: any, or only one above the threshold.
        pub floor: f64,
        pub lists_any: bool,
        /// The bits of the least and the largest output that are allowed.
        pub allowed: [u32; 2],
        /// Whether y plus or minus the threshold is a float or a midpoint, which a decisive v is on f's side of.
        pub is_on_grid: bool,
        /// Whether no correctly rounded output exceeds the threshold.
        pub spares_right: bool,
    }

    /// The errors in a block, apart from those in doubt.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Relief {
        /// The lowest and the highest signed error in ulps, absolute and relative, rounded outward.
        pub lowest: [f64; 3],
        pub highest: [f64; 3],
        pub scored: u32,
        pub above: u32,
    }

    /// The outputs for inputs that are neighbours by value. Inputs and outputs are held as [`crate::float::order_of`] gives them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
    pub struct Course {
        /// The least and the greatest input that is no NaN, and the bits of their outputs. Without one, `from` is zero.
        pub from: u32,
        pub to: u32,
        pub ends: [u32; 2],
        /// The complement of the least output that is no NaN, and the greatest, each above the complement of its
        /// smallest input's bits. They are zero if there is none.
        pub extremes: [u64; 2],
        /// The rises and the falls, and the complement of the least input from which there is one.
        pub turns: [u32; 2],
        pub first_turns: [u32; 2],
        /// The outputs that are not allowed, and the complement of the smallest input's bits that has one.
        pub outside: u64,
        pub first_outside: u32,
    }
}

/// Whether the error is the distance from f, in the usual ulps.
pub(super) fn is_in_ulps(rules: Rules) -> bool {
    rules.metric == Metric::Ulp && rules.against == Against::Exact && !rules.smaller_gap
}

impl Question {
    pub fn new(threshold: Bracket, (floor, lists_any): (f64, bool), allowed: [f32; 2], rules: Rules) -> Self {
        let is_in_ulps = is_in_ulps(rules);
        Self {
            least: threshold.lo,
            most: threshold.hi,
            floor,
            lists_any,
            allowed: allowed.map(f32::to_bits),
            is_on_grid: is_in_ulps && threshold.width() == 0.0 && [0.0, 0.5, 1.0, 1.5, 2.0].contains(&threshold.lo),
            spares_right: is_in_ulps && threshold.lo >= rules.rounding.max_error(),
        }
    }
}

impl Relief {
    pub const EMPTY: Self = Self { lowest: [f64::INFINITY; 3], highest: [f64::NEG_INFINITY; 3], scored: 0, above: 0 };

    pub fn add(&mut self, look: &Look) {
        if look.is_scored {
            let (lowest, highest) = (look.lowest, look.highest);
            self.merge(&Self { lowest, highest, scored: 1, above: look.is_above.into() });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for metric in 0..3 {
            self.lowest[metric] = self.lowest[metric].min(other.lowest[metric]);
            self.highest[metric] = self.highest[metric].max(other.highest[metric]);
        }
        self.scored += other.scored;
        self.above += other.above;
    }
}

impl Course {
    /// Adds a course whose inputs all lie above these, with none between that counts.
    pub fn join(&mut self, next: &Self) {
        for side in 0..2 {
            self.extremes[side] = self.extremes[side].max(next.extremes[side]);
        }
        (self.outside, self.first_outside) = (self.outside + next.outside, self.first_outside.max(next.first_outside));
        if self.from == 0 {
            *self = Self { extremes: self.extremes, outside: self.outside, first_outside: self.first_outside, ..*next };
        } else if next.from != 0 {
            let [before, after] = [self.ends[1], next.ends[0]].map(f32::from_bits);
            for (kind, turns) in [before < after, before > after].into_iter().enumerate() {
                self.turns[kind] += next.turns[kind] + u32::from(turns);
                let between = if turns { !self.to } else { 0 };
                self.first_turns[kind] = self.first_turns[kind].max(between).max(next.first_turns[kind]);
            }
            (self.to, self.ends[1]) = (next.to, next.ends[1]);
        }
    }

    /// Joins a course whose inputs all lie above these, or else all below.
    pub fn extend(&mut self, mut other: Self, is_below: bool) {
        if is_below {
            std::mem::swap(self, &mut other);
        }
        self.join(&other);
    }

    /// Whether no input that counts can come between this course and the `next`.
    pub fn touches(&self, next: &Self) -> bool {
        self.to.checked_add(1) == Some(next.from) || next.from == 0
    }

    /// The bits of the input and the output of the least output, and those of the greatest.
    pub fn extremes(&self) -> [Option<(u32, u32)>; 2] {
        [(self.extremes[0], u32::MAX), (self.extremes[1], 0)]
            .map(|(word, flip)| (word != 0).then(|| (!(word as u32), bits_at((word >> 32) as u32 ^ flip))))
    }
}

/// What an enclosure, or MPFR, tells a survey of one output.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// Whether MPFR must tell. If so, the other fields mean nothing.
    pub is_in_doubt: bool,
    pub is_scored: bool,
    pub is_above: bool,
    /// Whether it belongs in a list, with this `error`.
    pub is_listed: bool,
    pub error: Bracket,
    /// y - f in ulps, to [`MAX_BLUR`] or 2^-22 of itself. In any other metric it is zero.
    pub signed: f64,
    pub lowest: [f64; 3],
    pub highest: [f64; 3],
}

impl Look {
    #[inline(always)]
    pub fn new<const POINTWISE: bool>(piece: &Piece, disc: Disc, y: f32, rules: Rules, question: Question) -> Self {
        let Estimate { close, comparison, scored, error } = piece.estimate_in::<POINTWISE>(disc, y, rules);
        let (magnitude, radius, format) = (disc.v.abs(), disc.radius.abs(), rules.dtypes.output);
        let slack = if rules.metric.is_discrete() { 0.0 } else { pow2(-50) };
        let error = Bracket { lo: error.lo * (1.0 - slack), hi: error.hi * (1.0 + slack) };
        let (difference, per_ulp) = (f64::from(comparison.output) - disc.v, format.ulps_per_unit(magnitude));
        let signed = difference * per_ulp;

        let is_decisive = (radius == 0.0) | if POINTWISE { disc.radius < 0.0 } else { piece.decisive };
        let is_told_by_v = question.is_on_grid & is_decisive;
        let is_above = (error.lo > question.most) | (is_told_by_v & (signed.abs() > question.most));
        let is_within = (error.hi <= question.least)
            | (is_told_by_v & ((signed.abs() < question.least) | (difference == 0.0)))
            | (question.spares_right & (comparison.output == comparison.rounded));
        let is_blurred = (rules.metric == Metric::Ulp) & (radius * per_ulp > MAX_BLUR.max(signed.abs() * pow2(-22)));
        let is_mismatch = comparison.is(Mismatch::Nan) | comparison.is(Mismatch::Infinity);
        let listed = if is_mismatch { Bracket::exactly(MISMATCHED) } else { error };

        let relative = if magnitude >= f64::from(format.min_normal()) { 1.0 / (magnitude - radius) } else { 0.0 };
        let (low, high) = (difference - radius, difference + radius);
        Self {
            is_in_doubt: close | (piece.form == Form::Uncovered) | (scored & (is_blurred | !(is_above | is_within))),
            is_scored: scored,
            is_above,
            is_listed: (is_mismatch | (scored & (is_above | question.lists_any))) & (listed.hi > question.floor),
            error: listed,
            signed: if rules.metric == Metric::Ulp { signed } else { 0.0 },
            lowest: [low * per_ulp, low, low * relative],
            highest: [high * per_ulp, high, high * relative],
        }
    }
}

/// The sum that a signed error goes to, and its size in that sum's [`quantum`]: at most 2^30.
#[inline(always)]
pub fn quantised(signed: f64) -> (usize, u64) {
    let sum = 2 * (((signed.to_bits() >> 52) as usize & 0x7ff).saturating_sub(1023) / 8) + usize::from(signed < 0.0);
    (sum, (signed.abs() / quantum(sum)).round_ties_even() as u64)
}

#[inline(always)]
pub fn quantum(sum: usize) -> f64 {
    pow2(8 * (sum / 2) as i32 - 22)
}

/// The result of surveying a prefix of some blocks.
#[derive(Clone, Debug)]
pub struct Surveyed {
    /// Each block's figures, and the digest of its outputs.
    pub blocks: Vec<(Relief, Course, u64)>,
    pub sums: [u64; SUMS],
    /// The outputs that are in doubt, without an error, and those that belong in a list.
    pub flagged: Vec<Flagged>,
    /// What the screen finds in the same outputs. [`super::Screen::survey_and_judge`] always gives it.
    pub screened: Option<Screened>,
}
