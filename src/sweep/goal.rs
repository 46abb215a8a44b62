//! What a sweep maximises: an error, or its ratio to a bound that depends on x.

use crate::exact::{Bounds, Expr, Interval, Value, precisions};
use crate::float::{Metric, Rules, Span};

#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub rules: Rules,
    /// A formula in x that the error is divided by. It is rounded to f64 first.
    pub per: Option<Expr>,
    /// A value that the maximum will be compared with. Even on a plateau, the witness then exceeds it if any input does.
    pub limit: Option<f64>,
}

impl From<Rules> for Goal {
    fn from(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }
}

/// What any divisor lies in.
const ANY: Bounds = Bounds { lo: 0.0, hi: f64::INFINITY };

impl Goal {
    /// Whether the goal is the plain error in ulps, which the error map shows.
    pub(super) fn has_map(&self) -> bool {
        self.rules.metric == Metric::Ulp && self.per.is_none()
    }

    /// The size below which differences of the goal are judged absolutely.
    pub(super) fn unit(&self) -> f64 {
        if self.per.is_some() { 1.0 } else { self.rules.metric.unit() }
    }

    /// Bounds on the divisor over a span of one sign and binade.
    pub(super) fn divisor(&self, span: Span) -> Bounds {
        let Some(per) = &self.per else { return Bounds::exactly(1.0) };
        let [first, last] = [span.first, span.last].map(f32::from_bits);
        if span.count() == 1 {
            return Bounds::exactly(self.divisor_at(first));
        }
        let x = last.is_finite().then(|| Value::Within(Interval::between(64, first.into(), last.into())));
        let values = x.and_then(|x| per.eval(&[x], 64).into_interval());
        values.map_or(ANY, |values| Bounds {
            lo: values.lo.value.to_f64().max(0.0),
            hi: values.hi.value.to_f64().max(0.0),
        })
    }

    /// The divisor at `x`, as the nearest f64. Where it is negative, NaN or in doubt, the least that it may be is
    /// taken, and zero at the least: then any error counts as too large.
    pub fn divisor_at(&self, x: f32) -> f64 {
        let Some(per) = &self.per else { return 1.0 };
        let mut least = 0.0;
        for precision in precisions().skip(1) {
            match per.eval(&[Value::float(precision, x)], precision) {
                Value::Exact(value) => return value.to_f64().max(0.0),
                Value::Within(values) if values.lo.value.to_f64() == values.hi.value.to_f64() => {
                    return values.lo.value.to_f64().max(0.0);
                }
                Value::Within(values) => least = values.lo.value.to_f64().max(0.0),
                Value::Unknown => {}
            }
        }
        least
    }

    /// Bounds on the goal over `span`, from those on the error. Rounding the quotient keeps its order, and it is
    /// above 1 just when the error is above the divisor.
    pub(super) fn weigh(&self, span: Span, error: Bounds) -> Bounds {
        if self.per.is_none() || error.hi == 0.0 {
            return error;
        }
        let (divisor, ratio) =
            (self.divisor(span), |error: f64, divisor: f64| if error == 0.0 { 0.0 } else { error / divisor });
        Bounds { lo: ratio(error.lo, divisor.hi), hi: ratio(error.hi, divisor.lo) }
    }
}
