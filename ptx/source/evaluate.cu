// v and the radius at each point: for the audit.
#include "piece.cuh"

namespace ulpmap {

extern "C" __global__ void ulpmap_evaluate(Piece* pieces, double* tables, AuditPoint* points, u32 count, Disc* discs) {
  const u32 i = blockIdx.x * THREADS + threadIdx.x;
  if (i < count) discs[i] = disc_at(pieces[points[i].piece], tables, points[i].input);
}

}  // namespace ulpmap
