//! The primitives on balls. A few have tables, and the others are formulas over those.

use std::f64::consts::{LOG2_E, SQRT_2};

use super::ball::Ball;
use super::program::Real;
use super::table::{Grid, Steepest, wrapped};
use crate::exact::primitive::bessel::Kind;
use crate::exact::{Expr, primitive::elementary::LOG};
use crate::float::pow2;

/// Functions of x, or of x and y, as formulas that do not cancel. An infinite value means that nothing is known.
pub const FORMULAS: [(&str, &str); 35] = [
    ("rsqrt", "1 / sqrt(x)"),
    ("cbrt", "copysign(exp(log(fabs(x)) / 3), x)"),
    ("exp2", "exp(x * log(2))"),
    ("exp10", "exp(x * log(10))"),
    ("exp2m1", "expm1(x * log(2))"),
    ("exp10m1", "expm1(x * log(10))"),
    ("log2", "log(x) * (1 / log(2))"),
    ("log10", "log(x) * (1 / log(10))"),
    ("log2p1", "log1p(x) * (1 / log(2))"),
    ("log10p1", "log1p(x) * (1 / log(10))"),
    ("softplus", "(x > 0 ? x : 0) + log1p(exp(-fabs(x)))"),
    ("logsigmoid", "-softplus(-x)"),
    ("logcosh", "fabs(x) > 1 ? fabs(x) + log1p(exp(-2 * fabs(x))) - log(2) : log1p(2 * sinh(x / 2)^2)"),
    ("sinh", "copysign(expm1(fabs(x)) * (1 + 1 / exp(fabs(x))) / 2, x)"),
    ("cosh", "(exp(fabs(x)) + 1 / exp(fabs(x))) / 2"),
    ("tanh", "copysign(expm1(-2 * fabs(x)) / (2 + expm1(-2 * fabs(x))), x)"),
    ("asinh", "copysign(log1p(fabs(x) + x^2 / (1 + sqrt(1 + x^2))), x)"),
    ("acosh", "x < 1 ? nan : log1p(x - 1 + sqrt((x - 1) * (x + 1)))"),
    ("atanh", "copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x)"),
    ("asin", "2 * atan(x / (1 + sqrt((1 - x) * (1 + x))))"),
    ("acos", "2 * atan(sqrt((1 - x) / (1 + x)))"),
    ("asinpi", "asin(x) * (1 / pi)"),
    ("acospi", "acos(x) * (1 / pi)"),
    ("atanpi", "atan(x) * (1 / pi)"),
    ("ceil", "-floor(-x)"),
    ("trunc", "copysign(floor(fabs(x)), x)"),
    ("round", "copysign(floor(fabs(x) + 0.5), x)"),
    ("modf", "copysign(x - trunc(x), x)"),
    ("fmax", "-fmin(-x, -y)"),
    ("fdim", "x <= y ? 0 : x - y"),
    ("fmod", "copysign(x - y * trunc(x / y), x)"),
    ("remainder", "x == y * rint(x / y) ? 0 * x : x - y * rint(x / y)"),
    ("hypot", "fabs(x) == inf || fabs(y) == inf ? inf : sqrt(x^2 + y^2)"),
    (
        "atan2",
        "fabs(x) > fabs(y) ? copysign(pi / 2, x) - atan(y / x) : y < 0 ? atan(x / y) + copysign(pi, x) : atan(x / y)",
    ),
    (
        "pow",
        "x == 1 || y == 0 ? 1 : exp(y * log(fabs(x))) * \
         (x < 0 ? (floor(y) == y ? cospi(y) : nan) : x == 0 && copysign(1, x) < 0 && floor(y) == y ? cospi(y) : 1)",
    ),
];

/// Functions as m exp(E), wherever both are finite: the name, m and E. They show a result that f64 cannot hold.
pub const EXPONENTIALS: [(&str, &str, &str); 8] = [
    ("exp", "1", "x"),
    ("exp2", "1", "x * log(2)"),
    ("exp10", "1", "x * log(10)"),
    ("sinh", "copysign(expm1(-2 * fabs(x)) / 2, x)", "fabs(x)"),
    ("cosh", "(1 + exp(-2 * fabs(x))) / 2", "fabs(x)"),
    ("erfc", "erfcx(x)", "-x^2"),
    ("tgamma", "x > 0 ? 1 / x : pi / sinpi(x)", "copysign(1, x) * lgamma(1 + fabs(x))"),
    ("pow", "x > 0 ? 1 : floor(y) == y ? cospi(y) : inf", "y * log(fabs(x))"),
];

