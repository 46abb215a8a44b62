// The points of a search. The twin of `Region` in src/device/rank.rs.
#pragma once

#include "abi.cuh"

namespace ulpmap {

__device__ inline float argument(const Region& region, int place, u32 index) {
  const Axis& axis = region.axes[place];
  const u32 across = __umulhi(axis.phase + index * axis.stride, axis.width);
  const u32 along = __mulhi(index * region.stride, axis.reach);
  return __uint_as_float(min(max(axis.base + across + along, axis.low), axis.high) & ~axis.cleared);
}

// The region of this block of threads, and its first point there.
__device__ inline u32 region_index(Shares shares) { return blockIdx.x / (shares.count / shares.share); }
__device__ inline u32 first_point(Shares shares) { return blockIdx.x % (shares.count / shares.share) * shares.share; }

}  // namespace ulpmap
