//! Functions of two arguments. In a branch, x and y stand for the first and the second.

use rug::ops::Pow;
use rug::{Float, Rational};

use super::elementary::{EXP, LOG, SQRT};
use super::piecewise::{CEIL, FABS, FLOOR, RINT, TRUNC, round_even};
use super::trig::ATAN;
use super::{BINARY, Binary, INF, Unary, monotone, precision_of};
use crate::exact::{Expr, Interval, Op, Series, Value, rational};
use crate::float::pow2;

pub(super) const ALL: &[&Binary] =
    &[&POW, &ATAN2, &HYPOT, &FMIN, &FMAX, &FDIM, &COPYSIGN, &FMOD, &REMAINDER, &NEXTAFTER];

pub static POW: Binary = Binary {
    name: "pow",
    slopes: ["y == 0 ? 0 : y * x^(y - 1)", "x^y * log(x)"],
    point: |a, b| Value::of(a.prec(), a.pow(b)),
    branch: |_, b| b.exact().filter(|b| **b == 1).map(|_| Expr::X),
    range: |a, b| match (a, b) {
        (Value::Within(a), Value::Exact(b)) => pow_of_base(a, b),
        (_, Value::Within(b)) => pow_of_exponent(a, b),
        _ => None,
    },
    series: pow_series,
    rational: Some(integer_power),
    ..BINARY
};

fn integer_power(a: &Rational, b: &Rational) -> Option<Rational> {
    let exponent = b.numer().to_i32().filter(|_| b.is_integer())?;
    let bits = rational::bits(a).saturating_mul(exponent.unsigned_abs());
    (bits <= rational::MAX_BITS).then(|| a.pow(exponent).into())
}

/// a^b for an exact exponent.
fn pow_of_base(a: &Interval, b: &Float) -> Option<Value> {
    let at = |a: &Float| (POW.point)(a, b);
    let odd = b.is_integer() && !(b.clone() >> 1u32).is_integer();
    if b.is_zero() {
        Some(Value::of(b.prec(), 1))
    } else if !b.is_finite() {
        // The result depends only on the side of 1 that a is on, or |a| if b is infinite.
        let side = if b.is_nan() { a.plus(-1.0) } else { a.abs().plus(-1.0) }.sign()?;
        Some(at(&Float::with_val(b.prec(), 1.0 + side / 2.0)))
    } else if !b.is_integer() && !a.is_within(0.0, INF) {
        a.is_below(0.0).then(|| Value::nan(b.prec()))
    } else if odd {
        (*b > 0 || a.sign().is_some()).then(|| monotone(a, *b > 0, at).into())
    } else {
        Some(monotone(&a.abs(), *b > 0, at).into())
    }
}

/// a^b for an exponent in an interval.
fn pow_of_exponent(a: &Value, b: &Interval) -> Option<Value> {
    let precision = b.precision();
    if b.is_zero() || a.exact().is_some_and(|a| *a == 1) {
        return Some(Value::of(precision, 1));
    }
    if a.is_nan() {
        return b.sign().map(|_| a.clone());
    }
    let magnitude = || EXP.value(&LOG.value(&FABS.value(a)).apply(Op::Mul, &Value::Within(b.clone())));
    if !a.sign_bit()? {
        // exp(b log a) is NaN only for b = 0, where `apply` gives no value.
        return Some(magnitude());
    }
    let holds_no_integer = CEIL.on(b)?.lo.value > FLOOR.on(b)?.hi.value;
    let is_special = a.exact().is_some_and(|a| !a.is_normal());
    holds_no_integer.then(|| if is_special { magnitude() } else { Value::nan(precision) })
}

/// Up to this, an integer power is a product, which stays exact and holds at zero.
const MAX_PRODUCT: u32 = 16;

fn pow_series(a: &Series, b: &Series, [_, fixed_exponent]: [bool; 2]) -> Option<Series> {
    let value =
        POW.value(&a.value().clone().into(), &b.value().clone().into(), a.value().precision()).into_interval()?;
    if !fixed_exponent {
        return Some((&LOG.expand(a)? * b).exponential(value));
    }
    match (1..=MAX_PRODUCT).find(|&count| b.value().point().is_some_and(|b| *b == count)) {
        Some(count) => Some((1..count).fold(a.clone(), |product, _| &product * a).with_value(value)),
        None => a.power(b.value(), value),
    }
}

