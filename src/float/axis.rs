//! Floats in the order of their values, and the axis along which the errors of a range are drawn.

use super::{INFINITY, Inputs, SIGN, Span};

/// A range is drawn on a linear axis if its largest magnitude is at most this many times its least, or than 1 if it
/// reaches zero.
const NARROW: f32 = 1024.0;

/// An integer that grows with the value of these bits. -0 is just below +0, and the NaNs are beyond the infinities.
#[inline(always)]
pub fn order_of(bits: u32) -> u32 {
    bits ^ ((bits as i32 >> 31) as u32 | SIGN)
}

pub fn bits_at(order: u32) -> u32 {
    if order & SIGN == 0 { !order } else { order ^ SIGN }
}

/// The finite values from `low` to `high`, in [`Axis::COLUMNS`] columns of equal width. Inputs beyond them are in the
/// outer columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub low: f32,
    pub high: f32,
    /// Otherwise each binade has the same width, on either side of zero.
    pub is_linear: bool,
}

impl Axis {
    pub const COLUMNS: usize = 1024;

    pub fn of(inputs: &Inputs) -> Self {
        let finite = inputs.intersect(&Inputs::between(f32::MIN, f32::MAX));
        let ends = finite.cut(SIGN).flat_map(|span| [span.first, span.last]).map(f32::from_bits).collect::<Vec<_>>();
        let [low, high] = [f32::min, f32::max].map(|pick| ends.iter().copied().reduce(pick).unwrap_or(0.0));
        let least = if low <= 0.0 && high >= 0.0 { 1.0 } else { low.abs().min(high.abs()) };
        Self { low, high, is_linear: low.abs().max(high.abs()) / NARROW <= least }
    }

    /// Where a value lies, from 0 at `low` to 1 at `high`.
    pub fn place(self, x: f32) -> f64 {
        let along = |x: f32| if self.is_linear { f64::from(x) } else { f64::from(order_of(x.to_bits())) };
        let [x, low, high] = [x, self.low, self.high].map(along);
        if low == high { 0.5 } else { (x - low) / (high - low) }
    }

    /// It never falls as the value of the input rises.
    pub fn column(self, input: u32) -> usize {
        let x = f32::from_bits((input & SIGN) | (input & !SIGN).min(INFINITY));
        ((self.place(x) * Self::COLUMNS as f64) as usize).min(Self::COLUMNS - 1)
    }

    /// The parts of a span of one sign that each lie in one column.
    pub fn cut(self, span: Span) -> impl Iterator<Item = Span> {
        let part = move |first: u32| {
            let (column, mut inside, mut beyond) = (self.column(first), first, span.last);
            if self.column(span.last) == column {
                return Span::new(first, span.last);
            }
            while beyond - inside > 1 {
                let middle = inside.midpoint(beyond);
                *(if self.column(middle) == column { &mut inside } else { &mut beyond }) = middle;
            }
            Span::new(first, inside)
        };
        std::iter::successors(Some(part(span.first)), move |done| (done.last < span.last).then(|| part(done.last + 1)))
    }
}
