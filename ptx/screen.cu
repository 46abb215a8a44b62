// The screen: the twin of src/enclosure/glance.rs and src/device/host/quick.rs, where the
// reasons are. Every f64 operation names its rounding, so that no compiler contracts or reorders it.
#include <cstddef>

#include "piece.cuh"

using namespace ulpmap;

enum Rounding : u32 { NEAREST, UP, DOWN, ZERO };
enum Metric : u32 { ULP, ABS, REL, STEPS, INF_STEPS };
enum Mismatch : u32 { NAN_MISMATCH, INF_MISMATCH, ZERO_SIGN_MISMATCH, MISMATCHES };

constexpr u32 BUCKETS = 34;

// These layouts are those of src/device/cuda/abi.rs.
struct Rules { Rounding rounding; u32 flush; Metric metric; };
struct Block { u32 piece; double floor; };
struct Findings { double lo, hi; u32 misrounded, calls; };
struct Call { u32 input, output, block, close; double lo, hi; };
// All start at zero. `first_mismatch` holds the complement of an input.
struct Totals { u64 calls, worst_steps, histogram[BUCKETS], mismatches[MISMATCHES]; u32 first_mismatch[MISMATCHES]; };
static_assert(sizeof(Totals) == 328, "the Rust side asserts the same size");

// ---- One output.

// The bits of a magnitude rounded to float, for a number with this sign bit.
__device__ inline u32 narrow(double magnitude, u32 sign, Rounding rounding) {
  if (rounding == NEAREST) return __float_as_uint(__double2float_rn(magnitude));
  const bool outward = rounding == (sign ? DOWN : UP);
  return __float_as_uint(outward ? __double2float_ru(magnitude) : __double2float_rz(magnitude));
}

// What a thread has seen. Rarer counts are kept for the block, in `Shared`.
struct Seen {
  double lo = -1, hi = -1;
  u32 sum = 0, squares = 0;  // of the steps up to 2, which gives the count of each
  u32 worst_steps = 0, worst_input = 0;  // worst_steps is one too large, so that zero means none
};

struct Shared {
  Piece piece;
  u32 counts[BUCKETS + MISMATCHES][32];  // a column for each lane, so that no warp conflicts with itself
  u32 first_mismatch[MISMATCHES], calls;
  u64 worst_steps;
  long long lo, hi;
  double2 upper[TURNS];  // by the middle byte: the inputs of a block share their high one
};

struct Sink {
  Totals* totals;
  Call* calls;
  u32 capacity, block;

  // Calls that do not fit are still counted, and the host asks again for fewer blocks.
  __device__ void emit(Shared& shared, u32 input, u32 output, bool close, double lo, double hi) const {
    atomicAdd(&shared.calls, 1);
    if (*(volatile u64*)&totals->calls > capacity) return;
    const u64 slot = atomicAdd(&totals->calls, 1);
    if (slot < capacity) calls[slot] = {input, output, block, close, lo, hi};
  }
};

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
    rounded[j] = rules.rounding == NEAREST ? bits : truncated + (rest && rules.rounding == (bits & SIGN ? DOWN : UP));
    const u32 steps = __usad(y[j], rounded[j], 0);
    most = max(most, steps), sum += steps, squares += steps * steps;
  }
  const double inverse_low = __hiloint2double(((1023u + 127) << 20) - (((__float_as_uint(lowest) - 1) & INF_BITS) >> 3), 0);
  const double relative = __fma_rn(4, __dmul_rn(high, piece.radius[2]), __dmul_rn(2, piece.radius[1]));
  const double radius = __dmul_rn(__fma_rn(piece.radius[0], inverse_low, relative), 1.01 * 0x1p23);
  const double lo = __fma_rn(error, 0x1p23 - 1.01, -radius), hi = __fma_rn(error, 0x1p23 + 1.01, radius);
  if (!((lowest > 0x1p-125f) & (high < 0x1p127f) & (!rules.flush | (error < 1)) & (radius <= 0x1p-13) &
        (clearance > __dmul_rn(radius, piece.decisive ? 0 : 0x1p33)) & (hi < floor))) {
    return false;
  }
  if (lo > seen.lo) seen.lo = lo;
  if (hi > seen.hi) seen.hi = hi;
  if (most <= 2) seen.sum += sum, seen.squares += squares;
  if (most > 2 || most >= seen.worst_steps) EACH {
    const u32 steps = steps_between(y[j], rounded[j]);
    if (most > 2) count(shared, seen, steps);
    note_steps(seen, steps, first + j * THREADS);
  }
  return true;
}

