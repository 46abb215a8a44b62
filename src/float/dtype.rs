//! The floating-point formats. `ptx/source/dtype.cuh` is the twin.
//!
//! Every value of every format is a float, and is held as one. So a format is only a choice among the floats: it says
//! which they are, how a number is rounded to one, and how their bits are written.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{INFINITY, MIN_NORMAL, QUIET_NAN, Rounding, SIGN, binade, pow2};
use crate::abi::shared;

shared! {
    /// A floating-point format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
    #[display(rename_all = "lowercase")]
    pub enum Dtype {
        /// IEEE 754's binary32.
        #[default]
        F32,
        /// IEEE 754's binary16, or half.
        F16,
        /// bfloat16.
        Bf16,
        /// OCP's 8-bit format with four bits of exponent. It has no infinity.
        E4m3,
        /// OCP's 8-bit format with five bits of exponent.
        E5m2,
        /// A float whose low 13 bits are zero. It is only an output.
        Tf32,
    }
}

shared! {
    /// The numbers that define a format.
    #[derive(Clone, Copy, Debug)]
    pub struct Encoding {
        /// The bits that hold a value.
        pub width: u32,
        /// The bits of the significand after its point.
        pub fraction: u32,
        /// The least normal value and the largest finite one, each as the bits of a float.
        pub min_normal: u32,
        pub largest: u32,
        pub has_infinity: bool,
    }
}

impl Dtype {
    /// All the formats.
    pub const ALL: [Self; 6] = [Self::F32, Self::F16, Self::Bf16, Self::E4m3, Self::E5m2, Self::Tf32];

    #[inline(always)]
    pub(crate) const fn encoding(self) -> Encoding {
        let (width, fraction, min_exponent, largest) = match self {
            Self::F32 => (32, 23, -126, f32::MAX),
            Self::F16 => (16, 10, -14, 65504.0),
            Self::Bf16 => (16, 7, -126, f32::from_bits(0x7f7f_0000)),
            Self::E4m3 => (8, 3, -6, 448.0),
            Self::E5m2 => (8, 2, -14, 57344.0),
            Self::Tf32 => (32, 10, -126, f32::from_bits(0x7f7f_e000)),
        };
        let min_normal = (127 + min_exponent) as u32 * MIN_NORMAL;
        Encoding { width, fraction, min_normal, largest: largest.to_bits(), has_infinity: !matches!(self, Self::E4m3) }
    }

