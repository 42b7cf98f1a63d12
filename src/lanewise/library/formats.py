"""What the math functions need to know about a float format."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

# The library is generic in the float format, and these are the nearest types that a checker understands.
Real: TypeAlias = float  # np.float32 or np.float64
Bits: TypeAlias = int  # the NumPy unsigned integer of the same width
Word: TypeAlias = int  # np.uint64
Conversion: TypeAlias = Callable[[float], Any]  # a NumPy scalar type
Pair: TypeAlias = tuple[Real, Real]  # the sum of a leading part and a much smaller one, left unevaluated

Polynomial: TypeAlias = tuple[float, ...]  # the constant term first


class Format(NamedTuple):
    """Constants that are exact in one format. tools/math_constants.py defines and computes them."""

    real: Conversion
    unsigned: Conversion
    width: int
    fraction_bits: int
    bias: int
    integer_limit: float  # every float from here on is an integer
    splitter: float  # for Veltkamp's split into halves
    negligible_exponent: float  # 2**-this is lost when added to 1, even in a pair's rounding error

    log2_e: Pair
    log10_e: Pair
    ln_2: Pair
    short_ln_2: Pair  # the leading part of a short constant has an exact product with any exponent
    short_log10_2: Pair
    exp_limit: float  # beyond it, exp is 0 or infinite
    exp: Polynomial  # (exp(r) - 1 - r) / r**2
    expm1: Polynomial  # (exp(r) - 1 - r - r**2 / 2) / r**3

    root_half_bits: int
    two_thirds: Pair
    log: Polynomial  # (2 atanh(s) - 2 s) / s**3, in s**2
    precise_log: Polynomial  # (2 atanh(s) - 2 s - 2 s**3 / 3) / s**5, in s**2

    two_over_pi: float
    half_pi: tuple[float, float, float]
    reduction_limit: float  # up to here, `half_pi` has enough digits
    two_over_pi_words: tuple[int, ...]  # in fixed point, the integer part first, 64 bits a word
    sin: Polynomial  # (sin(r) - r) / r**3, in r**2
    cos: Polynomial  # (cos(r) - 1 + r**2 / 2) / r**4, in r**2

    short_quarter_pi: Pair
    asin: Polynomial  # (asin(s) - s) / s**3, in s**2
    atan: Polynomial  # (atan(t) - t) / t**3, in t**2

    erf_split: float  # nearest to where erfc is 1/4
    erf_limit: float  # beyond it, erf is 1
    log_erfc_at_split: float  # log(4 erfc(split)), which is nearly 0
    erf: Polynomial  # erf(x) / x - 1, in x**2
    log_erfc: Polynomial  # log(erfc(split + t) / erfc(split)) / t
