//! The signs that C leaves open: that of a computed NaN, and that of fmin or fmax of opposite zeros.
//!
//! A value that depends on one is unknown, or a zero of unknown sign, so no piece covers it. A **reading** of an
//! expression has a choice for each such sign. Elsewhere, every reading equals the expression.

use std::ptr;

use super::Expr;
use super::primitive::binary::{COPYSIGN, COPYSIGN_OF_COMPUTED, FMAX, FMIN, FMIN_OR_FIRST};
use super::primitive::piecewise::FABS;

/// The most calls with an open sign. Each doubles the readings, and so the time for an input that needs them.
const MAX_CALLS: usize = 6;

/// `expr`, where each copysign knows whether a NaN that gives the sign is a computed one. This must come before the
/// identities, which turn x * 3 / 3 into x.
pub(super) fn mark(expr: &Expr) -> Expr {
    match expr.map_children(mark) {
        Expr::Binary(function, magnitude, sign) if ptr::eq(function, &COPYSIGN) => {
            with_sign(Expr::clone(&magnitude), &sign)
        }
        other => other,
    }
}

/// copysign(`magnitude`, `sign`). Negation, fabs and copysign set the sign of a NaN as that of any number.
fn with_sign(magnitude: Expr, sign: &Expr) -> Expr {
    match sign {
        Expr::Var(_) | Expr::Number(_) => magnitude.call2(&COPYSIGN, sign.clone()),
        Expr::Neg(opposite) => -with_sign(magnitude, opposite),
        Expr::Unary(function, _) if function.name == FABS.name => magnitude.call(&FABS),
        Expr::Binary(function, _, source) if function.name == COPYSIGN.name => {
            magnitude.call2(function, Expr::clone(source))
        }
        _ => magnitude.call2(&COPYSIGN_OF_COMPUTED, sign.clone()),
    }
}

/// The readings of a marked expression: none, if it has no call with an open sign or more than [`MAX_CALLS`].
pub(super) fn readings(expr: &Expr) -> Vec<Expr> {
    let calls = count_calls(expr);
    if calls == 0 || calls > MAX_CALLS {
        return Vec::new();
    }
    (0..1 << calls).map(|mut choices| read(expr, &mut choices)).collect()
}

fn count_calls(expr: &Expr) -> usize {
    usize::from(alternatives(expr).is_some()) + expr.children().map(count_calls).sum::<usize>()
}

/// One reading. Each call with an open sign uses up one bit of `choices`.
fn read(expr: &Expr, choices: &mut u32) -> Expr {
    let expr = expr.map_children(|child| read(child, choices));
    let Some([first, second]) = alternatives(&expr) else { return expr };
    let is_first = *choices & 1 == 0;
    *choices >>= 1;
    if is_first { first } else { second }
}

/// The two meanings of a call with an open sign.
fn alternatives(expr: &Expr) -> Option<[Expr; 2]> {
    let Expr::Binary(function, a, b) = expr else { return None };
    let (a, b) = (Expr::clone(a), Expr::clone(b));
    if ptr::eq(*function, &COPYSIGN_OF_COMPUTED) {
        // These turn a NaN into the infinity, and change no number.
        let signs = [b.clone().call2(&FMIN, f64::INFINITY), b.call2(&FMAX, f64::NEG_INFINITY)];
        Some(signs.map(|sign| a.clone().call2(&COPYSIGN, sign)))
    } else if function.name == FMIN.name {
        Some([a.clone().call2(&FMIN_OR_FIRST, b.clone()), b.call2(&FMIN_OR_FIRST, a)])
    } else if function.name == FMAX.name {
        Some(alternatives(&(-a).call2(&FMIN, -b))?.map(|least| -least))
    } else {
        None
    }
}
