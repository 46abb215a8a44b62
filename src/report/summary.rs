//! The table of a sweep: a row for each record.

use super::answers::with_answers;
use super::{Cell, Format, Sheet, grouped};
use crate::device::{Backend, Dependence, Platform};
use crate::float::{Bits, Mismatch, Rounding};
use crate::record::{Maximum, Recipe, Record, Witness};

/// The device and the build, in a line. The card and the target are stated apart.
pub fn describe(platform: &Platform, rounding: Rounding) -> String {
    let (Platform { device, arch, mode, .. }, toolkit) = (platform, platform.toolkit_and_hash());
    match &platform.backend {
        Backend::Cuda { card, .. } => {
            let build = match platform.compiler {
                Some(_) => format!("CUDA {toolkit}, target {arch}, {mode} mode"),
                None if toolkit == "unknown" => format!("target {arch}"),
                None => toolkit,
            };
            format!("GPU: {device} (compute capability {}), {build}", card.capability())
        }
        Backend::Host if rounding == Rounding::Nearest => format!("Host: {device} ({arch}), {toolkit}"),
        Backend::Host => format!("Host: {device} ({arch}), {toolkit}, rounding {rounding}"),
    }
}

/// What else than its input an output depends on, if a trial showed anything.
pub fn dependence(depends_on: &[Dependence], array: u32) -> Option<String> {
    let name = |cause: &Dependence| match cause {
        Dependence::Neighbours => "its neighbours",
        Dependence::Length => "the array's length",
    };
    let causes = depends_on.iter().map(name).collect::<Vec<_>>().join(" and ");
    (!causes.is_empty()).then(|| {
        format!("an output depends on {causes}; the figures are for aligned arrays of {array} consecutive inputs")
    })
}

impl Recipe {
    pub fn note(&self) -> Option<String> {
        dependence(&self.depends_on, self.array?)
    }
}

/// A figure of a record, marked if inputs that are undecided or were not tried could raise it.
pub(super) fn figure(record: &Record, cell: Cell) -> Cell {
    cell.at_least_if(record.figures.are_lower_bounds())
}

pub(super) fn error(record: &Record, maximum: Option<Maximum>) -> Option<Cell> {
    maximum.map(|maximum| figure(record, Cell::Error(maximum.value)))
}

pub(super) fn max_steps(record: &Record) -> Option<Cell> {
    record.max_steps().map(|maximum| figure(record, Cell::Count(maximum.value as u64)))
}

pub(super) fn misrounded_percent(record: &Record) -> f64 {
    let census = record.census();
    100.0 * census.misrounded as f64 / (census.inputs - u128::from(census.flushed_inputs)).max(1) as f64
}

