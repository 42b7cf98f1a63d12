"""Copies of a top-tested loop's first test, put in front of it: as a guard, or to move the test to the bottom."""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Value
from lanewise.transforms.cloning import clone
from lanewise.transforms.dce import has_effect
from lanewise.transforms.edges import forget_edge, remove_trivial_phis, split_edges
from lanewise.transforms.loop_form import is_vectorized, simple_loops
from lanewise.transforms.ssa_repair import repair

_LARGEST_HEADER = 16
_LARGEST_ROTATED = 64  # in blocks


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
    """Makes the preheader skip a loop that would leave at once. Gives the new one, where a trip is sure to follow."""
    outside = loop.preheader
    assert outside
    entered = split_edges([outside], loop.header, "entered")
    loops.adopt(entered, loop.parent)
    for original, copy in _copy_test(loop, outside, entered).items():
        if users := [user for user in original.users if user.block not in loop.blocks]:
            repair(original, {outside: copy}, users)
    return entered


def rotate_loops(function: Function) -> bool:
    """Tests loops at the bottom, which saves a jump on each trip. Those that only finish another's work stay."""
    blocks = len(function.blocks)
    _, loops = simple_loops(function)
    for loop in loops.all:
        if len(loop.blocks) > _LARGEST_ROTATED or is_vectorized(loop):
            continue
        if is_top_tested(loop) and can_guard(loop) and loop.latches[0].terminator.op is ops.JUMP:
            _rotate(loop)
    return len(function.blocks) != blocks


def _rotate(loop: Loop) -> None:
    header, outside = loop.header, loop.preheader
    assert outside
    body = next(target for target in header.successors if target in loop.blocks)
    entered = split_edges([outside], header, "entered")
    copies = _copy_test(loop, outside, entered)
    forget_edge(entered, header)
    entered.retarget(header, body)
    for phi in body.phis:
        phi.add_incoming(phi.incoming(header), entered)
    for original, copy in copies.items():
        users = [user for user in original.users if user.block is not header or user.op is ops.PHI]
        repair(original, {outside: copy}, users)
    remove_trivial_phis(header.phis)
    body.origin, header.origin = header.origin, None


def _copy_test(loop: Loop, outside: Block, entered: Block) -> dict[Instr, Value]:
    """Ends `outside`, which jumps to `entered`, with a copy of the header. Gives the copy of each of its values."""
    header = loop.header
    test = header.terminator
    exit = next(target for target in test.targets if target not in loop.blocks)
    values: dict[Value, Value] = {phi: phi.incoming(entered) for phi in header.phis}
    for instr in header.body:
        values[instr] = outside.insert(clone(instr, values))
    outside.terminator.erase()
    condition = values.get(test.operands[0], test.operands[0])
    if_true, if_false = (exit if target is exit else entered for target in test.targets)
    Builder(outside, loc=test.loc).branch(condition, if_true, if_false).weights = test.weights
    for phi in exit.phis:
        phi.add_incoming(phi.incoming(header), outside)
    return {instr: values[instr] for instr in (*header.phis, *header.body)}
