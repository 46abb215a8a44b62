//! Finishing a tally. The subject must give each witness's output again, and MPFR must confirm its figure.

use super::tally::Row;
use super::{Judge, Sweep, Tally};
use crate::device::{First, Key, Loaded};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::exact::Judgement;
use crate::float::{Dtype, Dtypes, Input, Metric, Mismatch, Rules, SIGN, canonical};
use crate::record::{Census, Coverage, Figures, MapRow, Maximum, Occurrences, Witness};

/// `error`, rounded down to four decimals or eight digits: by less than the half of the tolerance that is left.
fn shorten(error: f64) -> f64 {
    if error < 1e4 {
        ((error * 1e4).floor() / 1e4).min(error)
    } else {
        format!("{:.7e}", error * (1.0 - 1e-7)).parse().expect("a formatted number parses")
    }
}

impl Sweep<'_> {
    /// Runs the subject on the tally's witnesses again, keeps those outputs in it, and gives its figures.
    pub fn finish(&self, tally: &mut Tally) -> Result<Figures> {
        self.judge.replay(self.subject, tally)?;
        self.judge.figures(tally)
    }
}

/// The same arguments, with zero for each that is subnormal.
fn zeroed(input: Input, dtype: Dtype) -> Input {
    let zeroed = |bits: u32| if dtype.is_subnormal(f32::from_bits(bits)) { bits & SIGN } else { bits };
    Input::new(input.point.map(zeroed), input.arity)
}

impl Judge<'_> {
    /// Runs the subject on the tally's witnesses again, and keeps those outputs in it.
    pub(super) fn replay<K: Key>(self, subject: &Loaded, tally: &mut Tally<K>) -> Result<()> {
        let winner = tally.candidates.decide(self).map(|(candidate, _)| candidate);
        let worst =
            winner.map(|candidate| candidate.input).into_iter().chain(tally.counts.worst_steps.map(|(_, input)| input));
        let (worst, dtype) = (worst.map(K::into), self.goal.rules.dtypes.input);
        let zeros = worst.clone().filter_map(|input| Some(zeroed(input, dtype)).filter(|&zero| zero != input));
        let mismatches = tally.counts.mismatches.iter().filter_map(|first| first.input).map(K::into);
        let inputs: Vec<Input> = worst.chain(zeros).chain(mismatches).collect();
        let outputs = subject.replay(&inputs)?;
        if winner.is_some_and(|winner| winner.output != outputs[0].to_bits()) {
            return Err(Error::not_repeatable(inputs[0].written_as(dtype)));
        }
        tally.replayed.extend(inputs.into_iter().zip(outputs));
        Ok(())
    }

    /// The figures of a tally that a sweep has finished, or of several such tallies that were merged. The witnesses of
    /// steps and mismatches in a union of inputs are among those of its parts.
    pub fn figures(self, tally: &mut Tally) -> Result<Figures> {
        let (answers, dtype) = (self.answers(tally)?, self.goal.rules.dtypes.input);
        let map_row = |row: usize| {
            let Row { misrounded, digest, .. } = tally.rows[row];
            MapRow { row, max_ulp: self.map_error(&tally.rows[row]), misrounded, digest }
        };
        let (inputs, map) = (tally.inputs.count_in(dtype).into(), tally.inputs.rows(dtype).map(map_row).collect());
        self.figures_with(tally, Census { inputs, map, answers, ..Census::default() })
    }

    /// The error that the map shows for a row.
    pub(super) fn map_error(self, row: &Row) -> Option<f64> {
        row.error.filter(|_| self.goal.has_map()).map(shorten)
    }

    /// The same for any kind of input. `census` has their number, the map and the answers.
    pub(super) fn figures_with<K: Key>(self, tally: &mut Tally<K>, census: Census) -> Result<Figures> {
        let winner = tally.candidates.decide(self);
        let maximum = winner.map(|(candidate, plateau)| {
            let (witness, judgement) =
                self.witness(candidate.input.into(), f32::from_bits(candidate.output), self.goal.rules)?;
            let value = judgement.error.map(|error| self.goal.weigh_at(witness.input.x().float, error).hi);
            let value = value.filter(|value| (candidate.error.lo..=candidate.error.hi).contains(value));
            Ok::<_, Error>(Maximum { value: value.ok_or_else(|| unconfirmed(witness))?, witness, plateau })
        });
        let in_steps = Rules { metric: Metric::Steps, ..self.goal.rules };
        let replayed = |input: K, shows: &dyn Fn(&Judgement) -> bool| {
            let (witness, judgement) = self.witness(input.into(), tally.replayed[&input.into()], in_steps)?;
            if shows(&judgement) { Ok(witness) } else { Err(unconfirmed(witness)) }
        };
        let max_steps = tally.counts.worst_steps.map(|(steps, input)| {
            let witness = replayed(input, &|judgement| judgement.comparison.steps() == steps)?;
            Ok::<_, Error>(Maximum { value: steps.into(), witness, plateau: false })
        });
        let mut mismatches = [Occurrences::default(); 3];
        for kind in Mismatch::ALL {
            let First { count, input } = tally.counts.mismatches[kind as usize];
            let first = input.map(|input| replayed(input, &|judgement| judgement.comparison.is(kind))).transpose()?;
            mismatches[kind as usize] = Occurrences { count, first };
        }
        let (maximum, max_steps) = (maximum.transpose()?, max_steps.transpose()?);
        let looks_flushed = !self.goal.rules.flush
            && [maximum, max_steps]
                .iter()
                .flatten()
                .any(|maximum| looks_flushed(maximum, tally, self.goal.rules.dtypes));
        let figures = Figures {
            maximum,
            max_steps,
            mismatches,
            undecided: tally.undecided.count,
            first_undecided: tally.undecided.input.map(K::into),
            coverage: Coverage::Exhaustive(Census { looks_flushed, ..tally.counted(census) }),
        };
        Ok(figures.written_as(self.goal.rules.dtypes))
    }

    fn witness(self, input: Input, output: f32, rules: Rules) -> Result<(Witness, Judgement)> {
        let judgement = self.slice(input).judge(input.x().value(), output, rules).ok_or_else(|| {
            Error::audit(format_args!("MPFR knows nothing of {} at {input}, a witness", self.reference.text()))
        })?;
        Ok((Witness::new(input, output, &judgement.comparison), judgement))
    }
}

