"""Inputs on either side of each limit at which the optimizer changes its method, which random ones seldom meet."""

import numpy as np
import pytest
from support.oracle import agrees

import lanewise as lw

Q15, Acc = lw.Q(1, 15), lw.Q(6, 30)


def test_an_accumulator_saturates_on_the_first_trip_that_can():
    @lw.jit(cache=False)
    def total(x, y):
        acc = Acc(0)
        for i in range(len(x)):
            acc += x[i] * y[i]
        return float(acc)

    for n in range(30, 35):
        for factor in (-1, Q15.max):
            x, y = Q15.array([-1] * n), Q15.array([factor] * n)
            assert total(x, y) == total.py_func(x, y)


@pytest.mark.parametrize("distance", [7, 8, 15, 31])
def test_a_dependence_at_a_distance_around_a_vector_width(distance):
    def spread(a):
        for i in range(len(a) - distance):
            a[i + distance] = a[i] * 3 + 1

    agrees(spread, (np.arange(200, dtype=np.int16),))


def test_integer_division_around_what_floats_hold():
    def divide(x, y, quotients, remainders):
        for i in range(len(x)):
            quotients[i], remainders[i] = x[i] // y[i], x[i] % y[i]

    rng = np.random.default_rng(0)
    calls = []
    for bits in range(49, 56):
        x = ((1 << bits) - rng.integers(0, 1000, 64)) * rng.choice([-1, 1], 64)
        calls += [(x, y, 0 * x, 0 * x) for y in (rng.choice([-3, -1, 1, 7], 64), x[::-1].copy())]
    agrees(divide, *calls)


def test_the_low_bits_of_a_shift_by_a_count_that_varies():
    def extract(words, counts, out):
        for i in range(len(words)):
            out[i] = ((int(words[i]) * 3 + 1) >> (int(counts[i]) & 15)) & 255

    rng = np.random.default_rng(0)
    agrees(
        extract, (rng.integers(-(2**31), 2**31, 100, np.int32), np.arange(100, dtype=np.uint8), np.zeros(100, np.uint8))
    )
