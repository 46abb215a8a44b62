//! Checking documented bounds: each on its own domain, in its own metric.

mod file;
mod judge;
mod plan;
mod searched;

pub use file::{Bound, Bounds};
pub use judge::{Finding, Verdict};
pub use plan::{Case, Work, plan};
pub use searched::Searched;
