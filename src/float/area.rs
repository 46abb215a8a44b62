//! Rectangles of pairs.

use super::{Dtype, Input, Span};

/// All pairs of two spans, which are of bits in the format of the inputs. It has at most 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub x: Span,
    pub y: Span,
}

impl Area {
    pub fn count(self) -> u64 {
        self.x.count() * self.y.count()
    }

    /// The place of a pair in the order of x, and then of y.
    pub fn index(self, x: u32, y: u32) -> u32 {
        (u64::from(x - self.x.first) * self.y.count()) as u32 + (y - self.y.first)
    }

    /// The pair with this index.
    pub fn at(self, index: u32, dtype: Dtype) -> Input {
        let (index, height) = (u64::from(index), self.y.count());
        Input::pair(self.x.first + (index / height) as u32, self.y.first + (index % height) as u32, dtype)
    }

    /// Its pairs, row by row. A row has one y.
    pub fn pairs(self, dtype: Dtype) -> impl Iterator<Item = Input> {
        let row = move |y| (self.x.first..=self.x.last).map(move |x| Input::pair(x, y, dtype));
        (self.y.first..=self.y.last).flat_map(row)
    }

    /// The first `rows`, at least one, and the others.
    pub fn split_rows(self, rows: u64) -> (Self, Option<Self>) {
        let (head, rest) = self.y.split(rows);
        (Self { y: head, ..self }, rest.map(|y| Self { y, ..self }))
    }

    /// The same for the first `columns`.
    pub fn split_columns(self, columns: u64) -> (Self, Option<Self>) {
        let (head, rest) = self.x.split(columns);
        (Self { x: head, ..self }, rest.map(|x| Self { x, ..self }))
    }

    /// The areas of each of `xs` with each of `ys`.
    pub fn product<'a>(xs: &'a [Span], ys: &'a [Span]) -> impl Iterator<Item = Self> + 'a {
        xs.iter().flat_map(move |&x| ys.iter().map(move |&y| Self { x, y }))
    }
}

impl Input {
    /// The pair with these bits of a format.
    pub(crate) fn pair(x: u32, y: u32, dtype: Dtype) -> Self {
        Self::new([dtype.decode(x).to_bits(), dtype.decode(y).to_bits(), 0, 0], 2)
    }
}
