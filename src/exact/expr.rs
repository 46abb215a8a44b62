//! Expressions over the primitives, and their evaluation: to a value, to a smooth branch, to a series.

use std::borrow::Cow;
use std::ops;
use std::sync::Arc;

use rug::Float;

use super::primitive::{Binary, Unary};
use super::value::copy;
use super::{Expansion, Interval, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
}

/// How f(-x) follows from f(x), signed zeros included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    Even,
    Odd,
}

/// A formula in exact arithmetic.
#[derive(Clone, Debug)]
pub enum Expr {
    /// The argument with this index.
    Var(usize),
    Number(Arc<Float>),
    Pi,
    /// Some member of the interval, which may be another for each input. Whatever is proved with it holds for each
    /// member, and so for each input.
    Within(Arc<Interval>),
    Neg(Arc<Expr>),
    Arith(Op, Arc<Expr>, Arc<Expr>),
    Unary(&'static Unary, Arc<Expr>),
    Binary(&'static Binary, Arc<Expr>, Arc<Expr>),
    /// C's `c ? a : b`: the last if the first is zero, and else the second. The other has no effect.
    Select(Arc<Expr>, Arc<Expr>, Arc<Expr>),
}

impl Expr {
    pub const X: Self = Self::Var(0);
    pub const Y: Self = Self::Var(1);

    pub fn call(self, function: &'static Unary) -> Self {
        Self::Unary(function, self.into())
    }

    pub fn call2(self, function: &'static Binary, second: impl Into<Self>) -> Self {
        Self::Binary(function, self.into(), second.into().into())
    }

    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        Self::Select(self.into(), if_true.into(), if_false.into())
    }

    /// The sum or difference of two terms, each zero if absent.
    pub fn combine(op: Op, a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self::Arith(op, a.into(), b.into())),
            (None, Some(b)) if op == Op::Sub => Some(-b),
            (a, b) => a.or(b),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let children = match self {
            Self::Var(_) | Self::Number(_) | Self::Pi | Self::Within(_) => [None; 3],
            Self::Neg(a) | Self::Unary(_, a) => [Some(&**a), None, None],
            Self::Arith(_, a, b) | Self::Binary(_, a, b) => [Some(&**a), Some(&**b), None],
            Self::Select(condition, a, b) => [Some(&**condition), Some(&**a), Some(&**b)],
        };
        children.into_iter().flatten()
    }

    /// Whether it has at most so many nodes, where a shared part counts each time that it is used.
    pub fn fits_in(&self, nodes: usize) -> bool {
        fn room_after(expr: &Expr, room: usize) -> Option<usize> {
            expr.children().try_fold(room.checked_sub(1)?, |room, child| room_after(child, room))
        }
        room_after(self, nodes).is_some()
    }

