// Two elementwise kernels: one element for each thread, and 1,024 for each block of 128 threads.
namespace demo {

__global__ void softplus(const float* input, float* output, size_t count) {
  const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) output[i] = input[i] > 20.0f ? input[i] : log1pf(expf(input[i]));
}

}  // namespace demo

extern "C" __global__ void __launch_bounds__(128) tiled_exp(const float* input, float* output, int count, void* scratch) {
  for (int i = blockIdx.x * 1024 + threadIdx.x, step = 0; step < 8 && i < count; ++step, i += 128) output[i] = expf(input[i]);
}
