//! Pieces for functions with a part of period 1 or 2. At large x that part depends only on the low bits of x, so one
//! table serves every binade.

use rayon::prelude::*;

use super::{Fit, Form, PRECISION, Piece, smooth};
use crate::exact::primitive::binary::{COPYSIGN, POW};
use crate::exact::primitive::gamma::{
    DIGAMMA, LGAMMA, TGAMMA, digamma_periodic_part, digamma_smooth_part, lgamma_periodic_part, lgamma_smooth_part,
};
use crate::exact::primitive::piecewise::{CEIL, FLOOR, MODF, RINT, ROUND, TRUNC};
use crate::exact::primitive::trig::{COSPI, SINPI, TANPI};
use crate::exact::{Expr, Interval, Op, Value, precisions};
use crate::float::{Inputs, Rounding, Span, pow2, spacing_exponent};

/// How f follows from the periodic part T.
enum Shape {
    /// f = T.
    Whole,
    /// f = x + T, which is an integer and not zero.
    Integer,
    /// f = this smooth function + T.
    Sum(Expr),
    /// f = this function times T, which is 1, -1 or NaN.
    Signed(Expr),
}

/// The periodic structure of a reference, for the inputs of one sign and of magnitude `from` or more.
struct Rule {
    shape: Shape,
    periodic: Expr,
    /// The period is 2 to this power.
    period: i32,
    /// A power of two. Below it, a piece for each period costs less than a longer table.
    from: f32,
}

fn rule(expr: &Expr, negative: bool) -> Option<Rule> {
    let is = |function| expr.argument_of(function) == Some(&Expr::X);
    let rounds =
        |expr: &Expr| [&FLOOR, &CEIL, &TRUNC, &ROUND, &RINT].iter().any(|f| expr.argument_of(f) == Some(&Expr::X));
    let rule = |shape, periodic| Some(Rule { shape, periodic, period: 1, from: 2048.0 });
    match expr {
        _ if is(&MODF)
            || [&SINPI, &COSPI, &TANPI].iter().any(|f| expr.argument_of(f).is_some_and(is_whole_multiple)) =>
        {
            rule(Shape::Whole, expr.clone())
        }
        _ if rounds(expr) => rule(Shape::Integer, expr.clone() - Expr::X),
        Expr::Arith(Op::Sub, a, b) if **a == Expr::X && rounds(b) => rule(Shape::Whole, expr.clone()),
        _ if negative && is(&LGAMMA) => {
            Some(Rule { period: 0, from: 64.0, ..rule(Shape::Sum(lgamma_smooth_part()), lgamma_periodic_part())? })
        }
        _ if negative && is(&DIGAMMA) => {
            Some(Rule { period: 0, from: 64.0, ..rule(Shape::Sum(digamma_smooth_part()), digamma_periodic_part())? })
        }
        _ if negative && is(&TGAMMA) => {
            // Here |gamma(x)| = pi / (|sinpi(x)| gamma(1 - x)) < 2^12 / 2048!, and its sign is that of sinpi(x).
            let mut tiny = Interval::between(PRECISION, 0.0, pow2(-1000));
            tiny.lo.open = true;
            // The last term is NaN at the poles, and zero elsewhere.
            let sine = Expr::X.call(&SINPI);
            rule(Shape::Signed(tiny.into()), Expr::from(1.0).call2(&COPYSIGN, sine.clone()) + 0.0 / sine)
        }
        Expr::Binary(function, base, exponent) if function.name == POW.name && **exponent == Expr::X => {
            let base = base.number().filter(|base| base.is_sign_negative() && !base.is_nan())?;
            let signs = match base.is_normal() {
                true => Expr::from(-1.0).call2(&POW, Expr::X),
                false => Expr::from(1.0).call2(&COPYSIGN, expr.clone()),
            };
            rule(Shape::Signed(Expr::from(-base.clone()).call2(&POW, Expr::X)), signs)
        }
        _ => None,
    }
}

/// Whether `expr` is x times an integer other than zero.
fn is_whole_multiple(expr: &Expr) -> bool {
    let is_integer = |factor: &Expr| factor.number().is_some_and(|factor| factor.is_integer() && factor.is_normal());
    match expr {
        Expr::Arith(Op::Mul, a, b) => (is_integer(a) && **b == Expr::X) || (**a == Expr::X && is_integer(b)),
        other => *other == Expr::X,
    }
}