    /// The same node over other children.
    pub fn map_children(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Var(_) | Self::Number(_) | Self::Pi | Self::Within(_) => self.clone(),
            Self::Neg(a) => -change(a),
            Self::Arith(op, a, b) => Self::Arith(*op, change(a).into(), change(b).into()),
            Self::Unary(function, a) => change(a).call(function),
            Self::Binary(function, a, b) => change(a).call2(function, change(b)),
            Self::Select(condition, a, b) => change(condition).select(change(a), change(b)),
        }
    }

    pub fn substitute(&self, arguments: &[Self]) -> Self {
        match self {
            Self::Var(index) => arguments[*index].clone(),
            _ => self.map_children(|child| child.substitute(arguments)),
        }
    }

    /// One more than the largest index of a variable: zero for a constant.
    pub fn arity(&self) -> usize {
        match self {
            Self::Var(index) => index + 1,
            _ => self.children().map(Self::arity).max().unwrap_or(0),
        }
    }

    pub fn number(&self) -> Option<&Float> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn is_number(&self, value: f64) -> bool {
        self.number().is_some_and(|number| *number == value)
    }

    /// The argument, if this is a call of `function`.
    pub fn argument_of(&self, function: &Unary) -> Option<&Self> {
        match self {
            Self::Unary(called, argument) if called.name == function.name => Some(argument),
            _ => None,
        }
    }

    /// The symmetry in x. A sum of odd terms has none, since x - x is +0 for both signs.
    pub fn parity(&self) -> Option<Parity> {
        use Parity::{Even, Odd};
        match self {
            Self::Var(_) => Some(Odd),
            Self::Number(_) | Self::Pi => Some(Even),
            Self::Within(_) => None,
            Self::Neg(a) => a.parity(),
            Self::Unary(function, a) => match a.parity()? {
                Even => Some(Even),
                Odd => function.parity,
            },
            Self::Arith(Op::Mul | Op::Div, a, b) => Some(if a.parity()? == b.parity()? { Even } else { Odd }),
            Self::Arith(_, a, b) => (a.parity()? == Even && b.parity()? == Even).then_some(Even),
            Self::Binary(function, a, b) => match (a.parity()?, b.parity()?) {
                (Even, Even) => Some(Even),
                (Even, Odd) => (function.parity)(a.number()?),
                (Odd, _) => None,
            },
            Self::Select(condition, a, b) => {
                a.parity().filter(|&parity| condition.parity() == Some(Even) && b.parity() == Some(parity))
            }
        }
    }

    /// The value where the variables have these values. `precision` is theirs, and at least 53.
    pub fn eval(&self, variables: &[Value], precision: u32) -> Value {
        let eval = |child: &Self| match child {
            Self::Var(index) => Cow::Borrowed(&variables[*index]),
            _ => Cow::Owned(child.eval(variables, precision)),
        };
        match self {
            Self::Var(index) => variables[*index].clone(),
            Self::Number(number) if number.is_nan() => {
                Value::float(precision, f32::NAN.copysign(if number.is_sign_negative() { -1.0 } else { 1.0 }))
            }
            Self::Number(number) => Value::of(precision, &**number),
            Self::Pi => Interval::pi(precision).into(),
            Self::Within(interval) => interval.with_precision(precision).into(),
            Self::Neg(a) => eval(a).into_owned().negated(),
            Self::Arith(op, a, b) => eval(a).apply(*op, &eval(b)),
            Self::Unary(function, a) => function.value(&eval(a)),
            Self::Binary(function, a, b) => function.value(&eval(a), &eval(b), precision),
            Self::Select(condition, a, b) => match eval(condition).truth() {
                Some(holds) => eval(if holds { a } else { b }).into_owned(),
                None => eval(a).or(&eval(b)),
            },
        }
    }

    /// The interval of a finite constant.
    pub fn constant(&self, precision: u32) -> Option<Interval> {
        (self.arity() == 0).then(|| self.eval(&[], precision).into_interval())?
    }

    /// An expression that equals this one wherever the variables have their given values, and its value there.
    /// Each variable comes with the expression to put in its place. Parts that are constant there become numbers,
    /// and each piecewise primitive becomes the smooth branch that applies, if one does. A branch may give a zero the
    /// other sign.
    pub fn specialise(&self, variables: &[(Self, Value)], precision: u32) -> (Self, Value) {
        self.specialise_if(variables, precision, &|_| true)
    }

    /// The same with the signs of zeros: it takes no branch that may pass through zero.
    pub fn specialise_exactly(&self, variables: &[(Self, Value)], precision: u32) -> (Self, Value) {
        self.specialise_if(variables, precision, &|value| value.truth().is_some())
    }

    /// It takes only a branch whose value `is_taken`.
    fn specialise_if(
        &self,
        variables: &[(Self, Value)],
        precision: u32,
        is_taken: &dyn Fn(&Value) -> bool,
    ) -> (Self, Value) {
        let within = |child: &Self| child.specialise_if(variables, precision, is_taken);
        let by_branch = |branch: Option<Self>, arguments: &[(Self, Value)]| {
            Some(branch?.specialise_if(arguments, precision, is_taken)).filter(|(_, value)| is_taken(value))
        };
        let (expr, value) = match self {
            Self::Var(index) => variables[*index].clone(),
            Self::Number(_) | Self::Pi | Self::Within(_) => (self.clone(), self.eval(&[], precision)),
            Self::Neg(a) => {
                let (a, value) = within(a);
                (-a, value.negated())
            }
            Self::Arith(op, a, b) => {
                let ((a, p), (b, q)) = (within(a), within(b));
                (Self::Arith(*op, a.into(), b.into()), p.apply(*op, &q))
            }
            Self::Unary(function, a) => {
                let arguments = [within(a)];
                let [(a, p)] = &arguments;
                by_branch(function.branch_for(p), &arguments)
                    .unwrap_or_else(|| (a.clone().call(function), function.value(p)))
            }
            Self::Binary(function, a, b) => {
                let arguments = [within(a), within(b)];
                let [(a, p), (b, q)] = &arguments;
                by_branch(function.branch_for(p, q), &arguments)
                    .unwrap_or_else(|| (a.clone().call2(function, b.clone()), function.value(p, q, precision)))
            }
            Self::Select(condition, a, b) => {
                let (condition, value) = within(condition);
                if let Some(holds) = value.truth() {
                    return within(if holds { a } else { b });
                }
                let ((a, p), (b, q)) = (within(a), within(b));
                (condition.select(a, b), p.or(&q))
            }
        };
        match &value {
            Value::Exact(number) => (copy(number).into(), value),
            _ => (expr, value),
        }
    }

    /// The expansion of a function of x, if it is certainly finite and smooth over the range of `x`.
    pub fn expand(&self, x: &Expansion) -> Option<Expansion> {
        match self {
            Self::Var(_) => Some(x.clone()),
            _ if self.arity() == 0 => {
                let value = self.constant(x.at.value().precision())?;
                x.map(|series| Some(series.constant(value.clone())))
            }
            Self::Number(_) | Self::Pi | Self::Within(_) => unreachable!("constants have no variable"),
            Self::Select(..) => None,
            Self::Neg(a) => a.expand(x)?.map(|a| Some(-a)),
            Self::Arith(op, a, b) => {
                let (a, b) = (a.expand(x)?, b.expand(x)?);
                match op {
                    Op::Add => a.zip(&b, |a, b| Some(a + b)),
                    Op::Sub => a.zip(&b, |a, b| Some(a - b)),
                    Op::Mul => a.zip(&b, |a, b| Some(a * b)),
                    Op::Div => a.quotient(&b),
                }
            }
            Self::Unary(function, a) => a.expand(x)?.map(|a| function.expand(a)),
            Self::Binary(function, a, b) => {
                let fixed = [a.arity() == 0, b.arity() == 0];
                a.expand(x)?.zip(&b.expand(x)?, |a, b| (function.series)(a, b, fixed))
            }
        }
    }
}

