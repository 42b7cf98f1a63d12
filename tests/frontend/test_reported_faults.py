"""Small kernels of the sorts that other compilers have got wrong, at many trip counts."""

import numpy as np
import pytest
from support.oracle import agrees, compiled

TRIPS = (*range(10), 15, 16, 17, 31, 32, 33, 63, 64, 65, 92, 100, 127, 129)


def find_last(n):
    a, r = np.zeros(n, np.int32), -1
    for i in range(n):
        if a[i] > 0:
            r = i
        else:
            a[i] = 7
    return r, a


def narrow_induction(n):
    a = np.zeros(n, np.int16)
    for i in range(1, n + 1):
        a[i - 1] = 3 * i
    return a


def short_xor(n):
    x = 40854
    for i in range(n):
        x ^= i
    return x


def narrow_count(n):
    flags, count = np.ones(n, np.bool_), np.int8(0)
    for i in range(n):
        count = np.int8(count + flags[i])
    return count


def minimum_never_taken(n):
    a, least = np.full(n, 9), np.int64(5)
    for i in range(n):
        if a[i] < least:
            least = a[i]
    return least


def float_to_int16(n):
    a, out = np.empty(n), np.empty(n, np.int16)
    for i in range(n):
        a[i] = (1.0, -1.5, 0.5)[i % 3]
    for i in range(n):
        out[i] = min(max(a[i] * 32768, -32768), 32767)
    return out


def empty_stepped_range(n):
    trips = 0
    for _ in range(2, 1, 2):
        trips += 1
    for _ in range(n + 1, n, 2):
        trips += 1
    return trips


def pruned_branch(n):
    s, k = n, 32 // 2
    while k:
        s += k
        k //= 2
    return s


def start_counted_once(n):
    a, count = np.ones(n), 1
    for i in range(n):
        if a[i] > 0:
            count += 1
    return count


def subtracting_reduction(n):
    m = 0
    for i in range(n):
        m = m - i
    return m


def not_a_reduction(n):
    x = 10000
    for _ in range(n):
        x //= 2
    return x


def negated_before_widening(n):
    a, x = np.ones(n, np.uint8), np.uint16(1000)
    for i in range(n):
        x -= a[i]
    return x


@pytest.mark.parametrize(
    "kernel",
    [
        *(find_last, narrow_induction, short_xor, narrow_count, minimum_never_taken, float_to_int16),
        *(empty_stepped_range, pruned_branch, start_counted_once, subtracting_reduction, not_a_reduction),
        negated_before_widening,
    ],
)
def test_loops(kernel):
    agrees(kernel, *[(n,) for n in TRIPS])


def test_shifts_follow_the_sign():
    shift = compiled(lambda x, k: x >> k)
    assert (shift(np.uint64(2**64 - 1), 2), shift(np.int16(-1), 1)) == (2**62 - 1, -1)


def test_division_floors():
    divide = compiled(lambda a, b: a // b)
    assert [divide(*pair) for pair in ((-7, 2), (7, -2), (-1, 2), (299999, 100000))] == [-4, -4, -1, 2]
