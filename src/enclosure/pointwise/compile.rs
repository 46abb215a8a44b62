//! From an expression to the steps that enclose it. Intervals over the inputs show which parts are constant there.

use std::cell::Cell;

use super::ball::{Ball, ROOM, ROUNDING};
use super::decisive::decisive;
use super::functions::{EXPONENTIALS, FORMULAS, Tabulated};
use super::program::{Program, Real, Tape};
use super::table::{RATE_PRECISION, half_turns, reduced, wrapped};
use crate::enclosure::PRECISION;
use crate::enclosure::flat::NEGLIGIBLE;
use crate::exact::primitive::bessel::{self, Kind};
use crate::exact::primitive::binary::POW;
use crate::exact::primitive::elementary::SQRT;
use crate::exact::primitive::piecewise::FABS;
use crate::exact::primitive::{Binary, Unary};
use crate::exact::{Expr, Interval, Op, Value, parse};
use crate::float::{Dtype, pow2};

/// The most parts of expressions and formulas that are looked at. Any further one is unknown.
const MAX_VISITS: usize = 4000;
/// Up to this exponent, a power is a product.
const MAX_PRODUCT: u32 = 64;
/// Up to this many half turns, an angle is a plain product.
const SMALL_ANGLE: f64 = 16.0;
/// An interval is a constant if its relative width is below this, or its magnitude below [`TINY`].
const NARROW: f64 = pow2(-56);
const TINY: f64 = pow2(-900);
/// For a factor within 2^+-390, an exponent beyond +-400 puts the product beyond 2^+-187.
const FAR_EXPONENT: f64 = 400.0;
const FAR_FACTOR: f64 = pow2(390);

/// The program for `expr` on the members of `x`, which has one sign. [`super::Disc`] says what its results mean.
pub fn compile(expr: &Expr, x: &Interval) -> Program {
    compile_within(expr, &[Value::Within(x.clone())], None)
}

/// The same for a function of two arguments. Each has one sign, and `expr` does not name one that is exact. No radius
/// that it gives is above 2^-13 ulp of `dtype`, unless v is decisive.
pub fn compile_pair(expr: &Expr, arguments: &[Value; 2], dtype: Dtype) -> Program {
    compile_within(expr, arguments, Some(dtype))
}

fn compile_within(expr: &Expr, arguments: &[Value], sharp_in: Option<Dtype>) -> Program {
    let tape = Tape::new();
    let variable = |(place, value): (usize, &Value)| {
        let size = if place == 0 { tape.input() } else { tape.second() };
        let ball = Ball::exact(if value.sign_bit() == Some(false) { size } else { -size });
        (Expr::Var(place), Node { ball, value: value.clone() })
    };
    let compiler = Compiler { tape: &tape, x: arguments.iter().enumerate().map(variable).collect(), visits: 0.into() };
    let of = |expr: &Expr| compiler.node(expr, &compiler.x).ball;
    if let Some(results) = sharp_in.and_then(|_| decisive(&tape, expr, &|operand| of(operand).v)) {
        return tape.finish(results);
    }
    let Node { ball: f, value } = compiler.node(expr, &compiler.x);
    let is_moderate = value.interval().is_some_and(|f| f.abs().is_within(1.0 / FAR_FACTOR, FAR_FACTOR));
    // As `Piece::with_radius` does, leave room for the roundings of |v| - radius and |v| + radius.
    let radius = f.is_exact().choose(0.0, f.v.abs().mul_add(ROUNDING, f.radius * ROOM));
    let widest = |dtype: Dtype| (f.v.abs() + f64::from(dtype.min_normal())) * (pow2(-15) * dtype.ulp(1.0));
    let is_known = radius.below(sharp_in.map_or(tape.number(f64::INFINITY), widest));
    let (mut v, mut radius) = (is_known.choose(f.v, 1.0), is_known.choose(radius, f64::INFINITY));
    if let Some((factor, exponent)) = as_exponential(expr).filter(|_| !is_moderate) {
        let (factor, exponent) = (of(&factor), of(&exponent));
        let is_plain = factor.is_within(factor.v.abs())
            * factor.v.abs().below(FAR_FACTOR)
            * factor.v.abs().above(1.0 / FAR_FACTOR);
        let is_far = is_plain * exponent.is_within(exponent.v.abs() - FAR_EXPONENT);
        let is_far = factor.nan.plus(exponent.nan).choose(0.0, is_far);
        let size = exponent.v.choose(pow2(129), NEGLIGIBLE / 2.0);
        (v, radius) = (is_far.choose(size.copysign(factor.v), v), is_far.choose(-size, radius));
    }
    tape.finish([f.nan.choose(f64::NAN, v), f.nan.choose(0.0, radius)])
}

