//! The kernels' parameters and the data that they read and write. This is the only definition: [`header`] is their
//! C++, so a kernel that disagrees does not compile.

use std::ffi::c_void;

use super::host::quick;
use super::rank::{Axis, ERROR, MARKS, Marks, Region, STEPS};
use super::{BUCKETS, Closer, Course, Question, Relief, SUMS};
use crate::abi::{Pointer, Shared, shared};
use crate::enclosure::quintic::{self, Quintic};
use crate::enclosure::{Disc, Form, MAX_DOUBT, Piece, ROOM, TILE, TURNS};
use crate::float::{
    Against, Dtype, Dtypes, Encoding, INFINITY, MIN_NORMAL, Metric, Mismatch, QUIET_NAN, Rounding, Rules, SIGN,
};

/// Threads per block of inputs.
pub const THREADS: u32 = 256;

/// The parameters of one kernel.
pub trait Launch {
    const KERNEL: &str;

    /// The address of each, as the driver takes them.
    fn parameters(&self) -> Vec<*mut c_void>;
}

macro_rules! abi {
    (
        $($(#[$note:meta])* struct $name:ident { $($field:ident: $type:ty),* })*
        ;
        $(kernel $kernel:ident = $launch:ident { $($parameter:ident: $parameter_type:ty),* })*
    ) => {
        shared!($($(#[$note])* #[derive(Clone, Copy)] pub struct $name { $(pub $field: $type),* })*);
        $(
            pub struct $launch { $(pub $parameter: $parameter_type),* }

            impl Launch for $launch {
                const KERNEL: &str = stringify!($kernel);

                fn parameters(&self) -> Vec<*mut c_void> {
                    vec![$(std::ptr::from_ref(&self.$parameter).cast_mut().cast()),*]
                }
            }
        )*

        fn declarations() -> String {
            let kernels = [$((stringify!($kernel), [$(<$parameter_type>::declare(stringify!($parameter))),*].join(", "))),*];
            let prototypes = kernels.map(|(name, parameters)| format!("extern \"C\" __global__ void {name}({parameters});\n"));
            [$($name::define()),*].concat() + &prototypes.concat()
        }
    };
}

shared! {
    /// The way of a patch's outputs: [`ShortCut`](crate::enclosure::ShortCut) without its data.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Path { Queue, Flushed, Pattern, Tiles }
}

// Whatever a kernel adds to starts at zero. So a smallest input is kept as the largest complement, and the most steps
// as one more than that in the high half of a word, with the complement of their input in the low half.
abi! {
    /// Consecutive inputs, the place of their outputs, and the pattern that those are compared with.
    struct Stretch { first: u32, count: u32, offset: u32, output: u32, stride: u32 }
    struct Outline { digest: u64, differs: u32 }
    /// Argument i is the input's bits AND `masks[i]`, OR `constants[i]`.
    struct Arguments { masks: [u32; 4], constants: [u32; 4] }
    /// Where the arrays that hold each stretch start in a source's buffers, and their length.
    struct Homes { places: Pointer<u32>, array: u32 }
    struct BlockOrder { piece: u32, floor: f64 }
    /// `hi` is negative if the metric is defined nowhere in the block.
    struct BlockResult { lo: f64, hi: f64, misrounded: u32, flagged: u32 }
    struct SurveyOrder { question: Question, piece: u32 }
    struct SurveyResult { relief: Relief, course: Course, flagged: u32 }
    struct WholeBlock { first: u32, piece: u32 }
    /// What the skim found in the first or the last `count` inputs of a block.
    struct SkimResult { digest: u64, lo: f64, hi: f64, off: [u32; 2], block: u32, count: u32 }
    struct Flag { input: u32, output: u32, block: u32, close: u32, lo: f64, hi: f64 }
    struct Totals { flagged: u64, worst_steps: u64, histogram: [u64; BUCKETS], mismatches: [u64; 3], first_mismatch: [u32; 3] }
    /// Where the screen writes, the room for flags, and the index of the launch's first block.
    struct Sink { totals: Pointer<Totals>, flags: Pointer<Flag>, capacity: u32, block: u32 }
    struct AuditPoint { input: u32, piece: u32 }
    /// The counts of a diff in one block: by `Closer`, and then all differences, those with a NaN, and those of zeros.
    struct Contrast { widest: u64, counts: [u32; 6], first: [u32; 6], lost: u32 }
    struct Doubt { input: u32, block: u32, outputs: [u32; 2] }
    struct Doubts { count: Pointer<u64>, calls: Pointer<Doubt>, capacity: u32, block: u32 }
    /// A launch takes `count` points of each region, `share` of them in each block of threads.
    struct Shares { count: u32, share: u32 }
    struct Floors { of: Marks }
    /// A patch in a launch. Its threads start with the block `block`, and each takes `length` pairs. `error` is a tile's
    /// remainder, or a pattern's error, which is negative if it is not defined. Its quintics start at `tile`, its
    /// stored outputs at `offset`, and if all of them go to the queue, there at `slot`.
    struct PatchPlan {
        x: u32, y: u32, width: u32, height: u32, piece: u32, path: Path, length: u32, steps: u32, output: u32, error: f64,
        block: u32, tile: u32, offset: u32, slot: u32
    }
    /// Bounds are one more than their bits, so that zero means none. A pair is its index in the patch.
    struct PatchResult { lo: u64, hi: u64, misrounded: u64, worst_steps: u64, mismatches: [u64; 3], first_mismatch: [u32; 3] }
    /// An output that waits for the program.
    struct Queued { patch: u32, column: u32, row: u32, output: u32 }
    /// A fault is one more than the place of an output that was left unwritten, or was not the same twice.
    struct PairTotals { digest: u64, queued: u64, faults: [u32; 2] }
    /// A batch of patches, and where its kernels write. The queue has `room` entries. Stored rows lie among the rest of
    /// their arrays.
    struct Pairs {
        patches: Pointer<PatchPlan>, count: u32, dtypes: Dtypes, array: u32, floor: f64, quintics: Pointer<Quintic>,
        queue: Pointer<Queued>, room: u32, results: Pointer<PatchResult>, totals: Pointer<PairTotals>, sink: Sink
    }
    ;
    kernel ulpmap_run = RunLaunch {
        stretches: Pointer<Stretch>, outlines: Pointer<Outline>, outputs: Pointer<u32>, with: Arguments
    }
    kernel ulpmap_spread = SpreadLaunch {
        stretches: Pointer<Stretch>, homes: Homes, mask: u32, constant: u32, values: Pointer<u32>
    }
    kernel ulpmap_collect = CollectLaunch {
        stretches: Pointer<Stretch>, homes: Homes, dtype: Dtype, once: Pointer<u32>, again: Pointer<u32>, outlines: Pointer<Outline>,
        outputs: Pointer<u32>, faults: Pointer<u64>
    }
    kernel ulpmap_scatter = ScatterLaunch { regions: Pointer<Region>, shares: Shares, place: u32, dtype: Dtype, values: Pointer<u32> }
    kernel ulpmap_gather = GatherLaunch { shares: Shares, dtype: Dtype, results: Pointer<u32>, outputs: Pointer<u32> }
    kernel ulpmap_skim = SkimLaunch {
        blocks: Pointer<WholeBlock>, pieces: Pointer<Piece>, skims: Pointer<SkimResult>, tails: Pointer<u32>,
        with: Arguments
    }
    kernel ulpmap_screen = ScreenLaunch {
        stretches: Pointer<Stretch>, orders: Pointer<BlockOrder>, outputs: Pointer<u32>, pieces: Pointer<Piece>,
        tables: Pointer<f64>, rules: Rules, sink: Sink, results: Pointer<BlockResult>
    }
    kernel ulpmap_survey = SurveyLaunch {
        stretches: Pointer<Stretch>, orders: Pointer<SurveyOrder>, outputs: Pointer<u32>, pieces: Pointer<Piece>,
        tables: Pointer<f64>, rules: Rules, sink: Sink, sums: Pointer<u64>, results: Pointer<SurveyResult>
    }
    kernel ulpmap_evaluate = EvaluateLaunch {
        pieces: Pointer<Piece>, tables: Pointer<f64>, points: Pointer<AuditPoint>, count: u32, discs: Pointer<Disc>
    }
    kernel ulpmap_contrast = ContrastLaunch {
        stretches: Pointer<Stretch>, indices: Pointer<u32>, ours: Pointer<u32>, theirs: Pointer<u32>,
        pieces: Pointer<Piece>, tables: Pointer<f64>, dtype: Dtype, doubts: Doubts, contrasts: Pointer<Contrast>
    }
    kernel ulpmap_draw = DrawLaunch { regions: Pointer<Region>, shares: Shares, outputs: Pointer<u32> }
    kernel ulpmap_rank = RankLaunch {
        regions: Pointer<Region>, shares: Shares, outputs: Pointer<u32>, rules: Rules, floors: Floors, best: Pointer<u64>
    }
    kernel ulpmap_fit = FitLaunch { pairs: Pairs, pieces: Pointer<Piece> }
    kernel ulpmap_lay = LayLaunch { pairs: Pairs, count: u32, xs: Pointer<u32>, ys: Pointer<u32> }
    kernel ulpmap_fill = FillLaunch { pairs: Pairs, count: u32, outputs: Pointer<u32> }
    kernel ulpmap_sift = SiftLaunch { pairs: Pairs }
    kernel ulpmap_sift_stored = SiftStoredLaunch { pairs: Pairs, dtype: Dtype, once: Pointer<u32>, again: Pointer<u32> }
    kernel ulpmap_judge = JudgeLaunch { pairs: Pairs, pieces: Pointer<Piece>, rules: Rules }
    kernel ulpmap_double = DoubleLaunch { result: Pointer<f64>, x: f64, y: f64, z: f64, w: f64 }
}

/// [`Dtype::encoding`] in C++.
fn encodings() -> String {
    let case = |dtype: Dtype| {
        let Encoding { width, fraction, min_normal, largest, has_infinity } = dtype.encoding();
        format!(
            "dtype == {} ? Encoding{{{width}, {fraction}, {min_normal}, {largest}, {has_infinity}}} : ",
            dtype as u32
        )
    };
    let cases = Dtype::ALL.map(case).concat();
    format!("__host__ __device__ constexpr Encoding encoding(Dtype dtype) {{ return {cases}Encoding{{}}; }}\n")
}

/// The text of `abi.cuh`.
pub fn header() -> String {
    let integers = [
        ("SIGN", SIGN),
        ("INF_BITS", INFINITY),
        ("QUIET_NAN", QUIET_NAN),
        ("MIN_NORMAL", MIN_NORMAL),
        ("THREADS", THREADS),
        ("TILE", TILE as u32),
        ("TURNS", TURNS as u32),
        ("BUCKETS", BUCKETS as u32),
        ("SUMS", SUMS as u32),
        ("MISMATCHES", Mismatch::ALL.len() as u32),
        ("TERMS", quintic::TERMS as u32),
        ("MAX_MARGIN", quintic::MAX_MARGIN),
        ("ROW_KEY", crate::float::row_key(1)),
        ("MARKS", MARKS as u32),
        ("MARK_STEPS", STEPS as u32),
        ("MARK_ERROR", ERROR as u32),
    ];
    let reals = [
        ("ROOM", ROOM),
        ("MAX_DOUBT", MAX_DOUBT),
        ("MAX_BLUR", super::survey::MAX_BLUR),
        ("LEBESGUE", quintic::LEBESGUE),
        ("WEIGHT", quintic::WEIGHT),
        ("GRAIN", quintic::GRAIN),
        ("QUICK_SLACK", quick::SLACK),
        ("QUICK_MAX_RADIUS", quick::MAX_RADIUS),
        ("LAST_PLACE", super::host::LAST_PLACE),
    ];
    let enums = [
        Rounding::define,
        Metric::define,
        Against::define,
        Mismatch::define,
        Form::define,
        Closer::define,
        Dtype::define,
        Path::define,
    ];
    let structs = [
        Encoding::define,
        Dtypes::define,
        Rules::define,
        Piece::define,
        Disc::define,
        Axis::define,
        Region::define,
        Question::define,
        Relief::define,
        Course::define,
        Quintic::define,
    ];
    [
        "// Generated from src/device/launches.rs.\n#pragma once\n\n#include <stddef.h>\n\nnamespace ulpmap {\n\n",
        "typedef unsigned int u32;\ntypedef unsigned long long u64;\n",
        &integers.map(|(name, value)| format!("constexpr u32 {name} = {value};\n")).concat(),
        &reals.map(|(name, value)| format!("constexpr double {name} = {value:?};\n")).concat(),
        &enums.map(|define| define()).concat(),
        &structs.map(|define| define()).concat(),
        &encodings(),
        &format!("#define ULPMAP_NODES {:?}\n#define ULPMAP_WEIGHTS {:?}\n", quintic::NODES, quintic::WEIGHTS)
            .replace('[', "{")
            .replace(']', "}"),
        &declarations(),
        "\n}  // namespace ulpmap\n",
    ]
    .concat()
}
