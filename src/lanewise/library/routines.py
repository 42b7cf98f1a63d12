"""Scalar operations that need a loop, written in the kernel language and inlined where they are used."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np


def integer_power(base: int, exponent: int, one: int) -> int:
    """For Python ints and NumPy integers alike. It never squares past what it needs, which could overflow."""
    result = one
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


def magnitude(x: int) -> np.uint64:
    return np.uint64(x) if x >= 0 else np.uint64(~x) + np.uint64(1)


def divide_integers(a: int, b: int) -> float:
    """The correctly rounded quotient. Converting large operands to floats first would round twice."""
    if a == 0:
        return -0.0 if b < 0 else 0.0
    divisor = magnitude(b)
    quotient, rest = divmod(magnitude(a), divisor)
    scale = 1.0 if (a < 0) == (b < 0) else -1.0
    while quotient < 1 << 55:
        fits = rest >= divisor - rest
        rest = rest - (divisor - rest) if fits else rest + rest
        quotient = quotient + quotient + np.uint64(fits)
        scale *= 0.5
    # The last bit lies below those that decide the rounding, so it can stand for all that is left.
    return float(quotient | np.uint64(rest != 0)) * scale


def _modular_product(a: int, b: int, modulus: int) -> int:
    """Of two remainders. If their product could overflow, it is built by doubling and adding."""
    if magnitude(modulus) <= 1 << 31:
        return a * b % modulus
    limit, term, bits, total = magnitude(modulus), magnitude(a), magnitude(b), np.uint64(0)
    while bits:
        if bits & 1:
            total = total - (limit - term) if total >= limit - term else total + term
        term = term - (limit - term) if term >= limit - term else term + term
        bits >>= 1
    return int(np.int64(total)) % modulus


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    if exponent < 0:
        raise ValueError("pow() with a negative exponent and a modulus isn't supported in a kernel")
    result = 1 % modulus
    base %= modulus
    while exponent:
        if exponent & 1:
            result = _modular_product(result, base, modulus)
        exponent >>= 1
        if exponent:
            base = _modular_product(base, base, modulus)
    return result


def gcd(a: int, b: int) -> int:
    """Of operands that aren't negative."""
    while b:
        a, b = b, a % b
    return a


def lcm(a: int, b: int) -> int:
    return a // type(a)(math.gcd(a, b)) * b if a else a


def integer_square_root(n: int) -> int:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = min(int(math.sqrt(n)), 0xFFFFFFFF)
    square = np.uint64(root) * np.uint64(root)
    if square > n:
        return root - 1
    return root + 1 if np.uint64(n) - square > 2 * root else root


def factorial(n: int) -> int:
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    result = 1
    for factor in range(1, n):
        result *= factor + 1
    return result


def combinations(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("comb() needs non-negative integers")
    if k > n:
        return 0
    result = 1
    for taken in range(min(k, n - k)):
        # Cancel first, so that only a result that is too large overflows.
        common = gcd(result, taken + 1)
        result = result // common * ((n - taken) // ((taken + 1) // common))
    return result


def is_close(a: float, b: float, relative: float, absolute: float) -> bool:
    if relative < 0 or absolute < 0:
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    near = (gap <= abs(relative * a)) | (gap <= abs(relative * b)) | (gap <= absolute)
    return (a == b) | (near & math.isfinite(a) & math.isfinite(b))


def log_add_exp(a: np.float64, b: np.float64) -> np.float64:
    gap = 0 if a == b else -abs(a - b)  # equal infinities would give NaN
    result: np.float64 = np.maximum(a, b) + np.log1p(np.exp(gap))
    return result


def log_add_exp2(a: np.float64, b: np.float64) -> np.float64:
    gap = 0 if a == b else -abs(a - b)
    result: np.float64 = np.maximum(a, b) + np.log1p(np.exp2(gap)) * (1 / math.log(2))
    return result


def spacing(x: np.float64) -> np.float64:
    """To the next float away from zero."""
    result: np.float64 = np.nextafter(x, np.copysign(np.inf, x + 0)) - x
    return result


def total(items: Sequence[float], start: float) -> float:
    for item in items:
        start = start + item
    return start


def least(items: Sequence[float]) -> float:
    if len(items) == 0:
        raise ValueError("min() arg is an empty sequence")
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


def greatest(items: Sequence[float]) -> float:
    if len(items) == 0:
        raise ValueError("max() arg is an empty sequence")
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


def best_by(items: Sequence[float], key: Callable[[float], float], is_least: bool) -> float:
    best, best_rank = None, None
    for item in items:
        rank = key(item)
        if best_rank is None or (rank < best_rank if is_least else rank > best_rank):
            best, best_rank = item, rank
    if best is None:
        raise ValueError("min() or max() of an empty sequence")
    return best


def any_true(items: Sequence[float]) -> bool:
    for item in items:  # noqa: SIM110 (this is `any`)
        if item:
            return True
    return False


def all_true(items: Sequence[float]) -> bool:
    for item in items:  # noqa: SIM110 (this is `all`)
        if not item:
            return False
    return True


def is_within_tolerance(a: float, b: float, relative: float, absolute: float) -> np.bool_:
    """NumPy's isclose."""
    result: np.bool_ = (abs(a - b) <= absolute + relative * abs(b)) & np.isfinite(b) | (a == b)
    return result