/// The branches hold for special operands too: a quotient by zero is infinite, and its arctangent is pi/2.
static ATAN2: Binary = Binary {
    name: "atan2",
    slopes: ["y / (x^2 + y^2)", "-x / (x^2 + y^2)"],
    point: |a, b| Value::of(a.prec(), a.atan2_ref(b)),
    branch: |a, b| {
        let pi = a.sign_bit().map(|negative| if negative { -Expr::Pi } else { Expr::Pi });
        match b.sign_bit() {
            _ if a.is_nan() || b.is_nan() => Some(Expr::X + Expr::Y),
            Some(false) => Some((Expr::X / Expr::Y).call(&ATAN)),
            Some(true) => Some((Expr::X / Expr::Y).call(&ATAN) + pi?),
            None => Some(pi? / 2.0 - (Expr::Y / Expr::X).call(&ATAN)),
        }
    },
    ..BINARY
};

/// The larger operand is taken out of the root, so that "just above |x|" shows.
static HYPOT: Binary = Binary {
    name: "hypot",
    slopes: ["x / hypot(x, y)", "y / hypot(x, y)"],
    point: |a, b| Value::of(a.prec(), a.hypot_ref(b)),
    branch: |a, b| {
        let square = |u: Expr| u.call2(&POW, 2.0);
        let led_by = |u: Expr, v: Expr| u.clone().call(&FABS) * (1.0 + square(v / u)).call(&SQRT);
        let (Some(p), Some(q)) = (a.interval(), b.interval()) else {
            // One operand is finite, so the other decides: infinity or NaN.
            return Some(Expr::X.call(&FABS) + Expr::Y.call(&FABS));
        };
        Some(match (&p.abs() - &q.abs()).sign() {
            Some(1.0) => led_by(Expr::X, Expr::Y),
            Some(_) => led_by(Expr::Y, Expr::X),
            None => (square(Expr::X) + square(Expr::Y)).call(&SQRT),
        })
    },
    ..BINARY
};

/// C leaves the sign open where the operands are opposite zeros.
pub static FMIN: Binary = Binary {
    name: "fmin",
    slopes: ["x < y || !(y <= inf)", "y <= x || !(x <= inf)"],
    point: |a, b| either_zero(a, b).unwrap_or_else(|| Value::Exact(a.clone().min(b))),
    branch: |a, b| choose(a, b, true),
    range: |a, b| Some(a.interval()?.hull(&*b.interval()?).into()),
    rational: Some(|a, b| Some(a.min(b).clone())),
    ..BINARY
};

pub static FMAX: Binary = Binary {
    name: "fmax",
    slopes: ["x > y || !(y <= inf)", "y >= x || !(x <= inf)"],
    point: |a, b| either_zero(a, b).unwrap_or_else(|| Value::Exact(a.clone().max(b))),
    branch: |a, b| choose(a, b, false),
    range: |a, b| (FMIN.range)(a, b),
    rational: Some(|a, b| Some(a.max(b).clone())),
    ..BINARY
};

/// fmin, where the first of two zeros counts as the smaller. Only a reading of an open sign has it.
pub static FMIN_OR_FIRST: Binary = Binary {
    name: "fmin or first",
    point: |a, b| Value::Exact(if a == b { a.clone() } else { a.clone().min(b) }),
    ..FMIN
};

fn either_zero(a: &Float, b: &Float) -> Option<Value> {
    (a.is_zero() && b.is_zero() && a.is_sign_negative() != b.is_sign_negative())
        .then(|| Value::Within(Interval::of(a.prec(), 0)))
}

/// The operand that is certainly the smaller or the larger, or else the one that is not NaN.
fn choose(a: &Value, b: &Value, smaller: bool) -> Option<Expr> {
    let first = b.is_nan() || (!a.is_nan() && a.apply(Op::Sub, b).sign_bit()? == smaller);
    Some(if first { Expr::X } else { Expr::Y })
}

pub static FDIM: Binary = Binary {
    name: "fdim",
    slopes: ["x > y", "x > y ? -1 : 0"],
    point: |a, b| if a <= b { Value::of(a.prec(), 0) } else { Value::of(a.prec(), a - b) },
    branch: |a, b| {
        let difference = a.apply(Op::Sub, b);
        Some(if !difference.is_nan() && difference.sign_bit()? { 0.0.into() } else { Expr::X - Expr::Y })
    },
    range: |a, b| Some(a.apply(Op::Sub, b).interval()?.hull(&Interval::of(precision_of(a), 0)).into()),
    rational: Some(|a, b| Some(Rational::from(a.max(b) - b))),
    ..BINARY
};

