"""Functions that call themselves, or each other."""

import sys
import threading

import numpy as np
import pytest
from support.oracle import agrees, compiled, outcome, refusal

import lanewise as lw

TABLE = np.arange(10)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def quicksort(a, low, high):
    if low >= high:
        return
    split = low
    for i in range(low, high):
        if a[i] < a[high]:
            a[i], a[split] = a[split], a[i]
            split += 1
    a[split], a[high] = a[high], a[split]
    quicksort(a, low, split - 1)
    quicksort(a, split + 1, high)


def fft(x):
    if len(x) == 1:
        return x.copy()
    even, odd = fft(x[::2]), fft(x[1::2])
    turned = np.exp(-2j * np.pi * np.arange(len(odd)) / len(x)) * odd
    return np.concatenate((even + turned, even - turned))


def ackermann(m, n):
    return n + 1 if m == 0 else ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1))


def captured_sum(n):
    return TABLE[0] if n == 0 else TABLE[n] + captured_sum(n - 1)


def leaves(n, found):
    if n < 4:
        found.append(n)
    else:
        scratch = np.full(8, n)
        leaves(n // 2, found)
        leaves(n - 3, found)
        found.append(int(scratch.sum()))


def forever(x):
    return forever(x + 0.5)


def nested(n, items):
    return 0 if n == 0 else nested(n - 1, (items,))


@lw.jit(cache=False)
def greatest_divisor(a, b):
    return a if b == 0 else greatest_divisor(b, a % b)


def test_direct_and_mutual():
    agrees(fibonacci, (0,), (2,), (15,), (np.int64(9),))
    agrees(is_even, (0,), (7,), (100,))
    agrees(ackermann, (2, 3))
    assert greatest_divisor(1071, 462) == 21


def test_arrays_that_are_stored_to():
    a = np.random.default_rng(0).random(200)
    agrees(quicksort, (a, 0, 199), (a[::-2], 0, 99), (a, 0, 200))


def test_arrays_that_are_made_and_returned():
    x = np.random.default_rng(0).random(64) + 1j
    np.testing.assert_allclose(compiled(fft)(x), np.fft.fft(x), atol=1e-13)


def test_captured_arrays_and_errors_from_the_depths():
    agrees(captured_sum, (9,), (-3,))


def test_a_list_that_every_level_appends_to():
    def kernel(n):
        found = []
        leaves(n, found)
        return found

    agrees(kernel, (40,))
    agrees(leaves, (40, [0]))


def test_an_inner_function():
    def kernel(a, scale):
        def total(low, high):
            middle = (low + high) // 2
            return a[low] * scale if high - low == 1 else total(low, middle) + total(middle, high)

        return total(0, len(a))

    agrees(kernel, (np.arange(11.0), 0.3))


def test_inside_prange():
    def kernel(out):
        for i in lw.prange(len(out)):
            out[i] = fibonacci(i % 9)

    agrees(kernel, (np.zeros(5000, np.int64),))
    assert compiled(kernel).explain(np.zeros(1, np.int64)).loops[0].parallel


def test_pythons_limit_holds():
    limit = sys.getrecursionlimit()
    agrees(depth, (limit // 2,), (limit + 10,), (-1,))
    agrees(is_even, (limit // 2,), (limit + 10,))
    agrees(forever, (0,))


@pytest.mark.parametrize("stack_size", [64 << 10, 8 << 20])
def test_a_full_stack_is_an_exception(stack_size):
    kernel, results = compiled(depth), []
    kernel(1)
    limit, size = sys.getrecursionlimit(), threading.stack_size(stack_size)
    thread = threading.Thread(target=lambda: results.extend(outcome(kernel, (n,)) for n in (100, -1)))
    try:
        sys.setrecursionlimit(1 << 30)
        thread.start()
        thread.join()
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(size)
    assert results[0] == 100
    assert isinstance(results[1], RecursionError)


def test_types_that_never_settle_are_refused():
    assert "every level" in refusal(nested, 3, ()).cause
