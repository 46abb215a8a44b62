//! An enclosure for the few inputs of a narrow format, which do not repay the proof of any polynomial: pointwise
//! programs, and constants for the tails in which those would overflow.

use super::build::finished;
use super::pointwise::compile;
use super::{Draft, Enclosure, Form, PRECISION, Piece, SCALES_PRECISION, flat, range_of};
use crate::exact::{Expr, Reference, Value, rescale};
use crate::float::{INFINITY, Inputs, Rounding, SIGN, Span};

/// The magnitudes from which a tail is tried, in turn.
const TAILS: [f32; 4] = [8.0, 16.0, 128.0, 512.0];

impl Enclosure {
    /// Its pieces tile `inputs`, and span many binades. Only the host evaluates them, one input at a time.
    pub fn sparse(reference: &Reference, inputs: &Inputs, rounding: Rounding) -> Self {
        let expr = reference.expr(rounding);
        let side = |sign: u32| {
            let numbers = Span::new(sign + 1, sign | (INFINITY - 1));
            let parts: Vec<Span> = inputs.within(numbers).collect();
            parts
                .first()
                .zip(parts.last())
                .map_or(vec![], |(first, last)| cover(expr, Span::new(first.first, last.last)))
        };
        let (above, below) = rayon::join(|| side(0), || side(SIGN));
        let mut drafts: Vec<Draft> = above.into_iter().chain(below).collect();
        let rest = inputs.without(&drafts.iter().map(|draft| draft.piece.span()).collect());
        drafts.extend(rest.spans().iter().map(|&span| Piece::new(span, Form::Uncovered).into()));
        finished(reference, drafts, Vec::new(), |_| None)
    }
}

fn cover(expr: &Expr, span: Span) -> Vec<Draft> {
    let constant =
        |expr: &Expr, tail| flat::constant(tail, &expr.eval(&[Value::Within(range_of(tail, PRECISION))], PRECISION));
    let tail = TAILS.into_iter().find_map(|from| {
        let tail = span.intersect(Span::new(from.to_bits() | (span.first & SIGN), u32::MAX))?;
        constant(expr, tail).or_else(|| constant(&rescale(expr, &range_of(tail, SCALES_PRECISION))?, tail))
    });
    let end = tail.map_or(span.last, |tail| tail.first - 1);
    let head = (span.first <= end).then(|| Span::new(span.first, end));
    let program = |head| Draft::pointwise(head, compile(expr, &range_of(head, PRECISION)).into());
    head.map(program).into_iter().chain(tail.map(Draft::from)).collect()
}
