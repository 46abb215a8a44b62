//! Rewrites that keep a reference's value, special values included, but avoid cancellation, overflow or needless
//! inexactness.

use super::primitive::binary::POW;
use super::primitive::elementary::{EXP, LOG, LOG1P, SOFTPLUS, TANH};
use super::primitive::erf::{ERF, ERFC};
use super::primitive::trig::{COS, COSPI, SIN, SINPI};
use super::{Expr, Op};

/// `expr`, with the identities applied from the leaves up.
pub fn simplify(expr: &Expr) -> Expr {
    let expr = expr.map_children(simplify);
    rewrite(&expr).unwrap_or(expr)
}

fn rewrite(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::Arith(Op::Add | Op::Sub, ..) => {
            let (term, negated) = beside_one(expr)?;
            let signed = |u: &Expr| if negated { u.clone() } else { -u.clone() };
            // 1 + erf(u) = erfc(-u), and 1 + tanh(u) = 2 / (1 + exp(-2u)). Both functions are odd.
            // Subtracting 0 keeps a sum last, whose zero takes its sign from the direction of rounding.
            (term.argument_of(&ERF).map(|u| signed(u).call(&ERFC)))
                .or_else(|| term.argument_of(&TANH).map(|u| 2.0 / (1.0 + (2.0 * signed(u)).call(&EXP))))
                .map(|value| value - 0.0)
        }
        // With the division last, x * 0.1 is exact whenever it can be.
        Expr::Arith(Op::Mul, a, b) => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(other, ratio)| fraction(ratio).map(|(p, q)| Expr::clone(other) * p.clone() / q.clone())),
        // exp(u) / (1 + exp(u)) = 1 / (1 + exp(-u)). The last term is NaN for u = inf, as the quotient is, and else 0.
        Expr::Arith(Op::Div, a, b) if beside_one(b) == Some((a, false)) => {
            let u = a.argument_of(&EXP)?;
            Some(1.0 / (1.0 + (-u.clone()).call(&EXP)) + 0.0 * u.clone().call(&EXP))
        }
        Expr::Arith(Op::Div, a, b) => fraction(b).map(|(p, q)| Expr::clone(a) * q.clone() / p.clone()),
        // sinpi and cospi know their exact zeros.
        Expr::Unary(function, angle) if function.name == SIN.name => Some(over_pi(angle)?.call(&SINPI)),
        Expr::Unary(function, angle) if function.name == COS.name => Some(over_pi(angle)?.call(&COSPI)),
        Expr::Binary(function, base, u) if function.name == POW.name => {
            base.argument_of(&EXP)?.is_number(1.0).then(|| Expr::clone(u).call(&EXP))
        }
        _ => {
            let exponential = expr.argument_of(&LOG1P).or_else(|| {
                let (term, negated) = beside_one(expr.argument_of(&LOG)?)?;
                (!negated).then_some(term)
            });
            Some(exponential?.argument_of(&EXP)?.clone().call(&SOFTPLUS))
        }
    }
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

/// The two parts of a quotient of finite numbers other than zero.
fn fraction(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match expr {
        Expr::Arith(Op::Div, p, q) if p.number()?.is_normal() && q.number()?.is_normal() => Some((p, q)),
        _ => None,
    }
}
