//! The primitives. Each is defined once, by its value at a point, over an interval, and as a series.

pub mod bessel;
pub mod binary;
pub mod comparison;
pub mod elementary;
pub mod erf;
pub mod gamma;
mod memo;
pub mod piecewise;
pub mod trig;

use std::cmp::Ordering;
use std::fmt;

use rug::float::Round;
use rug::{Float, Rational};

pub use self::memo::remembering;
use super::{End, Expr, Interval, Parity, Series, Value};

/// A function of one argument.
pub struct Unary {
    pub name: &'static str,
    pub parity: Option<Parity>,
    /// The derivative, as a formula in x. It is empty if references cannot write it.
    pub(super) slope: &'static str,
    point: Point,
    /// An expression in x that equals the function over the interval. It takes the place of `range` and `series`.
    branch: fn(&Interval) -> Option<Expr>,
    range: Range,
    /// The series of f(u), given f's value, if f is certainly smooth there.
    series: fn(&Series, Interval) -> Option<Series>,
    /// The value at a rational other than zero, if that is rational and `branch` may not give it. A zero has the
    /// argument's sign.
    pub(super) rational: Option<fn(Rational) -> Rational>,
}

/// One of MPFR's functions, which puts its result in the place of its argument.
pub(super) type InPlace = fn(&mut Float, Round) -> Ordering;

/// How the value at one argument is found, special ones included, to the argument's precision.
enum Point {
    Mpfr(InPlace),
    /// By MPFR, or by the second function if the argument is too large to reduce. No float is.
    Reducing(InPlace, fn(&Float) -> Value),
    /// By MPFR, unless the second function, which is quicker, has an interval that shows what MPFR would give.
    Hastened(InPlace, fn(&Float) -> Option<Interval>),
    Own(fn(&Float) -> Value),
}

/// How the values over an interval follow from values at points.
enum Range {
    /// Strictly increasing between these two limits, and NaN outside them.
    Rising(f64, f64),
    /// Strictly decreasing between these two limits, and NaN outside them.
    Falling(f64, f64),
    Other(fn(&Interval) -> Value),
}

const INF: f64 = f64::INFINITY;

/// The fields that most definitions share.
const UNARY: Unary = Unary {
    name: "",
    parity: None,
    slope: "",
    point: Point::Own(|_| Value::Unknown),
    branch: |_| None,
    range: Range::Rising(-INF, INF),
    series: |_, _| None,
    rational: None,
};

impl Unary {
    fn at(&self, x: &Float) -> Value {
        memo::recall(self, x, || match self.point {
            Point::Reducing(_, beyond) if !trig::is_reducible(x) => beyond(x),
            Point::Mpfr(function) | Point::Reducing(function, _) => mpfr(x, function),
            Point::Hastened(function, quick) => {
                quick(x).and_then(|value| between_neighbours(&value, x.prec())).unwrap_or_else(|| mpfr(x, function))
            }
            Point::Own(function) => function(x),
        })
    }

    /// The function of MPFR that gives the value at any float, if there is one.
    pub(super) fn in_mpfr(&self) -> Option<InPlace> {
        match self.point {
            Point::Mpfr(function) | Point::Reducing(function, _) | Point::Hastened(function, _) => Some(function),
            Point::Own(_) => None,
        }
    }

    pub fn value(&self, argument: &Value) -> Value {
        if let Some(branch) = self.branch_for(argument) {
            return branch.eval(std::slice::from_ref(argument), precision_of(argument));
        }
        match (argument, &self.range) {
            (Value::Unknown, _) => Value::Unknown,
            (Value::Exact(x), _) => self.at(x),
            (Value::Within(x), Range::Other(range)) => range(x),
            (Value::Within(x), &Range::Rising(from, to) | &Range::Falling(from, to)) => {
                if x.is_below(from) || x.is_above(to) {
                    Value::nan(x.precision())
                } else if x.is_within(from, to) {
                    monotone(x, matches!(self.range, Range::Rising(..)), |x| self.at(x)).into()
                } else {
                    Value::Unknown
                }
            }
        }
    }

