//! The pointwise enclosure: where no polynomial spans many inputs, a program evaluates the reference at each of them,
//! in f64 ball arithmetic. Its algorithms and error bounds are written once, as steps that any device can run.

mod ball;
mod compile;
mod decisive;
mod functions;
mod machine;
mod program;
mod table;

pub(super) use compile::{compile, compile_pair};
pub use machine::{Machine, WIDTH};
pub use program::{Code, Program, Rows, SHIFTER, Step, place_in};

use crate::abi::shared;

shared! {
    /// What an enclosure says of f at one input: all that a [`Piece`](super::Piece) guarantees for this v, with the
    /// magnitude of `radius` as its radius.
    ///
    /// A pointwise program says three more things by the radius. If it is infinite, nothing is known. If it is zero,
    /// f is v, with the sign of a zero. If it is negative, v is decisive.
    #[derive(Clone, Copy, Debug)]
    pub struct Disc {
        pub v: f64,
        pub radius: f64,
    }
}

impl Disc {
    pub const UNKNOWN: Self = Self { v: 1.0, radius: f64::INFINITY };

    #[inline(always)]
    pub fn is_unknown(self) -> bool {
        self.v.is_finite() & (self.radius == f64::INFINITY)
    }
}
