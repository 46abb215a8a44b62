//! Pieces for functions that oscillate too fast for a polynomial: P0 + P1 cos(k |x|) + P2 sin(k |x|), and tangents.
//!
//! With |x| = m 2^e, the rotation by k |x| is the product of three from tables, one for each byte of m.

use rayon::prelude::*;

use super::piece::TURNS;
use super::taylor::{Frame, Model};
use super::{Draft, Fit, Form, PRECISION, Piece};
use crate::exact::primitive::bessel::{self, Kind};
use crate::exact::primitive::binary::POW;
use crate::exact::primitive::elementary::SQRT;
use crate::exact::primitive::trig::{COS, COSPI, SIN, SINPI, TAN, TANPI};
use crate::exact::{Expr, Interval, Op};
use crate::float::{pow2, spacing_exponent};

/// The angle from which a wave costs less than the polynomials that it replaces.
const MIN_ANGLE: f64 = 4.0;

/// The largest error of a component of a table entry.
const ENTRY_ERROR: f64 = 0.6 * pow2(-53);

/// A bound on the distance of (C, S) from the true point on the unit circle. With u = 2^-53:
///
/// | Source                                                                      | Each    | Total  |
/// |-----------------------------------------------------------------------------|---------|--------|
/// | three entries, with both components within [`ENTRY_ERROR`]                  | 0.85 u  | 2.55 u |
/// | two complex products: rounding b d and b c moves the result by u \|b\| <= u | 1 u     | 4.55 u |
/// | and rounding their two FMAs moves it by u times its length                  | 1 u     | 6.55 u |
///
/// Rotations keep the size of earlier errors, up to a factor within 2^-50 of 1.
const ROTATION_ERROR: f64 = 7.0 * pow2(-53);

/// The tail to aim at and the radius to accept, relative to the amplitude. They are tighter than a polynomial's,
/// since a wave passes through zero, where an ulp is small.
const GOAL: f64 = pow2(-50);
const ACCEPTED: f64 = pow2(-46);

/// f(x) = parts[0] + parts[1] cos(rate |x|) + parts[2] sin(rate |x|). An absent part is zero.
struct Wave {
    rate: Expr,
    parts: [Option<Expr>; 3],
}

/// The fit of a smooth `expr` over `x`, if it is a wave there.
pub fn fit(expr: &Expr, frame: Frame, x: &Interval) -> Option<Fit> {
    f32::from_bits(frame.span.first).is_normal().then_some(())?;
    let done = |piece, rate| Fit::Done(Box::new(Draft { piece, rate: Some(rate), program: None }));
    let angle = expr.argument_of(&TAN).cloned().or_else(|| Some(Expr::Pi * expr.argument_of(&TANPI)?.clone()));
    if let Some((rate, None)) = angle.and_then(|angle| fast_angle(&angle, x)) {
        // The angle of (C, S) is off by some d with |tan d| < 1.01 ROTATION_ERROR, and with v its tangent,
        // |v - f| = |tan d| (1 + v^2) / |1 +- v tan d|. That is within this radius if |v tan d| <= 0.4. Otherwise the
        // radius exceeds 0.8 |v|, so the input is a close call. The quotient's own rounding is the middle term.
        let radius = [2.0 * ROTATION_ERROR, pow2(-53), 2.0 * ROTATION_ERROR];
        return Some(done(
            Piece::new(frame.span, Form::Tangent).with_polynomial(0, &[x.sign()?]).with_radius(radius),
            rate,
        ));
    }
    let Wave { rate, parts } = split(expr, x)?;
    let models = parts.map(|part| Model::of(&part.unwrap_or(0.0.into()), frame));
    let [Some(base), Some(cosine), Some(sine)] = &models else { return Some(Fit::Rough) };
    let amplitude = base.typical() + cosine.typical() + sine.typical();
    let polynomials = [base, cosine, sine].map(|model| model.polynomial(amplitude * GOAL));
    let sizes = polynomials.each_ref().map(|polynomial| polynomial.magnitude + polynomial.error);
    // The polynomials' own errors, the error of (C, S) times the amplitudes, and the two FMAs that join them.
    let radius = polynomials.iter().map(|polynomial| polynomial.error).sum::<f64>()
        + (sizes[1] + sizes[2]) * ROTATION_ERROR
        + sizes.iter().sum::<f64>() * pow2(-52)
        + pow2(-1000);
    if !(radius <= amplitude * ACCEPTED && amplitude < pow2(500)) {
        return Some(Fit::Halve([base, cosine, sine].map(|model| model.halvings(amplitude * GOAL)).into_iter().max()?));
    }
    let piece = Piece { centre: frame.centre, ..Piece::new(frame.span, Form::Wave) };
    let piece = (0..3).fold(piece, |piece, index| piece.with_polynomial(index, &polynomials[index].coefficients));
    Some(done(piece.with_radius([radius, 0.0, 0.0]), rate))
}

