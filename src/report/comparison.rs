//! The tables of a comparison. People know a run by its number, from 1.

use super::summary::{error, figure, max_steps, misrounded_percent};
use super::{Cell, Sheet, binades, grouped};
use crate::compare::{Regression, Runs, Sample, Task};
use crate::device::Platform;
use crate::float::{Bits, Dtype, Inputs, Rounding, SIGN, Span};
use crate::record::Record;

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

/// The runs of some samples, such as `1-3, 7`.
pub(super) fn numbers(samples: &[&Sample]) -> String {
    let text = |group: &[&Sample]| match (group[0].run + 1, group[group.len() - 1].run + 1) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    samples.chunk_by(|a, b| a.run + 1 == b.run).map(text).collect::<Vec<_>>().join(", ")
}

/// The function, and whatever sets the task apart from the usual one: its inputs, rounding mode or reference.
pub(super) fn title(task: &Task) -> String {
    let identity = task.identity();
    let known = identity.catalogued();
    let rounding = known.as_ref().map_or(Rounding::Nearest, |subject| subject.rounding_under(Rounding::Nearest));
    let mut title = identity.title();
    if known.is_none() {
        title += &format!(" for {}", identity.reference);
    }
    if identity.spans.spans().len() > 4 {
        title += &format!(
            " on {} inputs from {}",
            grouped(identity.inputs()),
            Bits::of(identity.spans.spans()[0].first).written_as(identity.dtypes.input)
        );
    } else if !task.is_exhaustive() {
        title += &format!(" on {}", in_numbers(&identity.spans, identity.dtypes.input));
    }
    if identity.rounding != rounding {
        title += &format!(", rounding {}", identity.rounding);
    }
    if identity.saturates && !known.is_some_and(|subject| subject.entry().is_some_and(|entry| entry.saturates)) {
        title += ", saturating";
    }
    title
}

/// Some inputs as ranges of numbers, such as `-1 to 1, 2 to 4`.
fn in_numbers(inputs: &Inputs, dtype: Dtype) -> String {
    let (nans, numbers) = (inputs.intersect(&Inputs::nans()), inputs.without(&Inputs::nans()));
    let ends = |span: Span| {
        let [first, last] = [span.first, span.last].map(|bits| dtype.decode(dtype.encode(f32::from_bits(bits))));
        if span.is_negative() { [last, first] } else { [first, last] }
    };
    let mut ranges: Vec<[f32; 2]> = numbers.cut(SIGN).map(ends).collect();
    ranges.sort_by(|a, b| a[0].total_cmp(&b[0]));
    ranges.dedup_by(|next, range| (next[0] == range[1]).then(|| range[1] = next[1]).is_some());
    let number = |x: f32| format!("{x:?}").trim_end_matches(".0").to_owned();
    let text = |&[low, high]: &[f32; 2]| {
        if low == high { number(low) } else { format!("{} to {}", number(low), number(high)) }
    };
    ranges.iter().map(text).chain((!nans.is_empty()).then(|| "NaN".into())).collect::<Vec<_>>().join(", ")
}

/// A row for each figure that got worse.
pub fn regressions(regressions: &[Regression]) -> Sheet {
    let value = |value: Option<f64>| value.map(Cell::Number);
    Sheet::default()
        .column("function", regressions, |worse| Cell::text(title(worse.task)))
        .column("figure", regressions, |worse| worse.figure.map(Cell::text))
        .column("old", regressions, |worse| value(worse.old))
        .column("new", regressions, |worse| value(worse.new).unwrap_or(Cell::text("missing")))
}

/// A row for each run.
pub fn runs(comparison: &Runs) -> Sheet {
    let rows: Vec<_> = comparison.runs.iter().enumerate().collect();
    let sheet = Sheet::default().column("run", &rows, |&(run, _)| number(run));
    with_platform(sheet, "", &rows, |(_, run)| &run.platform)
        .column("folder", &rows, |(_, run)| Cell::text(run.folder.display()))
}

