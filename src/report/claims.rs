//! The verdicts of stored runs, as text and as tables.

use super::bounds::measured;
use super::names::{named_runs, numbers, title, title_on};
use super::{Cell, Format, Sheet};
use crate::check::{Extent, Row, Ruling, Verdict};
use crate::compare::{Basis, Claim, Runs, Standing, Topic};
use crate::float::{Bits, Metric};

/// What a run may have for a bound, from the worst to the best.
pub(super) const VERDICTS: [Option<Verdict>; 4] =
    [Some(Verdict::Broken), None, Some(Verdict::NotRefuted), Some(Verdict::Ok)];

pub(super) fn verdict_name(verdict: Option<Verdict>) -> String {
    verdict.map_or("not checked".into(), |verdict| verdict.to_string())
}

/// A bound in words, such as `2^-21.41 abs on -pi to pi`.
pub(super) fn bound_text(row: &Row) -> String {
    let limit = match (row.text.as_str(), row.metric) {
        (text, _) if row.figure.is_some() => format!("{} {text}", row.measure().replace('_', " ")),
        ("0", Metric::Steps) => "correctly rounded".into(),
        ("1", Metric::Steps) => "1 step".into(),
        (text, metric) => format!("{text} {metric}"),
    };
    match row.domain.trim_start_matches("all within ") {
        "all" => limit,
        domain => format!("{limit} on {}", domain_text(domain)),
    }
}

/// A table's ranges in words, with numbers for the bits of floats.
fn domain_text(domain: &str) -> String {
    let word = |part: &str| {
        let end = part.trim_end_matches([':', ',', ';', '=']);
        let link = match &part[end.len()..] {
            ":" => " to ",
            "," => ", ",
            ";" => " and ",
            "=" => " in ",
            other => other,
        };
        end.trim().parse().map_or(end.trim().into(), |bits: Bits| format!("{:?}", bits.value())) + link
    };
    domain.split_inclusive([':', ',', ';', '=']).map(word).collect()
}

/// The figure that a verdict rests on, marked if the true one may be larger or smaller.
pub(super) fn figure(row: &Row, ruling: &Ruling, format: Format) -> Option<Cell> {
    let cell = measured(row, ruling.measured?, ruling.extent == Extent::AtLeast, format);
    Some(if ruling.extent == Extent::AtMost && format.is_brief() {
        Cell::text(format!("≤ {}", cell.brief()))
    } else {
        cell
    })
}

pub(super) fn basis_text(standing: &Standing) -> String {
    match standing.basis {
        _ if standing.ruling.is_none() => String::new(),
        Basis::Check => "check".into(),
        Basis::Twin(run) => format!("check of {}", named_runs(&[run])),
        Basis::Record => "record".into(),
    }
}

impl Topic<'_> {
    /// A subject that was only checked has no inputs of its own.
    pub(super) fn title(&self) -> String {
        match self.task {
            Some(task) if !task.is_exhaustive() => title(self.identity) + ", searched",
            Some(_) => title(self.identity),
            None => title_on(self.identity, "") + ", checked",
        }
    }
}

impl Claim<'_> {
    /// The bound with its verdicts, such as `2 steps: ok in runs 1-3, broken in run 4`.
    pub(super) fn summary(&self) -> String {
        let part = |verdict: Option<Verdict>| {
            let standings = self.standings.iter().filter(|standing| standing.verdict() == verdict);
            let runs: Vec<usize> = standings.map(|standing| standing.run).collect();
            (!runs.is_empty()).then(|| format!("{} in {}", verdict_name(verdict), named_runs(&runs)))
        };
        format!(
            "{}: {}",
            bound_text(&self.bound.row),
            VERDICTS.into_iter().filter_map(part).collect::<Vec<_>>().join(", ")
        )
    }

    /// Whether a run breaks it, or two runs that were judged have different verdicts.
    fn is_notable(&self) -> bool {
        let verdicts: Vec<Verdict> = self.standings.iter().filter_map(Standing::verdict).collect();
        verdicts.iter().any(|&verdict| verdict == Verdict::Broken || verdict != verdicts[0])
    }
}

