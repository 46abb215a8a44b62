//! A reference: the exact function that a subject is compared with.

use std::sync::OnceLock;

use super::primitive::binary::{FMAX, FMIN, NEXTAFTER};
use super::{Expr, Op, Value, identities, open_signs, parse, rational, rescale};
use crate::error::Result;
use crate::float::{Rounding, Rules, is_signalling};

/// From this precision on, the second of [`precisions`](super::precisions), rational parts are computed exactly. The
/// first decides nearly every input, and intervals are faster.
const RATIONAL_PRECISION: u32 = 127;

/// From this precision on, the third, a value that is still in doubt is tried with its scales taken out.
const RESCALED_PRECISION: u32 = 383;

/// An exact function of x.
#[derive(Clone, Debug)]
pub struct Reference {
    text: String,
    expr: Expr,
    /// The same function as IEEE 754 has it when rounding down: a sum that is exactly zero is -0.
    downward: Expr,
    /// Whether one of the subject's fixed arguments is a signalling NaN.
    signalling: bool,
    /// Built when first needed: a search makes a reference for each point, and hardly any point needs them.
    readings: OnceLock<Vec<Self>>,
}

impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.expr == other.expr && self.signalling == other.signalling
    }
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
        Self::parse_in(text, 1)
    }

    /// Reads a formula in the first `arity` of x, y, z and w. With several, only [`Self::at`] gives it values.
    pub fn parse_in(text: &str, arity: usize) -> Result<Self> {
        Ok(Self { text: text.trim().to_owned(), ..Self::of(parse(text, arity)?) })
    }

    /// An expression in x that has no text.
    pub fn of(expr: Expr) -> Self {
        Self::verbatim(identities::simplify(&open_signs::mark(&expr)))
    }

    fn verbatim(expr: Expr) -> Self {
        let downward = rounding_down(&expr);
        Self { text: String::new(), expr, downward, signalling: false, readings: OnceLock::new() }
    }

    /// The same reference, for a subject that has these fixed arguments.
    pub fn beside(self, constants: &[f32]) -> Self {
        Self { signalling: constants.iter().copied().any(is_signalling), readings: OnceLock::new(), ..self }
    }

    /// The slice through `arguments`: the reference in x alone, with y, z and w fixed. It has no text.
    pub fn at(&self, arguments: [f32; 4]) -> Self {
        let mut fixed = arguments.map(|argument| Expr::from(f64::from(argument)));
        fixed[0] = Expr::X;
        Self::of(self.expr.substitute(&fixed)).beside(&arguments[1..])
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
        let (expr, x) = (self.expr(rounding), Value::float(precision, x));
        if precision < RATIONAL_PRECISION {
            return expr.eval(&[x], precision);
        }
        let is_sharp = |value: &Value| value.extremes().is_some_and(|(lo, hi)| lo.to_bits() == hi.to_bits());
        let value = rational::eval(expr, x.clone(), precision);
        if precision < RESCALED_PRECISION || is_sharp(&value) {
            return value;
        }
        let rescaled = x.interval().and_then(|point| rescale(expr, &point));
        rescaled.map(|expr| expr.eval(&[x], precision)).filter(is_sharp).unwrap_or(value)
    }

    /// The reference with each choice of the signs that C leaves open: that of a computed NaN which copysign takes, and
    /// that of fmin or fmax of opposite zeros. Any of them is right. They differ only where [`Self::value`] is unknown
    /// or a zero of unknown sign, and have no readings themselves. There are none if no sign is open, or too many are.
    pub fn readings(&self) -> &[Self] {
        let reading = |expr| Self { signalling: self.signalling, readings: Vec::new().into(), ..Self::verbatim(expr) };
        self.readings.get_or_init(|| open_signs::readings(&self.expr).into_iter().map(reading).collect())
    }

    /// `rules`, with what this reference adds to them.
    pub fn complete(&self, rules: Rules) -> Rules {
        let is_nextafter = matches!(self.expr, Expr::Binary(function, ..) if function.name == NEXTAFTER.name);
        Rules { skips_subnormals: rules.flush && is_nextafter, ..rules }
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
    fn a_slice_fixes_every_argument_but_x() {
        let whole = Reference::parse_in("copysign(x / y * z, w)", 4).unwrap();
        let slice = whole.at([7.0, 3.0, 4.5, -f32::NAN]);
        assert_eq!((whole.text(), slice.rounded(1.0, Rounding::Up)), ("copysign(x / y * z, w)", Some(-1.5)));
        assert!(!slice.accepts_nan(1.0) && whole.at([7.0, f32::from_bits(0x7f80_0001), 1.0, 1.0]).accepts_nan(1.0));
        assert!(Reference::parse_in("x + z", 2).is_err());
    }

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
