//! The files of shards. A shard is never a record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::hashed_stem;
use super::unfinished::{self, Provenance};
use super::{Folder, files};
use crate::error::{Error, Result};
use crate::float::Metric;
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
    /// One for each metric.
    pub tallies: Vec<Tally>,
    pub seconds: f64,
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

    /// Reads one shard after another.
    pub fn bodies(&self) -> impl Iterator<Item = Result<ShardBody>> {
        self.0.iter().map(|Found { path, head }| {
            let body: ShardBody = unfinished::read_body(path, head).map_err(again)?;
            let share = head.shard.of(&head.provenance.identity.spans);
            if body.tallies.len() != head.metrics.len() || body.tallies.iter().any(|tally| *tally.inputs() != share) {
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
