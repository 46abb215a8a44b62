//! Enclosures: a reference as proved pieces that f64 arithmetic can evaluate. `docs/method.md` has the argument.

mod build;
mod estimate;
mod flat;
mod origin;
mod parabola;
mod piece;
mod rest;
mod smooth;
mod table;
mod taylor;
mod wave;

pub use estimate::{Estimate, Pattern};
pub use parabola::{MAX_DOUBT, ROOM, Skim, TILE};
pub use piece::{Form, MAX_TERMS, Piece, TURNS};

use crate::float::{Inputs, Rules, Span};

/// Pieces that tile a set of inputs, in order, and the tables that they index.
#[derive(Clone, Debug)]
pub struct Enclosure {
    pub pieces: Vec<Piece>,
    pub tables: Vec<f64>,
}

impl Enclosure {
    /// The inputs that no piece encloses, each of which costs a call to MPFR.
    pub fn uncovered(&self) -> Inputs {
        self.pieces.iter().filter(|piece| piece.form == Form::Uncovered).map(Piece::span).collect()
    }

    /// Of `count` seeded draws from all the inputs, those that would be close calls.
    pub fn close_calls_among(&self, count: usize, rules: Rules) -> Vec<u32> {
        let total = |sum: &mut u64, piece: &Piece| Some(std::mem::replace(sum, *sum + piece.span().count()));
        let starts: Vec<u64> = self.pieces.iter().scan(0, total).collect();
        let (mut random, inputs) =
            (fastrand::Rng::with_seed(0), self.pieces.iter().map(|piece| piece.span().count()).sum::<u64>());
        let draw = |_| {
            let place = random.u64(..inputs);
            let index = starts.partition_point(|&start| start <= place) - 1;
            let (piece, input) = (&self.pieces[index], self.pieces[index].first + (place - starts[index]) as u32);
            (piece.form == Form::Uncovered || piece.estimate(piece.value(input, &self.tables), 0.0, rules).close)
                .then_some(input)
        };
        (0..count).filter_map(draw).collect()
    }

    /// The parts of `inputs` in each piece, with the index of the piece.
    pub fn parts<'a>(&'a self, inputs: &'a Inputs) -> impl Iterator<Item = (usize, Span)> + 'a {
        self.pieces
            .iter()
            .enumerate()
            .flat_map(|(index, piece)| inputs.within(piece.span()).map(move |part| (index, part)))
    }
}

/// The precision of ordinary work: the most that MPFR's one-limb routines handle.
const PRECISION: u32 = 63;

/// The outcome of trying to enclose a span in one piece.
enum Fit {
    Done(Box<Draft>),
    /// The function is smooth, and about this many halvings of the span will do.
    Halve(u32),
    /// The span may hold a pole, a jump, or a zero whose sign matters.
    Rough,
}

/// A piece, with the angular rate whose rotation tables it still needs, if any.
struct Draft {
    piece: Piece,
    rate: Option<crate::exact::Expr>,
}

impl From<Piece> for Fit {
    fn from(piece: Piece) -> Self {
        Self::Done(Box::new(Draft { piece, rate: None }))
    }
}

/// The closed interval of a span of finite floats of one sign.
fn range_of(span: Span, precision: u32) -> crate::exact::Interval {
    crate::exact::Interval::between(precision, f32::from_bits(span.first).into(), f32::from_bits(span.last).into())
}

/// The signed distance from one input of a span to the next.
fn step_of(span: Span) -> f64 {
    crate::float::pow2(crate::float::spacing_exponent(span.first)) * if span.is_negative() { -1.0 } else { 1.0 }
}
