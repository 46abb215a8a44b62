//! The rows of an error map as people read them: by the sign and the binade of x.

use crate::float::ROWS;
use crate::record::Record;

/// The exponent fields of one sign. The first holds zero and the subnormals, and the last infinity and the NaNs.
pub const FIELDS: usize = ROWS / 2;
/// A map leaves out the binades at its ends where every result is correctly rounded and no error is above this.
pub const NEGLIGIBLE: f64 = 0.01;

/// The magnitude at which an exponent field starts.
pub fn edge(field: usize) -> String {
    match field {
        0 => "0".into(),
        127 => "1".into(),
        255.. => "inf".into(),
        _ => format!("2^{}", field as i32 - 127),
    }
}

/// Rows in rising order as ranges of x, at most `limit` of them, such as `|x| in [2^-3, 1)`.
pub fn ranges(rows: &[usize], limit: usize) -> String {
    let (positive, negative) = rows.split_at(rows.partition_point(|&row| row < FIELDS));
    let runs = |rows: &[usize]| -> Vec<(usize, usize)> {
        rows.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0] % FIELDS, run[run.len() - 1] % FIELDS + 1)).collect()
    };
    let (positive, negative) = (runs(positive), runs(negative));
    let text = |name: &str, &(from, to): &(usize, usize)| {
        format!("{name} in [{}, {}{}", edge(from), edge(to), if to == FIELDS { "] or NaN" } else { ")" })
    };
    let mut texts: Vec<String> = (positive.iter())
        .map(|run| text(if negative.contains(run) { "|x|" } else { "x" }, run))
        .chain(negative.iter().filter(|run| !positive.contains(run)).map(|run| text("-x", run)))
        .collect();
    if texts.len() > limit {
        let more = texts.drain(limit..).count();
        texts.push(format!("and {more} more"));
    }
    texts.join(", ")
}

/// The exponent fields that a map of these records shows: all with an error to speak of, or else all that they have.
pub fn shown<'a>(records: impl Iterator<Item = &'a Record>) -> std::ops::Range<usize> {
    let rows: Vec<_> = records.flat_map(|record| record.census().map.iter().copied()).collect();
    let notable: Vec<_> = rows
        .iter()
        .copied()
        .filter(|row| row.misrounded > 0 || row.max_ulp.is_some_and(|error| error > NEGLIGIBLE))
        .collect();
    let fields = if notable.is_empty() { &rows } else { &notable }.iter().map(|row| row.row % FIELDS);
    fields.clone().min().unwrap_or(0)..fields.max().unwrap_or(0) + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_rows_join_and_mirrored_ones_are_named_once() {
        let rows = [0, 126, 127, 255, 256 + 126, 256 + 127, 256 + 130];
        assert_eq!(ranges(&rows, 9), "x in [0, 2^-126), |x| in [2^-1, 2^1), x in [inf, inf] or NaN, -x in [2^3, 2^4)");
        assert_eq!(ranges(&rows, 1), "x in [0, 2^-126), and 3 more");
    }
}
