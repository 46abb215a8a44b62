// The kernel that runs a subject.
#include "loop.cuh"

// Unless a subject was defined before this file, it is a gap that src/subject/kernels.rs fills with PTX.
#ifndef SUBJECT
__device__ __forceinline__ float subject(float x, float y, float z, float w) {
  float result;
  asm("{\n.reg .b32 subject_param_<4>, subject_result;\n"
      "mov.b32 subject_param_0, %1;\nmov.b32 subject_param_1, %2;\n"
      "mov.b32 subject_param_2, %3;\nmov.b32 subject_param_3, %4;\n"
      "SUBJECT_BODY\nmov.b32 %0, subject_result;\n}"
      : "=f"(result) : "f"(x), "f"(y), "f"(z), "f"(w));
  return result;
}
#endif

extern "C" __global__ void __launch_bounds__(ulpmap::THREADS)
    ulpmap_run(const ulpmap::Stretch* stretches, ulpmap::Outline* outlines, unsigned* outputs, ulpmap::Arguments with) {
  ulpmap::outline(stretches, outlines, outputs, [&](unsigned input, unsigned) {
    const auto argument = [&](int i) { return __uint_as_float((input & with.masks[i]) | with.constants[i]); };
    return __float_as_uint(subject(argument(0), argument(1), argument(2), argument(3)));
  });
}
