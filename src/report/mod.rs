//! Results as tables and pages, for people and for programs. Nothing here reads or writes a file.

mod answers;
mod binades;
mod bounds;
mod claims;
mod comparison;
mod diff;
mod document;
mod eval;
mod heat;
mod names;
mod plot;
mod search;
mod sheet;
mod summary;
mod terminal;

pub use answers::{ANSWERS, answers, listed};
pub use bounds::{verdict_totals, verdicts};
pub use claims::{notable_verdicts, stored_verdicts, verdict_notes};
pub use comparison::{MATRIX_KEY, comparison_notes, details, matrix, regressions, runs, variants};
pub use diff::{DiffRow, diff_notes, diff_table};
pub use document::{Document, TITLES, excerpt};
pub use eval::{evaluation, evaluation_notes};
pub use plot::{PLOT_MARK, plot};
pub use search::{INPUTS, search_notes, searches};
pub use sheet::{Cell, Format, Sheet, escape_markdown, grouped, rounded_up};
pub use summary::{dependence, describe, notes, summary};
pub use terminal::error_map;

/// What to say below a table that has a subject that flushes.
pub const FLUSH_NOTE: &str =
    "Where a subject flushes subnormals, subnormal inputs are left out, and a zero result stands for a subnormal.";

pub const SEARCH_NOTE: &str =
    "These are lower bounds: MPFR confirms each, but an input that was not tried may be worse.";
