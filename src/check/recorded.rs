//! The verdicts that follow from a record alone, with nothing run.
//!
//! A record brackets a bound's figures. Its maxima, over inputs that cover the domain, are never too low, and may show
//! that the bound holds. Its witnesses within the domain are never too high, and may show that it is broken. Each kind
//! goes through the rule of a check, and counts only for the verdict that it can show.

use super::verdict::gives;
use super::{Bound, Evidence, Extent, Figure, Finding, Ruling, Verdict};
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::{Against, Metric, plateau_tolerance};
use crate::record::{Figures, Maximum, Record};
use crate::search::{Judged, Tally};
use crate::sweep::{Goal, Limit};

impl Bound {
    /// Whether a sweep has tried every input of the domain.
    pub fn is_covered_by(&self, record: &Record) -> bool {
        let (swept, dtype) = (record.identity.domain(), record.dtypes().input);
        let mut arguments = self.domain.0.iter().zip(&swept.0);
        record.is_exhaustive() && arguments.all(|(wanted, swept)| wanted.without(swept).count_in(dtype) == 0)
    }

    /// What `record` says of the bound. It is none if a check would have to sweep the same inputs in another way.
    pub fn ruling_from(&self, record: &Record) -> Option<Ruling> {
        if let (Some(figure), Some(Limit::Number(limit))) = (self.row.figure, &self.limit) {
            return self.ruling_on(figure, *limit, record);
        }
        let reference = Reference::parse_in(&record.identity.reference, self.domain.arity()).ok()?;
        let judge = |pass: &dyn Fn(&Goal) -> Result<Figures>| {
            let evidence = Evidence::gather(self, record.identity.rules(&reference), &reference, pass).ok()?;
            let ruling = Finding::new(record.identity.function_and_dtypes(), self, &evidence).ruling()?;
            Some((ruling, evidence.maximum))
        };

        let from_above = self.is_covered_by(record).then(|| judge(&|goal| ceiling(record, goal))).flatten();
        let is_attained = |maximum: &Option<Maximum>| {
            !self.has_smaller_gap() && maximum.is_none_or(|most| self.domain.contains(&most.witness.input.point))
        };
        match from_above {
            Some((ruling, maximum)) if ruling.verdict != Verdict::Broken && is_attained(&maximum) => {
                return Some(ruling);
            }
            Some((ruling, _)) if ruling.verdict == Verdict::Ok => {
                return Some(Ruling { extent: Extent::AtMost, witness: None, note: String::new(), ..ruling });
            }
            _ => {}
        }

        // The notes of a check would speak of these few inputs as if they were all.
        let (from_below, _) = judge(&|goal| Ok(self.floor(record, &reference, goal)))?;
        let breach = from_below.witness.filter(|_| from_below.verdict == Verdict::Broken);
        let from_below = Ruling { note: breach.map(gives).unwrap_or_default(), ..from_below };
        match (from_below.verdict, from_above) {
            (Verdict::Broken, Some((above, maximum))) if is_attained(&maximum) => {
                Some(Ruling { measured: above.measured, extent: above.extent, ..from_below })
            }
            (Verdict::Broken, _) => Some(from_below),
            _ if self.is_covered_by(record) => None,
            _ if record.is_exhaustive() => {
                Some(Ruling { note: "only a part of its domain was swept".into(), ..from_below })
            }
            _ => Some(from_below),
        }
    }

    /// The figures of the record's witnesses that lie in the domain, as a search of those points would give them.
    fn floor(&self, record: &Record, reference: &Reference, goal: &Goal) -> Figures {
        let mut tally = Tally::default();
        for witness in record.witnesses().filter(|witness| self.domain.contains(&witness.input.point)) {
            let (input, output) = (witness.input, witness.output.value());
            let mut judgement =
                reference.at(input.point.map(f32::from_bits)).judge(input.x().value(), output, goal.rules);
            if let Some(judgement) = &mut judgement {
                judgement.error = judgement.error.map(|error| goal.weigh_at(input.point[0], error));
            }
            tally.add(&Judged { input, output, judgement, is_decided: true });
        }
        tally.figures(0).written_as(record.dtypes())
    }

    /// Only a sweep of just the domain has a count or an extreme output, and only if it was asked for that.
    fn ruling_on(&self, figure: Figure, limit: f64, record: &Record) -> Option<Ruling> {
        if !record.is_exhaustive() || record.identity.domain() != self.domain {
            return None;
        }
        let reading = figure.read_stored(limit, &record.figures)?;
        let ruling = Finding::of_figure(record.identity.function_and_dtypes(), self, &record.figures, &reading, None)
            .ruling()?;
        Some(Ruling { breaches: ruling.breaches.filter(|_| figure.is_count()), ..ruling })
    }
}

/// Figures that a pass with this goal could not exceed on the record's inputs. It fails where the record has none.
fn ceiling(record: &Record, goal: &Goal) -> Result<Figures> {
    let (rules, unknown) = (goal.rules, || Error::input("the record lacks this figure"));
    if goal.is_ratio() || rules.against != Against::Exact {
        return Err(unknown());
    }
    let mut maximum = match rules.metric {
        Metric::Ulp => record.max_ulp(),
        Metric::Abs => Some(record.max_abs().ok_or_else(unknown)?),
        Metric::Rel => Some(record.max_rel().ok_or_else(unknown)?),
        Metric::Steps | Metric::InfSteps => record.max_steps(),
    };
    if let Some((most, limit)) = maximum.as_mut().zip(goal.limit.as_ref()) {
        // The smaller gap is half an ulp, and a maximum on a plateau may be a little too low.
        let scale = if rules.smaller_gap { 2.0 } else { 1.0 };
        let room = if most.plateau { plateau_tolerance(most.value, rules.metric.unit()) } else { 0.0 };
        if limit.is_exceeded_by(scale * most.value) != limit.is_exceeded_by(scale * (most.value + room)) {
            return Err(unknown());
        }
        most.value *= scale;
    }
    Ok(Figures { maximum, ..record.figures.clone() })
}
