//! The quick look at 16-bit outputs that are rounded to nearest, beside the results of a program. It gives up on a
//! close call, a mismatch or an output that may be flushed, and `Piece::estimate` takes over.

use super::block::Peaks;
use crate::enclosure::{Disc, Piece};
use crate::exact::Bracket;
use crate::float::{Comparison, Dtype, Mismatch, Rules, canonical};

/// `steps` holds the bits of each r before it gets their steps.
#[inline(always)]
pub fn peaks(dtype: Dtype, piece: &Piece, results: [&[f64]; 2], outputs: &[f32], steps: &mut [u32]) -> Option<Peaks> {
    let error = round_all(dtype, piece, results, outputs, steps)?;
    let mut peaks = Peaks { error, steps: 0, off: 0, nans: 0, mismatches: [0; 3] };
    let mut differs = 0;
    for (&y, &rounded) in outputs.iter().zip(&*steps) {
        differs |= canonical(y) ^ canonical(f32::from_bits(rounded));
        peaks.nans = peaks.nans.wrapping_add(y.is_nan().into());
    }
    if differs == 0 {
        steps.fill(0);
        return Some(peaks);
    }

    let (rules, mut is_unusual) = (Rules { dtypes: dtype.into(), ..Rules::default() }, false);
    for (&y, steps) in outputs.iter().zip(steps) {
        let comparison = Comparison::new(y, f32::from_bits(*steps), 0.0, rules);
        *steps = comparison.steps();
        (peaks.steps, peaks.off) = (peaks.steps.max(*steps), peaks.off.wrapping_add((*steps != 0).into()));
        is_unusual |= comparison.is(Mismatch::Nan) | comparison.is(Mismatch::Infinity);
        is_unusual |= comparison.is(Mismatch::ZeroSign) | ((y == 0.0) & (*steps != 0)) | !dtype.holds(y);
    }
    (!is_unusual).then_some(peaks)
}

/// Writes the bits of each r, and bounds the largest error where r is finite. Gives nothing if there is a close call.
///
/// Everything is scaled to ulps of v, which is exact, so that the values of v's binade are integers. If v keeps twice
/// its radius R from zero and from every tie, f has its r. Beside a wrong output it must keep as far from every value,
/// and then f has its binade. A right output with the binade in doubt is within R of v, so its error is at most 4 R:
/// f's ulp is at least half of v's. An exact or a decisive v needs no distance.
///
/// A revisit takes the close calls of `Piece::estimate` as settled, so this must give up on each of them. That is why a
/// tiny v must also keep clear of every power of two.
#[inline(always)]
fn round_all(
    dtype: Dtype,
    piece: &Piece,
    [values, radii]: [&[f64]; 2],
    outputs: &[f32],
    all_rounded: &mut [u32],
) -> Option<Option<Bracket>> {
    // Numbers that are not negative are in the order of their bits, and -1 is below all of those.
    let (mut error, mut reach, mut close) = (-1i64, -1i64, 0u64);
    for (((&v, &radius), &y), rounded) in values.iter().zip(radii).zip(outputs).zip(all_rounded) {
        let Disc { v, radius } = piece.signed(v, radius);
        let scale = dtype.ulps_per_unit(v.abs());
        let (least, greatest) = (v.abs() - radius, v.abs() + radius);
        let straddles = ((least.to_bits() ^ greatest.to_bits()) >> 52 != 0) & (least <= f64::from(dtype.min_normal()));
        let (place, radius) = (v * scale, radius * scale);
        let nearest = place.round_ties_even();
        let (rest, distance) = ((place - nearest).abs(), (f64::from(y) * scale - place).abs());
        let to_boundary = lesser(0.5 - rest, if distance < 0.5 { place.abs() } else { rest });
        close = close.wrapping_add(((radius > 0.0) & ((to_boundary <= 2.0 * radius) | straddles)).into());

        let value = nearest * dtype.ulp(v.abs());
        let is_finite = value.abs() <= f64::from(dtype.largest());
        *rounded = (if is_finite { value } else { v * f64::INFINITY } as f32).to_bits();
        let key = |number: f64| number.to_bits() as i64 | -i64::from(!is_finite);
        (error, reach) = (error.max(key(distance)), reach.max(key(radius.abs())));
    }
    let bounds = |[error, reach]: [f64; 2]| Bracket { lo: error - reach, hi: (error + reach).max(4.0 * reach) };
    (close == 0).then(|| (error >= 0).then(|| bounds([error, reach].map(|bits| f64::from_bits(bits as u64)))))
}

/// `f64::min`, without its steps for a NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
