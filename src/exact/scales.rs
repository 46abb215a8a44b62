//! A formula as a sum of terms w |x|^p g exp(E), over a range of x. What would overflow is then an exponent, and what
//! would cancel is gone: log(sinh(x)) becomes x - log(2) plus a small rest, and x + sqrt(x^2 + 1) starts with 1/(2|x|).
//!
//! Every step is an identity of real numbers, or Taylor's theorem with its remainder as an interval. So each part of
//! the formula must be finite throughout the range, and a zero loses its sign. Which term counts as the leading one
//! decides only how good the result is.

use std::cell::Cell;

use super::primitive::binary::POW;
use super::primitive::elementary::{EXP, LOG, LOG1P};
use super::{Expansion, Expr, Interval, Op, Parity, Value, parse};
use crate::float::pow2;

/// The magnitude from which an argument is large.
const LARGE: f64 = 8.0;
/// What functions are for a large x > 0, and for x < 0 unless they have a parity.
const FAR_FORMS: [(&str, &str, &str); 16] = [
    ("exp2", "exp(x * log(2))", "exp(x * log(2))"),
    ("exp10", "exp(x * log(10))", "exp(x * log(10))"),
    ("expm1", "exp(x) - 1", "exp(x) - 1"),
    ("exp2m1", "exp2(x) - 1", "exp2(x) - 1"),
    ("exp10m1", "exp10(x) - 1", "exp10(x) - 1"),
    ("log1p", "log(1 + x)", "nan"),
    ("log2p1", "log2(1 + x)", "nan"),
    ("log10p1", "log10(1 + x)", "nan"),
    ("sinh", "(exp(x) - exp(-x)) / 2", ""),
    ("cosh", "(exp(x) + exp(-x)) / 2", ""),
    ("tanh", "1 - 2 / (exp(2 * x) + 1)", ""),
    ("asinh", "log(x + sqrt(x^2 + 1))", ""),
    ("acosh", "log(x + sqrt(x^2 - 1))", "nan"),
    ("atan", "pi / 2 - atan(1 / x)", ""),
    ("erf", "1 - erfc(x)", ""),
    ("erfc", "erfcx(x) * exp(-x^2)", "2 - erfc(-x)"),
];
/// What functions are where |x| is within 1/8 of 1, at which they have no series.
const EDGE_FORMS: [(&str, &str); 5] = [
    ("atanh", "(log(1 + x) - log(1 - x)) / 2"),
    ("log1p", "log(1 + x)"),
    ("erfinv", "erfcinv(1 - x)"),
    ("acos", "2 * atan(sqrt((1 - x) / (1 + x)))"),
    ("acosh", "2 * asinh(sqrt((x - 1) / 2))"),
];
/// The functions whose argument is written term by term, so that each can be reduced by itself.
const PERIODIC: [&str; 6] = ["sin", "cos", "tan", "sinpi", "cospi", "tanpi"];
/// What other functions are everywhere.
const FORMS: [(&str, &str); 4] =
    [("sqrt", "x^0.5"), ("rsqrt", "x^-0.5"), ("log2", "log(x) / log(2)"), ("log10", "log(x) / log(10)")];

/// How small an offset must be for Taylor's theorem, and the order that leaves some 60 bits where the first terms
/// cancel. The powers of a plain offset cost little, and those of any other repeat its factor.
const PLAIN_ORDERS: &[(f64, usize)] = &[(FAINT, 3), (pow2(-64), 4), (pow2(-20), 7), (pow2(-6), 12)];
const OTHER_ORDERS: &[(f64, usize)] = &[(pow2(-64), 3), (pow2(-20), 5)];

/// A rest below this, beside its lead, is kept only as its range.
const FAINT: f64 = pow2(-160);

/// A product of sums with more terms than this is not multiplied out in full.
const MAX_PRODUCT: usize = 24;
/// The most parts that are looked at, and that the result may have.
const MAX_NODES: usize = 600;
/// The most terms in a sum, and in all the sums whose ranges are found. Beyond either, the attempt is given up.
const MAX_TERMS: usize = 64;
const MAX_RANGES: usize = 6000;
/// The precision of ranges. Only weights cancel.
const COARSE: u32 = 63;

