//! Choosing the regions of a round. These choices affect only how soon a search finds a large error.

use fastrand::Rng;

use super::Space;
use super::population::Population;
use crate::device::host::in_double;
use crate::device::rank::{Axis, Region};
use crate::exact::Expr;
use crate::float::{Dtype, INFINITY, Inputs, MIN_NORMAL, Point, SIGN, Span, pow2, spacing_exponent};

/// The magnitudes near which code tends to change its method: zero, the least normal float, one, and the largest.
const LANDMARKS: [u32; 4] = [0, MIN_NORMAL, 0x3f80_0000, INFINITY - 1];
/// The shares of the regions that lie anywhere, and about a newcomer. The rest lie about one of the best points.
const EXPLORING: f64 = 0.1;
const HOLDING_ONE: f64 = 0.25;
/// The chances that such a point is mirrored first, that its contour is followed, and that a box holds an argument.
const MIRRORING: f64 = 0.4;
const FOLLOWING: f64 = 0.3;
const HOLDING: f64 = 0.4;
/// The steps of Newton's method toward a contour.
const NEWTON_STEPS: usize = 5;

pub struct Moves<'a> {
    reference: &'a Expr,
    /// For each argument, the spans that regions lie in. In each, the format's values are equally many floats apart.
    spans: Vec<Vec<Span>>,
    dtype: Dtype,
}

/// A region before it is fitted into the ranges: each argument has 2^`bits` values about the centre.
struct Shape {
    centre: Point,
    bits: [u32; 4],
    reach: [i32; 4],
}

/// How many low bits are zero in the values of a format from `bits` to the end of its binade.
fn dropped(bits: u32, dtype: Dtype) -> u32 {
    let [field, lowest] = [bits & INFINITY, dtype.min_normal().to_bits()].map(|bits| (bits / MIN_NORMAL).max(1));
    (dtype.dropped() + lowest.saturating_sub(field)).min(23)
}

/// A value in the spans, each as likely as any other.
fn any_of(spans: &[Span], dtype: Dtype, random: &mut Rng) -> u32 {
    let count = |span: &Span| ((span.count() - 1) >> dropped(span.first, dtype)) + 1;
    let mut ticket = random.u64(..spans.iter().map(count).sum::<u64>());
    for span in spans {
        match ticket.checked_sub(count(span)) {
            Some(rest) => ticket = rest,
            None => return span.first + ((ticket as u32) << dropped(span.first, dtype)),
        }
    }
    unreachable!("the ticket is below the total")
}

impl<'a> Moves<'a> {
    pub fn new(reference: &'a Expr, Space { judged, dtype, .. }: &Space) -> Self {
        let spans = |inputs: &Inputs| {
            let finite = inputs.intersect(&Inputs::between(f32::MIN, f32::MAX)).fitted(*dtype);
            let rows = if finite.is_empty() { inputs } else { &finite }.cut(MIN_NORMAL);
            let mut spans: Vec<Span> =
                rows.flat_map(|row| Inputs::from(row).fitted(*dtype).spans().first().copied()).collect();
            spans.dedup_by(|next, kept| {
                let step = dropped(kept.first, *dtype);
                let joins =
                    dropped(next.first, *dtype) == step && next.first - kept.last == 1 << step && next.first != SIGN;
                kept.last = if joins { next.last } else { kept.last };
                joins
            });
            spans
        };
        Self { reference, spans: judged.0.iter().map(spans).collect(), dtype: *dtype }
    }

    /// A region for this many points.
    pub fn region(&self, population: &Population, points: u32, random: &mut Rng) -> Region {
        let shape = match random.f64() {
            turn if turn < EXPLORING => None,
            turn if turn < EXPLORING + HOLDING_ONE => {
                population.newcomer(random).map(|point| self.hold_one(point, points, random))
            }
            _ => population.parent(random).map(|parent| {
                let parent = if random.f64() < MIRRORING { self.mirror(parent, random) } else { parent };
                let strip = (random.f64() < FOLLOWING).then(|| self.follow_contour(parent, points, random));
                strip.flatten().unwrap_or_else(|| self.zoom(parent, points, random))
            }),
        };
        let shape = shape.unwrap_or_else(|| self.explore(points, random));
        let mut region = Region { stride: random.u32(..) | 1, ..Region::default() };
        for (place, spans) in self.spans.iter().enumerate() {
            let distance =
                |span: &&Span| shape.centre[place].abs_diff(shape.centre[place].clamp(span.first, span.last));
            let Span { first: low, last: high } = *spans.iter().min_by_key(distance).expect("a range is not empty");
            let dropped = dropped(low, self.dtype);
            let cleared = (1 << dropped) - 1;
            // A box that is not held has several values, even in a narrow format.
            let wanted =
                if shape.bits[place] == 0 { 0 } else { shape.bits[place].max(dropped + shape.bits[place].min(4)) };
            let (high, width) = (high | cleared, (1 << wanted).min((high | cleared) - low + 1));
            let base = shape.centre[place].saturating_sub(width / 2).clamp(low, high - (width - 1));
            let (phase, stride) = (random.u32(..), random.u32(..) | 1);
            region.axes[place] = Axis { base, width, phase, stride, reach: shape.reach[place], low, high, cleared };
        }
        region
    }

