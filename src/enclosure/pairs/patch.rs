//! Cutting a part of a box into patches, and proving their short cuts.

use super::quintic::{self, LONGEST, SHORTEST, TERMS};
use super::{PairEnclosure, values, variables};
use crate::enclosure::{PRECISION, Pattern, range_of, step_of};
use crate::exact::{Bracket, Expansion, Expr, Interval, Value};
use crate::float::{Area, Comparison, Dtype, Inputs, MIN_NORMAL, Rounding, Span, canonical, pow2};

/// The most error of a pattern's output, in ulps. It is well within the tolerance of a plateau.
const NEGLIGIBLE: f64 = pow2(-22);
/// A quintic is sharp if it follows f to this share of its least magnitude, which is at most 2^-22 ulp.
const SHARP: f64 = pow2(-46);
/// How often an area is halved in search of short cuts.
const HALVINGS: u32 = 7;
/// The halves of a smaller area would take longer to prove than a GPU takes to screen them. Where the program knows
/// nothing, MPFR would see every pair, and a far smaller area is worth halving.
const WORTH_HALVING: u64 = 1 << 25;
const WORTH_SPARING: u64 = 1 << 11;

/// Pairs that one program serves.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub area: Area,
    /// The index of their piece.
    pub piece: usize,
    pub short_cut: ShortCut,
}

/// What spares the screen from running the program at each pair of a patch. It holds for the error in ulps.
#[derive(Clone, Copy, Debug)]
pub enum ShortCut {
    None,
    /// An argument is flushed, so the outputs are only digested.
    Flushed,
    /// Every pair has the same correct output.
    Pattern(Pattern),
    /// f is smooth in x, whose values are evenly spaced, and each row is cut into tiles of this `length`. `sixth`
    /// bounds the sixth Taylor coefficient of f in the bits of x.
    Tiles {
        length: u32,
        sixth: f64,
    },
}

impl Patch {
    /// The same patch, in parts whose rows hold whole tiles. Shorter tiles take the end of a row, and what no tile
    /// takes has no short cut.
    pub fn in_whole_tiles(self) -> Vec<Self> {
        let ShortCut::Tiles { length, sixth } = self.short_cut else { return vec![self] };
        let (mut parts, mut rest) = (Vec::new(), Some(self.area));
        while let Some(area) = rest.filter(|area| area.x.count() >= u64::from(SHORTEST)) {
            let length = length.min(1 << area.x.count().ilog2());
            let whole;
            (whole, rest) = area.split_columns(area.x.count() - area.x.count() % u64::from(length));
            parts.push(Self { area: whole, short_cut: ShortCut::Tiles { length, sixth }, ..self });
        }
        parts.extend(rest.map(|area| Self { area, short_cut: ShortCut::None, ..self }));
        parts
    }
}

impl PairEnclosure {
    /// Patches that tile the pairs of two sets, which are of bits in the format of the inputs.
    pub fn patches(&self, [xs, ys]: [&Inputs; 2]) -> Vec<Patch> {
        let mut patches = Vec::new();
        let classes = self.classes[0].iter().flat_map(|x| self.classes[1].iter().map(move |y| (x, y)));
        for (piece, (x, y)) in classes.enumerate() {
            let columns: Vec<Span> = xs.within(x.span).flat_map(|span| span.cut(MIN_NORMAL)).collect();
            for area in Area::product(&columns, &ys.within(y.span).collect::<Vec<_>>()) {
                if x.is_flushed || y.is_flushed {
                    patches.push(Patch { area, piece, short_cut: ShortCut::Flushed });
                } else {
                    self.refine(Patch { area, piece, short_cut: ShortCut::None }, HALVINGS, &mut patches);
                }
            }
        }
        patches
    }

    /// Adds a patch with the best short cut that it has, or its halves if they may have better ones.
    fn refine(&self, patch: Patch, halvings: u32, patches: &mut Vec<Patch>) {
        let (Patch { area, piece, .. }, dtype) = (patch, self.rules.dtypes.input);
        let arguments = values(area, dtype);
        let (expr, value) = self.expr.specialise(&variables(&arguments), PRECISION);
        if let Some(pattern) = self.pattern(&value) {
            return patches.push(Patch { short_cut: ShortCut::Pattern(pattern), ..patch });
        }
        let (short_cut, is_sharp) = self.tiles(&expr, area.x, &arguments[1]).unwrap_or((ShortCut::None, false));
        let is_unknown = || self.disc(piece, area.at((area.count() / 2) as u32, dtype)).is_unknown();
        if is_sharp || halvings == 0 || area.count() < WORTH_SPARING || (area.count() < WORTH_HALVING && !is_unknown())
        {
            return patches.push(Patch { short_cut, ..patch });
        }
        let (first, second) = match area.x.count() > area.y.count() {
            true => area.split_columns(area.x.count().next_power_of_two() / 2),
            false => area.split_rows(area.y.count() / 2),
        };
        [first].into_iter().chain(second).for_each(|area| self.refine(Patch { area, ..patch }, halvings - 1, patches));
    }

    /// The one correct output for all members of `value`, if its error is negligible or not defined.
    fn pattern(&self, value: &Value) -> Option<Pattern> {
        let (rules, (lo, hi)) = (self.rules, value.extremes()?);
        let (right, least) = (value.rounded(rules)?, lo.abs().min(hi.abs()));
        let is_scored = |f: f64| rules.scores(&Comparison::new(right, right, f.abs(), rules), f.abs());
        let error = match (is_scored(lo), is_scored(hi)) {
            (false, false) => None,
            (true, true) => Some(value.interval()?.distance_up(right.into()) * rules.scale(least)),
            _ => return None,
        };
        let error = error.map(|hi| Bracket { lo: 0.0, hi });
        error.is_none_or(|error| error.hi <= NEGLIGIBLE).then_some(Pattern {
            output: canonical(right),
            stride: 0,
            error,
        })
    }

    /// The longest tiles whose quintics are sharp, or else the shortest, if `expr` is smooth in x for each member of `y`.
    fn tiles(&self, expr: &Expr, x: Span, y: &Value) -> Option<(ShortCut, bool)> {
        let rules = self.rules;
        let is_usual = rules.dtypes.input == Dtype::F32 && rules.gives_floats() && rules.rounding == Rounding::Nearest;
        if !is_usual || x.count() < u64::from(SHORTEST) || f32::from_bits(x.first).is_nan() {
            return None;
        }
        // An exact y is a number in `expr` already.
        let slice = expr.substitute(&[Expr::X, y.interval().map_or(Expr::Y, |y| y.into_owned().into())]);
        let (first, range) = (Interval::of(PRECISION, f32::from_bits(x.first)), range_of(x, PRECISION));
        let series = slice.expand(&Expansion::variable(&first, &range, &first.lift(step_of(x)), TERMS))?.over;
        // A lower order means that a zero was cancelled, which is wrong for that input.
        let sixth =
            Some(series.term(TERMS).magnitude_up()).filter(|sixth| sixth.is_finite() && series.order() == TERMS)?;
        let size = series.value().abs();
        if size.is_below(f32::MIN_POSITIVE.into()) || size.is_above(f32::MAX.into()) {
            return None;
        }
        let lengths = (SHORTEST.ilog2()..=LONGEST.ilog2()).rev().map(|power| 1 << power);
        let sharp = lengths.into_iter().find(|&length| quintic::remainder(length, sixth) <= SHARP * size.lower());
        Some((ShortCut::Tiles { length: sharp.unwrap_or(SHORTEST), sixth }, sharp.is_some()))
    }
}
