//! The table of searches, and its file `search.csv`.

use std::path::PathBuf;

use csv::StringRecord;

use super::{Cell, Format, Sheet, grouped};
use crate::device::sample::Point;
use crate::error::{Error, Result};
use crate::float::{Bits, Mismatch};
use crate::record::{Folder, write_atomically};
use crate::search::{Example, Outcome};
use crate::subject::place_in_catalogue;

/// The columns of the arguments of the largest error.
pub(super) const INPUTS: [&str; 4] = ["worst_input", "worst_input_2", "worst_input_3", "worst_input_4"];
/// A row replaces another only if it is equal in all these columns: then it is the same search.
const IDENTITY: [&str; 13] = [
    "function",
    "reference",
    "device",
    "toolkit",
    "compiler",
    "arch",
    "mode",
    "flags",
    "rounding",
    "flushes",
    "range",
    "seed",
    "samples",
];

/// A lower bound. People see it rounded down to five digits, since rounding up would claim too much.
pub(super) fn at_least(error: f64, format: Format) -> Cell {
    if !format.is_brief() || !error.is_finite() {
        return Cell::Error(error);
    }
    let digits = rug::Float::with_val(53, error).to_string_radix_round(10, Some(5), rug::float::Round::Down);
    let shown: f64 = digits.parse().expect("a formatted number parses");
    Cell::text(if shown == 0.0 || (1e-3..1e5).contains(&shown) {
        format!("≥ {shown}")
    } else {
        format!("≥ {shown:e}")
    })
}

fn arguments<'a>(outcome: &Outcome, example: &'a Example) -> &'a [u32] {
    &example.point[..outcome.ranges.inputs().len()]
}

pub fn searches(outcomes: &[Outcome], format: Format) -> Sheet {
    let worst = |o: &Outcome| o.findings.max_error.map(|(_, example)| example);
    let all =
        |o: &Outcome, example: Option<Example>| example.map(|example| Cell::text(Bits::listed(arguments(o, &example))));
    let mismatch = |o: &Outcome, kind: Mismatch| all(o, o.findings.mismatches[kind as usize].map(|found| found.1));
    let sheet =
        Sheet::default()
            .column("function", outcomes, |o| Cell::text(&o.function))
            .column("max_ulp", outcomes, |o| o.findings.max_error.map(|(error, _)| at_least(error, format)));
    let sheet = (INPUTS.iter().enumerate())
        .fold(sheet, |sheet, (place, name)| {
            sheet.column(name, outcomes, |o| arguments(o, &worst(o)?).get(place).copied().map(Bits))
        })
        .column("worst_output", outcomes, |o| worst(o).map(|example| example.output))
        .column("worst_rounded", outcomes, |o| worst(o).map(|example| example.rounded))
        .column("max_steps", outcomes, |o| o.findings.max_steps.map(|(steps, _)| at_least(steps.into(), format)))
        .column("figures", outcomes, |_| Cell::text("lower bounds"))
        .column("samples", outcomes, |o| Cell::Count(o.findings.samples))
        .column("seed", outcomes, |o| Cell::Count(o.seed))
        .column("range", outcomes, |o| Cell::text(&o.ranges))
        .column("max_steps_inputs", outcomes, |o| all(o, o.findings.max_steps.map(|found| found.1)))
        .column("nan_mismatch", outcomes, |o| mismatch(o, Mismatch::Nan))
        .column("inf_mismatch", outcomes, |o| mismatch(o, Mismatch::Infinity))
        .column("zero_sign_mismatch", outcomes, |o| mismatch(o, Mismatch::ZeroSign))
        .column("specials", outcomes, |o| Cell::Count(o.findings.specials))
        .column("special_mismatches", outcomes, |o| Cell::Count(o.findings.special_mismatches.len() as u64))
        .column("first_special_mismatch", outcomes, |o| {
            all(o, o.findings.special_mismatches.first().map(|found| found.2))
        })
        .column("undecided", outcomes, |o| Cell::Count(o.findings.undecided))
        .column("device", outcomes, |o| Cell::text(&o.platform.device))
        .column("toolkit", outcomes, |o| Cell::text(&o.platform.toolkit))
        .column("arch", outcomes, |o| Cell::text(&o.platform.arch))
        .column("mode", outcomes, |o| Cell::text(o.platform.mode))
        .column("compiler", outcomes, |o| o.platform.compiler.as_ref().map(Cell::text))
        .column("flags", outcomes, |o| Cell::text(o.platform.flags.join(" ")))
        .column("flushes", outcomes, |o| Cell::Flag(o.flushes))
        .column("rounding", outcomes, |o| Cell::text(o.rounding))
        .column("reference", outcomes, |o| Cell::text(&o.reference))
        .column("seconds", outcomes, |o| Cell::Number(o.seconds));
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
    sheet.select(&always, &[INPUTS[2], INPUTS[3], "undecided"])
}

