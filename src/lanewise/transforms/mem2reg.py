"""Turns stack slots that are only loaded and stored whole into SSA values.

Phis go on the iterated dominance frontier of a slot's stores, as Cytron and others showed. All slots are then renamed
in one walk: `ssa_repair` searches the blocks once for each variable, which is too slow for thousands of them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import VOLATILE
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import Type
from lanewise.ir.values import TRUE, Value, zero
from lanewise.transforms.edges import remove_trivial_phis, remove_unreachable_blocks

_LOADS = (ops.LOAD, ops.ATOMIC_LOAD)
_STORES = (ops.STORE, ops.ATOMIC_STORE)


def promote_slots(function: Function) -> bool:
    changed = False
    # Promoting a slot that held another's address may free that one in turn.
    while slots := [instr for instr in function.instructions() if instr.op is ops.ALLOCA and _can_promote(instr)]:
        changed = True
        remove_unreachable_blocks(function)
        slots = [slot for slot in slots if slot.is_placed]
        _Promotion(slots, Dominators(function)).run()
        for slot in slots:
            _erase_with_users(slot)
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


def _erase_with_users(instr: Instr) -> None:
    for user in list(instr.users):
        _erase_with_users(user)  # `_is_droppable` bounds the depth
    if instr.is_placed:  # one assumption may name a slot by two routes
        instr.erase()


def _frontiers(dominators: Dominators) -> dict[Block, dict[Block, None]]:
    """For each block, the joins at which its dominance ends."""
    frontiers: dict[Block, dict[Block, None]] = {block: {} for block in dominators.order}
    for join in dominators.order:
        for block in join.predecessors:
            while block is not dominators.parent[join] and join not in frontiers[block]:
                frontiers[block][join] = None
                block = dominators.parent[block]
    return frontiers


class _Promotion:
    """Replaces the loads of some slots with the values that they would read."""

    def __init__(self, slots: Iterable[Instr], dominators: Dominators) -> None:
        self._dominators = dominators
        self._types: dict[Value, Type] = {slot: user.type for slot in slots for user in slot.users if user.op in _LOADS}
        self._phis: dict[Block, dict[Value, Instr]] = defaultdict(dict)  # by slot
        self._definitions: dict[Value, list[tuple[Block, Value]]] = defaultdict(list)  # a stack for each slot

    def run(self) -> None:
        self._place_phis()
        for block in self._dominators.preorder():
            self._rename(block)
        self._remove_needless_phis()

    def _definition(self, instr: Instr) -> tuple[Value, Value] | None:
        """The slot that the instruction sets, and its new value."""
        if instr.op in _STORES:
            return (instr.operands[1], instr.operands[0]) if instr.operands[1] in self._types else None
        slot = instr.operands[-1] if _is_call_of(instr, "llvm.lifetime.start") else instr
        # Fresh memory may hold anything. Poison wouldn't do: C sets a bit-field by reading the bits around it.
        return (slot, zero(self._types[slot])) if slot in self._types else None

    def _place_phis(self) -> None:
        set_in: dict[Value, dict[Block, None]] = defaultdict(dict)
        crossing: dict[Instr, None] = {}  # the slots that some block reads before it sets them
        for block in self._dominators.order:
            for instr in block.body:
                if definition := self._definition(instr):
                    set_in[definition[0]][block] = None
                elif instr.op in _LOADS and block not in set_in.get(slot := instr.operands[0], [block]):
                    assert isinstance(slot, Instr)
                    crossing[slot] = None
        frontiers = _frontiers(self._dominators)
        for slot in sorted(crossing, key=lambda slot: slot.id):
            pending = list(set_in[slot])
            while pending:
                for join in frontiers[pending.pop()]:
                    if slot not in self._phis[join]:
                        phi = self._phis[join][slot] = Builder(join).phi(self._types[slot])
                        phi.name = slot.name
                        pending.append(join)

    def _rename(self, block: Block) -> None:
        for slot, phi in self._phis[block].items():
            self._definitions[slot].append((block, phi))
        for instr in block.body:
            if definition := self._definition(instr):
                self._definitions[definition[0]].append((block, definition[1]))
            elif instr.op in _LOADS and instr.operands[0] in self._types:
                instr.replace_with(self._current(instr.operands[0], block))
        for successor in dict.fromkeys(block.successors):
            for slot, phi in self._phis[successor].items():
                phi.add_incoming(self._current(slot, block), block)

    def _current(self, slot: Value, block: Block) -> Value:
        """Blocks come in preorder, so a definition that doesn't dominate this one will dominate no later one."""
        stack = self._definitions[slot]
        while stack and not self._dominators.dominates(stack[-1][0], block):
            stack.pop()
        return stack[-1][1] if stack else zero(self._types[slot])

    def _remove_needless_phis(self) -> None:
        """The stores are still there, but they are about to go and so don't count as uses."""
        made = [phi for phis in self._phis.values() for phi in phis.values()]
        dead: dict[Value, Instr] = {phi: phi for phi in made}
        pending = [phi for phi in made if any(user not in dead and not self._definition(user) for user in phi.users)]
        while pending:
            if live := dead.pop(pending.pop(), None):
                pending += [operand for operand in live.operands if isinstance(operand, Instr)]
        for phi in dead.values():
            phi.erase()
        remove_trivial_phis(made)
