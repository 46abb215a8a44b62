//! Decisive pieces, where f is a constant, a multiple of x or a quotient of floats, or too close to one for f64.
//!
//! Every float, every midpoint between floats and every power of two has at most 25 significant bits. Call those
//! numbers boundaries. If v lies between the same two boundaries as f, it decides everything that f does.

use rug::Float;

use super::{Form, Piece, range_of, step_of};
use crate::exact::primitive::binary::POW;
use crate::exact::primitive::elementary::SQRT;
use crate::exact::{Expr, Interval, Op, Value};
use crate::float::{Span, pow2};

/// The largest relative distance of f from its exact part. Polynomials resolve anything larger.
const MAX_EXCESS: f64 = pow2(-47);
/// The relative distance of v from the exact part: four times what two roundings of 2^-53 can take back.
const NUDGE: f64 = pow2(-50);
/// Below this, f is under 2^-25 ulp, and only its sign matters.
pub const NEGLIGIBLE: f64 = pow2(-174);

/// A constant piece, from the values of f over `span`.
pub fn constant(span: Span, value: &Value) -> Option<Piece> {
    let piece =
        |v: f64, radius| Piece::new(span, Form::Polynomial).with_polynomial(0, &[v]).with_radius(radius).deciding();
    if let Some(exact) = value.exact().filter(|exact| !exact.is_normal()) {
        return Some(piece(exact.to_f64(), [0.0; 3]));
    }
    let f = value.interval()?;
    let (sign, magnitude) = (f.sign()?, f.abs());
    if magnitude.is_below(NEGLIGIBLE) {
        Some(piece(sign * NEGLIGIBLE / 2.0, [NEGLIGIBLE / 2.0, 0.0, 0.0]))
    } else if magnitude.is_within(pow2(128), f64::INFINITY) {
        Some(piece(sign * pow2(129), [0.0, 1.0, 0.0]))
    } else {
        let near = Near::find(&f, 25)?;
        Some(piece(near.nudged(), near.radius()))
    }
}

/// A piece for f(x) = s x, from the values of s over `span`.
///
/// The exact part of s has 20 bits, so its product with x has 44, and no other boundary is within 2^-44 of it.
pub fn multiple(span: Span, slope: &Interval) -> Option<Piece> {
    let near = Near::find(slope, 20)?;
    // Both terms have the sign of v, so rounding the first and then their sum moves v by under 2^-52 (1 + 2^-53) of it.
    let coefficients = [near.nudged() * f64::from(f32::from_bits(span.first)), near.nudged() * step_of(span)];
    let piece = Piece::new(span, Form::Polynomial).with_polynomial(0, &coefficients).with_radius(near.radius());
    let proportional = near.exact.abs() == crate::float::binade(near.exact);
    Some(Piece { proportional, excess: near.excess, ..piece.deciding() })
}

/// A piece for a quotient of two floats, each x or a constant.
///
/// If a / b is not the boundary m, then a - m b is a multiple of the last place of a product of 49 bits. So a / b
/// is at least 2^-49 from m, relatively, and rounding it to f64 crosses no boundary.
pub fn quotient(span: Span, expr: &Expr) -> Option<Piece> {
    let Expr::Arith(Op::Div, a, b) = expr else { return None };
    let piece =
        Piece::new(span, Form::Quotient).with_polynomial(0, &operand(span, a)?).with_polynomial(1, &operand(span, b)?);
    Some(piece.with_radius([0.0, pow2(-53), 0.0]).deciding())
}

/// The exact polynomial from the span's first input, if `expr` is x or a finite float other than zero.
pub fn operand(span: Span, expr: &Expr) -> Option<Vec<f64>> {
    match expr {
        Expr::Var(_) => Some(vec![f32::from_bits(span.first).into(), step_of(span)]),
        _ => expr.number().filter(|n| n.is_normal() && **n == n.to_f32()).map(|number| vec![number.to_f64()]),
    }
}

