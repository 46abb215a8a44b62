//! Truncated power series with interval coefficients.

use std::ops::{Add, Mul, Neg, Sub};

use super::Interval;

/// The Taylor coefficients g^(k)(t) / k! of a smooth function g, for k from 0 to `order`.
///
/// **Inclusion:** coefficient k contains the true one at every point t of the set that the variable was given:
/// one centre, or a whole range. Coefficients that are not stored are exactly zero throughout.
#[derive(Clone, Debug)]
pub struct Series {
    terms: Vec<Interval>,
    order: usize,
}

/// A function's series at one centre, and over a range that holds the centre. By Taylor's theorem, the function is
/// the polynomial of the terms of `at` below the order n, plus t^n times a member of term n of `over`.
#[derive(Clone, Debug)]
pub struct Expansion {
    pub at: Series,
    pub over: Series,
}

impl Series {
    /// `terms` holds at least the value.
    pub fn new(mut terms: Vec<Interval>, order: usize) -> Self {
        terms.truncate(order + 1);
        while terms.len() > 1 && terms.last().is_some_and(Interval::is_zero) {
            terms.pop();
        }
        Self { terms, order }
    }

    pub fn order(&self) -> usize {
        self.order
    }

    pub fn terms(&self) -> &[Interval] {
        &self.terms
    }

    /// Coefficient 0: the function's value.
    pub fn value(&self) -> &Interval {
        &self.terms[0]
    }

    pub fn term(&self, k: usize) -> Interval {
        self.terms.get(k).cloned().unwrap_or_else(|| self.value().lift(0.0))
    }

    pub fn constant(&self, value: Interval) -> Self {
        Self::new(vec![value], self.order)
    }

    /// The series of a function with the same derivative, and this `value`.
    pub fn with_value(mut self, value: Interval) -> Self {
        self.terms[0] = value;
        self
    }

    pub fn scaled(&self, factor: &Interval) -> Self {
        Self::new(self.terms.iter().map(|term| term * factor).collect(), self.order)
    }

    pub fn times(&self, factor: f64) -> Self {
        self.scaled(&self.value().lift(factor))
    }

    pub fn plus(&self, term: f64) -> Self {
        self.clone().with_value(self.value().plus(term))
    }

    pub fn square(&self) -> Self {
        (self * self).with_value(self.value().square())
    }

    /// The coefficients of the derivative.
    pub fn slopes(&self) -> Vec<Interval> {
        self.terms.iter().enumerate().skip(1).map(|(k, term)| term.times(k as f64)).collect()
    }

    /// The quotient, unless `divisor` may be zero. From q b = a: q_k = (a_k - sum of b_j q_(k-j), j >= 1) / b_0.
    pub fn over(&self, divisor: &Self) -> Option<Self> {
        let order = self.order.min(divisor.order);
        let length = if divisor.terms.len() == 1 { self.terms.len() } else { order + 1 };
        let mut terms = vec![self.value().over(divisor.value())?];
        for k in 1..length {
            terms.push((&self.term(k) - &convolve(&terms, &divisor.terms[1..], k - 1)).over(divisor.value())?);
        }
        Some(Self::new(terms, order))
    }

    pub fn recip(&self) -> Option<Self> {
        self.constant(self.value().lift(1.0)).over(self)
    }

    /// The series of w, where w' = g u', u being `self`.
    pub fn integral(&self, g: &Self, value: Interval) -> Self {
        let (slopes, order) = (self.slopes(), self.order.min(g.order + 1));
        let terms = (1..=order).map(|k| convolve(&g.terms, &slopes, k - 1).per(k));
        Self::new(std::iter::once(value).chain(terms).collect(), order)
    }

    /// The series of w, where w' = w u': a multiple of exp(u).
    pub fn exponential(&self, value: Interval) -> Self {
        let (slopes, mut terms) = (self.slopes(), vec![value]);
        for k in 1..=self.order {
            terms.push(convolve(&terms, &slopes, k - 1).per(k));
        }
        Self::new(terms, self.order)
    }

    /// The series of w, where w' = v u' and v' = `sign` w u': a sine or cosine for -1, a hyperbolic one for 1.
    pub fn oscillation(&self, sign: f64, w: Interval, v: Interval) -> Self {
        let (slopes, mut w, mut v) = (self.slopes(), vec![w], vec![v]);
        for k in 1..=self.order {
            w.push(convolve(&v, &slopes, k - 1).per(k));
            v.push(convolve(&w, &slopes, k - 1).per(k).times(sign));
        }
        Self::new(w, self.order)
    }

