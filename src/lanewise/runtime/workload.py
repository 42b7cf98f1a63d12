"""Finds the calls that are over so soon that releasing the GIL would be a noticeable part of their cost."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from lanewise.analysis.inductions import exit_test
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Argument, ConstInt, Value

_BUDGET = 50_000  # instructions, before vectorizing: some microseconds
_LIMITS = (2048, 256, 32, 8)

_SUMS = (ops.ADD, ops.SUB, ops.ADD_CHECKED, ops.SUB_CHECKED, ops.SUBSCRIPT)
_PRODUCTS = (ops.MUL, ops.MUL_CHECKED)
_CHOICES = (ops.SMIN, ops.SMAX, ops.SELECT, ops.PHI)
_SHRINKING = (ops.SEXT, ops.ZEXT, ops.ASHR, ops.LSHR, ops.SDIV, ops.UDIV, ops.FLOOR_DIV, ops.AND, ops.ABS)


class ShortCall(NamedTuple):
    """A call is short if the IR arguments at these positions are all below `limit` in magnitude."""

    arguments: list[int]
    limit: int

    def in_lanes(self, lanes: int) -> ShortCall:
        """If the only loop is vectorized. Under the highest limit its trips can't be a product of arguments."""
        return self._replace(limit=self.limit << lanes.bit_length() - 1) if self.limit == _LIMITS[0] else self


def short_call(function: Function) -> ShortCall | None:
    """None if any call may take long, as one with a `while` loop may."""
    dominators = Dominators(function)
    loops = Loops(dominators)
    for limit in _LIMITS:
        estimate = _Estimate(limit)
        for block in dominators.order:
            loop = loops.innermost.get(block)
            if loop and loop.header is block:
                estimate.enter(loop)
            estimate.run(block.instructions, loop)
        if estimate.work <= _BUDGET:
            return ShortCall([function.arguments.index(argument) for argument in estimate.needed], limit)
        if estimate.work == inf:
            break
    return None


class _Estimate:
    """Bounds each value's magnitude, and from that each loop's trips. Being wrong only delays other threads."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.work = 0.0
        self.needed: dict[Argument, None] = {}
        self.trips: dict[Loop | None, float] = {None: 1}
        self.bounds: dict[Value, tuple[float, dict[Argument, None]]] = {}  # with the arguments that each rests on

    def enter(self, loop: Loop) -> None:
        test = exit_test(loop)
        self.trips[loop] = inf
        if test is not None:
            (start, first), (stop, second) = self._bound(test.induction.start), self._bound(test.bound)
            self.trips[loop] = self.trips[loop.parent] * (1 + start + stop)
            self.bounds[test.induction.phi] = (max(start, stop), first | second)
            self.needed |= first | second

    def run(self, instructions: list[Instr], loop: Loop | None) -> None:
        self.work += self.trips[loop] * len(instructions)
        for instr in instructions:
            if instr.op is ops.CALL and instr.writes:
                self.work = inf
            elif instr.op in _SHRINKING:
                self.bounds[instr] = self._bound(instr.operands[0])
            elif instr not in self.bounds and (instr.op in _SUMS or instr.op in _PRODUCTS or instr.op in _CHOICES):
                known = [self._bound(operand) for operand in instr.operands[instr.op is ops.SELECT :]]
                sizes = [size for size, _ in known]
                size = max(sizes) if instr.op in _CHOICES else sum(sizes)
                if instr.op in _PRODUCTS:
                    size = max(sizes[0], 1) * max(sizes[1], 1)
                self.bounds[instr] = (size, {argument: None for _, needed in known for argument in needed})

    def _bound(self, value: Value) -> tuple[float, dict[Argument, None]]:
        if isinstance(value, ConstInt):
            return float(abs(value.signed)), {}
        if isinstance(value, Argument):
            return self.limit, {value: None}
        return self.bounds.get(value, (inf, {}))
