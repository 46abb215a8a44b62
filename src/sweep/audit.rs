//! The audit: MPFR's value must lie inside the enclosure as the device evaluates it.

use rayon::prelude::*;

use crate::device::Screen;
use crate::device::host::evaluate;
use crate::enclosure::{Disc, Enclosure, Form, Piece, TILE};
use crate::error::{Error, Result};
use crate::exact::{Reference, Value, precisions};
use crate::float::{Bits, Dtype, Rounding, Rules, binade, canonical, pow2};

/// With more pieces than this, a seeded sample of this many is audited.
const MAX_PIECES: usize = 4096;

/// The seeded inner points of a pointwise piece.
const POINTWISE_POINTS: usize = 14;

/// Checks the ends and a seeded inner point of each piece, against v, the pattern and the skim's parabola.
pub fn audit(screen: &dyn Screen, reference: &Reference, enclosure: &Enclosure, rules: Rules) -> Result<()> {
    confirm(&evaluated(screen, enclosure, rules)?, reference, enclosure, rules)
}

/// An input with the index of its piece, and v and the radius there.
pub type Evaluated = ((u32, u32), (f64, f64));

/// The device's share of the audit.
pub fn evaluated(screen: &dyn Screen, enclosure: &Enclosure, rules: Rules) -> Result<Vec<Evaluated>> {
    let mut random = fastrand::Rng::with_seed(enclosure.pieces.len() as u64);
    let covered = enclosure.pieces.iter().zip(0..).filter(|(piece, _)| piece.form != Form::Uncovered);
    let mut points: Vec<(u32, u32)> = Vec::new();
    for (piece, index) in random.choose_multiple(covered, MAX_PIECES) {
        let inner = (0..if piece.form == Form::Pointwise { POINTWISE_POINTS } else { 1 })
            .map(|_| random.u32(piece.first..=piece.last));
        points.extend([piece.first].into_iter().chain(inner).chain([piece.last]).map(|input| (input, index)));
    }
    if points.is_empty() {
        return Ok(Vec::new());
    }
    // For the inputs of a narrow format, it is always the host that evaluates.
    let on_host = |&(input, index): &(u32, u32)| evaluate(enclosure, &enclosure.pieces[index as usize], input);
    let evaluated = match rules.dtypes.input {
        Dtype::F32 => screen.evaluate(enclosure, &points)?,
        _ => points.iter().map(on_host).collect(),
    };
    Ok(points.into_iter().zip(evaluated).collect())
}

/// MPFR's share, which needs no device.
pub fn confirm(points: &[Evaluated], reference: &Reference, enclosure: &Enclosure, rules: Rules) -> Result<()> {
    let contradicted = |&((input, index), (v, radius)): &Evaluated| {
        let piece = &enclosure.pieces[index as usize];
        let by_pattern = piece.pattern(piece.span(), rules).map(|pattern| pattern.at(input - piece.first));
        if by_pattern.is_some_and(|output| output != canonical(rules.round(v))) {
            return Some((input, v, radius));
        }
        let skimmed = piece.skimmed(input, v);
        // The first precision is finer than f64, so that it mostly decides. What none decides is no disagreement.
        let refutation = |precision| {
            let value = reference.value(f32::from_bits(input), rules.rounding, precision);
            let refuted =
                skimmed.filter(|&(v, radius)| value.interval().is_none_or(|f| f.plus(-v).abs().is_above(radius)));
            Some(if piece.holds(&value, v, radius)? { refuted } else { Some((v, radius)) })
        };
        let (v, radius) = [63].into_iter().chain(precisions().skip(1)).find_map(refutation)??;
        Some((input, v, radius))
    };
    match points.par_iter().with_max_len(4).find_map_first(contradicted) {
        None => Ok(()),
        Some((input, v, radius)) => Err(Error::audit(format_args!(
            "at {}, MPFR's value of {} is not in the enclosure {v:e} +- {radius:e}",
            Bits::of(input),
            reference.text()
        ))),
    }
}

impl Piece {
    /// What the skim takes f to be at `input`, where the piece has `v`, and its radius, if the input can be skimmed.
    pub fn skimmed(&self, input: u32, v: f64) -> Option<(f64, f64)> {
        let place = input % TILE as u32;
        if input - place < self.first || input - place + (TILE as u32 - 1) > self.last {
            return None;
        }
        Some(self.parabola(input - place)?.view(place as usize, v))
    }

    /// Whether the piece's guarantee holds where f is `value`, if `value` is narrow enough to tell.
    pub fn holds(&self, value: &Value, v: f64, radius: f64) -> Option<bool> {
        let is_pointwise = self.form == Form::Pointwise;
        if (self.form == Form::Tangent && radius > 0.8 * v.abs()) || (is_pointwise && Disc { v, radius }.is_unknown()) {
            return Some(true);
        }
        let (is_decisive, radius) = if is_pointwise { (radius <= 0.0, radius.abs()) } else { (self.decisive, radius) };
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
        if is_decisive && class(lo) != class(hi) {
            return None;
        } else if is_decisive && class(lo) != class(v) {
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
