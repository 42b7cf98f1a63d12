"""The exponential and hyperbolic functions.

All write their argument as `k * ln(2) + r`, with `k` whole and `|r| <= ln(2) / 2`.
"""

from __future__ import annotations

from lanewise.library.exponents import at_least, at_most, nearest_integer, power_of_two, scale, scale_by_any
from lanewise.library.formats import Pair, Real
from lanewise.library.pairs import add, divide, exact_product, exact_sum, quick_sum, rounded
from lanewise.library.primitives import add_series, copysign, format_of, multiply_add


def exp(x: Real) -> Real:
    k, r = _reduce(x)
    return scale_by_any(rounded(_exp_near_zero(rounded(r), r)), k)


def exp_in_range(x: Real) -> Real:
    """For arguments whose result is known to be a normal number."""
    k, r = _reduce(x)
    return rounded(_exp_near_zero(rounded(r), r)) * power_of_two(k)


def exp2(x: Real) -> Real:
    ln_2 = format_of(x).ln_2
    k = nearest_integer(x, 1.0)
    fraction = x - k
    high, low = exact_product(fraction, ln_2[0])
    return scale_by_any(rounded(_exp_near_zero(high, (high, multiply_add(fraction, ln_2[1], low)))), k)


def exp_of_pair(x: Pair) -> Real:
    k, (high, low) = _reduce(x[0])
    r = high, low + x[1]
    return scale_by_any(rounded(_exp_near_zero(rounded(r), r)), k)


def expm1(x: Real) -> Real:
    format = format_of(x)
    k, r = _reduce(at_least(at_most(x, format.exp_limit), -format.negligible_exponent))
    return copysign(scale(rounded(_exp_minus(_expm1_near_zero(r), _scaled_one(k))), k), x)


def sinh(x: Real) -> Real:
    """`(t + t / (t + 1)) / 2` with `t = expm1(|x|)`, in which nothing cancels."""
    k, r = _reduce(at_most(abs(x), format_of(x).exp_limit))
    growth, one = _expm1_near_zero(r), _scaled_one(k)
    t = _exp_minus(growth, one)
    high, low = divide(t, add((1.0, -0.0), growth))
    return copysign(scale(rounded(add(t, (one * high, one * low))), k - 1.0), x)


def cosh(x: Real) -> Real:
    k, r = _reduce(at_most(abs(x), format_of(x).exp_limit))
    near, one = rounded(r), _scaled_one(k)
    high, low = _exp_near_zero(-near, (-r[0], -r[1]))
    falling = high * (one * one), low * (one * one)
    return scale(rounded(add(_exp_near_zero(near, r), falling)), k - 1.0)


def tanh(x: Real) -> Real:
    """`t / (t + 2)` with `t = expm1(2 |x|)`."""
    k, r = _reduce(at_most(2.0 * abs(x), format_of(x).negligible_exponent))
    growth, one = _expm1_near_zero(r), _scaled_one(k)
    return copysign(rounded(divide(_exp_minus(growth, one), add(quick_sum(1.0, one), growth))), x)


def _reduce(x: Real) -> tuple[Real, Pair]:
    format = format_of(x)
    k = nearest_integer(x, format.log2_e[0])
    return k, (multiply_add(k, -format.short_ln_2[0], x), k * -format.short_ln_2[1])


def _exp_near_zero(near: Real, r: Pair) -> Pair:
    """The higher terms need only a float `near` to `r`. They all go into the low part of the result."""
    high, low = quick_sum(1.0, r[0])
    return high, add_series(low + r[1], near * near, near, format_of(near).exp)


def _expm1_near_zero(r: Pair) -> Pair:
    x, x_low = quick_sum(r[0], r[1])
    square, square_low = exact_product(x, x)
    high, low = quick_sum(x, 0.5 * square)
    low += multiply_add(0.5, square_low, multiply_add(x_low, high, x_low))
    return quick_sum(high, add_series(low, x * square, x, format_of(x).expm1))


def _scaled_one(k: Real) -> Real:
    """What 1 is worth in units of `2**k`. Once it is negligible it stops shrinking, so that it never underflows."""
    return power_of_two(-at_most(k, format_of(k).negligible_exponent))


def _exp_minus(growth: Pair, one: Real) -> Pair:
    """`1 + growth - one`, which keeps all the digits of a tiny `growth` when `one` is 1."""
    return add(exact_sum(1.0, -one), growth)
