//! The reference that a C expression implies: the same formula in exact arithmetic.
//!
//! Literals and integer division keep C's meaning, so `0.1` is the double and `1/2` is 0. Casts to `float` and
//! `double` only round, and vanish. An intrinsic stands for the function that it approximates.

use std::f64::consts;
use std::iter::Peekable;

use super::catalogue;
use crate::error::{Error, Result};
use crate::exact::{self, MAX_DEPTH, MAX_LENGTH, Number, words};
use crate::float::hex_float;

const CONSTANTS: [(&str, f64); 13] = [
    ("M_PI", consts::PI),
    ("M_PI_2", consts::FRAC_PI_2),
    ("M_PI_4", consts::FRAC_PI_4),
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_E", consts::E),
    ("M_LN2", consts::LN_2),
    ("M_LN10", consts::LN_10),
    ("M_LOG2E", consts::LOG2_E),
    ("M_LOG10E", consts::LOG10_E),
    ("M_SQRT2", consts::SQRT_2),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
];

/// Functions of references that mean something else in C, or nothing.
const NOT_C: [&str; 5] = ["abs", "ln", "gamma", "softplus", "cyl_bessel_i"];

/// The text of the reference of a C expression.
pub fn implied_reference(expression: &str) -> Result<String> {
    let mut reader = Reader { words: words(expression).filter(|word| !word.trim().is_empty()).peekable(), depth: 0 };
    let read = match expression.chars().count() {
        0..=MAX_LENGTH => reader.sum().and_then(|term| reader.words.next().map_or(Ok(term), |word| Err(unknown(word)))),
        _ => Err(format!("it has more than {MAX_LENGTH} characters")),
    };
    read.map(Term::text).map_err(|cause| {
        Error::input(format!("--expr cannot be read as a formula, since {cause}; give its exact function with --ref, such as --ref 'exp(x)'"))
    })
}

fn unknown(word: &str) -> String {
    format!("'{word}' has no meaning in exact arithmetic")
}

enum Term {
    Integer(i64),
    Real(String),
}

impl Term {
    fn text(self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Real(text) => text,
        }
    }
}

type Read = std::result::Result<Term, String>;

struct Reader<'a, I: Iterator<Item = &'a str>> {
    words: Peekable<I>,
    depth: usize,
}

impl<'a, I: Iterator<Item = &'a str>> Reader<'a, I> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.words.next_if(|word| wanted.contains(word))
    }

    fn close(&mut self) -> std::result::Result<(), String> {
        self.take(&[")"]).map(drop).ok_or_else(|| self.words.next().map_or("a ')' is missing".into(), unknown))
    }

    fn chain(&mut self, operators: &[&str], operand: fn(&mut Self) -> Read) -> Read {
        let mut term = operand(self)?;
        while let Some(operator) = self.take(operators) {
            term = match (term, operand(self)?) {
                (Term::Integer(a), Term::Integer(b)) => {
                    let operations = [i64::checked_add, i64::checked_sub, i64::checked_mul, i64::checked_div];
                    let value = "+-*/".find(operator).and_then(|index| operations[index](a, b));
                    Term::Integer(
                        value
                            .filter(|&value| i32::try_from(value).is_ok())
                            .ok_or(format!("{a} {operator} {b} is not an int"))?,
                    )
                }
                (a, b) => Term::Real(format!("{} {operator} {}", a.text(), b.text())),
            };
        }
        Ok(term)
    }

    fn sum(&mut self) -> Read {
        self.chain(&["+", "-"], |reader| reader.chain(&["*", "/"], Self::factor))
    }

    fn factor(&mut self) -> Read {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let term = match self.words.next().ok_or("it ends too early")? {
            // `--x` changes x, and is no double negation.
            sign @ ("+" | "-") if self.words.peek() == Some(&sign) => return Err(unknown(&sign.repeat(2))),
            "+" => self.factor()?,
            "-" => match self.factor()? {
                Term::Integer(value) => Term::Integer(-value),
                Term::Real(text) => Term::Real(format!("-{text}")),
            },
            "(" if self.take(&["float", "double"]).is_some() => {
                self.close().and_then(|()| self.factor()).map(|term| Term::Real(term.text()))?
            }
            "(" => match self.sum().and_then(|term| self.close().map(|()| term))? {
                Term::Real(text) => Term::Real(format!("({text})")),
                integer => integer,
            },
            word if exact::starts_number(word) => literal(word).ok_or_else(|| unknown(word))?,
            word if self.take(&["("]).is_some() => self.call(word)?,
            word if exact::variable(word).is_some() => Term::Real(word.into()),
            "INFINITY" => Term::Real("inf".into()),
            word => {
                Term::Real(hex_float(CONSTANTS.iter().find(|(name, _)| *name == word).ok_or_else(|| unknown(word))?.1))
            }
        };
        self.depth -= 1;
        Ok(term)
    }

    fn call(&mut self, name: &str) -> Read {
        let mut terms = vec![self.sum()?];
        while self.take(&[","]).is_some() {
            terms.push(self.sum()?);
        }
        self.close()?;
        if ["min", "max"].contains(&name) && terms.iter().all(|term| matches!(term, Term::Integer(_))) {
            return Err(format!("{name} of integers is an integer"));
        }
        let arguments: Vec<String> = terms.into_iter().map(Term::text).collect();
        let is_own = |name: &str| exact::is_function(name) && !NOT_C.contains(&name.trim_end_matches('f'));
        if let Some(function) = Some(name.trim_start_matches("__")).filter(|name| is_own(name)) {
            let plain = function.strip_suffix('f').filter(|plain| is_own(plain)).unwrap_or(function);
            return Ok(Term::Real(format!("{plain}({})", arguments.join(", "))));
        }
        let entry = catalogue()
            .iter()
            .find(|entry| entry.name == name && entry.arity == arguments.len())
            .ok_or_else(|| unknown(name))?;
        let operand = |word: &str| exact::variable(word).map_or(word.into(), |index| format!("({})", arguments[index]));
        let text: String = words(&entry.reference).map(operand).collect();
        if text.len() > MAX_LENGTH { Err("it grows too long".into()) } else { Ok(Term::Real(format!("({text})"))) }
    }
}

fn literal(word: &str) -> Option<Term> {
    let lower = word.to_ascii_lowercase();
    let integer = match lower.strip_prefix("0x") {
        Some(digits) => i32::from_str_radix(digits, 16),
        None => i32::from_str_radix(&lower, if lower.starts_with('0') { 8 } else { 10 }),
    };
    if let Ok(value) = integer {
        return Some(Term::Integer(value.into()));
    }
    let number = lower
        .contains(if lower.starts_with("0x") { ['p', 'p'] } else { ['.', 'e'] })
        .then(|| Number::parse(word).ok())??;
    let double = number.double()?;
    Some(Term::Real(if number.is(double) { word.into() } else { hex_float(double) }))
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
            ("erff(x) * __frcp_rn(x + 1)", "erf(x) * (1/(x + 1))"),
        ] {
            assert_eq!(implied_reference(expression).unwrap(), reference);
        }
    }

    #[test]
    fn anything_else_asks_for_a_reference() {
        for expression in
            ["x ^ 2", "x > 0 ? x : 0", "my_expf(x)", "(int)x", "--x", "1/0 + x", "abs(x)", "1.0L * x", "e"]
        {
            let read = implied_reference(expression);
            assert!(read.is_err_and(|error| error.to_string().contains("--ref")), "{expression}");
        }
    }
}