/// What a brief table leaves unsaid about a search, in sentences.
pub fn search_notes(outcome: &Outcome) -> Vec<String> {
    let gives = |example: &Example| {
        let values: Vec<f32> = arguments(outcome, example).iter().map(|&bits| f32::from_bits(bits)).collect();
        let (bits, output, rounded) =
            (Bits::listed(arguments(outcome, example)), example.output.value(), example.rounded.value());
        format!("at {bits} {values:?} it gives {output:?} for {rounded:?}")
    };
    let (findings, mut notes) = (&outcome.findings, Vec::new());
    for (kind, name) in [(Mismatch::Nan, "NaN"), (Mismatch::Infinity, "infinity"), (Mismatch::ZeroSign, "zero sign")] {
        let special: Vec<_> = findings.special_mismatches.iter().filter(|found| found.0 == kind).collect();
        notes.extend(special.first().map(|(.., example)| {
            let (count, all) = (grouped(special.len() as u64), grouped(findings.specials));
            format!("{name} mismatch in {count} of {all} combinations of special values; {}", gives(example))
        }));
        notes.extend(
            findings.mismatches[kind as usize]
                .map(|(_, example)| format!("{name} mismatch in the search; {}", gives(&example))),
        );
    }
    notes.into_iter().map(|note| format!("{}: {note}", outcome.function)).collect()
}

/// The rows of a `search.csv`.
pub struct SearchFile {
    path: PathBuf,
    header: StringRecord,
    rows: Vec<StringRecord>,
}

fn parse(text: &[u8]) -> csv::Result<(StringRecord, Vec<StringRecord>)> {
    let mut reader = csv::Reader::from_reader(text);
    Ok((reader.headers()?.clone(), reader.records().collect::<csv::Result<_>>()?))
}

fn rendered(outcomes: &[Outcome]) -> (StringRecord, Vec<StringRecord>) {
    parse(searches(outcomes, Format::Csv).render(Format::Csv).as_bytes()).expect("a rendered table parses")
}

impl SearchFile {
    /// Reads the file in `folder`, if there is one. A damaged one, or one with other columns, is bad input.
    pub fn read(folder: &std::path::Path) -> Result<Self> {
        let (path, (header, _)) = (folder.join("search.csv"), rendered(&[]));
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{} is not a readable table of searches: {cause}; move it away", path.display()))
        };
        let rows = match std::fs::read(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            Err(cause) => return Err(refuse(&cause)),
            Ok(text) => match parse(&text).map_err(|cause| refuse(&cause))? {
                (own, rows) if own == header => rows,
                _ => return Err(refuse(&"it has other columns")),
            },
        };
        Ok(Self { path, header, rows })
    }

    fn cell<'a>(&self, row: &'a StringRecord, column: &str) -> &'a str {
        &row[self.header.iter().position(|name| name == column).expect("the column exists")]
    }

    /// The points at which the searches of `function` found their maxima.
    pub fn points(&self, function: &str) -> Vec<Point> {
        let point = |words: Vec<&str>| {
            std::array::from_fn(|place| {
                words.get(place).and_then(|word| word.parse().ok()).map_or(0, |Bits(bits)| bits)
            })
        };
        let rows = self.rows.iter().filter(|row| self.cell(row, "function") == function);
        rows.flat_map(|row| {
            [INPUTS.map(|name| self.cell(row, name)).into(), self.cell(row, "max_steps_inputs").split(' ').collect()]
                .map(point)
        })
        .collect()
    }

    /// Adds a search to the file in `folder`, in place of the same search and of no other.
    pub fn save(folder: &Folder, outcome: &Outcome) -> Result<()> {
        folder.locked(|| {
            let (file, (_, new)) = (Self::read(folder.path())?, rendered(std::slice::from_ref(outcome)));
            let identity = |row| IDENTITY.map(|name| file.cell(row, name));
            let mut rows: Vec<_> =
                file.rows.iter().filter(|row| identity(row) != identity(&new[0])).chain(&new).collect();
            rows.sort_by_cached_key(|row| (place_in_catalogue(file.cell(row, "function")), identity(row)));
            let mut writer = csv::Writer::from_writer(Vec::new());
            [&file.header]
                .into_iter()
                .chain(rows)
                .for_each(|row| writer.write_record(row).expect("memory takes any write"));
            write_atomically(&file.path, &writer.into_inner().expect("memory takes any write"))
        })
    }
}
