"""Powers and the hypotenuse."""

from __future__ import annotations

import math

from lanewise.library.exponentials import exp_of_pair
from lanewise.library.exponents import (
    clamp,
    decompose,
    is_positive_normal,
    nearest_integer,
    normalizer,
    power_of_two,
    scale_by_any,
)
from lanewise.library.formats import Pair, Real
from lanewise.library.logarithms import precise_log
from lanewise.library.pairs import add, divide, exact_product, multiply, rounded, square_root, times
from lanewise.library.primitives import copysign, format_of, select, to_bits, unlikely


def pow(x: Real, y: Real) -> Real:
    format = format_of(x)
    # With so large an exponent, even the neighbours of 1 give 0 or infinity.
    finite_y = clamp(y, 2.0 * format.integer_limit * format.exp_limit)
    result = exp_of_pair(times(precise_log(abs(x)), finite_y))
    if unlikely((not is_positive_normal(x)) | (y != y)):
        result = _special_power(x, y, result)
    return result


def is_simple_exponent(exponent: float) -> bool:
    """Whether `simple_power` takes it."""
    size = abs(exponent)
    return size in range(2, 33) or size - 0.5 in range(6)


def simple_power(x: Real, exponent: float) -> Real:
    """`pow` by multiplications and at most one square root, for an exponent that is known when compiling."""
    format = format_of(x)
    result = _multiply_out(x, exponent)
    # Near either end of the range, the low parts of the pairs underflow or their products overflow.
    limit = 2.0 ** ((format.bias - 2 * format.fraction_bits) // math.ceil(abs(exponent)))
    if unlikely((abs(x) > limit) | ((abs(x) < 1.0 / limit) & ((exponent < 0) | (to_bits(x) != 0)))):
        k, m, special = decompose(abs(x))
        even = 2.0 * nearest_integer(k, 0.5)
        result = scale_by_any(_multiply_out(m * power_of_two(k - even), exponent), (even + special) * exponent)
        if exponent % 2 == 1:
            result = copysign(result, x)
        elif exponent % 2 != 0:
            result = select((x < 0.0) & (x > -math.inf), math.nan, result)
    return result


def whole_power(x: Real, exponent: int) -> Real:
    """`pow` for an exponent that is an integer argument, and so most likely small and the same on every trip."""
    format = format_of(x)
    product = (x, format.real(0.0))
    for bit in (8, 4, 2, 1):
        if exponent >= 2 * bit:
            product = multiply(product, product)
            if exponent & bit:
                product = times(product, x)
    result = rounded(product)
    limit = 2.0 ** (format.bias - 2 * format.fraction_bits)
    is_ordinary = ((abs(result) < limit) & (abs(result) > 1.0 / limit)) | (to_bits(x) == 0)
    if unlikely((exponent < 1) | (exponent > 31) | (not is_ordinary)):
        result = pow(x, format.real(exponent))
    return result


def hypot(x: Real, y: Real) -> Real:
    a, b = abs(x), abs(y)
    long, short = select(a > b, a, b), select(a > b, b, a)
    factor = normalizer(long)
    long, short = long * factor, short * factor
    length = rounded(square_root(add(exact_product(long, long), exact_product(short, short)))) * (1.0 / factor)
    return select((a == math.inf) | (b == math.inf), math.inf, length)


def _multiply_out(x: Real, exponent: float) -> Real:
    product = _product(x, abs(exponent))
    return rounded(product if exponent > 0 else divide((format_of(x).real(1.0), -0.0), product))


def _product(x: Real, exponent: float) -> Pair:
    if exponent == 0.5:
        return square_root((x, -0.0))
    if exponent == 2:
        return exact_product(x, x)
    if exponent % 2:
        return times(_product(x, exponent - 1), x)
    half = _product(x, exponent // 2)
    return multiply(half, half)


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
