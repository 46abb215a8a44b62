//! `deriv`: the rules of calculus, applied to a formula as it is written.

use super::primitive::bessel::{self, Kind};
use super::primitive::binary::POW;
use super::{Expr, Op, parse};

/// The derivative in x, or the name of a function that has none here. That of a condition is that of the branch that
/// applies. A zero or a NaN that is written as a number is its own derivative, which keeps the sign of a limit.
pub(super) fn derivative(expr: &Expr) -> Result<Expr, &'static str> {
    Ok(slope(expr)?.unwrap_or_else(|| match expr.number() {
        Some(number) if number.is_zero() || number.is_nan() => expr.clone(),
        _ => 0.0.into(),
    }))
}

/// None stands for a term that is absent. A zero in its place would turn an infinite factor into NaN.
fn slope(expr: &Expr) -> Result<Option<Expr>, &'static str> {
    Ok(match expr {
        Expr::Var(0) => Some(1.0.into()),
        Expr::Var(_) | Expr::Number(_) | Expr::Pi | Expr::Within(_) => None,
        Expr::Neg(a) => slope(a)?.map(|slope| -slope),
        Expr::Arith(op, a, b) => {
            let (da, db, a, b) = (slope(a)?, slope(b)?, Expr::clone(a), Expr::clone(b));
            match op {
                Op::Add | Op::Sub => Expr::combine(*op, da, db),
                Op::Mul => Expr::combine(Op::Add, da.map(|da| times(b, da)), db.map(|db| times(a, db))),
                Op::Div => {
                    let square = b.clone().call2(&POW, 2.0);
                    Expr::combine(Op::Sub, da.map(|da| da / b), db.map(|db| times(a, db) / square))
                }
            }
        }
        Expr::Select(condition, a, b) => Some(Expr::clone(condition).select(derivative(a)?, derivative(b)?)),
        Expr::Unary(function, a) => chain(function.name, function.slope, a, &[Expr::clone(a)])?,
        Expr::Binary(function, a, b) => {
            let arguments = [Expr::clone(a), Expr::clone(b)];
            if let Some(kind) = Kind::of(function) {
                let n = a.number().and_then(bessel::order).filter(|&n| n < bessel::MAX_ORDER).ok_or(function.name)?;
                let of_order = |n: u32| Expr::from(f64::from(n)).call2(function, Expr::clone(b));
                // DLMF 10.6.1 and 10.29.1.
                let above = if kind == Kind::I { of_order(n + 1) } else { -of_order(n + 1) };
                let outer = if n == 0 { above } else { (of_order(n - 1) + above) / 2.0 };
                return Ok(slope(b)?.map(|inner| times(outer, inner)));
            }
            let [first, second] = function.slopes;
            let partial = |formula, operand| chain(function.name, formula, operand, &arguments);
            Expr::combine(Op::Add, partial(first, a)?, partial(second, b)?)
        }
    })
}

/// The chain rule, where `formula` is the derivative of the function `name` in `operand`, one of its `arguments`.
fn chain(name: &'static str, formula: &str, operand: &Expr, arguments: &[Expr]) -> Result<Option<Expr>, &'static str> {
    if formula == "0" {
        return Ok(None);
    }
    let Some(inner) = slope(operand)? else { return Ok(None) };
    let outer = parse(formula, arguments.len()).map_err(|_| name)?;
    Ok(Some(times(outer.substitute(arguments), inner)))
}

fn times(factor: Expr, slope: Expr) -> Expr {
    if slope.is_number(1.0) { factor } else { factor * slope }
}
