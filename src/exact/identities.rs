//! Rewrites that keep a reference's value, special values included, but avoid cancellation, overflow or needless
//! inexactness.

use super::parse::MAX_NODES;
use super::primitive::binary::POW;
use super::primitive::elementary::{COSH, EXP, LOG, LOG_COSH, LOG_SIGMOID, LOG1P, SINH, SOFTPLUS, SQRT, TANH};
use super::primitive::erf::{ERF, ERFC};
use super::primitive::trig::{COS, COSPI, SIN, SINPI};
use super::{Expr, Op, factors, parse};

/// `expr`, with the identities applied from the leaves up.
pub fn simplify(expr: &Expr) -> Expr {
    let expr = expr.map_children(simplify);
    undone(&expr).or_else(|| rewrite(&expr)).unwrap_or(expr)
}

/// An outer function, the inner one that it undoes, and what is left of x.
const INVERSES: [(&str, &str, &str); 15] = [
    ("exp", "log", "x < 0 ? nan : fabs(x)"),
    ("exp2", "log2", "x < 0 ? nan : fabs(x)"),
    ("exp10", "log10", "x < 0 ? nan : fabs(x)"),
    ("log", "exp", "x ? x : 0"),
    ("log2", "exp2", "x ? x : 0"),
    ("log10", "exp10", "x ? x : 0"),
    ("expm1", "log1p", "x < -1 ? nan : x"),
    ("log1p", "expm1", "x"),
    ("sinh", "asinh", "x"),
    ("asinh", "sinh", "x"),
    ("cosh", "acosh", "x < 1 ? nan : x"),
    ("sin", "asin", "fabs(x) > 1 ? nan : x"),
    ("cos", "acos", "fabs(x) > 1 ? nan : x ? x : 0"),
    ("tanh", "atanh", "fabs(x) > 1 ? nan : x"),
    ("atanh", "tanh", "x"),
];

/// A function of its inverse, or the square of a root. No interval could show that those are exact.
fn undone(expr: &Expr) -> Option<Expr> {
    let (formula, argument) = match expr {
        Expr::Unary(outer, a) => {
            let Expr::Unary(inner, argument) = &**a else { return None };
            (INVERSES.iter().find(|known| (known.0, known.1) == (outer.name, inner.name))?.2, &**argument)
        }
        _ => ("x < 0 ? nan : fabs(x)", root(expr)?.argument_of(&SQRT)?),
    };
    Some(parse(formula, 1).ok()?.substitute(std::slice::from_ref(argument))).filter(|expr| expr.fits_in(MAX_NODES))
}

fn rewrite(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::Arith(Op::Add | Op::Sub, ..) => {
            let (term, negated) = beside_one(expr)?;
            let signed = |u: &Expr| if negated { u.clone() } else { -u.clone() };
            // 1 + erf(u) = erfc(-u), and 1 + tanh(u) = 2 / (1 + exp(-2u)). Both functions are odd.
            // 1 - tanh(u)^2 = 1 / cosh(u)^2.
            // Subtracting 0 keeps a sum last, whose zero takes its sign from the direction of rounding.
            (term.argument_of(&ERF).map(|u| signed(u).call(&ERFC)))
                .or_else(|| term.argument_of(&TANH).map(|u| 2.0 / (1.0 + (2.0 * signed(u)).call(&EXP))))
                .or_else(|| {
                    Some(1.0 / root(term).filter(|_| negated)?.argument_of(&TANH)?.clone().call(&COSH).call2(&POW, 2.0))
                })
                .map(|value| value - 0.0)
        }
        Expr::Arith(Op::Mul, ..) => factors::fold(expr),
        // exp(u) / (1 + exp(u)) = 1 / (1 + exp(-u)). The last term is NaN for u = inf, as the quotient is, and else 0.
        Expr::Arith(Op::Div, a, b) if beside_one(b) == Some((a, false)) => {
            let u = a.argument_of(&EXP)?;
            Some(1.0 / (1.0 + (-u.clone()).call(&EXP)) + 0.0 * u.clone().call(&EXP))
        }
        Expr::Arith(Op::Div, a, b) => as_tanh(a, b).or_else(|| factors::fold(expr)),
        // sinpi and cospi know their exact zeros.
        Expr::Unary(function, angle) if function.name == SIN.name => Some(over_pi(angle)?.call(&SINPI)),
        Expr::Unary(function, angle) if function.name == COS.name => Some(over_pi(angle)?.call(&COSPI)),
        Expr::Binary(function, base, u) if function.name == POW.name => {
            base.argument_of(&EXP)?.is_number(1.0).then(|| Expr::clone(u).call(&EXP))
        }
        Expr::Unary(function, a) if function.name == LOG.name => logarithm(a),
        _ => Some(expr.argument_of(&LOG1P)?.argument_of(&EXP)?.clone().call(&SOFTPLUS)),
    }
}

