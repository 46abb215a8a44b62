"""Keywords as the command line's options."""

from __future__ import annotations

import numbers
import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any


def number(value: Any) -> str:
    """A float keeps its exact value."""
    if isinstance(value, str | numbers.Integral):
        return str(value)
    exact = float(value)
    return repr(exact) if exact * 1024 % 1 == 0 and abs(exact) < 1e6 else exact.hex()


def ranges(value: Any) -> Iterator[str]:
    """From "1:2", (1, 2), a list of those, or a mapping from arguments to those."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from (f"{name}={text}" for name, part in value.items() for text in ranges(part))
    elif not isinstance(value, tuple | list):
        raise TypeError(f"a range is (low, high), a list of such, or 'LO:HI', not {value!r}")
    elif len(value) == 2 and not any(isinstance(end, tuple | list) or ":" in str(end) for end in value):
        yield ":".join(map(number, value))
    else:
        yield from (text for part in value for text in ranges(part))


def dtype(value: Any) -> str:
    """From a name, a library's type, a pair of those for the input and the output, or a list of such."""
    if isinstance(value, tuple | list):
        return (":" if isinstance(value, tuple) else ",").join(map(dtype, value))
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def words(options: Mapping[str, Any]) -> Iterator[str]:
    for keyword, value in options.items():
        option = "--" + keyword.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            yield option
        elif keyword == "range":
            yield from (f"{option}={text}" for text in ranges(value))
        elif keyword == "dtype":
            yield f"{option}={dtype(value)}"
        elif keyword == "on":
            place = "host" if str(value) == "cpu" else str(value)
            yield f"--on={place}" if place.startswith(("host", "cuda")) else f"--device={place}"
        elif keyword == "flags" and not isinstance(value, str):
            yield f"{option}={shlex.join(value)}"
        else:
            text = number if keyword == "observed" else plain
            yield from (f"{option}={text(part)}" for part in (value if isinstance(value, tuple | list) else [value]))


def plain(value: Any) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
