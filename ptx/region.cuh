// The points of a search. The twin of `Region` in src/device/sample.rs.
#pragma once

namespace ulpmap {

struct Axis { unsigned base, width, phase, stride; int reach; unsigned low, high; };

struct Region {
  Axis axes[4];
  unsigned stride;

  __device__ float argument(int place, unsigned index) const {
    const Axis& axis = axes[place];
    const unsigned across = __umulhi(axis.phase + index * axis.stride, axis.width);
    const unsigned along = __mulhi(index * stride, axis.reach);
    return __uint_as_float(min(max(axis.base + across + along, axis.low), axis.high));
  }
};

// A launch takes `count` points of each region, `share` of them in each block of threads.
struct Launch {
  unsigned count, share;

  __device__ unsigned region() const { return blockIdx.x / (count / share); }
  __device__ unsigned first() const { return blockIdx.x % (count / share) * share; }
};

}  // namespace ulpmap
