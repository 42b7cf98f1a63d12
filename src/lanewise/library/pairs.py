"""Arithmetic at about twice a format's precision, on pairs of floats.

A result's low part may exceed half an ulp of its high part; `quick_sum` of the two puts that right.
"""

from __future__ import annotations

import numpy as np

from lanewise.library.formats import Pair, Real
from lanewise.library.primitives import format_of, has_fma, multiply_add, select


def quick_sum(large: Real, small: Real) -> Pair:
    """The exact sum, if `large` is a multiple of `small`'s ulp, as it is when it is zero or the greater."""
    high = large + small
    return high, (large - high) + small


def exact_sum(a: Real, b: Real) -> Pair:
    high = a + b
    b_taken = high - a
    return high, (a - (high - b_taken)) + (b - b_taken)


def exact_product(a: Real, b: Real) -> Pair:
    """Exact, short of underflow. Without fused multiply-add, the factors must be well short of overflow."""
    high = a * b
    if has_fma():
        return high, multiply_add(a, b, -high)
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(format_of(a).real(b))
    return high, (a_high * b_high - high) + a_high * b_low + a_low * b_high + a_low * b_low


def remainder(total: Real, a: Real, b: Real) -> Real:
    """`total - a * b`, where the two nearly cancel, without rounding the product."""
    if has_fma():
        return multiply_add(-a, b, total)
    high, low = exact_product(a, b)
    return (total - high) - low


def add(large: Pair, small: Pair) -> Pair:
    """The high parts must suit `quick_sum`."""
    high, low = quick_sum(large[0], small[0])
    return high, (large[1] + low) + small[1]


def multiply(a: Pair, b: Pair) -> Pair:
    """At most one low part may be more than a few ulps."""
    high, low = exact_product(a[0], b[0])
    return high, multiply_add(a[1], b[0], multiply_add(a[0], b[1], low))


def times(a: Pair, b: Real) -> Pair:
    high, low = exact_product(a[0], b)
    return high, multiply_add(a[1], b, low)


def divide(a: Pair, b: Pair) -> Pair:
    """The divisor's low part may be a few ulps at most."""
    reciprocal = 1.0 / b[0]
    high = a[0] * reciprocal
    return high, multiply_add(-high, b[1], remainder(a[0], high, b[0]) + a[1]) * reciprocal


def square_root(a: Pair) -> Pair:
    high = np.sqrt(a[0])
    slope = 0.5 / select(high > 0.0, high, 1.0)
    return high, (remainder(a[0], high, high) + a[1]) * slope


def rounded(a: Pair) -> Real:
    return a[0] + a[1]


def _halves(x: Real) -> Pair:
    """Two parts, each so short that a product of such parts is exact."""
    scaled = x * format_of(x).splitter
    high = scaled - (scaled - x)
    return high, x - high
