//! The quick look: the ulp errors of many ordinary outputs at once, in 32-bit arithmetic. It gives up on anything
//! else, and `Piece::estimate` takes over. `ptx/source/screen.cu` has its twin.
//!
//! Let v lie in the binade of 2^e, well inside the normal floats, and let n be the float nearest to v. The low 29 bits
//! of v, moved to the top of an i32 called `rest`, give |v| = |n| + `rest` 2^(e-55) exactly, unless v is a tie.
//! So v is clear of every boundary if `rest` is further from 0 and from 2^31 than the radius is in those units.

use super::block::Peaks;
use crate::enclosure::{Piece, ROOM, TILE};
use crate::exact::Bracket;
use crate::float::{Dtype, INFINITY, MIN_NORMAL, Rounding, Rules, SIGN, pow2};

/// The relative error of the computed |y - v| / 2^e, which is a - b with a = +-(y - n) / 2^e and b = `rest` 2^-55.
///
/// | Rounding, by 2^-24 of the value | Share of \|a - b\|                                                   |
/// |---------------------------------|----------------------------------------------------------------------|
/// | of b                            | at most 2^-24, since n is nearest: \|b\| <= \|a - b\|                |
/// | of a                            | none if \|a\| < 1/2; else 2^-24 (1 + 2^-22), and b's is under 2^-46  |
/// | of a - b                        | 2^-24                                                                |
///
/// The factor `ROOM` covers the second-order terms and the roundings of the bounds themselves.
pub const SLACK: f64 = ROOM * pow2(-23);

/// The largest radius, in ulps, that may be charged to a whole tile: well below the tolerance of the error map.
pub const MAX_RADIUS: f64 = pow2(-13);

/// 2^-e has the bits of this, less those of 2^e.
const RECIPROCAL: u32 = 0x7f00_0000;

/// Room for each v's n and `rest`.
pub type Parts = ([f32; TILE], [i32; TILE]);

/// `rounding` is that of `rules`, as a constant.
#[inline(always)]
pub fn peaks(
    rounding: Rounding,
    rules: Rules,
    piece: &Piece,
    values: &[f64],
    outputs: &[f32],
    all_steps: &mut [u32],
    parts: &mut Parts,
) -> Option<Peaks> {
    // A separate loop takes v apart, so that the main one has only 32-bit lanes, and twice as many.
    let (nearests, rests) = parts;
    for ((&v, nearest), rest) in values.iter().zip(&mut *nearests).zip(&mut *rests) {
        (*nearest, *rest) = (v as f32, (v.to_bits() as i32) << 3);
    }
    let truncated = |nearest: f32, rest: i32| nearest.to_bits().wrapping_add_signed(rest >> 31);
    let rounded = |nearest: f32, rest: i32| {
        let outward =
            (rest != 0) & (rounding == if nearest.is_sign_negative() { Rounding::Down } else { Rounding::Up });
        if rounding == Rounding::Nearest {
            nearest.to_bits()
        } else {
            truncated(nearest, rest).wrapping_add(outward.into())
        }
    };

    // A decisive v may be a float. Any other must keep clear of floats as well as of ties.
    let shift = u32::from(!piece.decisive);
    let (mut lowest, mut highest, mut clearance) = (u32::MAX, 0, u32::MAX);
    let (mut error, mut most, mut right) = (0, 0, 0u32);
    for (((&nearest, &rest), &y), off) in nearests.iter().zip(&*rests).zip(outputs).zip(&mut *all_steps) {
        (lowest, highest) = (lowest.min(nearest.to_bits() & !SIGN), highest.max(nearest.to_bits() & !SIGN));
        clearance = clearance.min(((rest ^ i32::MIN) << shift).unsigned_abs());
        let inverse = f32::from_bits(RECIPROCAL.wrapping_sub(truncated(nearest, rest) & (SIGN | INFINITY)));
        let difference = (rest as f32).mul_add(-pow2(-55) as f32, y.mul_add(inverse, -(nearest * inverse)));
        error = error.max(difference.to_bits() & !SIGN);
        *off = (y.to_bits().wrapping_sub(rounded(nearest, rest)) as i32).unsigned_abs();
        (most, right) = (most.max(*off), right.wrapping_add(u32::from(*off == 0)));
    }

    // A y that is not finite, or too large for the scaling, makes `error` infinite or NaN. A zero makes it at least 1,
    // and may be a flushed one.
    let too_large = if rules.flush { 1f32.to_bits() } else { INFINITY };
    if lowest <= 2 * MIN_NORMAL || highest >= RECIPROCAL || error >= too_large {
        return None;
    }
    // Every |v| is in the binade of `low` or above, and at most twice `high`, so this bounds the radius in ulps.
    let [low, high] = [(lowest - 1) & INFINITY, highest].map(|bits| f64::from(f32::from_bits(bits)));
    let radius = (piece.radius[0] / low + 2.0 * piece.radius[1] + 4.0 * high * piece.radius[2]) * (ROOM * pow2(23));
    let is_clear = radius <= MAX_RADIUS && f64::from(clearance) > if piece.decisive { 0.0 } else { radius * pow2(33) };
    if !is_clear {
        return None;
    }

    // The difference of the bits is the steps, unless the signs differ, and then it is at least this large.
    if most >= MIN_NORMAL {
        for (((&nearest, &rest), &y), off) in nearests.iter().zip(&*rests).zip(outputs).zip(&mut *all_steps) {
            *off = Dtype::F32.steps(y, f32::from_bits(rounded(nearest, rest)));
        }
        most = all_steps.iter().fold(0, |most, &off| most.max(off));
    }
    let error = f64::from(f32::from_bits(error)) * pow2(23);
    let error = Bracket { lo: error * (1.0 - SLACK) - radius, hi: error * (1.0 + SLACK) + radius };
    Some(Peaks { error: Some(error), steps: most, off: outputs.len() as u32 - right, nans: 0, mismatches: [0; 3] })
}
