"""Arithmetic on whole arrays, assignment to slices, and indexing by arrays."""

import itertools

import numpy as np
import pytest
from support.oracle import agrees, compiled, refusal

import lanewise as lw


def numbers(*shape, dtype=np.float64):
    return (np.arange(np.prod(shape)) * 7 % 11 - 3).astype(dtype).reshape(shape)


def allocations(function, *arguments):
    return compiled(function).ir(*arguments).count("call ptr @lw.allocate")


def test_broadcasting():
    shapes = [(3, 4), (1, 4), (3, 1), (1, 1), (0, 4), (3, 2)]
    calls = [(numbers(*a), numbers(*b), numbers(n)) for a, b, n in itertools.product(shapes, shapes, (1, 4))]
    agrees(lambda a, b, c: -(a * b + c) / 2, *calls)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_types_follow_numpy(dtype):
    def kernel(a, k):
        return a + k, a * 0.5, a // a[::-1], a > k, abs(a) ** 2, np.int16(a) * a, (a != 0) & ~(a > 2), np.maximum(a, 1)

    agrees(kernel, *[(numbers(n, dtype=dtype), k) for n in (0, 37) for k in (3, 300)])


def test_an_element_that_raises_does_so_before_anything_is_stored():
    def kernel(a, b):
        a[:] = a**b

    agrees(kernel, (np.arange(4), np.array([1, 2, 3, 0])), (np.arange(4), np.array([2, 2, 2, -1])))


def test_an_expression_and_its_reduction_are_one_loop():
    def distance(a, b, i, j):
        return np.sum((a[i] - b[j]) ** 2)

    def named(a, b):
        gap = a - b
        return np.dot(gap, gap) + (gap * 2).max()

    def update(a, b):
        a[1:-1] += 0.5 * (b[2:] - b[:-2])

    assert allocations(distance, numbers(5, 9), numbers(5, 9), 1, 2) == 0
    assert allocations(named, numbers(9), numbers(9)) == 0
    assert allocations(update, numbers(9), numbers(9)) == 0
    assert allocations(lambda a: np.sqrt(a * a + 1) * 2, numbers(9)) == 1
    agrees(named, (numbers(40), numbers(40)[::-1].copy()), (numbers(40), numbers(1)))


def test_an_expression_does_not_see_later_stores():
    def clear(a):
        a[:] = 0
        return 1

    def by_a_call(a):
        return (a + 1) * clear(a)

    def by_way_of_a_variable(a):
        doubled = a * 2
        one = clear(a)
        return doubled + one

    def in_a_loop(a):
        for i, x in enumerate(a[::-1] + 1):
            a[i] = x

    def in_an_unpacking(a):
        a[:2], a[2:] = a[2:] + 1, a[:2] + 1

    for kernel in (by_a_call, by_way_of_a_variable, in_a_loop, in_an_unpacking):
        agrees(kernel, (numbers(4),))


def test_a_variable_is_one_array_however_it_is_reached():
    def kernel(a):
        b = a + 1
        c = np.asarray(b)
        d = b.T
        c[0] = 9
        return d

    agrees(kernel, (numbers(4),))


def test_overlapping_slices():
    def kernel(a, which, i, j):
        if which == 0:
            a[1:] = a[:-1]
        elif which == 1:
            a[:, 1:-1] = a[:, :-2] + a[:, 2:]
        elif which == 2:
            a[i] -= a[j] * a[i, 0]
        elif which == 3:
            a[i, :] = a[:, j] + 1
        elif which == 4:
            a += a.T
        elif which == 5:
            a[i:] = a[j : j + 1] * 2
        else:
            a[:] = a[::-1, i : i + 1] + a

    agrees(kernel, *[(numbers(5, 5), *choice) for choice in itertools.product(range(7), (0, 3), (0, 3))])


def test_overlapping_arguments_and_arrays_that_swap():
    def kernel(a, b, steps):
        for _ in range(steps):
            b[1:] = a[:-1] + a[1:]
            b *= 2
            a, b = b, a

    a = numbers(20)
    agrees(kernel, (a, numbers(20), 3), (a, a, 2), (a[2:], a[:-2], 1), (a, numbers(19), 1))


def test_assignment_casts_and_broadcasts():
    def kernel(a, b):
        a[0] = b
        a[1] = (1, 2.5, 3)
        a[2:] = [[4], [5]]
        a[1, :] += b[None, :][0]

    agrees(kernel, *[(np.zeros((4, 3), np.int8), np.arange(n) * 1000) for n in (1, 2, 3)])


def test_in_place_arithmetic_keeps_the_array_and_its_type():
    def kernel(a):
        alias = a
        a /= 2
        np.add(a, 1, out=a)
        return alias

    agrees(kernel, (numbers(3, dtype=np.float32),))
    assert "doesn't put a result of type float64" in str(refusal(kernel, np.arange(3)))


def test_an_array_that_a_loop_carries():
    def kernel(a):
        s = a[:2]
        for i in range(3):
            s = s + a[i : i + 2]
        return s.sum()

    assert compiled(kernel)(np.array([3, -1, 4, -1])) == 10