/// `weight` |x|^`degree` `factor` exp(`exponent`).
#[derive(Clone)]
struct Term {
    weight: Interval,
    /// A multiple of 2^-10 below 2^10, so that the sum of two is exact.
    degree: f64,
    factor: Option<Factor>,
    exponent: Sum,
}

/// A finite function of x that is not taken apart, and its values.
#[derive(Clone)]
struct Factor {
    expr: Expr,
    range: Interval,
}

type Sum = Vec<Term>;

impl Term {
    fn constant(weight: Interval) -> Self {
        Self { weight, degree: 0.0, factor: None, exponent: Vec::new() }
    }

    fn is_constant(&self) -> bool {
        self.degree == 0.0 && self.factor.is_none() && self.exponent.is_empty()
    }

    /// Whether the two differ in their weights alone.
    fn is_like(&self, other: &Self) -> bool {
        self.degree == other.degree
            && self.factor.as_ref().map(|factor| &factor.expr) == other.factor.as_ref().map(|factor| &factor.expr)
            && add(self.exponent.clone(), negated(other.exponent.clone())).is_empty()
    }

    fn times(&self, other: &Self) -> Self {
        let factor = match (&self.factor, &other.factor) {
            (Some(a), Some(b)) => Some(Factor { expr: a.expr.clone() * b.expr.clone(), range: &a.range * &b.range }),
            (a, b) => a.clone().or(b.clone()),
        };
        let exponent = add(self.exponent.clone(), other.exponent.clone());
        Self { weight: &self.weight * &other.weight, degree: self.degree + other.degree, factor, exponent }
    }

    /// The power `p`, if it is finite and has a degree.
    fn raised(&self, p: &Interval) -> Option<Self> {
        if p.point().is_some_and(|p| *p == 1) {
            return Some(self.clone());
        }
        let raise =
            |base: &Interval| POW.value(&base.clone().into(), &p.clone().into(), base.precision()).into_interval();
        let degree = if self.degree == 0.0 { 0.0 } else { p.times(self.degree).point()?.to_f64() };
        let is_exact = p.times(self.degree).distance_up(degree) == 0.0;
        (is_exact && degree.abs() < 1024.0 && (degree * 1024.0).fract() == 0.0).then_some(())?;
        let factor = match &self.factor {
            Some(Factor { expr, range }) => {
                Some(Factor { expr: expr.clone().call2(&POW, number(p)), range: raise(range)? })
            }
            None => None,
        };
        Some(Self {
            weight: raise(&self.weight)?,
            degree,
            factor,
            exponent: scaled(&self.exponent, &Self::constant(p.clone())),
        })
    }

    /// |x|^`degree` exp(`exponent`), or its reciprocal for a `sign` of -1.
    fn scale(&self, sign: f64) -> Self {
        let exponent = if sign < 0.0 { negated(self.exponent.clone()) } else { self.exponent.clone() };
        Self { weight: self.weight.lift(1.0), degree: sign * self.degree, factor: None, exponent }
    }

    /// The term over its scale.
    fn unscaled(&self) -> Self {
        Self { factor: self.factor.clone(), ..Self::constant(self.weight.clone()) }
    }
}

fn add(mut sum: Sum, other: Sum) -> Sum {
    for term in other {
        match sum.iter_mut().find(|known| known.is_like(&term)) {
            Some(known) => known.weight = &known.weight + &term.weight,
            None => sum.push(term),
        }
    }
    sum.retain(|term| !term.weight.is_zero());
    sum
}

fn negated(sum: Sum) -> Sum {
    sum.into_iter().map(|term| Term { weight: -&term.weight, ..term }).collect()
}

fn scaled(sum: &[Term], factor: &Term) -> Sum {
    sum.iter().map(|term| term.times(factor)).filter(|term| !term.weight.is_zero()).collect()
}

