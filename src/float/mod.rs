//! The formats, sets of inputs, and the measures of error. Nothing here knows MPFR or a device.

mod area;
mod arrays;
mod axis;
mod digest;
mod dtype;
mod inputs;
mod measure;
mod text;

pub use area::Area;
pub(crate) use arrays::for_each_dtype;
pub use axis::{Axis, bits_at, order_of};
pub use digest::{canonical, digest, fingerprint, row_key};
pub(crate) use digest::{mix, square};
pub use dtype::{Dtype, Dtypes, Encoding};
pub use inputs::{Inputs, ROWS, Span};
pub(crate) use measure::plateau_tolerance;
pub use measure::{Against, Comparison, Metric, Mismatch, Rounding, Rules};
pub(crate) use text::stored_as_text;
pub use text::{Bits, Input, Point, hex_float};

/// The sign bit of a float.
pub const SIGN: u32 = 0x8000_0000;
/// The bits of positive infinity.
pub const INFINITY: u32 = 0x7f80_0000;
/// The bits of the first quiet NaN.
pub const QUIET_NAN: u32 = 0x7fc0_0000;
/// The bits of the smallest positive normal float, and the number of floats in a binade.
pub const MIN_NORMAL: u32 = 0x0080_0000;

/// 2^exponent, for an exponent in f64's normal range.
#[inline(always)]
pub const fn pow2(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The largest power of two that is at most |value|, or zero if `value` is below f64's normal range.
#[inline(always)]
pub fn binade(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & 0x7ff0_0000_0000_0000)
}

/// The exponent e for which the finite float with these bits is m 2^e, m being its integer significand.
pub fn spacing_exponent(bits: u32) -> i32 {
    ((bits & INFINITY) >> 23).max(1) as i32 - 150
}

pub fn is_signalling(value: f32) -> bool {
    value.is_nan() && value.to_bits() & 0x0040_0000 == 0
}
