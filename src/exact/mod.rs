//! Exact arithmetic on MPFR: intervals, power series, references, and the settling of single inputs.

mod coarse;
mod derivative;
mod expr;
mod factors;
mod identities;
mod interval;
mod number;
mod open_signs;
mod parse;
pub mod primitive;
mod rational;
mod reference;
mod scales;
mod series;
mod settle;
mod value;

pub use expr::{Expr, Op, Parity};
pub use interval::{End, Interval};
pub use number::{Number, parse_range};
pub use parse::{MAX_DEPTH, MAX_LENGTH, VARIABLES, is_function, parse, starts_number, variable, words};
pub use reference::Reference;
pub use scales::rescale;
pub use series::{Expansion, Series};
pub use settle::{Accuracy, Bracket, Judgement, MAX_PRECISION, precisions};
pub use value::Value;