// Any output, and any v.
__device__ __forceinline__ void glance(Shared& shared, const Rules rules, double floor, const Sink& sink, Seen& seen,
                                       u32 input, u32 output, double v) {
  const Piece& piece = shared.piece;
  const double magnitude = fabs(v), radius = radius_at(piece, magnitude);
  const u32 sign = __double2hiint(v) & SIGN, exponent = __double2hiint(v) & 0x7ff00000;
  const double doubt = !piece.decisive && exponent != 0x7ff00000 ? radius : 0;
  const double least = __dsub_rn(magnitude, doubt), greatest = __dadd_rn(magnitude, doubt);
  const u32 size = narrow(greatest, sign, rules.rounding);
  if (piece.form == UNCOVERED || size != narrow(least, sign, rules.rounding) ||
      (u32)(__double2hiint(least) ^ __double2hiint(greatest)) >> 20) {
    return sink.emit(shared, input, output, true, 0, 0);
  }

  u32 y = output, r = size | sign;
  bool finite = true, inf_mismatch = false;
  const u32 lane = threadIdx.x % 32;
  // Zeros, infinities, NaNs and overflows are rare where a block is screened at all.
  if ((y & ~SIGN) - 1 >= INF_BITS - 1 || (size & ~SIGN) >= INF_BITS - 1) {
    if (rules.flush && !(y & ~SIGN) && size - 1 < INF_BITS - 1) y = sign | min(size, MIN_NORMAL - 1);
    const bool y_nan = (y & ~SIGN) > INF_BITS, r_nan = (size & ~SIGN) > INF_BITS || (y_nan && piece.accepts_nan);
    finite = (y & ~SIGN) < INF_BITS && size < INF_BITS;
    inf_mismatch = !y_nan && !r_nan && !finite && y != r;
    const u32 kind = y_nan != r_nan ? NAN_MISMATCH : inf_mismatch ? INF_MISMATCH
                   : !y_nan && (y ^ r) == SIGN && !size ? ZERO_SIGN_MISMATCH : MISMATCHES;
    if (kind != MISMATCHES) {
      atomicAdd(&shared.counts[BUCKETS + kind][lane], 1);
      if (~input > shared.first_mismatch[kind]) atomicMax(&shared.first_mismatch[kind], ~input);
    }
    if (y_nan || r_nan) return;
    finite &= magnitude < 0x1p128;
  }

  const u32 steps = steps_between(y, r);
  count(shared, seen, steps);
  note_steps(seen, steps, input);

  double lo = steps, hi = steps;
  if (rules.metric < STEPS) {
    if (!finite || (rules.metric == REL && magnitude < 0x1p-126)) return;
    const double distance = fabs(__dsub_rn(__uint_as_float(y), v));
    double lo_scale = 1, hi_scale = 1;
    if (rules.metric == ULP) lo_scale = hi_scale = __hiloint2double(((2 * 1023u + 23) << 20) - max(exponent, (1023u - 126) << 20), 0);
    if (rules.metric == REL) lo_scale = __drcp_rn(__dadd_rn(magnitude, radius)), hi_scale = __drcp_rn(__dsub_rn(magnitude, radius));
    lo = __dmul_rn(__dsub_rn(distance, radius), lo_scale);
    hi = __dmul_rn(__dadd_rn(distance, radius), hi_scale);
  } else if (rules.metric == INF_STEPS && !inf_mismatch && magnitude < 0x1p128) {
    return;
  }
  if (lo > seen.lo) seen.lo = lo;
  if (hi > seen.hi) seen.hi = hi;
  if (hi >= floor) sink.emit(shared, input, output, false, lo, hi);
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
  for (u32 i = threadIdx.x; i < stretch.count; i += N * THREADS) {
    if (i + (N - 1) * THREADS < stretch.count && (FORM != ANY || shared.piece.form != UNCOVERED)) {
      u32 y[N];
      double v[N];
      EACH y[j] = __ldcs(outputs + i + j * THREADS);
      values<FORM>(shared.piece, tables, upper, stretch.first + i, v);
      if (rules.metric != ULP) {
        EACH glance(shared, rules, floor, sink, seen, stretch.first + i + j * THREADS, y[j], v[j]);
        continue;
      }
      if (quick(shared, rules, floor, seen, stretch.first + i, y, v)) continue;
    }
#pragma unroll 1
    for (u32 k = i; k < min(stretch.count, i + N * THREADS); k += THREADS) {
      double v[1];
      values<FORM>(shared.piece, tables, upper, stretch.first + k, v);
      glance(shared, rules, floor, sink, seen, stretch.first + k, outputs[k], v[0]);
    }
  }
}

