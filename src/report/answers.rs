//! The answers of sweeps, as columns and as a list.

use super::summary::figure;
use super::{Cell, Sheet};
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

/// A cell for each of [`ANSWERS`], if that was asked for. Figures and the inputs that show them alternate from the fifth on.
fn cells(record: &Record) -> Vec<Option<Cell>> {
    let &Answers { threshold, above, mean_ulp, mean_signed_ulp, min_output, max_output, rises, falls, .. } =
        record.answers();
    let outputs =
        [min_output, max_output].map(|call| [call.map(|call| call.output.into()), call.map(|call| call.input.into())]);
    let turns = [rises, falls]
        .map(|turns| [turns.map(|turns| Cell::Count(turns.count)), turns.map(|turns| turns.input.into())]);
    let counts = [threshold.map(Cell::Number), above.map(|count| figure(record, Cell::Count(count)))];
    [&[counts, [mean_ulp, mean_signed_ulp].map(|mean| mean.map(Cell::Number))][..], &outputs, &turns].concat().concat()
}

pub(super) fn with_answers(sheet: Sheet, records: &[Record]) -> Sheet {
    let rows: Vec<Vec<Option<Cell>>> = records.iter().map(cells).collect();
    ANSWERS.iter().enumerate().fold(sheet, |sheet, (place, name)| {
        sheet.column_if(rows.iter().any(|row| row[place].is_some()), name, &rows, |row| row[place].clone())
    })
}

/// For people: a row for each answer, if there is any.
pub fn answers(records: &[Record]) -> Option<Sheet> {
    let mut rows: Vec<(&Record, String, Cell, Option<Cell>)> = Vec::new();
    for record in records {
        let (answers, cells) = (record.answers(), cells(record));
        let mut add =
            |name: String, value: Option<Cell>, input| rows.extend(value.map(|value| (record, name, value, input)));
        add(format!("above {} ulp", answers.threshold.unwrap_or_default()), cells[1].clone(), None);
        for (name, mean) in [("mean ulp", answers.mean_ulp), ("mean signed ulp", answers.mean_signed_ulp)] {
            // They are good to 2^-10.
            let digits = |mean: f64| if mean.abs() < 1e5 { format!("{mean:.3}") } else { format!("{mean:.3e}") };
            add(name.into(), mean.map(digits).map(Cell::Digits), None);
        }
        for place in (4..ANSWERS.len()).step_by(2) {
            add(ANSWERS[place].replace('_', " "), cells[place].clone(), cells[place + 1].clone());
        }
    }
    let sheet = Sheet::default()
        .column("function", &rows, |row| Cell::text(row.0.identity.title()))
        .column("figure", &rows, |row| Cell::text(&row.1))
        .column("value", &rows, |row| row.2.clone())
        .column("first_input", &rows, |row| row.3.clone());
    (!rows.is_empty()).then(|| sheet.select(&["function", "figure", "value"], &["first_input"]))
}

pub fn listed(list: &[Listed]) -> Sheet {
    Sheet::default()
        .column("input", list, |listed| listed.witness.input)
        .column("output", list, |listed| listed.witness.output)
        .column("correctly_rounded", list, |listed| listed.witness.rounded)
        .column("ulp", list, |listed| listed.ulp.map(Cell::Error))
        .column("steps", list, |listed| listed.steps.map(|steps| Cell::Count(steps.into())))
}
