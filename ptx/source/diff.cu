// Which of two subjects' outputs is closer: the twin of src/diff/closer.rs and src/device/differences.rs, where the
// reasons are.
#include "piece.cuh"

namespace ulpmap {

// What a `Contrast` counts: the values of `Closer`, and three more. An input in doubt is left to MPFR.
enum Kind : u32 { FIRST = CLOSER_FIRST, SECOND = CLOSER_SECOND, NEITHER = CLOSER_NEITHER, DIFFERING, ONE_NAN, TWO_ZEROS, KINDS, IN_DOUBT = KINDS };
static_assert(sizeof(Contrast::counts) == KINDS * sizeof(u32), "");

__device__ inline double finite(float output, double limit) { return fmin(fmax((double)output, -limit), limit); }

__device__ inline Kind closer(const Piece& piece, Disc disc, float a, float b, double limit) {
  const double v = disc.v, radius = fabs(disc.radius);
  if (POINTWISE && isfinite(v) && isinf(radius)) return IN_DOUBT;
  if (isnan(a) || isnan(b)) return !isnan(v) && piece.accepts_nan ? NEITHER : isnan(a) == isnan(v) ? FIRST : SECOND;
  if (isnan(v) || a == b) return NEITHER;
  const double p = finite(a, limit), q = finite(b, limit), sum = __dadd_rn(p, q), middle = __dmul_rn(sum, 0.5);
  const bool is_exact = __dsub_rn(sum, p) == q && __dsub_rn(sum, q) == p;
  const bool is_boundary = is_exact && !(__double2loint(middle) << 4);
  const double magnitude = fabs(v), distance = __dsub_rn(v, middle);
  const bool is_decisive = piece.decisive || (POINTWISE && piece.form == FORM_POINTWISE && disc.radius <= 0);
  if (piece.form == FORM_TANGENT && radius > __dmul_rn(0.5, magnitude)) return IN_DOUBT;
  if (!(isinf(v) || (is_decisive && (is_boundary || magnitude >= 0x1p128)))) {
    const double doubt = __fma_rn(is_exact ? 0 : 0x1p-52, fabs(middle), radius);
    if (!(fabs(distance) > doubt)) return IN_DOUBT;
  }
  return distance == 0 ? NEITHER : (distance > 0) == (a > b) ? FIRST : SECOND;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    ulpmap_contrast(Stretch* stretches, u32* indices, u32* ours, u32* theirs, Piece* pieces, double* tables,
                    Dtype dtype, Doubts doubts, Contrast* contrasts) {
  __shared__ Contrast shared;
  if (threadIdx.x == 0) shared = {};
  __syncthreads();

  const Stretch stretch = stretches[blockIdx.x];
  const Piece& piece = pieces[indices[blockIdx.x]];
  const Encoding format = encoding(dtype);
  Contrast seen = {};
  for (u32 i = threadIdx.x; i < stretch.count; i += THREADS) {
    const u32 input = stretch.first + i, y = ours[stretch.offset + i], z = theirs[stretch.offset + i];
    if (canonical(y) == canonical(z)) continue;
    const float a = __uint_as_float(y), b = __uint_as_float(z);
    Kind kind = IN_DOUBT;
    if (piece.form != FORM_UNCOVERED) kind = closer(piece, disc_at(piece, tables, input), a, b, overflow(format));
    const bool one_nan = isnan(a) || isnan(b);
    const bool holds[KINDS] = {kind == FIRST, kind == SECOND, kind == NEITHER, true, one_nan, a == b};
#pragma unroll
    for (u32 k = 0; k < KINDS; ++k) {
      if (holds[k]) ++seen.counts[k], seen.first[k] = max(seen.first[k], ~input);
    }
    if (!one_nan) seen.widest = max(seen.widest, (u64)(steps_between(format, y, z) + 1) << 32 | ~input);
    if (kind == IN_DOUBT && !seen.lost) {
      const u64 slot = atomicAdd(doubts.count, 1);
      if (slot < doubts.capacity) doubts.calls[slot] = {input, doubts.block + blockIdx.x, {y, z}};
      else seen.lost = 1;
    }
  }

#pragma unroll
  for (u32 k = 0; k < KINDS; ++k) {
    if (seen.counts[k]) atomicAdd(&shared.counts[k], seen.counts[k]), atomicMax(&shared.first[k], seen.first[k]);
  }
  if (seen.widest) atomicMax(&shared.widest, seen.widest);
  if (seen.lost) shared.lost = 1;
  __syncthreads();
  if (threadIdx.x == 0) contrasts[blockIdx.x] = shared;
}

}  // namespace ulpmap
