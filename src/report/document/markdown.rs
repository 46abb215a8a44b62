//! The report as Markdown, with its error maps in text.

use rayon::prelude::*;

use super::terms::TERMS;
use super::{Document, Kind, TITLES, bucket_name, coverage, remarks, replay};
use crate::compare::{Claim, Task, Topic};
use crate::record::Record;
use crate::report::comparison::{mismatches, worst_cases};
use crate::report::names::named_runs;
use crate::report::summary::misrounded_percent;
use crate::report::{
    Cell, Format, SEARCH_NOTE, Sheet, error_map, escape_markdown, notable_verdicts, runs, stored_verdicts, variants,
};

fn table(sheet: &Sheet) -> String {
    sheet.render(Format::Markdown) + "\n"
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().map(|text| escape_markdown(&text) + "\n\n").collect()
}

/// No line of `text` starts with text from a record, so none can close the fence.
fn fenced(language: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("```{language}\n{text}```\n\n") }
}

/// Runs that have the same figures, with the record of the first.
struct Variant<'a> {
    /// Such as `runs 1-3`.
    name: String,
    first: usize,
    record: &'a Record,
}

fn variants_of(task: &Task) -> Vec<Variant<'_>> {
    let variant =
        |group: Vec<&'_ crate::compare::Sample>| named_runs(&group.iter().map(|sample| sample.run).collect::<Vec<_>>());
    let groups = task.variants().into_iter();
    groups.map(|group| Variant { first: group[0].run, record: &group[0].record, name: variant(group) }).collect()
}

impl Document<'_> {
    pub fn markdown(&self) -> String {
        let terms: String = TERMS.iter().map(|(term, meaning)| format!("- **{term}**: {meaning}\n")).collect();
        let notable = notable_verdicts(&self.topics, Format::Markdown);
        let sections: String = self.topics.par_iter().map(section).collect();
        let parts = [
            ("Terms", terms + "\n"),
            ("Runs", table(&runs(self.comparison, &self.topics)) + &paragraphs(self.notes())),
            ("Bounds that are broken, or on which runs differ", notable.as_ref().map(table).unwrap_or_default()),
            ("Worst cases", self.overview(Kind::Sweep, "The worst case is over all runs.")),
            ("Boxes", self.overview(Kind::Box, "These figures are exact within each box.")),
            ("Searches", self.overview(Kind::Search, SEARCH_NOTE)),
            ("Functions", sections),
        ];
        let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
        let body: String = parts.map(|(heading, text)| format!("## {heading}\n\n{text}")).collect();
        format!("# {}\n\n{}\n", TITLES[0], body.trim_end())
    }

    /// A row for each topic of a kind, below a note, unless there is none.
    fn overview(&self, kind: Kind, note: &str) -> String {
        let topics: Vec<&Topic> = self.topics.iter().filter(|topic| Kind::of(topic) == kind).collect();
        let tasks: Vec<&Task> = topics.iter().filter_map(|topic| topic.task).collect();
        if tasks.is_empty() {
            return String::new();
        }
        let percent = |task: &&Task| {
            let is_open = task.samples.iter().any(|sample| sample.record.undecided() > 0);
            let shares = task.samples.iter().map(|sample| misrounded_percent(&sample.record));
            shares.reduce(f64::max).map(|most| Cell::Error(most).at_least_if(is_open))
        };
        let documented =
            |topic: &&Topic| Cell::text(topic.claims.iter().map(Claim::summary).collect::<Vec<_>>().join("; "));
        let sheet = worst_cases(&tasks).column_if(kind != Kind::Search, "misrounded_percent", &tasks, percent);
        paragraphs([note.into()]) + &table(&sheet.column("documented_bound", &topics, documented))
    }
}

fn section(topic: &Topic) -> String {
    let groups = topic.task.map(variants_of).unwrap_or_default();
    let verdicts = stored_verdicts(std::slice::from_ref(topic), Format::Markdown).without("function");
    let maps = groups.iter().filter(|_| Kind::of(topic) != Kind::Search);
    let maps: Vec<String> = maps.map(|group| format!("{}\n{}", group.name, error_map(group.record))).collect();
    [
        format!("### {}\n\n", escape_markdown(&topic.title())),
        paragraphs([coverage(topic)]),
        topic.task.map(|task| table(&variants([task]).without("function"))).unwrap_or_default(),
        if topic.claims.is_empty() { String::new() } else { table(&verdicts) },
        fenced("text", &maps.join("\n")),
        histogram(&groups).as_ref().map(table).unwrap_or_default(),
        paragraphs(all_remarks(&groups)),
        fenced("sh", &replays(topic, &groups)),
    ]
    .concat()
}

/// A row for each bucket that has an input, if any has.
fn histogram(groups: &[Variant]) -> Option<Sheet> {
    let count = |group: &Variant, bucket: usize| group.record.census().histogram.get(bucket).copied().unwrap_or(0);
    let is_used = |&bucket: &usize| groups.iter().any(|group| count(group, bucket) > 0);
    let buckets: Vec<usize> = (0..crate::device::BUCKETS).filter(is_used).collect();
    let sheet = Sheet::default().column("steps", &buckets, |&bucket| Cell::text(bucket_name(bucket)));
    let add =
        |sheet: Sheet, group: &Variant| sheet.column(&group.name, &buckets, |&bucket| Cell::wide(count(group, bucket)));
    (!buckets.is_empty()).then(|| groups.iter().fold(sheet, add))
}

fn all_remarks(groups: &[Variant]) -> Vec<String> {
    let is_clean = |group: &Variant| group.record.is_exhaustive() && mismatches(group.record) == 0;
    let none =
        (!groups.is_empty() && groups.iter().all(is_clean)).then(|| "No NaN, infinity or zero sign mismatches.".into());
    let of_group = |group: &Variant| -> Vec<String> {
        remarks(group.record).iter().map(|remark| format!("In {}: {remark}", group.name)).collect()
    };
    none.into_iter().chain(groups.iter().flat_map(of_group)).collect()
}

/// Lines for a shell, which replay each witness in the first run of each variant.
fn replays(topic: &Topic, groups: &[Variant]) -> String {
    let standings = topic.claims.iter().flat_map(|claim| &claim.standings);
    let standings =
        standings.filter(|standing| groups.is_empty() || groups.iter().any(|group| group.first == standing.run));
    let breaches = standings.filter_map(|standing| Some((named_runs(&[standing.run]), replay::of_breach(standing)?)));
    let records = groups.iter().map(|group| (group.name.clone(), replay::of_record(group.record)));
    records.chain(breaches).map(|(runs, commands)| format!("# {runs}\n{commands}")).collect()
}
