"""Whole-array operations, against the scalars and NumPy's shapes."""

import base64
import copy
import operator
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from support.fixed_oracle import exact, random_raws

import lanewise as lw
from lanewise import broadcasting

Q15 = lw.Q(1, 15)
WIDE = lw.Q(40, 60)


def sample(fmt, *shape, seed=0):
    return fmt.from_raw(random_raws(random.Random(seed), fmt, max(np.prod(shape), 4))[: np.prod(shape)]).reshape(shape)


def fractions(array):
    return np.vectorize(exact, [object])(np.asarray(array, object))


def assert_equal(array, expected):
    assert np.shape(array) == np.shape(expected)
    assert fractions(array).tolist() == expected.tolist()


@pytest.mark.parametrize(("fmt", "dtype"), [(lw.Q(1, 7), "i1"), (lw.UQ(4, 5), "u2"), (lw.Q(30, 3), "i8"), (WIDE, "O")])
def test_raw_bits(fmt, dtype):
    array = fmt.array([[1, 0.25], ["0.5", Fraction(3, 4)]])
    assert (array.raw.dtype, array.shape, array.format) == (np.dtype(dtype), (2, 2), fmt)
    assert array.raw.tolist() == [[x.raw for x in row] for row in array]
    assert np.array_equal(fmt.from_raw(array.raw), array)


def test_from_raw_shares_the_storage_type_and_copies_others():
    bits = np.arange(6, dtype=np.int16)[::2]
    Q15.from_raw(bits)[1] = -1
    assert bits.tolist() == [0, -32768, 4]
    assert not np.shares_memory(Q15.from_raw(other := np.arange(3)).raw, other)
    assert lw.Q(65, 0).from_raw([-1, 2**63]).raw.tolist() == [-1, 2**63]
    assert lw.Q(64, 1).array([2**60 + 1, 0.5]).tolist() == [2**60 + 1, 0.5]


@pytest.mark.parametrize("fmt", [Q15, WIDE], ids=repr)
def test_indexing_and_shapes(fmt):
    a = sample(fmt, 4, 6)
    values = fractions(a)
    for index in (1, (slice(None), 2), (slice(3, 0, -2), None), ([0, 3], [1, 1]), a > 0, (..., -1)):
        assert_equal(a[index], values[index])
    for change in (np.transpose, np.ravel, np.flip, lambda x: x.reshape(3, -1).T, lambda x: np.concatenate([x, x], 1)):
        assert_equal(change(a), change(values))
    view, snapshot = a[1:, ::2], copy.copy(a)
    view[0] = [0.5, "0.25", lw.Q(2, 2)(-1)]
    view[1:, 0] = Q15(0.125)
    assert a[1, ::2].tolist() == [0.5, 0.25, -1] and a[3, 0] == 0.125
    assert_equal(snapshot, values)
    assert (a.max(), a.min(axis=0)[2], a.argmax()) == (
        fractions(a).max(),
        fractions(a)[:, 2].min(),
        fractions(a).argmax(),
    )


@pytest.mark.parametrize(("first", "second"), [(Q15, Q15), (lw.UQ(3, 9), WIDE)], ids=repr)
def test_arithmetic_broadcasts(first, second):
    a, b = sample(first, 5, 1, 9), sample(second, 9, 4, seed=1).T
    for operation in (operator.add, operator.sub, operator.mul):
        assert_equal(operation(a, b), operation(fractions(a), fractions(b)))
        assert operation(a, b).format == operation(a[0, 0, 0], b[0, 0]).format
    assert (a < b).tolist() == (fractions(a) < fractions(b)).tolist()
    assert (a * b).astype(first).tolist() == [[[first(x) for x in row] for row in plane] for plane in a * b]
    assert b.to_float().tolist() == fractions(b).astype(float).tolist()


def test_long_strided_operands():
    a = Q15.from_raw(np.arange(-30000, 30000, dtype=np.int16)).reshape(200, 300)
    assert np.array_equal((a[:, ::-3] + a[0, :100]).raw, a.raw[:, ::-3].astype(int) + a.raw[0, :100])


