//! The table of searches: a row for each record.

use super::summary::{error, max_steps};
use super::{Cell, Format, Sheet, grouped};
use crate::float::{Bits, Mismatch};
use crate::record::{Record, Sampling, Witness};

/// The columns of the arguments of the largest error.
pub const INPUTS: [&str; 4] = ["worst_input", "worst_input_2", "worst_input_3", "worst_input_4"];

pub fn searches(records: &[Record], format: Format) -> Sheet {
    let worst = |r: &Record| r.max_ulp().map(|maximum| maximum.witness);
    let mismatch = |r: &Record, kind: Mismatch| r.figures.mismatch(kind).first.map(|witness| witness.input);
    let count = |count: fn(&Sampling) -> u64| move |r: &Record| r.figures.sampling().map(count).map(Cell::Count);
    let sheet =
        Sheet::default()
            .column("function", records, |r| Cell::text(r.function()))
            .column("max_ulp", records, |r| error(r, r.max_ulp()));
    let sheet = (INPUTS.iter().enumerate())
        .fold(sheet, |sheet, (place, name)| sheet.column(name, records, |r| worst(r)?.input.arguments().nth(place)))
        .column("worst_output", records, |r| worst(r).map(|witness| witness.output))
        .column("worst_rounded", records, |r| worst(r).map(|witness| witness.rounded))
        .column("max_steps", records, max_steps)
        .column("figures", records, |_| Cell::text("lower bounds"))
        .column("samples", records, count(|sampling| sampling.samples))
        .column("seed", records, count(|sampling| sampling.seed))
        .column("range", records, |r| Cell::text(r.identity.range()))
        .column("max_steps_inputs", records, |r| r.max_steps().map(|maximum| maximum.witness.input))
        .column("nan_mismatch", records, |r| mismatch(r, Mismatch::Nan))
        .column("inf_mismatch", records, |r| mismatch(r, Mismatch::Infinity))
        .column("zero_sign_mismatch", records, |r| mismatch(r, Mismatch::ZeroSign))
        .column("specials", records, count(|sampling| sampling.specials))
        .column(
            "special_mismatches",
            records,
            count(|sampling| sampling.special_mismatches.iter().map(|kind| kind.count).sum()),
        )
        .column("first_special_mismatch", records, |r| {
            r.figures.sampling()?.special_mismatches.iter().filter_map(|kind| Some(kind.first?.input)).min()
        })
        .column("undecided", records, |r| Cell::Count(r.undecided()))
        .column("device", records, |r| Cell::text(&r.identity.platform.device))
        .column("toolkit", records, |r| Cell::text(&r.identity.platform.toolkit))
        .column("arch", records, |r| Cell::text(&r.identity.platform.arch))
        .column("mode", records, |r| Cell::text(r.identity.platform.mode))
        .column("compiler", records, |r| r.identity.platform.compiler.as_ref().map(Cell::text))
        .column("flags", records, |r| Cell::text(r.identity.platform.flags.join(" ")))
        .column("flushes", records, |r| Cell::Flag(r.identity.flushes))
        .column("rounding", records, |r| Cell::text(r.identity.rounding))
        .column("reference", records, |r| Cell::text(&r.identity.reference))
        .column("seconds", records, |r| Cell::Number(r.seconds))
        .dtypes(records, format.is_brief(), Record::dtypes)
        .column("saturates", records, |r| Cell::Flag(r.identity.saturates));
    if !format.is_brief() {
        return sheet;
    }
    let always = [
        "function",
        "max_ulp",
        INPUTS[0],
        INPUTS[1],
        "worst_output",
        "max_steps",
        "samples",
        "special_mismatches",
        "seconds",
    ];
    sheet.select(&always, &["dtype", INPUTS[2], INPUTS[3], "undecided"])
}

/// What a brief table leaves unsaid about a search, in sentences.
pub fn search_notes(record: &Record) -> Vec<String> {
    let gives = |Witness { input, output, rounded }| {
        let values: Vec<f32> = input.arguments().map(Bits::value).collect();
        format!("at {input} {values:?} it gives {:?} for {:?}", output.value(), rounded.value())
    };
    let (sampling, mut notes) = (record.figures.sampling().cloned().unwrap_or_default(), Vec::new());
    for (kind, special) in Mismatch::ALL.into_iter().zip(sampling.special_mismatches) {
        if let Some(witness) = special.first {
            let (count, all) = (grouped(special.count), grouped(sampling.specials));
            notes.push(format!(
                "{kind} mismatch in {count} of {all} combinations of special values; {}",
                gives(witness)
            ));
        }
        if let Some(witness) = record.figures.mismatch(kind).first {
            notes.push(format!("{kind} mismatch in the search; {}", gives(witness)));
        }
    }
    notes.extend(record.recipe.note());
    notes.into_iter().map(|note| format!("{}: {note}", record.identity.title())).collect()
}
