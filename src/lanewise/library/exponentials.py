"""The exponential and hyperbolic functions.

All write their argument as `k * ln(2) + r`, with `k` whole and `|r| <= ln(2) / 2`. None has a branch.
"""

from __future__ import annotations

from lanewise.library.exponents import at_least, at_most, clamp, nearest_integer, power_of_two, scale
from lanewise.library.formats import Pair, Real
from lanewise.library.pairs import add, divide, exact_product, exact_sum, quick_sum, rounded
from lanewise.library.primitives import copysign, format_of, multiply_add, polynomial, select


def exp(x: Real) -> Real:
    k, r = _reduce(clamp(x, format_of(x).exp_limit))
    return scale(_exp_near_zero(r), k)


def exp2(x: Real) -> Real:
    format = format_of(x)
    x = clamp(x, format.exp_limit * format.log2_e[0])
    k = nearest_integer(x, 1.0)
    fraction = x - k
    high, low = exact_product(fraction, format.ln_2[0])
    return scale(_exp_near_zero((high, multiply_add(fraction, format.ln_2[1], low))), k)


def exp_of_pair(x: Pair) -> Real:
    """More accurate than `exp`, which leaves room for an error in the argument."""
    limit = format_of(x[0]).exp_limit
    k, (high, low) = _reduce(clamp(x[0], limit))
    low += select(abs(x[0]) < limit, x[1], 0.0)
    return scale(rounded(_one_plus(_expm1_near_zero((high, low)))), k)


def expm1(x: Real) -> Real:
    format = format_of(x)
    k, r = _reduce(at_least(at_most(x, format.exp_limit), -format.negligible_exponent))
    return copysign(scale(rounded(_exp_minus(_expm1_near_zero(r), _scaled_one(k))), k), x)


def sinh(x: Real) -> Real:
    """`(t + t / (t + 1)) / 2` with `t = expm1(|x|)`, in which nothing cancels."""
    k, r = _reduce(at_most(abs(x), format_of(x).exp_limit))
    growth, one = _expm1_near_zero(r), _scaled_one(k)
    t = _exp_minus(growth, one)
    high, low = divide(t, _one_plus(growth))
    return copysign(scale(rounded(add(t, (one * high, one * low))), k - 1.0), x)


def cosh(x: Real) -> Real:
    k, r = _reduce(at_most(abs(x), format_of(x).exp_limit))
    rising, one = _one_plus(_expm1_near_zero(r)), _scaled_one(k)
    falling = divide((one * one, 0.0), rising)
    return scale(rounded(add(rising, falling)), k - 1.0)


def tanh(x: Real) -> Real:
    """`t / (t + 2)` with `t = expm1(2 |x|)`."""
    k, r = _reduce(at_most(2.0 * abs(x), format_of(x).negligible_exponent))
    growth, one = _expm1_near_zero(r), _scaled_one(k)
    return copysign(rounded(divide(_exp_minus(growth, one), add(quick_sum(1.0, one), growth))), x)


def _reduce(x: Real) -> tuple[Real, Pair]:
    format = format_of(x)
    k = nearest_integer(x, format.log2_e[0])
    return k, (multiply_add(k, -format.short_ln_2[0], x), k * -format.short_ln_2[1])


def _exp_near_zero(r: Pair) -> Real:
    x = rounded(r)
    return 1.0 + (r[0] + multiply_add(x * x, polynomial(x, format_of(x).exp), r[1]))


def _expm1_near_zero(r: Pair) -> Pair:
    x, x_low = quick_sum(r[0], r[1])
    square, square_low = exact_product(x, x)
    high, low = quick_sum(x, 0.5 * square)
    low += multiply_add(0.5, square_low, multiply_add(x_low, high, x_low))
    return quick_sum(high, multiply_add(x * square, polynomial(x, format_of(x).expm1), low))


def _one_plus(growth: Pair) -> Pair:
    high, low = quick_sum(1.0, growth[0])
    return high, low + growth[1]


def _scaled_one(k: Real) -> Real:
    """What 1 is worth in units of `2**k`. Once it is negligible it stops shrinking, so that it never underflows."""
    return power_of_two(-at_most(k, format_of(k).negligible_exponent))


def _exp_minus(growth: Pair, one: Real) -> Pair:
    """`1 + growth - one`, which keeps all the digits of a tiny `growth` when `one` is 1."""
    return add(exact_sum(1.0, -one), growth)
