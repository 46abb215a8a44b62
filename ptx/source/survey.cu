// The survey: the twin of src/device/survey.rs and src/device/host/survey.rs, where the reasons are.
#include "estimate.cuh"

namespace ulpmap {
namespace survey {

constexpr double MISMATCHED = 0x1.fffffffffffffp1023;

__device__ inline u32 order_of(u32 bits) { return bits ^ ((u32)((int)bits >> 31) | SIGN); }

// Turns the bits of a double into an integer in the order of the values, and back.
__device__ inline long long flipped(long long bits) { return bits ^ (bits >> 63 & ~(1ull << 63)); }

// A block's figures, each of which only grows. The lowest errors are negated.
struct Shared {
  Piece piece;
  u64 sums[SUMS], extremes[2];
  long long bounds[6];
  u32 scored, above, turns[2], first_turns[2], outside, first_outside;
  double2 upper[TURNS];
};

// A thread's. It adds to the two sums of one `group` of binades at a time.
struct Seen {
  double bounds[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
  u64 sums[2] = {};
  u32 group = 0, scored = 0, above = 0;
};

__device__ inline void flush(Shared& shared, Seen& seen) {
  for (int sign = 0; sign < 2; ++sign) {
    if (seen.sums[sign]) atomicAdd(&shared.sums[2 * seen.group + sign], seen.sums[sign]);
    seen.sums[sign] = 0;
  }
}

__device__ inline void flag(const Sink& sink, u32* flagged, u32 input, u32 output, bool is_in_doubt, double lo, double hi) {
  atomicAdd(flagged, 1);
  if (*(volatile u64*)&sink.totals->flagged > sink.capacity) return;
  const u64 slot = atomicAdd(&sink.totals->flagged, 1);
  if (slot < sink.capacity) sink.flags[slot] = {input, output, sink.block, is_in_doubt, lo, hi};
}

__device__ __forceinline__ void look(Shared& shared, const Rules rules, const Encoding& format, const Question question, const Sink& sink,
                                     u32* flagged, Seen& seen, u32 input, u32 output, double v, double given) {
  const Estimate found = estimate(shared.piece, rules, format, output, v, given);
  if (found.is_close) return flag(sink, flagged, input, output, true, 0, 0);
  if (found.mismatch == MISMATCH_NAN || found.mismatch == MISMATCH_INFINITY) {
    if (MISMATCHED > question.floor) flag(sink, flagged, input, output, false, MISMATCHED, MISMATCHED);
  }
  if (!found.is_scored) return;
  const double magnitude = fabs(v), radius = found.radius, slack = rules.metric < METRIC_STEPS ? 0x1p-50 : 0;
  const double lo = __dmul_rn(found.lo, 1 - slack), hi = __dmul_rn(found.hi, 1 + slack);
  const double difference = __dsub_rn(__uint_as_float(found.output), v), per_ulp = ulps_per_unit(format, magnitude);
  const double size = __dmul_rn(fabs(difference), per_ulp);

  const bool is_told_by_v = question.is_on_grid && (radius == 0 || found.is_decisive);
  const bool is_above = lo > question.most || (is_told_by_v && size > question.most);
  const bool is_within = hi <= question.least || (is_told_by_v && (size < question.least || difference == 0)) ||
                         (question.spares_right && !found.steps);
  const bool is_blurred = rules.metric == METRIC_ULP && __dmul_rn(radius, per_ulp) > fmax(0x1p-12, __dmul_rn(size, 0x1p-22));
  if (is_blurred || !(is_above || is_within)) return flag(sink, flagged, input, output, true, 0, 0);
  if ((is_above || question.lists_any) && hi > question.floor) flag(sink, flagged, input, output, false, lo, hi);
  ++seen.scored, seen.above += is_above;
  if (rules.metric != METRIC_ULP) return;

  const u32 group = max((__double2hiint(size) >> 20) - 1023, 0) / 8;
  if (group != seen.group) flush(shared, seen), seen.group = group;
  const u32 amount = __double2loint(__fma_rn(size, __hiloint2double((1023 + 22 - 8 * group) << 20, 0), 0x1p52));
  seen.sums[0] += difference < 0 ? 0 : amount, seen.sums[1] += difference < 0 ? amount : 0;

  const double relative = magnitude >= widened(format.min_normal) ? __drcp_rn(__dsub_rn(magnitude, radius)) : 0;
  const double ends[2] = {__dsub_rn(radius, difference), __dadd_rn(difference, radius)}, scales[3] = {per_ulp, 1, relative};
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    const double bound = __dmul_rn(ends[k / 3], scales[k % 3]);
    if (bound > seen.bounds[k]) seen.bounds[k] = bound;
  }
}

// A thread's share of the errors, N at a time.
template <Form FORM, int N>
__device__ __forceinline__ void walk(Shared& shared, const Stretch stretch, const u32* outputs, const double* tables, const Rules rules,
                                     const Question question, const Sink& sink, u32* flagged, Seen& seen) {
  const auto upper = [&](u32 input) { return shared.upper[input >> 8 & 255]; };
  const Encoding format = encoding(rules.dtypes.output);
#pragma unroll 1
  for (u32 i = threadIdx.x; i < stretch.count; i += N * THREADS) {
    double v[N], radius = 0;
    if (POINTWISE) {
      const Disc disc = by_program(shared.piece, stretch.first + i);
      v[0] = disc.v, radius = disc.radius;
    } else {
      values<FORM>(shared.piece, tables, upper, stretch.first + i, v);
    }
    EACH if (const u32 k = i + j * THREADS; k < stretch.count) {
      look(shared, rules, format, question, sink, flagged, seen, stretch.first + k, outputs[k], v[j], radius);
    }
  }
}

template <class T> __device__ inline void raise(T* most, T value) {
  for (int lanes = 16; lanes; lanes /= 2) value = max(value, __shfl_down_sync(~0u, value, lanes));
  if (threadIdx.x % 32 == 0) atomicMax(most, value);
}

template <class T> __device__ inline void add(T* sum, T value) {
  for (int lanes = 16; lanes; lanes /= 2) value += __shfl_down_sync(~0u, value, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, value);
}

// A thread's share of the course. The first `numbers` inputs are no NaNs.
__device__ inline void follow(Shared& shared, const Stretch stretch, const u32* outputs, u32 numbers, const Question question) {
  u32 best[2] = {}, places[2] = {}, turns[2] = {}, first_turns[2] = {}, outside = 0, first_outside = 0;
  const bool is_negative = stretch.first & SIGN;
#pragma unroll 4
  for (u32 i = threadIdx.x; i < stretch.count; i += THREADS) {
    const float y = __uint_as_float(outputs[i]), next = i + 1 < numbers ? __uint_as_float(outputs[i + 1]) : y;
    const u32 order = order_of(__float_as_uint(y)), keys[2] = {~order, order}, from = ~order_of(stretch.first + i + is_negative);
    const bool has_turned[2] = {is_negative ? next < y : y < next, is_negative ? next > y : y > next};
    if (y < __uint_as_float(question.allowed[0]) || y > __uint_as_float(question.allowed[1])) {
      ++outside, first_outside = max(first_outside, ~(stretch.first + i));
    }
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      if (!isnan(y) && keys[k] > best[k]) best[k] = keys[k], places[k] = ~(stretch.first + i);
      if (has_turned[k]) ++turns[k], first_turns[k] = max(first_turns[k], from);
    }
  }
  for (int k = 0; k < 2; ++k) {
    raise(&shared.extremes[k], (u64)best[k] << 32 | places[k]);
    raise(&shared.first_turns[k], first_turns[k]);
    add(&shared.turns[k], turns[k]);
  }
  add(&shared.outside, outside), raise(&shared.first_outside, first_outside);
}

}  // namespace survey

