//! The inputs of each argument of a function.

use std::fmt;

use crate::device::sample::Point;
use crate::error::{Error, Result};
use crate::exact::{VARIABLES, parse_range, variable};
use crate::float::{Inputs, Span};

/// The largest integer argument: every integer up to it is a float.
const MAX_INTEGER: f32 = 16_777_215.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Ranges {
    inputs: Vec<Inputs>,
    /// The place of an argument that is truncated to an integer.
    integer: Option<usize>,
}

impl Ranges {
    /// Reads ranges with semicolons between them. `y=LO:HI` is about one argument, and a plain `LO:HI` is about every
    /// argument that has none of its own. Several for one argument add up.
    pub fn parse(text: &str, arity: usize) -> Result<Self> {
        let inputs = (0..arity).map(|place| parse_range(&Self::text_for(text, place, arity)?));
        Ok(Self { inputs: inputs.collect::<Result<_>>()?, integer: None })
    }

    /// What `text` says of one argument, as the `--range` of a sweep.
    pub fn text_for(text: &str, place: usize, arity: usize) -> Result<String> {
        let (mut own, mut shared) = (Vec::new(), Vec::new());
        for part in text.split(';') {
            let Some((name, range)) = part.split_once('=') else {
                shared.push(part);
                continue;
            };
            let named = variable(name.trim()).filter(|&named| named < arity).ok_or_else(|| {
                Error::input(format!("bad range '{part}': the arguments are {}", VARIABLES[..arity].join(", ")))
            })?;
            own.extend((named == place).then_some(range));
        }
        let shared = if shared.is_empty() { "all".into() } else { shared.join(",") };
        // A range that no argument takes is still read, so that a mistake in it shows.
        parse_range(&shared)?;
        Ok(if own.is_empty() { shared } else { own.join(",") })
    }

    /// The same ranges, where the argument in `place` is an integer.
    pub fn with_integer(mut self, place: usize) -> Self {
        let whole = |span: &Span| {
            let [near, far] = [span.first, span.last].map(f32::from_bits);
            Inputs::between(near.min(far).ceil(), near.max(far).floor())
        };
        let bounded = self.inputs[place].intersect(&Inputs::between(-MAX_INTEGER, MAX_INTEGER));
        self.inputs[place] = bounded.spans().iter().fold(Inputs::default(), |all, span| all.union(&whole(span)));
        Self { integer: Some(place), ..self }
    }

    pub fn inputs(&self) -> &[Inputs] {
        &self.inputs
    }

    pub fn allows(&self, place: usize, bits: u32) -> bool {
        self.inputs[place].within(Span::single(bits)).next().is_some()
    }

    pub fn contains(&self, point: &Point) -> bool {
        (0..self.inputs.len()).all(|place| self.allows(place, point[place])) && self.as_passed(*point) == *point
    }

    /// The inputs that are judged, if each argument has any: no subnormals, where the subject flushes them.
    pub fn judged(&self, flush: bool) -> Result<Self> {
        let left_out = if flush { Inputs::subnormals() } else { Inputs::default() };
        let inputs: Vec<Inputs> = self.inputs.iter().map(|inputs| inputs.without(&left_out)).collect();
        match inputs.iter().position(Inputs::is_empty) {
            None => Ok(Self { inputs, ..*self }),
            Some(place) => Err(Error::input(format!(
                "the range of {} holds {}; widen it",
                VARIABLES[place],
                if self.integer == Some(place) {
                    "no integer below 2^24 in magnitude"
                } else {
                    "only subnormals, which this build flushes"
                }
            ))),
        }
    }

    /// The arguments that the function gets for `point`.
    pub(super) fn as_passed(&self, mut point: Point) -> Point {
        if let Some(place) = self.integer {
            point[place] = f32::from_bits(point[place]).trunc().to_bits();
        }
        point
    }
}

/// As [`Ranges::parse`] reads it.
impl fmt::Display for Ranges {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let bounded = self.inputs.iter().zip(VARIABLES).filter(|(inputs, _)| **inputs != Inputs::all());
        let parts: Vec<String> = bounded.map(|(inputs, name)| format!("{name}={inputs}")).collect();
        out.write_str(&if parts.is_empty() { "all".into() } else { parts.join(";") })
    }
}
