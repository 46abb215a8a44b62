//! Programs for one operation on two floats, whose v is decisive. They settle the ties and the exact results that such
//! operations are full of. A ball already finds a product exact.

use super::program::{Real, Tape};
use crate::exact::primitive::binary::{FMOD, REMAINDER};
use crate::exact::primitive::piecewise::FABS;
use crate::exact::{Expr, Op};
use crate::float::pow2;

/// Below this share of the larger operand, the smaller one of a sum counts only by its sign.
const NUDGE: f64 = pow2(-50);
/// The distance of any v from f, relative to v, with room for the screen's own roundings.
const RADIUS: f64 = 2.0 * NUDGE;
/// The bits of a quotient that one step of a rest takes, and the steps for the 277 that a quotient of floats may have.
const STRIDE: i32 = 48;
const STEPS: i32 = 6;

/// v and the radius, if `expr` is an infinity or such an operation. `of` gives the value of an operand.
pub fn decisive<'a>(tape: &'a Tape, expr: &Expr, of: &dyn Fn(&Expr) -> Real<'a>) -> Option<[Real<'a>; 2]> {
    let near = |v: Real<'a>| Some([v, v.abs() * -RADIUS]);
    match expr {
        Expr::Number(number) if number.is_infinite() => Some([number.to_f64(), 0.0].map(|value| tape.number(value))),
        Expr::Neg(a) => decisive(tape, a, of).map(|[v, radius]| [-v, radius]),
        _ if !expr.children().all(is_float) => None,
        Expr::Arith(Op::Add, a, b) => near(sum(of(a), of(b))),
        Expr::Arith(Op::Sub, a, b) => near(sum(of(a), -of(b))),
        // A quotient of floats is a boundary, or 2^-49 from any.
        Expr::Arith(Op::Div, a, b) => near(of(a) / of(b)),
        Expr::Binary(function, a, b) if [FMOD.name, REMAINDER.name].contains(&function.name) => {
            Some([rest(of(a), of(b), function.name == REMAINDER.name), tape.number(0.0)])
        }
        _ => None,
    }
}

/// Whether it is a finite float and not zero, as every variable of a program is.
fn is_float(expr: &Expr) -> bool {
    match expr {
        Expr::Var(_) => true,
        Expr::Number(number) => number.is_normal() && **number == number.to_f32(),
        Expr::Neg(a) => is_float(a),
        _ => expr.argument_of(&FABS).is_some_and(is_float),
    }
}

/// A sum of floats is inexact in f64 only if the smaller is below 2^-28 of the larger, which is then the one boundary
/// within 2^-26 of it. From [`NUDGE`] on, the rounding leaves the sum on its side of that. Below, the nudge is exact.
fn sum<'a>(a: Real<'a>, b: Real<'a>) -> Real<'a> {
    let is_first = a.abs().above(b.abs());
    let (larger, smaller) = (is_first.choose(a, b), is_first.choose(b, a));
    let nudge = larger.abs() * NUDGE;
    larger + smaller.abs().below(nudge).choose(nudge.copysign(smaller), smaller)
}

/// fmod or remainder. Each step takes the nearest multiple of a power of two times 2|b| from what is left, and is exact
/// for the reasons in `src/enclosure/rest.rs`.
fn rest<'a>(a: Real<'a>, b: Real<'a>, is_nearest: bool) -> Real<'a> {
    let reduce = |left: Real<'a>, step: i32| {
        let modulus = b.abs() * pow2(1 + STRIDE * step);
        (-(left / modulus).rint()).mul_add(modulus, left)
    };
    let left = (0..STEPS).rev().fold(a.abs(), reduce);
    let whole = if is_nearest { (left / b.abs()).rint() } else { (left / b.abs()).floor() };
    (-whole).mul_add(b.abs(), left) * a.tape.number(1.0).copysign(a)
}
