//! The reference that a C expression implies: the same formula in exact arithmetic.
//!
//! Literals, integer division and the conversions of constants keep C's meaning, so `0.1` is the double, `1/2` is 0 and
//! `(float)0.1` is `0.1f`. An intrinsic stands for the function that it approximates. Whatever depends on the compiler,
//! or differs between C and CUDA C++, is refused.

mod function;
mod term;

use std::iter::Peekable;

use self::function::Function;
use self::term::{Real, Term, Type};
use crate::error::{Error, Remedy, Result};
use crate::exact::{self, MAX_DEPTH, MAX_LENGTH, Number, words};
use crate::float::{Rounding, hex_float};

/// C's operators of two characters. `words` gives each character apart.
const PAIRS: [&str; 8] = ["<=", ">=", "==", "!=", "&&", "||", "<<", ">>"];

const NARROW_TYPES: [&str; 6] = ["_Float16", "__bf16", "half", "__half", "nv_bfloat16", "__nv_bfloat16"];

/// For a conversion of CUDA between float and a 16-bit format, the direction that its name gives.
fn conversion(name: &str) -> Option<Option<Rounding>> {
    let mut directed = ["_rn", "_ru", "_rd", "_rz"].into_iter().zip(Rounding::ALL);
    let directed = directed.find_map(|(suffix, rounding)| Some((name.strip_suffix(suffix)?, Some(rounding))));
    let (stem, direction) = directed.unwrap_or((name, None));
    ["__half2float", "__bfloat162float", "__float2half", "__float2bfloat16"].contains(&stem).then_some(direction)
}

/// What a C expression is judged against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Implied {
    /// The reference.
    pub text: String,
    /// The direction of r, if the whole expression is one call of a directed intrinsic such as `__fadd_ru`.
    pub direction: Option<Rounding>,
}

/// The reference of a C expression that runs in the host's mode `rounding`. On a GPU, that is to nearest.
pub fn implied_reference(expression: &str, rounding: Rounding) -> Result<Implied> {
    read(expression, rounding).map_err(|cause| {
        Error::input(format!("the expression cannot be read as a formula, since {cause}")).with(Remedy::GiveReference)
    })
}

fn read(expression: &str, rounding: Rounding) -> std::result::Result<Implied, String> {
    if expression.chars().count() > MAX_LENGTH {
        return Err(format!("it has more than {MAX_LENGTH} characters"));
    }
    let words = tokens(expression).filter(|word| !word.trim().is_empty()).peekable();
    let mut reader = Reader { words, depth: 0, rounding, sums: Vec::new() };
    let term = reader.conditional()?;
    if let Some(word) = reader.words.next() {
        return Err(unknown(word));
    }
    // A reference gives every sum that is zero the sign that it has in the direction of r.
    let is_down = term.direction().unwrap_or(rounding) == Rounding::Down;
    if reader.sums.iter().any(|&sum| (sum == Rounding::Down) != is_down) {
        return Err("only a part of it rounds down, where a sum that is zero has the other sign".into());
    }
    Ok(Implied { text: term.text(), direction: term.direction() })
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token = PAIRS.into_iter().find(|pair| text.starts_with(pair)).or(words(text).next())?;
        text = &text[token.len()..];
        Some(token)
    })
}

fn unknown(word: &str) -> String {
    format!("'{word}' has no meaning in exact arithmetic")
}

/// A term, or the cause of a refusal.
type Read = std::result::Result<Term, String>;

struct Reader<'a, I: Iterator<Item = &'a str>> {
    words: Peekable<I>,
    depth: usize,
    rounding: Rounding,
    /// The direction in which each real sum or difference rounds.
    sums: Vec<Rounding>,
}

