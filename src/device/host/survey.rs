//! The survey of one block on the host. An ordinary tile goes through loops without branches.

use multiversion::multiversion;

use super::block::{follow, values, vectorised};
use super::patterned::Patterned;
use crate::device::{Block, Course, Flagged, Look, Question, Relief, SUMS, quantised, quantum};
use crate::enclosure::{Enclosure, Form, Machine, Piece, ROOM, TILE};
use crate::float::{Dtype, INFINITY, Rules, SIGN, Span, binade, bits_at, canonical, order_of, pow2};

/// The last place of v, in ulps. It covers the roundings of |v| - radius and |v| + radius, so that a quick look takes no
/// output that [`Look`] would leave to MPFR, whose amount in the sums may differ.
pub const LAST_PLACE: f64 = pow2(-29);

pub struct BlockSurvey<'a> {
    enclosure: &'a Enclosure,
    piece: &'a Piece,
    rules: Rules,
    question: Question,
    index: usize,
    pub relief: Relief,
    pub course: Course,
    pub sums: [u64; SUMS],
    pub flagged: Vec<Flagged>,
}

impl<'a> BlockSurvey<'a> {
    pub fn new(enclosure: &'a Enclosure, rules: Rules, block: &Block, question: Question, index: usize) -> Self {
        let (piece, relief, course) = (&enclosure.pieces[block.piece], Relief::EMPTY, Course::default());
        Self { enclosure, piece, rules, question, index, relief, course, sums: [0; SUMS], flagged: Vec::new() }
    }

    /// Surveys the outputs for consecutive inputs from `first`, which follow those that it has.
    pub fn add(&mut self, first: u32, mut outputs: &[f32]) {
        let span = Span::new(first, first + (outputs.len() as u32 - 1));
        if let Some(Patterned { relief, course, sum: (sum, amount) }) = self.patterned(span, outputs) {
            self.relief.merge(&relief);
            self.sums[sum] += amount;
            return self.course.extend(course, first & SIGN != 0);
        }
        self.course.extend(course(first, outputs, self.question.allowed.map(f32::from_bits)), first & SIGN != 0);
        let mut machine = self.enclosure.program(self.piece).map(Machine::new);
        let (mut v, mut radii, mut inputs) = ([0.0; TILE], [0.0; TILE], [0; TILE]);
        for part in span.cut(TILE as u32) {
            let outputs = outputs.split_off(..part.count() as usize).expect("each input has an output");
            let skipped = part.first as usize % TILE;
            if let Some(machine) = &mut machine {
                inputs.iter_mut().zip(0..).for_each(|(input, place)| *input = part.first.wrapping_add(place));
                machine.run(&inputs[..outputs.len()], [&mut v[skipped..], &mut radii[skipped..]]);
            } else {
                values(self.piece, &self.enclosure.tables, part.first - skipped as u32, &mut v, &mut radii);
            }
            add_tile(self, part.first, [&v[skipped..], &radii[skipped..]], outputs);
        }
    }

    /// The figures of outputs that follow the piece's pattern, or are all the same where that is a constant.
    fn patterned(&self, span: Span, outputs: &[f32]) -> Option<Patterned> {
        let mut pattern = self.piece.pattern(span, self.rules)?;
        if pattern.stride == 0 {
            pattern.output = canonical(outputs[0]);
        }
        if !follow(outputs, pattern.output, pattern.stride) {
            return None;
        }
        Patterned::new(self.piece, span, pattern, self.rules, self.question)
    }

    /// Only a `POINTWISE` piece has radii.
    #[inline(always)]
    fn add_each<const POINTWISE: bool>(&mut self, first: u32, [v, radii]: [&[f64]; 2], outputs: &[f32]) {
        for (place, ((&v, &radius), &output)) in v.iter().zip(radii).zip(outputs).enumerate() {
            let disc = if POINTWISE { self.piece.signed(v, radius) } else { self.piece.disc(v) };
            let look = Look::new::<POINTWISE>(self.piece, disc, output, self.rules, self.question);
            if look.is_in_doubt || look.is_listed {
                let error = (!look.is_in_doubt).then_some(look.error);
                self.flagged.push(Flagged { input: first + place as u32, output, block: self.index, error });
            }
            if !look.is_in_doubt && look.is_scored {
                let (sum, amount) = quantised(look.signed);
                self.sums[sum] += amount;
                self.relief.add(&look);
            }
        }
    }

