//! The heat map of a box as people read it: with its cells in the order of their values.

use super::rounded_up;
use super::terminal::{LINEAR_UP_TO, MAP_HEADING};
use crate::float::{Bits, Span, order_of};
use crate::record::{HeatMap, Record};

const SHADES: [&str; 5] = ["··", "░░", "▒▒", "▓▓", "██"];
/// In text, a line takes as many rows of cells as keep the map to this many lines.
const LINES: usize = 17;

pub struct Heat<'a> {
    /// The least and the greatest value of each column and each row.
    pub sides: [Vec<[Bits; 2]>; 2],
    /// Where each of those is in the record's map.
    places: [Vec<usize>; 2],
    map: &'a HeatMap,
    /// The least and the largest error of a cell.
    span: [f64; 2],
}

impl<'a> Heat<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        let (map, dtype) = (record.census().heat.as_ref()?, record.dtypes().input);
        let ends = |span: &Span| {
            let mut ends = [span.first, span.last].map(|bits| Bits::from(dtype.decode(bits)).written_as(dtype));
            ends.sort_by_key(|end| order_of(end.float));
            ends
        };
        let [(xs, columns), (ys, rows)] = map.sides.each_ref().map(|side| {
            let mut cells: Vec<([Bits; 2], usize)> = side.iter().map(ends).zip(0..).collect();
            cells.sort_by_key(|([least, _], _)| order_of(least.float));
            cells.into_iter().unzip()
        });
        let span = [f64::min, f64::max].map(|pick| map.max_ulp.iter().flatten().copied().reduce(pick).unwrap_or(0.0));
        Some(Self { sides: [xs, ys], places: [columns, rows], map, span })
    }

    /// Its largest error, if that is defined, and its misrounded pairs.
    pub fn cell(&self, column: usize, row: usize) -> (Option<f64>, u64) {
        let place = self.places[0][column] * self.places[1].len() + self.places[1][row];
        (self.map.max_ulp[place], self.map.misrounded[place])
    }

    /// All of them, column by column.
    pub fn cells(&self) -> impl Iterator<Item = (Option<f64>, u64)> {
        (0..self.sides[0].len())
            .flat_map(|column| (0..self.sides[1].len()).map(move |row| (column, row)))
            .map(|(column, row)| self.cell(column, row))
    }

    /// How strong the shade of an error is, from 0 for the least of a cell to 1 for the largest.
    pub fn shade(&self, error: f64) -> f64 {
        let height = if self.span[1] > LINEAR_UP_TO { f64::ln_1p } else { |error| error };
        let [least, largest] = self.span.map(height);
        if least == largest { 0.5 } else { (height(error) - least) / (largest - least) }
    }

    pub fn key(&self) -> String {
        let ([least, largest], scale) =
            (self.span.map(rounded_up), if self.span[1] > LINEAR_UP_TO { ", on a log scale" } else { "" });
        format!("{MAP_HEADING}x and y, from {least} in the faintest cell to {largest} in the strongest{scale}.")
    }

    pub fn text(&self) -> String {
        let [columns, rows] = &self.sides;
        let number = |bits: Bits| format!("{:?}", bits.value());
        let indices: Vec<usize> = (0..rows.len()).collect();
        let line = |covered: &[usize]| {
            let shade = |column: usize| {
                let error = covered.iter().filter_map(|&row| self.cell(column, row).0).reduce(f64::max);
                error.map_or("  ", |error| SHADES[(self.shade(error) * (SHADES.len() - 1) as f64).round() as usize])
            };
            let line =
                format!("{:>14} {}", number(rows[covered[0]][0]), (0..columns.len()).map(shade).collect::<String>());
            line.trim_end().to_owned() + "\n"
        };
        let lines: String = indices.chunks(rows.len().div_ceil(LINES)).rev().map(line).collect();
        let [from, to] = [columns[0][0], columns[columns.len() - 1][1]].map(number);
        let rest = (2 * columns.len()).saturating_sub(from.len() + 1);
        format!("{}\n{:>14}\n{lines}{:>14} {from} {to:>rest$}\n", self.key(), "y from", "x")
    }
}
