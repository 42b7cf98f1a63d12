"""Indexing, views, stores and allocation."""

import itertools

import numpy as np
import pytest
from support.extremes import INTEGERS, extremes
from support.oracle import agrees, compiled

BIG = 2**63 - 1


def test_indices_are_checked_and_may_be_negative():
    a = np.arange(12.0).reshape(3, 4)
    indices = list(itertools.product((-4, -3, 0, 2, 3), (-5, -4, 3, 4)))
    for layout in (a, np.asfortranarray(a), a[::-1, ::-1]):
        agrees(lambda a, i, j: (a[i, j], a[i][j], a.T[j, i]), *[(layout, *index) for index in indices])
    agrees(lambda a, i: a[0, i], *[(a, np.uint64(i)) for i in (1, 2**63, 2**64 - 1)], (a, np.int8(-1)), (a, -BIG - 1))


def test_an_index_error_names_the_values():
    with pytest.raises(IndexError, match="index -7 is out of bounds for axis 1 with size 3"):
        compiled(lambda a, i: a[0, i])(np.zeros((2, 3)), -7)


def test_slices_with_bounds_known_only_at_run_time():
    def kernel(a, bounds):
        start, stop, step = bounds[0], bounds[1], bounds[2]
        return a[start:stop:step], a[start::step], a[:stop:step], a[start:stop], a[start:][::step][1:]

    limits, steps = (-BIG - 1, -9, -5, -2, 0, 1, 4, 5, 9, BIG), (-BIG - 1, -2, -1, 0, 1, 3, BIG)
    agrees(kernel, *[(np.arange(5), np.array(bounds)) for bounds in itertools.product(limits, limits, steps)])


def test_slices_with_constant_bounds():
    def kernel(a):
        return a[1:], a[:-1], a[::-1], a[-2::-2], a[3:1], a[1:100:2], a[2:][:2], a[-100:2], a[4:0:-1][1:]

    agrees(kernel, *[(np.arange(n),) for n in range(7)], (np.arange(12)[::-2],))


def test_views_of_several_axes():
    def kernel(a, i):
        return a[i], a[:, i], a[..., i], a[None, i, :, None], a[1:, ::-1, i:], a[i, ...].T, a[i, i, i, ...]

    agrees(kernel, *[(np.arange(24).reshape(2, 3, 4), i) for i in (0, -1, 2)])


def test_stores_through_views_reach_the_argument():
    def kernel(a):
        row, column = a[1], a[::-1, 0]
        for i in range(len(column)):
            column[i] += i
        row[1:][-1] = 99
        a[0, 1:] = 7

    agrees(kernel, (np.zeros((3, 4), np.int16),), (np.zeros((1, 4), np.int16),))


def test_arrays_that_swap_in_a_loop():
    def kernel(a, b, steps):
        for _ in range(steps):
            for i in range(1, len(a)):
                b[i] = a[i - 1] + a[i]
            a, b = b, a
        return a

    a = np.arange(40.0)
    agrees(kernel, (a, np.zeros(40), 3), (a, a, 2), (a[::2], np.zeros(20), 2), (a[1:], a[:-1], 2))


def test_a_view_that_shrinks_in_a_loop():
    def kernel(a):
        total = 0
        while len(a) > 1:
            total += a[0, -1]
            a = a[1:, ::-1]
        return total, a

    agrees(kernel, (np.arange(20).reshape(5, 4),))


def test_a_read_only_array_raises_only_when_it_is_stored_to():
    def kernel(a, b, which):
        target = a if which == 1 else b
        b[0] = a[0]
        if which:
            target[1] = 5
        if which == 3:
            a[100] = 1

    frozen = np.arange(3)
    frozen.flags.writeable = False
    agrees(kernel, *[(frozen, np.zeros(3, int), which) for which in range(4)])


def test_unaligned_arrays_and_bools_that_are_not_0_or_1():
    def kernel(a, flags):
        for i in range(len(a)):
            a[i] += flags[i]

    unaligned = np.zeros(8 * 40 + 1, np.uint8)[1:].view(np.float64)
    agrees(kernel, (unaligned, np.arange(40, dtype=np.uint8).view(bool)))


@pytest.mark.parametrize("source", [int, float, np.int32, np.uint64, np.float32])
def test_a_store_wraps_or_raises_as_numpy_does(source):
    def kernel(arrays, which, value):
        for index, a in enumerate(arrays):
            if index == which:
                a[0] = value

    arrays = tuple(np.zeros(1, dtype) for dtype in (bool, *INTEGERS, np.float32, np.float64))

    def is_left_open(dtype, value):
        return source is np.float32 and dtype.kind == "u" and not 0 <= float(value) <= np.iinfo(dtype).max

    calls = itertools.product(enumerate(arrays), extremes(source))
    agrees(kernel, *[(arrays, which, value) for (which, a), value in calls if not is_left_open(a.dtype, value)])


def test_attributes():
    def kernel(a):
        rows, columns = a.shape
        return rows, columns, a.ndim, a.size, a.itemsize, a.nbytes, len(a), a.dtype == np.int16, a.dtype.type(7.9)

    agrees(kernel, (np.zeros((2, 5), np.int16),), (np.zeros((0, 5), np.float32),), (np.zeros((100, 3), np.int16),))


def test_a_zero_dimensional_array():
    def kernel(a):
        a[()] = a[()] + 1
        return a[()], a.shape

    agrees(kernel, (np.array(2.5),))


def test_allocation():
    def kernel(a, n):
        empty = np.empty((n, 2), dtype=a.dtype)
        empty[:] = 3
        return (
            (empty, np.zeros(n), np.ones((2, n), np.int8), np.zeros((n, 2), "f4", order="F"), np.ones([n], bool)),
            (np.full(n, 2), np.full(n, 2.5, np.uint8), np.full((), np.float32(1)), np.zeros(a.shape, int)),
            (np.zeros_like(a), np.ones_like(a, dtype=float), np.full_like(a[0], n), np.ones_like(a.T, shape=n)),
        )

    agrees(kernel, *[(np.ones((2, 3), np.int8), n) for n in (0, 3, -1, 200)])


def test_new_arrays_have_numpys_layout():
    for order in "CF":
        result = compiled(lambda a: np.zeros_like(a))(np.zeros((2, 3), order=order))
        assert result.flags[order]
        assert result.flags.writeable


def test_an_array_that_is_too_large():
    agrees(lambda n, m: np.empty((n, m)).size, (2**62, 2**32), (2**40, 2**15), (2**40, -(2**40)), (2**63, 2**40))
