//! Records: the stored figures of one subject on one platform. `docs/records.md` describes the format.

mod ahead;
mod checkpoint;
mod journal;
mod measure;
mod shards;
mod stamp;
mod store;

use serde::{Deserialize, Serialize};

pub use ahead::Ahead;
pub use checkpoint::{Checkpoints, INTERVAL};
pub use journal::Journal;
pub(crate) use measure::in_milliseconds;
pub use measure::{Bench, Observer, Prepared, Quiet};
pub use shards::{Shards, Share};
pub use store::{Folder, read, read_folder, write_atomically};

use crate::device::Platform;
use crate::float::{Bits, Inputs, Metric, Rounding, Rules};
use crate::subject::fingerprint;
use crate::sweep::{Figures, MapRow, Maximum, Occurrences};

/// The version of the format that is written, and the newest that is read.
pub const FORMAT: u32 = 1;

/// What was measured. A record replaces another only if all of this is equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub function: String,
    /// The user's files that the code came from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub reference: String,
    pub spans: Inputs,
    pub rounding: Rounding,
    /// Whether the subject was judged as one that flushes subnormals.
    pub flushes: bool,
    pub platform: Platform,
}

impl Identity {
    pub fn rules(&self, metric: Metric) -> Rules {
        Rules { rounding: self.rounding, flush: self.flushes, metric }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Screen,
    MpfrOnly,
}

/// A 64-bit digest, written as 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{_0:016x}")]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub u64);

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The version of the program that wrote it.
    pub ulpmap: String,
    #[serde(flatten)]
    pub identity: Identity,
    /// A hash of the code that ran, if that is known.
    pub code: Option<String>,
    pub method: Method,
    pub inputs: u64,
    pub max_ulp: Option<Maximum>,
    pub max_steps: Option<Maximum>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_abs: Option<Maximum>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_rel: Option<Maximum>,
    pub misrounded: u64,
    pub nan_mismatches: Occurrences,
    pub inf_mismatches: Occurrences,
    pub zero_sign_mismatches: Occurrences,
    pub undecided: u64,
    pub first_undecided: Option<Bits>,
    pub flushed_inputs: u64,
    /// Whether the largest errors have the pattern of a flush to zero, in a subject that is not built to flush.
    pub looks_flushed: bool,
    pub histogram: Vec<u64>,
    pub mpfr_calls: u64,
    pub seconds: f64,
    /// The error map by columns, with an entry for each row that the spans touch.
    pub map_max_ulp: Vec<Option<f64>>,
    pub map_misrounded: Vec<u64>,
    pub map_digest: Vec<Digest>,
}

impl Record {
    /// The record of a sweep whose goal was the error in ulps.
    pub fn new(identity: Identity, code: Option<String>, method: Method, figures: Figures) -> Self {
        let [nan_mismatches, inf_mismatches, zero_sign_mismatches] = figures.mismatches;
        Self {
            format: FORMAT,
            ulpmap: env!("CARGO_PKG_VERSION").into(),
            identity,
            code,
            method,
            inputs: figures.inputs.count(),
            max_ulp: figures.maximum,
            max_steps: figures.max_steps,
            max_abs: None,
            max_rel: None,
            misrounded: figures.misrounded,
            nan_mismatches,
            inf_mismatches,
            zero_sign_mismatches,
            undecided: figures.undecided.count,
            first_undecided: figures.undecided.input.map(Bits),
            flushed_inputs: figures.flushed_inputs,
            looks_flushed: false,
            histogram: figures.histogram,
            mpfr_calls: figures.mpfr_calls,
            seconds: 0.0,
            map_max_ulp: figures.map.iter().map(|row| row.max_ulp).collect(),
            map_misrounded: figures.map.iter().map(|row| row.misrounded).collect(),
            map_digest: figures.map.iter().map(|row| Digest(row.digest)).collect(),
        }
    }

    pub fn map(&self) -> impl Iterator<Item = MapRow> + '_ {
        let columns = self.map_max_ulp.iter().zip(&self.map_misrounded).zip(&self.map_digest);
        (self.identity.spans.rows().zip(columns)).map(|(row, ((&max_ulp, &misrounded), digest))| MapRow {
            row,
            max_ulp,
            misrounded,
            digest: digest.0,
        })
    }

    /// A hash of the digests of all rows.
    pub fn digest(&self) -> String {
        fingerprint(
            &self.map().flat_map(|row| [row.row as u64, row.digest]).flat_map(u64::to_le_bytes).collect::<Vec<_>>(),
        )
    }

    /// The figures that the record was made from.
    pub fn figures(&self) -> Figures {
        Figures {
            inputs: self.identity.spans.clone(),
            maximum: self.max_ulp,
            max_steps: self.max_steps,
            misrounded: self.misrounded,
            mismatches: [self.nan_mismatches, self.inf_mismatches, self.zero_sign_mismatches],
            undecided: crate::device::First { count: self.undecided, input: self.first_undecided.map(|bits| bits.0) },
            flushed_inputs: self.flushed_inputs,
            histogram: self.histogram.clone(),
            map: self.map().collect(),
            mpfr_calls: self.mpfr_calls,
        }
    }

    /// The first way in which two records are not the same, if any: the method, the time and `mpfr_calls` aside.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let same = |a, b, metric: Metric| Maximum::is_same(a, b, metric.unit());
        if self.identity != other.identity {
            Some(format!("{:?} against {:?}", self.identity, other.identity))
        } else if !same(self.max_abs, other.max_abs, Metric::Abs) || !same(self.max_rel, other.max_rel, Metric::Rel) {
            Some(format!("{:?} against {:?}", (self.max_abs, self.max_rel), (other.max_abs, other.max_rel)))
        } else {
            self.figures().difference(&other.figures(), 1.0)
        }
    }
}
