//! Settling one input with MPFR: the precision rises until every figure is decided.

use rug::Float;
use rug::float::Round;

use super::{End, Expr, Interval, Reference, Value, coarse};
use crate::float::{Against, Comparison, Metric, Rounding, Rules, pow2};

/// The precision at which an input that is still in doubt is counted as undecided.
pub const MAX_PRECISION: u32 = 4096;

/// The precisions to try, in order.
pub fn precisions() -> impl Iterator<Item = u32> {
    [53, 127, 383, 1280, MAX_PRECISION].into_iter()
}

/// Bounds on an error, after it is rounded to f64.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bracket {
    pub lo: f64,
    pub hi: f64,
}

impl Bracket {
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
pub struct Judgement {
    pub comparison: Comparison,
    /// The error, if the metric is defined there.
    pub error: Option<Bracket>,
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

    /// The correctly rounded value, if all members share it.
    pub fn rounded(&self, rules: Rules) -> Option<f32> {
        let (lo, hi) = self.extremes()?;
        let (lo, hi) = (rules.round(lo), rules.round(hi));
        (lo.to_bits() == hi.to_bits()).then_some(lo)
    }
}

impl Reference {
    /// r at `x`, unless it is undecided.
    pub fn rounded(&self, x: f32, rules: impl Into<Rules>) -> Option<f32> {
        let rules = rules.into();
        precisions().find_map(|precision| self.value(x, rules.rounding, precision).rounded(rules))
    }

    /// Judges the output `y` at `x`, unless a figure is undecided at [`MAX_PRECISION`].
    pub fn settle(&self, x: f32, y: f32, rules: Rules, accuracy: Accuracy) -> Option<Judgement> {
        if y.is_nan() && self.accepts_nan(x) {
            return Some(Judgement { comparison: Comparison::new(y, y, 0.0, rules), error: None });
        }
        precisions().skip(usize::from(accuracy == Accuracy::Exact)).find_map(|precision| {
            let value = self.value(x, rules.rounding, precision);
            if value.may_be_open() && !self.readings().is_empty() {
                return self.most_favourable(x, y, rules, accuracy);
            }
            let is_last = precision == MAX_PRECISION;
            let either_zero = || is_last && self.has_open_zeros() && value.interval().is_some_and(|f| f.is_zero());
            let (lo, hi) = value.extremes()?;
            let (rounded, other) = (rules.round(lo), rules.round(hi));
            let rounded = match rounded.to_bits() == other.to_bits() {
                true => rounded,
                // Only the sign of a zero is in doubt, and only a zero output could mismatch it.
                false if rounded == other && is_last && y != 0.0 => 0.0,
                false if rounded == other && either_zero() => y,
                false => return None,
            };
            judge(y, rounded, (lo, hi), rules, |y, rough, scales| {
                if accuracy == Accuracy::Rough && rough.is_rough_enough(rules.metric) {
                    return Some(rough);
                }
                // An error that lies exactly between two f64s may never be decided, and is given as the larger.
                let Bracket { lo, hi } = sharp_error(y, &*value.interval()?, rules.metric, scales)?;
                (lo == hi || (is_last && lo.next_up() == hi)).then_some(Bracket::exactly(hi))
            })
        })
    }

    /// The judgement by the reading that suits `y` best.
    fn most_favourable(&self, x: f32, y: f32, rules: Rules, accuracy: Accuracy) -> Option<Judgement> {
        let judgements: Vec<Judgement> =
            self.readings().iter().map(|reading| reading.settle(x, y, rules, accuracy)).collect::<Option<_>>()?;
        judgements.into_iter().min_by_key(|Judgement { comparison, error }| {
            let error = error.map_or(0, |error| error.hi.to_bits());
            (comparison.is_misrounded(), comparison.mismatch().is_some(), comparison.steps(), error)
        })
    }

