"""JAX, and PyTorch, Triton and CuPy where they are installed: on the host, and on a GPU if they have one."""

import csv
import functools
import importlib.util
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import ulpmap

DATA = Path(__file__).resolve().parents[1] / "data"
torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
HAS_GPU = bool(torch and torch.cuda.is_available())

needs_torch = pytest.mark.skipif(not torch, reason="needs PyTorch")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs PyTorch with a GPU")
PLACES = [
    ("jax", "host"),
    ("jax", "cpu:1"),
    pytest.param("torch", "host", marks=needs_torch),
    *(pytest.param(arrays, "cuda", marks=needs_gpu) for arrays in ["jax", "torch", "cupy"]),
]


def square(x):
    return x * x


@pytest.mark.parametrize(("arrays", "on"), PLACES)
def test_every_library_gives_numpys_outputs_for_one_rounding(arrays, on):
    for dtype, within in [("f32", (1, 2.1)), ("f16", (0.01, 200)), ("bf16", (-9, -1e-9))]:
        ours = ulpmap.sweep(square, "x^2", arrays=arrays, on=on, dtype=dtype, range=within)
        assert (ours.digest, ours.misrounded) == (ulpmap.sweep(square, "x^2", dtype=dtype, range=within).digest, 0)
        assert ours.toolkit.startswith(arrays)
    for dtype in ["e4m3", "e5m2"] if arrays != "cupy" else []:
        widen = (lambda x: x.float()) if arrays == "torch" else (lambda x: x.astype(jnp.float32))
        assert ulpmap.sweep(widen, "x", arrays=arrays, on=on, dtype=(dtype, "f32")).misrounded == 0
    options = {"arrays": arrays, "on": on, "range": (1, 2)}
    found = ulpmap.search(lambda x, y: x * y * y, "x*y*y", samples=3e6, **options)
    assert 1.1 < found.max_ulp < 1.5
    assert ulpmap.diff(square, lambda x: -x * -x, "x^2", **options).differing == 0
    with pytest.raises(ValueError, match="not elementwise"):
        ulpmap.sweep(lambda x: x / x.sum(), "x", **options)


def test_the_library_and_the_reference_follow_from_the_callable():
    options = {"range": (1, 1.001), "on": "host"}
    for function, reference in [(jnp.arcsinh, "asinh(x)"), (jax.nn.sigmoid, "sigmoid(x)"), (jax.lax.rsqrt, "rsqrt(x)")]:
        result = ulpmap.sweep(function, **options)
        assert (result.reference, result.toolkit) == (reference, f"jax {jax.__version__}") and result.max_ulp < 4
    assert ulpmap.sweep(functools.partial(jax.nn.gelu, approximate=False), "gelu(x)", **options).max_ulp < 4
    assert ulpmap.sweep(jax.jit(square), "x^2", **options).toolkit.startswith("jax")
    with pytest.raises(ValueError, match="does not say"):
        ulpmap.sweep(jax.nn.gelu)


def test_jax_compiles_for_one_shape():
    shapes = []
    ulpmap.sweep(jax.jit(lambda x: shapes.append(x.shape) or x), "x", range=(1, 1.3), on="host")
    assert shapes == [(1 << 16,)]


@needs_torch
def test_modules_gradients_and_operators_in_place_are_subjects():
    def slope(x):
        return torch.autograd.grad(torch.sin(x.requires_grad_()).sum(), x, create_graph=True)[0]

    within = {"range": (1, 2)}
    assert ulpmap.sweep(slope, "cos(x)", arrays="torch", **within).digest == ulpmap.sweep(torch.cos, **within).digest
    assert (
        ulpmap.sweep(torch.nn.SiLU(inplace=True), "silu(x)", **within).digest
        == ulpmap.sweep(torch.nn.functional.silu, **within).digest
    )


