//! What a piece says of one output: the heart of the screen. `ptx/source/screen.cu` is its twin.

use super::{Disc, Form, Piece};
use crate::exact::{Bracket, Judgement};
use crate::float::{Against, Comparison, Metric, Rules, Span, canonical, pow2};

/// What the enclosure tells of one output.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Whether r or the binade of f is in doubt. If so, the other fields mean nothing.
    pub close: bool,
    pub comparison: Comparison,
    /// Whether the metric is defined here.
    pub scored: bool,
    /// Bounds on the error, before [`Piece::widen`]. The lower may be negative.
    pub error: Bracket,
}

impl Estimate {
    /// What MPFR would find, but for the width of the error, unless this is a close call of `piece`.
    pub fn judgement(self, piece: &Piece, rules: Rules) -> Option<Judgement> {
        let error = self.scored.then(|| piece.widen(self.error, rules.metric));
        (!self.close).then_some(Judgement { comparison: self.comparison, error })
    }
}

/// Correct outputs that a device can recognise by their bits alone.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    /// The canonical output for the first input.
    pub output: u32,
    /// What the bits grow by from one input to the next: 0 or 1.
    pub stride: u32,
    /// Bounds on the error of each of those outputs, if the metric is defined for them.
    pub error: Option<Bracket>,
}

impl Pattern {
    /// The canonical output for the input that is `offset` after the first.
    pub fn at(&self, offset: u32) -> u32 {
        self.output + self.stride * offset
    }
}

impl Piece {
    /// Compares the output `y` with the piece's value `v`. It has no branch that depends on either, so it vectorises.
    #[inline(always)]
    pub fn estimate(&self, v: f64, y: f32, rules: Rules) -> Estimate {
        self.estimate_in::<false>(self.disc(v), y, rules)
    }

    /// The same for what any piece says at an input.
    pub fn estimate_by(&self, disc: Disc, y: f32, rules: Rules) -> Estimate {
        match self.form {
            Form::Uncovered | Form::Pointwise => self.estimate_in::<true>(disc, y, rules),
            _ => self.estimate_in::<false>(disc, y, rules),
        }
    }

    /// Whether even the right output would be a close call.
    pub(super) fn is_close(&self, disc: Disc, rules: Rules) -> bool {
        self.estimate_by(disc, rules.round(disc.v), rules).close
    }

    /// A program cannot tell 1 from just below it. So for a `POINTWISE` piece, a right output that is a power of two
    /// among the normal values is no close call: the ulp is in doubt, but the error is tiny in either.
    #[inline(always)]
    pub fn estimate_in<const POINTWISE: bool>(&self, Disc { v, radius }: Disc, y: f32, rules: Rules) -> Estimate {
        let (magnitude, is_decisive) = (v.abs(), if POINTWISE { radius < 0.0 } else { self.decisive });
        let radius = if POINTWISE { radius.abs() } else { radius };
        let doubt = if !is_decisive & (magnitude < f64::INFINITY) { radius } else { 0.0 };
        let (least, greatest) = (magnitude - doubt, magnitude + doubt);
        let rounded = rules.round(greatest.copysign(v));
        let other = rules.round(least.copysign(v));
        // A negative `least` differs from `greatest` in the sign bit.
        let straddles = (least.to_bits() ^ greatest.to_bits()) >> 52 != 0;
        let format = rules.dtypes.output;
        let is_inside = (least > f64::from(format.min_normal())) & (greatest < f64::from(format.largest()));
        let close = (rounded.to_bits() != other.to_bits()) | (straddles & !(POINTWISE & is_inside & (y == rounded)));
        // The overflow of a narrower format need be neither, and an output that it does not hold is MPFR's to refuse.
        let is_near_overflow = (least < rules.overflow()) != (greatest < rules.overflow());
        let close = close | (!rules.gives_floats() & (is_near_overflow | !rules.dtypes.output.holds(y)));

        let comparison = Comparison::new(y, if self.accepts_nan & y.is_nan() { y } else { rounded }, magnitude, rules);
        let distance = (f64::from(comparison.output) - v).abs();
        let scale = |toward: f64, end: f64| match rules.metric {
            Metric::Rel => rules.scale(magnitude + toward),
            _ => rules.scale(if POINTWISE { end } else { magnitude }),
        };
        let error = match rules.metric.is_discrete() {
            true => Bracket::exactly(comparison.steps().into()),
            false => Bracket {
                lo: rules.error(&comparison, (distance - radius) * scale(radius, greatest)),
                hi: rules.error(&comparison, (distance + radius) * scale(-radius, least)),
            },
        };
        Estimate { close, comparison, scored: rules.scores(&comparison, magnitude), error }
    }

