//! Splitting the inputs until each span fits one piece. Every choice here affects speed alone: what no piece covers
//! goes to MPFR.

use rayon::prelude::*;

use super::origin::Origin;
use super::table::Periodic;
use super::{Draft, Enclosure, Fit, Form, PRECISION, Piece, smooth, wave};
use crate::exact::primitive::remembering;
use crate::exact::{Parity, Reference};
use crate::float::{INFINITY, Inputs, MIN_NORMAL, Rounding, SIGN, Span};

/// MPFR settles fewer inputs than this faster than it proves a piece.
const MIN_SPAN: u64 = 32;
/// Once this many spans of a binade wait for another try, a few short ones show whether trying is of any use.
const CROWD: usize = 128;
const PROBES: usize = 6;
const PROBE_SPAN: u32 = 512;
/// The most spans to try in one binade.
const MAX_TRIES: usize = 1 << 14;

struct Builder<'a> {
    reference: &'a Reference,
    rounding: Rounding,
    /// For the positive inputs, and for the negative ones.
    sides: [(Option<Origin>, Option<Periodic>); 2],
}

impl Enclosure {
    /// Proves an enclosure of `reference` on `inputs`, on all cores. It is valid for every direction of rounding but
    /// for the sign of exact zeros, and tuned to make few close calls in the given one.
    pub fn new(reference: &Reference, inputs: &Inputs, rounding: Rounding) -> Self {
        let (expr, mut tables) = (reference.expr(rounding), Vec::new());
        let sides = [0, SIGN].map(|sign| {
            let has_tiny = inputs.within(Span::new(sign + 1, sign | 1f32.to_bits())).next().is_some();
            (
                has_tiny.then(|| Origin::new(expr, sign != 0)).flatten(),
                Periodic::new(expr, sign != 0, inputs, &mut tables),
            )
        });
        let builder = Builder { reference, rounding, sides };

        // Below the tables, the negative inputs of an even or odd function take the pieces of the positive ones.
        let spans: Vec<Span> = inputs.spans().iter().flat_map(|&span| uniform_spans(span)).collect();
        let has_twin = |span: Span| {
            let x = f32::from_bits(span.first);
            let in_table = builder.sides.iter().any(|side| side.1.as_ref().is_some_and(|table| table.covers(span)));
            expr.parity().is_some() && !x.is_nan() && !in_table && spans.binary_search(&span.mirrored()).is_ok()
        };
        let (twinned, single): (Vec<Span>, Vec<Span>) = spans.iter().partition(|&&span| has_twin(span));
        let to_prove: Vec<Span> = twinned.iter().copied().filter(|span| !span.is_negative()).chain(single).collect();
        let drafts = to_prove.into_par_iter().with_max_len(1).flat_map_iter(|span| builder.cover(span)).collect();
        let mut pieces = wave::attach_tables(drafts, &mut tables);
        let (twinned, odd): (Inputs, _) = (twinned.into_iter().collect(), expr.parity() == Some(Parity::Odd));
        let twins: Vec<Piece> = (pieces.iter().filter(|piece| twinned.within(piece.span()).next().is_some()))
            .map(|piece| piece.mirrored(odd))
            .collect();
        pieces.extend(twins);
        for piece in &mut pieces {
            (piece.accepts_nan, piece.parabola_error) =
                (reference.accepts_nan(f32::from_bits(piece.first)), piece.find_parabola_error());
        }
        pieces.sort_by_cached_key(|piece| piece.first);
        Self { pieces, tables }
    }
}

/// The parts of `span` that are each a zero, an infinity, NaNs of one kind, or numbers of one sign and binade.
fn uniform_spans(span: Span) -> impl Iterator<Item = Span> {
    span.cut(MIN_NORMAL).flat_map(|row| {
        let base = row.first & !(MIN_NORMAL - 1);
        let starts: Vec<u32> = match base & !SIGN {
            0 => std::iter::once(0).chain((0..=23).map(|bit| 1 << bit)).collect(),
            INFINITY => vec![0, 1, MIN_NORMAL / 2, MIN_NORMAL],
            _ => vec![0, MIN_NORMAL],
        };
        (1..starts.len()).filter_map(move |i| row.intersect(Span::new(base + starts[i - 1], base + (starts[i] - 1))))
    })
}

fn uncovered(span: Span) -> Draft {
    Draft { piece: Piece::new(span, Form::Uncovered), rate: None }
}

impl Builder<'_> {
    /// Pieces that tile one of the [`uniform_spans`].
    fn cover(&self, span: Span) -> Vec<Draft> {
        let (mut drafts, mut waiting, mut tries, mut probed) = (Vec::new(), vec![span], 0, false);
        while !waiting.is_empty() {
            tries += waiting.len();
            let crowded = waiting.len() >= CROWD && !std::mem::replace(&mut probed, true);
            if tries > MAX_TRIES || (crowded && !self.has_hope(&waiting)) {
                drafts.extend(waiting.iter().copied().collect::<Inputs>().spans().iter().map(|&span| uncovered(span)));
                break;
            }
            let (done, parts): (Vec<_>, Vec<_>) =
                waiting.par_iter().map(|&span| remembering(|| self.attempt(span))).unzip();
            drafts.extend(done.into_iter().flatten());
            waiting = parts.concat();
        }
        drafts
    }

    fn has_hope(&self, waiting: &[Span]) -> bool {
        let mut random = fastrand::Rng::with_seed(waiting[0].first.into());
        (0..PROBES).any(|_| {
            let span = waiting[random.usize(..waiting.len())];
            let short = Span::new(random.u32(span.first..=span.last), span.last).cut(PROBE_SPAN).next();
            short.is_some_and(|short| short.count() >= MIN_SPAN && matches!(self.fit(short), Fit::Done(_)))
        })
    }

    /// The pieces for `span`, or else its parts to try next.
    fn attempt(&self, span: Span) -> (Vec<Draft>, Vec<Span>) {
        if span.count() < MIN_SPAN {
            return (vec![uncovered(span)], vec![]);
        }
        let halvings = match self.fit(span) {
            Fit::Done(draft) => return (vec![*draft], vec![]),
            Fit::Halve(halvings) => halvings,
            // Poles, jumps and zeros tend to be round numbers, and so the first input of a span.
            Fit::Rough => match self.fit(Span::new(span.first + 1, span.last)) {
                Fit::Done(draft) => return (vec![uncovered(Span::single(span.first)), *draft], vec![]),
                _ => 1,
            },
        };
        (vec![], span.cut((span.count().next_power_of_two() >> halvings) as u32).collect())
    }

    fn fit(&self, span: Span) -> Fit {
        let x = f32::from_bits(span.first);
        if x.is_nan() {
            return smooth::constant(span, &self.reference.value(x, self.rounding, PRECISION), self.rounding);
        }
        let (origin, periodic) = &self.sides[usize::from(span.is_negative())];
        (periodic.as_ref().and_then(|periodic| periodic.fit(span, self.rounding)))
            .unwrap_or_else(|| smooth::fit(self.reference.expr(self.rounding), span, origin.as_ref(), self.rounding))
    }
}
