"""A float sum or product that one invocation makes alone, in the order of `runtime.pairwise`."""

from __future__ import annotations

from collections.abc import Container

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block, Function, Location
from lanewise.ir.ops import Op
from lanewise.ir.types import I64, Type, array
from lanewise.ir.values import FALSE, Value
from lanewise.parallel.obstacles import Serial
from lanewise.parallel.plan import Plan
from lanewise.runtime.glue import Glue
from lanewise.runtime.pairwise import identity
from lanewise.transforms.edges import split_edges
from lanewise.transforms.loop_form import simple_loops

_LEVELS = 48  # no invocation runs 2 ** 48 iterations


class Pairwise:
    """Works like a binary counter: where bit k of the count is set, level k holds the total of 2 ** k terms."""

    def __init__(self, function: Function, op: Op, type: Type) -> None:
        self._op, self._type = op, type
        self._levels = Builder(function.entry).alloca(array(type, _LEVELS), 8)

    def add(self, code: Glue, count: Value, term: Value) -> None:
        """`count` terms have come before this one."""
        before = code.block
        with code.forever() as done:
            level, total = code.phi(I64, (i64(0), before)), code.phi(self._type, (term, before))
            code.require(self._is_set(code, count, level), done)
            total.add_incoming(code.apply(self._op, code.get(self._type, self._cell(code, level)), total), code.block)
            level.add_incoming(code.op(ops.ADD, level, 1), code.block)
        code.put(total, self._cell(code, level))

    def total(self, code: Glue, count: Value) -> Value:
        before, nothing = code.block, identity(self._op, self._type)
        with code.forever() as done:
            left, total = code.phi(I64, (count, before)), code.phi(self._type, (nothing, before))
            code.require(code.test("ne", left, 0), done)
            earlier = code.get(self._type, self._cell(code, code.apply(ops.CTTZ, left, FALSE)))
            total.add_incoming(code.apply(self._op, earlier, total), code.block)
            left.add_incoming(code.op(ops.AND, left, code.op(ops.SUB, left, 1)), code.block)
        return total

    def _is_set(self, code: Glue, count: Value, level: Value) -> Value:
        return code.test("ne", code.op(ops.AND, code.op(ops.LSHR, count, level), 1), 0)

    def _cell(self, code: Glue, level: Value) -> Value:
        return code.element(self._levels, [(level, i64(_LEVELS), i64(self._type.bits // 8))])


def order_inner_reductions(function: Function, origins: Container[Location]) -> None:
    """For the `prange` loops that are not axes of the grid."""
    for header in [block for block in function.blocks if block.origin in origins]:
        dominators, loops = simple_loops(function)
        loop = loops.innermost.get(header)
        if loop and loop.header is header and header.origin:
            try:
                plan = Plan(loop, header.origin, loops, dominators)
            except Serial:
                continue  # the CPU too keeps the source's order
            if plan.rounded:
                _order(plan)


def _order(plan: Plan) -> None:
    """Each iteration starts from the identity, and what it comes to is a term."""
    header, exit = plan.loop.header, plan.test.exit
    end, after = _on_edge(plan.latch, header, plan.origin), _on_edge(header, exit, plan.origin)
    latch, left = end.block, after.block
    count = Builder(header).phi(I64, (i64(0), plan.preheader))
    count.add_incoming(end.op(ops.ADD, count, 1), latch)
    for reduction in plan.rounded:
        phi, terms = reduction.phi, Pairwise(header.function, reduction.op, reduction.phi.type)
        outside = [user for user in phi.users if user.block not in plan.blocks]
        terms.add(end, count, phi.incoming(latch))
        result = after.apply(reduction.op, phi.incoming(plan.preheader), terms.total(after, count))
        for user in outside:
            user.replace_operand(phi, result)
        phi.replace_with(identity(reduction.op, phi.type))
    for code, first, target in ((end, latch, header), (after, left, exit)):
        code.jump(target)
        target.rename_predecessor(first, code.block)


def _on_edge(source: Block, target: Block, place: Location) -> Glue:
    """Writes into a new, unfinished block between the two."""
    block, module = split_edges([source], target, "pairwise"), source.function.module
    assert module is not None
    block.terminator.erase()
    return Glue.inside_of(module, block, place)
