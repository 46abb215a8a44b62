//! Comparing two subjects' outputs on the host.

use multiversion::multiversion;

use super::closer;
use crate::device::{Differences, Pair};
use crate::enclosure::{Enclosure, Form, Piece};
use crate::float::{Dtype, Span, canonical};

/// The inputs for which a piece is evaluated at once, if any of their outputs differ.
const TILE: usize = 64;

/// The differences in a span, and their close calls. Without a piece and its enclosure, each difference is one.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn contrast(
    span: Span,
    outputs: [&[f32]; 2],
    piece: Option<(&Piece, &Enclosure)>,
    dtype: Dtype,
) -> (Differences, Vec<Pair>) {
    let piece = piece.filter(|(piece, _)| piece.form != Form::Uncovered);
    let (mut differences, mut calls, mut values, mut scratch) =
        (Differences::default(), vec![], [0.0; TILE], [0.0; TILE]);
    let differs = |&place: &usize| canonical(outputs[0][place]) != canonical(outputs[1][place]);
    let mut discs = piece.filter(|(piece, _)| piece.form == Form::Pointwise).map(|(piece, enclosure)| {
        let inputs: Vec<u32> = (0..outputs[0].len()).filter(differs).map(|place| span.first + place as u32).collect();
        enclosure.discs(piece, &inputs).into_iter()
    });
    for tile in span.cut(TILE as u32) {
        let [ours, theirs] = outputs.map(|side| &side[(tile.first - span.first) as usize..][..tile.count() as usize]);
        let mut differing = 0u64;
        for (place, (&a, &b)) in ours.iter().zip(theirs).enumerate() {
            differing |= u64::from(canonical(a) != canonical(b)) << (place % TILE);
        }
        let skipped = tile.first as usize % TILE;
        if let Some((piece, Enclosure { tables, .. })) = piece.filter(|_| differing != 0 && discs.is_none()) {
            piece.values::<TILE, 32>(tile.first - skipped as u32, tables, &mut values, &mut scratch);
        }
        while differing != 0 {
            let place = differing.trailing_zeros() as usize;
            differing &= differing - 1;
            let (input, pair) = (tile.first + place as u32, [ours[place], theirs[place]]);
            differences.add(input, pair, dtype);
            let known = discs.as_mut().and_then(Iterator::next);
            let disc = |piece: &Piece| known.unwrap_or_else(|| piece.disc(values[skipped + place]));
            match piece.and_then(|(piece, _)| closer::by_piece(piece, disc(piece), pair, dtype)) {
                Some(closer) => differences.closer[closer as usize].add(input),
                None => calls.push((input, pair)),
            }
        }
    }
    (differences, calls)
}
