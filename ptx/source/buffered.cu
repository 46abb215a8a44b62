// What a source that works on buffers needs around it. It runs twice, into buffers that start with different bits, so
// an output that it leaves unwritten always shows.
#include "loop.cuh"

namespace ulpmap {

extern "C" __global__ void ulpmap_spread(Stretch* stretches, u32* inputs, u32* outputs, u32* again) {
  const Stretch stretch = stretches[blockIdx.x];
  for (u32 i = threadIdx.x; i < stretch.count; i += THREADS) {
    inputs[stretch.offset + i] = stretch.first + i, outputs[stretch.offset + i] = 0, again[stretch.offset + i] = ~0u;
  }
}

// Of the inputs whose two outputs differ, `faults[0]` becomes 2^32 less the smallest that was left unwritten, and
// `faults[1]` the same for the others.
extern "C" __global__ void ulpmap_collect(Stretch* stretches, Outline* outlines, u32* outputs, u32* again, u64* faults) {
  outline(stretches, outlines, nullptr, [&](u32 input, u32 place) {
    if (outputs[place] != again[place]) {
      const u64 key = (1ull << 32) - input;
      u64* fault = faults + (outputs[place] == 0 && again[place] == ~0u ? 0 : 1);
      if (key > *(volatile u64*)fault) atomicMax(fault, key);
    }
    return outputs[place];
  });
}

}  // namespace ulpmap
