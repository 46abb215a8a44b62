//! The parser of references: numbers, variables, `pi`, `e`, `+ - * / ^`, parentheses and functions.

use super::primitive::elementary::EXP;
use super::primitive::{DERIVED, bessel, binaries, binary, unaries};
use super::{Expr, Op, number};
use crate::error::{Error, Result};

/// The most characters in a formula.
pub const MAX_LENGTH: usize = 1000;
/// The deepest nesting of parentheses, calls, signs and powers.
pub const MAX_DEPTH: usize = 32;
/// The names of a subject's arguments.
pub const VARIABLES: [&str; 4] = ["x", "y", "z", "w"];

/// Reads a formula in the first `arity` variables. An error points at the column.
pub fn parse(text: &str, arity: usize) -> Result<Expr> {
    let length = text.chars().count();
    if length > MAX_LENGTH {
        return Err(Error::input(format!("a formula may have {MAX_LENGTH} characters, and this one has {length}")));
    }
    let mut parser = Parser { text, at: 0, depth: 0, variables: &VARIABLES[..arity] };
    let expr = parser.sum()?;
    if parser.rest().is_empty() { Ok(expr) } else { Err(parser.error("expected an operator, such as *")) }
}

/// Whether a formula can call `name`.
pub fn is_function(name: &str) -> bool {
    definition(name).is_some()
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

    fn take(&mut self, symbol: char) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len_utf8() } else { 0 };
        found
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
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

    fn chain(&mut self, operators: [(char, Op); 2], operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let mut expr = operand(self)?;
        while let Some((_, op)) = operators.into_iter().find(|&(symbol, _)| self.take(symbol)) {
            expr = Expr::Arith(op, expr.into(), operand(self)?.into());
        }
        Ok(expr)
    }

    fn sum(&mut self) -> Result<Expr> {
        self.chain([('+', Op::Add), ('-', Op::Sub)], |parser| {
            parser.chain([('*', Op::Mul), ('/', Op::Div)], Self::factor)
        })
    }

    /// A power binds more tightly than a sign before it, and groups to the right.
    fn factor(&mut self) -> Result<Expr> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(&format!("the formula is nested more than {MAX_DEPTH} deep")));
        }
        let expr = if self.take('-') {
            match self.factor()? {
                // A negative decimal stays a quotient of two numbers.
                Expr::Arith(Op::Div, p, q) if p.number().is_some() => -Expr::clone(&p) / Expr::clone(&q),
                other => -other,
            }
        } else if self.take('+') {
            self.factor()?
        } else {
            let base = self.atom()?;
            if self.take('^') { base.call2(&binary::POW, self.factor()?) } else { base }
        };
        self.depth -= 1;
        Ok(expr)
    }

    fn atom(&mut self) -> Result<Expr> {
        if self.take('(') {
            let inner = self.sum()?;
            return self.expect(')').map(|()| inner);
        }
        let (word, start) = (leading_word(self.rest()), self.at);
        self.at += word.len();
        if word.is_empty() {
            return Err(self.error("expected a number, a name or '('"));
        } else if starts_number(word) {
            return number::literal(word).map_err(|message| self.error_at(start, &message));
        } else if self.take('(') {
            return self.call(word, start);
        }
        match (self.variables.iter().position(|name| *name == word), word.to_ascii_lowercase().as_str()) {
            (Some(index), _) => Ok(Expr::Var(index)),
            (_, "pi") => Ok(Expr::Pi),
            (_, "e") => Ok(Expr::from(1.0).call(&EXP)),
            (_, "inf" | "infinity") => Ok(f64::INFINITY.into()),
            (_, "nan") => Ok(f64::NAN.into()),
            _ if is_function(word) => Err(self.error(&format!("expected '(' after {word}"))),
            _ if self.variables.is_empty() => Err(self.error_at(start, &format!("'{word}' is not a number"))),
            _ => Err(self.error_at(start, &format!("unknown name '{word}' (not {})", self.variables.join(" or ")))),
        }
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Expr> {
        let body = definition(name).ok_or_else(|| self.error_at(start, &format!("unknown function '{name}'")))?;
        let mut arguments = vec![self.sum()?];
        while self.take(',') {
            arguments.push(self.sum()?);
        }
        self.expect(')')?;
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
