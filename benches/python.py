"""From the call to the result in a warm process, beside a float64 harness that proves nothing.

Usage: python benches/python.py [gpu | host]
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import sched_getaffinity
from typing import Any

import numpy as np
import ulpmap

ALL = 1 << 32


def seconds(work: Callable[[], Any], runs: int = 1) -> float:
    """The least of some runs."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def row(name: str, *figures: float) -> None:
    print(f"| {name:34} | " + " | ".join(f"{figure:8.3g}" for figure in figures) + " |", flush=True)


def torch_harness(function: Callable[[Any], Any], judges: bool) -> None:
    """The largest error and the misrounded results, against the same operator in float64."""
    import torch

    offsets, found = torch.arange(1 << 28, dtype=torch.int32, device="cuda"), []
    for first in range(-ALL // 2, ALL // 2, len(offsets)):
        x = (offsets + first).view(torch.float32) if judges else offsets.view(torch.float32)
        y = function(x)
        if judges:
            f = function(x.double())
            ulp = (f.view(torch.int64) & 0x7FF << 52).view(torch.float64).clamp_(min=2.0**-126).mul_(2.0**-23)
            error = (y - f).abs_().div_(ulp).nan_to_num_(0, 0, 0)
            found.append((error.max(), (y != f.float()).sum()))
    torch.cuda.synchronize()


def on_gpu() -> None:
    import torch

    functional = torch.nn.functional
    operators = [torch.exp, torch.log, torch.sin, torch.tanh, torch.erf, torch.rsqrt, torch.sigmoid]
    print("| ms on the GPU | alone | harness | first call | ulpmap | ratio | f16 | 1:2 |")
    ulpmap.sweep(torch.expm1)
    for function in [*operators, functional.softplus, functional.silu, functional.gelu]:
        alone, harness = (1e3 * seconds(partial(torch_harness, function, judges), 2) for judges in (False, True))
        torch.cuda.empty_cache()
        first, ours = (1e3 * seconds(partial(ulpmap.sweep, function), runs) for runs in (1, 3))
        small = [
            1e3 * seconds(partial(ulpmap.sweep, function, **options), 2)
            for options in ({"dtype": "f16"}, {"range": (1, 2)})
        ]
        row(function.__name__, alone, harness, first, ours, ours / harness, *small)
    print("| ms on the GPU | first call | later |")
    import cupy
    import jax.numpy

    others = {
        "jax.numpy.exp": partial(ulpmap.sweep, jax.numpy.exp),
        "cupy.exp": partial(ulpmap.sweep, cupy.exp),
        "'expf'": partial(ulpmap.sweep, "expf"),
        "check of torch.exp": partial(ulpmap.check, torch.exp, ulp=2),
        "diff of torch.exp and '__expf'": partial(ulpmap.diff, torch.exp, "__expf"),
        "search of torch.pow, 1e10 samples": partial(ulpmap.search, torch.pow, samples=1e10),
        "all f16 pairs of torch.pow": partial(ulpmap.sweep, torch.pow, dtype="f16"),
        "2^36 pairs of torch.pow": partial(ulpmap.sweep, torch.pow, range="0x3f800000:0x3f83ffff"),
        "eval of torch.exp": partial(ulpmap.eval, torch.exp, 1),
    }
    for name, work in others.items():
        row(name, 1e3 * seconds(work), 1e3 * seconds(work, 2))


def numpy_harness(function: Callable[[Any], Any], judges: bool, every: int = 16) -> float:
    """The seconds for all inputs on all cores, from one block in `every`."""
    offsets = np.arange(1 << 16, dtype=np.uint32)

    def block(first: int) -> Any:
        with np.errstate(all="ignore"):
            x = (offsets + np.uint32(first)).view(np.float32)
            y = function(x)
            if not judges:
                return None
            f = function(x.astype(np.float64))
            ulp = np.maximum((f.view(np.int64) & 0x7FF << 52).view(np.float64), 2.0**-126) * 2.0**-23
            return np.fmax.reduce(np.abs(y - f) / ulp), np.count_nonzero(y != f.astype(np.float32))

    with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
        return every * seconds(lambda: list(pool.map(block, range(0, ALL, every << 16))))


def on_host() -> None:
    print("| seconds on the host | alone | harness | ulpmap | f16 | 1:2 |")
    subjects = [
        (np.exp, "exp(x)"),
        (np.log, "log(x)"),
        (np.tanh, "tanh(x)"),
        (lambda x: x / (1 + np.exp(-x)), "silu(x)"),
    ]
    for function, reference in subjects:
        sweeps = [
            partial(ulpmap.sweep, function, reference, **options)
            for options in ({}, {"dtype": "f16"}, {"range": (1, 2)})
        ]
        row(reference, *(numpy_harness(function, judges) for judges in (False, True)), *map(seconds, sweeps))


if __name__ == "__main__":
    {"gpu": on_gpu, "host": on_host}[sys.argv[1] if len(sys.argv) > 1 else "host"]()
