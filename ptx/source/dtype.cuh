// The formats: the twin of src/float/dtype.rs, where the reasons are. A value is held as the bits of a float.
#pragma once

#include "abi.cuh"

namespace ulpmap {

// The high word of the power of two at which the binade of `magnitude` starts, or that of the least normal value if it is larger.
__device__ inline u32 field_of(const Encoding& format, double magnitude) {
  return max(__double2hiint(magnitude) & 0x7ff00000, (format.min_normal >> 3) + ((1023u - 127) << 20));
}

__device__ inline double ulp_of(const Encoding& format, double magnitude) {
  return __hiloint2double(field_of(format, magnitude) - (format.fraction << 20), 0);
}

__device__ inline double ulps_per_unit(const Encoding& format, double magnitude) {
  return __hiloint2double(((2 * 1023u + format.fraction) << 20) - field_of(format, magnitude), 0);
}

// The double of a normal float, whatever the compiler's flags.
__device__ inline double widened(u32 bits) { return __hiloint2double((bits >> 3) + ((1023u - 127) << 20), bits << 29); }

__device__ inline double overflow(const Encoding& format) { return widened(format.largest + (1u << (23 - format.fraction))); }

// A magnitude of at most 2^129, rounded to a multiple of its ulp.
__device__ inline double round_size(const Encoding& format, double magnitude, bool negative, Rounding rounding) {
  const double ulp = ulp_of(format, magnitude), rounder = __hiloint2double(__double2hiint(ulp) + (52 << 20), 0);
  if (rounding == ROUNDING_NEAREST) return __dsub_rn(__dadd_rn(magnitude, rounder), rounder);
  if (rounding == ROUNDING_AWAY) return __dsub_rn(__dadd_rz(__fma_rz(0.5, ulp, magnitude), rounder), rounder);
  const bool outward = rounding == (negative ? ROUNDING_DOWN : ROUNDING_UP);
  return __dsub_rn(outward ? __dadd_ru(magnitude, rounder) : __dadd_rz(magnitude, rounder), rounder);
}

// The bits of a rounded magnitude, for a number of this sign.
__device__ inline u32 round_to(const Encoding& format, double magnitude, bool negative, Rounding rounding, bool saturates) {
  if (isnan(magnitude)) return ~SIGN;
  const double size = round_size(format, fmin(magnitude, 0x1p129), negative, rounding);
  if (size <= widened(format.largest)) {
    u32 bits;
    asm("cvt.rn.f32.f64 %0, %1;" : "=r"(bits) : "d"(size));
    return bits;
  }
  const bool inward = rounding == ROUNDING_ZERO || rounding == (negative ? ROUNDING_UP : ROUNDING_DOWN);
  return saturates || (inward && !isinf(magnitude)) ? format.largest : format.has_infinity ? INF_BITS : ~SIGN;
}

__device__ inline u32 rank(const Encoding& format, u32 size) {
  const u32 dropped = 23 - format.fraction;
  if (format.min_normal == MIN_NORMAL) return size >> dropped;
  if (size >= format.min_normal) return (min(size, format.largest + (1u << dropped)) - (format.min_normal - MIN_NORMAL)) >> dropped;
  return (size % MIN_NORMAL + MIN_NORMAL) >> min(dropped + format.min_normal / MIN_NORMAL - size / MIN_NORMAL, 31u);
}

__device__ inline u32 steps_between(const Encoding& format, u32 a, u32 b) {
  const u32 p = rank(format, a & ~SIGN), q = rank(format, b & ~SIGN);
  return (a ^ b) & SIGN ? p + q : __usad(p, q, 0);
}

__device__ inline u32 encode(const Encoding& format, u32 value) {
  if (format.width == 32) return value;
  const u32 size = value & ~SIGN;
  const u32 special = !format.has_infinity ? size >= QUIET_NAN : size >= INF_BITS ? 1 + ((size - INF_BITS) >> (23 - format.fraction)) : 0;
  return (value & SIGN) >> (32 - format.width) | (rank(format, min(size, format.largest)) + special);
}

// Bits above the format's width are ignored.
__device__ inline u32 decode(const Encoding& format, u32 bits) {
  if (format.min_normal == MIN_NORMAL) return bits << (32 - format.width);
  const u32 dropped = 23 - format.fraction, place = bits & ((1u << (format.width - 1)) - 1), beyond = rank(format, format.largest) + 1;
  const float least = __uint_as_float(format.min_normal - format.fraction * MIN_NORMAL);
  const u32 size = place >= beyond ? (format.has_infinity ? INF_BITS + ((place - beyond) << dropped) : QUIET_NAN)
                 : place >> format.fraction ? (place << dropped) + (format.min_normal - MIN_NORMAL)
                 : __float_as_uint(__fmul_rn(__uint2float_rn(place), least));
  return (bits << (32 - format.width) & SIGN) | size;
}

// The value at `index` of an array of a format.
__device__ inline u32 load(const Encoding& format, const void* values, size_t index) {
  if (format.width == 32) return ((const u32*)values)[index];
  return decode(format, format.width == 16 ? ((const unsigned short*)values)[index] : ((const unsigned char*)values)[index]);
}

__device__ inline void store(const Encoding& format, void* values, size_t index, u32 value) {
  if (format.width == 32) ((u32*)values)[index] = value;
  else if (format.width == 16) ((unsigned short*)values)[index] = encode(format, value);
  else ((unsigned char*)values)[index] = encode(format, value);
}

}  // namespace ulpmap
