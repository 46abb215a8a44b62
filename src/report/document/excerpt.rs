//! A result as a notebook shows it. Its error maps are plain SVG, since a notebook may run no script.

use std::ops::Range;

use maud::{PreEscaped, html};
use plotters::coord::combinators::BindKeyPoints;
use plotters::prelude::*;

use super::maps::{Heights, errors, shares};
use crate::record::Record;
use crate::report::binades::{FIELDS, edge, shown};
use crate::report::names::title;
use crate::report::plot::{Area, Drawn, FONT, GRID, LINE, plot};
use crate::report::terminal::{LINEAR_UP_TO, MAP_HEADING};

const WIDTH: u32 = 1000;

/// Part of a page: `text`, and the error map of each sweep.
pub fn excerpt(text: &str, records: &[Record]) -> String {
    // The map that is drawn takes the place of the one in text.
    let text = text.split(MAP_HEADING).next().unwrap_or_default().trim_end();
    let figures = html! {
        pre { (text) }
        @for record in records.iter().filter(|record| record.is_exhaustive()) {
            figure style="margin:0;max-width:1000px;overflow-x:auto;background:#fff;color:#000" {
                figcaption { (title(&record.identity)) }
                (PreEscaped(if record.is_box() { plot(record).unwrap_or_default() } else { error_map(record) }))
            }
        }
    };
    figures.into_string()
}

/// A vertical axis. Where it is logarithmic, it starts at 0.1, and so does anything below.
#[derive(Clone, Copy)]
struct Axis {
    name: &'static str,
    top: f64,
    is_log: bool,
}

impl Axis {
    fn place(self, value: f64) -> f64 {
        let value = value.min(self.top);
        if self.is_log { (value.log10() + 1.0).max(0.0) } else { value }
    }

    fn label(self, place: f64) -> String {
        match self.is_log {
            true if place.fract() != 0.0 => String::new(),
            true if place > 4.0 => format!("1e{}", place - 1.0),
            true => 10f64.powf(place - 1.0).to_string(),
            false => ((place * 1e6).round() / 1e6).to_string(),
        }
    }
}

/// The maximum above the share misrounded, for negative x on the left and positive x on the right. It holds no text
/// from the record.
fn error_map(record: &Record) -> String {
    let largest = |heights: &Heights| heights.iter().flatten().fold(0.0, |top, &height| height.max(top));
    let (errors, shares, fields) = (errors(record), shares(record), shown([record].into_iter()));
    let top = largest(&errors).max(0.5);
    let is_log = top > LINEAR_UP_TO;
    let ulps = Axis { name: "max ulp", top: top * if is_log { top.powf(0.05) } else { 1.08 }, is_log };
    let percent = Axis { name: "% misrounded", top: (largest(&shares) * 1.08).max(0.01), is_log: false };
    let draw = |area: Area| -> Drawn {
        let (upper, lower) = area.split_vertically(230);
        for (area, axis, heights) in [(upper, ulps, &errors), (lower, percent, &shares)] {
            let (left, right) = area.split_horizontally(WIDTH / 2 + 20);
            panel(&left, axis, &fields, true, heights)?;
            panel(&right, axis, &fields, false, heights)?;
        }
        area.present()
    };
    let mut text = String::new();
    draw(SVGBackend::with_string(&mut text, (WIDTH, 440)).into_drawing_area()).expect("memory takes any drawing");
    text
}

/// One figure for one sign. The horizontal place of a binade is its exponent field, with the sign of x.
fn panel(area: &Area, axis: Axis, fields: &Range<usize>, negative: bool, heights: &Heights) -> Drawn {
    let (sign, first_row) = if negative { (-1, FIELDS) } else { (1, 0) };
    let place = |field: usize| sign * field as i32;
    let spacing = fields.len().div_ceil(8).next_power_of_two();
    let ticks = (fields.start..=fields.end).filter(|field| field.abs_diff(127) % spacing == 0).map(place).collect();
    let [from, to] = [fields.start, fields.end].map(place);
    let mut chart = (ChartBuilder::on(area).margin_top(10).margin_right(24).margin_left(if negative { 4 } else { 24 }))
        .x_label_area_size(26)
        .y_label_area_size(if negative { 64 } else { 0 })
        .build_cartesian_2d((from.min(to)..from.max(to)).with_key_points(ticks), 0.0..axis.place(axis.top))?;
    (chart.configure_mesh().label_style(FONT).bold_line_style(GRID).max_light_lines(0).y_labels(6).y_desc(axis.name))
        .x_label_formatter(&|place| {
            format!("{}{}", if negative { "-" } else { "" }, edge(place.unsigned_abs() as usize))
        })
        .y_label_formatter(&|&place| axis.label(place))
        .draw()?;

    // Each unbroken stretch of binades is a staircase, with a corner only where the height changes.
    let height = |field: usize| heights[first_row + field].map(|height| axis.place(height));
    let binades: Vec<(usize, f64)> = fields.clone().filter_map(|field| Some((field, height(field)?))).collect();
    let tread =
        |level: &[(usize, f64)]| [(place(level[0].0), level[0].1), (place(level[0].0 + level.len()), level[0].1)];
    let stairs = |stretch: &[(usize, f64)]| {
        PathElement::new(stretch.chunk_by(|a, b| a.1 == b.1).flat_map(tread).collect::<Vec<_>>(), LINE.stroke_width(2))
    };
    chart.draw_series(binades.chunk_by(|a, b| a.0 + 1 == b.0).map(stairs)).map(drop)
}
