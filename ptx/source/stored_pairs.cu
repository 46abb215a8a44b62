// The short cuts of a box, for a subject whose outputs are stored, and the arguments for a source that works on buffers.
#include "sift.cuh"

namespace ulpmap {

extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_lay(Pairs pairs, u32 count, u32* xs, u32* ys) {
  const Encoding format = encoding(pairs.dtypes.input);
  each_stored(pairs, count, [&](u32 place, u32 x, u32 y) { store(format, xs, place, x), store(format, ys, place, y); });
}

// The outputs are an array of `dtype`. `again` has those of a second run, as in buffered.cu, or is null.
extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_sift_stored(Pairs pairs, Dtype dtype, u32* once, u32* again) {
  const Encoding format = encoding(dtype);
  sift(pairs, [&](const PatchPlan& patch) {
    return [&, first = patch.offset + skipped(pairs, patch), width = stride(pairs, patch)](u32 column, u32 row, u32, u32) {
      const u32 place = first + row * width + column;
      if (!again && format.width == 32) return __ldg(once + place);
      const u32 output = load(format, once, place), other = again ? load(format, again, place) : output;
      if (output != other) pairs.totals->faults[output == 0 && other == decode(format, ~0u) ? 0 : 1] = place + 1;
      return output;
    };
  });
}

}  // namespace ulpmap
