"""Callables that do not do as they should, and a process that must stay as it is."""

import contextvars
import os
import signal
import threading
import time
import traceback
import warnings

import numpy as np
import pytest
import ulpmap

RANGE = {"range": (1, 1.1)}


def digest(function):
    return ulpmap.sweep(function, "exp(x)", **RANGE).digest


def test_a_callable_that_changes_keeps_or_reuses_arrays_gets_the_right_figures():
    kept, shared = [], np.empty(1 << 16, np.float32)

    def keeps(x):
        kept.append((x, x.copy()))
        return np.exp(x)

    def spoils(x):
        result = np.exp(x)
        x[:] = 0
        return result

    def read_only(x):
        return np.broadcast_to(np.exp(x), x.shape)

    def strided(x):
        return np.repeat(np.exp(x), 2)[::2]

    functions = [keeps, spoils, read_only, strided, lambda x: np.exp(x, out=x), lambda x: np.exp(x, out=shared)]
    assert {digest(function) for function in functions} == {digest(np.exp)}
    assert all(np.array_equal(array, copy) for array, copy in kept)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x[1:], r"shape \[65535\]"),
        (lambda x: x.reshape(2, -1), "shape"),
        (lambda x: x.sum(), "no array"),
        (lambda x: x.astype(np.float64), "float64, not f32"),
        (lambda x: x.astype(np.float16), "f16, not f32"),
        (lambda x: x > 0, "bool, not f32"),
        (lambda x: list(x), "list, which is no array"),
        (lambda x: None, "NoneType"),
        (lambda x: np.exp(x) / np.exp(x).sum(), "not elementwise"),
        (lambda x: x / x.max(), "not elementwise"),
        (lambda x: x - x.mean(), "not elementwise"),
        (np.cumsum, "not elementwise"),
        (np.sort, "not elementwise"),
        (lambda x: np.roll(x, 1), "not elementwise"),
        (lambda x: x[::-1], "not elementwise"),
    ],
)
@pytest.mark.parametrize("options", [{}, RANGE, {"range": (1, 1.00001)}])
def test_a_wrong_result_or_a_function_of_the_whole_array_is_refused(function, words, options):
    with pytest.raises(ValueError, match=words):
        ulpmap.sweep(function, "x", **options)


def test_a_function_of_the_whole_array_is_refused_by_every_command():
    def softmax(x):
        return np.exp(x) / np.exp(x).sum()

    calls = [
        lambda: ulpmap.check(softmax, "x", ulp=1),
        lambda: ulpmap.diff(np.exp, softmax, "exp(x)"),
        lambda: ulpmap.eval(softmax, 1, ref="x"),
        lambda: ulpmap.search(lambda x, y: softmax(x) * y, "x*y"),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="not elementwise"):
            call()


def test_a_random_callable_is_refused():
    random = np.random.default_rng(1)
    with pytest.raises((RuntimeError, ValueError), match="run again|not repeatable"):
        ulpmap.sweep(lambda x: x * (random.random(x.shape) < 0.9), "x", **RANGE)


def test_an_exception_arrives_as_it_is_with_its_traceback():
    class Mine(Exception):
        pass

    def fails_late(x):
        if (x == 1.0625).any():
            raise Mine
        return x

    with pytest.raises(Mine) as failure:
        ulpmap.sweep(fails_late, "x", **RANGE)
    assert traceback.extract_tb(failure.tb)[-1].name == "fails_late"


def test_the_callable_runs_on_the_callers_thread_and_its_warnings_stay_quiet():
    setting, seen = contextvars.ContextVar("setting", default=0), set()
    setting.set(1)

    def overflows(x):
        seen.add((threading.get_ident(), setting.get()))
        return np.exp(x)

    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        for function in [overflows, np.exp]:
            assert ulpmap.sweep(function, "exp(x)", range=(88, 89)).inf_mismatches == 0
        assert np.geterr()["over"] == "raise"
    assert seen == {(threading.get_ident(), 1)}


@pytest.mark.parametrize("subject", [np.sin, lambda x: np.sin(x), "sinf"])
def test_ctrl_c_ends_a_sweep_of_hours_and_the_next_one_works(subject):
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        ulpmap.sweep(subject, "sin(x)" if callable(subject) else None, on="host", mpfr_only=True)
        time.sleep(60)
    assert ulpmap.sweep(np.sqrt, **RANGE).misrounded == 0


STATE = r"""
import ctypes, re, numpy
def state():
    libc, environment = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(64)
    libc.feclearexcept(-1), libc.fegetenv(environment)
    status = open("/proc/self/status").read()
    # glibc takes two signals for itself once there is a second thread.
    handled = [int(mask, 16) & 0x7FFFFFFF for mask in re.findall(r"Sig(?:Ign|Cgt):\s*(\w+)", status)]
    return environment.raw[:2], environment.raw[28:32], handled, libc.fegetround()
"""


def test_neither_the_import_nor_a_sweep_changes_the_process(python):
    code = f"{STATE}before = state()\nimport ulpmap\nassert state() == before\n"
    outcome = python("-c", code + "ulpmap.sweep(numpy.exp, range=(1, 2))\nassert state() == before")
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_a_caller_that_rounds_up_changes_its_callable_and_not_the_engine(python):
    code = """
import ctypes, numpy, ulpmap
ctypes.CDLL("libm.so.6").fesetround(0x800)
print(*[ulpmap.sweep(f, "1/x", range=(1, 2)).misrounded for f in (numpy.reciprocal, lambda x: 1 / x)])
print(ulpmap.sweep("1/x", range=(1, 2), on="host").misrounded)
"""
    x = np.arange(0x3F800000, 0x40000001, dtype=np.uint32).view(np.float32)
    below = int(((1 / x).astype(np.float64) * x < 1).sum())
    assert python("-c", code).stdout.split() == [str(below), str(below), "0"]


def test_a_fork_after_a_sweep_gets_an_error_and_does_not_hang(python):
    sweep = "ulpmap.sweep(numpy.exp, range=(1, 2))"
    code = f"import os, numpy, ulpmap\n{sweep}\nos.wait() if os.fork() else {sweep}"
    assert "start processes with 'spawn'" in python("-c", code).stderr
