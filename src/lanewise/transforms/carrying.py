"""Carries what one trip stores to the later trip that loads it, as in `y[i] = x[i] + y[i - 1]`.

The stores stay. The loads, which would each wait for a store to go through memory, become phis.
"""

from __future__ import annotations

from typing import TypeGuard

from lanewise.analysis.alias import Aliases, accessed_type, address_of, differ_by_constant, is_real_array, split_offset
from lanewise.analysis.inductions import Induction, inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.probabilities import LIKELY_WEIGHTS
from lanewise.analysis.speculation import can_speculate
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import TRUE, Value, const_int, zero
from lanewise.transforms.edges import split_edges
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.promotion import forward_stores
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
    addresses = dict.fromkeys(address_of(instr) for instr in accesses if instr.op is ops.STORE)
    streams = [_Stream(loop, address, accesses) for address in addresses if _is_element(address)]
    return [stream for stream in streams if stream.loads and stream.is_undisturbed(aliases)]


def _is_element(address: Value | None) -> TypeGuard[Instr]:
    return isinstance(address, Instr) and address.op is ops.ELEMENT and bool(address.flags & INBOUNDS)


class _Stream:
    """A loop's stores to one address, which stands still or moves along one axis, and the loads that follow it."""

    def __init__(self, loop: Loop, address: Instr, accesses: list[Instr]) -> None:
        self._loop = loop
        self._address = address
        self._accesses = accesses
        self._stores = [instr for instr in accesses if instr.op is ops.STORE and address_of(instr) is address]
        self._type = accessed_type(self._stores[0])
        self._moving = [at for at, operand in enumerate(address.operands) if loop.defines(operand)]
        self._induction = self._find_induction()
        self.loads: dict[Instr, int] = {}  # with the number of trips since the store
        if is_real_array(address.operands[0]) and not self._type.lanes and (self._induction or not self._moving):
            candidates = [instr for instr in accesses if instr.op is ops.LOAD and instr.type is self._type]
            self.loads = {load: lag for load in candidates if (lag := self._lag(address_of(load))) is not None}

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

    def _lag(self, address: Value | None) -> int | None:
        if self._induction is None:
            return 0 if address is self._address else None
        if not _is_element(address):
            return None
        (at,), stored, loaded = self._moving, self._address.operands, address.operands
        if stored[:at] != loaded[:at] or stored[at + 1 :] != loaded[at + 1 :]:
            return None
        (counter, ahead), (other_counter, behind) = split_offset(stored[at]), split_offset(loaded[at])
        lag, remainder = divmod(ahead - behind, self._induction.constant_step or 1)
        return lag if counter is other_counter and not remainder and 0 < lag <= _LONGEST_DISTANCE else None

    def is_undisturbed(self, aliases: Aliases) -> bool:
        """Whether nothing else in the loop can write to these elements, on any trip."""

        def differ(index: Value, other: Value) -> bool:
            return not self._loop.defines(index) and differ_by_constant(index, other)

        first = self._stores[0]
        others = [instr for instr in self._accesses if instr.writes and instr not in self._stores]
        is_uniform = all(accessed_type(store) is self._type for store in self._stores)
        return is_uniform and not any(aliases.may_alias(first, other, differ) for other in others)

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
        """Loads, in front of the loop, what would have been stored `lag` trips before the first.

        If there is no such element, the loop won't get as far as to use the value. Gives it and its block.
        """
        before = self._loop.preheader
        assert before
        after = split_edges([before], self._loop.header, "preheader")
        before.terminator.erase()
        builder = Builder(before, loc=self._stores[0].loc)
        base, *operands = self._address.operands
        axes = []
        inside: Value = TRUE
        for index, extent, stride in zip(operands[::3], operands[1::3], operands[2::3], strict=True):
            index = self._index_ahead(builder, index, lag)
            inside = builder.apply(ops.AND, builder.icmp("ult", index, extent), inside)
            axes.append((index, extent, stride))
        loading = builder.new_block("first")
        builder.branch(inside, loading, after, LIKELY_WEIGHTS)
        builder.move_to(loading)
        load = builder.load(self._type, builder.element(base, axes, INBOUNDS), self._stores[0].attr)
        builder.jump(after)
        return Builder(after).phi(self._type, (load, loading), (zero(self._type), before)), after

    def _index_ahead(self, builder: Builder, index: Value, lag: int) -> Value:
        """Without flags, and frozen if need be, since this runs where the source's arithmetic may not."""
        base, offset = split_offset(index)
        if self._induction and base is self._induction.phi:
            base, start = split_offset(self._induction.start)
            offset += start - lag * (self._induction.constant_step or 0)
        if base is None:
            return const_int(index.type, offset)
        if isinstance(base, Instr) and can_speculate(base):
            base = builder.apply(ops.FREEZE, base)
        return builder.apply(ops.ADD, base, const_int(index.type, offset))
