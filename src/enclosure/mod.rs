//! Enclosures: a reference as proved pieces that f64 arithmetic can evaluate. `docs/method.md` has the argument.

mod build;
mod estimate;
mod flat;
mod origin;
mod pairs;
mod parabola;
mod piece;
mod pointwise;
mod rest;
mod smooth;
mod sparse;
mod table;
mod taylor;
mod wave;

use std::sync::Arc;

pub use estimate::{Estimate, Pattern};
pub use pairs::{PairEnclosure, Patch, ShortCut, Sketch, quintic};
pub use parabola::{MAX_DOUBT, ROOM, Skim, TILE};
pub use piece::{Form, MAX_TERMS, Piece, TURNS};
pub use pointwise::{Code, Disc, Machine, Program, Rows, SHIFTER, Step, WIDTH, place_in};

use crate::float::{Inputs, Rules, Span};

/// Pieces that tile a set of inputs, in order, and the tables and the programs that they index.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Enclosure {
    pub pieces: Vec<Piece>,
    pub tables: Vec<f64>,
    pub programs: Arc<[Program]>,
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
            (index, self.pieces[index].first + (place - starts[index]) as u32)
        };
        let (mut draws, mut close): (Vec<(usize, u32)>, _) = ((0..count).map(draw).collect(), Vec::new());
        draws.sort_unstable();
        for draws in draws.chunk_by(|a, b| a.0 == b.0) {
            let (piece, inputs) = (&self.pieces[draws[0].0], draws.iter().map(|draw| draw.1).collect::<Vec<_>>());
            let discs = inputs.iter().zip(self.discs(piece, &inputs));
            close.extend(discs.filter(|&(_, disc)| piece.is_close(disc, rules)).map(|(&input, _)| input));
        }
        random.shuffle(&mut close);
        close
    }

    /// The program of a pointwise piece.
    pub fn program(&self, piece: &Piece) -> Option<&Program> {
        (piece.form == Form::Pointwise).then(|| &self.programs[piece.table[0] as usize])
    }

    /// What one of the pieces says at each of some of its inputs, on the host.
    pub fn discs(&self, piece: &Piece, inputs: &[u32]) -> Vec<Disc> {
        let disc = |&input: &u32| match piece.form {
            Form::Uncovered => Disc::UNKNOWN,
            _ => piece.disc(piece.value(input, &self.tables)),
        };
        self.program(piece).map_or_else(|| inputs.iter().map(disc).collect(), |program| piece.discs_by(program, inputs))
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

/// The precision of the weights of a rescaled formula, in which the square of any float may cancel.
const SCALES_PRECISION: u32 = 383;

/// The outcome of trying to enclose a span in one piece.
enum Fit {
    Done(Box<Draft>),
    /// The function is smooth, and about this many halvings of the span will do.
    Halve(u32),
    /// The span may hold a pole, a jump, or a zero whose sign matters.
    Rough,
}

/// A piece, with the angular rate whose rotation tables it still needs, or the program whose index it needs.
struct Draft {
    piece: Piece,
    rate: Option<crate::exact::Expr>,
    program: Option<Arc<Program>>,
}

impl Draft {
    fn pointwise(span: Span, program: Arc<Program>) -> Self {
        let piece =
            Piece { radius: [f64::INFINITY; 3], ..Piece::new(span, Form::Pointwise).with_polynomial(0, &[1.0]) };
        Self { program: Some(program), ..piece.into() }
    }
}

impl From<Piece> for Draft {
    fn from(piece: Piece) -> Self {
        Self { piece, rate: None, program: None }
    }
}

impl From<Piece> for Fit {
    fn from(piece: Piece) -> Self {
        Self::Done(Box::new(piece.into()))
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
