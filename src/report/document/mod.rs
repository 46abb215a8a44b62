//! The report on some runs: what it says, apart from its two formats.

mod chart;
mod html;
mod markdown;
mod replay;

use rayon::prelude::*;

pub use self::html::excerpt;
use super::comparison::{numbers, title, worst_cases};
use super::summary::misrounded_percent;
use super::{Cell, Sheet, comparison_notes, notes, variants};
use crate::check::Bound;
use crate::compare::{Documented, Runs, Sample, Task};
use crate::float::Metric;
use crate::record::Record;

pub const TITLE: &str = "Errors of single-precision functions";
const MEASURES: &str = "Ulps measure the distance from the exact value. Steps count the floats from the correctly \
    rounded result, as NVIDIA's tables do. The worst case is over all runs, and errors are rounded up. The command \
    check judges each documented bound on its domain.";

pub struct Document<'a> {
    comparison: &'a Runs,
    sections: Vec<Section<'a>>,
}

/// What the report says of one task.
struct Section<'a> {
    task: &'a Task,
    title: String,
    bounds: Vec<Bound>,
    /// The groups of runs that have the same figures.
    variants: Vec<Variant<'a>>,
}

struct Variant<'a> {
    /// Such as `runs 1-3`.
    name: String,
    record: &'a Record,
}

impl<'a> Document<'a> {
    pub fn new(comparison: &'a Runs, documented: &Documented) -> Self {
        let variant = |group: Vec<&'a Sample>| Variant {
            name: format!("run{} {}", if group.len() == 1 { "" } else { "s" }, numbers(&group)),
            record: &group[0].record,
        };
        let section = |task: &'a Task| Section {
            task,
            title: title(task),
            bounds: documented.of(task),
            variants: task.variants().into_iter().map(variant).collect(),
        };
        Self { comparison, sections: comparison.tasks.par_iter().map(section).collect() }
    }

    /// A row for each section.
    fn overview(&self) -> Sheet {
        let documented = |section: &Section| Cell::text(section.bound_texts().join("; "));
        let percent = |section: &Section| {
            let is_open = section.variants.iter().any(|variant| variant.record.undecided() > 0);
            let shares = section.variants.iter().map(|variant| misrounded_percent(variant.record));
            shares.reduce(f64::max).map(|most| Cell::Error(most).at_least_if(is_open))
        };
        let sheet = worst_cases(&self.comparison.tasks).column("misrounded_percent", &self.sections, percent);
        sheet.column("documented_bound", &self.sections, documented)
    }

    fn notes(&self) -> Vec<String> {
        std::iter::once(MEASURES.into()).chain(comparison_notes(self.comparison)).collect()
    }
}

/// The steps that a bucket of the histogram holds.
fn bucket_name(bucket: usize) -> String {
    match bucket {
        0..=2 => bucket.to_string(),
        3..=8 => format!("{}-{}", (1 << (bucket - 2)) + 1, 1 << (bucket - 1)),
        _ => format!("to 2^{}", bucket - 1),
    }
}

impl Section<'_> {
    fn figures(&self) -> Sheet {
        let always = ["runs", "max_ulp", "max_steps", "misrounded", "misrounded_percent"];
        variants([self.task]).select(&always, &["flushed_inputs", "binades_unlike_the_first"])
    }

    /// Each bound, with its domain and its modes unless it holds throughout.
    fn bound_texts(&self) -> Vec<String> {
        let text = |Bound { row: bound, .. }: &Bound| {
            let mut text = match (bound.text.as_str(), bound.metric) {
                ("0", Metric::Steps) => "correctly rounded".into(),
                ("1", Metric::Steps) => "1 step".into(),
                (text, _) => format!("{text} {}", bound.measure()),
            };
            if bound.domain != "all" {
                text += &format!(" on {}", bound.domain);
            }
            if self.task.samples.iter().any(|sample| !bound.modes.contains(&sample.record.identity.platform.mode)) {
                text += &format!(" ({})", bound.modes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
            }
            text
        };
        self.bounds.iter().map(text).collect()
    }

    /// The buckets up to the last that any run uses.
    fn buckets(&self) -> usize {
        self.variants
            .iter()
            .map(|variant| variant.record.census().histogram.len())
            .max()
            .unwrap_or(0)
            .clamp(1, crate::device::BUCKETS)
    }

    /// A row for each bucket that has an input.
    fn histogram(&self) -> Sheet {
        let is_used = |&bucket: &usize| self.variants.iter().any(|variant| variant.count(bucket) > 0);
        let buckets: Vec<usize> = (0..self.buckets()).filter(is_used).collect();
        let sheet = Sheet::default().column("steps", &buckets, |&bucket| Cell::text(bucket_name(bucket)));
        self.variants.iter().fold(sheet, |sheet, variant| {
            sheet.column(&variant.name, &buckets, |&bucket| Cell::Count(variant.count(bucket)))
        })
    }

    /// The mismatches, and whatever else the figures leave unsaid.
    fn remarks(&self) -> Vec<String> {
        let remarks = |variant: &Variant| {
            let prefix = format!("{}: ", variant.record.identity.title());
            let reworded =
                |note: String| format!("In {}: {}", variant.name, note.strip_prefix(&prefix).unwrap_or(&note));
            notes(variant.record).into_iter().map(reworded).collect::<Vec<_>>()
        };
        let is_clean = |Variant { record, .. }: &Variant| record.figures.mismatches.iter().all(|kind| kind.count == 0);
        let none = self.variants.iter().all(is_clean).then(|| "No NaN, infinity or zero sign mismatches.".into());
        none.into_iter().chain(self.variants.iter().flat_map(remarks)).collect()
    }

    /// Lines for a shell, which replay each witness.
    fn replay(&self) -> String {
        self.variants.iter().map(|variant| replay::commands(variant.record, &variant.name)).collect()
    }
}

impl Variant<'_> {
    fn count(&self, bucket: usize) -> u64 {
        self.record.census().histogram.get(bucket).copied().unwrap_or(0) as u64
    }
}
