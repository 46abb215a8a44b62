// The kernel that runs a subject.
#include "loop.cuh"

// The user's expression is defined after this file, so that none of its macros reaches ours. Any other subject is a
// gap that src/device/toolkit/ptx.rs fills with PTX.
#ifdef ULPMAP_EXPRESSION
static __device__ __forceinline__ float ulpmap_subject(float x, float y, float z, float w);
#else
__device__ __forceinline__ float ulpmap_subject(float x, float y, float z, float w) {
  float result;
  asm("{\n.reg .b32 subject_param_<4>, subject_result;\n"
      "mov.b32 subject_param_0, %1;\nmov.b32 subject_param_1, %2;\n"
      "mov.b32 subject_param_2, %3;\nmov.b32 subject_param_3, %4;\n"
      "SUBJECT_BODY\nmov.b32 %0, subject_result;\n}"
      : "=f"(result) : "f"(x), "f"(y), "f"(z), "f"(w));
  return result;
}
#endif

namespace ulpmap {

// The bits of the subject's output.
__device__ __forceinline__ u32 output_at(const Arguments& with, u32 input) {
  return __float_as_uint(ulpmap_subject(argument(with, 0, input), argument(with, 1, input), argument(with, 2, input), argument(with, 3, input)));
}

extern "C" __global__ void __launch_bounds__(THREADS)
    ulpmap_run(Stretch* stretches, Outline* outlines, u32* outputs, Arguments with) {
  outline(stretches, outlines, outputs, [&](u32 input) { return output_at(with, input); });
}

}  // namespace ulpmap