// With POINTWISE it takes the blocks of pointwise pieces, and else all others. USUAL is as in screen.cu.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ulpmap_survey(Stretch* stretches, SurveyOrder* orders, u32* outputs, Piece* pieces, double* tables, Rules rules, Sink sink,
                  u64* sums, SurveyResult* results) {
  using namespace survey;
  if (USUAL) rules = {ROUNDING_NEAREST, METRIC_ULP, AGAINST_EXACT, {}, false, rules.flush, false, false};
  __shared__ Shared shared;
  const Stretch stretch = stretches[blockIdx.x];
  const SurveyOrder order = orders[blockIdx.x];
  const Piece& piece = pieces[order.piece];
  if ((piece.form == FORM_POINTWISE) != POINTWISE) return;
  SurveyResult& result = results[blockIdx.x];
  sink.block += blockIdx.x, outputs += stretch.offset;
  for (u32 word = threadIdx.x; word < offsetof(Shared, upper) / 4; word += THREADS) {
    ((u32*)&shared)[word] = word < sizeof(Piece) / 4 ? ((const u32*)&piece)[word] : 0;
  }
  if (!POINTWISE && piece.form >= FORM_WAVE) shared.upper[threadIdx.x] = upper_turn(piece, tables, (stretch.first & ~0xffffu) | threadIdx.x << 8);
  __syncthreads();
  if (threadIdx.x < 6) shared.bounds[threadIdx.x] = flipped(__double_as_longlong(-INFINITY));
  __syncthreads();

  Seen seen;
#define WALK(form, n) walk<form, n>(shared, stretch, outputs, tables, rules, order.question, sink, &result.flagged, seen)
  if (USUAL && piece.form == FORM_POLYNOMIAL) WALK(FORM_POLYNOMIAL, 4);
  else WALK(FORM_ANY, 1);
  flush(shared, seen);
  for (int k = 0; k < 6; ++k) raise(&shared.bounds[k], flipped(__double_as_longlong(seen.bounds[k])));
  add(&shared.scored, seen.scored), add(&shared.above, seen.above);
  const u32 size = stretch.first & ~SIGN, numbers = size > INF_BITS ? 0 : min(stretch.count, INF_BITS + 1 - size);
  follow(shared, stretch, outputs, numbers, order.question);
  __syncthreads();

  if (threadIdx.x < SUMS && shared.sums[threadIdx.x]) atomicAdd(&sums[threadIdx.x], shared.sums[threadIdx.x]);
  if (threadIdx.x) return;
  for (int k = 0; k < 3; ++k) {
    result.relief.lowest[k] = -__longlong_as_double(flipped(shared.bounds[k]));
    result.relief.highest[k] = __longlong_as_double(flipped(shared.bounds[3 + k]));
  }
  result.relief.scored = shared.scored, result.relief.above = shared.above;
  Course& course = result.course;
  for (int k = 0; k < 2; ++k) {
    course.extremes[k] = shared.extremes[k], course.turns[k] = shared.turns[k], course.first_turns[k] = shared.first_turns[k];
  }
  course.outside = shared.outside, course.first_outside = shared.first_outside;
  if (!numbers) return;
  const u32 low = stretch.first & SIGN ? numbers - 1 : 0, high = numbers - 1 - low;
  course.from = order_of(stretch.first + low), course.to = order_of(stretch.first + high);
  course.ends[0] = outputs[low], course.ends[1] = outputs[high];
}

}  // namespace ulpmap