    /// The series of w, where u w' = p w u': a multiple of |u|^p, unless u may be zero.
    /// Comparing coefficients gives k u_0 w_k = sum of (p j - (k - j)) u_j w_(k-j), for j from 1 to k.
    pub fn power(&self, p: &Interval, value: Interval) -> Option<Self> {
        let (inverse, mut terms) = (self.value().recip()?, vec![value]);
        for k in 1..=self.order {
            let mut sum = inverse.lift(0.0);
            for (j, u) in self.terms.iter().enumerate().take(k + 1).skip(1) {
                sum += &(&(&p.times(j as f64).plus(-((k - j) as f64)) * u) * &terms[k - j]);
            }
            terms.push((&sum * &inverse).per(k));
        }
        Some(Self::new(terms, self.order))
    }

    /// The series of g(u), from the Taylor `coefficients` of g at u's value, up to the order of `self`.
    pub fn compose(&self, coefficients: &[Interval]) -> Self {
        if let [_, slope] = &self.terms[..] {
            let powers = std::iter::successors(Some(slope.lift(1.0)), |power| Some(power * slope));
            return Self::new(coefficients.iter().zip(powers).map(|(term, power)| term * &power).collect(), self.order);
        }
        let offset = self.clone().with_value(self.value().lift(0.0));
        let (mut power, mut sum) = (offset.clone(), self.constant(coefficients[0].clone()));
        for coefficient in &coefficients[1..=self.order] {
            sum = &sum + &power.scaled(coefficient);
            power = &power * &offset;
        }
        sum
    }

    /// The series without its value, and one order lower.
    fn lowered(&self) -> Option<Self> {
        let terms = (1..self.terms.len().max(2)).map(|k| self.term(k)).collect();
        Some(Self::new(terms, self.order.checked_sub(1)?))
    }
}

/// Coefficient `k` of a product: the sum of a_i b_(k-i) over the stored terms. `a` is not empty.
pub fn convolve(a: &[Interval], b: &[Interval], k: usize) -> Interval {
    let mut products = ((k + 1).saturating_sub(b.len())..a.len().min(k + 1))
        .filter(|&i| !a[i].is_zero() && !b[k - i].is_zero())
        .map(|i| &a[i] * &b[k - i]);
    let mut sum = products.next().unwrap_or_else(|| a[0].lift(0.0));
    products.for_each(|product| sum += &product);
    sum
}

impl Neg for &Series {
    type Output = Series;

    fn neg(self) -> Series {
        Series::new(self.terms.iter().map(Neg::neg).collect(), self.order)
    }
}

impl Add for &Series {
    type Output = Series;

    fn add(self, other: Self) -> Series {
        let (long, short) = if self.terms.len() >= other.terms.len() { (self, other) } else { (other, self) };
        let mut terms = long.terms.clone();
        terms.iter_mut().zip(&short.terms).filter(|(_, term)| !term.is_zero()).for_each(|(sum, term)| *sum += term);
        Series::new(terms, self.order.min(other.order))
    }
}

impl Sub for &Series {
    type Output = Series;

    fn sub(self, other: Self) -> Series {
        self + &-other
    }
}

impl Mul for &Series {
    type Output = Series;

    fn mul(self, other: Self) -> Series {
        let order = self.order.min(other.order);
        let degree = order.min(self.terms.len() + other.terms.len() - 2);
        Series::new((0..=degree).map(|k| convolve(&self.terms, &other.terms, k)).collect(), order)
    }
}

impl Expansion {
    /// The function x = `centre` + `step` t, for x in `range`.
    pub fn variable(centre: &Interval, range: &Interval, step: &Interval, order: usize) -> Self {
        let series = |value: &Interval| Series::new(vec![value.clone(), step.clone()], order);
        Self { at: series(centre), over: series(range) }
    }

    pub fn map(&self, rule: impl Fn(&Series) -> Option<Series>) -> Option<Self> {
        Some(Self { over: rule(&self.over)?, at: rule(&self.at)? })
    }

    pub fn zip(&self, other: &Self, rule: impl Fn(&Series, &Series) -> Option<Series>) -> Option<Self> {
        Some(Self { over: rule(&self.over, &other.over)?, at: rule(&self.at, &other.at)? })
    }

    /// The quotient, with zeros at the centre cancelled: it holds for every t but 0.
    ///
    /// If g(0) = 0, coefficient k of g(t) / t is the divided difference g[0, t, ..., t], which equals coefficient
    /// k + 1 of g at some point between 0 and t. So both series of g / t are those of g, moved down by one.
    pub fn quotient(&self, divisor: &Self) -> Option<Self> {
        if self.at.value().is_zero() && divisor.at.value().is_zero() {
            return self.map(Series::lowered)?.quotient(&divisor.map(Series::lowered)?);
        }
        self.zip(divisor, Series::over)
    }
}
