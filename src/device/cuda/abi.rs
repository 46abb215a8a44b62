//! The data that the kernels read and write. `ptx/loop.cuh`, `screen.cu` and `skim.cu` declare the same layouts.

use cust::memory::DeviceCopy;

use crate::device::{self, BUCKETS, Counts, First};
use crate::exact::Bounds;
use crate::{enclosure, float, subject};

/// Threads per block of inputs.
pub const THREADS: u32 = 256;

macro_rules! shared_with_kernels {
    ($($(#[$note:meta])* struct $name:ident { $($field:ident: $type:ty),* })*) => {$(
        $(#[$note])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }
        // SAFETY: the struct is plain numbers, and holds no reference to the host's memory.
        unsafe impl DeviceCopy for $name {}
    )*};
}

shared_with_kernels! {
    /// Consecutive inputs, the place of their outputs, and the pattern that those are compared with.
    struct Stretch { first: u32, count: u32, offset: u32, output: u32, stride: u32 }
    struct Outline { digest: u64, differs: u32 }
    struct Arguments { masks: [u32; 4], constants: [u32; 4] }
    struct Rules { rounding: u32, flush: u32, metric: u32 }
    struct Block { piece: u32, floor: f64 }
    /// `hi` is negative if the metric is defined nowhere in the block.
    struct Findings { lo: f64, hi: f64, misrounded: u32, calls: u32 }
    /// A block with all its inputs.
    struct Whole { first: u32, piece: u32 }
    /// What the skim found in the first or the last `count` inputs of a block.
    struct Skim { digest: u64, lo: f64, hi: f64, off: [u32; 2], block: u32, count: u32 }
    struct Call { input: u32, output: f32, block: u32, close: u32, lo: f64, hi: f64 }
    /// `worst_steps` is one more than the steps in its high half, and the complement of the input in its low half.
    struct Totals { calls: u64, worst_steps: u64, histogram: [u64; BUCKETS], mismatches: [u64; 3], first_mismatch: [u32; 3] }
    /// Where the screen writes: two device addresses, the room for calls, and the index of the launch's first block.
    struct Sink { totals: u64, calls: u64, capacity: u32, block: u32 }
}

// SAFETY: as above. It has C's layout, and is only ever copied to the device.
unsafe impl DeviceCopy for enclosure::Piece {}

const _: () =
    assert!(size_of::<enclosure::Piece>() == 376 && size_of::<Totals>() == 328, "ptx/screen.cu asserts the same sizes");

impl From<subject::Arguments> for Arguments {
    fn from(subject::Arguments { swept, constants }: subject::Arguments) -> Self {
        let masks = std::array::from_fn(|place| if place == swept { u32::MAX } else { 0 });
        Self { masks, constants: std::array::from_fn(|place| constants[place].to_bits() & !masks[place]) }
    }
}

impl From<float::Rules> for Rules {
    fn from(rules: float::Rules) -> Self {
        Self { rounding: rules.rounding as u32, flush: rules.flush.into(), metric: rules.metric as u32 }
    }
}

impl Findings {
    pub fn summary(&self, outline: &Outline) -> device::Summary {
        let error = (self.hi >= 0.0).then_some(Bounds { lo: self.lo, hi: self.hi });
        device::Summary { digest: outline.digest, error, misrounded: self.misrounded }
    }
}

impl Skim {
    /// The result for inputs from `first`, unless it has none.
    pub fn skimmed(&self, first: u32) -> Option<device::Skimmed> {
        let span = float::Span::new(first, first + self.count.checked_sub(1)?);
        let skim = enclosure::Skim { error: Bounds { lo: self.lo, hi: self.hi }, off: self.off };
        Some(device::Skimmed { span, digest: self.digest, skim })
    }
}

impl From<Call> for device::Call {
    fn from(Call { input, output, block, close, lo, hi }: Call) -> Self {
        Self { input, output, block: block as usize, error: (close == 0).then_some(Bounds { lo, hi }) }
    }
}

impl From<Totals> for Counts {
    fn from(totals: Totals) -> Self {
        let first = |kind: usize| First {
            count: totals.mismatches[kind],
            input: (totals.mismatches[kind] > 0).then_some(!totals.first_mismatch[kind]),
        };
        Self {
            histogram: totals.histogram.into(),
            worst_steps: ((totals.worst_steps >> 32) as u32)
                .checked_sub(1)
                .map(|steps| (steps, !(totals.worst_steps as u32))),
            mismatches: [0, 1, 2].map(first),
        }
    }
}
