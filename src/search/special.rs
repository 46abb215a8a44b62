//! The special values, every combination of which is judged before a search.

use crate::domain::Domain;
use crate::float::{Bits, Dtype, Point, QUIET_NAN, pow2};

/// The magnitudes that every function gets, with both signs. One of up to two arguments gets further ones, since
/// Annex F tells odd, even and other exponents apart.
fn magnitudes(dtype: Dtype, arity: usize) -> Vec<f32> {
    let (least, min_normal, largest) = (dtype.least(), dtype.min_normal(), dtype.largest());
    let mut values = vec![0.0, least, min_normal, 1.0, largest, f32::INFINITY, f32::from_bits(QUIET_NAN)];
    if arity <= 2 {
        let (ulp, signalling) = (dtype.ulp(1.0) as f32, f32::from_bits(0x7fa0_0000));
        let last_integer = pow2(dtype.encoding().fraction as i32 + 1) as f32;
        values.extend([dtype.largest_subnormal(), 0.5, 1.0 - ulp / 2.0, 1.0 + ulp, 1.5, 2.0, 3.0]);
        values.extend([last_integer - 1.0, last_integer, signalling]);
    }
    values.retain(|&value| Bits::from(value).written_as(dtype).float == value.to_bits());
    values
}

/// The combinations that lie in `domain`.
pub fn combinations(domain: &Domain, dtype: Dtype) -> Vec<Point> {
    let values: Vec<u32> =
        magnitudes(dtype, domain.arity()).into_iter().flat_map(|value| [value, -value]).map(f32::to_bits).collect();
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
