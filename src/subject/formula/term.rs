//! The parts of a C expression: their types, literals, operators and conversions.

use super::Read;
use crate::exact::{self, Number};
use crate::float::{Dtype, Rounding, hex_float};

/// The type of a real expression. An operator gives the later type of its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Float,
    /// A double in C, and perhaps a float in C++, whose functions are overloaded: the type of `exp(x)`.
    Overloaded,
    Double,
}

pub enum Term {
    Integer(i32),
    /// An `int` that comes from a condition: its formula in parentheses, and a bound on its magnitude.
    Varying {
        text: String,
        bound: u64,
    },
    Real(Real),
}

pub struct Real {
    /// Its formula in exact arithmetic.
    pub text: String,
    pub kind: Type,
    /// The direction in which it rounds, if it is one call of a directed intrinsic.
    pub direction: Option<Rounding>,
}

impl Term {
    pub fn real(text: String, kind: Type) -> Self {
        Self::Real(Real { text, kind, direction: None })
    }

    /// An `int`, `float` or `double` literal.
    pub fn literal(word: &str) -> Option<Self> {
        let lower = word.to_ascii_lowercase();
        let (integer, is_real) = match lower.strip_prefix("0x") {
            Some(digits) => (i32::from_str_radix(digits, 16), digits.contains('p')),
            None => {
                (i32::from_str_radix(&lower, if lower.starts_with('0') { 8 } else { 10 }), lower.contains(['.', 'e']))
            }
        };
        if !is_real {
            return integer.ok().map(Self::Integer);
        }
        let number = Number::parse(word).ok()?;
        let double = number.double()?;
        let text = if number.is(double) { word.into() } else { hex_float(double) };
        Some(Self::real(text, if lower.ends_with('f') { Type::Float } else { Type::Double }))
    }

    pub fn text(&self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Varying { text, .. } | Self::Real(Real { text, .. }) => text.clone(),
        }
    }

    /// The type, unless it is `int`.
    pub fn kind(&self) -> Option<Type> {
        if let Self::Real(real) = self { Some(real.kind) } else { None }
    }

    pub fn direction(&self) -> Option<Rounding> {
        if let Self::Real(real) = self { real.direction } else { None }
    }

    /// The value, unless it depends on a variable.
    fn constant(&self) -> Option<Number> {
        let text = self.text();
        let varies = exact::words(&text).any(|word| exact::variable(word).is_some());
        if varies { None } else { Number::parse(&text).ok() }
    }

    /// Whether it is a constant that C converts to `int` without changing it.
    pub fn is_integer(&self) -> bool {
        let Some(constant) = self.constant() else { return false };
        constant.double().is_some_and(|double| constant.is(f64::from(double as i32)))
    }

    pub fn negated(self) -> Read {
        match self {
            Self::Integer(value) => value.checked_neg().map(Self::Integer).ok_or(format!("-({value}) is not an int")),
            Self::Varying { text, bound } => Self::varying(format!("0 - {text}"), bound),
            Self::Real(Real { text, kind, .. }) => Ok(Self::real(format!("-{text}"), kind)),
        }
    }

    /// Up to 2^24, an `int` neither overflows nor changes as a float.
    fn varying(text: String, bound: u64) -> Read {
        match bound <= 1 << f32::MANTISSA_DIGITS {
            true => Ok(Self::Varying { text: format!("({text})"), bound }),
            false => Err(format!("a float may round the int {text}")),
        }
    }

    /// A bound on the magnitude of an `int`.
    fn bound(&self) -> u64 {
        match self {
            Self::Integer(value) => value.unsigned_abs().into(),
            Self::Varying { bound, .. } => *bound,
            Self::Real(_) => u64::MAX,
        }
    }

    /// The texts of two operands after C's usual conversions, and their common type unless that is `int`.
    fn balanced(self, other: Self, rounding: Rounding) -> Result<(String, String, Option<Type>), String> {
        Ok(match self.kind().max(other.kind()) {
            None => (self.text(), other.text(), None),
            Some(kind) => (self.converted(kind, rounding)?.text(), other.converted(kind, rounding)?.text(), Some(kind)),
        })
    }

    /// `self operator other`, for one of `+ - * /`.
    pub fn apply(self, operator: &str, other: Self, rounding: Rounding) -> Read {
        if let (&Self::Integer(a), &Self::Integer(b)) = (&self, &other) {
            let value = match operator {
                "+" => a.checked_add(b),
                "-" => a.checked_sub(b),
                "*" => a.checked_mul(b),
                _ => a.checked_div(b),
            };
            return value.map(Self::Integer).ok_or(format!("{a} {operator} {b} is not an int"));
        }
        let (p, q) = (self.bound(), other.bound());
        match (self.balanced(other, rounding)?, operator) {
            ((a, b, Some(kind)), _) => Ok(Self::real(format!("{a} {operator} {b}"), kind)),
            ((a, b, None), "/") => Err(format!("{a} / {b} divides integers")),
            ((a, b, None), "*") => Self::varying(format!("{a} * {b} + 0"), p * q),
            ((a, b, None), _) => Self::varying(format!("{a} {operator} {b}"), p + q),
        }
    }

    /// `self operator other`, for a comparison, `&&` or `||`.
    pub fn compared(self, operator: &str, other: Self, rounding: Rounding) -> Read {
        let is_logical = ["&&", "||"].contains(&operator);
        let (a, b, _) = if is_logical { (self.text(), other.text(), None) } else { self.balanced(other, rounding)? };
        Self::varying(format!("{a} {operator} {b}"), 1)
    }

    /// `self ? if_true : if_false`.
    pub fn select(self, if_true: Self, if_false: Self, rounding: Rounding) -> Read {
        let bound = if_true.bound().max(if_false.bound());
        let (a, b, kind) = if_true.balanced(if_false, rounding)?;
        let text = format!("{} ? {a} : {b}", self.text());
        match kind {
            Some(kind) => Ok(Self::real(format!("({text})"), kind)),
            None => Self::varying(text, bound),
        }
    }

    /// The term in a 16-bit format. Its rounding is part of the error, so a constant must not need one.
    pub fn narrowed(self, direction: Option<Rounding>) -> Read {
        let is_held = |constant: Number| {
            let float = constant.round(Rounding::Nearest).unwrap_or(f32::NAN);
            constant.is(float.into()) && Dtype::F16.holds(float) && Dtype::Bf16.holds(float)
        };
        match self.constant().is_none_or(is_held) {
            true => Ok(Self::Real(Real { text: self.text(), kind: Type::Float, direction })),
            false => Err(format!("a 16-bit format may round {}", self.text())),
        }
    }

    /// The term as a `kind`. A constant that is no float becomes one. The rounding of anything else is part of the
    /// error that is measured.
    pub fn converted(self, kind: Type, rounding: Rounding) -> Read {
        let mut text = self.text();
        let narrows = self.kind().map_or(kind != Type::Double, |from| from > kind);
        if narrows && let Some(constant) = self.constant() {
            let float =
                constant.round(Rounding::Nearest).map_err(|_| format!("it is in doubt which float {text} is"))?;
            if !constant.is(float.into()) {
                if kind == Type::Overloaded {
                    return Err(format!("C++ may round {text} to a float here, and C does not"));
                } else if rounding != Rounding::Nearest {
                    return Err(format!("the compiler may round {text} to the nearest float, or by the rounding mode"));
                }
                text = if float.is_finite() { format!("{float:?}f") } else { hex_float(float.into()) };
            }
        }
        Ok(Self::Real(Real { text, kind, direction: self.direction() }))
    }
}
