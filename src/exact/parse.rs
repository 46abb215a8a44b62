//! The parser of references: numbers, variables, constants, C's operators and casts, powers and functions.

use super::derivative::derivative;
use super::primitive::comparison::{AT_MOST, EQUAL, LESS};
use super::primitive::{DERIVED, bessel, binaries, binary, unaries};
use super::{Expr, Number, Op, number};
use crate::error::{Error, Result};
use crate::float::Rounding;

/// The most characters in a formula.
pub const MAX_LENGTH: usize = 1000;
/// The deepest nesting of parentheses, calls, signs and powers.
pub const MAX_DEPTH: usize = 32;
/// The most operations and operands in a formula, once its named functions and derivatives are written out.
pub(super) const MAX_NODES: usize = 4000;
/// The constants with a name, apart from `pi`, `inf` and `nan`. Each is exact, as a decimal is.
const CONSTANTS: [(&str, &str); 14] = [
    ("e", "exp(1)"),
    ("M_E", "e"),
    ("M_LOG2E", "1 / log(2)"),
    ("M_LOG10E", "1 / log(10)"),
    ("M_LN2", "log(2)"),
    ("M_LN10", "log(10)"),
    ("M_PI", "pi"),
    ("M_PI_2", "pi / 2"),
    ("M_PI_4", "pi / 4"),
    ("M_1_PI", "1 / pi"),
    ("M_2_PI", "2 / pi"),
    ("M_2_SQRTPI", "2 / sqrt(pi)"),
    ("M_SQRT2", "sqrt(2)"),
    ("M_SQRT1_2", "sqrt(0.5)"),
];
/// The names of a subject's arguments.
pub const VARIABLES: [&str; 4] = ["x", "y", "z", "w"];

/// Reads a formula in the first `arity` variables. An error points at the column.
pub fn parse(text: &str, arity: usize) -> Result<Expr> {
    let length = text.chars().count();
    if length > MAX_LENGTH {
        return Err(Error::input(format!("a formula may have {MAX_LENGTH} characters, and this one has {length}")));
    }
    let mut parser = Parser { text, at: 0, depth: 0, variables: &VARIABLES[..arity] };
    let expr = parser.conditional()?;
    if parser.rest().is_empty() { Ok(expr) } else { Err(parser.error("expected an operator, such as *")) }
}

/// Whether a formula can call `name`.
pub fn is_function(name: &str) -> bool {
    name == "deriv" || definition(name).is_some()
}

/// A function as an expression in its arguments. C's suffix `f` is optional.
fn definition(name: &str) -> Option<Expr> {
    let find = |name: &str| {
        (unaries().find(|function| function.name == name).map(|function| Expr::X.call(function)))
            .or_else(|| binaries().find(|function| function.name == name).map(|found| Expr::X.call2(found, Expr::Y)))
            .or_else(|| parse(DERIVED.iter().find(|(known, _)| *known == name)?.1, VARIABLES.len()).ok())
    };
    find(name).or_else(|| find(name.strip_suffix('f')?))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    variables: &'a [&'a str],
}