def test_a_wrap_in_an_array_expression_warns():
    with pytest.warns(lw.WrapWarning):
        compiled(lambda a: np.sum(a * a))(np.ones(3, np.int16))


def test_masks():
    def kernel(a, rows):
        picked = a[a > 0], a[rows], a[0][a[1] < 2], a[:, a[0] > 0]
        a[a < 0] = 0
        a[a[::-1] == 0] = 5
        a[a > 4] *= 2
        a[rows, 0] = -1
        return picked

    agrees(kernel, *[(numbers(3, 4), np.array(rows)) for rows in ([True, False, True], [False] * 3, [True])])


def test_arrays_of_indices():
    def kernel(a, i, j):
        return a[i], a[:, j], a[i, j], a[i[:, None], j], a[i, :, j], a[0, :, j], a[..., [1, 0]], a[None, i, 1:]

    pairs = [([1, 0], [2, -1]), ([1], [0, 1, 2]), ([0, 2], [0, 0]), ([0, 1], [0, 1, 2])]
    agrees(kernel, *[(numbers(2, 3, 4), np.array(i, np.int8), np.array(j)) for i, j in pairs])


def test_stores_by_indices_are_all_checked_first_and_the_last_wins():
    def kernel(a, i):
        a[i] = np.arange(len(i))
        a[i] += 10
        a[i[::-1]] = a[: len(i)]
        a[a[:2] % 3] = 7

    agrees(kernel, *[(np.arange(5), np.array(i)) for i in ([1, 1, 4], [0, 9, 1], [-1])])


def test_reshape_gives_a_view_where_numpy_does():
    def kernel(a, rows, columns):
        reshaped, flat = a.reshape(rows, columns), a.ravel()
        reshaped[0, 1] = 100
        flat[-1] = 200
        return reshaped, flat

    a = numbers(4, 3, 4)
    sources = (a, a[:, :, ::2], a[:, 1:], a[::2], a[1:2, :, ::-1], a.T, a[:, :1, :2])
    agrees(kernel, *[(b, *shape) for b in sources for shape in ((-1, 2), (4, -1), (2, -1), (1, -1), (5, 5), (-1, -1))])


def test_ndindex():
    def kernel(a, limit):
        total = 0.0
        for i, j in np.ndindex(a.shape):
            if a[i, j] > limit:
                break
            if a[i, j] < 0:
                continue
            total = total * 2 + a[i, j]
        else:
            total = -total
        return total, i, j

    agrees(kernel, (numbers(3, 4), 5), (numbers(3, 4), 50), (numbers(3, 0), 5))


def test_fixed_point_arrays():
    q = lw.Q(2, 6)

    @compiled
    def kernel(a, b):
        b[:] = a * a + b
        return a * b

    a, b, expected = q.array([0.5, -1.25, 1.5]), q.array([0.25, 0.25, 1]), q.array([0.25, 0.25, 1])
    assert list(kernel(a, b).raw) == list(kernel.py_func(a, expected).raw)
    assert list(b.raw) == list(expected.raw)


def test_sums_and_conversions_of_fixed_point_arrays():
    q = lw.Q(1, 15)

    @compiled
    def kernel(a, b):
        return np.sum(a), (a * b).sum(), a @ b, (a * 3).astype(q).raw, a.to_float()

    a, b = q.array(np.linspace(-1, 0.9, 77)), q.array(np.linspace(-1, -0.5, 77))
    for ours, theirs in zip(kernel(a, b), kernel.py_func(a, b), strict=True):
        assert np.all(ours == theirs)


def test_a_shift_needs_no_copy():
    def kernel(a, m):
        a[1:] = a[:-1]
        a[:-2] += a[2:] * 2
        m[1:, :-1] -= m[:-1, 1:]

    calls = [(np.arange(n * 1.0) ** 2, np.arange(n * n * 1.0).reshape(n, n) ** 2) for n in (0, 1, 2, 3, 41)]
    agrees(kernel, *calls)
    assert "lw.allocate" not in compiled(kernel).ir(*calls[-1])


def test_a_temporary_that_is_used_again_starts_from_zero():
    def kernel(a):
        previous = np.ones(3)
        for x in a:
            fresh = np.zeros(3)
            fresh += previous[::-1] + x
            previous = fresh
        return previous

    agrees(kernel, (np.arange(9.0),))


@pytest.mark.parametrize("order", ["C", "F"])
def test_contiguous_operands_share_one_loop(order):
    def kernel(a, b):
        a += b * 2
        return (a - b).sum(), np.argmax(a * b), a[a > b], np.full_like(a, 3)

    def matrix(*shape):
        return np.array(np.arange(shape[0] * shape[1]).reshape(shape) % 7, order=order)

    shapes = (((9, 10), (9, 10)), ((9, 10), (1, 10)), ((9, 10), (9, 1)), ((0, 10), (0, 10)), ((9, 10), (10, 9)))
    agrees(kernel, *[(matrix(*first), matrix(*second)) for first, second in shapes])
