"""Variables that an instrumented function keeps in registers, and adds to a buffer of ours as it returns."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import I64, PTR
from lanewise.ir.values import Constant, ConstFloat, ConstInt, Value
from lanewise.transforms.mem2reg import promote_slots

_WORD = 8

# From a word of the buffer and a variable's final value, the word's new value.
Merge = Callable[[Builder, Value, Value], Value]
Words = Sequence[int]


class Tally:
    def __init__(self, slot: Instr, start: Constant) -> None:
        self._slot = slot
        self._type = start.type
        self.word = -1  # in the buffer, if it is reported

    def get(self, builder: Builder) -> Value:
        return builder.load(self._type, self._slot, 1)

    def set(self, builder: Builder, value: Value) -> None:
        builder.store(value, self._slot, 1)

    def update(self, builder: Builder, op: ops.Op, operand: Value) -> None:
        self.set(builder, builder.apply(op, self.get(builder), operand))


class Tallies:
    """Those of a module. The buffer is at a fixed address, so this must outlive the code."""

    def __init__(self) -> None:
        self._reported: dict[Function, list[tuple[Tally, Constant, Merge]]] = {}
        self._blank = array("q")
        self._buffer = array("q")

    def variable(self, function: Function, start: Constant) -> Tally:
        builder = at_start(function.entry)
        tally = Tally(builder.alloca(start.type, 1), start)
        tally.set(builder, start)
        self._reported.setdefault(function, [])
        return tally

    def reported(self, function: Function, start: Constant, blank: Constant, merge: Merge) -> Tally:
        """A variable with a word in the buffer, which holds the i64 or the double `blank` before a run."""
        tally = self.variable(function, start)
        tally.word = len(self._blank)
        self._blank.append(_bits_of(blank))
        self._reported[function].append((tally, blank, merge))
        return tally

    def counter(self, function: Function) -> Tally:
        return self.reported(function, i64(0), i64(0), lambda builder, *both: builder.apply(ops.ADD, *both))

    def finish(self) -> None:
        self._buffer = self._blank[:]
        start, _ = self._buffer.buffer_info()
        for function, reported in self._reported.items():
            for block in [block for block in function.blocks if block.terminator.op is ops.RET]:
                builder = Builder.ahead_of(block.terminator)
                for tally, blank, merge in reported:
                    address = builder.cast(ops.INTTOPTR, i64(start + _WORD * tally.word), PTR)
                    merged = merge(builder, builder.load(blank.type, address, _WORD), tally.get(builder))
                    builder.store(merged, address, _WORD)
            promote_slots(function)
        self._reported.clear()

    def take(self) -> Words | None:
        """What the calls since the last time have left in the buffer; None if none of them has returned."""
        if self._buffer == self._blank:
            return None
        words, self._buffer[:] = self._buffer[:], self._blank
        return words


def real(word: int) -> float:
    """The double whose bits are in a word."""
    return float(struct.unpack("<d", struct.pack("<q", word))[0])


def at_start(block: Block) -> Builder:
    return Builder.ahead_of((block.body or [block.terminator])[0])


def widened(builder: Builder, flag: Value) -> Value:
    return builder.cast(ops.ZEXT, flag, I64)


def _bits_of(blank: Constant) -> int:
    if isinstance(blank, ConstInt):
        return blank.signed
    assert isinstance(blank, ConstFloat)
    return int.from_bytes(struct.pack("<d", blank.value), "little", signed=True)
