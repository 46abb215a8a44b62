//! Which of two different outputs is closer to f: by a piece, or by MPFR. `ptx/source/diff.cu` is the twin of the first.
//!
//! The larger output is closer if f is above their midpoint. An infinite output counts as what it stands for in
//! rounding, such as 2^128, so that the correctly rounded result is never the farther one. A NaN is closer only where f is NaN.

use std::cmp::Ordering;

use rug::Float;

use crate::device::Closer;
use crate::enclosure::{Disc, Form, Piece};
use crate::exact::{Reference, Value, precisions};
use crate::float::{Dtype, Rounding, pow2};

/// The bits that hold the sum of any two outputs: from 2^129 down to 2^-149.
const SUM_PRECISION: u32 = 279;

#[inline(always)]
fn finite(output: f32, dtype: Dtype) -> f64 {
    f64::from(output).clamp(-dtype.overflow(), dtype.overflow())
}

/// The answer where no distance decides: beside a NaN, or between the two zeros.
#[inline(always)]
fn without_distance([a, b]: [f32; 2], f_is_nan: bool, accepts_nan: bool) -> Option<Closer> {
    match a.is_nan() || b.is_nan() {
        true if accepts_nan && !f_is_nan => Some(Closer::Neither),
        true if a.is_nan() == f_is_nan => Some(Closer::First),
        true => Some(Closer::Second),
        false => (f_is_nan || a == b).then_some(Closer::Neither),
    }
}

/// The answer, from the `side` of the midpoint that f is on.
#[inline(always)]
fn by_side([a, b]: [f32; 2], side: Ordering) -> Closer {
    match side {
        Ordering::Equal => Closer::Neither,
        _ if side.is_gt() == (a > b) => Closer::First,
        _ => Closer::Second,
    }
}

/// What a piece says with this `disc`, unless this is a close call.
///
/// - A decisive v is on the same side as f of every boundary, which is a number of 25 bits (see `enclosure/flat.rs`).
///   From 2^128 on, both are beyond every midpoint.
/// - Otherwise the distance must exceed the radius, which has room for rounding the difference. A midpoint that was
///   rounded is off by at most 2^-53 of itself, and is given twice that.
/// - Beside a tangent's pole, where the radius nears |v|, the piece promises nothing.
#[inline(always)]
pub fn by_piece(piece: &Piece, disc: Disc, outputs: [f32; 2], dtype: Dtype) -> Option<Closer> {
    let (v, radius) = (disc.v, disc.radius.abs());
    if disc.is_unknown() {
        return None;
    } else if let Some(closer) = without_distance(outputs, v.is_nan(), piece.accepts_nan) {
        return Some(closer);
    }
    if piece.form == Form::Tangent && radius > 0.5 * v.abs() {
        return None;
    }
    let (p, q) = (finite(outputs[0], dtype), finite(outputs[1], dtype));
    let (middle, is_exact) = ((p + q) * 0.5, (p + q) - p == q && (p + q) - q == p);
    let is_boundary = is_exact && middle.to_bits().trailing_zeros() >= 53 - 25;
    let doubt = if is_exact { 0.0 } else { pow2(-52) }.mul_add(middle.abs(), radius);
    let is_decisive = piece.decisive || (piece.form == Form::Pointwise && disc.radius <= 0.0);
    let is_decided =
        v.is_infinite() || (is_decisive && (is_boundary || v.abs() >= pow2(128))) || (v - middle).abs() > doubt;
    v.partial_cmp(&middle).filter(|_| is_decided).map(|side| by_side(outputs, side))
}

/// What MPFR says at `x`, unless its last precision leaves that undecided.
pub fn settle(reference: &Reference, x: f32, outputs: [f32; 2], dtype: Dtype) -> Option<Closer> {
    precisions().find_map(|precision| {
        let f = reference.value(x, Rounding::Nearest, precision);
        if f.may_be_open() && !reference.readings().is_empty() {
            // Where C leaves the result open, an output is closer only if it is so by every reading.
            let all: Vec<Closer> =
                reference.readings().iter().map(|reading| settle(reading, x, outputs, dtype)).collect::<Option<_>>()?;
            return Some(if all.iter().all(|&closer| closer == all[0]) { all[0] } else { Closer::Neither });
        } else if matches!(f, Value::Unknown) {
            return None;
        } else if let Some(closer) = without_distance(outputs, f.is_nan(), reference.accepts_nan(x)) {
            return Some(closer);
        }
        let middle = (Float::with_val(SUM_PRECISION, finite(outputs[0], dtype)) + finite(outputs[1], dtype)) / 2u32;
        let side = match &f {
            Value::Within(f) if f.lo.value > middle || (f.lo.open && f.lo.value == middle) => Ordering::Greater,
            Value::Within(f) if f.hi.value < middle || (f.hi.open && f.hi.value == middle) => Ordering::Less,
            Value::Within(f) => f.point()?.partial_cmp(&middle)?,
            _ => f.exact()?.partial_cmp(&middle)?,
        };
        Some(by_side(outputs, side))
    })
}
