// A piece of an enclosure and its values: the twin of src/enclosure/piece.rs.
// Every f64 operation names its rounding, so that no compiler contracts or reorders it.
#pragma once

#include "loop.cuh"
#include "rules.cuh"

// Whether the kernel is for an enclosure with programs.
#ifndef POINTWISE
#define POINTWISE false
#endif

namespace ulpmap {

// Two further forms, only for `values`.
constexpr Form FORM_ANY = Form(FORM_TANGENT + 1), FORM_CIRCLE = Form(FORM_TANGENT + 2);

__device__ inline bool is_circle(const Piece& piece) { return piece.form == FORM_WAVE && piece.terms[0] + piece.terms[1] + piece.terms[2] == 3; }

// Values are for the N inputs first, first + THREADS, and so on.

#define EACH _Pragma("unroll") for (int j = 0; j < N; ++j)

template <int N> __device__ inline void horner(const Piece& piece, int index, const double (&t)[N], double (&sum)[N]) {
  const double* coefficients = piece.coefficients[index];
  int k = piece.terms[index] - 1;
  const double leading = coefficients[k];
  if (k % 2) {
    const double next = coefficients[--k];
    EACH sum[j] = __fma_rn(leading, t[j], next);
  } else {
    EACH sum[j] = leading;
  }
#pragma unroll 1
  for (; k; k -= 2) {
    const double upper = coefficients[k - 1], lower = coefficients[k - 2];
    EACH sum[j] = __fma_rn(__fma_rn(sum[j], t[j], upper), t[j], lower);
  }
}

// a / b, without the branch for each that __ddiv_rn has for extreme exponents, which no piece's quotient has.
// If the estimate is good to 2^-17, the reciprocal is good to 2^-50, and the sum that is rounded last is within 2^-98
// of the quotient. That is the correctly rounded quotient of two floats, which is never within 2^-78 of a tie. For
// any other operands the excess is far within the room of a radius.
template <int N> __device__ inline void divide(double (&a)[N], const double (&b)[N]) {
  double quotient[N];
  bool good = true;
  EACH {
    double inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b[j]));
    const double error = __fma_rn(-b[j], inverse, 1);
    good &= fabs(error) < 0x1p-17;
    inverse = __fma_rn(inverse, __fma_rn(error, error, error), inverse);
    const double first = __dmul_rn(a[j], inverse);
    quotient[j] = __fma_rn(__fma_rn(-b[j], first, a[j]), inverse, first);
  }
  if (!good) EACH quotient[j] = __ddiv_rn(a[j], b[j]);
  EACH a[j] = quotient[j];
}

// The twin of src/enclosure/rest.rs. `divide` is as exact for its last quotient as for one of two floats.
template <int N> __device__ inline void rests(const Piece& piece, const double (&t)[N], double (&v)[N]) {
  constexpr double STRIDE = 0x1p48, ROUNDER = 0x1.8p52;
  const auto& c = piece.coefficients;
  double divisor[N], ratio[N];
  EACH v[j] = __dmul_rn(__fma_rn(c[0][1], t[j], c[0][0]), 1 / STRIDE), divisor[j] = __fma_rn(c[1][1], t[j], c[1][0]);
  EACH ratio[j] = 0.5;
  divide(ratio, divisor);
#pragma unroll 1
  for (u32 step = 0; step < piece.table[0]; ++step) EACH {
    const double dividend = __dmul_rn(v[j], STRIDE), whole = __dsub_rn(__fma_rn(dividend, ratio[j], ROUNDER), ROUNDER);
    v[j] = __fma_rn(whole, __dmul_rn(-2, divisor[j]), dividend);
  }
  EACH ratio[j] = v[j];
  divide(ratio, divisor);
  EACH v[j] = __dmul_rn(__fma_rn(piece.table[1] ? rint(ratio[j]) : floor(ratio[j]), -divisor[j], v[j]), c[2][0]);
}

__device__ inline double2 rotate(double2 p, double2 q) {
  return {__fma_rn(p.x, q.x, -__dmul_rn(p.y, q.y)), __fma_rn(p.x, q.y, __dmul_rn(p.y, q.x))};
}

