//! Splitting the inputs until each span fits one piece. Every choice here affects speed alone: what no piece covers
//! goes to MPFR.

use std::sync::Arc;

use rayon::prelude::*;

use super::origin::Origin;
use super::pointwise::compile;
use super::table::Periodic;
use super::{
    Draft, Enclosure, Fit, Form, PRECISION, Piece, Program, SCALES_PRECISION, place_in, range_of, smooth, wave,
};
use crate::exact::primitive::remembering;
use crate::exact::{Expr, Parity, Reference, rescale};
use crate::float::{INFINITY, Inputs, MIN_NORMAL, Rounding, SIGN, Span};

/// MPFR settles fewer inputs than this faster than it proves a piece.
const MIN_SPAN: u64 = 32;
/// Once this many spans of a binade wait for another try, a few short ones show whether trying is of any use.
const CROWD: usize = 128;
const PROBES: usize = 6;
const PROBE_SPAN: u32 = 512;
/// The most spans to try in one binade.
const MAX_TRIES: usize = 1 << 14;
/// For a formula of several operations, the probes come as soon as this many spans wait. A program takes those unless
/// pieces of [`LONG_SPAN`] inputs fit, and in any case after [`FEW_TRIES`], which take about as long as it does.
const FEW: usize = 4;
const LONG_SPAN: u32 = 1 << 16;
const LONG_PROBES: usize = 2;
const FEW_TRIES: usize = 1 << 9;
/// MPFR settles fewer inputs than this faster than a GPU compiles a program.
const MIN_POINTWISE: u64 = 1 << 9;
/// The inputs on which a program is tried. It is of use if it decides an eighth of them.
const TRIALS: usize = 256;
/// It is good enough if it leaves this many close calls for each try so far, which cost less than those did.
const CALLS_PER_TRY: u64 = 16;

struct Builder<'a> {
    reference: &'a Reference,
    rounding: Rounding,
    is_cancelled: &'a (dyn Fn() -> bool + Sync),
    /// For the positive inputs, and for the negative ones.
    sides: [(Option<Origin>, Option<Periodic>); 2],
}

impl Enclosure {
    /// Proves an enclosure of `reference` on `inputs`, on all cores. It is valid for every direction of rounding but
    /// for the sign of exact zeros, and tuned to make few close calls in the given one.
    pub fn new(reference: &Reference, inputs: &Inputs, rounding: Rounding) -> Self {
        Self::until(reference, inputs, rounding, &|| false)
    }

    /// The same, but once the work `is_cancelled`, what is left stays uncovered.
    pub fn until(
        reference: &Reference,
        inputs: &Inputs,
        rounding: Rounding,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Self {
        let (expr, mut tables) = (reference.expr(rounding), Vec::new());
        let sides = [0, SIGN].map(|sign| {
            let has_tiny = inputs.within(Span::new(sign + 1, sign | 1f32.to_bits())).next().is_some();
            (
                has_tiny.then(|| Origin::new(expr, sign != 0)).flatten(),
                Periodic::new(expr, sign != 0, inputs, &mut tables),
            )
        });
        let builder = Builder { reference, rounding, is_cancelled, sides };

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
        let (twinned, odd): (Inputs, _) = (twinned.into_iter().collect(), expr.parity() == Some(Parity::Odd));
        finished(reference, drafts, tables, |piece| twinned.within(piece.span()).next().map(|_| piece.mirrored(odd)))
    }
}

/// The enclosure of the drafts, and of the `twin` that each may have.
pub(super) fn finished(
    reference: &Reference,
    mut drafts: Vec<Draft>,
    mut tables: Vec<f64>,
    twin: impl Fn(&Piece) -> Option<Piece>,
) -> Enclosure {
    let mut programs = Vec::new();
    for Draft { piece, program, .. } in &mut drafts {
        program.iter().for_each(|program| piece.table[0] = place_in(&mut programs, &**program) as u32);
    }
    let mut pieces = wave::attach_tables(drafts, &mut tables);
    let twins: Vec<Piece> = pieces.iter().filter_map(twin).collect();
    pieces.extend(twins);
    for piece in &mut pieces {
        (piece.accepts_nan, piece.parabola_error) =
            (reference.accepts_nan(f32::from_bits(piece.first)), piece.find_parabola_error());
    }
    pieces.sort_by_cached_key(|piece| piece.first);
    Enclosure { pieces, tables, programs: programs.into() }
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
    Piece::new(span, Form::Uncovered).into()
}

fn count(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.count()).sum()
}

/// How many operations of `expr` depend on x.
fn operations(expr: &Expr) -> usize {
    let within: usize = expr.children().map(operations).sum();
    within + usize::from(within > 0 || expr.children().any(|child| matches!(child, Expr::Var(_))))
}

/// A program, and how many of [`TRIALS`] inputs it leaves as close calls.
type Tried = (Arc<Program>, usize);