@needs_gpu
@pytest.mark.parametrize("row", list(csv.DictReader((DATA / "frameworks.csv").read_text().splitlines()[2:])))
def test_the_frameworks_have_the_figures_that_were_found_without_ulpmap(row):
    homes = {"torch": [torch, torch.nn.functional], "jax": [jnp, jax.nn], "triton": []}[row["library"]]
    function = next((getattr(home, row["function"]) for home in homes if hasattr(home, row["function"])), None)
    function = function or importlib.import_module("triton_exp").exp
    found = ulpmap.sweep(function, dtype=row["format"], on="cuda")
    assert found.toolkit.startswith(row["library"]) or "triton" in found.toolkit
    assert found.max_ulp == pytest.approx(float(row["max_ulp"]), rel=1e-8, abs=1e-8)
    assert ulpmap.eval(function, row["an_input_at_max"], dtype=row["format"], on="cuda").ulp == found.max_ulp
    assert row["misrounded"] in ("", str(found.misrounded)) and row["max_steps"] in ("", str(found.max_steps))


@needs_gpu
def test_torchs_exp_is_cudas_expf():
    assert ulpmap.sweep(torch.exp).digest == ulpmap.sweep("expf", toolkit="13.0").digest
    assert ulpmap.diff(torch.exp, "expf").differing == 0


@needs_gpu
def test_buffers_streams_and_devices_that_are_not_the_usual_ones():
    shared, kept, side = torch.empty(1 << 27, device="cuda"), [], torch.cuda.Stream()

    def on_a_side_stream(x):
        with torch.cuda.stream(side):
            torch.cuda._sleep(1_000_000)
            return torch.exp(x)

    functions = [
        torch.exp,
        torch.exp_,
        on_a_side_stream,
        lambda x: torch.exp(x, out=shared[: len(x)]),
        lambda x: kept.append(x) or x.exp(),
    ]
    digests = {ulpmap.sweep(function, "exp(x)", arrays="torch", range=(1e-9, 80)).digest for function in functions}
    with torch.cuda.stream(side):
        digests.add(ulpmap.sweep(torch.exp, range=(1e-9, 80)).digest)
    assert len(digests) == 1 and all(len(array.cpu()) for array in kept[:8])
    with pytest.raises(ValueError, match="on cuda:0, and gives one on the host"):
        ulpmap.sweep(lambda x: x.cpu(), "x", arrays="torch")
    with pytest.raises(ValueError, match="no arrays on this GPU"):
        ulpmap.sweep(np.exp, on="cuda")


@needs_gpu
def test_a_sweep_fits_little_free_memory_and_gives_it_back():
    def sweep():
        return ulpmap.sweep(lambda x: x.double().exp().float(), "exp(x)", arrays="torch", range=(1e-9, 80)).digest

    def free():
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info()[0]

    expected, before = sweep(), free()
    hog = torch.empty(before - (300 << 20), dtype=torch.uint8, device="cuda")
    assert sweep() == expected
    del hog
    assert free() > before - (64 << 20)


@needs_gpu
def test_eager_against_compiled():
    def silu(x):
        return x * torch.sigmoid(x)

    result = ulpmap.diff(silu, torch.compile(silu), "silu(x)", arrays="torch", on="cuda")
    assert result.differing == result.first_closer + result.second_closer + result.neither_closer > 0


@pytest.mark.parametrize(("arrays", "on"), PLACES)
def test_a_box_has_the_figures_of_mpfr(arrays, on):
    def figures(**options):
        row = ulpmap.sweep(lambda x, y: x * (1 / y), "x / y", arrays=arrays, on=on, **options).bits[0]
        return [row[column] for column in ["inputs", "max_ulp", "worst_input_2", "misrounded", "digest"]]

    for options in [
        {"range": {"x": (1.00001, 1.003), "y": (3, 3.000002)}},
        {"dtype": "f16", "range": {"x": (-3, -1), "y": (0.001, 0.0011)}},
    ]:
        assert figures(**options) == figures(mpfr_only=True, **options)
