//! The verdicts that are kept with a run, in `verdicts.jsonl`. `docs/records.md` describes the file.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Folder, files, write_atomically};
use crate::check::{Bound, Checked, Convention, Extent, Figure, Row, Ruling, Verdict};
use crate::error::{Error, Result};
use crate::float::{Dtypes, Metric};
use crate::record::{Identity, Recipe, Witness};
use crate::subject::{Mode, place_in_catalogue};

/// The version of the format that is written, and the newest that is read.
const FORMAT: u32 = 1;
const STEM: &str = "verdicts";
const EXTENSION: &str = "jsonl";

/// The first line.
#[derive(Serialize, Deserialize)]
struct Head {
    ulpmap_verdicts: u32,
}

/// Any other line. Its bits are those of floats, whatever the formats.
#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(flatten)]
    identity: Identity,
    subject: Recipe,
    records: Vec<String>,
    metric: String,
    bound: String,
    domain: String,
    document: String,
    convention: Convention,
    verdict: Verdict,
    /// Text, since JSON has no number for an infinite output.
    measured: Option<String>,
    lower_bound: bool,
    witness: Option<Witness>,
    breaking_inputs: Option<u64>,
    note: String,
}

fn written_as(mut witness: Witness, dtypes: Dtypes) -> Witness {
    witness.write_as(dtypes);
    witness
}

impl Line {
    fn of(Checked { identity, recipe, records, bound: Bound { row, .. }, ruling }: Checked) -> Self {
        Self {
            identity,
            subject: recipe,
            records,
            metric: row.measure(),
            bound: row.text,
            domain: row.domain,
            document: row.document,
            convention: row.convention,
            verdict: ruling.verdict,
            measured: ruling.measured.map(|figure| format!("{figure:?}")),
            lower_bound: ruling.extent == Extent::AtLeast,
            witness: ruling.witness.map(|witness| written_as(witness, Dtypes::F32)),
            breaking_inputs: ruling.breaches,
            note: ruling.note,
        }
    }

    fn checked(self) -> Result<Checked> {
        let figure = Figure::named(&self.metric);
        let errors = [Metric::Ulp, Metric::Steps, Metric::Abs, Metric::Rel];
        let metric = errors.into_iter().find(|metric| figure.is_some() || metric.to_string() == self.metric);
        let row = Row {
            function: self.identity.function.clone(),
            metric: metric.ok_or_else(|| Error::input(format!("unknown metric '{}'", self.metric)))?,
            figure,
            text: self.bound,
            domain: self.domain,
            dtypes: Vec::new(),
            modes: Mode::ALL.into(),
            builds: Vec::new(),
            document: self.document,
            reference: String::new(),
            line: 0,
            convention: self.convention,
        };
        let number = |text: String| text.parse().map_err(|_| Error::input(format!("'{text}' is no number")));
        let ruling = Ruling {
            verdict: self.verdict,
            measured: self.measured.map(number).transpose()?,
            extent: if self.lower_bound { Extent::AtLeast } else { Extent::Exact },
            witness: self.witness.map(|witness| written_as(witness, self.identity.dtypes)),
            breaches: self.breaking_inputs,
            note: self.note,
        };
        if self.identity.further_spans.len() > 3 {
            return Err(Error::input("no subject has so many arguments"));
        }
        let bound = Bound { limit: row.limit()?, domain: self.identity.domain(), row };
        Ok(Checked { identity: self.identity, recipe: self.subject, records: self.records, bound, ruling })
    }
}

/// The lines that are not blank, numbered from 1.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty())
}

/// Whether ulpmap wrote it, even if it has been damaged since, or has gained lines above its head.
fn is_ours(text: &str) -> bool {
    text.contains("\"ulpmap_verdicts\"")
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|cause| Error::input(cause.to_string()))
}

/// Each verdict of a file, with its line as it is.
fn read_file(path: &Path) -> Result<Vec<(Checked, String)>> {
    let name = path.display();
    let text = fs::read_to_string(path).map_err(|cause| Error::input(format!("cannot read {name}: {cause}")))?;
    let damaged = |number: usize, error: Error| {
        Error::input(format!("{name}: line {number} is not readable: {error}\nMove the file away, and check again"))
    };
    let mut lines = lines(&text);
    let (number, head) = lines.next().unwrap_or((1, ""));
    let Head { ulpmap_verdicts: format } = parse(head).map_err(|error| damaged(number, error))?;
    if format > FORMAT {
        return Err(Error::input(format!(
            "{name} has format {format}, and this ulpmap reads up to {FORMAT}; upgrade ulpmap"
        )));
    }
    let read = |(number, line): (usize, &str)| {
        let checked = parse(line).and_then(Line::checked).map_err(|error| damaged(number, error))?;
        Ok((checked, line.to_owned()))
    };
    lines.map(read).collect()
}

/// The verdicts that a folder keeps. A damaged file of them, or one in a newer format, is bad input.
pub fn read_verdicts(folder: &Path) -> Result<Vec<Checked>> {
    Ok(match file_in(folder)? {
        Some(path) => read_file(&path)?.into_iter().map(|(checked, _)| checked).collect(),
        None => Vec::new(),
    })
}

/// `verdicts.jsonl`, or the like with a number if that name was taken.
fn file_in(folder: &Path) -> Result<Option<PathBuf>> {
    let has_our_name = |path: &PathBuf| {
        let rest = path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix(STEM));
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(|n| n.parse::<u32>().is_ok()))
    };
    let has_our_text = |path: &PathBuf| {
        let text = fs::read(path).ok().filter(|_| !path.is_symlink());
        text.is_some_and(|bytes| is_ours(&String::from_utf8_lossy(&bytes)))
    };
    let mut paths: Vec<PathBuf> = files(folder, EXTENSION)?.into_iter().filter(has_our_name).collect();
    paths.sort_by_key(|path| path.as_os_str().len());
    Ok(paths.into_iter().find(has_our_text))
}

impl Folder {
    /// Keeps these verdicts, each in place of any on the same subject and bound. All others stay as they are.
    pub fn add_verdicts(&self, new: Vec<Checked>) -> Result<PathBuf> {
        self.locked(|| {
            let (mut all, path) = match file_in(self.path())? {
                Some(path) => (read_file(&path)?, path),
                None => (Vec::new(), self.first_free(STEM, EXTENSION, |_| false)),
            };
            for checked in new {
                all.retain(|(old, _)| {
                    !(old.bound.row.says_the_same_as(&checked.bound.row)
                        && old.identity.has_subject_of(&checked.identity))
                });
                let line = serde_json::to_string(&Line::of(checked.clone())).expect("a verdict is plain data");
                all.push((checked, line));
            }
            all.sort_by_cached_key(|(Checked { identity, .. }, _)| {
                (place_in_catalogue(&identity.function), identity.function.clone(), identity.dtypes)
            });
            let head = serde_json::to_string(&Head { ulpmap_verdicts: FORMAT }).expect("a number is plain data");
            let text: String =
                [head].into_iter().chain(all.into_iter().map(|(_, line)| line)).map(|line| line + "\n").collect();
            write_atomically(&path, text.as_bytes()).map(|()| path)
        })
    }
}
