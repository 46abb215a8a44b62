//! How an output y is compared with the exact value f and with r, the correctly rounded f.

use serde::{Deserialize, Serialize};

use super::{Dtype, Dtypes, INFINITY, SIGN, pow2};
use crate::abi::shared;

shared! {
    /// The direction in which the exact value is rounded.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, derive_more::Display)]
    #[serde(rename_all = "lowercase")]
    #[display(rename_all = "lowercase")]
    pub enum Rounding {
        /// To the nearest float, and at a tie to the even one.
        #[default]
        Nearest,
        /// Toward positive infinity.
        Up,
        /// Toward negative infinity.
        Down,
        /// Toward zero.
        Zero,
        /// To the nearest, and at a tie away from zero. Some conversions round so, and no host has such a mode.
        #[value(skip)]
        Away,
    }
}

impl Rounding {
    /// The four modes of a host.
    pub const ALL: [Self; 4] = [Self::Nearest, Self::Up, Self::Down, Self::Zero];

    /// The most error of a correctly rounded result, in ulps.
    pub(crate) fn max_error(self) -> f64 {
        if matches!(self, Self::Nearest | Self::Away) { 0.5 } else { 1.0 }
    }

    /// Whether a number of this sign is rounded away from zero, and whether toward it.
    #[inline(always)]
    pub(super) fn sides(self, negative: bool) -> (bool, bool) {
        match self {
            Self::Nearest | Self::Away => (false, false),
            Self::Up => (!negative, negative),
            Self::Down => (negative, !negative),
            Self::Zero => (false, true),
        }
    }

    /// `value` rounded to float in a mode of the host: what [`Dtype::round`] gives, by the processor's conversion.
    #[inline(always)]
    pub fn narrow(self, value: f64) -> f32 {
        let nearest = value as f32;
        let (kept, wanted) = (f64::from(nearest).abs(), value.abs());
        let (outward, inward) = self.sides(nearest.is_sign_negative());
        let (grow, shrink) = (outward & (kept < wanted), inward & (kept > wanted));
        f32::from_bits(nearest.to_bits().wrapping_add(grow.into()).wrapping_sub(shrink.into()))
    }
}

shared! {
    /// A measure of the error of an output y, where f is the exact value and r is f correctly rounded.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
    #[serde(rename_all = "lowercase")]
    #[display(rename_all = "lowercase")]
    pub enum Metric {
        /// |y - f| in units of the last place of f.
        #[default]
        Ulp,
        /// |y - f|.
        Abs,
        /// |y - f| / |f|.
        Rel,
        /// The distance from y to r in the order of floats.
        Steps,
        /// Steps, where ulps are not defined: over the infinity mismatches, and wherever f overflows.
        #[display("steps to infinity")]
        InfSteps,
    }
}

impl Metric {
    /// Whether the metric counts steps, and so needs r but not f.
    #[inline(always)]
    pub(crate) fn is_discrete(self) -> bool {
        matches!(self, Self::Steps | Self::InfSteps)
    }

    /// The smallest size that one ulp has in this metric. Tolerances are fractions of it.
    pub fn unit(self) -> f64 {
        match self {
            Self::Ulp | Self::Steps | Self::InfSteps => 1.0,
            Self::Rel => pow2(-24),
            Self::Abs => pow2(-149),
        }
    }
}

/// τ: how far errors may exceed one that stands for them on a plateau. `unit` is as [`Metric::unit`] gives it.
pub(crate) fn plateau_tolerance(error: f64, unit: f64) -> f64 {
    pow2(-20) * error.max(unit)
}

shared! {
    /// What an absolute or a relative error is the distance to.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub enum Against {
        #[default]
        Exact,
        Rounded,
        /// Whichever of f and r gives the smaller error.
        Nearer,
    }
}

shared! {
    /// All that decides how an output is judged, besides the reference.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Rules {
        pub rounding: Rounding,
        pub metric: Metric,
        pub against: Against,
        pub dtypes: Dtypes,
        /// Whether r is the largest finite value wherever it would overflow.
        pub saturates: bool,
        /// Whether the subject is built to flush subnormals.
        pub flush: bool,
        /// Whether it may give the least normal float for the least subnormal, as a flushing `nextafter` may.
        pub skips_subnormals: bool,
        /// Whether the ulp of a power of two is the gap below it, as in OpenCL.
        pub smaller_gap: bool,
    }
}

