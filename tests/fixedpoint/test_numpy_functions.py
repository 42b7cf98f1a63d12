"""NumPy's functions on fixed point: the same in kernels and outside, and the same values as on floats."""

import copy
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import lanewise as lw

Q17 = lw.Q(1, 17)
C17 = lw.Complex(Q17)
RANDOM = np.random.default_rng(0)
X, Y = (Q17.array(RANDOM.uniform(-1, 1, 70)) for _ in range(2))
Z = C17.array(X.to_float() + 1j * Y.to_float())


def values(result):
    if isinstance(result, lw.FixedArray):
        return result.to_complex().tolist()
    return result.tolist() if isinstance(result, np.ndarray) else complex(result)


def agrees(function, *arguments):
    theirs, ours = copy.deepcopy(arguments), copy.deepcopy(arguments)
    results = function(*theirs)
    assert repr((results, theirs)) == repr((lw.jit(function)(*ours), ours))
    return results


def orderings(x, y):
    return np.sort(x), np.argsort(x), x.max(), x.argmin(), lw.med3(x[0], x[1], y[2])


def choices(x, y):
    return np.where(x > y, x, 0), np.maximum(x, y), np.clip(x, -0.5, y[0]), np.diff(x, 2), np.append(x, y), x**2


def parts(x, y):
    return x.real, np.imag(x), x.conjugate(), np.conj(x[1]), np.count_nonzero(x), np.outer(x[:2], y[:3])


@pytest.mark.parametrize(("function", "x"), [(orderings, X), (choices, X), (parts, X), (parts, Z[::-1])])
def test_the_values_are_those_of_floats(function, x):
    floats = x.to_complex() if x.format is C17 else x.to_float()
    assert [*map(values, agrees(function, x, Y))] == [*map(values, function(floats, Y.to_float()))]


def test_stores_through_the_views_of_a_complex_array():
    def shuffle(z):
        real, bits = z.real, z.raw
        for n in range(1, len(z)):
            real[n] = z[n - 1].imag
            z[n] = z[n] * 1j
            bits[n - 1, 1] >>= 1
        z.imag[1:] = z.real[:-1]
        return z.to_complex(), complex(z[3])

    agrees(shuffle, Z)


def test_a_copy_keeps_the_least_value_of_a_symmetric_format():
    def copies(x):
        x[1:] = x[:-1]
        return x.copy(), np.concatenate((x, x)), x.astype(x.format)

    x = lw.Q(1, 7, overflow="saturate_symmetric").from_raw([-128, 5])
    assert agrees(copies, x)[0].raw.tolist() == [-128, -128]
    assert x.convolve([1]).raw.tolist() == [-128, 5]


def test_arrays_from_bits_and_values():
    def make(bits, floats, x):
        shared = Q17.from_raw(bits)
        shared[0] = 0.5
        pairs, narrow = C17.from_raw(bits.reshape(-1, 2)), Q17.from_raw(bits.astype(np.int16))
        return pairs, narrow, Q17.array(floats), C17.array([0.1, 0.2j]), x.bits(5, 2), lw.divide(x, 3, Q17)

    agrees(make, X.raw, Y.to_float() * 1.5, X)
    with pytest.raises(ValueError, match="raw"):
        lw.jit(make)(X.raw * 4, Y.to_float(), X)


@pytest.mark.parametrize("x", [X, Z])
def test_a_sum_over_a_generator_is_exact(x):
    def correlation(x, y):
        return sum(x[k] * y[k] for k in range(len(x)))

    assert lw.jit(correlation)(x, Y) == correlation(x, Y)


def test_operations_that_differ_only_in_a_constant_share_no_cached_code():
    for low in (1, 2):
        assert X.bits(low + 2, low).raw.tolist() == (X.raw >> low & 7).tolist()


def test_numpy_scalars_leave_the_work_to_fixed_point():
    half = Q17(0.5)
    assert repr(np.int8(3) * half) == repr(half * np.int8(3))
    assert (np.float64(0.25) < half) is True
    assert repr(np.abs(-half)) == repr(abs(-half))
    with pytest.raises(TypeError, match=r"use float\(...\)"):
        np.sqrt(half)


def test_more_moves_and_the_ufuncs_of_operators():
    def moves(x, y):
        both = np.column_stack((x, y))
        return np.amax(x), np.delete(x, 1), np.fliplr(both), np.power(y, 2), np.zeros_like(x, np.float64)

    assert [*map(values, agrees(moves, X, Y))] == [*map(values, moves(X.to_float(), Y.to_float()))]


@pytest.mark.parametrize("mode", ["valid", "same", "full"])
def test_correlate_gives_what_it_does_on_floats(mode):
    for a, b in ((Z[:4], Z[4:6]), (Z[:2], Z[4:8])):
        assert values(np.correlate(a, b, mode)) == values(np.correlate(a.to_complex(), b.to_complex(), mode))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.asarray(x),
        lambda x: np.array((x, x)),
        lambda x: np.unique(x),
        lambda x: np.isin(np.arange(3), test_elements=x),
        lambda x: np.add.reduce(x),
        lambda x: x.nbytes,
        lambda x: lw.med3(x, x, x),
    ],
)
def test_a_kernel_refuses_what_python_does(function):
    with pytest.raises((TypeError, AttributeError, ValueError)):
        function(X)
    with pytest.raises(lw.CompileError, match="array"):
        lw.jit(function)(X)


def test_fractions_and_decimals_as_constants():
    third = Fraction(1, 3)

    def exact(x):
        return Q17(Fraction(-2, 3)), Q17(Decimal("0.1")), Q17(third), x < third, Fraction(1, 3) <= x, x == third

    for offset in (0, 1):
        agrees(exact, Q17.from_raw(Q17(np.array(0.33333)).raw + offset))
