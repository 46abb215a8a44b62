"""Exact error figures for elementwise functions of NumPy, PyTorch, JAX, Triton and CuPy, over all inputs.

A subject is a callable on arrays, a name of ulpmap's catalogue such as "expf", or a list of names. `ref` is the exact
function, such as "exp(x)"; a known name implies it. Every other keyword is an option of the command line, such as
`range=(1, 2)`, `dtype="bf16"`, `on="cuda"`, `arrays="torch"`, `metric="rel"` or `out="results/run"`.

Bad input raises ValueError, and a failure of the device or the subject RuntimeError. An exception of the callable
passes through.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from . import _native, _options
from ._native import __version__
from ._result import Result, Row
from ._subject import Function, Subject, load, location_of, name_of

__all__ = ["Result", "Row", "__version__", "check", "diff", "eval", "search", "sweep"]

Measured = Function | str | Sequence[str] | None

# The keywords of `check` that `eval` does not take.
ONLY_FOR_CHECKS = """ulp steps abs rel misrounded min_output max_output rises falls bounds unbounded records mpfr_only
    pairs range ref dtype label""".split()


def sweep(subject: Measured = None, ref: str | None = None, **options: Any) -> Result:
    """Measures a function of one argument on every input, or one of two on every pair of its `range`."""
    return _run("sweep", (subject, {"ref": ref, **options}))


def search(subject: Measured = None, ref: str | None = None, **options: Any) -> Result:
    """Searches a function of several arguments for large errors, within `samples` and `seconds`."""
    return _run("search", (subject, {"ref": ref, **options}))


def diff(
    first: Measured,
    second: Measured = None,
    ref: str | None = None,
    *,
    against: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Counts where two functions differ, and which is closer. `against` has the second's options that are its own."""
    return _run("diff", (first, {"ref": ref, **options}), (second, against or {}))


def eval(subject: Measured, *arguments: float | str, ref: str | None = None, **options: Any) -> Result:
    """Judges one call. An argument is a number, or text such as "0x3f800000" or "pi/4"."""
    return _run("eval", (subject, {"ref": ref, **options}), numbers=[_options.number(value) for value in arguments])


def check(subject: Measured = None, ref: str | None = None, **options: Any) -> Result:
    """Raises AssertionError if an input breaks a bound: `ulp`, `steps`, `abs`, `rel`, or those of a table `bounds`."""
    __tracebackhide__ = True
    result = _run("check", (subject, {"ref": ref, **options}))
    broken = [row for row in result.bits if row.verdict == "broken"]
    if broken:
        replays = [_replay(subject, ref, options, row) for row in broken]
        raise AssertionError("\n".join(["a bound is broken", repr(result), "To replay:", *replays]))
    return result


def _replay(subject: Measured, ref: str | None, options: Mapping[str, Any], row: Row) -> str:
    if callable(subject):
        location = location_of(subject) or ""
        is_known = location.startswith(("numpy", "scipy", "torch", "jax", "cupy"))
        named = location.replace(":", ".") if is_known else "f" if name_of(subject) == "lambda" else name_of(subject)
    else:
        named = repr(subject and row.function)
    inputs = [row[column] for column in row if column.startswith("worst_input") and row[column]]
    kept = {key: value for key, value in options.items() if key not in ONLY_FOR_CHECKS}
    given = {"ref": ref, "dtype": None if row.dtype == "f32" else row.dtype, **kept}
    keywords = [
        f"{key}={value if isinstance(value, int | list) else str(value)!r}" for key, value in given.items() if value
    ]
    return f"ulpmap.eval({', '.join([named, *map(repr, inputs), *keywords])})"


def _run(command: str, *sides: tuple[Measured, Mapping[str, Any]], numbers: Sequence[str] = ()) -> Result:
    words = ["ulpmap", command]
    functions: dict[str, Function] = {}
    for index, (subject, options) in enumerate(sides):
        words += ["--against"] * index
        if callable(subject):
            functions[f"<{index}>"] = subject
            words.append(f"--python=<{index}>")
        elif isinstance(subject, str):
            words.append(subject)
        elif isinstance(subject, list | tuple) and all(isinstance(name, str) for name in subject):
            words += subject
        elif subject is not None:
            raise TypeError(f"a subject is a callable, a name or a list of names, not {type(subject).__name__}")
        words += [*numbers, *_options.words(options)]

    def find(location: str, arrays: str | None, device: str | None) -> Subject:
        return Subject(functions[location], arrays, device) if location in functions else load(location, arrays, device)

    return Result(_native.run(words, find))
