//! A record as JSON, in each version of the format. `docs/records.md` describes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Answers, Census, Coverage, Figures, HeatMap, Identity, Kind, MapRow, Maximum, Method, Occurrences, Recipe, Record,
    Sampling,
};
use crate::device::Backend;
use crate::error::{Error, Result};
use crate::float::{Bits, Dtype, Dtypes, Input, Span, pow2};
use crate::subject::Subject;

/// The newest version of the format. A record has the oldest that holds it, which an older program can then read.
const FORMAT: u32 = 4;

/// No two floats are this many ulps apart.
const MAX_ULP: f64 = pow2(279);

/// A 64-bit digest, written as 16 hex digits.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Digest(u64);

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:016x}", digest.0)
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

/// A count that may be 2^64, which is written as text since few readers of JSON would keep it an integer.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Count {
    Number(u64),
    Digits(String),
}

impl Count {
    fn new(count: u128) -> Self {
        count.try_into().map_or_else(|_| Self::Digits(count.to_string()), Self::Number)
    }

    fn get(&self) -> Option<u128> {
        match self {
            Self::Number(count) => Some((*count).into()),
            Self::Digits(digits) => digits.parse().ok(),
        }
    }
}

/// The fields, in their order. Those of a sweep alone are absent from a search's record.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    ulpmap: String,
    #[serde(flatten)]
    identity: Identity,
    subject: Option<Recipe>,
    code: Option<String>,
    sample: Option<String>,
    method: Method,
    search: Option<Sampling>,
    inputs: Option<Count>,
    max_ulp: Option<Maximum>,
    max_steps: Option<Maximum>,
    max_abs: Option<Maximum>,
    max_rel: Option<Maximum>,
    misrounded: Option<u64>,
    nan_mismatches: Occurrences,
    inf_mismatches: Occurrences,
    zero_sign_mismatches: Occurrences,
    undecided: u64,
    first_undecided: Option<Input>,
    flushed_inputs: Option<u64>,
    looks_flushed: Option<bool>,
    histogram: Option<Vec<Count>>,
    #[serde(flatten)]
    answers: Answers,
    mpfr_calls: Option<u64>,
    seconds: f64,
    map_x: Option<Vec<[Bits; 2]>>,
    map_y: Option<Vec<[Bits; 2]>>,
    map_max_ulp: Option<Vec<Option<f64>>>,
    map_misrounded: Option<Vec<u64>>,
    map_digest: Option<Vec<Digest>>,
}

/// The fields that are written even if they are null.
const NULLABLE: [&str; 4] = ["code", "max_ulp", "max_steps", "first_undecided"];

impl Record {
    /// The record as it is stored. It has a field on each line, so that a change shows well in a diff.
    pub fn to_json(&self) -> String {
        let (record, census) = (self.clone(), self.is_exhaustive().then(|| self.census()));
        let [nan_mismatches, inf_mismatches, zero_sign_mismatches] = self.figures.mismatches;
        let mut stored = Stored {
            format: match (self.is_box(), self.identity.dtypes.is_f32()) {
                (true, _) => 4,
                (false, false) => 3,
                (false, true) => 2,
            },
            ulpmap: record.ulpmap,
            identity: record.identity,
            subject: Some(record.recipe),
            code: record.code,
            sample: record.sample,
            method: self.method,
            search: self.figures.sampling().cloned(),
            inputs: census.map(|census| Count::new(census.inputs)),
            max_ulp: self.figures.maximum,
            max_steps: self.figures.max_steps,
            max_abs: self.max_abs,
            max_rel: self.max_rel,
            misrounded: self.misrounded(),
            nan_mismatches,
            inf_mismatches,
            zero_sign_mismatches,
            undecided: self.figures.undecided,
            first_undecided: self.figures.first_undecided,
            flushed_inputs: census.map(|census| census.flushed_inputs),
            looks_flushed: census.map(|census| census.looks_flushed),
            histogram: census.map(|census| census.histogram.iter().copied().map(Count::new).collect()),
            answers: self.census().answers.clone(),
            mpfr_calls: census.map(|census| census.mpfr_calls),
            seconds: self.seconds,
            map_x: None,
            map_y: None,
            map_max_ulp: census.map(|census| census.map.iter().map(|row| row.max_ulp).collect()),
            map_misrounded: census.map(|census| census.map.iter().map(|row| row.misrounded).collect()),
            map_digest: census.map(|census| census.map.iter().map(|row| Digest(row.digest)).collect()),
        };
        if let Some(HeatMap { sides, max_ulp, misrounded, digest }) = self.census().heat.clone() {
            let ends = |span: Span| [span.first, span.last].map(|bits| self.dtypes().input.decode(bits).into());
            [stored.map_x, stored.map_y] = sides.map(|side| Some(side.into_iter().map(ends).collect()));
            (stored.map_max_ulp, stored.map_misrounded) = (Some(max_ulp), Some(misrounded));
            stored.map_digest = Some(vec![Digest(digest)]);
        }
        let mut fields = serde_json::to_value(stored).expect("a record is plain data");
        respell(&mut fields, None, self.identity.dtypes, |text, dtype| {
            Some(text.parse::<Input>().ok()?.written_as(dtype))
        });
        let lines: Vec<String> = (fields.as_object().into_iter().flatten())
            .filter(|(name, value)| !value.is_null() || NULLABLE.contains(&name.as_str()))
            .map(|(name, value)| format!("\"{name}\": {value}"))
            .collect();
        format!("{{\n{}\n}}\n", lines.join(",\n"))
    }