def test_plain_operands():
    a, x = sample(Q15, 6), Q15(0.5)
    values, counts = fractions(a), np.arange(6)
    for got, expected in [
        *((3 - a, 3 - values), (a * 1.25, values * Fraction(5, 4)), (x - a, Fraction(1, 2) - values)),
        *((counts * a, counts * values), (counts - x, counts - Fraction(1, 2)), (a / -4, values / -4)),
        *((-a, -values), (np.abs(a), abs(values)), (a**2, values**2), ((a * 1) << 3, values * 8)),
    ]:
        assert_equal(got, expected)
    for other in (0.1, Fraction(1, 3), 0, 2**600, np.nan, np.linspace(-1, 1, 6)):
        assert (a >= other).tolist() == [value >= bound for value, bound in np.broadcast(values, other)]
    assert (a >> counts).tolist() == [value >> k for value, k in zip(a, counts, strict=True)]
    assert lw.divide(a, 3, Q15).tolist() == [lw.divide(value, 3, Q15) for value in a]


def test_bit_operations():
    a = sample(lw.Q(3, 9), 40)
    assert a.bits(11, 4).tolist() == [x.bits(11, 4) for x in a]
    assert a.reinterpret(lw.UQ(0, 12)).tolist() == [x.reinterpret(lw.UQ(0, 12)) for x in a]
    assert a.leading_signs().tolist() == [x.leading_signs() for x in a]


def test_augmented_assignment_keeps_a_declared_format():
    a = alias = Q15.array([0.75, -0.5, 0.25])
    a += a[::-1]
    a[1:] *= 0.5
    assert a is alias and a.tolist() == [Q15.max, -0.5, Q15(Q15.max * 0.5)]
    exact_sum = a + 0
    exact_sum += 4
    assert exact_sum[1] == 3.5


@pytest.mark.parametrize("fmt", [Q15, lw.UQ(60, 4)], ids=repr)
def test_sums_are_exact(fmt):
    a, b = sample(fmt, 3, 40), sample(Q15, 40, 2, seed=1)
    values, others = fractions(a), fractions(b)
    assert exact(a.sum()) == values.sum() and exact(a[0] @ b[:, 1]) == values[0] @ others[:, 1]
    assert_equal(np.sum(a, axis=1, keepdims=True), values.sum(axis=1, keepdims=True))
    assert_equal(a.cumsum(axis=1), values.cumsum(axis=1))
    assert_equal(np.dot(a, b), values.dot(others))
    for mode in ("full", "same", "valid"):
        assert_equal(np.convolve(b[:6, 0], a[0], mode), np.convolve(others[:6, 0], values[0], mode))


def test_sums_of_extremes_and_of_nothing():
    a = Q15.array([-1] * 64)
    assert (a.sum(), a.sum().format, a @ a, a[:0].sum(), a[:0].cumsum().shape) == (-64, lw.Q(7, 15), 64, 0, (0,))
    assert_equal(a[:6].reshape(2, 3).sum(0), np.array([-2] * 3))


def test_small_work_is_compiled_once_it_recurs():
    routine = broadcasting.Routine(lambda: None)
    assert all(routine.ready_for(1) is routine.function for _ in range(broadcasting.PATIENCE))
    assert isinstance(routine.ready_for(1), lw.Kernel)


def test_printing():
    assert repr(Q15.array([[0.5, -1], [0, 0.25]])) == "Q(1, 15).array([[0.5, -1],\n                [0, 0.25]])"
    assert str(WIDE.zeros(5000)) == "[0 0 0 ... 0 0 0]"


def test_pickles_give_the_values_back():
    for fmt in (Q15, lw.UQ(-3, 100, "jam", "error"), lw.iso.padded.SatUAccum):
        a = sample(fmt, 2, 3)
        for protocol in (2, pickle.HIGHEST_PROTOCOL):
            same_format, x, expression, array = pickle.loads(pickle.dumps((fmt, a[0, 1], +a[0, 1], a.T), protocol))
            assert same_format is fmt is x.format is array.format and x == a[0, 1] and np.array_equal(array, a.T)
            assert expression.declared == (+x).declared


STORED = (
    b"clanewise.fixedpoint.pickles\nload_scalar\n(I%d\n"
    b"clanewise.fixedpoint.pickles\nload_format\n(I1\nI01\nI1\nI15\nVfloor\nVwrap\nV\ntRI-8192\nI01\ntR."
)


