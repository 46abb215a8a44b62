// v and the radius at each point: for the audit.
#include "piece.cuh"

namespace ulpmap {

extern "C" __global__ void ulpmap_evaluate(Piece* pieces, double* tables, AuditPoint* points, u32 count, Ball* balls) {
  const u32 i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= count) return;
  const Piece& piece = pieces[points[i].piece];
  double v[1];
  values<FORM_ANY>(piece, tables, [&](u32 input) { return upper_turn(piece, tables, input); }, points[i].input, v);
  balls[i] = {v[0], radius_at(piece, fabs(v[0]))};
}

}  // namespace ulpmap
