//! What runs, tasks and sets of inputs are called. People also know a run by its number, from 1.

use std::collections::{BTreeSet, HashMap};

use super::grouped;
use crate::compare::Runs;
use crate::device::{Backend, Platform};
use crate::exact::VARIABLES;
use crate::float::{Dtype, Inputs, Rounding, SIGN, Span};
use crate::record::Identity;

/// The most ranges that are written out.
const MAX_RANGES: usize = 4;

/// Some runs in rising order, such as `1-3, 7`.
pub(super) fn numbers(runs: impl IntoIterator<Item = usize>) -> String {
    let text = |group: &[usize]| match (group[0] + 1, group[group.len() - 1] + 1) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    runs.into_iter().collect::<Vec<_>>().chunk_by(|a, b| a + 1 == *b).map(text).collect::<Vec<_>>().join(", ")
}

/// The same as `run 7` or `runs 1-3, 7`.
pub(super) fn named_runs(runs: &[usize]) -> String {
    format!("run{} {}", if runs.len() == 1 { "" } else { "s" }, numbers(runs.iter().copied()))
}

/// The card or the CPU, and the build, in a few words.
pub(super) fn build(Platform { device, backend, toolkit, compiler, arch, mode, .. }: &Platform) -> String {
    let device = device.trim_start_matches("NVIDIA ");
    match backend {
        Backend::Cuda { .. } if compiler.is_some() => format!("{device}, CUDA {toolkit}, {arch}, {mode}"),
        Backend::Cuda { .. } if toolkit == "unknown" => format!("{device}, {arch}"),
        _ => format!("{device}, {toolkit}"),
    }
}

/// For each run, the distinct texts that `of` gives for its records.
fn of_records(comparison: &Runs, of: impl Fn(&Identity) -> String) -> Vec<String> {
    let mut texts = vec![BTreeSet::new(); comparison.runs.len()];
    for sample in comparison.tasks.iter().chain(&comparison.searches).flat_map(|task| &task.samples) {
        texts[sample.run].insert(of(&sample.record.identity));
    }
    let joined =
        |texts: BTreeSet<String>| texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("; ");
    texts.into_iter().map(joined).collect()
}

/// The compiler's flags in each run.
pub(super) fn flags(comparison: &Runs) -> Vec<String> {
    of_records(comparison, |identity| identity.platform.flags.join(" "))
}

/// A label for each run, and no two alike: its build, and then whatever tells it from others of that build.
pub(super) fn labels(comparison: &Runs) -> Vec<String> {
    let runs = &comparison.runs;
    let mut labels: Vec<String> = runs.iter().map(|run| build(&run.platform)).collect();
    let or_none = |flags: String| if flags.is_empty() { "no flags".into() } else { flags };
    let traits: [Vec<String>; 6] = [
        flags(comparison).into_iter().map(or_none).collect(),
        of_records(comparison, |identity| identity.platform.compiler.clone().unwrap_or_default()),
        runs.iter().map(|run| format!("{:.8}", run.platform.library_hash.as_deref().unwrap_or_default())).collect(),
        runs.iter().map(|run| format!("in {}", run.folder.display())).collect(),
        of_records(comparison, |identity| identity.files.join(" ")),
        (0..runs.len()).map(|run| named_runs(&[run])).collect(),
    ];
    for texts in traits {
        let mut seen = HashMap::<String, BTreeSet<&String>>::new();
        for (label, text) in labels.iter().zip(&texts) {
            seen.entry(label.clone()).or_default().insert(text);
        }
        for (label, text) in labels.iter_mut().zip(&texts) {
            if seen[label.as_str()].len() > 1 && !text.is_empty() {
                *label += &format!(", {text}");
            }
        }
    }
    labels
}

/// The function, and whatever sets it apart from the usual one: its reference, its inputs or its rounding mode.
pub(super) fn title(identity: &Identity) -> String {
    title_on(identity, &inputs(identity))
}

/// The same for these `inputs`, which are empty if they are all.
pub(super) fn title_on(identity: &Identity, inputs: &str) -> String {
    let known = identity.catalogued();
    let rounding = known.as_ref().map_or(Rounding::Nearest, |subject| subject.rounding_under(Rounding::Nearest));
    let mut title = identity.title();
    if known.is_none() {
        title += &format!(" for {}", identity.reference);
    }
    if !inputs.is_empty() {
        title += &format!(" on {inputs}");
    }
    if identity.rounding != rounding {
        title += &format!(", rounding {}", identity.rounding);
    }
    if identity.saturates && !known.is_some_and(|subject| subject.entry().is_some_and(|entry| entry.saturates)) {
        title += ", saturating";
    }
    title
}

/// The ranges of the arguments that do not take every value, such as `1 to 2`, or `x in 1 to 2 and y in 3 to 4`.
fn inputs(identity: &Identity) -> String {
    let domain = identity.domain();
    let text = |(inputs, name): (&Inputs, &str)| match in_numbers(inputs, identity.dtypes.input) {
        ranges if domain.arity() == 1 => ranges,
        ranges => format!("{name} in {ranges}"),
    };
    let bounded = domain.0.iter().zip(VARIABLES).filter(|(inputs, _)| **inputs != Inputs::all());
    bounded.map(text).collect::<Vec<_>>().join(" and ")
}

/// Some inputs as ranges of numbers, such as `-1 to 1, 2 to 4`.
pub(super) fn in_numbers(inputs: &Inputs, dtype: Dtype) -> String {
    let (nans, numbers) = (inputs.intersect(&Inputs::nans()), inputs.without(&Inputs::nans()));
    let ends = |span: Span| {
        let [first, last] = [span.first, span.last].map(|bits| dtype.decode(dtype.encode(f32::from_bits(bits))));
        if span.is_negative() { [last, first] } else { [first, last] }
    };
    let mut ranges: Vec<[f32; 2]> = numbers.cut(SIGN).map(ends).collect();
    ranges.sort_by(|a, b| a[0].total_cmp(&b[0]));
    ranges.dedup_by(|next, range| (next[0] == range[1]).then(|| range[1] = next[1]).is_some());
    let number = |x: f32| format!("{x:?}").trim_end_matches(".0").to_owned();
    if ranges.len() > MAX_RANGES {
        let (low, high) = (number(ranges[0][0]), number(ranges[ranges.len() - 1][1]));
        return format!("{} inputs from {low} to {high}", grouped(inputs.count_in(dtype)));
    }
    let text = |&[low, high]: &[f32; 2]| {
        if low == high { number(low) } else { format!("{} to {}", number(low), number(high)) }
    };
    ranges.iter().map(text).chain((!nans.is_empty()).then(|| "NaN".into())).collect::<Vec<_>>().join(", ")
}
