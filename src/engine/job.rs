//! Jobs, and what their records are of.

use super::Engine;
use crate::domain::Domain;
use crate::error::{Error, Remedy, Result};
use crate::exact::{Reference, VARIABLES};
use crate::float::MIN_NORMAL;
use crate::float::{Dtype, Inputs, Metric, Rules, Span};
use crate::record::{Identity, Method, Questions};
use crate::search::{Budget, Space};
use crate::subject::Subject;
use crate::sweep::Plan;

/// The largest integer argument of a box.
const MAX_INTEGER: u32 = 1024;

/// One measurement: a subject, its inputs, and the figures that are wanted.
#[derive(Clone)]
#[non_exhaustive]
pub struct Job {
    /// What is measured.
    pub subject: Subject,
    /// The values of each of its arguments.
    pub domain: Domain,
    /// For two arguments: whether to sweep every pair of the domain, and not to search it. A box takes no `questions`.
    pub is_box: bool,
    /// For a sweep: [`Metric::Abs`] or [`Metric::Rel`], whose maxima each take a further pass.
    pub metrics: Vec<Metric>,
    /// For a sweep: what else it is to find, which [`Record::answers`](crate::Record::answers) gives.
    pub questions: Questions,
    /// Whether its errors will be drawn in a line of text.
    pub(crate) is_sketched: bool,
    /// For a sweep: whether to send every output to MPFR. The figures are the same.
    pub mpfr_only: bool,
    /// For a search: when it ends. The default depends on the device.
    pub budget: Option<Budget>,
    /// For a search: the same seed and number of samples give the same result.
    pub seed: u64,
}

impl Job {
    /// The job for all the inputs of a subject.
    pub fn new(subject: Subject) -> Self {
        Self {
            domain: Domain::all(subject.arity()),
            subject,
            is_box: false,
            metrics: vec![],
            questions: Questions::default(),
            is_sketched: false,
            mpfr_only: false,
            budget: None,
            seed: 0,
        }
    }

    /// The same job on some ranges, as [`Domain::parse`] reads them.
    pub fn on(self, ranges: &str) -> Result<Self> {
        Ok(Self { domain: Domain::parse(ranges, self.subject.arity(), self.subject.dtypes.input)?, ..self })
    }

    pub(super) fn method(&self) -> Method {
        match (self.subject.arity() == 1 || self.is_box, self.mpfr_only) {
            (true, true) => Method::MpfrOnly,
            (true, false) => Method::Screen,
            (false, _) => Method::Search,
        }
    }

    /// Whether it sweeps a subject of several arguments.
    pub(crate) fn sweeps_pairs(&self) -> bool {
        self.is_box && self.subject.arity() > 1
    }

    /// How many inputs or pairs a sweep takes.
    pub(crate) fn size(&self) -> u128 {
        self.swept().map_or(0, |domain| domain.size(self.subject.dtypes.input))
    }

    /// The work of all the passes of one of so many shards.
    pub(super) fn work(&self, shards: u32) -> u64 {
        (self.size() / u128::from(shards) * u128::from(self.whole_passes())).try_into().unwrap_or(u64::MAX)
    }

    /// The domain of a sweep. An argument that is truncated to an integer takes only integers.
    fn swept(&self) -> Result<Domain> {
        let mut domain = self.domain.fitted(self.subject.dtypes.input);
        if let Some(place) = self.subject.integer() {
            let is_inside = |bits: &u32| domain.allows(place, *bits);
            let integers = (0..=MAX_INTEGER).flat_map(|size| [size as f32, -(size as f32)].map(f32::to_bits));
            let inside: Inputs = integers.filter(is_inside).map(Span::single).collect();
            let limit = MAX_INTEGER as f32;
            if inside.is_empty() || !domain.0[place].without(&Inputs::between(-limit, limit)).is_empty() {
                let name = VARIABLES[place];
                return Err(Error::input(format!(
                    "{name} is an integer; give it a range within -{limit}:{limit} that holds one"
                )));
            }
            domain.0[place] = inside;
        }
        Ok(domain.fitted(self.subject.dtypes.input))
    }

