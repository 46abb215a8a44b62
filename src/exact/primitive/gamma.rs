//! The gamma function, its logarithm and that one's derivative. Negative arguments are reflected.

use rug::Float;

use super::Point::Mpfr;
use super::Range::Other;
use super::elementary::{EXP, LOG};
use super::piecewise::FABS;
use super::trig::{COSPI, SINPI};
use super::{UNARY, Unary, by_slope, monotone};
use crate::exact::{Expr, Interval, Series};

pub(super) const ALL: &[&Unary] = &[&LGAMMA, &TGAMMA, &DIGAMMA];

pub static LGAMMA: Unary = Unary {
    name: "lgamma",
    slope: "digamma(x)",
    point: Mpfr(|x, round| x.ln_abs_gamma_round(round).1),
    branch: |x| x.is_below(0.0).then(|| lgamma_smooth_part() + lgamma_periodic_part()),
    range: Other(|x| lgamma_on(x).into()),
    series: lgamma_series,
    ..UNARY
};

pub static TGAMMA: Unary = Unary {
    name: "tgamma",
    slope: "tgamma(x) * digamma(x)",
    point: Mpfr(Float::gamma_round),
    branch: |x| x.is_below(0.0).then(|| Expr::Pi / (Expr::X.call(&SINPI) * (1.0 - Expr::X).call(&TGAMMA))),
    range: Other(|x| lgamma_on(x).and_then(|logarithm| EXP.on(&logarithm)).into()),
    series: |u, value| Some(lgamma_series(u, value.lift(0.0))?.exponential(value)),
    ..UNARY
};

/// It rises for x > 0, and coefficient k is (-1)^(k+1) zeta(k + 1, x).
pub static DIGAMMA: Unary = Unary {
    name: "digamma",
    point: Mpfr(Float::digamma_round),
    branch: |x| x.is_below(0.0).then(|| digamma_smooth_part() + digamma_periodic_part()),
    range: Other(|x| x.is_above(0.0).then(|| monotone(x, true, |x| DIGAMMA.at(x))).flatten().into()),
    series: |u, value| {
        let zetas = hurwitz_zetas(u.value().is_above(0.0).then_some(u.value())?, u.order() + 1)?;
        let terms = zetas.into_iter().zip(0..).map(|(zeta, k)| if k % 2 == 0 { -zeta } else { zeta });
        Some(u.compose(&terms.collect::<Vec<_>>()).with_value(value))
    },
    ..UNARY
};

/// With [`digamma_periodic_part`], the two terms of digamma(x) for x < 0.
pub fn digamma_smooth_part() -> Expr {
    (1.0 - Expr::X).call(&DIGAMMA)
}

/// It is NaN at the poles, as digamma is.
pub fn digamma_periodic_part() -> Expr {
    let sine = Expr::X.call(&SINPI);
    sine.clone().select(-Expr::Pi * Expr::X.call(&COSPI) / sine, f64::NAN.into())
}

/// With [`lgamma_periodic_part`], the two terms of lgamma(x) for x < 0.
pub fn lgamma_smooth_part() -> Expr {
    Expr::Pi.call(&LOG) - (1.0 - Expr::X).call(&LGAMMA)
}

pub fn lgamma_periodic_part() -> Expr {
    -Expr::X.call(&SINPI).call(&FABS).call(&LOG)
}

/// For x > 0, lgamma is convex, with its minimum at 1.46163.
fn lgamma_on(x: &Interval) -> Option<Interval> {
    if !x.is_above(0.0) {
        None
    } else if x.is_below(1.461) || x.is_above(1.462) {
        monotone(x, x.is_above(1.462), |x| LGAMMA.at(x))
    } else {
        by_slope(x, &-&hurwitz_zetas(x, 1)?[0], |x| LGAMMA.at(x))
    }
}

/// Coefficient k >= 1 of lgamma at x is (-1)^k zeta(k, x) / k.
fn lgamma_series(u: &Series, value: Interval) -> Option<Series> {
    let x = u.value().is_above(0.0).then_some(u.value())?;
    let zetas = hurwitz_zetas(x, u.order())?;
    let higher = zetas.iter().zip(1..).map(|(zeta, k)| if k % 2 == 0 { zeta.per(k) } else { -zeta.per(k) });
    Some(u.compose(&std::iter::once(value).chain(higher).collect::<Vec<_>>()))
}

/// The Bernoulli numbers B_2 to B_16, as fractions.
const BERNOULLI: [(i32, usize); 8] = [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];

/// From here on, the last term of the Euler-Maclaurin sum for zeta(1, z) is below 2^-65.
const FAR: f64 = 16.0;

/// zeta(k, x), the sum of (x + j)^-k over j >= 0, for k from 1 to `order` and x > 0. For k = 1 it is -digamma(x).
///
/// The terms from z = x + n on are summed by Euler-Maclaurin: z^(1-k) times the sum of 1/(k-1) (or -log z for k = 1),
/// 1/(2z), and B_2m k (k+1) ... (k+2m-2) / ((2m)! z^2m). As t^-k is completely monotone, the rest after any of these
/// lies between zero and the next (DLMF 2.10(i), 5.11(ii)).
fn hurwitz_zetas(x: &Interval, order: usize) -> Option<Vec<Interval>> {
    let mut sums = vec![x.lift(0.0); order];
    let near = (FAR - x.lower()).ceil().max(0.0) as u32;
    for j in 0..near {
        let inverse = x.plus(j.into()).recip()?;
        let powers = std::iter::successors(Some(inverse.clone()), |power| Some(power * &inverse));
        sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += &power);
    }
    let z = x.plus(near.into());
    let inverse = z.recip()?;
    // B_2m / ((2m)! z^2m). A wide x gains nothing from more than two.
    let count = if x.width_up() * inverse.upper() < 1e-9 { BERNOULLI.len() } else { 2 };
    let mut factor = x.lift(1.0);
    let weights: Vec<Interval> = (BERNOULLI.iter().zip(1..=count))
        .map(|(&(numerator, denominator), m)| {
            factor = (&factor * &inverse.square()).per((2 * m - 1) * 2 * m);
            let weight = factor.times(numerator.into()).per(denominator);
            if m < count { weight } else { weight.hull(&x.lift(0.0)) }
        })
        .collect();
    let mut power = x.lift(1.0);
    for (sum, k) in sums.iter_mut().zip(1usize..) {
        // Horner's rule in the rising factorials.
        let mut tail = weights[count - 1].clone();
        for m in (1..count).rev() {
            tail = tail.times(((k + 2 * m - 1) * (k + 2 * m)) as f64);
            tail += &weights[m - 1];
        }
        tail = &tail.times(k as f64) + &inverse.per(2);
        tail += &if k == 1 { -LOG.on(&z)? } else { x.lift(1.0).per(k - 1) };
        *sum += &(&tail * &power);
        power = &power * &inverse;
    }
    Some(sums)
}
