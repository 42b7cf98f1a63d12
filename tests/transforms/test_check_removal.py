"""Which checks are left in kernels. Each is also run, on sizes around its edge cases, against plain Python."""

import numpy as np
import pytest
from support.oracle import agrees

import lanewise as lw


def neighbours(a, b):
    total = 0.0
    for i in range(1, len(a) - 1):
        total += a[i - 1] + a[i + 1] + a[len(a) - 1 - i] + a[i // 2] + a[0] + a[-1]
    return total


def backwards(a, b):
    for i in range(len(a) - 2, -1, -1):
        a[i] = a[i + 1]


def filter_taps(a, b):
    total = 0.0
    for i in range(len(a) - len(b) + 1):
        for k in range(len(b)):
            total += a[i + k] * b[len(b) - 1 - k]
    return total


def triangle(a, b):
    for i in range(len(a)):
        for j in range(i + 1, len(a)):
            a[j - i] += a[i] * a[j]


def borders(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[(i + 1) % len(a)] + a[max(i - 2, 0)] + a[min(i + 2, len(a) - 1)] + a[i & 7]
    return total


def guarded(a, b):
    total = 0.0
    for i in range(len(b)):
        if i < len(a):
            total += a[i]
        if 0 <= i - 3 < len(a):
            total += a[i - 3]
    return total


def shorter_of_two(a, b):
    for i in range(min(len(a), len(b))):
        a[i] += b[i]


def views(a, b):
    later, earlier = a[1:], a[:-1]
    total = 0.0
    for i in range(len(later)):
        total += later[i] - earlier[i]
    return total


def compaction(a, b):
    kept = 0
    for i in range(len(a)):
        if a[i] > 0:
            a[kept] = a[i]
            kept += 1
    return kept


def best_so_far(a, b):
    best = 0
    for i in range(len(a)):
        if a[i] > a[best]:
            best = i
    return best


def binary_search(a, b):
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        if a[middle] < 0.25:
            low = middle + 1
        else:
            high = middle
    return low


def inclusive_search(a, b):
    low, high = 0, len(a) - 1
    while low <= high:
        middle = low + (high - low) // 2
        if a[middle] < 0.25:
            low = middle + 1
        else:
            high = middle - 1
    return low


def insertion_sort(a, b):
    for i in range(1, len(a)):
        key = a[i]
        j = i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key


def reverse(a, b):
    left, right = 0, len(a) - 1
    while left < right:
        a[left], a[right] = a[right], a[left]
        left += 1
        right -= 1


def ring(a, b):
    slot = 0
    if len(b) > 0:
        for i in range(len(a)):
            b[slot] = a[i]
            slot += 1
            if slot == len(b):
                slot = 0


def pairs(a, b):
    for i in range(len(a) // 2):
        a[2 * i] = a[2 * i + 1]


def tiles(a, b):
    for start in range(0, len(a), 4):
        for i in range(start, min(start + 4, len(a))):
            a[i] = start


def longest_run(a, b):
    run = longest = 0
    for i in range(len(a)):
        run = run + 1 if a[i] > 0 else 0
        longest = max(longest, run)
    return longest + 1


def one_too_far(a, b):
    for i in range(len(a)):
        a[i] = a[i + 1]


def other_array(a, b):
    for i in range(len(a)):
        b[i] = a[i]


def doubling(a, b):
    total = 1 << 55
    for i in range(len(a)):
        total += total
    return total & 1


SAFE = [neighbours, backwards, filter_taps, triangle, borders, guarded, shorter_of_two, views, compaction, best_so_far]
SAFE += [binary_search, inclusive_search, insertion_sort, reverse, ring, pairs, tiles, longest_run]


def checks_left(function, *arguments):
    lines = lw.jit(simd=False)(function).ir(*arguments).splitlines()
    return [line for line in lines if '"raises"' in line]


def inputs():
    random = np.random.default_rng(0)
    return [(random.standard_normal(n), random.standard_normal(m)) for n in (0, 1, 2, 7) for m in (0, 1, 3, 9)]


@pytest.mark.parametrize("function", SAFE)
def test_no_check_is_left(function):
    assert checks_left(function, *inputs()[0]) == []
    agrees(function, *inputs(), types=False)


@pytest.mark.parametrize("function", [one_too_far, other_array, doubling])
def test_a_check_that_can_fail_stays(function):
    assert checks_left(function, *inputs()[0])
    agrees(function, *inputs(), types=False)


def test_a_blend_fits_a_byte():
    def blend(a, b, weight):
        for i in range(min(len(a), len(b), len(weight))):
            a[i] = (int(a[i]) * int(weight[i]) + int(b[i]) * (255 - int(weight[i])) + 128) >> 8

    arrays = list(np.array(np.meshgrid(*3 * [[0, 1, 128, 255]]), np.uint8).reshape(3, -1))
    assert checks_left(blend, *arrays) == []
    agrees(blend, arrays)