impl Builder<'_> {
    /// Pieces that tile one of the [`uniform_spans`].
    fn cover(&self, span: Span) -> Vec<Draft> {
        let attempt = |expr: &Expr, span| remembering(|| self.attempt(expr, span));
        let plain = self.reference.expr(self.rounding);
        let (mut drafts, mut waiting) = attempt(plain, span);
        if waiting.is_empty() {
            return drafts;
        }
        let is_finite = f32::from_bits(span.first).is_finite();
        // With a table for its large inputs, a reference needs few pieces in all.
        let has_table = self.sides[usize::from(span.is_negative())].1.is_some();
        let is_compound = is_finite && !has_table && operations(plain) > 1;
        let rescaled = is_compound.then(|| rescale(plain, &range_of(span, SCALES_PRECISION))).flatten();
        let mut expr = rescaled.as_ref().unwrap_or(plain);
        if rescaled.is_some() {
            (drafts, waiting) = attempt(expr, span);
        }
        let (mut tries, mut probed, mut tried) = (1, false, None);
        // The program, if no more than so many of the inputs that wait would be close calls.
        let mut program = |waiting: &[Span], most_close: u64| {
            let (count, forms) = (count(waiting), rescaled.iter().chain([plain]));
            (is_finite && count >= MIN_POINTWISE).then_some(())?;
            let (program, close): &Tried = tried.get_or_insert_with(|| self.best_program(forms, span));
            (count * *close as u64 / TRIALS as u64 <= most_close).then(|| Arc::clone(program))
        };
        while !waiting.is_empty() {
            tries += waiting.len();
            let probes =
                waiting.len() >= if is_compound { FEW } else { CROWD } && !std::mem::replace(&mut probed, true);
            let mut is_slow = is_compound && tries > FEW_TRIES;
            if is_compound && probes {
                let hopeful =
                    rescaled.iter().chain([plain]).find(|form| self.has_hope(form, &waiting, LONG_SPAN, LONG_PROBES));
                (expr, is_slow) = (hopeful.unwrap_or(expr), is_slow || hopeful.is_none());
            }
            if is_slow && program(&waiting, CALLS_PER_TRY * tries as u64).is_some()
                || tries > MAX_TRIES
                || probes && (is_slow || !is_compound) && !self.has_hope(expr, &waiting, PROBE_SPAN, PROBES)
            {
                let program = program(&waiting, count(&waiting) - count(&waiting) / 8);
                let draft = |&span: &Span| {
                    program.clone().map_or_else(|| uncovered(span), |program| Draft::pointwise(span, program))
                };
                drafts.extend(waiting.iter().copied().collect::<Inputs>().spans().iter().map(draft));
                break;
            }
            let (done, parts): (Vec<_>, Vec<_>) = waiting.par_iter().map(|&span| attempt(expr, span)).unzip();
            drafts.extend(done.into_iter().flatten());
            waiting = parts.concat();
        }
        drafts
    }

    /// Of the programs for `forms` on `span`, the shortest of those with the fewest close calls.
    fn best_program<'e>(&self, forms: impl Iterator<Item = &'e Expr>, span: Span) -> Tried {
        let mut random = fastrand::Rng::with_seed(span.first.into());
        let inputs: Vec<u32> = (0..TRIALS).map(|_| random.u32(span.first..=span.last)).collect();
        let tried = forms.map(|expr| {
            let program = Arc::new(compile(expr, &range_of(span, PRECISION)));
            let piece = Draft::pointwise(span, Arc::clone(&program)).piece;
            let discs = piece.discs_by(&program, &inputs);
            (program, discs.into_iter().filter(|&disc| piece.is_close(disc, self.rounding.into())).count())
        });
        tried.min_by_key(|(program, close)| (*close, program.steps.len())).expect("there is a form")
    }

    /// Whether any of some seeded spans of this `length` fits.
    fn has_hope(&self, expr: &Expr, waiting: &[Span], length: u32, probes: usize) -> bool {
        let mut random = fastrand::Rng::with_seed(waiting[0].first.into());
        (0..probes).any(|_| {
            let span = waiting[random.usize(..waiting.len())];
            let first = random.u32(span.first..=span.last) / length * length;
            let short = span.intersect(Span::new(first, first + (length - 1)));
            short.is_some_and(|short| short.count() >= MIN_SPAN && matches!(self.fit(expr, short), Fit::Done(_)))
        })
    }

    /// The pieces for `span`, or else its parts to try next.
    fn attempt(&self, expr: &Expr, span: Span) -> (Vec<Draft>, Vec<Span>) {
        if span.count() < MIN_SPAN || (self.is_cancelled)() {
            return (vec![uncovered(span)], vec![]);
        }
        let halvings = match self.fit(expr, span) {
            Fit::Done(draft) => return (vec![*draft], vec![]),
            Fit::Halve(halvings) => halvings,
            // Poles, jumps and zeros tend to be round numbers, and so the first input of a span.
            Fit::Rough => match self.fit(expr, Span::new(span.first + 1, span.last)) {
                Fit::Done(draft) => return (vec![uncovered(Span::single(span.first)), *draft], vec![]),
                _ => 1,
            },
        };
        (vec![], span.cut((span.count().next_power_of_two() >> halvings) as u32).collect())
    }

    /// `expr` equals the reference on `span`.
    fn fit(&self, expr: &Expr, span: Span) -> Fit {
        let x = f32::from_bits(span.first);
        if x.is_nan() {
            return smooth::constant(span, &self.reference.value(x, self.rounding, PRECISION), self.rounding);
        }
        let (origin, periodic) = &self.sides[usize::from(span.is_negative())];
        (periodic.as_ref().and_then(|periodic| periodic.fit(span, self.rounding)))
            .unwrap_or_else(|| smooth::fit(expr, span, origin.as_ref(), self.rounding))
    }
}
