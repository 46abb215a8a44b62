"""A kernel of Triton, and the function that launches it."""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(source, target, count, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + places, tl.exp(tl.load(source + places, places < count)), places < count)


def exp(x):
    result = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), 1024),)](x, result, len(x), BLOCK=1024)
    return result