impl<K: Key> Tally<K> {
    /// `census`, with the tally's counts.
    fn counted(&self, census: Census) -> Census {
        let mut histogram: Vec<u128> = self.counts.histogram.iter().map(|&count| count.into()).collect();
        let misrounded =
            histogram.iter().sum::<u128>() + u128::from(self.counts.mismatches[Mismatch::Nan as usize].count);
        let by_rows: u128 = self.rows.iter().map(|row| u128::from(row.misrounded)).sum();
        assert_eq!(misrounded, by_rows, "the rows add up to the histogram");
        histogram.truncate(histogram.iter().rposition(|&count| count > 0).unwrap_or(0) + 1);
        histogram[0] = census.inputs - misrounded - u128::from(self.perhaps_right) - u128::from(self.flushed);
        Census {
            misrounded: misrounded.try_into().expect("one of 2^64 pairs is right"),
            flushed_inputs: self.flushed,
            histogram,
            mpfr_calls: self.settled + self.candidates.refinements,
            ..census
        }
    }
}

/// Whether a large error comes from a zero in place of a subnormal result, or from a subnormal input that gives what
/// zero gives.
fn looks_flushed<K>(maximum: &Maximum, tally: &Tally<K>, dtypes: Dtypes) -> bool {
    let large = dtypes.output.steps(0.0, dtypes.output.min_normal()).min(32) / 2;
    let (input, output) = (maximum.witness.input, maximum.witness.output.value());
    let zero = Some(zeroed(input, dtypes.input)).filter(|&zero| zero != input);
    let is_as_zero =
        zero.and_then(|zero| tally.replayed.get(&zero)).is_some_and(|&at_zero| canonical(at_zero) == canonical(output));
    maximum.value > f64::from(large)
        && ((output == 0.0 && maximum.witness.rounded.value().abs() <= dtypes.output.min_normal()) || is_as_zero)
}

fn unconfirmed(Witness { input, output, .. }: Witness) -> Error {
    let message = format!(
        "MPFR does not confirm the figure at {input}, where the output is now {output}. Either the subject does not \
         repeat itself, or this is a fault of ulpmap"
    );
    Error::new(ErrorKind::Subject, message).with(Remedy::UseMpfrOnly)
}
