"""Taking floats apart and putting them together.

Exponents are held as floats with whole values, since SSE2 and AVX2 can't convert vectors of 64-bit integers.
"""

from __future__ import annotations

import math

from lanewise.library.formats import Bits, Real
from lanewise.library.primitives import format_of, from_bits, multiply_add, select, to_bits, unlikely


def at_most(x: Real, limit: float) -> Real:
    """Like the other limits, this keeps a NaN."""
    return select(x > limit, limit, x)


def at_least(x: Real, limit: float) -> Real:
    return select(x < limit, limit, x)


def clamp(x: Real, limit: float) -> Real:
    return at_least(at_most(x, limit), -limit)


def nearest_integer(x: Real, factor: float) -> Real:
    """The whole number nearest to `x * factor`, which must be under half of `integer_limit`."""
    shifter = 1.5 * format_of(x).integer_limit
    return multiply_add(x, factor, shifter) - shifter


def low_bits(whole: Real, offset: int) -> Bits:
    """An integer whose low bits are those of `whole + offset`."""
    return to_bits(whole + (1.5 * format_of(whole).integer_limit + offset))


def power_of_two(exponent: Real) -> Real:
    """The result must be a normal number."""
    format = format_of(exponent)
    return from_bits(low_bits(exponent, format.bias) << format.fraction_bits)


def scale(x: Real, exponent: Real) -> Real:
    """`x * 2**exponent`. It takes two steps, so the exponent may be twice as large as a normal number's."""
    format = format_of(x)
    both = low_bits(exponent, 2 * format.bias)
    first = both >> 1
    return x * from_bits(first << format.fraction_bits) * from_bits((both - first) << format.fraction_bits)


def scale_by_any(x: Real, exponent: Real) -> Real:
    """`x * 2**exponent` for a positive `x` of moderate size. Where the exponent decides alone, `x` may be anything."""
    format = format_of(x)
    result = x * power_of_two(exponent)
    if unlikely(abs(exponent) >= format.bias):
        extreme = select(exponent > 0.0, format.real(math.inf), 0.0)
        result = select(abs(exponent) < 2 * format.bias - 2, scale(x, exponent), extreme)
    return result


def is_positive_normal(x: Real) -> bool:
    format = format_of(x)
    return to_bits(x) - (1 << format.fraction_bits) < (2 * format.bias << format.fraction_bits)


def decompose(x: Real) -> tuple[Real, Real, Real]:
    """`(k, m, special)`, with `x == 2**k * m` and `m` within a factor of sqrt(2) of 1.

    `special` is zero, unless the logarithm of `x` is infinite or NaN: then it is that, and the others are just finite.
    """
    format = format_of(x)
    offset = format.real(format.integer_limit + format.bias)
    special = format.real(0.0)
    if unlikely(not is_positive_normal(x)):
        is_subnormal = (x > 0.0) & (x < 1.0)
        special = select(x < 0.0, math.nan, select(x == 0.0, -math.inf, select(is_subnormal, 0.0, x)))
        offset = select(is_subnormal, offset + format.fraction_bits, offset)
        x = select(is_subnormal, x * format.integer_limit, x)
    # From sqrt(2) up, this sum carries into the exponent.
    carried = to_bits(x) + ((format.bias << format.fraction_bits) - format.root_half_bits)
    k = from_bits((carried >> format.fraction_bits) | to_bits(format.real(format.integer_limit))) - offset
    m = from_bits((carried & ((1 << format.fraction_bits) - 1)) + format.root_half_bits)
    return k, m, special


def normalizer(x: Real) -> Real:
    """A power of two that takes the positive `x` as high as a sum of squares allows, or else as high as it can."""
    format = format_of(x)
    target = format.bias // 2 - 2
    exponent_field = to_bits(at_least(x, 2.0 ** (target - format.bias + 1))) >> format.fraction_bits
    return from_bits((2 * format.bias + target - exponent_field) << format.fraction_bits)
