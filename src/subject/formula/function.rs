//! What a call means in C and in CUDA C++. The functions are those of the catalogue, and their versions for doubles.

use super::term::{Real, Term, Type};
use super::{Read, unknown};
use crate::exact::{self, MAX_LENGTH, Reference, words};
use crate::float::Rounding;
use crate::subject::{Entry, catalogue};

pub struct Function<'a> {
    name: &'a str,
    /// The function for floats.
    entry: &'static Entry,
}

impl<'a> Function<'a> {
    pub fn named(name: &'a str) -> Result<Self, String> {
        let find = |name: &str| catalogue().iter().find(|entry| entry.name == name);
        let entry = match name {
            "nextafter" => return Err("nextafter steps by a double in C, and may step by a float in C++".into()),
            "min" | "max" => find(&format!("f{name}f")),
            _ if exact::is_function(name) => find(name).or_else(|| find(&format!("{name}f"))),
            _ => find(name),
        };
        match entry {
            None => Err(unknown(name)),
            Some(entry) if entry.cuda.contains('&') => Err(format!("{name} takes a pointer")),
            Some(entry) => Ok(Self { name, entry }),
        }
    }

    /// The direction in which the sum inside the function rounds, if it has one, as `fmaf` does.
    pub fn sum(&self, rounding: Rounding) -> Option<Rounding> {
        // Only a sum makes a reference depend on the direction. That of jnf or ynf has none, and needs an order to parse.
        let has_sum = Reference::parse_in(&self.entry.reference, self.entry.arity)
            .is_ok_and(|reference| reference.expr(Rounding::Down) != reference.expr(Rounding::Nearest));
        has_sum.then_some(self.entry.rounding.unwrap_or(rounding))
    }

    pub fn call(&self, arguments: Vec<Term>, rounding: Rounding) -> Read {
        let Self { name, entry } = *self;
        if arguments.len() != entry.arity {
            return Err(format!("{name} has the wrong number of arguments"));
        } else if ["min", "max"].contains(&name) && arguments.iter().any(|argument| argument.kind().is_none()) {
            return Err(format!("{name} of an integer is not f{name}"));
        }
        let mut texts = Vec::new();
        let kind = self.result(&arguments);
        for (place, argument) in arguments.into_iter().enumerate() {
            if entry.integer == Some(place) {
                texts.push(self.integer(&argument)?);
            } else if !entry.dtypes.is_f32() {
                texts.push(argument.narrowed(None)?.text());
            } else {
                // No overload narrows its arguments: beside a double or an int, C++ takes the one for doubles.
                let parameter = if kind == Type::Float { Type::Float } else { Type::Double };
                texts.push(argument.converted(parameter, rounding)?.text());
            }
        }
        let text = self.formula(&texts, rounding);
        if text.len() > MAX_LENGTH {
            return Err("it grows too long".into());
        }
        Ok(Term::Real(Real { text, kind, direction: entry.rounding }))
    }

    /// The text of an exponent, or of the order of a Bessel function.
    fn integer(&self, argument: &Term) -> Result<String, String> {
        let (name, text) = (self.name, argument.text());
        if !argument.is_integer() {
            Err(format!("{name} converts {text} to an integer"))
        } else if self.entry.integer == Some(0) && exact::parse(&format!("{name}({text}, x)"), 1).is_err() {
            Err(format!("{name} has no reference of order {text}"))
        } else {
            Ok(text)
        }
    }

    fn result(&self, arguments: &[Term]) -> Type {
        let reals = arguments.iter().enumerate().filter(|(place, _)| self.entry.integer != Some(*place));
        match reals.filter_map(|(_, argument)| argument.kind()).max() {
            _ if self.name == self.entry.name => Type::Float,
            Some(Type::Float | Type::Overloaded) => Type::Overloaded,
            Some(Type::Double) | None => Type::Double,
        }
    }

    /// The call in a reference: by the same name if references have it, and else as the catalogue writes it.
    fn formula(&self, arguments: &[String], rounding: Rounding) -> String {
        let stem = if self.name == self.entry.name { self.name.strip_suffix('f') } else { Some(self.name) };
        let function = match (stem.map(|stem| stem.trim_start_matches("__")), rounding) {
            (Some("rint" | "nearbyint"), Rounding::Up) => "ceil",
            (Some("rint" | "nearbyint"), Rounding::Down) => "floor",
            (Some("rint" | "nearbyint"), Rounding::Zero) => "trunc",
            (Some(stem), _) if exact::is_function(stem) => stem,
            _ => {
                let operand =
                    |word| exact::variable(word).map_or(word.into(), |place| format!("({})", arguments[place]));
                return format!("({})", words(&self.entry.reference).map(operand).collect::<String>());
            }
        };
        format!("{function}({})", arguments.join(", "))
    }
}
