//! Measuring the cases of a check.

use super::{Batch, Engine, Job, Measurement};
use crate::check::{Bound, Case, Checked, Evidence, Finding};
use crate::check::{Figure, Verdict};
use crate::error::{Error, Result};
use crate::float::Metric;
use crate::record::Witness;
use crate::record::{Figures, Record};
use crate::search::{Budget, Effort};
use crate::store::Earlier;
use crate::subject::Subject;
use crate::sweep::Goal;
use crate::sweep::Limit;

fn job(subject: &Subject, bound: &Bound, mpfr_only: bool) -> Job {
    Job { domain: bound.domain.clone(), mpfr_only, ..Job::new(subject.clone()) }
}

/// Whether a record has the figures of a pass with this goal. On a plateau its maximum may be just below a limit that
/// another input exceeds.
fn answers(record: &Record, goal: &Goal) -> bool {
    record.is_exhaustive()
        && goal.has_map()
        && !goal.is_surveyed()
        && (goal.limit.is_none() || record.max_ulp().is_none_or(|most| !most.plateau))
}

impl Engine {
    /// Refuses cases that cannot run, and `earlier` runs of which none is on the platform of any case.
    pub(crate) fn admit_cases(&self, cases: &[Case], earlier: Option<&Earlier>) -> Result<()> {
        let mut platforms = Vec::new();
        for case in cases {
            if let Case::Measured(subject, bound) = case {
                let job = job(subject, bound, false);
                platforms.push(self.identify(&job)?.0.platform);
                self.try_out(&job)?;
            }
        }
        match (earlier, platforms.first()) {
            (Some(earlier), Some(first)) if !platforms.iter().any(|platform| earlier.has_run_on(platform)) => {
                let platform = crate::report::describe(first, self.setup.rounding);
                Err(Error::input(format!("no record in that folder is of this platform ({platform})")))
            }
            _ => Ok(()),
        }
    }

    /// A finding for each case. One that fails is not measured. A verdict also comes in the form that is kept with a
    /// run, whose records are `beside`.
    pub(crate) fn check(
        &self,
        cases: &[Case],
        earlier: &Earlier,
        beside: &[Record],
        mpfr_only: bool,
    ) -> Result<Batch<(Finding, Option<Checked>)>> {
        let samples = self.device()?.platform().backend.check_samples();
        let work = |case: &Case| match case {
            Case::Measured(subject, bound) if subject.arity() == 1 => bound.domain.x().count_in(subject.dtypes.input),
            Case::Measured(..) => samples,
            Case::Skipped(..) => 0,
        };
        let results =
            self.each(cases, (cases.iter().map(work).sum(), self.overlap()), Case::title, |case| match case {
                Case::Skipped(.., reason) => Ok((Finding::not_measured(case, reason), None)),
                Case::Measured(subject, bound) => {
                    let measurement = Measurement::new(self, job(subject, bound, mpfr_only))?;
                    let mut finding = match (bound.row.figure, &bound.limit) {
                        (Some(figure), Some(Limit::Number(limit))) => {
                            measurement.figure(bound, (figure, *limit), earlier)?
                        }
                        _ => measurement.error(bound, earlier, samples)?,
                    };
                    measurement.sample()?;
                    let recipe = measurement.recipe()?;
                    let notes = [finding.note].into_iter().chain(recipe.note());
                    finding.note = notes.filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ");
                    let (records, identity) = (measurement.stamps_among(beside)?, measurement.identity.clone());
                    let checked = finding.ruling().map(|ruling| Checked {
                        identity,
                        recipe,
                        records,
                        bound: bound.clone(),
                        ruling,
                    });
                    Ok((finding, checked))
                }
            });
        let mut batch = Batch::default();
        for (case, result) in cases.iter().zip(results) {
            let finding = batch.sift(&case.title(), result);
            batch.done.push(finding.unwrap_or_else(|| (Finding::not_measured(case, "failed"), None)));
        }
        Ok(self.conclude(batch))
    }
}

impl Measurement<'_> {
    /// The stamps of those records of this subject, on any inputs, whose outputs the code gives now.
    fn stamps_among(&self, records: &[Record]) -> Result<Vec<String>> {
        let mut stamps = Vec::new();
        for record in records.iter().filter(|record| record.identity.has_subject_of(&self.identity)) {
            let job =
                Job { domain: record.identity.domain(), is_box: record.is_box(), ..Job::new(self.job.subject.clone()) };
            let is_reproduced = match record.identity == self.identity {
                true => self.is_reproduced_by(record)?,
                false => Measurement::new(self.engine, job)?.is_reproduced_by(record)?,
            };
            stamps.extend(is_reproduced.then(|| record.stamp()));
        }
        stamps.sort();
        stamps.dedup();
        Ok(stamps)
    }

    /// The finding for a bound on an error.
    fn error(&self, bound: &Bound, earlier: &Earlier, samples: u64) -> Result<Finding> {
        let evidence = self.evidence(bound, earlier, samples)?;
        let mut finding = Finding::new(self.identity.function_and_dtypes(), bound, &evidence);
        if finding.verdict == Some(Verdict::Broken) {
            finding.breaches =
                evidence.breaches(bound, self.rules(Metric::Ulp), |goal| Ok(self.sweep(goal)?.figures))?;
        }
        Ok(finding)
    }

    fn figure(&self, bound: &Bound, (figure, limit): (Figure, f64), earlier: &Earlier) -> Result<Finding> {
        let rules = self.rules(Metric::Ulp);
        let figures = self.stored_or_swept(&Goal { plan: figure.plan(limit), ..rules.into() }, earlier)?;
        let reading = figure.read(limit, &figures);
        let outputs = self.subject.replay(reading.input.as_slice())?;
        let witness = reading.input.zip(outputs.first()).and_then(|(input, &y)| {
            let mut witness = Witness::new(input, y, &self.reference.judge(input.x().value(), y, rules)?.comparison);
            witness.write_as(rules.dtypes);
            Some(witness)
        });
        Ok(Finding::of_figure(self.identity.function_and_dtypes(), bound, &figures, &reading, witness))
    }

    fn evidence(&self, bound: &Bound, earlier: &Earlier, samples: u64) -> Result<Evidence> {
        let starts = earlier.points(&self.identity.function, self.identity.dtypes);
        let mut effort = Effort { budget: Budget::Samples(samples), seed: 0, starts, keeps_specials_apart: false };
        Evidence::gather(bound, self.rules(Metric::Ulp), &self.reference, |goal| {
            if self.job.subject.arity() == 1 {
                return self.stored_or_swept(goal, earlier);
            }
            // A later pass starts from all that this one found.
            let (figures, _) = self.search(goal.rules, &effort)?;
            effort.starts.extend(figures.witnesses().map(|witness| witness.input.point));
            Ok(figures)
        })
    }

    fn stored_or_swept(&self, goal: &Goal, earlier: &Earlier) -> Result<Figures> {
        for record in earlier.records.iter().filter(|record| record.identity == self.identity && answers(record, goal))
        {
            if self.is_reproduced_by(record)? {
                self.engine.advance(self.job.work(1))?;
                return Ok(record.figures.clone());
            }
        }
        Ok(self.sweep(goal)?.figures)
    }
}
