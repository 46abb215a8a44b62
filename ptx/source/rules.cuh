// How an output is compared with r: the twins of src/float/measure.rs, on bits. `format` is that of the outputs.
#pragma once

#include "dtype.cuh"

namespace ulpmap {

// The bits of a rounded magnitude, for a number with this sign bit.
__device__ inline u32 narrow(const Rules& rules, const Encoding& format, double magnitude, u32 sign) {
  if (rules.dtypes.output != DTYPE_F32) return round_to(format, magnitude, sign, rules.rounding, rules.saturates);
  if (rules.rounding == ROUNDING_NEAREST) return __float_as_uint(__double2float_rn(magnitude));
  const bool outward = rules.rounding == (sign ? ROUNDING_DOWN : ROUNDING_UP);
  return __float_as_uint(outward ? __double2float_ru(magnitude) : __double2float_rz(magnitude));
}

// The magnitude of f from which no ulp is defined.
__device__ inline double overflow(const Rules& rules, const Encoding& format) {
  const bool is_nearest = rules.rounding == ROUNDING_NEAREST || rules.rounding == ROUNDING_AWAY;
  return rules.saturates && is_nearest ? widened(format.largest + (1u << (22 - format.fraction))) : overflow(format);
}

// y, or the value that a flushed y stands for. `magnitude` is |f|.
__device__ inline u32 stand_in(const Rules& rules, const Encoding& format, u32 y, u32 r, double magnitude) {
  const u32 sign = r & SIGN, size = r & ~SIGN;
  const bool flushed = rules.flush && !(y & ~SIGN) && size - 1 < INF_BITS - 1;
  const bool skipped = rules.skips_subnormals && size == 1 && y == (sign | MIN_NORMAL);
  // Below 2^-126 the floats are as far apart as above it, and below any other power of two half as far.
  const u32 largest_subnormal = format.min_normal - (1u << (23 - format.fraction + (format.min_normal != MIN_NORMAL)));
  return flushed || skipped ? sign | min(size, magnitude < widened(format.min_normal) ? format.min_normal : largest_subnormal) : y;
}

__device__ inline double ulps_per_unit(const Rules& rules, const Encoding& format, double magnitude) {
  return ulps_per_unit(format, rules.smaller_gap ? __dmul_rn(magnitude, 1 - 0x1p-53) : magnitude);
}

// The error that counts, from the error against f or a bound on it.
__device__ inline double counted_error(const Rules& rules, u32 y, u32 r, double to_exact) {
  if (rules.against == AGAINST_EXACT) return to_exact;
  const double distance = fabs(__dsub_rn(__uint_as_float(y), __uint_as_float(r)));
  const double to_rounded = rules.metric == METRIC_REL ? __ddiv_rn(distance, fabsf(__uint_as_float(r))) : distance;
  return rules.against == AGAINST_ROUNDED ? to_rounded : fmin(to_exact, to_rounded);
}

}  // namespace ulpmap