// This file is compiled twice: with USUAL true, the usual rounding and metric are constants.
extern "C" __global__ void __launch_bounds__(THREADS, 3)
    screen(const Stretch* stretches, const Block* blocks, const u32* outputs, const Piece* pieces, const double* tables,
           Rules rules, Sink sink, Findings* findings) {
  if (USUAL) rules.rounding = NEAREST, rules.metric = ULP;
  __shared__ Shared shared;
  const Stretch stretch = stretches[blockIdx.x];
  const Block block = blocks[blockIdx.x];
  const Piece& piece = pieces[block.piece];
  sink.block += blockIdx.x;
  for (u32 word = threadIdx.x; word < offsetof(Shared, upper) / 4; word += THREADS) {
    ((u32*)&shared)[word] = word < sizeof(Piece) / 4 ? ((const u32*)&piece)[word] : 0;
  }
  if (piece.form >= WAVE) shared.upper[threadIdx.x] = upper_turn(piece, tables, (stretch.first & ~0xffffu) | threadIdx.x << 8);
  __syncthreads();

  // The common forms have loops of their own, which need fewer registers for each output.
  Seen seen;
  outputs += stretch.offset;
#define WALK(form, n) walk<form, n>(shared, stretch, outputs, tables, rules, block.floor, sink, seen)
  if (USUAL && piece.form == POLYNOMIAL) WALK(POLYNOMIAL, 8);
  else if (USUAL && piece.form == QUOTIENT) WALK(QUOTIENT, 8);
  else if (USUAL && piece.form == WAVE && piece.terms[0] + piece.terms[1] + piece.terms[2] == 3) WALK(CIRCLE, 8);
  else WALK(ANY, 4);

  // As integers, one more than the bits of a bound: zero means none, and a negative lower bound counts as zero.
  const auto key = [](double bound) { return bound < 0 ? 0 : __double_as_longlong(fabs(bound)) + 1; };
  const long long lo = warp_max(key(seen.lo)), hi = warp_max(key(seen.hi));
  const u64 worst = warp_max(seen.worst_steps ? (u64)seen.worst_steps << 32 | ~seen.worst_input : 0);
  atomicAdd(&shared.counts[1][threadIdx.x % 32], 2 * seen.sum - seen.squares);
  atomicAdd(&shared.counts[2][threadIdx.x % 32], (seen.squares - seen.sum) / 2);
  if (threadIdx.x % 32 == 0) atomicMax(&shared.lo, lo), atomicMax(&shared.hi, hi), atomicMax(&shared.worst_steps, worst);
  __syncthreads();

  Findings& own = findings[blockIdx.x];
  if (const u32 row = threadIdx.x; row < BUCKETS + MISMATCHES) {
    u32 count = 0;
    for (u32 lane = 0; lane < 32; ++lane) count += shared.counts[row][(lane + row) % 32];
    if (count) atomicAdd(row < BUCKETS ? &sink.totals->histogram[row] : &sink.totals->mismatches[row - BUCKETS], count);
    if (count && row >= BUCKETS) atomicMax(&sink.totals->first_mismatch[row - BUCKETS], shared.first_mismatch[row - BUCKETS]);
    if (count && row <= BUCKETS + NAN_MISMATCH) atomicAdd(&own.misrounded, count);
  } else if (row == THREADS - 1) {
    atomicMax(&sink.totals->worst_steps, shared.worst_steps);
    own.lo = __longlong_as_double(max(shared.lo, 1ll) - 1);
    own.hi = shared.hi ? __longlong_as_double(shared.hi - 1) : -1;
    own.calls = shared.calls;
  }
}
