"""What narrowing knows of a function's integers, kept up to date as it adds instructions."""

from __future__ import annotations

from lanewise.analysis.inductions import inductions
from lanewise.analysis.intervals import Interval, contains, full, result_interval
from lanewise.analysis.loops import Loops
from lanewise.analysis.ranges import Ranges
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import IntType
from lanewise.ir.values import Argument, ConstInt, Value
from lanewise.numeric.bits import limits, signed_width
from lanewise.numeric.fixed_format import machine_bits

_AFFINE = (ops.ADD, ops.SUB, ops.MUL, ops.SHL)
_COUNTING = (*_AFFINE, ops.SEXT, ops.SMIN, ops.SMAX, ops.ICMP)
_ADDRESSING = (ops.ELEMENT, ops.GEP, ops.SUBSCRIPT)


class Facts:
    __slots__ = ("_exact", "_intervals", "blocks", "counting", "loops")

    def __init__(self, function: Function, dominators: Dominators, loops: Loops) -> None:
        self.blocks = dominators.order
        self.loops = loops
        self.counting = self._find_counting()  # left as it is, for the analyses of loops and of addresses
        self._intervals: dict[Value, Interval] = {}
        self._exact: set[Instr] = set()
        ranges = Ranges(function, dominators, loops)
        for argument in filter(is_integer, function.arguments):
            self._intervals[argument] = ranges.of(argument, function.entry)
        for instr in filter(is_integer, function.instructions()):
            self._intervals[instr] = ranges.of(instr, instr)
            if ranges.is_exact(instr):
                self._exact.add(instr)

    def of(self, value: Value) -> Interval:
        if isinstance(value, ConstInt):
            return value.signed, value.signed
        return self._intervals.get(value) or full(value.type.bits)

    def fits(self, value: Value, bits: int, signed: bool = True) -> bool:
        return contains(limits(bits, signed), self.of(value))

    def is_exact(self, instr: Instr) -> bool:
        """Whether its result is the mathematical one."""
        return instr in self._exact

    def bits_for(self, *values: Value, signed: bool = False) -> int:
        """The narrowest machine width that holds them all: unsigned too, if none is negative, unless `signed`."""
        intervals = [self.of(value) for value in values]
        low, high = min(low for low, _ in intervals), max(high for _, high in intervals)
        return machine_bits(signed_width(low, high) if signed or low < 0 else high.bit_length())

    def learn(self, instr: Instr, interval: Interval | None = None) -> Instr:
        """Records the bounds of a new instruction: those given, or else those that its operands imply."""
        implied, exact = result_interval(instr, [self.of(operand) for operand in instr.operands])
        self._intervals[instr] = interval or implied
        if exact:
            self._exact.add(instr)
        return instr

    def _find_counting(self) -> set[Value]:
        """Counters, what is computed from them and the arguments alone, and the sums that make up subscripts."""
        counting: set[Value] = set()
        for loop in self.loops.all:
            for phi, induction in inductions(loop).items():
                if induction.never_wraps:
                    counting.update((phi, induction.update))
        subscripts: list[Value] = []
        for block in self.blocks:
            for instr in block.body:
                if instr.op in _ADDRESSING:
                    subscripts += instr.operands
                elif instr.op in _COUNTING and all(
                    operand in counting or isinstance(operand, Argument | ConstInt) for operand in instr.operands
                ):
                    counting.add(instr)
        seen: set[Value] = set()
        while subscripts:
            value = subscripts.pop()
            if isinstance(value, Instr) and value.op in _AFFINE and value not in seen:
                seen.add(value)
                subscripts += value.operands
        return counting | seen


def is_integer(value: Value) -> bool:
    return isinstance(value.type, IntType) and value.type.bits > 1
