//! The table of a diff: a row for each two subjects.

use super::{Cell, Format, Sheet, binades, grouped};
use crate::device::Platform;
use crate::diff::{DiffFigures, Figure};
use crate::float::{Bits, Dtypes, Inputs};
use crate::subject::title;

/// One diff, and what it is of.
pub struct DiffRow {
    pub names: [String; 2],
    pub platforms: [Platform; 2],
    pub reference: String,
    pub dtypes: Dtypes,
    pub inputs: Inputs,
    pub figures: DiffFigures,
}

impl DiffRow {
    fn ranges(&self, limit: usize) -> String {
        binades::ranges(&self.figures.rows.iter().map(|&(row, _)| row).collect::<Vec<_>>(), limit)
    }
}

/// Each figure's column, and the words for its witness.
type Named = (&'static str, &'static str, fn(&DiffFigures) -> Figure);
const FIGURES: [Named; 8] = [
    ("differing", "", |figures| figures.differing),
    ("max_steps", "farthest apart", |figures| figures.max_steps),
    ("first_closer", "the first is closer", |figures| figures.closer[0]),
    ("second_closer", "the second is closer", |figures| figures.closer[1]),
    ("neither_closer", "neither is closer", |figures| figures.closer[2]),
    ("nan_mismatches", "one is NaN", |figures| figures.nan_mismatches),
    ("zero_sign_mismatches", "the zeros differ", |figures| figures.zero_sign_mismatches),
    ("undecided", "undecided", |figures| figures.undecided),
];

pub fn diff_table(rows: &[DiffRow], format: Format) -> Sheet {
    let mut sheet = Sheet::default()
        .column("function", rows, |row| Cell::text(&row.names[0]))
        .column("against", rows, |row| {
            (!format.is_brief() || row.names[0] != row.names[1]).then(|| Cell::text(&row.names[1]))
        })
        .column("inputs", rows, |row| Cell::Count(row.figures.inputs));
    for (name, _, figure) in FIGURES {
        let is_open = |row: &DiffRow| name.ends_with("closer") && row.figures.undecided.value > 0;
        sheet = sheet.column(name, rows, |row| Cell::Count(figure(&row.figures).value).at_least_if(is_open(row)));
    }
    if format.is_brief() {
        let always = ["function", "inputs", "differing", "max_steps", "first_closer", "second_closer"];
        return sheet.dtypes(rows, true, |row| row.dtypes).select(
            &always,
            &["dtype", "against", "neither_closer", "nan_mismatches", "zero_sign_mismatches", "undecided"],
        );
    }
    sheet = sheet
        .column("differing_binades", rows, |row| Cell::Count(row.figures.rows.len() as u64))
        .column("where", rows, |row| Cell::text(row.ranges(usize::MAX)))
        .column("range", rows, |row| Cell::text(row.inputs.text(row.dtypes.input)))
        .column("reference", rows, |row| Cell::text(&row.reference));
    for (side, prefix) in ["", "against_"].into_iter().enumerate() {
        sheet = super::comparison::with_platform(sheet, prefix, rows, |row| &row.platforms[side]);
    }
    for (name, _, figure) in FIGURES {
        let witness = |row: &DiffRow| figure(&row.figures).witness;
        sheet = sheet
            .column(&format!("{name}_input"), rows, |row| witness(row).map(|found| found.input))
            .column(&format!("{name}_output"), rows, |row| witness(row).map(|found| found.outputs[0]))
            .column(&format!("{name}_against_output"), rows, |row| witness(row).map(|found| found.outputs[1]))
            .column(&format!("{name}_rounded"), rows, |row| witness(row).and_then(|found| found.rounded));
    }
    sheet.dtypes(rows, false, |row| row.dtypes)
}

/// Where each two subjects differ, in sentences. A single diff has its witnesses too.
pub fn diff_notes(rows: &[DiffRow]) -> Vec<String> {
    let differing: Vec<&DiffRow> = rows.iter().filter(|row| row.figures.differing.value > 0).collect();
    let place = |row: &&DiffRow| {
        let count = row.figures.rows.len();
        format!(
            "{} differs in {count} binade{}: {}",
            title(&row.names[0], row.dtypes),
            if count == 1 { "" } else { "s" },
            row.ranges(4)
        )
    };
    let mut notes: Vec<String> = differing.iter().map(place).collect();
    if let [row] = differing[..] {
        let shown = |bits: Bits| format!("{bits} ({:?})", bits.value());
        notes.extend(FIGURES[1..].iter().filter_map(|(_, words, figure)| {
            let witness = figure(&row.figures).witness?;
            let ([ours, theirs], rounded) = (witness.outputs, witness.rounded.map_or("undecided".into(), shown));
            Some(format!("At {}, {words}: {ours} against {theirs}, for {rounded}", shown(witness.input)))
        }));
    }
    if differing.len() < rows.len() {
        let same = grouped((rows.len() - differing.len()) as u64);
        notes.push(if rows.len() == 1 {
            "Bit-identical.".into()
        } else {
            format!("{same} of {} are bit-identical.", rows.len())
        });
    }
    notes
}
