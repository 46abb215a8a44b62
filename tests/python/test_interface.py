"""The commands from Python, with NumPy."""

import csv
import io
import json
import platform
import re
import shlex
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import ulpmap

ROOT = Path(__file__).resolve().parents[2]
WITHOUT_AVX512 = "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL"


def cube(x):
    return x * x * x


def figures(result):
    return result.max_ulp, result.worst_input, result.misrounded, result.digest


def test_a_sweep_has_the_columns_of_the_csv_with_floats_for_bits(folder, capfd):
    result = ulpmap.sweep(cube, "x^3", range=(1, 2))
    assert (round(result.max_ulp, 7), result.worst_input, result.inputs) == (
        1.2873573,
        float.fromhex("0x1.94ffp+0"),
        2**23 + 1,
    )
    assert result.worst_output == cube(np.float32(result.worst_input))
    assert result.bits[0].worst_input == "0x3fca7f80"
    assert result.toolkit == f"numpy {np.__version__}" and result.records[0]["subject"]["kind"] == "python"
    assert "1.29  0x3fca7f80" in repr(result) and "<svg" in result._repr_html_()
    assert capfd.readouterr() == ("", "") and not list(folder.iterdir())


def test_a_callable_has_the_figures_of_the_same_code_in_the_catalogue_and_of_mpfr_alone():
    options = {
        "range": [(-1e-44, 1e-44), ("0.999", "1.001"), (3.402e38, np.inf)],
        "metric": ["abs", "rel"],
        "on": "host",
    }
    ours, listed = ulpmap.sweep(np.sqrt, **options), ulpmap.sweep("sqrtf", **options)
    assert figures(ours) == figures(listed) == figures(ulpmap.sweep(np.sqrt, mpfr_only=True, **options))
    assert ours.max_rel == listed.max_rel > 0


@pytest.mark.skipif(np.__version__ != "2.2.6" or platform.machine() != "x86_64", reason="they are of 2.2.6 with AVX2")
@pytest.mark.parametrize("row", list(csv.DictReader((ROOT / "tests/data/numpy.csv").read_text().splitlines()[1:])))
def test_numpy_has_its_published_figures(row, python):
    command = ["-m", "ulpmap", "sweep", "--python", f"numpy:{row['function']}", "--format", "json"]
    (found,) = json.loads(python(*command, NPY_DISABLE_CPU_FEATURES=WITHOUT_AVX512).stdout)
    assert (f"{found['max_ulp']:.9f}", found["misrounded"]) == (row["max_ulp"], int(row["misrounded"]))
    assert np.uint32(int(found["worst_input"], 16)).view(np.float32) == float.fromhex(row["an_input_at_max"])


