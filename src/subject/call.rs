//! A call as the user states it, such as `cube_all(in, out, n)` or `powf(x, 2.2f)`.

use crate::error::{Error, Result};
use crate::exact::{self, Number};
use crate::float::Rounding;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    /// The subject's argument at this place, or an array of it: `x` to `w`, or `in` and `in2` to `in4`.
    Input(usize),
    /// `out`: the array of outputs.
    Out,
    /// `inout`: the same, which starts as a copy of x.
    InOut,
    /// `n`, the length of the arrays, or a multiple such as `4*n`.
    Count(u32),
    /// `&out`: where the one output goes.
    Stored,
    /// `&unused`: where some other result goes.
    Unused,
    /// A whole number, or `NULL`.
    Integer(i64),
    Float(f32),
    Double(f64),
}

/// How a call gives its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Returned,
    Stored,
    Arrays,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StatedCall {
    pub name: String,
    pub arguments: Vec<Argument>,
}

/// The other names of the arrays x to w.
pub const ARRAYS: [&str; 4] = ["in", "in2", "in3", "in4"];

impl Argument {
    fn parse(text: &str) -> Result<Self> {
        let word: String = text.split_whitespace().collect();
        if let Some(place) = exact::variable(&word).or(ARRAYS.iter().position(|name| *name == word)) {
            return Ok(Self::Input(place));
        }
        let argument = match word.as_str() {
            "in1" => Some(Self::Input(0)),
            "out" => Some(Self::Out),
            "inout" => Some(Self::InOut),
            "n" => Some(Self::Count(1)),
            "2*n" | "n*2" => Some(Self::Count(2)),
            "4*n" | "n*4" => Some(Self::Count(4)),
            "&out" => Some(Self::Stored),
            "&unused" => Some(Self::Unused),
            "NULL" | "nullptr" => Some(Self::Integer(0)),
            _ => Self::number(text.trim()),
        };
        argument.ok_or_else(|| {
            Error::input(format!(
                "'{}' is no argument; write x, y, z, w, in, in2, out, inout, n, &out, &unused, or a number as in C",
                text.trim()
            ))
        })
    }

    /// A literal of C, with its type.
    fn number(text: &str) -> Option<Self> {
        let (sign, literal) = text.strip_prefix('-').map_or((1, text), |literal| (-1, literal));
        let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
        let integer = match digits.strip_prefix("0x") {
            Some(hex) => i64::from_str_radix(hex, 16),
            None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        if !exact::starts_number(literal) || exact::words(literal).count() != 1 {
            return None;
        } else if let Ok(integer) = integer {
            return Some(Self::Integer(sign * integer));
        }
        let number = Number::parse(text).ok()?;
        match literal.ends_with(['f', 'F']) {
            true => number.round(Rounding::Nearest).ok().filter(|value| value.is_finite()).map(Self::Float),
            false => number.double().filter(|value| value.is_finite()).map(Self::Double),
        }
    }

    /// As C converts it for a parameter that is declared a float.
    pub fn as_float(self) -> Self {
        match self {
            Self::Integer(value) => Self::Float(value as f32),
            Self::Double(value) => Self::Float(value as f32),
            other => other,
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_) | Self::Double(_))
    }
}

impl StatedCall {
    /// The name in `NAME` or `NAME(ARGUMENTS)`, and the arguments if there are any. The name of a template may have
    /// parentheses too.
    pub fn split(text: &str) -> (&str, Option<&str>) {
        let call = text.trim().strip_suffix(')').and_then(|call| call.rsplit_once('('));
        call.map_or((text.trim(), None), |(name, arguments)| (name.trim(), Some(arguments)))
    }

    /// None for a bare name.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let (name, Some(arguments)) = Self::split(text) else { return Ok(None) };
        let arguments = arguments.split(',').map(Argument::parse).collect::<Result<_>>();
        let call = Self { name: name.into(), arguments: arguments.map_err(|error| error.at(text))? };
        let count = |kinds: &[Argument]| call.arguments.iter().filter(|argument| kinds.contains(argument)).count();
        let has_array = arguments_name_an_array(text) || call.has_count();
        let fault = if count(&[Argument::Out, Argument::InOut, Argument::Stored]) > 1 {
            "it may have only one of out, inout and &out"
        } else if call.arity() == 0 {
            "it has no input; write x for a float, or in for an array"
        } else if has_array && call.shape() != Shape::Arrays {
            "a call on arrays needs out or inout"
        } else if call.shape() == Shape::Arrays && count(&[Argument::Unused]) > 0 {
            "&unused is for calls on single floats"
        } else {
            return Ok(Some(call));
        };
        Err(Error::input(format!("{text}: {fault}")))
    }

    /// `name(x)`, `name(x, y)` and so on.
    pub fn plain(name: &str, arity: usize) -> Self {
        Self { name: name.into(), arguments: (0..arity).map(Argument::Input).collect() }
    }

    pub fn arity(&self) -> usize {
        let reach = |argument: &Argument| match argument {
            Argument::Input(place) => place + 1,
            Argument::InOut => 1,
            _ => 0,
        };
        self.arguments.iter().map(reach).max().unwrap_or(0)
    }

    pub fn shape(&self) -> Shape {
        let shape = |argument: &Argument| match argument {
            Argument::Out | Argument::InOut => Some(Shape::Arrays),
            Argument::Stored => Some(Shape::Stored),
            _ => None,
        };
        self.arguments.iter().find_map(shape).unwrap_or(Shape::Returned)
    }

    pub fn has_count(&self) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Count(_)))
    }

    /// The name under which `text`, which states this call, is recorded. Constants make it another function.
    pub fn recorded_name<'a>(&'a self, text: &'a str) -> &'a str {
        if self.arguments.iter().any(|argument| argument.is_constant()) { text.trim() } else { &self.name }
    }
}

fn arguments_name_an_array(text: &str) -> bool {
    exact::words(StatedCall::split(text).1.unwrap_or_default()).any(|word| ARRAYS.contains(&word) || word == "in1")
}