    /// Reads a record of this or any earlier format. A damaged or a newer one is bad input.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let stored = read(text);
        let format = match &stored {
            Ok(stored) => stored.format,
            Err(_) => serde_json::from_str(text).map_or(FORMAT, |Version { format }| format),
        };
        if format > FORMAT {
            return Err(Error::input(format!(
                "it has format {format}, and this ulpmap reads up to {FORMAT}; upgrade ulpmap"
            )));
        }
        let mut stored = stored.map_err(|cause| Error::input(cause.to_string()))?;
        let coverage = match (stored.method, stored.search.take()) {
            (Method::Search, Some(sampling)) => Some(Coverage::Sampled(sampling)),
            _ => stored.census().map(Coverage::Exhaustive),
        };
        let coverage = coverage.ok_or_else(|| Error::input("its error map does not match its totals"))?;
        let mut errors =
            stored.map_max_ulp.iter().flatten().flatten().chain(stored.max_ulp.as_ref().map(|max| &max.value));
        if errors.any(|error| !(0.0..MAX_ULP).contains(error)) || stored.identity.further_spans.len() > 3 {
            return Err(Error::input("it has a figure that no floats can have"));
        }
        let dtypes = stored.identity.dtypes;
        stored.max_abs.iter_mut().chain(&mut stored.max_rel).for_each(|maximum| maximum.witness.write_as(dtypes));
        Ok(Self {
            ulpmap: stored.ulpmap,
            recipe: stored.subject.unwrap_or_else(|| recipe_of_format_1(&stored.identity)),
            identity: stored.identity,
            code: stored.code,
            sample: stored.sample,
            method: stored.method,
            figures: Figures {
                maximum: stored.max_ulp,
                max_steps: stored.max_steps,
                mismatches: [stored.nan_mismatches, stored.inf_mismatches, stored.zero_sign_mismatches],
                undecided: stored.undecided,
                first_undecided: stored.first_undecided,
                coverage,
            }
            .written_as(dtypes),
            max_abs: stored.max_abs,
            max_rel: stored.max_rel,
            seconds: stored.seconds,
        })
    }
}

/// The fields of a record, with every value as a float.
fn read(text: &str) -> serde_json::Result<Stored> {
    // Most records are of floats, and are read in one pass.
    if !text.contains("\"dtype\"") {
        return serde_json::from_str(text);
    }
    let mut fields: Value = serde_json::from_str(text)?;
    let dtypes: Option<Dtypes> = serde_json::from_value(fields["dtype"].clone())?;
    let dtypes = dtypes.unwrap_or_default();
    respell(&mut fields, None, dtypes, |text, dtype| Some(Input::parse(text, dtype)?.written_as(Dtype::F32)));
    let mut stored: Stored = serde_json::from_value(fields)?;
    let Identity { spans, further_spans, .. } = &mut stored.identity;
    further_spans.iter_mut().chain([spans]).for_each(|inputs| *inputs = inputs.fitted(dtypes.input));
    Ok(stored)
}

