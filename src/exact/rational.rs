//! Evaluation in rational numbers, which show what no interval can: that x / 3 * 4.5 is a tie, or x / 3 * 3 - x zero.

use std::borrow::Cow;

use rug::{Float, Rational};

use super::primitive::binary::{FMOD, REMAINDER};
use super::primitive::{Binary, Unary};
use super::{Expr, Op, Value};

/// The most bits in a numerator or a denominator. Any literal fits, and so does the 400th power of any float, and an
/// operation takes about a millisecond at most. A larger number is known only as an interval.
pub(super) const MAX_BITS: u32 = 1 << 16;

/// The bits of the longer of the numerator and the denominator.
pub(super) fn bits(ratio: &Rational) -> u32 {
    ratio.numer().significant_bits().max(ratio.denom().significant_bits())
}

/// `number` as a fraction, if it is finite and within [`MAX_BITS`].
pub(super) fn from_float(number: &Float) -> Option<Rational> {
    // The exponent is looked at first, since 2^(2^30) is a short float and a very long integer.
    if number.get_exp().is_some_and(|exponent| exponent.unsigned_abs() > MAX_BITS) {
        return None;
    }
    number.to_rational().filter(|ratio| bits(ratio) <= MAX_BITS)
}

/// What [`Expr::eval`] gives for a function of x, but with each rational part rounded only once, when it is complete.
pub(super) fn eval(expr: &Expr, x: Value, precision: u32) -> Value {
    Operand::of(expr, &[x.into()], precision).value
}

/// The value of a subexpression. Zeros, infinities and NaNs are always in `value` alone, which has IEEE 754's rules.
#[derive(Clone)]
struct Operand {
    value: Value,
    /// The number itself, where it is rational and `value` is only the tightest interval around it.
    ratio: Option<Rational>,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { value, ratio: None }
    }
}

impl Operand {
    fn of(expr: &Expr, variables: &[Self], precision: u32) -> Self {
        let of = |child: &Expr| Self::of(child, variables, precision);
        match expr {
            Expr::Var(index) => variables[*index].clone(),
            Expr::Number(number) => {
                let value = expr.eval(&[], precision);
                Self { ratio: if value.exact().is_some() { None } else { from_float(number) }, value }
            }
            Expr::Pi | Expr::Within(_) => expr.eval(&[], precision).into(),
            Expr::Neg(a) => {
                let Self { value, ratio } = of(a);
                Self { value: value.negated(), ratio: ratio.map(|ratio| -ratio) }
            }
            Expr::Arith(op, a, b) => Self::arith(*op, of(a), of(b), precision),
            Expr::Unary(function, a) => Self::unary(function, of(a), precision),
            Expr::Binary(function, a, b) => Self::binary(function, of(a), of(b), precision),
            Expr::Select(condition, a, b) => match of(condition).value.truth() {
                Some(holds) => of(if holds { a } else { b }),
                None => of(a).value.or(&of(b).value).into(),
            },
        }
    }

    /// `zero_is_negative` is the sign that `ratio` has if it is zero.
    fn new(ratio: Rational, zero_is_negative: bool, precision: u32) -> Self {
        if ratio.is_zero() {
            return Value::float(precision, if zero_is_negative { -0.0 } else { 0.0 }).into();
        }
        let value = Value::of(precision, &ratio);
        let is_kept = value.exact().is_none() && bits(&ratio) <= MAX_BITS;
        Self { value, ratio: is_kept.then_some(ratio) }
    }

    /// The number, if it is rational and not zero.
    fn nonzero(&self) -> Option<Cow<'_, Rational>> {
        match &self.ratio {
            Some(ratio) => Some(Cow::Borrowed(ratio)),
            None => from_float(self.value.exact().filter(|number| number.is_normal())?).map(Cow::Owned),
        }
    }

    fn arith(op: Op, a: Self, b: Self, precision: u32) -> Self {
        let value = a.value.apply(op, &b.value);
        if value.exact().is_some() {
            return value.into();
        }
        if let (Some(p), Some(q)) = (a.nonzero(), b.nonzero()) {
            let ratio = match op {
                Op::Add => p.into_owned() + &*q,
                Op::Sub => p.into_owned() - &*q,
                Op::Mul => p.into_owned() * &*q,
                Op::Div => p.into_owned() / &*q,
            };
            return Self::new(ratio, false, precision);
        }
        let ratio = match op {
            Op::Add | Op::Sub if b.value.is_zero() => a.ratio,
            Op::Add if a.value.is_zero() => b.ratio,
            Op::Sub if a.value.is_zero() => b.ratio.map(|ratio| -ratio),
            _ => None,
        };
        Self { value, ratio }
    }

    fn unary(function: &Unary, a: Self, precision: u32) -> Self {
        if let Some(exactly) = function.rational
            && let Some(p) = &a.ratio
        {
            return Self::new(exactly(p.clone()), p.is_negative(), precision);
        }
        match function.branch_for(&a.value) {
            Some(branch) => Self::of(&branch, &[a], precision),
            None => function.value(&a.value).into(),
        }
    }

    fn binary(function: &Binary, a: Self, b: Self, precision: u32) -> Self {
        if let Some(exactly) = function.rational
            && let Some(p) = a.nonzero()
            && let Some(q) = b.nonzero()
            && let Some(ratio) = exactly(&p, &q)
        {
            return Self::new(
                ratio,
                p.is_negative() && [FMOD.name, REMAINDER.name].contains(&function.name),
                precision,
            );
        }
        match function.branch_for(&a.value, &b.value) {
            Some(branch) => Self::of(&branch, &[a, b], precision),
            None => function.value(&a.value, &b.value, precision).into(),
        }
    }
}
