//! Settling one input with MPFR: the precision rises until every figure is decided.

use rug::Float;
use rug::float::Round;

use super::{End, Expr, Interval, Reference, Value, coarse};
use crate::float::{Comparison, Metric, Rounding, Rules, pow2};

/// The precision at which an input that is still in doubt is counted as undecided.
pub const MAX_PRECISION: u32 = 4096;

/// The precisions to try, in order.
pub fn precisions() -> impl Iterator<Item = u32> {
    [53, 127, 383, 1280, MAX_PRECISION].into_iter()
}

/// Bounds on an error, after it is rounded to f64.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bounds {
    pub lo: f64,
    pub hi: f64,
}

impl Bounds {
    pub fn exactly(error: f64) -> Self {
        Self { lo: error, hi: error }
    }

    pub fn width(self) -> f64 {
        if self.lo == self.hi { 0.0 } else { self.hi - self.lo }
    }

    /// Whether the bounds are as close as [`Accuracy::Rough`] demands.
    pub fn is_rough_enough(self, metric: Metric) -> bool {
        self.width() <= pow2(-24) * self.lo.max(metric.unit())
    }

    /// The bounds on the larger of two errors.
    pub fn max(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.max(other.hi) }
    }
}

/// How well the error must be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// To 2^-24 of the error or of the metric's unit, whichever is larger.
    Rough,
    /// As the nearest f64.
    Exact,
}

/// MPFR's judgement of one output.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub comparison: Comparison,
    /// The error, if the metric is defined there.
    pub error: Option<Bounds>,
}

impl Value {
    /// Two f64s that round to float, in every direction, as the least and the greatest member do, and lie in the same
    /// binades. An end that is not itself a member in f64 becomes the odd one of the two f64s beside those members:
    /// no rounding boundary or power of two is odd.
    pub fn extremes(&self) -> Option<(f64, f64)> {
        let extreme = |end: &End, outward: Round, inward: fn(f64) -> f64, zero: f64| {
            let outer = end.value.to_f64_round(outward);
            match outer {
                _ if end.open || end.value != outer => [inward(outer), outer][(outer.to_bits() & 1) as usize],
                0.0 => zero,
                _ => outer,
            }
        };
        let of = |interval: &Interval| {
            (
                extreme(&interval.lo, Round::Down, f64::next_up, -0.0),
                extreme(&interval.hi, Round::Up, f64::next_down, 0.0),
            )
        };
        match self {
            Self::Unknown => None,
            Self::Within(interval) => Some(of(interval)),
            Self::Exact(value) => match value.to_f64() {
                narrowed if value.is_nan() || *value == narrowed => Some((narrowed, narrowed)),
                _ => Some(of(&Interval::of(value.prec(), value))),
            },
        }
    }

    /// The nearest double, if all members share it.
    pub fn nearest_double(&self) -> Option<f64> {
        match self {
            Self::Exact(value) => Some(value.to_f64()),
            Self::Within(Interval { lo, hi }) => Some(lo.value.to_f64()).filter(|&near| near == hi.value.to_f64()),
            Self::Unknown => None,
        }
    }

    /// The correctly rounded float, if all members share it.
    pub fn rounded(&self, rounding: Rounding) -> Option<f32> {
        let (lo, hi) = self.extremes()?;
        let (lo, hi) = (rounding.narrow(lo), rounding.narrow(hi));
        (lo.to_bits() == hi.to_bits()).then_some(lo)
    }
}

impl Reference {
    /// r at `x`, unless it is undecided.
    pub fn rounded(&self, x: f32, rounding: Rounding) -> Option<f32> {
        precisions().find_map(|precision| self.value(x, rounding, precision).rounded(rounding))
    }