/// The figures that hold for all runs: a row for each task.
pub(super) fn worst_cases(tasks: &[Task]) -> Sheet {
    let most = |count: fn(&Record) -> u64| {
        move |task: &Task| task.samples.iter().map(|sample| count(&sample.record)).max().map(Cell::Count)
    };
    let ulp = |task: &Task| task.worst(Record::max_ulp);
    let is_open = |task: &Task| task.samples.iter().any(|sample| sample.record.undecided() > 0);
    let sheet = Sheet::default()
        .column("function", tasks, |task| Cell::text(title(task)))
        .column("worst_ulp", tasks, |task| {
            ulp(task).map(|(maximum, _)| Cell::Error(maximum.value).at_least_if(is_open(task)))
        })
        .column("in_run", tasks, |task| ulp(task).map(|(_, run)| number(run)))
        .column("worst_input", tasks, |task| ulp(task).map(|(maximum, _)| maximum.witness.input))
        .column("worst_steps", tasks, |task| {
            task.worst(Record::max_steps)
                .map(|(maximum, _)| Cell::Count(maximum.value as u64).at_least_if(is_open(task)))
        })
        .column("mismatches", tasks, most(mismatches))
        .column("undecided", tasks, most(Record::undecided))
        .column("binades_differ", tasks, |task| {
            (task.samples.len() > 1).then(|| Cell::Count(task.differing_rows(&task.samples).len() as u64))
        });
    sheet.select(
        &["function", "worst_ulp", "in_run", "worst_input", "worst_steps", "binades_differ"],
        &["mismatches", "undecided"],
    )
}

fn mismatches(record: &Record) -> u64 {
    record.figures.mismatches.iter().fold(0, |sum, kind| sum.saturating_add(kind.count))
}

/// Tasks by runs, for people: the worst case, and then each run's max ulp.
pub fn matrix(comparison: &Runs) -> Sheet {
    let cell = |sample: &Sample| {
        let error = error(&sample.record, sample.record.max_ulp()).map_or("none".into(), |cell| cell.brief());
        Cell::text(if sample.same_as == sample.run { error } else { format!("{error} ={}", sample.same_as + 1) })
    };
    (0..comparison.runs.len()).fold(worst_cases(&comparison.tasks), |sheet, run| {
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
    let sheet = Sheet::default()
        .column("function", &rows, |(task, _)| Cell::text(title(task)))
        .column("runs", &rows, |(_, group)| Cell::text(numbers(group)))
        .column("max_ulp", &rows, |(_, group)| error(&group[0].record, group[0].record.max_ulp()))
        .column("max_steps", &rows, |(_, group)| max_steps(&group[0].record))
        .column("misrounded", &rows, |(_, group)| {
            figure(&group[0].record, Cell::Count(group[0].record.census().misrounded))
        })
        .column("misrounded_percent", &rows, |(_, group)| {
            figure(&group[0].record, Cell::Error(misrounded_percent(&group[0].record)))
        })
        .column("flushed_inputs", &rows, |(_, group)| Cell::Count(group[0].record.census().flushed_inputs))
        .column("binades_unlike_the_first", &rows, place);
    sheet.select(
        &["function", "runs", "max_ulp", "max_steps", "misrounded", "misrounded_percent"],
        &["flushed_inputs", "binades_unlike_the_first"],
    )
}

/// For programs: a row for each record.
pub fn details(comparison: &Runs) -> Sheet {
    struct Row<'a> {
        task: &'a Task,
        sample: &'a Sample,
        record: &'a Record,
        differing: Vec<usize>,
        worst: [Option<(crate::record::Maximum, usize)>; 2],
    }
    let mut rows = Vec::new();
    for task in &comparison.tasks {
        let worst = [task.worst(Record::max_ulp), task.worst(Record::max_steps)];
        let differing = |sample| task.differing_rows(std::slice::from_ref(sample));
        rows.extend(task.samples.iter().map(|sample| Row {
            task,
            sample,
            record: &sample.record,
            differing: differing(sample),
            worst,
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
            (row.task.samples[0].run != row.sample.run).then_some(Cell::Count(row.differing.len() as u64))
        })
        .column("where", &rows, |row| Cell::text(binades::ranges(&row.differing, usize::MAX)))
        .column("worst_ulp", &rows, |row| row.worst[0].map(|(maximum, _)| Cell::Error(maximum.value)))
        .column("worst_ulp_run", &rows, |row| row.worst[0].map(|(_, run)| number(run)))
        .column("worst_steps", &rows, |row| row.worst[1].map(|(maximum, _)| Cell::Count(maximum.value as u64)))
        .dtypes(&rows, false, |row| row.record.dtypes())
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
