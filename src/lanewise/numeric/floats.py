"""IEEE 754 binary formats, on bit patterns.

Floats are kept as bits because a Python float quiets a narrower signalling NaN, and because going by way of a double
can round twice. Every result here is rounded once, from an exact ratio.
"""

from __future__ import annotations

import math
from functools import cache


class FloatFormat:
    """The layout of one format, and conversions between its bit patterns and exact values."""

    __slots__ = ("bias", "exponent_bits", "fraction_bits", "infinity", "nan", "quiet_bit", "sign_bit", "width")

    def __init__(self, exponent_bits: int, fraction_bits: int) -> None:
        self.exponent_bits = exponent_bits
        self.fraction_bits = fraction_bits
        self.width = 1 + exponent_bits + fraction_bits
        self.bias = (1 << (exponent_bits - 1)) - 1
        self.sign_bit = 1 << (self.width - 1)
        self.quiet_bit = 1 << (fraction_bits - 1)
        self.infinity = self.sign_bit - (1 << fraction_bits)
        self.nan = self.infinity | self.quiet_bit

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign_bit > self.infinity

    def is_finite(self, bits: int) -> bool:
        return bits & ~self.sign_bit < self.infinity

    def decompose(self, bits: int) -> tuple[int, int]:
        """A finite value as `(m, e)`, which stands for m * 2**e."""
        field, significand = divmod(bits & ~self.sign_bit, 1 << self.fraction_bits)
        if field:
            significand += 1 << self.fraction_bits
        return -significand if bits & self.sign_bit else significand, max(field, 1) - self.bias - self.fraction_bits

    def compose(self, significand: int, exponent: int = 0) -> int:
        """The float nearest to significand * 2**exponent, ties to even."""
        if significand == 0:
            return 0
        magnitude = abs(significand)
        least_exponent = 1 - self.bias - self.fraction_bits
        dropped = max(magnitude.bit_length() - self.fraction_bits - 1, least_exponent - exponent)
        if dropped > 0:
            odd = (magnitude >> dropped) & 1
            magnitude = (magnitude + (1 << (dropped - 1)) - 1 + odd) >> dropped
        else:
            magnitude <<= -dropped
        # The leading bit, or a carry out of the rounding, adds itself to the exponent field.
        bits = min(((exponent + dropped - least_exponent) << self.fraction_bits) + magnitude, self.infinity)
        return bits | self.sign_bit if significand < 0 else bits

    def to_float(self, bits: int) -> float:
        """The value as a Python float, which loses only a NaN's payload."""
        if self.is_finite(bits):
            magnitude = math.ldexp(*self.decompose(bits & ~self.sign_bit))
        else:
            magnitude = math.nan if self.is_nan(bits) else math.inf
        return -magnitude if bits & self.sign_bit else magnitude

    def from_float(self, value: float) -> int:
        sign = self.sign_bit if math.copysign(1.0, value) < 0 else 0
        if not math.isfinite(value):
            return sign | (self.nan if math.isnan(value) else self.infinity)
        numerator, denominator = value.as_integer_ratio()
        return sign | self.compose(numerator, 1 - denominator.bit_length())

    def convert(self, bits: int, source: FloatFormat) -> int:
        """Rounds a float of another format. A NaN keeps the top of its payload, and whether it signals."""
        sign = self.sign_bit if bits & source.sign_bit else 0
        if source.is_finite(bits):
            return sign | self.compose(*source.decompose(bits))
        payload = (bits % (1 << source.fraction_bits)) << self.fraction_bits >> source.fraction_bits
        if source.is_nan(bits) and not payload:
            payload = self.quiet_bit
        return sign | self.infinity | payload

    def fused_multiply_add(self, a: int, b: int, c: int) -> int:
        if not (self.is_finite(a) and self.is_finite(b)):
            return self.from_float(self.to_float(a) * self.to_float(b) + self.to_float(c))
        if not self.is_finite(c):
            return self.from_float(self.to_float(c))
        (a_digits, a_exponent), (b_digits, b_exponent), (addend, c_exponent) = map(self.decompose, (a, b, c))
        product = a_digits * b_digits
        if product == addend == 0:
            return (a ^ b) & c & self.sign_bit
        exponent = min(a_exponent + b_exponent, c_exponent)
        total = (product << (a_exponent + b_exponent - exponent)) + (addend << (c_exponent - exponent))
        return self.compose(total, exponent)


HALF = FloatFormat(5, 10)
SINGLE = FloatFormat(8, 23)
DOUBLE = FloatFormat(11, 52)


@cache
def format_of_width(width: int) -> FloatFormat:
    return next(format for format in (HALF, SINGLE, DOUBLE) if format.width == width)
