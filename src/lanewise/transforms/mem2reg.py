"""Turns stack slots that are only loaded and stored whole into SSA values."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import VOLATILE
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import Type
from lanewise.ir.values import TRUE, Value, zero
from lanewise.transforms.edges import remove_trivial_phis, remove_unreachable_blocks
from lanewise.transforms.ssa_repair import Variable

_LOADS = (ops.LOAD, ops.ATOMIC_LOAD)
_STORES = (ops.STORE, ops.ATOMIC_STORE)


def promote_slots(function: Function) -> bool:
    changed = False
    # Promoting a slot that held another's address may free that one in turn.
    while slots := [instr for instr in function.instructions() if instr.op is ops.ALLOCA and _can_promote(instr)]:
        changed = True
        remove_unreachable_blocks(function)
        dominators = Dominators(function)
        events: dict[Value, list[Instr]] = {slot: [slot] for slot in slots if slot.is_placed}
        for block in dominators.order:
            for instr in block.body:
                for operand in dict.fromkeys(instr.operands):
                    if operand in events:
                        events[operand].append(instr)
        for slot_events in events.values():
            _promote(slot_events, dominators)
    return changed


def _accessed_type(instr: Instr) -> Type | None:
    if instr.op in _STORES:
        return instr.operands[0].type
    return instr.type if instr.op in _LOADS else None


def _is_call_of(instr: Instr, prefix: str) -> bool:
    return instr.callee is not None and instr.callee.name.startswith(prefix)


def _is_droppable(user: Instr) -> bool:
    """Whether it only says something about a pointer: when its memory is live, or what may be assumed of it."""
    if user.op is ops.GEP or user.op is ops.BITCAST:
        return all(each.op is ops.CALL and _is_droppable(each) for each in user.users)
    return _is_call_of(user, "llvm.lifetime.") or (_is_call_of(user, "llvm.assume") and TRUE in user.operands[1:2])


def _can_promote(slot: Instr) -> bool:
    types = set()
    for user in slot.users:
        if type := _accessed_type(user):
            if user.flags & VOLATILE or (user.op in _STORES and user.operands[0] is slot):
                return False
            types.add(type)
        elif not _is_droppable(user):
            return False
    return len(types) <= 1


def _promote(events: list[Instr], dominators: Dominators) -> None:
    """`events` is the slot and then its users, each after those that dominate it."""
    if loads := [event for event in events if event.op in _LOADS]:
        if not _forward_only_store(events, dominators):
            _find_reaching_values(events, loads[0].type)
        phis = [user for load in loads for user in load.users if user.op is ops.PHI]
        for load in loads:
            load.replace_with(load.operands[0])
        remove_trivial_phis(phis)
    for event in reversed(events):
        for instr in (*event.users, event):
            if instr.is_placed:  # one assumption may name several slots
                instr.erase()


def _forward_only_store(events: list[Instr], dominators: Dominators) -> bool:
    """Does the work of `_find_reaching_values` without a search, if one store comes ahead of all the loads."""
    store, *loads = [event for event in events if _accessed_type(event)]
    if store.op in _STORES and all(
        load.op in _LOADS and dominators.dominates(store.block, load.block) for load in loads
    ):
        for load in loads:
            load.set_operand(0, store.operands[0])
        return True
    return False


def _find_reaching_values(events: list[Instr], type: Type) -> None:
    """Makes each load a copy: its operand becomes the value that it would read, which may be another such copy."""
    at_end: dict[Block, Value] = {}
    exposed = []
    for event in events:
        if event.op in _STORES:
            at_end[event.block] = event.operands[0]
        elif event.op is ops.ALLOCA or _is_call_of(event, "llvm.lifetime.start"):
            # Fresh memory may hold anything. Poison wouldn't do: C sets a bit-field by reading the bits around it.
            at_end[event.block] = zero(type)
        elif event.op in _LOADS and event.block in at_end:
            event.set_operand(0, at_end[event.block])
        elif event.op in _LOADS:
            exposed.append(event)
    variable = Variable(type, at_end, events[0].name)
    for load in exposed:
        load.set_operand(0, variable.at_start(load.block))
    variable.finish()