/// A rule and its table.
pub struct Periodic {
    rule: Rule,
    offset: u32,
    /// Entry j is for the inputs that are j 2^`exponent` above a multiple of the period, in magnitude.
    exponent: i32,
    /// T for the multiples of the period.
    first: Value,
    is_exact: bool,
    /// The largest magnitude of a finite entry.
    largest: f64,
}

impl Periodic {
    /// Appends to `tables` what the inputs of one sign need, if `expr` has a periodic part and they are many enough.
    ///
    /// An entry is T itself, or else the odd f64 beside it: within 2^-52 of T, and between the same two boundaries.
    pub fn new(expr: &Expr, negative: bool, inputs: &Inputs, tables: &mut Vec<f64>) -> Option<Self> {
        let (rule, sign) = (rule(expr, negative)?, if negative { -1.0 } else { 1.0 });
        let large: Inputs =
            inputs.within(Span::new((sign * rule.from).to_bits(), (sign * f32::MAX).to_bits())).collect();
        let exponent = spacing_exponent(large.spans().first()?.first).min(rule.period);
        let count = 1u32 << (rule.period - exponent);
        (large.count() >= u64::from(count)).then_some(())?;
        let value = |j: u32, precision| {
            let x = sign * (rule.from + j as f32 * pow2(exponent) as f32);
            rule.periodic.eval(&[Value::float(precision, x)], precision)
        };
        let entry = |j| {
            std::iter::once(PRECISION).chain(precisions().skip(1)).find_map(|precision| {
                let value = value(j, precision);
                let (lo, hi) = value.extremes()?;
                (lo.to_bits() == hi.to_bits())
                    .then(|| (lo, value.exact().is_some_and(|exact| exact.is_nan() || *exact == lo)))
            })
        };
        let entries: Vec<(f64, bool)> = (0..count).into_par_iter().map(entry).collect::<Option<_>>()?;
        let offset = tables.len() as u32;
        tables.extend(entries.iter().map(|entry| entry.0));
        let largest = entries.iter().map(|entry| entry.0.abs()).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let (first, is_exact) = (value(0, PRECISION), entries.iter().all(|entry| entry.1));
        Some(Self { rule, offset, exponent, first, is_exact, largest })
    }

    pub fn covers(&self, span: Span) -> bool {
        f32::from_bits(span.first).abs() >= self.rule.from
    }

    /// The fit over a span of the inputs, if they are large enough.
    pub fn fit(&self, span: Span, rounding: Rounding) -> Option<Fit> {
        self.covers(span).then_some(())?;
        let smooth = |expr: &Expr| smooth::fit(expr, span, None, rounding);
        let exponent = spacing_exponent(span.first);
        if exponent >= self.rule.period {
            let t = Expr::from(self.first.exact()?.clone());
            return Some(smooth(&match &self.rule.shape {
                Shape::Whole => t,
                Shape::Integer => Expr::X + t,
                Shape::Sum(base) => base.clone() + t,
                Shape::Signed(magnitude) => magnitude.clone() * t,
            }));
        }
        let table = [self.offset, (1 << (self.rule.period - exponent)) - 1, (exponent - self.exponent) as u32];
        let entry_error = if self.is_exact { 0.0 } else { pow2(-52) };
        let whole = Piece { table, ..Piece::new(span, Form::Table).with_polynomial(1, &[1.0]) };
        let with_part = |expr: &Expr, finish: &dyn Fn(Piece) -> Option<Piece>| match smooth(expr) {
            Fit::Done(part) => finish(Some(part.piece).filter(|part| part.form == Form::Polynomial)?).map(Fit::from),
            other => Some(other),
        };
        match &self.rule.shape {
            Shape::Whole => Some(whole.with_radius([0.0, entry_error, 0.0]).deciding().into()),
            Shape::Integer => self.is_exact.then(|| {
                whole.with_polynomial(0, &[f32::from_bits(span.first).into(), super::step_of(span)]).deciding().into()
            }),
            // The errors of the smooth part, whose radius is absolute but for its room; of T; and of the FMA.
            Shape::Sum(base) => with_part(base, &move |part| {
                let radius = [part.radius[0] + entry_error * self.largest, pow2(-53), 0.0];
                let piece = Piece { centre: part.centre, ..whole }.with_polynomial(0, part.polynomial(0));
                (!part.decisive).then(|| piece.with_radius(radius))
            }),
            // A change of sign is exact, and all that a piece guarantees is symmetric in it.
            Shape::Signed(magnitude) => with_part(magnitude, &move |part| {
                let Piece { centre, decisive, radius, .. } = part;
                Some(Piece { centre, decisive, radius, ..whole }.with_polynomial(1, part.polynomial(0)))
            }),
        }
    }
}
