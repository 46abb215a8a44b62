//! Roots, exponentials, logarithms and the hyperbolic functions.

use rug::Float;

use super::Point::{Mpfr, Own};
use super::Range::{Falling, Other, Rising};
use super::binary::POW;
use super::piecewise::FABS;
use super::{INF, UNARY, Unary, monotone, power};
use crate::exact::Parity::{Even, Odd};
use crate::exact::{Expr, Interval, Series, Value};

pub(super) const ALL: &[&Unary] = &[
    &SQRT, &RSQRT, &CBRT, &EXP, &EXP2, &EXP10, &EXPM1, &LOG, &LOG2, &LOG10, &LOG1P, &SOFTPLUS, &SINH, &COSH, &TANH,
    &ASINH, &ACOSH, &ATANH, &EXP2M1, &EXP10M1, &LOG2P1, &LOG10P1,
];

pub static SQRT: Unary = Unary {
    name: "sqrt",
    slope: "0.5 / sqrt(x)",
    point: Mpfr(Float::sqrt_round),
    range: Rising(0.0, INF),
    series: |u, value| u.power(&value.lift(0.5), value),
    ..UNARY
};

/// IEEE 754 has rsqrt(-0) = -inf, where MPFR has +inf.
static RSQRT: Unary = Unary {
    name: "rsqrt",
    slope: "-0.5 * rsqrt(x)^3",
    point: Mpfr(|x, round| if x.is_zero() { x.recip_round(round) } else { x.recip_sqrt_round(round) }),
    range: Falling(0.0, INF),
    series: |u, value| u.power(&value.lift(-0.5), value),
    ..UNARY
};

static CBRT: Unary = Unary {
    name: "cbrt",
    slope: "1 / (3 * cbrt(x)^2)",
    parity: Some(Odd),
    point: Mpfr(Float::cbrt_round),
    series: |u, value| u.power(&value.lift(1.0).per(3), value),
    ..UNARY
};

pub static EXP: Unary = Unary {
    name: "exp",
    slope: "exp(x)",
    point: Mpfr(Float::exp_round),
    series: |u, value| Some(u.exponential(value)),
    ..UNARY
};

static EXP2: Unary = Unary {
    name: "exp2",
    slope: "log(2) * exp2(x)",
    point: Mpfr(Float::exp2_round),
    series: |u, value| Some(u.scaled(&LOG.on(&value.lift(2.0))?).exponential(value)),
    ..UNARY
};

static EXP10: Unary = Unary {
    name: "exp10",
    slope: "log(10) * exp10(x)",
    point: Mpfr(Float::exp10_round),
    series: |u, value| Some(u.scaled(&LOG.on(&value.lift(10.0))?).exponential(value)),
    ..UNARY
};

static EXPM1: Unary = Unary {
    name: "expm1",
    slope: "exp(x)",
    point: Mpfr(Float::exp_m1_round),
    series: |u, value| Some(EXP.expand(u)?.with_value(value)),
    ..UNARY
};

static EXP2M1: Unary = Unary {
    name: "exp2m1",
    slope: "log(2) * exp2(x)",
    point: Mpfr(Float::exp2_m1_round),
    series: |u, value| Some(EXP2.expand(u)?.with_value(value)),
    ..UNARY
};

static EXP10M1: Unary = Unary {
    name: "exp10m1",
    slope: "log(10) * exp10(x)",
    point: Mpfr(Float::exp10_m1_round),
    series: |u, value| Some(EXP10.expand(u)?.with_value(value)),
    ..UNARY
};

pub static LOG: Unary = Unary {
    name: "log",
    slope: "x < 0 ? nan : 1 / fabs(x)",
    point: Mpfr(Float::ln_round),
    range: Rising(0.0, INF),
    series: |u, value| Some(u.integral(&u.recip()?, value)),
    ..UNARY
};

static LOG2: Unary = Unary {
    name: "log2",
    slope: "deriv(log(x)) / log(2)",
    point: Mpfr(Float::log2_round),
    series: |u, value| log_to(2.0, u, value),
    ..LOGS
};

static LOG10: Unary = Unary {
    name: "log10",
    slope: "deriv(log(x)) / log(10)",
    point: Mpfr(Float::log10_round),
    series: |u, value| log_to(10.0, u, value),
    ..LOGS
};

const LOGS: Unary = Unary { range: Rising(0.0, INF), ..UNARY };

fn log_to(base: f64, u: &Series, value: Interval) -> Option<Series> {
    Some(u.integral(&u.scaled(&LOG.on(&value.lift(base))?).recip()?, value))
}

pub static LOG1P: Unary = Unary {
    name: "log1p",
    slope: "deriv(log(1 + x))",
    point: Mpfr(Float::ln_1p_round),
    range: Rising(-1.0, INF),
    series: |u, value| Some(u.integral(&u.plus(1.0).recip()?, value)),
    ..UNARY
};

static LOG2P1: Unary = Unary {
    name: "log2p1",
    slope: "deriv(log2(1 + x))",
    point: Mpfr(Float::log2_1p_round),
    range: Rising(-1.0, INF),
    series: |u, value| log_to(2.0, &u.plus(1.0), value),
    ..UNARY
};

