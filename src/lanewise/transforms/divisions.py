"""Cheaper forms of the divisions in scalar loops. The vectorizer wants them whole, so this comes after it."""

from __future__ import annotations

from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.analysis.loops import Loops
from lanewise.analysis.ranges import Ranges
from lanewise.analysis.survey import is_integer
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Constant, Value, zero
from lanewise.transforms.edges import move, split_after
from lanewise.transforms.loop_form import is_vectorized

_UNSIGNED = {ops.FLOOR_DIV: ops.UDIV, ops.FLOOR_MOD: ops.UREM}


def cheapen_divisions(function: Function) -> bool:
    found = [
        instr for block in function.blocks for instr in block.body if instr.op in _UNSIGNED or instr.op is ops.UREM
    ]
    if not found:
        return False
    dominators = Dominators(function)
    loops = Loops(dominators)
    found = [instr for instr in found if is_integer(instr) and _is_hot(instr, loops)]
    if not found:
        return False
    ranges = Ranges(function, dominators, loops)
    wrapped = {
        instr: value for instr in found if instr.op is not ops.FLOOR_DIV and (value := _wrap_once(instr, ranges))
    }
    for instr, value in wrapped.items():
        instr.replace_with(value)
    groups: dict[tuple[object, ...], list[Instr]] = {}
    for instr in found:
        if instr not in wrapped and instr.op in _UNSIGNED and not isinstance(instr.operands[1], Constant):
            groups.setdefault((instr.block, *instr.operands), []).append(instr)
    for group in reversed(groups.values()):
        _branch_on_signs(group)
    return bool(wrapped or groups)


def _is_hot(instr: Instr, loops: Loops) -> bool:
    loop = loops.innermost.get(instr.block)
    return loop is not None and not is_vectorized(loop)


def _wrap_once(remainder: Instr, ranges: Ranges) -> Value | None:
    """`(i + 1) % n` and `(i - 1) % n` need no division if they are at most one period outside."""
    value, period = remainder.operands
    if not ranges.is_non_negative(period, remainder):
        return None
    builder = Builder.ahead_of(remainder)
    if ranges.is_non_negative(value, remainder):
        if ranges.sum_is_non_negative(-1, ((period, 2), (value, -1)), remainder):
            return builder.select(builder.icmp("slt", value, period), value, builder.apply(ops.SUB, value, period))
    elif (
        remainder.op is ops.FLOOR_MOD
        and ranges.proves("slt", value, period, remainder)
        and ranges.sum_is_non_negative(0, ((value, 1), (period, 1)), remainder)
    ):
        is_negative = builder.icmp("slt", value, zero(value.type))
        return builder.select(is_negative, builder.apply(ops.ADD, value, period), value)
    return None


def _branch_on_signs(group: list[Instr]) -> None:
    """Python's rounding takes several more steps after the division, which matter only if an operand is negative."""
    block, (dividend, divisor) = group[0].block, group[0].operands
    builder = Builder(block, loc=group[0].loc)
    natural, negative = builder.new_block("natural"), builder.new_block("negative")
    after = split_after(group[0], "divided")
    signs = builder.apply(ops.FREEZE, builder.apply(ops.OR, dividend, divisor))
    builder.branch(builder.icmp("sge", signs, zero(signs.type)), natural, negative, LIKELY_WEIGHTS)
    for instr in group:
        merged = Builder(after).phi(instr.type)
        instr.replace_uses(merged)
        merged.add_incoming(Builder(natural, loc=instr.loc).apply(_UNSIGNED[instr.op], dividend, divisor), natural)
        merged.add_incoming(instr, negative)
        move(instr, negative)
    for arm in (natural, negative):
        Builder(arm).jump(after)
