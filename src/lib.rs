pub mod error;
pub mod exact;
pub mod float;
pub mod enclosure;
