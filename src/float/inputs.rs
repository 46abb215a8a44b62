//! Sets of inputs, as runs of bit patterns.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Bits, Dtype, Dtypes, INFINITY, MIN_NORMAL, SIGN};

/// The number of rows in an error map: one for each sign and exponent field.
pub const ROWS: usize = 512;

/// The bit patterns from `first` to `last`, inclusive. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub fn new(first: u32, last: u32) -> Self {
        assert!(first <= last, "a span is never empty");
        Self { first, last }
    }

    pub fn single(bits: u32) -> Self {
        Self::new(bits, bits)
    }

    /// All the patterns of one row of the error map.
    pub fn of_row(row: usize) -> Self {
        let first = row as u32 * MIN_NORMAL;
        Self::new(first, first + (MIN_NORMAL - 1))
    }

    pub fn count(self) -> u64 {
        u64::from(self.last - self.first) + 1
    }

    /// The row of the first pattern.
    pub fn row(self) -> usize {
        (self.first / MIN_NORMAL) as usize
    }

    pub fn is_negative(self) -> bool {
        self.first & SIGN != 0
    }

    /// The same magnitudes with the other sign, for a span of one sign.
    pub fn mirrored(self) -> Self {
        Self::new(self.first ^ SIGN, self.last ^ SIGN)
    }

    pub fn intersect(self, other: Self) -> Option<Self> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Self { first, last })
    }

    /// The first `count` patterns, at least one, and the others.
    pub fn split(self, count: u64) -> (Self, Option<Self>) {
        let last = self.first + (count.clamp(1, self.count()) - 1) as u32;
        (Self::new(self.first, last), (last < self.last).then(|| Self::new(last + 1, self.last)))
    }

    /// The parts that remain after cutting at every multiple of `size`, a power of two.
    pub fn cut(self, size: u32) -> impl Iterator<Item = Self> {
        (self.first / size..=self.last / size)
            .map(move |index| Self::new(self.first.max(index * size), self.last.min(index * size + (size - 1))))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", Bits::of(self.first), Bits::of(self.last))
    }
}

/// A set of bit patterns of floats: sorted spans that neither overlap nor touch. For a narrower format it stands for
/// those of its values that lie in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<[Bits; 2]>", try_from = "Vec<[Bits; 2]>")]
pub struct Inputs(Vec<Span>);

impl Inputs {
    /// All 2^32 patterns, NaNs included.
    pub fn all() -> Self {
        Span::new(0, u32::MAX).into()
    }

    /// The floats from `low` to `high`, inclusive: both zeros if either, and no NaN.
    pub fn between(low: f32, high: f32) -> Self {
        let side = |sign: u32, near: f32, far: f32| {
            (low <= high && far >= 0.0)
                .then(|| Span::new(sign | near.max(0.0).abs().to_bits(), sign | far.abs().to_bits()))
        };
        side(0, low, high).into_iter().chain(side(SIGN, -high, -low)).collect()
    }

    /// The inputs that a subject which flushes reads as zero: those that are subnormal in both of its formats.
    pub fn subnormals(dtypes: Dtypes) -> Self {
        let min_normal = dtypes.input.min_normal().min(dtypes.output.min_normal());
        Self::both_signs(Span::new(1, min_normal.to_bits() - 1))
    }

    /// The NaNs of both signs.
    pub fn nans() -> Self {
        Self::both_signs(Span::new(INFINITY + 1, SIGN - 1))
    }