    /// Judges `y` from one call of MPFR at a low precision, if the reference is a function of MPFR at x. Only the
    /// error is less sharp than that of [`Reference::settle`]: it is known to 2^-12 ulp.
    #[inline]
    pub fn settle_coarsely(&self, x: f32, y: f32, rules: Rules) -> Option<Judgement> {
        let Expr::Unary(function, argument) = self.expr(rules.rounding) else { return None };
        if !matches!(**argument, Expr::Var(_)) || self.accepts_nan(x) {
            return None;
        }
        let (lo, hi) = coarse::extremes(function.in_mpfr()?, x, rules.dtypes.output);
        judge(y, rules.round(lo), (lo, hi), rules, |_, rough, _| Some(rough))
    }

    /// What is certain about an undecided input, if anything is known of f. r is the possible one that is nearest to
    /// `y`, and the error is the least possible, if that is above zero. So no figure is overstated.
    pub fn least_judgement(&self, x: f32, y: f32, rules: Rules) -> Option<Judgement> {
        let value = self.value(x, rules.rounding, MAX_PRECISION);
        let (f, (lo, hi)) = (value.interval()?, value.extremes()?);
        let (low, high) = (rules.round(lo), rules.round(hi));
        let is_known = low.to_bits() == high.to_bits();
        if !is_known && (low.is_nan() || high.is_nan()) {
            return None;
        }
        let rounded = if y.is_nan() || is_known { low } else { y.clamp(low, high) };
        let (least, greatest) = magnitudes(lo, hi);
        let comparison = Comparison::new(y, rounded, least, rules);
        // What a flushed output stands for is in doubt with r.
        let stands_in = comparison.output != y && low != high;
        let error = if stands_in || !rules.scores(&comparison, least) || !rules.scores(&comparison, greatest) {
            0.0
        } else if rules.metric.is_discrete() {
            comparison.steps().into()
        } else {
            let scales = Bracket { lo: rules.scale(greatest), hi: rules.scale(least) };
            rules.error(&comparison, sharp_error(comparison.output.into(), &f, rules.metric, scales)?.lo)
        };
        Some(Judgement { comparison, error: (error > 0.0).then_some(Bracket::exactly(error)) })
    }

    /// An upper bound on the errors of the output `y` at the finite inputs from `first` to `last`, which have one sign.
    /// The precision rises for as long as it is all that bounds them, and they are not below `enough`.
    pub fn most_error(&self, [first, last]: [f32; 2], y: f32, rules: Rules, enough: f64) -> f64 {
        let mut most = f64::INFINITY;
        if rules.metric.is_discrete() || rules.against != Against::Exact || rules.flush && y == 0.0 || !last.is_finite()
        {
            return most;
        }
        for precision in precisions().skip(1) {
            let x = Value::Within(Interval::between(precision, first.into(), last.into()));
            let Some(f) = self.expr(rules.rounding).eval(&[x], precision).into_interval() else { break };
            let scales = Bracket::exactly(rules.scale(f.abs().lower()));
            let Some(error) = (y.is_finite() && scales.hi.is_finite())
                .then(|| sharp_error(y.into(), &f, rules.metric, scales))
                .flatten()
            else {
                break;
            };
            most = most.min(error.hi);
            if most < enough
                || most == 0.0
                || f.distance_up(y.into()) > f64::from(y.abs()) * 2f64.powi(8 - precision as i32)
            {
                break;
            }
        }
        most
    }

    /// Whether the error of `y` is certainly above `threshold`, however little.
    pub fn exceeds(&self, x: f32, y: f32, rules: Rules, threshold: f64) -> bool {
        let Some(Judgement { comparison, error: Some(error) }) = self.judge(x, y, rules) else { return false };
        let is_a_distance = matches!(rules.metric, Metric::Ulp | Metric::Abs) && rules.against == Against::Exact;
        if error.lo != threshold || !is_a_distance {
            return error.lo > threshold;
        }
        let decide = |precision| {
            let value = self.value(x, rules.rounding, precision);
            let ((lo, hi), f) = (value.extremes()?, value.interval()?);
            let (least, greatest) = magnitudes(lo, hi);
            let (distance, allowed) = (f.plus(-f64::from(comparison.output)).abs(), threshold / rules.scale(least));
            let is_above = distance.lo.value > allowed || (distance.lo.value == allowed && distance.lo.open);
            (rules.scale(least) == rules.scale(greatest) && (is_above || distance.hi.value <= allowed))
                .then_some(is_above)
        };
        precisions().skip(1).find_map(decide).unwrap_or(false)
    }

