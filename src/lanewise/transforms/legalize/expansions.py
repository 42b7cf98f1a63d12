"""Ops that a target may lack, or defines in another way, as formulas of the plainest ones. They hold at any width."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I32, FloatType, integer
from lanewise.ir.values import FALSE, Value, const_int, poison
from lanewise.numeric.bits import limits, mask
from lanewise.transforms.legalize import routines
from lanewise.transforms.legalize.terms import Terms, fraction_bits, typed

Expansion = Callable[[Terms, Instr], Value]

_PICKED = {ops.SMIN: "slt", ops.SMAX: "sgt", ops.UMIN: "ult", ops.UMAX: "ugt"}
_LEAST = (ops.MINNUM, ops.MINIMUM, ops.MINIMUMNUM)
_GREATEST = (ops.MAXNUM, ops.MAXIMUM, ops.MAXIMUMNUM)


def expand(function: Function, keep: Callable[[Instr], bool] | None = None) -> bool:
    def expansion(instr: Instr) -> Expansion | None:
        return None if keep and keep(instr) else _expansion(instr)

    changed = False
    while pending := [(instr, how) for block in function.blocks for instr in block.body if (how := expansion(instr))]:
        for instr, how in pending:
            instr.replace_with(how(Terms.ahead_of(instr), instr))
        changed = True
    return changed


def _expansion(instr: Instr) -> Expansion | None:
    widths = [value.type.bits for value in (instr, *instr.operands[:1])]
    if instr.op in _OF_TRUTHS and widths[-1] == 1:
        return _OF_TRUTHS[instr.op]
    if instr.op in _TO_TRUTH and instr.type is I1:
        return _to_truth
    return _WIDE[instr.op] if instr.op in _WIDE and max(widths) > 64 else _ALWAYS.get(instr.op)


# Integers


def signed_overflow(code: Terms, op: Op, left: Value, right: Value) -> tuple[Value, Value]:
    """The wrapped result of an `add`, `sub` or `mul`, and whether it differs from the exact one."""
    type = left.type
    if op is ops.MUL:
        double = integer(2 * type.bits)
        exact = code.apply(op, code.resize(left, double, signed=True), code.resize(right, double, signed=True))
        result = code.resize(exact, type, signed=True)
        return result, code.test("ne", code.resize(result, double, signed=True), exact)
    result = code.apply(op, left, right)
    second = code.op(ops.XOR, right, result if op is ops.ADD else left)
    return result, code.test("slt", code.op(ops.AND, code.op(ops.XOR, left, result), second), 0)


def _with_overflow(code: Terms, instr: Instr) -> Value:
    pair: Value = poison(instr.type)
    op = ops.UNCHECKED[ops.OVERFLOW_CHECKED[instr.op]]
    for index, field in enumerate(signed_overflow(code, op, *instr.operands)):
        pair = code.emit(ops.INSERTVALUE, instr.type, (pair, field), (index,))
    return pair


def _extreme(code: Terms, instr: Instr) -> Value:
    return code.select(code.test(_PICKED[instr.op], *instr.operands), *instr.operands)


def _limit_toward(code: Terms, value: Value) -> Value:
    low, high = limits(value.type.bits, signed=True)
    return code.select(code.test("slt", value, 0), const_int(value.type, low), const_int(value.type, high))


def _signed_saturating(code: Terms, instr: Instr) -> Value:
    result, overflows = signed_overflow(code, ops.ADD if instr.op is ops.SADD_SAT else ops.SUB, *instr.operands)
    return code.select(overflows, _limit_toward(code, instr.operands[0]), result)


def _unsigned_saturating(code: Terms, instr: Instr) -> Value:
    left, right = instr.operands
    if instr.op is ops.UADD_SAT:
        return code.op(ops.ADD, code.op(ops.UMIN, left, code.invert(right)), right)
    return code.op(ops.SUB, code.op(ops.UMAX, left, right), right)


def _saturating_shift(code: Terms, instr: Instr) -> Value:
    value, count = instr.operands
    shifted = code.op(ops.SHL, value, count)
    signed = instr.op is ops.SSHL_SAT
    fits = code.test("eq", code.op(ops.ASHR if signed else ops.LSHR, shifted, count), value)
    return code.select(fits, shifted, _limit_toward(code, value) if signed else const_int(value.type, -1))


def _absolute(code: Terms, value: Value) -> Value:
    return code.negated_if(code.test("slt", value, 0), value)


def _remainder(code: Terms, instr: Instr) -> Value:
    """SPIR-V's signed remainders are undefined for negative operands."""
    dividend, divisor = instr.operands
    quotient = code.op(ops.SDIV if instr.op is ops.SREM else ops.UDIV, dividend, divisor)
    return code.op(ops.SUB, dividend, code.op(ops.MUL, quotient, divisor))


