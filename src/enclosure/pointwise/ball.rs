//! Ball arithmetic, as steps of a program. u is 2^-53.

use std::ops;

use super::program::{Real, Tape};
use crate::exact::Interval;
use crate::float::pow2;

/// Bounds the rounding of a result, relative to it: twice what is needed.
pub const ROUNDING: f64 = pow2(-52);
/// Each radius is a few dozen operations on positive terms at most, which are off by u each. This factor covers them.
pub const ROOM: f64 = 1.0 + pow2(-40);
/// Covers every underflow of one operation and its radius, each of which loses at most 2^-1075.
const FLOOR: f64 = pow2(-1000);
/// Above this, the error of a product is an f64, which one FMA gives.
const SMALLEST_PRODUCT: f64 = pow2(-900);
const INF: f64 = f64::INFINITY;

/// What a program knows of a number f.
///
/// **Inclusion:** if `nan` is above zero, f is NaN. Otherwise, if `radius` is finite, so are `v` and f, and
/// |f - v| <= `radius`; and if it is zero, f is `v`, with the sign of a zero. A radius that is not finite says nothing,
/// and every operation passes that on.
#[derive(Clone, Copy)]
pub struct Ball<'a> {
    pub v: Real<'a>,
    pub radius: Real<'a>,
    pub nan: Real<'a>,
    /// Whether the radius is zero often enough to spend steps on keeping it so.
    pub may_be_exact: bool,
}

impl<'a> Ball<'a> {
    /// `v` must be finite, unless the result is then restricted.
    pub fn exact(v: Real<'a>) -> Self {
        Self { v, radius: v.tape.number(0.0), nan: v.tape.number(0.0), may_be_exact: true }
    }

    pub fn number(tape: &'a Tape, v: f64, radius: f64) -> Self {
        Self { radius: tape.number(radius), may_be_exact: radius == 0.0, ..Self::exact(tape.number(v)) }
    }

    pub fn unknown(tape: &'a Tape) -> Self {
        Self::number(tape, 1.0, INF)
    }

    /// A ball around the members of `interval`. Its radius is a power of two, so that similar intervals give one ball.
    pub fn around(tape: &'a Tape, interval: &Interval) -> Self {
        let v = interval.middle();
        if !v.is_finite() {
            return Self::unknown(tape);
        }
        let radius = interval.distance_up(v).max(v.abs() * ROUNDING / 4.0).max(SMALLEST_PRODUCT);
        Self::number(tape, v, 2.0 * crate::float::binade(radius))
    }

    pub fn lift(self, number: f64) -> Self {
        Self::number(self.v.tape, number, 0.0)
    }

    /// The result `v` of an operation on this ball, which is off by `spread` and by `relative` times itself.
    pub fn result(self, v: Real<'a>, spread: Real<'a>, relative: f64) -> Self {
        let own = v.abs().mul_add(relative, FLOOR);
        Self {
            v,
            radius: if spread.is_zero() { own } else { spread.mul_add(ROOM, own) },
            nan: self.nan,
            may_be_exact: false,
        }
    }

    /// The same where `condition` holds, and else unknown. A NaN stays one.
    pub fn provided(self, condition: Real<'a>) -> Self {
        Self { radius: condition.choose(self.radius, INF), ..self }
    }

    pub fn exact_where(self, condition: Real<'a>) -> Self {
        Self { radius: condition.choose(0.0, self.radius), may_be_exact: true, ..self }
    }

    pub fn nan_where(self, condition: Real<'a>) -> Self {
        Self { nan: self.nan.plus(condition), ..self }
    }

    /// This ball where `condition` holds, and else the other.
    pub fn or_else(self, condition: Real<'a>, other: Self) -> Self {
        Self {
            v: condition.choose(self.v, other.v),
            radius: condition.choose(self.radius, other.radius),
            nan: condition.choose(self.nan, other.nan),
            may_be_exact: self.may_be_exact || other.may_be_exact,
        }
    }