    /// Refuses a box that cannot be swept.
    fn check_box(&self) -> Result<()> {
        if self.subject.arity() > 2 {
            let message = format!("{} has more than two arguments; give numbers for all but x", self.subject.name);
            Err(Error::input(message).with(Remedy::Search))
        } else if self.questions != Questions::default() {
            Err(Error::input(
                "a box has its maxima, its counts and a heat map; for further figures, sweep a slice of it",
            ))
        } else {
            Ok(())
        }
    }

    /// How many values x takes.
    pub(crate) fn inputs(&self) -> u64 {
        self.domain.x().count_in(self.subject.dtypes.input)
    }

    /// Whether the subject's device screens it by pieces. The host does that for the inputs of a narrow format.
    pub(super) fn is_screened(&self) -> bool {
        self.method() == Method::Screen && self.subject.dtypes.input == Dtype::F32 && !self.sweeps_pairs()
    }

    /// What the survey of its first pass is to find. Blocks are too wide to sketch a small range.
    pub(super) fn plan(&self, inputs: &Inputs) -> Plan {
        let curve =
            self.questions.curve || (self.is_sketched && self.is_screened() && self.inputs() < u64::from(MIN_NORMAL));
        Plan::new(Questions { curve, ..self.questions }, inputs, self.is_sketched)
    }

    /// How many passes take every input. After a survey, the others take few.
    pub(super) fn whole_passes(&self) -> u64 {
        if self.is_screened() && self.questions != Questions::default() { 1 } else { self.passes().len() as u64 }
    }

    /// The metrics of a sweep's passes: ulps, and then those of the others that a record holds.
    pub(super) fn passes(&self) -> Vec<Metric> {
        let is_wanted = |metric: &Metric| *metric == Metric::Ulp || self.metrics.contains(metric);
        [Metric::Ulp, Metric::Abs, Metric::Rel].into_iter().filter(is_wanted).collect()
    }
}

impl Engine {
    /// What the job's record would be of, and its reference. Fails if the job cannot run here.
    pub(super) fn identify(&self, job: &Job) -> Result<(Identity, Reference)> {
        let Job { subject, domain, questions, .. } = job;
        questions.check()?;
        if job.sweeps_pairs() {
            job.check_box()?;
        }
        let device = self.device()?;
        subject.check_arguments(device.platform().mode)?;
        if let Some(error) = device.obstacle(subject) {
            return Err(error);
        } else if domain.arity() != subject.arity() {
            return Err(Error::input(format!(
                "{} has {} arguments, and the domain {}",
                subject.name,
                subject.arity(),
                domain.arity()
            )));
        }
        let (reference, rules) =
            (subject.reference(self.setup.rounding)?, subject.rules(self.setup.rounding, device.platform().mode));
        let (Rules { rounding, dtypes, saturates, flush: flushes, .. }, domain) =
            (rules, domain.fitted(rules.dtypes.input));
        if domain.0.iter().any(Inputs::is_empty) {
            return Err(Error::input(format!("the domain holds no value of {}", dtypes.input)));
        }
        let mut spans = match subject.arity() {
            1 => domain.0,
            _ if job.is_box => job.swept().map_err(|error| error.at(&subject.name))?.0,
            _ => Space::new(&domain, subject.integer(), rules).map_err(|error| error.at(&subject.name))?.domain.0,
        };
        let identity = Identity {
            function: subject.name.clone(),
            entry: subject.written.clone(),
            lanes: Some(subject.lanes()).filter(|&lanes| lanes > 1),
            files: subject.files(),
            reference: reference.text().into(),
            further_spans: spans.split_off(1),
            spans: spans.remove(0),
            dtypes,
            rounding,
            flushes,
            saturates,
            platform: device.platform_of(subject)?,
        };
        Ok((identity, reference))
    }

    pub(super) fn budget(&self, job: &Job) -> Result<Budget> {
        Ok(job.budget.unwrap_or(Budget::Samples(self.device()?.platform().backend.search_samples())))
    }
}
