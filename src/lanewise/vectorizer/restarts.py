"""Finds phis that each trip keeps, adds to, or sets afresh: forward fills, run lengths and sums within groups."""

from __future__ import annotations

from lanewise.analysis.regions import Step, Writer
from lanewise.ir import ops
from lanewise.ir.types import I1, IntType
from lanewise.ir.values import FALSE, TRUE, Value, zero
from lanewise.vectorizer.counters import dependents
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.combiners import Combiner
from lanewise.vectorizer.recipes.scans import RestartingScan

_DEEPEST = 6


def restarting_scan(nest: Nest, phi: Step) -> RestartingScan | None:
    tainted = dependents(phi, nest.steps)
    following = phi.operands[1]
    if phi.type is I1 or following not in tainted:
        return None
    tracer = _Tracer(phi, set(tainted))
    traced = tracer.trace(following, _DEEPEST)
    if traced is None or traced[1] is FALSE:
        return None
    nest.tree.body += tracer.writer.items
    return RestartingScan(phi, Combiner(ops.ADD) if tracer.adds else None, *traced)


class _Tracer:
    def __init__(self, phi: Step, tainted: set[Value]) -> None:
        self.phi = phi
        self.tainted = tainted
        self.writer = Writer([], phi.source)
        self.adds = False

    def trace(self, value: Value, depth: int) -> tuple[Value, Value] | None:
        """What the value would be if the phi were zero, and whether it is that whatever the phi is."""
        if value is self.phi:
            return zero(value.type), FALSE
        if value not in self.tainted:
            return value, TRUE
        if not depth or not isinstance(value, Step):
            return None
        if value.op is ops.SELECT and value.operands[0] not in self.tainted:
            condition = value.operands[0]
            one, other = (self.trace(operand, depth - 1) for operand in value.operands[1:])
            if one is None or other is None:
                return None
            return self.writer.select(condition, one[0], other[0]), self.writer.select(condition, one[1], other[1])
        if ops.UNCHECKED.get(value.op, value.op) is ops.ADD and isinstance(value.type, IntType):
            linked, term = sorted(value.operands, key=lambda operand: operand not in self.tainted)
            traced = None if term in self.tainted else self.trace(linked, depth - 1)
            self.adds = True
            return traced and (self.writer.apply(ops.ADD, traced[0], term), traced[1])
        return None
