"""The values of each type at which arithmetic goes wrong."""

import math

import numpy as np

INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
FLOATS = (np.float32, np.float64)
TYPES = (bool, int, float, np.bool_, *INTEGERS, *FLOATS)

_WHOLE = (0, 1, -1, 2, 3, -7, 8, 63, 64, 300, 2**31, 2**53 + 1, -(2**53) - 1, 2**60 + 2**36 + 1)
_REAL = (0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 0.1, 3.0, 127.9, -128.9, 2.0**31, 2.0**53, 2.0**63, -(2.0**63), 2.0**64)


def extremes(cls):
    if cls in (bool, np.bool_):
        return [cls(False), cls(True)]
    if cls is float or cls in FLOATS:
        limits = np.finfo(cls)
        return [cls(x) for x in (*_REAL, limits.max, -limits.smallest_subnormal, math.inf, -math.inf, math.nan)]
    low, high = (-(2**63), 2**64 - 1) if cls is int else (np.iinfo(cls).min, np.iinfo(cls).max)
    return [cls(x) for x in dict.fromkeys((*_WHOLE, low, low + 1, high >> 1, high)) if low <= x <= high]


def outgrows_64_bits(arguments, expected, actual):
    """A Python int that doesn't fit in 64 signed bits, going in or coming out, may be an OverflowError."""
    numbers = (*arguments, *(expected if isinstance(expected, tuple) else (expected,)))
    return type(actual) is OverflowError and any(type(x) is int and not -(2**63) <= x < 2**63 for x in numbers)
