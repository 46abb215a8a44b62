//! Surveying single outputs on the host, with MPFR where no enclosure tells enough.

use super::Survey;
use crate::device::host::course;
use crate::device::{Look, MISMATCHED, Relief, quantised};
use crate::enclosure::{Disc, Form, Piece};
use crate::exact::primitive::remembering;
use crate::exact::{Accuracy, Bracket};
use crate::float::{Metric, Mismatch, Span};
use crate::sweep::Judge;

impl Judge<'_> {
    /// Adds the outputs for consecutive inputs from `first`, by MPFR alone.
    pub(in crate::sweep) fn survey_plainly(self, survey: &mut Survey, floor: f64, first: u32, outputs: &[f32]) {
        if self.goal.is_surveyed() {
            survey.courses.push(course(first, outputs, self.goal.plan.allowed()));
            for (place, &output) in outputs.iter().enumerate() {
                self.take(survey, first + place as u32, output, self.look(first + place as u32, output, floor));
            }
        }
    }

    /// Adds one output, of whose input a piece says this.
    pub(in crate::sweep) fn survey_by(
        self,
        survey: &mut Survey,
        floor: f64,
        (input, y): (u32, f32),
        piece: &Piece,
        disc: Disc,
    ) {
        if self.goal.is_surveyed() {
            let (rules, question) = (self.goal.rules, self.goal.question(Span::single(input), floor));
            let look = match piece.form {
                Form::Uncovered | Form::Pointwise => Look::new::<true>(piece, disc, y, rules, question),
                _ => Look::new::<false>(piece, disc, y, rules, question),
            };
            survey.courses.push(course(input, &[y], self.goal.plan.allowed()));
            self.take(survey, input, y, if look.is_in_doubt { self.look(input, y, floor) } else { Some(look) });
        }
    }

    pub(super) fn take(self, survey: &mut Survey, input: u32, output: f32, look: Option<Look>) {
        let Some(look) = look else { return };
        let mut relief = Relief::EMPTY;
        relief.add(&look);
        survey.add_relief(self.goal, input, &relief);
        if look.is_scored {
            survey.add_to_sum(quantised(look.signed));
        }
        if look.is_listed {
            survey.list.offer(input, output, look.error);
        }
    }

    /// MPFR's look at an output, if it knows anything. Of an undecided input, it has what is certain.
    pub(super) fn look(self, input: u32, y: f32, floor: f64) -> Option<Look> {
        // The error and its side ask for the same value of f.
        remembering(|| self.look_afresh(input, y, floor))
    }

    fn look_afresh(self, input: u32, y: f32, floor: f64) -> Option<Look> {
        let (x, rules, reference) = (f32::from_bits(input), self.goal.rules, self.reference);
        let judgement =
            reference.settle(x, y, rules, Accuracy::Rough).or_else(|| reference.least_judgement(x, y, rules))?;
        let (comparison, threshold) = (judgement.comparison, self.goal.question(Span::single(input), floor).most);
        let error = judgement.error.unwrap_or(Bracket::exactly(0.0));
        let is_above = judgement.error.is_some()
            && (error.lo > threshold || (error.hi >= threshold && reference.exceeds(x, y, rules, threshold)));
        let is_mismatch = comparison.is(Mismatch::Nan) || comparison.is(Mismatch::Infinity);
        let listed = if is_mismatch { Bracket::exactly(MISMATCHED) } else { error };

        let (sign, [least, greatest]) = match judgement.error {
            Some(_) => reference.side(x, comparison.output, rules.rounding),
            None => (0.0, [0.0; 2]),
        };
        let format = rules.dtypes.output;
        // A bound on the absolute error, from the largest ulp that f may have.
        let distance = error.hi / format.ulps_per_unit(greatest.min(format.largest().into()));
        let relative = if greatest >= f64::from(format.min_normal()) {
            distance / least.max(format.min_normal().into())
        } else {
            0.0
        };
        let bounds = [error.hi, distance, relative].map(|size| size.copysign(sign));
        Some(Look {
            is_in_doubt: false,
            is_scored: judgement.error.is_some(),
            is_above,
            is_listed: (is_mismatch
                || is_above
                || (judgement.error.is_some() && self.goal.plan.questions.worst.is_some()))
                && listed.hi > floor,
            error: listed,
            signed: if rules.metric == Metric::Ulp { bounds[0] } else { 0.0 },
            lowest: bounds,
            highest: bounds,
        })
    }
}
