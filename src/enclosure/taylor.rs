//! Taylor models of a smooth expression over a span, and the f64 polynomials that they give.

use super::{MAX_TERMS, PRECISION, range_of, step_of};
use crate::exact::{Expansion, Expr, Interval, Series};
use crate::float::{Span, pow2};

/// The orders and precisions to try, in turn. The later ones overcome cancellation inside an expression.
const EFFORTS: [(usize, u32); 4] =
    [(MAX_TERMS, PRECISION), (MAX_TERMS, 127), (2 * MAX_TERMS, 255), (4 * MAX_TERMS, 511)];

/// Coefficients below this are dropped, so that scaling them is exact. It also bounds the underflow in Horner's rule.
const TINY: f64 = pow2(-700);

/// A span as u = t / `reach` in [-1, 1], where t = bits of x - `centre`.
#[derive(Clone, Copy)]
pub struct Frame {
    pub span: Span,
    pub centre: u32,
    /// A power of two.
    reach: f64,
}

impl Frame {
    pub fn new(span: Span) -> Self {
        let half = (span.count() / 2) as u32;
        Self { span, centre: span.first + half, reach: half.next_power_of_two().into() }
    }

    /// x as a function of u.
    pub fn variable(&self, order: usize, precision: u32) -> Expansion {
        let centre = Interval::of(precision, f32::from_bits(self.centre));
        Expansion::variable(
            &centre,
            &range_of(self.span, precision),
            &centre.lift(step_of(self.span) * self.reach),
            order,
        )
    }

    /// Inputs spread over the span, from near one end to near the other, at odd offsets that no structure favours.
    pub fn samples(&self) -> impl Iterator<Item = u32> {
        const FRACTIONS: [f64; 8] = [0.0013, 0.1459, 0.2917, 0.4271, 0.5729, 0.7083, 0.8541, 0.9987];
        let span = self.span;
        FRACTIONS.into_iter().map(move |at| span.last.min((span.first + (at * span.count() as f64) as u32 + 2) | 1))
    }
}

/// At every input of the frame, the function is within `remainder` of a polynomial in u with members of `terms` as
/// its coefficients.
pub struct Model {
    pub frame: Frame,
    terms: Vec<Interval>,
    /// Bounds on the magnitudes of `terms`.
    sizes: Vec<f64>,
    remainder: f64,
}

/// A polynomial in t, for Horner's rule with FMAs in f64.
pub struct Polynomial {
    pub coefficients: Vec<f64>,
    /// A bound on the distance of the computed value from the function. Zero means that it is exact.
    pub error: f64,
    /// A bound on the magnitude of the exact polynomial.
    pub magnitude: f64,
}

impl Model {
    pub fn new(frame: Frame, terms: Vec<Interval>, remainder: f64) -> Self {
        Self { frame, sizes: terms.iter().map(Interval::magnitude_up).collect(), terms, remainder }
    }

    /// The model of `expr`, with as much effort as it takes for a split of the span to be the better remedy.
    pub fn of(expr: &Expr, frame: Frame) -> Option<Self> {
        let mut best = None;
        for (order, precision) in EFFORTS {
            let Expansion { at, over } = expr.expand(&frame.variable(order, precision))?;
            // A lower order means that a zero at the centre was cancelled, which is wrong for that input.
            (at.order() == order).then_some(())?;
            let model = Self::new(frame, terms_below(&at, order), over.term(order).magnitude_up());
            let goal = model.typical() * pow2(-47);
            let blurred = model.terms.iter().any(|term| term.width_up() > goal / 4.0);
            // At the centre, the term after the last of a piece shows how large the remainder should be.
            let converges = at.term(MAX_TERMS).abs().lower() <= goal;
            let overrated = model.remainder > goal * pow2(24);
            best = Some(model);
            if !(converges && (blurred || overrated)) {
                break;
            }
        }
        best
    }

    /// The harmonic mean of the function's magnitude at the samples. The expected number of close calls is
    /// proportional to the radius over this.
    pub fn typical(&self) -> f64 {
        let middles: Vec<f64> = self.terms.iter().take(MAX_TERMS).map(Interval::middle).collect();
        let inverse = |input: u32| {
            let u = f64::from(input.wrapping_sub(self.frame.centre) as i32) / self.frame.reach;
            1.0 / middles.iter().rev().fold(0.0, |sum: f64, term| sum * u + term).abs()
        };
        let mean = self.frame.samples().count() as f64 / self.frame.samples().map(inverse).sum::<f64>();
        if mean.is_finite() { mean } else { 0.0 }
    }

