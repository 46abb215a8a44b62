//! Exact pieces for fmod and remainder of two floats, each x or a constant, however large their quotient is.
//!
//! Let a and b be the magnitudes of the operands. The dividend is scaled down until a / b is at most 2^48. Each step
//! subtracts about the nearest multiple of 2b, and scales what is left up by 2^48, so that at the end it differs from
//! a by a multiple of 2b. That keeps the parity of the quotient, which decides the ties of remainder.
//!
//! A step is exact. Its multiple is within 1/2 + 2^-5 of the true quotient, so it leaves less than 1.1 b. Until a step
//! first subtracts something, the dividend has 24 bits. From then on it is a multiple of a power of two above 2^-26 b.
//! So the last quotient, of what is left by b, is a multiple of 1/2 or 2^-27 from any, and rounds as the exact one does.

use super::flat::operand;
use super::{Form, Piece, range_of};
use crate::exact::Expr;
use crate::exact::primitive::binary::{FMOD, REMAINDER};
use crate::float::{Span, pow2};

/// What each step but the first scales by.
const STRIDE: f64 = pow2(48);
/// Adding this rounds a number below 2^51 to an integer.
const ROUNDER: f64 = 1.5 * pow2(52);

pub fn piece(span: Span, expr: &Expr) -> Option<Piece> {
    let Expr::Binary(function, a, b) = expr else { return None };
    let nearest = [FMOD.name, REMAINDER.name].iter().position(|name| *name == function.name)?;
    let (lines, x) = ([operand(span, a)?, operand(span, b)?], range_of(span, 53).abs());
    let size = |operand: &Expr, end: f64| operand.number().map_or(end, |number| number.to_f64().abs());
    let (mut steps, mut scale) = (1, 1.0);
    while size(a, x.upper()) * scale > size(b, x.lower()) * STRIDE {
        (steps, scale) = (steps + 1, scale / STRIDE);
    }
    let magnitude = |line: &[f64], scale: f64| line.iter().map(|c| c * scale.copysign(line[0])).collect::<Vec<_>>();
    let piece = Piece { table: [steps, nearest as u32, 0], ..Piece::new(span, Form::Rest) }
        .with_polynomial(0, &magnitude(&lines[0], scale))
        .with_polynomial(1, &magnitude(&lines[1], 1.0))
        .with_polynomial(2, &[lines[0][0].signum()]);
    Some(piece.deciding())
}

impl Piece {
    /// Writes v, where `t` gives each input's distance from the centre. `ptx/source/piece.cuh` has its twin.
    #[inline(always)]
    pub(super) fn rests<const N: usize>(&self, t: impl Fn(usize) -> f64, v: &mut [f64; N], inverse: &mut [f64; N]) {
        let ([steps, nearest, _], divisor) = (self.table, |i: usize| self.line(1, t(i)));
        (0..N).for_each(|i| (v[i], inverse[i]) = (self.line(0, t(i)) / STRIDE, 0.5 / divisor(i)));
        for _ in 0..steps {
            for i in 0..N {
                let dividend = v[i] * STRIDE;
                v[i] = (dividend.mul_add(inverse[i], ROUNDER) - ROUNDER).mul_add(-2.0 * divisor(i), dividend);
            }
        }
        for (i, v) in v.iter_mut().enumerate() {
            let quotient = *v / divisor(i);
            let whole = if nearest == 1 { quotient.round_ties_even() } else { quotient.floor() };
            *v = whole.mul_add(-divisor(i), *v) * self.coefficients[2][0];
        }
    }
}
