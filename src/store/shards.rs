//! The files of shards. A shard is never a record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::hashed_stem;
use super::unfinished::{self, Provenance};
use super::{Folder, files};
use crate::error::{Error, Result};
use crate::float::Metric;
use crate::sweep::boxes::BoxTally;
use crate::sweep::{Shard, Tally};

/// What a shard is of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardHead {
    pub provenance: Provenance,
    pub shard: Shard,
    pub metrics: Vec<Metric>,
    pub questions: crate::record::Questions,
}

#[derive(Serialize, Deserialize)]
pub struct ShardBody {
    pub tallies: Tallies,
    pub seconds: f64,
}

/// A tally for each metric.
#[derive(Serialize, Deserialize)]
pub enum Tallies {
    OfInputs(Vec<Tally>),
    OfPairs(Vec<BoxTally>),
}

impl Folder {
    pub fn save_shard(&self, head: &ShardHead, body: &ShardBody) -> Result<PathBuf> {
        let (stem, shard) = (hashed_stem(&head.provenance.identity), head.shard);
        let path = self.path().join(format!("{stem}.{}-of-{}.shard", shard.index(), shard.count()));
        unfinished::write(&path, head, body).map(|()| path)
    }
}

struct Found {
    path: PathBuf,
    head: ShardHead,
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
                errors.push(Error::input(format!("{} has no shard", folder.display())));
            }
            for path in paths {
                match unfinished::read_head::<ShardHead>(&path) {
                    Ok(head) => {
                        let key = format!("{:?}", head.provenance.identity.lasting());
                        sets.entry(key).or_default().push(Found { path, head });
                    }
                    Err(error) => errors.push(again(error)),
                }
            }
        }
        Ok((sets.into_values().map(Self).collect(), errors))
    }

    /// That of the first.
    pub fn head(&self) -> &ShardHead {
        &self.0[0].head
    }

    pub fn function(&self) -> &str {
        &self.head().provenance.identity.function
    }

    /// Refuses mixed builds, overlaps and gaps. A gap may be explained by one of `all` that were found.
    pub fn check(&self, all: &[Self]) -> Result<()> {
        let first = &self.0[0];
        let (count, mut paths) = (first.head.shard.count(), BTreeMap::<u32, &Path>::new());
        for found in &self.0 {
            if let Some(difference) = first.difference(found) {
                return Err(Error::input(format!("{difference}; remove or run again those that are not wanted")));
            }
            if let Some(twin) = paths.insert(found.head.shard.index(), &found.path) {
                let (shard, twin, path) = (found.head.shard, twin.display(), found.path.display());
                return Err(Error::input(format!("overlap: shard {shard} is both {twin} and {path}; leave one out")));
            }
        }
        const SHOWN: usize = 20;
        let is_missing = |index: &u32| *index <= count && !paths.contains_key(index);
        let missing: Vec<String> =
            (1..=count).filter(is_missing).take(SHOWN).map(|index| format!("{index}/{count}")).collect();
        let more = match count as usize - paths.len() {
            0 => return Ok(()),
            1..=SHOWN => String::new(),
            all => format!(" and {} more", all - SHOWN),
        };
        let mut strays = all.iter().filter(|other| other.function() == self.function()).flat_map(|other| &other.0);
        let stray = strays.find(|stray| is_missing(&stray.head.shard.index()));
        let advice = stray.and_then(|stray| first.difference(stray));
        Err(Error::input(format!(
            "gap: missing shard {}{more}; {}",
            missing.join(", "),
            advice.as_deref().unwrap_or("run what is missing, or add its folder")
        )))
    }

    /// Reads one shard after another.
    pub fn bodies(&self) -> impl Iterator<Item = Result<ShardBody>> {
        self.0.iter().map(|Found { path, head }| {
            let body: ShardBody = unfinished::read_body(path, head).map_err(again)?;
            let identity = &head.provenance.identity;
            let is_whole = match (&body.tallies, &identity.further_spans[..]) {
                (Tallies::OfInputs(tallies), []) => {
                    let share = head.shard.of(&identity.spans);
                    tallies.len() == head.metrics.len() && tallies.iter().all(|tally| *tally.inputs() == share)
                }
                (Tallies::OfPairs(tallies), [_]) => tallies.len() == head.metrics.len(),
                _ => false,
            };
            if !is_whole {
                return Err(again(Error::input(format!("{} does not hold shard {}", path.display(), head.shard))));
            }
            Ok(body)
        })
    }
}

impl Found {
    /// Why two shards are not of one sweep, if they are not.
    fn difference(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (&self.head, &other.head);
        let (kind, difference) = if let Some(difference) = ours.provenance.difference(&theirs.provenance) {
            ("mixed builds", difference)
        } else if ours.metrics != theirs.metrics || ours.questions != theirs.questions {
            ("mixed options", "their metrics".into())
        } else if ours.shard.count() != theirs.shard.count() {
            ("overlap", format!("their number of shards, {} against {}", ours.shard, theirs.shard))
        } else {
            return None;
        };
        Some(format!("{kind}: {} and {} differ in {difference}", self.path.display(), other.path.display()))
    }
}

fn again(error: Error) -> Error {
    Error::input(format!("{error}; run that shard again"))
}
