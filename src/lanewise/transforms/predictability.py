"""Tells LLVM which selects follow the data, so that it doesn't turn them back into branches."""

from __future__ import annotations

from lanewise.analysis.alias import split_offset
from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I1
from lanewise.ir.values import Value


def mark_unpredictable(function: Function) -> bool:
    """Marks those that go by how a loaded value is ordered, as in a binary search or a heap: it is a coin toss."""
    selects = [instr for block in function.blocks for instr in block.body if instr.op is ops.SELECT]
    tosses = [select for select in selects if select.type is not I1 and not select.weights and _is_toss(select)]
    for select in tosses:
        select.metadata = {**(select.metadata or {}), "unpredictable": "!{}"}
    return bool(tosses)


def _is_toss(select: Instr) -> bool:
    condition, *arms = select.operands
    first, second = (split_offset(arm)[0] for arm in arms)
    if first is not second and all(
        isinstance(arm, Instr) and arm.op in (ops.PHI, ops.SELECT) for arm in (first, second)
    ):
        return False  # the best so far, which is seldom beaten
    if not isinstance(condition, Instr) or condition.op not in (ops.ICMP, ops.FCMP) or condition.type is not I1:
        return False
    return condition.attr[-2] in "lg" and any(map(_is_loaded, condition.operands))


def _is_loaded(value: Value) -> bool:
    if isinstance(value, Instr) and value.op.is_cast:
        value = value.operands[0]
    return isinstance(value, Instr) and value.op is ops.LOAD
