//! An order-independent digest of outputs: the wrapping sum of one term per input. `ptx/source/loop.cuh` has its twin.

use sha2::{Digest, Sha256};

/// A short hash that names some code or data.
pub fn fingerprint(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The bits of `output`, with all NaNs made equal.
#[inline(always)]
pub fn canonical(output: f32) -> u32 {
    if output.is_nan() { 0x7fff_ffff } else { output.to_bits() }
}

/// The term of one input and its [`canonical`] output.
///
/// Every step is injective in `output`, so a change of one output always changes the sum. The square makes the
/// effect of a change depend on all the mixed bits, so that several changes do not cancel. The multipliers are odd:
/// the fractional parts of the golden ratio and of sqrt(3), times 2^32.
#[inline(always)]
pub fn digest(input: u32, output: u32) -> u64 {
    square(mix(input, output))
}

/// What a pair adds to the bits of its x, to be the input of a [`digest`]. The multiplier is odd: the fractional part of
/// sqrt(5), times 2^32, plus one.
pub fn row_key(y: u32) -> u32 {
    y.wrapping_mul(0x3c6e_f373)
}

#[inline(always)]
pub(crate) fn mix(input: u32, output: u32) -> u32 {
    let mixed = (output ^ input.wrapping_mul(0x9e37_79b9)).wrapping_mul(0xbb67_ae85);
    mixed ^ (mixed >> 15)
}

#[inline(always)]
pub(crate) fn square(mixed: u32) -> u64 {
    u64::from(mixed).wrapping_mul(mixed.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_that_cancel_in_a_plain_checksum_change_the_digest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (x, y) = (random.u32(..u32::MAX), random.u32(2..u32::MAX - 2));
            let pair = |a, b| digest(x, a).wrapping_add(digest(x + 1, b));
            assert_ne!(pair(y, y + 1), pair(y + 1, y));
            assert_ne!(pair(y, y), pair(y + 1, y - 1));
            assert_ne!(pair(y, y + 1), pair(y ^ 1 << 31, (y + 1) ^ 1 << 31));
        }
    }
}
