"""Complex arithmetic that needs more than a formula, in the kernel language."""

from __future__ import annotations

import numpy as np

from lanewise.library.reductions import Array, Number, sum_in_lanes

Parts = tuple[Number, Number]

# Whole exponents up to this size are multiplied out.
MOST_MULTIPLIED = 100


def _scaled_division(a: Number, b: Number, c: Number, d: Number) -> tuple[Number, Number, Number]:
    """Smith's method for (a + bi) / (c + di), which can't overflow on the way: two numerators and a denominator."""
    is_mostly_real = abs(c) >= abs(d)
    large, small = (c, d) if is_mostly_real else (d, c)
    ratio = small / large
    real = a + b * ratio if is_mostly_real else a * ratio + b
    imag = b - a * ratio if is_mostly_real else b * ratio - a
    return real, imag, large + small * ratio


def python_quotient(a: Number, b: Number, c: Number, d: Number) -> Parts:
    real, imag, denominator = _scaled_division(a, b, c, d)
    return real / denominator, imag / denominator


def numpy_quotient(a: Number, b: Number, c: Number, d: Number) -> Parts:
    real, imag, denominator = _scaled_division(a, b, c, d)
    if (c == 0) & (d == 0):
        return a * np.inf, b * np.inf
    scale = 1 / denominator
    return real * scale, imag * scale


def exponential(x: Number, y: Number) -> Parts:
    """exp(x) may overflow where its product with a sine doesn't, so a large one is applied in two halves."""
    is_large = x > (88 if isinstance(x, np.float32) else 709)
    first = np.exp(x * 0.5 if is_large else x)
    second = first if is_large else type(x)(1)
    real, imag = first * np.cos(y) * second, first * np.sin(y) * second
    if np.isinf(x) & ~np.isfinite(y):
        return first, (np.copysign(first, y) if x < 0 else imag)
    return real, (y if y == 0 else imag)


def is_special_power(base: complex, exponent: complex) -> bool:
    whole = exponent.real
    return base == 0 or (exponent.imag == 0 and abs(whole) <= MOST_MULTIPLIED and whole == int(whole))


def python_power(base: complex, exponent: complex) -> complex:
    if base == 0 and exponent != 0:
        if exponent.imag != 0 or exponent.real < 0:
            raise ZeroDivisionError("zero to a negative or complex power")
        return 0j
    return _whole_power(base, int(exponent.real))


def numpy_power(base: complex, exponent: complex) -> complex:
    if base == 0 and exponent != 0:
        return type(base)(0j if exponent.real > 0 else complex(np.nan, np.nan))
    return _whole_power(base, int(exponent.real))


def _whole_power(base: complex, exponent: int) -> complex:
    result, left = type(base)(1), abs(exponent)
    while left:
        if left & 1:
            result *= base
        base *= base
        left >>= 1
    return 1 / result if exponent < 0 else result


def sum_by_parts(a: Array, number: type) -> Number:
    part = type(number(0).real)
    return number(complex(sum_in_lanes(a.real, part), sum_in_lanes(a.imag, part)))
