//! A folder's two tables, `summary.csv` and `search.csv`, and what a check takes from a folder.

use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::{Folder, read_folder, write_atomically};
use crate::device::Platform;
use crate::error::{Error, Result};
use crate::float::{Dtypes, Input, Point};
use crate::record::Record;
use crate::report::{self, Format, INPUTS};
use crate::spreadsheet::Spreadsheet;
use crate::subject::place_in_catalogue;

/// A row of `search.csv` replaces another only if it is equal in all these columns: then it is the same search.
const SEARCH_KEY: [&str; 15] = [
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
    "dtype",
    "saturates",
];

/// The columns that a table from before there were formats lacks, each with what its rows have there. It gains one when
/// a row needs it.
const LATER_COLUMNS: [(&str, &str); 2] = [("dtype", "f32"), ("saturates", "false")];

fn is_later(name: &str) -> bool {
    LATER_COLUMNS.iter().any(|(later, _)| *later == name)
}

/// All the rows of a file, the header first, with every cell as it is.
fn verbatim(text: &str) -> Vec<StringRecord> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.records().map_while(std::result::Result::ok).collect()
}

fn cell<'a>(header: &StringRecord, row: &'a StringRecord, column: &str) -> &'a str {
    match header.iter().position(|name| name == column) {
        Some(place) => row.get(place).unwrap_or_default(),
        None => LATER_COLUMNS.iter().find(|(later, _)| *later == column).map_or("", |(_, earlier)| earlier),
    }
}

impl Folder {
    /// Rewrites the summary from all the folder's sweeps. Gives its path, and the errors of the files that are left out.
    /// Where `summary.csv` is someone else's, or has been added to, the summary takes another name.
    pub fn update_summary(&self) -> Result<(PathBuf, Vec<Error>)> {
        self.locked(|| {
            let (mut records, mut errors) = (Vec::new(), Vec::new());
            for result in read_folder(self.path())? {
                result.map_or_else(|error| errors.push(error), |record| records.push(record));
            }
            records.retain(Record::is_exhaustive);
            records.sort_by_cached_key(|record| {
                (
                    place_in_catalogue(record.function()),
                    record.function().to_owned(),
                    record.dtypes(),
                    !record.census().inputs,
                )
            });
            let table = report::summary(&records, Format::Csv).render(Format::Csv);
            let path = self.first_free("summary", "csv", |text| {
                let rows = verbatim(text);
                let is_a_sweep =
                    |row: &StringRecord| row.len() == rows[0].len() && cell(&rows[0], row, "digest").starts_with("0x");
                let names = |header: &StringRecord| {
                    header
                        .iter()
                        .filter(|name| !is_later(name) && !report::ANSWERS.contains(name) && *name != "worst_input_2")
                        .collect::<StringRecord>()
                };
                rows.first().map(names) == verbatim(&table).first().map(names) && rows[1..].iter().all(is_a_sweep)
            });
            write_atomically(&path, table.as_bytes()).map(|()| (path, errors))
        })
    }

