//! What a device does for a search: it runs a subject on regions of points, and ranks the outputs against the
//! reference in double precision. The ranking only chooses what MPFR sees.

use crate::abi::shared;
use crate::error::Result;
use crate::float::Point;

shared! {
    /// How the bits of one argument vary over a region.
    #[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
    pub struct Axis {
        pub base: u32,
        /// The argument has an offset below this, from the sequence of `phase` plus multiples of `stride`.
        pub width: u32,
        pub phase: u32,
        pub stride: u32,
        /// The length of the region's line in this argument. The line's middle is at `base`.
        pub reach: i32,
        /// The bits are clamped to these.
        pub low: u32,
        pub high: u32,
        /// The low bits that are then cleared, so that the argument is a value of its format.
        pub cleared: u32,
    }

    /// An evenly spread sequence of points, in a box that slides along a line. `ptx/source/region.cuh` is its twin.
    #[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
    pub struct Region {
        pub axes: [Axis; 4],
        /// The places on the line are the multiples of this.
        pub stride: u32,
    }
}

impl Region {
    /// The region all of whose points are this one.
    pub fn at(point: Point) -> Self {
        Self { axes: point.map(|bits| Axis { low: bits, high: bits, ..Axis::default() }), stride: 0 }
    }

    #[inline(always)]
    pub fn argument(&self, place: usize, index: u32) -> u32 {
        let axis = &self.axes[place];
        let across =
            (u64::from(axis.phase.wrapping_add(index.wrapping_mul(axis.stride))) * u64::from(axis.width)) >> 32;
        let along = (i64::from(index.wrapping_mul(self.stride) as i32) * i64::from(axis.reach)) >> 32;
        axis.base.wrapping_add(across as u32).wrapping_add(along as u32).max(axis.low).min(axis.high) & !axis.cleared
    }

    pub fn point(&self, index: u32) -> Point {
        std::array::from_fn(|place| self.argument(place, index))
    }
}

/// The ways in which an output can stand out, larger being worse. The first three are indexed by
/// [`Mismatch`](crate::float::Mismatch): 1 for a NaN or the sign of a zero, and the steps for an infinity.
pub type Marks = [u32; MARKS];
pub const MARKS: usize = 5;
/// The index of the steps among the [`Marks`].
pub const STEPS: usize = 3;
/// The index of the error, as the bits of a float.
pub const ERROR: usize = 4;

/// The work that suits a device in one call of [`Ranker::rank`].
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub regions: usize,
    /// The points of each region: a power of two.
    pub points: u32,
}

/// A subject of several arguments, loaded on a device with its reference and its rules.
pub trait Ranker: Send + Sync {
    fn round(&self) -> Round;

    /// Takes the first `count` points of each region, a power of two. For each region and kind of mark, gives the index
    /// of the first point with the largest mark, if that is above its floor.
    fn rank(&self, regions: &[Region], count: u32, floors: Marks) -> Result<Vec<[Option<u32>; MARKS]>>;
}
