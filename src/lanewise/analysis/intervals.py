"""Interval arithmetic: what an integer op can give, from the signed bounds of its operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from operator import floordiv, lshift, mul, rshift

from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.numeric.bits import limits, mask, signed_width

Interval = tuple[int, int]  # the least and the greatest value


@cache
def full(width: int) -> Interval:
    return limits(width, signed=True)


def join(first: Interval, second: Interval) -> Interval:
    return min(first[0], second[0]), max(first[1], second[1])


def meet(first: Interval, second: Interval) -> Interval:
    """What lies in both. Only code that can't run has nothing there, so any answer will do for it."""
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return (low, high) if low <= high else first


def contains(outer: Interval, inner: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def as_unsigned(interval: Interval, width: int) -> Interval:
    low, high = interval
    if low >= 0:
        return interval
    return (low + (1 << width), high + (1 << width)) if high < 0 else (0, mask(width))


def result_interval(instr: Instr, operands: Sequence[Interval]) -> tuple[Interval, bool]:
    """The bounds of an integer instruction, and whether its result is the mathematical one, with no wrap."""
    op = instr.op
    everything = full(instr.type.bits)
    rule = _rules().get(op)
    interval = rule and rule(instr.operands[0].type.bits, *operands)
    if interval is None:
        return everything, False
    if contains(everything, interval):
        return interval, True
    if op.checks or instr.flags & NSW:
        return meet(everything, interval), True
    if op in _SATURATING:
        low, high = (min(max(bound, everything[0]), everything[1]) for bound in interval)
        return (low, high), False
    return everything, False


def has_rule(op: Op) -> bool:
    return op in _rules()


_SATURATING = (ops.SADD_SAT, ops.SSUB_SAT, ops.SSHL_SAT, ops.SMUL_FIX_SAT, ops.TRUNC_SSAT)


def _corners(function: Callable[[int, int], int], first: Interval, second: Interval) -> Interval:
    """The bounds of a function that is monotonic in each argument."""
    values = [function(left, right) for left in first for right in second]
    return min(values), max(values)


def multiply(first: Interval, second: Interval) -> Interval:
    return _corners(mul, first, second)


def _shift(function: Callable[[int, int], int], width: int, value: Interval, count: Interval) -> Interval:
    return _corners(function, value, meet((0, width - 1), count))  # any other count gives poison


def _divide(function: Callable[[int, int], int], dividend: Interval, divisor: Interval) -> Interval:
    low, high = divisor
    if low >= 0:
        return _corners(function, dividend, (max(low, 1), max(high, 1)))
    negative = _corners(function, dividend, (low, min(high, -1)))
    return join(negative, _corners(function, dividend, (1, high))) if high > 0 else negative


def _toward_zero(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def _signed_remainder(_: int, dividend: Interval, divisor: Interval) -> Interval:
    largest = max(-divisor[0], divisor[1], 1) - 1
    return max(min(dividend[0], 0), -largest), min(max(dividend[1], 0), largest)


def _floor_modulo(_: int, dividend: Interval, divisor: Interval) -> Interval:
    low, high = min(divisor[0] + 1, 0), max(divisor[1] - 1, 0)
    return low, min(high, dividend[1]) if dividend[0] >= 0 else high


def _unsigned_remainder(width: int, dividend: Interval, divisor: Interval) -> Interval:
    return 0, min(as_unsigned(dividend, width)[1], max(as_unsigned(divisor, width)[1] - 1, 0))


def _enclosing_bits(first: Interval, second: Interval) -> Interval:
    """What any bitwise op stays within."""
    low, high = join(first, second)
    width = signed_width(low, high)
    return (0, mask(width - 1)) if low >= 0 else full(width)


def _and(_: int, first: Interval, second: Interval) -> Interval:
    ceilings = [high for low, high in (first, second) if low >= 0]
    return (0, min(ceilings)) if ceilings else (_enclosing_bits(first, second)[0], max(first[1], second[1]))


def _or(_: int, first: Interval, second: Interval) -> Interval:
    high = -1 if first[1] < 0 or second[1] < 0 else _enclosing_bits(first, second)[1]
    return (max if first[0] >= 0 and second[0] >= 0 else min)(first[0], second[0]), high


def _xor(_: int, first: Interval, second: Interval) -> Interval:
    return (~first[1], ~first[0]) if second == (-1, -1) else _enclosing_bits(first, second)


def _absolute(_: int, value: Interval, __: Interval) -> Interval:
    return max(value[0], -value[1], 0), max(-value[0], value[1])


def _fixed_product(_: int, first: Interval, second: Interval, scale: Interval) -> Interval:
    low, high = multiply(first, second)
    return low >> scale[0], -(-high >> scale[0])  # LLVM leaves the rounding open


_Rule = Callable[..., Interval | None]  # from the width and the intervals of the operands


def _unsigned(rule: _Rule) -> _Rule:
    return lambda width, *operands: rule(width, *(as_unsigned(operand, width) for operand in operands))


@cache
def _rules() -> dict[Op, _Rule]:
    rules: dict[Op, _Rule] = {
        ops.ADD: lambda _, a, b: (a[0] + b[0], a[1] + b[1]),
        ops.SUB: lambda _, a, b: (a[0] - b[1], a[1] - b[0]),
        ops.MUL: lambda _, a, b: multiply(a, b),
        ops.SHL: lambda width, a, b: _shift(lshift, width, a, b),
        ops.ASHR: lambda width, a, b: _shift(rshift, width, a, b),
        ops.LSHR: lambda width, a, b: _shift(rshift, width, as_unsigned(a, width), b),
        ops.SDIV: lambda _, a, b: _divide(_toward_zero, a, b),
        ops.FLOOR_DIV: lambda _, a, b: _divide(floordiv, a, b),
        ops.SREM: _signed_remainder,
        ops.FLOOR_MOD: _floor_modulo,
        ops.UREM: _unsigned_remainder,
        ops.AND: _and,
        ops.OR: _or,
        ops.XOR: _xor,
        ops.SMIN: lambda _, a, b: _corners(min, a, b),
        ops.SMAX: lambda _, a, b: _corners(max, a, b),
        ops.ABS: _absolute,
        ops.USUB_SAT: _unsigned(lambda _, a, b: (max(a[0] - b[1], 0), max(a[1] - b[0], 0))),
        ops.SMUL_FIX: _fixed_product,
        ops.SEXT: lambda _, a: a,
        ops.TRUNC: lambda _, a: a,
        ops.ZEXT: lambda width, a: as_unsigned(a, width),
        ops.SUBSCRIPT: lambda _, index, extent: (0, max(extent[1] - 1, 0)),
    }
    rules |= dict.fromkeys((ops.CTPOP, ops.CTLZ, ops.CTTZ), lambda width, *_: (0, width))
    rules |= {checked: rules[plain] for checked, plain in ops.UNCHECKED.items()}
    rules |= zip(_SATURATING, (rules[op] for op in (ops.ADD, ops.SUB, ops.SHL, ops.SMUL_FIX, ops.TRUNC)), strict=True)
    signed_twins = {ops.UDIV: ops.FLOOR_DIV, ops.UMIN: ops.SMIN, ops.UMAX: ops.SMAX, ops.UADD_SAT: ops.ADD}
    return rules | {op: _unsigned(rules[twin]) for op, twin in signed_twins.items()}
