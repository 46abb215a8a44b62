"""Triton's own functions, and activations as kernels usually write them. Each computes in float32."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

NAMES = "exp exp2 log log2 sin cos sqrt rsqrt reciprocal erf tanh sigmoid silu gelu gelu_tanh softplus".split()
BLOCK = 1024


@triton.jit
def value(x: tl.tensor, NAME: tl.constexpr) -> tl.tensor:
    if NAME == "reciprocal":
        return 1 / x
    elif NAME == "tanh":
        return libdevice.tanh(x)
    elif NAME == "silu":
        return x * tl.sigmoid(x)
    elif NAME == "gelu":
        return 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif NAME == "gelu_tanh":
        return 0.5 * x * (1 + libdevice.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))
    elif NAME == "softplus":
        return tl.where(x > 20, x, tl.log(1 + tl.exp(x)))
    elif NAME == "exp":
        return tl.exp(x)
    elif NAME == "exp2":
        return tl.exp2(x)
    elif NAME == "log":
        return tl.log(x)
    elif NAME == "log2":
        return tl.log2(x)
    elif NAME == "sin":
        return tl.sin(x)
    elif NAME == "cos":
        return tl.cos(x)
    elif NAME == "sqrt":
        return tl.sqrt(x)
    elif NAME == "rsqrt":
        return tl.rsqrt(x)
    elif NAME == "erf":
        return tl.erf(x)
    else:
        return tl.sigmoid(x)


@triton.jit
def kernel(source: tl.tensor, target: tl.tensor, count: int, NAME: tl.constexpr, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + places, places < count).to(tl.float32)
    tl.store(target + places, value(x, NAME), places < count)


def launcher(name: str) -> Callable[[torch.Tensor], torch.Tensor]:
    def launch(x: torch.Tensor) -> torch.Tensor:
        result = torch.empty_like(x)
        kernel[(triton.cdiv(len(x), BLOCK),)](x, result, len(x), NAME=name, BLOCK=BLOCK)
        return result

    return launch
