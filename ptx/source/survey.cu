// The survey: the twin of src/device/survey.rs and src/device/host/survey.rs, where the reasons are.
#include "course.cuh"
#include "estimate.cuh"

namespace ulpmap {
namespace survey {

constexpr double MISMATCHED = 0x1.fffffffffffffp1023;

// Turns the bits of a double into an integer in the order of the values, and back.
__device__ inline long long flipped(long long bits) { return bits ^ (bits >> 63 & ~(1ull << 63)); }

// A block's figures, each of which only grows. The lowest errors are negated.
struct Shared {
  Piece piece;
  Question question;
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

__device__ __forceinline__ void look(Shared& shared, const Rules rules, const Encoding& format, const Question& question, const Sink& sink,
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
  const bool is_blurred = rules.metric == METRIC_ULP && __dmul_rn(radius, per_ulp) > fmax(MAX_BLUR, __dmul_rn(size, 0x1p-22));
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

// ---- The quick look.

// It takes errors of fewer ulps than this, so that the amounts of eight have a sum of 31 bits.
constexpr float QUICK_MOST = 63;
// Its errors are floats in this many ulps, so that no product with a power of two in f32's range overflows.
constexpr float QUICK_UNIT = 256;
// What a float may lose to underflow. No error in ulps does, since it is a multiple of the last place of v.
constexpr double UNDERFLOW = 0x1p-149;
// The relative error of those floats otherwise:
//
// | Source                                                  | Share             | In             |
// |---------------------------------------------------------|-------------------|----------------|
// | rounding y - v to f64, and to f32                       | 2^-24 (1 + 2^-28) | all three      |
// | rounding v to f32, and the product with its inverse     | 2^-23             | relative error |
// | that inverse, which is checked                          | 2^-21             | relative error |
// | dividing by v, which is at most 2^-13 ulp away from f   | 2^-36             | relative error |
//
// The sum is below 3/4 of this, which leaves room for the second-order terms and the roundings of the bounds.
constexpr double QUICK_ROUNDING = 0x1p-20;

// What a thread's quick looks found: bounds on the negated errors and on the errors, as in `Seen`, but unscaled and
// before any room is made. No radius is above `radius` ulps, and no |v| has a higher binade than `field`.
struct Quick {
  float bounds[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, radius = 0;
  u32 field = 0, above = 0, scored = 0;
  u64 total = 0;
  long long balance = 0;
};

// The quick look at N outputs under the usual rules, with the counts and the amounts of `look`. It takes them if none can
// be in doubt or listed, and every v is well inside the normal floats. Unless it returns true, it has changed nothing.
template <int N>
__device__ __forceinline__ bool quick(const Piece& piece, const Question& question, Quick& seen, const float (&y)[N], const double (&v)[N]) {
  static_assert(N <= 8, "the amounts must fit");
  const float threshold = __double2float_rn(__dmul_rn(question.least, 1 / QUICK_UNIT));
  u32 clearance = ~0u, lowest = ~0u, highest = 0, total = 0, balance = 0, within = 0;
  // `residue` sums the squares of the inverses' relative errors, and is NaN if an error is not finite.
  float bounds[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, nearest = INFINITY, residue = 0;
  EACH {
    const u32 field = __double2hiint(v[j]) & 0x7ff00000;
    lowest = min(lowest, field), highest = max(highest, field);
    // This is the distance of v from a float or a midpoint, in 2^-33 ulp.
    clearance = min(clearance, __sad(__double2loint(v[j]) * 16u, 0, 0));
    // The scalings are exact, so `difference` is that of `look`, in QUICK_UNIT ulps, and so is the amount with its sign.
    const double scale = __hiloint2double(((2 * 1023u + 23 - 8) << 20) - field, 0), place = __dmul_rn(v[j], scale);
    const double difference = __fma_rn(y[j], scale, -place);
    const int amount = __double2loint(__fma_rn(difference, QUICK_UNIT * 0x1p22, 0x1.8p52));
    total = __sad(amount, 0, total), balance += amount;

    const float error = __double2float_rn(difference), size = __double2float_rn(fabs(place));
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(size));
    const float miss = __fmaf_rn(error, 0, __fmaf_rn(size, inverse, -1)), excess = __fsub_rn(fabsf(error), threshold);
    residue = __fmaf_rn(miss, miss, residue);
    within += __float_as_uint(excess) >> 31, nearest = fminf(nearest, fabsf(excess));
    const float errors[3] = {error, __fmul_rn(error, __uint_as_float((field - ((1023u - 127) << 20)) * 8)), __fmul_rn(error, inverse)};
#pragma unroll
    for (int k = 0; k < 6; ++k) bounds[k] = fmaxf(bounds[k], k < 3 ? -errors[k] : errors[k - 3]);
  }
  // Each |v| is below 2^24 of its ulps, and below twice `high`.
  const double high = __hiloint2double(highest, 0), per_ulp = __hiloint2double(((2 * 1023u + 23) << 20) - lowest, 0);
  const double relative = __fma_rn(__dmul_rn(2, high), piece.radius[2], piece.radius[1]);
  const double radius = __dmul_rn(ROOM, __fma_rn(piece.radius[0], per_ulp, __dmul_rn(relative, 0x1p24)));
  const double most = __dmul_rn(fmaxf(bounds[0], bounds[3]), QUICK_UNIT);
  // No error is further than `margin` from its float, and no bound on the threshold further than `spread` from its float.
  const double margin = __fma_rn(most, QUICK_ROUNDING, radius), width = __dsub_rn(question.most, question.least);
  const double spread = __fma_rn(fabs(question.least), QUICK_ROUNDING, __dadd_rn(width, QUICK_UNIT * UNDERFLOW));
  const bool is_ordinary = (lowest >= (1023u - 125) << 20) & (highest < (1023u + 127) << 20) & (most < QUICK_MOST) & (residue < 0x1p-42f);
  const bool is_clear = (radius <= QUICK_MAX_RADIUS) & (piece.decisive | (radius == 0) | (clearance > __dmul_rn(__dadd_rn(radius, LAST_PLACE), 0x1p33)));
  const bool is_decided = __dmul_rn(nearest, QUICK_UNIT / ROOM) > __dadd_rn(margin, spread);
  const bool is_unlisted = ((within == N) & !question.lists_any) | (__dadd_rn(most, margin) <= question.floor);
  if (!(is_ordinary & is_clear & is_decided & is_unlisted)) return false;
#pragma unroll
  for (int k = 0; k < 6; ++k) seen.bounds[k] = fmaxf(seen.bounds[k], bounds[k]);
  seen.radius = fmaxf(seen.radius, __double2float_ru(radius)), seen.field = max(seen.field, highest);
  seen.scored += N, seen.above += N - within, seen.total += total, seen.balance += (int)balance;
  return true;
}

// Adds the quick looks to the others, with room for their radii and their roundings.
__device__ inline void widen(Shared& shared, Seen& seen, const Quick& quick) {
  if (!quick.scored) return;
  const double scales[3] = {QUICK_UNIT, QUICK_UNIT * 0x1p-23, 1};
  const double radii[3] = {quick.radius, radius_at(shared.piece, __hiloint2double(quick.field + (1 << 20), 0)), __dmul_rn(quick.radius, 0x1p-23)};
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    const double bound = __dadd_ru(__fma_ru(fabsf(quick.bounds[k]), QUICK_ROUNDING, quick.bounds[k]), UNDERFLOW);
    seen.bounds[k] = fmax(seen.bounds[k], __fma_ru(bound, scales[k % 3], radii[k % 3]));
  }
  seen.scored += quick.scored, seen.above += quick.above;
  if (seen.group) flush(shared, seen), seen.group = 0;
  seen.sums[0] += (quick.total + quick.balance) / 2, seen.sums[1] += (quick.total - quick.balance) / 2;
}

// ---- One block.

// A thread's share of a block, in groups of N outputs.
template <Form FORM, int N>
__device__ __forceinline__ void walk(Shared& shared, const Outputs outputs, const double* tables, const Rules rules, const Sink& sink,
                                     u32* flagged, Seen& seen, Quick& quickly, Trail& trail) {
  const auto upper = [&](u32 input) { return shared.upper[input >> 8 & 255]; };
  const Encoding format = encoding(rules.dtypes.output);
#pragma unroll 1
  for (u32 i = threadIdx.x; i < outputs.count; i += N * THREADS) {
    const u32 last = i + (N - 1) * THREADS;
    const bool is_whole = N > 1 && last < outputs.numbers;
    if (is_whole) {
      float y[N], next[N];
      EACH y[j] = outputs.at(i + j * THREADS), next[j] = j < N - 1 ? outputs.at(i + j * THREADS + 1) : outputs.after(last);
      double v[N];
      const bool has_values = FORM != FORM_ANY || shared.piece.form != FORM_UNCOVERED;
      if (has_values) values<FORM>(shared.piece, tables, upper, outputs.first + i, v);
      glance(trail, outputs.is_negative(), i, y, next);
      if (has_values && quick(shared.piece, shared.question, quickly, y, v)) continue;
    }
#pragma unroll 1
    for (u32 k = i; k < min(outputs.count, last + 1); k += THREADS) {
      double v[1], radius = 0;
      if (POINTWISE) {
        const Disc disc = by_program(shared.piece, outputs.first + k);
        v[0] = disc.v, radius = disc.radius;
      } else {
        values<FORM>(shared.piece, tables, upper, outputs.first + k, v);
      }
      if (!is_whole) glance<1>(trail, outputs.is_negative(), k, {outputs.at(k)}, {outputs.after(k)});
      look(shared, rules, format, shared.question, sink, flagged, seen, outputs.first + k, outputs.bits[k], v[0], radius);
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

// Adds a thread's share of the course. By value, negative inputs come in reverse.
__device__ inline void follow(Shared& shared, const Trail& trail, const Outputs outputs, u32 width) {
  const Witnesses found = witnesses(trail, outputs, width, shared.question);
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    raise(&shared.extremes[k], found.extremes[k]);
    raise(&shared.first_turns[k], found.first_turns[k]);
    add(&shared.turns[k], outputs.is_negative() ? trail.steps[1 - k] : trail.steps[k]);
  }
  add(&shared.outside, found.outside), raise(&shared.first_outside, found.first_outside);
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
  if (threadIdx.x == 0) shared.question = order.question;
  __syncthreads();

  const u32 size = stretch.first & ~SIGN, numbers = size > INF_BITS ? 0 : min(stretch.count, INF_BITS + 1 - size);
  const Outputs all = {outputs, stretch.first, stretch.count, numbers};
  // Only the usual rules have a quick look, and so groups. The common forms have loops of their own, as in the screen.
  constexpr int WIDTH = USUAL ? 8 : 1;
  Seen seen;
  Quick quickly;
  Trail trail;
#define WALK(form, n) walk<form, n>(shared, all, tables, rules, sink, &result.flagged, seen, quickly, trail)
  if (USUAL && piece.form == FORM_POLYNOMIAL) WALK(FORM_POLYNOMIAL, WIDTH);
  else if (USUAL && is_circle(piece)) WALK(FORM_CIRCLE, WIDTH);
  else WALK(FORM_ANY, USUAL ? 4 : 1);
  widen(shared, seen, quickly);
  flush(shared, seen);
  for (int k = 0; k < 6; ++k) raise(&shared.bounds[k], flipped(__double_as_longlong(seen.bounds[k])));
  add(&shared.scored, seen.scored), add(&shared.above, seen.above);
  follow(shared, trail, all, WIDTH);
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
