//! A reference: the exact function that a subject is compared with.

use super::primitive::binary::{FMAX, FMIN};
use super::{Expr, Op, Value, identities, parse};
use crate::error::Result;
use crate::float::{Rounding, is_signalling};

/// An exact function of x.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    text: String,
    expr: Expr,
    /// The same function as IEEE 754 has it when rounding down: a sum that is exactly zero is -0.
    downward: Expr,
    /// Whether one of the subject's fixed arguments is a signalling NaN.
    signalling: bool,
}

/// Rounding down, a + b is -(-a + -b) of the other directions.
fn rounding_down(expr: &Expr) -> Expr {
    match expr.map_children(rounding_down) {
        Expr::Arith(op @ (Op::Add | Op::Sub), a, b) => {
            -Expr::Arith(op, (-Expr::clone(&a)).into(), (-Expr::clone(&b)).into())
        }
        other => other,
    }
}

impl Reference {
    /// Reads a formula in x.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { text: text.trim().to_owned(), ..Self::of(parse(text, 1)?) })
    }

    /// An expression in x that has no text.
    pub fn of(expr: Expr) -> Self {
        let expr = identities::simplify(&expr);
        let downward = rounding_down(&expr);
        Self { text: String::new(), expr, downward, signalling: false }
    }

    /// The same reference, for a subject that has these fixed arguments.
    pub fn beside(self, constants: &[f32]) -> Self {
        Self { signalling: constants.iter().copied().any(is_signalling), ..self }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The function. Only the sign of an exact zero depends on `rounding`.
    pub fn expr(&self, rounding: Rounding) -> &Expr {
        if rounding == Rounding::Down { &self.downward } else { &self.expr }
    }

    /// f(x), to about `precision` bits, which are at least 53.
    pub fn value(&self, x: f32, rounding: Rounding, precision: u32) -> Value {
        self.expr(rounding).eval(&[Value::float(precision, x)], precision)
    }

    /// Whether a NaN is right at `x` whatever f is: C leaves the result open for a signalling NaN.
    pub fn accepts_nan(&self, x: f32) -> bool {
        self.signalling || is_signalling(x)
    }

    /// Whether the function can give a zero whose sign C leaves open.
    pub(super) fn has_open_zeros(&self) -> bool {
        fn search(expr: &Expr) -> bool {
            matches!(expr, Expr::Binary(function, ..) if [FMIN.name, FMAX.name].contains(&function.name))
                || expr.children().any(search)
        }
        search(&self.expr)
    }
}
