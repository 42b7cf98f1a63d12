"""Powers and the hypotenuse."""

from __future__ import annotations

import math

from lanewise.library.exponentials import exp_of_pair
from lanewise.library.exponents import clamp, is_positive_normal, normalizer
from lanewise.library.formats import Real
from lanewise.library.logarithms import precise_log
from lanewise.library.pairs import add, exact_product, rounded, square_root, times
from lanewise.library.primitives import copysign, format_of, select, unlikely


def pow(x: Real, y: Real) -> Real:
    format = format_of(x)
    # With so large an exponent, even the neighbours of 1 give 0 or infinity.
    finite_y = clamp(y, 2.0 * format.integer_limit * format.exp_limit)
    result = exp_of_pair(times(precise_log(abs(x)), finite_y))
    if unlikely((not is_positive_normal(x)) | (y != y)):
        result = _special_power(x, y, result)
    return result


def hypot(x: Real, y: Real) -> Real:
    a, b = abs(x), abs(y)
    long, short = select(a > b, a, b), select(a > b, b, a)
    factor = normalizer(long)
    long, short = long * factor, short * factor
    length = rounded(square_root(add(exact_product(long, long), exact_product(short, short)))) / factor
    return select((a == math.inf) | (b == math.inf), math.inf, length)


def _special_power(x: Real, y: Real, magnitude: Real) -> Real:
    """C's rules. `magnitude` is `|x|**y` where both are numbers and `x` is neither zero nor infinite."""
    size = abs(x)
    extreme = select((size > 1.0) == (y > 0.0), format_of(x).real(math.inf), 0.0)
    result = select((size == 0.0) | (size == math.inf), extreme, magnitude)
    is_whole = _is_whole(y)
    result = select(is_whole & (not _is_whole(0.5 * y)), copysign(result, x), result)
    has_no_root = (x < 0.0) & (size < math.inf) & (not is_whole)
    result = select(has_no_root | (x != x) | (y != y), math.nan, result)
    return select((x == 1.0) | (y == 0.0), 1.0, result)


def _is_whole(x: Real) -> bool:
    size, limit = abs(x), format_of(x).integer_limit
    return (size >= limit) | ((size + limit) - limit == size)
