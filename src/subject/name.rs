//! Reading the name of a subject: a function of the catalogue, or a slice of one.

use super::catalogue::{OPERATORS, STANDARD_SLICES};
use super::{Code, Entry, Formula, Mode, Slice, Subject, catalogue};
use crate::error::{Error, Remedy, Result};
use crate::exact::{self, Number, VARIABLES};
use crate::float::{Bits, Dtypes, Inputs, Rounding, is_signalling};

impl Subject {
    /// The subjects that a name stands for: a function such as `expf` or `powf`, a slice such as `powf(x,2.2)`, or
    /// each result of a function such as `sincosf`.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        Self::named_in(name, None)
    }

    /// The same in some formats. Without them, a name has its own, and `hexp` is of f16.
    pub fn named_in(name: &str, dtypes: Option<Dtypes>) -> Result<Vec<Self>> {
        let words: Vec<&str> = exact::words(name).filter(|word| !word.trim().is_empty()).collect();
        let text = words.concat();
        if !exact::words(&text).eq(words) {
            return Err(Error::input(format!("'{name}' has a space inside a name or a number, or lacks a comma")));
        }
        let (function, arguments) = split_call(&text);
        let subject = |entry: &'static Entry| match &arguments {
            Some(arguments) if *arguments != VARIABLES[..entry.arity] => slice(entry, dtypes, arguments),
            _ => Self::of(entry).with_dtypes(dtypes.unwrap_or(entry.dtypes)),
        };
        Entry::named_in(&function, dtypes)?
            .into_iter()
            .map(|entry| subject(entry).map_err(|error| error.at(&text)))
            .collect()
    }

    /// Every function of the catalogue with one argument and these formats, and for floats the standard slices.
    pub fn of_one_argument(dtypes: Dtypes) -> Vec<Self> {
        let slices = STANDARD_SLICES.iter().filter(|_| dtypes.is_f32());
        let slices = slices.flat_map(|name| Self::named(name).expect("the standard slices are valid"));
        Self::all_in(dtypes).filter(|subject| subject.parameters == 1).chain(slices).collect()
    }

    /// Every function of the catalogue with these formats that can be searched.
    pub fn of_several_arguments(dtypes: Dtypes) -> Vec<Self> {
        let suits = |subject: &Self| subject.parameters > 1 && !subject.standard.is_some_and(Entry::has_order);
        Self::all_in(dtypes).filter(suits).collect()
    }

    fn all_in(dtypes: Dtypes) -> impl Iterator<Item = Self> {
        catalogue()
            .iter()
            .filter(move |entry| entry.dtypes.serve(dtypes))
            .map(move |entry| Self { dtypes, ..Self::of(entry) })
    }

    fn of(entry: &'static Entry) -> Self {
        let (name, formula) = (entry.name.clone(), Formula::Standard(entry.reference.clone()));
        Self {
            name,
            written: None,
            code: Code::Catalogue(entry),
            standard: Some(entry),
            parameters: entry.arity,
            slice: None,
            formula,
            ftz: false,
            dtypes: entry.dtypes,
            saturates: entry.saturates,
        }
    }

    /// The same code with all arguments but one fixed.
    #[doc(hidden)]
    pub fn sliced(&self, slice: Slice) -> Result<Self> {
        let integer = self.integer().map(|place| slice.constants[place]);
        if integer.is_some_and(|n| n.fract() != 0.0 || n.abs() >= 16_777_216.0) {
            let example = self.standard.map(|entry| format!(", as in '{}'", entry.example())).unwrap_or_default();
            return Err(Error::input(format!("n must be an integer below 2^24 in magnitude{example}")));
        }
        let Some(entry) = self.standard else { return Ok(Self { slice: Some(slice), ..self.clone() }) };
        let name = entry.call(&slice.arguments(short_text)[..entry.arity]);
        let subject = Self { name, slice: Some(slice), ..self.clone() };
        subject.reference(Rounding::Nearest).map(|_| subject)
    }

    /// Refuses a subject that no job can measure in this mode.
    pub(crate) fn check_arguments(&self, mode: Mode) -> Result<()> {
        if let Some(entry) = self.standard.filter(|entry| entry.has_order() && self.slice.is_none()) {
            let message = format!("{} is measured for one order at a time", entry.name);
            return Err(Error::input(message).with(Remedy::Sweep(entry.example())));
        }
        // Each input of such a slice would be left out.
        let (constants, subnormals) = (self.slice.unwrap_or_default().constants, Inputs::subnormals(self.dtypes));
        match constants.into_iter().find(|constant| subnormals.contains(constant.to_bits())) {
            Some(constant) if self.flushes(mode) => Err(Error::input(format!(
                "{} is subnormal, and this build flushes it to zero; give zero or a normal float",
                short_text(constant)
            ))),
            _ => Ok(()),
        }
    }
}

/// The function and the arguments of `name(a,b)`, `x/3` or `3/x`. A plain name has none.
fn split_call(text: &str) -> (String, Option<Vec<&str>>) {
    if let Some((name, arguments)) = text.strip_suffix(')').and_then(|call| call.split_once('(')) {
        return (name.into(), Some(arguments.split(',').collect()));
    }
    let is_constant = |text: &&str| {
        *text == "x" || (exact::words(text.trim_start_matches('-')).count() == 1 && Number::parse(text).is_ok())
    };
    let operation = OPERATORS.into_iter().find_map(|operator| {
        let after = text.strip_prefix('x').and_then(|rest| rest.strip_prefix(operator)).filter(is_constant);
        let before = text.strip_suffix('x').and_then(|rest| rest.strip_suffix(operator)).filter(is_constant);
        let arguments = after.map(|constant| vec!["x", constant]).or(before.map(|constant| vec![constant, "x"]))?;
        Some((format!("x{operator}y"), Some(arguments)))
    });
    operation.filter(|_| catalogue().iter().all(|entry| entry.name != text)).unwrap_or((text.into(), None))
}

