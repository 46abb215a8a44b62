//! Finishing a tally. The subject must give each witness's output again, and MPFR must confirm its figure.

use super::{Judge, Sweep, Tally};
use crate::device::First;
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::exact::Judgement;
use crate::float::{Bits, Dtypes, Input, Metric, Mismatch, Rules, SIGN, canonical};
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
        let winner = tally.candidates.decide(self.judge).map(|(candidate, _)| candidate);
        let worst =
            winner.map(|candidate| candidate.input).into_iter().chain(tally.counts.worst_steps.map(|(_, input)| input));
        let dtype = self.judge.goal.rules.dtypes.input;
        let zeros = worst.clone().filter(|&input| dtype.is_subnormal(f32::from_bits(input))).map(|input| input & SIGN);
        let mismatches = tally.counts.mismatches.iter().filter_map(|first| first.input);
        let inputs: Vec<Input> = worst.chain(zeros).chain(mismatches).map(Input::from).collect();
        let outputs = self.subject.replay(&inputs)?;
        if let Some(winner) = winner.filter(|winner| winner.output != outputs[0].to_bits()) {
            return Err(Error::not_repeatable(Bits::of(winner.input).written_as(dtype)));
        }
        tally.replayed.extend(inputs.iter().zip(outputs).map(|(input, output)| (input.x().float, output)));
        self.judge.figures(tally)
    }
}

impl Judge<'_> {
    /// The figures of a tally that a sweep has finished, or of several such tallies that were merged. The witnesses of
    /// steps and mismatches in a union of inputs are among those of its parts.
    pub fn figures(self, tally: &mut Tally) -> Result<Figures> {
        let winner = tally.candidates.decide(self);
        let maximum = winner.map(|(candidate, plateau)| {
            let (witness, judgement) =
                self.witness(candidate.input, f32::from_bits(candidate.output), self.goal.rules)?;
            let value = judgement.error.map(|error| self.goal.weigh_at(candidate.input, error).hi);
            let value = value.filter(|value| (candidate.error.lo..=candidate.error.hi).contains(value));
            Ok::<_, Error>(Maximum { value: value.ok_or_else(|| unconfirmed(witness))?, witness, plateau })
        });
        let in_steps = Rules { metric: Metric::Steps, ..self.goal.rules };
        let replayed = |input: u32, shows: &dyn Fn(&Judgement) -> bool| {
            let (witness, judgement) = self.witness(input, tally.replayed[&input], in_steps)?;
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
            first_undecided: tally.undecided.input.map(Input::from),
            coverage: Coverage::Exhaustive(Census {
                looks_flushed,
                answers: self.answers(tally)?,
                ..self.census(tally)
            }),
        };
        Ok(figures.written_as(self.goal.rules.dtypes))
    }

    fn census(self, tally: &Tally) -> Census {
        let (mut histogram, dtype) = (tally.counts.histogram.clone(), self.goal.rules.dtypes.input);
        let misrounded = histogram.iter().sum::<u64>() + tally.counts.mismatches[Mismatch::Nan as usize].count;
        assert_eq!(
            misrounded,
            tally.rows.iter().map(|row| row.misrounded).sum::<u64>(),
            "the rows add up to the histogram"
        );
        histogram.truncate(histogram.iter().rposition(|&count| count > 0).unwrap_or(0) + 1);
        histogram[0] = tally.inputs.count_in(dtype) - misrounded - tally.perhaps_right - tally.flushed;
        let map_row = |row: usize| {
            let max_ulp = tally.rows[row].error.filter(|_| self.goal.has_map()).map(shorten);
            MapRow { row, max_ulp, misrounded: tally.rows[row].misrounded, digest: tally.rows[row].digest }
        };
        Census {
            inputs: tally.inputs.count_in(dtype),
            misrounded,
            flushed_inputs: tally.flushed,
            looks_flushed: false,
            histogram,
            map: tally.inputs.rows(dtype).map(map_row).collect(),
            mpfr_calls: tally.settled + tally.candidates.refinements,
            answers: Default::default(),
        }
    }

    fn witness(self, input: u32, output: f32, rules: Rules) -> Result<(Witness, Judgement)> {
        let judgement = self.reference.judge(f32::from_bits(input), output, rules).ok_or_else(|| {
            Error::audit(format_args!(
                "MPFR knows nothing of {} at {}, a witness",
                self.reference.text(),
                Bits::of(input)
            ))
        })?;
        Ok((Witness::new(input.into(), output, &judgement.comparison), judgement))
    }
}

/// Whether a large error comes from a zero in place of a subnormal result, or from a subnormal input that gives what
/// zero gives.
fn looks_flushed(maximum: &Maximum, tally: &Tally, dtypes: Dtypes) -> bool {
    let large = dtypes.output.steps(0.0, dtypes.output.min_normal()).min(32) / 2;
    let (input, output) = (maximum.witness.input.x(), maximum.witness.output.value());
    let is_as_zero =
        tally.replayed.get(&(input.float & SIGN)).is_some_and(|&at_zero| canonical(at_zero) == canonical(output));
    maximum.value > f64::from(large)
        && ((output == 0.0 && maximum.witness.rounded.value().abs() <= dtypes.output.min_normal())
            || (dtypes.input.is_subnormal(input.value()) && is_as_zero))
}

fn unconfirmed(Witness { input, output, .. }: Witness) -> Error {
    let message = format!(
        "MPFR does not confirm the figure at {input}, where the output is now {output}. Either the subject does not \
         repeat itself, or this is a fault of ulpmap"
    );
    Error::new(ErrorKind::Subject, message).with(Remedy::UseMpfrOnly)
}
