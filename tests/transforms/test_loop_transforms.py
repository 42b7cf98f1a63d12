"""Interchange, carried stores and the late passes, on kernels: that each applies, and gives what Python gives."""

import math

import numpy as np
import pytest
from support.oracle import agrees

import lanewise as lw

scalar_jit = lw.jit(simd=False)


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def by_columns(a, b):
    for j in range(a.shape[1]):
        for i in range(1, a.shape[0]):
            b[i, j] = b[i - 1, j] + a[i, j]


def skewed(a, b):
    for j in range(a.shape[1] - 1):
        for i in range(1, a.shape[0]):
            b[i, j] = b[i - 1, j + 1] + a[i, j]


@pytest.mark.parametrize(("function", "is_swapped"), [(by_columns, True), (skewed, False)])
def test_interchange(function, is_swapped):
    kernel = scalar_jit(function)
    assert ("unswapped" in kernel.ir(numbers(3, 3), numbers(3, 3))) == is_swapped
    # Where `b` is too small, the elements that are written before the IndexError show the order.
    agrees(kernel, *[(numbers(5, 6), numbers(*shape)) for shape in ((5, 6), (6, 7), (4, 6), (5, 4), (0, 0))])
    agrees(kernel, (numbers(0, 3), numbers(2, 2)), (numbers(3, 0), numbers(2, 2)))


def test_after_interchange_the_loop_along_the_rows_is_vectorized():
    along_rows, along_columns = lw.jit(by_columns).explain(numbers(9, 9), numbers(9, 9)).loops
    assert along_rows.vectorized
    assert not along_columns.vectorized


def resonator(x, y):
    for i in range(2, len(x)):
        y[i] = x[i] + 0.5 * y[i - 1] - 0.25 * y[i - 2]


def from_the_end(x, y):
    for i in range(len(x) - 2, -1, -1):
        if x[i] > 0:
            y[i] = y[i + 1] * x[i]
        else:
            y[i] = x[i]


def sometimes_stored(x, y):
    for i in range(1, len(x)):
        if x[i] > 0:
            y[i] = y[i - 1] + 1


def wraps_at_first(x, y):
    for i in range(len(x)):
        y[i] = y[i - 1] + x[i]


def diffuses(x, y):
    for i in range(len(x) - 1):
        old = y[i]
        y[i] = x[i]
        y[i + 1] += old


def overwritten(x, y):
    for i in range(len(x) - 1):
        y[i] = x[i]
        x[i] = 0
        y[i + 1] = x[i + 1] + y[i]


def position_of_least(x, y):
    best = 0
    for i in range(len(x)):
        if x[i] < x[best]:
            best = i
    return best


def tally(x, y):
    for i in range(len(x)):
        if x[i] > 0:
            y[1] += x[i]


@pytest.mark.parametrize(
    ("function", "is_carried"),
    [
        (resonator, True),
        (from_the_end, True),
        (tally, True),
        (diffuses, True),
        (position_of_least, True),
        (overwritten, False),
        (sometimes_stored, False),
        (wraps_at_first, False),
    ],
)
def test_carried_stores(function, is_carried):
    kernel = scalar_jit(function)
    assert ("phi double" in kernel.ir(numbers(3), numbers(3))) == is_carried
    agrees(kernel, *[(numbers(n), numbers(m)) for n in (0, 1, 3, 10) for m in (0, 1, 2, 7, 10)])


def test_stores_are_not_carried_past_an_overlapping_array():
    @scalar_jit
    def both(x, y):
        for i in range(1, len(y)):
            y[i] = y[i - 1] + 1
            x[i] = 0

    a = np.arange(6)
    both(a, a)
    assert a.tolist() == [0] * 6


def window(a, out, start, stop):
    for k in range(start, stop):
        out[k - start] = a[k] + a[2 * k - 3] + a[stop - k]


def look_up(codes, table, out):
    for i in range(len(codes)):
        out[i] = table[codes[i]]


def test_the_fast_copy_stops_short_of_wraps_and_failures():
    kernel = scalar_jit(window)
    assert "fast" in kernel.ir(numbers(9), numbers(9), 0, 0)
    ends = [(start, stop) for start in (-9, -1, 0, 2, 5) for stop in (-2, 3, 9, 11, 12, 30)]
    agrees(kernel, *[(numbers(20), numbers(size), *pair) for size in (5, 40) for pair in ends])


def test_a_loop_that_starts_where_another_broke_off():
    @scalar_jit
    def from_first_positive(a):
        start = 0
        while start < len(a) and a[start] <= 0:
            start += 1
        for i in range(start, len(a)):
            a[i] = i

    agrees(from_first_positive, *[(np.arange(12.0) - zero,) for zero in range(-1, 13)])


def test_a_table_may_be_smaller_than_its_index_allows():
    codes = np.array([0, 3, 2, 1, 0, 255, 1, 1, 2], np.uint8)
    agrees(scalar_jit(look_up), *[(codes, numbers(size), numbers(9)) for size in (4, 255, 256)])


def test_screened_conversions():
    @scalar_jit
    def truncate(x):
        total = 0
        for _ in range(3):
            total ^= int(x) - int(0.5 * x)
        return total

    assert "extreme" in truncate.ir(0.0)
    agrees(truncate, *[(x,) for x in (1.5, -1.5, -(2.0**63), 2.0**63 - 1024, math.nan, math.inf, -math.inf)])
    with pytest.raises(OverflowError):
        truncate(2.0**63)


def test_a_remainder_within_one_period_takes_no_division():
    @scalar_jit
    def around(a, out):
        n = len(a)
        for i in range(n):
            out[i] = a[(i + 1) % n] - a[(i - 1) % n]

    text = around.ir(numbers(3), numbers(3))
    assert "urem" not in text
    assert "floor.mod" not in text
    agrees(around, *[(numbers(n), numbers(n)) for n in (0, 1, 2, 5)])


def test_division_of_every_sign():
    @scalar_jit
    def divide(a, d, out):
        for i in range(len(a)):
            out[i, 0], out[i, 1] = int(a[i]) // d, int(a[i]) % d

    a = np.array([0, 7, -7, 6, -6, 2**63 - 1, -(2**63) + 1])
    agrees(divide, *[(a, d, np.zeros((7, 2), np.int64)) for d in (3, -3, 1, -1, 2**40, 0)])


def test_rotation_of_variables_that_swap():
    @scalar_jit
    def swap(a, b, n):
        for _ in range(n):
            a, b = b, a
        return a, b

    agrees(swap, *[(1, 2, n) for n in range(7)])


def test_a_search_stays_branchless():
    @scalar_jit
    def search(a, key):
        low, high = 0, len(a)
        while low < high:
            middle = (low + high) // 2
            if a[middle] < key:
                low = middle + 1
            else:
                high = middle
        return low

    assert "!unpredictable" in search.ir(numbers(4), 0.0)
    agrees(search, *[(np.arange(9.0), key) for key in (-1.0, 4.0, 4.5, 9.0)])