fn is_faint(rest: &Interval, lead: &Interval) -> bool {
    rest.magnitude_up() < FAINT * lead.abs().lower()
}

fn number(value: &Interval) -> Expr {
    value.point().map_or_else(|| value.clone().into(), |point| point.clone().into())
}

/// An expression that equals `expr` for every member of `x`, which has one sign, but for the sign of a zero, which it
/// leaves unknown. There is none unless `expr` has a large exponential, a small offset or terms that cancel.
pub fn rescale(expr: &Expr, x: &Interval) -> Option<Expr> {
    let (smooth, _) = expr.specialise(&[(Expr::X, Value::Within(x.clone()))], x.precision());
    smooth.fits_in(MAX_NODES).then(|| rescale_parts(&smooth, x))?.filter(|expr| expr.fits_in(MAX_NODES))
}

/// The whole if it is finite, and else those of its parts that are.
fn rescale_parts(expr: &Expr, x: &Interval) -> Option<Expr> {
    let (sign, size) = (x.sign()?, x.abs().with_precision(COARSE));
    let scales = Scales { x, sign, size, rewrites: 0.into(), visits: 0.into(), ranges: 0.into() };
    if let Some(sum) = scales.sum(expr) {
        return (scales.rewrites.get() > 0).then(|| scales.written(&sum))?;
    }
    let mut has_changed = false;
    let parts = expr
        .map_children(|part| rescale_parts(part, x).inspect(|_| has_changed = true).unwrap_or_else(|| part.clone()));
    has_changed.then_some(parts)
}

struct Scales<'a> {
    x: &'a Interval,
    sign: f64,
    /// The values of |x|.
    size: Interval,
    /// How many exponentials, Taylor polynomials and cancellations there were so far.
    rewrites: Cell<usize>,
    visits: Cell<usize>,
    ranges: Cell<usize>,
}

