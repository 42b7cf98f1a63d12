"""Makes long loops look for Ctrl-C, at a cost of about one instruction a trip.

A nest that makes one pass over an array needs no poll, since it is over in about the time of a NumPy call.
"""

from __future__ import annotations

from lanewise.analysis.alias import address_of
from lanewise.analysis.inductions import exit_test, inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.backends.llvm.frame import EFFORT, POLL, POLL_DUE
from lanewise.backends.llvm.lowering import frame_argument
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr, Module
from lanewise.ir.types import I64, VOID
from lanewise.ir.values import ConstInt, Value
from lanewise.runtime.glue import Glue
from lanewise.transforms.edges import split_edges

Line = tuple[str, int]

_FEW_TRIPS = 1 << 16  # an innermost loop polls after so many

# What is made from a counter by these alone moves on with every trip.
_STEADY = {*ops.UNCHECKED, *ops.UNCHECKED.values(), ops.SHL, ops.SEXT, ops.ZEXT, ops.SUBSCRIPT, ops.ELEMENT, ops.GEP}


def long_lines(function: Function) -> set[Line]:
    """The source lines that mark a loop as one that needs a poll, which is easiest to see before vectorizing."""
    loops = Loops(Dominators(function))
    brief = _brief_loops(loops.all)
    lines: dict[bool, set[Line]] = {True: set(), False: set()}
    for block, loop in loops.innermost.items():
        lines[loop in brief].update(map(_line, block.instructions))
    return lines[False] - lines[True] | {_line(loop.header.terminator) for loop in loops.all if loop not in brief}


def add_polls(module: Module, function: Function, lines: set[Line]) -> None:
    """A loop that was made from a long one still has some instruction from that one's line."""
    if not lines:
        return
    loops = Loops(Dominators(function))
    long = {loop for block, loop in loops.innermost.items() if not lines.isdisjoint(map(_line, block.instructions))}
    long -= _brief_loops(loops.all)
    for loop in loops.all:
        if loop in long:
            _add_poll(module, function, loop)


def count_effort(code: Glue, frame: Value) -> Value:
    """Counts a trip of an outer loop, and gives whether a poll is due."""
    effort = code.op(ops.ADD, code.get(I64, frame, EFFORT), 1)
    code.put(effort, frame, EFFORT)
    return code.test("sge", effort, POLL_DUE)


def _add_poll(module: Module, function: Function, loop: Loop) -> None:
    header, frame = loop.header, frame_argument(function)
    latch = split_edges(loop.latches, header, "poll")
    latch.terminator.erase()
    code = Glue.inside_of(module, latch, None)
    if loop.children and loop.parent:  # these share one count, since each may have few trips and be entered often
        with code.when(count_effort(code, frame), rarely=True):
            code.invoke(VOID, POLL)
    else:  # a count in memory could take longer than the rest of the trip

        def allowance(code: Glue) -> Value:
            return code.op(ops.SUB, i64(POLL_DUE), code.get(I64, frame, EFFORT)) if loop.children else i64(_FEW_TRIPS)

        entries = [(allowance(Glue.inside_of(module, source, None)), source) for source in header.predecessors]
        left = Builder(header).phi(I64, *entries)
        fewer = code.op(ops.SUB, left, 1)
        with code.when(code.test("eq", fewer, 0), rarely=True):
            code.invoke(VOID, POLL)
            renewed = (allowance(code), code.block)
        left.add_incoming(code.phi(I64, (fewer, latch), renewed), latch)
    code.jump(header)
    header.rename_predecessor(latch, code.block)


def _line(instr: Instr) -> Line:
    return (instr.loc.file, instr.loc.line) if instr.loc else ("", 0)


def _brief_loops(loops: list[Loop]) -> set[Loop]:
    few: dict[Loop, int] = {}  # the total trips of nests that have few
    walks: dict[Loop, dict[Instr, set[int]]] = {}  # the addresses that a nest never repeats, with the axes that move
    for loop in reversed(loops):
        trips = _constant_trips(loop) * (1 + sum(few.get(child, _FEW_TRIPS) for child in loop.children))
        if trips < _FEW_TRIPS:
            few[loop] = trips
            continue
        own = _moving_axes(loop)
        inner = [walks.get(child, {}) for child in loop.children if child not in few]
        extended = [
            {address: axes | own[address] for address, axes in walk.items() if own.get(address, set()) - axes}
            for walk in inner
        ]
        if own and all(extended):
            walks[loop] = {address: axes for walk in extended for address, axes in walk.items()} or own
    return {*few, *walks}


def _constant_trips(loop: Loop) -> int:
    test = exit_test(loop)
    if test and isinstance(test.induction.start, ConstInt) and isinstance(test.bound, ConstInt):
        return abs(test.bound.signed - test.induction.start.signed)
    return _FEW_TRIPS


def _moving_axes(loop: Loop) -> dict[Instr, set[int]]:
    """The addresses in the loop that move on with its counters, each with the positions of the operands that do."""
    moving: set[Value] = set(inductions(loop))
    found = {}
    for instr in (instr for block in loop.blocks for instr in block.body):
        if instr.op in _STEADY and not moving.isdisjoint(instr.operands):
            moving.add(instr)
        elif isinstance(address := address_of(instr), Instr) and address in moving:
            found[address] = {position for position, operand in enumerate(address.operands) if operand in moving}
    return found
