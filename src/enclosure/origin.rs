//! One expansion at zero, which serves all the tiny inputs of one sign.
//!
//! It keeps f's exact first terms apart from the rest, and it cancels zeros, as in (exp(x) - 1) / x.

use super::smooth::MAX_NODES;
use super::taylor::{Frame, Model, terms_below};
use super::{MAX_TERMS, PRECISION, range_of};
use crate::exact::{Expansion, Expr, Interval, Value};
use crate::float::{Span, pow2};

/// The magnitudes up to which the expansion is tried, in turn.
const REACHES: [f64; 2] = [pow2(-6), pow2(-30)];
/// Enough that terms which cancel leave an interval far below the next one.
const ORIGIN_PRECISION: u32 = 383;

/// For 0 < |x| <= `reach` on one side, f(x) is a polynomial in x with members of `terms` as its coefficients. The
/// last of them is Lagrange's, and varies with x.
pub struct Origin {
    terms: Vec<Interval>,
    reach: f64,
}

impl Origin {
    pub fn new(expr: &Expr, negative: bool) -> Option<Self> {
        REACHES.into_iter().find_map(|reach| {
            let mut side = Interval::between(ORIGIN_PRECISION, 0.0, reach);
            side.lo.open = true;
            let side = if negative { -side } else { side };
            let (smooth, _) = expr.specialise(&[(Expr::X, Value::Within(side.clone()))], ORIGIN_PRECISION);
            smooth.fits_in(MAX_NODES).then_some(())?;
            let x = Expansion::variable(&side.lift(0.0), &side.closure(), &side.lift(1.0), MAX_TERMS + 4);
            let Expansion { at, over } = smooth.expand(&x)?;
            let terms = (0..at.order()).map(|k| at.term(k)).chain([over.term(at.order())]);
            Some(Self { terms: terms.map(|term| term.with_precision(PRECISION)).collect(), reach })
        })
    }

    pub fn covers(&self, span: Span) -> bool {
        f64::from(f32::from_bits(span.last)).abs() <= self.reach
    }

    /// The values of f over `span`.
    pub fn range(&self, span: Span) -> Interval {
        horner(&self.terms, &range_of(span, PRECISION))
    }

    /// The values of f(x) / x over `span`, if f vanishes at zero.
    pub fn slope(&self, span: Span) -> Option<Interval> {
        self.terms[0].is_zero().then(|| horner(&self.terms[1..], &range_of(span, PRECISION)))
    }

    /// The model about the frame's centre, if the terms die away before the last.
    pub fn model(&self, frame: Frame) -> Option<Model> {
        let range = range_of(frame.span, PRECISION);
        let powers = std::iter::successors(Some(range.lift(1.0)), |power| Some(power * &range));
        let sizes: Vec<f64> =
            self.terms.iter().zip(powers).map(|(term, power)| (term * &power).magnitude_up()).collect();
        let (total, tail) = (sizes.iter().sum::<f64>(), |count: usize| sizes[count..].iter().sum::<f64>());
        let count = (1..sizes.len()).find(|&count| tail(count) <= total * pow2(-58))?;
        let x = frame.variable(count, PRECISION).at;
        let zero = x.constant(range.lift(0.0));
        let sum = self.terms[..count].iter().rev().fold(zero, |sum, term| &(&sum * &x) + &x.constant(term.clone()));
        Some(Model::new(frame, terms_below(&sum, count), tail(count)))
    }
}

fn horner(terms: &[Interval], x: &Interval) -> Interval {
    terms.iter().rev().fold(x.lift(0.0), |sum, term| &(&sum * x) + term)
}
