//! The verdicts that are kept with a run, in `verdicts.jsonl`. `docs/records.md` describes the file.

use std::fs;
use std::path::{Path, PathBuf};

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
        let figure = Figure::ALL.into_iter().find(|figure| figure.to_string() == self.metric);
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

/// None for a file that is someone else's.
fn format_of(text: &str) -> Option<u32> {
    serde_json::from_str(lines(text).next()?.1).ok().map(|Head { ulpmap_verdicts }| ulpmap_verdicts)
}

/// Each verdict of a file, with its line as it is. A file that is absent or someone else's has none.
fn read_file(path: &Path) -> Result<Vec<(Checked, String)>> {
    let text = match fs::read(path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) if !path.is_file() => return Ok(Vec::new()),
        Err(cause) => return Err(Error::input(format!("cannot read {}: {cause}", path.display()))),
    };
    let read = |(number, line): (usize, &str)| {
        let parsed = serde_json::from_str(line).map_err(|cause| Error::input(cause.to_string()));
        parsed.and_then(Line::checked).map(|checked| (checked, line.to_owned())).map_err(|error| {
            let place = format!("{}: line {number}", path.display());
            Error::input(format!("{place} is not a readable verdict: {error}\nMove the file away, and check again"))
        })
    };
    match format_of(&text) {
        None => Ok(Vec::new()),
        Some(..=FORMAT) => lines(&text).skip(1).map(read).collect(),
        Some(format) => Err(Error::input(format!(
            "{} has format {format}, and this ulpmap reads up to {FORMAT}; upgrade ulpmap",
            path.display()
        ))),
    }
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
    let is_ours = |path: &PathBuf| {
        let text = fs::read(path).ok().filter(|_| !path.is_symlink());
        text.is_some_and(|bytes| format_of(&String::from_utf8_lossy(&bytes)).is_some())
    };
    let mut paths: Vec<PathBuf> = files(folder, EXTENSION)?.into_iter().filter(has_our_name).collect();
    paths.sort_by_key(|path| path.as_os_str().len());
    Ok(paths.into_iter().find(is_ours))
}

impl Folder {
    /// Keeps these verdicts, each in place of any on the same subject and bound. All others stay as they are.
    pub fn add_verdicts(&self, new: Vec<Checked>) -> Result<PathBuf> {
        self.locked(|| {
            let path = file_in(self.path())?.unwrap_or_else(|| self.first_free(STEM, EXTENSION, |_| false));
            let mut all = read_file(&path)?;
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
