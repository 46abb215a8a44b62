//! One table, in each of the four formats. Text from users stays text in all of them.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Map, Value};

use crate::float::{Bits, Dtypes, Input};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Markdown,
}

impl Format {
    /// Whether the format is for people: it has fewer columns, and errors rounded up to three digits.
    pub fn is_brief(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    Count(u64),
    /// An error, which people see rounded up.
    Error(f64),
    /// A count or an error that may be too low. People see it marked so, and rounded down.
    AtLeast(Box<Cell>),
    /// A number that everyone sees in full.
    Number(f64),
    /// A number with more digits than an f64 has. The program wrote it, so a minus sign needs no guard.
    Digits(String),
    Flag(bool),
    /// One value or several, which are written as their bits. People see the numbers too.
    Values(Input),
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    /// A count that may be 2^64.
    pub fn wide(count: u128) -> Self {
        count.try_into().map_or_else(|_| Self::Digits(count.to_string()), Self::Count)
    }

    /// The cell as a lower bound, if `condition` holds.
    pub fn at_least_if(self, condition: bool) -> Self {
        if condition { Self::AtLeast(self.into()) } else { self }
    }

    /// The cell's number, if it has one.
    pub(super) fn number(&self) -> Option<f64> {
        match *self {
            Self::Count(count) => Some(count as f64),
            Self::Error(number) | Self::Number(number) => Some(number),
            Self::AtLeast(ref cell) => cell.number(),
            _ => None,
        }
    }

    pub(super) fn brief(&self) -> String {
        match self {
            Self::AtLeast(cell) => match **cell {
                Self::Error(error) => format!("≥ {}", rounded_down(error)),
                _ => format!("≥ {}", cell.brief()),
            },
            Self::Count(count) => grouped(*count),
            Self::Error(error) => rounded_up(*error),
            Self::Text(text) => text.replace(char::is_control, " "),
            Self::Values(values) => values.with_numbers(),
            _ => self.full(),
        }
    }

    fn full(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::AtLeast(cell) => cell.full(),
            // A spreadsheet would run such text as a formula. The apostrophe is its mark for text.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            Self::Text(text) | Self::Digits(text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Error(number) | Self::Number(number) => format!("{number:?}").trim_end_matches(".0").into(),
            Self::Flag(flag) => flag.to_string(),
            Self::Values(values) => values.to_string(),
        }
    }

    fn json(&self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::AtLeast(cell) => cell.json(),
            Self::Text(text) | Self::Digits(text) => text.as_str().into(),
            Self::Count(count) => (*count).into(),
            Self::Error(number) | Self::Number(number) if number.is_finite() => (*number).into(),
            Self::Error(_) | Self::Number(_) => self.full().into(),
            Self::Flag(flag) => (*flag).into(),
            Self::Values(values) => values.to_string().into(),
        }
    }
}

impl From<Bits> for Cell {
    fn from(bits: Bits) -> Self {
        Self::Values(bits.into())
    }
}

impl From<Input> for Cell {
    fn from(input: Input) -> Self {
        Self::Values(input)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// Named columns of equal length.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    columns: Vec<(String, Vec<Cell>)>,
}

impl Sheet {
    /// Adds a column with a cell for each of `rows`.
    pub fn column<'a, T, C: Into<Cell>>(mut self, name: &str, rows: &'a [T], cell: impl Fn(&'a T) -> C) -> Self {
        self.columns.push((name.into(), rows.iter().map(|row| cell(row).into()).collect()));
        self
    }

    pub fn column_if<'a, T, C: Into<Cell>>(
        self,
        is_wanted: bool,
        name: &str,
        rows: &'a [T],
        cell: impl Fn(&'a T) -> C,
    ) -> Self {
        if is_wanted { self.column(name, rows, cell) } else { self }
    }

    /// Adds the column of formats. People see it second, and only if a row is not of floats.
    pub fn dtypes<'a, T>(self, rows: &'a [T], is_brief: bool, of: impl Fn(&'a T) -> Dtypes) -> Self {
        let is_hidden = is_brief && rows.iter().all(|row| of(row).is_f32());
        let mut sheet = self.column("dtype", rows, |row| (!is_hidden).then(|| Cell::text(of(row))));
        if is_brief {
            sheet.columns[1..].rotate_right(1);
        }
        sheet
    }

