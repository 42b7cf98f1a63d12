"""Logarithms.

All write their argument as `2**k * (1 + f)` and use `log(1 + f) = 2 atanh(s)`, where `s = f / (2 + f)` is under 0.172.
"""

from __future__ import annotations

from lanewise.library.exponents import decompose
from lanewise.library.formats import Pair, Real
from lanewise.library.pairs import add, divide, exact_product, exact_sum, multiply, quick_sum, rounded, times
from lanewise.library.primitives import add_series, copysign, format_of, multiply_add, select


def log(x: Real) -> Real:
    k, m, special = decompose(x)
    return _natural(k, m - 1.0, special)


def log1p(x: Real) -> Real:
    total, lost = exact_sum(x, 1.0)
    k, m, special = decompose(total)
    correction = select((k != 0.0) & (special == 0.0), lost / total, special)
    result = _natural(k, select((k == 0.0) & (special == 0.0), x, m - 1.0), correction)
    return copysign(result, x)


def log2(x: Real) -> Real:
    k, m, special = decompose(x)
    return rounded(add((k, special), _in_base(m - 1.0, format_of(x).log2_e)))


def log10(x: Real) -> Real:
    format = format_of(x)
    k, m, special = decompose(x)
    whole = k * format.short_log10_2[0], multiply_add(k, format.short_log10_2[1], special)
    return rounded(add(whole, _in_base(m - 1.0, format.log10_e)))


def precise_log(x: Real) -> Pair:
    """The logarithm of a finite positive number, with enough extra digits for any power of it."""
    format = format_of(x)
    k, m, _ = decompose(x)
    s = divide((m - 1.0, -0.0), quick_sum(1.0, m))
    square = multiply(s, s)
    slope = add_series(format.precise_log[0], square[0], square[0], format.precise_log[1:])
    series = add(format.two_thirds, times(square, slope))
    fraction = add((2.0 * s[0], 2.0 * s[1]), multiply(multiply(s, square), series))
    return add((k * format.short_ln_2[0], k * format.short_ln_2[1]), fraction)


def _natural(k: Real, f: Real, correction: Real) -> Real:
    """Sums the terms of the logarithm, the smallest first."""
    ln_2 = format_of(f).short_ln_2
    half_square = 0.5 * f * f
    high, low = quick_sum(f, -half_square)
    low = _higher_terms(f, half_square, low + multiply_add(k, ln_2[1], correction))
    return multiply_add(k, ln_2[0], high + low)


def _in_base(f: Real, log_of_e: Pair) -> Pair:
    half_square, half_square_low = exact_product(0.5 * f, f)
    high, low = quick_sum(f, -half_square)
    return multiply((high, _higher_terms(f, half_square, low - half_square_low)), log_of_e)


def _higher_terms(f: Real, half_square: Real, addend: Real) -> Real:
    """`log(1 + f) - (f - f**2 / 2) + addend`. The rounding of `s` touches only these terms, which are small."""
    s = f / (2.0 + f)
    square = s * s
    return add_series(multiply_add(s, half_square, addend), s * square, square, format_of(f).log)
