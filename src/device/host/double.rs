//! A reference in double precision, to steer a search. Nothing here decides a figure.

use std::f64::consts::{LN_2, LN_10, PI};

use crate::exact::{Expr, Op, Value};

/// The values of `expr` for `N` sets of arguments.
pub fn in_double<const N: usize>(expr: &Expr, arguments: &[[f64; N]; 4]) -> [f64; N] {
    let of = |child: &Expr| in_double(child, arguments);
    match expr {
        Expr::Var(place) => arguments[*place],
        Expr::Number(number) => [number.to_f64(); N],
        Expr::Pi | Expr::Within(_) => [narrowed(&expr.eval(&[], 53)); N],
        Expr::Neg(a) => of(a).map(|a| -a),
        Expr::Arith(Op::Add, a, b) => zip(of(a), of(b), odd_sum),
        Expr::Arith(Op::Sub, a, b) => zip(of(a), of(b), |a, b| odd_sum(a, -b)),
        Expr::Arith(Op::Mul, a, b) => zip(of(a), of(b), |a, b| a * b),
        Expr::Arith(Op::Div, a, b) => zip(of(a), of(b), |a, b| a / b),
        Expr::Unary(function, a) => match unary(function.name) {
            Some(quick) => of(a).map(quick),
            None => of(a).map(|a| narrowed(&function.value(&Value::of(53, a)))),
        },
        Expr::Binary(function, a, b) => match binary(function.name) {
            Some(quick) => zip(of(a), of(b), quick),
            None => zip(of(a), of(b), |a, b| narrowed(&function.value(&Value::of(53, a), &Value::of(53, b), 53))),
        },
        Expr::Select(condition, a, b) => {
            let (condition, a, b) = (of(condition), of(a), of(b));
            std::array::from_fn(|lane| if condition[lane] == 0.0 { b[lane] } else { a[lane] })
        }
    }
}

#[inline(always)]
fn zip<const N: usize>(a: [f64; N], b: [f64; N], function: impl Fn(f64, f64) -> f64) -> [f64; N] {
    std::array::from_fn(|lane| function(a[lane], b[lane]))
}

fn narrowed(value: &Value) -> f64 {
    value.extremes().map_or(f64::NAN, |(least, _)| least)
}

/// A sum rounded to odd: it then rounds to float, in every direction, as the exact sum does.
#[inline(always)]
fn odd_sum(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let lost = if a.abs() >= b.abs() { b - (sum - a) } else { a - (sum - b) };
    let is_inexact = lost.abs() > 0.0 && sum.is_finite();
    let toward_zero = sum.to_bits() - u64::from(is_inexact && (lost < 0.0) != (sum < 0.0));
    f64::from_bits(toward_zero | u64::from(is_inexact))
}

/// A primitive that has no quick form is left to MPFR.
fn unary(name: &str) -> Option<fn(f64) -> f64> {
    macro_rules! named {
        ($($method:ident)*; $($function:ident)*) => {
            match name {
                "log" => Some(f64::ln),
                "rsqrt" => Some(|a| 1.0 / a.sqrt()),
                "softplus" => Some(|a| a.max(0.0) + (-a.abs()).exp().ln_1p()),
                "asinpi" => Some(|a| a.asin() / PI),
                "acospi" => Some(|a| a.acos() / PI),
                "atanpi" => Some(|a| a.atan() / PI),
                "exp2m1" => Some(|a| if a.abs() < 1.0 { (a * LN_2).exp_m1() } else { a.exp2() - 1.0 }),
                "exp10m1" => Some(|a| if a.abs() < 1.0 { (a * LN_10).exp_m1() } else { libm::exp10(a) - 1.0 }),
                "log2p1" => Some(|a| a.ln_1p() / LN_2),
                "log10p1" => Some(|a| a.ln_1p() / LN_10),
                $(stringify!($method) => Some(f64::$method),)*
                $(stringify!($function) => Some(libm::$function),)*
                _ => None,
            }
        };
    }
    named!(sqrt cbrt exp exp2 log2 log10 sin cos tan asin acos atan sinh cosh tanh floor ceil trunc round;
           exp10 expm1 log1p asinh acosh atanh erf erfc lgamma tgamma fabs rint)
}

fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "less" => |a, b| (a < b).into(),
        "at_most" => |a, b| (a <= b).into(),
        "equal" => |a, b| (a == b).into(),
        "pow" => f64::powf,
        "atan2" => f64::atan2,
        "hypot" => |a, b| (a * a + b * b).sqrt(),
        "fmin" => f64::min,
        "fmax" => f64::max,
        "fdim" => |a, b| if a <= b { 0.0 } else { odd_sum(a, -b) },
        "copysign" => f64::copysign,
        "fmod" => libm::fmod,
        "remainder" => libm::remainder,
        "nextafter" => |a, b| libm::nextafterf(a as f32, b as f32).into(),
        _ => return None,
    })
}