impl<'a> Parser<'a> {
    /// The unread text, after any spaces.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.error(&format!("expected '{symbol}'"))) }
    }

    fn error(&self, message: &str) -> Error {
        self.error_at(self.at, message)
    }

    fn error_at(&self, at: usize, message: &str) -> Error {
        let column = self.text[..at].chars().count() + 1;
        let line = self.text.replace(char::is_control, " ");
        Error::input(format!("{message} at column {column}\n  {line}\n  {:>column$}", "^"))
    }

    /// Operands with any of `operators` between them, grouped to the left.
    fn chain(&mut self, operators: &[(&str, Join)], operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let mut expr = operand(self)?;
        while let Some((_, join)) = operators.iter().find(|(symbol, _)| self.take(symbol)) {
            expr = join(expr, operand(self)?);
        }
        Ok(expr)
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(&format!("the formula is nested more than {MAX_DEPTH} deep")));
        }
        let expr = read(self)?;
        self.depth -= 1;
        self.limited(expr)
    }

    fn limited(&self, expr: Expr) -> Result<Expr> {
        match expr.fits_in(MAX_NODES) {
            true => Ok(expr),
            false => Err(self.error(&format!("written out, the formula has more than {MAX_NODES} parts"))),
        }
    }

    fn conditional(&mut self) -> Result<Expr> {
        let condition = self.chain(&[("||", |a, b| a.select(1.0.into(), not(not(b))))], |parser| {
            parser.chain(&[("&&", |a, b| a.select(not(not(b)), 0.0.into()))], Self::equality)
        })?;
        if !self.take("?") {
            return self.limited(condition);
        }
        let if_true = self.nested(Self::conditional)?;
        self.expect(":")?;
        Ok(condition.select(if_true, self.nested(Self::conditional)?))
    }

    fn equality(&mut self) -> Result<Expr> {
        self.chain(&[("==", |a, b| a.call2(&EQUAL, b)), ("!=", |a, b| not(a.call2(&EQUAL, b)))], Self::order)
    }

    /// `0 < x < 1` is refused, since it means one thing in C and another in Python.
    fn order(&mut self) -> Result<Expr> {
        let operators: [(&str, Join); 4] = [
            ("<=", |a, b| a.call2(&AT_MOST, b)),
            (">=", |a, b| b.call2(&AT_MOST, a)),
            ("<", |a, b| a.call2(&LESS, b)),
            (">", |a, b| b.call2(&LESS, a)),
        ];
        let first = self.sum()?;
        let Some((_, join)) = operators.iter().find(|(symbol, _)| self.take(symbol)) else { return Ok(first) };
        let second = self.sum()?;
        if self.rest().starts_with(['<', '>']) {
            return Err(self.error("join two comparisons with &&"));
        }
        Ok(join(first, second))
    }

    fn sum(&mut self) -> Result<Expr> {
        self.chain(&[("+", |a, b| a + b), ("-", |a, b| a - b)], |parser| {
            parser.chain(&[("*", |a, b| a * b), ("/", |a, b| a / b)], Self::factor)
        })
    }

    /// A power binds more tightly than a sign before it, and groups to the right.
    fn factor(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            if parser.take("-") {
                Ok(match parser.factor()? {
                    // A negative decimal stays a quotient of two numbers.
                    Expr::Arith(Op::Div, p, q) if p.number().is_some() => -Expr::clone(&p) / Expr::clone(&q),
                    other => -other,
                })
            } else if parser.take("+") {
                parser.factor()
            } else if parser.take("!") {
                parser.factor().map(not)
            } else {
                let base = parser.atom()?;
                let is_power = parser.take("^") || parser.take("**");
                Ok(if is_power { base.call2(&binary::POW, parser.factor()?) } else { base })
            }
        })
    }

    /// What follows `(float` or `(double`. A cast rounds a constant to the nearest, and leaves anything else exact.
    fn cast(&mut self, is_float: bool) -> Result<Expr> {
        self.expect(")")?;
        let (start, operand) = (self.at, self.factor()?);
        if operand.arity() > 0 {
            return Ok(operand);
        }
        let constant = Number::of(operand);
        let rounded = if is_float { constant.round(Rounding::Nearest).ok().map(f64::from) } else { constant.double() };
        rounded.map(Expr::from).ok_or_else(|| self.error_at(start, "cannot decide how this constant rounds"))
    }

    fn atom(&mut self) -> Result<Expr> {
        if self.take("(") {
            if let name @ ("float" | "double") = leading_word(self.rest()) {
                self.at += name.len();
                return self.cast(name == "float");
            }
            let inner = self.conditional()?;
            return self.expect(")").map(|()| inner);
        }
        let (word, start) = (leading_word(self.rest()), self.at);
        self.at += word.len();
        if word.is_empty() {
            return Err(self.error("expected a number, a name or '('"));
        } else if starts_number(word) {
            return number::literal(word).map_err(|message| self.error_at(start, &message));
        } else if self.take("(") {
            return self.call(word, start);
        } else if let Some((_, formula)) = CONSTANTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            return parse(formula, 0);
        }
        match (self.variables.iter().position(|name| *name == word), word.to_ascii_lowercase().as_str()) {
            (Some(index), _) => Ok(Expr::Var(index)),
            (_, "pi") => Ok(Expr::Pi),
            (_, "inf" | "infinity") => Ok(f64::INFINITY.into()),
            (_, "nan") => Ok(f64::NAN.into()),
            _ if is_function(word) => Err(self.error(&format!("expected '(' after {word}"))),
            _ if self.variables.is_empty() => Err(self.error_at(start, &format!("'{word}' is not a number"))),
            _ => Err(self.error_at(start, &format!("unknown name '{word}' (not {})", self.variables.join(" or ")))),
        }
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Expr> {
        if name == "deriv" {
            let function = self.conditional()?;
            self.expect(")")?;
            return derivative(&function)
                .map_err(|name| self.error_at(start, &format!("deriv has no rule for {name}")));
        }
        let body = definition(name).ok_or_else(|| self.error_at(start, &format!("unknown function '{name}'")))?;
        let mut arguments = vec![self.conditional()?];
        while self.take(",") {
            arguments.push(self.conditional()?);
        }
        self.expect(")")?;
        if arguments.len() != body.arity() {
            return Err(self.error_at(start, &format!("{name} takes {}, not {}", count(body.arity()), arguments.len())));
        }
        let expr = body.substitute(&arguments);
        match &expr {
            Expr::Binary(function, n, _) if bessel::Kind::of(function).is_some() && !is_order(n) => {
                Err(self.error_at(start, &format!("the order must be an integer from 0 to {}", bessel::MAX_ORDER)))
            }
            _ => Ok(expr),
        }
    }
}

/// What an operator makes of its operands.
type Join = fn(Expr, Expr) -> Expr;

fn not(condition: Expr) -> Expr {
    condition.call2(&EQUAL, 0.0)
}

fn is_order(n: &Expr) -> bool {
    n.number().and_then(bessel::order).is_some()
}

fn count(arguments: usize) -> String {
    format!("{arguments} argument{}", if arguments == 1 { "" } else { "s" })
}

/// The index of the variable that `word` names.
pub fn variable(word: &str) -> Option<usize> {
    VARIABLES.iter().position(|name| *name == word)
}

/// All of `text`, cut into names, literals and single other characters.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        (word, text) = text.split_at(leading_word(text).len().max(text.chars().next()?.len_utf8()));
        Some(word)
    })
}

/// Whether a word is meant as a literal.
pub fn starts_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '.')
}

/// The name or literal at the start of `text`. In a literal, a sign after the exponent's letter is part of it.
fn leading_word(text: &str) -> &str {
    let marker = if text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("0x")) { 'p' } else { 'e' };
    let mut before = ' ';
    let ends = |next: char| {
        let in_literal = next == '.' || (matches!(next, '+' | '-') && before.to_ascii_lowercase() == marker);
        before = next;
        !(next.is_ascii_alphanumeric() || next == '_' || (in_literal && starts_number(text)))
    };
    &text[..text.find(ends).unwrap_or(text.len())]
}