/// It takes the sign of a NaN as known, as that of an argument or a constant is.
pub static COPYSIGN: Binary = Binary {
    name: "copysign",
    slopes: ["deriv(fabs(x)) * copysign(1, y)", "0"],
    point: |a, b| Value::Exact(a.clone().copysign(b)),
    branch: |_, b| Some(if b.sign_bit()? { -Expr::X.call(&FABS) } else { Expr::X.call(&FABS) }),
    ..BINARY
};

/// copysign, where an operation gives the second operand: the sign of its NaN is open. Only the address tells the two
/// apart, so that whatever estimates a primitive by its name knows this one too.
pub static COPYSIGN_OF_COMPUTED: Binary = Binary {
    point: |a, b| if b.is_nan() && !a.is_nan() { Value::Unknown } else { (COPYSIGN.point)(a, b) },
    branch: |a, b| if b.is_nan() { None } else { (COPYSIGN.branch)(a, b) },
    ..COPYSIGN
};

pub static FMOD: Binary = Binary {
    name: "fmod",
    slopes: ["1", "-trunc(x / y)"],
    point: |a, b| Value::of(a.prec(), a % b),
    branch: |a, b| rest(a, b, &TRUNC),
    rational: Some(|a, b| Some(a - Rational::from(a / b).trunc() * b)),
    ..BINARY
};

pub static REMAINDER: Binary = Binary {
    name: "remainder",
    slopes: ["1", "-rint(x / y)"],
    point: |a, b| Value::of(a.prec(), a.remainder_ref(b)),
    branch: |a, b| rest(a, b, &RINT),
    rational: Some(|a, b| Some(a - round_even(Rational::from(a / b)) * b)),
    ..BINARY
};

/// x - q y, if the quotient rounds to the same q throughout. An infinite or NaN quotient means a NaN.
fn rest(a: &Value, b: &Value, round: &Unary) -> Option<Expr> {
    let quotient = round.value(&a.apply(Op::Div, b));
    Some(match quotient.exact()? {
        q if q.is_zero() => Expr::X,
        q if q.is_finite() => Expr::X - Expr::Y * q.clone(),
        _ => f64::NAN.into(),
    })
}

/// C's nextafterf. A first operand that is no float moves by the distance between the floats around it.
pub static NEXTAFTER: Binary = Binary {
    name: "nextafter",
    point: |a, b| match a.partial_cmp(b) {
        None => Value::nan(a.prec()),
        Some(order) if order.is_eq() => Value::Exact(b.clone()),
        Some(_) if a.is_infinite() => Value::of(a.prec(), if *a > 0 { f32::MAX } else { f32::MIN }),
        Some(order) => match Value::of(a.prec(), a + stride(a, order.is_lt())) {
            Value::Exact(next) if next.is_zero() => Value::Exact(next.copysign(a)),
            Value::Exact(next) if *next.as_abs() >= pow2(128) => Value::Exact(next * INF),
            next => next,
        },
    },
    branch: |a, b| {
        if a.is_nan() || b.is_nan() {
            return Some(Expr::X + Expr::Y);
        }
        let up = a.apply(Op::Sub, b).sign_bit()?;
        let Value::Within(a) = a else { return Some(Expr::X.call2(&NEXTAFTER, if up { INF } else { -INF })) };
        // On one side of zero the stride is monotone, so it is constant if its ends agree.
        let [first, last] = [&a.lo.value, &a.hi.value].map(|end| stride(end, up));
        let next = a.plus(first);
        let is_plain = a.sign()? == next.sign()? && next.abs().is_below(pow2(128));
        (first == last && is_plain).then(|| Expr::X + first)
    },
    ..BINARY
};

/// The signed distance from a finite `a` to the next float above or below it.
fn stride(a: &Float, up: bool) -> f64 {
    let mut ahead = a.clone();
    if up {
        ahead.next_up()
    } else {
        ahead.next_down()
    }
    let spacing = pow2(ahead.get_exp().unwrap_or(0).clamp(-125, 129) - 24);
    if up { spacing } else { -spacing }
}
