"""Kernels and Python's threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise.pipeline import Optimized


def test_threads_that_make_the_first_call_together_share_one_compile(compilations):
    kernel = lw.jit(cache=False)(lambda x: x + 1)
    together = threading.Barrier(8)

    def call(x):
        together.wait()
        return kernel(x)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, [1, 2, 3, 4, 1.0, 2.0, 3.0, 4.0])) == [2, 3, 4, 5] * 2
    assert len(compilations) == 2


def test_python_runs_while_a_long_kernel_does():
    @lw.jit
    def count(progress, steps):
        for i in range(steps):
            progress[i & 1] = progress[i & 1] * 0.5 + i

    progress, steps, seen = np.zeros(2), 2**25, set()
    count(progress, 0)
    thread = threading.Thread(target=count, args=(progress, steps))
    thread.start()
    while thread.is_alive():
        seen.add(progress[0])
    assert any(0 < value < progress[0] for value in seen)


def no_loop(a, n):
    a[0] = n


def one_loop(a, n):
    for i in range(1, len(a)):
        a[i] *= a[i - 1]


def two_loops(a, n):
    for i in range(len(a)):
        for j in range(i, n):
            a[i] *= j


def counted_by_data(a, n):
    for i in range(int(a[0])):
        a[1] *= i


def open_ended(a, n):
    while a[0] > 1:
        a[0] /= 2


def counted_by_a_power(a, n):
    for i in range(1 << n):
        a[1] *= i


def short_call(function):
    arguments = (np.zeros(2), 1)
    kinds = [lw.numeric.kinds.kind_of(argument) for argument in arguments]
    return Optimized(lw.jit(function), arguments, kinds, frozenset(), overlapping=False).short


@pytest.mark.parametrize("function", [counted_by_data, open_ended, counted_by_a_power])
def test_the_gil_is_always_released_if_the_work_is_unknown(function):
    assert short_call(function) is None


def test_the_gil_is_kept_only_for_little_work():
    assert short_call(no_loop).arguments == []
    linear, quadratic = short_call(one_loop), short_call(two_loops)
    assert (linear.arguments, sorted(quadratic.arguments)) == ([1], [1, 2])
    assert quadratic.limit**2 <= 50_000 and quadratic.limit < linear.limit