    /// Adds a search to the table of searches, in place of the same search. All other rows and columns stay. Where
    /// `search.csv` is no such table, the table takes another name.
    pub fn add_search(&self, record: &Record) -> Result<PathBuf> {
        let ours = verbatim(&report::searches(std::slice::from_ref(record), Format::Csv).render(Format::Csv));
        let has_our_columns = |text: &str| {
            verbatim(text).first().is_some_and(|header| {
                ours[0].iter().all(|name| is_later(name) || header.iter().any(|other| other == name))
            })
        };
        self.locked(|| {
            let path = self.first_free("search", "csv", has_our_columns);
            let mut rows = verbatim(&std::fs::read_to_string(&path).unwrap_or_default());
            let mut header = if rows.is_empty() { ours[0].clone() } else { rows.remove(0) };
            for (name, earlier) in LATER_COLUMNS {
                if header.iter().all(|other| other != name) && cell(&ours[0], &ours[1], name) != earlier {
                    // A row may have fewer cells than the header, or more.
                    let width = rows.iter().map(StringRecord::len).fold(header.len(), usize::max);
                    for (row, cell) in
                        [(&mut header, name)].into_iter().chain(rows.iter_mut().map(|row| (row, earlier)))
                    {
                        row.extend(std::iter::repeat_n("", width - row.len()).chain([cell]));
                    }
                }
            }
            let key =
                |header: &StringRecord, row: &StringRecord| SEARCH_KEY.map(|name| cell(header, row, name).to_owned());
            let old = rows
                .iter()
                .position(|row| key(&header, row) == key(&ours[0], &ours[1]))
                .map(|place| rows.remove(place));
            let new_cell = |(place, name)| match ours[0].iter().any(|column| column == name) {
                true => cell(&ours[0], &ours[1], name),
                false => old.as_ref().and_then(|old| old.get(place)).unwrap_or_default(),
            };
            rows.push(header.iter().enumerate().map(new_cell).collect());
            rows.sort_by_cached_key(|row| (place_in_catalogue(cell(&header, row, "function")), key(&header, row)));
            let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
            [&header]
                .into_iter()
                .chain(&rows)
                .for_each(|row| writer.write_record(row).expect("memory takes any write"));
            write_atomically(&path, &writer.into_inner().expect("memory takes any write")).map(|()| path)
        })
    }
}

/// What a folder knows from earlier runs.
#[derive(Default)]
pub struct Earlier {
    pub records: Vec<Record>,
    /// `search.csv`, which is all that there is of a search from before those had records.
    searches: Option<Spreadsheet>,
}

impl Earlier {
    pub fn read(folder: &Path) -> Result<Self> {
        let (records, path) = (read_folder(folder)?.into_iter().collect::<Result<_>>()?, folder.join("search.csv"));
        let searches = match std::fs::read_to_string(&path) {
            Ok(text) => Spreadsheet::find(&text, &["function", INPUTS[0], INPUTS[1]]),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::input(format!("cannot read {}: {cause}", path.display()))),
        };
        Ok(Self { records, searches })
    }

    /// These cells of each row of `search.csv`.
    fn search_cells<const N: usize>(&self, columns: [&str; N]) -> Vec<[&str; N]> {
        let Some(sheet) = &self.searches else { return Vec::new() };
        sheet.rows.iter().map(|(_, cells)| columns.map(|column| sheet.cell(cells, column))).collect()
    }

    pub fn has_run_on(&self, platform: &Platform) -> bool {
        let Platform { device, toolkit, arch, mode, .. } = platform;
        self.records.iter().any(|record| record.identity.platform.is_like(platform))
            || self.search_cells(["device", "toolkit", "arch", "mode"]).contains(&[
                device,
                toolkit,
                arch,
                &mode.to_string(),
            ])
    }

    /// The witnesses of every search and box of `function` in these formats.
    pub fn points(&self, function: &str, dtypes: Dtypes) -> Vec<Point> {
        let is_of_it = |record: &&Record| record.function() == function && record.dtypes() == dtypes;
        let searches = self.records.iter().filter(|record| !record.identity.further_spans.is_empty()).filter(is_of_it);
        let mut points: Vec<Point> = searches.flat_map(Record::witnesses).map(|witness| witness.input.point).collect();
        let whole =
            ["max_steps_inputs", "nan_mismatch", "inf_mismatch", "zero_sign_mismatch", "first_special_mismatch"];
        let rows =
            self.search_cells(["function"]).into_iter().zip(self.search_cells(INPUTS)).zip(self.search_cells(whole));
        // The table guards a name that starts with a sign by an apostrophe.
        for ((_, worst), others) in rows.filter(|(([name], _), _)| name.strip_prefix('\'').unwrap_or(name) == function)
        {
            let worst = worst.join(" ");
            points.extend(
                others
                    .into_iter()
                    .chain([worst.trim()])
                    .filter_map(|text| Some(Input::parse(text, dtypes.input)?.point)),
            );
        }
        points.sort_unstable();
        points.dedup();
        points
    }
}
