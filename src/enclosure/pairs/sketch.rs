//! Sketches: pow, atan2 and hypot to 40 bits, in a few dozen operations. A narrow output needs no more, and the host
//! would take many times as long for a program.
//!
//! The arguments are finite floats and not zero. So no f64 that is used overflows or underflows.
//! u is 2^-53, and z is s^2. Each error is relative unless it says otherwise.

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

#[derive(Clone, Copy, Debug)]
enum Function {
    Pow,
    Atan2,
    Hypot,
}

/// A function of x and y, for the values of x of one sign.
#[derive(Clone, Copy, Debug)]
pub struct Sketch {
    function: Function,
    is_negative: bool,
}

impl Sketch {
    pub fn of(expr: &Expr, is_negative: bool) -> Option<Self> {
        let function = match expr {
            Expr::Binary(function, a, b) if **a == Expr::X && **b == Expr::Y => match function.name {
                "pow" => Function::Pow,
                "atan2" => Function::Atan2,
                "hypot" => Function::Hypot,
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { function, is_negative })
    }

    /// What every row needs of each x: its magnitude, or for pow the logarithm of that.
    #[inline(always)]
    pub fn columns(self, xs: &[u32]) -> Vec<f64> {
        let mut columns: Vec<f64> = xs.iter().map(|&x| f32::from_bits(x).abs().into()).collect();
        if let Function::Pow = self.function {
            for column in &mut columns {
                *column = log(*column);
            }
        }
        columns
    }

    /// Writes v and the radius for each of some [`columns`](Self::columns), as a program does.
    #[inline(always)]
    pub fn run(self, columns: &[f64], y: f32, [values, radii]: [&mut [f64]; 2]) {
        let (y, sign) = (f64::from(y), if self.is_negative { -1.0 } else { 1.0 });
        macro_rules! each {
            ($sign:expr, |$column:pat_param| $disc:expr) => {
                for ((&$column, value), radius) in columns.iter().zip(values).zip(radii) {
                    let disc = $disc;
                    (*value, *radius) = ($sign * disc.v, disc.radius);
                }
            };
        }
        match self.function {
            Function::Pow if self.is_negative && y.floor() != y => each!(1.0, |_| Disc { v: f64::NAN, radius: 0.0 }),
            Function::Pow => {
                let sign = if (0.5 * y).floor() == 0.5 * y { 1.0 } else { sign };
                each!(sign, |logarithm| power(y * logarithm));
            }
            // Two short loops overlap more of their steps than one long one.
            Function::Atan2 => {
                for ((&size, s), base) in columns.iter().zip(&mut *values).zip(&mut *radii) {
                    (*base, *s) = reduce_angle(size, y);
                }
                for (value, radius) in values.iter_mut().zip(radii).take(columns.len()) {
                    let disc = angle(*radius, *value);
                    (*value, *radius) = (sign * disc.v, disc.radius);
                }
            }
            Function::Hypot => each!(1.0, |size| hypot(size, y)),
        }
    }
}

/// `v` is positive.
#[inline(always)]
fn around(v: f64) -> Disc {
    Disc { v, radius: v * RADIUS }
}

/// Horner's rule in t^2, for the even terms and the odd ones side by side. There are equally many of each. With the
/// error of its coefficient and those of t^2, term k is off by at most (k + 3) u, and a first term of 1 by 2 u.
#[inline(always)]
fn horner(coefficients: &[f64], t: f64) -> f64 {
    let (&[mut even, mut odd], others) = coefficients.as_chunks().0.split_last().expect("there are coefficients");
    for &[a, b] in others.iter().rev() {
        (even, odd) = (even.mul_add(t * t, a), odd.mul_add(t * t, b));
    }
    odd.mul_add(t, even)
}

/// The squares are exact, so the error is under 2 u.
#[inline(always)]
fn hypot(x: f64, y: f64) -> Disc {
    around((x * x + y * y).sqrt())
}

/// A multiple of pi/4, and an s with |s| <= [`OCTANT`]: atan2(x, y) is that multiple plus atan(s). x is positive.
#[inline(always)]
fn reduce_angle(x: f64, y: f64) -> (f64, f64) {
    let is_steep = x > y.abs();
    let (small, large) = if is_steep { (y.abs(), x) } else { (x, y.abs()) };
    let (base, above, below) =
        if small > OCTANT * large { (FRAC_PI_4, small - large, small + large) } else { (0.0, small, large) };
    let s = above / below;
    let (base, s) = if is_steep { (FRAC_PI_2 - base, -s) } else { (base, s) };
    if y < 0.0 { (PI - base, -s) } else { (base, s) }
}

/// `base` + atan(`s`), from [`reduce_angle`]. It is at least |atan(s)|, and above `base` / 2.01.
///
/// | Source                                                                              | Bound | Total |
/// |-------------------------------------------------------------------------------------|-------|-------|
/// | s, a quotient of exact numbers; z; Horner's rule                                    | 6 u   | 6 u   |
/// | the alternating series, after 16 terms: 0.1717^16 / 33, over atan(s) / s > 0.94     | 170 u | 176 u |
/// | `base`, a multiple of the f64 of pi/4 that is rounded at most once; the FMA         | 6 u   | 182 u |
#[inline(always)]
fn angle(base: f64, s: f64) -> Disc {
    around(s.mul_add(horner(&ODD_RECIPROCALS, -(s * s)), base))
}

/// A positive float is 2^k m, and log(m) is 2 atanh(s), with s = (m - 1) / (m + 1) and |s| < 0.1716.
///
/// | Source                                                                              | Bound | Total |
/// |-------------------------------------------------------------------------------------|-------|-------|
/// | s, a quotient of exact numbers; z; Horner's rule; the product                       | 5 u   | 5 u   |
/// | the series, after 10 terms: 0.0295^10 / 21 / (1 - 0.0295)                           | u     | 6 u   |
/// | log(2), and the FMA. Over the sum, k log(2) is below 2.01 and log(m) below 1.01     | 5 u   | 11 u  |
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
/// | the coefficients and Horner's rule: 4 u exp(\|r\|), over exp(r)                     | 9 u   | 220 u |
#[inline(always)]
fn exp(t: f64) -> f64 {
    let k = (t * LOG2_E).round_ties_even();
    let power = f64::from_bits((k + (SHIFTER + 1023.0)).to_bits() << 52);
    power * horner(&INVERSE_FACTORIALS, k.mul_add(-LN_2, t))
}

/// The exponent has an error of 12 u, which is at most 1,536 u absolutely. With that of [`exp`], it is under 1,800 u.
#[inline(always)]
fn power(exponent: f64) -> Disc {
    let far = if exponent > 0.0 { pow2(129) } else { NEGLIGIBLE / 2.0 };
    if exponent.abs() > FAR_EXPONENT { Disc { v: far, radius: -far } } else { around(exp(exponent)) }
}