@pytest.mark.parametrize("kind", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_each_format_agrees_with_another_implementation_of_it(kind):
    widened = ulpmap.sweep(lambda x: x.astype(np.float32), "x", dtype=(kind, np.float32))
    assert (widened.inputs, widened.max_ulp, widened.misrounded) == (256 ** np.dtype(kind).itemsize, 0, 0)
    info = ml_dtypes.finfo(kind)
    least, largest = float(info.smallest_subnormal), min(float(info.max), 3e38)
    narrowed = ulpmap.sweep(
        lambda x: x.astype(kind), "x", dtype=("f32", kind), range=[(-2 * least, -least / 4), (largest / 2, 2 * largest)]
    )
    assert (narrowed.max_ulp, narrowed.misrounded, narrowed.zero_sign_mismatches) == (0.5, 0, 0)


def test_several_subjects_or_formats_give_a_row_each():
    result = ulpmap.sweep(np.sqrt, dtype=["f16", "bf16"])
    assert [(row.dtype, row.misrounded) for row in result] == [("f16", 0), ("bf16", 0)]
    with pytest.raises(AttributeError, match="2 rows"):
        _ = result.max_ulp
    assert [row.function for row in ulpmap.sweep(["expf", "sincosf"], on="host", range="1:1.001")] == [
        "expf",
        "sincosf.sin",
        "sincosf.cos",
    ]


def test_a_search_replays_and_equals_that_of_the_catalogue():
    options = {"range": {"x": (1, 2), "y": "3:4"}, "samples": 1e6, "on": "host"}
    found = ulpmap.search(lambda x, y: x * (1 / y), "x/y", **options)
    assert 1.4 < found.max_ulp < 1.5
    assert ulpmap.eval(lambda x, y: x * (1 / y), found.worst_input, found.worst_input_2, ref="x/y").ulp == found.max_ulp
    assert ulpmap.search(np.divide, **options).max_steps_inputs == ulpmap.search("x/y", **options).max_steps_inputs


def test_a_diff_says_which_is_closer():
    result = ulpmap.diff(cube, lambda x: cube(x.astype(np.float64)).astype(np.float32), "x^3", range=(1, 1.1))
    assert result.second_closer == result.differing == ulpmap.sweep(cube, "x^3", range=(1, 1.1)).misrounded > 0
    assert ulpmap.diff(np.sqrt, "sqrtf", range=(1, 2), on="host").differing == 0


def test_a_check_fails_with_the_witness_and_a_line_that_replays_it(folder):
    assert ulpmap.check(cube, "x^3", ulp=1.29, steps=1, range=(1, 2))[1].verdict == "ok"
    with pytest.raises(AssertionError, match="0x3e4d .1.5751953. +broken") as failure:
        ulpmap.check(cube, "x^3", ulp=1.1, range=(1, 2), dtype=np.float16)
    line = str(failure.value).splitlines()[-1]
    assert line == "ulpmap.eval(cube, '0x3e4d', ref='x^3', dtype='f16')"
    assert round(eval(line).ulp, 7) == 1.1202798
    with pytest.raises(AssertionError, match=r"ulpmap.eval\(numpy.divide, '0x\w+', '0x\w+'\)"):
        ulpmap.check(np.divide, ulp=0.4, range=(1, 2))
    assert not list(folder.iterdir())


def test_records_of_two_lambdas_stay_apart_and_the_same_one_replaces_its_own(folder):
    for function in [lambda x: x * x * x, lambda x: x**3, lambda x: x * x * x, np.negative]:
        ulpmap.sweep(function, "x^3", range=(1, 1.01), out=folder / "run")
    rows = list(csv.DictReader(io.StringIO((folder / "run/summary.csv").read_text())))
    assert [row["function"] for row in rows] == ["lambda", "lambda", "negative"]


def test_the_command_takes_a_file_and_its_report_replays(folder, python):
    (folder / "my code.py").write_text(
        "def cube(values):\n    return values * values * values\ndef fails(x):\n    1 / 0\n"
    )
    swept = python("-m", "ulpmap", "sweep", "--python", "my code.py:cube", "--ref", "x^3", "--range", "1:2")
    assert "1.29  0x3fca7f80" in swept.stdout and f"numpy-{np.__version__}" in swept.stderr
    assert python("-m", "ulpmap", "report", *folder.glob("results/*"), "--out", "page.md").returncode == 0
    line = re.search(r"^ulpmap (eval .*)  # max ulp 1.29: (\w+)", (folder / "page.md").read_text(), re.MULTILINE)
    assert line[2] in python("-m", "ulpmap", *shlex.split(line[1])).stdout
    for location, status, words in [
        ("my code.py:fails", 3, 'my code.py", line 4, in fails'),
        ("my code.py:other", 2, "has no other"),
        ("nowhere:exp", 2, "no module nowhere"),
        ("nowhere.py:exp", 2, "not a file"),
        ("numpy.exp", 2, "MODULE:NAME"),
        ("numpy:pi", 2, "not callable"),
    ]:
        outcome = python("-m", "ulpmap", "sweep", "--python", location, "--ref", "x")
        assert (outcome.returncode, words in outcome.stderr) == (status, True), outcome.stderr


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ulpmap.sweep(cube), "give the exact function as ref"),
        (lambda: ulpmap.sweep(np.sinc), "does not say what it computes"),
        (lambda: ulpmap.search(np.remainder), "does not say what it computes"),
        (lambda: ulpmap.sweep(np.power), "ulpmap.search"),
        (lambda: ulpmap.sweep(np.exp, rang=(1, 2)), "--range"),
        (lambda: ulpmap.sweep(np.exp, range=(2, 1)), "wrong order"),
        (lambda: ulpmap.sweep(np.exp, dtype=np.float64), "unknown format 'float64'"),
        (lambda: ulpmap.sweep(np.exp, arrays="pandas"), "numpy, torch, jax, cupy"),
        (lambda: ulpmap.sweep(np.exp, on="mps"), "no device mps"),
        (lambda: ulpmap.sweep(np.exp, round="up"), "rounding mode"),
        (lambda: ulpmap.sweep("expff"), "did you mean expf"),
        (lambda: ulpmap.check(np.exp, ulp=-1), "at least zero"),
    ],
)
def test_bad_input_is_a_value_error_with_its_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_sweep_answers_further_questions(folder):
    def dented(x):
        return np.where(x == 1.5, np.float32(0), x)

    options = {"range": (1, 2), "above": 1, "worst": 1, "metric": ["outputs", "monotone"], "plot": folder / "plot.svg"}
    result = ulpmap.sweep(dented, "x", **options)
    assert (result.above, result.min_output, result.min_output_input, result.falls) == (1, 0, 1.5, 1)
    assert [(row.input, row.ulp) for row in result.listed] == [(1.5, 1.5 * 2**23)]
    assert "<svg" in (folder / "plot.svg").read_text()
    with pytest.raises(AssertionError, match="0x3fbfffff"):
        ulpmap.check(dented, "x", range=(1, 2), falls=0)


def test_the_examples_of_the_manual_run():
    for page in ["README.md", "docs/python.md"]:
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        runnable = [block for block in blocks if "torch" not in block]
        assert blocks
        exec("\n".join(runnable), {})


def test_a_function_of_two_arguments_is_swept_on_a_box():
    result = ulpmap.sweep(np.multiply, "x * y", dtype="f16", range={"x": (1, 2), "y": (-3, -2)})
    assert (result.inputs, result.misrounded, result.max_ulp) == (1025 * 513, 0, 0.5)
    assert 1 <= result.worst_input <= 2 and -3 <= result.worst_input_2 <= -2
    assert "<svg" in result._repr_html_()