/// Writes the bits in `field` anew, as `read` takes them with their format. `dtype` is that of a field that holds bits.
/// Text that it cannot read stays as it is.
fn respell(field: &mut Value, dtype: Option<Dtype>, dtypes: Dtypes, read: fn(&str, Dtype) -> Option<Input>) {
    match field {
        Value::String(text) => {
            dtype.and_then(|dtype| read(text, dtype)).into_iter().for_each(|bits| *text = bits.into())
        }
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, dtype, dtypes, read)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let dtype = match name.as_str() {
                    "spans" | "further_spans" | "map_x" | "map_y" | "input" | "first_undecided" => Some(dtypes.input),
                    "output" | "rounded" => Some(dtypes.output),
                    _ => None,
                };
                respell(field, dtype, dtypes, read);
            }
        }
        _ => {}
    }
}

impl Stored {
    /// The figures of a sweep, if they are all there and agree.
    fn census(&self) -> Option<Census> {
        let (map, heat) = match self.identity.further_spans.len() {
            0 => (self.map()?, None),
            1 => (Vec::new(), Some(self.heat()?)),
            _ => return None,
        };
        let census = Census {
            inputs: self.inputs.as_ref()?.get()?,
            misrounded: self.misrounded?,
            flushed_inputs: self.flushed_inputs?,
            looks_flushed: self.looks_flushed?,
            histogram: self.histogram.as_ref()?.iter().map(Count::get).collect::<Option<_>>()?,
            map,
            heat,
            mpfr_calls: self.mpfr_calls?,
            answers: self.answers.clone(),
        };
        census.fits(self.identity.size()).then_some(census)
    }

    fn map(&self) -> Option<Vec<MapRow>> {
        let (errors, counts, digests) =
            (self.map_max_ulp.as_ref()?, self.map_misrounded.as_ref()?, self.map_digest.as_ref()?);
        let rows: Vec<usize> = self.identity.spans.rows(self.identity.dtypes.input).collect();
        let map_row = |(i, &row): (usize, &usize)| MapRow {
            row,
            max_ulp: errors[i],
            misrounded: counts[i],
            digest: digests[i].0,
        };
        ([errors.len(), counts.len(), digests.len()] == [rows.len(); 3])
            .then(|| rows.iter().enumerate().map(map_row).collect())
    }

    fn heat(&self) -> Option<HeatMap> {
        let span = |ends: &[Bits; 2]| {
            let [first, last] = ends.map(|bits| self.identity.dtypes.input.encode(bits.value()));
            (first <= last).then(|| Span::new(first, last))
        };
        let side = |ends: &Option<Vec<[Bits; 2]>>| ends.as_ref()?.iter().map(span).collect::<Option<Vec<Span>>>();
        let (sides, &[Digest(digest)]) = ([side(&self.map_x)?, side(&self.map_y)?], &self.map_digest.as_ref()?[..])
        else {
            return None;
        };
        let (max_ulp, misrounded) = (self.map_max_ulp.clone()?, self.map_misrounded.clone()?);
        let cells = sides[0].len() * sides[1].len();
        (cells > 0 && [max_ulp.len(), misrounded.len()] == [cells; 2]).then_some(HeatMap {
            sides,
            max_ulp,
            misrounded,
            digest,
        })
    }
}

/// Format 1 does not say what the subject was, but each kind filled the other fields in its own way.
fn recipe_of_format_1(identity: &Identity) -> Recipe {
    let is_host = identity.platform.backend == Backend::Host;
    let kind = match (&identity.platform.compiler, identity.files.is_empty()) {
        (None, false) if is_host => Kind::Library,
        (None, false) => Kind::Kernel,
        (None, true) => Kind::Catalogue,
        (Some(_), true) if !is_host && identity.catalogued().is_some() => Kind::Catalogue,
        (Some(_), _) => Kind::Expression,
    };
    Recipe { kind, ..Recipe::default() }
}

impl Identity {
    /// The subject of the catalogue that has this name and this reference, if there is one.
    pub fn catalogued(&self) -> Option<Subject> {
        Subject::named_in(&self.function, Some(self.dtypes)).ok()?.into_iter().find(|subject| {
            subject.name == self.function
                && subject.reference_text(self.rounding).is_ok_and(|text| text == self.reference)
        })
    }
}
