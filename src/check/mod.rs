//! Checking documented bounds: each on its domain, in its metric.

mod bound;
mod evidence;
mod figure;
mod plan;
mod recorded;
mod ruling;
mod table;
mod verdict;

pub use bound::{Bound, Convention, Row};
pub use evidence::Evidence;
pub use figure::{Figure, Reading};
pub use plan::{Case, plan, within};
pub use ruling::{Checked, Extent, Ruling};
pub use table::Table;
pub use verdict::{Finding, Verdict, power_of_two};
