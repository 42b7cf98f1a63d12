"""Keeps the content of one location in a register."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import Value
from lanewise.transforms.ssa_repair import Variable


def forward_stores(initial: Value, block: Block, accesses: list[Instr]) -> None:
    """Replaces the loads among the accesses of one location with what was last stored.

    `initial` is its content at the end of `block`, and the accesses of each block are in order.
    """
    stores = [access for access in accesses if access.op is ops.STORE]
    if not stores:
        for load in accesses:
            load.replace_with(initial)
        return
    # Until the end, a store stands for its value, which may be one of the loads.
    variable = Variable(initial.type, {block: initial} | {store.block: store for store in stores})
    latest: dict[Block, Instr] = {}
    for access in accesses:
        if access.op is ops.STORE:
            latest[access.block] = access
        else:
            access.replace_with(latest.get(access.block) or variable.at_start(access.block))
    variable.finish()
    for store in stores:
        store.replace_uses(store.operands[0])
