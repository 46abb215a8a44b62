//! The error function and its relatives.

use std::f64::consts::FRAC_2_SQRT_PI;

use rug::Float;

use super::Point::{Hastened, Mpfr, Own};
use super::Range::{Falling, Rising};
use super::elementary::{EXP, SQRT};
use super::{INF, UNARY, Unary};
use crate::exact::Parity::Odd;
use crate::exact::series::convolve;
use crate::exact::{Interval, Series, Value};
use crate::float::pow2;

pub(super) const ALL: &[&Unary] = &[&ERF, &ERFC, &ERFCX, &ERFINV, &ERFCINV];

pub static ERF: Unary = Unary {
    name: "erf",
    slope: "2 / sqrt(pi) * exp(-x^2)",
    parity: Some(Odd),
    point: Mpfr(Float::erf_round),
    series: |u, value| Some(u.integral(&erf_slope(u)?, value)),
    ..UNARY
};

pub static ERFC: Unary = Unary {
    name: "erfc",
    slope: "-deriv(erf(x))",
    point: Hastened(Float::erfc_round, erfc_by_fraction),
    range: Falling(-INF, INF),
    series: |u, value| Some(u.integral(&-&erf_slope(u)?, value)),
    ..UNARY
};

/// exp(x^2) erfc(x) = 2/sqrt(pi) times the integral of exp(-t^2 - 2xt) over t > 0. So each of its derivatives is
/// monotone, and lies between its values at the ends of an interval.
static ERFCX: Unary = Unary {
    name: "erfcx",
    slope: "2 * x * erfcx(x) - 2 / sqrt(pi)",
    point: Own(|x| match x.to_f64() {
        _ if x.is_finite() => erfcx_terms(x, 0).map(|mut terms| terms.remove(0)).into(),
        special => Value::of(x.prec(), (-special).exp()),
    }),
    range: Falling(-INF, INF),
    series: |u, _| {
        let x = u.value().is_bounded().then_some(u.value())?;
        let mut terms = erfcx_terms(&x.lo.value, u.order())?;
        if x.point().is_none() {
            terms = terms.iter().zip(&erfcx_terms(&x.hi.value, u.order())?).map(|(a, b)| a.hull(b)).collect();
        }
        Some(u.compose(&terms))
    },
    ..UNARY
};

static ERFINV: Unary = Unary {
    name: "erfinv",
    slope: "sqrt(pi) / 2 * exp(erfinv(x)^2)",
    parity: Some(Odd),
    point: Own(|x| match x {
        _ if x.is_nan() || x.is_zero() => Value::Exact(x.clone()),
        _ if *x < 0 => ERFINV.at(&x.as_neg()).negated(),
        _ if *x <= 0.5 => invert(x, false).into(),
        _ => ERFCINV.at(&Float::with_val(x.prec(), 1 - x)),
    }),
    range: Rising(-1.0, 1.0),
    series: |u, value| Some(u.compose(&inverse_terms(value, 1.0, u.order())?)),
    ..UNARY
};

/// The differences from 1 and 2, here and in erfinv, are exact by Sterbenz's lemma or lead to a NaN.
static ERFCINV: Unary = Unary {
    name: "erfcinv",
    slope: "-sqrt(pi) / 2 * exp(erfcinv(x)^2)",
    point: Own(|x| match x {
        _ if x.is_nan() || *x < 0 || *x > 2 => Value::nan(x.prec()),
        _ if x.is_zero() => Value::of(x.prec(), INF),
        _ if *x <= 0.5 => invert(x, true).into(),
        _ if *x < 1.5 => ERFINV.at(&Float::with_val(x.prec(), 1 - x)),
        _ => ERFCINV.at(&Float::with_val(x.prec(), 2 - x)).negated(),
    }),
    range: Falling(0.0, 2.0),
    series: |u, value| Some(u.compose(&inverse_terms(value, -1.0, u.order())?)),
    ..UNARY
};

