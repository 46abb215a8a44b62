//! The survey of outputs that follow a pattern, from the two ends of their span.

use super::survey::course;
use crate::device::survey::is_in_ulps;
use crate::device::{Course, Look, Question, Relief, quantised};
use crate::enclosure::{Pattern, Piece};
use crate::float::{Rules, SIGN, Span, pow2};

/// A bound in ulps on both ends of [`Look::error`], for the output c x of a proportional piece.
///
/// Relatively, v is within 11/8 2^-50 of c x, and its radius is at most 2^-47 + 2^-52. Their sum is below 2^-46, and
/// |v| is below 2^24 ulps. The first term alone is under a tenth of a quantum, so such an output adds nothing to a sum.
const PROPORTIONAL_ERROR: f64 = pow2(-22);

/// What a look at each output of a span would find, where none is in doubt or listed.
pub struct Patterned {
    pub relief: Relief,
    pub course: Course,
    /// The one sum that the errors go to, and their amount.
    pub sum: (usize, u64),
}

impl Patterned {
    /// The outputs follow `pattern` from the first input of `span`. Those of a constant pattern need not be right.
    /// It gives nothing if they must be looked at one by one.
    pub fn new(piece: &Piece, span: Span, pattern: Pattern, rules: Rules, question: Question) -> Option<Self> {
        let (count, v) = (span.count() as u32, piece.value(span.first, &[]));
        let ends = [0, count - 1].map(|offset| f32::from_bits(pattern.at(offset)));
        let mut look = Look::new::<false>(piece, piece.disc(v), ends[0], rules, question);
        if pattern.stride != 0 {
            look = of_proportional(look, piece, pattern, ends[1], rules, question)?;
        } else if piece.value(span.last, &[]).to_bits() != v.to_bits() {
            // A pattern's v is constant or proportional, so the ends tell which.
            return None;
        }
        if look.is_in_doubt || look.is_listed {
            return None;
        }
        let (mut relief, mut sum) = (Relief::EMPTY, (0, 0));
        if look.is_scored {
            relief.add(&look);
            (relief.scored, relief.above) = (count, count * relief.above);
            sum = quantised(look.signed);
            sum.1 *= u64::from(count);
        }
        Some(Self { relief, course: course_between(span, ends, question)?, sum })
    }
}

/// A look that stands for every output of a proportional pattern, from that at its `first`.
fn of_proportional(
    first: Look,
    piece: &Piece,
    pattern: Pattern,
    last_output: f32,
    rules: Rules,
    question: Question,
) -> Option<Look> {
    let is_clear = piece.is_exact() || question.least >= PROPORTIONAL_ERROR || question.most < -PROPORTIONAL_ERROR;
    // In directed rounding the output may be the float beside c x, which is nearly an ulp off.
    let error = pattern.error.filter(|error| is_in_ulps(rules) && is_clear && error.hi < PROPORTIONAL_ERROR)?;
    // The last output has the largest ulp, |f| is at least 2^23 of its ulps, and f keeps to v's side of c x.
    let per_ulp = rules.dtypes.output.ulps_per_unit(last_output.abs().into());
    let furthest = [error.hi, error.hi / per_ulp, error.hi * pow2(-23)].map(|size| size.copysign(first.signed));
    Some(Look {
        is_listed: (first.is_above || question.lists_any) && error.hi > question.floor,
        error,
        lowest: furthest.map(|error| error.min(0.0)),
        highest: furthest.map(|error| error.max(0.0)),
        ..first
    })
}

/// The course of outputs that are all the same, or all step the same way, unless only some of them are allowed.
fn course_between(span: Span, ends: [f32; 2], question: Question) -> Option<Course> {
    let allowed = question.allowed.map(f32::from_bits);
    let mut whole = course(span.first, &ends[..1], allowed);
    if span.count() == 1 {
        return Some(whole);
    }
    whole.extend(course(span.last, &ends[1..], allowed), span.first & SIGN != 0);
    let is_constant = ends[0].to_bits() == ends[1].to_bits();
    if whole.outside > 0 && !is_constant {
        return None;
    }
    let outside = if whole.outside > 0 { span.count() } else { 0 };
    Some(Course { turns: whole.turns.map(|turns| turns * (span.last - span.first)), outside, ..whole })
}
