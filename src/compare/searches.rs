//! Several searches of one code and domain, as one.

use crate::record::{Coverage, Maximum, Record};

/// Whether both are searches of the same code and inputs.
pub fn are_alike(a: &Record, b: &Record) -> bool {
    !a.is_exhaustive() && !b.is_exhaustive() && a.stamp() == b.stamp()
}

/// Adds to `all` what the search `other` found. Each figure stays one that an input attains.
pub fn join(all: &mut Record, other: &Record) {
    let larger =
        |a: Option<Maximum>, b: Option<Maximum>| b.into_iter().chain(a).max_by(|a, b| a.value.total_cmp(&b.value));
    let (ours, theirs) = (&mut all.figures, &other.figures);
    ours.maximum = larger(ours.maximum, theirs.maximum);
    ours.max_steps = larger(ours.max_steps, theirs.max_steps);
    ours.undecided = ours.undecided.max(theirs.undecided);
    ours.first_undecided = ours.first_undecided.or(theirs.first_undecided);
    for (known, found) in ours.mismatches.iter_mut().zip(theirs.mismatches) {
        if known.first.is_none() {
            *known = found;
        }
    }
    // The special values are the same in every search.
    if let (Coverage::Sampled(sampling), Some(more)) = (&mut ours.coverage, theirs.sampling()) {
        sampling.samples = sampling.samples.saturating_add(more.samples);
    }
}
