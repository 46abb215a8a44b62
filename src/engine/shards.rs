//! Sweeping a shard, and merging shards into records.

use std::path::PathBuf;

use super::measure::assemble;
use super::{Batch, Engine, Job, Measurement};
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::Rules;
use crate::record::Record;
use crate::store::{Provenance, ShardBody, ShardHead, Shards};
use crate::sweep::{Goal, Judge, Plan, Shard, Tally};

/// A shard that was measured and stored.
pub struct Share {
    pub function: String,
    pub inputs: u64,
    pub seconds: f64,
    pub path: PathBuf,
}

impl Engine {
    /// Sweeps one shard of each job, and stores it with all that merging needs of the device.
    pub(crate) fn run_shard(&self, jobs: &[Job], shard: Shard) -> Batch<Share> {
        let total = jobs
            .iter()
            .map(|job| shard.of(job.domain.x()).count_in(job.subject.dtypes.input) * job.whole_passes())
            .sum();
        let results = self.each(jobs, (total, self.overlap()), |job| job.subject.title(), |job| self.share(job, shard));
        self.conclude(Batch::of(jobs.iter().map(|job| job.subject.title()).zip(results)))
    }

    fn share(&self, job: &Job, shard: Shard) -> Result<Share> {
        let folder = self.folder.as_ref().ok_or_else(|| Error::input("a shard needs a folder"))?;
        let mut measurement = Measurement::new(self, job.clone())?;
        measurement.shard = shard;
        let head =
            ShardHead { provenance: measurement.provenance()?, shard, metrics: job.passes(), questions: job.questions };
        let (mut tallies, mut earlier) = (Vec::new(), 0.0);
        for pass in measurement.passes()? {
            tallies.push(pass.tally);
            earlier += pass.earlier;
        }
        let (inputs, seconds) = (tallies[0].inputs().count_in(job.subject.dtypes.input), measurement.seconds(earlier));
        let path = folder.save_shard(&head, &ShardBody { tallies, seconds })?;
        Ok(Share { function: job.subject.title(), inputs, seconds, path })
    }

    /// Makes and stores the record of each set that is complete. This opens no device.
    pub(crate) fn merge(&self, sets: &[Shards]) -> Batch<Record> {
        self.record_each(
            sets,
            (sets.len() as u64, 1),
            |shards| shards.function().into(),
            |shards| {
                self.advance(1)?;
                shards.check(sets).and_then(|()| merged(shards))
            },
        )
    }
}

/// The record of the unsharded sweep. Its seconds are the sum of the shards'.
fn merged(shards: &Shards) -> Result<Record> {
    let ShardHead { provenance, metrics, questions, .. } = shards.head();
    let Provenance { identity, subject, method, code, sampled_outputs, .. } = provenance.clone();
    let reference = &Reference::parse(&identity.reference)?;
    let rules = identity.rules(reference);
    let mut goals: Vec<Goal> = metrics.iter().map(|&metric| Rules { metric, ..rules }.into()).collect();
    goals[0].plan = Plan::new(*questions, &identity.spans, false);
    let (mut tallies, mut seconds) = (vec![Tally::default(); goals.len()], 0.0);
    for body in shards.bodies() {
        let body = body?;
        seconds += body.seconds;
        for ((goal, tally), other) in goals.iter().zip(&mut tallies).zip(body.tallies) {
            Judge { reference, goal }.join(tally, other);
        }
    }
    let finish = |(goal, tally): (&Goal, _)| Ok((goal.rules.metric, Judge { reference, goal }.figures(tally)?));
    let passes = goals.iter().zip(&mut tallies).map(finish).collect::<Result<_>>()?;
    Ok(assemble(identity, subject, method, [code, Some(sampled_outputs)], passes, (seconds * 1e3).round() / 1e3))
}
