//! Exact error figures for math functions in float and narrower formats, over all inputs.
//!
//! Sweeping a closure is one call:
//!
//! ```
//! let record = ulpmap::sweep(|x: f32| 1.0 / x.sqrt(), "1 / sqrt(x)", "1:4")?;
//! assert_eq!(record.max_steps().unwrap().value, 1.0);
//! # Ok::<(), ulpmap::Error>(())
//! ```
//!
//! For anything else, give a [`Job`] to an [`Engine`]:
//!
//! ```
//! use ulpmap::{Engine, Job, Metric, Place, Setup, Subject};
//!
//! let engine = Engine::new(Setup { on: Some(Place::Host), ..Setup::default() });
//! let mut job = Job::new(Subject::named("sqrtf")?.remove(0)).on("1:2")?;
//! job.metrics = vec![Metric::Rel];
//! let record = engine.run(&job)?;
//! assert_eq!(record.misrounded(), Some(0));
//! assert!(record.max_rel().unwrap().value < 6e-8);
//! # Ok::<(), ulpmap::Error>(())
//! ```

#![cfg_attr(not(feature = "internals"), deny(missing_docs))]
// Much of what describes and compiles code for a GPU is used only with one, and what serves Python only there.
#![cfg_attr(not(all(feature = "cuda", feature = "python")), allow(dead_code, unused_imports))]

// Each module uses only those above it.
mod abi;
mod error;
mod memory;
mod spreadsheet;

mod float;

mod exact;

mod domain;
mod enclosure;
mod subject;

mod device;

mod record;

mod sweep;

mod diff;
mod search;

mod check;
mod eval;

mod compare;

mod report;

mod store;

mod engine;

mod cli;

#[cfg(feature = "python")]
mod python;

pub use device::toolkit::{Release, Target};
pub use device::{Place, Setup};
pub use domain::Domain;
pub use engine::{Engine, Event, Job};
pub use error::{Error, ErrorKind, Result};
pub use float::{Bits, Dtype, Dtypes, Input, Metric, Rounding};
pub use record::{Answers, Call, Listed, Maximum, Questions, Record, Turns, Witness};
pub use search::Budget;
pub use subject::{Mode, Source, Subject};
#[doc(hidden)]
pub use {cli::main, memory::set_up_allocators};

/// Sweeps a function of one float on the host's cores, against a `reference` such as `exp(x)`. `ranges` is `all`, or
/// such as `-1:1`.
pub fn sweep(function: impl Fn(f32) -> f32 + Send + Sync + 'static, reference: &str, ranges: &str) -> Result<Record> {
    let subject = Subject::new("closure", function, reference)?;
    if subject.arity() > 1 {
        return Err(Error::input("the reference of a function of one float may use only x"));
    }
    Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }).run(&Job::new(subject).on(ranges)?)
}

/// The modules, for the tests, the benchmark and `scripts/build-ptx`. Any release may change them.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($module:ident)*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }
    open!(float exact enclosure subject device record sweep diff search check report store engine);
}
