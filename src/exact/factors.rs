//! The constant factors of a product or quotient, as one fraction.
//!
//! A finite factor other than zero can move along a chain of `*` and `/`: it changes no zero, infinity or NaN but for
//! its sign, which is the product of all signs in any order.

use rug::{Float, Rational};

use super::{Expr, Op, rational};

/// `expr` with its constant factors as one fraction in lowest terms, if it has several. With the division last,
/// x * 0.3 is exact whenever it can be.
pub(super) fn fold(expr: &Expr) -> Option<Expr> {
    let mut constants = Vec::new();
    let rest = take_constants(expr, false, &mut constants);
    if constants.len() < 2 {
        return None;
    }
    let ratio: Rational = constants.into_iter().product();
    let (above, below) = if ratio.denom().is_power_of_two() {
        (ratio, Rational::from(1))
    } else if ratio.numer().as_abs().is_power_of_two() {
        (Rational::from(1), ratio.recip())
    } else {
        (ratio.numer().into(), ratio.denom().into())
    };
    let number = |dyadic: &Rational| Expr::from(Float::with_val(rational::bits(dyadic), dyadic));
    let dividend = match rest {
        None => number(&above),
        Some(Expr::Arith(Op::Div, one, divisor)) if one.is_number(1.0) => number(&above) / Expr::clone(&divisor),
        Some(rest) if above == 1 => rest,
        Some(rest) => number(&above) * rest,
    };
    Some(if below == 1 { dividend } else { dividend / number(&below) })
}

/// What is left of `expr`, if anything, once its constant factors are in `constants`: as their reciprocals, if `expr`
/// is a divisor.
fn take_constants(expr: &Expr, is_divisor: bool, constants: &mut Vec<Rational>) -> Option<Expr> {
    match expr {
        Expr::Number(number) if number.is_normal() => {
            let Some(ratio) = rational::from_float(number) else { return Some(expr.clone()) };
            constants.push(if is_divisor { ratio.recip() } else { ratio });
            None
        }
        Expr::Neg(a) => {
            let rest = take_constants(a, is_divisor, constants);
            if rest.is_none() {
                constants.push(Rational::from(-1));
            }
            rest.map(|rest| -rest)
        }
        Expr::Arith(op @ (Op::Mul | Op::Div), a, b) => {
            let first = take_constants(a, is_divisor, constants);
            let second = take_constants(b, is_divisor != (*op == Op::Div), constants);
            match (first, second) {
                (first, None) => first,
                (None, Some(second)) if *op == Op::Div => Some(1.0 / second),
                (None, second) => second,
                (Some(first), Some(second)) => Some(Expr::Arith(*op, first.into(), second.into())),
            }
        }
        _ => Some(expr.clone()),
    }
}
