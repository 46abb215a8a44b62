//! The trigonometric functions and their inverses.

use rug::Float;

use super::Point::{Mpfr, Reducing};
use super::Range::{Falling, Other, Rising};
use super::{UNARY, Unary, monotone, power};
use crate::exact::Parity::{Even, Odd};
use crate::exact::{Interval, Series, Value};

pub(super) const ALL: &[&Unary] =
    &[&SIN, &COS, &TAN, &SINPI, &COSPI, &TANPI, &ASIN, &ACOS, &ATAN, &ASINPI, &ACOSPI, &ATANPI];

/// Reducing an argument takes as many bits of pi as its exponent. Above 2^this, only the range is given.
const MAX_EXPONENT: i32 = 1 << 14;

/// Widths below the distance between two extremes: pi for sin and cos, and 1 for sinpi and cospi.
const WITHIN_PI: f64 = 3.0;
const WITHIN_ONE: f64 = 1.0 - f64::EPSILON;

pub static SIN: Unary = Unary {
    name: "sin",
    slope: "cos(x)",
    parity: Some(Odd),
    point: Reducing(Float::sin_round, bounded),
    range: Other(|x| wave(x, WITHIN_PI, |x| SIN.at(x), |x| COS.at(x)).into()),
    series: |u, value| Some(u.oscillation(-1.0, value, COS.on(u.value())?)),
    ..UNARY
};

pub static COS: Unary = Unary {
    name: "cos",
    slope: "-sin(x)",
    parity: Some(Even),
    point: Reducing(Float::cos_round, bounded),
    range: Other(|x| wave(x, WITHIN_PI, |x| COS.at(x), |x| SIN.at(x).negated()).into()),
    series: |u, value| Some(u.oscillation(-1.0, value, -SIN.on(u.value())?)),
    ..UNARY
};

pub static TAN: Unary = Unary {
    name: "tan",
    slope: "1 / cos(x)^2",
    parity: Some(Odd),
    point: Reducing(Float::tan_round, |_| Value::Unknown),
    range: Other(|x| COS.on(x).and_then(|cos| cos.sign()).and_then(|_| monotone(x, true, |x| TAN.at(x))).into()),
    series: |u, value| Some(u.integral(&power(&COS.expand(u)?, -2.0)?, value)),
    ..UNARY
};

pub static SINPI: Unary = Unary {
    name: "sinpi",
    slope: "pi * cospi(x)",
    parity: Some(Odd),
    point: Mpfr(Float::sin_pi_round),
    range: Other(|x| wave(x, WITHIN_ONE, |x| SINPI.at(x), |x| COSPI.at(x)).into()),
    series: |u, value| Some(times_pi(u).oscillation(-1.0, value, COSPI.on(u.value())?)),
    ..UNARY
};

pub static COSPI: Unary = Unary {
    name: "cospi",
    slope: "-pi * sinpi(x)",
    parity: Some(Even),
    point: Mpfr(Float::cos_pi_round),
    range: Other(|x| wave(x, WITHIN_ONE, |x| COSPI.at(x), |x| SINPI.at(x).negated()).into()),
    series: |u, value| Some(times_pi(u).oscillation(-1.0, value, -SINPI.on(u.value())?)),
    ..UNARY
};

pub static TANPI: Unary = Unary {
    name: "tanpi",
    slope: "pi / cospi(x)^2",
    parity: Some(Odd),
    point: Mpfr(Float::tan_pi_round),
    range: Other(|x| COSPI.on(x).and_then(|cos| cos.sign()).and_then(|_| monotone(x, true, |x| TANPI.at(x))).into()),
    series: |u, value| Some(times_pi(u).integral(&power(&COSPI.expand(u)?, -2.0)?, value)),
    ..UNARY
};

static ASIN: Unary = Unary {
    name: "asin",
    slope: "sqrt(deriv(atanh(x)))",
    parity: Some(Odd),
    point: Mpfr(Float::asin_round),
    range: Rising(-1.0, 1.0),
    series: |u, value| Some(u.integral(&asin_slope(u)?, value)),
    ..UNARY
};

static ACOS: Unary = Unary {
    name: "acos",
    slope: "-deriv(asin(x))",
    point: Mpfr(Float::acos_round),
    range: Falling(-1.0, 1.0),
    series: |u, value| Some(u.integral(&-&asin_slope(u)?, value)),
    ..UNARY
};

pub static ATAN: Unary = Unary {
    name: "atan",
    slope: "1 / (1 + x^2)",
    parity: Some(Odd),
    point: Mpfr(Float::atan_round),
    series: |u, value| Some(u.integral(&u.square().plus(1.0).recip()?, value)),
    ..UNARY
};

static ASINPI: Unary = Unary {
    name: "asinpi",
    slope: "deriv(asin(x)) / pi",
    parity: Some(Odd),
    point: Mpfr(Float::asin_pi_round),
    range: Rising(-1.0, 1.0),
    series: |u, value| over_pi(&ASIN, u, value),
    ..UNARY
};

static ACOSPI: Unary = Unary {
    name: "acospi",
    slope: "deriv(acos(x)) / pi",
    point: Mpfr(Float::acos_pi_round),
    range: Falling(-1.0, 1.0),
    series: |u, value| over_pi(&ACOS, u, value),
    ..UNARY
};

static ATANPI: Unary = Unary {
    name: "atanpi",
    slope: "deriv(atan(x)) / pi",
    parity: Some(Odd),
    point: Mpfr(Float::atan_pi_round),
    series: |u, value| over_pi(&ATAN, u, value),
    ..UNARY
};

/// The series of `angle`(u) / pi, which has this `value`.
fn over_pi(angle: &Unary, u: &Series, value: Interval) -> Option<Series> {
    Some(angle.expand(u)?.scaled(&Interval::pi(value.precision()).recip()?).with_value(value))
}

/// 1 / sqrt(1 - u^2), for |u| <= 1.
fn asin_slope(u: &Series) -> Option<Series> {
    power(&u.square().plus(-1.0), -0.5)
}

fn times_pi(u: &Series) -> Series {
    u.scaled(&Interval::pi(u.value().precision()))
}

pub(super) fn is_reducible(x: &Float) -> bool {
    x.get_exp().is_none_or(|exponent| exponent <= MAX_EXPONENT)
}

fn bounded(x: &Float) -> Value {
    Interval::between(x.prec(), -1.0, 1.0).into()
}

/// The image of `x` under a sine or cosine, given a function with the sign of its slope. On an interval no wider
/// than `narrow` the slope has at most one zero, which is inside only if its signs at the ends are opposite.
fn wave(x: &Interval, narrow: f64, point: fn(&Float) -> Value, slope: fn(&Float) -> Value) -> Interval {
    let image = || {
        (x.is_bounded() && x.width_up() <= narrow).then_some(())?;
        let sign = |at: &Float| {
            let slope = slope(at).into_interval()?;
            if slope.is_zero() { Some(0.0) } else { slope.sign() }
        };
        let (first, last) = (sign(&x.lo.value)?, sign(&x.hi.value)?);
        if first * last < 0.0 {
            let ends = point(&x.lo.value).into_interval()?.hull(&point(&x.hi.value).into_interval()?);
            Some(ends.hull(&x.lift(first)))
        } else {
            monotone(x, first + last >= 0.0, point)
        }
    };
    image().unwrap_or_else(|| Interval::between(x.precision(), -1.0, 1.0))
}