# Never write this anew: users have such files.
FIRST_RELEASE = (
    "gASVfwIAAAAAAABdlCiMG2xhbmV3aXNlLmZpeGVkcG9pbnQucGlja2xlc5SMCmxvYWRfYXJyYXmUk5QoSwFoAYwLbG9hZF9mb3JtYXSUk5QoSwGJ"
    "Sv3///9LZIwDamFtlIwFZXJyb3KUjACUiXSUUpSMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmUjAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRh"
    "cnJheZSTlEsAhZRDAWKUh5RSlChLAUsChZRoDowFZHR5cGWUk5SMA1YxNpSJiIeUUpQoSwOMAXyUTk5OSxBLAUsAdJRiiUMgAQAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAAAAAAAAAEAAACUdJRiiHSUUpRoAyhLAWgFKEsBiUsQSw+MBWZsb29ylIwIc2F0dXJhdGWUjBBwYWRkZWQuU2F0VUFjY3VtlIl0"
    "lFKUaA1oEEsAhZRoEoeUUpQoSwFLAksBhpRoF4wCdTSUiYiHlFKUKEsDjAE8lE5OTkr/////Sv////9LAHSUYolDCADAAAAAAAEAlHSUYoh0lFKU"
    "aAMoSwFoBShLAYhLAUsLjAl0aWVzX2V2ZW6UaCJoCIh0lFKUaA1oEEsAhZRoEoeUUpQoSwFLAYWUaCyJQwQABAD+lHSUYoh0lFKUaAGMC2xvYWRf"
    "c2NhbGFylJOUKEsBaAUoSwGISwFLD2gzaCJoCIh0lFKUigUAQACAAIh0lFKUaAMoSwFoBShLAYhLAksPaDNoImgIiXSUUpRoDWgQSwCFlGgSh5RS"
    "lChLAUsBhZRoF4wCaTSUiYiHlFKUKEsDaC1OTk5K/////0r/////SwB0lGKJQwQAgAAAlHSUYol0lFKUZS4="
)


def test_pickles_of_the_first_release_stay_readable():
    expected = [
        lw.UQ(-3, 100, "jam", "error").from_raw([1, 1 << 96]),
        lw.iso.padded.SatUAccum.array([[1.5], [2]]),
        lw.Complex(lw.Q(1, 11)).array([0.5 - 0.25j]),
        lw.Complex(Q15)(0.5, -1),
        -Q15.array([-1]),
    ]
    loaded = pickle.loads(base64.b64decode(FIRST_RELEASE))
    assert [(repr(each), each.declared) for each in loaded] == [(repr(each), each.declared) for each in expected]


def test_stored_pickles_stay_readable():
    assert repr(pickle.loads(STORED % 1)) == "Q(1, 15, rounding='floor', overflow='wrap')(-0.25)"
    with pytest.raises(pickle.UnpicklingError, match="version 2"):
        pickle.loads(STORED % 2)
    load, arguments = Q15.array([0.5]).__reduce__()
    assert (load.__name__, arguments[:2], arguments[2].tolist(), arguments[3]) == (
        "load_array",
        (1, Q15),
        [16384],
        True,
    )
    assert load(1, Q15, np.array([16384], ">i2"), True).tolist() == [0.5]


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda a: np.asarray(a), TypeError, r"\.to_float\(\)"),
        (lambda a: np.sin(a), TypeError, r"\.to_float\(\)"),
        (lambda a: np.mean(a), TypeError, r"\.to_float\(\)"),
        (lambda a: a.astype(float), TypeError, r"\.to_float\(\)"),
        (lambda a: a * np.ones(3), TypeError, "give it a format"),
        (lambda a: np.ones(3) * a, TypeError, "give it a format"),
        (lambda a: a + 0.1, TypeError, "give it a format"),
        (lambda a: a / a, TypeError, "lw.divide"),
        (lambda a: a + a[:2], ValueError, "broadcast"),
        (lambda a: a @ a[:2], ValueError, "don't align"),
        (lambda a: a.convolve(a, "circular"), ValueError, "unknown mode"),
        (lambda a: lw.divide(a, a, Q15), ZeroDivisionError, "by zero"),
        (lambda a: Q15.array(np.full(99, np.nan)), ValueError, "NaN"),
        (lambda a: Q15.array([[0], [0, 0]]), ValueError, "same length"),
        (lambda a: Q15.array(np.ma.zeros(3)), TypeError, "no mask"),
        (lambda a: Q15.from_raw(np.array([0, 40000])), ValueError, "got 40000"),
        (lambda a: lw.Q(1, 11).from_raw(np.array([2048], np.int16)), ValueError, "got 2048"),
        (lambda a: Q15.from_raw(np.zeros(3)), TypeError, "takes integers"),
    ],
)
def test_bad_input(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(Q15.zeros(3))