/// The rules for floats that are rounded in this direction.
impl From<Rounding> for Rules {
    fn from(rounding: Rounding) -> Self {
        Self { rounding, ..Self::default() }
    }
}

impl Rules {
    /// The same rules for floats, without the rare ones. The tuned loops are for rules that this leaves as they are.
    #[inline(always)]
    pub fn plain(self) -> Self {
        Self { rounding: self.rounding, metric: self.metric, flush: self.flush, ..Self::default() }
    }

    /// Whether the outputs are floats. The skim, the quick look and patterns that follow the inputs need that.
    #[inline(always)]
    pub fn gives_floats(self) -> bool {
        self.dtypes.output == Dtype::F32
    }

    /// r, where f is `value`.
    #[inline(always)]
    pub fn round(self, value: f64) -> f32 {
        match self.gives_floats() {
            true => self.rounding.narrow(value),
            false => self.dtypes.output.round(value, self.rounding, self.saturates),
        }
    }

    /// The magnitude of f from which no ulp is defined. Rounding to nearest overflows half an ulp earlier, which an
    /// infinite r shows unless the format saturates.
    #[inline(always)]
    pub fn overflow(self) -> f64 {
        let (dtype, is_nearest) = (self.dtypes.output, matches!(self.rounding, Rounding::Nearest | Rounding::Away));
        if self.saturates & is_nearest {
            0.5 * (dtype.overflow() + f64::from(dtype.largest()))
        } else {
            dtype.overflow()
        }
    }

    /// Whether the metric is defined for a comparison whose exact value has this `magnitude`.
    #[inline(always)]
    pub fn scores(self, comparison: &Comparison, magnitude: f64) -> bool {
        let finite = comparison.output.is_finite() & comparison.rounded.is_finite() & (magnitude < self.overflow());
        match self.metric {
            Metric::Ulp | Metric::Abs => finite,
            Metric::Rel => finite & (magnitude >= f64::from(self.dtypes.output.min_normal())),
            Metric::Steps => !comparison.has_nan(),
            Metric::InfSteps => {
                ((magnitude >= self.overflow()) & !comparison.has_nan()) | comparison.is(Mismatch::Infinity)
            }
        }
    }

    /// What |y - f| is multiplied by, where |f| is `magnitude`. It never grows with `magnitude`.
    #[inline(always)]
    pub fn scale(self, magnitude: f64) -> f64 {
        match self.metric {
            // The product is the f64 below `magnitude` or itself, and so in a lower binade just for a power of two.
            Metric::Ulp => self.dtypes.output.ulps_per_unit(if self.smaller_gap {
                magnitude * (1.0 - pow2(-53))
            } else {
                magnitude
            }),
            Metric::Rel => 1.0 / magnitude,
            Metric::Abs | Metric::Steps | Metric::InfSteps => 1.0,
        }
    }

    /// The error that counts, from `to_exact`, which is the error against f or a bound on it.
    #[inline(always)]
    pub fn error(self, comparison: &Comparison, to_exact: f64) -> f64 {
        let (y, r) = (f64::from(comparison.output), f64::from(comparison.rounded));
        let to_rounded = || (y - r).abs() / if self.metric == Metric::Rel { r.abs() } else { 1.0 };
        match self.against {
            Against::Exact => to_exact,
            Against::Rounded => to_rounded(),
            Against::Nearer => to_exact.min(to_rounded()),
        }
    }
}

shared! {
    /// The ways in which y and r can differ in kind. They index the counts of a tally.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
    pub enum Mismatch {
        #[display("NaN")]
        Nan,
        #[display("infinity")]
        Infinity,
        #[display("zero sign")]
        ZeroSign,
    }
}

impl Mismatch {
    pub const ALL: [Self; 3] = [Self::Nan, Self::Infinity, Self::ZeroSign];
}

/// An output beside the correctly rounded value.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// y, or the float that a flushed y stands for.
    pub output: f32,
    pub rounded: f32,
    dtype: Dtype,
}

