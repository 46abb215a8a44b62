//! Exact error figures for single-precision math functions, over all 2^32 inputs.
//!
//! ```
//! use ulpmap::device::host::HostRunner;
//! use ulpmap::exact::{Reference, parse_range};
//! use ulpmap::sweep::{Goal, Sweep};
//!
//! let subject = HostRunner::new(|x| 1.0 / x.sqrt());
//! let reference = Reference::parse("1 / sqrt(x)")?;
//! let figures = Sweep::new(&subject, &reference, &Goal::default()).screened(&parse_range("1:4")?)?;
//! assert_eq!(figures.max_steps.unwrap().value, 1.0);
//! # Ok::<(), ulpmap::error::Error>(())
//! ```
//!
//! Each module uses only those before it in this list.

pub mod error;

pub mod memory;

pub mod float;

pub mod exact;

pub mod enclosure;

pub mod subject;

pub mod device;

pub mod sweep;

pub mod record;

pub mod eval;

pub mod search;

pub mod check;

pub mod compare;

pub mod diff;

pub mod report;

pub mod cli;
