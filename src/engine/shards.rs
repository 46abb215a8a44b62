//! Sweeping a shard, and merging shards into records.

use std::iter::zip;
use std::path::PathBuf;

use super::measure::assemble;
use super::{Batch, Engine, Job, Measurement};
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::Rules;
use crate::record::{Figures, Record};
use crate::store::{Provenance, ShardBody, ShardHead, Shards, Tallies};
use crate::sweep::boxes::BoxTally;
use crate::sweep::{Goal, Judge, Plan, Shard, Tally};

/// A shard that was measured and stored.
pub struct Share {
    pub function: String,
    pub inputs: u128,
    pub seconds: f64,
    pub path: PathBuf,
}

impl Engine {
    /// Sweeps one shard of each job, and stores it with all that merging needs of the device.
    pub(crate) fn run_shard(&self, jobs: &[Job], shard: Shard) -> Batch<Share> {
        let total = jobs.iter().map(|job| job.work(shard.count())).fold(0, u64::saturating_add);
        let overlap = if jobs.iter().any(Job::sweeps_pairs) { 1 } else { self.overlap() };
        let results = self.each(jobs, (total, overlap), |job| job.subject.title(), |job| self.share(job, shard));
        self.conclude(Batch::of(jobs.iter().map(|job| job.subject.title()).zip(results)))
    }

    fn share(&self, job: &Job, shard: Shard) -> Result<Share> {
        let folder = self.folder.as_ref().ok_or_else(|| Error::input("a shard needs a folder"))?;
        let mut measurement = Measurement::new(self, job.clone())?;
        measurement.shard = shard;
        let head =
            ShardHead { provenance: measurement.provenance()?, shard, metrics: job.passes(), questions: job.questions };
        let (tallies, inputs, earlier) = if job.sweeps_pairs() {
            let passes =
                job.passes().into_iter().map(|metric| measurement.sweep_box(&measurement.rules(metric).into()));
            let (tallies, earlier): (Vec<BoxTally>, Vec<f64>) = passes.collect::<Result<_>>()?;
            let pairs = tallies[0].pairs;
            (Tallies::OfPairs(tallies), pairs, earlier)
        } else {
            let (tallies, earlier): (Vec<Tally>, _) =
                measurement.passes()?.into_iter().map(|pass| (pass.tally, pass.earlier)).unzip();
            let inputs = tallies[0].inputs().count_in(job.subject.dtypes.input).into();
            (Tallies::OfInputs(tallies), inputs, earlier)
        };
        let seconds = measurement.seconds(earlier.iter().sum());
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
    let reference = &Reference::parse_in(&identity.reference, identity.domain().arity())?;
    let rules = identity.rules(reference);
    let mut goals: Vec<Goal> = metrics.iter().map(|&metric| Rules { metric, ..rules }.into()).collect();
    goals[0].plan = Plan::new(*questions, &identity.spans, false);
    let judges: Vec<Judge> = goals.iter().map(|goal| Judge { reference, goal }).collect();
    let (mut bodies, mut seconds) = (shards.bodies(), 0.0);
    let mut next = || bodies.next().transpose().map(|body| body.inspect(|body| seconds += body.seconds));
    let mut whole = next()?.expect("there is a shard").tallies;
    while let Some(body) = next()? {
        match (&mut whole, body.tallies) {
            (Tallies::OfInputs(whole), Tallies::OfInputs(parts)) => {
                zip(&judges, zip(whole, parts)).for_each(|(judge, (tally, part))| judge.join(tally, part));
            }
            (Tallies::OfPairs(whole), Tallies::OfPairs(parts)) => {
                zip(&judges, zip(whole, parts)).for_each(|(judge, (tally, part))| judge.join_box(tally, part));
            }
            _ => unreachable!("shards of one identity have one kind of tally"),
        }
    }
    let figures: Result<Vec<Figures>> = match &mut whole {
        Tallies::OfInputs(tallies) => zip(&judges, tallies).map(|(judge, tally)| judge.figures(tally)).collect(),
        Tallies::OfPairs(tallies) if tallies.iter().any(|tally| tally.pairs != identity.size()) => {
            Err(Error::input("the shards do not add up to the box; run them again"))
        }
        Tallies::OfPairs(tallies) => {
            zip(&judges, tallies).map(|(judge, tally)| judge.box_figures(tally, &identity.grid())).collect()
        }
    };
    let passes = zip(metrics.iter().copied(), figures?).collect();
    Ok(assemble(identity, subject, method, [code, Some(sampled_outputs)], passes, (seconds * 1e3).round() / 1e3))
}
