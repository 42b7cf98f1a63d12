"""Arguments in and results out."""

import copy
import inspect
import pickle
import sys
from collections import namedtuple

import numpy as np
import pytest

import lanewise as lw

Point = namedtuple("Point", "x y")


@lw.jit
def same(x):
    """Gives it back."""
    return x


@lw.jit
def total(a):
    s = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            s = 3 * s + a[i, j]
    return s


def python_calls(call):
    """The Python functions that run during a call."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return names[1:]


def test_a_call_of_a_kernel_by_a_kernel_is_guarded_by_native_code():
    inner = lw.jit(lambda a: len(a))
    outer = lw.jit(lambda a: inner(a) + 1)
    assert outer(a := np.zeros(3)) == 4
    assert python_calls(lambda: outer(a)) == []
    inner.py_func.__code__ = (lambda a: -len(a)).__code__
    assert outer(a) == -2


SCALARS = [
    *(True, False, 7, -(2**31), 2**31, -(2**63), 2**63, 2**64 - 1, -0.0, float("inf"), np.True_, np.False_),
    *(
        np.int8(-128),
        np.uint16(65535),
        np.int32(-1),
        np.int64(-5),
        np.uint64(2**64 - 1),
        np.float32(0.1),
        np.float64(2),
    ),
    *(None, "text", (), (1, (2.5, np.int8(3)), None), Point(1, 2.5)),
]


def test_every_kind_of_value_comes_back_as_it_went_in():
    for value in SCALARS:
        same(value)
    for value in SCALARS:
        assert repr(same(value)) == repr(value)
        assert type(same(value)) is type(value)
        assert python_calls(lambda value=value: same(value)) == []


def test_an_int_beyond_64_bits_is_an_overflow_error():
    for value in (2**64, -(2**63) - 1):
        with pytest.raises(OverflowError):
            same(value)


def test_an_equal_string_matches_though_it_is_another_object(compilations):
    kernel = lw.jit(cache=False)(same.py_func)
    assert [kernel("".join(["ab", "c"])) for _ in range(3)] == ["abc"] * 3
    assert len(compilations) == 1


def test_arrays_of_any_layout(tmp_path):
    base = np.arange(24.0).reshape(4, 6)
    read_only = base.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(bytearray(b"\0" + base.tobytes()), offset=1).reshape(4, 6)
    field = np.zeros((4, 6), [("tag", "u1"), ("value", "f8")])["value"]
    field[...] = base
    mapped = np.memmap(tmp_path / "data", np.float64, "w+", shape=(4, 6))
    mapped[...] = base
    arrays = [base, base.T, base[::-1, 1::2], base[:0], np.broadcast_to(base[0], (3, 6)), read_only, unaligned, field]
    arrays += [np.arange(rows * fields * 1.0).reshape(rows, fields) for rows in (85, 86) for fields in (1, 2, 3, 4, 5)]
    for array in [*arrays, mapped, pickle.loads(pickle.dumps(base)), base.astype("l"), base.astype("q")]:
        assert total(array) == total.py_func(array)
        assert python_calls(lambda array=array: total(array)) == []


@pytest.mark.parametrize(
    ("array", "named"),
    [
        (np.zeros((2, 2), ">f8"), ">f8"),
        (np.ma.zeros((2, 2)), "MaskedArray"),
        (np.zeros((2, 2), object), "object"),
        (np.broadcast_to(0.0, (1, 2**50)), "shorter than"),
        ([[1.0]], "list"),
    ],
    ids=["byte-swapped", "masked", "objects", "endless", "list"],
)
def test_an_argument_that_we_would_misread_is_refused_by_name(array, named):
    total(np.zeros((2, 2)))
    total(np.broadcast_to(0.0, (2, 2)))
    with pytest.raises(lw.CompileError, match=f"argument `a` of total.*{named}"):
        total(array)


def test_keywords_and_defaults_are_bound_natively():
    @lw.jit
    def digits(a, /, b, c=3, *, d=4, e):
        return (((a * 10 + b) * 10 + c) * 10 + d) * 10 + e

    calls = [((1, 2), {"e": 5}), ((1,), {"e": 5, "b": 6}), ((1, 2, 7), {"d": 8, "e": 9})]
    for arguments, keywords in calls:
        assert digits(*arguments, **keywords) == digits.py_func(*arguments, **keywords)
    assert python_calls(lambda: digits(1, e=2, b=3)) == []
    assert digits(1, 2, **{"".join(["e", ""]): 5}) == 12345

    wrong = [((1, 2, 3, 4, 5), {}), ((1, 2), {}), ((), {"a": 1, "b": 2, "e": 3}), ((1, 2), {"b": 2, "e": 5})]
    for arguments, keywords in [*wrong, ((1, 2), {"e": 5, "f": 6})]:
        with pytest.raises(TypeError, match=r"digits\(\)"):
            digits(*arguments, **keywords)


def test_a_default_can_be_left_out_after_it_was_given():
    @lw.jit
    def scaled(x, factor=2):
        return x * factor

    assert [scaled(3, 5), scaled(3), scaled(x=4), scaled(3, 1.5)] == [15, 6, 8, 4.5]
    with pytest.raises(TypeError):
        scaled(1, 2, 3)


def test_overlapping_arguments_get_a_version_of_their_own(compilations):
    @lw.jit(cache=False)
    def shift(source, target):
        for i in range(len(target)):
            target[i] = source[i] + 1

    for source, target in [(slice(0, 100), slice(100, 200)), (slice(0, 100), slice(1, 101))] * 2:
        actual, expected = np.zeros(200), np.zeros(200)
        shift(actual[source], actual[target])
        shift.py_func(expected[source], expected[target])
        np.testing.assert_array_equal(actual, expected)
    assert len(compilations) == 2


@pytest.mark.parametrize("strides", [(8, 8), (0, 8), (16, 0), (-8, 16), (520, 8)])
def test_an_array_may_overlap_itself(strides):
    actual, expected = np.zeros(400), np.zeros(400)
    views = [np.lib.stride_tricks.as_strided(array[10:], (3, 64), strides) for array in (actual, expected)]
    bump(views[0])
    bump.py_func(views[1])
    np.testing.assert_array_equal(actual, expected)


@lw.jit
def bump(a):
    for j in range(a.shape[1]):
        a[0, j] += 1
        a[1, j] += a[0, j]
        a[2, j] += a[1, j]


def test_a_store_to_a_read_only_array_raises_as_numpy_does():
    array = np.zeros((3, 3))
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        bump(array)


class Shapes:
    @staticmethod
    @lw.jit
    def square(x):
        return x * x

    @lw.jit
    @staticmethod
    def cube(x):
        return x * x * x


class Vector(Point):
    @lw.jit
    def dot(self, other):
        return self.x * other.x + self.y * other.y


def test_kernels_as_methods():
    assert (Shapes.square(3), Shapes().square(3), Shapes().cube(3)) == (9, 9, 27)
    assert Vector(1, 2).dot(Vector(3, 4)) == 11


def test_a_kernel_looks_like_its_function_and_pickles_by_reference():
    assert (same.__name__, same.__doc__, same.__module__) == ("same", "Gives it back.", __name__)
    assert inspect.signature(same) == inspect.signature(same.py_func)
    assert pickle.loads(pickle.dumps(same)) is same
    assert pickle.loads(pickle.dumps(Shapes.square)) is Shapes.square
    assert copy.deepcopy(same) is same


def test_the_jit_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("LANEWISE_DISABLE_JIT", "1")
    assert lw.jit(same.py_func)([1]) == [1]


@pytest.mark.parametrize(
    ("use", "error", "words"),
    [
        (lambda: lw.jit(nopython=True), TypeError, "leave it out"),
        (lambda: lw.jit("float64(float64)"), TypeError, "no signature"),
        (lambda: lw.jit(len), TypeError, "builtin_function"),
        (lambda: lw.jit(target="tpu"), ValueError, "tpu"),
    ],
)
def test_misuse_of_the_decorator_is_explained(use, error, words):
    with pytest.raises(error, match=words):
        use()


@pytest.mark.parametrize("format", [lw.Q(1, 15), lw.UQ(40, 24), lw.Q(3, 100), lw.UQ(128, 0)], ids=repr)
def test_fixed_point_values_go_in_and_out_natively(format):
    extremes = [format.from_raw(raw) for raw in (format.spec.low, 1, format.spec.high)]
    array = format.array(extremes)
    for value in (*extremes, extremes[0] * extremes[2]):
        result = same(value)
        assert (result.raw, result.format, result.declared) == (value.raw, value.format, value.declared)
        assert python_calls(lambda value=value: same(value)) == []
    assert same(array) is array and same(array) is array
    assert python_calls(lambda: same(array)) == []

    @lw.jit
    def backwards(a, format):
        copy = format.zeros(len(a))
        for i in range(len(a)):
            copy[i] = a[-1 - i]
        return copy, a[::-1]

    for result in backwards(array, format):
        assert result.format is format and list(result) == extremes[::-1]
