//! The charts of a section, as SVG. They hold no text from a record.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::combinators::BindKeyPoints;
use plotters::prelude::*;

use super::{Section, bucket_name};
use crate::check::Bound;
use crate::float::{INFINITY, Inputs, Metric, ROWS, SIGN, Span};
use crate::record::Record;
use crate::report::binades::{FIELDS, edge, shown};
use crate::report::terminal::LINEAR_UP_TO;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
/// A figure for each row of the error map, where it has one.
type Heights = Vec<Option<f64>>;

const WIDTH: u32 = 1000;
const FONT: (&str, u32) = ("sans-serif", 15);
const GRID: RGBColor = RGBColor(226, 230, 234);
/// Okabe and Ito's colours for colour-blind readers, without the yellow, and then three darker ones.
const COLOURS: [u32; 9] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x882255, 0x777777];

pub fn css_colour(variant: usize) -> String {
    format!("#{:06x}", COLOURS[variant % COLOURS.len()])
}

fn colour(variant: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[variant % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

fn svg(height: u32, draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, (WIDTH, height)).into_drawing_area();
    draw(&area).and_then(|()| area.present()).expect("memory takes any drawing");
    drop(area);
    text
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

fn largest<'a>(lines: impl IntoIterator<Item = &'a Heights>) -> f64 {
    lines.into_iter().flatten().flatten().fold(0.0, |top, &height| height.max(top))
}

fn heights(record: &Record, height: impl Fn(&crate::record::MapRow) -> Option<f64>) -> Heights {
    let mut heights = vec![None; ROWS];
    record.census().map.iter().for_each(|row| heights[row.row] = height(row));
    heights
}

/// The share misrounded in each row, among the inputs that count.
fn shares(record: &Record) -> Heights {
    let (spans, flushes) = (&record.identity.spans, record.identity.flushes);
    let judged = if flushes { spans.without(&Inputs::subnormals(record.dtypes())) } else { spans.clone() };
    let count = |row: usize| judged.count_in_row(row, record.dtypes().input).max(1);
    heights(record, |row| Some(100.0 * row.misrounded as f64 / count(row.row) as f64))
}

/// A bound in ulps in each row: the larger of its values at the two ends of the row's part of its domain.
fn limits(bound: &Bound) -> Option<Heights> {
    let extra = match bound.row.metric {
        _ if bound.row.figure.is_some() => return None,
        Metric::Ulp => 0.0,
        Metric::Steps => 0.5,
        _ => return None,
    };
    let limit = bound.limit.as_ref()?;
    let limit = |row: usize| {
        let ends = bound.domain.x().within(Span::of_row(row)).flat_map(|part| [part.first, part.last]);
        ends.filter(|bits| bits & !SIGN < INFINITY).map(|bits| limit.at(f32::from_bits(bits)) + extra).reduce(f64::max)
    };
    Some((0..ROWS).map(limit).collect())
}

/// The maximum above the share misrounded, for negative x on the left and positive x on the right.
pub fn error_map(section: &Section) -> String {
    let records = || section.variants.iter().map(|variant| variant.record);
    let errors: Vec<Heights> = records().map(|record| heights(record, |row| row.max_ulp)).collect();
    let shares: Vec<Heights> = records().map(shares).collect();
    let bounds: Vec<Heights> = section.bounds.iter().filter_map(limits).collect();
    // A bound that grows with x may leave the chart, so as not to flatten the errors.
    let measured = largest(&errors).max(0.5);
    let top = measured.max(largest(&bounds).min(4.0 * measured));
    let is_log = top > LINEAR_UP_TO;
    let ulps = Axis { name: "max ulp", top: top * if is_log { top.powf(0.05) } else { 1.08 }, is_log };
    let percent = Axis { name: "% misrounded", top: (largest(&shares) * 1.08).max(0.01), is_log: false };
    let fields = shown(records());
    svg(440, |area| {
        let (upper, lower) = area.split_vertically(230);
        for (area, axis, lines, bounds) in [(upper, ulps, &errors, &bounds[..]), (lower, percent, &shares, &[])] {
            let (left, right) = area.split_horizontally(WIDTH / 2 + 20);
            panel(&left, axis, &fields, true, lines, bounds)?;
            panel(&right, axis, &fields, false, lines, bounds)?;
        }
        Ok(())
    })
}

/// One figure for one sign. The horizontal place of a binade is its exponent field, with the sign of x.
fn panel(
    area: &Area,
    axis: Axis,
    fields: &Range<usize>,
    negative: bool,
    lines: &[Heights],
    bounds: &[Heights],
) -> Drawn {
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
    let stairs = |heights: &Heights| -> Vec<Vec<(i32, f64)>> {
        let height = |field: usize| heights[first_row + field].map(|height| axis.place(height));
        let binades: Vec<(usize, f64)> = fields.clone().filter_map(|field| Some((field, height(field)?))).collect();
        let tread =
            |level: &[(usize, f64)]| [(place(level[0].0), level[0].1), (place(level[0].0 + level.len()), level[0].1)];
        let stretches = binades.chunk_by(|a, b| a.0 + 1 == b.0);
        stretches.map(|stretch| stretch.chunk_by(|a, b| a.1 == b.1).flat_map(tread).collect()).collect()
    };
    let inside = |heights: &Heights| heights.iter().map(|height| height.filter(|&height| height < axis.top)).collect();
    for points in bounds.iter().flat_map(|heights| stairs(&inside(heights))) {
        chart.draw_series(DashedLineSeries::new(points, 10, 8, BLACK.into()))?;
    }
    // Earlier runs are wider, so that a run stays in sight where a later one covers it.
    for (variant, heights) in lines.iter().enumerate() {
        let style = colour(variant).stroke_width(if variant == 0 && lines.len() > 1 { 3 } else { 2 });
        chart.draw_series(stairs(heights).into_iter().map(|points| PathElement::new(points, style)))?;
    }
    Ok(())
}

/// The inputs at each number of steps, on a logarithmic scale.
pub fn histogram(section: &Section) -> String {
    let (buckets, variants) = (section.buckets().max(4), section.variants.len() as i32);
    // A bucket has a slot for each variant's bar, and a gap on either side. A slot is two units wide.
    let width = 2 * (variants + 2);
    let ticks = (0..buckets as i32).step_by(buckets.div_ceil(17)).map(|bucket| bucket * width + width / 2).collect();
    let axis = Axis { name: "inputs", top: 1e10, is_log: true };
    svg(170, |area| {
        let mut chart = (ChartBuilder::on(area)
            .margin_top(10)
            .margin_left(4)
            .margin_right(24)
            .x_label_area_size(42)
            .y_label_area_size(64))
        .build_cartesian_2d((0..buckets as i32 * width).with_key_points(ticks), 0.0..axis.place(axis.top))?;
        (chart
            .configure_mesh()
            .label_style(FONT)
            .bold_line_style(GRID)
            .max_light_lines(0)
            .disable_x_mesh()
            .y_labels(6))
        .y_desc(axis.name)
        .x_desc("steps from the correctly rounded result")
        .x_label_formatter(&|place| bucket_name((place / width) as usize))
        .y_label_formatter(&|&place| axis.label(place))
        .draw()?;
        for (index, variant) in section.variants.iter().enumerate() {
            let bar = |bucket: usize| {
                let (left, top) =
                    (bucket as i32 * width + 2 * (index as i32 + 1), axis.place(variant.count(bucket) as f64));
                Rectangle::new([(left, 0.0), (left + 2, top)], colour(index).filled())
            };
            chart.draw_series((0..buckets).filter(|&bucket| variant.count(bucket) > 0).map(bar))?;
        }
        Ok(())
    })
}