    /// About what it costs to keep only `count` terms. It is zero only if nothing is lost.
    fn tail(&self, count: usize) -> f64 {
        self.sizes.iter().zip(0..).skip(count).map(|(size, n)| (size * pow2(1 - n)).max(size.min(TINY))).sum::<f64>()
            + self.remainder
    }

    /// The first `count` terms of a polynomial near the model's, and a bound on the distance of the two.
    ///
    /// This is Chebyshev economisation. T_n / 2^(n-1) has the leading term u^n, and is at most 2^(1-n) on [-1, 1]. So
    /// subtracting c_n times it removes the last term at that cost. Its coefficients follow from that of u^n by
    /// a_(k-2) = -a_k k (k-1) / (n^2 - (k-2)^2).
    fn economised(&self, count: usize) -> (Vec<Interval>, f64) {
        let (mut terms, mut cost) = (self.terms.clone(), 0.0);
        while terms.len() > count {
            let (mut term, n) = (terms.pop().expect("the count is at least 1"), terms.len());
            cost += term.times(pow2(1 - n as i32)).magnitude_up();
            for k in (2..=n).rev().step_by(2) {
                term = term.times(-((k * (k - 1)) as f64)).per(n * n - (k - 2) * (k - 2));
                terms[k - 2] += &-&term;
            }
        }
        (terms, cost)
    }

    /// How many halvings of the span should bring the tail below `goal`. Each gains a bit per term.
    pub fn halvings(&self, goal: f64) -> u32 {
        (((self.tail(MAX_TERMS) / goal).log2() / MAX_TERMS as f64).round() as u32).clamp(1, 3)
    }

    /// The exact polynomial if there is one, or else the shortest whose tail is below `goal`, or else the longest.
    pub fn polynomial(&self, goal: f64) -> Polynomial {
        let count = |goal| (1..MAX_TERMS).find(|&count| self.tail(count) <= goal).unwrap_or(MAX_TERMS);
        let whole = (self.remainder == 0.0).then(|| self.truncated(count(0.0)));
        whole.filter(|whole| whole.error == 0.0).unwrap_or_else(|| self.truncated(count(goal)))
    }

    /// The error has three parts: the remainder and the cost of economising; the distance of each f64 coefficient c_k from its interval, as |u| <= 1;
    /// and Horner's rule, in which c_k passes through at most k + 1 roundings of 2^-53 each. The second-order terms of
    /// those are within the room that `Piece::with_radius` leaves.
    fn truncated(&self, count: usize) -> Polynomial {
        let (kept, cost) = self.economised(count);
        let in_u: Vec<f64> = kept.iter().map(Interval::middle).map(|c| if c.abs() < TINY { 0.0 } else { c }).collect();
        let magnitude: f64 = in_u.iter().map(|c| c.abs()).sum();
        if !magnitude.is_finite() {
            return Polynomial { coefficients: vec![0.0], error: f64::INFINITY, magnitude };
        }
        let coefficients: Vec<f64> = in_u.iter().zip(0..).map(|(c, k)| c / self.frame.reach.powi(k)).collect();
        let approximation =
            self.remainder + cost + kept.iter().zip(&in_u).map(|(term, &c)| term.distance_up(c)).sum::<f64>();
        // As t is an integer, each partial sum is a multiple of the finest last place, and at most `magnitude`.
        let grain = coefficients.iter().map(|&c| last_place(c)).fold(f64::INFINITY, f64::min);
        let error = if approximation == 0.0 && magnitude < grain * pow2(52) {
            0.0
        } else {
            let roundings: f64 = in_u.iter().zip(1..).map(|(c, roundings)| c.abs() * f64::from(roundings)).sum();
            approximation + roundings * pow2(-53) + TINY
        };
        Polynomial { coefficients, error, magnitude }
    }
}

/// The stored terms of `series` below `order`.
pub fn terms_below(series: &Series, order: usize) -> Vec<Interval> {
    series.terms().iter().take(order).cloned().collect()
}

/// The value of the lowest set bit of a normal number, or infinity for zero.
fn last_place(number: f64) -> f64 {
    let zeros = (number.to_bits() | 1 << 52).trailing_zeros() as i32;
    if number == 0.0 { f64::INFINITY } else { crate::float::binade(number) * pow2(zeros - 52) }
}
