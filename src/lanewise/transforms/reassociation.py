"""Shortens the chain that leads from one trip to the next, by regrouping integer arithmetic around it."""

from __future__ import annotations

from lanewise.analysis.inductions import inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Value

_ASSOCIATIVE = (ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX)


def shorten_recurrences(function: Function) -> bool:
    """`min(min(carried, a), b)` becomes `min(carried, min(a, b))`, whose inner part needn't wait for the last trip."""
    changed = False
    for loop in Loops(Dominators(function)).all:
        changed |= not loop.children and _shorten(loop)
    return changed


def _shorten(loop: Loop) -> bool:
    counters = inductions(loop)
    waiting: set[Value] = {phi for phi in loop.header.phis if phi not in counters}
    if not waiting:
        return False
    changed = False
    for instr in loop.instructions():
        if instr.op is not ops.PHI or instr.block is not loop.header:
            if waiting.isdisjoint(instr.operands):
                continue
            waiting.add(instr)
            changed |= instr.op in _ASSOCIATIVE and _regroup(instr, waiting)
    return changed


def _late_and_early(instr: Instr, waiting: set[Value]) -> tuple[Value, Value] | None:
    first, second = instr.operands
    if (first in waiting) == (second in waiting):
        return None
    return (first, second) if first in waiting else (second, first)


def _regroup(outer: Instr, waiting: set[Value]) -> bool:
    inner, early = _late_and_early(outer, waiting) or (None, None)
    if not isinstance(inner, Instr) or early is None or inner.op is not outer.op or len(inner.users) > 1:
        return False
    parts = _late_and_early(inner, waiting)
    if parts is None:
        return False
    outer.set_operands((parts[0], Builder.ahead_of(outer).apply(outer.op, parts[1], early)))
    outer.flags = 0
    inner.erase()
    return True
