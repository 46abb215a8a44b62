//! Intervals of real numbers with MPFR end points.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use rug::Float;
use rug::float::{Constant, Round, Special};
use rug::ops::{AddAssignRound, AssignRound, NegAssign};

/// One end of an [`Interval`]. An infinite end is always open.
#[derive(Clone, Debug)]
pub struct End {
    pub value: Float,
    /// Whether the interval certainly excludes `value`.
    pub open: bool,
}

impl End {
    pub fn closed(value: Float) -> Self {
        Self { value, open: false }
    }

    pub fn open(value: Float) -> Self {
        Self { value, open: true }
    }

    fn rounded<T>(precision: u32, source: T, round: Round, open: bool) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, direction) = Float::with_val_round(precision, source, round);
        Self { value, open: open || direction.is_ne() }
    }

    fn is_closed_zero(&self) -> bool {
        !self.open && self.value.is_zero()
    }

    fn negated(&self) -> Self {
        Self { value: -self.value.clone(), open: self.open }
    }

    /// Whichever of the two lies further to the `side`, counting a closed end as beyond an open one.
    fn outer(self, other: Self, side: Ordering) -> Self {
        match self.value.partial_cmp(&other.value) {
            Some(Ordering::Equal) => Self { value: self.value, open: self.open && other.open },
            order if order == Some(side) => self,
            _ => other,
        }
    }
}

/// A non-empty set of real numbers.
///
/// **Inclusion:** the result of every operation contains the exact result for every choice of members of its
/// operands. Predicates mean "certainly". Open ends let an interval say "just below 1" or "positive, but below
/// MPFR's range" at any precision. A result has the larger precision of its operands.
#[derive(Clone, Debug)]
pub struct Interval {
    pub lo: End,
    pub hi: End,
}

