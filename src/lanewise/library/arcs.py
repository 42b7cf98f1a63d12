"""The inverse trigonometric functions.

Each result is a multiple of `pi / 4`, plus or minus the arc sine or arc tangent of a number that is at most 1/2.
"""

from __future__ import annotations

import math

import numpy as np

from lanewise.library.exponents import at_most, normalizer
from lanewise.library.formats import Pair, Real
from lanewise.library.pairs import add, divide, quick_sum, rounded, square_root
from lanewise.library.primitives import add_series, copysign, format_of, multiply_add, select


def asin(x: Real) -> Real:
    real = format_of(x).real
    is_near_one, arc = _arc_sine(abs(x))
    return copysign(_turn(select(is_near_one, real(2.0), 0.0), select(is_near_one, real(-2.0), 1.0), arc), x)


def acos(x: Real) -> Real:
    sign = copysign(format_of(x).real(1.0), x)
    is_near_one, arc = _arc_sine(abs(x))
    return _turn(select(is_near_one, 2.0 - 2.0 * sign, 2.0), select(is_near_one, 2.0 * sign, -sign), arc)


def atan(x: Real) -> Real:
    format = format_of(x)
    size = at_most(abs(x), 2.0**format.negligible_exponent)
    is_steep = size > 1.0
    angle = _angle(select(is_steep, 1.0, size), select(is_steep, size, 1.0), is_steep, False)
    return copysign(angle, x)


def atan2(y: Real, x: Real) -> Real:
    height, width = abs(y), abs(x)
    is_steep = height > width
    short, long = select(is_steep, width, height), select(is_steep, height, width)
    factor = normalizer(long)
    # Only the ratio matters. That of two infinities counts as 1, and that of two zeros as 0.
    is_degenerate = (long == math.inf) | (long == 0.0)
    short = select(is_degenerate, select(short == math.inf, 1.0, short * 0.0), short * factor)
    long = select(is_degenerate, 1.0, long * factor)
    return copysign(_angle(short, long, is_steep, np.signbit(x)), y)


def _arc_sine(size: Real) -> tuple[bool, Pair]:
    """`asin(size)`, or past 1/2, where the series is slow, `acos(size) / 2`; and which of the two it is."""
    is_near_one = size > 0.5
    square = select(is_near_one, multiply_add(size, -0.5, 0.5), size * size)
    root, root_low = square_root((square, -0.0))
    sine, sine_low = select(is_near_one, root, size), select(is_near_one, root_low, 0.0)
    return is_near_one, (sine, add_series(sine_low, sine * square, square, format_of(size).asin))


def _angle(short: Real, long: Real, is_steep: bool, is_leftward: bool) -> Real:
    """The angle from 0 to `pi` of a direction, given by the sizes of its two components and the octant it is in."""
    format = format_of(short)
    # Past 1/2, measure from the diagonal: atan(s / l) = pi / 4 + atan((s - l) / (s + l)), and `s - l` is exact.
    is_diagonal = short + short > long
    above = select(is_diagonal, short - long, short)
    t, t_low = divide((above, -0.0), quick_sum(long, select(is_diagonal, short, 0.0)))
    square = t * t
    arc = t, add_series(multiply_add(-square, t_low, t_low), t * square, square, format.atan)
    sign = select(is_steep != is_leftward, format.real(-1.0), 1.0)
    axis = select(is_steep, 2.0, select(is_leftward, format.real(4.0), 0.0))
    return _turn(axis + select(is_diagonal, sign, 0.0), sign, arc)


def _turn(eighths: Real, factor: Real, arc: Pair) -> Real:
    """`eighths * pi / 4 + factor * arc`, where `factor` is plus or minus a power of two."""
    high, low = format_of(factor).short_quarter_pi
    return rounded(add((eighths * high, eighths * low), (factor * arc[0], factor * arc[1])))
