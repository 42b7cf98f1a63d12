"""Takes a recursive filter's saturation off its critical path: it is designed not to saturate, so a branch is cheaper.

A plain saturating sum may sit at its limit half of the time, and keeps its `min` and `max`.
"""

from __future__ import annotations

from lanewise.analysis.branch_weights import UNLIKELY_WEIGHTS
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I64
from lanewise.ir.values import ConstInt, Value
from lanewise.transforms.edges import split_after


def branch_on_saturation(loop: Loop) -> None:
    """It adds blocks that `loop` doesn't know of."""
    fed_back = {operand for phi in loop.header.phis for operand in phi.operands}
    waiting: set[Value] = {*loop.header.phis}
    scaled: set[Value] = set()
    clamps = []
    for instr in loop.instructions():
        if instr.op is not ops.LOAD and not waiting.isdisjoint(instr.operands):
            waiting.add(instr)
            if instr.op is ops.MUL or not scaled.isdisjoint(instr.operands):
                scaled.add(instr)
                clamps += [instr] if instr in fed_back else []
    for clamp in clamps:
        _branch(clamp)


def _branch(outer: Instr) -> None:
    inner = outer.operands[0]
    if outer.type is not I64 or not isinstance(inner, Instr) or {outer.op, inner.op} != {ops.SMIN, ops.SMAX}:
        return
    low, high = (each.operands[1] for each in ((inner, outer) if inner.op is ops.SMAX else (outer, inner)))
    if not isinstance(low, ConstInt) or not isinstance(high, ConstInt) or not low.signed <= 0 < high.signed:
        return
    value, before = inner.operands[0], outer.block
    after = split_after(outer, "unsaturated")
    builder = Builder(before, loc=outer.loc)
    is_outside = builder.icmp("ugt", builder.apply(ops.SUB, value, low), i64(high.signed - low.signed))
    rare = builder.new_block("saturated")
    builder.branch(is_outside, rare, after, UNLIKELY_WEIGHTS)
    builder.move_to(rare)
    limit = builder.select(builder.icmp("slt", value, i64(0)), low, high)
    builder.jump(after)
    outer.replace_with(Builder(after).phi(I64, (value, before), (limit, rare)))
