//! What a sweep asks of a device, and what it gets back.

use super::{Counts, Question, Surveyed};
use crate::enclosure::{Enclosure, Pattern, Skim};
use crate::error::Result;
use crate::exact::Bracket;
use crate::float::{Inputs, Rules, Span};

/// Work is cut at the multiples of this many inputs.
pub const BLOCK: u32 = 1 << 16;

/// Judges the buffers that a subject fills, on the subject's device. Every span lies within one aligned [`BLOCK`].
///
/// [`Screen::probe`] and [`Screen::judge`] finish as long a prefix of their work as suits the device, never an empty
/// one. So a full buffer of flagged outputs is drained, and nothing is cut off.
pub trait Screen: Sync {
    /// Compares each output with the enclosure.
    fn judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened>;

    /// Looks at each output for all that a sweep may be asked besides its maxima. It too finishes a prefix.
    fn survey(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed>;

    /// The same, with what [`Screen::judge`] finds in those very outputs. A device that always gives that needs no more.
    fn survey_and_judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed> {
        self.survey(enclosure, rules, blocks)
    }

    /// Only digests the outputs, and compares them with a pattern.
    fn probe(&self, probes: &[Probe]) -> Result<Vec<Probed>>;

    /// Whether [`Screen::probe`] and [`Screen::skim`] spare the device from storing outputs, and so are worth a run of
    /// their own. Otherwise [`Screen::judge`] takes both short cuts.
    fn has_fused_short_cuts(&self) -> bool {
        false
    }

    /// For each whole block, a head and a tail that were skimmed.
    fn skim(&self, _: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        Ok(vec![[None; 2]; blocks.len()])
    }

    /// v and the radius, as [`Screen::judge`] computes them, at each input of the piece with the given index.
    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>>;
}

impl dyn Screen + '_ {
    /// Passes the index and the result of each probe to `visit`.
    pub fn probe_all(&self, probes: &[Probe], mut visit: impl FnMut(usize, Probed) -> Result<()>) -> Result<()> {
        let mut done = 0;
        while done < probes.len() {
            for probed in self.probe(&probes[done..])? {
                visit(done, probed)?;
                done += 1;
            }
        }
        Ok(())
    }
}

/// Inputs whose outputs are only digested, and perhaps compared with a pattern.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub span: Span,
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Copy, Debug)]
pub struct Probed {
    pub digest: u64,
    /// Whether there is a pattern, and the outputs follow it.
    pub follows: bool,
}

/// Inputs of one piece, to screen.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub span: Span,
    /// The index of their piece.
    pub piece: usize,
    /// An output whose error may reach this is flagged, even if it is no close call.
    pub floor: f64,
}

impl Block {
    /// The blocks of a part of one piece. Only their close calls are flagged.
    pub fn cut((piece, part): (usize, Span)) -> impl Iterator<Item = Self> {
        part.cut(BLOCK).map(move |span| Self { span, piece, floor: f64::INFINITY })
    }

    /// All the blocks of `inputs`.
    pub fn all(enclosure: &Enclosure, inputs: &Inputs) -> Vec<Self> {
        enclosure.parts(inputs).flat_map(Self::cut).collect()
    }

    pub fn count(blocks: &[Self]) -> u64 {
        blocks.iter().map(|block| block.span.count()).sum()
    }
}

/// Whole tiles that were all skimmed.
#[derive(Clone, Copy, Debug)]
pub struct Skimmed {
    pub span: Span,
    pub digest: u64,
    pub skim: Skim,
}

/// What the screen found in one block, apart from its close calls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// Over all the inputs.
    pub digest: u64,
    /// Bounds on the largest error, before `Piece::widen`, if the metric is defined anywhere.
    pub error: Option<Bracket>,
    pub misrounded: u32,
}

/// An output that leaves the device: a close call, or one that reaches its block's floor.
#[derive(Clone, Copy, Debug)]
pub struct Flagged {
    pub input: u32,
    pub output: f32,
    /// The index of its block.
    pub block: usize,
    /// Bounds on its error, before `Piece::widen`. A close call has none.
    pub error: Option<Bracket>,
}

/// The result of screening a prefix of some blocks.
#[derive(Clone, Debug, Default)]
pub struct Screened {
    /// One for each block of the prefix.
    pub summaries: Vec<Summary>,
    /// Over the inputs that are not close calls.
    pub counts: Counts,
    /// In no particular order.
    pub flagged: Vec<Flagged>,
}
