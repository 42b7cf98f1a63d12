"""Keeps the content of one location in a register."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.analysis.alias import accessed_type, split_offset
from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.analysis.loops import Loop
from lanewise.analysis.speculation import can_speculate
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import TRUE, Value, const_int, zero
from lanewise.transforms.edges import split_edges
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
    name = next((access.name for access in accesses if access.name), "")
    variable = Variable(initial.type, {block: initial} | {store.block: store for store in stores}, name)
    latest: dict[Block, Instr] = {}
    for access in accesses:
        if access.op is ops.STORE:
            latest[access.block] = access
        else:
            access.replace_with(latest.get(access.block) or variable.at_start(access.block))
    variable.finish()
    for store in stores:
        store.replace_uses(store.operands[0])


def load_in_front(loop: Loop, access: Instr, counters: Mapping[Value, tuple[Value, int]]) -> tuple[Value, Block]:
    """Loads an array element ahead of a loop. Gives the value, and the new preheader.

    It is the element of `access`, with a value plus a constant in place of each of `counters`. If that is out of
    bounds, the value is zero: the loop will fail a check before it uses it.
    """
    before, address, type = loop.preheader, access.operands[-1], accessed_type(access)
    assert before and isinstance(address, Instr)
    after = split_edges([before], loop.header, "preheader")
    before.terminator.erase()
    builder = Builder(before, loc=access.loc)
    base, *operands = address.operands
    indices = [_index_in_front(builder, index, counters) for index in operands[::3]]
    inside: Value = TRUE
    for index, extent in zip(indices, operands[1::3], strict=True):
        inside = builder.apply(ops.AND, builder.icmp("ult", index, extent), inside)
    loading = builder.new_block("first")
    builder.branch(inside, loading, after, LIKELY_WEIGHTS)
    builder.move_to(loading)
    axes = list(zip(indices, operands[1::3], operands[2::3], strict=True))
    load = builder.load(type, builder.element(base, axes, address.flags), access.attr)
    builder.jump(after)
    return Builder(after).phi(type, (load, loading), (zero(type), before)), after


def _index_in_front(builder: Builder, index: Value, counters: Mapping[Value, tuple[Value, int]]) -> Value:
    """Without flags, and frozen if need be, since this runs where the source's arithmetic may not."""
    base, offset = split_offset(index)
    if base and base in counters:
        start, distance = counters[base]
        base, start_offset = split_offset(start)
        offset += start_offset + distance
    if base is None:
        return const_int(index.type, offset)
    if isinstance(base, Instr) and can_speculate(base):
        base = builder.apply(ops.FREEZE, base)
    return builder.apply(ops.ADD, base, const_int(index.type, offset))
