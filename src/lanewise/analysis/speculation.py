"""Which instructions may run where the source would not have run them, and at what price."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.flags import STRICTFP
from lanewise.ir.instructions import Instr
from lanewise.ir.values import ConstInt

_FREE = (ops.TRUNC, ops.ZEXT, ops.SEXT, ops.BITCAST, ops.FREEZE, ops.GEP, ops.ELEMENT)
_SLOW = (*ops.DIVISIONS, ops.FDIV, ops.FREM, ops.SQRT, ops.CALL)
_SLOW_COST = 10


def is_pure(instr: Instr) -> bool:
    """Whether the result depends on the operands alone, and nothing else happens."""
    callee = instr.callee
    if callee:
        return not (callee.reads or callee.writes or "convergent" in callee.attributes)
    return instr.op.pure


def can_speculate(instr: Instr) -> bool:
    """Whether it is harmless on any operands. It may give poison, so its flags can stay."""
    op = instr.op
    if op.pure and not op.may_trap:
        return not instr.flags & STRICTFP
    if op in ops.DIVISIONS:
        divisor = instr.operands[1]
        return isinstance(divisor, ConstInt) and divisor.signed not in (0, -1)
    callee = instr.callee
    # A call read from text may promise `noundef` arguments, which only holds where it stands.
    if callee is None or instr.attr is not None or not is_pure(instr):
        return False
    return "speculatable" in callee.attributes or not (callee.blocks or callee.verbatim)


def speculation_cost(instr: Instr) -> int:
    """Roughly, in simple machine instructions."""
    return 0 if instr.op in _FREE else _SLOW_COST if instr.op in _SLOW else 1
