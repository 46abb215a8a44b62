//! Reading a table of bounds: a built-in one, or a CSV file as a spreadsheet may have saved it.

use std::path::Path;

use clap::ValueEnum;

use super::Figure;
use super::{Convention, Row};
use crate::domain::Domain;
use crate::error::{Error, Remedy, Result};
use crate::float::{Dtype, Dtypes, Metric};
use crate::spreadsheet::Spreadsheet;
use crate::subject::Mode;

/// The largest file that is read.
const MAX_BYTES: u64 = 1 << 20;

/// A table of bounds.
#[derive(Clone, Debug)]
pub struct Table {
    pub rows: Vec<Row>,
    /// The file, unless the table is built in.
    pub file: Option<String>,
    /// The columns of the file that mean nothing here.
    pub ignored: Vec<String>,
}

const COLUMNS: [&str; 9] =
    ["function", "metric", "bound", "domain", "modes", "builds", "document", "reference", "dtype"];
/// How many of those every table has.
const REQUIRED: usize = 3;

impl Table {
    /// `cuda`, `opencl`, or the path of a file.
    pub fn open(source: &Path) -> Result<Self> {
        match source.to_str() {
            Some("cuda") => Self::parse(include_str!("cuda.csv"), Convention::Nvidia),
            Some("opencl") => Self::parse(include_str!("opencl.csv"), Convention::OpenCl),
            _ => {
                let name = source.display().to_string();
                let table = read(source).and_then(|text| Self::parse(&text, Convention::Plain));
                Ok(Self { file: Some(name.clone()), ..table.map_err(|error| error.at(name))? })
            }
        }
    }

    /// Bounds that are about any subject, each with its metric.
    pub fn for_any(limits: &[(&str, &str)]) -> Result<Self> {
        let row = |&(metric, text): &(&str, &str)| {
            let row = read_row(["any", metric, text, "", "", "", "", "", ""], 0, false, Convention::Plain)?;
            Ok(Row { function: String::new(), ..row })
        };
        Ok(Self { rows: limits.iter().map(row).collect::<Result<_>>()?, file: None, ignored: Vec::new() })
    }

    pub fn parse(text: &str, convention: Convention) -> Result<Self> {
        let mut sheet = Spreadsheet::find(text, &COLUMNS[..REQUIRED])
            .ok_or_else(|| Error::input("no row has the column names function, metric and bound; add that header"))?;
        let (header_line, names) = &mut sheet.header;
        for name in names.iter_mut() {
            *name = if name.eq_ignore_ascii_case("range") { "domain".into() } else { name.to_lowercase() };
        }
        let (header_line, names) = (*header_line, names.clone());
        if let Some(name) = COLUMNS.iter().find(|name| names.iter().filter(|other| other == name).count() > 1) {
            return Err(Error::input(format!("line {header_line}: there are two columns called {name}; remove one")));
        } else if sheet.rows.is_empty() {
            return Err(Error::input(format!("there is no bound below the header in line {header_line}")));
        }
        let row = |(line, cells): &(u64, Vec<String>)| {
            let row = match cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
                true => Err(Error::input(
                    "there are more cells than the header has; quote a cell that holds the separator, and write 2.5 for 2,5",
                )),
                false => {
                    read_row(COLUMNS.map(|name| sheet.cell(cells, name)), *line, sheet.delimiter == b';', convention)
                }
            };
            row.map_err(|error| error.at(format_args!("line {line}")))
        };
        Ok(Self {
            rows: sheet.rows.iter().map(row).collect::<Result<_>>()?,
            file: None,
            ignored: names
                .iter()
                .filter(|name| !name.is_empty() && !COLUMNS.contains(&name.as_str()))
                .cloned()
                .collect(),
        })
    }
}

fn read(path: &Path) -> Result<String> {
    let text =
        std::fs::File::open(path).and_then(|file| std::io::read_to_string(std::io::Read::take(file, MAX_BYTES + 1)));
    match text {
        Ok(text) if text.len() as u64 > MAX_BYTES => Err(Error::input("a table of bounds may have at most 1 MiB")),
        Ok(text) => Ok(text),
        Err(cause) if cause.kind() == std::io::ErrorKind::InvalidData => {
            Err(Error::input("this is not UTF-8 text; save it as CSV UTF-8"))
        }
        Err(cause) => Err(Error::input(cause.to_string()).with(Remedy::GiveBounds)),
    }
}

