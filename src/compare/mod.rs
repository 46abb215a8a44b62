//! Records from several runs, side by side. Two are compared only if they are of the same task.

mod claims;
mod documented;
mod runs;
mod searches;
mod worse;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use claims::{Basis, Claim, Standing, Topic};
pub use documented::Documented;
pub use runs::{Contents, Starts};
pub use worse::Regression;

use crate::check::Checked;
use crate::device::Platform;
use crate::record::{Identity, Maximum, Record};
use crate::subject::place_in_catalogue;

/// The records of one folder that are from one device, toolkit, target and mode.
#[derive(Clone, Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub platform: Platform,
}

/// One run's record of a task.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The index of the run.
    pub run: usize,
    pub record: Record,
    /// The first run whose outputs have the same digests: this one, unless an earlier one is bit-identical.
    pub same_as: usize,
    /// The stored verdicts that are of this very record.
    pub checked: Vec<Checked>,
}

/// One function, format, reference, set of inputs and rounding mode, with every record of it.
#[derive(Clone, Debug)]
pub struct Task {
    /// In the order of the runs, and never empty.
    pub samples: Vec<Sample>,
}

pub struct Runs {
    pub runs: Vec<Run>,
    /// The sweeps, in the order of the catalogue.
    pub tasks: Vec<Task>,
    /// Likewise. A run's sample has the worst that any of its searches found.
    pub searches: Vec<Task>,
    /// The stored verdicts on subjects that have no record, each with its run.
    pub unrecorded: Vec<(usize, Checked)>,
    /// How many stored verdicts are left out, because their records have changed.
    pub outdated: usize,
}

/// What makes records like for like, in the order in which tasks are listed: the function, and its inputs.
fn key(identity: &Identity) -> (impl Ord + use<>, impl Ord + use<>) {
    let Identity { function, reference, dtypes, spans, further_spans, rounding, saturates, .. } = identity;
    // A slice follows its function.
    let place = place_in_catalogue(function).min(place_in_catalogue(function.split('(').next().unwrap_or_default()));
    let inputs: Vec<_> =
        [spans].into_iter().chain(further_spans).map(|set| (!set.count(), set.spans().to_vec())).collect();
    ((place, function.clone(), *dtypes, reference.clone(), *rounding as u32, *saturates), inputs)
}

impl Runs {
    /// How many tasks have several records, and how many of those are not all bit-identical.
    pub fn counts(&self) -> (usize, usize) {
        let shared = self.tasks.iter().filter(|task| task.samples.len() > 1);
        (shared.clone().count(), shared.filter(|task| task.differs()).count())
    }
}

impl Sample {
    /// The digests of the outputs, each with its row of the error map. A box and a search have none.
    pub fn digests(&self) -> impl Iterator<Item = (usize, u64)> {
        self.record.census().map.iter().map(|row| (row.row, row.digest))
    }

    /// Whether its outputs are known by binade.
    pub fn has_binades(&self) -> bool {
        self.digests().next().is_some()
    }

    /// Only sweeps can show that.
    fn has_outputs_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|sample| sample.record.census().heat.as_ref().map(|heat| heat.digest));
        self.record.is_exhaustive() && ours == theirs && self.digests().eq(other.digests())
    }
}

impl Task {
    fn new(mut samples: Vec<Sample>) -> Self {
        samples.sort_by_key(|sample| sample.run);
        for index in 1..samples.len() {
            let (earlier, sample) = (&samples[..index], &samples[index]);
            let same =
                (earlier.iter().filter(|other| other.same_as == other.run)).find(|other| sample.has_outputs_of(other));
            samples[index].same_as = same.unwrap_or(sample).run;
        }
        Self { samples }
    }

    pub fn identity(&self) -> &Identity {
        &self.samples[0].record.identity
    }

    /// Whether every input of its domain was tried, and not just searched.
    pub fn is_exhaustive(&self) -> bool {
        self.samples[0].record.is_exhaustive()
    }

    pub fn differs(&self) -> bool {
        self.samples.iter().any(|sample| sample.same_as != self.samples[0].run)
    }

    pub fn of_run(&self, run: usize) -> Option<&Sample> {
        self.samples.binary_search_by_key(&run, |sample| sample.run).ok().map(|index| &self.samples[index])
    }

    /// The rows of the error map in which the outputs of any of `samples` differ from those of the task's first.
    pub fn differing_rows(&self, samples: &[Sample]) -> Vec<usize> {
        let first = &self.samples[0];
        let others = samples.iter().filter(|sample| sample.same_as != first.run);
        let pairs = others.flat_map(|other| other.digests().zip(first.digests()));
        let rows: BTreeSet<usize> = pairs.filter(|(theirs, ours)| theirs != ours).map(|((row, _), _)| row).collect();
        rows.into_iter().collect()
    }

    /// The largest of a maximum over all runs, and the first run that has it.
    pub fn worst(&self, maximum: fn(&Record) -> Option<Maximum>) -> Option<(Maximum, usize)> {
        let all = self.samples.iter().rev().filter_map(|sample| Some((maximum(&sample.record)?, sample.run)));
        all.max_by(|a, b| a.0.value.total_cmp(&b.0.value))
    }

    /// The samples in groups that have the same figures: the same outputs, judged by the same rules.
    pub fn variants(&self) -> Vec<Vec<&Sample>> {
        let mut groups = BTreeMap::<_, Vec<&Sample>>::new();
        for sample in &self.samples {
            groups.entry((sample.same_as, sample.record.identity.flushes)).or_default().push(sample);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| group[0].run);
        groups
    }
}