    /// The values over `argument`, if they are certainly finite.
    pub fn on(&self, argument: &Interval) -> Option<Interval> {
        self.value(&argument.clone().into()).into_interval()
    }

    pub(super) fn branch_for(&self, argument: &Value) -> Option<Expr> {
        if let Value::Within(interval) = argument { (self.branch)(interval) } else { None }
    }

    pub(super) fn expand(&self, argument: &Series) -> Option<Series> {
        (self.series)(argument, self.on(argument.value())?)
    }
}

/// A function of two arguments. The fields mean what they do in [`Unary`], and `point` is the value at one pair.
pub struct Binary {
    pub name: &'static str,
    /// The symmetry in the second argument, when the first is this number.
    pub(super) parity: fn(&Float) -> Option<Parity>,
    /// The derivatives in x and in y.
    pub(super) slopes: [&'static str; 2],
    point: fn(&Float, &Float) -> Value,
    branch: fn(&Value, &Value) -> Option<Expr>,
    range: fn(&Value, &Value) -> Option<Value>,
    /// The flags say which arguments are constants.
    pub(super) series: fn(&Series, &Series, [bool; 2]) -> Option<Series>,
    /// A zero of fmod or remainder has the sign of the first argument, and any other is positive.
    pub(super) rational: Option<OfRationals>,
}

type OfRationals = fn(&Rational, &Rational) -> Option<Rational>;

const BINARY: Binary = Binary {
    name: "",
    parity: |_| None,
    slopes: [""; 2],
    point: |_, _| Value::Unknown,
    branch: |_, _| None,
    range: |_, _| None,
    series: |_, _, _| None,
    rational: None,
};

impl Binary {
    pub fn value(&self, a: &Value, b: &Value, precision: u32) -> Value {
        match (a, b, self.branch_for(a, b)) {
            (Value::Exact(a), Value::Exact(b), _) => (self.point)(a, b),
            (Value::Unknown, ..) | (_, Value::Unknown, _) => Value::Unknown,
            (.., Some(branch)) => branch.eval(&[a.clone(), b.clone()], precision),
            (.., None) => (self.range)(a, b).unwrap_or(Value::Unknown),
        }
    }

    pub(super) fn branch_for(&self, a: &Value, b: &Value) -> Option<Expr> {
        match (a, b) {
            (Value::Exact(_), Value::Exact(_)) | (Value::Unknown, _) | (_, Value::Unknown) => None,
            _ => (self.branch)(a, b),
        }
    }
}

pub fn unaries() -> impl Iterator<Item = &'static Unary> {
    [elementary::ALL, trig::ALL, erf::ALL, gamma::ALL, piecewise::ALL].into_iter().flatten().copied()
}

pub fn binaries() -> impl Iterator<Item = &'static Binary> {
    [binary::ALL, bessel::ALL].into_iter().flatten().copied()
}