fn inverse_root_pi(precision: u32) -> Option<Interval> {
    SQRT.on(&Interval::pi(precision))?.recip()
}

fn erf_slope(u: &Series) -> Option<Series> {
    Some(EXP.expand(&-&u.square())?.scaled(&inverse_root_pi(u.value().precision())?.times(2.0)))
}

fn erf_slope_on(y: &Interval) -> Option<Interval> {
    Some(erf_slope(&Series::new(vec![y.clone()], 0))?.term(0))
}

/// erfc where MPFR sums a long series that cancels, by Laplace's continued fraction: for x > 0, sqrt(pi) erfcx(x) is
/// 1 / t_1, with t_k = x + (k/2) / t_(k+1). Every t_k is above x, so the number of terms decides only the width.
fn erfc_by_fraction(x: &Float) -> Option<Interval> {
    let (precision, size) = (x.prec() + 24, x.to_f64().abs());
    let bits = f64::from(precision);
    if !(bits / 8.0..8.0 * bits).contains(&(size * size)) {
        return None;
    }
    let at = Interval::of(precision, x).abs();
    let terms = (0.06 * (bits / size).powi(2) + bits / 4.0) as u32;
    let mut tail = &at + &Interval::positive(precision);
    for k in (1..=terms).rev() {
        tail = at.lift(f64::from(k) / 2.0).over(&tail)?;
        tail += &at;
    }
    let value = (&EXP.on(&-at.square())? * &inverse_root_pi(precision)?).over(&tail)?;
    Some(if x.is_sign_negative() { (-value).plus(2.0) } else { value })
}

/// From here on, erfcx's asymptotic series reaches exp(-x^2) < 2^-1400 before it diverges.
const ASYMPTOTIC: u32 = 32;

/// The Taylor coefficients of erfcx at a finite `x`.
fn erfcx_terms(x: &Float, order: usize) -> Option<Vec<Interval>> {
    // The recurrence cancels a factor of up to 2 x^2 < 2^11 in each step.
    let guard = if *x < ASYMPTOTIC { 12 * (order as u32 + 1) } else { 8 };
    let at = Interval::of(x.prec() + guard, x);
    let scale = inverse_root_pi(at.precision())?;
    let mut terms = Vec::new();
    if *x < ASYMPTOTIC {
        // y' = 2 x y - 2/sqrt(pi)
        terms.push(&EXP.on(&at.square())? * &ERFC.on(&at)?);
        for k in 0..order {
            let before = if k == 0 { -&scale } else { terms[k - 1].clone() };
            terms.push((&(&at * &terms[k]) + &before).times(2.0).per(k + 1));
        }
    } else {
        let inverse = at.recip()?;
        let mut leading = &scale * &inverse;
        for k in 0..=order {
            terms.push(&leading * &erfcx_asymptotic(&inverse.square(), k));
            leading = -(&leading * &inverse);
        }
    }
    Some(terms.iter().map(|term| term.with_precision(x.prec())).collect())
}

/// Coefficient k of erfcx, over (-1)^k / (sqrt(pi) x^(k+1)). Integrating the series of exp(-t^2) term by term gives
/// the terms t_0 = 1, t_(j+1) = -t_j (k+2j+1) (k+2j+2) / (4 (j+1) x^2). The rest of that series always lies between
/// zero and its first term, and so does the rest of this one.
fn erfcx_asymptotic(inverse_square: &Interval, k: usize) -> Interval {
    let (mut sum, mut term) = (inverse_square.lift(0.0), inverse_square.lift(1.0));
    for j in 0..(ASYMPTOTIC * ASYMPTOTIC) as usize {
        sum += &term;
        term = -(&term * inverse_square).times(((k + 2 * j + 1) * (k + 2 * j + 2)) as f64).per(4 * (j + 1));
        if term.abs().hi.value.get_exp().is_none_or(|exponent| exponent < -(sum.precision() as i32)) {
            break;
        }
    }
    &sum + &term.hull(&term.lift(0.0))
}

