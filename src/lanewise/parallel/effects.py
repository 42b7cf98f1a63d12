"""Effects of a `prange` loop that only running it in order keeps: what it prints, and what lists and fields hold."""

from __future__ import annotations

from lanewise.analysis.alias import underlying_objects
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.annotations import CELL, PRINT
from lanewise.ir.instructions import Instr
from lanewise.ir.types import PTR
from lanewise.ir.values import Argument, Value
from lanewise.parallel.obstacles import Serial


def refuse_ordered_effects(loop: Loop) -> None:
    instructions = [instr for block in loop.blocks for instr in block.body]
    callees = set()
    for instr in instructions:  # the list grows
        if instr.callee and instr.callee not in callees:
            callees.add(instr.callee)
            instructions += instr.callee.instructions()
    if any(callee.name == PRINT for callee in callees):
        raise Serial("it prints")
    addresses = (instr.operands[1] for instr in instructions if instr.op is ops.STORE)
    if any(map(is_field, addresses)):
        raise Serial("it assigns to a field, which iterations share; a local variable can hold a sum")
    made_here = {instr for instr in instructions if instr.op is ops.ALLOCATE}
    for header in filter(None, map(_list_given_room, instructions)):
        if not made_here.issuperset(underlying_objects(header)):
            raise Serial("it appends to a list that iterations may share")


def is_field(address: Value) -> bool:
    base = address.operands[0] if isinstance(address, Instr) and address.op is ops.GEP else address
    return isinstance(base, Argument) and base.name.endswith(CELL)


def _list_given_room(instr: Instr) -> Value | None:
    """A new block for a list's items starts with the address of the list."""
    if instr.op is not ops.STORE or instr.operands[0].type is not PTR:
        return None
    header, block = instr.operands
    return header if isinstance(block, Instr) and block.op is ops.ALLOCATE else None
