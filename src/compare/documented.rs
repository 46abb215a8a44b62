//! The documented bounds that concern a task.

use super::Task;
use crate::check::{Bound, Convention, Row, Table};
use crate::device::Backend;
use crate::subject::{Entry, Subject};

/// A table of bounds, with the functions that each row is about.
pub struct Documented {
    rows: Vec<(Row, Vec<String>)>,
    /// Whether NVIDIA's rows are shown for the host too.
    is_chosen: bool,
}

impl Documented {
    pub fn new(table: Table, is_chosen: bool) -> Self {
        let with_names = |row: Row| {
            let names = match Entry::named(&row.function) {
                Ok(entries) => entries.iter().map(|entry| entry.name.clone()).collect(),
                Err(_) => Subject::named(&row.function).into_iter().flatten().map(|subject| subject.name).collect(),
            };
            (row, names)
        };
        Self { rows: table.rows.into_iter().filter(Row::has_limit).map(with_names).collect(), is_chosen }
    }

    /// The bounds on any of the task's inputs, in any of its runs. Each keeps the modes of those runs alone.
    pub fn of(&self, task: &Task) -> Vec<Bound> {
        let identity = task.identity();
        let subject = identity.catalogued();
        let entry = subject.as_ref().and_then(Subject::entry);
        let is_named = |name: &String| *name == identity.function || entry.is_some_and(|entry| entry.name == *name);
        let bound = |row: &Row| {
            let is_for_gpus = row.convention == Convention::Nvidia && !self.is_chosen;
            let platforms = task.samples.iter().map(|sample| &sample.record.identity.platform);
            let runs = platforms.filter(|platform| {
                row.applies_to_build(platform)
                    && row.applies_to(identity.dtypes)
                    && !(is_for_gpus && platform.backend == Backend::Host)
            });
            let modes =
                row.modes.iter().copied().filter(|&mode| runs.clone().any(|platform| platform.mode == mode)).collect();
            let row = Row { modes, ..row.clone() };
            subject
                .as_ref()
                .map_or_else(|| row.bound(1, identity.dtypes.input).ok(), |subject| row.bound_for(subject).ok()?)
        };
        (self.rows.iter().filter(|(row, names)| row.function == identity.function || names.iter().any(is_named)))
            .filter_map(|(row, _)| bound(row))
            .filter(|bound| !bound.row.modes.is_empty() && !bound.domain.x().intersect(&identity.spans).is_empty())
            .collect()
    }
}