    /// Only the columns in `always`, and those in `if_used` that have a cell other than empty or zero, in that order.
    pub fn select(self, always: &[&str], if_used: &[&str]) -> Self {
        let is_used = |cells: &[Cell]| cells.iter().any(|cell| !matches!(cell, Cell::Empty | Cell::Count(0)));
        let wanted = |(name, cells): &(String, Vec<Cell>)| {
            always.contains(&&**name) || (if_used.contains(&&**name) && is_used(cells))
        };
        Self { columns: self.columns.into_iter().filter(wanted).collect() }
    }

    /// All the columns but one.
    pub fn without(mut self, name: &str) -> Self {
        self.columns.retain(|(own, _)| own != name);
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = &Cell>> {
        let count = self.columns.first().map_or(0, |(_, cells)| cells.len());
        (0..count).map(|row| self.columns.iter().map(move |(_, cells)| &cells[row]))
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                let records = std::iter::once(self.names().map(String::from).collect())
                    .chain(self.rows().map(|row| row.map(Cell::full).collect::<Vec<_>>()));
                records.for_each(|record| writer.write_record(record).expect("memory takes any write"));
                String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("the cells are text")
            }
            Format::Json => {
                let objects: Vec<Map<String, Value>> =
                    self.rows().map(|row| self.names().map(String::from).zip(row.map(Cell::json)).collect()).collect();
                serde_json::to_string_pretty(&objects).expect("cells are plain data") + "\n"
            }
            Format::Table => self.aligned(presets::NOTHING, |text| text).trim_fmt() + "\n",
            Format::Markdown => self.aligned(presets::ASCII_MARKDOWN, |text| escape_markdown(&text)).to_string() + "\n",
        }
    }

    fn aligned(&self, style: comfy_table::TableStyle, escape: fn(String) -> String) -> Table {
        let mut table = Table::new();
        table.load_style(style).set_header(self.names().map(|name| escape(name.replace('_', " "))));
        table.add_rows(self.rows().map(|row| row.map(|cell| escape(cell.brief())).collect::<Vec<_>>()));
        for (column, (_, cells)) in table.column_iter_mut().zip(&self.columns) {
            if cells.iter().any(|cell| cell.number().is_some()) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }
}

/// `text`, so that Markdown shows it as it is.
pub fn escape_markdown(text: &str) -> String {
    let escaped = |letter: char| "\\`*_[]<>|&~$!#".contains(letter).then_some('\\').into_iter().chain([letter]);
    text.replace(char::is_control, " ").chars().flat_map(escaped).collect()
}

/// A count with commas between its thousands.
pub fn grouped(count: impl Into<u128>) -> String {
    let count: u128 = count.into();
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// The greatest number of five digits that is not above `error`.
fn rounded_down(error: f64) -> String {
    let digits = rug::Float::with_val(53, error).to_string_radix_round(10, Some(5), rug::float::Round::Down);
    let shown: f64 = digits.parse().expect("a formatted number parses");
    if shown == 0.0 || (1e-3..1e5).contains(&shown) { shown.to_string() } else { format!("{shown:e}") }
}

/// The least number of three digits that is not below `error`.
pub fn rounded_up(error: f64) -> String {
    let nearest = format!("{error:.2e}");
    let Some((digits, exponent)) = nearest.split_once('e').filter(|_| error > 0.0) else { return error.to_string() };
    let (digits, exponent): (u32, i32) = (digits.replace('.', "").parse().unwrap_or(0), exponent.parse().unwrap_or(0));
    let digits = digits + u32::from(nearest.parse::<f64>().is_ok_and(|nearest| nearest < error));
    let (digits, exponent) = if digits == 1000 { (100, exponent + 1) } else { (digits, exponent) };
    match exponent {
        -3..=2 => format!("{:.*}", (2 - exponent) as usize, f64::from(digits) * 10f64.powi(exponent - 2)),
        _ => format!("{:.2}e{exponent}", f64::from(digits) / 100.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_rounded_up_to_three_digits() {
        let shown = [1.93098694, 0.5, 0.499999993, 0.9991, 133.95, 13473901.9, 4.04e-7, 0.0].map(rounded_up);
        assert_eq!(shown, ["1.94", "0.500", "0.500", "1.00", "134", "1.35e7", "4.04e-7", "0"]);
    }

    #[test]
    fn text_stays_text_in_a_spreadsheet_and_in_markdown() {
        let sheet = Sheet::default().column("function", &["=1+x|<b>"], Cell::text);
        assert_eq!(sheet.render(Format::Csv), "function\n'=1+x|<b>\n");
        assert!(sheet.render(Format::Markdown).contains(r"=1+x\|\<b\>"));
        assert!(sheet.render(Format::Json).contains("\"=1+x|<b>\""));
    }
}
