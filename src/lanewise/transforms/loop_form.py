"""The shapes that loop passes rely on."""

from __future__ import annotations

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.transforms.edges import remove_unreachable_blocks, split_edges
from lanewise.transforms.ssa_repair import Variable


def simple_loops(function: Function) -> tuple[Dominators, Loops]:
    """Gives each loop a preheader, one latch, and exit blocks that only it jumps to. Returns the new analyses."""
    dominators = Dominators(function)
    if len(dominators.order) < len(function.blocks):
        remove_unreachable_blocks(function)
    loops = Loops(dominators)
    if _simplify(loops):
        dominators = Dominators(function)
        loops = Loops(dominators)
    return dominators, loops


def _simplify(loops: Loops) -> bool:
    blocks_added = 0
    for loop in reversed(loops.all):
        header = loop.header
        before = len(header.function.blocks)
        if loop.preheader is None:
            entering = [block for block in header.predecessors if block not in loop.blocks]
            loops.adopt(split_edges(entering, header, "preheader"), loop.parent)
        latches = [block for block in header.predecessors if block in loop.blocks]
        if len(latches) > 1 or loops.innermost[latches[0]] is not loop:
            loops.adopt(split_edges(latches, header, "latch"), loop)
        _dedicate_exits(loop, loops)
        blocks_added += len(header.function.blocks) - before
    return blocks_added > 0


def _dedicate_exits(loop: Loop, loops: Loops) -> None:
    for target in exit_blocks(loop):
        leaving = [block for block in target.predecessors if block in loop.blocks]
        if len(leaving) < len(target.predecessors):
            loops.adopt(split_edges(leaving, target, "exit"), loop.around(target))


def has_hint(loop: Loop, *names: str) -> bool:
    hints = loop.header.origin and loop.header.origin.hints
    return bool(hints and any(name in names for name, _ in hints.properties))


def is_vectorized(loop: Loop) -> bool:
    """Whether it is a vector loop, or only finishes the work of one."""
    return has_hint(loop, "llvm.loop.isvectorized")


def exit_blocks(loop: Loop) -> list[Block]:
    return list(dict.fromkeys(target for _, target in loop.exits()))


def close_loop(loop: Loop) -> bool:
    """Makes every use of a loop's value from outside go through a phi in an exit block. The loop must be simple."""
    exits = exit_blocks(loop)
    changed = False
    for instr in loop.instructions():
        if outside := [user for user in instr.users if _uses_outside(user, instr, loop)]:
            _close(instr, outside, exits)
            changed = True
    return changed


def _uses_outside(user: Instr, value: Instr, loop: Loop) -> bool:
    if user.op is not ops.PHI:
        return user.block not in loop.blocks
    pairs = zip(user.operands, user.targets, strict=True)
    return any(operand is value and source not in loop.blocks for operand, source in pairs)


def _close(instr: Instr, users: list[Instr], exits: list[Block]) -> None:
    phis = {
        block: Builder(block).phi(instr.type, *((instr, source) for source in block.predecessors)) for block in exits
    }
    variable = Variable(instr.type, {instr.block: instr, **phis}, instr.name)
    for user in users:
        if user.op is not ops.PHI and user.block in phis:
            user.replace_operand(instr, phis[user.block])
        else:
            variable.rewrite(instr, [user])
    variable.finish()
    # An exit that the value doesn't dominate leads to no use of it.
    for phi in phis.values():
        phi.name = instr.name
        if not phi.users:
            phi.erase()
