//! What the page draws: errors and bounds by sign and binade of x, and the heat map of a box.

use serde::Serialize;

use crate::check::Bound;
use crate::compare::{Claim, Sample, Task};
use crate::float::{Bits, Inputs, Metric, ROWS, Span};
use crate::record::{Identity, MapRow, Record};
use crate::report::binades::shown;
use crate::report::heat::Heat;
use crate::report::names::in_numbers;
use crate::report::{grouped, rounded_up};

/// A text for each row of the error map, which is empty where there is none. It is written with spaces between, and
/// with `text*count` for a text that repeats.
#[derive(Clone, PartialEq, Serialize)]
pub struct Series(String);

impl Series {
    fn of(text: impl Fn(usize) -> Option<String>) -> Self {
        Self::of_each((0..ROWS).map(text))
    }

    /// The same for the cells of a heat map.
    fn of_each(texts: impl Iterator<Item = Option<String>>) -> Self {
        let texts: Vec<String> = texts.map(Option::unwrap_or_default).collect();
        let word =
            |same: &[String]| if same.len() == 1 { same[0].clone() } else { format!("{}*{}", same[0], same.len()) };
        Self(texts.chunk_by(|a, b| a == b).map(word).collect::<Vec<_>>().join(" "))
    }
}

/// The picture of one record. `drawMaps` in `page/function.js` draws each kind.
#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Map {
    Binades {
        ulps: Series,
        /// The share misrounded.
        percent: Series,
        /// The first exponent field that is worth showing, and that after the last.
        shown: [usize; 2],
    },
    /// Its cells come column by column, in the order of their values.
    Heat {
        key: String,
        /// The least and the greatest value of each column, and of each row.
        sides: [Vec<[String; 2]>; 2],
        ulps: Series,
        /// In percent.
        shades: Series,
        misrounded: Series,
    },
}

impl Map {
    /// A search has none.
    pub fn of(record: &Record) -> Option<Self> {
        if let Some(heat) = Heat::of(record) {
            let numbers = |ends: &[Bits; 2]| ends.map(|bits| format!("{:?}", bits.value()));
            return Some(Self::Heat {
                key: heat.key(),
                sides: heat.sides.each_ref().map(|side| side.iter().map(numbers).collect()),
                ulps: Series::of_each(heat.cells().map(|(error, _)| error.map(rounded_up))),
                shades: Series::of_each(
                    heat.cells().map(|(error, _)| Some(format!("{:.0}", 100.0 * heat.shade(error?)))),
                ),
                misrounded: Series::of_each(heat.cells().map(|(_, count)| Some(grouped(count)))),
            });
        } else if record.census().map.is_empty() {
            return None;
        }
        let (errors, shares, fields) = (errors(record), shares(record), shown([record].into_iter()));
        Some(Self::Binades {
            ulps: Series::of(|row| errors[row].map(rounded_up)),
            percent: Series::of(|row| shares[row].map(rounded_up)),
            shown: [fields.start, fields.end],
        })
    }
}

/// A figure for each row of the error map, where it has one.
pub type Heights = Vec<Option<f64>>;

fn heights(record: &Record, height: impl Fn(&MapRow) -> Option<f64>) -> Heights {
    let mut heights = vec![None; ROWS];
    record.census().map.iter().for_each(|row| heights[row.row] = height(row));
    heights
}

/// The largest error in each row, in ulps.
pub fn errors(record: &Record) -> Heights {
    heights(record, |row| row.max_ulp)
}

/// The percentage misrounded in each row, among the inputs that count.
pub fn shares(record: &Record) -> Heights {
    let (spans, flushes) = (&record.identity.spans, record.identity.flushes);
    let judged = if flushes { spans.without(&Inputs::subnormals(record.dtypes())) } else { spans.clone() };
    let count = |row: usize| judged.count_in_row(row, record.dtypes().input).max(1);
    heights(record, |row| Some(100.0 * row.misrounded as f64 / count(row.row) as f64))
}

/// For each row, the first sample of the task whose outputs there are those of `sample`.
pub fn likeness(task: &Task, sample: &Sample) -> Series {
    let mut first = vec![None; ROWS];
    let distinct = task.samples.iter().filter(|other| other.same_as == other.run && other.run <= sample.same_as);
    for other in distinct.rev() {
        let equal = sample.digests().zip(other.digests()).filter(|(ours, theirs)| ours == theirs);
        equal.for_each(|((row, _), _)| first[row] = Some(other.run));
    }
    Series::of(|row| first[row].map(|run| run.to_string()))
}

/// The inputs of a task at which an error can be measured.
fn finite(identity: &Identity) -> Inputs {
    identity.spans.intersect(&Inputs::between(f32::MIN, f32::MAX))
}

/// A bound as a line on the map.
#[derive(Serialize)]
pub struct Line {
    ulps: Series,
    /// How it comes to be in ulps, if it is in steps.
    conversion: Option<String>,
}

impl Line {
    /// It crosses the rows whose inputs are all in its domain, at the larger of its values at their two ends. Only a
    /// bound in ulps or steps on one argument has one.
    pub fn of(bound: &Bound, identity: &Identity) -> Option<Self> {
        let extra = match bound.row.metric {
            _ if bound.row.figure.is_some() || bound.domain.arity() > 1 => return None,
            Metric::Ulp => 0.0,
            Metric::Steps => identity.rounding.max_error(),
            _ => return None,
        };
        let (limit, inputs, dtype) = (bound.limit.as_ref()?, finite(identity), identity.dtypes.input);
        let outside = inputs.without(bound.domain.x());
        let height = |row: usize| {
            if inputs.count_in_row(row, dtype) == 0 || outside.count_in_row(row, dtype) > 0 {
                return None;
            }
            let ends = inputs.within(Span::of_row(row)).flat_map(|part| [part.first, part.last]);
            ends.map(|bits| limit.at(f32::from_bits(bits)) + extra).reduce(f64::max).filter(|height| height.is_finite())
        };
        let conversion = (extra > 0.0).then(|| {
            format!(
                "n steps are drawn at n + {extra} ulp, since the correctly rounded result may itself be {extra} ulp off. \
                 Beside a power of two a step can be 2 ulp, so a bound that holds may be crossed."
            )
        });
        Some(Self { ulps: Series::of(|row| height(row).map(rounded_up)), conversion })
    }
}

/// The inputs about which a run's bounds say nothing.
#[derive(Serialize)]
pub struct Gap {
    text: String,
    /// The rows that have any.
    rows: Vec<usize>,
}

impl Gap {
    /// None if the run has no bound at all.
    pub fn of(run: usize, claims: &[Claim], identity: &Identity) -> Option<Self> {
        let own = claims.iter().filter(|claim| claim.standings.iter().any(|standing| standing.run == run));
        let covered = own.map(|claim| claim.bound.domain.x().clone()).reduce(|all, more| all.union(&more))?;
        let (dtype, is_plain) = (identity.dtypes.input, identity.further_spans.is_empty());
        let gap = identity.spans.without(&Inputs::nans()).without(&covered).fitted(dtype);
        (is_plain && !gap.is_empty()).then(|| Self { text: in_numbers(&gap, dtype), rows: gap.rows(dtype).collect() })
    }
}
