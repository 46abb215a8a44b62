//! Numbers and ranges as users type them.

use rug::Float;
use rug::ops::Pow;

use super::{Expr, MAX_PRECISION, Reference, parse, precisions};
use crate::error::{Error, Result};
use crate::float::{Bits, Dtype, Inputs, Rounding};

/// The largest exponent of a literal, decimal or binary.
const MAX_EXPONENT: i32 = 5000;

/// The exact value of an unsigned literal: decimal or hex float, each perhaps with the suffix `f`, or bits.
pub(super) fn literal(text: &str) -> std::result::Result<Expr, String> {
    if let Ok(bits) = text.parse::<Bits>() {
        return Ok(f64::from(bits.value()).into());
    }
    let lower = text.to_ascii_lowercase();
    let (radix, body) = lower.strip_prefix("0x").map_or((10, lower.as_str()), |body| (16, body));
    if radix == 16 && !body.contains('p') {
        return Err(format!("'{text}' is neither bits (eight hex digits) nor a hex float (such as 0x1.4p+1)"));
    }
    let (body, is_float) = body.strip_suffix('f').map_or((body, false), |body| (body, true));
    let (digits, exponent) = body.split_once(if radix == 16 { 'p' } else { 'e' }).unwrap_or((body, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [whole, fraction].concat();
    let malformed = || format!("'{text}' is not a number");
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(malformed());
    }
    let exponent: i32 = exponent.parse().map_err(|_| malformed())?;
    if exponent.unsigned_abs() > MAX_EXPONENT as u32 {
        return Err(format!("the exponent of '{text}' is beyond {MAX_EXPONENT}"));
    }
    // Four bits hold a digit, or a factor of ten, so everything but the division is exact.
    let places = fraction.len() as i32;
    let precision = 4 * (digits.len() as u32 + exponent.unsigned_abs() + places as u32) + 4;
    let integer = Float::with_val(precision, Float::parse_radix(&digits, radix as i32).map_err(|_| malformed())?);
    let power = Float::with_val(precision, 10).pow((exponent - places).unsigned_abs());
    let value = if radix == 16 {
        (integer << (exponent - 4 * places)).into()
    } else if exponent >= places {
        (integer * power).into()
    } else {
        let (quotient, direction) = Float::with_val_round(precision, &integer / &power, rug::float::Round::Nearest);
        if direction.is_eq() { quotient.into() } else { Expr::from(integer) / power }
    };
    if is_float { Ok(f64::from(rounded(&value, Rounding::Nearest).ok_or_else(malformed)?).into()) } else { Ok(value) }
}

fn rounded(constant: &Expr, rounding: Rounding) -> Option<f32> {
    Reference::of(constant.clone()).rounded(0.0, rounding)
}

/// A number as typed: a literal, `inf`, `nan`, or a formula without variables, such as `-2*pi`.
#[derive(Clone, Debug)]
pub struct Number {
    text: String,
    exact: Expr,
}

impl Number {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { text: text.trim().to_owned(), exact: parse(text.trim(), 0)? })
    }

    pub(super) fn of(exact: Expr) -> Self {
        Self { text: String::new(), exact }
    }

    /// The same where a value of `dtype` is wanted, which may be given as its bits.
    pub fn parse_as(text: &str, dtype: Dtype) -> Result<Self> {
        let text = text.trim();
        let digits = text.strip_prefix("0x").filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match (Bits::parse(text, dtype), digits) {
            (Some(bits), _) => Self::parse(&Bits::from(bits.value()).to_string()),
            (None, Some(digits)) if digits.len() != 8 && dtype.bytes() < 4 => Err(Error::input(format!(
                "'{text}' is neither the bits of {dtype} ({} hex digits) nor a hex float (such as 0x1.4p+1)",
                2 * dtype.bytes()
            ))),
            _ => Self::parse(text),
        }
    }

    pub fn exact(&self) -> &Expr {
        &self.exact
    }

    /// The nearest double, unless that is undecided.
    pub fn double(&self) -> Option<f64> {
        precisions().skip(1).find_map(|precision| self.exact.eval(&[], precision).nearest_double())
    }

    /// Whether the number is certainly this one.
    pub fn is(&self, value: f64) -> bool {
        self.exact
            .eval(&[], MAX_PRECISION)
            .exact()
            .is_some_and(|exact| *exact == value || (exact.is_nan() && value.is_nan()))
    }

    /// The number as a float. Bits keep a NaN's payload.
    pub fn round(&self, rounding: Rounding) -> Result<f32> {
        (self.text.parse().ok().map(Bits::value))
            .or_else(|| rounded(&self.exact, rounding))
            .ok_or_else(|| Error::input(format!("cannot decide which float '{}' is; write it as a literal", self.text)))
    }

    /// The nearest value of a format. A narrower one than float must hold bits as they are, and must not turn any
    /// other number into zero, infinity or NaN.
    pub fn nearest(&self, dtype: Dtype) -> Result<f32> {
        let float = self.round(Rounding::Nearest)?;
        if dtype == Dtype::F32 || float.is_nan() {
            return Ok(Bits::from(float).written_as(dtype).value());
        }
        // No format has a boundary between two neighbouring floats, so their middle stands for any number there.
        let [below, above] = [self.round(Rounding::Down)?, self.round(Rounding::Up)?].map(f64::from);
        let (value, number) = (dtype.nearest(below.midpoint(above)), below.midpoint(above));
        let cause = if self.text.parse::<Bits>().is_ok() && !dtype.holds(float) {
            format!("these are the bits of the float {float:?}")
        } else if !value.is_finite() && (below != above || number != f64::from(value)) {
            format!("its largest value is {:?}", dtype.largest())
        } else if value == 0.0 && number != 0.0 {
            format!("its least positive value is {:?}", dtype.least())
        } else {
            return Ok(if value == 0.0 { float } else { value });
        };
        Err(Error::input(format!("{dtype} cannot hold {}: {cause}", self.text)))
    }
}

