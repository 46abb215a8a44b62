//! The tables of a pointwise program. MPFR proves each when it is first needed.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rug::Float;

use super::ball::{Ball, ROUNDING};
use super::program::{Real, Rows};
use crate::exact::primitive::remembering;
use crate::exact::{Expansion, Expr, Interval, Series, parse};
use crate::float::pow2;

/// The coefficients of each polynomial.
const TERMS: usize = 10;
/// The largest radius of an argument. A cell is proved this far beyond its ends.
const REACH: f64 = pow2(-20);
/// Enough for the digits that the series of Bessel functions cancel.
const PRECISION: u32 = 127;

/// A smooth function on cells of the width 1 / `density`, a power of two, whose centres run from `first` to `last`.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub function: &'a str,
    pub first: f64,
    pub last: f64,
    pub density: f64,
    pub steepest: Steepest,
}

/// Where the derivatives of a function are largest. A series over each cell is slow, and for some functions vague.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steepest {
    Anywhere,
    /// The magnitude of each falls as x grows.
    InFirstCell,
    /// None exceeds 1.
    AtMostOne,
}

/// A polynomial for each cell, in the distance t from its centre.
///
/// The value p that is computed is within [`RELATIVE`] |p| + `error` |t| of the function. With h the largest |t|, and
/// q the polynomial without its constant c, over t:
///
/// | Source                                                                   | Bound                            |
/// |--------------------------------------------------------------------------|----------------------------------|
/// | the last FMA                                                             | u \|p\|                          |
/// | c, which is checked to be within 2 u of itself, and is p - q t           | 2 u \|p\| + 2 u \|q\| \|t\|      |
/// | each further coefficient's distance from its interval, and the remainder | that, times h^(k-1) \|t\|        |
/// | the at most k FMAs of q that coefficient k passes through                | k u \|c_k\| h^(k-1) \|t\|        |
///
/// So a function that is zero at a centre keeps its relative accuracy there.
struct Table {
    rows: Arc<Rows>,
    error: f64,
    /// A bound on the derivative, up to [`REACH`] beyond each cell.
    slope: f64,
}

const RELATIVE: f64 = 2.0 * ROUNDING;

type Cache<T> = LazyLock<Mutex<HashMap<String, Arc<OnceLock<Option<T>>>>>>;

/// The entry for `key`. `prove` must not use rayon, whose thread could take up work that waits for the same entry.
fn cached<T>(cache: &Cache<T>, key: &str, prove: impl FnOnce() -> Option<T>) -> Arc<OnceLock<Option<T>>> {
    let entry = Arc::clone(cache.lock().expect("no panic holds the lock").entry(key.into()).or_default());
    entry.get_or_init(prove);
    entry
}

impl Grid<'_> {
    /// The function at `x`. Both the scaling of v and its distance from the nearest centre are exact.
    pub fn at<'a>(self, x: Ball<'a>) -> Ball<'a> {
        static TABLES: Cache<Table> = LazyLock::new(Mutex::default);
        let entry = cached(&TABLES, self.function, || self.prove());
        let Some(Some(table)) = entry.get() else { return Ball::unknown(x.v.tape) };
        let cell = (x.v * self.density).rint();
        let (t, row) = (cell.mul_add(-1.0 / self.density, x.v), cell - self.first * self.density);
        let value = row.polynomial(&table.rows, t);
        let is_inside = (row - table.rows.last() as f64 / 2.0).abs().at_most(table.rows.last() as f64 / 2.0);
        let spread = (t.abs() * table.error).plus(x.radius.times(table.slope));
        x.result(value, spread, RELATIVE).provided(is_inside * x.radius.below(REACH))
    }

    fn prove(self) -> Option<Table> {
        let (function, half) = (parse(self.function, 1).ok()?, 0.5 / self.density);
        let cells = (self.first * self.density) as i32..=(self.last * self.density) as i32;
        let centres = cells.map(|cell| f64::from(cell) / self.density);
        let bounds_of = |over: &Series| [TERMS, 1].map(|k| over.term(k).magnitude_up());
        let everywhere = match self.steepest {
            Steepest::Anywhere => None,
            Steepest::InFirstCell => Some(bounds_of(&self.expansion(&function, self.first, half + REACH)?.over)),
            Steepest::AtMostOne => Some([1.0 / (1..=TERMS).product::<usize>() as f64, 1.0]),
        };
        let (mut values, mut error, mut slope) = (Vec::new(), 0f64, 0f64);
        for centre in centres {
            let reach = if everywhere.is_some() { 0.0 } else { half + REACH };
            let Expansion { at, over } = remembering(|| self.expansion(&function, centre, reach))?;
            let [remainder, steepest] = everywhere.unwrap_or_else(|| bounds_of(&over));
            let row: Vec<f64> = (0..TERMS).map(|k| at.term(k).middle()).collect();
            (at.term(0).distance_up(row[0]) <= ROUNDING * row[0].abs()).then_some(())?;
            let share = |k: usize| {
                (at.term(k).distance_up(row[k]) + (k + 2) as f64 * pow2(-53) * row[k].abs()) * half.powi(k as i32 - 1)
            };
            let bound = (1..TERMS).map(share).sum::<f64>() + remainder * half.powi(TERMS as i32 - 1);
            (bound.is_finite() && steepest.is_finite()).then_some(())?;
            (error, slope) = (error.max(bound), slope.max(steepest));
            values.extend(row);
        }
        Some(Table { rows: Rows { terms: TERMS, values }.into(), error, slope })
    }

    /// The series at `centre`, and within `reach` of it.
    fn expansion(self, function: &Expr, centre: f64, reach: f64) -> Option<Expansion> {
        let precision = if self.steepest == Steepest::AtMostOne { PRECISION } else { crate::enclosure::PRECISION };
        let centre = Interval::of(precision, centre);
        let range = &centre + &Interval::between(53, -reach, reach);
        function
            .expand(&Expansion::variable(&centre, &range, &centre.lift(1.0), TERMS))
            .filter(|series| series.at.order() == TERMS)
    }
}

