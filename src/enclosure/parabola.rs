//! The skim: over a tile of 256 consecutive inputs, a smooth f is a parabola to about 2^-22 ulp, and f32
//! arithmetic can compare outputs with it. `ptx/source/skim.cu` is its twin.
//!
//! Let f keep one sign and one binade of normal floats over the tile, and measure it in its ulps. An output in that
//! binade, or at its upper end, is then an integer. So its difference e from f is its error, and |e| rounded to an
//! integer is its steps. The skim gives up on any other tile, and the screen takes over.

use super::{Form, Piece};
use crate::exact::Bracket;
use crate::float::{MIN_NORMAL, Metric, Rounding, Rules, binade, pow2};

/// The inputs of a tile are j = -128 to 127 from its centre.
pub const TILE: usize = 256;
const REACH: f64 = (TILE / 2) as f64;

/// The factor that covers second-order terms, and the roundings of the bounds themselves.
pub const ROOM: f64 = 1.01;
/// With a wider doubt, too few blocks would keep clear of ties.
pub const MAX_DOUBT: f64 = pow2(-18);
/// Adding this to a small f32 rounds it to an integer, which is then its low bits.
const ROUNDER: f32 = pow2(23) as f32;

/// |f| in ulps over a tile: the float `base`, plus `slope` j, plus the small parabola `rest` in j.
#[derive(Clone, Copy, Debug)]
pub struct Parabola {
    /// The bits of the float at which f's binade starts.
    start: u32,
    base: u32,
    slope: f32,
    rest: [f32; 3],
    /// The part of [`Parabola::doubt`] that does not depend on the output.
    doubt: f64,
}

/// The figures of some outputs, none of which is more than two steps off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Skim {
    /// Bounds on the largest error in ulps.
    pub error: Bracket,
    /// How many are one step off, and how many two.
    pub off: [u32; 2],
}

impl Skim {
    pub fn misrounded(&self) -> u32 {
        self.off[0] + self.off[1]
    }

    /// The most steps.
    pub fn steps(&self) -> u32 {
        if self.off[1] > 0 { 2 } else { self.off[0].min(1) }
    }
}

impl Piece {
    /// A bound on the distance between v and the f64 parabola of any tile in the piece, or infinity if there is none.
    /// An exact piece has none, since the screen knows its errors exactly and resolves its ties.
    pub(super) fn find_parabola_error(&self) -> f64 {
        let ends = [self.first, self.last].map(|input| f64::from(input.wrapping_sub(self.centre) as i32));
        ROOM * match self.form {
            // At most k + 1 FMAs round c_k on its way to v, and as many on its way to each term of the parabola.
            // The rest of Taylor's series is j^3 times a sixth of a third derivative.
            Form::Polynomial if !self.is_exact() => {
                let far = ends[0].abs().max(ends[1].abs()) + 1.0;
                let share =
                    |k: f64| 2.0 * (k + 1.0) * pow2(-53) + k * (k - 1.0) * (k - 2.0) / 6.0 * (REACH / far).powi(3);
                self.polynomial(0).iter().zip(0..).map(|(c, k)| c.abs() * far.powi(k) * share(k.into())).sum()
            }
            // With a constant divisor the quotient is a line. For c / x, the rest is f (j step / x)^3. The roundings
            // of v and the parabola stay below 2^-50 f, as long as that rest leaves the tile a parabola at all.
            Form::Quotient => {
                let [a, b] = [0, 1].map(|side| ends.map(|t| self.line(side, t).abs()));
                let pace = REACH * self.coefficients[1][1].abs() / b[0].min(b[1]);
                (a[0] / b[0]).max(a[1] / b[1]) * (pow2(-50) + pace.powi(3))
            }
            _ => f64::INFINITY,
        }
    }

    /// Whether a skim may succeed in this piece.
    pub fn skims(&self, rules: Rules) -> bool {
        let is_usual = rules.rounding == Rounding::Nearest && rules.metric == Metric::Ulp && rules.gives_floats();
        self.parabola_error < f64::INFINITY && is_usual
    }

    /// The value, the slope and half the curvature at `t`.
    #[inline(always)]
    fn taylor(&self, t: f64) -> [f64; 3] {
        if self.form == Form::Quotient {
            let (inverse, [a1, b1]) = (1.0 / self.line(1, t), [0, 1].map(|side| self.coefficients[side][1]));
            let value = self.line(0, t) * inverse;
            let slope = value.mul_add(-b1, a1) * inverse;
            return [value, slope, slope * (-b1 * inverse)];
        }
        let step = |[p, q, r]: [f64; 3], &c: &f64| [p.mul_add(t, c), q.mul_add(t, p), r.mul_add(t, q)];
        self.polynomial(0).iter().rev().fold([0.0; 3], step)
    }

