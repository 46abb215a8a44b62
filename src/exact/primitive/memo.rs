//! A short memory of the primitives' values. The methods that are tried on one span of an enclosure all ask for the
//! values at its ends.

use std::cell::RefCell;

use rug::Float;

use super::Unary;
use crate::exact::Value;

/// More than one span needs, and few enough to search one by one.
const CAPACITY: usize = 64;

type Calls = Vec<(&'static str, Float, Value)>;

thread_local!(static MEMORY: RefCell<Option<Calls>> = const { RefCell::new(None) });

/// Does `work`, in which this thread computes no primitive twice at one argument.
pub fn remembering<T>(work: impl FnOnce() -> T) -> T {
    MEMORY.set(Some(Vec::new()));
    let result = work();
    MEMORY.set(None);
    result
}

/// The value of `function` at `x`, which `compute` gives.
pub(super) fn recall(function: &Unary, x: &Float, compute: impl FnOnce() -> Value) -> Value {
    let known = MEMORY.with_borrow(|calls| {
        let is_same = |at: &Float| at.prec() == x.prec() && at.total_cmp(x).is_eq();
        calls.as_ref()?.iter().find(|(name, at, _)| *name == function.name && is_same(at)).map(|call| call.2.clone())
    });
    known.unwrap_or_else(|| {
        let value = compute();
        MEMORY.with_borrow_mut(|calls| {
            if let Some(calls) = calls.as_mut().filter(|calls| calls.len() < CAPACITY) {
                calls.push((function.name, x.clone(), value.clone()));
            }
        });
        value
    })
}
