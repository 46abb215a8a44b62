//! The files of shards, and their merging into records. A shard is never a record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::measure::{assemble, metrics};
use super::stamp::{self, Stamp};
use super::store::{files, hashed_stem, lasting};
use super::{Bench, Folder, Record};
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::{Inputs, Metric, SIGN, Span};
use crate::subject::Subject;
use crate::sweep::{Goal, Replay, Shard, Tally};

/// What a shard is of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Head {
    stamp: Stamp,
    shard: Shard,
    metrics: Vec<Metric>,
}

#[derive(Serialize, Deserialize)]
struct Body {
    /// One for each metric.
    tallies: Vec<Tally>,
    replay: Replay,
    seconds: f64,
}

/// A shard that was measured and stored.
#[derive(Clone, Debug)]
pub struct Share {
    pub function: String,
    pub shard: Shard,
    pub inputs: u64,
    pub seconds: f64,
    pub path: PathBuf,
}

impl Bench<'_> {
    /// Measures one shard of what [`Bench::record`] would, and stores it with all that merging needs of the device.
    pub fn share(
        &self,
        subject: &Subject,
        inputs: &Inputs,
        extra: &[Metric],
        shard: Shard,
        folder: &Folder,
    ) -> Result<Share> {
        let start = Instant::now();
        let prepared = self.prepare_shard(subject, inputs, shard)?;
        let head = Head { stamp: prepared.stamp()?, shard, metrics: metrics(extra) };
        let mut body = Body { tallies: Vec::new(), replay: Replay::default(), seconds: 0.0 };
        for &metric in &head.metrics {
            let pass = prepared.pass(&prepared.rules(metric).into())?;
            body.replay.note_witnesses(&pass.figures);
            body.tallies.push(pass.tally);
            body.seconds += pass.earlier;
        }
        // The pattern of a flush is told by the outputs for the zeros.
        if !prepared.inputs.intersect(&Inputs::subnormals()).is_empty() {
            let outputs = prepared.runner.outputs(&[0, SIGN].map(Span::single))?;
            [0, SIGN].into_iter().zip(outputs).for_each(|(zero, output)| body.replay.note(zero, output.to_bits()));
        }
        body.seconds = super::measure::in_milliseconds(body.seconds + start.elapsed().as_secs_f64());
        let name = format!("{}.{}-of-{}.shard", hashed_stem(&prepared.identity), shard.index(), shard.count());
        let path = folder.path().join(name);
        stamp::write(&path, &head, &body)?;
        Ok(Share {
            function: subject.name.clone(),
            shard,
            inputs: prepared.inputs.count(),
            seconds: body.seconds,
            path,
        })
    }
}

struct Found {
    path: PathBuf,
    head: Head,
}

/// The shards that were found for one record. There is at least one.
pub struct Shards(Vec<Found>);

impl Shards {
    /// The shards in `folders`, and the errors of the files that cannot be read.
    pub fn find(folders: &[PathBuf]) -> Result<(Vec<Self>, Vec<Error>)> {
        let (mut sets, mut errors) = (BTreeMap::<String, Vec<Found>>::new(), Vec::new());
        for folder in folders {
            let paths = files(folder, "shard")?;
            if paths.is_empty() {
                errors
                    .push(Error::input(format!("{} has no shard; `sweep --shard K/N` writes them", folder.display())));
            }
            for path in paths {
                match stamp::read_head::<Head>(&path) {
                    Ok(head) => {
                        let key = format!("{:?}", lasting(&head.stamp.identity));
                        sets.entry(key).or_default().push(Found { path, head });
                    }
                    Err(error) => errors.push(again(error)),
                }
            }
        }
        Ok((sets.into_values().map(Self).collect(), errors))
    }

    pub fn function(&self) -> &str {
        &self.stamp().identity.function
    }

    /// The inputs of the record.
    pub fn inputs(&self) -> u64 {
        self.stamp().identity.spans.count()
    }

    fn stamp(&self) -> &Stamp {
        &self.0[0].head.stamp
    }

