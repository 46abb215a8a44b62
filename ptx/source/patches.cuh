// Finding one's way in a batch of patches. It has no floating-point arithmetic but that of a format's exact conversion.
#pragma once

#include "dtype.cuh"

namespace ulpmap {

// The last patch whose `start` is at most `place`.
__device__ inline u32 patch_at(const Pairs& pairs, u32 PatchPlan::*start, u32 place) {
  u32 low = 0;
  for (u32 high = pairs.count; high - low > 1;) {
    const u32 middle = (low + high) / 2;
    (pairs.patches[middle].*start <= place ? low : high) = middle;
  }
  return low;
}

// How many values of x a stored row has before the patch's, and in all.
__device__ inline u32 skipped(const Pairs& pairs, const PatchPlan& patch) { return patch.x & (pairs.array - 1); }
__device__ inline u32 stride(const Pairs& pairs, const PatchPlan& patch) {
  return (skipped(pairs, patch) + patch.width + pairs.array - 1) & ~(pairs.array - 1);
}

// Does `visit(place, x, y)` for each of `count` stored pairs, with the bits of floats.
template <class Visit> __device__ inline void each_stored(const Pairs& pairs, u32 count, Visit visit) {
  const Encoding format = encoding(pairs.dtypes.input);
  for (u32 place = blockIdx.x * THREADS + threadIdx.x; place < count; place += gridDim.x * THREADS) {
    const PatchPlan& patch = pairs.patches[patch_at(pairs, &PatchPlan::offset, place)];
    const u32 width = stride(pairs, patch), row = (place - patch.offset) / width, column = place - patch.offset - row * width;
    visit(place, decode(format, patch.x - skipped(pairs, patch) + column), decode(format, patch.y + row));
  }
}

}  // namespace ulpmap
