// The kernels that run a subject on the points of a search, and on the pairs of a box. They have no
// floating-point arithmetic but the subject's.
#include "loop.cu"
#include "patches.cuh"
#include "region.cuh"

namespace ulpmap {

extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_draw(Region* regions, Shares shares, u32* outputs) {
  const Region region = regions[region_index(shares)];
  const u32 first = first_point(shares);
  outputs += (size_t)region_index(shares) * shares.count + first + threadIdx.x;
#pragma unroll 4
  for (u32 i = first + threadIdx.x; i < first + shares.share; i += THREADS, outputs += THREADS) {
    *outputs = __float_as_uint(ulpmap_subject(argument(region, 0, i), argument(region, 1, i), argument(region, 2, i), argument(region, 3, i)));
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_fill(Pairs pairs, u32 count, u32* outputs) {
  each_stored(pairs, count, [&](u32 place, u32 x, u32 y) {
    outputs[place] = __float_as_uint(ulpmap_subject(__uint_as_float(x), __uint_as_float(y), 0, 0));
  });
}

}  // namespace ulpmap