/// A row for each bound that is `wanted` and each run. For people, runs with the same finding share a row.
fn table(topics: &[Topic], wanted: impl Fn(&Claim) -> bool, format: Format) -> Sheet {
    struct Line<'a> {
        topic: &'a Topic<'a>,
        row: &'a Row,
        first: &'a Standing<'a>,
        runs: Vec<usize>,
    }
    let mut lines: Vec<Line> = Vec::new();
    for (topic, claim) in topics.iter().flat_map(|topic| topic.claims.iter().map(move |claim| (topic, claim))) {
        let start = lines.len();
        for standing in claim.standings.iter().filter(|_| wanted(claim)) {
            match lines[start..].iter_mut().find(|line| format.is_brief() && line.first.ruling == standing.ruling) {
                Some(line) => line.runs.push(standing.run),
                None => lines.push(Line { topic, row: &claim.bound.row, first: standing, runs: vec![standing.run] }),
            }
        }
    }
    let text = |text: &str| (!text.is_empty()).then(|| Cell::text(text));
    let sheet = Sheet::default()
        .column("function", &lines, |line| Cell::text(line.topic.title()))
        .column("bound", &lines, |line| Cell::text(bound_text(line.row)))
        .column("document", &lines, |line| text(&line.row.document))
        .column_if(format.is_brief(), "runs", &lines, |line| Cell::text(numbers(line.runs.iter().copied())))
        .column_if(!format.is_brief(), "run", &lines, |line| Cell::Count(line.first.run as u64 + 1))
        .column("measured", &lines, |line| figure(line.row, line.first.ruling.as_ref()?, format))
        .column_if(!format.is_brief(), "measured_is", &lines, |line| {
            Some(Cell::text(match line.first.ruling.as_ref()?.extent {
                Extent::Exact => "exact",
                Extent::AtLeast => "a lower bound",
                Extent::AtMost => "an upper bound",
            }))
        })
        .column("verdict", &lines, |line| Cell::text(verdict_name(line.first.verdict())))
        .column("worst_input", &lines, |line| Some(line.first.ruling.as_ref()?.witness?.input))
        .column("breaking_inputs", &lines, |line| breaches(line.first.ruling.as_ref()?))
        .column("note", &lines, |line| text(&line.first.ruling.as_ref()?.note))
        .column("basis", &lines, |line| text(&basis_text(line.first)));
    let always = ["function", "bound", "runs", "measured", "verdict"];
    match format {
        Format::Csv | Format::Json => sheet,
        Format::Table => sheet.select(&always, &["document", "note"]),
        Format::Markdown => sheet.select(&always, &["document", "worst_input", "breaking_inputs", "note"]),
    }
}

pub(super) fn breaches(ruling: &Ruling) -> Option<Cell> {
    Some(Cell::Count(ruling.breaches?).at_least_if(ruling.extent == Extent::AtLeast))
}

/// Every verdict.
pub fn stored_verdicts(topics: &[Topic], format: Format) -> Sheet {
    table(topics, |_| true, format)
}

/// The bounds that a run breaks, or on which runs disagree, if there are any.
pub fn notable_verdicts(topics: &[Topic], format: Format) -> Option<Sheet> {
    Some(table(topics, |claim| claim.is_notable(), format)).filter(|sheet| sheet.rows().next().is_some())
}

/// For each run, how many bounds have each verdict. A bound counts once, by its worst, whatever records it concerns.
pub(super) fn totals(comparison: &Runs, topics: &[Topic]) -> Vec<String> {
    let mut worst = vec![std::collections::HashMap::new(); comparison.runs.len()];
    for (topic, claim) in topics.iter().flat_map(|topic| topic.claims.iter().map(move |claim| (topic, claim))) {
        let (identity, row) = (topic.identity, &claim.bound.row);
        for standing in &claim.standings {
            let rank = VERDICTS.iter().position(|&verdict| verdict == standing.verdict()).unwrap_or_default();
            let key = (identity.title(), identity.rounding as u32, bound_text(row), &row.document);
            worst[standing.run].entry(key).and_modify(|known: &mut usize| *known = rank.min(*known)).or_insert(rank);
        }
    }
    let line = |ranks: Vec<usize>| {
        let part = |(rank, verdict)| match ranks.iter().filter(|&&own| own == rank).count() {
            0 => None,
            count => Some(format!("{count} {}", verdict_name(verdict))),
        };
        VERDICTS.into_iter().enumerate().rev().filter_map(part).collect::<Vec<_>>().join(", ")
    };
    worst.into_iter().map(|ranks| line(ranks.into_values().collect())).collect()
}

/// What the verdicts leave unsaid, in sentences.
pub fn verdict_notes(comparison: &Runs, topics: &[Topic]) -> Vec<String> {
    let mut standings = topics.iter().flat_map(|topic| &topic.claims).flat_map(|claim| &claim.standings);
    let notes = [
        standings.any(|standing| standing.ruling.is_none()).then(|| {
            "A bound is not checked where the record does not tell, and the run keeps no verdict. ulpmap check --out DIR stores them."
                .into()
        }),
        (comparison.outdated > 0).then(|| {
            format!("Stored verdicts that are left out, since their records have changed: {}. Check again.", comparison.outdated)
        }),
    ];
    notes.into_iter().flatten().collect()
}
