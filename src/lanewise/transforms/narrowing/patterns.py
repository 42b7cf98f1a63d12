"""Reads integer IR as mathematics: sums, clamps and rounded shifts, whatever their widths and order."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.values import ConstInt, Value
from lanewise.transforms.narrowing.facts import Facts

_MOST_TERMS = 8


class Clamp:
    """`min(max(value, low), high)`."""

    __slots__ = ("high", "low", "value")

    def __init__(self, value: Value, low: int, high: int) -> None:
        self.value = value
        self.low = low
        self.high = high


class Terms:
    """`sum(values) + constant`."""

    __slots__ = ("constant", "values")

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.constant = 0


class RoundedShift:
    """`value / 2**count`, rounded by "floor", "ties_up" or "ties_even"."""

    __slots__ = ("count", "rounding", "value")

    def __init__(self, value: Value, count: int, rounding: str) -> None:
        self.value = value
        self.count = count
        self.rounding = rounding


class Patterns:
    __slots__ = ("facts",)

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def origin(self, value: Value) -> Value:
        """The same number, before any resizes that didn't change it."""
        while isinstance(value, Instr) and (
            value.op is ops.SEXT
            or (value.op is ops.ZEXT and self.facts.of(value.operands[0])[0] >= 0)
            or (value.op is ops.TRUNC and self.facts.fits(value.operands[0], value.type.bits))
        ):
            value = value.operands[0]
        return value

    def exact(self, value: Value, op: Op) -> Instr | None:
        """The `op` that gives this number without wrapping."""
        instr = self.origin(value)
        return instr if isinstance(instr, Instr) and instr.op is op and self.facts.is_exact(instr) else None

    def clamp(self, value: Value) -> Clamp | None:
        """The bounds are those that the result really has, so a side that was never written is its operand's."""
        steps: list[tuple[bool, int]] = []
        while isinstance(instr := self.origin(value), Instr) and instr.op in (ops.SMIN, ops.SMAX, ops.UMIN):
            source, bound = instr.operands
            if not isinstance(bound, ConstInt):
                break
            if instr.op is ops.UMIN and min(self.facts.of(source)[0], bound.signed) < 0:
                break
            steps.append((instr.op is ops.SMAX, bound.signed))
            value = source
        if not steps:
            return None
        low, high = self.facts.of(value)
        for is_floor, limit in reversed(steps):
            low, high = (max(low, limit), max(high, limit)) if is_floor else (min(low, limit), min(high, limit))
        return Clamp(value, low, high) if low < high else None

    def terms(self, value: Value) -> Terms:
        terms = Terms()
        pending = [value]
        while pending:
            value = pending.pop()
            total = self.exact(value, ops.ADD)
            if isinstance(value, ConstInt):
                terms.constant += value.signed
            elif total and len(terms.values) + len(pending) < _MOST_TERMS:
                pending += reversed(total.operands)
            else:
                terms.values.append(value)
        return terms

    def rounded_shift(self, value: Value) -> RoundedShift | None:
        shift = self.origin(value)
        if not isinstance(shift, Instr) or shift.op not in (ops.ASHR, ops.LSHR):
            return None
        source, amount = shift.operands
        if not isinstance(amount, ConstInt) or not 0 < amount.signed < shift.type.bits:
            return None
        if shift.op is ops.LSHR and self.facts.of(source)[0] < 0:
            return None
        count, terms = amount.signed, self.terms(source)
        half = 1 << (count - 1)
        if len(terms.values) == 1 and terms.constant == half:
            return RoundedShift(terms.values[0], count, "ties_up")
        if len(terms.values) == 2 and terms.constant == half - 1:
            for number, bit in (terms.values, terms.values[::-1]):
                if self._bit_source(bit, count) is self.origin(number):
                    return RoundedShift(number, count, "ties_even")
        return RoundedShift(source, count, "floor")

    def _bit_source(self, value: Value, position: int) -> Value | None:
        """The `x` of `(x >> position) & 1`."""
        bit = self.origin(value)
        if not isinstance(bit, Instr) or bit.op is not ops.AND or self.facts.of(bit.operands[1]) != (1, 1):
            return None
        shift = self.origin(bit.operands[0])
        if not isinstance(shift, Instr) or shift.op not in (ops.ASHR, ops.LSHR):
            return None
        return self.origin(shift.operands[0]) if self.facts.of(shift.operands[1]) == (position, position) else None
