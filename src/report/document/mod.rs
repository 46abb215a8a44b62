//! The report on some runs: what it says, apart from its two formats.

mod data;
mod excerpt;
mod html;
mod maps;
mod markdown;
mod replay;
mod terms;

pub use self::excerpt::excerpt;
use super::{comparison_notes, grouped, notes, search_notes, verdict_notes};
use crate::compare::{Documented, Runs, Topic};
use crate::record::Record;

/// The title of a report, and that of earlier releases, by which a report is known too.
pub const TITLES: [&str; 2] = ["Errors of math functions", "Errors of single-precision functions"];

pub struct Document<'a> {
    comparison: &'a Runs,
    topics: Vec<Topic<'a>>,
}

impl<'a> Document<'a> {
    pub fn new(comparison: &'a Runs, documented: &Documented) -> Self {
        Self { comparison, topics: documented.topics(comparison) }
    }

    /// What holds for the report as a whole, in sentences.
    fn notes(&self) -> Vec<String> {
        [comparison_notes(self.comparison), verdict_notes(self.comparison, &self.topics)].concat()
    }
}

/// How the inputs of a topic were tried.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Sweep,
    /// A sweep of several arguments.
    Box,
    Search,
    /// There is no record, but a verdict.
    Check,
}

impl Kind {
    fn of(topic: &Topic) -> Self {
        match topic.task {
            None => Self::Check,
            Some(task) if !task.is_exhaustive() => Self::Search,
            Some(_) if topic.identity.further_spans.is_empty() => Self::Sweep,
            Some(_) => Self::Box,
        }
    }
}

/// What the figures of a topic are worth, in a sentence.
fn coverage(topic: &Topic) -> String {
    let inputs = || grouped(topic.task.map_or(0, |task| task.samples[0].record.census().inputs));
    let is_open = topic.task.is_some_and(|task| task.samples.iter().any(|sample| sample.record.undecided() > 0));
    let but = if is_open { ", but for those marked ≥, which undecided inputs could raise" } else { "" };
    match Kind::of(topic) {
        Kind::Sweep => format!("All {} inputs were tried, so the figures are exact{but}.", inputs()),
        Kind::Box => format!("All {} points of this box were tried, so the figures are exact over it{but}.", inputs()),
        Kind::Search => "Chosen inputs were tried, so the figures are lower bounds: another input may be worse.".into(),
        Kind::Check => "Its bounds were checked, and no run has a record of it.".into(),
    }
}

/// The steps that a bucket of the histogram holds.
fn bucket_name(bucket: usize) -> String {
    match bucket {
        0..=2 => bucket.to_string(),
        3..=8 => format!("{}-{}", (1 << (bucket - 2)) + 1, 1 << (bucket - 1)),
        _ => format!("to 2^{}", bucket - 1),
    }
}

/// The mismatches of a record, and whatever else its figures leave unsaid.
fn remarks(record: &Record) -> Vec<String> {
    let prefix = format!("{}: ", record.identity.title());
    let notes = if record.is_exhaustive() { notes(record) } else { search_notes(record) };
    notes.iter().map(|note| note.strip_prefix(&prefix).unwrap_or(note).to_owned()).collect()
}
