//! All that the page shows, as data. Every figure and verdict is text from here; its script chooses among them and
//! draws. `page/data.js` has the same types.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::Serialize;

use super::maps::{Gap, Line, Map, Series, likeness};
use super::terms::TERMS;
use super::{Document, Kind, bucket_name, coverage, remarks, replay};
use crate::compare::{Claim, Sample, Standing, Task, Topic};
use crate::float::{Input, fingerprint};
use crate::record::{Maximum, Record};
use crate::report::binades::NEGLIGIBLE;
use crate::report::claims::{VERDICTS, basis_text, bound_text, breaches, figure, totals, verdict_name};
use crate::report::comparison::mismatches;
use crate::report::names::{build, flags, labels};
use crate::report::summary::misrounded_percent;
use crate::report::{Cell, Format, describe, grouped, verdict_notes};

#[derive(Serialize)]
pub struct Page {
    terms: BTreeMap<&'static str, &'static str>,
    /// From the worst to the best.
    verdicts: [String; 4],
    negligible: f64,
    notes: Vec<String>,
    runs: Vec<PageRun>,
    topics: Vec<PageTopic>,
}

#[derive(Serialize)]
struct PageRun {
    /// For links. It does not depend on the other runs of the report.
    id: String,
    label: String,
    platform: String,
    folder: String,
    totals: String,
}

#[derive(Serialize)]
struct PageTopic {
    /// For links: the title, unless another topic has that.
    id: String,
    title: String,
    /// The function, with its formats.
    name: String,
    reference: String,
    kind: Kind,
    coverage: String,
    samples: Vec<PageSample>,
    /// What the samples point to, each once.
    figures: Vec<Figures>,
    likenesses: Vec<Series>,
    replays: Vec<String>,
    claims: Vec<PageClaim>,
}

#[derive(Serialize)]
struct PageSample {
    run: usize,
    /// The first run that is bit-identical, if the record can tell.
    outputs: Option<usize>,
    figures: usize,
    likeness: usize,
    replay: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<Gap>,
}

#[derive(PartialEq, Serialize)]
struct Figures {
    cells: BTreeMap<&'static str, PageCell>,
    /// Whether they are lower bounds.
    open: bool,
    map: Option<Map>,
    histogram: Vec<(String, PageCell)>,
    remarks: Vec<String>,
}

#[derive(PartialEq, Serialize)]
struct PageCell {
    text: String,
    /// What it is sorted and compared by.
    value: Option<f64>,
    /// Its text where it is the worst of several runs, and another of those has only a lower bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    least: Option<String>,
}

#[derive(Serialize)]
struct PageClaim {
    text: String,
    document: String,
    line: Option<Line>,
    standings: Vec<PageStanding>,
}

#[derive(Serialize)]
struct PageStanding {
    run: usize,
    verdict: String,
    measured: Option<String>,
    input: Option<PageCell>,
    breaches: Option<String>,
    note: String,
    basis: String,
    /// The command that shows a breach.
    replay: Option<String>,
}

impl PageCell {
    fn of(cell: Cell) -> Self {
        Self { text: cell.brief(), value: cell.number(), least: None }
    }

    /// The numbers first, and then the bits. It is sorted by x.
    fn of_input(input: Input) -> Self {
        let numbers: Vec<String> = input.arguments().map(|bits| format!("{:?}", bits.value())).collect();
        let x = f64::from(input.x().value()).clamp(f64::MIN, f64::MAX);
        Self { text: format!("{} ({input})", numbers.join(", ")), value: Some(x).filter(|x| !x.is_nan()), least: None }
    }
}

impl Figures {
    /// `has_open` tells whether any record of the task has lower bounds.
    fn of(record: &Record, map: Option<Map>, has_open: bool) -> Self {
        let (open, census) = (record.figures.are_lower_bounds(), record.census());
        let figure = |cell: Cell| PageCell {
            least: (has_open && !open).then(|| cell.clone().at_least_if(true).brief()),
            ..PageCell::of(cell.at_least_if(open))
        };
        let error = |maximum: Option<Maximum>| maximum.map(|maximum| figure(Cell::Error(maximum.value)));
        let input = |maximum: Option<Maximum>| maximum.map(|maximum| PageCell::of_input(maximum.witness.input));
        let count = |count: u64| (count > 0).then(|| PageCell::of(Cell::Count(count)));
        let cells = [
            ("ulp", error(record.max_ulp())),
            ("input", input(record.max_ulp())),
            ("steps", record.max_steps().map(|maximum| figure(Cell::Count(maximum.value as u64)))),
            ("misrounded", record.misrounded().map(|count| figure(Cell::Count(count)))),
            ("percent", record.misrounded().map(|_| figure(Cell::Error(misrounded_percent(record))))),
            ("abs", error(record.max_abs())),
            ("absInput", input(record.max_abs())),
            ("rel", error(record.max_rel())),
            ("relInput", input(record.max_rel())),
            ("mismatches", Some(mismatches(record)).filter(|&count| count > 0).map(|count| figure(Cell::Count(count)))),
            ("undecided", count(record.undecided())),
            ("flushed", count(census.flushed_inputs)),
            ("samples", record.samples().and_then(count)),
        ];
        let bucket = |(bucket, &inputs): (usize, &u128)| {
            let cell = PageCell { text: grouped(inputs), value: Some(inputs as f64), least: None };
            (inputs > 0).then(|| (bucket_name(bucket), cell))
        };
        Self {
            cells: cells.into_iter().filter_map(|(name, cell)| Some((name, cell?))).collect(),
            open,
            map,
            histogram: census.histogram.iter().enumerate().filter_map(bucket).collect(),
            remarks: [remarks(record), answers(record)].concat(),
        }
    }
}

