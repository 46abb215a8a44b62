//! The special values, every combination of which is judged before a search.

use crate::domain::Domain;
use crate::float::Point;

/// The magnitudes that every function gets, with both signs.
const BASIC: [f32; 7] = [0.0, f32::from_bits(1), f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY, f32::NAN];
/// Those that a function of up to two arguments also gets. Annex F tells odd, even and other exponents apart.
const FURTHER: [f32; 10] = [
    f32::MIN_POSITIVE.next_down(),
    0.5,
    1f32.next_down(),
    1f32.next_up(),
    1.5,
    2.0,
    3.0,
    16_777_215.0,
    16_777_216.0,
    // A signalling NaN.
    f32::from_bits(0x7fa0_0000),
];

/// The combinations that lie in `domain`.
pub fn combinations(domain: &Domain) -> Vec<Point> {
    let further = if domain.arity() <= 2 { &FURTHER[..] } else { &[] };
    let values: Vec<u32> = BASIC.iter().chain(further).flat_map(|&value| [value, -value]).map(f32::to_bits).collect();
    let mut points = vec![[0; 4]];
    for place in 0..domain.arity() {
        let allowed = values.iter().filter(|&&bits| domain.allows(place, bits));
        let with = |mut point: Point, bits| {
            point[place] = bits;
            point
        };
        points = allowed.flat_map(|&bits| points.iter().map(move |&point| with(point, bits))).collect();
    }
    points.sort_unstable();
    points
}
