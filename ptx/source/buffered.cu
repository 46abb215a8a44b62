// What a source that works on buffers needs around it. Each stretch lies among the rest of its arrays there, from its
// place in `homes` on. The source runs twice, into buffers that start with different bits, so an output that it leaves
// unwritten always shows.
#include "dtype.cuh"
#include "loop.cuh"
#include "region.cuh"

namespace ulpmap {

// Writes each input's bits AND `mask`, OR `constant`.
extern "C" __global__ void ulpmap_spread(Stretch* stretches, Homes homes, u32 mask, u32 constant, u32* values) {
  const Stretch stretch = stretches[blockIdx.x];
  const u32 first = stretch.first & ~(homes.array - 1), last = (stretch.first + stretch.count - 1) | (homes.array - 1);
  values += homes.places[blockIdx.x];
  for (u32 i = 4 * threadIdx.x; i <= last - first; i += 4 * THREADS) {
    const auto value = [&](u32 k) { return ((first + i + k) & mask) | constant; };
    *(uint4*)(values + i) = {value(0), value(1), value(2), value(3)};
  }
}

// Of the inputs whose two outputs differ, `faults[0]` becomes 2^32 less the smallest that was left unwritten, and
// `faults[1]` the same for the others. `again` is null for a source that runs once.
extern "C" __global__ void ulpmap_collect(Stretch* stretches, Homes homes, Dtype dtype, u32* once, u32* again,
                                          Outline* outlines, u32* outputs, u64* faults) {
  const u32 shift = homes.places[blockIdx.x] - (stretches[blockIdx.x].first & ~(homes.array - 1));
  const Encoding format = encoding(dtype);
  // Without a branch between them, a thread's loads overlap.
  if (!again && format.width == 32) {
    return outline(stretches, outlines, outputs, [&](u32 input) { return __ldg(once + (input + shift)); });
  }
  outline(stretches, outlines, outputs, [&](u32 input) {
    const u32 output = load(format, once, input + shift), other = again ? load(format, again, input + shift) : output;
    if (output != other) {
      const u64 key = (1ull << 32) - input;
      u64* fault = faults + (output == 0 && other == decode(format, ~0u) ? 0 : 1);
      if (key > *(volatile u64*)fault) atomicMax(fault, key);
    }
    return output;
  });
}

// Writes the argument at `place` of each point of a search.
extern "C" __global__ void ulpmap_scatter(Region* regions, Shares shares, u32 place, Dtype dtype, u32* values) {
  const Region& region = regions[region_index(shares)];
  const u32 first = first_point(shares);
  const size_t start = (size_t)region_index(shares) * shares.count;
  const Encoding format = encoding(dtype);
  for (u32 i = first + threadIdx.x; i < first + shares.share; i += THREADS) {
    store(format, values, start + i, __float_as_uint(argument(region, place, i)));
  }
}

// Turns the results of a source at those points into floats.
extern "C" __global__ void ulpmap_gather(Shares shares, Dtype dtype, u32* results, u32* outputs) {
  const size_t start = (size_t)blockIdx.x * shares.share;
  const Encoding format = encoding(dtype);
  for (u32 i = threadIdx.x; i < shares.share; i += THREADS) outputs[start + i] = load(format, results, start + i);
}

}  // namespace ulpmap