impl Interval {
    /// The tightest interval around a real number that MPFR can round: an integer, a float, a constant.
    pub fn of<T: Copy>(precision: u32, number: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, direction) = Float::with_val_round(precision, number, Round::Nearest);
        Self::around(value, direction)
    }

    /// The tightest interval around a number, from its rounded `value` and MPFR's comparison of the two.
    pub fn around(value: Float, direction: Ordering) -> Self {
        let open = direction.is_ne();
        let (mut lo, mut hi) = (value.clone(), value);
        match direction {
            Ordering::Less => hi.next_up(),
            Ordering::Greater => lo.next_down(),
            Ordering::Equal => {}
        }
        Self { lo: End { value: lo, open }, hi: End { value: hi, open } }
    }

    /// The closed interval between two finite numbers, in either order.
    pub fn between(precision: u32, a: f64, b: f64) -> Self {
        Self::of(precision, a).hull(&Self::of(precision, b))
    }

    /// All numbers above zero.
    pub fn positive(precision: u32) -> Self {
        Self { lo: End::open(Float::new(precision)), hi: End::open(Float::with_val(precision, Special::Infinity)) }
    }

    pub fn pi(precision: u32) -> Self {
        Self::of(precision, Constant::Pi)
    }

    pub fn precision(&self) -> u32 {
        self.lo.value.prec()
    }

    /// `number`, at the precision of this interval.
    pub fn lift(&self, number: f64) -> Self {
        Self::of(self.precision(), number)
    }

    pub fn with_precision(&self, precision: u32) -> Self {
        Self {
            lo: End::rounded(precision, &self.lo.value, Round::Down, self.lo.open),
            hi: End::rounded(precision, &self.hi.value, Round::Up, self.hi.open),
        }
    }

    /// The one member, if there is just one.
    pub fn point(&self) -> Option<&Float> {
        (self.lo.value == self.hi.value).then_some(&self.lo.value)
    }

    pub fn is_zero(&self) -> bool {
        self.lo.value.is_zero() && self.hi.value.is_zero()
    }

    pub fn is_bounded(&self) -> bool {
        self.lo.value.is_finite() && self.hi.value.is_finite()
    }

    pub fn is_above(&self, limit: f64) -> bool {
        self.lo.value > limit || (self.lo.open && self.lo.value == limit)
    }

    pub fn is_below(&self, limit: f64) -> bool {
        self.hi.value < limit || (self.hi.open && self.hi.value == limit)
    }

    pub fn is_within(&self, lo: f64, hi: f64) -> bool {
        self.lo.value >= lo && self.hi.value <= hi
    }

    /// 1 or -1, if the interval excludes zero.
    pub fn sign(&self) -> Option<f64> {
        if self.is_above(0.0) { Some(1.0) } else { self.is_below(0.0).then_some(-1.0) }
    }

    /// An f64 that no member is below.
    pub fn lower(&self) -> f64 {
        self.lo.value.to_f64_round(Round::Down)
    }

    /// An f64 that no member is above.
    pub fn upper(&self) -> f64 {
        self.hi.value.to_f64_round(Round::Up)
    }

    /// An f64 that no member's magnitude is above.
    pub fn magnitude_up(&self) -> f64 {
        self.lower().abs().max(self.upper().abs())
    }

    /// An f64 that the width is not above.
    pub fn width_up(&self) -> f64 {
        End::rounded(53, &self.hi.value - &self.lo.value, Round::Up, false).value.to_f64_round(Round::Up)
    }

    /// An f64 near the middle. It carries no guarantee.
    pub fn middle(&self) -> f64 {
        self.lo.value.to_f64().midpoint(self.hi.value.to_f64())
    }

    /// An f64 that no member's distance from `number` is above.
    pub fn distance_up(&self, number: f64) -> f64 {
        self.plus(-number).magnitude_up()
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self {
            lo: self.lo.clone().outer(other.lo.clone(), Ordering::Less),
            hi: self.hi.clone().outer(other.hi.clone(), Ordering::Greater),
        }
    }

    /// The interval with its end points.
    pub fn closure(&self) -> Self {
        let close = |end: &End| End { value: end.value.clone(), open: end.value.is_infinite() };
        Self { lo: close(&self.lo), hi: close(&self.hi) }
    }

    pub fn abs(&self) -> Self {
        if self.lo.value >= 0 {
            self.clone()
        } else if self.hi.value <= 0 {
            -self
        } else {
            let hi = self.lo.negated().outer(self.hi.clone(), Ordering::Greater);
            Self { lo: End::closed(Float::new(self.precision())), hi }
        }
    }

    pub fn square(&self) -> Self {
        let magnitude = self.abs();
        &magnitude * &magnitude
    }

    pub fn powi(&self, exponent: u32) -> Self {
        match exponent {
            0 => self.lift(1.0),
            _ if exponent % 2 == 1 => self * &self.powi(exponent - 1),
            _ => self.powi(exponent / 2).square(),
        }
    }

    /// The product with a finite `factor`.
    pub fn times(&self, factor: f64) -> Self {
        if factor == 0.0 {
            return self.lift(0.0);
        }
        let scale = |end: &End, round| match factor as i64 {
            whole if whole as f64 == factor && whole < i64::MAX => {
                End::rounded(self.precision(), &end.value * whole, round, end.open)
            }
            _ => End::rounded(self.precision(), &end.value * factor, round, end.open),
        };
        let (lo, hi) = if factor > 0.0 { (&self.lo, &self.hi) } else { (&self.hi, &self.lo) };
        Self { lo: scale(lo, Round::Down), hi: scale(hi, Round::Up) }
    }

    /// The sum with a finite `term`.
    pub fn plus(&self, term: f64) -> Self {
        let add = |end: &End, round| End::rounded(self.precision(), &end.value + term, round, end.open);
        Self { lo: add(&self.lo, Round::Down), hi: add(&self.hi, Round::Up) }
    }

    /// The quotient by a positive integer.
    pub fn per(&self, divisor: usize) -> Self {
        let divide = |end: &End, round| End::rounded(self.precision(), &end.value / divisor as u64, round, end.open);
        Self { lo: divide(&self.lo, Round::Down), hi: divide(&self.hi, Round::Up) }
    }

    /// The quotient, unless `divisor` may be zero.
    pub fn over(&self, divisor: &Self) -> Option<Self> {
        if divisor.sign()? < 0.0 {
            return (-self).over(&-divisor);
        }
        let precision = self.precision().max(divisor.precision());
        let divide = |a: &End, b: &End, round| {
            End::rounded(precision, &a.value / &*b.value.as_abs(), round, !a.is_closed_zero() && (a.open || b.open))
        };
        Some(Self {
            lo: divide(&self.lo, if self.lo.value >= 0 { &divisor.hi } else { &divisor.lo }, Round::Down),
            hi: divide(&self.hi, if self.hi.value <= 0 { &divisor.hi } else { &divisor.lo }, Round::Up),
        })
    }

    pub fn recip(&self) -> Option<Self> {
        self.lift(1.0).over(self)
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.lo.value.neg_assign();
        self.hi.value.neg_assign();
        Self { lo: self.hi, hi: self.lo }
    }
}

impl Neg for &Interval {
    type Output = Interval;

    fn neg(self) -> Interval {
        -self.clone()
    }
}

impl Add for &Interval {
    type Output = Interval;

    fn add(self, other: Self) -> Interval {
        let precision = self.precision().max(other.precision());
        let add = |a: &End, b: &End, round| End::rounded(precision, &a.value + &b.value, round, a.open || b.open);
        Interval { lo: add(&self.lo, &other.lo, Round::Down), hi: add(&self.hi, &other.hi, Round::Up) }
    }
}

