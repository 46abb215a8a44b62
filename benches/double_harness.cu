// The baseline of the GPU benchmark: 2^32 inputs against CUDA's double function, fused in one kernel, with no proof.
// It finds the largest error and its input, two counts and a checksum. benches/speed appends a `main` that calls
// `measure` for each function.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

using u64 = unsigned long long;
struct Result { u64 worst, misrounded, mismatches, checksum; };
constexpr unsigned THREADS = 256, PER_THREAD = 256, BLOCKS = (1ull << 32) / THREADS / PER_THREAD;

template <class Pair> __global__ void compare(Result* result) {
  double worst = 0;
  unsigned worst_input = 0, misrounded = 0, mismatches = 0;
  u64 checksum = 0;
  for (unsigned k = 0; k < PER_THREAD; ++k) {
    const unsigned input = (blockIdx.x * PER_THREAD + k) * THREADS + threadIdx.x;
    const float y = Pair::single(input);
    const double f = Pair::twice(input);
    const float r = f;
    checksum += (u64)(isnan(y) ? ~0u : __float_as_uint(y)) * (2 * input + 1);
    if (isfinite(y) && isfinite(r)) {
      const int field = max(__double2hiint(f) & 0x7ff00000, (1023 - 126) << 20);
      const double error = fabs(y - f) * __hiloint2double(((2 * 1023u + 23) << 20) - field, 0);
      misrounded += y != r;
      if (error > worst) worst = error, worst_input = input;
    } else {
      mismatches += y != r && !(isnan(y) && isnan(r));
    }
  }
  u64 key = (u64)__double2hiint(worst) << 32 | worst_input;
  for (int lanes = 16; lanes; lanes /= 2) {
    key = max(key, __shfl_xor_sync(~0u, key, lanes));
    checksum += __shfl_xor_sync(~0u, checksum, lanes);
    misrounded += __shfl_xor_sync(~0u, misrounded, lanes);
    mismatches += __shfl_xor_sync(~0u, mismatches, lanes);
  }
  if (threadIdx.x % 32) return;
  atomicMax(&result->worst, key);
  atomicAdd(&result->checksum, checksum);
  if (misrounded) atomicAdd(&result->misrounded, misrounded);
  if (mismatches) atomicAdd(&result->mismatches, mismatches);
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

// Prints the count of misrounded results, and the least kernel time of `runs` in milliseconds.
template <class Pair> void measure(int runs) {
  Result *device, host;
  cudaEvent_t start, stop;
  float least = 1e30f, time;
  check(cudaMalloc(&device, sizeof host)), check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  while (runs--) {
    check(cudaMemset(device, 0, sizeof host)), check(cudaEventRecord(start));
    compare<Pair><<<BLOCKS, THREADS>>>(device);
    check(cudaEventRecord(stop)), check(cudaEventSynchronize(stop)), check(cudaEventElapsedTime(&time, start, stop));
    least = std::min(least, time);
  }
  check(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
  printf("%llu %f\n", host.misrounded, least);
}

// The arguments are the floats with these bits, which are expressions in `input`.
#define PAIR(name, in_float, in_double, x_bits, y_bits)                       \
  struct name {                                                               \
    __device__ static float single(unsigned input) {                          \
      const float x = __uint_as_float(x_bits), y = __uint_as_float(y_bits);   \
      return (void)y, in_float;                                               \
    }                                                                         \
    __device__ static double twice(unsigned input) {                          \
      const double x = __uint_as_float(x_bits), y = __uint_as_float(y_bits);  \
      return (void)y, in_double;                                              \
    }                                                                         \
  };
