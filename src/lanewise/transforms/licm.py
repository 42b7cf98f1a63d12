"""Loop-invariant code motion: of arithmetic, of checks, and of memory that a loop keeps coming back to."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lanewise.analysis.alias import Aliases, accessed_type, address_of, differ_by_constant, is_real_array, split_offset
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.ranges import Ranges
from lanewise.analysis.speculation import can_speculate, is_pure
from lanewise.ir import ops
from lanewise.ir.annotations import CELL
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Argument, Value, zero
from lanewise.transforms.cloning import clone
from lanewise.transforms.dce import has_effect
from lanewise.transforms.edges import move, split_edges
from lanewise.transforms.guarding import can_guard, guard_loop, is_top_tested
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.promotion import forward_stores

_MOST_ALIAS_QUERIES = 2_000  # for one loop


def hoist_invariants(function: Function) -> bool:
    blocks = len(function.blocks)
    dominators, loops = simple_loops(function)
    changed = len(function.blocks) != blocks
    aliases = Aliases(function)
    ranges = cache(lambda: Ranges(function))
    for loop in reversed(loops.all):
        changed |= _Hoister(loop, loops, dominators, aliases, ranges).run()
    return changed


class _FirstTrip:
    """What is known, part of the way through a loop, of its first trip if the header lets it start."""

    __slots__ = ("before_checks", "exceptions", "is_certain", "is_visible")

    def __init__(self, is_certain: bool) -> None:
        self.is_certain = is_certain  # it gets this far, unless a check fails
        self.is_visible = False  # it may have changed memory
        self.before_checks: Instr | None = None  # a place that it reaches ahead of any check that stays in the loop
        self.exceptions: dict[str, None] = {}  # that these may have raised

    def pass_over(self, instr: Instr, last_certain: Instr) -> None:
        if instr.op.checks:
            self.before_checks = self.before_checks or last_certain
            self.exceptions[instr.attr.exception] = None
        elif has_effect(instr):
            self.is_visible = True
            self.is_certain &= address_of(instr) is not None

    def may_raise_early(self, check: Instr) -> bool:
        """If `check` fails, the loop ends with this type of exception and this memory, whichever check comes first."""
        return not self.is_visible and all(exception == check.attr.exception for exception in self.exceptions)


class _Hoister:
    def __init__(
        self, loop: Loop, loops: Loops, dominators: Dominators, aliases: Aliases, ranges: Callable[[], Ranges]
    ) -> None:
        preheader = loop.preheader
        assert preheader
        self._loop = loop
        self._loops = loops
        self._dominators = dominators
        self._aliases = aliases
        self._ranges = ranges
        self._outside = preheader
        # The block that runs just when a first trip starts. A top-tested loop has none until it is guarded.
        self._entered = None if is_top_tested(loop) else preheader
        self._trip = _FirstTrip(is_certain=True)
        self._checked: list[Instr] = []  # the checks that were hoisted
        self._accesses = [
            instr
            for block in loop.blocks
            for instr in block.body
            if not instr.op.pure and (instr.reads or instr.writes)
        ]
        self._queries = _MOST_ALIAS_QUERIES
        self._changed = False

    def run(self) -> bool:
        loop = self._loop
        last_certain = self._outside.terminator
        # Inner loops have had their turn, so only this one's own blocks can hold anything invariant.
        for block in list(loop.blocks):
            if self._loops.innermost[block] is not loop:
                self._trip.is_certain = False
                continue
            is_test = block is loop.header and is_top_tested(loop)
            on_every_trip = self._dominates(block, loop.latches[0])
            if block.phis and block is not loop.header:
                self._select_invariant_phis(block)
            for instr in block.body:
                if instr.is_placed and not self._hoist(instr, on_every_trip, is_test) and not instr.op.pure:
                    self._trip.pass_over(instr, instr if on_every_trip else last_certain)
            if on_every_trip:
                last_certain = block.terminator
            if is_test:
                self._trip = _FirstTrip(is_certain=can_guard(loop))  # a guard runs the header's checks itself
            elif any(target not in loop.blocks for target in block.successors):
                self._trip.is_certain = False
        for store in self._accesses:
            if store.op is ops.STORE and store.is_placed and self._sink(store):
                self._changed = True
        return self._changed

    def _select_invariant_phis(self, join: Block) -> None:
        """After an `if` that goes the same way on every trip, a phi of invariants is itself one."""
        sources = list(join.predecessors)
        forks = [fork for each in sources for fork in (each.predecessors if len(each.successors) == 1 else [each])]
        if len(sources) != 2 or forks != [forks[0]] * 2 or forks[0].terminator.op is not ops.BRANCH:
            return
        branch = forks[0].terminator
        arms = [forks[0] if target is join else target for target in branch.targets]
        for phi in list(join.phis):
            operands = [branch.operands[0], *map(phi.incoming, arms)]
            if not any(map(self._loop.defines, operands)):
                choice = Builder.ahead_of(branch).select(*operands)
                move(choice, self._place_for(choice))
                phi.replace_with(choice)
                self._changed = True

    def _dominates(self, first: Block, second: Block) -> bool:
        known = self._dominators.span
        return first in known and second in known and self._dominators.dominates(first, second)

    def _enter(self) -> Block:
        self._entered = self._entered or guard_loop(self._loop, self._loops)
        return self._entered

    def _place_for(self, instr: Instr) -> Block:
        """Ahead of the guard if its operands allow, since an outer loop may take it further from there."""
        entered = self._entered
        is_late = any(isinstance(operand, Instr) and operand.block is entered for operand in instr.operands)
        return entered if entered and is_late else self._outside

    def _hoist(self, instr: Instr, on_every_trip: bool, is_test: bool) -> bool:
        if any(map(self._loop.defines, instr.operands)):
            return False
        trip = self._trip
        is_certain = on_every_trip and trip.is_certain
        if can_speculate(instr):
            instr.metadata = None  # it may promise what holds only where it stood
            place = self._place_for(instr)
        elif instr.op is ops.LOAD:
            return self._promote(instr, is_certain, is_test)
        elif not is_certain:
            return False
        elif instr.op.checks and not instr.writes and trip.may_raise_early(instr):
            place = self._outside if is_test else self._enter()
            self._checked.append(instr)
        elif is_pure(instr) and not trip.before_checks and not trip.is_visible:
            place = self._outside if is_test else self._enter()
        else:
            return False
        move(instr, place)
        self._changed = True
        return True

    def _sharing(self, access: Instr, readers_too: bool) -> list[Instr] | None:
        """The loop's loads and stores of just this location, unless something else may write (or read) it."""
        address = address_of(access)
        self._queries -= len(self._accesses)
        if address is None or self._queries < 0:
            return None
        same = []
        for other in self._accesses:
            if not other.is_placed or other.block not in self._loop.blocks:
                continue
            is_plain = other.op is ops.LOAD or other.op is ops.STORE
            if is_plain and address_of(other) is address and accessed_type(other) is accessed_type(access):
                same.append(other)
            elif (readers_too or other.writes) and self._may_alias(access, other):
                return None
        return same

    def _may_alias(self, access: Instr, other: Instr) -> bool:
        def differ(left: Value, right: Value) -> bool:
            if left is right:
                return False
            return differ_by_constant(left, right) or self._ranges().proves("ne", left, right, other)

        return self._aliases.may_alias(access, other, differ)

    def _promote(self, load: Instr, is_certain: bool, is_test: bool) -> bool:
        """Loads a location once, ahead of the loop, and from then on follows what the loop stores to it."""
        accesses = self._sharing(load, readers_too=False)
        if accesses is None:
            return False
        unchecked = self._trip.before_checks
        if is_certain and (unchecked is None or self._is_in_bounds(load, unchecked)):
            place = self._outside if is_test else self._enter()
        elif self._is_in_bounds(load, self._outside.terminator):
            place = self._entered or self._outside
        else:
            return False
        initial = place.insert(clone(load, {}))
        initial.metadata = None
        forward_stores(initial, place, accesses)
        self._changed = True
        return True

    def _is_in_bounds(self, load: Instr, place: Instr) -> bool:
        """Whether the hoisted checks, or what is known at `place`, put each index of an array element in range."""
        address = load.operands[0]
        if all(isinstance(each, Argument) and each.name.endswith(CELL) for each in self._aliases.objects(address)):
            return True  # a field of the state
        if not isinstance(address, Instr) or address.op is not ops.ELEMENT or load.type.lanes:
            return False
        return is_real_array(address.operands[0]) and all(
            any(_bounds_index(check, index, extent) for check in self._checked) or self._is_index(index, extent, place)
            for index, extent in zip(address.operands[1::3], address.operands[2::3], strict=True)
        )

    def _is_index(self, index: Value, extent: Value, place: Instr) -> bool:
        """Arithmetic may have been hoisted from where its bounds hold, so this goes by what it started from."""
        base, offset = split_offset(index)
        if isinstance(base, Instr) and base.op is not ops.PHI and base.op is not ops.LOAD:
            return False
        holds = self._ranges().sum_is_non_negative
        return holds(offset, [(base, 1)] if base else [], place) and holds(
            -offset - 1, [(extent, 1), (base, -1)] if base else [(extent, 1)], place
        )

    def _sink(self, store: Instr) -> bool:
        """Moves a store that every trip makes to the loop's exits, if nothing can see the location before then."""
        loop = self._loop
        block = store.block
        if loop.defines(store.operands[1]) or self._loops.innermost[block] is not loop:
            return False
        if self._sharing(store, readers_too=True) != [store] or not self._dominates(block, loop.latches[0]):
            return False
        if any(has_effect(instr) and not address_of(instr) for other in loop.blocks for instr in other.body):
            return False
        exits = list(dict.fromkeys(loop.exits()))
        early = [source for source, _ in exits if not self._dominates(block, source)]
        if early and (early != [loop.header] or not can_guard(loop)):
            return False
        value = store.operands[0]
        last = self._last_stored(value) if early else value
        for source, target in exits:
            middle = split_edges([source], target, "store")
            self._loops.adopt(middle, loop.around(target))
            sunk = middle.insert(clone(store, {}))
            sunk.set_operand(0, last if source in early else value)
            sunk.metadata = None
        store.erase()
        return True

    def _last_stored(self, value: Value) -> Value:
        """What the trip that has just ended stored, as the header sees it."""
        loop = self._loop
        entered = self._enter()
        if not loop.defines(value):
            return value
        latch = loop.latches[0]
        carried = next((phi for phi in loop.header.phis if phi.incoming(latch) is value), None)
        return carried or Builder(loop.header).phi(value.type, (zero(value.type), entered), (value, latch))


def _bounds_index(check: Instr, index: Value, extent: Value) -> bool:
    if check.op is ops.SUBSCRIPT:
        return check is index and check.operands[1] is extent
    condition = check.operands[0]
    if check.op is not ops.CHECK or not isinstance(condition, Instr) or condition.op is not ops.ICMP:
        return False
    return (condition.attr, *condition.operands) in (("ult", index, extent), ("ugt", extent, index))