impl Scales<'_> {
    fn constant(&self, weight: Interval) -> Sum {
        add(Vec::new(), vec![Term::constant(weight)])
    }

    fn one(&self) -> Term {
        Term::constant(self.x.lift(1.0))
    }

    fn note_rewrite(&self) {
        self.rewrites.set(self.rewrites.get() + 1);
    }

    fn magnitude(&self) -> Expr {
        if self.sign > 0.0 { Expr::X } else { -Expr::X }
    }

    fn sum(&self, expr: &Expr) -> Option<Sum> {
        (self.visits.replace(self.visits.get() + 1) < MAX_NODES).then_some(())?;
        let by_form = |form: &str, argument: Expr| self.sum(&parse(form, 1).ok()?.substitute(&[argument]));
        match expr {
            Expr::Var(_) => Some(vec![Term { degree: 1.0, ..Term::constant(self.x.lift(self.sign)) }]),
            Expr::Number(_) | Expr::Pi | Expr::Within(_) => Some(self.constant(expr.constant(self.x.precision())?)),
            Expr::Neg(a) => self.sum(a).map(negated),
            Expr::Arith(op @ (Op::Add | Op::Sub), a, b) => {
                let (a, b) = (self.sum(a)?, self.sum(b)?);
                let (terms, sum) = (a.len() + b.len(), add(a, if *op == Op::Sub { negated(b) } else { b }));
                if sum.len() + 2 <= terms {
                    self.note_rewrite();
                }
                Some(sum)
            }
            Expr::Arith(Op::Mul, a, b) => self.product(self.sum(a)?, self.sum(b)?),
            Expr::Arith(Op::Div, a, b) => self.product(self.sum(a)?, self.power(b, &self.x.lift(-1.0))?),
            Expr::Binary(function, a, b) if function.name == POW.name => match b.constant(self.x.precision()) {
                Some(p) => self.power(a, &p),
                None => self.sum(&(Expr::clone(b) * Expr::clone(a).call(&LOG)).call(&EXP)),
            },
            Expr::Binary(function, n, a) if n.arity() == 0 => {
                self.applied(&Expr::clone(n).call2(function, Expr::X), self.argument(a)?)
            }
            Expr::Binary(..) | Expr::Select(..) => {
                self.whole(expr.clone(), expr.eval(&[Value::Within(self.x.with_precision(COARSE))], COARSE))
            }
            Expr::Unary(function, a) => {
                if let Some((_, form)) = FORMS.iter().find(|(name, _)| *name == function.name) {
                    return by_form(form, Expr::clone(a));
                }
                let argument = self.argument(a)?;
                let (range, a) = (self.range(&argument.0)?, Expr::clone(a));
                let is_edge = range.abs().is_within(0.875, 1.125);
                let is_large = range.abs().is_within(LARGE, f64::INFINITY);
                if let Some(branch) = function.branch_for(&Value::Within(range.clone())) {
                    return self.sum(&branch.substitute(&[a]));
                } else if let Some((_, above, below)) =
                    FAR_FORMS.iter().find(|form| is_large && form.0 == function.name)
                {
                    return match function.parity {
                        _ if range.is_above(0.0) => by_form(above, a),
                        Some(Parity::Odd) => by_form(above, -a).map(negated),
                        Some(Parity::Even) => by_form(above, -a),
                        None => by_form(below, a),
                    };
                } else if let Some((_, form)) = EDGE_FORMS.iter().find(|form| is_edge && form.0 == function.name) {
                    return by_form(form, a);
                } else if is_large && function.name == EXP.name {
                    self.note_rewrite();
                    return self.exponential(argument.0);
                }
                let logarithm = (function.name == LOG.name).then(|| self.logarithm(&argument.0)).flatten();
                logarithm.or_else(|| self.applied(&Expr::X.call(function), argument))
            }
        }
    }

    /// The sum of an argument, and the argument itself if nothing in it was rewritten: it may then be exact as it is.
    fn argument<'e>(&self, expr: &'e Expr) -> Option<(Sum, Option<&'e Expr>)> {
        let (before, sum) = (self.rewrites.get(), self.sum(expr)?);
        Some((sum, (self.rewrites.get() == before).then_some(expr)))
    }

    fn whole(&self, expr: Expr, value: Value) -> Option<Sum> {
        Some(vec![Term { factor: Some(Factor { expr, range: value.into_interval()? }), ..self.one() }])
    }

    fn product(&self, mut a: Sum, mut b: Sum) -> Option<Sum> {
        if a.len() > 1 && b.len() > 1 && a.len() * b.len() > MAX_PRODUCT {
            (a, b) = (self.shortened(a)?, self.shortened(b)?);
        }
        let product = b.iter().fold(Vec::new(), |sum, term| add(sum, scaled(&a, term)));
        (product.len() <= MAX_TERMS && product.iter().all(|term| term.degree.abs() < 1024.0)).then_some(product)
    }

    /// The two leading terms, and the rest as one.
    fn shortened(&self, mut sum: Sum) -> Option<Sum> {
        if sum.len() <= 3 {
            return Some(sum);
        }
        Some(vec![self.take_lead(&mut sum)?, self.take_lead(&mut sum)?, self.collapsed(sum)?])
    }

    fn power(&self, base: &Expr, p: &Interval) -> Option<Sum> {
        let (argument, function) = (self.argument(base)?, Expr::X.call2(&POW, number(p)));
        if let Some(count) = (1..=4).find(|&count| p.point().is_some_and(|p| *p == count)) {
            return (1..count).try_fold(argument.0.clone(), |product, _| self.product(product, argument.0.clone()));
        }
        let factored = || {
            let (lead, rest) = self.factored(&argument.0)?;
            Some(scaled(&self.applied(&function, (add(vec![self.one()], rest), None))?, &lead.raised(p)?))
        };
        factored().or_else(|| self.applied(&function, argument))
    }

    /// The terms that are themselves tiny stay out of the exponent.
    fn exponential(&self, sum: Sum) -> Option<Sum> {
        let is_small =
            |term: &Term| self.range(std::slice::from_ref(term)).is_some_and(|range| range.magnitude_up() < pow2(-21));
        let (small, exponent): (Sum, Sum) = sum.into_iter().partition(is_small);
        Some(scaled(&self.applied(&Expr::X.call(&EXP), (small, None))?, &Term { exponent, ..self.one() }))
    }

    fn logarithm(&self, sum: &Sum) -> Option<Sum> {
        let (Term { weight, degree, factor, exponent }, rest) = self.factored(sum)?;
        let mut terms = add(self.constant(LOG.on(&weight)?), exponent);
        let of_size = self.whole(self.magnitude().call(&LOG), LOG.on(&self.size).into())?;
        terms = add(terms, scaled(&of_size, &Term::constant(self.x.lift(degree))));
        if let Some(Factor { expr, range }) = factor {
            terms = add(terms, self.whole(expr.call(&LOG), LOG.on(&range).into())?);
        }
        Some(add(terms, self.applied(&Expr::X.call(&LOG1P), (rest, None))?))
    }

    /// The sum as lead (1 + rest), if the rest is below 1/2 or the lead an exponential. Its factor is positive.
    fn factored(&self, sum: &Sum) -> Option<(Term, Sum)> {
        let mut rest = sum.clone();
        let mut lead = self.take_lead(&mut rest)?;
        if let Some(Factor { expr, range }) = lead.factor.take_if(|factor| factor.range.is_below(0.0)) {
            lead = Term { weight: -&lead.weight, factor: Some(Factor { expr: -expr, range: -range }), ..lead };
        }
        let inverse = lead.raised(&self.x.lift(-1.0))?;
        let rest = scaled(&rest, &inverse);
        (!lead.exponent.is_empty() || self.range(&rest)?.is_within(-0.5, 0.5)).then_some((lead, rest))
    }

    /// `function`, an expression in x, of an argument: by Taylor's theorem if that is near a constant.
    fn applied(&self, function: &Expr, (sum, original): (Sum, Option<&Expr>)) -> Option<Sum> {
        let (constants, offset): (Sum, Sum) = sum.iter().cloned().partition(Term::is_constant);
        let centre = constants.iter().fold(self.x.lift(0.0), |centre, term| &centre + &term.weight);
        if offset.is_empty() {
            return Some(self.constant(function.eval(&[centre.into()], self.x.precision()).into_interval()?));
        }
        self.taylor(function, &centre, offset).or_else(|| {
            let is_periodic = matches!(function, Expr::Unary(function, _) if PERIODIC.contains(&function.name));
            let argument = match original {
                Some(original) => original.clone(),
                None if is_periodic && self.range(&sum)?.sign().is_some() => {
                    let terms: Vec<Expr> =
                        sum.iter().map(|term| self.product_of(term.clone())).collect::<Option<_>>()?;
                    terms.into_iter().reduce(|a, b| a + b)?
                }
                None => self.written(&sum)?,
            };
            self.whole(function.substitute(&[argument]), function.eval(&[self.range(&sum)?.into()], COARSE))
        })
    }

    fn taylor(&self, function: &Expr, centre: &Interval, offset: Sum) -> Option<Sum> {
        let (range, offset) = (self.range(&offset)?, self.without_faint(offset)?);
        let is_plain = matches!(&offset[..], [term] if term.factor.is_none());
        let orders = if is_plain { PLAIN_ORDERS } else { OTHER_ORDERS };
        let (reach, order) = orders.iter().copied().find(|&(reach, _)| range.is_within(-reach, reach))?;
        let around = centre + &Interval::between(COARSE, -reach, reach);
        let (smooth, _) = function.specialise(&[(Expr::X, Value::Within(around.clone()))], around.precision());
        let Expansion { at, over } = smooth.expand(&Expansion::variable(centre, &around, &centre.lift(1.0), order))?;
        (at.order() == order).then_some(())?;
        let (offset, mut sum) = (self.collapsed(offset)?, self.constant(at.term(0)));
        for k in 1..=order {
            let coefficient = Term::constant(if k < order { at.term(k) } else { over.term(k) });
            sum = add(sum, vec![offset.raised(&centre.lift(k as f64))?.times(&coefficient)]);
        }
        self.note_rewrite();
        Some(sum)
    }

    fn range(&self, sum: &[Term]) -> Option<Interval> {
        (self.ranges.replace(self.ranges.get() + sum.len()) < MAX_RANGES).then_some(())?;
        sum.iter().try_fold(self.size.lift(0.0), |total, term| {
            let power =
                POW.value(&self.size.clone().into(), &Value::of(COARSE, term.degree), COARSE).into_interval()?;
            let mut range = &term.weight.with_precision(COARSE) * &power;
            if let Some(factor) = &term.factor {
                range = &range * &factor.range;
            }
            if !term.exponent.is_empty() {
                range = &range * &EXP.on(&self.range(&term.exponent)?)?;
            }
            Some(&total + &range)
        })
    }

    /// Removes the term that may be the largest.
    fn take_lead(&self, sum: &mut Sum) -> Option<Term> {
        let size = |term: Term| Some(self.range(&[term])?.abs().hi.value);
        let mut lead = 0;
        for index in 1..sum.len() {
            if size(sum[index].times(&sum[lead].scale(-1.0)))? > size(sum[lead].unscaled())? {
                lead = index;
            }
        }
        (lead < sum.len()).then(|| sum.remove(lead))
    }

    /// The sum with a faint rest as a part of the weight of its lead, where that has no factor.
    fn without_faint(&self, sum: Sum) -> Option<Sum> {
        let mut rest = sum.clone();
        let lead = self.take_lead(&mut rest)?;
        let tail = self.range(&scaled(&rest, &lead.scale(-1.0)))?;
        let is_plain = lead.factor.is_none() && is_faint(&tail, &lead.weight);
        Some(if is_plain { vec![Term { weight: &lead.weight + &tail, ..lead }] } else { sum })
    }

    /// The sum as one term, with the scale of its lead.
    fn collapsed(&self, mut sum: Sum) -> Option<Term> {
        let lead = self.take_lead(&mut sum)?;
        if sum.is_empty() {
            return Some(lead);
        }
        let rest = self.collapsed(scaled(&sum, &lead.scale(-1.0)))?;
        let (head, tail) = (self.range(&[lead.unscaled()])?, self.range(std::slice::from_ref(&rest))?);
        let range = &head + &tail;
        let rest = if is_faint(&tail, &head) { tail.into() } else { self.product_of(rest)? };
        let expr = self.product_of(lead.unscaled())? + rest;
        Some(Term { factor: Some(Factor { expr, range }), ..lead.scale(1.0) })
    }

    /// The exponential comes last, where a pointwise program looks for it.
    fn product_of(&self, Term { weight, degree, factor, exponent }: Term) -> Option<Expr> {
        let power = |degree: f64| if degree == 1.0 { self.magnitude() } else { self.magnitude().call2(&POW, degree) };
        let times = |a: Expr, b: Expr| if a.is_number(1.0) { b } else { a * b };
        let mut expr = factor.into_iter().fold(number(&weight), |weight, factor| times(weight, factor.expr));
        if degree != 0.0 {
            expr = if degree > 0.0 { times(expr, power(degree)) } else { expr / power(-degree) };
        }
        Some(if exponent.is_empty() {
            expr
        } else {
            times(expr, self.product_of(self.collapsed(exponent)?)?.call(&EXP))
        })
    }

    /// The sum as an expression. Where it may be zero, an added zero of unknown sign hides the sign that it has.
    fn written(&self, sum: &Sum) -> Option<Expr> {
        let zero = Expr::from(self.size.lift(0.0));
        if sum.is_empty() {
            return Some(zero);
        }
        let mut term = self.collapsed(sum.clone())?;
        let range = self.range(&[term.unscaled()])?;
        if range.sign().is_none() {
            let expr = self.product_of(term.unscaled())? + zero;
            term = Term { factor: Some(Factor { expr, range }), ..term.scale(1.0) };
        }
        self.product_of(term)
    }
}
