"""A callable as the engine sees it: what it is called, where it runs, and how to call it."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ._arrays import LIBRARIES, Refusal

Function = Callable[..., Any]

# The packages whose functions take another package's arrays.
ARRAYS_OF = {"jaxlib": "jax", "flax": "jax", "cupyx": "cupy", "triton": "torch"}


class Subject:
    """src/python/callable.rs reads the attributes."""

    def __init__(self, function: Function, arrays: str | None, device: str | None, location: str | None = None) -> None:
        homes = [ARRAYS_OF.get(package, package) for package in packages(function)]
        self.library = LIBRARIES[arrays or next((home for home in homes if home in LIBRARIES), "numpy")](device)
        self.function = function
        self.name = name_of(function)
        self.location = location or location_of(function)
        used = dict.fromkeys([self.library.name, *(name for name in packages(function) if name != "jaxlib")])
        versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in used}
        self.framework = " + ".join(f"{name} {version}" for name, version in versions.items() if version)
        self.features = self.library.features()
        self.device = self.library.device_name()
        self.on_host, self.on_gpu, self.as_bits = self.library.on_host, self.library.on_gpu, self.library.as_bits
        self.reentrant = self.library.name == "numpy" and isinstance(function, self.library.module.ufunc)

    def __call__(self, arguments: list[object], input_dtype: str, output_dtype: str) -> Any:
        with self.library.quietly():
            result = self.function(*[self.library.take(argument, input_dtype) for argument in arguments])
        return self.library.give(result, output_dtype)


def packages(function: Function) -> Iterator[str]:
    """The packages that a callable and its type come from, and Triton if it names a kernel."""
    inner = function.func if isinstance(function, functools.partial) else function
    owners = [inner, *type(inner).__mro__[:-1], getattr(inner, "__objclass__", None)]
    if hasattr(inner, "_torchdynamo_orig_callable"):
        yield "torch"
    for owner in owners:
        yield str(getattr(owner, "__module__", None)).partition(".")[0]
    names = getattr(getattr(inner, "__code__", None), "co_names", ())
    named = [getattr(inner, "__globals__", {}).get(name) for name in names]
    cells = getattr(inner, "__closure__", None) or ()
    if any(type(value).__module__.startswith("triton.") for value in [*named, *(cell.cell_contents for cell in cells)]):
        yield "triton"


def name_of(function: Function) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return "lambda" if name == "<lambda>" else str(name).removeprefix("cupy_")


def location_of(function: Function) -> str | None:
    """MODULE:NAME, if importing that gives this very callable."""
    name, home = name_of(function), getattr(function, "__module__", None)
    for module in (*LIBRARIES, "torch.nn.functional", "torch.special", "jax.numpy", "jax.nn", "scipy.special", home):
        if module != "__main__" and vars(sys.modules.get(str(module), sys)).get(name) is function:
            return f"{module}:{name}"
    return None


def load(location: str, arrays: str | None, device: str | None) -> Subject:
    """The subject for --python MODULE:NAME, where MODULE may be a file."""
    source, _, path = location.rpartition(":")
    if not source or not path:
        raise Refusal(f"write --python MODULE:NAME, such as numpy:exp or kernels.py:gelu, not '{location}'")
    is_file = source.endswith(".py") or os.sep in source
    found: Any = run_file(source) if is_file else import_module(source)
    for name in path.split("."):
        if not hasattr(found, name):
            raise Refusal(f"{source} has no {path}")
        found = getattr(found, name)
    if not callable(found):
        raise Refusal(f"{location} is not callable")
    return Subject(found, arrays, device, f"{os.path.abspath(source)}:{path}" if is_file else location)


def import_module(name: str) -> ModuleType:
    if "" not in sys.path:
        sys.path.append("")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as missing:
        if not f"{name}.".startswith(f"{missing.name}."):
            raise
        raise Refusal(f"there is no module {name}") from None


@functools.cache
def run_file(path: str) -> ModuleType:
    name = os.path.splitext(os.path.basename(path))[0]
    spec = importlib.util.spec_from_file_location(name, path)
    if not os.path.isfile(path) or not spec or not spec.loader:
        raise Refusal(f"{path} is not a file of Python")
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module