    /// Whether the radius is zero.
    pub fn is_exact(self) -> Real<'a> {
        match self.radius.known() {
            Some(radius) => self.v.tape.number((radius == 0.0).into()),
            None if self.may_be_exact => self.radius.equals(0.0),
            None => self.v.tape.number(0.0),
        }
    }

    /// Whether `distance` is certainly more than the radius. Twice the radius covers any rounding of the distance.
    pub fn is_within(self, distance: Real<'a>) -> Real<'a> {
        distance.above(self.radius.times(2.0))
    }

    /// Whether f has the sign bit of v.
    pub fn has_sign(self) -> Real<'a> {
        if self.radius.is_zero() { self.is_exact() } else { self.is_exact().plus(self.is_within(self.v.abs())) }
    }

    pub fn is_zero(self) -> Real<'a> {
        match self.v.known() {
            Some(v) if v != 0.0 => self.v.tape.number(0.0),
            _ => self.is_exact().times(self.v.equals(0.0)),
        }
    }

    pub fn abs(self) -> Self {
        Self { v: self.v.abs(), ..self }
    }

    /// Where the sign is in doubt, v may have the other.
    pub fn copysign(self, sign: Self) -> Self {
        let either = self.v.abs().mul_add(2.0, self.radius).mul_add(ROOM, FLOOR);
        let radius = sign.nan.choose(0.0, sign.has_sign()).choose(self.radius, either);
        Self { v: self.v.copysign(sign.v), radius, ..self }
    }

    /// For a >= 0, |sqrt(a) - sqrt(v)| = |a - v| / (sqrt(a) + sqrt(v)) <= radius / sqrt(v).
    pub fn sqrt(self) -> Self {
        let root = self.v.sqrt();
        let spread = if self.radius.is_zero() { self.radius } else { self.radius / root };
        self.result(root, spread, ROUNDING).provided(self.is_within(self.v)).nan_where(self.is_within(-self.v))
    }

    pub fn floor(self) -> Self {
        let whole = self.v.floor();
        self.stairs(whole, self.is_within(self.v - whole) * self.is_within(whole + 1.0 - self.v))
    }

    /// The result must keep clear of zero too, where its sign changes.
    pub fn rint(self) -> Self {
        let whole = self.v.rint();
        self.stairs(whole, self.is_within(-((self.v - whole).abs() - 0.5)) * self.is_within(self.v.abs()))
    }

    /// A rounding to the integer `whole`. Unless the ball `is_clear` of its jumps, it adds at most 1 to a distance.
    fn stairs(self, whole: Real<'a>, is_clear: Real<'a>) -> Self {
        if self.radius.is_zero() {
            return Self { v: whole, ..self };
        }
        Self { v: whole, radius: (self.radius + 1.0) * ROOM, ..self }.exact_where(self.is_exact().plus(is_clear))
    }

    /// 1 or 0, as `compare` gives for the two values. Their rounded difference has the sign of the exact one.
    pub fn compare(self, other: Self, compare: fn(Real<'a>, Real<'a>) -> Real<'a>) -> Self {
        let (nan, both) = (self.nan.plus(other.nan), self.beside(other));
        let truth = Self::exact(nan.choose(0.0, compare(self.v, other.v)));
        truth.provided(nan.plus(Self { v: self.v - other.v, ..both }.has_sign()))
    }

    /// C's `self ? a : b`.
    pub fn select(self, a: Self, b: Self) -> Self {
        let (chosen, is_known) = (a.or_else(self.nan.choose(1.0, self.v.abs()), b), self.nan.plus(self.has_sign()));
        Self { nan: chosen.nan.times(is_known), ..chosen.provided(is_known) }
    }

    /// fmin. It is unknown for two zeros, whose sign C leaves open.
    pub fn min(self, other: Self) -> Self {
        let least = self.compare(other, Real::below).select(self, other);
        let least = least.provided(self.v.abs() + other.v.abs());
        self.or_else(other.nan, other.or_else(self.nan, least))
    }

    /// What two operands give a result: the sum of their radii, and their NaNs.
    fn beside(self, other: Self) -> Self {
        let may_be_exact = self.may_be_exact && other.may_be_exact;
        Self { v: self.v, radius: self.radius.plus(other.radius), nan: self.nan.plus(other.nan), may_be_exact }
    }

    /// |a b - v w| <= |v| s + (|w| + s) r, for a within r of v, and b within s of w.
    fn spread_of_product(self, other: Self) -> Real<'a> {
        other.radius.times(self.v.abs()).plus(self.radius.times(other.v.abs().plus(other.radius)))
    }

    /// The product, without the steps that would find it exact.
    pub fn times_inexact(self, other: Self) -> Self {
        self.beside(other).result(self.v * other.v, self.spread_of_product(other), ROUNDING)
    }

    /// Two balls whose sum is the product, and which are exact if the factors are.
    pub fn split_product(self, other: Self) -> [Self; 2] {
        let (both, product) = (self.beside(other), self.v * other.v);
        let is_plain = product.abs().above(SMALLEST_PRODUCT) * product.abs().below(INF);
        let radius = self.spread_of_product(other).mul_add(ROOM, FLOOR);
        let head = Self { v: product, radius, ..both }.exact_where(both.is_exact());
        [head, Self::exact(self.v.mul_add(other.v, -product))].map(|part| part.provided(is_plain))
    }
}

