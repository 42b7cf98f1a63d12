"""The one emitter: fixed-point operations on values of any formats.

Each operation returns its value together with its format, so the emitter is free to choose both. Over Python's ints
it computes, for scalars and for constants in kernels; over `IrDomain` it builds IR.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Generic, Protocol, TypeVar

from lanewise.fixed.domain import Domain
from lanewise.fixed.rules import EXACT_TWINS, fit, round_off
from lanewise.numeric import fixed_growth as growth
from lanewise.numeric.bits import is_power_of_two
from lanewise.numeric.exact import Exact, N
from lanewise.numeric.fixed_format import Format, format_for
from lanewise.numeric.fixed_iso import iso_result

N_co = TypeVar("N_co", bound=Exact, covariant=True)
R = TypeVar("R")

_ZERO_DIVISOR = "fixed-point division by zero; test the divisor first"


class Operand(Protocol[N_co]):
    @property
    def spec(self) -> Format: ...
    @property
    def raw(self) -> N_co: ...
    @property
    def declared(self) -> bool: ...


class Scaled(Generic[N]):
    """Raw bits with their format."""

    __slots__ = ("declared", "raw", "spec")

    def __init__(self, spec: Format, raw: N, declared: bool = False) -> None:
        self.spec = spec
        self.raw = raw
        self.declared = declared


class Plain(Scaled[N]):
    """An int or a float, whose format only says where its bits lie."""

    __slots__ = ()


def iso_type(a: Operand[N], b: Operand[N]) -> Format | None:
    """The type that C gives an operation on these, or None where C's rules don't apply."""
    if a.spec.iso_name:
        return iso_result(a.spec, b.spec) if b.spec.iso_name else a.spec if isinstance(b, Plain) else None
    return b.spec if b.spec.iso_name and isinstance(a, Plain) else None


def number_rounding(target: Format) -> str:
    """How `target` rounds a plain number. C floors between its fixed-point types, but truncates a float."""
    return "toward_zero" if target.iso_name else EXACT_TWINS.get(target.rounding, target.rounding)


class Emitter(Generic[N, R]):
    """`make(format, raw, declared)` builds a result."""

    def __init__(self, domain: Domain[N], make: Callable[[Format, N, bool], R]) -> None:
        self.domain = domain
        self.make = make

    def convert(self, x: Operand[N], target: Format) -> R:
        rounding = number_rounding(target) if isinstance(x, Plain) else target.rounding
        return self._quantize(x.spec, x.raw, target, rounding)

    def add(self, a: Operand[N], b: Operand[N]) -> R:
        spec = growth.sum_format(a.spec, b.spec)
        return self._result(spec, _aligned(a, spec) + _aligned(b, spec), a, b)

    def subtract(self, a: Operand[N], b: Operand[N]) -> R:
        spec = growth.difference_format(a.spec, b.spec)
        return self._result(spec, _aligned(a, spec) - _aligned(b, spec), a, b)

    def multiply(self, a: Operand[N], b: Operand[N]) -> R:
        return self._result(growth.product_format(a.spec, b.spec), a.raw * b.raw, a, b)

    def negate(self, x: Operand[N]) -> R:
        return self._result(growth.expression_format(True, x.spec.int_bits + 1, x.spec.frac_bits), -x.raw, x, x)

    def identity(self, x: Operand[N]) -> R:
        """`+x`, which is an expression like any other."""
        return self._result(growth.common_format(x.spec, x.spec), x.raw, x, x)

    def absolute(self, x: Operand[N]) -> R:
        spec, magnitude = x.spec, self.domain.absolute(x.raw)
        if spec.iso_name:  # TR 18037's abs functions always saturate
            return self.make(spec, self.domain.clamp(magnitude, 0, spec.high), True)
        grown = growth.expression_format(spec.signed, spec.int_bits + spec.signed, spec.frac_bits)
        return self.make(grown, magnitude, False)

    def power(self, x: Operand[N], exponent: int) -> R:
        if exponent < 1:
            raise ValueError("a fixed-point value can only be raised to a positive integer; lw.divide gives 1 / x")
        spec = growth.expression_format(x.spec.signed, x.spec.int_bits * exponent, x.spec.frac_bits * exponent)
        raw = x.raw
        for _ in range(exponent - 1):
            raw = raw * x.raw
        return self._result(spec, raw, x, x)

    def divide_exactly(self, x: Operand[N], divisor: Operand[int]) -> R | None:
        """`x / divisor` by moving the binary point, or None unless the divisor is a plain power of two."""
        if isinstance(x, Plain) or not isinstance(divisor, Plain):
            return None
        if divisor.raw == 0:
            raise ZeroDivisionError(_ZERO_DIVISOR)
        if not is_power_of_two(abs(divisor.raw)):
            return None
        power = divisor.raw.bit_length() - 1 - divisor.spec.frac_bits
        spec, negative = x.spec, divisor.raw < 0
        int_bits = spec.int_bits - power + negative
        moved = growth.expression_format(spec.signed or negative, int_bits, spec.frac_bits + power)
        return self.make(moved, -x.raw if negative else x.raw, False)

    def divide(self, a: Operand[N], b: Operand[N], target: Format) -> R:
        """The exact quotient, quantized."""
        domain = self.domain
        domain.require(domain.equal(b.raw, 0) ^ 1, ZeroDivisionError, _ZERO_DIVISOR)
        shift = target.frac_bits - a.spec.frac_bits + b.spec.frac_bits
        dividend = domain.absolute(a.raw) << max(shift, 0)
        divisor = domain.absolute(b.raw) << min(max(-shift, 0), a.spec.width + 2)
        rounding = EXACT_TWINS.get(target.rounding, target.rounding)
        return self.quantize_ratio(dividend, divisor, (a.raw < 0) ^ (b.raw < 0), target, rounding)

    def quantize_ratio(self, dividend: N, divisor: N, negative: N, target: Format, rounding: str) -> R:
        """The value whose raw bits are nearest, by `rounding`, to a ratio of two magnitudes."""
        domain = self.domain
        quotient, remainder = domain.divide(dividend, divisor)
        # The next bit and a sticky bit come from the remainder, which keeps the division itself narrow.
        twice = remainder << 1
        sticky = (remainder > 0) & (domain.equal(twice, divisor) ^ 1)
        magnitude = (quotient << 2) | ((twice >= divisor) << 1) | sticky
        raw = round_off(domain, domain.select(negative, -magnitude, magnitude), 2, rounding)
        return self.make(target, fit(domain, raw, target), True)

    def shift_right(self, x: Operand[N], count: N) -> R:
        count = self._shift_count(count, x.spec.width - x.spec.signed)
        return self.make(x.spec, x.raw >> count, x.declared)

    def shift_left(self, x: Operand[N], count: N) -> R:
        """Shifts a declared value within its format."""
        return self.make(x.spec, fit(self.domain, x.raw << self._shift_count(count, x.spec.width), x.spec), True)

    def grow_left(self, x: Operand[N], count: int) -> R:
        """Shifts an expression, which has no range to overflow."""
        self._shift_count(self.domain.constant(count), 0)
        count = max(count, 0)
        spec = growth.expression_format(x.spec.signed, x.spec.int_bits + count, x.spec.frac_bits)
        return self.make(spec, x.raw << count, False)

    def comparable(self, a: Operand[N], b: Operand[N]) -> tuple[N, N]:
        """Two integers that are ordered as the values are."""
        shift = b.spec.frac_bits - a.spec.frac_bits
        if not shift:
            return a.raw, b.raw
        # Once one side lies wholly above the other, shifting it further changes no answer.
        return a.raw << min(max(shift, 0), b.spec.width + 1), b.raw << min(max(-shift, 0), a.spec.width + 1)

    def to_integer(self, x: Operand[N], rounding: str) -> N:
        return self._rescale(x.spec, x.raw, 0, rounding)

    def ratio(self, x: Operand[N]) -> tuple[N, N]:
        """The numerator and the denominator, in lowest terms."""
        domain, raw, frac_bits = self.domain, x.raw, x.spec.frac_bits
        if frac_bits <= 0:
            return raw << -frac_bits, domain.constant(1)
        zeros = domain.bit_length(domain.absolute(raw & -raw)) - 1
        shared = domain.select(domain.equal(raw, 0), frac_bits, domain.clamp(zeros, 0, frac_bits))
        return raw >> shared, domain.constant(1) << (-shared + frac_bits)

    def bit_slice(self, x: Operand[N], high: int, low: int) -> R:
        """Bits `high` down to `low` of the raw value, as an unsigned integer."""
        if not 0 <= low <= high < x.spec.width:
            raise ValueError(f"{x.spec} has bits {x.spec.width - 1} down to 0, so it has no bits({high}, {low})")
        spec = format_for(False, high - low + 1, 0)
        return self.make(spec, (x.raw >> low) & spec.high, True)

    def reinterpret(self, x: Operand[N], target: Format) -> R:
        check_same_width(x.spec, target)
        return self.make(target, self.domain.wrap(x.raw, target.width, target.signed), True)

    def leading_signs(self, x: Operand[N]) -> N:
        """How far `x` can be shifted left without overflow."""
        magnitude_bits = x.spec.width - x.spec.signed
        significant = x.raw ^ (x.raw >> magnitude_bits)
        return -self.domain.bit_length(significant & x.spec.high) + magnitude_bits

    def from_raw(self, raw: N, target: Format) -> R:
        self.domain.require((raw >= target.low) & (raw <= target.high), ValueError, raw_message(target))
        return self.make(target, self.domain.wrap(raw, target.width, target.signed), True)

    def _result(self, spec: Format, raw: N, a: Operand[N], b: Operand[N]) -> R:
        target = iso_type(a, b) if a.spec.iso_name or b.spec.iso_name else None
        return self.make(spec, raw, False) if target is None else self._quantize(spec, raw, target, "floor")

    def _quantize(self, spec: Format, raw: N, target: Format, rounding: str) -> R:
        # A longer shift to the left overflows in the same way, and leaves the same zeros.
        longest = spec.frac_bits + target.width
        frac_bits = target.frac_bits if target.frac_bits < longest else longest
        return self.make(target, fit(self.domain, self._rescale(spec, raw, frac_bits, rounding), target), True)

    def _rescale(self, spec: Format, raw: N, frac_bits: int, rounding: str) -> N:
        dropped = spec.frac_bits - frac_bits
        if dropped <= 0:
            return raw << -dropped
        # Anything under a quarter of the last place rounds alike.
        return round_off(self.domain, raw, min(dropped, spec.width + 2), rounding)

    def _shift_count(self, count: N, longest: int) -> N:
        self.domain.require(count >= 0, ValueError, "negative shift count")
        return self.domain.clamp(count, 0, longest)


def _aligned(x: Operand[N], spec: Format) -> N:
    return x.raw << (spec.frac_bits - x.spec.frac_bits)


def check_same_width(source: Format, target: Format) -> None:
    if source.width != target.width:
        raise ValueError(
            f"can't reinterpret the {source.width} bits of {source} as the {target.width} bits of {target}; "
            "choose a format of the same width, or convert the value instead"
        )


@cache
def raw_message(target: Format) -> str:
    message = f"raw bits outside {target.low} to {target.high} don't fit in {target}"
    return f"{message}; for an unsigned bit pattern, use the UQ format of that width and then .reinterpret()"
