"""A loop that stays scalar says why, in the terms of its source."""

import numpy as np
import pytest

import lanewise as lw

FLOATS, INDICES = np.ones(100, np.float32), np.zeros(100, np.int64)


def ordered_sum(x):
    total = np.float32(0)
    for i in range(len(x)):
        total += x[i]
    return total


def feedback(x):
    state = np.float32(0)
    for i in range(len(x)):
        state = state * state + x[i]
    return state


def histogram(x, counts):
    for i in range(len(x)):
        counts[x[i]] += 1


def allocating(x):
    for i in range(len(x)):
        scratch = np.zeros(x[i] + 1, np.int64)
        scratch[x[0]] = i
        x[i] = scratch[x[1]]


def permute(order, x, out):
    for i in range(len(order)):
        out[i] = x[order[i]]


@pytest.fixture(autouse=True)
def one_processor(monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", "haswell")


@pytest.mark.parametrize(
    ("kernel", "arguments", "phrase"),
    [
        (ordered_sum, [FLOATS], "`total` must be rounded in source order to give the same bits; fastmath=True"),
        (feedback, [FLOATS], "each trip needs the value of `state` from the trip before"),
        (histogram, [INDICES, INDICES.copy()], "an element that an earlier one writes on line 27, in `counts`"),
        (allocating, [INDICES], "it makes an array on each trip on line 32"),
        (permute, [INDICES, FLOATS, FLOATS.copy()], "each lane would access `x` on its own"),
    ],
)
def test_reason(kernel, arguments, phrase):
    (loop,) = lw.jit(kernel).explain(*arguments).loops
    assert (loop.vectorized, loop.lanes) == (False, 1)
    assert phrase in loop.reason


def test_the_advice_on_sums_works():
    kernel = lw.jit(ordered_sum, fastmath=True)
    assert kernel.explain(FLOATS).loops[0].vectorized
    assert kernel(FLOATS) == 100


def test_a_regrouped_sum_does_not_depend_on_alignment(monkeypatch):
    monkeypatch.delenv("LANEWISE_CPU")
    kernel, values = lw.jit(ordered_sum, fastmath=True), np.random.default_rng(0).random(5000, np.float32)
    shifted = [np.concatenate([FLOATS[:shift], values])[shift:] for shift in range(16)]
    assert len({kernel(copy) for copy in shifted}) == 1


def test_simd_false_leaves_no_vectors():
    kernel = lw.jit(ordered_sum, fastmath=True, simd=False)
    assert "simd=False" in kernel.explain(FLOATS).loops[0].reason
    assert " x float>" not in kernel.ir(FLOATS)
