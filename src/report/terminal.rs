//! An error map in a few lines of text.

use super::binades::{FIELDS, edge, shown};
use super::heat::Heat;
use super::rounded_up;
use crate::float::Axis;
use crate::record::Curve;
use crate::record::Record;

const WIDTH: usize = 64;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Above this many ulps, the scale of a map is logarithmic.
pub const LINEAR_UP_TO: f64 = 16.0;

pub const MAP_HEADING: &str = "Max ulp by ";

/// Bars for the largest errors: along the range of a fresh sweep that has a curve, and else by sign and binade of x.
/// A box has shades.
pub fn error_map(record: &Record) -> String {
    if let Some(heat) = Heat::of(record) {
        return heat.text();
    }
    let top = record.max_ulp().map_or(0.0, |maximum| maximum.value);
    let (height, scale): (fn(f64) -> f64, _) =
        if top > LINEAR_UP_TO { (f64::ln_1p, ", on a log scale") } else { (|error| error, "") };
    let bar = |error: f64| BARS[((height(error) / height(top) * 8.0).ceil() as usize).clamp(1, 8) - 1];
    let line = |label: &str, largest: &dyn Fn(usize) -> Option<f64>| {
        let bars: String = (0..WIDTH).map(|place| largest(place).map_or(' ', bar)).collect();
        format!("{label} {bars}").trim_end().to_owned() + "\n"
    };
    let (by, lines, name, [from, to]) = match &record.answers().curve {
        Some(Curve { axis, columns }) => {
            let largest = |place: usize| {
                let covered = columns.iter().filter(|(column, _)| column * WIDTH / Axis::COLUMNS == place);
                covered.flat_map(|(_, [ulps, ..])| ulps.map(f64::abs)).reduce(f64::max)
            };
            let by = if axis.is_linear { "x" } else { "x, with equal binades" };
            (by, line("     ", &largest), "x", [axis.low, axis.high].map(|x| format!("{x:?}")))
        }
        None => {
            let (fields, rows) = (shown([record].into_iter()), &record.census().map);
            let largest = |sign: usize, place: usize| {
                let start = |place: usize| sign + fields.start + place * fields.len() / WIDTH;
                let covered = start(place)..start(place + 1).max(start(place) + 1);
                rows.iter().filter(|row| covered.contains(&row.row)).filter_map(|row| row.max_ulp).reduce(f64::max)
            };
            let lines = line("x > 0", &|place| largest(0, place)) + &line("x < 0", &|place| largest(FIELDS, place));
            ("binade of x", lines, "|x|", [fields.start, fields.end].map(edge))
        }
    };
    let (full, rest) = (rounded_up(top), WIDTH - from.len());
    format!("{MAP_HEADING}{by}. A full bar is {full}{scale}.\n{lines}{name:>5} {from}{to:>rest$}\n")
}
