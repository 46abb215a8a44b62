"""The array libraries: how each takes an argument by DLPack, and gives a result back."""

from __future__ import annotations

import contextlib
import importlib
import sys
from types import ModuleType
from typing import Any

# The formats that NumPy and CuPy have only through ml_dtypes, and that cross DLPack as their bits there.
ML_DTYPES = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


class Refusal(Exception):
    """Bad input. The engine reports it as it does its own."""


def need(name: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as missing:
        raise Refusal(f"{purpose} needs the package {name}: {missing}") from None


class Library:
    """One library. `device` names an accelerator that ulpmap does not drive, so arrays are moved there and back."""

    name: str
    on_host = True
    on_gpu = False
    as_bits = False

    def __init__(self, device: str | None) -> None:
        self.module: Any = need(self.name, f"a subject on arrays of {self.name}")
        self.device = device

    def device_name(self) -> str | None:
        if self.device:
            raise Refusal(f"{self.name} has no device {self.device}")
        return None

    def features(self) -> list[str]:
        """What chooses its code on the host."""
        return []

    def quietly(self) -> contextlib.AbstractContextManager[Any]:
        """Overflows and invalid operations are part of the job."""
        numpy = sys.modules.get("numpy")
        return numpy.errstate(all="ignore") if numpy else contextlib.nullcontext()

    def take(self, argument: object, dtype: str) -> Any:
        return self.module.from_dlpack(argument)

    def give(self, result: Any, dtype: str) -> Any:
        return result


class NumPy(Library):
    name = "numpy"
    as_bits = True

    def features(self) -> list[str]:
        core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
        return [feature for feature in core.__cpu_dispatch__ if core.__cpu_features__[feature]]

    def take(self, argument: object, dtype: str) -> Any:
        array = self.module.from_dlpack(argument)
        if dtype not in ML_DTYPES:
            return array
        return array.view(getattr(need("ml_dtypes", f"{dtype} in {self.name}"), ML_DTYPES[dtype]))

    def give(self, result: Any, dtype: str) -> Any:
        if not isinstance(result, self.module.ndarray):
            return result
        if result.dtype.name in ML_DTYPES.values():
            if result.dtype.name != ML_DTYPES.get(dtype):
                raise Refusal(f"the subject gives {result.dtype.name}, not {dtype}")
            result = result.view(f"uint{8 * result.itemsize}")
        elif result.dtype.kind != "f":
            raise Refusal(f"the subject gives {result.dtype.name}, not {dtype}")
        return self.contiguous(result)

    def contiguous(self, result: Any) -> Any:
        # DLPack cannot say that an array is read-only, so NumPy would refuse to give one.
        return result if result.flags.carray else result.copy()


class CuPy(NumPy):
    name = "cupy"
    on_host = False
    on_gpu = True

    def features(self) -> list[str]:
        return []

    def contiguous(self, result: Any) -> Any:
        return result if result.flags.c_contiguous else result.copy()


class Torch(Library):
    name = "torch"

    def __init__(self, device: str | None) -> None:
        super().__init__(device)
        if not device and self.module.version.hip and self.module.cuda.is_available():
            self.device = "cuda"
        self.on_gpu = not self.device and self.module.cuda.is_available()

    def device_name(self) -> str | None:
        if not self.device:
            return None
        device = self.module.device(self.device)
        describe = getattr(getattr(self.module, device.type, None), "get_device_name", str)
        return str(describe(device))

    def features(self) -> list[str]:
        return [self.module.backends.cpu.get_cpu_capability()]

    def take(self, argument: object, dtype: str) -> Any:
        tensor = self.module.from_dlpack(argument)
        return tensor.to(self.device) if self.device else tensor

    def give(self, result: Any, dtype: str) -> Any:
        if not isinstance(result, self.module.Tensor):
            return result
        result = result.detach().resolve_neg().contiguous()
        return result.cpu() if self.device else result


class Jax(Library):
    name = "jax"

    def __init__(self, device: str | None) -> None:
        super().__init__(device)
        usual = self.module.devices()[0]
        is_cuda = usual.platform == "gpu" and "NVIDIA" in usual.device_kind
        if not device and usual.platform != "cpu" and not is_cuda:
            self.device = usual.platform
        self.on_gpu = is_cuda and not self.device

    def accelerator(self) -> Any:
        kind, _, number = (self.device or "cpu").partition(":")
        return self.module.devices(kind)[int(number or 0)]

    def device_name(self) -> str | None:
        return str(self.accelerator().device_kind) if self.device else None

    def take(self, argument: object, dtype: str) -> Any:
        array = self.module.dlpack.from_dlpack(argument)
        return self.module.device_put(array, self.accelerator()) if self.device else array

    def give(self, result: Any, dtype: str) -> Any:
        moves = self.device and isinstance(result, self.module.Array)
        return self.module.device_put(result, self.module.devices("cpu")[0]) if moves else result


LIBRARIES: dict[str, type[Library]] = {library.name: library for library in (NumPy, Torch, Jax, CuPy)}
