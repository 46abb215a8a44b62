//! The audit: MPFR's value must lie inside the enclosure as the device evaluates it.

use rayon::prelude::*;

use super::Sweep;
use crate::enclosure::{Enclosure, Form, Piece};
use crate::error::{Error, Result};
use crate::exact::{Value, precisions};
use crate::float::{Bits, Rounding, binade, canonical, pow2};

/// With more pieces than this, a seeded sample of this many is audited.
const MAX_PIECES: usize = 4096;

impl Sweep<'_> {
    /// Checks the ends and a seeded inner point of each piece, and that the piece's run has the right output there.
    pub fn audit(&self, enclosure: &Enclosure) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(enclosure.pieces.len() as u64);
        let covered = enclosure.pieces.iter().zip(0..).filter(|(piece, _)| piece.form != Form::Uncovered);
        let points: Vec<(u32, u32)> = (random.choose_multiple(covered, MAX_PIECES).into_iter())
            .flat_map(|(piece, index)| {
                [piece.first, random.u32(piece.first..=piece.last), piece.last].map(|input| (input, index))
            })
            .collect();
        if points.is_empty() {
            return Ok(());
        }
        let evaluated = self.runner.evaluate(enclosure, &points)?;
        let failure =
            points.par_iter().zip(evaluated).with_max_len(16).find_first(|&(&(input, index), (v, radius))| {
                let value =
                    |precision| self.reference.value(f32::from_bits(input), self.goal.rules.rounding, precision);
                let (piece, rounding) = (&enclosure.pieces[index as usize], self.goal.rules.rounding);
                let in_run =
                    piece.run(piece.span(), self.goal.rules).map(|run| run.output + run.stride * (input - piece.first));
                if in_run.is_some_and(|output| output != canonical(rounding.narrow(v))) {
                    return true;
                }
                // The first precision is finer than f64, so that it mostly decides. What none decides is no disagreement.
                [63].into_iter()
                    .chain(precisions().skip(1))
                    .find_map(|precision| piece.holds(&value(precision), v, radius))
                    == Some(false)
            });
        failure.map_or(Ok(()), |(&(input, _), (v, radius))| {
            Err(Error::system(format!(
                "the audit failed: at {}, MPFR's value of {} is not in the enclosure {v:e} +- {radius:e}. This is a fault of \
                 ulpmap or of the device; please report it. --mpfr-only does not use the enclosure",
                Bits(input),
                self.reference.text()
            )))
        })
    }
}

impl Piece {
    /// Whether the piece's guarantee holds where f is `value`, if `value` is narrow enough to tell.
    pub fn holds(&self, value: &Value, v: f64, radius: f64) -> Option<bool> {
        if self.form == Form::Tangent && radius > 0.8 * v.abs() {
            return Some(true);
        }
        let (lo, hi) = value.extremes()?;
        if !v.is_finite() || !lo.is_finite() {
            return Some(canonical(lo as f32) == canonical(v as f32) && lo.is_finite() == v.is_finite());
        }
        // All that a decisive piece promises: the roundings, which show the sign, the binade, and being a tie.
        let class = |number: f64| {
            (
                Rounding::ALL.map(|rounding| rounding.narrow(number).to_bits()),
                binade(number).clamp(pow2(-127), pow2(128)),
                (pow2(-150)..pow2(128)).contains(&number.abs()) && number.to_bits().trailing_zeros() >= 28,
            )
        };
        if self.decisive && class(lo) != class(hi) {
            return None;
        } else if self.decisive && class(lo) != class(v) {
            return Some(false);
        }
        let f = value.interval()?;
        let distance = f.plus(-v).abs();
        if distance.is_within(0.0, radius) || (v.abs() >= pow2(128) && f.abs().is_within(pow2(128), f64::INFINITY)) {
            Some(true)
        } else {
            distance.is_above(radius).then_some(false)
        }
    }
}
