//! Comparisons. As in C, each is 1 or +0, and none holds for a NaN.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rug::Rational;

use super::{BINARY, Binary, precision_of};
use crate::exact::{Interval, Op, Value};

macro_rules! comparison {
    ($name:literal, $holds:path) => {
        Binary {
            name: $name,
            slopes: ["0", "0"],
            point: |a, b| Value::of(a.prec(), u32::from(a.partial_cmp(b).is_some_and($holds))),
            range: |a, b| over(a, b, $holds),
            rational: Some(|a, b| Some(Rational::from(u32::from($holds(a.cmp(b)))))),
            ..BINARY
        }
    };
}

pub static LESS: Binary = comparison!("less", Ordering::is_lt);
pub static AT_MOST: Binary = comparison!("at_most", Ordering::is_le);
pub static EQUAL: Binary = comparison!("equal", Ordering::is_eq);

/// The comparison where an operand is an interval, and so finite: the difference is NaN only if the other operand is.
fn over(a: &Value, b: &Value, holds: fn(Ordering) -> bool) -> Option<Value> {
    let (precision, difference) = (precision_of(a), a.apply(Op::Sub, b));
    if let Some(exact) = difference.exact() {
        return Some(Value::of(precision, u32::from(exact.partial_cmp(&0).is_some_and(holds))));
    }
    let difference = difference.into_interval()?;
    let orders =
        [(Less, difference.lo.value < 0), (Equal, difference.sign().is_none()), (Greater, difference.hi.value > 0)];
    let may_give = |answer| orders.iter().any(|&(order, is_possible)| is_possible && holds(order) == answer);
    Some(match (may_give(false), may_give(true)) {
        (true, true) => Interval::between(precision, 0.0, 1.0).into(),
        (_, is_true) => Value::of(precision, u32::from(is_true)),
    })
}
