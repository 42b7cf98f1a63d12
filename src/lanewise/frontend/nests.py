"""Counted loops, and nests of them that visit each element of a shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.integers import ZERO
from lanewise.frontend.scalars import Scalar
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.builder import i64
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I64
from lanewise.numeric.kinds import INT


class Counter:
    """A loop's index, with a constant step that can't overflow."""

    __slots__ = ("_phi", "index", "start", "step", "stop")

    _phi: Instr
    index: Scalar  # with the bounds that it has in the body

    def __init__(self, start: Scalar, stop: Scalar, step: int) -> None:
        self.start = start
        self.stop = stop
        self.step = step

    def open(self, e: Emitter) -> ir.Value:
        """Make the index, in the loop's header, and give the test that it is in range."""
        self._phi = e.phi(I64)
        upward = self.step > 0
        low, high = (self.start.low, self.stop.high - 1) if upward else (self.stop.low + 1, self.start.high)
        if low > high:
            return ir.FALSE
        self.index = Scalar(INT, self._phi, low, high)
        return e.icmp("slt" if upward else "sgt", self._phi, self.stop.ir)

    def arrive(self, e: Emitter, first: bool) -> None:
        """Give the index its value on the edge from the present block to the header."""
        value = self.start.ir if first else e.apply(ops.ADD, self._phi, i64(self.step), flags=NSW)
        self._phi.add_incoming(value, e.block)


def for_each(e: Emitter, shape: Sequence[Scalar], body: Callable[[list[Scalar]], None]) -> None:
    """Emit `body` for each index of the shape, with the last axis innermost. Nothing is carried between trips."""
    if not shape:
        body([])
        return
    if shape[0].high <= 0:
        return
    counter = Counter(ZERO, shape[0], 1)
    entry, header, inside, end = e.block, e.new_block("each"), e.new_block("body"), e.new_block("exit")
    e.move_to(header)
    e.branch(counter.open(e), inside, end)
    e.move_to(entry)
    counter.arrive(e, first=True)
    e.jump(header)
    e.move_to(inside)
    try:
        for_each(e, shape[1:], lambda inner: body([counter.index, *inner]))
        counter.arrive(e, first=False)
        e.jump(header)
    except Diverged:
        pass
    e.move_to(end)