    /// The relative error of the bounds in an [`Estimate`]: at most five roundings of 2^-53 each, and one more to
    /// apply it. An exact piece rounds once, which is the rounding to f64 that defines the error.
    pub fn slack(&self, metric: Metric) -> f64 {
        if metric.is_discrete() || (self.is_exact() && metric != Metric::Rel) { 0.0 } else { pow2(-50) }
    }

    /// True bounds, from those of an [`Estimate`].
    pub fn widen(&self, error: Bracket, metric: Metric) -> Bracket {
        let slack = self.slack(metric);
        Bracket { lo: error.lo.max(0.0) * (1.0 - slack), hi: error.hi * (1.0 + slack) }
    }

    /// The one right output, if the piece is a decisive constant.
    pub fn constant(&self, rules: Rules) -> Option<f32> {
        let is_constant = self.form == Form::Polynomial && self.decisive && self.terms[0] == 1;
        is_constant.then(|| rules.round(self.coefficients[0][0]))
    }

    /// The correct outputs for a span of this piece, if they are all equal or follow the inputs step by step.
    pub fn pattern(&self, span: Span, rules: Rules) -> Option<Pattern> {
        if self.form != Form::Polynomial || (self.terms[0] > 1 && !self.proportional) {
            return None;
        }
        let right = |input| {
            let v = self.value(input, &[]);
            self.estimate(v, rules.round(v), rules)
        };
        let first = right(span.first);
        let output = canonical(first.comparison.rounded);
        if !self.proportional {
            let error = first.scored.then(|| self.widen(first.error, rules.metric));
            return (!first.close).then_some(Pattern { output, stride: 0, error });
        }
        if !rules.gives_floats() {
            // f is monotonic, so if it overflows at the smaller end, r is the same throughout and has no error but steps.
            let overflows = self.value(span.first, &[]).abs() >= rules.dtypes.output.overflow();
            return overflows.then_some(Pattern { output, stride: 0, error: first.scored.then_some(first.error) });
        }
        // Where x and +-2^k x are normal floats throughout, r is that float, or always the next one to the same side.
        let last = right(span.last);
        let inside =
            |estimate: &Estimate| (pow2(-125)..pow2(127)).contains(&f64::from(estimate.comparison.rounded).abs());
        if !(f32::from_bits(span.first).is_normal() && inside(&first) && inside(&last)) {
            return None;
        }
        let is_next = (f64::from(first.comparison.rounded) / self.value(span.first, &[]) - 1.0).abs() > pow2(-40);
        // f is within `excess` of that float, relatively, and less than 2^24 (1 + 2^-40) of its ulps from zero.
        let excess = self.excess * (1.0 + pow2(-20));
        let error = match (rules.metric, is_next) {
            _ if rules.against != Against::Exact => Some(Bracket::exactly(0.0)),
            (Metric::Steps, _) => Some(Bracket::exactly(0.0)),
            (Metric::InfSteps, _) => None,
            (Metric::Ulp, false) => Some(Bracket { lo: 0.0, hi: excess * pow2(24) }),
            (Metric::Ulp, true) => Some(Bracket { lo: (1.0 - excess * pow2(24)).next_down(), hi: 1.0 }),
            (Metric::Rel, false) => Some(Bracket { lo: 0.0, hi: excess }),
            (Metric::Abs, false) => Some(Bracket { lo: 0.0, hi: excess * f64::from(last.comparison.rounded).abs() }),
            (Metric::Rel | Metric::Abs, true) => return None,
        };
        Some(Pattern { output, stride: 1, error })
    }
}
