"""Python's and NumPy's numbers as fixed-point operands, and their quantization. Kernels use these for constants."""

from __future__ import annotations

import math
from typing import Protocol, runtime_checkable

import numpy as np

from lanewise.fixed.domain import PYTHON
from lanewise.fixed.emitter import Emitter, Plain, Scaled, number_rounding
from lanewise.fixed.rules import fit, fit_infinity, refuse_nan, round_off
from lanewise.numeric.fixed_format import MAX_DECLARED_BITS, MAX_SCALE, Format, integer_format
from lanewise.numeric.fixed_growth import MAX_FLOAT_BITS, exact_number, finer_format, is_short_float

CONSTANTS: Emitter[int, Scaled[int]] = Emitter(PYTHON, Scaled)

DIVISION_FIX = "lw.divide(a, b, fmt) gives any quotient, in the format that you choose"
INEXACT_DIVISION = "`/` is exact, so it only divides a fixed-point value by a constant power of two"
FORMAT_FIX = "give it a format first, as in lw.Q(1, 15)(value)"


@runtime_checkable
class Ratio(Protocol):
    def as_integer_ratio(self) -> tuple[int, int]: ...


def plain_operand(value: object) -> Plain[int] | None:
    """An int, or a float that is short enough for exact arithmetic. None if it is no number."""
    if isinstance(value, int):
        return Plain(*exact_number(value))
    if isinstance(value, np.integer):
        return Plain(integer_format(8 * value.itemsize, value.dtype.kind == "i"), int(value))
    if isinstance(value, np.bool_):
        return Plain(*exact_number(int(value)))
    if not isinstance(value, float | np.floating):
        return None
    if not is_short_float(float(value)):
        raise TypeError(f"{long_float_cause(value)}; {FORMAT_FIX}")
    return Plain(*exact_number(float(value)))


def long_float_cause(value: object) -> str:
    return f"fixed-point arithmetic is exact, and takes no float of over {MAX_FLOAT_BITS} significant bits like {value}"


def as_number(value: object) -> Ratio | None:
    """What a format takes, with a decimal string read. None if it is no real number."""
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, np.integer | np.bool_):
        return int(value)
    if isinstance(value, str):
        return _parse_decimal(value)
    if isinstance(value, np.ndarray) and not value.ndim:
        return as_number(value[()])
    return value if isinstance(value, Ratio) else None


def _parse_decimal(text: str) -> Ratio:
    from decimal import Context, Decimal, InvalidOperation

    try:
        number = Decimal(text, Context(traps=[InvalidOperation]))
    except InvalidOperation:
        raise ValueError(f"{text!r} is not a decimal number such as '-0.625' or '1e-3'") from None
    sign, digits, exponent = number.as_tuple()
    if isinstance(exponent, str):
        return Decimal("NaN") if number.is_nan() else number
    # No format can tell a farther exponent from these, and expanding it could take all memory.
    farthest = MAX_SCALE + MAX_DECLARED_BITS
    return Decimal((sign, digits, min(max(exponent, -farthest - len(digits)), farthest)))


def quantize(value: Ratio, target: Format) -> int:
    """The raw bits of a number in `target`."""
    return _quantize(value, target, number_rounding(target))


def comparable_number(value: Ratio, spec: Format) -> Scaled[int]:
    """A stand-in that compares with every number of `spec` as `value` does. It must not be NaN."""
    finer = finer_format(spec)
    return Scaled(finer, _quantize(value, finer, finer.rounding))


def is_nan(value: object) -> bool:
    return value != value


def _quantize(value: Ratio, target: Format, rounding: str) -> int:
    refuse_nan(PYTHON, value == value, target)
    try:
        numerator, denominator = value.as_integer_ratio()
    except OverflowError:
        fit_infinity(PYTHON, False, target)
        return fit(PYTHON, target.high if value == math.inf else target.low, target)
    shift = target.frac_bits
    if not denominator & (denominator - 1):  # as an int's or a float's is
        dropped = denominator.bit_length() - 1 - shift
        raw = round_off(PYTHON, numerator, dropped, rounding) if dropped > 0 else numerator << -dropped
        return fit(PYTHON, raw, target)
    dividend, divisor = abs(numerator) << max(shift, 0), denominator << max(-shift, 0)
    return CONSTANTS.quantize_ratio(dividend, divisor, numerator < 0, target, rounding).raw