static LOG10P1: Unary = Unary {
    name: "log10p1",
    slope: "deriv(log10(1 + x))",
    point: Mpfr(Float::log10_1p_round),
    range: Rising(-1.0, INF),
    series: |u, value| log_to(10.0, &u.plus(1.0), value),
    ..UNARY
};

/// log(1 + exp(x)), in whichever form cannot overflow.
pub static SOFTPLUS: Unary = Unary {
    name: "softplus",
    slope: "sigmoid(x)",
    point: Own(|x| softplus(*x > 0).eval(&[Value::Exact(x.clone())], x.prec())),
    branch: |x| Some(softplus(x.is_above(0.0))),
    ..UNARY
};

fn softplus(positive: bool) -> Expr {
    if positive { Expr::X + (-Expr::X).call(&EXP).call(&LOG1P) } else { Expr::X.call(&EXP).call(&LOG1P) }
}

/// log(1 / (1 + exp(-x))). Only an identity gives it, as it does the next. Its zero is +0 in every direction.
pub static LOG_SIGMOID: Unary = Unary {
    name: "logsigmoid",
    point: Own(|x| log_sigmoid().eval(&[Value::Exact(x.clone())], x.prec())),
    branch: |_| Some(log_sigmoid()),
    ..UNARY
};

fn log_sigmoid() -> Expr {
    0.0 - (-Expr::X).call(&SOFTPLUS)
}

/// log(cosh(x)), in whichever form neither cancels nor overflows.
pub static LOG_COSH: Unary = Unary {
    name: "logcosh",
    parity: Some(Even),
    point: Own(|x| log_cosh(*x.as_abs() > 0.75).eval(&[Value::Exact(x.clone())], x.prec())),
    branch: |x| Some(log_cosh(x.abs().is_above(0.75))),
    ..UNARY
};

fn log_cosh(is_large: bool) -> Expr {
    let (size, half) = (Expr::X.call(&FABS), (Expr::X / 2.0).call(&SINH));
    match is_large {
        true => size.clone() + ((-2.0 * size).call(&SOFTPLUS) - Expr::from(2.0).call(&LOG)),
        false => (2.0 * half.call2(&POW, 2.0)).call(&LOG1P),
    }
}

pub static SINH: Unary = Unary {
    name: "sinh",
    slope: "cosh(x)",
    parity: Some(Odd),
    point: Mpfr(Float::sinh_round),
    series: |u, value| Some(u.oscillation(1.0, value, COSH.on(u.value())?)),
    ..UNARY
};

pub static COSH: Unary = Unary {
    name: "cosh",
    slope: "sinh(x)",
    parity: Some(Even),
    point: Mpfr(Float::cosh_round),
    range: Other(|x| monotone(&x.abs(), true, |x| COSH.at(x)).into()),
    series: |u, value| Some(u.oscillation(1.0, value, SINH.on(u.value())?)),
    ..UNARY
};

/// For either sign s, tanh(u) = s (2 / (1 + exp(-2 s u)) - 1). The sign of u keeps the exponential small.
pub static TANH: Unary = Unary {
    name: "tanh",
    slope: "1 / cosh(x)^2",
    parity: Some(Odd),
    point: Mpfr(Float::tanh_round),
    series: |u, value| {
        let sign = u.value().sign().unwrap_or(1.0);
        Some(EXP.expand(&u.times(-2.0 * sign))?.plus(1.0).recip()?.times(2.0 * sign).with_value(value))
    },
    ..UNARY
};

static ASINH: Unary = Unary {
    name: "asinh",
    slope: "1 / hypot(x, 1)",
    parity: Some(Odd),
    point: Mpfr(Float::asinh_round),
    series: |u, value| Some(u.integral(&inverse_root(u, 1.0)?, value)),
    ..UNARY
};

static ACOSH: Unary = Unary {
    name: "acosh",
    slope: "x < 1 ? nan : rsqrt(fabs((x - 1) * (x + 1)))",
    point: Mpfr(Float::acosh_round),
    range: Rising(1.0, INF),
    series: |u, value| Some(u.integral(&inverse_root(u, -1.0)?, value)),
    ..UNARY
};

/// 1 / sqrt(u^2 + c). For large u, the form (1 / |u|) / sqrt(1 + c / u^2) gives narrower intervals.
fn inverse_root(u: &Series, c: f64) -> Option<Series> {
    if u.value().abs().is_above(4.0) {
        let inverse = u.recip()?.times(u.value().sign()?);
        Some(&inverse * &power(&inverse.square().times(c).plus(1.0), -0.5)?)
    } else {
        power(&u.square().plus(c), -0.5)
    }
}

static ATANH: Unary = Unary {
    name: "atanh",
    slope: "fabs(x) > 1 ? nan : 1 / fabs((1 - x) * (1 + x))",
    parity: Some(Odd),
    point: Mpfr(Float::atanh_round),
    range: Rising(-1.0, 1.0),
    series: |u, value| Some(u.integral(&(&u.plus(1.0).recip()? - &u.plus(-1.0).recip()?).times(0.5), value)),
    ..UNARY
};
