// A piece of an enclosure and its values: the twin of src/enclosure/piece.rs, with the same layout.
// Every f64 operation names its rounding, so that no compiler contracts or reorders it.
#pragma once

#include "loop.cuh"

namespace ulpmap {

constexpr u32 SIGN = 0x80000000u, INF_BITS = 0x7f800000u, MIN_NORMAL = 0x00800000u, TURNS = 256;

enum Form : u32 { UNCOVERED, POLYNOMIAL, QUOTIENT, TABLE, WAVE, TANGENT, ANY };

struct Piece {
  u32 first, last, centre;
  Form form;
  u32 terms[3], table[3];
  bool decisive, accepts_nan, proportional;
  double excess, radius[3], coefficients[3][12];
};
static_assert(sizeof(Piece) == 368, "the Rust side asserts the same size");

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

// `upper(input)` gives `upper_turn`. The piece has the form FORM, unless that is ANY.
template <Form FORM, int N, class Upper>
__device__ __forceinline__ void values(const Piece& piece, const double* tables, Upper upper, u32 first, double (&v)[N]) {
  const Form form = FORM == ANY ? piece.form : FORM;
  double t[N], factor[N];
  const double start = (int)(first - piece.centre);
  EACH t[j] = __dadd_rn(start, j * THREADS);
  horner(piece, 0, t, v);
  if (form == QUOTIENT) {
    horner(piece, 1, t, factor);
    EACH v[j] = __ddiv_rn(v[j], factor[j]);
  } else if (form == TABLE) {
    horner(piece, 1, t, factor);
    EACH {
      const u32 place = piece.table[0] + (((first + j * THREADS) & piece.table[1]) << piece.table[2]);
      v[j] = __fma_rn(factor[j], __ldg(tables + place), v[j]);
    }
  } else if (form == WAVE || form == TANGENT) {
    const double2 low = turn(piece, tables, first, 0);
    const auto rotation = [&](int j) { return rotate(upper(first + j * THREADS), low); };
    if (form == TANGENT) {
      EACH v[j] = __dmul_rn(v[j], __ddiv_rn(rotation(j).y, __dadd_rn(rotation(j).x, 0x1p-200)));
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

}  // namespace ulpmap