    /// The parabola of the tile from `first`, which lies within the piece, if f certainly keeps to one binade.
    #[inline(always)]
    pub fn parabola(&self, first: u32) -> Option<Parabola> {
        let terms = self.taylor(f64::from(first.wrapping_sub(self.centre) as i32) + REACH);
        let unit = binade(terms[0].abs());
        let scale = pow2(23) / unit;
        let [middle, slope, curve] = terms.map(|term| term * scale.copysign(terms[0]));
        // The last term is for the screen's rounding of |v| and the radius, so that it has no close call in such a tile.
        let distance = (self.radius_at(2.0 * unit) + self.parabola_error).mul_add(scale, pow2(-29));
        let spread = ROOM * (distance + REACH * slope.abs() + REACH * REACH * curve.abs());
        let is_inside = (pow2(-126)..pow2(127)).contains(&unit) && (middle - pow2(23)).min(pow2(24) - middle) > spread;

        // With S = 128 |rest[1]| + 128^2 |rest[2]|, and in units of 2^-24, the f32 roundings are at most:
        //
        // | Of                        | Error         |
        // |---------------------------|---------------|
        // | rest[0], which is <= 1/2  | 1/4           |
        // | rest[1] and rest[2]       | S             |
        // | the two FMAs of `rest`    | S + (1/2 + S) |
        // | the FMA with `slope`      | |e| + 1/2 + S |
        // | the difference, e         | |e|           |
        let whole = middle.round_ties_even();
        let rest = [middle - whole, slope - f64::from(slope as f32), curve].map(|term| term as f32);
        let size = REACH * f64::from(rest[1].abs()) + REACH * REACH * f64::from(rest[2].abs());
        let doubt = ROOM * (distance + pow2(-24) * (1.25 + 4.0 * size));
        (is_inside && doubt < MAX_DOUBT).then(|| {
            let start = (unit.copysign(terms[0]) as f32).to_bits();
            Parabola { start, base: start + (whole as u32 - MIN_NORMAL), slope: slope as f32, rest, doubt }
        })
    }
}

impl Parabola {
    /// e, for the output with these bits at `j`.
    #[inline(always)]
    fn difference(&self, output: u32, j: f32) -> f32 {
        let linear = (-self.slope).mul_add(j, output.wrapping_sub(self.base) as i32 as f32);
        linear - self.rest[2].mul_add(j, self.rest[1]).mul_add(j, self.rest[0])
    }

    /// A bound on the error of a computed e that is at most this large.
    #[inline(always)]
    fn doubt(&self, largest: f32) -> f64 {
        self.doubt + ROOM * pow2(-23) * f64::from(largest)
    }

    /// What the skim takes f to be at this `place` of the tile, where it is about `v`, and the radius. For the audit.
    pub fn view(&self, place: usize, v: f64) -> (f64, f64) {
        let (output, ulp) = (v as f32, f64::from(f32::from_bits(self.start)) * pow2(-23));
        let e = self.difference(output.to_bits(), place as f32 - REACH as f32);
        // The subtraction rounds by at most 2^-29 ulp.
        (f64::from(output) - f64::from(e) * ulp, (self.doubt(e.abs()) + pow2(-29)) * ulp.abs())
    }

    /// The figures of the tile's outputs, if all are in the binade, within two steps, and clear of ties.
    #[inline(always)]
    pub fn skim(&self, outputs: &[f32; TILE]) -> Option<Skim> {
        // The maxima are of the bits of magnitudes. The low bits of the sums count the steps and their squares.
        let (mut furthest, mut largest, mut fraction, mut sum, mut squares) = (0, 0, 0, 0u32, 0u32);
        for (output, j) in outputs.iter().map(|output| output.to_bits()).zip(-(REACH as i32)..) {
            let error = self.difference(output, j as f32).abs();
            let rounded = error + ROUNDER;
            furthest = output.wrapping_sub(self.start).max(furthest);
            largest = error.to_bits().max(largest);
            fraction = (error - (rounded - ROUNDER)).abs().to_bits().max(fraction);
            sum = sum.wrapping_add(rounded.to_bits());
            squares = squares.wrapping_add(rounded.to_bits().wrapping_mul(rounded.to_bits()));
        }
        let (largest, [sum, squares]) = (f32::from_bits(largest), [sum, squares].map(|total| total & 0xffff));
        let doubt = self.doubt(largest);
        (furthest <= MIN_NORMAL && largest < 2.5 && f64::from(f32::from_bits(fraction)) + doubt < 0.5).then(|| Skim {
            error: Bracket { lo: (f64::from(largest) - doubt).max(0.0), hi: f64::from(largest) + doubt },
            off: [2 * sum - squares, (squares - sum) / 2],
        })
    }
}
