"""Looks for an array element that one iteration of a `prange` loop writes and another one uses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.analysis.alias import address_of, subscript_pairs, underlying_objects
from lanewise.analysis.inductions import Induction, induction_of
from lanewise.analysis.linear import Linear
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Instr, Location
from lanewise.ir.types import PTR
from lanewise.ir.values import ConstInt, Value
from lanewise.parallel.obstacles import dependence
from lanewise.parallel.updates import Subscripts, Update, updates
from lanewise.vectorizer.refusal import at_line, quoted

_DEPTH = 6  # of the arithmetic that is looked through in an index


class Doubt(NamedTuple):
    reason: str
    array: Value
    updates: list[Update]
    accesses: list[Instr]


class Conflicts:
    """What can't be proved either way, such as `out[index[i]] = x[i]`, is taken on the user's word."""

    def __init__(self, loop: Loop, loops: Loops, dominators: Dominators, counter: Induction, most_trips: int) -> None:
        self.loop = loop
        self.loops = loops
        self.dominators = dominators
        self.counter = counter
        self.most_trips = most_trips
        self.varying: set[Value] = set()  # what may differ between iterations, or within one
        for instr in (instr for block in loop.blocks for instr in block.instructions):
            is_function_of_operands = instr.op.pure or (instr.op.checks and not instr.op.writes)
            if not is_function_of_operands or not self.varying.isdisjoint(instr.operands):
                self.varying.add(instr)

    def doubts(self, origin: Location) -> Iterator[Doubt]:
        """For each array in which iterations may well meet. Raises CompileError where they are certain to."""
        by_array: dict[Value, list[tuple[Instr, Instr]]] = {}
        for block in self.loop.blocks:
            for instr in block.body:
                address = address_of(instr)
                if isinstance(address, Instr) and address.op is ops.ELEMENT:
                    by_array.setdefault(address.operands[0], []).append((instr, address))
        for array, accesses in by_array.items():
            if array not in self.varying:  # or each iteration has its own
                name, changes = quoted(getattr(array, "name", ""), "an array"), list(updates(accesses))
                if reason := self._meeting(name, accesses, changes, origin) or self._contest(name, changes):
                    yield Doubt(reason, array, changes, self._reaching(array))

    def _reaching(self, array: Value) -> list[Instr]:
        """All that may use its memory, through any view."""
        objects = set(underlying_objects(array))
        return [
            instr
            for instr in self.loop.instructions()
            if instr.reads or instr.writes
            if any(not objects.isdisjoint(underlying_objects(each)) for each in instr.operands if each.type is PTR)
        ]

    def _meeting(self, name: str, accesses: list[tuple[Instr, Instr]], changes: list[Update], origin: Location) -> str:
        whole = [instr for update in changes if self._is_array_operation(update.store) for instr in update]
        doubt = ""
        for store, stored_at in accesses:
            for other, address in accesses if store.writes else ():
                if self._meet(stored_at, address) and not self._store_the_same(store, other):
                    use = "writes too" if other.writes else f"reads{at_line(other)}"
                    cause = f"writes an element of {name}{at_line(store)} that another iteration {use}"
                    if store in whole and other in whole:
                        doubt = f"every iteration updates {name}{at_line(store)}"
                    elif self._always_runs(store.block) and self._always_runs(other.block):
                        fix = "give each iteration elements of its own, or sum into a variable, or use range"
                        raise dependence(f"an iteration of this prange loop {cause}", store.loc or origin, fix)
                    else:
                        doubt = f"it may be that an iteration {cause}"
        return doubt

    def _is_array_operation(self, instr: Instr) -> bool:
        """As in `total += a[i]`, whose loop is not the user's."""
        return self.loops.innermost[instr.block].header.origin is None

    def _contest(self, name: str, changes: list[Update]) -> str:
        subscripts = Subscripts(self.loop, self.loops, self.counter.phi, self.varying)
        for _, store in changes:
            address = store.operands[1]
            assert isinstance(address, Instr)
            moving = [index for index in address.operands[1::3] if index in self.varying]
            if (moving and all(map(self._slides, moving))) or subscripts.may_repeat(moving):
                return f"two iterations may update the same element of {name}{at_line(store)}"
        return ""

    def _slides(self, index: Value) -> bool:
        """Whether it covers a window that moves by one each iteration: `i + j`, or j in `range(i + 1, n)`."""
        start, is_window = _linear(index, _DEPTH), False
        for atom, scale in list(start.terms.items()):
            if induction := self._inner_induction(atom):
                start = start.plus(_linear(induction.start, _DEPTH).minus(Linear({atom: 1})), scale)
                is_window |= abs(scale * (induction.constant_step or 0)) == 1
        moving = [
            abs(scale) if atom is self.counter.phi else 0 for atom, scale in start.terms.items() if atom in self.varying
        ]
        return is_window and moving == [1] and self.counter.constant_step in (1, -1)

    def _inner_induction(self, value: Value) -> Induction | None:
        if not isinstance(value, Instr) or value not in self.varying:
            return None
        inner = self.loops.innermost[value.block]
        return induction_of(value, inner) if inner is not self.loop and value in inner.header.phis else None

    def _meet(self, first: Value, second: Value) -> bool:
        """Whether the two addresses, taken in different iterations, come to be the same."""
        pairs = subscript_pairs(first, second)
        if pairs is None:
            return False
        distances: set[float] = set()  # in trips, along each axis whose index moves with the counter
        for pair in pairs:
            index, other = (_linear(value, _DEPTH) for value in pair)
            difference = index.minus(other)
            moving = [atom for atom in index.terms if atom in self.varying]
            if difference.terms:
                return False
            if moving == [self.counter.phi] and self.counter.constant_step:
                distances.add(difference.constant / (index.terms[self.counter.phi] * self.counter.constant_step))
            elif difference.constant or not all(map(self._repeats, moving)):
                return False
        if len(distances) > 1:
            return False
        trips = abs(distances.pop()) if distances else 1.0
        return trips.is_integer() and 0 < trips < self.most_trips

    def _repeats(self, value: Value) -> bool:
        """Whether it counts in an inner loop, from the same start in every iteration."""
        induction = self._inner_induction(value)
        return induction is not None and induction.start not in self.varying

    def _store_the_same(self, store: Instr, other: Instr) -> bool:
        """Setting a flag from several threads is harmless."""
        value = store.operands[0]
        return other.writes and other.operands[0] is value and value not in self.varying

    def _always_runs(self, block: Block) -> bool:
        """In every iteration, provided that the loops around it have any trips."""
        loop: Loop | None = self.loops.innermost[block]
        while loop is not None and self.dominators.dominates(block, loop.latches[0]):
            if loop is self.loop:
                return True
            block, loop = loop.header, loop.parent
        return False


def _linear(index: Value, depth: int) -> Linear:
    """The index as the user wrote it: counting negative ones from the end doesn't change which are equal."""
    if isinstance(index, ConstInt):
        return Linear({}, index.signed)
    if isinstance(index, Instr) and depth:
        op = ops.UNCHECKED.get(index.op, index.op)
        if op is ops.SUBSCRIPT or op is ops.SEXT:
            return _linear(index.operands[0], depth - 1)
        if op in (ops.ADD, ops.SUB, ops.MUL, ops.SHL):
            left, right = (_linear(operand, depth - 1) for operand in index.operands)
            if op is ops.ADD or op is ops.SUB:
                return left.plus(right, 1 if op is ops.ADD else -1)
            if not right.terms:
                return left.times(right.constant if op is ops.MUL else 1 << right.constant % index.type.bits)
    return Linear({index: 1})
