// What the expressions of the catalogue (src/subject/catalogue.rs) are compiled in.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "typed.cuh"

#define CUDA_RELEASE (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)

// The compiler knows this function, but its headers declare it only for some host libraries.
extern "C" __device__ float powif(float, int);

#define PTX1(instruction) ({ asm(instruction " %0, %1;" : "=f"(first) : "f"(x)); first; })
#define PTX2(instruction) ({ asm(instruction " %0, %1, %2;" : "=f"(first) : "f"(x), "f"(y)); first; })

// An instruction whose result is bits, in a register of this type and letter.
#define PTX_BITS(type, letter, instruction, ...) ({ type bits; asm(instruction : "=" letter(bits) : __VA_ARGS__); bits; })
#define OTHER(x) __uint_as_float(~__float_as_uint(x))

// `first`, `second` and `integer` take the results that a function stores.
#define SUBJECT(name, ...)                                                \
  extern "C" __device__ float name(float x, float y, float z, float w) { \
    [[maybe_unused]] float first, second;                                 \
    [[maybe_unused]] int integer;                                         \
    return __VA_ARGS__;                                                   \
  }
