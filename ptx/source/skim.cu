// The skim, in one kernel with a subject: the twin of src/enclosure/parabola.rs, where the reasons are.
// It sees only the bits of an output, and names each rounding, so that no compiler can mix it with the subject.
#include "loop.cu"
#include "piece.cuh"

namespace ulpmap {

// Each thread has one tile of its block.
constexpr int REACH = TILE / 2;
constexpr float ROUNDER = 0x1p23f;

struct Parabola {
  bool holds;
  u32 start, base;
  float slope, rest[3];
  double doubt;
};

__device__ inline Parabola parabola(const Piece& piece, u32 first) {
  const double t = (int)(first + REACH - piece.centre);
  const auto& c = piece.coefficients;
  double value = 0, slope = 0, curve = 0;
  if (piece.form == FORM_QUOTIENT) {
    const double inverse = __drcp_rn(__fma_rn(c[1][1], t, c[1][0]));
    value = __dmul_rn(__fma_rn(c[0][1], t, c[0][0]), inverse);
    slope = __dmul_rn(__fma_rn(value, -c[1][1], c[0][1]), inverse);
    curve = __dmul_rn(slope, __dmul_rn(-c[1][1], inverse));
  } else {
#pragma unroll 1
    for (int k = piece.terms[0] - 1; k >= 0; --k) {
      curve = __fma_rn(curve, t, slope), slope = __fma_rn(slope, t, value), value = __fma_rn(value, t, c[0][k]);
    }
  }
  const u32 sign = __double2hiint(value) & SIGN, field = __double2hiint(value) & 0x7ff00000;
  const double unit = __hiloint2double(field, 0), scale = __hiloint2double((((2 * 1023u + 23) << 20) - field) | sign, 0);
  const double middle = __dmul_rn(value, scale), whole = rint(middle);
  slope = __dmul_rn(slope, scale), curve = __dmul_rn(curve, scale);
  const double distance = __fma_rn(__dadd_rn(radius_at(piece, __dmul_rn(2, unit)), piece.parabola_error), fabs(scale), 0x1p-29);
  const double spread = __dmul_rn(ROOM, __fma_rn(REACH * REACH, fabs(curve), __fma_rn(REACH, fabs(slope), distance)));

  Parabola tile;
  tile.slope = __double2float_rn(slope);
  tile.rest[0] = __double2float_rn(__dsub_rn(middle, whole));
  tile.rest[1] = __double2float_rn(__dsub_rn(slope, tile.slope));
  tile.rest[2] = __double2float_rn(curve);
  const double size = __fma_rn(REACH, fabsf(tile.rest[1]), __dmul_rn(REACH * REACH, fabsf(tile.rest[2])));
  tile.doubt = __dmul_rn(ROOM, __fma_rn(0x1p-24, __fma_rn(4, size, 1.25), distance));
  tile.start = sign | (field - ((1023u - 127) << 20)) << 3;
  tile.base = tile.start + ((u32)whole - MIN_NORMAL);
  tile.holds = unit >= 0x1p-126 && unit < 0x1p127 && tile.doubt < MAX_DOUBT &&
              __dsub_rn(middle, 0x1p23) > spread && __dsub_rn(0x1p24, middle) > spread;
  return tile;
}

// A block's head is its tiles before the first that the skim gives up on, and its tail those after the last.
// `skims` has the head of each block, and then the tails that are not empty, which `tails` counts. All start at zero.
extern "C" __global__ void __launch_bounds__(THREADS)
    ulpmap_skim(WholeBlock* blocks, Piece* pieces, SkimResult* skims, u32* tails, Arguments with) {
  __shared__ u32 tiles[2], places[2];
  if (threadIdx.x < 2) tiles[threadIdx.x] = THREADS;
  __syncthreads();
  const WholeBlock block = blocks[blockIdx.x];
  u32 input = block.first + TILE * threadIdx.x;
  const Parabola tile = parabola(pieces[block.piece], input);
  u64 digests = 0;
  u32 furthest = 0, sum = 0, squares = 0;
  float largest = 0, fraction = 0, j = -REACH;
  bool holds = __any_sync(~0u, tile.holds);
#pragma unroll 1
  for (int stage = 1; stage <= 4 && holds; ++stage) {
    // The stages grow, and a warp with a wrong output skips those that are left.
    const u32 end = block.first + TILE * threadIdx.x + (1 << 2 * stage);
#pragma unroll 1
    do {
#pragma unroll
      for (int i = 0; i < 4; ++i, ++input, j = __fadd_rn(j, 1)) {
        // A NaN needs no canonical form, since it is outside the binade.
        const u32 output = output_at(with, input);
        digests += digest(input, output);
        const float linear = __fmaf_rn(-tile.slope, j, __int2float_rn(output - tile.base));
        const float error = fabsf(__fsub_rn(linear, __fmaf_rn(__fmaf_rn(tile.rest[2], j, tile.rest[1]), j, tile.rest[0])));
        const float rounded = __fadd_rn(error, ROUNDER);
        furthest = max(furthest, output - tile.start);
        largest = fmaxf(largest, error);
        fraction = fmaxf(fraction, fabsf(__fsub_rn(error, __fsub_rn(rounded, ROUNDER))));
        sum += __float_as_uint(rounded), squares += __float_as_uint(rounded) * __float_as_uint(rounded);
      }
    } while (input != end);
    holds = __all_sync(~0u, !tile.holds || (furthest <= MIN_NORMAL && largest < 2.5f));
  }
  const double doubt = __fma_rn(ROOM * 0x1p-23, largest, tile.doubt);
  const u32 distances[] = {threadIdx.x, THREADS - 1 - threadIdx.x};
  if (!(holds && tile.holds && __dadd_rn(fraction, doubt) < 0.5)) {
    atomicMin(&tiles[0], distances[0]), atomicMin(&tiles[1], distances[1]);
  }
  __syncthreads();
  const int ends = tiles[0] < THREADS && tiles[1] ? 2 : 1;
  if (threadIdx.x < ends) {
    SkimResult& skim = skims[places[threadIdx.x] = threadIdx.x ? gridDim.x + atomicAdd(tails, 1) : blockIdx.x];
    skim.block = blockIdx.x, skim.count = TILE * tiles[threadIdx.x];
  }
  __syncthreads();

  // Bounds that are not negative are in the order of their bits. The two counts share a word.
  sum &= 0xffff, squares &= 0xffff;
#pragma unroll 1
  for (int end = 0; end < ends; ++end) {
    const bool belongs = (end ? distances[1] : distances[0]) < tiles[end];
    u64 digest = belongs ? digests : 0, off = belongs ? (u64)((squares - sum) / 2) << 32 | (2 * sum - squares) : 0;
    long long lo = belongs ? __double_as_longlong(__dsub_rn(largest, doubt)) : 0;
    long long hi = belongs ? __double_as_longlong(__dadd_rn(largest, doubt)) : 0;
#pragma unroll 1
    for (int lanes = 16; lanes; lanes /= 2) {
      digest += __shfl_down_sync(~0u, digest, lanes), off += __shfl_down_sync(~0u, off, lanes);
      lo = max(lo, __shfl_down_sync(~0u, lo, lanes)), hi = max(hi, __shfl_down_sync(~0u, hi, lanes));
    }
    if (SkimResult& skim = skims[places[end]]; threadIdx.x % 32 == 0) {
      atomicAdd(&skim.digest, digest), atomicAdd((u64*)skim.off, off);
      atomicMax((long long*)&skim.lo, lo), atomicMax((long long*)&skim.hi, hi);
    }
  }
}

}  // namespace ulpmap