def _signed_quotient(code: Terms, instr: Instr) -> Value:
    dividend, divisor = instr.operands
    size = code.op(ops.UDIV, _absolute(code, dividend), _absolute(code, divisor))
    return code.negated_if(code.test("slt", code.op(ops.XOR, dividend, divisor), 0), size)


def _population(code: Terms, instr: Instr) -> Value:
    """Adds neighbouring counts of 1 bit, then of 2 bits, and so on."""
    counts, width, size = instr.operands[0], instr.type.bits, 1
    while size < width:
        every_other = sum(mask(size) << start for start in range(0, width, 2 * size))
        upper = code.op(ops.AND, code.op(ops.LSHR, counts, size), every_other)
        counts, size = code.op(ops.ADD, code.op(ops.AND, counts, every_other), upper), 2 * size
    return counts


def _leading_zeros(code: Terms, instr: Instr) -> Value:
    smeared = instr.operands[0]
    for level in range((instr.type.bits - 1).bit_length()):
        smeared = code.op(ops.OR, smeared, code.op(ops.LSHR, smeared, 1 << level))
    return code.apply(ops.CTPOP, code.invert(smeared))


def _trailing_zeros(code: Terms, instr: Instr) -> Value:
    value = instr.operands[0]
    return code.apply(ops.CTPOP, code.op(ops.AND, code.invert(value), code.op(ops.SUB, value, 1)))


def _swapped_bytes(code: Terms, instr: Instr) -> Value:
    result: Value = const_int(instr.type, 0)
    for start in range(0, instr.type.bits, 8):
        byte = code.op(ops.AND, code.op(ops.LSHR, instr.operands[0], start), 0xFF)
        result = code.op(ops.OR, code.op(ops.SHL, result, 8), byte)
    return result


def _funnel_shift(code: Terms, instr: Instr) -> Value:
    high, low, count = instr.operands
    count = code.op(ops.UREM, count, instr.type.bits)
    other = code.op(ops.SUB, const_int(instr.type, instr.type.bits), count)
    up, down, unshifted = (count, other, high) if instr.op is ops.FSHL else (other, count, low)
    joined = code.op(ops.OR, code.op(ops.SHL, high, up), code.op(ops.LSHR, low, down))
    return code.select(code.test("eq", count, 0), unshifted, joined)


# Truth values, which are no integers to SPIR-V


def _from_truth(code: Terms, instr: Instr) -> Value:
    one = -1 if instr.op in (ops.SEXT, ops.SITOFP) else 1
    return code.select(instr.operands[0], typed(one, instr.type), typed(0, instr.type))


def _to_truth(code: Terms, instr: Instr) -> Value:
    value = instr.operands[0]
    if isinstance(value.type, FloatType):
        return code.test("oge", code.apply(ops.FABS, value), 1.0)
    return code.test("ne", code.op(ops.AND, value, 1), 0)


def _compared_truths(code: Terms, instr: Instr) -> Value:
    return code.icmp(instr.attr, *(code.resize(value, I32, signed=True) for value in instr.operands))


# Floats