/// `expr` as m exp(E), wherever both are finite, if a factor of it may overflow.
fn as_exponential(expr: &Expr) -> Option<(Expr, Expr)> {
    let name = match expr {
        Expr::Neg(a) => return as_exponential(a).map(|(factor, exponent)| (-factor, exponent)),
        Expr::Arith(op @ (Op::Mul | Op::Div), a, b) => {
            let [(p, first), (q, second)] = [a, b].map(|part| match as_exponential(part) {
                Some((factor, exponent)) => (factor, Some(exponent)),
                None => (Expr::clone(part), None),
            });
            let exponent = Expr::combine(if *op == Op::Mul { Op::Add } else { Op::Sub }, first, second)?;
            return Some((Expr::Arith(*op, p.into(), q.into()), exponent));
        }
        Expr::Unary(function, a) if a.arity() > 0 => function.name,
        Expr::Binary(function, _, b) if b.arity() > 0 => function.name,
        _ => return None,
    };
    let (_, factor, exponent) = EXPONENTIALS.iter().find(|known| known.0 == name)?;
    let arguments: Vec<Expr> = expr.children().cloned().collect();
    let of = |formula| parse(formula, arguments.len()).expect("the formulas are valid").substitute(&arguments);
    Some((of(factor), of(exponent)))
}

/// A part of an expression: its ball at each input, and its value over all of them.
#[derive(Clone)]
struct Node<'a> {
    ball: Ball<'a>,
    value: Value,
}

/// For each variable of a formula, what it is as an expression in x, and its node.
type Scope<'a> = [(Expr, Node<'a>)];

struct Compiler<'a> {
    tape: &'a Tape,
    /// The arguments.
    x: Vec<(Expr, Node<'a>)>,
    visits: Cell<usize>,
}

impl<'a> Compiler<'a> {
    fn node(&self, expr: &Expr, scope: &Scope<'a>) -> Node<'a> {
        if self.visits.replace(self.visits.get() + 1) > MAX_VISITS {
            return Node { ball: Ball::unknown(self.tape), value: Value::Unknown };
        }
        let of = |child: &Expr| self.node(child, scope);
        let closed = |child: &Expr| {
            (child.substitute(&scope.iter().map(|(expr, _)| expr.clone()).collect::<Vec<_>>()), of(child))
        };
        match expr {
            Expr::Var(index) => scope[*index].1.clone(),
            Expr::Number(_) | Expr::Pi | Expr::Within(_) => self.constant(expr),
            _ if expr.arity() == 0 => self.constant(expr),
            Expr::Neg(a) => {
                let Node { ball, value } = of(a);
                Node { ball: -ball, value: value.negated() }
            }
            Expr::Arith(op, a, b) => {
                let (a, b) = (of(a), of(b));
                let is_nonzero = |node: &Node| node.value.truth() == Some(true);
                self.folded(a.value.apply(*op, &b.value), || match op {
                    Op::Add => a.ball + b.ball,
                    Op::Sub => a.ball - b.ball,
                    Op::Mul if is_nonzero(&a) && !b.ball.may_be_exact || is_nonzero(&b) && !a.ball.may_be_exact => {
                        a.ball.times_inexact(b.ball)
                    }
                    Op::Mul => a.ball * b.ball,
                    Op::Div => a.ball / b.ball,
                })
            }
            Expr::Select(condition, a, b) => {
                let condition = of(condition);
                if let Some(holds) = condition.value.truth() {
                    return of(if holds { a } else { b });
                }
                let (a, b) = (of(a), of(b));
                self.folded(a.value.or(&b.value), || condition.ball.select(a.ball, b.ball))
            }
            Expr::Unary(function, a) => {
                let argument = closed(a);
                self.folded(function.value(&argument.1.value), || {
                    self.at_zero(function, &argument.1, self.unary(function, &argument))
                })
            }
            Expr::Binary(function, a, b) => {
                let arguments = [closed(a), closed(b)];
                let value = function.value(&arguments[0].1.value, &arguments[1].1.value, PRECISION);
                self.folded(value, || self.binary(function, &arguments))
            }
        }
    }

    fn constant(&self, expr: &Expr) -> Node<'a> {
        let value = expr.eval(&[], 2 * PRECISION + 1);
        let around = value.interval().map_or(Ball::unknown(self.tape), |interval| Ball::around(self.tape, &interval));
        let ball = self.as_number(&value).unwrap_or(around);
        Node { ball, value: expr.eval(&[], PRECISION) }
    }