    /// How many bytes hold a value.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.encoding().width as usize / 8
    }

    /// The low bits of a float that are zero in every normal value.
    #[inline(always)]
    pub(crate) fn dropped(self) -> u32 {
        23 - self.encoding().fraction
    }

    /// The least normal value.
    #[inline(always)]
    pub fn min_normal(self) -> f32 {
        f32::from_bits(self.encoding().min_normal)
    }

    /// The largest finite value.
    #[inline(always)]
    pub fn largest(self) -> f32 {
        f32::from_bits(self.encoding().largest)
    }

    /// The least positive value.
    #[inline(always)]
    pub(crate) fn least(self) -> f32 {
        self.ulp(0.0) as f32
    }

    #[inline(always)]
    pub(crate) fn largest_subnormal(self) -> f32 {
        (f64::from(self.min_normal()) - self.ulp(0.0)) as f32
    }

    pub(crate) fn is_subnormal(self, value: f32) -> bool {
        value != 0.0 && value.abs() < self.min_normal()
    }

    /// What an infinity stands for in rounding: the value that would follow the largest, such as 2^128.
    #[inline(always)]
    pub(crate) fn overflow(self) -> f64 {
        f64::from(self.largest()) + self.ulp(self.largest().into())
    }

    /// The power of two at which the binade of `magnitude` starts. The subnormals count with the least normal one.
    #[inline(always)]
    fn binade_of(self, magnitude: f64) -> f64 {
        let min_normal = f64::from(self.min_normal());
        binade(if magnitude > min_normal { magnitude } else { min_normal })
    }

    /// The ulp of a number of this magnitude.
    #[inline(always)]
    pub(crate) fn ulp(self, magnitude: f64) -> f64 {
        self.binade_of(magnitude) * pow2(-(self.encoding().fraction as i32))
    }

    /// The reciprocal of that ulp.
    #[inline(always)]
    #[doc(hidden)]
    pub fn ulps_per_unit(self, magnitude: f64) -> f64 {
        // 2^(p - e) has the exponent field 1023 + p - e, and 2^e has 1023 + e.
        f64::from_bits(((2 * 1023 + u64::from(self.encoding().fraction)) << 52) - self.binade_of(magnitude).to_bits())
    }

    /// `value`, rounded once. A result past the largest value is that value if the format `saturates`, or if the
    /// direction is toward zero and `value` is finite. Otherwise it is infinite, or NaN where there is no infinity.
    #[inline(always)]
    pub fn round(self, value: f64, rounding: Rounding, saturates: bool) -> f32 {
        // Every format overflows below the cap, which keeps the sum below finite. A NaN passes through.
        let magnitude = if value.abs() > pow2(129) { pow2(129) } else { value.abs() };
        let ulp = self.ulp(magnitude);
        // The sum's last place is the ulp, and its parity is that of the magnitude's.
        let nearest = (magnitude + ulp * pow2(52)) - ulp * pow2(52);
        let (outward, inward) = rounding.sides(value.is_sign_negative());
        let is_away = (rounding == Rounding::Away) & (magnitude - nearest == 0.5 * ulp);
        let (grow, shrink) = ((outward & (nearest < magnitude)) | is_away, inward & (nearest > magnitude));
        let size = nearest + if grow { ulp } else { 0.0 } - if shrink { ulp } else { 0.0 };

        let (largest, stays_finite) = (f64::from(self.largest()), saturates | (inward & value.is_finite()));
        let unbounded = if self.encoding().has_infinity { f64::INFINITY } else { f64::NAN };
        let beyond = if stays_finite { largest } else { unbounded };
        (if size > largest { beyond } else { size }).copysign(value) as f32
    }

    /// The nearest value.
    pub(crate) fn nearest(self, value: f64) -> f32 {
        self.round(value, Rounding::Nearest, false)
    }

    /// Whether a float is a value of the format. Any NaN is.
    #[inline(always)]
    pub fn holds(self, value: f32) -> bool {
        let kept = match self {
            Self::Tf32 => value.to_bits() >> self.dropped() << self.dropped(),
            _ => self.decode(self.encode(value)).to_bits(),
        };
        value.is_nan() | (kept == value.to_bits())
    }

    /// How many positive values are at most the float with these bits, which is not negative. An infinity is one.
    #[inline(always)]
    fn rank(self, size: u32) -> u32 {
        let (Encoding { min_normal, largest, .. }, dropped) = (self.encoding(), self.dropped());
        if min_normal == MIN_NORMAL {
            size >> dropped
        } else if size >= min_normal {
            (size.min(largest + (1 << dropped)) - (min_normal - MIN_NORMAL)) >> dropped
        } else {
            (size % MIN_NORMAL + MIN_NORMAL) >> (dropped + min_normal / MIN_NORMAL - size / MIN_NORMAL).min(31)
        }
    }

    /// The distance between two values that are not NaN: neighbours are one step apart, and the zeros are equal.
    #[inline(always)]
    pub fn steps(self, a: f32, b: f32) -> u32 {
        let place = |value: f32| {
            let rank = self.rank(value.to_bits() & !SIGN) as i32;
            if value.is_sign_negative() { -rank } else { rank }
        };
        place(a).abs_diff(place(b))
    }

    /// The bits of a value. Any other float has those of the value before it, in the order of the floats' bits.
    #[inline(always)]
    pub fn encode(self, value: f32) -> u32 {
        let (Encoding { width, largest, has_infinity, .. }, size) = (self.encoding(), value.to_bits() & !SIGN);
        if width == 32 {
            return value.to_bits();
        }
        let special = match has_infinity {
            true if size >= INFINITY => 1 + ((size - INFINITY) >> self.dropped()),
            true => 0,
            false => u32::from(size >= QUIET_NAN),
        };
        (value.to_bits() & SIGN) >> (32 - width) | (self.rank(size.min(largest)) + special)
    }

    /// The value with these bits, of which those above its width are ignored. A NaN keeps its payload.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f32 {
        let (Encoding { width, fraction, min_normal, largest, has_infinity }, dropped) =
            (self.encoding(), self.dropped());
        if min_normal == MIN_NORMAL {
            return f32::from_bits(bits << (32 - width));
        }
        let (sign, rank) = (bits << (32 - width) & SIGN, bits & ((1 << (width - 1)) - 1));
        let size = match rank.checked_sub(self.rank(largest) + 1) {
            Some(payload) if has_infinity => INFINITY + (payload << dropped),
            Some(_) => QUIET_NAN,
            None if rank >> fraction == 0 => (rank as f32 * self.least()).to_bits(),
            None => (rank << dropped) + (min_normal - MIN_NORMAL),
        };
        f32::from_bits(sign | size)
    }
}

impl FromStr for Dtype {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.trim().to_lowercase().as_str() {
            "f32" | "fp32" | "float32" | "float" => Self::F32,
            "f16" | "fp16" | "float16" | "half" => Self::F16,
            "bf16" | "bfloat16" => Self::Bf16,
            "e4m3" | "float8_e4m3fn" => Self::E4m3,
            "e5m2" | "float8_e5m2" => Self::E5m2,
            "tf32" => Self::Tf32,
            "fp8" | "f8" | "float8" => return Err("there are two 8-bit formats; write e4m3 or e5m2".into()),
            _ => {
                return Err(format!(
                    "unknown format '{text}'; write f32, f16, bf16, e4m3 or e5m2, or tf32 for an output"
                ));
            }
        })
    }
}

shared! {
    /// The format of a subject's arguments, and that of its result. They are written as `f16`, or as `f32:f16`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    #[serde(into = "String", try_from = "String")]
    pub struct Dtypes {
        /// That of every argument.
        pub input: Dtype,
        /// That of the result.
        pub output: Dtype,
    }
}

super::stored_as_text!(Dtypes);

impl Dtypes {
    /// Floats in, and floats out.
    pub const F32: Self = Self { input: Dtype::F32, output: Dtype::F32 };

    pub(crate) fn is_f32(&self) -> bool {
        *self == Self::F32
    }

    /// Whether a function of these formats can be measured in `wanted`. One of floats takes any value.
    pub(crate) fn serve(self, wanted: Self) -> bool {
        self == wanted || (self.is_f32() && wanted.output == Dtype::F32)
    }
}

impl From<Dtype> for Dtypes {
    fn from(dtype: Dtype) -> Self {
        Self { input: dtype, output: dtype }
    }
}

impl fmt::Display for Dtypes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.input == self.output { self.input.fmt(out) } else { write!(out, "{}:{}", self.input, self.output) }
    }
}

impl FromStr for Dtypes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (input, output) = text.split_once(':').unwrap_or((text, text));
        match (input.parse()?, output.parse()?) {
            (Dtype::Tf32, _) => Err("tf32 is only an output; write f32:tf32".into()),
            (input, output) => Ok(Self { input, output }),
        }
    }
}
