"""Integer operations that Python's ints, NumPy's integers and our own index arithmetic share. All keep bounds."""

from __future__ import annotations

import operator
from collections.abc import Callable

from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.scalars import Scalar, constant, resized, type_of
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.flags import NSW, NUW
from lanewise.ir.ops import Op
from lanewise.ir.types import I64
from lanewise.numeric.bits import is_power_of_two, mask, signed_width
from lanewise.numeric.kinds import INT, INT64, UINT64, ScalarKind

ZERO = constant(0)
ONE = constant(1)

_MEANINGS: dict[Op, Callable[[int, int], int]] = {ops.ADD: operator.add, ops.SUB: operator.sub, ops.MUL: operator.mul}
RELATIONS: dict[str, Callable[[object, object], object]] = {
    name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")
}


def bounds(meaning: Callable[[int, int], int], a: Scalar, b: Scalar) -> tuple[int, int]:
    """The bounds of an exact result that is monotonic in each operand."""
    corners = [meaning(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)


def exact_bounds(op: Op, a: Scalar, b: Scalar) -> tuple[int, int]:
    return bounds(_MEANINGS[op], a, b)


def bounded(x: Scalar, low: int, high: int) -> Scalar:
    """The same integer, once we know that it lies between these."""
    if x.within(low, high) or x.constant is not None:
        return x
    return Scalar(x.kind, x.ir, min(max(x.low, low), high), max(min(x.high, high), low))


def unfailing(e: Emitter, op: Op, a: Scalar, b: Scalar) -> Scalar:
    """A sum, difference or product that is known to fit in the operands' kind."""
    kind = a.kind
    low, high = exact_bounds(op, a, b)
    if low == high and kind.low <= low <= kind.high:
        return constant(kind.cls(low))
    identity = int(op is ops.MUL)
    if b.low == b.high == identity:
        return a
    if a.low == a.high == identity and op.commutative:
        return b
    value = e.apply(op, a.ir, b.ir, flags=NSW if kind.category == "i" else NUW)
    return bounded(Scalar(kind, value), max(low, kind.low), min(high, kind.high))


def wrapping(e: Emitter, op: Op, a: Scalar, b: Scalar) -> Scalar:
    """A sum, difference or product, in the operands' kind."""
    if cannot_wrap(op, a, b):
        return unfailing(e, op, a, b)
    return Scalar(a.kind, e.apply(op, a.ir, b.ir))


def cannot_wrap(op: Op, a: Scalar, b: Scalar) -> bool:
    low, high = exact_bounds(op, a, b)
    return a.kind.low <= low and high <= a.kind.high


def plus(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    return unfailing(e, ops.ADD, a, b)


def minus(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    return unfailing(e, ops.SUB, a, b)


def times(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    return unfailing(e, ops.MUL, a, b)


def is_unsigned(*values: Scalar) -> bool:
    """Whether these integers of one kind must be read as unsigned."""
    return any(x.kind.category != "i" or x.high > x.kind.high for x in values)


def least(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    if a.high <= b.low or a.ir is b.ir:
        return a
    if b.high <= a.low:
        return b
    value = e.apply(ops.UMIN if is_unsigned(a, b) else ops.SMIN, a.ir, b.ir)
    return Scalar(a.kind, value, *bounds(min, a, b))


def greatest(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    if a.low >= b.high or a.ir is b.ir:
        return a
    if b.low >= a.high:
        return b
    value = e.apply(ops.UMAX if is_unsigned(a, b) else ops.SMAX, a.ir, b.ir)
    return Scalar(a.kind, value, *bounds(max, a, b))


def chosen(e: Emitter, condition: ir.Value, a: Scalar, b: Scalar) -> Scalar:
    """`a if condition else b`, for numbers of one kind."""
    if isinstance(condition, ir.ConstInt):
        return a if condition is ir.TRUE else b
    return Scalar(a.kind, e.pick(condition, a.ir, b.ir), min(a.low, b.low), max(a.high, b.high))


def compared(e: Emitter, relation: str, a: Scalar, b: Scalar) -> ir.Value:
    """An exact comparison of integers or bools of any kinds. `relation` is "lt", "le", "gt", "ge", "eq" or "ne"."""
    holds = RELATIONS[relation]
    if a.high < b.low or b.high < a.low or a.low == a.high == b.low == b.high:
        return truth_constant(bool(holds(a.low, b.low)))
    if relation not in ("eq", "ne") and holds(a.low, b.high) == holds(a.high, b.low):
        return truth_constant(bool(holds(a.low, b.high)))
    for kind in sorted((a.kind, b.kind, INT64, UINT64), key=lambda kind: kind.bits):
        if a.fits(kind) and b.fits(kind):
            return _icmp(e, relation, kind, a, b)
    # One may be negative and the other above 2**63.
    signed, if_negative = (a, holds(0, 1)) if a.low < 0 else (b, holds(1, 0))
    negative = e.icmp("slt", resized(e, signed, I64), ir.zero(I64))
    return e.select(negative, truth_constant(bool(if_negative)), _icmp(e, relation, UINT64, a, b))


def _icmp(e: Emitter, relation: str, kind: ScalarKind, a: Scalar, b: Scalar) -> ir.Value:
    prefix = "" if relation in ("eq", "ne") else "s" if kind.category == "i" else "u"
    return e.icmp(prefix + relation, resized(e, a, type_of(kind)), resized(e, b, type_of(kind)))


def bitwise(e: Emitter, op: Op, a: Scalar, b: Scalar) -> Scalar:
    """And, or or xor, of operands that are read with the same signedness or of which one is a mask."""
    masks = [x.high for x in (a, b) if x.low >= 0]
    if op is ops.AND and masks:
        low, high = 0, min(masks)
    elif len(masks) == 2:
        low, high = 0, mask(max(masks).bit_length())
    else:
        high = mask(signed_width(min(a.low, b.low), max(a.high, b.high)) - 1)
        low = ~high
    return Scalar(a.kind, e.apply(op, a.ir, b.ir), low, high)


def shifted_right(e: Emitter, a: Scalar, count: Scalar) -> Scalar:
    """An arithmetic shift by any count, which is read as unsigned."""
    width = a.ir.type.bits
    in_range = count.within(0, width - 1)
    low, high = bounds(operator.rshift, a, count) if in_range else (min(a.low, 0), max(a.high, 0))
    last = ir.const_int(a.ir.type, width - 1)
    if not is_unsigned(a):
        value: ir.Value = e.apply(ops.ASHR, a.ir, count.ir if in_range else e.apply(ops.UMIN, count.ir, last))
    elif in_range:
        value = e.apply(ops.LSHR, a.ir, count.ir)
    else:
        value = _zero_past_width(e, ops.LSHR, a, count)
    return Scalar(a.kind, value, low, high)


def shifted_left(e: Emitter, a: Scalar, count: Scalar) -> ir.Value:
    """The bits of a wrapping shift by any count, which is read as unsigned."""
    if count.within(0, a.ir.type.bits - 1):
        return e.apply(ops.SHL, a.ir, count.ir)
    return _zero_past_width(e, ops.SHL, a, count)


def _zero_past_width(e: Emitter, op: Op, a: Scalar, count: Scalar) -> ir.Value:
    type = a.ir.type
    in_range = e.icmp("ult", count.ir, ir.const_int(type, type.bits))
    return e.select(in_range, e.apply(op, a.ir, count.ir), ir.zero(type))


def quotient(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """Python's `//`. The divisor must not be zero, nor the quotient overflow."""
    if b.low == b.high and is_power_of_two(b.low):
        return a if b.low == 1 else shifted_right(e, a, constant(b.kind.cls(b.low.bit_length() - 1)))
    if b.low >= 0:
        low, high = bounds(operator.floordiv, a, bounded(b, 1, max(b.high, 1))) if b.high else (0, 0)
    else:
        high = min(max(-a.low, a.high), a.kind.high)
        low = min(a.low, -a.high)
    op = ops.UDIV if a.low >= 0 and b.low >= 0 else ops.FLOOR_DIV
    return Scalar(a.kind, e.apply(op, a.ir, b.ir), low, high)


def remainder(e: Emitter, a: Scalar, b: Scalar) -> Scalar:
    """Python's `%`, with the same conditions as `quotient`."""
    if b.low == b.high and is_power_of_two(b.low):
        return bitwise(e, ops.AND, a, constant(b.kind.cls(b.low - 1)))
    op = ops.UREM if a.low >= 0 and b.low >= 0 else ops.FLOOR_MOD
    return Scalar(a.kind, e.apply(op, a.ir, b.ir), min(b.low + 1, 0), max(b.high - 1, 0))


def may_overflow_dividing(a: Scalar, b: Scalar) -> bool:
    """Whether this could be the least integer over -1."""
    return a.low == a.kind.low and b.low <= -1 <= b.high


def is_equal(e: Emitter, x: Scalar, value: int) -> ir.Value:
    return compared(e, "eq", x, constant(value))


def clamped_to_int(e: Emitter, x: Scalar) -> Scalar:
    """A Python int, saturated to a signed i64."""
    if x.constant is not None:
        return constant(min(max(x.low, INT.low), INT.high))
    return x if x.fits(INT) else least(e, x, constant(INT.high))
