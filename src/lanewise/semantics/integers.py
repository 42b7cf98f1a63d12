"""The meaning of the integer ops. Each gives its exact result, which is then wrapped to the result's width."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.flags import DISJOINT, EXACT, NNEG, NSW, NUW, SAMESIGN
from lanewise.ir.ops import Op
from lanewise.numeric.exact import N
from lanewise.semantics.idioms import IDIOMS
from lanewise.semantics.step import Meaning, Step, registrar

MEANINGS: dict[Op, Meaning] = {}
meaning_of = registrar(MEANINGS)

_SIGNED = (ops.SDIV, ops.SREM, ops.ASHR, ops.SMIN, ops.SMAX, ops.SADD_SAT, ops.SSUB_SAT, ops.SSHL_SAT)
_UNSATURATED = {
    **dict.fromkeys((ops.SADD_SAT, ops.UADD_SAT), ops.ADD),
    **dict.fromkeys((ops.SSUB_SAT, ops.USUB_SAT), ops.SUB),
    **dict.fromkeys((ops.SSHL_SAT, ops.USHL_SAT), ops.SHL),
}
_RELATIONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def _exact(step: Step[N], op: Op, signed: bool) -> N:
    """What `op` would give on these operands if nothing overflowed."""
    operands = step.read(signed)
    if op is ops.ADD:
        return operands[0] + operands[1]
    if op is ops.SUB:
        return operands[0] - operands[1]
    if op is ops.MUL:
        return operands[0] * operands[1]
    if op is ops.SHL:
        return operands[0] << _shift_count(step)
    return operands[0]


def _shift_count(step: Step[N]) -> N:
    step.poison |= step.operands[1] >= step.width
    return step.domain.clamp(step.operands[1], 0, step.width - 1)


def _bits(step: Step[N]) -> Sequence[N]:
    """The bits of the first operand, lowest first."""
    return [(step.operands[0] >> position) & 1 for position in range(step.width)]


@meaning_of(ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.TRUNC)
def _wrapping(step: Step[N]) -> N:
    result = _exact(step, step.op, signed=False)
    if step.flags & NUW:
        step.poison |= step.overflows(result, signed=False)
    if step.flags & NSW:
        step.poison |= step.overflows(_exact(step, step.op, signed=True), signed=True)
    return result


@meaning_of(*_UNSATURATED)
def _saturating(step: Step[N]) -> N:
    signed = step.op in _SIGNED
    return step.saturate(_exact(step, _UNSATURATED[step.op], signed), signed)


@meaning_of(*ops.UNCHECKED)
def _checked(step: Step[N]) -> N:
    result = _exact(step, ops.UNCHECKED[step.op], signed=True)
    step.undefined = step.poison
    step.fails = step.overflows(result, signed=True)
    return result


@meaning_of(ops.SUBSCRIPT)
def _subscript(step: Step[N]) -> N:
    index, extent = step.read(signed=True)
    step.undefined = step.poison | (extent < 0)
    step.fails = (index < -extent) | (index >= extent)
    return step.domain.select(index < 0, index + extent, index)


def _forbid_zero_divisor(step: Step[N]) -> None:
    step.undefined |= step.poisoned[1] | step.domain.equal(step.operands[1], 0)


def _forbid_overflowing_quotient(step: Step[N]) -> None:
    dividend, divisor = step.read(signed=True)
    may_be_least = step.poisoned[0] | step.overflows(-dividend, signed=True)
    step.undefined |= may_be_least & step.domain.equal(divisor, -1)


@meaning_of(ops.UDIV, ops.SDIV, ops.UREM, ops.SREM)
def _division(step: Step[N]) -> N:
    signed = step.op in _SIGNED
    dividend, divisor = step.read(signed)
    quotient, remainder = step.domain.divide(dividend, divisor)
    _forbid_zero_divisor(step)
    if signed:
        _forbid_overflowing_quotient(step)
    if step.flags & EXACT:
        step.poison |= step.nonzero(remainder)
    return quotient if step.op in (ops.UDIV, ops.SDIV) else remainder


@meaning_of(*IDIOMS)
def _idiom(step: Step[N]) -> N:
    signed, formula = IDIOMS[step.op]
    operands = step.read(signed)
    if step.op in ops.IMMEDIATE_OPERAND:
        operands = [*operands[:2], step.domain.clamp(step.operands[2], 0, step.width)]
    result = formula(step.domain, step.type.bits, operands)
    if step.op in (ops.FLOOR_DIV, ops.FLOOR_MOD):
        _forbid_overflowing_quotient(step)
    if step.op.may_trap:
        _forbid_zero_divisor(step)
    if step.op in (ops.SDIV_FIX, ops.UDIV_FIX):
        step.undefined |= step.overflows(result, signed)
    return result


@meaning_of(ops.LSHR, ops.ASHR)
def _shift_right(step: Step[N]) -> N:
    value, count = step.read(step.op in _SIGNED)[0], _shift_count(step)
    result = value >> count
    if step.flags & EXACT:
        step.poison |= step.nonzero(value - (result << count))
    return result


@meaning_of(ops.FSHL, ops.FSHR)
def _funnel_shift(step: Step[N]) -> N:
    high, low, count = step.operands
    _, count = step.domain.divide(count, step.domain.constant(step.width))
    count = step.domain.clamp(count, 0, step.width - 1)
    joined = (high << step.width) | low
    return joined >> count if step.op is ops.FSHR else (joined << count) >> step.width


@meaning_of(ops.AND)
def _and(step: Step[N]) -> N:
    return step.operands[0] & step.operands[1]


@meaning_of(ops.OR)
def _or(step: Step[N]) -> N:
    a, b = step.operands
    if step.flags & DISJOINT:
        step.poison |= step.nonzero(a & b)
    return a | b


@meaning_of(ops.XOR)
def _xor(step: Step[N]) -> N:
    return step.operands[0] ^ step.operands[1]


@meaning_of(ops.ICMP)
def _compare(step: Step[N]) -> N:
    predicate = str(step.attr)
    if step.flags & SAMESIGN:
        a, b = step.read(signed=True)
        step.poison |= (a < 0) ^ (b < 0)
    a, b = step.read(signed=predicate[0] == "s")
    if predicate in ("eq", "ne"):
        return step.domain.equal(a, b) ^ int(predicate == "ne")
    result: N = _RELATIONS[predicate[1:]](a, b)
    return result


@meaning_of(ops.SMIN, ops.UMIN, ops.SMAX, ops.UMAX)
def _extreme(step: Step[N]) -> N:
    a, b = step.read(step.op in _SIGNED)
    return step.domain.select(a < b if step.op in (ops.SMIN, ops.UMIN) else a > b, a, b)


@meaning_of(ops.ABS)
def _absolute(step: Step[N]) -> N:
    value, least_is_poison = step.read(signed=True)[0], step.operands[1]
    result = step.domain.select(value < 0, -value, value)
    step.poison |= least_is_poison & step.overflows(result, signed=True)
    return result


@meaning_of(ops.CTPOP)
def _count_ones(step: Step[N]) -> N:
    count = step.domain.constant(0)
    for bit in _bits(step):
        count = step.domain.clamp(count + bit, 0, step.width)
    return count


@meaning_of(ops.CTLZ, ops.CTTZ)
def _count_zeros(step: Step[N]) -> N:
    value, zero_is_poison = step.operands
    step.poison |= zero_is_poison & step.domain.equal(value, 0)
    count = step.domain.constant(step.width)
    for nearness, bit in enumerate(_bits(step) if step.op is ops.CTLZ else _bits(step)[::-1]):
        count = step.domain.select(bit, step.width - 1 - nearness, count)
    return count


@meaning_of(ops.BSWAP)
def _swap_bytes(step: Step[N]) -> N:
    result = step.domain.constant(0)
    for position in range(0, step.width, 8):
        result = (result << 8) | ((step.operands[0] >> position) & 0xFF)
    return result


@meaning_of(ops.ZEXT)
def _zero_extend(step: Step[N]) -> N:
    if step.flags & NNEG:
        step.poison |= step.read(signed=True)[0] < 0
    return step.operands[0]


@meaning_of(ops.SEXT)
def _sign_extend(step: Step[N]) -> N:
    return step.read(signed=True)[0]


@meaning_of(ops.BITCAST, ops.PTRTOINT, ops.INTTOPTR, ops.ADDRSPACECAST)
def _same_bits(step: Step[N]) -> N:
    return step.operands[0]


@meaning_of(ops.SELECT)
def _select(step: Step[N]) -> N:
    condition, if_true, if_false = step.operands
    step.poison = step.poisoned[0] | step.domain.select(condition, step.poisoned[1], step.poisoned[2])
    return step.domain.select(condition, if_true, if_false)


@meaning_of(ops.FREEZE)
def _freeze(step: Step[N]) -> N:
    step.poison = step.domain.constant(0)
    return step.domain.select(step.poisoned[0], step.domain.arbitrary(step.width), step.operands[0])
