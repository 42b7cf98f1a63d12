"""Decides whether a `prange` loop can be cut into pieces."""

from __future__ import annotations

from lanewise.analysis.inductions import ExitTest, exit_test, inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.ranges import Ranges
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Instr, Location
from lanewise.ir.types import IntType
from lanewise.ir.values import Value
from lanewise.parallel.accumulators import accumulator
from lanewise.parallel.carried import Carried, Reduction, classify
from lanewise.parallel.conflicts import Conflicts, Doubt
from lanewise.parallel.obstacles import Serial, dependence
from lanewise.transforms.edges import move


class Plan:
    """Raises CompileError or Serial for a loop that can't be cut. The loop must be in simple form."""

    def __init__(self, loop: Loop, origin: Location, loops: Loops, dominators: Dominators) -> None:
        assert loop.preheader is not None
        self.loop, self.origin = loop, origin
        self.preheader, self.latch = loop.preheader, loop.latches[0]
        self._ranges = Ranges(loop.header.function, dominators, loops)
        self.test = _counting_test(loop)
        self.blocks = self._with_raising_paths()
        self._sink_results()
        self.inductions = [each for phi, each in inductions(loop).items() if isinstance(phi.type, IntType)]
        counted = {induction.phi for induction in self.inductions}
        self.carried = [self._classify(phi) for phi in loop.header.phis if phi not in counted]
        self.rounded = [each for each in self.carried if isinstance(each, Reduction) and each.rounds]

        doubts = Conflicts(loop, loops, dominators, self.test.induction, self._most_trips()).doubts(origin)
        # Why the pieces must run one after another, if they must.
        self.in_order = next(iter([doubt.reason for doubt in doubts if not self._can_allay(doubt)]), "")

    @property
    def counts_up(self) -> bool:
        return self.test.predicate[1] == "l" or (self.test.predicate == "ne" and self.test.induction.constant_step == 1)

    def range_at_start(self, value: Value) -> tuple[int, int]:
        return self._ranges.of(value, self.preheader.terminator)

    def _classify(self, phi: Instr) -> Carried:
        found = accumulator(phi, self.preheader, self.latch, self.blocks, self._ranges)
        return found or classify(phi, self.latch, self.blocks, self.origin)

    def _sink_results(self) -> None:
        """The header may work out a result from a variable, as when `s = 0; s += int32s[i]` widens it again."""
        exit = self.test.exit
        for instr in self.loop.header.body[::-1] if len(exit.predecessors) == 1 else ():
            if instr.op.pure and not any(user.block in self.blocks or user in exit.phis for user in instr.users):
                move(instr, exit, exit.instructions[len(exit.phis)])

    def _can_allay(self, doubt: Doubt) -> bool:
        return False

    def _most_trips(self) -> int:
        counter = self.test.induction
        ends = [*self.range_at_start(counter.start), *self.range_at_start(self.test.bound)]
        return -((min(ends) - max(ends)) // abs(counter.constant_step or 1)) + self.test.predicate.endswith("e")

    def _with_raising_paths(self) -> dict[Block, None]:
        """The loop's blocks, and those that it leaves to in order to raise."""
        blocks = dict(self.loop.blocks)
        for source, target in self.loop.exits():
            pending = [] if source is self.loop.header else [target]
            while pending:
                block = pending.pop()
                if block is self.test.exit or block.terminator.op is ops.RET:
                    cause = (
                        "a prange loop can't be left by break or return, since later iterations may already have run"
                    )
                    raise dependence(cause, source.terminator.loc or self.origin, "set a flag, or use range")
                if block not in blocks:
                    blocks[block] = None
                    pending += block.successors
        return blocks


def _counting_test(loop: Loop) -> ExitTest:
    test = exit_test(loop)
    if test is None or test.tested is not test.induction.phi or any(instr.writes for instr in loop.header.body):
        raise Serial("its number of iterations isn't known when it starts")
    if test.predicate == "eq" or (test.predicate == "ne" and test.induction.constant_step not in (1, -1)):
        raise Serial("its number of iterations isn't known when it starts")
    return test
