// The kernel that runs a subject on the points of a search. It has no floating-point arithmetic of its own.
#include "loop.cu"
#include "region.cuh"

extern "C" __global__ void __launch_bounds__(ulpmap::THREADS)
    ulpmap_draw(const ulpmap::Region* regions, ulpmap::Launch launch, float* outputs) {
  const ulpmap::Region region = regions[launch.region()];
  const unsigned first = launch.first();
  outputs += (size_t)launch.region() * launch.count + first + threadIdx.x;
#pragma unroll 4
  for (unsigned i = first + threadIdx.x; i < first + launch.share; i += ulpmap::THREADS, outputs += ulpmap::THREADS) {
    *outputs = subject(region.argument(0, i), region.argument(1, i), region.argument(2, i), region.argument(3, i));
  }
}
