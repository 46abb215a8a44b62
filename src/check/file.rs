//! Reading a table of bounds: a built-in one, or a CSV file as a spreadsheet may have saved it.

use std::path::Path;

use clap::ValueEnum;

use crate::error::{Error, Result};
use crate::exact::{self, Expr, parse_range, words};
use crate::float::{Inputs, Metric};
use crate::search::Ranges;
use crate::subject::Mode;

/// The largest file that is read.
const MAX_BYTES: u64 = 1 << 20;

/// One documented bound.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub function: String,
    pub metric: Metric,
    /// A number, a formula in x, or `none`. In it and in `domain`, `n` is the order of jnf or ynf.
    pub text: String,
    /// Ranges as in `--range`, with semicolons between those of different arguments.
    pub domain: String,
    /// The modes in which it applies.
    pub modes: Vec<Mode>,
    pub document: String,
    /// The line of the file.
    pub line: u64,
}

impl Bound {
    /// The bound with a number in the place of `n`.
    pub fn for_order(&self, order: u32) -> Self {
        let fill =
            |text: &str| words(text).map(|word| if word == "n" { order.to_string() } else { word.into() }).collect();
        Self { text: fill(&self.text), domain: fill(&self.domain), ..self.clone() }
    }

    pub fn uses_order(&self) -> bool {
        *self != self.for_order(1)
    }

    /// The bound as a formula in x, unless there is none.
    pub fn formula(&self) -> Result<Option<Expr>> {
        if self.text == "none" {
            return Ok(None);
        }
        let formula = exact::parse(&self.text, 1)?;
        if formula.arity() == 0 && !formula.constant(64).is_some_and(|value| value.is_within(0.0, f64::INFINITY)) {
            return Err(Error::input(format!("the bound '{}' is not a finite number of at least zero", self.text)));
        }
        Ok(Some(formula))
    }

    pub fn inputs(&self) -> Result<Inputs> {
        parse_range(&self.domain)
    }
}

/// A table of bounds.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub rows: Vec<Bound>,
    /// The file, unless the table is built in.
    pub file: Option<String>,
    /// The columns of the file that mean nothing here.
    pub ignored: Vec<String>,
}

const COLUMNS: [&str; 6] = ["function", "metric", "bound", "domain", "modes", "document"];
/// How many of those every table has.
const REQUIRED: usize = 3;

impl Bounds {
    /// `cuda`, `opencl`, or the path of a file.
    pub fn open(source: &Path) -> Result<Self> {
        match source.to_str() {
            Some("cuda") => Self::parse(include_str!("cuda.csv")),
            Some("opencl") => Self::parse(include_str!("opencl.csv")),
            _ => {
                let name = source.display().to_string();
                let bounds = read(source).and_then(|text| Self::parse(&text)).map_err(|error| error.at(&name))?;
                Ok(Self { file: Some(name), ..bounds })
            }
        }
    }

    /// The header is the first row that names the required columns, with commas, semicolons or tabs between them.
    pub fn parse(text: &str) -> Result<Self> {
        let table = [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
            let mut rows = rows(text, delimiter).into_iter();
            let is_header = |cells: &[String]| {
                COLUMNS[..REQUIRED].iter().all(|name| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name)))
            };
            Some((delimiter, rows.find(|(_, cells)| is_header(cells))?, rows))
        });
        let (delimiter, (header_line, header), rows) = table
            .ok_or_else(|| Error::input("no row has the column names function, metric and bound; add that header"))?;
        let names: Vec<String> = header
            .iter()
            .map(|name| name.to_lowercase())
            .map(|name| if name == "range" { "domain".into() } else { name })
            .collect();
        if let Some(name) = COLUMNS.iter().find(|name| names.iter().filter(|own| own == name).count() > 1) {
            return Err(Error::input(format!("line {header_line}: there are two columns called {name}; remove one")));
        }
        let places = COLUMNS.map(|name| names.iter().position(|own| own == name));
        let bound = |(line, cells): (u64, Vec<String>)| {
            let at_line = |error: Error| error.at(format_args!("line {line}"));
            if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
                let message = "there are more cells than the header has; quote a cell that holds the separator, and write 2.5 for 2,5";
                return Err(at_line(Error::input(message)));
            }
            let cell = |place: Option<usize>| place.and_then(|place| cells.get(place)).map_or("", String::as_str);
            read_bound(places.map(cell), line, delimiter == b';').map_err(at_line)
        };
        let rows: Vec<Bound> = rows.filter(|(_, cells)| *cells != header).map(bound).collect::<Result<_>>()?;
        if rows.is_empty() {
            return Err(Error::input(format!("there is no bound below the header in line {header_line}")));
        }
        Ok(Self {
            rows,
            file: None,
            ignored: names.into_iter().filter(|name| !name.is_empty() && !COLUMNS.contains(&&**name)).collect(),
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
        Err(cause) => Err(Error::input(format!("{cause}; --bounds takes cuda, opencl or a CSV file"))),
    }
}

/// The line and the trimmed cells of each row that is neither empty nor a comment.
fn rows(text: &str, delimiter: u8) -> Vec<(u64, Vec<String>)> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        // The reader's position is where the last row ended, which may be before some empty lines.
        let position = record.position()?;
        let skipped = text[position.byte() as usize..]
            .bytes()
            .take_while(|byte| b"\r\n".contains(byte))
            .filter(|&byte| byte == b'\n');
        let cells: Vec<String> = record.iter().map(|cell| cell.trim().into()).collect();
        (cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("# "))
            .then(|| (position.line() + skipped.count() as u64, cells))
    };
    reader.records().map_while(std::result::Result::ok).filter_map(row).collect()
}

fn read_bound(
    [function, metric, text, domain, modes, document]: [&str; 6],
    line: u64,
    semicolons: bool,
) -> Result<Bound> {
    let text = text.to_lowercase().replace('\u{2212}', "-");
    let (metric, text) = match (metric.to_lowercase().replace([' ', '-'], "_").as_str(), text.as_str()) {
        _ if function.is_empty() => return Err(Error::input("the function is missing")),
        ("correctly_rounded", "" | "0") => (Metric::Steps, "0"),
        ("none", "" | "none") => (Metric::Ulp, "none"),
        (kind @ ("correctly_rounded" | "none"), _) => {
            return Err(Error::input(format!("the metric {kind} takes no bound; leave it empty")));
        }
        (_, "") => return Err(Error::input("the bound is missing")),
        ("steps" | "step", text) => (Metric::Steps, text),
        ("ulp" | "ulps", text) => (Metric::Ulp, text),
        ("abs" | "absolute", text) => (Metric::Abs, text),
        ("rel" | "relative", text) => (Metric::Rel, text),
        _ => {
            return Err(Error::input(format!(
                "unknown metric '{metric}'; write steps, ulp, abs, rel or correctly_rounded"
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
    let mut bound =
        Bound { function: function.into(), metric, text: text.into(), domain, modes, document: document.into(), line };
    let with =
        |text: &str, domain: &str| Bound { text: text.into(), domain: domain.into(), ..bound.clone() }.for_order(2);
    let text = with_points(&bound.text, semicolons, |text| with(text, "").formula().map(drop))?;
    let domain = with_points(&bound.domain, semicolons, |domain| Ranges::parse(&with("", domain).domain, 4).map(drop))?;
    (bound.text, bound.domain) = (text, domain);
    Ok(bound)
}

/// `text` with decimal points for decimal commas, if it is valid that way alone.
///
/// Three digits after a mark may be thousands. That is refused where the mark is not the file's own for decimals: a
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
