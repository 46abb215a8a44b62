//! The answers of sweeps, as columns and as a list.

use super::summary::figure;
use super::{Cell, Format, Sheet};
use crate::record::{Answers, Listed, Record};

/// The columns that a table has only if one of its records answers that question.
pub const ANSWERS: [&str; 12] = [
    "threshold",
    "above",
    "mean_ulp",
    "mean_signed_ulp",
    "min_output",
    "min_output_input",
    "max_output",
    "max_output_input",
    "rises",
    "first_rise",
    "falls",
    "first_fall",
];

pub(super) fn with_answers(sheet: Sheet, records: &[Record], format: Format) -> Sheet {
    // The means are good to 2^-10.
    let mean = |mean: f64| match format.is_brief() {
        true if mean.abs() < 1e5 => Cell::Number((mean * 1e3).round() / 1e3 + 0.0),
        true => Cell::Number(format!("{mean:.3e}").parse().unwrap_or(mean)),
        false => Cell::Number(mean),
    };
    let cells = |record: &Record| {
        let &Answers { threshold, above, mean_ulp, mean_signed_ulp, min_output, max_output, rises, falls, .. } =
            record.answers();
        let outputs = [min_output, max_output]
            .map(|call| [call.map(|call| call.output.into()), call.map(|call| call.input.into())]);
        let turns = [rises, falls]
            .map(|turns| [turns.map(|turns| Cell::Count(turns.count)), turns.map(|turns| turns.input.into())]);
        let counts = [threshold.map(Cell::Number), above.map(|count| figure(record, Cell::Count(count)))];
        [&[counts, [mean_ulp, mean_signed_ulp].map(|value| value.map(mean))][..], &outputs, &turns].concat().concat()
    };
    let rows: Vec<Vec<Option<Cell>>> = records.iter().map(cells).collect();
    ANSWERS.iter().enumerate().fold(sheet, |sheet, (place, name)| {
        let is_shown = |row: &Vec<Option<Cell>>| {
            row[place].as_ref().is_some_and(|cell| !format.is_brief() || *cell != Cell::Empty)
        };
        sheet.column_if(rows.iter().any(is_shown), name, &rows, |row| row[place].clone())
    })
}

pub fn listed(list: &[Listed]) -> Sheet {
    Sheet::default()
        .column("input", list, |listed| listed.witness.input)
        .column("output", list, |listed| listed.witness.output)
        .column("correctly_rounded", list, |listed| listed.witness.rounded)
        .column("ulp", list, |listed| listed.ulp.map(Cell::Error))
        .column("steps", list, |listed| listed.steps.map(|steps| Cell::Count(steps.into())))
}