/// `expr` as a wave. The parts may turn out not to be smooth.
fn split(expr: &Expr, x: &Interval) -> Option<Wave> {
    let map =
        |wave: Wave, change: &dyn Fn(Expr) -> Expr| Wave { parts: wave.parts.map(|part| part.map(change)), ..wave };
    match expr {
        Expr::Neg(a) => Some(map(split(a, x)?, &|part| -part)),
        Expr::Arith(Op::Div, a, b) => Some(map(split(a, x)?, &|part| part / Expr::clone(b))),
        Expr::Arith(Op::Mul, a, b) => {
            [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some(map(split(a, x)?, &|part| part * Expr::clone(b))))
        }
        Expr::Arith(op, a, b) => {
            let (first, second) = (split(a, x), split(b, x));
            let rate = first.as_ref().or(second.as_ref())?.rate.clone();
            let parts = |wave: Option<Wave>, whole: &Expr| {
                wave.filter(|wave| wave.rate == rate).map_or([Some(whole.clone()), None, None], |wave| wave.parts)
            };
            let (mut first, mut second) = (parts(first, a), parts(second, b));
            let parts = [0, 1, 2].map(|index| Expr::combine(*op, first[index].take(), second[index].take()));
            Some(Wave { rate, parts })
        }
        Expr::Unary(function, argument) => {
            let index = [&SIN, &COS, &SINPI, &COSPI].iter().position(|known| known.name == function.name)?;
            let angle = if index < 2 { Expr::clone(argument) } else { Expr::Pi * Expr::clone(argument) };
            let (rate, offset) = fast_angle(&angle, x)?;
            let [sin, cos] = [&SIN, &COS].map(|part| offset.clone().unwrap_or(0.0.into()).call(part));
            let (even, odd) = if index % 2 == 0 { (sin, cos) } else { (cos, -sin) };
            Some(Wave { rate, parts: [None, Some(even), Some(odd * x.sign()?)] })
        }
        Expr::Binary(function, n, argument) => {
            let magnitude = if x.sign()? > 0.0 { Expr::X } else { -Expr::X };
            let kind = Kind::of(function).filter(|kind| *kind != Kind::I && **argument == magnitude)?;
            hankel(kind, bessel::order(n.number()?)?, &magnitude, &x.abs())
        }
        _ => None,
    }
}

/// The constants of an angle rate x + offset, if it is one and turns fast over `x`.
fn fast_angle(angle: &Expr, x: &Interval) -> Option<(Expr, Option<Expr>)> {
    let [Some(rate), offset] = linear(angle)? else { return None };
    (&rate.constant(PRECISION)? * x).abs().is_within(MIN_ANGLE, f64::INFINITY).then_some((rate, offset))
}

/// The constants a and b of a x + b, each zero if absent.
fn linear(expr: &Expr) -> Option<[Option<Expr>; 2]> {
    let map = |inner: &Expr, change: &dyn Fn(Expr) -> Expr| Some(linear(inner)?.map(|part| part.map(change)));
    match expr {
        _ if expr.arity() == 0 => Some([None, Some(expr.clone())]),
        Expr::Var(_) => Some([Some(1.0.into()), None]),
        Expr::Neg(a) => map(a, &|part| -part),
        Expr::Arith(Op::Mul, a, b) if a.arity() == 0 => map(b, &|part| part * Expr::clone(a)),
        Expr::Arith(op @ (Op::Mul | Op::Div), a, b) if b.arity() == 0 => {
            map(a, &|part| Expr::Arith(*op, part.into(), b.clone()))
        }
        Expr::Arith(op @ (Op::Add | Op::Sub), a, b) => {
            let ([p, q], [r, s]) = (linear(a)?, linear(b)?);
            Some([Expr::combine(*op, p, r), Expr::combine(*op, q, s)])
        }
        _ => None,
    }
}

