//! Bessel functions of a fixed integer order n, which is their first argument.

use rug::Float;

use super::elementary::EXP;
use super::trig::is_reducible;
use super::{BINARY, Binary, INF, by_slope, monotone, mpfr};
use crate::exact::{End, Expr, Interval, Parity, Series, Value};

pub(super) const ALL: &[&Binary] = &[&JN, &YN, &IN];

/// The largest order.
pub const MAX_ORDER: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    J,
    Y,
    I,
}

static JN: Binary = Binary {
    name: "jn",
    parity,
    point: |n, x| Kind::J.point(n, x),
    branch: |n, x| reflect(&JN, n, x),
    range: |n, x| Kind::J.range(n, x),
    series: |n, u, _| Kind::J.series(n, u),
    ..BINARY
};

static YN: Binary = Binary {
    name: "yn",
    point: |n, x| Kind::Y.point(n, x),
    range: |n, x| Kind::Y.range(n, x),
    series: |n, u, _| Kind::Y.series(n, u),
    ..BINARY
};

static IN: Binary = Binary {
    name: "cyl_bessel_i",
    parity,
    point: |n, x| Kind::I.point(n, x),
    branch: |n, x| reflect(&IN, n, x),
    range: |n, x| Kind::I.range(n, x),
    series: |n, u, _| Kind::I.series(n, u),
    ..BINARY
};

/// The order that `n` is, if it is one.
pub fn order(n: &Float) -> Option<u32> {
    (n.is_integer() && *n >= 0 && *n <= MAX_ORDER).then(|| n.to_f64() as u32)
}

fn parity(n: &Float) -> Option<Parity> {
    Some(if order(n)? % 2 == 0 { Parity::Even } else { Parity::Odd })
}

fn reflect(function: &'static Binary, n: &Value, x: &Value) -> Option<Expr> {
    let mirrored = x.sign_bit()?.then(|| Expr::X.call2(function, -Expr::Y))?;
    Some(if parity(n.exact()?)? == Parity::Odd { -mirrored } else { mirrored })
}

/// J_n and Y_n are monotone up to here: the first zeros of their slopes lie above n (DLMF 10.21.3), and at 3.83 and
/// 2.19 for n = 0, and 1.84 and 3.68 for n = 1.
fn monotone_limit(n: u32) -> f64 {
    f64::from(n).max(1.8)
}

/// A bound on the slopes of J_n and Y_n from [`monotone_limit`] on. A slope is half the difference of the two
/// neighbouring orders, so it is at most the modulus sqrt(J^2 + Y^2) of order n + 1, which grows with the order and
/// falls with x (Nicholson's integral, DLMF 10.9.30). A test evaluates that modulus at the limit for every order.
const MAX_SLOPE: f64 = 1.25;

/// Up to here I_n is summed. Above, it far exceeds every float and is only bounded.
const MAX_SUMMED: u32 = 1024;

impl Kind {
    pub fn of(function: &Binary) -> Option<Self> {
        let index = ALL.iter().position(|known| known.name == function.name)?;
        Some([Self::J, Self::Y, Self::I][index])
    }

    fn point(self, n: &Float, x: &Float) -> Value {
        order(n).map_or(Value::Unknown, |n| self.at(n, x))
    }

    fn at(self, n: u32, x: &Float) -> Value {
        match self {
            Self::J | Self::Y if !is_reducible(x) => Value::Unknown,
            Self::Y => mpfr(x, |x, round| x.yn_round(n as i32, round)),
            _ if x.is_nan() => Value::nan(x.prec()),
            _ if x.is_sign_negative() && n % 2 == 1 => self.at(n, &x.as_neg()).negated(),
            Self::J => mpfr(&x.as_abs(), |x, round| x.jn_round(n as i32, round)),
            Self::I if x.is_infinite() => Value::of(x.prec(), INF),
            Self::I if x.is_zero() => Value::of(x.prec(), u32::from(n == 0)),
            Self::I => modified(n, &x.as_abs()).into(),
        }
    }

    fn range(self, n: &Value, x: &Value) -> Option<Value> {
        let (n, x) = (order(n.exact()?)?, x.interval()?);
        Some(if self == Self::Y && x.is_below(0.0) { Value::nan(x.precision()) } else { self.on(n, &x).into() })
    }

    /// The values over an interval with no negative member.
    fn on(self, n: u32, x: &Interval) -> Option<Interval> {
        let (at, limit) = (|x: &Float| self.at(n, x), monotone_limit(n));
        if let Some(x) = x.point() {
            at(x).into_interval()
        } else if !x.is_within(0.0, INF) {
            None
        } else if self == Self::I || x.is_within(0.0, limit) {
            monotone(x, self != Self::J || n > 0, at)
        } else if x.is_within(limit, INF) {
            by_slope(x, &Interval::between(53, -MAX_SLOPE, MAX_SLOPE), at)
        } else {
            let Interval { lo, hi } = x.lift(limit);
            Some(self.on(n, &Interval { lo: x.lo.clone(), hi })?.hull(&self.on(n, &Interval { lo, hi: x.hi.clone() })?))
        }
    }

