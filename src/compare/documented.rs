//! The documented bounds that concern a function, and the runs that are held to each.

use crate::check::{Bound, Convention, Row, Table};
use crate::device::{Backend, Platform};
use crate::record::Identity;
use crate::subject::{Entry, Subject};

/// A table of bounds, with the functions that each row is about.
pub struct Documented {
    rows: Vec<(Row, Vec<String>)>,
    /// Whether the user chose it. Then it is for every run, and no other bound is shown.
    pub(super) is_chosen: bool,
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

    /// The bounds on any of the inputs of `identity`, for any build.
    pub(super) fn of(&self, identity: &Identity) -> Vec<Bound> {
        let (subject, domain) = (identity.catalogued(), identity.domain());
        let entry = subject.as_ref().and_then(Subject::entry);
        let is_named = |name: &String| *name == identity.function || entry.is_some_and(|entry| entry.name == *name);
        let bound = |row: &Row| match &subject {
            Some(subject) => row.bound_for(subject).ok()?,
            None => row.bound(domain.arity(), identity.dtypes.input).ok(),
        };
        (self.rows.iter().filter(|(row, names)| row.function == identity.function || names.iter().any(is_named)))
            .filter(|(row, _)| row.applies_to(identity.dtypes))
            .filter_map(|(row, _)| bound(row))
            .filter(|bound| bound.domain.arity() == domain.arity() && !bound.domain.intersect(&domain).is_empty())
            .collect()
    }

    /// Whether a run is held to a row. NVIDIA's rows are for its GPUs, unless the user chose them.
    pub(super) fn holds(&self, platform: &Platform, row: &Row) -> bool {
        let is_for_gpus = row.convention == Convention::Nvidia && !self.is_chosen;
        row.applies_to_build(platform) && !(is_for_gpus && platform.backend == Backend::Host)
    }
}
