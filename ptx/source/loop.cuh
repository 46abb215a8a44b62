// The loop over a block of inputs. It has no floating-point arithmetic, so no flag of the subject's can change it.
#pragma once

#include "abi.cuh"

namespace ulpmap {

// The twins of src/float/digest.rs.
__device__ inline u32 canonical(u32 bits) { return isnan(__uint_as_float(bits)) ? 0x7fffffffu : bits; }

constexpr u32 SCATTER = 0x9e3779b9u;

// `scattered` is the input times SCATTER.
__device__ inline u64 digest_of(u32 scattered, u32 output) {
  u32 mixed = (output ^ scattered) * 0xbb67ae85u;
  mixed ^= mixed >> 15;
  return (u64)mixed * mixed;
}

__device__ inline u64 digest(u32 input, u32 output) { return digest_of(input * SCATTER, output); }

__device__ inline float argument(const Arguments& with, int place, u32 input) {
  return __uint_as_float((input & with.masks[place]) | with.constants[place]);
}

// Adds the digest of the stretch's outputs to its zeroed outline, and notes whether one is not as expected.
// `produce(input)` gives the bits of an output. They are stored unless `outputs` is null.
template <class Produce>
__device__ inline void outline(const Stretch* stretches, Outline* outlines, u32* outputs, Produce produce) {
  const Stretch stretch = stretches[blockIdx.x];
  u64 sum = 0;
  u32 differs = 0;
  const auto take = [&](u32 i) {
    const u32 input = stretch.first + i, output = produce(input);
    sum += digest(input, canonical(output));
    differs |= canonical(output) ^ (stretch.output + i * stretch.stride);
    return output;
  };
  const u32 whole = stretch.count & ~3u;
#pragma unroll 1
  for (u32 i = 4 * threadIdx.x; i < whole; i += 4 * THREADS) {
    const uint4 four = {take(i), take(i + 1), take(i + 2), take(i + 3)};
    if (outputs) *(uint4*)(outputs + stretch.offset + i) = four;
  }
  if (const u32 i = whole + threadIdx.x; i < stretch.count) {
    const u32 output = take(i);
    if (outputs) outputs[stretch.offset + i] = output;
  }
  for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&outlines[blockIdx.x].digest, sum);
  if (differs) outlines[blockIdx.x].differs = 1;
}

}  // namespace ulpmap
