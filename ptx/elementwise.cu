// What a user's elementwise kernel needs around it. It runs twice, into buffers that start with different bits, so
// an output that it leaves unwritten always shows.
#include "loop.cuh"

extern "C" __global__ void spread(const ulpmap::Stretch* stretches, unsigned* inputs, unsigned* outputs, unsigned* again) {
  const ulpmap::Stretch stretch = stretches[blockIdx.x];
  for (unsigned i = threadIdx.x; i < stretch.count; i += ulpmap::THREADS) {
    inputs[stretch.offset + i] = stretch.first + i, outputs[stretch.offset + i] = 0, again[stretch.offset + i] = ~0u;
  }
}

// `unwritten` becomes 2^32 less the smallest input whose two outputs differ.
extern "C" __global__ void collect(const ulpmap::Stretch* stretches, ulpmap::Outline* outlines, const unsigned* outputs,
                                   const unsigned* again, ulpmap::u64* unwritten) {
  ulpmap::outline(stretches, outlines, nullptr, [&](unsigned input, unsigned place) {
    const ulpmap::u64 key = (1ull << 32) - input;
    if (outputs[place] != again[place] && key > *(volatile ulpmap::u64*)unwritten) atomicMax(unwritten, key);
    return outputs[place];
  });
}
