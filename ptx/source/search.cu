// Ranking the outputs of a search against the reference in double precision. Nothing here decides a figure.
// The twin of src/device/host/search.rs and double.rs.
#include "region.cuh"
#include "rules.cuh"

namespace ulpmap {

// A sum rounded to odd: it then rounds to float, in every direction, as the exact sum does.
__device__ inline double odd_sum(double a, double b) {
  const double down = __dadd_rd(a, b), up = __dadd_ru(a, b);
  return __double2loint(down) & 1 ? down : up;
}

// Taylor's series of log2((1 + s) / (1 - s)) / s in s^2, and of 2^f.
constexpr double LN2 = 0.693147180559945309417;
constexpr double log_term(int k) { return 2 / LN2 / (2 * k + 1); }
constexpr double exp_term(int k) { return k ? exp_term(k - 1) * LN2 / k : 1; }
#define NINE(term) term(0), term(1), term(2), term(3), term(4), term(5), term(6), term(7), term(8)
__constant__ double LOG_TERMS[] = {NINE(log_term)}, EXP_TERMS[] = {NINE(exp_term), exp_term(9), exp_term(10)};

template <int N>
__device__ inline double horner(const double (&terms)[N], double t) {
  double sum = terms[N - 1];
#pragma unroll
  for (int k = N - 2; k >= 0; k--) sum = fma(sum, t, terms[k]);
  return sum;
}

// A fraction of the cost of pow, and good to 2^-41 where the result is a float.
__device__ inline double power(double a, double b) {
  // |a| = m 2^e with m from sqrt(1/2) to sqrt(2), so that s = (m - 1) / (m + 1) is below 0.172.
  const int high = __double2hiint(a) & 0x7fffffff, e = (high - 0x3fe6a09e) >> 20;
  const double m = __hiloint2double(high - e * (1 << 20), __double2loint(a));
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(m + 1));
  const double rest = fma(-inverse, m + 1, 1.0), s = (m - 1) * fma(inverse, fma(rest, rest, rest), inverse);
  double t = b * fma(s, horner(LOG_TERMS, s * s), (double)e);
  if (!(fabs(t) < 1000) || abs(e) > 1000) {
    if (!isfinite(t) || abs(e) > 1000) return pow(a, b);
    t = copysign(1000.0, t);
  }
  // Adding this rounds to an integer, which is then the low word.
  const double shifted = t + 0x1.8p52, scaled = horner(EXP_TERMS, t - (shifted - 0x1.8p52));
  const double magnitude = __hiloint2double(__double2hiint(scaled) + __double2loint(shifted) * (1 << 20), __double2loint(scaled));
  if (__double2hiint(a) >= 0) return magnitude;
  return b != rint(b) ? nan("") : b / 2 != rint(b / 2) ? -magnitude : magnitude;
}

constexpr double PI = 3.14159265358979323846, LN10 = 2.30258509299404568402;

// By reflection, the recurrence up to 16, and the asymptotic series (DLMF 5.5.4, 5.5.2 and 5.11.2).
__device__ inline double digamma(double a) {
  if (a < 0 && a == rint(a)) return nan("");
  double sum = a < 0 ? -PI * cospi(a) / sinpi(a) : 0;
  for (a = a < 0 ? 1 - a : a; a < 16; a += 1) sum -= 1 / a;
  const double t = 1 / (a * a);
  return sum + log(a) - 0.5 / a - t * (1. / 12 - t * (1. / 120 - t * (1. / 252 - t * (1. / 240 - t / 132))));
}

// The primitives of references, by their names. src/device/cuda/ranking.rs inlines those of a reference.
#define DOUBLE(name, ...) \
  extern "C" __device__ double double_##name(double a, double b) { return __VA_ARGS__; }
#define UNARY(name) DOUBLE(name, name(a))
#define BINARY(name) DOUBLE(name, name(a, b))

UNARY(sqrt) UNARY(rsqrt) UNARY(cbrt) UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1)
UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinpi) UNARY(cospi)
UNARY(asin) UNARY(acos) UNARY(atan) UNARY(erf) UNARY(erfc) UNARY(erfcx) UNARY(erfinv) UNARY(erfcinv)
UNARY(lgamma) UNARY(tgamma) UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint) UNARY(logb)
BINARY(atan2) BINARY(fmin) BINARY(fmax) BINARY(copysign) BINARY(fmod) BINARY(remainder)
DOUBLE(sum, odd_sum(a, b))
DOUBLE(pow, power(a, b))
DOUBLE(hypot, sqrt(fma(a, a, b * b)))
DOUBLE(fdim, a <= b ? 0 : odd_sum(a, -b))
DOUBLE(nextafter, nextafterf(a, b))
DOUBLE(softplus, fmax(a, 0.0) + log1p(exp(-fabs(a))))
DOUBLE(logsigmoid, fmin(a, 0.0) - log1p(exp(-fabs(a))))
DOUBLE(logcosh, fabs(a) > 1 ? fabs(a) + log1p(exp(-2 * fabs(a))) - LN2 : log1p(2 * sinh(a / 2) * sinh(a / 2)))
DOUBLE(less, a < b) DOUBLE(at_most, a <= b) DOUBLE(equal, a == b)
DOUBLE(tanpi, sinpi(a) / cospi(a))
DOUBLE(asinpi, asin(a) / PI) DOUBLE(acospi, acos(a) / PI) DOUBLE(atanpi, atan(a) / PI)
DOUBLE(exp2m1, fabs(a) < 1 ? expm1(a * LN2) : exp2(a) - 1) DOUBLE(exp10m1, fabs(a) < 1 ? expm1(a * LN10) : exp10(a) - 1)
DOUBLE(log2p1, log1p(a) / LN2) DOUBLE(log10p1, log1p(a) / LN10)
UNARY(digamma)
DOUBLE(modf, modf(a, &b))
DOUBLE(frexp, ({ int exponent; frexp(a, &exponent); }))
DOUBLE(jn, jn((int)a, b))
DOUBLE(yn, yn((int)a, b))

