// v and the radius at each point, which is an input and the index of its piece: for the audit.
#include "piece.cuh"

using namespace ulpmap;

extern "C" __global__ void evaluate(const Piece* pieces, const double* tables, const uint2* points, u32 count, double2* out) {
  const u32 i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= count) return;
  const Piece& piece = pieces[points[i].y];
  double v[1];
  values<ANY>(piece, tables, [&](u32 input) { return upper_turn(piece, tables, input); }, points[i].x, v);
  out[i] = {v[0], radius_at(piece, fabs(v[0]))};
}