impl Comparison {
    /// `magnitude` is |f|. Where the subject flushes, a zero stands for r if that is below the least normal value, and
    /// else for the largest subnormal. `stand_in` in `ptx/source/rules.cuh` is the twin.
    #[inline(always)]
    pub fn new(output: f32, rounded: f32, magnitude: f64, rules: Rules) -> Self {
        let (sign, size, dtype) = (rounded.to_bits() & SIGN, rounded.to_bits() & !SIGN, rules.dtypes.output);
        let min_normal = dtype.min_normal();
        let flushed = rules.flush & (output == 0.0) & (size != 0) & (size < INFINITY);
        let skipped = rules.skips_subnormals & (size == 1) & (output.to_bits() == sign | min_normal.to_bits());
        let largest = if magnitude < f64::from(min_normal) { min_normal } else { dtype.largest_subnormal() };
        let stand_in = f32::from_bits(sign | size.min(largest.to_bits()));
        Self { output: if flushed | skipped { stand_in } else { output }, rounded, dtype }
    }

    /// Steps from y to r; zero if either is NaN.
    #[inline(always)]
    pub fn steps(&self) -> u32 {
        if self.has_nan() { 0 } else { self.dtype.steps(self.output, self.rounded) }
    }

    #[inline(always)]
    pub fn has_nan(&self) -> bool {
        self.output.is_nan() | self.rounded.is_nan()
    }

    /// Whether y and r differ in this way. They differ in at most one.
    #[inline(always)]
    pub fn is(&self, mismatch: Mismatch) -> bool {
        let (y, r) = (self.output, self.rounded);
        match mismatch {
            Mismatch::Nan => y.is_nan() != r.is_nan(),
            Mismatch::Infinity => !self.has_nan() & (y != r) & (y.is_infinite() | r.is_infinite()),
            Mismatch::ZeroSign => (y == r) & (y.to_bits() != r.to_bits()),
        }
    }

    #[inline(always)]
    pub fn mismatch(&self) -> Option<Mismatch> {
        Mismatch::ALL.into_iter().find(|&mismatch| self.is(mismatch))
    }

    pub fn is_misrounded(&self) -> bool {
        self.steps() > 0 || self.is(Mismatch::Nan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::MIN_NORMAL;

    #[test]
    fn steps_pass_through_zero_and_end_one_past_the_largest_float() {
        let (tiny, steps) = (f32::from_bits(1), |a, b| Dtype::F32.steps(a, b));
        assert_eq!(steps(0.0, -0.0), 0);
        assert_eq!(steps(-tiny, tiny), 2);
        assert_eq!(steps(f32::MAX, f32::INFINITY), 1);
        assert_eq!(steps(f32::NEG_INFINITY, f32::INFINITY), 2 * INFINITY);
    }

    #[test]
    fn directed_rounding_is_right_at_both_ends_of_the_range() {
        let all = |value: f64| Rounding::ALL.map(|rounding| rounding.narrow(value).to_bits());
        assert_eq!(all(1e300), [INFINITY, INFINITY, INFINITY - 1, INFINITY - 1]);
        assert_eq!(all(-1e-300), [SIGN, SIGN, SIGN + 1, SIGN]);
        assert_eq!(all(f64::INFINITY), [INFINITY; 4]);
        assert_eq!(all(1.0 - 1e-12), [0x3f80_0000, 0x3f80_0000, 0x3f7f_ffff, 0x3f7f_ffff]);
    }

    #[test]
    fn a_flushed_zero_stands_for_r_wherever_f_is_below_the_normal_floats() {
        let rules = Rules { flush: true, ..Rules::default() };
        let stands_for = |f: f64| Comparison::new(0.0, f as f32, f.abs(), rules).output.to_bits();
        assert_eq!(stands_for(5.0 * pow2(-149)), 5);
        assert_eq!(stands_for(pow2(-126).next_down()), MIN_NORMAL);
        assert_eq!(stands_for(pow2(-126)), MIN_NORMAL - 1);
        assert_eq!(stands_for(pow2(-126) + 3.0 * pow2(-149)), MIN_NORMAL - 1);
        assert_eq!(stands_for(-0.0), 0);
        assert_eq!(stands_for(f64::INFINITY), 0);
    }
}
