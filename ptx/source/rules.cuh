// How an output is compared with r: the twins of src/float/measure.rs, on bits.
#pragma once

#include "abi.cuh"

namespace ulpmap {

__device__ inline u32 steps_between(u32 a, u32 b) {
  const u32 p = a & ~SIGN, q = b & ~SIGN;
  return (a ^ b) & SIGN ? p + q : __usad(p, q, 0);
}

// y, or the float that a flushed y stands for. `magnitude` is |f|.
__device__ inline u32 stand_in(Rules rules, u32 y, u32 r, double magnitude) {
  const u32 sign = r & SIGN, size = r & ~SIGN;
  const bool flushed = rules.flush && !(y & ~SIGN) && size - 1 < INF_BITS - 1;
  const bool skipped = rules.skips_subnormals && size == 1 && y == (sign | MIN_NORMAL);
  return flushed || skipped ? sign | min(size, magnitude < 0x1p-126 ? MIN_NORMAL : MIN_NORMAL - 1) : y;
}

__device__ inline double ulps_per_unit(Rules rules, double magnitude) {
  const u32 field = __double2hiint(rules.smaller_gap ? __dmul_rn(magnitude, 1 - 0x1p-53) : magnitude) & 0x7ff00000;
  return __hiloint2double(((2 * 1023u + 23) << 20) - max(field, (1023u - 126) << 20), 0);
}

// The error that counts, from the error against f or a bound on it.
__device__ inline double counted_error(Rules rules, u32 y, u32 r, double to_exact) {
  if (rules.against == AGAINST_EXACT) return to_exact;
  const double distance = fabs(__dsub_rn(__uint_as_float(y), __uint_as_float(r)));
  const double to_rounded = rules.metric == METRIC_REL ? __ddiv_rn(distance, fabsf(__uint_as_float(r))) : distance;
  return rules.against == AGAINST_ROUNDED ? to_rounded : fmin(to_exact, to_rounded);
}

}  // namespace ulpmap
