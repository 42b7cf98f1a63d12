"""CompileError and WrapWarning."""

import pickle
import traceback
import warnings

import numpy as np
import pytest
from support.generator.comparison import define
from support.oracle import compiled, refusal

import lanewise as lw


def test_an_error_shows_the_line_a_caret_and_the_fix():
    def kernel(größe, n):
        return größe[0] + größe[n / 2]

    assert str(refusal(kernel, np.zeros(4), 2)).splitlines() == [
        "an index must be an integer, not float",
        f'  File "{__file__}", line {kernel.__code__.co_firstlineno + 1}',
        "    return größe[0] + größe[n / 2]",
        "                      ^^^^^^^^^^^^",
        "  Fix: convert it with int(...), or divide with // in place of /",
    ]


def test_an_error_in_a_helper_names_the_call_and_hides_the_compiler():
    def helper(x):
        return {x: 1}

    def kernel(x):
        return helper(x)

    error = refusal(kernel, 1)
    assert error.line == helper.__code__.co_firstlineno + 1
    assert f"line {kernel.__code__.co_firstlineno + 1}" in str(error)
    assert "frontend/expressions" not in "".join(traceback.format_exception(error))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return missing", "name 'missing' is not defined"),
        ("return a[0, 0]", "too many indices"),
        ("return a[n > 0]", "bool index"),
        ("return a[0] & 1", "`&` isn't supported between float64 and int"),
        ("return n[0]", "int can't be indexed"),
        ("return len(n)", "int has no length"),
        ("return n + None", "between int and None"),
        ("return range(0.5)", "must be an integer"),
        ("return math.sqrt(a)", "expected a number"),
        ("return math.sqrt(1, 2)", "can't call it with these arguments"),
        ("return np.fft.fft(a)", "np.fft.fft() isn't supported"),
        ("return np.zeros(n, np.float16)", "dtype float16"),
        ("return np.nothing", "has no attribute 'nothing'"),
        ("return a.ctypes", "`.ctypes` of a 1-D float64 array"),
        ("x, y = 1, 2, 3", "can't unpack 3 values into 2"),
        ("if a: pass", "truth value of an array"),
        ("return a if n else n", "a 1-D float64 array on one path and int on another"),
        ("x = 0\nwhile n: x = (x,)\nreturn x", "`x` is int on one path and tuple(int) on another"),
        ("try: pass\nfinally: pass", "`try` isn't supported"),
        ("global g\ng = 1", "can't assign to an outer variable"),
        ("yield n", "`yield`"),
        ("return abs", "can't return `abs`"),
        ("return (lambda x: x)()", "missing its argument 'x'"),
        ("pairs = zip(a, a)", "can't keep what zip() gives"),
        ("return np.linspace(1j, a[0], n)", "isn't supported for a complex number"),
        ("return 'a' if n else 'b'", "the string 'a' on one path and the string 'b' on another"),
        ("raise 3", "isn't an exception class"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(body, words):
    source = "def kernel(a, n):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    error = refusal(define(source), np.zeros(3), 2)
    assert words in error.cause
    assert error.text in source
    assert len(str(error).splitlines()) <= 6


@pytest.mark.parametrize(
    ("argument", "words"),
    [({}, "dict"), (np.zeros(2, np.float16), "float16"), (np.ma.zeros(2), "MaskedArray"), (np.zeros(2, ">f8"), ">f8")],
)
def test_an_unsupported_argument_is_refused_by_name(argument, words):
    assert words in str(refusal(lambda x: 0, argument))


def _wrap_warnings(statement, dtype=np.uint8):
    source = f"def kernel(a, out):\n    total = 0\n    for i in range(len(a)):\n        {statement}\n    return total\n"
    with warnings.catch_warnings(record=True, action="always") as caught:
        compiled(define(source))(np.ones(3, dtype), np.zeros(3, np.int32))
    return [warning for warning in caught if warning.category is lw.WrapWarning]


@pytest.mark.parametrize(
    "statement",
    [
        "total += a[i]",
        "if a[i]: total = total + a[i] * a[i]",
        "out[i] = a[i] * a[i]",
        "total += int(abs(a[i] - a[0]))",
        "out[i] = (a[i] + a[0]) / 2",
    ],
)
def test_a_wrap_that_is_widened_or_accumulated_warns_once(statement):
    (warning,) = _wrap_warnings(statement)
    assert warning.lineno == 4
    assert "int(" in str(warning.message)


@pytest.mark.parametrize(
    "statement",
    [
        "total += int(a[i])",
        "a[i] = a[i] * 3 + 1",
        "out[i] = (a[i] >> 1) + (a[0] >> 1)",
        "out[i] = (a[i] + a[0]) & 15",
        "out[i] = np.uint8(a[i] + a[0])",
        "total = max(total, a[i])",
        "total += a[i] > 0",
    ],
)
def test_arithmetic_that_cannot_wrap_or_is_meant_to_is_quiet(statement):
    assert not _wrap_warnings(statement)


def test_wider_integers_are_quiet():
    assert not _wrap_warnings("total += a[i]", np.int32)
