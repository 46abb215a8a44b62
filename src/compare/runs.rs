//! Sorting the records and the verdicts of some folders into runs and tasks.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::{Run, Runs, Sample, Task, key, searches};
use crate::check::Checked;
use crate::device::Platform;
use crate::record::Record;

/// What one folder holds.
pub struct Contents {
    pub folder: PathBuf,
    pub records: Vec<Record>,
    pub verdicts: Vec<Checked>,
}

/// What may start a run. Whatever else fits no run is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Starts {
    Sweeps,
    Anything,
}

/// The runs so far, of which those from `first` on are of the folder at hand.
struct Seats<'a> {
    runs: &'a mut Vec<Run>,
    folder: &'a Path,
    first: usize,
    /// Whether the folder has a task with two sets of flags. Then each set is a run.
    parts_by_flags: bool,
}

impl Seats<'_> {
    /// The folder's first run on this platform that `is_free`, or else a new one if it `may_start`.
    fn find(&mut self, platform: &Platform, may_start: bool, is_free: impl Fn(usize, &Run) -> bool) -> Option<usize> {
        let fits = |&index: &usize| {
            let run = &self.runs[index];
            run.platform.is_like(platform)
                && (!self.parts_by_flags || run.platform.flags == platform.flags)
                && is_free(index, run)
        };
        let found = (self.first..self.runs.len()).find(fits);
        if found.is_none() && may_start {
            self.runs.push(Run { folder: self.folder.into(), platform: platform.clone() });
            return Some(self.runs.len() - 1);
        }
        found
    }
}

fn has_several_flags(records: &[Record]) -> bool {
    let mut platforms = BTreeMap::<_, Vec<&Platform>>::new();
    for Record { identity, .. } in records {
        platforms.entry(key(identity)).or_default().push(&identity.platform);
    }
    platforms.values().any(|all| all.iter().any(|a| all.iter().any(|b| a.is_like(b) && a.flags != b.flags)))
}

impl Runs {
    pub fn of(folders: Vec<Contents>, starts: Starts) -> Self {
        let (mut runs, mut unrecorded, mut outdated) = (Vec::new(), Vec::new(), 0);
        let mut tasks = BTreeMap::<_, Vec<Sample>>::new();
        for Contents { folder, mut records, verdicts } in folders {
            let (first, parts_by_flags) = (runs.len(), has_several_flags(&records));
            let mut seats = Seats { runs: &mut runs, folder: &folder, first, parts_by_flags };
            let stamps: Vec<String> = records.iter().filter(|_| !verdicts.is_empty()).map(Record::stamp).collect();
            let (mut by_stamp, mut alone) = (HashMap::<String, Vec<Checked>>::new(), Vec::new());
            for checked in verdicts {
                if checked.records.iter().any(|stamp| stamps.contains(stamp)) {
                    checked
                        .records
                        .iter()
                        .for_each(|stamp| by_stamp.entry(stamp.clone()).or_default().push(checked.clone()));
                } else if checked.records.is_empty()
                    && !records.iter().any(|record| record.identity.has_subject_of(&checked.identity))
                {
                    alone.push(checked);
                } else {
                    outdated += 1;
                }
            }

            records.sort_by_key(|record| !record.is_exhaustive());
            for record in records {
                let samples = tasks.entry((key(&record.identity), record.is_exhaustive())).or_default();
                let is_alike =
                    |sample: &&mut Sample| sample.run >= first && searches::are_alike(&sample.record, &record);
                if let Some(sample) = samples.iter_mut().find(is_alike) {
                    searches::join(&mut sample.record, &record);
                    continue;
                }
                // A second record of a task, from another file perhaps, starts a further run.
                let is_free = |run, _: &Run| samples.iter().all(|sample| sample.run != run);
                let may_start = record.is_exhaustive() || starts == Starts::Anything;
                if let Some(run) = seats.find(&record.identity.platform, may_start, is_free) {
                    let checked = if by_stamp.is_empty() { None } else { by_stamp.get(&record.stamp()).cloned() };
                    samples.push(Sample { run, record, same_as: run, checked: checked.unwrap_or_default() });
                }
            }

            for checked in alone {
                let platform = &checked.identity.platform;
                let has_its_library = |_, run: &Run| run.platform.library_hash == platform.library_hash;
                let run = seats.find(platform, starts == Starts::Anything, has_its_library);
                unrecorded.extend(run.map(|run| (run, checked)));
            }
        }
        let tasks = tasks.into_values().filter(|samples| !samples.is_empty()).map(Task::new);
        let (tasks, searches) = tasks.partition(Task::is_exhaustive);
        Self { runs, tasks, searches, unrecorded, outdated }
    }
}