    /// The node with this value: a number if that will do, and else what `steps` gives.
    fn folded(&self, value: Value, steps: impl FnOnce() -> Ball<'a>) -> Node<'a> {
        Node { ball: self.as_number(&value).unwrap_or_else(steps), value }
    }

    fn as_number(&self, value: &Value) -> Option<Ball<'a>> {
        let unknown = Ball::unknown(self.tape);
        match value.exact() {
            Some(exact) if exact.is_nan() => Some(unknown.nan_where(self.tape.number(1.0))),
            Some(exact) if exact.is_infinite() => Some(unknown),
            Some(exact) if *exact == exact.to_f64() => Some(unknown.lift(exact.to_f64())),
            _ => {
                let range = value.interval()?;
                if range.magnitude_up() <= TINY {
                    return Some(Ball::number(self.tape, 0.0, TINY));
                }
                (range.width_up() < NARROW * range.middle().abs()).then(|| Ball::around(self.tape, &range))
            }
        }
    }

    fn formula(&self, text: &str, scope: &Scope<'a>) -> Node<'a> {
        self.node(&parse(text, scope.len()).expect("the formulas are valid"), scope)
    }

    /// The function by its formula, if it has one. The formulas are for finite arguments and NaNs.
    fn by_formula(&self, name: &str, arguments: &Scope<'a>) -> Ball<'a> {
        let has_infinity =
            arguments.iter().any(|(_, node)| node.value.exact().is_some_and(|exact| exact.is_infinite()));
        match FORMULAS.iter().find(|(known, _)| *known == name) {
            Some((_, formula)) if !has_infinity => self.formula(formula, arguments).ball,
            _ => Ball::unknown(self.tape),
        }
    }

    /// `ball`, but MPFR's value of the function where its argument is exactly zero.
    fn at_zero(&self, function: &Unary, argument: &Node<'a>, ball: Ball<'a>) -> Ball<'a> {
        if !argument.ball.may_be_exact || argument.value.truth() == Some(true) {
            return ball;
        }
        let [above, below] = [0.0, -0.0].map(|zero| self.as_number(&function.value(&Value::float(PRECISION, zero))));
        let Some((above, below)) = above.zip(below) else { return ball };
        let special = above.or_else(self.tape.number(1.0).copysign(argument.ball.v), below);
        special.or_else(argument.ball.nan.choose(0.0, argument.ball.is_zero()), ball)
    }

    fn unary(&self, function: &Unary, argument: &(Expr, Node<'a>)) -> Ball<'a> {
        let (x, one) = (argument.1.ball, argument.1.ball.lift(1.0));
        match function.name {
            "sqrt" => x.sqrt(),
            "fabs" => x.abs(),
            "floor" => x.floor(),
            "rint" => x.rint(),
            "exp" => x.exp(),
            "expm1" => x.expm1(),
            "log" => x.log(x - one),
            "log1p" => (x + one).log(x),
            name @ ("sin" | "cos" | "tan" | "sinpi" | "cospi" | "tanpi") => {
                let half_turn =
                    if name.ends_with("pi") { Interval::of(RATE_PRECISION, 1) } else { Interval::pi(RATE_PRECISION) };
                let angle = self.angle(&argument.0, &half_turn.recip().expect("it is not zero"));
                let (sine, cosine) = (|| angle.circular("sinpi(x)", x), || angle.circular("cospi(x)", one));
                match &name[..3] {
                    "sin" => sine(),
                    "cos" => cosine(),
                    _ => sine() / cosine(),
                }
            }
            name => match Tabulated::named(name) {
                Some(tabulated) => self.tabulated(&tabulated, argument),
                None => self.by_formula(name, std::slice::from_ref(argument)),
            },
        }
    }

    fn binary(&self, function: &Binary, arguments: &[(Expr, Node<'a>); 2]) -> Ball<'a> {
        let [a, b] = arguments.each_ref().map(|(_, node)| node);
        // Every ball that says anything lies inside these two, and equals neither.
        let comparable = |node: &Node<'a>| match node.value.exact().filter(|exact| exact.is_infinite()) {
            Some(infinity) => Ball::number(self.tape, f64::MAX.copysign(infinity.to_f64()), 1.0),
            None => node.ball,
        };
        let whole = b.value.exact().filter(|n| n.is_integer() && *n.as_abs() <= MAX_PRODUCT).map(|n| n.to_f64() as i32);
        match (function.name, whole, Kind::of(function)) {
            ("less", ..) => comparable(a).compare(comparable(b), Real::below),
            ("at_most", ..) => comparable(a).compare(comparable(b), Real::at_most),
            ("equal", ..) => comparable(a).compare(comparable(b), Real::equals),
            ("copysign", ..) => a.ball.copysign(b.ball),
            ("fmin", ..) => a.ball.min(b.ball),
            ("pow", Some(n), _) => integer_power(a.ball, n),
            (.., Some(kind)) => {
                match a.value.exact().and_then(bessel::order).and_then(|n| Tabulated::bessel(kind, n)) {
                    Some(tabulated) => self.tabulated(&tabulated, &arguments[1]),
                    None => Ball::unknown(self.tape),
                }
            }
            (name, ..) => self.by_formula(name, arguments),
        }
    }

    fn tabulated(&self, tabulated: &Tabulated, argument: &(Expr, Node<'a>)) -> Ball<'a> {
        if argument.1.value.exact().is_some() {
            return Ball::unknown(self.tape);
        }
        let (grid, size) =
            (tabulated.grid(), Node { ball: argument.1.ball.abs(), value: FABS.value(&argument.1.value) });
        let beyond = || {
            let (size, unit) =
                ((argument.0.clone().call(&FABS), size.clone()), Expr::from(Interval::between(PRECISION, -1.0, 1.0)));
            let z = (1.0 / size.0.clone().call2(&POW, 2.0), self.formula("1 / x^2", std::slice::from_ref(&size)));
            self.formula(&tabulated.beyond, &[size, (unit.clone(), self.constant(&unit)), z]).ball
        };
        let ball = match size.value.interval() {
            Some(range) if range.is_within(0.0, grid.last) => grid.at(size.ball),
            Some(range) if range.is_within(grid.last, f64::INFINITY) => beyond(),
            _ => beyond().or_else(size.ball.is_within(size.ball.v - grid.last), grid.at(size.ball)),
        };
        let g = parse(grid.function, 1).expect("the formulas are valid").substitute(&[argument.0.clone().call(&FABS)]);
        let y = Node { ball: ball.nan_where(size.ball.nan), value: Value::Unknown };
        self.formula(tabulated.formula, &[argument.clone(), (g, y)]).ball
    }

    /// `rate` times `expr`, which is in x, less an even integer. Each term of a sum is reduced by itself, with its
    /// constant factors in the rate, so that sin(0.1 x^2 + 1) has all its digits at any x.
    fn angle(&self, expr: &Expr, rate: &Interval) -> Ball<'a> {
        let constant = |expr: &Expr| expr.constant(RATE_PRECISION).filter(Interval::is_bounded);
        let of = |expr: &Expr| self.node(expr, &self.x);
        if let Some(offset) = constant(expr) {
            let offset = reduced(&(&offset * rate));
            return self.as_number(&offset.clone().into()).unwrap_or_else(|| Ball::around(self.tape, &offset));
        }
        let whole = of(expr);
        if whole.value.interval().is_some_and(|range| (&*range * rate).magnitude_up() <= SMALL_ANGLE) {
            return self.turned(whole.ball, rate, true);
        }
        match expr {
            Expr::Neg(a) => -self.angle(a, rate),
            Expr::Arith(Op::Add, a, b) => self.angle(a, rate) + self.angle(b, rate),
            Expr::Arith(Op::Sub, a, b) => self.angle(a, rate) - self.angle(b, rate),
            Expr::Arith(Op::Mul, a, b) => match (constant(a), constant(b)) {
                (Some(factor), _) => self.angle(b, &(rate * &factor)),
                (_, Some(factor)) => self.angle(a, &(rate * &factor)),
                _ => match (&**a, of(a).ball, of(b).ball) {
                    (Expr::Arith(op @ (Op::Mul | Op::Div), p, q), ..) if constant(q).is_some() => {
                        self.angle(&Expr::Arith(*op, (Expr::clone(p) * Expr::clone(b)).into(), q.clone()), rate)
                    }
                    (Expr::Arith(Op::Mul, p, q), ..) if p.arity() == 0 => {
                        self.angle(&(Expr::clone(p) * (Expr::clone(q) * Expr::clone(b))), rate)
                    }
                    (_, p, q) if p.may_be_exact && q.may_be_exact && (**a != Expr::X || **b != Expr::X) => {
                        self.sum_turned(p.split_product(q), rate)
                    }
                    _ => self.turned(whole.ball, rate, false),
                },
            },
            Expr::Arith(Op::Div, a, b) => match (constant(a), constant(b).and_then(|divisor| rate.over(&divisor))) {
                (_, Some(rate)) => self.angle(a, &rate),
                (Some(factor), _) if !a.is_number(1.0) => self.angle(&(1.0 / Expr::clone(b)), &(rate * &factor)),
                _ => match (of(a).ball, of(b).ball, whole.value.interval()) {
                    (p, q, Some(range)) if p.may_be_exact && q.may_be_exact && b.arity() > 0 => {
                        let bits = (&*range * rate).magnitude_up().log2();
                        self.sum_turned(p.split_quotient(q, (bits / 52.0).ceil() as usize), rate)
                    }
                    _ => self.turned(whole.ball, rate, false),
                },
            },
            Expr::Unary(function, a) if function.name == SQRT.name && of(a).ball.may_be_exact => {
                self.sum_turned(of(a).ball.split_root(), rate)
            }
            Expr::Binary(function, a, n) if function.name == POW.name && (n.is_number(3.0) || n.is_number(4.0)) => {
                let square = Expr::clone(a).call2(&POW, 2.0);
                self.angle(&(square.clone() * if n.is_number(3.0) { Expr::clone(a) } else { square }), rate)
            }
            _ => self.turned(whole.ball, rate, false),
        }
    }

    fn sum_turned(&self, terms: impl IntoIterator<Item = Ball<'a>>, rate: &Interval) -> Ball<'a> {
        terms.into_iter().map(|term| self.turned(term, rate, false)).reduce(|a, b| a + b).expect("there is a term")
    }

    /// One term of an angle.
    fn turned(&self, x: Ball<'a>, rate: &Interval, is_small: bool) -> Ball<'a> {
        let factor = self.as_number(&rate.clone().into()).unwrap_or_else(|| Ball::around(self.tape, rate));
        let is_short = rate.point().is_some_and(|rate| *rate == rate.to_f32());
        if is_small || is_short || !x.may_be_exact {
            let product = if is_short { x * factor } else { x.times_inexact(factor) };
            return if is_small { product } else { Ball { v: wrapped(product.v), ..product } };
        }
        half_turns(x, rate)
    }
}

fn integer_power(x: Ball, n: i32) -> Ball {
    match n {
        ..0 => x.lift(1.0) / integer_power(x, -n),
        0 => x.lift(1.0),
        1 => x,
        _ if n % 2 == 1 => x * integer_power(x, n - 1),
        _ => integer_power(x * x, n / 2),
    }
}
