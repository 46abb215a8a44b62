//! Work as the kernels take it. It is laid out before the GPU is held.

use std::ops::Range;

use super::Sizes;
use crate::device::launches::{Stretch, THREADS};
use crate::device::{BLOCK, Probe};
use crate::enclosure::{Enclosure, Form, Piece};
use crate::float::Span;

/// The part of an enclosure that some work needs.
pub struct Excerpt<'a> {
    pub pieces: Vec<Piece>,
    pub tables: &'a [f64],
}

impl<'a> Excerpt<'a> {
    /// The excerpt with the pieces that have these `indices`, and the place of each in it.
    pub fn new(enclosure: &'a Enclosure, indices: impl Iterator<Item = usize>) -> (Self, Vec<u32>) {
        let (mut pieces, mut places) = (Vec::new(), vec![None; enclosure.pieces.len()]);
        let place = |index: usize| {
            *places[index].get_or_insert_with(|| {
                pieces.push(enclosure.pieces[index]);
                pieces.len() as u32 - 1
            })
        };
        let places = indices.map(place).collect();
        let has_table = |piece: &Piece| matches!(piece.form, Form::Table | Form::Wave | Form::Tangent);
        let tables = if pieces.iter().any(has_table) { &enclosure.tables[..] } else { &[] };
        (Self { pieces, tables }, places)
    }

    pub fn has_programs(&self) -> bool {
        self.pieces.iter().any(|piece| piece.form == Form::Pointwise)
    }
}

/// Spans as the kernels take them.
pub struct Layout {
    pub stretches: Vec<Stretch>,
    /// The stretches of each chunk.
    pub chunks: Vec<Range<usize>>,
    /// The outputs of the largest chunk, or zero if none is stored.
    pub room: usize,
}

impl Layout {
    /// The outputs are stored if there is a `limit` to a chunk's. They start at a multiple of the four that a thread
    /// stores at once, and those of a long stretch at a multiple of the threads.
    pub fn new(probes: impl Iterator<Item = Probe>, limit: Option<usize>) -> Self {
        let (mut stretches, mut starts, mut used, mut room) = (Vec::new(), vec![0], 0u32, 0);
        for Probe { span, pattern } in probes {
            assert!(span.first / BLOCK == span.last / BLOCK, "a stretch lies within a block");
            let count = span.count() as u32;
            let mut offset = used.next_multiple_of(if count < THREADS { 4 } else { THREADS });
            if limit.is_some_and(|limit| (offset + count) as usize > limit) {
                starts.push(stretches.len());
                offset = 0;
            }
            let (output, stride) = pattern.map_or((0, 0), |pattern| (pattern.output, pattern.stride));
            stretches.push(Stretch { first: span.first, count, offset, output, stride });
            used = if limit.is_some() { offset + count } else { 0 };
            room = room.max(used as usize);
        }
        starts.push(stretches.len());
        let chunks = starts.windows(2).map(|ends| ends[0]..ends[1]).filter(|chunk| !chunk.is_empty()).collect();
        Self { stretches, chunks, room }
    }

    /// The place after the last output of a chunk.
    pub fn end(&self, chunk: &Range<usize>) -> usize {
        let last = self.stretches[chunk.end - 1];
        (last.offset + last.count) as usize
    }

    pub fn stored(spans: impl Iterator<Item = Span>, sizes: Sizes) -> Self {
        Self::new(spans.map(|span| Probe { span, pattern: None }), Some(sizes.chunk))
    }
}
