//! How the inputs of a subject become the arguments of its code.

use crate::error::{Error, Result};
use crate::float::{Bits, Dtypes, Input, Point, Span};
use crate::subject::{Slice, Subject};

#[derive(Clone, Copy)]
pub struct Binding {
    pub parameters: usize,
    pub slice: Option<Slice>,
    /// The code always runs on aligned arrays of so many consecutive inputs. It is 1 for code that sees one at a time.
    pub array: u32,
    pub dtypes: Dtypes,
}

impl Binding {
    pub fn singly(subject: &Subject) -> Self {
        Self { parameters: subject.parameters, slice: subject.slice, array: 1, dtypes: subject.dtypes }
    }

    /// Both lengths are multiples of every vector's. A search replays many points, so its arrays are the shorter.
    pub fn in_arrays(subject: &Subject) -> Self {
        Self { array: if subject.parameters == 1 { 256 } else { 64 }, ..Self::singly(subject) }
    }

    pub fn arity(self) -> usize {
        if self.slice.is_some() { 1 } else { self.parameters }
    }

    fn point(self, input: Input) -> Point {
        self.slice.map_or(input.point, |slice| slice.point(input.x().float))
    }

    /// A buffer for each argument.
    pub fn buffers(self, inputs: &[Input]) -> Vec<Vec<f32>> {
        let buffer = |place: usize| inputs.iter().map(|&input| f32::from_bits(self.point(input)[place])).collect();
        (0..self.parameters).map(buffer).collect()
    }

    /// The whole arrays that a span of the input format's bits touches.
    pub fn widened(self, span: Span) -> Span {
        Span::new(span.first & !(self.array - 1), span.last | (self.array - 1))
    }

    /// The array that holds `input`, by the bits of its first x and by its other arguments, and the place in it.
    pub fn place_of(self, input: Input) -> (Point, usize) {
        let (x, [_, y, z, w]) = (self.dtypes.input.encode(input.x().value()), input.point);
        ([x - x % self.array, y, z, w], (x % self.array) as usize)
    }

    /// The inputs of the array that holds `input`. They differ only in x.
    pub fn array_of(self, input: Input) -> impl Iterator<Item = Input> {
        let ([first, y, z, w], _) = self.place_of(input);
        let neighbour =
            move |place| Input::new([self.dtypes.input.decode(first + place).to_bits(), y, z, w], input.arity);
        (0..self.array).map(neighbour)
    }

    /// Refuses code that works in place on an array, unless it takes and gives one format.
    pub fn check_in_place(self, is_in_place: bool) -> Result<()> {
        match is_in_place && self.dtypes.input.bytes() != self.dtypes.output.bytes() {
            true => Err(Error::input(format!("inout is one array, and cannot be {}", self.dtypes))),
            false => Ok(()),
        }
    }

    /// Refuses an output that is no value of its format.
    pub fn confirm_outputs(self, results: impl IntoIterator<Item = (Input, f32)>) -> Result<()> {
        let Dtypes { input: from, output: to } = self.dtypes;
        let Some((input, output)) = results.into_iter().find(|&(_, output)| !to.holds(output)) else { return Ok(()) };
        let (input, bits) = (input.written_as(from), Bits::from(output));
        Err(Error::input(format!("at {input} the subject gives the float {output:?} ({bits}), which {to} cannot hold")))
    }
}