/// Equality of form, not of value.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        let same_node = match (self, other) {
            (Self::Var(a), Self::Var(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b).is_eq(),
            (Self::Pi, Self::Pi) | (Self::Neg(_), Self::Neg(_)) | (Self::Select(..), Self::Select(..)) => true,
            (Self::Arith(a, ..), Self::Arith(b, ..)) => a == b,
            (Self::Unary(a, _), Self::Unary(b, _)) => a.name == b.name,
            (Self::Binary(a, ..), Self::Binary(b, ..)) => a.name == b.name,
            _ => false,
        };
        same_node && self.children().eq(other.children())
    }
}

impl From<Float> for Expr {
    fn from(number: Float) -> Self {
        Self::Number(number.into())
    }
}

impl From<f64> for Expr {
    fn from(number: f64) -> Self {
        let magnitude = Float::with_val(53, number).abs();
        if number.is_sign_negative() { -magnitude } else { magnitude }.into()
    }
}

impl From<Interval> for Expr {
    fn from(interval: Interval) -> Self {
        Self::Within(interval.into())
    }
}

impl ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Number(number) => (-copy(&number)).into(),
            other => Self::Neg(other.into()),
        }
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl<T: Into<Expr>> ops::$op<T> for Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                Expr::Arith(Op::$op, self.into(), other.into().into())
            }
        }

        impl ops::$op<Expr> for f64 {
            type Output = Expr;

            fn $method(self, other: Expr) -> Expr {
                ops::$op::$method(Expr::from(self), other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
