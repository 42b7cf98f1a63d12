"""What the outcome of a condition says about the conditions that it is made of."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import FALSE, TRUE, Constant, Value

_MOST_PARTS = 16


def parts_of(condition: Value, outcome: bool) -> list[tuple[Value, bool]]:
    """`condition` and each part of it whose outcome follows, as both sides of an `and` that is true."""
    known = [(condition, outcome)]
    for value, truth in known:  # the list grows
        if not isinstance(value, Instr) or len(known) > _MOST_PARTS:
            continue
        operands = value.operands
        if value.op is (ops.AND if truth else ops.OR):
            known += [(operand, truth) for operand in operands]
        elif value.op is ops.XOR and operands[1] is TRUE:
            known.append((operands[0], not truth))
        elif value.op is ops.SELECT:
            ruled_out = FALSE if truth else TRUE
            if operands[2] is ruled_out:
                known += [(operands[0], True), (operands[1], truth)]
            elif operands[1] is ruled_out:
                known += [(operands[0], False), (operands[2], truth)]
    return [(value, truth) for value, truth in known if not isinstance(value, Constant)]


def edge_condition(source: Block, target: Block) -> tuple[Value, bool] | None:
    """The condition that decides whether `source` goes to `target`, and its outcome when it does."""
    branch = source.terminator
    if branch.op is not ops.BRANCH or branch.targets[0] is branch.targets[1]:
        return None
    return branch.operands[0], target is branch.targets[0]


def entry_condition(block: Block) -> tuple[Value, bool] | None:
    """The condition on the only edge into `block`."""
    return edge_condition(next(iter(block.predecessors)), block) if len(block.predecessors) == 1 else None
