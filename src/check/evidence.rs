//! Measuring what a verdict needs. Sweeps and searches serve alike.

use super::{Bound, Convention};
use crate::error::Result;
use crate::exact::Reference;
use crate::float::{Against, Metric, Mismatch, Rounding, Rules};
use crate::record::{Figures, Maximum, Witness};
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
        let smaller_gap = convention == Convention::OpenCl && metric == Metric::Ulp;
        let goal = Goal { rules: Rules { metric, smaller_gap, ..rules }, limit: bound.limit.clone() };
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
            // Steps include the infinities. A bound in ulps allows as many steps there, and any other allows one.
            let allowed = if metric == Metric::Ulp { limit.clone() } else { Limit::Number(1.0) };
            let furthest =
                pass(&Goal { rules: Rules { metric: Metric::InfSteps, ..rules }, limit: Some(allowed.clone()) })?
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
}
