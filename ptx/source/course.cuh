// The course of a block's outputs: the twin of `course` in src/device/host/survey.rs.
// A thread first counts the turns in its groups of outputs, and then returns to the few that hold a witness.
#pragma once

#include "piece.cuh"

namespace ulpmap {
namespace survey {

__device__ inline u32 order_of(u32 bits) { return bits ^ ((u32)((int)bits >> 31) | SIGN); }

// The outputs of a stretch. The first `numbers` are those of inputs that are no NaNs.
struct Outputs {
  const u32* bits;
  u32 first, count, numbers;

  __device__ float at(u32 i) const { return __uint_as_float(bits[i]); }
  // An output without a neighbour stands for it, and so neither rises nor falls.
  __device__ float after(u32 i) const { return at(i + 1 < numbers ? i + 1 : i); }
  __device__ bool is_negative() const { return first & SIGN; }
};

constexpr u32 NOWHERE = ~0u;

// What a thread knows of its groups so far. A group is named by the place of its first output.
struct Trail {
  // The least output and the greatest, and the first group with each. The two zeros are not told apart.
  float ends[2] = {INFINITY, -INFINITY};
  u32 end_groups[2] = {NOWHERE, NOWHERE};
  // How often the next bit pattern has a greater output, and a smaller one, and the group with the least input that does.
  u32 steps[2] = {}, step_groups[2] = {NOWHERE, NOWHERE};
};

// Adds the outputs `y` of a group, each of which is followed by its `next`. A thread's groups come in rising order.
template <int N>
__device__ __forceinline__ void glance(Trail& trail, bool is_negative, u32 group, const float (&y)[N], const float (&next)[N]) {
  // The counts are floats, since the GPU has twice as many units for those.
  float least = INFINITY, greatest = -INFINITY, steps[2] = {};
  EACH {
    least = fminf(least, y[j]), greatest = fmaxf(greatest, y[j]);
    steps[0] = __fadd_rn(steps[0], y[j] < next[j]), steps[1] = __fadd_rn(steps[1], y[j] > next[j]);
  }
  if (least < trail.ends[0]) trail.ends[0] = least, trail.end_groups[0] = group;
  if (greatest > trail.ends[1]) trail.ends[1] = greatest, trail.end_groups[1] = group;
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    if (steps[k] > 0 && (is_negative || !trail.steps[k])) trail.step_groups[k] = group;
    trail.steps[k] += __float2uint_rn(steps[k]);
  }
}

// A thread's share of the course, but for its ends.
struct Witnesses {
  u64 extremes[2] = {};
  u32 first_turns[2] = {}, outside = 0, first_outside = 0;
};

// Looks at the thread's outputs from place `from` to before `to`. Only `outside` changes if one is met twice.
__device__ inline void inspect(Witnesses& found, const Outputs outputs, u32 from, u32 to, const float (&allowed)[2]) {
  const bool is_negative = outputs.is_negative();
#pragma unroll 1
  for (u32 i = from; i < to; i += THREADS) {
    const float y = outputs.at(i), next = outputs.after(i);
    const u32 input = outputs.first + i, order = order_of(__float_as_uint(y)), keys[2] = {~order, order};
    const bool has_turned[2] = {is_negative ? next < y : y < next, is_negative ? next > y : y > next};
    if (y < allowed[0] || y > allowed[1]) ++found.outside, found.first_outside = max(found.first_outside, ~input);
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      if (!isnan(y)) found.extremes[k] = max(found.extremes[k], (u64)keys[k] << 32 | ~input);
      if (has_turned[k]) found.first_turns[k] = max(found.first_turns[k], ~order_of(input + is_negative));
    }
  }
}

// No group of the trail has more than `width` outputs.
__device__ inline Witnesses witnesses(const Trail& trail, const Outputs outputs, u32 width, const Question& question) {
  const float allowed[2] = {__uint_as_float(question.allowed[0]), __uint_as_float(question.allowed[1])};
  Witnesses found;
  // The trail does not lead to an end that is a zero or its first value, nor to the outputs that are not allowed.
  const bool is_led = trail.ends[0] != 0 && trail.ends[1] != 0 && trail.end_groups[0] != NOWHERE && trail.end_groups[1] != NOWHERE &&
                      trail.ends[0] >= allowed[0] && trail.ends[1] <= allowed[1];
  if (!is_led) {
    inspect(found, outputs, threadIdx.x, outputs.count, allowed);
    return found;
  }
  const u32 groups[] = {trail.end_groups[0], trail.end_groups[1], trail.step_groups[0], trail.step_groups[1]};
#pragma unroll
  for (const u32 group : groups) {
    if (group != NOWHERE) inspect(found, outputs, group, min(outputs.count, group + width * THREADS), allowed);
  }
  return found;
}

}  // namespace survey
}  // namespace ulpmap