impl<'a, I: Iterator<Item = &'a str>> Reader<'a, I> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.words.next_if(|word| wanted.contains(word))
    }

    fn close(&mut self) -> std::result::Result<(), String> {
        match self.words.next() {
            Some(")") => Ok(()),
            Some(word) => Err(unknown(word)),
            None => Err("a ')' is missing".into()),
        }
    }

    fn conditional(&mut self) -> Read {
        let condition = self.chain(&["||"], |reader| reader.chain(&["&&"], Self::equality))?;
        if self.take(&["?"]).is_none() {
            return Ok(condition);
        }
        let if_true = self.nested(Self::conditional)?;
        self.take(&[":"]).ok_or("a ':' is missing")?;
        condition.select(if_true, self.nested(Self::conditional)?, self.rounding)
    }

    fn equality(&mut self) -> Read {
        self.chain(&["==", "!="], |reader| reader.chain(&["<", "<=", ">", ">="], Self::sum))
    }

    fn sum(&mut self) -> Read {
        self.chain(&["+", "-"], |reader| reader.chain(&["*", "/"], Self::factor))
    }

    /// Operands with any of `operators` between them, grouped to the left.
    fn chain(&mut self, operators: &[&str], operand: fn(&mut Self) -> Read) -> Read {
        let mut term = operand(self)?;
        while let Some(operator) = self.take(operators) {
            let other = operand(self)?;
            if !["+", "-", "*", "/"].contains(&operator) {
                term = term.compared(operator, other, self.rounding)?;
                continue;
            }
            term = term.apply(operator, other, self.rounding)?;
            self.note_integer_sum(&term);
            if term.kind().is_some() && ["+", "-"].contains(&operator) {
                self.sums.push(self.rounding);
            }
        }
        Ok(term)
    }

    /// Arithmetic on an `int` that varies is written as a sum, whose zero must be +0.
    fn note_integer_sum(&mut self, result: &Term) {
        if matches!(result, Term::Varying { .. }) {
            self.sums.push(Rounding::Nearest);
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Read) -> Read {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let term = read(self)?;
        self.depth -= 1;
        Ok(term)
    }

    fn factor(&mut self) -> Read {
        self.nested(Self::operand)
    }

    fn operand(&mut self) -> Read {
        Ok(match self.words.next().ok_or("it ends too early")? {
            // `--x` changes x, and is no double negation.
            sign @ ("+" | "-") if self.words.peek() == Some(&sign) => return Err(unknown(&sign.repeat(2))),
            "+" => self.factor()?,
            "-" => self.factor()?.negated().inspect(|term| self.note_integer_sum(term))?,
            "!" => self.factor()?.compared("==", Term::Integer(0), self.rounding)?,
            "(" if self.take(&["float"]).is_some() => self.cast(Type::Float)?,
            "(" if self.take(&["double"]).is_some() => self.cast(Type::Double)?,
            "(" if self.take(&NARROW_TYPES).is_some() => self.close().and_then(|()| self.factor())?.narrowed(None)?,
            "(" => self.group()?,
            word if exact::starts_number(word) => Term::literal(word).ok_or_else(|| unknown(word))?,
            word if self.take(&["("]).is_some() => self.call(word)?,
            word if exact::variable(word).is_some() => Term::real(word.into(), Type::Float),
            "INFINITY" => Term::real("inf".into(), Type::Float),
            word => {
                let is_macro = word.starts_with("M_") && word == word.to_ascii_uppercase();
                let value = Number::parse(word).ok().filter(|_| is_macro).and_then(|constant| constant.double());
                Term::real(hex_float(value.ok_or_else(|| unknown(word))?), Type::Double)
            }
        })
    }

    fn cast(&mut self, kind: Type) -> Read {
        self.close()?;
        self.factor()?.converted(kind, self.rounding)
    }

    fn group(&mut self) -> Read {
        let term = self.conditional()?;
        self.close()?;
        Ok(match term {
            Term::Real(real) => Term::Real(Real { text: format!("({})", real.text), ..real }),
            integer => integer,
        })
    }

    fn call(&mut self, name: &str) -> Read {
        if let Some(direction) = conversion(name) {
            return self.group()?.narrowed(direction);
        }
        let function = Function::named(name)?;
        let mut arguments = vec![self.conditional()?];
        while self.take(&[","]).is_some() {
            arguments.push(self.conditional()?);
        }
        self.close()?;
        self.sums.extend(function.sum(self.rounding));
        function.call(arguments, self.rounding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_and_operators_keep_their_meaning_in_c() {
        for (expression, reference) in [
            ("x / (1.0f + __expf(-x))", "x / (1.0f + exp(-x))"),
            ("0.1 * x + 0.1f + 0.5", "0x1.999999999999ap-4 * x + 0.1f + 0.5"),
            ("1/2 * x + x * 1/2 + (float)1/2 + 010", "0 * x + x * 1 / 2 + 1 / 2 + 8"),
            ("fmaf(x, x, -7/2) - fabsf(fminf(x, 0x10))", "fma(x, x, -3) - fabs(fmin(x, 16))"),
            ("x > 0 ? x : expm1f(x)", "((x > 0) ? x : expm1(x))"),
            ("x * (!(x <= 16777217) || x == 0.1)", "x * (((x <= 16777216.0f) == 0) || (x == 0x1.999999999999ap-4))"),
            ("-(x < 0) * x", "(0 - (x < 0)) * x"),
            ("erff(x) * __frcp_rn(x + 1)", "erf(x) * (1/(x + 1))"),
        ] {
            assert_eq!(implied_reference(expression, Rounding::Nearest).unwrap().text, reference);
        }
    }

    #[test]
    fn anything_else_asks_for_a_reference() {
        for expression in [
            "x ^ 2",
            "(x > 0) / 2",
            "x > 0 ? x",
            "x << 1",
            "my_expf(x)",
            "(int)x",
            "--x",
            "1/0 + x",
            "abs(x)",
            "1.0L * x",
            "e",
        ] {
            let read = implied_reference(expression, Rounding::Nearest);
            assert!(read.is_err_and(|error| error.remedy() == Some(&Remedy::GiveReference)), "{expression}");
        }
    }
}
