//! The survey: a further look at each output, for all that a sweep is asked besides its maxima.

mod apart;
mod list;
mod pass;
mod settle;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(super) use self::apart::Streak;
use self::list::List;
use super::{Goal, Judge, Limit, Tally};
use crate::device::{Course, Question, Relief, SUMS, quantum};
use crate::error::Result;
use crate::exact::Bracket;
use crate::float::{Axis, Bits, Inputs, Metric, Mismatch, Span, bits_at, pow2};
use crate::record::{Answers, Call, Curve, Questions, Turns};

/// What the survey of a pass is to find.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    pub questions: Questions,
    /// Where errors are drawn. Unless the curve is asked for, it is sketched from what the screen finds.
    pub axis: Option<Axis>,
    /// Whether `above` counts the errors that exceed the goal's limit, and no mismatch.
    pub counts_breaches: bool,
    /// The outputs beyond these are counted.
    pub allowed: Option<[f32; 2]>,
}

impl Plan {
    pub fn new(questions: Questions, inputs: &Inputs, is_sketched: bool) -> Self {
        Self { questions, axis: (questions.curve || is_sketched).then(|| Axis::of(inputs)), ..Self::default() }
    }

    fn allowed(&self) -> [f32; 2] {
        self.allowed.unwrap_or([f32::NEG_INFINITY, f32::INFINITY])
    }

    /// The parts of a span of one sign that each lie in one column of the curve, if there is one.
    fn by_column(&self, span: Span) -> impl Iterator<Item = Span> + use<> {
        let parts = self.axis.into_iter().flat_map(move |axis| axis.cut(span));
        parts.chain(self.axis.is_none().then_some(span))
    }
}

impl Goal {
    pub fn is_surveyed(&self) -> bool {
        self.plan.questions != Questions::default() || self.plan.counts_breaches
    }

    fn question(&self, span: Span, floor: f64) -> Question {
        let threshold = match &self.limit {
            Some(Limit::Number(limit)) if self.plan.counts_breaches => Bracket::exactly(*limit),
            Some(Limit::Formula(_)) if self.plan.counts_breaches => self.divisor(span),
            _ => Bracket::exactly(self.plan.questions.above.unwrap_or(-1.0)),
        };
        Question::new(threshold, (floor, self.plan.questions.worst.is_some()), self.plan.allowed(), self.rules)
    }
}

/// The survey of some inputs. Those of disjoint inputs merge in any order, with the same answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    scored: u64,
    above: u64,
    sums: Vec<u64>,
    /// They are joined where they touch, and at the end across all gaps.
    courses: Vec<Course>,
    columns: BTreeMap<usize, [[f64; 2]; 3]>,
    list: List,
    /// Upper bounds on the absolute and the relative errors in each block of this run.
    #[serde(skip)]
    peaks: Vec<(Span, [f64; 2])>,
}

impl Survey {
    pub(super) fn merge(&mut self, other: Self) {
        self.scored += other.scored;
        self.above += other.above;
        self.add_sums(&other.sums);
        self.courses.extend(other.courses);
        other.columns.into_iter().for_each(|(column, bounds)| self.widen(column, bounds));
        self.list.merge(other.list);
    }

    fn add_sums(&mut self, sums: &[u64]) {
        self.sums.resize(self.sums.len().max(sums.len()), 0);
        self.sums.iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
    }

    fn add_to_sum(&mut self, (sum, amount): (usize, u64)) {
        self.sums.resize(SUMS, 0);
        self.sums[sum] += amount;
    }

    /// Adds the errors at inputs of one column.
    fn add_relief(&mut self, goal: &Goal, input: u32, relief: &Relief) {
        self.scored += u64::from(relief.scored);
        self.above += u64::from(relief.above);
        if let Some(axis) = goal.plan.axis.filter(|_| relief.scored > 0) {
            self.widen(axis.column(input), [0, 1, 2].map(|metric| [relief.lowest[metric], relief.highest[metric]]));
        }
    }

    /// Blocks mostly come in the order of their bits, so few courses are left to sort.
    fn add_course(&mut self, course: Course) {
        match self.courses.last_mut() {
            Some(last) if last.touches(&course) => last.join(&course),
            Some(last) if course.touches(last) => last.extend(course, true),
            _ => self.courses.push(course),
        }
    }

    fn add_peaks(&mut self, span: Span, relief: &Relief) {
        self.peaks.push((span, [1, 2].map(|metric| relief.highest[metric].max(-relief.lowest[metric]))));
    }

