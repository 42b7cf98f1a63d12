"""Exact integers as IR. Each knows its bounds, and is widened only when a result could outgrow its type.

Nothing here goes back to a narrower type unasked: `transforms.narrow` chooses the final widths, with more knowledge.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Site
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, Type, integer, vector
from lanewise.ir.values import FALSE, ConstInt, Value, const_int
from lanewise.numeric.bits import limits, mask, signed_width
from lanewise.numeric.exact import INTS
from lanewise.numeric.fixed_format import machine_bits

_BITWISE: dict[Op, Callable[[int, int], int]] = {ops.AND: operator.and_, ops.OR: operator.or_, ops.XOR: operator.xor}


def holding_bits(low: int, high: int) -> int:
    """The machine width for these bounds: as an unsigned number, unless `low` is negative."""
    return machine_bits(signed_width(low, high) if low < 0 else high.bit_length())


class Bounded:
    """An integer from `low` to `high`. `value` holds its bits, which are read as signed only if `low` is negative."""

    __slots__ = ("domain", "high", "low", "value")

    def __init__(self, domain: IrDomain, value: Value, low: int, high: int) -> None:
        self.domain = domain
        self.value = value
        self.low = low
        self.high = high

    @property
    def is_constant(self) -> bool:
        return self.low == self.high

    @property
    def bits(self) -> int:
        """The width that it has now, which an op on it keeps."""
        return holding_bits(self.low, self.high) if self.is_constant else machine_bits(self.value.type.bits)

    def at(self, bits: int) -> Value:
        """The low `bits` bits."""
        type = self.domain.type_of(bits)
        if self.is_constant:
            return const_int(type, self.low)
        return self.domain.builder.resize(self.value, type, self.low < 0)

    def __add__(self, other: Bounded | int) -> Bounded:
        other = self.domain.lift(other)
        if other.low == other.high == 0:
            return self
        return self.domain.modular(ops.ADD, self, other, self.low + other.low, self.high + other.high)

    def __sub__(self, other: Bounded | int) -> Bounded:
        other = self.domain.lift(other)
        if other.is_constant:
            return self + -other.low
        return self.domain.modular(ops.SUB, self, other, self.low - other.high, self.high - other.low)

    def __neg__(self) -> Bounded:
        return self.domain.constant(0) - self

    def __mul__(self, other: Bounded | int) -> Bounded:
        other = self.domain.lift(other)
        return self.domain.modular(ops.MUL, self, other, *_corners(operator.mul, self, other))

    def __lshift__(self, count: Bounded | int) -> Bounded:
        count = self.domain.lift(count)
        if count.high == 0:
            return self
        return self.domain.modular(ops.SHL, self, count, *_corners(operator.lshift, self, count))

    def __rshift__(self, count: Bounded | int) -> Bounded:
        domain = self.domain
        count = domain.clamp(domain.lift(count), 0, max(self.high, ~self.low).bit_length())
        low, high = _corners(operator.rshift, self, count)
        if low == high or count.high == 0:
            return domain.bounded(self.value, low, high)
        bits = max(self.bits, machine_bits(count.high + 1))
        op = ops.ASHR if self.low < 0 else ops.LSHR
        return Bounded(domain, domain.builder.apply(op, self.at(bits), count.at(bits)), low, high)

    def __and__(self, other: Bounded | int) -> Bounded:
        return self.domain.bitwise(ops.AND, self, self.domain.lift(other))

    def __or__(self, other: Bounded | int) -> Bounded:
        return self.domain.bitwise(ops.OR, self, self.domain.lift(other))

    def __xor__(self, other: Bounded | int) -> Bounded:
        return self.domain.bitwise(ops.XOR, self, self.domain.lift(other))

    def __lt__(self, other: Bounded | int) -> Bounded:
        other = self.domain.lift(other)
        return self.domain.compare("lt", self, other, self.high < other.low, self.low >= other.high)

    def __le__(self, other: Bounded | int) -> Bounded:
        other = self.domain.lift(other)
        return self.domain.compare("le", self, other, self.high <= other.low, self.low > other.high)

    def __gt__(self, other: Bounded | int) -> Bounded:
        return self.domain.lift(other) < self

    def __ge__(self, other: Bounded | int) -> Bounded:
        return self.domain.lift(other) <= self


class IrDomain:
    """Builds with `builder`, on scalars or on vectors of `lanes` lanes. What the bounds decide is not emitted."""

    def __init__(self, builder: Builder, lanes: int = 0) -> None:
        self.builder = builder
        self.lanes = lanes

    def type_of(self, bits: int) -> Type:
        return vector(integer(bits), self.lanes) if self.lanes else integer(bits)

    def read(self, value: Value, signed: bool) -> Bounded:
        """Any value of its type."""
        if isinstance(value, ConstInt):
            return self.constant(value.signed if signed else value.unsigned)
        return Bounded(self, value, *limits(value.type.bits, signed))

    def bounded(self, value: Value, low: int, high: int) -> Bounded:
        """A value whose bounds the caller knows."""
        return self.constant(low) if low == high else Bounded(self, value, low, high)

    def constant(self, value: int, /) -> Bounded:
        return Bounded(self, const_int(self.type_of(holding_bits(value, value)), value), value, value)

    def lift(self, value: Bounded | int) -> Bounded:
        return value if isinstance(value, Bounded) else self.constant(value)

    def modular(self, op: Op, a: Bounded, b: Bounded, low: int, high: int) -> Bounded:
        """An op whose low bits depend only on its operands' low bits, in a type that its result fits."""
        if low == high:
            return self.constant(low)
        bits = max(a.bits, 0 if op is ops.SHL else b.bits)
        if op in _BITWISE:
            bits = max(bits, holding_bits(low, high))
        else:
            bits = max(bits, machine_bits(signed_width(low, high)))
        fits_signed = signed_width(min(a.low, b.low), max(a.high, b.high)) <= bits
        flags = NSW if fits_signed and op not in _BITWISE else 0
        return Bounded(self, self.builder.apply(op, a.at(bits), b.at(bits), flags=flags), low, high)

    def bitwise(self, op: Op, a: Bounded, b: Bounded) -> Bounded:
        if a.is_constant and b.is_constant:
            return self.constant(_BITWISE[op](a.low, b.low))
        low, high = min(a.low, b.low), max(a.high, b.high)
        if low >= 0 and high == 1:
            value = self.builder.apply(op, a.at(1), b.at(1))
            return Bounded(self, value, 0, 1)
        if op is ops.AND and max(a.low, b.low) >= 0:
            return self.modular(op, a, b, 0, min(side.high for side in (a, b) if side.low >= 0))
        span = limits(signed_width(low, high), True) if low < 0 else (0, mask(high.bit_length()))
        return self.modular(op, a, b, *span)

    def compare(self, relation: str, a: Bounded, b: Bounded, always: bool, never: bool) -> Bounded:
        if always or never:
            return self.constant(int(always))
        bits, signed = _common(a, b)
        predicate = relation if relation == "eq" else ("s" if signed else "u") + relation
        return Bounded(self, self.builder.icmp(predicate, a.at(bits), b.at(bits)), 0, 1)

    def equal(self, a: Bounded, b: Bounded | int, /) -> Bounded:
        b = self.lift(b)
        return self.compare("eq", a, b, a.low == a.high == b.low == b.high, a.high < b.low or b.high < a.low)

    def select(self, condition: Bounded, if_true: Bounded | int, if_false: Bounded | int, /) -> Bounded:
        a, b = self.lift(if_true), self.lift(if_false)
        if condition.is_constant:
            return a if condition.low else b
        bits, _ = _common(a, b)
        chosen = self.builder.select(condition.at(1), a.at(bits), b.at(bits))
        return self.bounded(chosen, min(a.low, b.low), max(a.high, b.high))

    def clamp(self, value: Bounded, low: int, high: int, /) -> Bounded:
        if value.high <= low or value.low >= high:
            return self.constant(INTS.clamp(value.low, low, high))
        bits, signed = _common(value, value)
        clamped = value.at(bits) if value.low < low or value.high > high else value.value
        if value.low < low:
            clamped = self.builder.apply(ops.SMAX if signed else ops.UMAX, clamped, const_int(clamped.type, low))
        if value.high > high:
            clamped = self.builder.apply(ops.SMIN if signed else ops.UMIN, clamped, const_int(clamped.type, high))
        return self.bounded(clamped, max(value.low, low), min(value.high, high))

    def wrap(self, value: Bounded, width: int, signed: bool, /) -> Bounded:
        low, high = limits(width, signed)
        if value.is_constant:
            return self.constant(INTS.wrap(value.low, width, signed))
        if low <= value.low and value.high <= high:
            return value
        bits = machine_bits(width)
        wrapped = value.at(bits)
        if bits > width and signed:
            spare = const_int(wrapped.type, bits - width)
            wrapped = self.builder.apply(ops.ASHR, self.builder.apply(ops.SHL, wrapped, spare), spare)
        elif bits > width:
            wrapped = self.builder.apply(ops.AND, wrapped, const_int(wrapped.type, high))
        return Bounded(self, wrapped, low, high)

    def divide(self, a: Bounded, b: Bounded, /) -> tuple[Bounded, Bounded]:
        if b.is_constant and (a.is_constant or b.low == 0):
            quotient, remainder = INTS.divide(a.low, b.low)
            return self.constant(quotient), self.constant(remainder)
        signed = a.low < 0 or b.low < 0
        dividend, divisor = max(-a.low, a.high), max(-b.low, b.high)
        bits = machine_bits(max(dividend, divisor).bit_length() + signed)
        if bits == 128:
            bits = 192  # LLVM expands this inline, but calls a helper library for 128 bits
        operands = a.at(bits), b.at(bits)
        whole = self.builder.apply(ops.SDIV if signed else ops.UDIV, *operands)
        rest = self.builder.apply(ops.SUB, operands[0], self.builder.apply(ops.MUL, whole, operands[1]))
        largest_rest = min(dividend, divisor - 1)
        return (
            self.bounded(whole, -dividend if signed else 0, dividend),
            self.bounded(rest, -largest_rest if a.low < 0 else 0, largest_rest),
        )

    def absolute(self, value: Bounded, /) -> Bounded:
        if value.low >= 0 or value.high <= 0:
            return value if value.low >= 0 else -value
        source = value.at(max(value.bits, machine_bits(signed_width(value.low, -value.low))))
        return Bounded(self, self.builder.apply(ops.ABS, source, FALSE), 0, max(-value.low, value.high))

    def bit_length(self, value: Bounded, /) -> Bounded:
        if value.is_constant:
            return self.constant(value.low.bit_length())
        bits = holding_bits(0, value.high)
        zeros = self.builder.apply(ops.CTLZ, value.at(bits), FALSE)
        return -self.bounded(zeros, bits - value.high.bit_length(), bits) + bits

    def fills_its_words(self, value: Bounded, /) -> bool:
        return not value.is_constant and holding_bits(value.low, value.high + 1) > max(value.bits, 64)

    def require(self, ok: Bounded, exception: type[Exception], message: str, /) -> None:
        if ok.low == 0:
            self.builder.check(ok.at(I1.bits), Site(exception.__name__, message))


def _corners(function: Callable[[int, int], int], a: Bounded, b: Bounded) -> tuple[int, int]:
    """The bounds of a function that is monotonic in each operand."""
    corners = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)


def _common(a: Bounded, b: Bounded) -> tuple[int, bool]:
    """A width that holds both, and whether signed ops are right for it. They are preferred: x86 has more of them."""
    low, high = min(a.low, b.low), max(a.high, b.high)
    bits = max(holding_bits(low, high), a.bits, b.bits)
    return bits, signed_width(low, high) <= bits
