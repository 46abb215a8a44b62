//! An error map in a few lines of text.

use super::binades::{FIELDS, edge, shown};
use super::rounded_up;
use crate::record::Record;

const WIDTH: usize = 64;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Above this many ulps, the scale of a map is logarithmic.
pub const LINEAR_UP_TO: f64 = 16.0;

pub const MAP_HEADING: &str = "Max ulp by binade of x.";

/// A line of bars for each sign of x: the largest error in the binades of each column.
pub fn error_map(record: &Record) -> String {
    let (fields, rows) = (shown([record].into_iter()), &record.census().map);
    let top = record.max_ulp().map_or(0.0, |maximum| maximum.value);
    let (height, scale): (fn(f64) -> f64, _) =
        if top > LINEAR_UP_TO { (f64::ln_1p, ", on a log scale") } else { (|error| error, "") };
    let bar = |error: f64| BARS[((height(error) / height(top) * 8.0).ceil() as usize).clamp(1, 8) - 1];
    let line = |(label, sign): (&str, usize)| {
        let column = |place: usize| {
            let start = |place: usize| sign + fields.start + place * fields.len() / WIDTH;
            let covered = start(place)..start(place + 1).max(start(place) + 1);
            let errors = rows.iter().filter(|row| covered.contains(&row.row)).filter_map(|row| row.max_ulp);
            errors.reduce(f64::max).map_or(' ', bar)
        };
        format!("{label} {}", (0..WIDTH).map(column).collect::<String>()).trim_end().to_owned() + "\n"
    };
    let (from, to) = (edge(fields.start), edge(fields.end));
    format!(
        "{MAP_HEADING} A full bar is {}{scale}.\n{}  |x| {from}{to:>rest$}\n",
        rounded_up(top),
        [("x > 0", 0), ("x < 0", FIELDS)].map(line).concat(),
        rest = WIDTH - from.len()
    )
}
