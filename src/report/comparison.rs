//! The tables of a comparison. People know a run by its number, from 1.

use super::claims::{VERDICTS, bound_text, totals, verdict_name};
use super::names::{flags, numbers, title};
use super::summary::{error, figure, max_steps, misrounded_percent};
use super::{Cell, Sheet, binades};
use crate::compare::{Regression, Runs, Sample, Standing, Task, Topic};
use crate::device::Platform;
use crate::record::{Maximum, Record};

/// Adds the columns of a platform. The card and the target are stated apart.
pub(super) fn with_platform<'a, T>(
    sheet: Sheet,
    prefix: &str,
    rows: &'a [T],
    of: impl Fn(&'a T) -> &'a Platform,
) -> Sheet {
    let name = |column: &str| format!("{prefix}{column}");
    sheet
        .column(&name("device"), rows, |row| Cell::text(&of(row).device))
        .column(&name("capability"), rows, |row| of(row).backend.capability().map(Cell::text))
        .column(&name("toolkit"), rows, |row| Cell::text(of(row).toolkit_and_hash()))
        .column(&name("arch"), rows, |row| Cell::text(&of(row).arch))
        .column(&name("mode"), rows, |row| Cell::text(of(row).mode))
}

fn number(run: usize) -> Cell {
    Cell::Count(run as u64 + 1)
}

/// A row for each figure that got worse.
pub fn regressions(regressions: &[Regression]) -> Sheet {
    let value = |value: Option<f64>| value.map(Cell::Number);
    Sheet::default()
        .column("function", regressions, |worse| Cell::text(title(worse.task.identity())))
        .column("figure", regressions, |worse| worse.figure.map(Cell::text))
        .column("old", regressions, |worse| value(worse.old))
        .column("new", regressions, |worse| value(worse.new).unwrap_or(Cell::text("missing")))
}

/// A row for each run, with the totals of its verdicts.
pub fn runs(comparison: &Runs, topics: &[Topic]) -> Sheet {
    let rows: Vec<_> = comparison.runs.iter().enumerate().collect();
    let (flags, totals) = (flags(comparison), totals(comparison, topics));
    let is_used = |texts: &[String]| texts.iter().any(|text| !text.is_empty());
    let sheet = Sheet::default().column("run", &rows, |&(run, _)| number(run));
    with_platform(sheet, "", &rows, |(_, run)| &run.platform)
        .column_if(is_used(&flags), "flags", &flags, Cell::text)
        .column("folder", &rows, |(_, run)| Cell::text(run.folder.display()))
        .column_if(is_used(&totals), "bounds", &totals, Cell::text)
}

/// The figures that hold for all runs: a row for each task.
pub(super) fn worst_cases(tasks: &[&Task]) -> Sheet {
    let is_open = |task: &Task| task.samples.iter().any(|sample| sample.record.figures.are_lower_bounds());
    let most = |task: &Task, count: fn(&Record) -> u64| {
        task.samples.iter().map(|sample| count(&sample.record)).max().filter(|&most| most > 0).map(Cell::Count)
    };
    let ulp = |task: &Task| task.worst(Record::max_ulp);
    let error = |task: &Task, of: fn(&Record) -> Option<Maximum>| {
        let is_partial = task.samples.iter().any(|sample| of(&sample.record).is_none());
        task.worst(of).map(|(maximum, _)| Cell::Error(maximum.value).at_least_if(is_open(task) || is_partial))
    };
    let sheet = Sheet::default()
        .column("function", tasks, |task| Cell::text(title(task.identity())))
        .column("worst_ulp", tasks, |task| {
            ulp(task).map(|(maximum, _)| Cell::Error(maximum.value).at_least_if(is_open(task)))
        })
        .column("in_run", tasks, |task| ulp(task).map(|(_, run)| number(run)))
        .column("worst_input", tasks, |task| ulp(task).map(|(maximum, _)| maximum.witness.input))
        .column("worst_steps", tasks, |task| {
            task.worst(Record::max_steps)
                .map(|(maximum, _)| Cell::Count(maximum.value as u64).at_least_if(is_open(task)))
        })
        .column("worst_abs", tasks, |task| error(task, Record::max_abs))
        .column("worst_rel", tasks, |task| error(task, Record::max_rel))
        .column("mismatches", tasks, |task| match most(task, mismatches) {
            Some(count) => count.at_least_if(is_open(task)),
            None if task.is_exhaustive() => Cell::Count(0),
            None => Cell::Empty,
        })
        .column("undecided", tasks, |task| most(task, Record::undecided).unwrap_or(Cell::Count(0)))
        .column_if(tasks.iter().any(|task| task.samples[0].has_binades()), "binades_differ", tasks, |task| {
            (task.samples.len() > 1 && task.samples[0].has_binades())
                .then(|| Cell::Count(task.differing_rows(&task.samples).len() as u64))
        });
    sheet.select(
        &["function", "worst_ulp", "in_run", "worst_input", "worst_steps", "binades_differ"],
        &["worst_abs", "worst_rel", "mismatches", "undecided"],
    )
}

