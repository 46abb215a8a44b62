//! Floats as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The bit pattern of a float, written as `0x3f800000`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Bits(pub u32);

impl Bits {
    pub fn value(self) -> f32 {
        f32::from_bits(self.0)
    }

    /// Several patterns with spaces between them, as `ulpmap eval` takes the arguments of a call.
    pub fn listed(patterns: &[u32]) -> String {
        patterns.iter().map(|&bits| Self(bits).to_string()).collect::<Vec<_>>().join(" ")
    }
}

impl From<f32> for Bits {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#010x}", self.0)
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

impl From<Bits> for String {
    fn from(bits: Bits) -> Self {
        bits.to_string()
    }
}

impl TryFrom<String> for Bits {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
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
