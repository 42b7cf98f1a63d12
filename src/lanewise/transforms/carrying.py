"""Carries what one trip stores to the later trip that loads it, as in `y[i] = x[i] + y[i - 1]`.

The stores stay. The loads, which would each wait for a store to go through memory, become phis.
"""

from __future__ import annotations

from typing import TypeGuard

from lanewise.analysis.alias import Aliases, accessed_type, address_of, differ_by_constant, is_real_array, split_offset
from lanewise.analysis.inductions import Induction, inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Value
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.promotion import forward_stores, load_in_front
from lanewise.transforms.ssa_repair import Variable

_LONGEST_DISTANCE = 4  # in trips; each takes a register
_MOST_ACCESSES = 64


def carry_stores(function: Function) -> bool:
    aliases = Aliases(function)
    if not any(_streams(loop, aliases) for loop in Loops(Dominators(function)).all):
        return False
    _, loops = simple_loops(function)
    for loop in loops.all:
        for stream in _streams(loop, aliases):
            stream.carry()
    return True


def _streams(loop: Loop, aliases: Aliases) -> list[_Stream]:
    if loop.children:
        return []
    accesses = [instr for block in loop.blocks for instr in block.body if not instr.op.pure]
    accesses = [instr for instr in accesses if instr.reads or instr.writes]
    if len(accesses) > _MOST_ACCESSES:
        return []
    groups: dict[tuple[object, ...], list[Instr]] = {}
    for store in accesses:
        if store.op is ops.STORE and _is_element(address := address_of(store)):
            groups.setdefault((accessed_type(store), *address.operands), []).append(store)
    streams = [_Stream(loop, stores, accesses) for stores in groups.values()]
    return [stream for stream in streams if stream.loads and stream.is_undisturbed(aliases)]


def _is_element(address: Value | None) -> TypeGuard[Instr]:
    return isinstance(address, Instr) and address.op is ops.ELEMENT and bool(address.flags & INBOUNDS)


class _Stream:
    """A loop's stores to one address, which stands still or moves along one axis, and the loads that follow it."""

    def __init__(self, loop: Loop, stores: list[Instr], accesses: list[Instr]) -> None:
        address = stores[0].operands[1]
        assert isinstance(address, Instr)
        self._loop = loop
        self._address = address
        self._accesses = accesses
        self._stores = stores
        self._type = accessed_type(stores[0])
        self._moving = [at for at, operand in enumerate(address.operands) if loop.defines(operand)]
        self._induction = self._find_induction()
        self.loads: dict[Instr, int] = {}  # with the number of trips since the store
        if is_real_array(address.operands[0]) and not self._type.lanes and (self._induction or not self._moving):
            lags = {load: self._lag(load) for load in accesses if load.op is ops.LOAD}
            useful = range(1, _LONGEST_DISTANCE + 1) if self._induction else range(1)
            self.loads = {load: lag for load, lag in lags.items() if lag is not None and lag in useful}

    def _find_induction(self) -> Induction | None:
        if len(self._moving) != 1 or self._moving[0] % 3 != 1:
            return None
        counter, _ = split_offset(self._address.operands[self._moving[0]])
        induction = inductions(self._loop).get(counter) if isinstance(counter, Instr) else None
        return induction if induction and induction.constant_step and self._stores_on_every_trip() else None

    def _stores_on_every_trip(self) -> bool:
        storing = {store.block for store in self._stores}
        unstored = [self._loop.header]
        for block in unstored:  # the list grows
            if block not in storing:
                if block in self._loop.latches:
                    return False
                unstored += [
                    after for after in block.successors if after in self._loop.blocks and after not in unstored
                ]
        return True

    def _lag(self, access: Instr) -> int | None:
        """How many trips after the stores an access comes to the same element, if it follows the same path."""
        address = address_of(access)
        if (
            not _is_element(address)
            or access.op not in (ops.LOAD, ops.STORE)
            or accessed_type(access) is not self._type
        ):
            return None
        stored, accessed = self._address.operands, address.operands
        if self._induction is None:
            return 0 if stored == accessed else None
        (at,) = self._moving
        if stored[:at] != accessed[:at] or stored[at + 1 :] != accessed[at + 1 :]:
            return None
        (counter, ahead), (other_counter, behind) = split_offset(stored[at]), split_offset(accessed[at])
        lag, remainder = divmod(ahead - behind, self._induction.constant_step or 1)
        return lag if counter is other_counter and not remainder else None

    def is_undisturbed(self, aliases: Aliases) -> bool:
        """Whether nothing else can write to an element between its store and its loads."""

        def differ(index: Value, other: Value) -> bool:
            return not self._loop.defines(index) and differ_by_constant(index, other)

        def is_harmless(writer: Instr) -> bool:
            lag = self._lag(writer)
            if lag is None:
                return not aliases.may_alias(self._stores[0], writer, differ)
            turn = lag, self._accesses.index(writer)
            return lag < 0 or all(turn > (behind, self._accesses.index(load)) for load, behind in self.loads.items())

        return all(is_harmless(instr) for instr in self._accesses if instr.writes and instr not in self._stores)

    def carry(self) -> None:
        if self._induction is None:
            accesses = [instr for instr in self._accesses if instr in self.loads or instr in self._stores]
            forward_stores(*self._load_ahead(0), accesses)
            return
        header, latch = self._loop.header, self._loop.latches[0]
        longest = max(self.loads.values())
        initial = [self._load_ahead(lag)[0] for lag in range(1, longest + 1)]
        phis = [Builder(header).phi(self._type) for _ in initial]
        variable = Variable(self._type, {store.block: store.operands[0] for store in self._stores})
        preheader = self._loop.preheader
        assert preheader
        for phi, start, following in zip(phis, initial, [variable.at_end(latch), *phis], strict=False):
            phi.add_incoming(start, preheader)
            phi.add_incoming(following, latch)
        variable.finish()
        for load, lag in self.loads.items():
            load.replace_with(phis[lag - 1])

    def _load_ahead(self, lag: int) -> tuple[Value, Block]:
        """What would have been stored `lag` trips before the first."""
        induction = self._induction
        counters: dict[Value, tuple[Value, int]] = (
            {induction.phi: (induction.start, -lag * (induction.constant_step or 0))} if induction else {}
        )
        return load_in_front(self._loop, self._stores[0], counters)
