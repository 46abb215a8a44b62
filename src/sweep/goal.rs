//! What a sweep maximises: an error, or its ratio to a limit that depends on x.

use crate::exact::{Bracket, Expr, Interval, Value, precisions};
use crate::float::{Metric, Rules, Span, plateau_tolerance};
use crate::record::Figures;

/// The most error that a bound allows.
#[derive(Clone, Debug)]
pub enum Limit {
    Number(f64),
    /// A formula in x.
    Formula(Expr),
}

impl Limit {
    pub fn new(formula: Expr) -> Self {
        let (is_constant, limit) = (formula.arity() == 0, Self::Formula(formula));
        if is_constant { Self::Number(limit.at(0.0)) } else { limit }
    }

    /// The limit at `x`, as the nearest f64. Where it is negative, NaN or in doubt, the least that it may be is taken,
    /// and zero at the least: then any error counts as too large.
    pub fn at(&self, x: f32) -> f64 {
        let formula = match self {
            Self::Number(number) => return *number,
            Self::Formula(formula) => formula,
        };
        let mut least = 0.0;
        for precision in precisions().skip(1) {
            let value = formula.eval(&[Value::float(precision, x)], precision);
            if let Some(nearest) = value.nearest_double() {
                return nearest.max(0.0);
            } else if let Value::Within(values) = value {
                least = values.lo.value.to_f64().max(0.0);
            }
        }
        least
    }

    /// What a goal's value must not exceed. Under a formula that value is a ratio.
    fn ceiling(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Formula(_) => 1.0,
        }
    }

    /// `value` is the maximum of a goal with this limit.
    pub fn is_exceeded_by(&self, value: f64) -> bool {
        value > self.ceiling()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub rules: Rules,
    /// A formula divides the error. Even on a plateau, the witness exceeds the limit if any input does.
    pub limit: Option<Limit>,
    pub plan: super::Plan,
}

impl From<Rules> for Goal {
    fn from(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }
}

/// What any divisor lies in.
const ANY: Bracket = Bracket { lo: 0.0, hi: f64::INFINITY };

impl Goal {
    pub fn is_ratio(&self) -> bool {
        matches!(self.limit, Some(Limit::Formula(_)))
    }

    /// Whether the goal is the plain error in ulps, which a record and its error map have.
    pub fn has_map(&self) -> bool {
        self.rules.metric == Metric::Ulp && !self.rules.smaller_gap && !self.is_ratio()
    }

    /// Whether the figures of a pass that did not know the limit show on which side of it the maximum is. On a plateau
    /// they may not, unless every output is correctly rounded, and so within half an ulp, or one.
    pub fn is_decided_by(&self, figures: &Figures) -> bool {
        let Some(most) = figures.maximum.filter(|most| most.plateau) else { return true };
        let mut ceiling = most.value + plateau_tolerance(most.value, self.unit());
        if self.rules.metric == Metric::Ulp && figures.census().misrounded == 0 {
            ceiling = ceiling.min(self.rules.rounding.max_error());
        }
        most.value > self.ceiling() || ceiling <= self.ceiling()
    }

    /// The value that the maximum will be compared with.
    pub(super) fn ceiling(&self) -> f64 {
        self.limit.as_ref().map_or(f64::INFINITY, Limit::ceiling)
    }

    /// The size below which differences of the goal are judged absolutely.
    pub(super) fn unit(&self) -> f64 {
        if self.is_ratio() { 1.0 } else { self.rules.metric.unit() }
    }

    /// Bounds on the divisor over a span of one sign and binade.
    pub(super) fn divisor(&self, span: Span) -> Bracket {
        let Some(limit @ Limit::Formula(formula)) = &self.limit else { return Bracket::exactly(1.0) };
        let [first, last] = [span.first, span.last].map(f32::from_bits);
        if span.count() == 1 {
            return Bracket::exactly(limit.at(first));
        }
        let x = last.is_finite().then(|| Value::Within(Interval::between(64, first.into(), last.into())));
        let values = x.and_then(|x| formula.eval(&[x], 64).into_interval());
        values.map_or(ANY, |values| Bracket {
            lo: values.lo.value.to_f64().max(0.0),
            hi: values.hi.value.to_f64().max(0.0),
        })
    }

    /// Bounds on the goal over `span`, from those on the error. Rounding the quotient keeps its order, and it is
    /// above 1 just when the error is above the divisor.
    pub(super) fn weigh(&self, span: Span, error: Bracket) -> Bracket {
        if !self.is_ratio() || error.hi == 0.0 {
            return error;
        }
        let (divisor, ratio) =
            (self.divisor(span), |error: f64, divisor: f64| if error == 0.0 { 0.0 } else { error / divisor });
        Bracket { lo: ratio(error.lo, divisor.hi), hi: ratio(error.hi, divisor.lo) }
    }

    pub(crate) fn weigh_at(&self, input: u32, error: Bracket) -> Bracket {
        self.weigh(Span::single(input), error)
    }
}
