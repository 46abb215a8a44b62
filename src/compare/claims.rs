//! Each bound that the runs are held to, with each run's verdict.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Documented, Runs, Sample, Task, key};
use crate::check::{Bound, Checked, Ruling, Verdict};
use crate::record::{Identity, Recipe};

/// A task with its bounds, or a subject that was checked and has no record.
pub struct Topic<'a> {
    pub identity: &'a Identity,
    pub task: Option<&'a Task>,
    pub claims: Vec<Claim<'a>>,
}

/// A bound, and the runs that are held to it.
pub struct Claim<'a> {
    pub bound: Bound,
    /// In the order of the runs, and never empty.
    pub standings: Vec<Standing<'a>>,
}

/// How one run stands to a bound.
pub struct Standing<'a> {
    pub run: usize,
    /// What ran, for a replay.
    pub subject: (&'a Identity, &'a Recipe),
    /// None if no check is stored, and the record does not tell.
    pub ruling: Option<Ruling>,
    pub basis: Basis,
}

/// Where a verdict comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Check,
    /// The check of this other run, whose outputs are bit-identical on the whole domain.
    Twin(usize),
    Record,
}

impl Standing<'_> {
    pub fn verdict(&self) -> Option<Verdict> {
        self.ruling.as_ref().map(|ruling| ruling.verdict)
    }
}

fn add<'a>(claims: &mut Vec<Claim<'a>>, bound: &Bound, standing: Standing<'a>) {
    match claims.iter_mut().find(|claim| claim.bound.row.says_the_same_as(&bound.row)) {
        Some(claim) if claim.standings.iter().any(|known| known.run == standing.run) => {}
        Some(claim) => claim.standings.push(standing),
        None => claims.push(Claim { bound: bound.clone(), standings: vec![standing] }),
    }
}

fn is_larger(a: &Ruling, b: &Ruling) -> bool {
    a.measured.zip(b.measured).is_some_and(|(a, b)| a > b)
}

impl Sample {
    fn stored(&self, bound: &Bound) -> Option<&Ruling> {
        let checked = self.checked.iter().find(|checked| checked.bound.row.says_the_same_as(&bound.row));
        checked.map(|checked| &checked.ruling)
    }

    /// `twins` are the samples with the same figures.
    fn standing(&self, bound: &Bound, twins: &[&Self]) -> Standing<'_> {
        let of_twin = || {
            let mut twins = twins.iter().filter(|_| bound.is_covered_by(&self.record));
            twins.find_map(|twin| Some((twin.stored(bound)?, Basis::Twin(twin.run))))
        };
        let (ruling, basis) = match self.stored(bound).map(|ruling| (ruling, Basis::Check)).or_else(of_twin) {
            // A search or a box may since have found what the check missed.
            Some((ruling, basis)) if ruling.verdict == Verdict::NotRefuted => match bound.ruling_from(&self.record) {
                Some(better) if better.verdict != Verdict::NotRefuted || is_larger(&better, ruling) => {
                    (Some(better), Basis::Record)
                }
                _ => (Some(ruling.clone()), basis),
            },
            Some((ruling, basis)) => (Some(ruling.clone()), basis),
            None => (bound.ruling_from(&self.record), Basis::Record),
        };
        Standing { run: self.run, subject: (&self.record.identity, &self.record.recipe), ruling, basis }
    }
}

impl Documented {
    fn of_task<'a>(&self, task: &'a Task) -> Topic<'a> {
        let (bounds, variants, mut claims) = (self.of(task.identity()), task.variants(), Vec::new());
        for sample in &task.samples {
            let twins = variants.iter().find(|group| group.iter().any(|twin| twin.run == sample.run));
            let listed = bounds.iter().filter(|bound| self.holds(&sample.record.identity.platform, &bound.row));
            let stored = sample.checked.iter().map(|checked| &checked.bound).filter(|_| !self.is_chosen);
            for bound in listed.chain(stored) {
                add(&mut claims, bound, sample.standing(bound, twins.expect("each sample is in a variant")));
            }
        }
        Topic { identity: task.identity(), task: Some(task), claims }
    }

    /// Whether a verdict without a record is shown.
    fn admits(&self, Checked { identity, bound, .. }: &Checked) -> bool {
        let is_it =
            |listed: &Bound| listed.row.says_the_same_as(&bound.row) && self.holds(&identity.platform, &listed.row);
        !self.is_chosen || self.of(identity).iter().any(is_it)
    }

    /// All that the runs have, in the order of the catalogue.
    pub fn topics<'a>(&self, runs: &'a Runs) -> Vec<Topic<'a>> {
        let mut unrecorded = BTreeMap::new();
        for (run, checked) in runs.unrecorded.iter().filter(|(_, checked)| self.admits(checked)) {
            let Checked { identity, recipe, bound, ruling, .. } = checked;
            let topic = Topic { identity, task: None, claims: Vec::new() };
            let standing =
                Standing { run: *run, subject: (identity, recipe), ruling: Some(ruling.clone()), basis: Basis::Check };
            add(&mut unrecorded.entry(key(identity).0).or_insert(topic).claims, bound, standing);
        }
        let mut topics: Vec<Topic> =
            runs.tasks.par_iter().chain(&runs.searches).map(|task| self.of_task(task)).collect();
        topics.extend(unrecorded.into_values());
        topics.sort_by_cached_key(|topic| key(topic.identity).0);
        topics
    }
}
