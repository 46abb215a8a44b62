//! What needs an NVIDIA GPU. The tests of the user's code need nvcc too. `scripts/test` runs them where there is one.

mod boxes;
mod calls;
mod diff;
mod narrow;
mod pointwise;
mod report;
mod search;
mod survey;
mod sweeps;
mod verdicts;

use ulpmap::internals::device::BLOCK;
use ulpmap::internals::device::cuda::{Gpu, Sizes};
use ulpmap::internals::device::toolkit::Choice;
use ulpmap::internals::subject::Expression;
use ulpmap::{Mode, Subject};

/// Small buffers make every sweep take many chunks, and overflow the room for flagged outputs.
const SMALL: Sizes = Sizes { chunk: 2 * BLOCK as usize, flagged: BLOCK as usize };

fn gpu(mode: Mode, sizes: Sizes) -> Gpu {
    Gpu::open(0, &Choice { mode, ..Choice::default() }, sizes).unwrap()
}

fn expression(text: &str, reference: Option<&str>) -> Subject {
    Subject::of_expression(Expression::new(text, &[], "", None).unwrap(), reference).unwrap()
}
