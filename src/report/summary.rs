//! The table of a sweep: a row for each record.

use super::{Cell, Format, Sheet};
use crate::device::Platform;
use crate::error::{Error, Result};
use crate::float::{Bits, Rounding};
use crate::record::{self, Folder, Record, Share};
use crate::subject::place_in_catalogue;
use crate::sweep::{Maximum, Occurrences};

/// The device and the build, in a line. The card and the target are stated apart.
pub fn describe(platform: &Platform, rounding: Rounding) -> String {
    let Platform { device, toolkit, arch, mode, .. } = platform;
    match &platform.capability {
        Some(capability) => {
            let build = if platform.compiler.is_some() {
                format!("CUDA {toolkit}, target {arch}, {mode} mode")
            } else {
                format!("target {arch}")
            };
            format!("GPU: {device} (compute capability {capability}), {build}")
        }
        None if rounding == Rounding::Nearest => format!("Host: {device} ({arch}), {toolkit}"),
        None => format!("Host: {device} ({arch}), {toolkit}, rounding {rounding}"),
    }
}

pub fn summary(records: &[Record], format: Format) -> Sheet {
    let value = |maximum: Option<Maximum>| maximum.map(|maximum| Cell::Error(maximum.value));
    let input = |maximum: Option<Maximum>| maximum.map(|maximum| maximum.witness.input);
    let first = |occurrences: Occurrences| occurrences.first.map(|witness| witness.input);
    let sheet = Sheet::default()
        .column("function", records, |r| Cell::text(&r.identity.function))
        .column("device", records, |r| Cell::text(&r.identity.platform.device))
        .column("toolkit", records, |r| Cell::text(&r.identity.platform.toolkit))
        .column("arch", records, |r| Cell::text(&r.identity.platform.arch))
        .column("mode", records, |r| Cell::text(r.identity.platform.mode))
        .column("range", records, |r| Cell::text(&r.identity.spans))
        .column("inputs", records, |r| Cell::Count(r.inputs))
        .column("max_ulp", records, |r| value(r.max_ulp))
        .column("worst_input", records, |r| input(r.max_ulp))
        .column("worst_output", records, |r| r.max_ulp.map(|maximum| maximum.witness.output))
        .column("max_steps", records, |r| r.max_steps.map(|maximum| Cell::Count(maximum.value as u64)))
        .column("misrounded", records, |r| Cell::Count(r.misrounded))
        .column("nan_mismatches", records, |r| Cell::Count(r.nan_mismatches.count))
        .column("inf_mismatches", records, |r| Cell::Count(r.inf_mismatches.count))
        .column("zero_sign_mismatches", records, |r| Cell::Count(r.zero_sign_mismatches.count))
        .column("undecided", records, |r| Cell::Count(r.undecided))
        .column("digest", records, |r| Cell::text(format!("0x{}", r.digest())))
        .column("mpfr_calls", records, |r| Cell::Count(r.mpfr_calls))
        .column("seconds", records, |r| Cell::Number(r.seconds))
        .column("misrounded_percent", records, |r| {
            Cell::Error(100.0 * r.misrounded as f64 / (r.inputs - r.flushed_inputs).max(1) as f64)
        })
        .column("rounding", records, |r| Cell::text(r.identity.rounding))
        .column("flushed_inputs", records, |r| Cell::Count(r.flushed_inputs))
        .column("plateau", records, |r| r.max_ulp.map(|maximum| Cell::Flag(maximum.plateau)))
        .column("worst_rounded", records, |r| r.max_ulp.map(|maximum| maximum.witness.rounded))
        .column("max_steps_input", records, |r| input(r.max_steps))
        .column("first_nan_mismatch", records, |r| first(r.nan_mismatches))
        .column("first_inf_mismatch", records, |r| first(r.inf_mismatches))
        .column("first_zero_sign_mismatch", records, |r| first(r.zero_sign_mismatches))
        .column("max_abs", records, |r| value(r.max_abs))
        .column("max_abs_input", records, |r| input(r.max_abs))
        .column("max_rel", records, |r| value(r.max_rel))
        .column("max_rel_input", records, |r| input(r.max_rel))
        .column("capability", records, |r| r.identity.platform.capability.as_ref().map(Cell::text))
        .column("reference", records, |r| Cell::text(&r.identity.reference));
    if !format.is_brief() {
        return sheet;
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
        &["undecided", "max_abs", "max_abs_input", "max_rel", "max_rel_input"],
    )
}

/// A row for each shard that was measured. It has no figures, since they would not be those of all inputs.
pub fn shares(shares: &[Share]) -> Sheet {
    Sheet::default()
        .column("function", shares, |share| Cell::text(&share.function))
        .column("shard", shares, |share| Cell::text(share.shard))
        .column("inputs", shares, |share| Cell::Count(share.inputs))
        .column("seconds", shares, |share| Cell::Number(share.seconds))
        .column("file", shares, |share| Cell::text(share.path.display()))
}

/// What a brief table leaves unsaid about a record, in sentences.
pub fn notes(record: &Record) -> Vec<String> {
    let kinds = [
        ("NaN", record.nan_mismatches),
        ("infinity", record.inf_mismatches),
        ("zero sign", record.zero_sign_mismatches),
    ];
    let mismatch = |(kind, occurrences): (&str, Occurrences)| {
        let witness = occurrences.first?;
        let [input, output, rounded] = [witness.input, witness.output, witness.rounded].map(Bits::value);
        let count = super::grouped(occurrences.count)
            + &format!(" {kind} mismatch")
            + if occurrences.count == 1 { "" } else { "es" };
        Some(format!("{count}; at {} ({input:?}) it gives {output:?} for {rounded:?}", witness.input))
    };
    let plateau = |(name, maximum): (&str, Option<Maximum>)| {
        maximum
            .filter(|maximum| maximum.plateau && maximum.value > 0.0)
            .map(|_| format!("max {name} is a plateau; the input shown is one of more than 65,536"))
    };
    let flush = "the largest errors come from subnormals flushed to zero, which this subject is not built to do";
    (kinds.into_iter().filter_map(mismatch))
        .chain(
            [("ulp", record.max_ulp), ("abs", record.max_abs), ("rel", record.max_rel)].into_iter().filter_map(plateau),
        )
        .chain(record.looks_flushed.then(|| flush.into()))
        .chain(
            record
                .first_undecided
                .map(|input| format!("MPFR could not decide some inputs, the first at {input}; they are in no figure")),
        )
        .map(|note| format!("{}: {note}", record.identity.function))
        .collect()
}

/// Rewrites a folder's `summary.csv` from all its records. Gives the errors of the files that are left out.
pub fn update_summary(folder: &Folder) -> Result<Vec<Error>> {
    folder.locked(|| {
        let (mut records, mut errors) = (Vec::new(), Vec::new());
        for result in record::read_folder(folder.path())? {
            result.map_or_else(|error| errors.push(error), |record| records.push(record));
        }
        records.sort_by_cached_key(|record| {
            (place_in_catalogue(&record.identity.function), record.identity.function.clone(), !record.inputs)
        });
        record::write_atomically(
            &folder.path().join("summary.csv"),
            summary(&records, Format::Csv).render(Format::Csv).as_bytes(),
        )?;
        Ok(errors)
    })
}
