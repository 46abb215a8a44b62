//! The one rule that says whether a bound holds.

use serde::{Deserialize, Serialize};

use super::evidence::Ambiguity;
use super::{Bound, Case, Evidence, Row};
use super::{Figure, Reading};
use crate::domain::Domain;
use crate::float::{Dtypes, Metric, Mismatch};
use crate::record::{Figures, Maximum, Witness};
use crate::sweep::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The bound holds for every input of the domain.
    #[display("ok")]
    Ok,
    #[display("broken")]
    Broken,
    /// No input was found to break it, but not every input was tried and decided.
    #[display("not refuted")]
    NotRefuted,
    #[display("not measured")]
    NotMeasured,
}

/// The result of checking one bound.
#[derive(Clone, Debug)]
pub struct Finding {
    pub function: String,
    pub dtypes: Dtypes,
    pub row: Row,
    /// The inputs that were measured.
    pub domain: Option<Domain>,
    /// None if the row has no bound.
    pub verdict: Option<Verdict>,
    /// The largest error in the bound's metric; for a formula, the error where its ratio to the bound is largest.
    pub measured: Option<f64>,
    /// That ratio, for a formula.
    pub ratio: Option<f64>,
    /// The input that breaks the bound, or else that of `measured`.
    pub witness: Option<Witness>,
    pub max_steps: Option<f64>,
    /// Known if the bound is a number of steps or ulps.
    pub max_ulp: Option<Maximum>,
    /// Whether inputs that were not tried, or not decided, could raise the figures.
    pub is_lower_bound: bool,
    /// How many inputs break it, if a sweep has shown any to.
    pub breaches: Option<u64>,
    pub note: String,
}

/// An input that breaks the bound, if the evidence has one.
fn breach(limit: &Limit, bound: &Bound, evidence: &Evidence) -> Option<Witness> {
    let wrong_sign = evidence.figures.mismatch(Mismatch::ZeroSign).first.filter(|_| bound.counts_signs());
    evidence.excess(limit).or(evidence.figures.mismatch(Mismatch::Nan).first).or(evidence.overflow).or(wrong_sign)
}

impl Finding {
    pub fn not_measured(case: &Case, reason: &str) -> Self {
        let (Case::Measured(_, Bound { row, .. }) | Case::Skipped(_, row, _)) = case;
        Self::blank(case.function(), row, reason)
    }

    fn blank((function, dtypes): (&str, Dtypes), row: &Row, note: &str) -> Self {
        Self {
            function: function.into(),
            dtypes,
            row: row.clone(),
            domain: None,
            verdict: Some(Verdict::NotMeasured),
            measured: None,
            ratio: None,
            witness: None,
            max_steps: None,
            max_ulp: None,
            is_lower_bound: false,
            breaches: None,
            note: note.into(),
        }
    }

    pub fn new((function, dtypes): (&str, Dtypes), bound: &Bound, evidence: &Evidence) -> Self {
        let Evidence { figures, maximum, .. } = evidence;
        let breach = bound.limit.as_ref().and_then(|limit| breach(limit, bound, evidence));
        let verdict = match breach {
            Some(_) => Verdict::Broken,
            None if figures.are_lower_bounds() => Verdict::NotRefuted,
            None => Verdict::Ok,
        };
        let is_formula = matches!(bound.limit, Some(Limit::Formula(_)));
        Self {
            function: function.into(),
            dtypes,
            row: bound.row.clone(),
            domain: Some(bound.domain.clone()),
            verdict: bound.limit.as_ref().map(|_| verdict),
            measured: evidence.error,
            ratio: maximum.filter(|_| is_formula).map(|most| most.value),
            witness: breach.or(maximum.map(|most| most.witness)),
            max_steps: figures.max_steps.map(|most| most.value),
            max_ulp: figures.maximum.filter(|_| matches!(bound.row.metric, Metric::Ulp | Metric::Steps) && !is_formula),
            is_lower_bound: figures.are_lower_bounds(),
            breaches: None,
            note: note(bound, evidence),
        }
    }

    /// For a bound on another figure than an error. `witness` is the call at the reading's input.
    pub fn of_figure(
        function: (&str, Dtypes),
        bound: &Bound,
        figures: &Figures,
        reading: &Reading,
        witness: Option<Witness>,
    ) -> Self {
        let is_open = figures.are_lower_bounds() && bound.row.figure == Some(Figure::Misrounded);
        let verdict = match (reading.is_broken, is_open) {
            (true, _) => Verdict::Broken,
            (false, true) => Verdict::NotRefuted,
            (false, false) => Verdict::Ok,
        };
        let first =
            reading.breaches.1.map(|input| format!("the first output beyond it is at {}", input.with_numbers()));
        let nan = figures.mismatch(Mismatch::Nan).first.map(gives);
        let note = first.into_iter().chain(nan).collect::<Vec<_>>().join("; ");
        Self {
            domain: Some(bound.domain.clone()),
            verdict: Some(verdict),
            measured: reading.value,
            witness,
            is_lower_bound: is_open,
            breaches: reading.is_broken.then_some(reading.breaches.0),
            ..Self::blank(function, &bound.row, &note)
        }
    }
}

fn note(bound: &Bound, Evidence { figures, maximum, overflow, ambiguity, .. }: &Evidence) -> String {
    let mut parts: Vec<String> = figures.sampling().map(|_| "a lower bound, by search".into()).into_iter().collect();
    if let (Some(limit @ Limit::Formula(_)), Some(most)) = (&bound.limit, maximum) {
        parts.push(
            format!("the bound there is {:?}", limit.at(most.witness.input.x().value())).trim_end_matches(".0").into(),
        );
    }
    if maximum.is_some_and(|most| most.plateau && most.value > 0.0) {
        parts.push("on a plateau".into());
    }
    match (ambiguity, maximum) {
        (Some(Ambiguity::Holds(to_rounded)), _) => parts.push(format!(
            "no input exceeds it against both the exact and the correctly rounded value; from the latter it is at most {}",
            power_of_two(*to_rounded)
        )),
        (Some(Ambiguity::Exceeds(witness)), Some(most)) if *witness != most.witness => {
            parts.push(format!("the largest error, at {}, is within it against the correctly rounded value", most.witness.input));
        }
        _ => {}
    }
    let unlike = [figures.mismatch(Mismatch::Nan).first, *overflow, figures.mismatch(Mismatch::ZeroSign).first];
    parts.extend(unlike.into_iter().flatten().map(gives));
    if figures.undecided > 0 {
        parts.push(format!("{} inputs undecided", figures.undecided));
    }
    parts.join("; ")
}

pub(super) fn gives(Witness { input, output, rounded }: Witness) -> String {
    format!("gives {:?} for {:?} at {input}", output.value(), rounded.value())
}

/// An error as a power of two, rounded up.
pub fn power_of_two(error: f64) -> String {
    if error > 0.0 { format!("2^{:.2}", (error.log2() * 100.0).ceil() / 100.0) } else { "0".into() }
}
