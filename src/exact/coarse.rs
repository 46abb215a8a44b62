//! One function of MPFR at a float, as cheaply as MPFR can: few bits, a narrow range of exponents, and no allocation.

use std::cell::RefCell;

use gmp_mpfr_sys::mpfr;
use rug::float::Round;
use rug::{Assign, Float};

use super::primitive::InPlace;
use crate::float::{Dtype, pow2};

/// The bits that are computed beyond those of the output's format.
const EXTRA: u32 = 12;
/// MPFR overflows from 2^this on, and underflows below 2^-this, without working out any digits.
const REACH: i32 = 200;

/// What `Value::extremes` is for an interval: two f64s beside which f has no boundary. Where f is above 2^200 they
/// are just below that, which no figure can tell from f.
#[inline]
pub fn extremes(function: InPlace, x: f32, dtype: Dtype) -> (f64, f64) {
    // MPFR works in place, so the argument must fit too.
    let precision = (dtype.encoding().fraction + 1 + EXTRA).max(f32::MANTISSA_DIGITS);
    thread_local!(static NUMBER: RefCell<Float> = Float::new(f32::MANTISSA_DIGITS + EXTRA).into());
    let (truncated, is_exact) = NUMBER.with_borrow_mut(|number| {
        if number.prec() != precision {
            number.set_prec(precision);
        }
        number.assign(x);
        let direction = in_narrow_range(|| function(number, Round::Zero));
        (number.to_f64(), direction.is_eq())
    });
    if is_exact {
        return (truncated, truncated);
    }
    // |f| lies strictly between |truncated| and the next number of this precision and range. These are the odd f64s
    // just inside those two.
    let bits = truncated.abs().to_bits();
    let outer = f64::from_bits(bits + (1 << (53 - precision))).max(pow2(-REACH)).next_down();
    let inner = f64::from_bits(bits + 1);
    if truncated.is_sign_negative() { (-outer, -inner) } else { (inner, outer) }
}

/// `call` must be one function of MPFR on a float, which cannot unwind.
fn in_narrow_range<T>(call: impl FnOnce() -> T) -> T {
    // SAFETY: the range belongs to this thread. MPFR demands only that the arguments of a call lie within it, as every
    // float does, and no other number is touched before it is restored.
    unsafe {
        let (least, greatest) = (mpfr::get_emin(), mpfr::get_emax());
        // MPFR's exponents are one above IEEE 754's.
        mpfr::set_emin((1 - REACH).into());
        mpfr::set_emax(REACH.into());
        let result = call();
        mpfr::set_emin(least);
        mpfr::set_emax(greatest);
        result
    }
}
