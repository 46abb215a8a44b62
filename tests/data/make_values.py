#!/usr/bin/env python3
"""Writes values.csv and written.csv: references as Arb computes them, through python-flint (pip install python-flint).

Arb shares no code for these functions with MPFR or with ulpmap. Each value is right to the 40 digits that are stored.
"""

import csv
import random
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flint import arb, arb_series, ctx

DIGITS = 40

Function = Callable[[Any], Any]
Case = tuple[str, Function, float, float, list[int]]


def root_two() -> arb:
    return arb(2).sqrt()


# The reference, the function, and the magnitudes and signs of its inputs.
CASES: list[Case] = [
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


def sigmoid(x: Any) -> Any:
    return 1 / (1 + (-x).exp())


def softplus(x: Any) -> Any:
    return (1 + x.exp()).log()


def tanh(x: Any) -> Any:
    return 2 * sigmoid(2 * x) - 1


def slope(function: Function) -> Function:
    """The derivative, from Arb's power series."""
    return lambda x: function(arb_series([x, 1], prec=2)).coeffs()[1]


# Each takes a number or a series.
ACTIVATIONS: dict[str, Function] = {
    "sigmoid": sigmoid,
    "log_sigmoid": lambda x: -softplus(-x),
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * (-x / root_two()).erfc() / 2,
    "gelu_tanh": lambda x: x * (1 + tanh((2 / arb.pi()).sqrt() * (x + arb("0.044715") * x * x * x))) / 2,
    "mish": lambda x: x * tanh(softplus(x)),
    "softplus": softplus,
    "tanh": tanh,
}

BOTH = [1, -1]

# The references that people write. Their values are stored apart, since they may cancel as they are written.
WRITTEN: list[Case] = [
    *((f"{name}(x)", function, 1e-3, 15.0, BOTH) for name, function in ACTIVATIONS.items()),
    *((f"deriv({name}(x))", slope(function), 1e-3, 15.0, BOTH) for name, function in ACTIVATIONS.items()),
    ("relu(x)", lambda x: x, 1e-30, 1e30, [1]),
    ("elu(x)", lambda x: x if x > 0 else x.expm1(), 1e-9, 50.0, BOTH),
    ("deriv(elu(x))", lambda x: arb(1) if x > 0 else x.exp(), 1e-9, 50.0, BOTH),
    ("logit(x)", lambda x: (x / (1 - x)).log(), 1e-3, 0.99999994, [1]),
    ("deriv(logit(x))", lambda x: 1 / (x * (1 - x)), 1e-3, 0.99999994, [1]),
    ("sinc(x)", lambda x: x.sinc(), 1e-9, 3e38, BOTH),
    ("tanpi(x)", lambda x: x.tan_pi(), 1e-3, 3000.1, BOTH),
    ("asinpi(x)", lambda x: x.asin() / arb.pi(), 1e-9, 0.99999994, BOTH),
    ("acospi(x)", lambda x: x.acos() / arb.pi(), 1e-9, 0.99999994, BOTH),
    ("atanpi(x)", lambda x: x.atan() / arb.pi(), 1e-9, 1e9, BOTH),
    ("exp2m1(x)", lambda x: 2**x - 1, 1e-9, 100.0, BOTH),
    ("exp10m1(x)", lambda x: 10**x - 1, 1e-9, 30.0, BOTH),
    ("log2p1(x)", lambda x: x.log1p() / arb(2).log(), 1e-9, 1e30, [1]),
    ("log10p1(x)", lambda x: x.log1p() / arb(10).log(), 1e-9, 0.99999994, BOTH),
    ("digamma(x)", lambda x: x.digamma(), 1e-3, 3000.1, BOTH),
    ("sin(x)*cos(x)", lambda x: x.sin() * x.cos(), 0.1, 3e38, BOTH),
    ("sin(x)^2", lambda x: x.sin() * x.sin(), 0.1, 3e38, BOTH),
    ("exp(sin(x))", lambda x: x.sin().exp(), 0.1, 3e38, BOTH),
    ("sin(x^2)", lambda x: (x * x).sin(), 0.1, 3e38, BOTH),
    ("j0(sin(x))-1-x", lambda x: x.sin().bessel_j(0) - 1 - x, 1e-9, 1e12, BOTH),
    ("log(x+sqrt(x*x+1))", lambda x: x.asinh(), 1e-9, 3e38, BOTH),
    ("exp(x)/(exp(x)+2)", lambda x: 1 / (1 + 2 * (-x).exp()), 1e-3, 100.0, BOTH),
    ("exp(x)/(exp(x)+2)", lambda x: 1 / (1 + 2 * (-x).exp()), 100.0, 3e38, [1]),
    ("log(sinh(x))", lambda x: x.sinh().log(), 1e-30, 3e38, [1]),
    ("exp(log(x))", lambda x: x.log().exp(), 1e-30, 3e38, [1]),
    ("x > 20 ? x : log1p(exp(x))", lambda x: x if x > 20 else softplus(x), 0.1, 100.0, BOTH),
    ("x*min(max(x+3,0),6)/6", lambda x: x * (x + 3) / 6, 1e-3, 2.999, BOTH),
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


def write(name: str, cases: list[Case], points: int) -> None:
    generator = random.Random(1)
    with (Path(__file__).parent / name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["reference", "input", "value"])
        for reference, function, low, high, signs in cases:
            ends = [bits_of(low), bits_of(high)]
            for magnitude in ends + [generator.randint(*ends) for _ in range(points - 2)]:
                bits = magnitude | (1 << 31 if generator.choice(signs) < 0 else 0)
                writer.writerow([reference, f"{bits:#010x}", value_at(function, bits)])


if __name__ == "__main__":
    write("values.csv", CASES, 24)
    write("written.csv", WRITTEN, 12)
