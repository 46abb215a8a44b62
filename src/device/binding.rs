//! How the inputs of a subject become the arguments of its code.

use crate::float::{Input, Point, Span};
use crate::subject::{Slice, Subject};

#[derive(Clone, Copy)]
pub struct Binding {
    pub parameters: usize,
    pub slice: Option<Slice>,
    /// The code always runs on aligned arrays of so many consecutive inputs. It is 1 for code that sees one at a time.
    pub array: u32,
}

impl Binding {
    pub fn singly(subject: &Subject) -> Self {
        Self { parameters: subject.parameters, slice: subject.slice, array: 1 }
    }

    /// Both lengths are multiples of every vector's. A search replays many points, so its arrays are the shorter.
    pub fn in_arrays(subject: &Subject) -> Self {
        Self { array: if subject.parameters == 1 { 256 } else { 64 }, ..Self::singly(subject) }
    }

    pub fn arity(self) -> usize {
        if self.slice.is_some() { 1 } else { self.parameters }
    }

    fn point(self, input: Input) -> Point {
        self.slice.map_or(input.point, |slice| slice.point(input.x().0))
    }

    /// A buffer for each argument.
    pub fn buffers(self, inputs: &[Input]) -> Vec<Vec<f32>> {
        let buffer = |place: usize| inputs.iter().map(|&input| f32::from_bits(self.point(input)[place])).collect();
        (0..self.parameters).map(buffer).collect()
    }

    /// The whole arrays that a span touches.
    pub fn widened(self, span: Span) -> Span {
        Span::new(span.first & !(self.array - 1), span.last | (self.array - 1))
    }

    /// The inputs of the array that holds `input`. They differ only in x.
    pub fn array_of(self, input: Input) -> impl Iterator<Item = Input> {
        let (Span { first, last }, [_, y, z, w]) = (self.widened(Span::single(input.x().0)), input.point);
        (first..=last).map(move |x| Input { point: [x, y, z, w], ..input })
    }
}
