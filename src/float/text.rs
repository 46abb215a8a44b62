//! Floats as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Dtype, QUIET_NAN, SIGN};

/// Has serde store a type as its text.
macro_rules! stored_as_text {
    ($($type:ty),*) => {$(
        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $type {
            type Error = <$type as std::str::FromStr>::Err;

            fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
                text.parse()
            }
        }
    )*};
}
pub(crate) use stored_as_text;
stored_as_text!(Bits, Input);

/// A value, which is written as its bits at the width of its format: `0x3f800000`, or `0x3c00`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Bits {
    /// The bits of the float with this value.
    pub(crate) float: u32,
    dtype: Dtype,
}

impl Bits {
    /// The float with these bits.
    pub fn of(float: u32) -> Self {
        Self { float, dtype: Dtype::F32 }
    }

    /// The same value, to be written as one of `dtype`. A NaN that has no bits there becomes one that has.
    pub(crate) fn written_as(self, dtype: Dtype) -> Self {
        let kept = dtype.decode(dtype.encode(self.value()));
        let is_lost = self.value().is_nan() && !kept.is_nan();
        Self { float: if is_lost { self.float & SIGN | QUIET_NAN } else { kept.to_bits() }, dtype }
    }

    /// Reads `0x` and the hex digits of a format's width.
    pub(crate) fn parse(text: &str, dtype: Dtype) -> Option<Self> {
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
        if digits.len() != 2 * dtype.bytes() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        Some(Self { float: dtype.decode(u32::from_str_radix(digits, 16).ok()?).to_bits(), dtype })
    }

    /// The value, which every format shares with a float.
    pub fn value(self) -> f32 {
        f32::from_bits(self.float)
    }

    /// The same as a double, even on a thread that reads subnormal floats as zero.
    pub(crate) fn double(self) -> f64 {
        match self.value().classify() {
            std::num::FpCategory::Subnormal => {
                f64::from(self.float & !SIGN) * super::pow2(-149) * if self.float & SIGN == 0 { 1.0 } else { -1.0 }
            }
            _ => self.value().into(),
        }
    }

    /// The bits in its format.
    pub fn pattern(self) -> u32 {
        self.dtype.encode(self.value())
    }
}

impl From<f32> for Bits {
    fn from(value: f32) -> Self {
        Self::of(value.to_bits())
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "0x{:01$x}", self.pattern(), 2 * self.dtype.bytes())
    }
}

impl FromStr for Bits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, Dtype::F32)
            .ok_or_else(|| format!("'{text}' is not the bits of a float: write 0x and eight hex digits"))
    }
}

/// The bits of up to four arguments. Those that a subject does not take are zero.
pub type Point = [u32; 4];

/// The arguments of one call. They are written as their bits, with spaces between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Input {
    pub(crate) point: Point,
    pub(crate) arity: usize,
    dtype: Dtype,
}

impl Input {
    pub(crate) fn new(point: Point, arity: usize) -> Self {
        Self { point, arity, dtype: Dtype::F32 }
    }

    /// The same arguments, to be written as values of `dtype`.
    pub(crate) fn written_as(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// Reads the bits of one to four values of a format.
    pub(crate) fn parse(text: &str, dtype: Dtype) -> Option<Self> {
        let mut input = Self { point: [0; 4], arity: 0, dtype };
        for word in text.split(' ') {
            *input.point.get_mut(input.arity)? = Bits::parse(word, dtype)?.float;
            input.arity += 1;
        }
        Some(input)
    }

    /// The first argument.
    pub fn x(self) -> Bits {
        Bits { float: self.point[0], dtype: self.dtype }
    }

    /// The bits, and after them the numbers: `0x3f800000 (1.0)`.
    pub(crate) fn with_numbers(self) -> String {
        let numbers: Vec<String> = self.arguments().map(|bits| format!("{:?}", bits.value())).collect();
        format!("{self} ({})", numbers.join(", "))
    }

    /// All the arguments, in the order of the call.
    pub fn arguments(self) -> impl Iterator<Item = Bits> {
        self.point.into_iter().take(self.arity).map(move |float| Bits { float, dtype: self.dtype })
    }
}

impl From<Bits> for Input {
    fn from(Bits { float, dtype }: Bits) -> Self {
        Self::from(float).written_as(dtype)
    }
}

impl From<u32> for Input {
    fn from(x: u32) -> Self {
        Self::new([x, 0, 0, 0], 1)
    }
}

impl fmt::Display for Input {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.arguments().map(String::from).collect::<Vec<_>>().join(" "))
    }
}

impl FromStr for Input {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, Dtype::F32).ok_or_else(|| format!("'{text}' is not the bits of one to four floats"))
    }
}

/// `value` as C's `%a` writes it, such as `0x1.4p+1`.
pub fn hex_float(value: f64) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let (field, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { field.max(1) - 1023 };
    let digits = format!("{}.{fraction:013x}", field.min(1));
    let (whole, fraction) = digits.split_at(1);
    format!("{sign}0x{whole}{}p{exponent:+}", fraction.trim_end_matches('0').trim_end_matches('.'))
}
