"""Copies of instructions and of groups of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lanewise.analysis.loops import Loop
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Value


def clone(instr: Instr, values: Mapping[Value, Value]) -> Instr:
    """An unplaced copy, with each operand that `values` names replaced."""
    operands = [values.get(operand, operand) for operand in instr.operands]
    copy = Instr(instr.op, instr.type, operands, instr.attr, instr.flags, instr.targets, instr.loc, instr.name)
    copy.weights = instr.weights
    copy.metadata = instr.metadata and dict(instr.metadata)
    return copy


def clone_blocks(blocks: Iterable[Block], function: Function, values: dict[Value, Value]) -> dict[Block, Block]:
    """Copies blocks into `function`, and gives the copy of each.

    `values` holds replacements for values from outside, and gains the copy of each instruction. A phi that it
    already names is not copied. Edges and phi entries that lead outside are left as they are, so the caller must
    give the phis of those successors their new entries.
    """
    copies = {block: function.add_block(block.name) for block in blocks}
    made = []
    for block, copy in copies.items():
        copy.origin = block.origin
        for instr in block.instructions:
            if instr not in values:
                twin = values[instr] = clone(instr, {})
                twin.targets = [copies.get(target, target) for target in instr.targets]
                made.append(copy.insert(twin))
    for twin in made:
        twin.set_operands([values.get(operand, operand) for operand in twin.operands])
    return copies


def can_copy(loop: Loop) -> bool:
    """Not if threads must meet at one call in it, or it opens an alias scope, which holds for one trip only."""
    callees = filter(None, (instr.callee for instr in loop.instructions()))
    return not any(
        "convergent" in callee.attributes or "noduplicate" in callee.attributes or "noalias.scope" in callee.name
        for callee in callees
    )


def copy_loop(loop: Loop, values: dict[Value, Value]) -> dict[Block, Block]:
    """Clones the blocks of a closed loop. The copy leaves to the same exits, and nothing enters it yet."""
    copies = clone_blocks(loop.blocks, loop.header.function, values)
    for source, target in dict.fromkeys(loop.exits()):
        for phi in target.phis:
            value = phi.incoming(source)
            phi.add_incoming(values.get(value, value), copies[source])
    return copies
