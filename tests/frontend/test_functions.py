"""Calls, and what a kernel captures."""

import math
import types
from typing import NamedTuple

import numpy as np
from support.oracle import agrees, compiled

import lanewise as lw

SCALE = 3
WEIGHTS = (0.25, 0.5, 0.25)
TABLE = np.arange(4.0)
SQUARES = tuple(n * n for n in range(40))
settings = types.SimpleNamespace(gain=2.0)


class Point(NamedTuple):
    x: float
    y: float = 1.5


def affine(x, /, slope=2, *rest, offset=SCALE):
    for each in rest:
        offset += each
    return x * slope + offset


def test_default_keyword_and_starred_arguments():
    agrees(lambda x: (affine(x), affine(x, 3, 4, 5.0), affine(x, offset=1, slope=0.5), affine(*(x, x))), (2,), (2.5,))


def test_a_helper_takes_the_types_and_views_of_each_call():
    def middle(a):
        return a[len(a) // 2]

    def fill(row, value):
        for i in range(len(row)):
            if i == 3:
                return
            row[i] = value

    def kernel(a):
        fill(a[0], middle(middle(a)))
        fill(a[:, -1], middle((1, 2, 3)))

    agrees(kernel, (np.arange(25).reshape(5, 5),))


def test_kernels_and_functions_as_callees_and_arguments():
    @lw.jit(cache=False)
    def twice(function, x):
        return function(function(x))

    agrees(lambda x: (twice(abs, x), twice(affine, x), twice(lambda y: y * x, x)), (-3,))
    agrees(twice, (math.sqrt, 16), (affine, 1), (np.float32, 0.1))


def test_inner_functions_see_variables_as_they_are_at_the_call():
    def kernel(n):
        def shifted(x, by=n):
            return x + by + total

        total = 0
        for i in range(n):
            n = 100
            total = shifted(i)
        return shifted(0)

    agrees(kernel, (0,), (4,))


def test_strings_and_none_choose_code_when_compiling():
    def kernel(x, mode, out=None):
        if mode == "pair":
            return x, x
        if out is not None:
            out[0] = x
        return -x if mode in ("minus", "negative") else x

    agrees(kernel, (1, "pair"), (1, "minus"), (1, "", np.zeros(1)))


def test_isinstance_and_ndim_choose_code_when_compiling():
    def kernel(x):
        if isinstance(x, (int, float)):
            return x
        return x[0] if x.ndim == 1 else x[0, 0]

    agrees(kernel, (1,), (np.ones(2),), (np.ones((2, 2), np.int8),))


def test_named_tuples():
    def kernel(p, n):
        for _ in range(n):
            p = Point(y=p.x, x=p[1] + 1)
        return p, Point(p.y)

    agrees(kernel, (Point(0.0), 3))


def test_captured_tuples_arrays_and_attributes():
    def kernel(i):
        return WEIGHTS[i] * TABLE[i] * settings.gain * SCALE, SQUARES[i * 13], np.finfo(np.float32).eps, math.pi

    agrees(kernel, *[(i,) for i in range(-4, 4)])


def test_rebinding_is_seen_wherever_the_value_is_read(monkeypatch):
    offset = 1

    def helper(x):
        return x + offset + TABLE[0]

    kernel = compiled(lambda x: helper(x) * SCALE * settings.gain)
    for step in range(6):
        offset = step * 0.5
        monkeypatch.setitem(globals(), "SCALE", step)
        monkeypatch.setitem(globals(), "TABLE", np.full(2, step))
        monkeypatch.setattr(settings, "gain", -step)
        agrees(kernel, (1,))


def test_a_value_that_keeps_changing_can_still_be_needed_as_a_constant():
    stop = 0
    kernel = compiled(lambda: WEIGHTS[:stop])
    for stop in (0, 1, 2, 3, -1, 1):
        agrees(kernel, ())


def test_fastmath_belongs_to_each_kernel():
    def helper(x):
        return x * x + 1

    @lw.jit(cache=False)
    def strict(x):
        return x * x + 1

    fast = {"fastmath": True}
    assert "reassoc" not in compiled(lambda x: helper(x)).ir(1.0)
    assert "reassoc" in compiled(lambda x: helper(x), **fast).ir(1.0)
    assert "reassoc" not in compiled(lambda x: strict(x), **fast).ir(1.0)
    assert "nnan" not in compiled(lambda x: helper(x), **fast).ir(1.0)
