"""The formats in which expressions are exact, and the formats of plain numbers that take part in them."""

from __future__ import annotations

import math
from functools import cache

from lanewise.numeric.bits import signed_width
from lanewise.numeric.fixed_format import MAX_EXPRESSION_BITS, Format, complex_format, format_for, part_of

MAX_FLOAT_BITS = 16  # more significant bits than this suggest a rounded decimal, such as 0.1
# In a kernel, a sum's format has room for this many terms. With more, that of 16-bit products would pass 64 bits.
MOST_TERMS = 1 << 32


class TooWideError(OverflowError):
    """An expression outgrew the widest format."""


def expression_format(signed: bool, int_bits: int, frac_bits: int) -> Format:
    if int_bits + frac_bits > MAX_EXPRESSION_BITS:
        raise TooWideError(
            f"this fixed-point expression needs {int_bits + frac_bits} bits, and the limit is {MAX_EXPRESSION_BITS}; "
            "quantize a part of it with a format, as in `acc = Acc(0)` and then `acc += x`"
        )
    return format_for(signed, int_bits, frac_bits)


def _common_int_bits(a: Format, b: Format) -> int:
    # An unsigned side needs one more bit to stand beside a signed one.
    return max(a.int_bits + (b.signed and not a.signed), b.int_bits + (a.signed and not b.signed))


@cache
def common_format(a: Format, b: Format) -> Format:
    """The narrowest format that holds every value of both."""
    return expression_format(a.signed or b.signed, _common_int_bits(a, b), max(a.frac_bits, b.frac_bits))


@cache
def sum_format(a: Format, b: Format) -> Format:
    return expression_format(a.signed or b.signed, _common_int_bits(a, b) + 1, max(a.frac_bits, b.frac_bits))


@cache
def difference_format(a: Format, b: Format) -> Format:
    return expression_format(True, _common_int_bits(a, b) + 1, max(a.frac_bits, b.frac_bits))


@cache
def product_format(a: Format, b: Format) -> Format:
    return expression_format(a.signed or b.signed, a.int_bits + b.int_bits, a.frac_bits + b.frac_bits)


def total_format(term: Format, count: int) -> Format:
    """The format of a sum of `count` terms."""
    part = part_of(term)
    total = expression_format(part.signed, part.int_bits + max(count - 1, 0).bit_length(), part.frac_bits)
    return complex_format(total) if term.part else total


def finer_format(spec: Format) -> Format:
    """Quantized to this, a number beyond the range of `spec` stays beyond, and one between two values between."""
    return format_for(True, spec.int_bits + 2, spec.frac_bits + 1, "jam_unbiased")


def exact_number(value: int | float) -> tuple[Format, int]:
    """An int or a finite float in the narrowest format that holds it: the format, and the raw bits."""
    raw, denominator = value.as_integer_ratio()
    frac_bits = denominator.bit_length() - 1
    width = signed_width(raw, raw) if raw < 0 else max(raw.bit_length(), 1)
    return format_for(raw < 0, width - frac_bits, frac_bits), raw


def is_short_float(value: float) -> bool:
    """Whether a float may be an operand of exact arithmetic."""
    return math.isfinite(value) and math.ldexp(math.frexp(value)[0], MAX_FLOAT_BITS).is_integer()
