//! The signed errors along a range, or the heat map of a box, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::heat::Heat;
use crate::float::{Axis, Metric, pow2};
use crate::record::{Curve, Record};

/// What a plot starts with, and no other file.
pub const PLOT_MARK: &str = "<!-- A plot of ulpmap -->\n";

const WIDTH: u32 = 1150;
const PANEL: u32 = 380;
const HEAT_MAP: u32 = 760;
pub(super) const FONT: (&str, u32) = ("sans-serif", 15);
pub(super) const LINE: RGBColor = RGBColor(0, 0x72, 0xb2);
pub(super) const GRID: RGBColor = RGBColor(226, 230, 234);

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The heat map of a box. For any other record, a panel for each of the absolute and the relative error that it has, and
/// else one in ulps.
pub fn plot(record: &Record) -> Option<String> {
    if let Some(heat) = Heat::of(record) {
        return Some(drawing(record, HEAT_MAP, |area| heat_map(area, &heat)));
    }
    let curve = record.answers().curve.as_ref()?;
    let chosen = [(Metric::Abs, record.max_abs), (Metric::Rel, record.max_rel)];
    let mut metrics: Vec<Metric> =
        chosen.iter().filter(|(_, most)| most.is_some()).map(|&(metric, _)| metric).collect();
    if metrics.is_empty() {
        metrics.push(Metric::Ulp);
    }
    Some(drawing(record, PANEL * metrics.len() as u32, |area| {
        let panels = area.split_evenly((metrics.len(), 1));
        panels.iter().zip(&metrics).try_for_each(|(area, &metric)| panel(area, curve, metric))
    }))
}

/// What `fill` draws in an area of this height, under the record's title.
fn drawing(record: &Record, height: u32, fill: impl Fn(&Area) -> Drawn) -> String {
    let title =
        format!("{} against {}", record.identity.title(), record.identity.reference).replace(char::is_control, " ");
    let mut text = String::from(PLOT_MARK);
    let area = SVGBackend::with_string(&mut text, (WIDTH, 40 + height)).into_drawing_area();
    let draw = || -> Drawn {
        area.fill(&WHITE)?;
        fill(&area.titled(&title, (FONT.0, 20))?)?;
        area.present()
    };
    draw().expect("memory takes any drawing");
    drop(area);
    text
}

fn heat_map(area: &Area, heat: &Heat) -> Drawn {
    let [columns, rows] = heat.sides.each_ref().map(|side| side.len() as i32);
    let edges = |count: i32| (0..count).with_key_points((0..count).step_by(count as usize / 8 + 1).collect());
    let label = |side: usize, cell: &i32| format!("{:?}", heat.sides[side][*cell as usize][0].value());
    let mut chart = (ChartBuilder::on(area).caption(heat.key(), FONT).margin(10).margin_right(40))
        .x_label_area_size(44)
        .y_label_area_size(140)
        .build_cartesian_2d(edges(columns), edges(rows))?;
    (chart.configure_mesh().disable_mesh().label_style(FONT).x_desc("x").y_desc("y"))
        .x_label_formatter(&|cell| label(0, cell))
        .y_label_formatter(&|cell| label(1, cell))
        .draw()?;
    let cell = |(column, row): (i32, i32)| {
        let shade = heat.shade(heat.cell(column as usize, row as usize).0?);
        let colour = HSLColor(0.56, 0.85, 0.93 - 0.75 * shade);
        Some(Rectangle::new([(column, row), (column + 1, row + 1)], colour.filled()))
    };
    chart
        .draw_series((0..columns).flat_map(|column| (0..rows).map(move |row| (column, row))).filter_map(cell))
        .map(drop)
}

/// A number in as few digits as tell it from one that is `step` away.
fn label(value: f64, step: f64) -> String {
    let digits = (value.abs() / step).log10().clamp(0.0, 9.0) as usize + 1;
    let rounded: f64 = format!("{value:.digits$e}").parse().expect("a formatted number parses");
    match rounded.abs() {
        size if size < step / 100.0 => "0".into(),
        1e-3..1e5 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// Round values on the axis, with their labels.
fn ticks(axis: Axis) -> Vec<(f64, String)> {
    let (low, high) = (f64::from(axis.low), f64::from(axis.high));
    if low == high {
        return vec![(0.5, format!("{:?}", axis.low))];
    } else if axis.is_linear {
        let values = plotters::coord::types::RangedCoordf64::from(low..high).key_points(9usize);
        return values.into_iter().map(|x| ((x - low) / (high - low), label(x, (high - low) / 10.0))).collect();
    }
    let powers = (-126..=127)
        .flat_map(|exponent| [("", 1.0), ("-", -1.0)].map(|(text, sign)| (exponent, text, sign * pow2(exponent))));
    let inside: Vec<(i32, &str, f64)> = powers.filter(|(.., x)| (low..=high).contains(x)).collect();
    let spacing = inside.len().div_ceil(10).next_power_of_two() as i32;
    let shown = inside.into_iter().filter(|(exponent, ..)| exponent % spacing == 0);
    let zero = (low <= 0.0 && high >= 0.0).then(|| (axis.place(0.0), "0".into()));
    shown.map(|(exponent, sign, x)| (axis.place(x as f32), format!("{sign}2^{exponent}"))).chain(zero).collect()
}

fn panel(area: &Area, Curve { axis, columns }: &Curve, metric: Metric) -> Drawn {
    const STEPS: f64 = (1 << 20) as f64;
    let bands: Vec<(usize, [f64; 2])> =
        columns.iter().map(|(column, bounds)| (*column, bounds[metric as usize])).collect();
    let top = 1.05 * bands.iter().flat_map(|(_, band)| band.map(f64::abs)).fold(pow2(-10) * metric.unit(), f64::max);
    let ticks: Vec<(i32, String)> =
        ticks(*axis).into_iter().map(|(place, text)| ((place * STEPS) as i32, text)).collect();
    let along = (0..STEPS as i32).with_key_points(ticks.iter().map(|tick| tick.0).collect());
    let mut chart = (ChartBuilder::on(area).margin(10).margin_right(26).x_label_area_size(44).y_label_area_size(90))
        .build_cartesian_2d(along, -top..top)?;
    (chart.configure_mesh().label_style(FONT).bold_line_style(GRID).max_light_lines(0).y_labels(9))
        .x_desc(if axis.is_linear { "x" } else { "x, on a logarithmic scale" })
        .y_desc(["y - f, in ulps", "y - f", "(y - f) / |f|"][metric as usize])
        .x_label_formatter(&|place| {
            ticks.iter().find(|tick| tick.0 == *place).map(|tick| tick.1.clone()).unwrap_or_default()
        })
        .y_label_formatter(&|&error| label(error, top / 5.0))
        .draw()?;
    chart.draw_series([PathElement::new([(0, 0.0), (STEPS as i32, 0.0)], BLACK.mix(0.5))])?;
    // A column is a bar from its lowest error to its highest, and at least two pixels high. Few inputs have wider bars.
    let (pixel, width) = (top / f64::from(PANEL / 2), if bands.len() < Axis::COLUMNS / 4 { 3 } else { 1 });
    let bar = |&(column, [low, high]): &(usize, [f64; 2])| {
        let x = ((column as f64 + 0.5) / Axis::COLUMNS as f64 * STEPS) as i32;
        PathElement::new([(x, low - pixel), (x, high + pixel)], LINE.stroke_width(width))
    };
    chart.draw_series(bands.iter().map(bar)).map(drop)
}
