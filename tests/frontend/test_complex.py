"""Complex numbers and arrays, against Python and NumPy."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest
from support.oracle import agrees, compiled, refusal

ORDINARY = [1.5 + 2j, -0.25 + 7j, 3 - 0.5j, -4 + 0j, 1e-3j, 0j]
PARTS = [0.0, -0.0, 1.0, -2.5, math.inf, -math.inf, math.nan]
SPECIAL = [complex(x, y) for x, y in itertools.product(PARTS, repeat=2)]
CLASSES = [complex, np.complex64, np.complex128]


def samples(*shape, dtype=np.complex128):
    random = np.random.default_rng(sum(shape))
    return (random.standard_normal(shape) + 1j * random.standard_normal(shape)).astype(dtype)


def calling(function):
    return lambda z: function(z)


@pytest.mark.parametrize("cls", CLASSES)
def test_exact_operations(cls):
    def kernel(a, b):
        return a + b, a - b, -a, +a, a == b, a != b, a.real, a.imag, a.conjugate(), bool(a), a if a.real > 0 else b

    agrees(kernel, *[(cls(a), cls(b)) for a, b in itertools.product(SPECIAL[::2], SPECIAL[::3])])


@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("operation", [operator.mul, operator.truediv])
def test_products_and_quotients(cls, operation):
    kernel = (lambda a, b: a * b) if operation is operator.mul else (lambda a, b: a / b)
    values = [*ORDINARY, 1e30 + 1e30j, complex(math.inf, 1), complex(1, math.nan)]
    agrees(kernel, *[(cls(a), cls(b)) for a, b in itertools.product(ORDINARY, values)], ulps=4)


@pytest.mark.parametrize("cls", CLASSES)
def test_mixing_with_real_numbers_follows_numpy(cls):
    reals = [3, 0.5, True, np.float32(2), np.float64(2), np.int16(3), np.int64(3)]
    agrees(lambda z, x: (z * x, x - z, z / x, x == z, x * 1j), *[(cls(1.5 + 2j), x) for x in reals], ulps=4)


@pytest.mark.parametrize("cls", CLASSES)
def test_powers(cls):
    agrees(lambda z: (z**2, z**3, z**7), *[(cls(z),) for z in ORDINARY], ulps=8)
    exponents = [0, 1, 5, -2, 0.5, -1.5, 1 + 1j]
    agrees(lambda z, w: z**w, *[(cls(z), cls(w)) for z in ORDINARY for w in exponents], ulps=16)


def test_python_raises_on_overflow():
    agrees(lambda z: abs(z), (1.5e308 + 1.5e308j,), *[(z,) for z in ORDINARY + SPECIAL], ulps=2)
    agrees(lambda z: z**2, (1e200 + 0j,))


@pytest.mark.parametrize("name", "exp log log10 sqrt sin tanh acos atanh phase polar isnan isinf isfinite".split())
def test_cmath(name):
    values = [*ORDINARY, 1 + 0j, 710 + 1j, 800 + 1j, complex(0, math.inf), complex(-math.inf, 1), complex(math.nan, 1)]
    agrees(calling(getattr(cmath, name)), *[(z,) for z in values], (-4.0,), ulps=4)


def test_cmath_of_two_arguments():
    agrees(lambda r, phi: cmath.rect(r, phi), (2.0, 0.5), (0.0, 1.0), (1.0, math.inf), ulps=2)
    agrees(lambda z, base: cmath.log(z, base), (3 + 4j, 2.0), (3 + 4j, 1.0), (1j, 0.0), ulps=4)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_numpy_functions(dtype):
    def kernel(a):
        return np.exp(a), np.sqrt(a), np.log(a), np.cos(a), np.abs(a), np.angle(a), np.conj(a), np.isnan(a), 1 / a

    agrees(kernel, (samples(37, dtype=dtype),), (np.array([0, -1, 80 + 1j], dtype),), ulps=4)


def test_exp_of_special_values():
    for z, ours in zip(SPECIAL, compiled(lambda a: np.exp(a))(np.array(SPECIAL)), strict=True):
        with np.errstate(all="ignore"):
            expected = np.exp(z)
        np.testing.assert_allclose(np.abs([ours.real, ours.imag]), np.abs([expected.real, expected.imag]), 1e-15)


def test_parts_of_an_array_are_views():
    def kernel(a):
        a.imag[::2] = a.real[::2]
        return a.real, np.imag(a), a.conj(), (a + 1).real, a.real.real, a.real.imag

    agrees(kernel, (samples(9),), (samples(4, 3).T,), (samples(9, dtype=np.complex64)[::-2],), (samples(0),))


def test_making_and_converting_arrays():
    def kernel(x):
        out = np.zeros(len(x), np.complex64)
        out[0], out[1], out[2:] = 1, complex(x[0], 2), x[2:] * 1j
        return out, out.astype(np.complex128), np.full(2, 1j), np.array([1, 2j]), np.where(x > 2, out, -1), out[x > 1]

    agrees(kernel, (np.arange(7.0),))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_reductions(dtype):
    def kernel(a, m):
        return a.sum(), a.mean(), a.var(), np.vdot(a, a * 2j), np.linalg.norm(a), m @ a, m.sum(axis=0), a[:5].cumsum()

    agrees(kernel, (samples(40, dtype=dtype), samples(3, 40, dtype=dtype)), ulps=64)


def test_a_real_variable_that_meets_a_complex_one():
    def kernel(a):
        total = 0.0
        for z in a:
            total += z
        return total

    agrees(kernel, (samples(20),), (samples(20, dtype=np.complex64),))


def test_overlapping_arguments():
    def kernel(a, b):
        for i in range(len(b)):
            b[i] = a[i].conjugate() + 1

    a = samples(70)
    agrees(kernel, (a[:-1], a[1:]), (a, a))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_a_loop_over_complex_arrays_vectorizes(dtype):
    def kernel(a, b, out):
        for i in range(len(a)):
            out[i] = a[i] * b[i] + 0.5j

    arguments = samples(101, dtype=dtype), samples(101, dtype=dtype) + 1, np.zeros(101, dtype)
    agrees(kernel, arguments, ulps=4)
    assert compiled(kernel).explain(*arguments).loops[0].vectorized


@pytest.mark.parametrize(
    "kernel", [lambda a: a[0] < a[1], lambda a: math.sqrt(a[0]), lambda a: a.astype(float), lambda a: np.sort(a)]
)
def test_what_would_ignore_the_imaginary_part_is_refused(kernel):
    assert "complex" in refusal(kernel, samples(3)).cause