pub fn summary(records: &[Record], format: Format) -> Sheet {
    let input = |maximum: Option<Maximum>| maximum.map(|maximum| maximum.witness.input);
    let argument = |r: &Record, place| input(r.max_ulp()).and_then(|input| input.arguments().nth(place));
    let count = |r: &Record, kind| Cell::Count(r.figures.mismatch(kind).count);
    let first = |r: &Record, kind| r.figures.mismatch(kind).first.map(|witness| witness.input);
    let percent = |r: &Record| figure(r, Cell::Error(misrounded_percent(r)));
    let sheet = Sheet::default()
        .column("function", records, |r| Cell::text(&r.identity.function))
        .column("device", records, |r| Cell::text(&r.identity.platform.device))
        .column("toolkit", records, |r| Cell::text(&r.identity.platform.toolkit))
        .column("arch", records, |r| Cell::text(&r.identity.platform.arch))
        .column("mode", records, |r| Cell::text(r.identity.platform.mode))
        .column("range", records, |r| Cell::text(r.identity.range()))
        .column("inputs", records, |r| Cell::wide(r.census().inputs))
        .column("max_ulp", records, |r| error(r, r.max_ulp()))
        .column("worst_input", records, |r| argument(r, 0))
        .column_if(format.is_brief(), "worst_input_2", records, |r| argument(r, 1))
        .column("worst_output", records, |r| r.max_ulp().map(|maximum| maximum.witness.output))
        .column("max_steps", records, max_steps)
        .column("misrounded", records, |r| figure(r, Cell::Count(r.census().misrounded)))
        .column_if(format.is_brief(), "misrounded_percent", records, percent)
        .column("nan_mismatches", records, |r| count(r, Mismatch::Nan))
        .column("inf_mismatches", records, |r| count(r, Mismatch::Infinity))
        .column("zero_sign_mismatches", records, |r| count(r, Mismatch::ZeroSign))
        .column("undecided", records, |r| Cell::Count(r.figures.undecided))
        .column("digest", records, |r| Cell::text(format!("0x{}", r.census().digest())))
        .column("mpfr_calls", records, |r| Cell::Count(r.census().mpfr_calls))
        .column("seconds", records, |r| Cell::Number(r.seconds))
        .column_if(!format.is_brief(), "misrounded_percent", records, percent)
        .column("rounding", records, |r| Cell::text(r.identity.rounding))
        .column("flushed_inputs", records, |r| Cell::Count(r.census().flushed_inputs))
        .column("plateau", records, |r| r.max_ulp().map(|maximum| Cell::Flag(maximum.plateau)))
        .column("worst_rounded", records, |r| r.max_ulp().map(|maximum| maximum.witness.rounded))
        .column("max_steps_input", records, |r| input(r.max_steps()))
        .column("first_nan_mismatch", records, |r| first(r, Mismatch::Nan))
        .column("first_inf_mismatch", records, |r| first(r, Mismatch::Infinity))
        .column("first_zero_sign_mismatch", records, |r| first(r, Mismatch::ZeroSign))
        .column("max_abs", records, |r| error(r, r.max_abs))
        .column("max_abs_input", records, |r| input(r.max_abs))
        .column("max_rel", records, |r| error(r, r.max_rel))
        .column("max_rel_input", records, |r| input(r.max_rel))
        .column("capability", records, |r| r.identity.platform.backend.capability().map(Cell::text))
        .column("reference", records, |r| Cell::text(&r.identity.reference))
        .dtypes(records, format.is_brief(), Record::dtypes)
        .column("saturates", records, |r| Cell::Flag(r.identity.saturates));
    if !format.is_brief() {
        return with_answers(sheet, records).column("worst_input_2", records, |r| argument(r, 1));
    }
    sheet.select(
        &[
            "function",
            "max_ulp",
            "worst_input",
            "worst_output",
            "max_steps",
            "misrounded",
            "misrounded_percent",
            "seconds",
        ],
        &["dtype", "worst_input_2", "undecided", "max_abs", "max_abs_input", "max_rel", "max_rel_input"],
    )
}

/// What a brief table leaves unsaid about a sweep, in sentences.
pub fn notes(record: &Record) -> Vec<String> {
    let (figures, mut notes) = (&record.figures, Vec::new());
    for kind in Mismatch::ALL {
        let occurrences = figures.mismatch(kind);
        let Some(Witness { input, output, rounded }) = occurrences.first else { continue };
        let ([output, rounded], input) = ([output, rounded].map(Bits::value), input.with_numbers());
        let (least, count) = (if figures.undecided > 0 { "at least " } else { "" }, grouped(occurrences.count));
        let plural = if occurrences.count == 1 { "" } else { "es" };
        notes.push(format!("{least}{count} {kind} mismatch{plural}; at {input} it gives {output:?} for {rounded:?}"));
    }
    for (name, maximum) in [("ulp", record.max_ulp()), ("abs", record.max_abs), ("rel", record.max_rel)] {
        if maximum.is_some_and(|maximum| maximum.plateau && maximum.value > 0.0) {
            notes.push(format!("max {name} is a plateau; the input shown is one of more than 65,536"));
        }
    }
    if record.census().looks_flushed {
        let gives_zero =
            [record.max_ulp(), record.max_steps()].iter().flatten().any(|most| most.witness.output.value() == 0.0);
        notes.push(match gives_zero {
            true => "the largest errors are zeros in place of subnormal results".into(),
            false => "the largest errors are at subnormal inputs, which give what zero gives".into(),
        });
    }
    notes.extend(record.recipe.note());
    if let Some(input) = figures.first_undecided {
        notes.push(format!(
            "MPFR could not decide some inputs, the first at {input}; the figures count only what is certain"
        ));
    }
    notes.into_iter().map(|note| format!("{}: {note}", record.identity.title())).collect()
}
