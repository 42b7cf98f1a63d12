"""Ctrl-C, and other signals, during a call that would never end."""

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
    "function", [while_loop, vector_loop, time_steps, endless_pieces, last_piece_is_endless, parallel_time_steps]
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


def test_one_pass_over_an_array_has_no_polls():
    @lw.jit
    def blur(a, out):
        for i in range(1, a.shape[0] - 1):
            for j in range(1, a.shape[1] - 1):
                out[i, j] = a[i - 1, j] + a[i, j + 1]

    assert POLL not in blur.asm(np.ones((5, 5)), np.ones((5, 5)))
    assert POLL in lw.jit(while_loop).asm(np.ones(1), 1)