__device__ inline double2 turn(const Piece& piece, const double* tables, u32 input, int byte) {
  const double* entry = tables + piece.table[byte] + ((input | MIN_NORMAL) >> 8 * byte & 255);
  return {__ldg(entry), __ldg(entry + TURNS)};
}

// The product of the rotations for the two upper bytes of an input.
__device__ inline double2 upper_turn(const Piece& piece, const double* tables, u32 input) {
  return rotate(turn(piece, tables, input, 2), turn(piece, tables, input, 1));
}

// `upper(input)` gives `upper_turn`. The piece has the form FORM, unless that is FORM_ANY. A FORM_CIRCLE is a wave whose
// polynomials are constants.
template <Form FORM, int N, class Upper>
__device__ __forceinline__ void values(const Piece& piece, const double* tables, Upper upper, u32 first, double (&v)[N]) {
  const Form form = FORM == FORM_ANY ? piece.form : FORM;
  double t[N], factor[N];
  const double start = (int)(first - piece.centre);
  EACH t[j] = __dadd_rn(start, j * THREADS);
  const auto& c = piece.coefficients;
  if (form == FORM_POLYNOMIAL || form == FORM_TABLE || form == FORM_WAVE) horner(piece, 0, t, v);
  else EACH v[j] = c[0][0];
  if (form == FORM_QUOTIENT) {
    EACH v[j] = __fma_rn(c[0][1], t[j], c[0][0]), factor[j] = __fma_rn(c[1][1], t[j], c[1][0]);
    divide(v, factor);
  } else if (form == FORM_REST) {
    rests(piece, t, v);
  } else if (form == FORM_TABLE) {
    horner(piece, 1, t, factor);
    EACH {
      const u32 place = piece.table[0] + (((first + j * THREADS) & piece.table[1]) << piece.table[2]);
      v[j] = __fma_rn(factor[j], __ldg(tables + place), v[j]);
    }
  } else if (form >= FORM_WAVE) {
    const double2 low = turn(piece, tables, first, 0);
    const auto rotation = [&](int j) { return rotate(upper(first + j * THREADS), low); };
    if (form == FORM_TANGENT) {
      EACH v[j] = rotation(j).y, factor[j] = __dadd_rn(rotation(j).x, 0x1p-200);
      divide(v, factor);
      EACH v[j] = __dmul_rn(c[0][0], v[j]);
    } else if (form == FORM_CIRCLE) {
      EACH v[j] = __fma_rn(c[2][0], rotation(j).y, __fma_rn(c[1][0], rotation(j).x, v[j]));
    } else {
      horner(piece, 1, t, factor);
      EACH v[j] = __fma_rn(factor[j], rotation(j).x, v[j]);
      horner(piece, 2, t, factor);
      EACH v[j] = __fma_rn(factor[j], rotation(j).y, v[j]);
    }
  }
}

__device__ inline double radius_at(const Piece& piece, double magnitude) {
  return __fma_rn(__fma_rn(piece.radius[2], magnitude, piece.radius[1]), magnitude, piece.radius[0]);
}

// src/device/cuda/pointwise.rs defines this.
extern "C" __device__ Disc pointwise(u32 program, double x, double y);

__device__ inline Disc by_program(const Piece& piece, u32 input, u32 second = 0) {
  const Disc disc = pointwise(piece.table[0], __uint_as_float(input), __uint_as_float(second));
  return {__dmul_rn(piece.coefficients[0][0], disc.v), disc.radius};
}

// What a piece of any form but FORM_UNCOVERED says at one input.
__device__ inline Disc disc_at(const Piece& piece, const double* tables, u32 input) {
  if (POINTWISE && piece.form == FORM_POINTWISE) return by_program(piece, input);
  double v[1];
  values<FORM_ANY>(piece, tables, [&](u32 at) { return upper_turn(piece, tables, at); }, input, v);
  return {v[0], radius_at(piece, fabs(v[0]))};
}

}  // namespace ulpmap
