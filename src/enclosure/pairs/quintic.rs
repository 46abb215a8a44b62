//! The skim of a box. Over a tile of consecutive values of x, with one y, f follows the quintic through six values of
//! its program, and integers can compare outputs with that. `ptx/source/pairs.cu` and `sift.cuh` have the twins.
//!
//! A tile is t from -1 up to 1. The low 29 bits of a normal float's double are zero, so those of v are its distance from
//! the float below, in **grains** of 2^-29 ulp. The next three bits count floats. So for an output in v's binade and
//! within 4 ulp, the error is the difference of two 32-bit words.

use crate::abi::shared;
use crate::enclosure::{Disc, ROOM, Skim};
use crate::exact::Bracket;
use crate::float::{Dtype, MIN_NORMAL, pow2};

/// The lengths of tiles are the powers of two between these.
pub const SHORTEST: u32 = 32;
pub const LONGEST: u32 = 1024;
pub const TERMS: usize = 6;
/// The nodes, in sixteenths. They are near Chebyshev's, and are inputs in a tile of any length.
pub const NODES: [i32; TERMS] = [-15, -11, -4, 4, 11, 15];
/// Bounds on the sum of the magnitudes of Lagrange's polynomials at any input, on the magnitude of the product of its
/// distances from the nodes, and on the sum of the magnitudes of all [`WEIGHTS`]. A test tries every input.
pub const LEBESGUE: f64 = 3.35;
const NODAL: f64 = 0.06;
pub const WEIGHT: f64 = 81.0;
/// The size of a grain, in ulps.
pub const GRAIN: f64 = pow2(-29);
/// The widest margin, in grains. The error map allows 2^-11 ulp.
pub const MAX_MARGIN: u32 = 1 << 16;

