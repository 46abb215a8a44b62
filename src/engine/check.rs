//! Measuring the cases of a check.

use super::{Batch, Engine, Job, Measurement};
use crate::check::{Bound, Case, Checked, Evidence, Finding};
use crate::check::{Figure, Verdict};
use crate::error::{Error, Result};
use crate::float::Metric;
use crate::record::Witness;
use crate::record::{Figures, Method, Record};
use crate::search::{Budget, Effort};
use crate::store::Earlier;
use crate::subject::Subject;
use crate::sweep::Goal;
use crate::sweep::Limit;

/// How a check measures.
#[derive(Clone, Copy)]
pub struct Means {
    pub mpfr_only: bool,
    /// The most pairs of a domain that is swept, and not searched. The default depends on the device.
    pub pairs: Option<u64>,
}

/// By default, a domain is not swept if it would send more pairs than this to MPFR.
const MAX_CALLS: u128 = 1 << 23;

/// Whether a record has the figures of a pass with this goal. On a plateau its maximum may be just below a limit that
/// another input exceeds.
fn answers(record: &Record, goal: &Goal) -> bool {
    record.is_exhaustive()
        && goal.has_map()
        && !goal.is_surveyed()
        && (goal.limit.is_none() || record.max_ulp().is_none_or(|most| !most.plateau))
}

impl Engine {
    /// A bound of two arguments is swept if the budget allows.
    fn job_for(&self, subject: &Subject, bound: &Bound, Means { mpfr_only, pairs }: Means) -> Result<Job> {
        let job = Job { domain: bound.domain.clone(), mpfr_only, is_box: true, ..Job::new(subject.clone()) };
        let is_box = match pairs {
            _ if subject.arity() != 2 || subject.integer().is_some() => false,
            Some(pairs) => job.size() <= u128::from(pairs),
            None if job.size() > u128::from(self.device()?.platform().backend.check_pairs()) => false,
            None => job.size() <= MAX_CALLS || self.mpfr_calls(&job)? <= MAX_CALLS,
        };
        Ok(Job { is_box, ..job })
    }