    /// Judges the output `y` at `x`, unless a figure is undecided at [`MAX_PRECISION`].
    pub fn settle(&self, x: f32, y: f32, rules: Rules, accuracy: Accuracy) -> Option<Verdict> {
        if y.is_nan() && self.accepts_nan(x) {
            return Some(Verdict { comparison: Comparison::new(y, y, false), error: None });
        }
        precisions().skip(usize::from(accuracy == Accuracy::Exact)).find_map(|precision| {
            let value = self.value(x, rules.rounding, precision);
            let is_last = precision == MAX_PRECISION;
            let either_zero = || is_last && self.has_open_zeros() && value.interval().is_some_and(|f| f.is_zero());
            let (lo, hi) = value.extremes()?;
            let (rounded, other) = (rules.rounding.narrow(lo), rules.rounding.narrow(hi));
            let rounded = match rounded.to_bits() == other.to_bits() {
                true => rounded,
                // Only the sign of a zero is in doubt, and only a zero output could mismatch it.
                false if rounded == other && is_last && y != 0.0 => 0.0,
                false if rounded == other && either_zero() => y,
                false => return None,
            };
            judge(Comparison::new(y, rounded, rules.flush), (lo, hi), rules.metric, |y, rough, scales| {
                if accuracy == Accuracy::Rough && rough.is_rough_enough(rules.metric) {
                    return Some(rough);
                }
                exact_error(y, &*value.interval()?, rules.metric, scales, is_last)
            })
        })
    }

    /// Judges `y` from one call of MPFR at a low precision, if the reference is a function of MPFR at x. Only the
    /// error is less sharp than that of [`Reference::settle`]: it is known to 2^-12 ulp.
    #[inline]
    pub fn settle_coarsely(&self, x: f32, y: f32, rules: Rules) -> Option<Verdict> {
        let Expr::Unary(function, argument) = self.expr(rules.rounding) else { return None };
        (matches!(**argument, Expr::Var(_)) && !self.accepts_nan(x)).then_some(())?;
        let (lo, hi) = coarse::extremes(function.in_mpfr()?, x);
        let comparison = Comparison::new(y, rules.rounding.narrow(lo), rules.flush);
        judge(comparison, (lo, hi), rules.metric, |_, rough, _| Some(rough))
    }
}

/// The verdict, if f's extremes are close enough to give it. `sharpen` gets y, its rough error and the metric's scales.
#[inline(always)]
fn judge(
    comparison: Comparison,
    (lo, hi): (f64, f64),
    metric: Metric,
    sharpen: impl FnOnce(f64, Bounds, Bounds) -> Option<Bounds>,
) -> Option<Verdict> {
    let least = if lo < 0.0 && hi > 0.0 { 0.0 } else { lo.abs().min(hi.abs()) };
    let greatest = lo.abs().max(hi.abs());
    let error = match (metric.scores(&comparison, least), metric.scores(&comparison, greatest)) {
        (false, false) => None,
        (true, true) if metric.is_discrete() => Some(Bounds::exactly(comparison.steps().into())),
        (true, true) => {
            let y = f64::from(comparison.output);
            let scales = Bounds { lo: metric.scale(greatest), hi: metric.scale(least) };
            Some(sharpen(y, rough_error(y, lo, hi, scales), scales)?)
        }
        _ => return None,
    };
    Some(Verdict { comparison, error })
}

/// The error from f's extremes, in f64. One step outward covers the step that an extreme may have taken inward, and
/// 2^-50 covers the three roundings, of the difference, the scale and their product.
#[inline(always)]
fn rough_error(y: f64, lo: f64, hi: f64, scales: Bounds) -> Bounds {
    let outward = |extreme: f64, step: fn(f64) -> f64| if extreme.to_bits() & 1 == 1 { step(extreme) } else { extreme };
    let (below, above) = (y - outward(lo, f64::next_down), outward(hi, f64::next_up) - y);
    let (near, far) = ((-below).max(-above).max(0.0), below.max(above).abs());
    Bounds { lo: near.abs() * scales.lo * (1.0 - pow2(-50)), hi: far * scales.hi * (1.0 + pow2(-50)) }
}

/// The error as the nearest f64, if that is decided. An error that lies exactly between two f64s may never be: at
/// the last precision it is given as the larger.
fn exact_error(y: f64, f: &Interval, metric: Metric, scales: Bounds, is_last: bool) -> Option<Bounds> {
    let distance = f.plus(-y).abs();
    let error = match metric {
        Metric::Rel => distance.over(&f.abs())?,
        _ => &distance * &Interval::between(53, scales.lo, scales.hi),
    };
    let [lo, hi] = [&error.lo.value, &error.hi.value].map(|end| Float::to_f64(end).abs());
    (lo == hi || (is_last && lo.next_up() == hi)).then_some(Bounds::exactly(hi))
}
