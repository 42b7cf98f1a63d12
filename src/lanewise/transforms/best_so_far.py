"""Carries the element along with its index in `if a[i] < a[best]: best = i`.

No trip then waits for a load from the last one's index, and the loop is an ordinary argmin to the vectorizer.
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.analysis.alias import Aliases, address_of, is_real_array
from lanewise.analysis.inductions import start_and_next
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Value
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.promotion import load_in_front


def carry_best_elements(function: Function) -> bool:
    aliases = Aliases(function)
    if not any(any(_contests(loop, aliases)) for loop in Loops(Dominators(function)).all):
        return False
    _, loops = simple_loops(function)
    for loop in loops.all:
        while contest := next(_contests(loop, aliases), None):
            _carry(loop, *contest)
    return True


def _contests(loop: Loop, aliases: Aliases) -> Iterator[tuple[Instr, Instr, Instr, Instr]]:
    """Each index, the select that updates it, and the loads of its own element and of the challenger's."""
    for index in loop.header.phis:
        _, update = start_and_next(index, loop) or (None, None)
        if not isinstance(update, Instr) or update.op is not ops.SELECT or index not in update.operands[1:]:
            continue
        challenger = update.operands[1 if update.operands[2] is index else 2]
        for address in index.users:
            if address.op is not ops.ELEMENT or not is_real_array(address.operands[0]):
                continue
            if [operand for operand in address.operands if loop.defines(operand)] != [index]:
                continue
            wanted = [challenger if operand is index else operand for operand in address.operands]
            body = update.block.body
            rivals = [load for load in body[: body.index(update)] if _loads(load, wanted)]
            for load in address.users:
                if _loads(load, address.operands) and loop.defines(load) and rivals and rivals[0].type is load.type:
                    writers = [instr for instr in loop.instructions() if instr.writes]
                    if not any(aliases.may_alias(load, writer, lambda *_: False) for writer in writers):
                        yield index, update, load, rivals[0]


def _loads(instr: Instr, element: list[Value]) -> bool:
    address = address_of(instr)
    return (
        instr.op is ops.LOAD
        and isinstance(address, Instr)
        and address.op is ops.ELEMENT
        and address.operands == element
    )


def _carry(loop: Loop, index: Instr, update: Instr, load: Instr, rival: Instr) -> None:
    latch = loop.latches[0]
    start = index.operands[1 - index.targets.index(latch)]
    initial, preheader = load_in_front(loop, load, {index: (start, 0)})
    best = Builder(loop.header).phi(load.type, (initial, preheader))
    condition, *arms = update.operands
    best.add_incoming(
        Builder.ahead_of(update).select(condition, *(best if arm is index else rival for arm in arms)), latch
    )
    load.replace_with(best)