    /// A number with the sign of `y` - f, unless that is below 2^-50 |f|, and bounds on |f| as close as that.
    pub fn side(&self, x: f32, y: f32, rounding: Rounding) -> (f64, [f64; 2]) {
        let mut known = (0.0, 0.0);
        for (lo, hi) in precisions().filter_map(|precision| self.value(x, rounding, precision).extremes()) {
            known = (lo, hi);
            if hi - lo <= pow2(-50) * lo.abs().max(pow2(-149)) {
                break;
            }
        }
        (f64::from(y) - known.0, magnitudes(known.0, known.1).into())
    }

    /// The sharpest judgement that can be had, as a witness gets it.
    pub fn judge(&self, x: f32, y: f32, rules: Rules) -> Option<Judgement> {
        (self.settle(x, y, rules, Accuracy::Exact))
            .or_else(|| self.settle(x, y, rules, Accuracy::Rough))
            .or_else(|| self.least_judgement(x, y, rules))
    }
}

/// The least and the greatest magnitude between two extremes.
#[inline(always)]
fn magnitudes(lo: f64, hi: f64) -> (f64, f64) {
    (if lo < 0.0 && hi > 0.0 { 0.0 } else { lo.abs().min(hi.abs()) }, lo.abs().max(hi.abs()))
}

/// The judgement, if f's extremes are close enough to give it. `sharpen` gets y, its rough error and the metric's scales.
#[inline(always)]
fn judge(
    output: f32,
    rounded: f32,
    (lo, hi): (f64, f64),
    rules: Rules,
    sharpen: impl FnOnce(f64, Bracket, Bracket) -> Option<Bracket>,
) -> Option<Judgement> {
    let (least, greatest) = magnitudes(lo, hi);
    let [comparison, other] = [least, greatest].map(|magnitude| Comparison::new(output, rounded, magnitude, rules));
    if comparison.output.to_bits() != other.output.to_bits() {
        return None;
    }
    let error = match (rules.scores(&comparison, least), rules.scores(&comparison, greatest)) {
        (false, false) => None,
        (true, true) if rules.metric.is_discrete() => Some(Bracket::exactly(comparison.steps().into())),
        (true, true) if rules.against == Against::Rounded => Some(Bracket::exactly(rules.error(&comparison, 0.0))),
        (true, true) => {
            let y = f64::from(comparison.output);
            let scales = Bracket { lo: rules.scale(greatest), hi: rules.scale(least) };
            let error = sharpen(y, rough_error(y, lo, hi, scales), scales)?;
            Some(Bracket { lo: rules.error(&comparison, error.lo), hi: rules.error(&comparison, error.hi) })
        }
        _ => return None,
    };
    Some(Judgement { comparison, error })
}

/// The error from f's extremes, in f64. One step outward covers the step that an extreme may have taken inward, and
/// 2^-50 covers the three roundings, of the difference, the scale and their product.
#[inline(always)]
fn rough_error(y: f64, lo: f64, hi: f64, scales: Bracket) -> Bracket {
    let outward = |extreme: f64, step: fn(f64) -> f64| if extreme.to_bits() & 1 == 1 { step(extreme) } else { extreme };
    let (below, above) = (y - outward(lo, f64::next_down), outward(hi, f64::next_up) - y);
    let (near, far) = ((-below).max(-above).max(0.0), below.max(above).abs());
    Bracket { lo: near.abs() * scales.lo * (1.0 - pow2(-50)), hi: far * scales.hi * (1.0 + pow2(-50)) }
}

/// The least and the largest error over the members of `f`, each as the nearest f64.
fn sharp_error(y: f64, f: &Interval, metric: Metric, scales: Bracket) -> Option<Bracket> {
    let distance = f.plus(-y).abs();
    let error = match metric {
        Metric::Rel => distance.over(&f.abs())?,
        _ => &distance * &Interval::between(53, scales.lo, scales.hi),
    };
    let [lo, hi] = [&error.lo.value, &error.hi.value].map(|end| Float::to_f64(end).abs());
    Some(Bracket { lo, hi })
}