/// What else the sweep was asked, a figure to a line.
fn answers(record: &Record) -> Vec<String> {
    let sheet = crate::report::answers(std::slice::from_ref(record)).unwrap_or_default();
    let line = |cells: Vec<String>| match cells.get(3).filter(|input| !input.is_empty()) {
        Some(input) => format!("{}: {}, first at {input}", cells[1], cells[2]),
        None => format!("{}: {}", cells[1], cells[2]),
    };
    sheet.rows().map(|row| line(row.map(Cell::brief).collect())).collect()
}

/// The place of `item` in `list`, to which it is added if need be.
fn place_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl PageClaim {
    fn of(claim: &Claim, topic: &Topic) -> Self {
        let row = &claim.bound.row;
        let standing = |standing: &Standing| {
            let ruling = standing.ruling.as_ref();
            PageStanding {
                run: standing.run,
                verdict: verdict_name(standing.verdict()),
                measured: ruling.and_then(|ruling| figure(row, ruling, Format::Table)).map(|cell| cell.brief()),
                input: ruling.and_then(|ruling| ruling.witness).map(|witness| PageCell::of_input(witness.input)),
                breaches: ruling.and_then(breaches).map(|cell| cell.brief()),
                note: ruling.map(|ruling| ruling.note.clone()).unwrap_or_default(),
                basis: basis_text(standing),
                replay: replay::of_breach(standing),
            }
        };
        Self {
            text: bound_text(row),
            document: row.document.clone(),
            line: topic.task.and_then(|_| Line::of(&claim.bound, topic.identity)),
            standings: claim.standings.iter().map(standing).collect(),
        }
    }
}

impl PageTopic {
    fn of(topic: &Topic) -> Self {
        let title = topic.title();
        let mut page = Self {
            id: title.clone(),
            title,
            name: topic.identity.title(),
            reference: topic.identity.reference.clone(),
            kind: Kind::of(topic),
            coverage: coverage(topic),
            samples: Vec::new(),
            figures: Vec::new(),
            likenesses: Vec::new(),
            replays: Vec::new(),
            claims: topic.claims.iter().map(|claim| PageClaim::of(claim, topic)).collect(),
        };
        if let Some(task) = topic.task {
            task.samples.iter().for_each(|sample| page.add(topic, task, sample));
        }
        page
    }

    fn add(&mut self, topic: &Topic, task: &Task, sample: &Sample) {
        let has_open = task.samples.iter().any(|sample| sample.record.figures.are_lower_bounds());
        // Most runs repeat an earlier one's map, which is the greater part of the work.
        let has_its_map = |other: &Sample| {
            let [ours, theirs] =
                [sample, other].map(|own| (own.same_as, own.record.identity.flushes, &own.record.census().map));
            ours == theirs
        };
        let (map, likeness) = match self.samples.iter().zip(&task.samples).find(|(_, other)| has_its_map(other)) {
            Some((twin, _)) => (self.figures[twin.figures].map.clone(), twin.likeness),
            None => (Map::of(&sample.record), place_in(&mut self.likenesses, likeness(task, sample))),
        };
        self.samples.push(PageSample {
            run: sample.run,
            outputs: sample.record.is_exhaustive().then_some(sample.same_as),
            figures: place_in(&mut self.figures, Figures::of(&sample.record, map, has_open)),
            likeness,
            replay: place_in(&mut self.replays, replay::of_record(&sample.record)),
            gap: Gap::of(sample.run, &topic.claims, topic.identity),
        });
    }
}

/// Adds a number to each of `ids` that an earlier one has.
fn make_distinct<'a>(ids: impl Iterator<Item = &'a mut String>) {
    let mut counts = HashMap::<String, usize>::new();
    for id in ids {
        let count = counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            *id += &format!("~{count}");
        }
    }
}

impl Document<'_> {
    pub(super) fn data(&self) -> Page {
        let comparison = self.comparison;
        let (labels, flags, totals) = (labels(comparison), flags(comparison), totals(comparison, &self.topics));
        let run = |(index, run): (usize, &crate::compare::Run)| {
            let name = run.folder.file_name().unwrap_or_default().to_string_lossy();
            PageRun {
                id: fingerprint(format!("{name} {} {}", build(&run.platform), flags[index]).as_bytes())[..6].into(),
                label: labels[index].clone(),
                platform: describe(&run.platform, Default::default()),
                folder: run.folder.display().to_string(),
                totals: totals[index].clone(),
            }
        };
        let mut runs: Vec<PageRun> = comparison.runs.iter().enumerate().map(run).collect();
        let mut topics: Vec<PageTopic> = self.topics.par_iter().map(PageTopic::of).collect();
        make_distinct(runs.iter_mut().map(|run| &mut run.id));
        make_distinct(topics.iter_mut().map(|topic| &mut topic.id));
        let mut notes = verdict_notes(comparison, &self.topics);
        let mut samples = comparison.tasks.iter().flat_map(|task| &task.samples);
        notes.extend(samples.any(|sample| sample.record.identity.flushes).then(|| crate::report::FLUSH_NOTE.into()));
        Page { terms: TERMS.into(), verdicts: VERDICTS.map(verdict_name), negligible: NEGLIGIBLE, notes, runs, topics }
    }
}