/// The y > 0 with erf(y) = `target`, or erfc(y) if `complement`, for a target in (0, 1/2].
///
/// An untrusted guess gives a candidate interval Y. For m in Y, the interval Newton step m - (g(m) - target) / g'(Y)
/// holds every root in Y, and there is one if the step lands inside Y.
fn invert(target: &Float, complement: bool) -> Option<Interval> {
    let goal = Interval::of(target.prec() + 16, target);
    let guess = if complement {
        goal.lift(guess_erfcinv(target.to_f64())?)
    } else {
        let small = target.to_f64().max(pow2(-60));
        goal.times(guess_erfinv(small) / small)
    };
    let step = |from: &Float, candidates: &Interval| {
        let from = Interval::of(from.prec(), from);
        let excess = if complement { &goal - &ERFC.on(&from)? } else { &ERF.on(&from)? - &goal };
        Some(&from - &excess.over(&erf_slope_on(candidates)?)?)
    };
    let candidates = &guess * &Interval::between(53, 1.0 - pow2(-40), 1.0 + pow2(-40));
    let mut root = step(&guess.lo.value, &candidates)?;
    (root.lo.value > candidates.lo.value && root.hi.value < candidates.hi.value).then_some(())?;
    // Each step about doubles the bits. Counting them wrongly would cost only width.
    let mut bits = 76;
    while bits < goal.precision() - 8 {
        root = step(&root.lo.value, &root.closure())?;
        bits = 2 * bits - 12;
    }
    Some(root.with_precision(target.prec()))
}

fn guess_erfinv(target: f64) -> f64 {
    (0..6).fold(0.0, |y: f64, _| y + (target - libm::erf(y)) * (y * y).exp() / FRAC_2_SQRT_PI)
}

/// Newton's method on log(erfc(y)), where f64 can hold the target.
fn guess_erfcinv(target: f64) -> Option<f64> {
    let step = |y: f64, _| {
        let value = libm::erfc(y);
        y + (value / target).ln() * value * (y * y).exp() / FRAC_2_SQRT_PI
    };
    (target > 1e-290).then(|| (0..7).fold((-target.ln()).sqrt(), step))
}

/// The Taylor coefficients of erfinv (`sign` 1) or erfcinv (-1) where its value is `y`. Its derivative is
/// w = sign sqrt(pi)/2 exp(y^2), and w' = 2 y w^2.
fn inverse_terms(y: Interval, sign: f64, order: usize) -> Option<Vec<Interval>> {
    let mut w = vec![erf_slope_on(&y)?.times(sign).recip()?];
    let (mut y, mut squares) = (vec![y], Vec::new());
    for k in 0..order {
        y.push(w[k].per(k + 1));
        squares.push(convolve(&w, &w, k));
        w.push(convolve(&y, &squares, k).times(2.0).per(k + 1));
    }
    Some(y)
}

#[cfg(test)]
mod tests {
    use super::super::{between_neighbours, mpfr};
    use super::*;

    #[test]
    fn the_continued_fraction_gives_what_mpfr_gives_and_seldom_fails_to() {
        let (mut random, mut tried, mut decided) = (fastrand::Rng::with_seed(7), 0, 0);
        for _ in 0..2000 {
            let precision = random.choice([24, 53, 63, 79, 127, 255, 399]).unwrap();
            let x = Float::with_val(precision, 1 + random.u32(..3000)) / random.choice([-97, 97, 256]).unwrap();
            let Some(value) = erfc_by_fraction(&x) else { continue };
            tried += 1;
            if let Some(ours) = between_neighbours(&value, precision) {
                decided += 1;
                assert_eq!(format!("{ours:?}"), format!("{:?}", mpfr(&x, Float::erfc_round)), "at {x}");
            }
        }
        assert!(tried > 1000 && decided > tried * 99 / 100, "{decided} of {tried}");
    }
}
