// The inverse square root from a guess by bits and one Newton step.
float quick_rsqrt(float x) {
  union { float value; unsigned bits; } guess = {x};
  guess.bits = 0x5f3759df - (guess.bits >> 1);
  return guess.value * (1.5f - 0.5f * x * guess.value * guess.value);
}

void quick_rsqrt_all(float *out, const float *in, int n) {
  for (int i = 0; i < n; i++) out[i] = quick_rsqrt(in[i]);
}