// A gap that src/device/cuda/ranking.rs fills with PTX.
__device__ __forceinline__ double reference(double x, double y, double z, double w) {
  double result;
  asm("{\n.reg .f64 argument_<4>, reference_result;\n"
      "mov.f64 argument_0, %1;\nmov.f64 argument_1, %2;\nmov.f64 argument_2, %3;\nmov.f64 argument_3, %4;\n"
      "REFERENCE_BODY\nmov.f64 %0, reference_result;\n}"
      : "=d"(result) : "d"(x), "d"(y), "d"(z), "d"(w));
  return result;
}

// For each region and kind of mark, `best` gets the largest mark above its floor, over the complement of its index.
__device__ __forceinline__ void rank(const Region* regions, Shares shares, const u32* outputs, Rules rules,
                                     Floors floors, u64* best) {
  const Region region = regions[region_index(shares)];
  const u32 first = first_point(shares), end = first + shares.share;
  outputs += (size_t)region_index(shares) * shares.count + first + threadIdx.x;
  best += region_index(shares) * MARKS;
  const Encoding format = encoding(rules.dtypes.output);
  double error_floor = __uint_as_float(floors.of[MARK_ERROR]);
#pragma unroll 1
  for (u32 i = first + threadIdx.x; i < end; i += THREADS, outputs += THREADS) {
    // The fetch is volatile so that it stays ahead of the reference, which hides the wait for it.
    u32 output;
    asm volatile("ld.global.cs.u32 %0, [%1];" : "=r"(output) : "l"(__cvta_generic_to_global(outputs)));
    const double v = reference(argument(region, 0, i), argument(region, 1, i), argument(region, 2, i), argument(region, 3, i));
    const bool is_usual = rules.rounding == ROUNDING_NEAREST && rules.dtypes.output == DTYPE_F32;
    const u32 sign = __double2hiint(v) & SIGN;
    const u32 rounded = is_usual ? __float_as_uint(__double2float_rn(v)) : sign | narrow(rules, format, fabs(v), sign);
    const u32 bits = stand_in(rules, format, output, rounded, fabs(v));
    const float r = __uint_as_float(rounded), y = __uint_as_float(bits);
    const double scale = rules.metric == METRIC_ULP ? ulps_per_unit(rules, format, v) : rules.metric == METRIC_REL ? 1 / fabs(v) : 1;
    const double error = counted_error(rules, bits, rounded, fabs(y - v) * scale);
    if (rules.metric != METRIC_INF_STEPS && error <= error_floor && __usad(bits, rounded, 0) <= floors.of[MARK_STEPS] && isfinite(r)) continue;
    if (isnan(r) ? isnan(y) : isinf(r) && y == r) continue;

    const auto offer = [&](u32 kind, u32 mark) {
      if (mark <= floors.of[kind]) return;
      const u64 key = (u64)mark << 32 | ~i, known = __ldcg(best + kind);
      if (key > known) atomicMax(best + kind, key);
      // Another thread's mark may still be equalled at a smaller index.
      floors.of[kind] = mark < known >> 32 ? (known >> 32) - 1 : mark;
    };
    if (isnan(y) || isnan(r)) {
      offer(MISMATCH_NAN, 1);
      continue;
    }
    const u32 steps = steps_between(format, bits, rounded);
    const bool has_ulps = !isinf(y) && !isinf(r) && fabs(v) < overflow(rules, format);
    offer(MARK_STEPS, steps);
    offer(MISMATCH_ZERO_SIGN, y == r && bits != rounded);
    if (isinf(y) || isinf(r)) offer(MISMATCH_INFINITY, steps);
    if (rules.metric == METRIC_INF_STEPS) {
      if (!has_ulps) offer(MARK_ERROR, __float_as_uint(steps));
    } else if (has_ulps && (rules.metric != METRIC_REL || fabs(v) >= widened(format.min_normal))) {
      offer(MARK_ERROR, __float_as_uint(error));
      error_floor = __uint_as_float(floors.of[MARK_ERROR]);
    }
  }
}

// src/device/cuda/ranking.rs keeps one of the two, as `ulpmap_rank`.
#define RANK(name, ...)                                                                       \
  extern "C" __global__ void __launch_bounds__(THREADS)                                       \
      name(Region* regions, Shares shares, u32* outputs, Rules rules, Floors floors, u64* best) { \
    rank(regions, shares, outputs, __VA_ARGS__, floors, best);                                \
  }
RANK(ulpmap_rank, rules)
RANK(ulpmap_rank_usual, Rules{})

}  // namespace ulpmap
