// The short cuts of a box, in one kernel with a subject of the catalogue.
#include "loop.cu"
#include "sift.cuh"

namespace ulpmap {

extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_sift(Pairs pairs) {
  sift(pairs, [](const PatchPlan&) {
    return [](u32, u32, u32 x, u32 y) { return __float_as_uint(ulpmap_subject(__uint_as_float(x), __uint_as_float(y), 0, 0)); };
  });
}

}  // namespace ulpmap
