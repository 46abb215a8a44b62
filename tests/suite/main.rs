//! Tests of sweeps, checks and single calls, in one program so that they link once.

mod agreement;
mod bounds;
mod boxes;
mod builds;
mod calls;
mod commands;
mod common;
mod compare;
mod diff;
mod dtypes;
mod enclosures;
mod expected;
mod faults;
mod files;
#[cfg(feature = "cuda")]
mod gpu;
mod implied;
#[cfg(target_arch = "x86_64")]
mod libraries;
mod library;
mod manual;
mod misbehaving;
mod narrow;
mod open_signs;
mod own_code;
mod parsers;
mod pointwise;
mod proofs;
mod rational;
mod records;
mod references;
mod replays;
mod resume;
mod runs;
mod search;
mod shards;
mod skim;
mod slices;
mod stored_verdicts;
mod survey;
mod traps;
mod verdicts;