    fn widen(&mut self, column: usize, bounds: [[f64; 2]; 3]) {
        for ([low, high], more) in self.columns.entry(column).or_insert(bounds).iter_mut().zip(bounds) {
            (*low, *high) = (low.min(more[0]), high.max(more[1]));
        }
    }

    /// Notes that the screen found this error in a span.
    pub(super) fn sketch(&mut self, goal: &Goal, span: Span, error: Option<Bracket>) {
        if let Some((axis, error)) = goal.plan.axis.zip(error).filter(|_| !goal.is_surveyed()) {
            let [first, last] = [span.first, span.last].map(|input| axis.column(input));
            (first.min(last)..=first.max(last))
                .for_each(|column| self.widen(column, [[0.0, error.lo], [0.0; 2], [0.0; 2]]));
        }
    }

    /// The error that an input must exceed to be listed.
    pub(super) fn floor(&self, goal: &Goal) -> f64 {
        self.list.floor(&goal.plan.questions)
    }

    /// Raises that floor by lower bounds on the `errors` of distinct inputs, which are still to be surveyed.
    pub(super) fn foresee(&mut self, goal: &Goal, errors: impl Iterator<Item = f64>) {
        self.list.foresee(&goal.plan.questions, errors);
    }

    pub(super) fn check(&self, goal: &Goal) -> Result<()> {
        self.list.check(&goal.plan.questions)
    }

    /// Keeps its size bounded, and its blocks in order.
    pub(super) fn tidy(&mut self, judge: Judge) {
        self.peaks.par_sort_unstable_by_key(|(span, _)| span.first);
        self.courses.par_sort_unstable_by_key(|course| course.from);
        self.courses.dedup_by(|next, course| course.touches(next).then(|| course.join(next)).is_some());
        self.list.tidy(judge);
    }

    /// The blocks that cannot hold an absolute or a relative error of `threshold`.
    pub(super) fn blocks_below(&self, metric: Metric, threshold: f64) -> Inputs {
        let is_below = |peaks: &[f64; 2]| peaks[usize::from(metric == Metric::Rel)] * (1.0 + pow2(-40)) < threshold;
        self.peaks.iter().filter(|(_, peaks)| is_below(peaks)).map(|&(span, _)| span).collect()
    }

    /// The `count` blocks that may hold the largest.
    pub(super) fn highest_blocks(&self, metric: Metric, count: usize) -> Inputs {
        let (mut peaks, place) = (self.peaks.clone(), usize::from(metric == Metric::Rel));
        if peaks.len() > count {
            peaks.select_nth_unstable_by(count, |a, b| b.1[place].total_cmp(&a.1[place]));
        }
        peaks.iter().take(count).map(|&(span, _)| span).collect()
    }
}

impl Judge<'_> {
    pub(super) fn answers(self, tally: &mut Tally) -> Result<Answers> {
        let (Plan { questions, axis, counts_breaches, .. }, survey) = (self.goal.plan, &mut tally.survey);
        survey.tidy(self);
        let mut course = Course::default();
        survey.courses.iter().for_each(|next| course.join(next));
        let call = |(input, output): (u32, u32)| Call { input: input.into(), output: Bits::of(output) };
        let [min_output, max_output] = course.extremes().map(|extreme| extreme.filter(|_| questions.outputs).map(call));
        let [rises, falls] = [0, 1].map(|kind| {
            let input = (course.turns[kind] > 0).then(|| bits_at(!course.first_turns[kind]).into());
            questions.monotone.then_some(Turns { count: course.turns[kind].into(), input })
        });
        // Sums of one size are subtracted as integers, so that they cancel exactly.
        let mean = |sign: i128| {
            let term = |(group, pair): (usize, &[u64])| {
                (i128::from(pair[0]) + sign * i128::from(pair[1])) as f64 * quantum(2 * group)
            };
            let sum = survey.sums.chunks(2).enumerate().map(term).fold(0.0, |sum, term| sum + term);
            (questions.mean && survey.scored > 0).then(|| sum / survey.scored as f64)
        };
        let mismatches: u64 =
            [Mismatch::Nan, Mismatch::Infinity].map(|kind| tally.counts.mismatches[kind as usize].count).iter().sum();
        Ok(Answers {
            threshold: questions.above,
            above: if counts_breaches {
                Some(survey.above)
            } else {
                questions.above.map(|_| survey.above + mismatches)
            },
            mean_ulp: mean(1),
            mean_signed_ulp: mean(-1),
            min_output,
            max_output,
            rises,
            falls,
            outside: (course.outside, (course.outside > 0).then(|| (!course.first_outside).into())),
            curve: axis.map(|axis| Curve { axis, columns: survey.columns.clone().into_iter().collect() }),
            list: survey.list.finish(self)?,
        })
    }
}