/// Coefficient k of Lagrange's polynomial for node i. Only its last division rounds.
pub const WEIGHTS: [[f64; TERMS]; TERMS] = {
    let (mut weights, mut i) = ([[0.0; TERMS]; TERMS], 0);
    while i < TERMS {
        let (mut product, mut divisor, mut j) = ([1.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1.0, 0);
        while j < TERMS {
            let (node, mut k) = (NODES[j] as f64 / 16.0, TERMS);
            while j != i && k > 0 {
                k -= 1;
                product[k] = if k > 0 { product[k - 1] } else { 0.0 } - node * product[k];
            }
            divisor *= if j == i { 1.0 } else { NODES[i] as f64 / 16.0 - node };
            j += 1;
        }
        let mut k = 0;
        while k < TERMS {
            weights[k][i] = product[k] / divisor;
            k += 1;
        }
        i += 1;
    }
    weights
};

shared! {
    /// f over one tile. At each of its inputs, f and the v of Horner's rule are normal floats in size, and at most
    /// `margin` grains apart. If that is above [`MAX_MARGIN`], nothing is known.
    #[derive(Clone, Copy, Debug)]
    pub struct Quintic {
        pub coefficients: [f64; 6],
        pub margin: u32,
    }
}

/// The place of each node in a tile.
pub fn nodes(length: u32) -> [u32; TERMS] {
    NODES.map(|node| (16 + node) as u32 * (length / 32))
}

/// How far f can be from the quintic through its exact values, if `sixth` bounds its sixth Taylor coefficient.
pub fn remainder(length: u32, sixth: f64) -> f64 {
    NODAL * sixth * f64::from(length / 2).powi(TERMS as i32)
}

impl Quintic {
    /// From what the program says at the nodes. The polynomial is fitted to the values less the third, of which the
    /// largest is d. With u = 2^-53, v is off by at most the sum of these:
    ///
    /// | Source                                                             | Bound                            |
    /// |--------------------------------------------------------------------|----------------------------------|
    /// | the sixth derivative                                               | `remainder`                      |
    /// | the radii of the values                                            | [`LEBESGUE`] times the largest   |
    /// | a difference, a weight, six FMAs to sum them, and five of Horner's | 13 u [`WEIGHT`] d, taken as 16   |
    /// | adding the third value back, and Horner's last FMA                 | 2 u times the largest \|v\|      |
    ///
    /// [`ROOM`] covers the products of those errors, and the roundings of the bound.
    #[inline(always)]
    pub fn through(discs: [Disc; TERMS], remainder: f64) -> Self {
        let differences = discs.map(|disc| disc.v - discs[2].v);
        let mut coefficients =
            WEIGHTS.map(|weights| (0..TERMS).fold(0.0, |sum: f64, i| weights[i].mul_add(differences[i], sum)));
        coefficients[0] += discs[2].v;
        // A value that is NaN or infinite makes `reach` so, which fails the comparisons.
        let largest = |sizes: [f64; TERMS]| sizes.into_iter().fold(0.0, |most: f64, size| most.max(size.abs()));
        let (middle, reach) = (coefficients[0].abs(), coefficients[1..].iter().fold(0.0, |sum, c| sum + c.abs()));
        let rounding = largest(differences).mul_add(pow2(-49) * WEIGHT, (middle + reach) * pow2(-52));
        let radius = ROOM * (largest(discs.map(|disc| disc.radius)).mul_add(LEBESGUE, remainder) + rounding);
        let spread = reach.mul_add(ROOM, radius);
        let (low, high) = (middle - spread, middle + spread);
        let grains = (radius * Dtype::F32.ulps_per_unit(low)).mul_add(1.0 / GRAIN, 1.0);
        let is_known = low > pow2(-126) && high < f64::from(f32::MAX) && grains <= f64::from(MAX_MARGIN);
        Self { coefficients, margin: if is_known { grains as u32 } else { u32::MAX } }
    }

    /// v at an input of a tile.
    #[inline(always)]
    pub fn value(&self, place: u32, length: u32) -> f64 {
        let t = f64::from(place as i32).mul_add(2.0 / f64::from(length), -1.0);
        self.coefficients[..TERMS - 1].iter().rev().fold(self.coefficients[TERMS - 1], |sum, &c| sum.mul_add(t, c))
    }

    /// The figures of the outputs from the `first` place of a tile on. It has them if each is within two steps and in
    /// the binade of v, and v keeps more than the margin from every float and midpoint. Then f has v's r and ulp.
    #[inline(always)]
    pub fn skim(&self, first: u32, length: u32, outputs: &[f32]) -> Option<Skim> {
        let margin = Some(self.margin).filter(|&margin| margin <= MAX_MARGIN)?;
        let (mut most, mut sum, mut squares, mut largest, mut crossed) = (0, 0u32, 0u32, 0, 0);
        let (mut clearance, mut place) = (u32::MAX, first);
        for output in outputs.iter().map(|output| output.to_bits()) {
            let v = self.value(place, length);
            let (low, truncated) = (v.to_bits() as u32, (v.to_bits() >> 29) as u32);
            let steps = output.abs_diff((v as f32).to_bits());
            (most, sum, squares) =
                (steps.max(most), sum.wrapping_add(steps), squares.wrapping_add(steps.wrapping_mul(steps)));
            largest = ((output << 29).wrapping_sub(low) as i32).unsigned_abs().max(largest);
            // The biases of the two exponents differ by an even number.
            crossed |= output ^ truncated;
            clearance = (low << 4).wrapping_add(margin << 4).min(clearance);
            place = place.wrapping_add(1);
        }
        (most <= 2 && crossed & MIN_NORMAL == 0 && clearance > margin << 5).then(|| Skim {
            error: Bracket {
                lo: f64::from(largest.saturating_sub(margin)) * GRAIN,
                hi: f64::from(largest + margin) * GRAIN,
            },
            off: [2 * sum - squares, (squares - sum) / 2],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constants_hold_at_every_input_of_a_tile() {
        let nodes = NODES.map(|node| f64::from(node) / 16.0);
        for t in (0..LONGEST).map(|place| f64::from(place) * 2.0 / f64::from(LONGEST) - 1.0) {
            let lagrange = |i: usize| WEIGHTS.iter().rev().fold(0.0, |sum, weights| sum * t + weights[i]);
            let fifth_power: f64 = (0..TERMS).map(|i| lagrange(i) * nodes[i].powi(5)).sum();
            assert!((fifth_power - t.powi(5)).abs() < 1e-13, "the weights interpolate at {t}");
            assert!((0..TERMS).map(|i| lagrange(i).abs()).sum::<f64>() < LEBESGUE - 1e-9, "{t}");
            assert!(nodes.iter().map(|node| (t - node).abs()).product::<f64>() < NODAL - 1e-9, "{t}");
        }
        assert!(WEIGHTS.as_flattened().iter().map(|weight| weight.abs()).sum::<f64>() < WEIGHT - 1e-9);
    }
}