/// The exponents of the arguments that [`half_turns`] has entries for. A smaller one is scaled as the first is.
const EXPONENTS: (i32, i32) = (-60, 520);
/// The precision of a rate: the largest exponent, the 106 bits of an entry, and room for a large rate.
pub const RATE_PRECISION: u32 = 895;
/// Up to this rate, the first entry is below 1 and so is not reduced. Its argument need not be an integer then.
const MAX_RATE: f64 = pow2(100);
/// An entry is within this much of its head, and [`ENTRY_FLOOR`], of the true number.
const ENTRY_ERROR: f64 = pow2(-105);
const ENTRY_FLOOR: f64 = pow2(-260);

/// `v` less the nearest even integer, which is exact.
pub fn wrapped(v: Real) -> Real {
    (v * 0.5).rint().mul_add(-2.0, v)
}

/// `rate` x, less an even integer, however large x is.
///
/// With v = m 2^e and m an integer below 2^53, the entry for e is `rate` 2^e less an even integer, as head + tail.
///
/// | Source                                                       | Bound                                           |
/// |--------------------------------------------------------------|-------------------------------------------------|
/// | p = m head, its error by an FMA, and its reduction           | exact                                           |
/// | the entry                                                    | [`ENTRY_ERROR`] \|p\| + 2^53 [`ENTRY_FLOOR`]    |
/// | the FMA that adds m tail to the error of p, and the last sum | u of each result                                |
/// | the radius of x                                              | that, times the rate                            |
pub fn half_turns<'a>(x: Ball<'a>, rate: &Interval) -> Ball<'a> {
    static TABLES: Cache<[Arc<Rows>; 2]> = LazyLock::new(Mutex::default);
    let entry = cached(&TABLES, &format!("{:x} {:x}", rate.lo.value, rate.hi.value), || entries(rate));
    let Some(Some([heads, tails])) = entry.get() else { return Ball::unknown(x.v.tape) };
    let (least, greatest) = (f64::from(EXPONENTS.0 + 1023), f64::from(EXPONENTS.1 + 1023));
    let field = x.v.field().below(least).choose(least, x.v.field());
    let (m, row) = (x.v * (-field + f64::from(2 * 1023 + 52)).power(), field - least);
    let [head, tail] = [heads, tails].map(|table| row.polynomial(table, row));
    let product = m * head;
    let rest = m.mul_add(tail, m.mul_add(head, -product));
    let own = rest.abs().mul_add(ROUNDING, product.abs().mul_add(ENTRY_ERROR, pow2(53) * ENTRY_FLOOR));
    x.result(wrapped(product) + rest, own.plus(x.radius.times(rate.magnitude_up())), ROUNDING)
        .provided(field.at_most(greatest))
}

fn entries(rate: &Interval) -> Option<[Arc<Rows>; 2]> {
    (rate.magnitude_up() <= MAX_RATE).then_some(())?;
    let entry = |exponent: i32| {
        let angle = reduced(&rate.times(pow2(exponent - 52)));
        let head = angle.middle();
        let tail = angle.plus(-head).middle();
        (angle.plus(-head).distance_up(tail) <= ENTRY_ERROR * head.abs() + ENTRY_FLOOR).then_some((head, tail))
    };
    let (heads, tails) = (EXPONENTS.0..=EXPONENTS.1).map(entry).collect::<Option<(Vec<f64>, Vec<f64>)>>()?;
    Some([heads, tails].map(|values| Rows { terms: 1, values }.into()))
}

/// A bounded `angle`, less the even integer that is nearest to its lower end.
pub fn reduced(angle: &Interval) -> Interval {
    let even: Float = (angle.lo.value.clone() >> 1u32).round() << 1u32;
    angle - &Interval::of(angle.precision(), &even)
}
