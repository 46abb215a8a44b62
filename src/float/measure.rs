//! How an output y is compared with the exact value f and with r, the correctly rounded f.

use serde::{Deserialize, Serialize};

use super::{INFINITY, MIN_NORMAL, SIGN, binade, pow2};

/// The direction in which r is rounded. The discriminants are those of `ptx/screen.cu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Rounding {
    #[default]
    Nearest = 0,
    Up = 1,
    Down = 2,
    Zero = 3,
}

impl Rounding {
    pub const ALL: [Self; 4] = [Self::Nearest, Self::Up, Self::Down, Self::Zero];

    /// `value` rounded to float.
    #[inline(always)]
    pub fn narrow(self, value: f64) -> f32 {
        let nearest = value as f32;
        let (kept, wanted) = (f64::from(nearest).abs(), value.abs());
        let negative = nearest.is_sign_negative();
        let outward = match self {
            Self::Nearest => return nearest,
            Self::Up => !negative,
            Self::Down => negative,
            Self::Zero => false,
        };
        let (grow, shrink) = (outward & (kept < wanted), !outward & (kept > wanted));
        f32::from_bits(nearest.to_bits().wrapping_add(grow.into()).wrapping_sub(shrink.into()))
    }
}

/// A measure of the error of one output. The discriminants are those of `ptx/screen.cu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Metric {
    /// |y - f| in units of the last place of f.
    #[default]
    Ulp = 0,
    /// |y - f|.
    Abs = 1,
    /// |y - f| / |f|.
    Rel = 2,
    /// The distance from y to r in the order of floats.
    Steps = 3,
    /// Steps, where ulps are not defined: over the infinity mismatches, and wherever |f| is at least 2^128.
    #[display("steps to infinity")]
    InfSteps = 4,
}

impl Metric {
    /// Whether the metric counts steps, and so needs r but not f.
    #[inline(always)]
    pub fn is_discrete(self) -> bool {
        matches!(self, Self::Steps | Self::InfSteps)
    }

    /// Whether the metric is defined for a comparison whose exact value has this `magnitude`.
    #[inline(always)]
    pub fn scores(self, comparison: &Comparison, magnitude: f64) -> bool {
        let finite = comparison.output.is_finite() & comparison.rounded.is_finite() & (magnitude < pow2(128));
        match self {
            Self::Ulp | Self::Abs => finite,
            Self::Rel => finite & (magnitude >= pow2(-126)),
            Self::Steps => !comparison.has_nan(),
            Self::InfSteps => ((magnitude >= pow2(128)) & !comparison.has_nan()) | comparison.is(Mismatch::Infinity),
        }
    }

    /// What |y - f| is multiplied by, where |f| is `magnitude`. It never grows with `magnitude`.
    #[inline(always)]
    pub fn scale(self, magnitude: f64) -> f64 {
        match self {
            Self::Ulp => {
                let floored = if magnitude > pow2(-126) { magnitude } else { pow2(-126) };
                // 2^(23 - e) has the exponent field 1023 + 23 - e, and 2^e has 1023 + e.
                f64::from_bits(((2 * 1023 + 23) << 52) - binade(floored).to_bits())
            }
            Self::Rel => 1.0 / magnitude,
            Self::Abs | Self::Steps | Self::InfSteps => 1.0,
        }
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

/// All that decides how an output is judged, besides the reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub rounding: Rounding,
    /// Whether the subject is built to flush subnormals.
    pub flush: bool,
    pub metric: Metric,
}

/// The ways in which y and r can differ in kind. The discriminants index the counts of a tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mismatch {
    Nan = 0,
    Infinity = 1,
    ZeroSign = 2,
}

/// The distance between two floats that are not NaN: neighbours are one step apart, and the zeros are equal.
#[inline(always)]
pub fn steps(a: f32, b: f32) -> u32 {
    let rank = |value: f32| {
        let magnitude = (value.to_bits() & !SIGN) as i32;
        if value.is_sign_negative() { -magnitude } else { magnitude }
    };
    rank(a).abs_diff(rank(b))
}

/// An output beside the correctly rounded value.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// y, or the float that a flushed y stands for.
    pub output: f32,
    pub rounded: f32,
}

impl Comparison {
    /// With `flush`, a zero output stands for a subnormal r, and for the largest subnormal where r is normal.
    #[inline(always)]
    pub fn new(output: f32, rounded: f32, flush: bool) -> Self {
        let magnitude = rounded.to_bits() & !SIGN;
        let flushed = flush & (output == 0.0) & (magnitude != 0) & (magnitude < INFINITY);
        let stand_in = f32::from_bits(rounded.to_bits() & SIGN | magnitude.min(MIN_NORMAL - 1));
        Self { output: if flushed { stand_in } else { output }, rounded }
    }

    /// Steps from y to r; zero if either is NaN.
    #[inline(always)]
    pub fn steps(&self) -> u32 {
        if self.has_nan() { 0 } else { steps(self.output, self.rounded) }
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
        [Mismatch::Nan, Mismatch::Infinity, Mismatch::ZeroSign].into_iter().find(|&mismatch| self.is(mismatch))
    }

    pub fn is_misrounded(&self) -> bool {
        self.steps() > 0 || self.is(Mismatch::Nan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_pass_through_zero_and_end_one_past_the_largest_float() {
        let tiny = f32::from_bits(1);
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
    fn a_flushed_zero_stands_for_a_subnormal() {
        let stands_for = |rounded: u32| Comparison::new(0.0, f32::from_bits(rounded), true).output.to_bits();
        assert_eq!(stands_for(5), 5);
        assert_eq!(stands_for(MIN_NORMAL + 3), MIN_NORMAL - 1);
        assert_eq!(stands_for(SIGN), 0);
        assert_eq!(stands_for(INFINITY), 0);
    }
}