/// The values of a format in `LO:HI`, or of several such ranges with commas between them. `all` is every bit pattern.
pub fn parse_range(text: &str, dtype: Dtype) -> Result<Inputs> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Inputs::all());
    }
    let mut depth = 0;
    let outer_comma = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    (text.split(outer_comma).try_fold(Inputs::default(), |inputs, part| Ok(inputs.union(&one_range(part, dtype)?))))
        .map_err(|error: Error| error.at(format_args!("bad range '{text}'")))
}

fn one_range(text: &str, dtype: Dtype) -> Result<Inputs> {
    let (low, high) = text.split_once(':').ok_or_else(|| Error::input("write it as LO:HI, such as -1:1 or 0:inf"))?;
    let (low, high) = (Number::parse_as(low, dtype)?, Number::parse_as(high, dtype)?);
    let (first, last) = (low.round(Rounding::Up)?, high.round(Rounding::Down)?);
    let inputs = Inputs::between(first, last).fitted(dtype);
    if first.is_nan() || last.is_nan() {
        Err(Error::input("an end point is NaN; leave the range out to include the NaNs"))
    } else if !inputs.is_empty() {
        Ok(inputs)
    } else if first > last && low.round(Rounding::Down)? >= high.round(Rounding::Up)? {
        Err(Error::input(format!("its ends are in the wrong order; write {}:{}", high.text, low.text)))
    } else if dtype != Dtype::F32 {
        let [below, above] =
            [(first, Rounding::Down), (last, Rounding::Up)].map(|(end, side)| dtype.round(end.into(), side, true));
        Err(Error::input(match below == above {
            true => format!("no value of {dtype} lies in it; the nearest is {below:?}"),
            false => format!("no value of {dtype} lies in it; the nearest are {below:?} and {above:?}"),
        }))
    } else {
        Err(Error::input("no float lies in it; the suffix f rounds an end point to a float first, as in 0.1f:0.1f"))
    }
}
