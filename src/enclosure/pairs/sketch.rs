//! Sketches: pow, atan2 and hypot to 40 bits, in a few dozen operations. A narrow output needs no more, and the host
//! would take many times as long for a program.
//!
//! The arguments are finite floats and not zero. So no f64 that is used overflows or underflows.
//! u is 2^-53. Each error is relative unless it says otherwise.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use crate::enclosure::flat::NEGLIGIBLE;
use crate::enclosure::{Disc, SHIFTER};
use crate::exact::Expr;
use crate::float::pow2;

/// Bounds the error of each sketch, and the room that a screen's roundings need: 8,192 u, where 2,000 u would do.
const RADIUS: f64 = pow2(-40);
/// Beyond this exponent, a power is above 2^184 or below 2^-184.
const FAR_EXPONENT: f64 = 128.0;
/// Just above tan(pi/8).
const OCTANT: f64 = 0.4143;

/// 1, 1/3, 1/5 and so on, each within u.
const ODD_RECIPROCALS: [f64; 16] = {
    let (mut terms, mut k) = ([0.0; 16], 0);
    while k < terms.len() {
        terms[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// 1/k!, each within u.
const INVERSE_FACTORIALS: [f64; 12] = {
    let (mut terms, mut factorial, mut k) = ([1.0; 12], 1.0, 1);
    while k < terms.len() {
        factorial *= k as f64;
        terms[k] = 1.0 / factorial;
        k += 1;
    }
    terms
};

/// A function of x and y that has a sketch.
#[derive(Clone, Copy, Debug)]
pub enum Sketch {
    Pow,
    Atan2,
    Hypot,
}

impl Sketch {
    pub fn of(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Binary(function, a, b) if **a == Expr::X && **b == Expr::Y => match function.name {
                "pow" => Some(Self::Pow),
                "atan2" => Some(Self::Atan2),
                "hypot" => Some(Self::Hypot),
                _ => None,
            },
            _ => None,
        }
    }

    /// Writes v and the radius for each x, as a program does.
    #[inline(always)]
    pub fn run(self, xs: &[u32], y: f32, [values, radii]: [&mut [f64]; 2]) {
        macro_rules! each {
            ($function:ident) => {
                for ((&x, value), radius) in xs.iter().zip(values).zip(radii) {
                    Disc { v: *value, radius: *radius } = $function(f32::from_bits(x).into(), y.into());
                }
            };
        }
        match self {
            Self::Pow => each!(pow),
            Self::Atan2 => each!(atan2),
            Self::Hypot => each!(hypot),
        }
    }
}

#[inline(always)]
fn around(v: f64) -> Disc {
    Disc { v, radius: v.abs() * RADIUS }
}

#[inline(always)]
fn horner(coefficients: &[f64], t: f64) -> f64 {
    let (&last, others) = coefficients.split_last().expect("there is a coefficient");
    others.iter().rev().fold(last, |sum, &coefficient| sum.mul_add(t, coefficient))
}

/// The squares are exact, so the error is under 2 u.
#[inline(always)]
fn hypot(x: f64, y: f64) -> Disc {
    around((x * x + y * y).sqrt())
}

/// The angle of the smaller magnitude over the larger is atan(s), or pi/4 + atan(s), with |s| <= [`OCTANT`].
///
/// | Source                                                                              | Bound | Total |
/// |-------------------------------------------------------------------------------------|-------|-------|
/// | s, a quotient of exact numbers; z; Horner's rule; the product                       | 6 u   | 6 u   |
/// | the alternating series, after 16 terms: 0.1717^16 / 33, over atan(s) / s > 0.94     | 170 u | 176 u |
/// | three constants and three sums. Each result is at least what is taken away          | 12 u  | 188 u |
#[inline(always)]
fn atan2(x: f64, y: f64) -> Disc {
    let is_steep = x.abs() > y.abs();
    let (small, large) = if is_steep { (y.abs(), x.abs()) } else { (x.abs(), y.abs()) };
    let (base, above, below) =
        if small > OCTANT * large { (FRAC_PI_4, small - large, small + large) } else { (0.0, small, large) };
    let s = above / below;
    let octant = base + s * horner(&ODD_RECIPROCALS, -(s * s));
    let quadrant = if is_steep { FRAC_PI_2 - octant } else { octant };
    around((if y < 0.0 { PI - quadrant } else { quadrant }).copysign(x))
}

/// A positive float is 2^k m, and log(m) is 2 atanh(s), with s = (m - 1) / (m + 1) and |s| < 0.1716.
///
/// | Source                                                                              | Bound | Total |
/// |-------------------------------------------------------------------------------------|-------|-------|
/// | s, a quotient of exact numbers; z; Horner's rule; the product                       | 4 u   | 4 u   |
/// | the series, after 10 terms: 0.0295^10 / 21 / (1 - 0.0295)                           | u     | 5 u   |
/// | log(2), and the FMA. Neither term is above 2.01 times the sum, nor log(m) above 1.01 | 4 u  | 10 u  |
#[inline(always)]
fn log(x: f64) -> f64 {
    let field = (x * SQRT_2).to_bits() >> 52;
    let k = f64::from_bits(field | SHIFTER.to_bits()) - (SHIFTER + 1023.0);
    let m = x * f64::from_bits((2 * 1023u64).wrapping_sub(field) << 52);
    let s = (m - 1.0) / (m + 1.0);
    k.mul_add(LN_2, 2.0 * s * horner(&ODD_RECIPROCALS[..10], s * s))
}

/// 2^k exp(r), with |r| < 0.3466, for |t| up to [`FAR_EXPONENT`].
///
/// | Source                                                                              | Bound | Total |
/// |-------------------------------------------------------------------------------------|-------|-------|
/// | the absolute error of r: \|k\| <= 185 times that of log(2), and the FMA             | 130 u | 130 u |
/// | the series, after 12 terms: 0.3466^12 / 12!, times exp(0.3466)                      | 81 u  | 211 u |
/// | the coefficients and Horner's rule: 12 u exp(\|r\|), over exp(r)                    | 25 u  | 236 u |
#[inline(always)]
fn exp(t: f64) -> f64 {
    let k = (t * LOG2_E).round_ties_even();
    let power = f64::from_bits((k + (SHIFTER + 1023.0)).to_bits() << 52);
    power * horner(&INVERSE_FACTORIALS, k.mul_add(-LN_2, t))
}

/// The exponent has an error of 11 u, which is at most 1,408 u absolutely. With that of [`exp`], it is under 1,700 u.
#[inline(always)]
fn pow(x: f64, y: f64) -> Disc {
    let exponent = y * log(x.abs());
    let far = if exponent > 0.0 { pow2(129) } else { NEGLIGIBLE / 2.0 };
    let size = if exponent.abs() > FAR_EXPONENT { Disc { v: far, radius: -far } } else { around(exp(exponent)) };
    let (is_whole, is_even) = (y.floor() == y, (0.5 * y).floor() == 0.5 * y);
    if (x > 0.0) | is_even {
        size
    } else if is_whole {
        Disc { v: -size.v, ..size }
    } else {
        Disc { v: f64::NAN, radius: 0.0 }
    }
}
