"""Which `prange` loops of a nest make up one grid of invocations."""

from __future__ import annotations

from collections.abc import Container

from lanewise.analysis.alias import address_of, underlying_objects
from lanewise.analysis.inductions import ExitTest, exit_test
from lanewise.analysis.loops import Loop, Loops
from lanewise.gpu.atomics import can_be_atomic
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Instr, Location
from lanewise.ir.types import PTR, FloatType
from lanewise.ir.values import Value
from lanewise.parallel.carried import Carried
from lanewise.parallel.conflicts import Doubt
from lanewise.parallel.obstacles import Serial
from lanewise.parallel.plan import Plan
from lanewise.parallel.updates import Update
from lanewise.transforms.edges import move


class Sequential(Carried):
    """Each iteration needs the last one's value, so the loop is a single piece."""

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        return outputs[0]


class Axis(Plan):
    """A loop whose iterations must run in order still runs on the GPU, in one invocation."""

    def __init__(self, loop: Loop, origin: Location, loops: Loops, dominators: Dominators) -> None:
        self._obstacle = ""
        self.atomic: list[Update] = []
        super().__init__(loop, origin, loops, dominators)
        if self._obstacle:
            self.in_order, self.carried = self._obstacle, [Sequential(each.phi, []) for each in self.carried]
            self.rounded = []

    def _can_allay(self, doubt: Doubt) -> bool:
        is_possible = can_be_atomic(doubt)
        self.atomic += [update for update in doubt.updates if is_possible and update.operation]
        return is_possible

    def _classify(self, phi: Instr) -> Carried:
        try:
            return super()._classify(phi)
        except Serial as reason:
            if phi.type is PTR:
                raise
            self._obstacle = str(reason)
            return Sequential(phi, [])


class Grid:
    """`axes` holds the outermost loop, and the `prange` loops in it whose iterations each get an invocation too."""

    def __init__(
        self, outermost: Axis, origins: Container[Location], loops: Loops, dominators: Dominators, overlapping: bool
    ) -> None:
        self.axes, self.origins = [outermost], origins
        self._dominators, self._overlapping = dominators, overlapping
        # The phis through which the loop's variables are handed from one iteration to the next, in the last axis.
        self._threaded = [carried.phi for carried in outermost.carried]
        self.counters = {outermost: outermost.inductions}
        while not outermost.in_order and len(children := self.axes[-1].loop.children) == 1:
            origin = children[0].header.origin
            if origin is None or origin not in origins:
                break
            try:
                inner = Axis(children[0], origin, loops, dominators)
            except Serial:
                break
            if inner.in_order or not self._adopt(inner):
                break

    def _adopt(self, inner: Axis) -> bool:
        outer, header = self.axes[-1], inner.loop.header
        threaded = [
            phi
            for phi in header.phis
            if any(phi.incoming(inner.preheader) is up and up.incoming(outer.latch) is phi for up in self._threaded)
        ]
        counters = [induction for induction in inner.inductions if induction.phi not in threaded]
        if len(threaded) != len(self._threaded) or len(threaded) + len(counters) != len(header.phis):
            return False
        made = [instr for instr in inner.loop.instructions() if instr not in threaded]
        if any(user.block not in inner.blocks for instr in made for user in instr.users):
            return False
        if any(map(self.axes[0].loop.defines, _extent(inner.test))) or not self._can_repeat_around(inner):
            return False
        self.axes.append(inner)
        self.counters[inner], self._threaded = counters, threaded
        return True

    def _can_repeat_around(self, inner: Axis) -> bool:
        """Every invocation runs the outer loop's own code, ahead of its one inner iteration and after it."""
        stores = [instr for instr in self.axes[0].loop.instructions() if instr.writes]
        written = [target for store in stores for target in underlying_objects(address_of(store) or store)]
        for block in self.axes[-1].blocks:
            is_ahead = self._dominators.dominates(block, inner.preheader)
            for instr in block.body if block not in inner.blocks else ():
                if instr.writes or ((instr.reads or instr.op.checks) and not is_ahead):
                    return False
                if instr.reads and (self._overlapping or _may_read(instr, written)):
                    return False
        return True


def hoist_for_host(loop: Loop, origins: Container[Location]) -> None:
    """Moves ahead of a loop what is the same in all its iterations, and is better done by the serial code.

    That is the extents of the `prange` loops in it, which size the grid, and all work on floats: a kernel on float32
    arrays then needs no float64 on the GPU just because Python's own numbers have that type.
    """
    assert loop.preheader is not None
    invariant: dict[Instr, None] = {}
    for instr in loop.instructions():
        is_safe = instr.op.pure and not instr.op.may_trap
        if is_safe and all(value in invariant or not loop.defines(value) for value in instr.operands):
            invariant[instr] = None
    wanted: set[Value] = {instr for instr in invariant if any(isinstance(v.type, FloatType) for v in instr.operands)}
    nested = list(loop.children)
    for inner in nested:  # the list grows
        nested += inner.children
        if inner.header.origin in origins and (test := exit_test(inner)):
            wanted.update(_extent(test))
    for instr in reversed(invariant):
        if instr in wanted:
            wanted.update(instr.operands)
    for instr in invariant:
        if instr in wanted:
            move(instr, loop.preheader)


def _extent(test: ExitTest) -> tuple[Value, ...]:
    return test.induction.start, test.induction.step, test.bound


def _may_read(instr: Instr, arrays: list[Value]) -> bool:
    return instr.op is not ops.LOAD or any(source in arrays for source in underlying_objects(instr.operands[0]))