    /// Adds a tile of floats in ulps, with the counts and sums of [`Look`], if none of its outputs can be in doubt or
    /// listed, every v is normal, and all errors go to the sums of one size. The extremes have f32's precision.
    #[inline(always)]
    fn add_quickly(&mut self, v: &[f64], outputs: &[f32]) -> Option<()> {
        let (mut signed, mut errors) = ([0.0; TILE], [[0f32; TILE]; 3]);
        // These are of bits, which are in the order of the magnitudes.
        let (mut smallest, mut largest, mut clearance, mut least, mut most) = (u64::MAX, 0, u64::MAX, u64::MAX, 0);
        for place in 0..outputs.len().min(v.len()).min(TILE) {
            let (magnitude, difference) = (v[place].abs(), f64::from(outputs[place]) - v[place]);
            let per_ulp =
                f64::from_bits((pow2(23).to_bits() + 1f64.to_bits()).wrapping_sub(binade(magnitude).to_bits()));
            let (halves, error) = (2.0 * magnitude * per_ulp, difference * per_ulp);
            (smallest, largest) = (smallest.min(magnitude.to_bits()), largest.max(magnitude.to_bits()));
            (least, most) = (least.min(error.abs().to_bits()), most.max(error.abs().to_bits()));
            clearance = clearance.min((halves - halves.round_ties_even()).abs().to_bits());
            signed[place] = error;
            (errors[0][place], errors[1][place]) = (error as f32, difference as f32);
            errors[2][place] = 2.0 * error as f32 / halves as f32;
        }
        let [smallest, largest, clearance, least, most] =
            [smallest, largest, clearance, least, most].map(f64::from_bits);
        let (piece, question, signed) = (self.piece, self.question, &signed[..outputs.len()]);
        let [constant, linear, square] = piece.radius;
        let radius =
            ROOM * (constant * Dtype::F32.ulps_per_unit(smallest) + pow2(24) * square.mul_add(largest, linear));
        let (sum, margin) = (quantised(most).0, radius + most * pow2(-48));
        let is_ordinary =
            smallest >= pow2(-125) && largest < pow2(127) && most < pow2(if self.rules.flush { 22 } else { 100 });
        let is_clear =
            radius <= pow2(-13) && (piece.decisive || radius == 0.0 || clearance > 2.0 * (radius + LAST_PLACE));
        (is_ordinary && is_clear && quantised(least).0 == sum).then_some(())?;

        let ([mut above, mut perhaps_above, mut total, mut negative], per_quantum) = ([0u64; 4], 1.0 / quantum(sum));
        for &error in signed {
            let amount = error.abs().mul_add(per_quantum, pow2(52)).to_bits() & u64::from(u32::MAX);
            total = total.wrapping_add(amount);
            negative = negative.wrapping_add(if error < 0.0 { amount } else { 0 });
            above = above.wrapping_add((error.abs() > question.most + margin).into());
            perhaps_above = perhaps_above.wrapping_add((error.abs() > question.least - margin).into());
        }
        (above == perhaps_above && ((above == 0 && !question.lists_any) || most + margin <= question.floor))
            .then_some(())?;
        let mut relief = Relief { scored: outputs.len() as u32, above: above as u32, ..Relief::EMPTY };
        let radii = [radius, piece.radius_at(largest), radius * pow2(-23)];
        for metric in 0..3 {
            let [low, high] =
                extremes(&errors[metric][..outputs.len()]).map(|order| f64::from(f32::from_bits(bits_at(order))));
            let room = radii[metric] + high.max(-low) * pow2(-21) + pow2(-149);
            (relief.lowest[metric], relief.highest[metric]) = (low - room, high + room);
        }
        // A difference of two large floats may overflow.
        (relief.highest[1] - relief.lowest[1]).is_finite().then_some(())?;
        self.relief.merge(&relief);
        self.sums[sum] += total - negative;
        self.sums[sum + 1] += negative;
        Some(())
    }
}

