//! Floats as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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

/// The bit pattern of a float, written as `0x3f800000`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display)]
#[display("{_0:#010x}")]
#[serde(into = "String", try_from = "String")]
pub struct Bits(pub u32);

impl Bits {
    /// The float.
    pub fn value(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl From<f32> for Bits {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

impl FromStr for Bits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        digits
            .filter(|digits| digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .map(Self)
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
}

impl Input {
    /// The first argument.
    pub fn x(self) -> Bits {
        Bits(self.point[0])
    }

    /// All the arguments, in the order of the call.
    pub fn arguments(self) -> impl Iterator<Item = Bits> {
        self.point.into_iter().take(self.arity).map(Bits)
    }
}

impl From<u32> for Input {
    fn from(x: u32) -> Self {
        Self { point: [x, 0, 0, 0], arity: 1 }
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
        let mut input = Self { point: [0; 4], arity: 0 };
        for word in text.split(' ') {
            *input.point.get_mut(input.arity).ok_or("a call has at most four arguments")? = word.parse::<Bits>()?.0;
            input.arity += 1;
        }
        Ok(input)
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