/// A function from a table at |x|.
pub struct Tabulated {
    /// The table's function g, and its first centre, last centre and density.
    pub function: String,
    pub cells: [f64; 3],
    pub steepest: Steepest,
    /// g beyond the last centre, where y is some number from -1 to 1, and z is 1 / x^2. Each of these series has a rest
    /// that is at most its first omitted term.
    pub beyond: String,
    /// The function, where y is g(|x|).
    pub formula: &'static str,
}

/// 1 - r1 z (1 - r2 z (... y)), for these ratios r.
fn alternating(ratios: impl DoubleEndedIterator<Item = (i32, i32)>) -> String {
    ratios.rev().fold("y".into(), |rest, (above, below)| format!("(1 - {above} / {below} * z * {rest})"))
}

impl Tabulated {
    pub fn named(name: &str) -> Option<Self> {
        let (function, cells, beyond) = match name {
            // DLMF 4.24.4.
            "atan" => (
                "atan(x)",
                [0.0, 8.0, 16.0],
                format!("pi / 2 - {} / x", alternating((1..=8).map(|k| (2 * k - 1, 2 * k + 1)))),
            ),
            // erfc(6) is 2.2e-17.
            "erf" => ("erf(x)", [0.0, 6.0, 16.0], "1 + 0x1p-55 * y".into()),
            // DLMF 7.12.1.
            "erfc" | "erfcx" => (
                "erfcx(x)",
                [0.0, 8.0, 8.0],
                format!("{} / (sqrt(pi) * x)", alternating((1..=14).map(|k| (2 * k - 1, 2)))),
            ),
            // DLMF 5.11.1 and 5.11.2.
            "lgamma" | "tgamma" => {
                let rest = "(1/12 - z * (1/360 - z * (1/1260 - z * (1/1680 - z * y / 1188)))) / x";
                ("lgamma(1 + x)", [0.0, 16.0, 16.0], format!("(x + 0.5) * log(x) - x + log(2 * pi) / 2 + {rest}"))
            }
            "digamma" => {
                let rest = "z * (1/12 - z * (1/120 - z * (1/252 - z * (1/240 - z * y / 132))))";
                ("digamma(1 + x)", [0.0, 16.0, 16.0], format!("log(x) + 0.5 / x - {rest}"))
            }
            _ => return None,
        };
        let formula = match name {
            "erfc" => "x < 0 ? 2 - exp(-x^2) * y : exp(-x^2) * y",
            "erfcx" => "x < 0 ? 2 * exp(x^2) - y : y",
            "lgamma" => "x > 0 ? y - log(x) : -y - log(fabs(sinpi(x)) / pi)",
            "tgamma" => "x > 0 ? exp(y) / x : x < 0 && floor(x) == x ? nan : pi / (sinpi(x) * exp(y))",
            "digamma" => "x > 0 ? y - 1 / x : x < 0 && floor(x) == x ? nan : y - pi * cospi(x) / sinpi(x)",
            _ => "copysign(y, x)",
        };
        // erfcx is a Laplace transform of a positive function, and so completely monotone.
        let steepest = if function == "erfcx(x)" { Steepest::InFirstCell } else { Steepest::Anywhere };
        Some(Self { function: function.into(), cells, steepest, beyond, formula })
    }

    /// J or Y of an order up to 8. No derivative of J exceeds 1 (DLMF 10.9.2). Beyond the table is Hankel's expansion
    /// (DLMF 10.17.3, 10.17.4 and 10.17(iii)), with six terms in each of its sums.
    pub fn bessel(kind: Kind, n: u32) -> Option<Self> {
        let (n, is_j) = (n as i32, kind == Kind::J);
        (kind != Kind::I && n <= 8).then_some(())?;
        let step = |k: i32| 4 * n * n - (2 * k - 1) * (2 * k - 1);
        let sum =
            |first: i32| alternating((0..6).map(|j| first + 2 * j).map(|k| (step(k) * step(k + 1), 64 * k * (k + 1))));
        let angle = format!("x - {} * pi / 4", 2 * n + if is_j { 1 } else { 3 });
        let beyond =
            format!("sqrt(2 / pi / x) * ({} * cos({angle}) - {} / 8 / x * {} * sin({angle}))", sum(1), step(1), sum(2));
        let (function, cells, formula) = match (is_j, n % 2) {
            (true, 0) => ("jn", [0.0, 32.0, 4.0], "y"),
            (true, _) => ("jn", [0.0, 32.0, 4.0], "copysign(1, x) * y"),
            (false, _) => ("yn", [2.0, 32.0, 16.0], "x < 0 ? nan : y"),
        };
        let steepest = if is_j { Steepest::AtMostOne } else { Steepest::Anywhere };
        Some(Self { function: format!("{function}({n}, x)"), cells, steepest, beyond, formula })
    }