/// All the mismatches of a record. A search has only some of them.
pub(super) fn mismatches(record: &Record) -> u64 {
    let specials = record.figures.sampling().map(|sampling| sampling.special_mismatches).unwrap_or_default();
    let of_kind = record.figures.mismatches.iter().zip(specials).map(|(found, special)| found.count.max(special.count));
    of_kind.fold(0, u64::saturating_add)
}

/// Tasks by runs, for people: the worst case, and then each run's max ulp.
pub fn matrix(comparison: &Runs) -> Sheet {
    let cell = |sample: &Sample| {
        let error = error(&sample.record, sample.record.max_ulp()).map_or("none".into(), |cell| cell.brief());
        Cell::text(if sample.same_as == sample.run { error } else { format!("{error} ={}", sample.same_as + 1) })
    };
    (0..comparison.runs.len()).fold(worst_cases(&comparison.tasks.iter().collect::<Vec<_>>()), |sheet, run| {
        sheet.column(&format!("run_{}", run + 1), &comparison.tasks, |task| task.of_run(run).map(cell))
    })
}

/// For people: a row for each group of runs with the same figures, in each of `tasks`.
pub fn variants<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Sheet {
    let rows: Vec<(&Task, Vec<&Sample>)> =
        tasks.into_iter().flat_map(|task| task.variants().into_iter().map(move |group| (task, group))).collect();
    let place = |(task, group): &(&Task, Vec<&Sample>)| match task.differing_rows(std::slice::from_ref(group[0])) {
        rows if rows.is_empty() => None,
        rows => Some(Cell::text(format!("{}: {}", rows.len(), binades::ranges(&rows, 3)))),
    };
    let asked = |group: &[&Sample], of: fn(&Record) -> Option<Maximum>| {
        group.iter().find_map(|sample| error(&sample.record, of(&sample.record)))
    };
    let is_swept = rows.iter().all(|(task, _)| task.is_exhaustive());
    let sheet = Sheet::default()
        .column("function", &rows, |(task, _)| Cell::text(title(task.identity())))
        .column("runs", &rows, |(_, group)| Cell::text(numbers(group.iter().map(|sample| sample.run))))
        .column("max_ulp", &rows, |(_, group)| error(&group[0].record, group[0].record.max_ulp()))
        .column("max_steps", &rows, |(_, group)| max_steps(&group[0].record))
        .column("max_abs", &rows, |(_, group)| asked(group, Record::max_abs))
        .column("max_rel", &rows, |(_, group)| asked(group, Record::max_rel))
        .column_if(is_swept, "misrounded", &rows, |(_, group)| {
            figure(&group[0].record, Cell::Count(group[0].record.census().misrounded))
        })
        .column_if(is_swept, "misrounded_percent", &rows, |(_, group)| {
            figure(&group[0].record, Cell::Error(misrounded_percent(&group[0].record)))
        })
        .column("samples", &rows, |(_, group)| group[0].record.samples().map(Cell::Count))
        .column("flushed_inputs", &rows, |(_, group)| Cell::Count(group[0].record.census().flushed_inputs))
        .column("binades_unlike_the_first", &rows, place);
    sheet.select(
        &["function", "runs", "max_ulp", "max_steps", "misrounded", "misrounded_percent"],
        &["max_abs", "max_rel", "samples", "flushed_inputs", "binades_unlike_the_first"],
    )
}

