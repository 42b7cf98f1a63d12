"""Uses ranges to remove checks, decide comparisons, and pick cheaper ops for values that can't be negative."""

from __future__ import annotations

from collections.abc import Callable
from itertools import permutations

from lanewise.analysis.implications import parts_of
from lanewise.analysis.ranges import Ranges
from lanewise.analysis.survey import is_integer
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import EXACT, NSW
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.predicates import inverted_integer, swapped
from lanewise.ir.types import I1
from lanewise.ir.values import FALSE, TRUE, ConstInt, Value, const_int

_UNSIGNED_TWINS = {ops.SDIV: ops.UDIV, ops.FLOOR_DIV: ops.UDIV, ops.SREM: ops.UREM, ops.FLOOR_MOD: ops.UREM}
_PICKS_FIRST_IF = {ops.SMIN: "sle", ops.SMAX: "sge", ops.UMIN: "ule", ops.UMAX: "uge"}
_SATURATED = {ops.SADD_SAT: ops.ADD, ops.SSUB_SAT: ops.SUB}


def prove(function: Function) -> bool:
    candidates = [instr for block in function.blocks for instr in block.body if instr.op in _SIMPLIFIERS]
    candidates = [instr for instr in candidates if is_integer(instr.operands[0]) and not instr.flags & NSW]
    if not candidates:
        return False
    ranges = Ranges(function)
    # Nothing is known of new instructions, so the old ones keep their users until every question has been asked.
    replacements = [(instr, value) for instr in candidates if (value := _SIMPLIFIERS[instr.op](instr, ranges))]
    successors: dict[Value, Value] = {}
    for instr, value in replacements:
        while value in successors:
            value = successors[value]
        if value is not instr:
            successors[instr] = value
            instr.replace_with(value)
    for block in function.blocks:
        for instr in block.body:
            if instr.op is ops.CHECK and instr.operands[0] is TRUE:
                instr.erase()
    return bool(replacements)


def _comparison(instr: Instr, ranges: Ranges) -> Value | None:
    left, right = instr.operands
    if ranges.proves(instr.attr, left, right, instr):
        return TRUE
    return FALSE if ranges.proves(inverted_integer(instr.attr), left, right, instr) else None


def _range_test(instr: Instr, ranges: Ranges) -> Value | None:
    """`0 <= i and i < n` is one unsigned comparison if n can't be negative, and so is its opposite."""
    if instr.type is not I1:
        return None
    for outcome in (True, False):
        parts = parts_of(instr, outcome)[1:]
        if len(parts) != 2 or not all(isinstance(part, Instr) and part.op is ops.ICMP for part, _ in parts):
            continue
        for lower, upper in permutations(_as_less(part, truth) for part, truth in parts):
            predicate, floor, index = lower
            is_zero = isinstance(floor, ConstInt) and (predicate, floor.signed) in (("sle", 0), ("slt", -1))
            strictness, tested, limit = upper
            if is_zero and tested is index and strictness[0] == "s" and _is_safe_limit(limit, instr, ranges):
                unsigned = "u" + strictness[1:]
                return Builder.ahead_of(instr).icmp(unsigned if outcome else inverted_integer(unsigned), index, limit)
    return None


def _as_less(comparison: Value, truth: bool) -> tuple[str, Value, Value]:
    assert isinstance(comparison, Instr)
    predicate = comparison.attr if truth else inverted_integer(comparison.attr)
    left, right = comparison.operands
    return (swapped(predicate), right, left) if predicate[1] == "g" else (predicate, left, right)


def _is_safe_limit(limit: Value, test: Instr, ranges: Ranges) -> bool:
    """A select may have kept a poison limit from its result, which one comparison would not."""
    may_be_poison = isinstance(limit, Instr) and limit.op is not ops.LOAD and not limit.op.checks
    return not (may_be_poison and test.op is ops.SELECT) and ranges.is_non_negative(limit, test)


def _subscript(instr: Instr, ranges: Ranges) -> Value | None:
    """Where the index's sign is known, there is no choice to make and one comparison at most."""
    index, extent = instr.operands
    builder = Builder.ahead_of(instr)
    if ranges.is_non_negative(index, instr):
        position = index
        is_safe = ranges.proves("slt", index, extent, instr)
    elif ranges.proves("slt", index, const_int(index.type, 0), instr):
        position = builder.apply(ops.ADD, extent, index, flags=NSW)
        is_safe = ranges.sum_is_non_negative(0, ((index, 1), (extent, 1)), instr)
    else:
        return None
    if not is_safe:
        builder.check(builder.icmp("ult", position, extent), instr.attr, index, extent)
    return position


def _guarded_arithmetic(instr: Instr, ranges: Ranges) -> Value | None:
    op = ops.UNCHECKED.get(instr.op) or _SATURATED[instr.op]
    if not ranges.never_wraps(op, *instr.operands, place=instr):
        return None
    return _instead(instr, op, NSW)


def _arithmetic(instr: Instr, ranges: Ranges) -> Value | None:
    if not ranges.is_exact(instr):
        return None
    instr.flags |= NSW
    return instr


def _division(instr: Instr, ranges: Ranges) -> Value | None:
    dividend, divisor = instr.operands
    if not (ranges.is_non_negative(divisor, instr) and ranges.is_non_negative(dividend, instr)):
        return None
    op = _UNSIGNED_TWINS.get(instr.op, instr.op)
    if op is ops.UREM and ranges.proves("slt", dividend, divisor, instr):
        return dividend
    return None if op is instr.op else _instead(instr, op, instr.flags & EXACT)


def _extreme(instr: Instr, ranges: Ranges) -> Value | None:
    first, second = instr.operands
    if ranges.proves(_PICKS_FIRST_IF[instr.op], first, second, instr):
        return first
    return second if ranges.proves(_PICKS_FIRST_IF[instr.op], second, first, instr) else None


def _absolute(instr: Instr, ranges: Ranges) -> Value | None:
    return instr.operands[0] if ranges.is_non_negative(instr.operands[0], instr) else None


def _instead(instr: Instr, op: ops.Op, flags: int) -> Instr:
    replacement = Builder.ahead_of(instr).apply(op, *instr.operands, flags=flags)
    replacement.name = instr.name
    return replacement


_SIMPLIFIERS: dict[ops.Op, Callable[[Instr, Ranges], Value | None]] = {
    ops.ICMP: _comparison,
    ops.SUBSCRIPT: _subscript,
    **dict.fromkeys((ops.AND, ops.OR, ops.SELECT), _range_test),
    ops.ABS: _absolute,
    **dict.fromkeys((*ops.UNCHECKED, *_SATURATED), _guarded_arithmetic),
    **dict.fromkeys(ops.UNCHECKED.values(), _arithmetic),
    **dict.fromkeys((*_UNSIGNED_TWINS, ops.UREM), _division),
    **dict.fromkeys(_PICKS_FIRST_IF, _extreme),
}
