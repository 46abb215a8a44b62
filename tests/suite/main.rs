//! Tests of sweeps, checks and single calls, in one program so that they link once.

mod agreement;
mod bounds;
mod builds;
mod commands;
mod common;
mod compare;
mod diff;
mod enclosures;
mod expected;
mod faults;
#[cfg(feature = "cuda")]
mod gpu;
mod manual;
mod own_code;
mod parsers;
mod records;
mod references;
mod resume;
mod runs;
mod search;
mod shards;
mod skim;
mod slices;
mod traps;
