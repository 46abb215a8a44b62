//! Running diffs, whose two sides may be on two engines.

use super::{Batch, Engine, Job};
use crate::diff::Diff;
use crate::error::{Error, Result};
use crate::float::Rules;
use crate::report::DiffRow;

impl Engine {
    /// Compares the first job of each pair, on this engine, with the second on `other`. The first gives the inputs,
    /// the reference and the method.
    pub(crate) fn diff(&self, other: &Self, pairs: &[[Job; 2]]) -> Batch<DiffRow> {
        let work = (pairs.iter().map(|pair| pair[0].inputs()).sum(), self.overlap().min(other.overlap()));
        let results = self.each(pairs, work, |pair| pair[0].subject.title(), |pair| self.diff_pair(other, pair));
        Batch::of(pairs.iter().map(|pair| pair[0].subject.title()).zip(results))
    }

    fn diff_pair(&self, other: &Self, [first, second]: &[Job; 2]) -> Result<DiffRow> {
        let ((ours, reference), (theirs, _)) = (self.identify(first)?, other.identify(second)?);
        if ours.dtypes != theirs.dtypes {
            let (ours, theirs) = (ours.dtypes, theirs.dtypes);
            return Err(Error::input(format!(
                "one side is in {ours} and the other in {theirs}; both need the same formats"
            )));
        }
        let loaded = [self.device()?.load(&first.subject)?, other.device()?.load(&second.subject)?];
        let rules = Rules { dtypes: ours.dtypes, saturates: ours.saturates, ..Rules::default() };
        let diff = Diff {
            subjects: loaded.each_ref(),
            reference: &reference,
            rules,
            progress: &|inputs| self.advance(inputs),
        };
        let figures = if first.mpfr_only { diff.mpfr_only(&ours.spans) } else { diff.screened(&ours.spans) }?;
        if theirs.reference != ours.reference {
            self.remark(format_args!(
                "note: {} is held to the first side's reference, {}",
                theirs.function, ours.reference
            ));
        }
        for (subject, name) in loaded.iter().zip([&ours.function, &theirs.function]) {
            let note = crate::report::dependence(&subject.dependence(&first.domain)?, subject.binding().array);
            note.inspect(|note| self.remark(format_args!("{name}: {note}")));
        }
        Ok(DiffRow {
            names: [ours.function, theirs.function],
            platforms: [ours.platform, theirs.platform],
            reference: ours.reference,
            dtypes: ours.dtypes,
            inputs: ours.spans,
            figures,
        })
    }
}
