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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identity_changes_no_value_and_no_sign_of_zero() {
        let formulas = "1+erf(x) 1-tanh(x) 1-tanh(x)*tanh(x) 1-tanh(2*x)^2 exp(x)/(1+exp(x)) log(1+exp(x)) log1p(exp(x)) \
            log(1/(1+exp(-x))) log(cosh(x)) sinh(x)/cosh(x) (exp(x)-exp(-x))/(exp(x)+exp(-x)) (exp(2*x)-1)/(1+exp(2*x)) \
            (1-exp(-x))/(1+exp(-x))";
        let mut random = fastrand::Rng::with_seed(3);
        for text in formulas.split_whitespace() {
            let (written, reference) = (parse(text, 1).unwrap(), Reference::parse(text).unwrap());
            assert!(written != reference.expr, "{text} is rewritten");
            let drawn = std::iter::repeat_with(|| (random.f32() * 20.0 - 16.0).exp2()).take(40);
            let special = [0.0, f32::INFINITY, f32::NAN];
            for x in drawn.chain(special).flat_map(|x| [x, -x]) {
                for (rounding, written) in [(Rounding::Up, &written), (Rounding::Down, &rounding_down(&written))] {
                    let [old, new] = [written.eval(&[Value::float(1280, x)], 1280), reference.value(x, rounding, 1280)]
                        .map(|value| {
                            value.nearest_double().map(|f| if f.is_nan() { 0x7ff8 << 48 } else { f.to_bits() })
                        });
                    assert!(old == new && new.is_some(), "{text} at {x}, rounding {rounding}: {old:x?} {new:x?}");
                }
            }
        }
    }
}
