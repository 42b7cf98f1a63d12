"""Makes long loops look for Ctrl-C, at a cost of about one instruction a trip.

A nest that makes one light pass over an array needs no poll, since it is over in about the time of a NumPy call.
"""

from __future__ import annotations

from math import inf

from lanewise.analysis.alias import address_of
from lanewise.analysis.inductions import ExitTest, exit_test, inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.backends.llvm.frame import EFFORT, POLL, POLL_DUE, POLL_PERIOD
from lanewise.backends.llvm.lowering import frame_argument
from lanewise.ir import ops
from lanewise.ir.annotations import RECURSIVE
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr, Module
from lanewise.ir.types import I64, VOID, IntType
from lanewise.ir.values import ConstInt, Value
from lanewise.runtime.glue import Glue
from lanewise.transforms.edges import split_after, split_edges

Line = tuple[str, int]

_MOMENT = 1 << 21  # instructions that may go by without a poll: about a millisecond's worth
_FEW_ROWS = 64
_LIGHT = 64  # instructions for each element of a pass. In a heavier loop, a poll costs next to nothing.

# What is made from a counter by these alone moves on with every trip.
_STEADY = {*ops.UNCHECKED, *ops.UNCHECKED.values(), ops.SHL, ops.SEXT, ops.ZEXT, ops.SUBSCRIPT, ops.ELEMENT, ops.GEP}
_UNMASKED = (ops.LOAD, ops.STORE)


def long_lines(function: Function) -> set[Line]:
    """The source lines that mark a loop as one that needs a poll, which is easiest to see before vectorizing."""
    nests = _Nests(function)
    brief = {*nests.small, *nests.passes()}
    lines: dict[bool, set[Line]] = {True: set(), False: set()}
    for block, loop in nests.loops.innermost.items():
        lines[loop in brief].update(map(_line, block.instructions))
    headers = {_line(loop.header.terminator) for loop in nests.loops.all if loop not in brief}
    return lines[False] - lines[True] | headers


def add_polls(module: Module, function: Function, lines: set[Line]) -> None:
    if lines:
        _poll_in_loops(module, function, lines)
    counted: set[Block] = set()
    for call in [instr for block in function.blocks for instr in block.body]:
        if call.callee and call.callee.name.startswith("numpy."):
            _poll_after(module, call, POLL_DUE)  # one such call may take long, so the first is timed at once
        elif call.callee and RECURSIVE in call.callee.attributes and call.block not in counted:
            counted.add(_poll_after(module, call, 1))


def count_effort(code: Glue, frame: Value, trips: int = 1) -> Value:
    """Counts trips of an outer loop, and gives whether a poll is due."""
    effort = code.op(ops.ADD, code.get(I64, frame, EFFORT), trips)
    code.put(effort, frame, EFFORT)
    return code.test("sge", effort, POLL_DUE)


def _poll_when_due(code: Glue, trips: int = 1) -> None:
    with code.when(count_effort(code, frame_argument(code.function), trips), rarely=True):
        code.invoke(VOID, POLL)


def _poll_after(module: Module, call: Instr, trips: int) -> Block:
    """Returns the block in which the code goes on."""
    code, rest = Glue.inside_of(module, call.block, call.loc), split_after(call, "returned")
    _poll_when_due(code, trips)
    code.jump(rest)
    return rest


def _poll_in_loops(module: Module, function: Function, lines: set[Line]) -> None:
    """A loop that was made from a long one still has some instruction from that one's line, or none from any."""
    nests = _Nests(function)
    innermost = nests.loops.innermost
    marked = {loop for block, loop in innermost.items() if not lines.isdisjoint(map(_line, block.instructions))}
    marked |= {loop for loop in nests.loops.all if not any(instr.loc for instr in loop.instructions())}
    marked -= nests.passes()
    long = [loop for loop in nests.loops.all if loop in marked and loop not in nests.small]
    watched = dict.fromkeys(long)
    rows = []
    for loop in nests.loops.all:
        if loop.parent in watched and loop not in watched and loop not in nests.small:
            watched[loop] = None
            rows += [(loop, test)] if (test := _counter_test(loop)) else []
    for loop, test in rows:
        _watch_row(module, loop, test, nests.trip_cost[loop])
    for loop in long:
        _poll_between_trips(module, loop, nests.trip_cost[loop])


def _watch_row(module: Module, row: Loop, test: ExitTest, trip_cost: float) -> None:
    """Outer loops poll after as many trips as lately took a millisecond, which is too many once their rows are long."""
    start, step, loop = test.induction.start, test.induction.constant_step or 1, row
    while loop.parent and not loop.parent.defines(start) and not loop.parent.defines(test.bound):
        loop = loop.parent
    is_surely_long = trip_cost < inf and test.induction.constant_step and len(row.exits()) == 1  # if its span is
    if loop is row and row.parent and (row.parent.parent or not is_surely_long):
        return  # the test, or a needless poll, would be a noticeable part of a short row
    entry = split_edges([block for block in loop.header.predecessors if block not in loop.blocks], loop.header, "row")
    entry.terminator.erase()
    code = Glue.inside_of(module, entry, None)
    span = code.op(ops.SUB, test.bound, start) if step > 0 else code.op(ops.SUB, start, test.bound)
    longest = min(_trips_in_a_moment(trip_cost) * abs(step), 1 << 62)
    with code.when(code.test("sgt", code.resize(span, I64, signed=True), longest), rarely=True):
        if loop is row:
            code.invoke(VOID, POLL)
        else:
            code.put(POLL_DUE - 1, frame_argument(code.function), EFFORT)
            code.put(0, frame_argument(code.function), POLL_PERIOD)
    code.jump(loop.header)
    loop.header.rename_predecessor(entry, code.block)


