//! Rewrites that keep a reference's value, special values included, but avoid cancellation, overflow or needless
//! inexactness.

use super::primitive::binary::POW;
use super::primitive::elementary::{EXP, LOG, LOG1P, SOFTPLUS, TANH};
use super::primitive::erf::{ERF, ERFC};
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
            (term.argument_of(&ERF).map(|u| signed(u).call(&ERFC)))
                .or_else(|| term.argument_of(&TANH).map(|u| 2.0 / (1.0 + (2.0 * signed(u)).call(&EXP))))
        }
        // With the division last, x * 0.1 is exact whenever it can be.
        Expr::Arith(Op::Mul, a, b) => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(other, ratio)| fraction(ratio).map(|(p, q)| Expr::clone(other) * p.clone() / q.clone())),
        Expr::Arith(Op::Div, a, b) => fraction(b).map(|(p, q)| Expr::clone(a) * q.clone() / p.clone()),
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