impl Entry {
    /// The entry with this name, in any letter case and with or without C's suffix `f`; or each result of a function
    /// that has two. A name that several formats share gives the entries of all.
    pub fn named(name: &str) -> Result<Vec<&'static Self>> {
        let (typed, name) = (name, name.to_lowercase());
        let with_suffix = name.split_once('.').map_or(format!("{name}f"), |(stem, part)| format!("{stem}f.{part}"));
        let matching = |wanted: &str| catalogue().iter().filter(|entry| entry.is_called(wanted)).collect::<Vec<_>>();
        [&name, &with_suffix].into_iter().map(|wanted| matching(wanted)).find(|found| !found.is_empty()).ok_or_else(
            || {
                let guess = Self::nearest(&name).map(|entry| format!("; did you mean {}?", entry.name));
                Error::input(format!("unknown function '{typed}'{}", guess.unwrap_or_default()))
                    .with(Remedy::ListFunctions)
            },
        )
    }

    /// Those of them that have these formats, or else the formats of the first. An instruction may leave its formats
    /// out of its name, as `cvt.rn` does.
    pub fn named_in(name: &str, dtypes: Option<Dtypes>) -> Result<Vec<&'static Self>> {
        let spelt = |Dtypes { input, output }| {
            [format!("{name}.{output}"), format!("{name}.{output}.{input}"), format!("{name}.{output}x2.{input}")]
        };
        let mut spellings = dtypes.filter(|_| name.contains('.')).into_iter().flat_map(spelt);
        let found =
            Self::named(name).or_else(|error| spellings.find_map(|name| Self::named(&name).ok()).ok_or(error))?;
        let wanted = dtypes.unwrap_or(found[0].dtypes);
        let suiting: Vec<&Self> = found.iter().copied().filter(|entry| entry.dtypes.serve(wanted)).collect();
        if suiting.is_empty() {
            let mut has: Vec<String> = found.iter().map(|entry| entry.dtypes.to_string()).collect();
            has.dedup();
            let message = format!("{} is a function of {}, not of {wanted}", found[0].whole(), has.join(" or "));
            return Err(Error::input(message).with(Remedy::ChooseDtype));
        }
        Ok(suiting)
    }

    fn is_called(&self, name: &str) -> bool {
        self.name == name || self.whole() == name
    }

    /// The entry that `name` may be a slip for.
    pub fn nearest(name: &str) -> Option<&'static Self> {
        let likeness = |entry: &&Self| strsim::normalized_damerau_levenshtein(&entry.name, &name.to_lowercase());
        catalogue()
            .iter()
            .rev()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
            .filter(|entry| likeness(entry) >= 0.6)
    }

    /// The name of a call with these arguments.
    fn call(&self, arguments: &[String]) -> String {
        match self.arity {
            1 => self.name.clone(),
            _ if self.name.contains(OPERATORS) => substitute(&self.name, arguments),
            _ => format!("{}({})", self.name, arguments.join(",")),
        }
    }

    /// A slice to show in a message.
    pub fn example(&self) -> String {
        let slice = Slice { swept: usize::from(self.has_order()), constants: [3.0; 4], ..Slice::default() };
        self.call(&slice.arguments(short_text)[..self.arity])
    }

    /// The refusal of a call that is not a slice.
    pub fn wants_slice(&self) -> Error {
        let error =
            Error::input(format!("give x as one argument and numbers as the others, as in '{}'", self.example()));
        if self.has_order() { error } else { error.with(Remedy::Search) }
    }
}

fn slice(entry: &'static Entry, dtypes: Option<Dtypes>, texts: &[&str]) -> Result<Subject> {
    let dtypes = dtypes.unwrap_or(entry.dtypes);
    let places: Vec<usize> = (0..texts.len()).filter(|&place| texts[place] == "x").collect();
    let swept = match places[..] {
        _ if entry.arity == 1 => return Err(Error::input(format!("it takes just x; write {}", entry.name))),
        [swept, ..] if texts.len() == entry.arity && entry.integer.is_none_or(|place| texts[place] != "x") => swept,
        _ => return Err(entry.wants_slice()),
    };
    let mut constants = [0.0; 4];
    for (place, text) in texts.iter().enumerate().filter(|(place, _)| !places.contains(place)) {
        constants[place] = Number::parse_as(text, dtypes.input)?.nearest(dtypes.input)?;
    }
    let repeats = std::array::from_fn(|place| places[1..].contains(&place));
    Subject::of(entry).with_dtypes(dtypes)?.sliced(Slice { swept, repeats, constants })
}

impl Slice {
    /// x, and the constants as `write` has them.
    fn arguments(self, write: fn(f32) -> String) -> [String; 4] {
        std::array::from_fn(|place| if self.has_x(place) { "x".into() } else { write(self.constants[place]) })
    }

    /// A formula in all the arguments, as one in x.
    pub(super) fn formula(self, text: &str) -> String {
        substitute(text, &self.arguments(exact_text))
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
