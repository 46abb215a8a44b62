#!/usr/bin/env python3
"""Writes values.csv: references as Arb computes them, through python-flint (pip install python-flint).

Arb shares no code for these functions with MPFR or with ulpmap. Each value is right to the 40 digits that are stored.
"""

import csv
import random
import struct
from collections.abc import Callable
from pathlib import Path

from flint import arb, ctx

DIGITS = 40
POINTS = 24

Function = Callable[[arb], arb]


def root_two() -> arb:
    return arb(2).sqrt()


# The reference, the function, and the magnitudes and signs of its inputs.
CASES: list[tuple[str, Function, float, float, list[int]]] = [
    ("erfinv(x)", lambda x: x.erfinv(), 1e-44, 0.99999994, [1, -1]),
    ("erfinv(x)", lambda x: x.erfinv(), 0.25, 0.99999994, [1, -1]),
    ("erfcinv(x)", lambda x: x.erfcinv(), 2e-45, 1.9999999, [1]),
    ("erfcinv(x)", lambda x: x.erfcinv(), 0.25, 1.9999999, [1]),
    ("normcdfinv(x)", lambda x: -root_two() * (2 * x).erfcinv(), 2e-45, 0.99999994, [1]),
    ("normcdf(x)", lambda x: (-x / root_two()).erfc() / 2, 1e-3, 15.0, [1, -1]),
    ("erfcx(x)", lambda x: (x * x).exp() * x.erfc(), 1e-30, 9.3, [1, -1]),
    ("erfcx(x)", lambda x: (x * x).exp() * x.erfc(), 1.0, 100.0, [1]),
    ("erfcx(x)", lambda x: (x * x).exp() * x.erfc(), 100.0, 3e38, [1]),
    ("cyl_bessel_i0(x)", lambda x: x.bessel_i(0), 1e-3, 92.0, [1, -1]),
    ("cyl_bessel_i1(x)", lambda x: x.bessel_i(1), 1e-3, 92.0, [1, -1]),
    ("cyl_bessel_i1(x)", lambda x: x.bessel_i(1), 1e-44, 1e-3, [1, -1]),
    ("rcbrt(x)", lambda x: 1 / x.root(3), 2e-45, 3e38, [1]),
    ("softplus(x)", lambda x: x.exp().log1p(), 1e-3, 200.0, [1, -1]),
    ("0.5*x*(1+erf(x/sqrt(2)))", lambda x: x * (1 + (x / root_two()).erf()) / 2, 1e-3, 15.0, [1, -1]),
    ("x*(1+tanh(x))", lambda x: x * (1 + x.tanh()), 1e-3, 60.0, [1, -1]),
]


def bits_of(value: float) -> int:
    return int(struct.unpack("<I", struct.pack("<f", value))[0])


def value_at(function: Function, bits: int) -> str:
    x = float(struct.unpack("<f", struct.pack("<I", bits))[0])
    for precision in (512, 2048, 8192):
        ctx.prec = precision
        value = function(arb(x))
        if value.rel_accuracy_bits() > 4 * DIGITS:
            return str(value.mid().str(DIGITS, radius=False))
    raise ArithmeticError(f"Arb cannot decide the value at {x}")


def main() -> None:
    generator = random.Random(1)
    with (Path(__file__).parent / "values.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["reference", "input", "value"])
        for reference, function, low, high, signs in CASES:
            ends = [bits_of(low), bits_of(high)]
            for magnitude in ends + [generator.randint(*ends) for _ in range(POINTS - 2)]:
                bits = magnitude | (1 << 31 if generator.choice(signs) < 0 else 0)
                writer.writerow([reference, f"{bits:#010x}", value_at(function, bits)])


if __name__ == "__main__":
    main()
