// The short cuts of a box: the twin of src/device/host/pairs.rs, and of the skim in src/enclosure/pairs/quintic.rs, where
// the reasons are. What they do not take goes to a queue, for pairs.cu. They see only the bits of an output, and name
// each rounding, so that no compiler can mix them with a subject.
#pragma once

#include "loop.cuh"
#include "patches.cuh"

namespace ulpmap {

// The outputs of a tile that are skimmed or queued together.
constexpr u32 GROUP = 8;

// What a thread has found. Its bounds are keys.
struct Sifted {
  u64 digest = 0, lo = 0, hi = 0;
  u32 off[2] = {};
};

__device__ inline u64 key_of(double bound) { return bound < 0 ? 1 : __double_as_longlong(fabs(bound)) + 1; }

// The first of so many slots in the queue. Those past its room are counted, and the host asks again for fewer pairs.
__device__ inline u64 reserve(const Pairs& pairs, u32 count) { return atomicAdd(&pairs.totals->queued, count); }

__device__ inline void enqueue(const Pairs& pairs, u64 slot, u32 patch, u32 column, u32 row, u32 output) {
  if (slot < pairs.room) *(uint4*)(pairs.queue + slot) = {patch, column, row, output};
}

// Keeps the compiler from taking a value apart, which would cost an instruction for each output.
__device__ inline u32 opaque(u32 value) {
  asm("" : "+r"(value));
  return value;
}

// In grains, the error from which an output has so many steps.
__device__ inline u32 least_error(u32 steps) { return (steps << 29) - (1u << 28); }

// One tile. `produce(column, row, x, y)` gives the bits of an output.
template <class Produce>
__device__ __forceinline__ Sifted skim_tile(const Pairs& pairs, const PatchPlan& patch, u32 index, u32 tile, Produce produce) {
  Sifted found;
  const u32 tiles = patch.width / patch.length, row = tile / tiles, start = tile % tiles * patch.length;
  if (row >= patch.height) return found;
  const Quintic quintic = pairs.quintics[patch.tile + tile];
  const auto& c = quintic.coefficients;
  const u32 y = patch.y + row, margin = min(quintic.margin, MAX_MARGIN), clear = quintic.margin > MAX_MARGIN ? ~0u : margin << 5;
  const u32 shifted_margin = opaque(margin << 4);
  const double step = __hiloint2double((1024 - 31 + __clz(patch.length)) << 20, 0);
  // No error below `by_floor` grains reaches the floor, and none below `by_steps` has steps that are wanted, or more than two.
  const u32 by_floor = __double2uint_rd(__fma_rd(pairs.floor, 1 / GRAIN, -(double)margin));
  u32 by_steps = patch.steps ? least_error(min(patch.steps, 3)) : 0, sum = 0, squares = 0;
  int furthest = -1;
  double t = -1;
#pragma unroll 1
  for (u32 column = start; column < start + patch.length; column += GROUP) {
    const u32 scattered = opaque((patch.x + column + y * ROW_KEY) * SCATTER);
    u64 digests = found.digest;
    u32 outputs[GROUP], all_steps = 0, more = sum, more_squares = squares, largest = 0, crossed = 0, clearance = ~0u;
#pragma unroll
    for (u32 j = 0; j < GROUP; ++j, t = __dadd_rn(t, step)) {
      const u32 output = outputs[j] = produce(column + j, row, patch.x + column + j, y);
      // A NaN needs no canonical form, since it is many steps off.
      digests += digest_of(scattered + j * SCATTER, output);
      const double v = __fma_rn(__fma_rn(__fma_rn(__fma_rn(__fma_rn(c[5], t, c[4]), t, c[3]), t, c[2]), t, c[1]), t, c[0]);
      const u32 low = __double2loint(v), steps = __usad(output, __float_as_uint(__double2float_rn(v)), 0);
      all_steps |= steps, more += steps, more_squares += steps * steps;
      largest = max(largest, (u32)abs((int)((output << 29) - low)));
      crossed |= output ^ __double2hiint(v) << 3;
      clearance = min(clearance, (low << 4) + shifted_margin);
    }
    // Within three steps, an error is below 4 ulp, and `largest` is the largest.
    const bool is_clear = (all_steps <= 3) & !(crossed & MIN_NORMAL) & (clearance > clear);
    if (is_clear & (largest < min(by_floor, by_steps))) {
      found.digest = digests, sum = more, squares = more_squares, furthest = max(furthest, (int)largest);
    } else {
      // The rest of the tile comes after this group, and so is wanted only for more steps.
      if (is_clear) by_steps = max(by_steps, least_error(min(((largest + (1u << 28)) >> 29) + 1, 3)));
      const u64 slot = reserve(pairs, GROUP);
#pragma unroll
      for (u32 j = 0; j < GROUP; ++j) enqueue(pairs, slot + j, index, column + j, row, outputs[j]);
    }
  }
  if (furthest >= 0) found.lo = key_of(__dmul_rn(furthest - (int)margin, GRAIN)), found.hi = key_of(__dmul_rn(furthest + margin, GRAIN));
  found.off[0] = 2 * sum - squares, found.off[1] = (squares - sum) / 2;
  return found;
}

// A thread's share of a patch without tiles. The threads of a block take turns.
template <class Produce>
__device__ __forceinline__ Sifted take_turns(const Pairs& pairs, const PatchPlan& patch, u32 index, Produce produce) {
  Sifted found;
  const Encoding format = encoding(pairs.dtypes.input);
  const u32 first = (blockIdx.x - patch.block) * patch.length * THREADS, last = patch.width * patch.height - 1;
  const u32 count = min(patch.length * THREADS - 1, last - first) + 1;
#pragma unroll 1
  for (u32 i = threadIdx.x; i < count; i += THREADS) {
    const u32 row = (first + i) / patch.width, column = first + i - row * patch.width;
    const u32 x = decode(format, patch.x + column), y = decode(format, patch.y + row), output = produce(column, row, x, y);
    if (patch.path == PATH_FLUSHED || (patch.path == PATH_PATTERN && canonical(output) == patch.output)) {
      found.digest += digest(x + y * ROW_KEY, canonical(output));
      found.lo = 1;
    } else {
      enqueue(pairs, patch.path == PATH_QUEUE ? patch.slot + first + i : reserve(pairs, 1), index, column, row, output);
    }
  }
  found.lo = found.lo && patch.error >= 0, found.hi = found.lo ? key_of(patch.error) : 0;
  return found;
}

__device__ inline void raise_to(u64* most, u64 value) {
  if (value > *(volatile u64*)most) atomicMax(most, value);
}

// `source(patch)` gives what produces the outputs of a patch.
template <class Source> __device__ __forceinline__ void sift(const Pairs& pairs, Source source) {
  const u32 index = patch_at(pairs, &PatchPlan::block, blockIdx.x);
  const PatchPlan patch = pairs.patches[index];
  Sifted found = patch.path == PATH_TILES ? skim_tile(pairs, patch, index, (blockIdx.x - patch.block) * THREADS + threadIdx.x, source(patch))
                                          : take_turns(pairs, patch, index, source(patch));
  if (patch.path == PATH_QUEUE) return;
#pragma unroll 1
  for (int lanes = 16; lanes; lanes /= 2) {
    found.digest += __shfl_down_sync(~0u, found.digest, lanes);
    found.lo = max(found.lo, __shfl_down_sync(~0u, found.lo, lanes)), found.hi = max(found.hi, __shfl_down_sync(~0u, found.hi, lanes));
    for (u32& off : found.off) off += __shfl_down_sync(~0u, off, lanes);
  }
  if (threadIdx.x % 32) return;
  PatchResult& result = pairs.results[index];
  atomicAdd(&pairs.totals->digest, found.digest);
  raise_to(&result.lo, found.lo), raise_to(&result.hi, found.hi);
  if (found.off[0] + found.off[1]) atomicAdd(&result.misrounded, found.off[0] + found.off[1]);
  for (int k = 0; k < 2; ++k) if (found.off[k]) atomicAdd(&pairs.sink.totals->histogram[1 + k], found.off[k]);
}

}  // namespace ulpmap
