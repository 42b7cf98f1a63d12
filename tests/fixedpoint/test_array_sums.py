"""Sums over whole fixed-point arrays in kernels, against the same code undecorated."""

import numpy as np
import pytest
from support.oracle import compiled, outcome, refusal

import lanewise as lw

Q15 = lw.Q(1, 15)


def sample(format, *shape):
    real, imag = np.random.default_rng(sum(shape)).uniform(-1, 1, (2, *shape))
    return format.array(real + 1j * imag if isinstance(format, lw.Complex) else real)


def exactly(x):
    return [(np.asarray(part.raw).tolist(), part.format.frac_bits, x.declared) for part in (x.real, x.imag)]


def sums(a, b, m):
    return a.sum(), m.sum(0, keepdims=True), np.cumsum(m, 1), a @ a, m @ b, np.convolve(a, b * b, "same")


def others(a, b, m):
    return m.T @ m, np.arange(len(a)) @ m, np.concatenate((a, a * a))


@pytest.mark.parametrize(
    ("function", "format"), [(sums, Q15), (others, Q15), (sums, lw.Complex(lw.Q(1, 7))), (sums, lw.iso.Fract)]
)
def test_sums_are_exact(function, format):
    kernel = compiled(function)
    for rows, columns in ((9, 5), (5, 40)):
        arguments = sample(format, rows), sample(format, columns), sample(format, rows, columns)
        assert list(map(exactly, kernel(*arguments))) == list(map(exactly, function(*arguments)))


def test_factors_must_be_aligned():
    assert isinstance(outcome(compiled(lambda a, b: a @ b), (Q15.zeros(3), Q15.zeros(1))), ValueError)


def test_an_expression_grows_under_augmented_assignment():
    def kernel(a):
        total = a * a
        for _ in range(len(a)):
            total += a
        return total

    assert "`total`" in str(refusal(kernel, Q15.zeros(3)))
