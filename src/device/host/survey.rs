//! The survey of one block on the host. A tile goes through a loop without branches, unless it has an output to flag.

use multiversion::multiversion;

use super::block::{follow, values, vectorised};
use crate::device::{Block, Course, Flagged, Look, Question, Relief, SUMS, quantised, quantum};
use crate::enclosure::{Enclosure, Machine, Piece, TILE};
use crate::float::{INFINITY, Rules, SIGN, Span, canonical, order_of, pow2};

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
        let mut later = course(first, outputs, self.question.allowed.map(f32::from_bits));
        if first & SIGN != 0 {
            std::mem::swap(&mut self.course, &mut later);
        }
        self.course.join(&later);
        let span = Span::new(first, first + (outputs.len() as u32 - 1));
        if self.add_alike(span, outputs) {
            return;
        }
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
            add_tile(self, part.first, [&v[skipped..], &radii[skipped..]], outputs, machine.is_some());
        }
    }

    /// Adds the outputs at once if v is a constant, they are all the same, and none is to be flagged.
    fn add_alike(&mut self, span: Span, outputs: &[f32]) -> bool {
        if self.piece.constant(self.rules).is_none() || !follow(outputs, canonical(outputs[0]), 0) {
            return false;
        }
        let disc = self.piece.disc(self.piece.value(span.first, &[]));
        let look = Look::new::<false>(self.piece, disc, outputs[0], self.rules, self.question);
        let is_plain = !(look.is_in_doubt || look.is_listed);
        if is_plain && look.is_scored {
            let (count, (sum, amount)) = (outputs.len() as u32, quantised(look.signed));
            let (lowest, highest) = (look.lowest, look.highest);
            self.relief.merge(&Relief { lowest, highest, scored: count, above: count * u32::from(look.is_above) });
            self.sums[sum] += amount * u64::from(count);
        }
        is_plain
    }

    /// Only a `POINTWISE` piece has radii.
    #[inline(always)]
    fn add_under<const POINTWISE: bool>(&mut self, rules: Rules, first: u32, [v, radii]: [&[f64]; 2], outputs: &[f32]) {
        let (piece, question) = (*self.piece, self.question);
        let look = |v: f64, radius: f64, y: f32| {
            let disc = if POINTWISE { piece.signed(v, radius) } else { piece.disc(v) };
            Look::new::<POINTWISE>(&piece, disc, y, rules, question)
        };
        // The extremes are found as integers, which are in the order of the doubles.
        let key = |bound: f64| flipped(bound.to_bits() as i64);
        let (none, mut sums) = (key(f64::INFINITY), [0u64; 2]);
        let (mut lowest, mut highest, [mut scored, mut above, mut rare]) = ([none; 3], [!none; 3], [0u64; 3]);
        for ((&v, &radius), &y) in v.iter().zip(radii).zip(outputs) {
            let look = look(v, radius, y);
            let size = if look.is_scored { look.signed.abs() } else { 0.0 };
            let amount = size.mul_add(1.0 / quantum(0), pow2(52)).to_bits() & u64::from(u32::MAX);
            sums[0] = sums[0].wrapping_add(amount);
            sums[1] = sums[1].wrapping_add(if look.signed < 0.0 { amount } else { 0 });
            for metric in 0..3 {
                lowest[metric] = lowest[metric].min(if look.is_scored { key(look.lowest[metric]) } else { none });
                highest[metric] = highest[metric].max(if look.is_scored { key(look.highest[metric]) } else { !none });
            }
            scored = scored.wrapping_add(look.is_scored.into());
            above = above.wrapping_add((look.is_scored & look.is_above).into());
            rare |= u64::from(look.is_in_doubt | look.is_listed | (size >= pow2(8)));
        }
        if rare == 0 {
            let [lowest, highest] = [lowest, highest].map(|keys| keys.map(|key| f64::from_bits(flipped(key) as u64)));
            self.relief.merge(&Relief { lowest, highest, scored: scored as u32, above: above as u32 });
            self.sums[0] += sums[0] - sums[1];
            self.sums[1] += sums[1];
            return;
        }
        for (place, ((&v, &radius), &output)) in v.iter().zip(radii).zip(outputs).enumerate() {
            let look = look(v, radius, output);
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
}

/// Turns the bits of a double into an integer in the order of the values, and back.
#[inline(always)]
fn flipped(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

vectorised! {
    /// The loop is compiled apart for the usual rules.
    fn add_tile(survey: &mut BlockSurvey<'_>, first: u32, results: [&[f64]; 2], outputs: &[f32], is_pointwise: bool) {
        match (is_pointwise, survey.rules == Rules::default()) {
            (false, true) => survey.add_under::<false>(Rules::default(), first, results, outputs),
            (false, false) => survey.add_under::<false>(survey.rules, first, results, outputs),
            (true, true) => survey.add_under::<true>(Rules::default(), first, results, outputs),
            (true, false) => survey.add_under::<true>(survey.rules, first, results, outputs),
        }
    }
}

vectorised! {
    /// The course of the outputs for consecutive inputs of one sign, from `first`.
    pub fn course(first: u32, outputs: &[f32], [low, high]: [f32; 2]) -> Course {
        let keys = |y: f32| if y.is_nan() { [0; 2] } else { [!order_of(y.to_bits()), order_of(y.to_bits())] };
        let (mut best, mut tiles) = ([0; 2], [0; 2]);
        for (index, tile) in outputs.chunks(TILE).enumerate() {
            let most = tile.iter().map(|&y| keys(y)).fold([0; 2], |most, keys| [most[0].max(keys[0]), most[1].max(keys[1])]);
            for side in 0..2 {
                if most[side] > best[side] {
                    (best[side], tiles[side]) = (most[side], index * TILE);
                }
            }
        }
        let extremes = [0, 1].map(|side| {
            let place = outputs[tiles[side]..].iter().position(|&y| keys(y)[side] == best[side]).unwrap_or(0);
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
        let turns = pairs().fold([0u32; 2], |[rises, falls], (a, b)| {
            [rises.wrapping_add((a < b).into()), falls.wrapping_add((a > b).into())]
        });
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
