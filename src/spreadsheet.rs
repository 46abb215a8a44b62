//! Reading a CSV file as a spreadsheet may have saved it.

/// A row's line in the file, and its trimmed cells.
pub type Line = (u64, Vec<String>);

/// The table in a file.
pub struct Spreadsheet {
    /// A comma, a semicolon or a tab.
    pub delimiter: u8,
    pub header: Line,
    /// Those below the header that are neither empty nor comments.
    pub rows: Vec<Line>,
}

impl Spreadsheet {
    /// The header is the first row that names all the `required` columns, in any letter case.
    pub fn find(text: &str, required: &[&str]) -> Option<Self> {
        let is_header =
            |cells: &[String]| required.iter().all(|name| cells.iter().any(|cell| cell.eq_ignore_ascii_case(name)));
        [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
            let mut lines = lines(text, delimiter).into_iter();
            let header = lines.find(|(_, cells)| is_header(cells))?;
            Some(Self { delimiter, rows: lines.filter(|(_, cells)| *cells != header.1).collect(), header })
        })
    }

    /// A row's cell in the first column of this name, or nothing.
    pub fn cell<'a>(&self, cells: &'a [String], column: &str) -> &'a str {
        let place = self.header.1.iter().position(|name| name.eq_ignore_ascii_case(column));
        place.and_then(|place| cells.get(place)).map_or("", String::as_str)
    }
}

fn lines(text: &str, delimiter: u8) -> Vec<Line> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let line = |record: csv::StringRecord| {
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
    reader.records().map_while(Result::ok).filter_map(line).collect()
}
