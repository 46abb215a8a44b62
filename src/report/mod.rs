//! Results as tables, for people and for programs.

mod bounds;
mod eval;
mod sheet;
mod summary;

pub use bounds::verdicts;
pub use eval::{evaluation, evaluation_notes};
pub use sheet::{Cell, Format, Sheet, escape_markdown, grouped, rounded_up};
pub use summary::{describe, notes, place_in_catalogue, shares, summary, update_summary};
