// Between floats and the types of the narrow formats, for the calls that src/subject/typed.rs writes. No flag of the
// compiler changes these conversions.
#pragma once

#include <string.h>

#include <type_traits>

#include "dtype.cuh"

// The T with this value. If a T holds two, the other lane has the complement of its bits.
template <class T, ulpmap::Dtype DTYPE> __device__ __forceinline__ T ulpmap_typed(float value, int lane) {
  constexpr ulpmap::Encoding format = ulpmap::encoding(DTYPE);
  // The compiler would else load half of a parameter, which src/device/toolkit/ptx.rs cannot inline.
  unsigned bits;
  asm("mov.b32 %0, %1;" : "=r"(bits) : "f"(value));
  bits = ulpmap::encode(format, bits);
  if (sizeof(T) * 8 > format.width) bits = lane ? bits << 16 | (~bits & 0xffff) : ~bits << 16 | bits;
  T typed;
  memcpy(&typed, &bits, sizeof typed);
  return typed;
}

// The float for a result: a T, its bits in an unsigned integer, or another number, which is rounded once.
template <class T, ulpmap::Dtype DTYPE, class Result> __device__ __forceinline__ float ulpmap_float(Result result, bool saturates) {
  constexpr ulpmap::Encoding format = ulpmap::encoding(DTYPE);
  if constexpr (DTYPE == ulpmap::DTYPE_F32) {
    return static_cast<float>(result);
  } else if constexpr (std::is_same<Result, T>::value || (std::is_unsigned<Result>::value && !std::is_same<Result, bool>::value)) {
    unsigned bits = 0;
    memcpy(&bits, &result, sizeof result < sizeof bits ? sizeof result : sizeof bits);
    return __uint_as_float(ulpmap::decode(format, bits));
  } else {
    static_assert(std::is_arithmetic<Result>::value, "the expression gives another format than the one that is measured");
    double value = result;
    if constexpr (std::is_same<Result, float>::value) asm("cvt.f64.f32 %0, %1;" : "=d"(value) : "f"(result));
    const unsigned sign = __double2hiint(value) & ulpmap::SIGN;
    return __uint_as_float(sign | ulpmap::round_to(format, fabs(value), sign, ulpmap::ROUNDING_NEAREST, saturates));
  }
}
