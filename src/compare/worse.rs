//! What got worse from one run to another.

use super::{Runs, Task};
use crate::float::{Metric, Mismatch, plateau_tolerance};
use crate::record::{Maximum, Record};

/// A figure that grew, or that the new run lacks.
pub struct Regression<'a> {
    pub task: &'a Task,
    /// None if the new run lacks the whole task.
    pub figure: Option<&'static str>,
    pub old: Option<f64>,
    pub new: Option<f64>,
}

/// Each figure that `old` has and should not grow: its name, the most that it may be in `new`, and its two values.
fn figures(old: &Record, new: &Record) -> Vec<(&'static str, f64, [Option<f64>; 2])> {
    let mut figures = Vec::new();
    type Get = fn(&Record) -> Option<Maximum>;
    let maxima: [(_, Metric, Get); 4] = [
        ("max_ulp", Metric::Ulp, Record::max_ulp),
        ("max_steps", Metric::Steps, Record::max_steps),
        ("max_abs", Metric::Abs, Record::max_abs),
        ("max_rel", Metric::Rel, Record::max_rel),
    ];
    for (name, metric, get) in maxima {
        let Some(before) = get(old) else { continue };
        // A maximum on a plateau may be this much too low.
        let room = if before.plateau { plateau_tolerance(before.value, metric.unit()) } else { 0.0 };
        figures.push((name, before.value + room, [Some(before), get(new)].map(|most| most.map(|most| most.value))));
    }
    let mut count = |name, get: &dyn Fn(&Record) -> Option<u64>| {
        let counts = [old, new].map(|record| get(record).map(|count| count as f64));
        figures.extend(counts[0].map(|before| (name, before, counts)));
    };
    count("misrounded", &Record::misrounded);
    for (name, kind) in ["nan_mismatches", "inf_mismatches", "zero_sign_mismatches"].into_iter().zip(Mismatch::ALL) {
        count(name, &|record| Some(record.figures.mismatch(kind).count));
    }
    count("undecided", &|record| Some(record.undecided()));
    count("above", &|record| record.answers().above.filter(|_| record.answers().threshold == old.answers().threshold));
    // The rarer direction is the one that a monotonic function should not take.
    match (old.answers().rises, old.answers().falls) {
        (Some(rises), Some(falls)) if rises.count < falls.count => {
            count("rises", &|record| Some(record.answers().rises?.count))
        }
        _ => count("falls", &|record| Some(record.answers().falls?.count)),
    }
    figures
}

impl Runs {
    /// All that is worse in the second run than in the first.
    pub fn regressions(&self) -> Vec<Regression<'_>> {
        let mut regressions = Vec::new();
        for task in &self.tasks {
            match (task.of_run(0), task.of_run(1)) {
                (None, _) => {}
                (Some(_), None) => regressions.push(Regression { task, figure: None, old: None, new: None }),
                (Some(old), Some(new)) => {
                    let grown = figures(&old.record, &new.record)
                        .into_iter()
                        .filter(|(_, most, [_, new])| new.is_none_or(|new| new > *most));
                    regressions.extend(grown.map(|(name, _, [old, new])| Regression {
                        task,
                        figure: Some(name),
                        old,
                        new,
                    }));
                }
            }
        }
        regressions
    }
}
