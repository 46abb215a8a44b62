// What a piece says of one output: the twin of src/enclosure/estimate.rs, where the reasons are.
#pragma once

#include "piece.cuh"

namespace ulpmap {

struct Estimate {
  // If it is close, the other fields mean nothing. Beside a NaN, only `mismatch` does, which is MISMATCHES for none.
  bool is_close, has_nan, is_scored, is_decisive;
  u32 mismatch, output, steps;
  double radius, lo, hi;
};

// Any output, and any v. Only a program gives a radius with it.
__device__ __forceinline__ Estimate estimate(const Piece& piece, const Rules rules, const Encoding& format, u32 output, double v, double given) {
  const double magnitude = fabs(v), radius = POINTWISE ? fabs(given) : radius_at(piece, magnitude);
  Estimate found = {false, false, false, POINTWISE ? given < 0 : piece.decisive, MISMATCHES, output, 0, radius, 0, 0};
  const u32 sign = __double2hiint(v) & SIGN, exponent = __double2hiint(v) & 0x7ff00000;
  const double doubt = !found.is_decisive && exponent != 0x7ff00000 ? radius : 0;
  const double least = __dsub_rn(magnitude, doubt), greatest = __dadd_rn(magnitude, doubt);
  const u32 size = narrow(rules, format, greatest, sign);
  const double limit = overflow(rules, format);
  // On a GPU, only a float that stands for tf32 can be no value of its format.
  const bool is_odd = rules.dtypes.output == DTYPE_TF32 && output << (9 + format.fraction) && (output & ~SIGN) <= INF_BITS;
  const bool is_near_limit = rules.dtypes.output != DTYPE_F32 && (least < limit) != (greatest < limit);
  const bool is_spared = POINTWISE && least > widened(format.min_normal) && greatest < widened(format.largest) && output == (size | sign);
  if (piece.form == FORM_UNCOVERED || size != narrow(rules, format, least, sign) || is_odd || is_near_limit ||
      (!is_spared && (u32)(__double2hiint(least) ^ __double2hiint(greatest)) >> 20)) {
    found.is_close = true;
    return found;
  }

  const u32 r = size | sign;
  u32 y = rules.skips_subnormals ? stand_in(rules, format, output, r, magnitude) : output;
  bool finite = true;
  // Zeros, infinities, NaNs and overflows are rare where a block is screened at all.
  if ((y & ~SIGN) - 1 >= INF_BITS - 1 || (size & ~SIGN) >= format.largest) {
    y = stand_in(rules, format, output, r, magnitude);
    const bool y_nan = (y & ~SIGN) > INF_BITS, r_nan = (size & ~SIGN) > INF_BITS || (y_nan && piece.accepts_nan);
    finite = (y & ~SIGN) < INF_BITS && size < INF_BITS;
    found.has_nan = y_nan || r_nan;
    found.mismatch = y_nan != r_nan ? MISMATCH_NAN : !found.has_nan && !finite && y != r ? MISMATCH_INFINITY
                   : !y_nan && (y ^ r) == SIGN && !size ? MISMATCH_ZERO_SIGN : MISMATCHES;
    if (found.has_nan) return found;
    finite &= magnitude < limit;
  }

  found.output = y, found.steps = steps_between(format, y, r);
  if (rules.metric >= METRIC_STEPS) {
    found.lo = found.hi = found.steps;
    found.is_scored = rules.metric == METRIC_STEPS || found.mismatch == MISMATCH_INFINITY || !(magnitude < limit);
    return found;
  }
  if (!finite || (rules.metric == METRIC_REL && magnitude < widened(format.min_normal))) return found;
  const double distance = fabs(__dsub_rn(__uint_as_float(y), v));
  double lo_scale = 1, hi_scale = 1;
  if (rules.metric == METRIC_ULP) {
    lo_scale = ulps_per_unit(rules, format, POINTWISE ? greatest : magnitude);
    hi_scale = ulps_per_unit(rules, format, POINTWISE ? least : magnitude);
  }
  if (rules.metric == METRIC_REL) lo_scale = __drcp_rn(__dadd_rn(magnitude, radius)), hi_scale = __drcp_rn(__dsub_rn(magnitude, radius));
  found.lo = counted_error(rules, y, r, __dmul_rn(__dsub_rn(distance, radius), lo_scale));
  found.hi = counted_error(rules, y, r, __dmul_rn(__dadd_rn(distance, radius), hi_scale));
  found.is_scored = true;
  return found;
}

}  // namespace ulpmap