    fn both_signs(positive: Span) -> Self {
        Self(vec![positive, positive.mirrored()])
    }

    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|span| span.count()).sum()
    }

    /// The spans, each cut as by [`Span::cut`].
    pub fn cut(&self, size: u32) -> impl Iterator<Item = Span> + '_ {
        self.0.iter().flat_map(move |span| span.cut(size))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The parts of the set that lie in `span`.
    pub fn within(&self, span: Span) -> impl Iterator<Item = Span> + '_ {
        let start = self.0.partition_point(|part| part.last < span.first);
        self.0[start..].iter().map_while(move |part| part.intersect(span))
    }

    /// So many of its patterns, or all that there are, after the first `skipped`.
    pub fn slice(&self, skipped: u64, count: u64) -> Self {
        let (mut before, mut parts) = (0, Vec::new());
        for span in &self.0 {
            let (start, end) = (skipped.max(before), (skipped + count).min(before + span.count()));
            if start < end {
                parts.push(Span::new(span.first + (start - before) as u32, span.first + (end - 1 - before) as u32));
            }
            before += span.count();
        }
        Self(parts)
    }

    /// The span from its first pattern to its last.
    pub fn hull(&self) -> Option<Span> {
        Some(Span::new(self.0.first()?.first, self.0.last()?.last))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    pub fn intersect(&self, other: &Self) -> Self {
        other.0.iter().flat_map(|&span| self.within(span)).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        let starts = std::iter::once(Some(0)).chain(other.0.iter().map(|span| span.last.checked_add(1)));
        let ends = other.0.iter().map(|span| span.first.checked_sub(1)).chain([Some(u32::MAX)]);
        self.intersect(&starts.zip(ends).filter_map(|(first, last)| Some(Span::new(first?, last?))).collect())
    }

    /// Whether the float with these bits is in the set.
    pub fn contains(&self, bits: u32) -> bool {
        self.within(Span::single(bits)).next().is_some()
    }

    /// The values of a format in the set, as that format's bits.
    pub fn encoded(&self, dtype: Dtype) -> Self {
        let encoded = |span: &Span| {
            let [before, last] = [span.first, span.last].map(|bits| dtype.encode(f32::from_bits(bits)));
            let first = before + u32::from(dtype.decode(before).to_bits() != span.first);
            (first <= last).then_some(Span { first, last })
        };
        self.0.iter().filter_map(encoded).collect()
    }

    /// The one set that stands for the same values of a format: all floats, or spans whose ends are such values.
    pub fn fitted(&self, dtype: Dtype) -> Self {
        let (encoded, float) = (self.encoded(dtype), |bits| dtype.decode(bits).to_bits());
        if encoded == Self::all().encoded(dtype) {
            return Self::all();
        }
        encoded.0.iter().map(|span| Span::new(float(span.first), float(span.last))).collect()
    }

    /// How many values of a format the set has.
    pub fn count_in(&self, dtype: Dtype) -> u64 {
        self.encoded(dtype).count()
    }

    /// Those values in order, as the bits of floats.
    pub fn values(&self, dtype: Dtype) -> impl Iterator<Item = u32> + use<> {
        let encoded = self.encoded(dtype).0.into_iter().flat_map(|span| span.first..=span.last);
        encoded.map(move |bits| dtype.decode(bits).to_bits())
    }

    /// How many of those values lie in a row of the error map.
    pub fn count_in_row(&self, row: usize, dtype: Dtype) -> u64 {
        Self(self.within(Span::of_row(row)).collect()).count_in(dtype)
    }

    /// The rows that have any, in order.
    pub fn rows(&self, dtype: Dtype) -> impl Iterator<Item = usize> + '_ {
        (0..ROWS).filter(move |&row| self.count_in_row(row, dtype) > 0)
    }

    /// A set that is [fitted](Self::fitted), as `--range` reads it: `all`, or ranges of bits in the order of their
    /// values. NaNs are left out unless it is `all`.
    pub fn text(&self, dtype: Dtype) -> String {
        if *self == Self::all() {
            return "all".into();
        }
        let mut ranges: Vec<(u32, u32)> =
            self.within(Span::new(SIGN, SIGN | INFINITY)).map(|span| (span.last, span.first)).collect();
        ranges.reverse();
        for span in self.within(Span::new(0, INFINITY)) {
            match ranges.last_mut() {
                Some((_, high @ SIGN)) if span.first == 0 => *high = span.last,
                _ => ranges.push((span.first, span.last)),
            }
        }
        let text = |(low, high)| format!("{}:{}", Bits::of(low).written_as(dtype), Bits::of(high).written_as(dtype));
        ranges.into_iter().map(text).collect::<Vec<_>>().join(",")
    }
}

impl From<Inputs> for Vec<[Bits; 2]> {
    fn from(inputs: Inputs) -> Self {
        inputs.0.iter().map(|span| [Bits::of(span.first), Bits::of(span.last)]).collect()
    }
}

impl TryFrom<Vec<[Bits; 2]>> for Inputs {
    type Error = &'static str;

    fn try_from(pairs: Vec<[Bits; 2]>) -> Result<Self, Self::Error> {
        let span = |[first, last]: [Bits; 2]| (first <= last).then(|| Span::new(first.float, last.float));
        pairs.into_iter().map(span).collect::<Option<_>>().ok_or("a span ends before it starts")
    }
}

impl From<Span> for Inputs {
    fn from(span: Span) -> Self {
        Self(vec![span])
    }
}

impl FromIterator<Span> for Inputs {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut spans: Vec<Span> = spans.into_iter().collect();
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let joins = next.first <= kept.last.saturating_add(1);
            if joins {
                kept.last = kept.last.max(next.last);
            }
            joins
        });
        Self(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_holds_zero_holds_both_zeros() {
        let zeros: Inputs = [Span::single(0), Span::single(SIGN)].into_iter().collect();
        assert_eq!(Inputs::between(0.0, 0.0), zeros);
        assert_eq!(Inputs::between(-1.0, -0.0).intersect(&zeros), zeros);
        assert_eq!(Inputs::between(1.0, 2.0).count(), (1 << 23) + 1);
        assert!(Inputs::between(2.0, 1.0).is_empty());
    }

    #[test]
    fn the_numbers_and_the_nans_make_up_all_inputs() {
        let numbers = Inputs::between(f32::NEG_INFINITY, f32::INFINITY);
        assert_eq!(Inputs::all().without(&numbers), Inputs::nans());
        assert_eq!(numbers.union(&Inputs::nans()), Inputs::all());
        assert_eq!(Inputs::all().count(), 1 << 32);
        assert!(numbers.without(&Inputs::all()).is_empty());
    }
}