fn read_row(cells: [&str; 9], line: u64, semicolons: bool, convention: Convention) -> Result<Row> {
    let [function, metric, text, domain, modes, builds, document, reference, dtypes] = cells;
    let text = text.to_lowercase().replace('\u{2212}', "-");
    let name = metric.to_lowercase().replace([' ', '-'], "_");
    let figure = Figure::named(&name);
    let (metric, text) = match (name.as_str(), text.as_str()) {
        _ if function.is_empty() => return Err(Error::input("the function is missing")),
        ("correctly_rounded", "" | "0") => (Metric::Steps, "0"),
        ("none", "" | "none") => (Metric::Ulp, "none"),
        (kind @ ("correctly_rounded" | "none"), _) => {
            return Err(Error::input(format!("the metric {kind} takes no bound; leave it empty")));
        }
        (_, "") => return Err(Error::input("the bound is missing")),
        (_, text) if figure.is_some() => (Metric::Ulp, text),
        ("steps" | "step", text) => (Metric::Steps, text),
        ("ulp" | "ulps", text) => (Metric::Ulp, text),
        ("abs" | "absolute", text) => (Metric::Abs, text),
        ("rel" | "relative", text) => (Metric::Rel, text),
        _ => {
            return Err(Error::input(format!(
                "unknown metric '{metric}'; write steps, ulp, abs, rel, correctly_rounded, misrounded, min_output, \
                 max_output, rises or falls"
            )));
        }
    };
    let mode = |name| {
        Mode::from_str(name, true)
            .map_err(|_| Error::input(format!("unknown mode '{name}'; write default, ftz or fast")))
    };
    let modes =
        if modes.is_empty() { Mode::ALL.into() } else { modes.split_whitespace().map(mode).collect::<Result<_>>()? };
    let domain = if domain.is_empty() { "all".into() } else { domain.to_lowercase().replace('\u{2212}', "-") };
    let builds = builds
        .to_lowercase()
        .split_whitespace()
        .map(|word| word.parse().map_err(Error::input))
        .collect::<Result<_>>()?;
    let dtypes: Vec<Dtypes> = match dtypes {
        "" if convention != Convention::Plain => vec![Dtypes::F32],
        _ => dtypes
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()
            .map_err(Error::input)?,
    };
    let row = Row {
        function: function.into(),
        metric,
        figure,
        text: text.into(),
        domain,
        dtypes,
        modes,
        builds,
        document: document.into(),
        reference: reference.into(),
        line,
        convention,
    };
    let with = |text: &str, domain: &str| Row { text: text.into(), domain: domain.into(), ..row.clone() }.for_order(2);
    let text = with_points(&row.text, semicolons, |text| with(text, "").limit().map(drop))?;
    // A row without formats may have the bits of any.
    let inputs: Vec<Dtype> =
        if row.dtypes.is_empty() { Dtype::ALL.into() } else { row.dtypes.iter().map(|dtypes| dtypes.input).collect() };
    let check = |domain: &str| {
        let results = inputs.iter().map(|&dtype| Domain::parse(&with("", domain).domain, 4, dtype).map(drop));
        results.reduce(|first, next| next.or(first)).expect("there is a format")
    };
    let domain = with_points(&row.domain, semicolons, check)?;
    Ok(Row { text, domain, ..row })
}

/// `text` with decimal points for decimal commas, if it is valid that way alone.
///
/// Three digits after a mark may be thousands. That is refused where the mark is not the file's decimal mark: a
/// comma in a file of commas or tabs, or a point before a whole number of tens in a file of semicolons.
fn with_points(text: &str, semicolons: bool, check: impl Fn(&str) -> Result<()>) -> Result<String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let grouped = text.split_once(if semicolons { '.' } else { ',' }).filter(|(head, tail)| {
        is_digits(head)
            && head.len() <= 3
            && !head.starts_with('0')
            && is_digits(tail)
            && tail.len() == 3
            && (!semicolons || tail.ends_with('0'))
    });
    if let Some((head, tail)) = grouped {
        return Err(Error::input(format!(
            "'{text}' may mean {head}{tail} or {head}.{tail}; write {head}{tail} or {head}.{tail}0"
        )));
    }
    let between_digits = |place: usize| {
        place > 0 && [place - 1, place + 1].iter().all(|&at| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit))
    };
    let pointed: String = text
        .char_indices()
        .map(|(place, letter)| if letter == ',' && between_digits(place) { '.' } else { letter })
        .collect();
    match (check(text), check(&pointed)) {
        (Ok(()), Ok(())) if pointed != text => {
            Err(Error::input(format!("the commas in '{text}' may be decimal or not; write decimal points")))
        }
        (Ok(()), _) => Ok(text.into()),
        (Err(_), Ok(())) => Ok(pointed),
        (Err(error), Err(_)) => Err(error),
    }
}
