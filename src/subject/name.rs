//! Reading the name of a subject: a function of the catalogue, or a slice of one.

use super::{Arguments, Code, Entry, Mode, Subject, catalogue};
use crate::error::{Error, Result};
use crate::exact::{self, Number, Reference};
use crate::float::{Bits, Rounding, is_signalling};

const OPERATORS: [char; 4] = ['+', '-', '*', '/'];

pub fn resolve(text: &str) -> Result<Vec<Subject>> {
    let text: String = text.split_whitespace().collect();
    let (name, arguments) = split_call(&text);
    let entries = Entry::named(&name)?;
    entries.into_iter().map(|entry| slice(entry, &arguments).map_err(|error| error.at(&text))).collect()
}

/// The function and the arguments of `name`, `name(a,b)`, `x/3` or `3/x`.
fn split_call(text: &str) -> (String, Vec<&str>) {
    if let Some((name, arguments)) = text.strip_suffix(')').and_then(|call| call.split_once('(')) {
        return (name.into(), arguments.split(',').collect());
    }
    let is_constant =
        |text: &&str| exact::words(text.trim_start_matches('-')).count() == 1 && Number::parse(text).is_ok();
    let operation = OPERATORS.into_iter().find_map(|operator| {
        let after = text.strip_prefix('x').and_then(|rest| rest.strip_prefix(operator)).filter(is_constant);
        let before = text.strip_suffix('x').and_then(|rest| rest.strip_suffix(operator)).filter(is_constant);
        Some((
            format!("x{operator}y"),
            after.map(|constant| vec!["x", constant]).or(before.map(|constant| vec![constant, "x"]))?,
        ))
    });
    operation.filter(|_| catalogue().iter().all(|entry| entry.name != text)).unwrap_or((text.into(), vec!["x"]))
}

impl Entry {
    /// The entry with this name, in any letter case and with or without C's suffix `f`; or each result of a function
    /// that has two.
    pub fn named(name: &str) -> Result<Vec<&'static Self>> {
        let name = name.to_lowercase();
        let matching = |wanted: String| {
            let is_part = |entry: &Self| entry.name.strip_prefix(&wanted).is_some_and(|part| part.starts_with('.'));
            let found: Vec<_> = catalogue()
                .iter()
                .filter(|entry| entry.name == wanted || (wanted.ends_with('f') && is_part(entry)))
                .collect();
            (!found.is_empty()).then_some(found)
        };
        let with_suffix = name.split_once('.').map_or(format!("{name}f"), |(stem, part)| format!("{stem}f.{part}"));
        matching(name.clone()).or_else(|| matching(with_suffix)).ok_or_else(|| {
            let likeness = |entry: &&Self| strsim::normalized_damerau_levenshtein(&entry.name, &name);
            let nearest = catalogue().iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let hint =
                nearest.filter(|entry| likeness(entry) >= 0.6).map(|entry| format!("did you mean {}? ", entry.name));
            Error::input(format!("unknown function '{name}'; {}`ulpmap list` shows them all", hint.unwrap_or_default()))
        })
    }

    /// The name of a call with these arguments.
    pub fn call(&self, arguments: &[String]) -> String {
        match self.arity {
            1 => self.name.clone(),
            _ if self.name.contains(OPERATORS) => substitute(&self.name, arguments),
            _ => format!("{}({})", self.name, arguments.join(",")),
        }
    }

    /// A slice to show in a message.
    pub fn example(&self) -> String {
        let swept = usize::from(self.integer == Some(0));
        self.call(&(0..self.arity).map(|place| if place == swept { "x" } else { "3" }.into()).collect::<Vec<_>>())
    }
}

fn slice(entry: &'static Entry, texts: &[&str]) -> Result<Subject> {
    let places: Vec<usize> = (0..texts.len()).filter(|&place| texts[place] == "x").collect();
    let swept = match places[..] {
        [swept] if texts.len() == entry.arity && entry.integer != Some(swept) => swept,
        _ if entry.arity == 1 => return Err(Error::input(format!("it takes just x; write {}", entry.name))),
        _ => {
            return Err(Error::input(format!(
                "give x as one argument and numbers as the others, as in '{}'; `ulpmap {}",
                entry.example(),
                if entry.integer == Some(0) {
                    "sweep` measures one order at a time"
                } else {
                    "search` varies them all"
                }
            )));
        }
    };
    let mut constants = [0.0; 4];
    for (place, text) in texts.iter().enumerate().filter(|(place, _)| *place != swept) {
        constants[place] = Number::parse(text)?.round(Rounding::Nearest)?;
    }
    Subject::slice(entry, Arguments { swept, constants })
}

impl Subject {
    /// A function of the catalogue, with all arguments but one fixed.
    pub fn slice(entry: &'static Entry, arguments: Arguments) -> Result<Self> {
        let constants = &arguments.constants[..entry.arity];
        if entry.integer.is_some_and(|place| constants[place].fract() != 0.0 || constants[place].abs() >= 16_777_216.0)
        {
            return Err(Error::input(format!(
                "n must be an integer below 2^24 in magnitude, as in '{}'",
                entry.example()
            )));
        }
        let written = |write: fn(f32) -> String| -> Vec<String> {
            (0..entry.arity)
                .map(|place| if place == arguments.swept { "x".into() } else { write(constants[place]) })
                .collect()
        };
        let reference = Reference::parse(&substitute(&entry.reference, &written(exact_text)))?.beside(constants);
        Ok(Self {
            name: entry.call(&written(short_text)),
            code: Code::Catalogue(entry),
            arguments,
            reference,
            ftz: false,
        })
    }

    /// Refuses a slice with a subnormal constant in a build that flushes: each of its inputs would be left out.
    pub fn check_constants(&self, mode: Mode) -> Result<()> {
        match self.arguments.constants.into_iter().find(|constant| constant.is_subnormal() && self.flushes(mode)) {
            Some(constant) => Err(Error::input(format!(
                "{} is subnormal, and this build flushes it to zero; give zero or a normal float",
                short_text(constant)
            ))),
            None => Ok(()),
        }
    }
}

/// The shortest text that rounds to `value`.
fn short_text(value: f32) -> String {
    match value {
        _ if value.is_nan() && (is_signalling(value) || value.is_sign_negative()) => Bits::from(value).to_string(),
        _ => format!("{value:?}").trim_end_matches(".0").to_lowercase(),
    }
}

/// Text whose exact value is `value`, fit to be an operand.
fn exact_text(value: f32) -> String {
    let needs_suffix = value.is_finite() && (value.fract() != 0.0 || value.abs() > 1e7);
    let text = short_text(value) + if needs_suffix { "f" } else { "" };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// `template`, with the variables replaced by `arguments`.
fn substitute(template: &str, arguments: &[String]) -> String {
    exact::words(template).map(|word| exact::variable(word).map_or(word, |index| &arguments[index])).collect()
}
