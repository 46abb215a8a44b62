// The kernels of a box that run its programs: one fits the quintics, and one judges the outputs that no short cut took.
// src/device/cuda/pointwise.rs adds the programs.
#define POINTWISE true

#include "estimate.cuh"
#include "sift.cuh"

namespace ulpmap {

// The twin of `Quintic::through`.
extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_fit(Pairs pairs, Piece* pieces) {
  const PatchPlan patch = pairs.patches[patch_at(pairs, &PatchPlan::block, blockIdx.x)];
  if (patch.path != PATH_TILES) return;
  const u32 tile = (blockIdx.x - patch.block) * THREADS + threadIdx.x, tiles = patch.width / patch.length;
  if (tile / tiles >= patch.height) return;
  constexpr int NODES[TERMS] = ULPMAP_NODES;
  constexpr double WEIGHTS[TERMS][TERMS] = ULPMAP_WEIGHTS;
  double values[TERMS], widest = 0, furthest = 0, reach = 0;
#pragma unroll 1
  for (int i = 0; i < TERMS; ++i) {
    const u32 x = patch.x + tile % tiles * patch.length + (16 + NODES[i]) * (patch.length / 32);
    const Disc disc = by_program(pieces[patch.piece], x, patch.y + tile / tiles);
    values[i] = disc.v, widest = fmax(widest, fabs(disc.radius));
  }
  Quintic quintic = {};
  auto& c = quintic.coefficients;
#pragma unroll
  for (int i = 0; i < TERMS; ++i) {
    const double difference = __dsub_rn(values[i], values[2]);
    furthest = fmax(furthest, fabs(difference));
#pragma unroll
    for (int k = 0; k < TERMS; ++k) c[k] = __fma_rn(WEIGHTS[k][i], difference, c[k]);
  }
  c[0] = __dadd_rn(c[0], values[2]);
  for (int k = 1; k < TERMS; ++k) reach = __dadd_rn(reach, fabs(c[k]));
  const double rounding = __fma_rn(furthest, 0x1p-49 * WEIGHT, __dmul_rn(__dadd_rn(fabs(c[0]), reach), 0x1p-52));
  const double radius = __dmul_rn(ROOM, __dadd_rn(__fma_rn(widest, LEBESGUE, patch.error), rounding));
  const double spread = __fma_rn(reach, ROOM, radius), low = __dsub_rn(fabs(c[0]), spread), high = __dadd_rn(fabs(c[0]), spread);
  const double grains = __fma_rn(__dmul_rn(radius, ulps_per_unit(encoding(DTYPE_F32), low)), 1 / GRAIN, 1);
  quintic.margin = low > 0x1p-126 && high < 0x1.fffffep127 && grains <= MAX_MARGIN ? __double2uint_rz(grains) : ~0u;
  pairs.quintics[patch.tile + tile] = quintic;
}

// Adds a thread's count to its patch's. A warp that is within one patch adds once.
__device__ inline void count_in(u64* count, bool holds, bool is_one_patch) {
  const u32 lanes = __ballot_sync(~0u, holds);
  if (is_one_patch ? lanes && threadIdx.x % 32 == 0 : holds) atomicAdd(count, is_one_patch ? __popc(lanes) : 1);
}

// What its piece says at each thread's pair. A warp runs one program at a time: code for the oldest cards must keep a
// warp together for the votes that follow.
__device__ inline Disc in_turn(const Piece* pieces, u32 piece, u32 x, u32 y) {
  Disc own = {};
#pragma unroll 1
  for (u32 waiting = ~0u; waiting;) {
    const u32 next = __shfl_sync(~0u, piece, __ffs(waiting) - 1);
    const Disc disc = by_program(pieces[next], x, y);
    if (next == piece) own = disc;
    waiting &= ~__ballot_sync(~0u, next == piece);
  }
  return own;
}

// The threads stride over the queue.
extern "C" __global__ void __launch_bounds__(THREADS) ulpmap_judge(Pairs pairs, Piece* pieces, Rules rules) {
  __shared__ u32 histogram[BUCKETS][32];  // a column for each lane, so that no warp conflicts with itself
  for (u32 word = threadIdx.x; word < BUCKETS * 32; word += THREADS) (&histogram[0][0])[word] = 0;
  __syncthreads();
  const Encoding from = encoding(rules.dtypes.input), format = encoding(rules.dtypes.output);
  const u32 count = min(pairs.totals->queued, (u64)pairs.room);
  const Sink& sink = pairs.sink;
  u64 digests = 0;
#pragma unroll 1
  for (u32 first = blockIdx.x * THREADS; first < count; first += gridDim.x * THREADS) {
    // A thread past the end repeats the last entry, and counts nothing.
    const bool is_real = first + threadIdx.x < count;
    const uint4 entry = *(const uint4*)(pairs.queue + min(first + threadIdx.x, count - 1));
    const PatchPlan& patch = pairs.patches[entry.x];
    PatchResult& result = pairs.results[entry.x];
    const u32 x = decode(from, patch.x + entry.y), y = decode(from, patch.y + entry.z), index = entry.y * patch.height + entry.z;
    const Disc disc = in_turn(pieces, patch.piece, x, y);
    const Estimate found = estimate(pieces[patch.piece], rules, format, entry.w, disc.v, disc.radius);
    const bool is_counted = is_real && !found.is_close, has_steps = is_counted && !found.has_nan, is_scored = has_steps && found.is_scored;
    if (is_real) digests += digest(x + y * ROW_KEY, canonical(entry.w));
    if (is_real && (found.is_close || (is_scored && found.hi >= pairs.floor))) {
      const u64 slot = atomicAdd(&sink.totals->flagged, 1);
      if (slot < sink.capacity) sink.flags[slot] = {index, entry.w, entry.x, found.is_close, found.lo, found.hi};
    }
    if (has_steps && found.steps) atomicAdd(&histogram[33 - __clz(found.steps - 1)][threadIdx.x % 32], 1);
    if (has_steps) raise_to(&result.worst_steps, (u64)(found.steps + 1) << 32 | ~index);
    if (is_scored) raise_to(&result.lo, key_of(found.lo)), raise_to(&result.hi, key_of(found.hi));
    const bool is_one_patch = __all_sync(~0u, entry.x == __shfl_sync(~0u, entry.x, 0));
    const u32 mismatch = is_counted ? found.mismatch : MISMATCHES;
    count_in(&result.misrounded, (has_steps && found.steps) || mismatch == MISMATCH_NAN, is_one_patch);
    if (__any_sync(~0u, mismatch != MISMATCHES)) {
      for (u32 kind = 0; kind < MISMATCHES; ++kind) count_in(&result.mismatches[kind], mismatch == kind, is_one_patch);
      if (mismatch != MISMATCHES && ~index > *(volatile u32*)&result.first_mismatch[mismatch]) atomicMax(&result.first_mismatch[mismatch], ~index);
    }
  }
  for (int lanes = 16; lanes; lanes /= 2) digests += __shfl_down_sync(~0u, digests, lanes);
  if (threadIdx.x % 32 == 0 && digests) atomicAdd(&pairs.totals->digest, digests);
  __syncthreads();
  if (threadIdx.x >= BUCKETS) return;
  u32 sum = 0;
  for (u32 lane = 0; lane < 32; ++lane) sum += histogram[threadIdx.x][(lane + threadIdx.x) % 32];
  if (sum) atomicAdd(&sink.totals->histogram[threadIdx.x], sum);
}

}  // namespace ulpmap
