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


@pytest.mark.parametrize("sign", [1, -1])
def test_a_saturating_sum_of_64_bits_beside_narrow_feedback(sign):
    Q15, Q63 = lw.Q(1, 15), lw.Q(1, 63)

    @lw.jit(cache=False)
    def kernel(x, terms):
        state, up, down = Q15(0), Q63(0), Q63(0)
        for i in range(len(x)):
            state = Q15(state * x[i] + x[i])
            up += terms[i]
            down -= terms[i]
        return state, up, down

    arguments = Q15.array([0.5] * 4), Q63.array([0.75 * sign] * 4)
    assert kernel(*arguments) == kernel.py_func(*arguments)


def test_an_empty_row_whose_length_wraps():
    @lw.jit(cache=False)
    def kernel(rows, start, stop, out):
        assert start >= 0
        for i in range(len(rows)):
            total = np.float32(0)
            for k in range(start, stop):
                total += rows[i, k]
            out[i] = total

    out = np.ones(64, np.float32)
    kernel(np.ones((66, 64), np.float32)[1:-1], 2**63 - 1, 10 - 2**63, out)
    assert not out.any()


@pytest.mark.parametrize("n", [3, 40, 300])
def test_an_offset_that_overflows_only_where_no_trip_uses_it(n):
    @lw.jit(cache=False)
    def kernel(table, offset, limits, out):
        assert offset >= 0
        for i in range(len(out)):
            out[i] += table[offset + 1 - i] if offset < limits[i] else 1.0

    out = np.zeros(n + 64)
    kernel(np.ones(4), 2**63 - 1, np.zeros(n, np.int64), out[:n])
    assert out.tolist() == [1] * n + [0] * 64


def test_a_bad_index_is_reported_before_a_value_that_does_not_fit():
    @lw.jit(cache=False)
    def kernel(out, index, value):
        out[index] = value

    for function in (kernel, kernel.py_func):
        with pytest.raises(IndexError):
            function(lw.Q(1, 15, overflow="error").zeros(3), 3, 2.0)
