"""Puts a copy of a loop's first test in front of it, which makes a place where the body is sure to run."""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import Value
from lanewise.transforms.cloning import clone
from lanewise.transforms.dce import has_effect
from lanewise.transforms.edges import split_edges
from lanewise.transforms.ssa_repair import repair

_LARGEST_HEADER = 16


def is_top_tested(loop: Loop) -> bool:
    header = loop.header
    return header not in loop.latches and any(target not in loop.blocks for target in header.successors)


def can_guard(loop: Loop) -> bool:
    """Whether the header of a top-tested loop can run twice for the first trip with no harm."""
    body = loop.header.body
    if loop.header.terminator.op is not ops.BRANCH or len(body) > _LARGEST_HEADER:
        return False
    return not any(
        instr.op is ops.ALLOCA or instr.writes or (has_effect(instr) and not instr.op.checks) for instr in body
    )


def guard_loop(loop: Loop, loops: Loops) -> Block:
    """Makes the preheader skip a loop that would leave at once. Gives the new preheader."""
    header, outside = loop.header, loop.preheader
    assert outside
    test = header.terminator
    exit = next(target for target in test.targets if target not in loop.blocks)
    values: dict[Value, Value] = {phi: phi.incoming(outside) for phi in header.phis}
    for instr in header.body:
        values[instr] = outside.insert(clone(instr, values))
    entered = split_edges([outside], header, "entered")
    loops.adopt(entered, loop.parent)
    outside.terminator.erase()
    condition = values.get(test.operands[0], test.operands[0])
    if_true, if_false = (exit if target is exit else entered for target in test.targets)
    Builder(outside, loc=test.loc).branch(condition, if_true, if_false).weights = test.weights
    for phi in exit.phis:
        phi.add_incoming(phi.incoming(header), outside)
    for original, copy in values.items():
        assert isinstance(original, Instr)
        if users := [user for user in original.users if user.block not in loop.blocks]:
            repair(original, {outside: copy}, users)
    return entered