/// For programs: a row for each record.
pub fn details(comparison: &Runs, topics: &[Topic]) -> Sheet {
    struct Row<'a> {
        task: &'a Task,
        sample: &'a Sample,
        record: &'a Record,
        differing: Vec<usize>,
        worst: [Option<(Maximum, usize)>; 2],
        /// Each bound that it is held to.
        standings: Vec<(String, &'a Standing<'a>)>,
    }
    let mut rows = Vec::new();
    for topic in topics {
        let Some(task) = topic.task.filter(|task| task.is_exhaustive()) else { continue };
        let standings = |run: usize| {
            let own = topic.claims.iter().map(|claim| (claim, claim.standings.iter().find(|own| own.run == run)));
            own.filter_map(|(claim, standing)| Some((bound_text(&claim.bound.row), standing?))).collect()
        };
        let worst = [task.worst(Record::max_ulp), task.worst(Record::max_steps)];
        let differing = |sample| task.differing_rows(std::slice::from_ref(sample));
        rows.extend(task.samples.iter().map(|sample| Row {
            task,
            sample,
            record: &sample.record,
            differing: differing(sample),
            worst,
            standings: standings(sample.run),
        }));
    }
    let sheet = Sheet::default()
        .column("function", &rows, |row| Cell::text(&row.record.identity.function))
        .column("reference", &rows, |row| Cell::text(&row.record.identity.reference))
        .column("range", &rows, |row| Cell::text(row.record.identity.range()))
        .column("inputs", &rows, |row| Cell::wide(row.record.census().inputs))
        .column("rounding", &rows, |row| Cell::text(row.record.identity.rounding))
        .column("run", &rows, |row| number(row.sample.run))
        .column("folder", &rows, |row| Cell::text(comparison.runs[row.sample.run].folder.display()));
    with_platform(sheet, "", &rows, |row| &row.record.identity.platform)
        .column("max_ulp", &rows, |row| row.record.max_ulp().map(|maximum| Cell::Error(maximum.value)))
        .column("worst_input", &rows, |row| row.record.max_ulp().map(|maximum| maximum.witness.input))
        .column("max_steps", &rows, |row| row.record.max_steps().map(|maximum| Cell::Count(maximum.value as u64)))
        .column("misrounded", &rows, |row| Cell::Count(row.record.census().misrounded))
        .column("mismatches", &rows, |row| Cell::Count(mismatches(row.record)))
        .column("undecided", &rows, |row| Cell::Count(row.record.figures.undecided))
        .column("flushed_inputs", &rows, |row| Cell::Count(row.record.census().flushed_inputs))
        .column("digest", &rows, |row| Cell::text(format!("0x{}", row.record.census().digest())))
        .column("identical_to", &rows, |row| (row.sample.same_as != row.sample.run).then(|| number(row.sample.same_as)))
        .column("compared_with", &rows, |row| {
            Some(row.task.samples[0].run).filter(|&first| first != row.sample.run).map(number)
        })
        .column("differing_binades", &rows, |row| {
            (row.task.samples[0].run != row.sample.run && row.sample.has_binades())
                .then_some(Cell::Count(row.differing.len() as u64))
        })
        .column("where", &rows, |row| Cell::text(binades::ranges(&row.differing, usize::MAX)))
        .column("worst_ulp", &rows, |row| row.worst[0].map(|(maximum, _)| Cell::Error(maximum.value)))
        .column("worst_ulp_run", &rows, |row| row.worst[0].map(|(_, run)| number(run)))
        .column("worst_steps", &rows, |row| row.worst[1].map(|(maximum, _)| Cell::Count(maximum.value as u64)))
        .dtypes(&rows, false, |row| row.record.dtypes())
        .column("flags", &rows, |row| Cell::text(row.record.identity.platform.flags.join(" ")))
        .column("verdict", &rows, |row| {
            let worst =
                VERDICTS.into_iter().find(|&verdict| row.standings.iter().any(|(_, own)| own.verdict() == verdict));
            worst.map(|verdict| Cell::text(verdict_name(verdict)))
        })
        .column("bounds", &rows, |row| {
            let texts = row.standings.iter().map(|(bound, own)| format!("{bound}: {}", verdict_name(own.verdict())));
            Cell::text(texts.collect::<Vec<_>>().join("; "))
        })
}

/// What the matrix comes to, in sentences.
pub fn comparison_notes(comparison: &Runs) -> Vec<String> {
    let (shared, differing) = comparison.counts();
    let alone = comparison.tasks.len() - shared;
    let flushes = comparison.tasks.iter().flat_map(|task| &task.samples).any(|sample| sample.record.identity.flushes);
    let notes = [
        (shared > 0).then(|| {
            format!(
                "Bit-identical in every run that has them: {} of {shared}. Different: {differing}.",
                shared - differing
            )
        }),
        (alone > 0 && comparison.runs.len() > 1).then(|| {
            format!("Not compared: {alone}, which no other run has with the same inputs, reference and rounding.")
        }),
        flushes.then(|| {
            "Where a subject flushes subnormals, subnormal inputs count for bit-identity, and for no other figure."
                .into()
        }),
    ];
    notes.into_iter().flatten().collect()
}

pub const MATRIX_KEY: &str =
    "A run's column has its max ulp, and =N where its outputs are bit-identical to those of run N.";
