//! How a box is cut: into parcels, which are its units of work, and into the cells of its heat map.

use std::ops::Range;

use crate::device::WIDEST;
use crate::enclosure::Patch;
use crate::float::{Area, Dtype, Input, Inputs, SIGN, Span};
use crate::sweep::Shard;

/// A shard has about this many parcels, unless they would be too small or too large.
const PARCELS: u128 = 256;
/// The most cells along an argument, but for one that its two signs may add.
const CELLS: u64 = 32;
/// The fractional part of the golden ratio, times 2^64.
const GOLDEN: u128 = 0x9e37_79b9_7f4a_7c15;

/// The values of x and of y, as bits of their format.
fn encoded(sides: [&Inputs; 2], dtype: Dtype) -> [Inputs; 2] {
    sides.map(|inputs| inputs.encoded(dtype))
}

/// A box in parcels of equal size. Their order spreads over the box, so that any run of them is a fair sample.
pub struct Parcels {
    sides: [Inputs; 2],
    /// The values of x and of y in a parcel, and the parcels along each.
    sizes: [u64; 2],
    counts: [u64; 2],
    /// What a parcel's place grows by from one to the next. It shares no factor with their number.
    stride: u64,
    /// Those of the shard.
    pub range: Range<u64>,
}

impl Parcels {
    /// A parcel has from 2^`least` to 2^`most` pairs, unless the box is smaller.
    pub fn new(sides: [&Inputs; 2], dtype: Dtype, shard: Shard, [least, most]: [u32; 2]) -> Self {
        let sides = encoded(sides, dtype);
        let [width, height] = sides.each_ref().map(Inputs::count);
        let share = u128::from(width) * u128::from(height) / (PARCELS * u128::from(shard.count()));
        let pairs: u64 = 1 << share.max(1).ilog2().clamp(least, most);
        let columns = width.min(WIDEST).min(pairs);
        let sizes = [columns, pairs / columns];
        let counts = [width.div_ceil(sizes[0]), height.div_ceil(sizes[1])];
        let count = counts[0] * counts[1];
        let is_coprime = |&stride: &u64| rug::Integer::from(stride).gcd(&count.into()) == 1;
        let stride = (((u128::from(count) * GOLDEN) >> 64) as u64..).find(is_coprime).expect("one is near");
        let end = |index: u32| (u128::from(count) * u128::from(index) / u128::from(shard.count())) as u64;
        Self { sides, sizes, counts, stride, range: end(shard.index() - 1)..end(shard.index()) }
    }

    /// The values of x and of y in one of them.
    pub fn get(&self, parcel: u64) -> [Inputs; 2] {
        let place = (u128::from(parcel) * u128::from(self.stride) % u128::from(self.counts[0] * self.counts[1])) as u64;
        let places = [place % self.counts[0], place / self.counts[0]];
        [0, 1].map(|side| self.sides[side].slice(places[side] * self.sizes[side], self.sizes[side]))
    }

    /// About how many pairs the shard has: exactly, if it is the whole box.
    pub fn pairs(&self) -> u128 {
        let (whole, count) = (self.sides.iter().map(|side| u128::from(side.count())), self.counts[0] * self.counts[1]);
        whole.product::<u128>() * u128::from(self.range.end - self.range.start) / u128::from(count)
    }
}

/// The cells of a heat map. Along each argument they have one sign, and equally many values but for the last of a sign.
pub struct Grid {
    /// The ends of the cells along x and along y, as bits of the format.
    pub sides: [Vec<Span>; 2],
    dtype: Dtype,
}

impl Grid {
    pub fn new(sides: [&Inputs; 2], dtype: Dtype) -> Self {
        let negative = Inputs::from(Span::new(SIGN, u32::MAX)).encoded(dtype);
        let cells = |inputs: Inputs| {
            // A round size holds whole tiles.
            let least = inputs.count().div_ceil(CELLS);
            let size = least.next_multiple_of(1 << least.ilog2().saturating_sub(2));
            let of_sign = |inputs: Inputs| (0..).map_while(move |cell| inputs.slice(cell * size, size).hull());
            of_sign(inputs.without(&negative)).chain(of_sign(inputs.intersect(&negative))).collect()
        };
        Self { sides: encoded(sides, dtype).map(cells), dtype }
    }

    pub fn cells(&self) -> usize {
        self.sides[0].len() * self.sides[1].len()
    }

    /// The cell of the pair with these bits, by x and then by y.
    pub fn cell(&self, bits: [u32; 2]) -> usize {
        let [column, row] = [0, 1].map(|side| self.sides[side].partition_point(|span| span.last < bits[side]));
        column * self.sides[1].len() + row
    }

    pub fn cell_of(&self, pair: Input) -> usize {
        self.cell([0, 1].map(|side| self.dtype.encode(f32::from_bits(pair.point[side]))))
    }

    /// The parts of a patch in each cell.
    pub fn cut(&self, patch: Patch) -> Vec<Patch> {
        let within = |side: usize, span: Span| -> Vec<Span> {
            self.sides[side].iter().filter_map(|cell| cell.intersect(span)).collect()
        };
        Area::product(&within(0, patch.area.x), &within(1, patch.area.y)).map(|area| Patch { area, ..patch }).collect()
    }
}
