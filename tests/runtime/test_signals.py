"""Ctrl-C, and other signals, during a call that would never end."""

import math
import signal

import numpy as np
import pytest

import lanewise as lw
from lanewise.backends.llvm.frame import POLL

ENDLESS = 2**62


def while_loop(a, n):
    x = 1.0
    while n > 0:
        x = x * 0.5 + 1
    return x


def vector_loop(a, n):
    bits = 0
    for i in range(n):
        bits ^= (i & 1023) * (i & 255)
    return bits


def time_steps(a, n):
    for _ in range(n):
        a = np.ones(len(a))
        for i in range(len(a)):
            a[i] *= 0.5
    return a


def endless_pieces(a, n):
    for i in lw.prange(8):
        for j in range(n):
            a[i] = a[i] * 0.5 + 1


def last_piece_is_endless(a, n):
    for i in lw.prange(64):
        for j in range(n if i == 63 else min(n, 10**5)):
            a[i] = a[i] * 0.5 + 1


def parallel_time_steps(a, n):
    for _ in range(n):
        for i in lw.prange(len(a)):
            a[i] *= 0.5


def empty_loop(a, n):
    while n > 0:
        pass


def walk_that_stops_storing(a, n):
    for i in range(n):
        if i < len(a):
            a[i] = 1.0
        a[0] += 1.0


def fibonacci(n):
    return 1 if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def recursion(a, n):
    return fibonacci(min(n, 80))


@pytest.fixture
def alarm():
    """Calls a handler every 20 ms."""

    def start(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)

    before = signal.getsignal(signal.SIGALRM)
    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(
    "function",
    [
        *(while_loop, vector_loop, time_steps, empty_loop, walk_that_stops_storing, recursion),
        *(endless_pieces, last_piece_is_endless, parallel_time_steps),
    ],
)
def test_a_handler_runs_and_stops_the_call_only_by_raising(alarm, function):
    kernel, a, calls = lw.jit(function), np.ones(5000), []

    def second_time_raises(*_):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    kernel(a, -ENDLESS)  # compiles it
    with pytest.raises(KeyboardInterrupt):
        alarm(second_time_raises)
        kernel(a, ENDLESS)
    assert np.all(kernel(a, 0) == function(a, 0))


def heavy_pass(a, steps):
    for i in range(len(a)):
        x = a[i]
        for _ in range(5000):
            x = x * 0.5 + math.sin(x)
        a[i] = x
        steps[0] += i % 10_000 == 0


def sorts(a, steps):
    for _ in range(1000):
        a.sort()
        steps[0] += 1


def long_steps(a, steps):
    for _ in range(1000):
        for i in range(len(a)):
            a[i] = a[i - 1] / 3 + 1
        steps[0] += 1


def steps_that_get_long(a, steps):
    for step in range(11_000):
        for i in range(len(a) if step >= 10_000 else 2):
            a[i] = a[i - 1] / 3 + 1
        steps[0] += step >= 10_000


@pytest.mark.parametrize("function", [heavy_pass, sorts, long_steps, steps_that_get_long])
def test_few_long_steps_go_by_before_a_handler_runs(alarm, function):
    kernel, a, steps = lw.jit(function), np.random.default_rng(0).random(4_000_000), np.zeros(1, int)
    kernel(a[:2], steps.copy())

    def interrupt(*_):
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        alarm(interrupt)
        kernel(a, steps)
    assert steps[0] < 25


def test_one_pass_over_an_array_has_no_polls():
    @lw.jit
    def blur(a, out):
        for i in range(1, a.shape[0] - 1):
            for j in range(1, a.shape[1] - 1):
                out[i, j] = a[i - 1, j] + a[i, j + 1]

    assert POLL not in blur.asm(np.ones((5, 5)), np.ones((5, 5)))
    assert POLL in lw.jit(while_loop).asm(np.ones(1), 1)
