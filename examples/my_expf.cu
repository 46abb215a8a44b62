// exp(x) as 2^(x log2(e)), with the rounding error of the product applied afterwards.
__device__ float my_expf(float x) {
  const float high = 0x1.715476p+0f, low = 0x1.4ae0cp-26f;
  const float power = x * high, rest = fmaf(x, low, fmaf(x, high, -power));
  float result;
  asm("ex2.approx.f32 %0, %1;" : "=f"(result) : "f"(power));
  return fabsf(x) < 88.0f ? fmaf(result, rest * 0x1.62e43p-1f, result) : result;
}
