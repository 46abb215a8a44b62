//! Functions of one argument with jumps or kinks. None has a series: between jumps each is a constant or a branch.

use rug::{Float, Rational};

use super::Point::Own;
use super::Range::Other;
use super::{UNARY, Unary};
use crate::exact::Parity::{Even, Odd};
use crate::exact::{End, Expr, Interval, Value};

pub(super) const ALL: &[&Unary] = &[&FABS, &FLOOR, &CEIL, &TRUNC, &ROUND, &RINT, &MODF, &LOGB, &FREXP];

pub static FABS: Unary = Unary {
    name: "fabs",
    slope: "x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : nan",
    parity: Some(Even),
    point: Own(|x| Value::Exact(x.clone().abs())),
    branch: |x| x.sign().map(|sign| if sign > 0.0 { Expr::X } else { -Expr::X }),
    range: Other(|x| x.abs().into()),
    ..UNARY
};

pub static FLOOR: Unary = Unary {
    name: "floor",
    slope: "0",
    point: Own(|x| Value::Exact(x.clone().floor())),
    range: Other(|x| stairs(x, &FLOOR)),
    rational: Some(Rational::floor),
    ..UNARY
};

pub static CEIL: Unary = Unary {
    name: "ceil",
    slope: "0",
    point: Own(|x| Value::Exact(x.clone().ceil())),
    range: Other(|x| stairs(x, &CEIL)),
    rational: Some(Rational::ceil),
    ..UNARY
};

pub static TRUNC: Unary = Unary {
    name: "trunc",
    slope: "0",
    point: Own(|x| Value::Exact(x.clone().trunc())),
    range: Other(|x| stairs(x, &TRUNC)),
    rational: Some(Rational::trunc),
    ..ODD
};

pub static ROUND: Unary = Unary {
    name: "round",
    slope: "0",
    point: Own(|x| Value::Exact(x.clone().round())),
    range: Other(|x| stairs(x, &ROUND)),
    rational: Some(Rational::round),
    ..ODD
};

pub static RINT: Unary = Unary {
    name: "rint",
    slope: "0",
    point: Own(|x| Value::Exact(x.clone().round_even())),
    range: Other(|x| stairs(x, &RINT)),
    rational: Some(round_even),
    ..ODD
};

pub(super) fn round_even(x: Rational) -> Rational {
    // At a tie, the even neighbour is twice the integer that is nearest to x / 2.
    if *x.denom() == 2 { (x / 2u32).round() * 2u32 } else { x.round() }
}

const ODD: Unary = Unary { parity: Some(Odd), range: Other(|_| Value::Unknown), ..UNARY };

/// The fractional part that C's modf returns.
pub static MODF: Unary = Unary {
    name: "modf",
    slope: "1",
    point: Own(|x| Value::Exact(if x.is_infinite() { Float::new(x.prec()) } else { x.clone().fract() }.copysign(x))),
    branch: |x| Some(Expr::X - stairs(x, &TRUNC).exact()?.clone()),
    rational: Some(Rational::rem_trunc),
    ..ODD
};

static LOGB: Unary = Unary {
    name: "logb",
    slope: "0",
    parity: Some(Even),
    point: Own(|x| match x.get_exp() {
        Some(exponent) => Value::of(x.prec(), exponent - 1),
        None => Value::Exact(x.clone().abs().ln()),
    }),
    range: Other(|x| exponent(x).map_or(Value::Unknown, |exponent| Value::of(x.precision(), exponent - 1))),
    ..UNARY
};

/// The fraction that C's frexp returns.
static FREXP: Unary = Unary {
    name: "frexp",
    slope: "exp2(-1 - logb(x))",
    point: Own(|x| Value::Exact(x.clone() >> x.get_exp().unwrap_or(0))),
    branch: |x| Some(Expr::X * (Float::with_val(2, 1) >> exponent(x)?)),
    ..ODD
};

/// MPFR's exponent of every member, if they share one.
fn exponent(x: &Interval) -> Option<i32> {
    x.sign()?;
    let Interval { lo, mut hi } = x.abs();
    if hi.open && hi.value.is_finite() {
        hi.value.next_down();
    }
    lo.value.get_exp().filter(|&exponent| hi.value.get_exp() == Some(exponent))
}

/// The image of `x` under a rounding to integers, which never decreases and jumps only at multiples of 1/2.
fn stairs(x: &Interval, function: &Unary) -> Value {
    // An open end moves inward by less than 1/2, to a point that needs a further bit, so it passes no jump.
    let image = |end: &End, inward: fn(&mut Float)| {
        let mut at = Float::with_val(x.precision() + 2, &end.value);
        if end.open && at.is_finite() && at.get_exp().is_none_or(|exponent| exponent < x.precision() as i32) {
            inward(&mut at);
        }
        let value = Float::with_val(x.precision(), function.at(&at).exact().expect("roundings are exact"));
        End { open: value.is_infinite(), value }
    };
    let image = Interval { lo: image(&x.lo, Float::next_up), hi: image(&x.hi, Float::next_down) };
    match x.sign() {
        Some(sign) if image.is_zero() => Value::of(x.precision(), 0f64.copysign(sign)),
        _ => image.into(),
    }
}