    /// Refuses mixed builds, overlaps and gaps. A gap may be explained by one of `all` that were found.
    fn check(&self, all: &[Self]) -> Result<()> {
        let first = &self.0[0];
        let mut paths: Vec<Option<&Path>> = vec![None; first.head.shard.count() as usize];
        for found in &self.0 {
            if let Some(difference) = first.difference(found) {
                return Err(Error::input(format!("{difference}; remove or run again those that are not wanted")));
            }
            if let Some(twin) = paths[found.head.shard.index() as usize - 1].replace(&found.path) {
                let (shard, twin, path) = (found.head.shard, twin.display(), found.path.display());
                return Err(Error::input(format!("overlap: shard {shard} is both {twin} and {path}; leave one out")));
            }
        }
        let missing: Vec<String> = (paths.iter().zip(1..).filter(|(path, _)| path.is_none()))
            .map(|(_, index)| format!("{index}/{}", paths.len()))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        const SHOWN: usize = 20;
        let more = if missing.len() > SHOWN { format!(" and {} more", missing.len() - SHOWN) } else { String::new() };
        let mut strays = all.iter().filter(|other| other.function() == self.function()).flat_map(|other| &other.0);
        let stray = strays.find(|stray| paths.get(stray.head.shard.index() as usize - 1) == Some(&None));
        let advice = stray.and_then(|stray| first.difference(stray));
        Err(Error::input(format!(
            "gap: missing shard {}{more}; {}",
            missing[..missing.len().min(SHOWN)].join(", "),
            advice.as_deref().unwrap_or("run what is missing, or add its folder")
        )))
    }

    /// The record of the unsharded sweep. Its seconds are the sum of the shards'. It needs no device.
    pub fn merge(&self, all: &[Self]) -> Result<Record> {
        self.check(all)?;
        let Head { stamp: Stamp { identity, code, method, .. }, metrics, .. } = &self.0[0].head;
        let reference = Reference::parse(&identity.reference)?;
        let goals: Vec<Goal> = metrics.iter().map(|&metric| identity.rules(metric).into()).collect();
        let (mut tallies, mut replay, mut seconds) = (vec![Tally::default(); goals.len()], Replay::default(), 0.0);
        for Found { path, head } in &self.0 {
            let (body, share): (Body, _) =
                (stamp::read_body(path, head).map_err(again)?, head.shard.of(&identity.spans));
            if body.tallies.len() != goals.len() || body.tallies.iter().any(|tally| *tally.inputs() != share) {
                return Err(again(Error::input(format!("{} does not hold shard {}", path.display(), head.shard))));
            }
            replay.merge(body.replay);
            seconds += body.seconds;
            for ((goal, tally), other) in goals.iter().zip(&mut tallies).zip(body.tallies) {
                replay.join(&reference, goal, tally, other);
            }
        }
        let finish = |(goal, tally): (&Goal, Tally)| Ok((goal.rules.metric, replay.figures(&reference, goal, tally)?));
        let passes = goals.iter().zip(tallies).map(finish).collect::<Result<_>>()?;
        let record = assemble(identity, *method, passes, seconds, &replay.runner())?;
        Ok(Record { code: code.clone(), ..record })
    }
}

impl Found {
    /// Why two shards are not of one sweep, if they are not.
    fn difference(&self, other: &Self) -> Option<String> {
        let (own, theirs) = (&self.head, &other.head);
        let (kind, difference) = if let Some(difference) = own.stamp.difference(&theirs.stamp) {
            ("mixed builds", difference)
        } else if own.metrics != theirs.metrics {
            ("mixed options", "their --metric".into())
        } else if own.shard.count() != theirs.shard.count() {
            ("overlap", format!("their number of shards, {} against {}", own.shard, theirs.shard))
        } else {
            return None;
        };
        Some(format!("{kind}: {} and {} differ in {difference}", self.path.display(), other.path.display()))
    }
}

fn again(error: Error) -> Error {
    Error::input(format!("{error}; run that shard again"))
}
