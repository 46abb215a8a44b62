//! What is known of an expression's value: real arithmetic, extended by IEEE 754's special values.

use std::borrow::Cow;
use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;
use rug::ops::AssignRound;

use super::{Interval, Op};

/// The value of an expression at one input, or at every input of a range.
#[derive(Debug)]
pub enum Value {
    /// Exactly this: a real number, a signed zero, an infinity or NaN.
    Exact(Float),
    /// A finite member of the interval. If that is zero, its sign is not known.
    Within(Interval),
    Unknown,
}

/// A copy with the sign of a NaN, which `Float::clone` drops.
pub(super) fn copy(number: &Float) -> Float {
    if number.is_nan() { number.clone().copysign(number) } else { number.clone() }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        match self {
            Self::Exact(value) => Self::Exact(copy(value)),
            Self::Within(interval) => Self::Within(interval.clone()),
            Self::Unknown => Self::Unknown,
        }
    }
}

impl Value {
    /// The value of something that MPFR can round: a number or one operation.
    pub fn of<T>(precision: u32, source: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, direction) = Float::with_val_round(precision, source, Round::Nearest);
        Self::around(value, direction)
    }

    /// A float, with the sign of a NaN kept.
    pub fn float(precision: u32, x: f32) -> Self {
        let mut value = Float::with_val(precision, x);
        if value.is_sign_negative() != x.is_sign_negative() {
            value = -value;
        }
        Self::Exact(value)
    }

    /// From MPFR's rounded `value` and its comparison with the exact one. Overflow and underflow of MPFR itself
    /// give open intervals up to infinity and down to zero.
    pub fn around(value: Float, direction: Ordering) -> Self {
        if direction.is_eq() { Self::Exact(value) } else { Self::Within(Interval::around(value, direction)) }
    }

    pub fn nan(precision: u32) -> Self {
        Self::of(precision, f64::NAN)
    }

    pub fn exact(&self) -> Option<&Float> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    pub fn is_nan(&self) -> bool {
        self.exact().is_some_and(Float::is_nan)
    }

    /// Whether the value is certainly a zero, of either sign.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Exact(value) => value.is_zero(),
            Self::Within(interval) => interval.is_zero(),
            Self::Unknown => false,
        }
    }

    /// Whether the value may depend on a sign that C leaves open: it is unknown, or a zero of unknown sign.
    pub fn may_be_open(&self) -> bool {
        matches!(self, Self::Unknown) || (self.is_zero() && self.exact().is_none())
    }

    /// The value as an interval, if it is known to be finite.
    pub fn interval(&self) -> Option<Cow<'_, Interval>> {
        match self {
            Self::Exact(value) if value.is_finite() => Some(Cow::Owned(Interval::of(value.prec(), value))),
            Self::Within(interval) => Some(Cow::Borrowed(interval)),
            _ => None,
        }
    }

    pub fn into_interval(self) -> Option<Interval> {
        match self {
            Self::Within(interval) => Some(interval),
            other => other.interval().map(Cow::into_owned),
        }
    }

    /// Whether the sign bit is set, if that is known.
    pub fn sign_bit(&self) -> Option<bool> {
        match self {
            Self::Exact(value) => Some(value.is_sign_negative()),
            Self::Within(interval) => interval.sign().map(|sign| sign < 0.0),
            Self::Unknown => None,
        }
    }

    /// Whether it is true as a condition of C, which all but the zeros are, if that is known.
    pub fn truth(&self) -> Option<bool> {
        if self.is_zero() { Some(false) } else { self.sign_bit().map(|_| true) }
    }

    /// What is known of a value that is this one or the other.
    pub fn or(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) if a.total_cmp(b).is_eq() => self.clone(),
            _ => self.interval().zip(other.interval()).map(|(a, b)| a.hull(&b)).into(),
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Exact(value) => Self::Exact(-value),
            Self::Within(interval) => Self::Within(-interval),
            Self::Unknown => Self::Unknown,
        }
    }

    /// `self op other`. An exact zero sum is +0, as when rounding to nearest.
    pub fn apply(&self, op: Op, other: &Self) -> Self {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => {
                let precision = a.prec().max(b.prec());
                match op {
                    Op::Add => Self::of(precision, a + b),
                    Op::Sub => Self::of(precision, a - b),
                    Op::Mul => Self::of(precision, a * b),
                    Op::Div => Self::of(precision, a / b),
                }
            }
            (Self::Exact(a), Self::Within(b)) if absorbs(a, op) => match stand_in(b, a, op) {
                Some(b) => self.apply(op, &b),
                None => self.apply_to_intervals(op, other),
            },
            (Self::Within(a), Self::Exact(b)) if absorbs(b, op) => match stand_in(a, b, op) {
                Some(a) => a.apply(op, other),
                None => self.apply_to_intervals(op, other),
            },
            _ => self.apply_to_intervals(op, other),
        }
    }

    fn apply_to_intervals(&self, op: Op, other: &Self) -> Self {
        let (Some(a), Some(b)) = (self.interval(), other.interval()) else { return Self::Unknown };
        match op {
            Op::Add => Some(&*a + &b),
            Op::Sub => Some(&*a - &b),
            Op::Mul => Some(&*a * &b),
            Op::Div => a.over(&b),
        }
        .into()
    }
}

/// Whether the result of `op` on this operand and a finite one depends on no more than the finite one's sign.
fn absorbs(operand: &Float, op: Op) -> bool {
    !operand.is_finite() || (operand.is_zero() && matches!(op, Op::Mul | Op::Div))
}

/// One number that behaves like every member of `interval` beside the absorbing operand `special`.
fn stand_in(interval: &Interval, special: &Float, op: Op) -> Option<Value> {
    let sign = if special.is_nan() || matches!(op, Op::Add | Op::Sub) { 1.0 } else { interval.sign()? };
    Some(Value::of(interval.precision(), sign))
}

impl From<Interval> for Value {
    fn from(interval: Interval) -> Self {
        match interval.point() {
            Some(point) if !point.is_zero() => Self::Exact(interval.lo.value),
            _ => Self::Within(interval),
        }
    }
}

impl From<Option<Interval>> for Value {
    fn from(interval: Option<Interval>) -> Self {
        interval.map_or(Self::Unknown, Self::from)
    }
}