def _poll_between_trips(module: Module, loop: Loop, trip_cost: float) -> None:
    header, frame = loop.header, frame_argument(loop.header.function)
    latch = split_edges(loop.latches, header, "poll")
    latch.terminator.erase()
    code = Glue.inside_of(module, latch, None)
    if trip_cost == inf and loop.parent:  # these share one count, since each may have few trips and be entered often
        _poll_when_due(code)
    else:  # a count in memory could take longer than the rest of the trip

        def allowance(code: Glue) -> Value:
            if trip_cost < inf:
                return i64(_trips_in_a_moment(trip_cost))
            return code.op(ops.SUB, i64(POLL_DUE), code.get(I64, frame, EFFORT))

        entries = [(allowance(Glue.inside_of(module, source, None)), source) for source in header.predecessors]
        left = Builder(header).phi(I64, *entries)
        fewer = code.op(ops.SUB, left, 1)
        with code.when(code.test("eq", fewer, 0), rarely=True):
            code.invoke(VOID, POLL)
            renewed = (allowance(code), code.block)
        left.add_incoming(code.phi(I64, (fewer, latch), renewed), latch)
    code.jump(header)
    header.rename_predecessor(latch, code.block)


def _trips_in_a_moment(trip_cost: float) -> int:
    return _FEW_ROWS if trip_cost == inf else max(int(_MOMENT / trip_cost), 1)


def _line(instr: Instr) -> Line:
    return (instr.loc.file, instr.loc.line) if instr.loc else ("", 0)


class _Nests:
    """What a function's loops cost, in instructions."""

    def __init__(self, function: Function) -> None:
        self._dominators = Dominators(function)
        self.loops = Loops(self._dominators)
        self._own_cost = dict.fromkeys(self.loops.all, 0.0)  # of a trip, without the inner loops that aren't small
        self.trip_cost: dict[Loop, float] = {}  # infinite if it has no bound
        self.small: set[Loop] = set()  # over in a moment, whatever the data
        for block, loop in self.loops.innermost.items():
            self._own_cost[loop] += sum(map(_cost, block.instructions))
        for loop in reversed(self.loops.all):
            self.trip_cost[loop] = self._own_cost[loop] if self.small.issuperset(loop.children) else inf
            if (total := self.trip_cost[loop] * _constant_trips(loop)) < _MOMENT:
                self.small.add(loop)
                if loop.parent:
                    self._own_cost[loop.parent] += total

    def passes(self) -> set[Loop]:
        """The nests that do little for each element of an array, and never come back to one."""
        walks: dict[
            Loop, dict[Instr, set[int]]
        ] = {}  # the addresses that a nest never repeats, with the axes that move
        for loop in reversed(self.loops.all):
            inner = [walks.get(child, {}) for child in loop.children if child not in self.small]
            if loop in self.small or self._own_cost[loop] > (_MOMENT if inner else _LIGHT) or not all(inner):
                continue
            own = self._moving_axes(loop, on_every_trip=not inner)
            extended = [
                {address: axes | own[address] for address, axes in walk.items() if own.get(address, set()) - axes}
                for walk in inner
            ]
            if own and all(extended):
                walks[loop] = {address: axes for walk in extended for address, axes in walk.items()} or own
        return set(walks)

    def _moving_axes(self, loop: Loop, on_every_trip: bool) -> dict[Instr, set[int]]:
        """The addresses that move on with the loop's counters, each with the positions of the operands that do."""
        moving: set[Value] = set(inductions(loop))
        found = {}
        for block in loop.blocks:
            counts = not on_every_trip or all(self._dominators.dominates(block, latch) for latch in loop.latches)
            for instr in block.body:
                if instr.op in _STEADY and not moving.isdisjoint(instr.operands):
                    moving.add(instr)
                elif counts and instr.op in _UNMASKED and (address := address_of(instr)) in moving:
                    assert isinstance(address, Instr)
                    found[address] = {place for place, operand in enumerate(address.operands) if operand in moving}
        return found


def _cost(instr: Instr) -> float:
    return inf if instr.op is ops.ALLOCATE or (instr.op is ops.CALL and instr.writes) else 1


def _counter_test(loop: Loop) -> ExitTest | None:
    """A test that every trip makes."""
    test = exit_test(loop) or (exit_test(loop, loop.latches[0]) if len(loop.latches) == 1 else None)
    return test if test and isinstance(test.bound.type, IntType) else None


def _constant_trips(loop: Loop) -> float:
    test = _counter_test(loop)
    if test and isinstance(test.induction.start, ConstInt) and isinstance(test.bound, ConstInt):
        return abs(test.bound.signed - test.induction.start.signed) + 1
    return inf
