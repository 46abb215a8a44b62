//! The documented bounds that concern a task.

use super::{Task, catalogued};
use crate::check::{Bound, Bounds};
use crate::subject::{Entry, Mode, Subject};

/// A table of bounds, with the functions that each row is about.
pub struct Documented {
    rows: Vec<(Bound, Vec<String>)>,
    /// Whether the table is about GPUs alone.
    pub gpu_only: bool,
}

impl Documented {
    pub fn new(bounds: Bounds, gpu_only: bool) -> Self {
        let row = |bound: Bound| {
            let names = match Entry::named(&bound.function) {
                Ok(entries) => entries.iter().map(|entry| entry.name.clone()).collect(),
                Err(_) => Subject::named(&bound.function).into_iter().flatten().map(|subject| subject.name).collect(),
            };
            (bound, names)
        };
        Self { rows: bounds.rows.into_iter().filter(|bound| bound.text != "none").map(row).collect(), gpu_only }
    }

    /// The bounds on any of the task's inputs, in any of its runs. Each keeps the modes of those runs alone.
    pub fn of(&self, task: &Task) -> Vec<Bound> {
        let identity = task.identity();
        let subject = catalogued(identity);
        let entry = subject.as_ref().and_then(Subject::entry);
        let order = subject.as_ref().zip(entry.and_then(|entry| entry.integer));
        let order = order.map(|(subject, place)| subject.arguments.constants[place] as u32);
        let is_named = |name: &String| *name == identity.function || entry.is_some_and(|entry| entry.name == *name);
        let has_run = |mode: &Mode| {
            let mut platforms = task.samples.iter().map(|sample| &sample.record.identity.platform);
            platforms.any(|platform| platform.mode == *mode && (platform.capability.is_some() || !self.gpu_only))
        };
        (self.rows.iter().filter(|(bound, names)| bound.function == identity.function || names.iter().any(is_named)))
            .map(|(bound, _)| order.map_or(bound.clone(), |order| bound.for_order(order)))
            .map(|bound| Bound { modes: bound.modes.iter().copied().filter(has_run).collect(), ..bound })
            .filter(|bound| !bound.modes.is_empty())
            .filter(|bound| bound.inputs().is_ok_and(|domain| !domain.intersect(&identity.spans).is_empty()))
            .collect()
    }
}
