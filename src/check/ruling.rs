//! A verdict as it is kept with a run, and which records it belongs to.

use super::{Bound, Finding, Verdict};
use crate::float::{Dtypes, Inputs, fingerprint};
use crate::record::{Identity, Recipe, Record, Witness};

/// How a figure stands to the true one on a bound's domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Exact,
    AtLeast,
    AtMost,
}

/// A verdict, with the figure that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    /// As in a [`Finding`], like the fields after `extent`.
    pub measured: Option<f64>,
    pub extent: Extent,
    pub witness: Option<Witness>,
    pub breaches: Option<u64>,
    pub note: String,
}

/// What a check found of one bound, and what it ran.
#[derive(Clone, Debug)]
pub struct Checked {
    /// Its inputs are the bound's.
    pub identity: Identity,
    pub recipe: Recipe,
    /// The [stamps](Record::stamp) of the folder's records whose outputs the code gave when it was checked.
    pub records: Vec<String>,
    pub bound: Bound,
    pub ruling: Ruling,
}

impl Finding {
    /// None if there is no bound, or nothing was measured.
    pub fn ruling(&self) -> Option<Ruling> {
        Some(Ruling {
            verdict: self.verdict.filter(|&verdict| verdict != Verdict::NotMeasured)?,
            measured: self.measured,
            extent: if self.is_lower_bound { Extent::AtLeast } else { Extent::Exact },
            witness: self.witness,
            breaches: self.breaches,
            note: self.note.clone(),
        })
    }
}

impl Identity {
    /// What a finding says that it is of.
    pub(crate) fn function_and_dtypes(&self) -> (&str, Dtypes) {
        (&self.function, self.dtypes)
    }

    /// Whether both are of one subject on one platform, whatever their inputs.
    pub fn has_subject_of(&self, other: &Self) -> bool {
        let subject = |identity: &Self| Self {
            spans: Inputs::default(),
            further_spans: vec![Inputs::default(); identity.further_spans.len()],
            ..identity.lasting()
        };
        self.function == other.function && subject(self) == subject(other)
    }
}

impl Record {
    /// A hash that changes with the code, its outputs or the figures of a sweep. Searches of one code and domain share it.
    pub fn stamp(&self) -> String {
        let figures = self.is_exhaustive().then(|| {
            let maxima = [self.max_ulp(), self.max_steps()].map(|maximum| maximum.map(|maximum| maximum.value));
            let mismatches = self.figures.mismatches.map(|kind| kind.count);
            (self.census().digest(), maxima, self.census().misrounded, mismatches, self.undecided())
        });
        let parts = (self.identity.lasting(), &self.code, &self.sample, figures);
        fingerprint(&serde_json::to_vec(&parts).expect("a record is plain data"))
    }
}