    /// The s in x^2 y'' + x y' + (s x^2 - n^2) y = 0.
    fn sign(self) -> f64 {
        if self == Self::I { -1.0 } else { 1.0 }
    }

    fn series(self, n: &Series, u: &Series) -> Option<Series> {
        let (n, x) = (order(n.value().point()?)?, u.value());
        let terms = if x.is_above(0.0) { self.terms(n, x, u.order()) } else { self.terms_at_zero(n, x, u.order()) };
        Some(u.compose(&terms?))
    }

    /// The Taylor coefficients at x > 0. They start from y' = (n/x) y - s y_(n+1), and the equation gives
    /// -x^2 (k+1) (k+2) a_(k+2) = x (k+1) (2k+1) a_(k+1) + (k^2 - n^2 + s x^2) a_k + 2 s x a_(k-1) + s a_(k-2).
    fn terms(self, n: u32, x: &Interval, order: usize) -> Option<Vec<Interval>> {
        let (s, inverse, value) = (self.sign(), x.recip()?, self.on(n, x)?);
        let slope = &(&value * &inverse).times(n.into()) - &self.on(n + 1, x)?.times(s);
        let (square, mut a) = (inverse.square(), vec![value, slope]);
        for k in 0..order.saturating_sub(1) {
            let mut sum = (&a[k + 1] * &inverse).times(((k + 1) * (2 * k + 1)) as f64);
            sum += &(&square.times((k * k) as f64 - f64::from(n * n)).plus(s) * &a[k]);
            if k >= 1 {
                sum += &(&a[k - 1] * &inverse).times(2.0 * s);
            }
            if k >= 2 {
                sum += &(&a[k - 2] * &square).times(s);
            }
            a.push(-sum.per((k + 1) * (k + 2)));
        }
        Some(a)
    }

    /// The Taylor coefficients of J or I for |x| <= 1. At zero, coefficient n + 2j is (-s)^j / (2^(n+2j) j! (n+j)!).
    /// No derivative exceeds exp(|x|) < 3 (DLMF 10.9.2, 10.32.3), so coefficient k is within 3 |x| / k! of that.
    fn terms_at_zero(self, n: u32, x: &Interval, order: usize) -> Option<Vec<Interval>> {
        (self != Self::Y && x.is_within(-1.0, 1.0)).then_some(())?;
        let n = n as usize;
        let mut exact = (1..=n).fold(x.lift(1.0), |term, i| term.per(2 * i));
        let mut slack = x * &Interval::between(53, -3.0, 3.0);
        let term = |k: usize| {
            let mut term = slack.clone();
            slack = slack.per(k + 1);
            if k >= n && (k - n).is_multiple_of(2) {
                term += &exact;
                let j = (k - n) / 2 + 1;
                exact = exact.times(-self.sign()).per(4 * j * (n + j));
            }
            term
        };
        Some((0..=order).map(term).collect())
    }
}

/// I_n(x) for x > 0: the sum of (x/2)^(n+2j) / (j! (n+j)!), whose terms are positive.
fn modified(n: u32, x: &Float) -> Option<Interval> {
    let at = Interval::of(x.prec() + 16, x);
    if *x > MAX_SUMMED {
        // As k! <= k^k, term 64 is at least (x/2)^(n+128) / (n+64)^(n+128), which is above 2^128. And I_n(x) <= exp(x).
        let lo = at.per(2 * (n as usize + 64)).powi(n + 128).lo;
        return Some(Interval { lo, hi: EXP.on(&at)?.hi }.with_precision(x.prec()));
    }
    let (n, ratio) = (n as usize, at.per(2).square());
    let mut term = (1..=n).fold(at.lift(1.0), |term, i| (&term * &at).per(2 * i));
    let mut sum = term.clone();
    for j in 1.. {
        term = (&term * &ratio).per(j * (n + j));
        let exponent = |end: &End| i64::from(end.value.get_exp().unwrap_or(i32::MIN));
        let negligible = exponent(&term.hi) < exponent(&sum.hi) - i64::from(at.precision()) || sum.lo.value.is_zero();
        if negligible && ratio.is_below((j * j) as f64 / 2.0) {
            // Each further term is less than half of the one before.
            sum += &(&term * &Interval::between(53, 1.0, 2.0));
            break;
        }
        sum += &term;
    }
    Some(sum.with_precision(x.prec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_modulus_bounds_every_slope_beyond_the_monotone_part() {
        for n in 0..=MAX_ORDER + 1 {
            let x = Float::with_val(53, monotone_limit(n));
            let square = |kind: Kind| kind.at(n + 1, &x).into_interval().unwrap().square();
            assert!((&square(Kind::J) + &square(Kind::Y)).is_below(MAX_SLOPE * MAX_SLOPE), "order {n}");
        }
    }
}