/// Hankel's expansion (DLMF 10.17.3 and 4) of J_n or Y_n at z > 0:
///
/// sqrt(2 / (pi z)) times the sum of a_k z^-k cos(z + (2k - 2n - q) pi/4), where q is 1 for J and 3 for Y, a_0 = 1 and
/// a_k = a_(k-1) (4 n^2 - (2k-1)^2) / (8k).
///
/// From an even k >= max(n, 2) on, the rest of the even terms is at most term k, and the rest of the odd ones at most
/// term k + 1 (DLMF 10.17(iii)). Earlier terms that are negligible are bounded one by one.
fn hankel(kind: Kind, n: u32, z: &Expr, range: &Interval) -> Option<Wave> {
    // From 32 on, and n^2 / 8, the terms fall below 2^-60 before they grow, and never exceed 2^4.
    range.is_within(f64::from(n * n / 8).max(32.0), f64::INFINITY).then_some(())?;
    let (inverse, mut a, mut sizes) = (range.recip()?, vec![range.lift(1.0)], vec![1.0]);
    let mut power = range.lift(1.0);
    while sizes.len() < n.max(2) as usize + 2 || sizes.len() % 2 == 1 || sizes[sizes.len() - 2] > pow2(-60) {
        let k = a.len();
        (k < 2 * bessel::MAX_ORDER as usize).then_some(())?;
        a.push(a[k - 1].times(f64::from(4 * n * n) - ((2 * k - 1) * (2 * k - 1)) as f64).per(8 * k));
        power = &power * &inverse;
        sizes.push((&a[k] * &power).magnitude_up());
    }
    let tail = |count: usize| sizes[count..].iter().sum::<f64>();
    let count = (1..sizes.len() - 1).find(|&count| tail(count) <= pow2(-55))?;
    let scale = SQRT.on(&Interval::pi(PRECISION))?.recip()?;
    // The factor 2 covers sqrt(2) and the rounding of the sum.
    let rest = (&SQRT.on(&inverse)? * &scale).times(2.0 * tail(count)).magnitude_up();
    let (mut cosine, mut sine) = (None, None);
    for (a, k) in a[..count].iter().zip(0i32..) {
        // At this odd multiple of pi/4, sqrt(2) cos and sqrt(2) sin are each 1 or -1.
        let eighths = (2 * (k - n as i32) - if kind == Kind::J { 1 } else { 3 }).rem_euclid(8);
        let term = Some(Expr::from(a * &scale) * z.clone().call2(&POW, -0.5 - f64::from(k)));
        cosine = Expr::combine(if matches!(eighths, 1 | 7) { Op::Add } else { Op::Sub }, cosine, term.clone());
        sine = Expr::combine(if matches!(eighths, 1 | 3) { Op::Sub } else { Op::Add }, sine, term);
    }
    Some(Wave { rate: 1.0.into(), parts: [Some(Interval::between(PRECISION, -rest, rest).into()), cosine, sine] })
}

/// Appends the rotation tables that the drafts need, and gives the finished pieces.
pub fn attach_tables(drafts: Vec<Draft>, tables: &mut Vec<f64>) -> Vec<Piece> {
    let mut needed: Vec<(&Expr, i32)> = Vec::new();
    let mut slot = |rate, exponent| {
        needed.iter().rposition(|known| known.1 == exponent && known.0 == rate).unwrap_or_else(|| {
            needed.push((rate, exponent));
            needed.len() - 1
        })
    };
    let slots: Vec<Option<[usize; 3]>> = (drafts.iter())
        .map(|Draft { piece, rate, .. }| {
            rate.as_ref().map(|rate| [0, 8, 16].map(|shift| slot(rate, spacing_exponent(piece.first) + shift)))
        })
        .collect();
    let built: Vec<_> = needed.par_iter().map(|&(rate, exponent)| rotations(rate, exponent)).collect();
    let offsets: Vec<Option<u32>> = (built.into_iter())
        .map(|table| {
            let offset = tables.len() as u32;
            tables.extend(table?);
            Some(offset)
        })
        .collect();
    (drafts.iter().zip(slots))
        .map(|(Draft { piece, .. }, slots)| match slots.map(|slots| slots.map(|slot| offsets[slot])) {
            None => *piece,
            Some([Some(low), Some(middle), Some(high)]) => Piece { table: [low, middle, high], ..*piece },
            Some(_) => Piece::new(piece.span(), Form::Uncovered),
        })
        .collect()
}

/// The cosines and then the sines of `rate` j 2^`exponent`, for each byte j, if all are within [`ENTRY_ERROR`].
fn rotations(rate: &Expr, exponent: i32) -> Option<Vec<f64>> {
    let angle = rate.constant(192 + exponent.max(0) as u32)?.times(pow2(exponent));
    let [cos, sin] = [&COS, &SIN].map(|part| part.on(&angle).map(|value| value.with_precision(127)));
    let product =
        |(a, b): &(Interval, Interval), (c, d): &(Interval, Interval)| (&(a * c) - &(b * d), &(a * d) + &(b * c));
    let mut turns = vec![(Interval::of(127, 1), Interval::of(127, 0)), (cos?, sin?)];
    for j in 2..TURNS {
        turns.push(product(&turns[j / 2], &turns[j - j / 2]));
    }
    let entry = |value: &Interval| Some(value.lo.value.to_f64()).filter(|&near| value.distance_up(near) <= ENTRY_ERROR);
    turns.iter().map(|(cos, _)| cos).chain(turns.iter().map(|(_, sin)| sin)).map(entry).collect()
}
