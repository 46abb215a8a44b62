//! Measuring one case, and its verdict.

use super::{Bound, Case, Searched, Work};
use crate::device::sample::Point;
use crate::error::Result;
use crate::exact::Accuracy;
use crate::float::{Inputs, Metric, Mismatch, Rounding};
use crate::record::{Bench, Record};
use crate::sweep::{Figures, Goal, Maximum, Witness};

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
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
    pub bound: Bound,
    /// The inputs that were measured.
    pub domain: Option<Inputs>,
    /// None if the row has no bound.
    pub verdict: Option<Verdict>,
    /// The largest error in the bound's metric; for a formula, the error where its ratio to the bound is largest.
    pub measured: Option<f64>,
    /// That ratio, for a formula.
    pub ratio: Option<f64>,
    /// The input of `measured`, or else the mismatch that alone breaks the bound.
    pub witness: Option<Witness>,
    pub max_steps: Option<f64>,
    /// Known if the bound is a number of steps or ulps.
    pub max_ulp: Option<Maximum>,
    /// Present if the figures come from a search, and so are lower bounds.
    pub search: Option<Searched>,
    pub note: String,
}

impl Case {
    /// The finding of a case that is not measured, for this reason.
    pub fn skipped(&self, reason: &str) -> Finding {
        Finding {
            function: self.function.clone(),
            bound: self.bound.clone(),
            domain: None,
            verdict: Some(Verdict::NotMeasured),
            measured: None,
            ratio: None,
            witness: None,
            max_steps: None,
            max_ulp: None,
            search: None,
            note: reason.into(),
        }
    }

    /// Checks the bound. One of the `known` records stands in for the sweep, if it is of the same code and decides.
    /// A search also tries the points of earlier ones, its `starts`.
    pub fn judge(&self, bench: &Bench, known: &[Record], starts: &[Point]) -> Result<Finding> {
        let subject = match &self.work {
            Ok(Work::Sweep(subject)) => subject,
            Ok(Work::Search(target)) => return self.search(target, bench, starts),
            Err(reason) => return Ok(self.skipped(reason)),
        };
        let (metric, inputs, formula) = (self.bound.metric, self.bound.inputs()?, self.bound.formula()?);
        let prepared = bench.prepare(subject, &inputs)?;
        // A number is the limit of the error itself. A formula divides it, and the limit is 1.
        let per = formula.clone().filter(|formula| formula.arity() > 0);
        let value = Goal { per: formula.clone(), ..Goal::default() };
        let limit = formula.as_ref().map(|_| if per.is_some() { 1.0 } else { value.divisor_at(0.0) });
        let exceeds = |maximum: &Maximum| limit.is_some_and(|limit| maximum.value > limit);

        // Every sweep gives the exact maximum of steps, so that pass can find the ulps too.
        let is_steps = metric == Metric::Steps && per.is_none();
        let goal = match is_steps {
            true => prepared.rules(Metric::Ulp).into(),
            false => Goal { rules: prepared.rules(metric), per: per.clone(), limit },
        };
        let in_ulps = goal.rules.metric == Metric::Ulp && per.is_none();
        let stands_in = |record: &&Record| {
            let decides = in_ulps && (is_steps || record.max_ulp.is_none_or(|maximum| !maximum.plateau));
            decides && record.identity == prepared.identity && record.code == prepared.runner.fingerprint()
        };
        let figures = match known.iter().find(stands_in) {
            Some(record) => {
                bench.observer.advance(record.inputs);
                record.figures()
            }
            None => prepared.figures(&goal)?,
        };
        let maximum = if is_steps { figures.max_steps } else { figures.maximum };
        let measured = maximum.and_then(|Maximum { value, witness, .. }| match per {
            None => Some(value),
            Some(_) => {
                let (x, y) = (witness.input.value(), witness.output.value());
                Some(prepared.reference().settle(x, y, goal.rules, Accuracy::Exact)?.error?.hi)
            }
        });

        // Steps include the infinities. Ulps allow as many steps to one as the bound, and the other metrics one.
        let mut infinity = None;
        // In directed rounding, r may be the largest float where no ulp is defined, with no infinity on either side.
        let may_hide = goal.rules.rounding != Rounding::Nearest && figures.misrounded > 0;
        if (figures.mismatches[Mismatch::Infinity as usize].count > 0 || may_hide)
            && metric != Metric::Steps
            && limit.is_some()
        {
            let (per, limit) = if metric == Metric::Ulp { (per.clone(), limit) } else { (None, Some(1.0)) };
            let furthest = prepared.figures(&Goal { rules: prepared.rules(Metric::InfSteps), per, limit })?.maximum;
            infinity = furthest.filter(|furthest| Some(furthest.value) > limit).map(|furthest| furthest.witness);
        }
        let nan = figures.mismatches[Mismatch::Nan as usize].first;
        let breach = maximum.filter(exceeds).map(|maximum| maximum.witness).or(nan).or(infinity);
        let verdict = match breach {
            Some(_) => Verdict::Broken,
            None if figures.undecided.count > 0 => Verdict::NotRefuted,
            None => Verdict::Ok,
        };
        let ratio = per.and(maximum).map(|maximum| maximum.value);
        Ok(Finding {
            domain: Some(inputs),
            verdict: limit.map(|_| verdict),
            measured,
            ratio,
            witness: limit.and(breach).or(maximum.map(|maximum| maximum.witness)),
            max_steps: figures.max_steps.map(|maximum| maximum.value),
            max_ulp: figures.maximum.filter(|_| in_ulps),
            note: note(
                &figures,
                maximum,
                ratio.and(maximum).map(|maximum| value.divisor_at(maximum.witness.input.value())),
                nan,
                infinity,
            ),
            ..self.skipped("")
        })
    }
}

fn note(
    figures: &Figures,
    maximum: Option<Maximum>,
    bound_there: Option<f64>,
    nan: Option<Witness>,
    infinity: Option<Witness>,
) -> String {
    let mismatch =
        |Witness { input, output, rounded }| format!("gives {:?} for {:?} at {input}", output.value(), rounded.value());
    let parts = [
        bound_there.map(|bound| format!("the bound there is {bound:?}").trim_end_matches(".0").into()),
        maximum.filter(|maximum| maximum.plateau && maximum.value > 0.0).map(|_| "on a plateau".into()),
        nan.map(mismatch),
        infinity.map(mismatch),
        (figures.undecided.count > 0).then(|| format!("{} inputs undecided", figures.undecided.count)),
    ];
    parts.into_iter().flatten().collect::<Vec<String>>().join("; ")
}
