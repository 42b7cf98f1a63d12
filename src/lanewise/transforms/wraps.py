"""Integers that wrap at a width which isn't their type's: `x & mask`, or `x << k >> k` for signed ones."""

from __future__ import annotations

from typing import TypeGuard

from lanewise.analysis.inductions import start_and_next
from lanewise.analysis.loops import Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.values import ConstInt, Value
from lanewise.numeric.bits import mask
from lanewise.numeric.exact import INTS

_MODULAR = (ops.ADD, ops.SUB, ops.SEXT, ops.ZEXT, ops.TRUNC)


def as_wrap(instr: Value) -> tuple[Value, int] | None:
    """For a mask of low bits, or shifts that extend their sign: the operand, and how many of its bits are kept."""
    if not isinstance(instr, Instr) or instr.op not in (ops.AND, ops.ASHR) or instr.type.lanes:
        return None
    source, constant = instr.operands
    if not isinstance(constant, ConstInt):
        return None
    if instr.op is ops.AND:
        bits = constant.unsigned.bit_length()
        return (source, bits) if bits and constant.unsigned == mask(bits) else None
    if isinstance(source, Instr) and source.op is ops.SHL and source.operands[1] is constant:
        return source.operands[0], instr.type.bits - constant.unsigned
    return None


def carries_wrapped_sum(phi: Instr) -> bool:
    return any(_wraps_sum(value, phi) for value in phi.operands)


def defer_wraps(loops: Loops) -> bool:
    """Lets `acc = wrap(acc + x)` carry its sum unwrapped, and wraps it wherever it is read.

    The sum itself only demands the low bits, so narrowing then finds that wrap needless, which leaves a plain add.
    """
    changed = False
    for instr in [instr for block in loops.innermost for instr in block.body]:
        found = as_wrap(instr)
        if found and (instr.op is ops.AND or _has_one_use(instr.operands[0])):
            changed |= _skip_inner_wraps(*found)
    for loop in loops.all:
        for phi in loop.header.phis:
            ends = start_and_next(phi, loop)
            if ends and isinstance(wrap := ends[1], Instr) and _wraps_sum(wrap, phi) and _is_wrapped(ends[0], wrap):
                _defer(phi, wrap)
                changed = True
    return changed


def _skip_inner_wraps(total: Value, bits: int) -> bool:
    """In `wrap(a + wrap(b))`, as in a chain of integrators, the sum needn't wait for the inner wrap."""
    steps = [total] if _is_private_step(total) else []
    changed = False
    for step in steps:  # the list grows
        for index, operand in enumerate(step.operands):
            if (inner := as_wrap(operand)) and inner[1] >= bits:
                step.set_operand(index, inner[0])
                changed = True
            elif _is_private_step(operand) and operand.type.bits >= bits:
                steps.append(operand)
    for step in steps if changed else ():
        step.flags = 0
    return changed


def _is_private_step(value: Value) -> TypeGuard[Instr]:
    return isinstance(value, Instr) and value.op in _MODULAR and _has_one_use(value)


def _has_one_use(value: Value) -> bool:
    return isinstance(value, Instr) and sum(value.users.values()) == 1


def _wraps_sum(value: Value, phi: Instr) -> bool:
    wrap = as_wrap(value)
    total = wrap and wrap[0]
    return isinstance(total, Instr) and total.op in (ops.ADD, ops.SUB) and phi in total.operands


def _is_wrapped(value: Value, like: Instr) -> bool:
    """Whether the wrap `like` would leave `value` as it is."""
    wrap, own = as_wrap(like), as_wrap(value)
    assert wrap is not None
    if isinstance(value, ConstInt):
        return INTS.wrap(value.signed, wrap[1], like.op is ops.ASHR) == value.signed
    return isinstance(value, Instr) and value.op is like.op and own is not None and own[1] <= wrap[1]


def _defer(phi: Instr, wrap: Instr) -> None:
    for user in list(phi.users):
        for index, operand in enumerate(user.operands):
            if operand is phi:
                builder = Builder(user.targets[index]) if user.op is ops.PHI else Builder.ahead_of(user)
                value = builder.apply(ops.SHL, phi, wrap.operands[1]) if wrap.op is ops.ASHR else phi
                user.set_operand(index, builder.apply(wrap.op, value, wrap.operands[1]))
    unwrapped = as_wrap(wrap)
    assert unwrapped is not None
    phi.set_operand(phi.operands.index(wrap), unwrapped[0])