    /// Refuses cases that cannot run, and `earlier` runs of which none is on the platform of any case.
    pub(crate) fn admit_cases(&self, cases: &[Case], earlier: Option<&Earlier>) -> Result<()> {
        let mut platforms = Vec::new();
        for case in cases {
            if let Case::Measured(subject, bound) = case {
                let job = self.job_for(subject, bound, Means { mpfr_only: false, pairs: Some(0) })?;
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
        means: Means,
    ) -> Result<Batch<(Finding, Option<Checked>)>> {
        let samples = self.device()?.platform().backend.check_samples();
        let job = |case: &Case| match case {
            Case::Measured(subject, bound) => Some(self.job_for(subject, bound, means)),
            Case::Skipped(..) => None,
        };
        let planned: Vec<_> = cases.iter().map(|case| (case, job(case))).collect();
        let work = planned.iter().map(|(_, job)| match job {
            Some(Ok(job)) if job.method() != Method::Search => job.work(1),
            Some(_) => samples,
            None => 0,
        });
        let results = self.each(
            &planned,
            (work.fold(0, u64::saturating_add), self.overlap()),
            |(case, _)| case.title(),
            |(case, job)| match case {
                Case::Skipped(.., reason) => Ok((Finding::not_measured(case, reason), None)),
                Case::Measured(_, bound) => {
                    let job = job.clone().expect("a measured case has a job")?;
                    Measurement::new(self, job)?.check(bound, earlier, beside, samples)
                }
            },
        );
        let mut batch = Batch::default();
        for (case, result) in cases.iter().zip(results) {
            let finding = batch.sift(&case.title(), result);
            batch.done.push(finding.unwrap_or_else(|| (Finding::not_measured(case, "failed"), None)));
        }
        Ok(self.conclude(batch))
    }
}

impl Measurement<'_> {
    /// One case of [`Engine::check`]. A search tries so many `samples`.
    fn check(
        &self,
        bound: &Bound,
        earlier: &Earlier,
        beside: &[Record],
        samples: u64,
    ) -> Result<(Finding, Option<Checked>)> {
        let mut finding = match (bound.row.figure, &bound.limit) {
            (Some(figure), Some(Limit::Number(limit))) => self.figure(bound, (figure, *limit), earlier)?,
            _ => self.error(bound, earlier, samples)?,
        };
        self.sample()?;
        let recipe = self.recipe()?;
        let notes = [finding.note].into_iter().chain(recipe.note());
        finding.note = notes.filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ");
        let (records, identity) = (self.stamps_among(beside)?, self.identity.clone());
        let checked =
            finding.ruling().map(|ruling| Checked { identity, recipe, records, bound: bound.clone(), ruling });
        Ok((finding, checked))
    }

    /// The stamps of those records of this subject, on any inputs, whose outputs the code gives now.
    fn stamps_among(&self, records: &[Record]) -> Result<Vec<String>> {
        let mut stamps = Vec::new();
        for record in records {
            stamps.extend(self.gives_again(record)?.then(|| record.stamp()));
        }
        stamps.sort();
        stamps.dedup();
        Ok(stamps)
    }

    /// Whether a record is of this subject, on any inputs, and the code gives its outputs now.
    fn gives_again(&self, record: &Record) -> Result<bool> {
        if record.identity == self.identity {
            return self.is_reproduced_by(record);
        } else if !record.identity.has_subject_of(&self.identity) {
            return Ok(false);
        }
        let job =
            Job { domain: record.identity.domain(), is_box: record.is_box(), ..Job::new(self.job.subject.clone()) };
        Measurement::new(self.engine, job)?.is_reproduced_by(record)
    }

    /// The parts of a bound's domain on which stored boxes prove it, in words.
    fn proved_parts(&self, bound: &Bound, earlier: &Earlier) -> Result<Vec<String>> {
        let (dtype, mut parts) = (self.identity.dtypes.input, Vec::new());
        for record in earlier.records.iter().filter(|record| record.is_box()) {
            if !self.gives_again(record)? {
                continue;
            }
            let part =
                Bound { domain: bound.domain.intersect(&record.identity.domain()).fitted(dtype), ..bound.clone() };
            if !part.domain.is_empty() && part.ruling_from(record).is_some_and(|ruling| ruling.verdict == Verdict::Ok) {
                parts.push(format!("a stored box proves it on {}", part.domain.text(dtype)));
            }
        }
        Ok(parts)
    }

    /// The finding for a bound on an error.
    fn error(&self, bound: &Bound, earlier: &Earlier, samples: u64) -> Result<Finding> {
        let evidence = self.evidence(bound, earlier, samples)?;
        let mut finding = Finding::new(self.identity.function_and_dtypes(), bound, &evidence);
        if finding.verdict == Some(Verdict::NotRefuted) {
            finding.note = [vec![finding.note], self.proved_parts(bound, earlier)?].concat().join("; ");
        } else if finding.verdict == Some(Verdict::Broken) && self.job.subject.arity() == 1 {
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
            if self.job.method() != Method::Search {
                return self.stored_or_swept(goal, earlier);
            } else if let Some(figures) = self.stored(goal, earlier)? {
                return Ok(figures);
            }
            // A later pass starts from all that this one found.
            let (figures, _) = self.search(goal.rules, &effort)?;
            effort.starts.extend(figures.witnesses().map(|witness| witness.input.point));
            Ok(figures)
        })
    }

    fn stored(&self, goal: &Goal, earlier: &Earlier) -> Result<Option<Figures>> {
        for record in earlier.records.iter().filter(|record| record.identity == self.identity && answers(record, goal))
        {
            if self.is_reproduced_by(record)? {
                return Ok(Some(record.figures.clone()));
            }
        }
        Ok(None)
    }

    fn stored_or_swept(&self, goal: &Goal, earlier: &Earlier) -> Result<Figures> {
        match self.stored(goal, earlier)? {
            Some(figures) => self.engine.advance(self.job.work(1)).map(|()| figures),
            // A pass that goes by the limit has MPFR look at each pair that just attains it, such as every tie.
            None if self.job.sweeps_pairs() => match self.box_figures(&goal.rules.into())? {
                (figures, _) if goal.is_decided_by(&figures) => Ok(figures),
                _ => Ok(self.box_figures(goal)?.0),
            },
            None => Ok(self.sweep(goal)?.figures),
        }
    }
}
