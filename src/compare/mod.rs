//! Records from several runs, side by side. Two are compared only if they are of the same task.

mod documented;
mod worse;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use documented::Documented;
pub use worse::Regression;

use crate::device::Platform;
use crate::float::Inputs;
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
}

/// One function, format, reference, set of inputs and rounding mode, with every record of it.
#[derive(Clone, Debug)]
pub struct Task {
    /// In the order of the runs, and never empty.
    pub samples: Vec<Sample>,
}

pub struct Runs {
    pub runs: Vec<Run>,
    /// In the order of the catalogue.
    pub tasks: Vec<Task>,
}

/// What makes records like for like, in the order in which tasks are listed.
fn key(identity: &Identity) -> impl Ord + use<> {
    let Identity { function, reference, dtypes, spans, rounding, saturates, .. } = identity;
    let place = place_in_catalogue(function);
    (
        place,
        function.clone(),
        *dtypes,
        reference.clone(),
        !spans.count(),
        spans.spans().to_vec(),
        *rounding as u32,
        *saturates,
    )
}

impl Runs {
    /// The records of sweeps, by their folders.
    pub fn of<'a>(folders: impl IntoIterator<Item = (&'a Path, impl IntoIterator<Item = Record>)>) -> Self {
        let (mut runs, mut tasks) = (Vec::<Run>::new(), BTreeMap::<_, Vec<Sample>>::new());
        for (folder, records) in folders {
            let first = runs.len();
            for record in records {
                let (samples, platform) = (tasks.entry(key(&record.identity)).or_default(), &record.identity.platform);
                // A second record of a task, with other flags perhaps, starts a further run.
                let fits = |&run: &usize| {
                    runs[run].platform.is_like(platform) && samples.iter().all(|sample| sample.run != run)
                };
                let run = (first..runs.len()).find(fits).unwrap_or(runs.len());
                if run == runs.len() {
                    runs.push(Run { folder: folder.into(), platform: platform.clone() });
                }
                samples.push(Sample { run, record, same_as: run });
            }
        }
        Self { runs, tasks: tasks.into_values().map(Task::new).collect() }
    }

    /// How many tasks have several records, and how many of those are not all bit-identical.
    pub fn counts(&self) -> (usize, usize) {
        let shared = self.tasks.iter().filter(|task| task.samples.len() > 1);
        (shared.clone().count(), shared.filter(|task| task.differs()).count())
    }
}

impl Sample {
    fn digests(&self) -> impl Iterator<Item = u64> {
        self.record.census().map.iter().map(|row| row.digest)
    }
}

impl Task {
    fn new(mut samples: Vec<Sample>) -> Self {
        samples.sort_by_key(|sample| sample.run);
        for index in 1..samples.len() {
            let (earlier, sample) = (&samples[..index], &samples[index]);
            let same = (earlier.iter().filter(|other| other.same_as == other.run))
                .find(|other| other.digests().eq(sample.digests()));
            samples[index].same_as = same.unwrap_or(sample).run;
        }
        Self { samples }
    }

    pub fn identity(&self) -> &Identity {
        &self.samples[0].record.identity
    }

    pub fn is_exhaustive(&self) -> bool {
        self.identity().spans == Inputs::all()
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
        let others: Vec<&Sample> = samples.iter().filter(|sample| sample.same_as != first.run).collect();
        if others.is_empty() {
            return vec![];
        }
        let digest = |sample: &Sample, place: usize| sample.record.census().map[place].digest;
        let differs = |place: usize| others.iter().any(|other| digest(other, place) != digest(first, place));
        self.identity()
            .spans
            .rows(self.identity().dtypes.input)
            .enumerate()
            .filter(|&(place, _)| differs(place))
            .map(|(_, row)| row)
            .collect()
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