/// Functions that are expressions over the primitives: the name, and the definition in x, y, z and w. A condition on
/// infinity gives the function its limit there, and its derivative too.
pub const DERIVED: &[(&str, &str)] = &[
    ("abs", "fabs(x)"),
    ("cyl_bessel_i0", "cyl_bessel_i(0, x)"),
    ("cyl_bessel_i1", "cyl_bessel_i(1, x)"),
    ("elu", "x > 0 ? x : expm1(x)"),
    ("fma", "x * y + z"),
    ("gamma", "tgamma(x)"),
    ("gelu", "x == inf ? x : x == -inf ? -0 : x * normcdf(x)"),
    ("gelu_tanh", "x == inf ? x : x == -inf ? -0 : x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x^3))"),
    ("j0", "jn(0, x)"),
    ("j1", "jn(1, x)"),
    ("ln", "log(x)"),
    ("log_sigmoid", "-softplus(-x)"),
    ("logit", "x < 0.25 ? log(x) - log1p(-x) : 2 * atanh(2 * x - 1)"),
    ("max", "fmax(x, y)"),
    ("min", "fmin(x, y)"),
    ("mish", "x == inf ? x : x == -inf ? -0 : x * tanh(softplus(x))"),
    ("nearbyint", "rint(x)"),
    ("normcdf", "erfc(-x / sqrt(2)) / 2"),
    // The difference from 0 makes the value at 1/2 a positive zero.
    ("normcdfinv", "0 - sqrt(2) * erfcinv(2 * x)"),
    ("rcbrt", "1 / cbrt(x)"),
    ("relu", "x > 0 ? x : x <= 0 ? 0 : nan"),
    ("rhypot", "1 / hypot(x, y)"),
    ("sigmoid", "x == -inf ? 0 : 1 / (1 + exp(-x))"),
    ("silu", "x == inf ? x : x == -inf ? -0 : x * sigmoid(x)"),
    ("sinc", "fabs(x) == 0 ? 1 : fabs(x) == inf ? 0 : sin(x) / x"),
    ("y0", "yn(0, x)"),
    ("y1", "yn(1, x)"),
];

fn precision_of(value: &Value) -> u32 {
    match value {
        Value::Exact(number) => number.prec(),
        Value::Within(interval) => interval.precision(),
        Value::Unknown => 53,
    }
}

/// One of MPFR's in-place functions at `x`.
fn mpfr(x: &Float, function: impl FnOnce(&mut Float, Round) -> Ordering) -> Value {
    let mut value = x.clone();
    let direction = function(&mut value, Round::Nearest);
    Value::around(value, direction)
}

/// The open interval between two neighbouring numbers of this `precision`, if one holds all of `value`.
fn between_neighbours(value: &Interval, precision: u32) -> Option<Value> {
    let rounded = value.with_precision(precision);
    let mut next = rounded.lo.value.clone();
    next.next_up();
    (rounded.lo.open && rounded.hi.open && next == rounded.hi.value).then(|| rounded.into())
}

/// The image of `x` under a function that is strictly monotone on it, unless a member is a pole. A zero end is
/// approached from inside `x`.
fn monotone(x: &Interval, rising: bool, point: impl Fn(&Float) -> Value) -> Option<Interval> {
    let image = |end: &End, inward: i32, lower: bool| {
        let value = if end.value.is_zero() { point(&(end.value.clone().abs() * inward)) } else { point(&end.value) };
        match value {
            Value::Exact(value) if value.is_nan() || (value.is_infinite() && !end.open) => None,
            Value::Exact(value) => Some(End { value, open: end.open }),
            Value::Within(Interval { lo, hi }) => {
                let bound = if lower { lo } else { hi };
                Some(End { value: bound.value, open: bound.open || end.open })
            }
            Value::Unknown => None,
        }
    };
    let (first, last) = (image(&x.lo, 1, rising)?, image(&x.hi, -1, !rising)?);
    Some(if rising { Interval { lo: first, hi: last } } else { Interval { lo: last, hi: first } })
}

/// The values over `x` of a function whose derivative lies in `slopes` there: the mean value theorem.
fn by_slope(x: &Interval, slopes: &Interval, point: impl Fn(&Float) -> Value) -> Option<Interval> {
    let start = x.is_bounded().then(|| Interval::of(x.precision(), &x.lo.value))?;
    Some(&point(&x.lo.value).into_interval()? + &(slopes * &(x - &start)))
}

/// The series of |u|^p, unless u may be zero.
fn power(u: &Series, p: f64) -> Option<Series> {
    let p = u.value().lift(p);
    let value = binary::POW.value(&u.value().abs().into(), &p.clone().into(), p.precision());
    u.power(&p, value.into_interval()?)
}

impl fmt::Debug for Unary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}
