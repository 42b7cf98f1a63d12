"""Sine, cosine and tangent.

All write the size of their argument as `q * pi / 2 + r`, with `q` whole and `|r|` at most a little over `pi / 4`.
"""

from __future__ import annotations

from lanewise.library.exponents import low_bits, nearest_integer
from lanewise.library.formats import Bits, Pair, Real, Word
from lanewise.library.pairs import divide, exact_product, multiply, quick_sum, remainder, rounded, times
from lanewise.library.primitives import (
    add_series,
    format_of,
    from_bits,
    int64,
    multiply_add,
    multiply_high,
    out_of_line,
    select,
    table_word,
    to_bits,
    uint64,
    unlikely,
)

# Each function works out the usual case ahead of the test, so that the sine and cosine of one angle share the work.


def sin(x: Real) -> Real:
    return _negate_if(_shifted_sine(abs(x), 0), to_bits(x))


def cos(x: Real) -> Real:
    return _shifted_sine(abs(x), 1)


def tan(x: Real) -> Real:
    size = abs(x)
    quadrant, r = _reduce(size)
    result = _tangent(quadrant, r)
    if unlikely(size > format_of(x).reduction_limit):
        result = out_of_line(_tangent_of_huge, size)
    return _negate_if(result, to_bits(x))


def _shifted_sine(size: Real, quarter_turns: int) -> Real:
    format = format_of(size)
    quadrant, r = _reduce(size)
    result = _sine(quadrant + quarter_turns, r)
    if unlikely(size > format.reduction_limit):
        result = out_of_line(_sine_of_huge, size, format.unsigned(quarter_turns))
    return result


def _sine_of_huge(size: Real, quarter_turns: Bits) -> Real:
    quadrant, r = _reduce_huge(size)
    return _sine(quadrant + quarter_turns, r)


def _tangent_of_huge(size: Real) -> Real:
    quadrant, r = _reduce_huge(size)
    return _tangent(quadrant, r)


def _sine(quadrant: Bits, r: Pair) -> Real:
    sine, cosine = _sine_and_cosine(r)
    result = select((quadrant & 1) == 0, rounded(sine), rounded(cosine))
    return _negate_if(result, quadrant << (format_of(result).width - 2))


def _tangent(quadrant: Bits, r: Pair) -> Real:
    (sine, sine_low), (cosine, cosine_low) = _sine_and_cosine(r)
    sine, sine_low = quick_sum(sine, sine_low)
    cosine, cosine_low = quick_sum(cosine, cosine_low)
    # The quotient has the errors of both, so take back what the sine lost by rounding `r**3`.
    _, cube_low = times(exact_product(r[0], r[0]), r[0])
    sine_low = multiply_add(cube_low, format_of(sine).sin[0], sine_low)
    is_even = (quadrant & 1) == 0
    above = select(is_even, sine, cosine), select(is_even, sine_low, cosine_low)
    below = select(is_even, cosine, sine), select(is_even, cosine_low, sine_low)
    result = rounded(divide(above, below))
    return _negate_if(result, quadrant << (format_of(result).width - 1))


def _sine_and_cosine(r: Pair) -> tuple[Pair, Pair]:
    x, x_low = r
    format = format_of(x)
    square = x * x
    cosine = multiply_add(square, -0.5, 1.0)
    cosine_low = multiply_add(-x, x_low, remainder(1.0 - cosine, 0.5 * x, x))
    return (
        (x, add_series(x_low * cosine, x * square, square, format.sin)),
        (cosine, add_series(cosine_low, square * square, square, format.cos)),
    )


def _negate_if(x: Real, bits: Bits) -> Real:
    """Flips the sign if the top bit of `bits` is set."""
    return from_bits(to_bits(x) ^ (bits & (1 << (format_of(x).width - 1))))


def _reduce(size: Real) -> tuple[Bits, Pair]:
    """Subtracts `q * pi / 2` in three parts, the first two exactly."""
    format = format_of(size)
    first, second, third = format.half_pi
    q = nearest_integer(size, format.two_over_pi)
    product, product_low = exact_product(q, -second)
    high, low = quick_sum(remainder(size, q, first), product)
    return low_bits(q, 0), (high, low + multiply_add(q, -third, product_low))


def _reduce_huge(size: Real) -> tuple[Bits, Pair]:
    """Payne and Hanek's reduction. Infinity gives a NaN."""
    format = format_of(size)
    top, bottom = _quarter_turns(size)
    top += bottom >> 63  # from here on, `bottom` counts as signed
    quadrant = (top + (1 << 61)) >> 62
    whole = int64(top - (quadrant << 62))
    high = format.real(whole)
    low = format.real(whole - int64(high)) + format.real(int64(bottom)) * 2.0**-64
    r_high, r_low = multiply((high, low), (format.half_pi[0] * 2.0**-62, format.half_pi[1] * 2.0**-62))
    return format.unsigned(quadrant), quick_sum(r_high + (size - size), r_low)


def _quarter_turns(size: Real) -> tuple[Word, Word]:
    """`size * 2 / pi` modulo 4, in 128-bit fixed point.

    Earlier digits of `2 / pi` only add multiples of 4, and later ones nothing that shows, so 192 of them are enough.
    """
    format = format_of(size)
    bits = uint64(to_bits(abs(size)))
    unit = 1 << format.fraction_bits
    significand = (bits & (unit - 1)) | unit
    field, least_field = bits >> format.fraction_bits, format.bias + format.fraction_bits - 62
    start = select(field > least_field, field - least_field, 0)
    first = _digits(format.two_over_pi_words, start)
    second = _digits(format.two_over_pi_words, start + 64)
    third = _digits(format.two_over_pi_words, start + 128)
    middle = significand * second
    bottom = middle + multiply_high(significand, third)
    return significand * first + multiply_high(significand, second) + uint64(bottom < middle), bottom


def _digits(words: tuple[int, ...], start: Word) -> Word:
    """The 64 bits that follow the first `start`."""
    index, shift = start >> 6, start & 63
    return (table_word(words, index) << shift) | (table_word(words, index + 1) >> (64 - shift))