impl AddAssign<&Interval> for Interval {
    /// Keeps the precision of `self`.
    fn add_assign(&mut self, other: &Self) {
        self.lo.open |= other.lo.open | self.lo.value.add_assign_round(&other.lo.value, Round::Down).is_ne();
        self.hi.open |= other.hi.open | self.hi.value.add_assign_round(&other.hi.value, Round::Up).is_ne();
    }
}

impl Sub for &Interval {
    type Output = Interval;

    fn sub(self, other: Self) -> Interval {
        let precision = self.precision().max(other.precision());
        let sub = |a: &End, b: &End, round| End::rounded(precision, &a.value - &b.value, round, a.open || b.open);
        Interval { lo: sub(&self.lo, &other.hi, Round::Down), hi: sub(&self.hi, &other.lo, Round::Up) }
    }
}

impl Mul for &Interval {
    type Output = Interval;

    /// For [a, b] times [c, d]:
    ///
    /// |            | c >= 0   | d <= 0   | c < 0 < d                  |
    /// |------------|----------|----------|----------------------------|
    /// | a >= 0     | [ac, bd] | [bc, ad] | [bc, bd]                   |
    /// | b <= 0     | [ad, bc] | [bd, ac] | [ad, ac]                   |
    /// | a < 0 < b  | [ad, bd] | [bc, ac] | [min(ad, bc), max(ac, bd)] |
    ///
    /// An end that may be zero meets only a finite end, once the interval [0, 0] is set aside.
    fn mul(self, other: Self) -> Interval {
        let precision = self.precision().max(other.precision());
        if self.is_zero() || other.is_zero() {
            return Interval::of(precision, 0);
        }
        let product = |(p, q): (&End, &End), round| {
            let open = (p.open || q.open) && !p.is_closed_zero() && !q.is_closed_zero();
            End::rounded(precision, &p.value * &q.value, round, open)
        };
        let side = |x: &Interval| {
            if x.lo.value.is_sign_positive() || x.lo.value.is_zero() {
                Ordering::Greater
            } else if x.hi.value.is_sign_negative() || x.hi.value.is_zero() {
                Ordering::Less
            } else {
                Ordering::Equal
            }
        };
        let (a, b, c, d) = (&self.lo, &self.hi, &other.lo, &other.hi);
        use Ordering::{Equal as Both, Greater as Above, Less as Below};
        let (lo, hi) = match (side(self), side(other)) {
            (Above, Above) => ((a, c), (b, d)),
            (Above, Below) => ((b, c), (a, d)),
            (Above, Both) => ((b, c), (b, d)),
            (Below, Above) => ((a, d), (b, c)),
            (Below, Below) => ((b, d), (a, c)),
            (Below, Both) => ((a, d), (a, c)),
            (Both, Above) => ((a, d), (b, d)),
            (Both, Below) => ((b, c), (a, c)),
            (Both, Both) => {
                return Interval {
                    lo: product((a, d), Round::Down).outer(product((b, c), Round::Down), Below),
                    hi: product((a, c), Round::Up).outer(product((b, d), Round::Up), Above),
                };
            }
        };
        Interval { lo: product(lo, Round::Down), hi: product(hi, Round::Up) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(interval: &Interval, member: f64) -> bool {
        !interval.is_above(member) && !interval.is_below(member)
    }

    /// Small integer ends make zeros and shared ends common, and every operation on the members exact in f64.
    #[test]
    fn every_operation_contains_its_results_and_is_tight() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut draw = || {
            let (a, b) = (f64::from(random.i8(-2..=2)), f64::from(random.i8(-2..=2)));
            let mut interval = Interval::between(20, a * a.abs(), b * b.abs());
            if a != b {
                (interval.lo.open, interval.hi.open) = (random.bool(), random.bool());
            }
            let candidates = [-4.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 4.0];
            let members: Vec<f64> = candidates.into_iter().filter(|&member| holds(&interval, member)).collect();
            (interval, members)
        };
        for _ in 0..5000 {
            let ((p, xs), (q, ys)) = (draw(), draw());
            for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                assert!(holds(&(&p + &q), x + y) && holds(&(&p - &q), x - y) && holds(&(&p * &q), x * y));
                assert!(holds(&p.abs(), x.abs()) && holds(&p.powi(3), x * x * x) && holds(&p.hull(&q), y));
                assert!(p.over(&q).is_none_or(|quotient| y != 0.0 && holds(&quotient, x / y)));
            }
            assert_eq!((&p * &q).magnitude_up(), p.magnitude_up() * q.magnitude_up());
        }
    }

    #[test]
    fn a_term_below_the_precision_still_shows_its_side() {
        let sum = Interval::of(24, 1).plus(1e-300);
        assert!(sum.is_above(1.0) && sum.recip().unwrap().is_below(1.0));
    }
}