def _copied_sign(code: Terms, instr: Instr) -> Value:
    size, sign = map(code.bits_of, instr.operands)
    magnitude = mask(instr.type.bits - 1)
    bits = code.op(ops.OR, code.op(ops.AND, size, magnitude), code.op(ops.AND, sign, ~magnitude))
    return code.cast(ops.BITCAST, bits, instr.type)


def _rounded_away(code: Terms, instr: Instr) -> Value:
    number = instr.operands[0]
    below_half = typed(0.5 - 2.0 ** -(fraction_bits(instr.type) + 2), instr.type)
    return code.apply(ops.FTRUNC, code.op(ops.FADD, number, code.op(ops.COPYSIGN, below_half, number)))


def _float_extreme(code: Terms, instr: Instr) -> Value:
    """Between equal numbers, combining their bits picks the right zero."""
    left, right = instr.operands
    is_least = instr.op in _LEAST
    tied = code.apply(ops.OR if is_least else ops.AND, code.bits_of(left), code.bits_of(right))
    chosen = code.select(code.test("olt" if is_least else "ogt", left, right), left, right)
    chosen = code.select(code.test("oeq", left, right), code.cast(ops.BITCAST, tied, instr.type), chosen)
    tested = left if instr.op in (ops.MINIMUM, ops.MAXIMUM) else right
    return code.select(code.test("uno", tested, tested), left, chosen)


_ALWAYS: dict[Op, Expansion] = {
    **dict.fromkeys(_PICKED, _extreme),
    **dict.fromkeys(ops.OVERFLOW_CHECKED, _with_overflow),
    **dict.fromkeys((ops.SADD_SAT, ops.SSUB_SAT), _signed_saturating),
    **dict.fromkeys((ops.UADD_SAT, ops.USUB_SAT), _unsigned_saturating),
    **dict.fromkeys((ops.SSHL_SAT, ops.USHL_SAT), _saturating_shift),
    **dict.fromkeys((ops.FSHL, ops.FSHR), _funnel_shift),
    **dict.fromkeys((*_LEAST, *_GREATEST), _float_extreme),
    ops.ABS: lambda code, instr: _absolute(code, instr.operands[0]),
    ops.SREM: _remainder,
    ops.CTPOP: _population,
    ops.CTLZ: _leading_zeros,
    ops.CTTZ: _trailing_zeros,
    ops.BSWAP: _swapped_bytes,
    ops.FREEZE: lambda _, instr: instr.operands[0],
    ops.COPYSIGN: _copied_sign,
    ops.ROUND: _rounded_away,
    ops.FREM: routines.exact_remainder,
    ops.FMULADD: lambda code, instr: code.op(ops.FADD, code.apply(ops.FMUL, *instr.operands[:2]), instr.operands[2]),
}
_WIDE: dict[Op, Expansion] = {
    ops.UDIV: lambda code, instr: routines.long_division(code, *instr.operands),
    ops.SDIV: _signed_quotient,
    ops.UREM: _remainder,
    **dict.fromkeys((ops.UITOFP, ops.SITOFP), routines.wide_to_float),
    **dict.fromkeys((ops.FPTOUI, ops.FPTOSI), routines.float_to_wide),
}
_OF_TRUTHS: dict[Op, Expansion] = {
    **dict.fromkeys((ops.ZEXT, ops.SEXT, ops.UITOFP, ops.SITOFP), _from_truth),
    **dict.fromkeys((ops.ADD, ops.SUB), lambda code, instr: code.apply(ops.XOR, *instr.operands)),
    **dict.fromkeys((ops.SHL, ops.LSHR, ops.ASHR, ops.UDIV, ops.SDIV), lambda _, instr: instr.operands[0]),
    **dict.fromkeys((ops.UREM, ops.SREM), lambda _, instr: FALSE),
    ops.MUL: lambda code, instr: code.apply(ops.AND, *instr.operands),
    ops.ICMP: _compared_truths,
}
_TO_TRUTH = (ops.TRUNC, ops.FPTOUI, ops.FPTOSI)
