// The screen: the twin of src/device/host/block.rs and src/device/host/quick.rs, where the
// reasons are. Every f64 operation names its rounding, so that no compiler contracts or reorders it.
#include "estimate.cuh"

namespace ulpmap {

// ---- One output.

// What a thread has seen. Rarer counts are kept for the block, in `Shared`.
struct Seen {
  double lo = -1, hi = -1;
  u32 sum = 0, squares = 0;  // of the steps up to 2, which gives the count of each
  u32 worst_steps = 0, worst_input = 0;  // worst_steps is one too large, so that zero means none
};

struct Shared {
  Piece piece;
  u32 counts[BUCKETS + MISMATCHES][32];  // a column for each lane, so that no warp conflicts with itself
  u32 first_mismatch[MISMATCHES], flagged;
  u64 worst_steps;
  long long lo, hi;
  double2 upper[TURNS];  // by the middle byte: the inputs of a block share their high one
};

// Flagged outputs that do not fit are still counted, and the host asks again for fewer blocks.
__device__ inline void flag(const Sink& sink, Shared& shared, u32 input, u32 output, bool close, double lo, double hi) {
  atomicAdd(&shared.flagged, 1);
  if (*(volatile u64*)&sink.totals->flagged > sink.capacity) return;
  const u64 slot = atomicAdd(&sink.totals->flagged, 1);
  if (slot < sink.capacity) sink.flags[slot] = {input, output, sink.block, close, lo, hi};
}

__device__ inline void count(Shared& shared, Seen& seen, u32 steps) {
  if (steps > 2) atomicAdd(&shared.counts[33 - __clz(steps - 1)][threadIdx.x % 32], 1);
  else seen.sum += steps, seen.squares += steps * steps;
}

// A thread's inputs come in rising order.
__device__ inline void note_steps(Seen& seen, u32 steps, u32 input) {
  if (steps >= seen.worst_steps) seen.worst_steps = steps + 1, seen.worst_input = input;
}

// The quick look at N ordinary outputs, in ulps. Unless it returns true, it has changed nothing.
// Sums and products stand in for comparisons where they can, since the GPU has twice as many units for them.
template <int N>
__device__ __forceinline__ bool quick(Shared& shared, const Rules rules, double floor, Seen& seen, u32 first,
                                      const u32 (&y)[N], const double (&v)[N]) {
  const Piece& piece = shared.piece;
  const u32 factor = piece.decisive ? 8 : 16, offset = piece.decisive ? SIGN : 0;
  u32 clearance = ~0u, most = 0, sum = 0, squares = 0, rounded[N];
  float lowest = INFINITY, high = 0, error = 0;  // `high` is a sum, and NaN if a difference is not finite
  EACH {
    const float nearest = __double2float_rn(v[j]);
    const int rest = __double2loint(v[j]) << 3;
    const u32 bits = __float_as_uint(nearest), truncated = bits + (rest >> 31);
    clearance = min(clearance, __sad(__double2loint(v[j]) * factor + offset, 0, 0));
    const float inverse = __uint_as_float(0x7f000000 - (truncated & (SIGN | INF_BITS)));
    const float scaled = __fmaf_rn(__uint_as_float(y[j]), inverse, -__fmul_rn(nearest, inverse));
    const float difference = __fmaf_rn(__int2float_rn(rest), -0x1p-55f, scaled);
    lowest = fminf(lowest, fabsf(nearest)), error = fmaxf(error, fabsf(difference));
    high = __fmaf_rn(difference, 0, __fadd_rn(high, fabsf(nearest)));
    rounded[j] = rules.rounding == ROUNDING_NEAREST ? bits : truncated + (rest && rules.rounding == (bits & SIGN ? ROUNDING_DOWN : ROUNDING_UP));
    const u32 steps = __usad(y[j], rounded[j], 0);
    most = max(most, steps), sum += steps, squares += steps * steps;
  }
  const double inverse_low = __hiloint2double(((1023u + 127) << 20) - (((__float_as_uint(lowest) - 1) & INF_BITS) >> 3), 0);
  const double relative = __fma_rn(4, __dmul_rn(high, piece.radius[2]), __dmul_rn(2, piece.radius[1]));
  const double radius = __dmul_rn(__fma_rn(piece.radius[0], inverse_low, relative), ROOM * 0x1p23);
  const double lo = __fma_rn(error, 0x1p23 * (1 - QUICK_SLACK), -radius), hi = __fma_rn(error, 0x1p23 * (1 + QUICK_SLACK), radius);
  if (!((lowest > 0x1p-125f) & (high < 0x1p127f) & (!rules.flush | (error < 1)) & (radius <= QUICK_MAX_RADIUS) &
        (clearance > __dmul_rn(radius, piece.decisive ? 0 : 0x1p33)) & (hi < floor))) {
    return false;
  }
  if (lo > seen.lo) seen.lo = lo;
  if (hi > seen.hi) seen.hi = hi;
  if (most <= 2) seen.sum += sum, seen.squares += squares;
  if (most > 2 || most >= seen.worst_steps) EACH {
    const u32 steps = steps_between(encoding(DTYPE_F32), y[j], rounded[j]);
    if (most > 2) count(shared, seen, steps);
    note_steps(seen, steps, first + j * THREADS);
  }
  return true;
}

// The quick look at N outputs of a narrow format, in ulps: it takes them only if all are correctly rounded.
// The scaling and the difference from r are exact, so the bounds are those of `estimate`, but for the larger radius.
template <int N>
__device__ __forceinline__ bool quick_narrow(const Piece& piece, const Rules rules, const Encoding& format, double floor,
                                             Seen& seen, u32 first, const u32 (&y)[N], const double (&v)[N]) {
  double error = 0;
  u32 least_error = ~0u, lowest = ~0u, highest = 0, signs = 0;  // of high words
  bool is_right = true;
  EACH {
    const double magnitude = fabs(v[j]), size = round_size(format, magnitude, __double2hiint(v[j]) < 0, rules.rounding);
    const double distance = __dmul_rn(fabs(__dsub_rn(size, magnitude)), ulps_per_unit(format, magnitude));
    is_right &= size == fabsf(__uint_as_float(y[j]));
    signs |= y[j] ^ __double2hiint(v[j]);
    if (distance > error) error = distance;
    least_error = min(least_error, __double2hiint(distance));
    lowest = min(lowest, __double2hiint(magnitude)), highest = max(highest, __double2hiint(magnitude));
  }
  // No |v| is below `low` or as large as `high`.
  const double low = __hiloint2double(lowest, 0), high = __hiloint2double(highest + 1, 0), unit = ulps_per_unit(format, low);
  const double relative = __fma_rn(high, piece.radius[2], piece.radius[1]);
  const double radius = __dmul_rn(ROOM, __fma_rn(piece.radius[0], unit, __dmul_rn(relative, 2u << format.fraction)));
  const double hi = __dadd_rn(error, radius), lo = __dsub_rn(error, radius);
  // A value of the format is a boundary of the binade, the sign or a directed r. A midpoint is one of a nearest r.
  const bool is_nearest = rules.rounding == ROUNDING_NEAREST || rules.rounding == ROUNDING_AWAY;
  const bool is_clear = piece.decisive || (__hiloint2double(least_error, 0) > radius && hi < (is_nearest ? 0.5 : 1));
  if (!(is_right & !(signs & SIGN) & is_clear & (high <= widened(format.largest)) & (radius <= QUICK_MAX_RADIUS) & (hi < floor))) {
    return false;
  }
  if (lo > seen.lo) seen.lo = lo;
  if (hi > seen.hi) seen.hi = hi;
  note_steps(seen, 0, first);
  return true;
}

// Any output, and any v. Only a program gives a radius with it.
__device__ __forceinline__ void judge(Shared& shared, const Rules rules, const Encoding& format, double floor, const Sink& sink, Seen& seen,
                                      u32 input, u32 output, double v, double given = 0) {
  const Estimate found = estimate(shared.piece, rules, format, output, v, given);
  if (found.is_close) return flag(sink, shared, input, output, true, 0, 0);
  if (found.mismatch != MISMATCHES) {
    atomicAdd(&shared.counts[BUCKETS + found.mismatch][threadIdx.x % 32], 1);
    if (~input > shared.first_mismatch[found.mismatch]) atomicMax(&shared.first_mismatch[found.mismatch], ~input);
  }
  if (found.has_nan) return;
  count(shared, seen, found.steps);
  note_steps(seen, found.steps, input);
  if (!found.is_scored) return;
  if (found.lo > seen.lo) seen.lo = found.lo;
  if (found.hi > seen.hi) seen.hi = found.hi;
  if (found.hi >= floor) flag(sink, shared, input, output, false, found.lo, found.hi);
}

// ---- One block.

template <class T> __device__ inline T warp_max(T value) {
  for (int lanes = 16; lanes; lanes /= 2) value = max(value, __shfl_down_sync(~0u, value, lanes));
  return value;
}

// A thread's share of a block, N outputs at a time, which share each coefficient that is fetched.
template <Form FORM, int N>
__device__ __forceinline__ void walk(Shared& shared, const Stretch stretch, const u32* outputs, const double* tables,
                                     const Rules rules, double floor, const Sink& sink, Seen& seen) {
  const auto upper = [&](u32 input) { return shared.upper[input >> 8 & 255]; };
  const Encoding format = encoding(rules.dtypes.output);
  for (u32 i = threadIdx.x; i < stretch.count; i += N * THREADS) {
    if (i + (N - 1) * THREADS < stretch.count && (FORM != FORM_ANY || shared.piece.form != FORM_UNCOVERED)) {
      u32 y[N];
      double v[N];
      EACH y[j] = __ldcs(outputs + i + j * THREADS);
      values<FORM>(shared.piece, tables, upper, stretch.first + i, v);
      if (rules.metric != METRIC_ULP || (rules.smaller_gap && shared.piece.decisive)) {
        EACH judge(shared, rules, format, floor, sink, seen, stretch.first + i + j * THREADS, y[j], v[j]);
        continue;
      }
      if (NARROW ? quick_narrow(shared.piece, rules, format, floor, seen, stretch.first + i, y, v)
                 : quick(shared, rules, floor, seen, stretch.first + i, y, v)) {
        continue;
      }
    }
#pragma unroll 1
    for (u32 k = i; k < min(stretch.count, i + N * THREADS); k += THREADS) {
      double v[1];
      values<FORM>(shared.piece, tables, upper, stretch.first + k, v);
      judge(shared, rules, format, floor, sink, seen, stretch.first + k, outputs[k], v[0]);
    }
  }
}

// The same for a pointwise piece.
__device__ __forceinline__ void walk_program(Shared& shared, const Stretch& stretch, const u32* outputs, const Rules rules,
                                             double floor, const Sink& sink, Seen& seen) {
  const Encoding format = encoding(rules.dtypes.output);
#pragma unroll 1
  for (u32 i = threadIdx.x; i < stretch.count; i += THREADS) {
    const u32 output = __ldcs(outputs + i);
    const Disc disc = by_program(shared.piece, stretch.first + i);
    judge(shared, rules, format, floor, sink, seen, stretch.first + i, output, disc.v, disc.radius);
  }
}

// This file is compiled four times. With USUAL, all rules but `flush` are the default ones, and only with NARROW are
// the outputs not floats. With POINTWISE it takes the blocks of pointwise pieces, and else all others.
extern "C" __global__ void __launch_bounds__(THREADS, 3)
    ulpmap_screen(Stretch* stretches, BlockOrder* orders, u32* outputs, Piece* pieces, double* tables, Rules rules,
                  Sink sink, BlockResult* results) {
  if (USUAL) rules = {ROUNDING_NEAREST, METRIC_ULP, AGAINST_EXACT, {}, false, rules.flush, false, false};
  if (!NARROW) rules.dtypes = {}, rules.saturates = false;
  __shared__ Shared shared;
  const Stretch stretch = stretches[blockIdx.x];
  const BlockOrder block = orders[blockIdx.x];
  const Piece& piece = pieces[block.piece];
  if ((piece.form == FORM_POINTWISE) != POINTWISE) return;
  sink.block += blockIdx.x;
  for (u32 word = threadIdx.x; word < offsetof(Shared, upper) / 4; word += THREADS) {
    ((u32*)&shared)[word] = word < sizeof(Piece) / 4 ? ((const u32*)&piece)[word] : 0;
  }
  if (piece.form >= FORM_WAVE) shared.upper[threadIdx.x] = upper_turn(piece, tables, (stretch.first & ~0xffffu) | threadIdx.x << 8);
  __syncthreads();

  // The common forms have loops of their own, which need fewer registers for each output.
  Seen seen;
  outputs += stretch.offset;
#define WALK(form, n) walk<form, n>(shared, stretch, outputs, tables, rules, block.floor, sink, seen)
  if (POINTWISE) walk_program(shared, stretch, outputs, rules, block.floor, sink, seen);
  else if ((USUAL || NARROW) && piece.form == FORM_POLYNOMIAL) WALK(FORM_POLYNOMIAL, 8);
  else if (USUAL && piece.form == FORM_QUOTIENT) WALK(FORM_QUOTIENT, 8);
  else if (USUAL && is_circle(piece)) WALK(FORM_CIRCLE, 8);
  else WALK(FORM_ANY, 4);

  // As integers, one more than the bits of a bound: zero means none, and a negative lower bound counts as zero.
  const auto key = [](double bound) { return bound < 0 ? 0 : __double_as_longlong(fabs(bound)) + 1; };
  const long long lo = warp_max(key(seen.lo)), hi = warp_max(key(seen.hi));
  const u64 worst = warp_max(seen.worst_steps ? (u64)seen.worst_steps << 32 | ~seen.worst_input : 0);
  atomicAdd(&shared.counts[1][threadIdx.x % 32], 2 * seen.sum - seen.squares);
  atomicAdd(&shared.counts[2][threadIdx.x % 32], (seen.squares - seen.sum) / 2);
  if (threadIdx.x % 32 == 0) atomicMax(&shared.lo, lo), atomicMax(&shared.hi, hi), atomicMax(&shared.worst_steps, worst);
  __syncthreads();

  BlockResult& result = results[blockIdx.x];
  if (const u32 row = threadIdx.x; row < BUCKETS + MISMATCHES) {
    u32 count = 0;
    for (u32 lane = 0; lane < 32; ++lane) count += shared.counts[row][(lane + row) % 32];
    if (count) atomicAdd(row < BUCKETS ? &sink.totals->histogram[row] : &sink.totals->mismatches[row - BUCKETS], count);
    if (count && row >= BUCKETS) atomicMax(&sink.totals->first_mismatch[row - BUCKETS], shared.first_mismatch[row - BUCKETS]);
    if (count && row <= BUCKETS + MISMATCH_NAN) atomicAdd(&result.misrounded, count);
  } else if (row == THREADS - 1) {
    atomicMax(&sink.totals->worst_steps, shared.worst_steps);
    result.lo = __longlong_as_double(max(shared.lo, 1ll) - 1);
    result.hi = shared.hi ? __longlong_as_double(shared.hi - 1) : -1;
    result.flagged = shared.flagged;
  }
}

}  // namespace ulpmap