    pub fn grid(&self) -> Grid<'_> {
        let [first, last, density] = self.cells;
        Grid { function: &self.function, first, last, density, steepest: self.steepest }
    }
}

const fn grid(function: &'static str, first: f64, last: f64) -> Grid<'static> {
    Grid { function, first, last, density: 32.0, steepest: Steepest::Anywhere }
}

/// Beyond this exponent, a power of two is not used.
const MAX_SHIFT: f64 = 1000.0;
/// Below this argument, and with a radius under 1/128 of it, the exponential is below exp(-684) < [`TINY`].
const UNDERFLOW: f64 = -690.0;
const TINY: f64 = pow2(-980);

impl<'a> Ball<'a> {
    /// An integer `k` times log(2).
    fn logs_of_two(k: Real<'a>) -> Self {
        let log_two = Expr::from(2.0).call(&LOG).constant(crate::enclosure::PRECISION).expect("it is finite");
        Self::exact(k).times_inexact(Self::around(k.tape, &log_two))
    }

    fn power_of_two(k: Real<'a>) -> Self {
        Self::exact((k + 1023.0).power()).provided(k.abs().at_most(MAX_SHIFT))
    }

    /// 2^k and expm1(x - k log(2)), for whichever integer k the steps find.
    fn exp_parts(self) -> (Self, Self) {
        let k = (self.v * LOG2_E).rint();
        (Self::power_of_two(k), grid("expm1(x)", -0.375, 0.375).at(self - Self::logs_of_two(k)))
    }

    /// `value`, but `limit` where the exponential of this ball is [`TINY`].
    fn unless_underflow(self, limit: f64, value: Self) -> Self {
        let is_tiny = self.v.below(UNDERFLOW) * self.radius.below(self.v * (-1.0 / 128.0));
        Self { nan: self.nan, ..Self::number(self.v.tape, limit, TINY).or_else(is_tiny, value) }
    }

    pub fn exp(self) -> Self {
        let (scale, rest) = self.exp_parts();
        self.unless_underflow(0.0, (rest + self.lift(1.0)).times_inexact(scale))
    }

    pub fn expm1(self) -> Self {
        let (scale, rest) = self.exp_parts();
        self.unless_underflow(-1.0, rest.times_inexact(scale) + (scale - self.lift(1.0)))
    }

    /// k log(2) + log1p(x / 2^k - 1), where `less_one` is x - 1, which may be known better than x is. The table takes
    /// only a ball that is near its cells, and so shows that x is positive.
    pub fn log(self, less_one: Self) -> Self {
        let k = (self.v * SQRT_2).field() - 1023.0;
        let rest = less_one.or_else(k.equals(0.0), self * Self::power_of_two(-k) - self.lift(1.0));
        (Self::logs_of_two(k) + grid("log1p(x)", -0.3125, 0.4375).at(rest)).nan_where(self.is_within(-self.v))
    }

    /// sinpi or cospi. At a multiple of 1/2 they are exact: the rounded value, or a zero with the sign of `zero`.
    pub fn circular(self, function: &'static str, zero: Self) -> Self {
        let angle = Self { v: wrapped(self.v), ..self };
        let value = grid(function, -1.0, 1.0).at(angle);
        if !self.may_be_exact {
            return value;
        }
        let (is_special, whole) = (self.is_exact() * (angle.v * 2.0).rint().equals(angle.v * 2.0), value.v.rint());
        let special = Self::exact(whole).or_else(whole.abs(), self.lift(0.0).copysign(zero));
        Self { nan: self.nan, ..special.or_else(is_special * value.is_within(value.v.tape.number(0.5)), value) }
    }
}