/// A piece from the leading power of |x| in f, if that is 0 or 1.
pub fn leading(span: Span, expr: &Expr, precision: u32) -> Option<Piece> {
    if !matches!(expr, Expr::Var(_) | Expr::Neg(_) | Expr::Arith(..)) && expr.argument_of(&SQRT).is_none() {
        return None;
    }
    let x = range_of(span, precision);
    match factor_out(expr, &x)? {
        (0.0, factor) => constant(span, &factor),
        (1.0, factor) => multiple(span, &factor.into_interval()?.times(x.sign()?)),
        _ => None,
    }
}

/// A power p, and the values of f / |x|^p over `x`. With the leading power taken out, the rest shows which side of
/// its limit it is on: x / (1 + x) becomes 1 / (1/x + 1).
fn factor_out(expr: &Expr, x: &Interval) -> Option<(f64, Value)> {
    let precision = x.precision();
    let raised = |value: &Value, power: f64| POW.value(value, &Value::of(precision, power), precision);
    let (power, factor) = match expr {
        Expr::Var(_) => (1.0, Value::of(precision, x.sign()?)),
        Expr::Neg(a) => factor_out(a, x).map(|(power, factor)| (power, factor.negated()))?,
        Expr::Arith(op, a, b) => match (op, factor_out(a, x)?, factor_out(b, x)?) {
            (Op::Mul, (p, a), (q, b)) => (p + q, a.apply(*op, &b)),
            (Op::Div, (p, a), (q, b)) => (p - q, a.apply(*op, &b)),
            (_, (p, a), (q, b)) => {
                let rescaled = |factor: &Value, power| factor.apply(Op::Mul, &raised(&Value::Within(x.abs()), power));
                let (smaller, size) =
                    (rescaled(&b, q - p), |value: &Value| value.interval().map(|range| range.magnitude_up()));
                if size(&smaller)? <= size(&a)? {
                    (p, a.apply(*op, &smaller))
                } else {
                    (q, rescaled(&a, p - q).apply(*op, &b))
                }
            }
        },
        Expr::Unary(function, a) if function.name == SQRT.name => {
            factor_out(a, x).map(|(power, factor)| (power / 2.0, SQRT.value(&factor)))?
        }
        Expr::Binary(function, a, n) if function.name == POW.name && n.is_number(2.0) => {
            factor_out(a, x).map(|(power, factor)| (2.0 * power, raised(&factor, 2.0)))?
        }
        _ => (0.0, expr.eval(&[Value::Within(x.clone())], precision)),
    };
    // The powers are sums of few halves, and so exact, as long as they stay of this size.
    (power.abs() < 1024.0 && (power * 1024.0).fract() == 0.0).then_some((power, factor))
}

/// An interval that is one short number, or lies just to one side of it.
struct Near {
    exact: f64,
    /// 1 if the members are larger in magnitude, -1 if smaller, 0 if equal.
    side: f64,
    /// A bound on the members' relative distance.
    excess: f64,
}

impl Near {
    fn find(interval: &Interval, bits: u32) -> Option<Self> {
        let exact = Float::with_val(bits, &interval.lo.value).to_f64();
        (pow2(-300)..pow2(300)).contains(&exact.abs()).then_some(())?;
        let offset = interval.plus(-exact).over(&interval.lift(exact))?;
        let side = if offset.is_zero() { 0.0 } else { offset.sign()? };
        let excess = offset.magnitude_up();
        (excess <= MAX_EXCESS).then_some(Self { exact, side, excess })
    }

    /// The stand-in: on the members' side of the exact number. It is off by at most 2^-53 of itself.
    fn nudged(&self) -> f64 {
        self.exact * (1.0 + self.side * NUDGE)
    }

    /// The stand-in's three roundings leave it between 5/8 and 11/8 of [`NUDGE`] from the exact part, on f's side.
    fn radius(&self) -> [f64; 3] {
        [0.0, self.side.abs() * self.excess.max(2.0 * NUDGE), 0.0]
    }
}