/// The logarithm of 1 + exp(u), of its reciprocal, or of cosh(u).
fn logarithm(expr: &Expr) -> Option<Expr> {
    let exponent = |sum: &Expr| beside_one(sum).filter(|(_, negated)| !negated)?.0.argument_of(&EXP).cloned();
    match expr {
        Expr::Arith(Op::Div, one, sum) if one.is_number(1.0) => Some((-exponent(sum)?).call(&LOG_SIGMOID)),
        Expr::Unary(..) => Some(expr.argument_of(&COSH)?.clone().call(&LOG_COSH)),
        _ => Some(exponent(expr)?.call(&SOFTPLUS)),
    }
}

/// The u of u * u or u^2.
fn root(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Arith(Op::Mul, a, b) if a == b => Some(a),
        Expr::Binary(function, base, exponent) if function.name == POW.name && exponent.is_number(2.0) => Some(base),
        _ => None,
    }
}

/// sinh(u) / cosh(u) = tanh(u), and (exp(u) - exp(v)) / (exp(u) + exp(v)) = tanh((u - v) / 2), where v is -u, or one
/// of the exponentials is 1.
fn as_tanh(dividend: &Expr, divisor: &Expr) -> Option<Expr> {
    // This is NaN where the quotient is, and else 0.
    let zero = 0.0 * divisor.clone();
    if let Some(u) = dividend.argument_of(&SINH).filter(|&u| divisor.argument_of(&COSH) == Some(u)) {
        return Some(u.clone().call(&TANH) * (1.0 + zero));
    }
    let (Expr::Arith(Op::Sub, p, q), Expr::Arith(Op::Add, r, s)) = (dividend, divisor) else { return None };
    if (p, q) != (r, s) && (p, q) != (s, r) {
        return None;
    }
    let half = match (p.argument_of(&EXP), q.argument_of(&EXP)) {
        (Some(u), Some(v)) if *v == -u.clone() => u.clone(),
        (Some(u), None) if q.is_number(1.0) => u.clone() / 2.0,
        (None, Some(v)) if p.is_number(1.0) => -v.clone() / 2.0,
        _ => return None,
    };
    // The two sums give a zero the sign of p - q.
    Some(half.call(&TANH) + zero.clone() - zero)
}

/// `expr` / pi, if pi is one of its factors.
fn over_pi(expr: &Expr) -> Option<Expr> {
    let times = |factor: Expr, other: &Expr| if factor.is_number(1.0) { other.clone() } else { factor * other.clone() };
    match expr {
        Expr::Pi => Some(1.0.into()),
        Expr::Neg(a) => Some(-over_pi(a)?),
        Expr::Arith(Op::Mul, a, b) => [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some(times(over_pi(a)?, b))),
        Expr::Arith(Op::Div, a, b) => Some(over_pi(a)? / Expr::clone(b)),
        _ => None,
    }
}

/// The t of 1 + t, t + 1 or 1 - t, and whether it is subtracted.
fn beside_one(expr: &Expr) -> Option<(&Expr, bool)> {
    match expr {
        Expr::Arith(op @ (Op::Add | Op::Sub), one, term) if one.is_number(1.0) => Some((term, *op == Op::Sub)),
        Expr::Arith(Op::Add, term, one) if one.is_number(1.0) => Some((term, false)),
        _ => None,
    }
}
