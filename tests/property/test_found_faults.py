"""Faults that generated kernels have found, shrunk."""

import numpy as np
import pytest

import lanewise as lw


@pytest.mark.parametrize("n", [1, 9, 70])
def test_a_strided_array_that_overlaps_an_invariant_read(n):
    @lw.jit(cache=False)
    def kernel(n, source, target):
        for i in range(n):
            target[i] += source[8]

    expected, actual = np.arange(80.0), np.arange(80.0)
    kernel.py_func(n, expected, expected[:n][::-1])
    kernel(n, actual, actual[:n][::-1])
    assert actual.tolist() == expected.tolist()