/// Between these magnitudes of its operands, no remainder of a quotient or a root underflows or overflows, up to the
/// last of [`MAX_PARTS`]: each is a multiple of the last places of the divisor and of a part.
const PLAIN: (f64, f64) = (pow2(-300), pow2(300));
const MAX_PARTS: usize = 4;

impl Ball<'_> {
    /// This ball where it is exact and plain, and else unknown.
    fn plain(self) -> Self {
        self.provided(self.is_exact() * self.v.abs().above(PLAIN.0) * self.v.abs().below(PLAIN.1))
    }

    /// Balls whose sum is the quotient of two exact ones: `parts` that are exact, and a rest. The remainder of a
    /// rounded quotient is an f64, which one FMA gives.
    pub fn split_quotient(self, divisor: Self, parts: usize) -> Vec<Self> {
        let (mut rest, divisor, mut terms) = (self.plain(), divisor.plain(), Vec::new());
        for _ in 0..parts.min(MAX_PARTS) {
            let part = rest.v / divisor.v;
            rest.v = (-part).mul_add(divisor.v, rest.v);
            terms.push(Self::exact(part));
        }
        terms.push(Self { may_be_exact: false, ..rest } / divisor);
        terms
    }

    /// Two balls whose sum is the root of an exact one: the rounded root s, and (v - s^2) / (s + sqrt(v)). That
    /// remainder is an f64 too.
    pub fn split_root(self) -> [Self; 2] {
        let (square, root) = (self.plain(), self.v.sqrt());
        let rest = Self { v: (-root).mul_add(root, self.v), may_be_exact: false, ..square };
        [Self::exact(root), rest / (Self::exact(root) + square.sqrt())]
    }
}

impl ops::Neg for Ball<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { v: -self.v, ..self }
    }
}

impl ops::Add for Ball<'_> {
    type Output = Self;

    /// Taking the larger operand from the rounded sum is exact, and gives the other back only if the sum is.
    fn add(self, other: Self) -> Self {
        let (both, v) = (self.beside(other), self.v + other.v);
        let sum = both.result(v, both.radius, ROUNDING);
        if !both.may_be_exact {
            return sum;
        }
        sum.exact_where((v - self.v).equals(other.v) * (v - other.v).equals(self.v) * both.is_exact())
    }
}

impl ops::Sub for Ball<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl ops::Mul for Ball<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (both, v) = (self.beside(other), self.v * other.v);
        let mut is_exact = self.is_zero().times(other.has_sign()).plus(other.is_zero().times(self.has_sign()));
        if both.may_be_exact {
            let is_whole = self.v.mul_add(other.v, -v).equals(0.0) * v.abs().above(SMALLEST_PRODUCT);
            is_exact = is_exact.plus(is_whole * both.is_exact());
        }
        let product = self.times_inexact(other);
        if is_exact.is_zero() { product } else { product.exact_where(is_exact) }
    }
}

impl ops::Div for Ball<'_> {
    type Output = Self;

    /// |a / b - v / w| <= (r + |v / w| s) / (|w| - s), for a within r of v, and b within s < |w| / 2 of w. If
    /// s / (|w| - s) underflows, its share is far within the spare half of [`ROUNDING`].
    fn div(self, other: Self) -> Self {
        let is_power = |w: &f64| w.abs() == crate::float::binade(*w) && w.is_normal() && w.recip().is_normal();
        if let Some(w) = other.v.known().filter(|w| is_power(w) && other.radius.is_zero() && other.nan.is_zero()) {
            return self * self.lift(w.recip());
        }
        let (v, size) = (self.v / other.v, other.v.abs());
        let inverse = self.v.tape.number(1.0) / size.plus(-other.radius);
        let spread = self.radius.times(inverse).plus(other.radius.times(inverse).times(v.abs()));
        let quotient = self.beside(other).result(v, spread, ROUNDING);
        let quotient = if self.is_zero().is_zero() { quotient } else { quotient.exact_where(self.is_zero()) };
        quotient.provided(other.is_within(size))
    }
}