    /// Anywhere: over whole ranges, about landmarks, or with arguments of like size.
    fn explore(&self, points: u32, random: &mut Rng) -> Shape {
        let (mut centre, mut bits, alike) = ([0; 4], [0; 4], random.u32(..4) == 0);
        for (place, spans) in self.spans.iter().enumerate() {
            let any = any_of(spans, self.dtype, random);
            (centre[place], bits[place]) = match random.u32(..4) {
                _ if alike && place > 0 => (any & SIGN | centre[0] & !SIGN, bits[0]),
                0 => (any & SIGN | LANDMARKS[random.usize(..LANDMARKS.len())], random.u32(8..=28)),
                1 => (any, random.u32(23..=28)),
                _ => (any, if alike { 25 } else { 31 }),
            };
        }
        self.filled(Shape { centre, bits, reach: [0; 4] }, points, random)
    }

    /// Other signs and exponents often have a hill of the same shape, which may be higher.
    fn mirror(&self, mut point: Point, random: &mut Rng) -> Point {
        let changes = [0, 0, 0, SIGN, MIN_NORMAL, MIN_NORMAL.wrapping_neg()];
        for bits in &mut point[..self.spans.len()] {
            *bits = bits.wrapping_add(changes[random.usize(..changes.len())]);
        }
        point
    }

    /// A box about `parent`, of any size in each argument. An argument that is held keeps its share of the error.
    fn zoom(&self, parent: Point, points: u32, random: &mut Rng) -> Shape {
        let bits = [(); 4].map(|()| if random.f64() < HOLDING { 0 } else { random.u32(8..=25) });
        self.filled(Shape { centre: parent, bits, reach: [0; 4] }, points, random)
    }

    /// A wide box in all arguments of `point` but one.
    fn hold_one(&self, point: Point, points: u32, random: &mut Rng) -> Shape {
        let mut bits = [(); 4].map(|()| random.u32(18..=23));
        bits[random.usize(..self.spans.len())] = 0;
        self.filled(Shape { centre: point, bits, reach: [0; 4] }, points, random)
    }

    /// `shape`, widened until it has room for the points.
    fn filled(&self, mut shape: Shape, points: u32, random: &mut Rng) -> Shape {
        let bits = &mut shape.bits[..self.spans.len()];
        let first = random.usize(..bits.len());
        let place = (first..bits.len()).chain(0..first).find(|&place| bits[place] > 0).unwrap_or(first);
        bits[place] += points.ilog2().saturating_sub(bits.iter().sum());
        shape
    }

    /// A thin strip along the curve on which two arguments trade against each other, and the value stays that at
    /// `parent`. The last steps of the subject then keep their share of the error, while the first ones vary theirs.
    fn follow_contour(&self, parent: Point, points: u32, random: &mut Rng) -> Option<Shape> {
        let arity = Some(self.spans.len()).filter(|&arity| arity > 1)?;
        let lead = random.usize(..arity);
        let other = (lead + random.usize(1..arity)) % arity;
        let (goal, _) = self.slopes(parent);
        let mut centre = parent;
        let leap = 1 << random.u32(12..=23);
        centre[lead] = centre[lead].checked_add_signed(random.i32(-leap..=leap))?;
        let mut slopes = [0.0; 4];
        for _ in 0..NEWTON_STEPS {
            let value;
            (value, slopes) = self.slopes(centre);
            let correction = Some((goal - value) / slopes[other]).filter(|steps| steps.abs() < pow2(26))?;
            centre[other] = centre[other].checked_add_signed(correction.round() as i32)?;
        }
        // The strip is thick in the argument that moves less along it.
        let ratio = -slopes[lead] / slopes[other];
        let thickness = random.u32(0..=6);
        let length = pow2((points.ilog2() - thickness + random.u32(..=2)) as i32) / ratio.abs().max(1.0);
        let (mut bits, mut reach) = ([0; 4], [0; 4]);
        (reach[lead], reach[other]) = (length.round() as i32, (length * ratio).round() as i32);
        bits[if ratio.abs() > 1.0 { lead } else { other }] = thickness;
        Some(Shape { centre, bits, reach })
    }

    /// The reference at `point`, and its change as the bits of each argument grow by one.
    fn slopes(&self, point: Point) -> (f64, [f64; 4]) {
        let lanes = std::array::from_fn(|place| {
            let value = f64::from(f32::from_bits(point[place]));
            let step = pow2(spacing_exponent(point[place])).copysign(value);
            std::array::from_fn(|lane| if lane == place { value + step } else { value })
        });
        let [moved @ .., value] = in_double::<5>(self.reference, &lanes);
        (value, moved.map(|moved| moved - value))
    }
}