/// The least and the greatest of some values that are no NaN, by [`order_of`]. Without any, the least is the greater.
#[inline(always)]
fn extremes(values: &[f32]) -> [u32; 2] {
    let (mut least, mut greatest) = (u32::MAX, 0);
    for value in values {
        let (order, nan) = (order_of(value.to_bits()), u32::from(value.is_nan()).wrapping_neg());
        (least, greatest) = (least.min(order | nan), greatest.max(order & !nan));
    }
    [least, greatest]
}

vectorised! {
    fn add_tile(survey: &mut BlockSurvey<'_>, first: u32, results: [&[f64]; 2], outputs: &[f32]) {
        let Rules { rounding, flush, .. } = survey.rules;
        let is_usual = survey.rules == Rules { rounding, flush, ..Rules::default() };
        if survey.piece.form == Form::Pointwise {
            survey.add_each::<true>(first, results, outputs);
        } else if !is_usual || survey.piece.form == Form::Uncovered || survey.add_quickly(results[0], outputs).is_none() {
            survey.add_each::<false>(first, results, outputs);
        }
    }
}

vectorised! {
    /// The course of the outputs for consecutive inputs of one sign, from `first`.
    pub fn course(first: u32, outputs: &[f32], [low, high]: [f32; 2]) -> Course {
        let (mut best, mut tiles) = ([0; 2], [0; 2]);
        for (index, tile) in outputs.chunks(TILE).enumerate() {
            let [least, greatest] = extremes(tile);
            for (side, key) in [!least, greatest].into_iter().enumerate() {
                if key > best[side] {
                    (best[side], tiles[side]) = (key, index * TILE);
                }
            }
        }
        let extremes = [(0, !best[0]), (1, best[1])].map(|(side, order)| {
            let place = outputs[tiles[side]..].iter().take(TILE).position(|y| y.to_bits() == bits_at(order)).unwrap_or(0);
            if best[side] == 0 { 0 } else { u64::from(best[side]) << 32 | u64::from(!(first + (tiles[side] + place) as u32)) }
        });

        let is_outside = |&y: &f32| (y < low) | (y > high);
        let mut course = Course { extremes, ..Course::default() };
        if course.extremes().iter().flatten().any(|&(_, output)| is_outside(&f32::from_bits(output))) {
            course.outside = outputs.iter().fold(0u32, |count, y| count.wrapping_add(is_outside(y).into())).into();
            course.first_outside = outputs.iter().position(is_outside).map_or(0, |place| !(first + place as u32));
        }

        let numbers = &outputs[..outputs.len().min((INFINITY + 1).saturating_sub(first & !SIGN) as usize)];
        let Some(last) = numbers.len().checked_sub(1) else { return course };
        // By value, negative inputs come in reverse.
        let is_negative = first & SIGN != 0;
        let (before, after) = if is_negative { (&numbers[1..], numbers) } else { (numbers, &numbers[1..]) };
        let pairs = || before.iter().zip(after);
        let (mut rises, mut falls) = (0u32, 0u32);
        for (a, b) in pairs() {
            (rises, falls) = (rises.wrapping_add((a < b).into()), falls.wrapping_add((a > b).into()));
        }
        let turns = [rises, falls];
        let first_turns = [0, 1].map(|kind| {
            let is_turn = |(a, b): (&f32, &f32)| if kind == 0 { a < b } else { a > b };
            let place = match (turns[kind], is_negative) {
                (0, _) => None,
                (_, true) => pairs().rposition(is_turn).map(|place| place + 1),
                (_, false) => pairs().position(is_turn),
            };
            place.map_or(0, |place| !order_of(first + place as u32))
        });
        let places = if is_negative { [last, 0] } else { [0, last] };
        let [from, to] = places.map(|place| order_of(first + place as u32));
        Course { from, to, ends: places.map(|place| numbers[place].to_bits()), turns, first_turns, ..course }
    }
}
