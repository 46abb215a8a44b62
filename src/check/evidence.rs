//! Measuring what a verdict needs. Sweeps and searches serve alike.

use super::{Bound, Convention};
use crate::error::Result;
use crate::exact::Reference;
use crate::float::{Against, Metric, Mismatch, Rounding, Rules};
use crate::record::{Figures, Maximum, Witness};
use crate::sweep::Plan;
use crate::sweep::{Goal, Limit};

/// The figures that bear on one bound.
pub struct Evidence {
    pub figures: Figures,
    /// The largest error in the bound's metric, or for a formula its largest ratio to the bound.
    pub maximum: Option<Maximum>,
    /// The error at its witness.
    pub error: Option<f64>,
    /// The input that is furthest off where the metric is not defined, if it is further than the bound allows there.
    pub overflow: Option<Witness>,
    /// For a bound that may be a distance to r, and is exceeded as one to f.
    pub ambiguity: Option<Ambiguity>,
}

pub enum Ambiguity {
    /// This input exceeds it against both f and r.
    Exceeds(Witness),
    /// No input does. This is the largest error against r.
    Holds(f64),
}

impl Evidence {
    /// `rules` are the subject's, and `pass` measures it on the bound's domain.
    pub fn gather(
        bound: &Bound,
        rules: Rules,
        reference: &Reference,
        mut pass: impl FnMut(&Goal) -> Result<Figures>,
    ) -> Result<Self> {
        let (metric, convention) = (bound.row.metric, bound.row.convention);
        let goal = Goal { rules: bound.rules(rules), limit: bound.limit.clone(), ..Goal::default() };
        // Every pass gives the most steps, so that for a number of steps can find the ulps too.
        let counts_steps = metric == Metric::Steps && !goal.is_ratio();
        let figures = pass(&if counts_steps { rules.into() } else { goal.clone() })?;
        let maximum = if counts_steps { figures.max_steps } else { figures.maximum };
        let error_at = |witness: Witness, rules: Rules| {
            let slice = reference.at(witness.input.point.map(f32::from_bits));
            Some(slice.judge(witness.input.x().value(), witness.output.value(), rules)?.error?.hi)
        };
        let error = maximum
            .and_then(|most| if goal.is_ratio() { error_at(most.witness, goal.rules) } else { Some(most.value) });
        let mut evidence = Self { figures, maximum, error, overflow: None, ambiguity: None };
        let Some(limit) = &bound.limit else { return Ok(evidence) };

        // In directed rounding or with saturation, r may be finite where no ulp is defined, with no infinity on either side.
        let may_hide = (rules.rounding != Rounding::Nearest || rules.saturates)
            && evidence.figures.max_steps.is_some_and(|most| most.value > 0.0);
        if metric != Metric::Steps && (may_hide || evidence.figures.mismatch(Mismatch::Infinity).count > 0) {
            let allowed = at_overflows(metric, limit);
            let furthest = pass(&Goal {
                rules: Rules { metric: Metric::InfSteps, ..rules },
                limit: Some(allowed.clone()),
                ..Goal::default()
            })?
            .maximum;
            evidence.overflow =
                furthest.filter(|furthest| allowed.is_exceeded_by(furthest.value)).map(|furthest| furthest.witness);
        }

        let is_ambiguous = convention == Convention::Nvidia && matches!(metric, Metric::Abs | Metric::Rel);
        if let Some(Maximum { witness, .. }) = maximum.filter(|most| is_ambiguous && limit.is_exceeded_by(most.value)) {
            let against = |against| Goal { rules: Rules { against, ..goal.rules }, ..goal.clone() };
            let nearer = against(Against::Nearer);
            let exceeding = match error_at(witness, nearer.rules) {
                Some(error) if error > limit.at(witness.input.x().value()) => Some(witness),
                _ => pass(&nearer)?.maximum.filter(|most| limit.is_exceeded_by(most.value)).map(|most| most.witness),
            };
            evidence.ambiguity = Some(match exceeding {
                Some(witness) => Ambiguity::Exceeds(witness),
                None => Ambiguity::Holds(pass(&against(Against::Rounded))?.maximum.map_or(0.0, |most| most.value)),
            });
        }
        Ok(evidence)
    }

    /// How many inputs break a bound that a sweep has shown to be broken. It is none where some might count twice.
    pub fn breaches(
        &self,
        bound: &Bound,
        rules: Rules,
        mut pass: impl FnMut(&Goal) -> Result<Figures>,
    ) -> Result<Option<u64>> {
        let Some(limit) = bound.limit.as_ref().filter(|_| self.figures.sampling().is_none()) else { return Ok(None) };
        let mut above = |rules: Rules, limit: Limit| {
            let plan = Plan { counts_breaches: true, ..Plan::default() };
            Ok::<_, crate::Error>(pass(&Goal { rules, limit: Some(limit), plan })?.census().answers.above.unwrap_or(0))
        };
        let (metric, mut count) = (bound.row.metric, self.figures.mismatch(Mismatch::Nan).count);
        if self.excess(limit).is_some() {
            let against = if self.ambiguity.is_some() { Against::Nearer } else { Against::Exact };
            count += above(Rules { against, ..bound.rules(rules) }, limit.clone())?;
        }
        if self.overflow.is_some() {
            count += above(Rules { metric: Metric::InfSteps, ..rules }, at_overflows(metric, limit))?;
        }
        let signs = if bound.counts_signs() { self.figures.mismatch(Mismatch::ZeroSign).count } else { 0 };
        Ok((signs == 0 || metric == Metric::Steps || !matches!(limit, Limit::Number(0.0))).then_some(count + signs))
    }

    /// An input whose error exceeds the limit.
    pub(super) fn excess(&self, limit: &Limit) -> Option<Witness> {
        match self.ambiguity {
            Some(Ambiguity::Exceeds(witness)) => Some(witness),
            Some(Ambiguity::Holds(_)) => None,
            None => self.maximum.filter(|most| limit.is_exceeded_by(most.value)).map(|most| most.witness),
        }
    }
}

/// The steps that are allowed where no ulp is defined: as many as a bound has ulps, and for any other one.
fn at_overflows(metric: Metric, limit: &Limit) -> Limit {
    if metric == Metric::Ulp { limit.clone() } else { Limit::Number(1.0) }
}

impl Bound {
    /// A subject's rules, in its metric.
    fn rules(&self, rules: Rules) -> Rules {
        Rules { metric: self.row.metric, smaller_gap: self.has_smaller_gap(), ..rules }
    }

    /// Whether its ulp of a power of two is the gap below.
    pub(super) fn has_smaller_gap(&self) -> bool {
        self.row.convention == Convention::OpenCl && self.row.metric == Metric::Ulp
    }

    /// Whether a zero of the wrong sign breaks it.
    pub(super) fn counts_signs(&self) -> bool {
        self.row.convention == Convention::OpenCl || matches!(self.limit, Some(Limit::Number(0.0)))
    }
}
