"""The recipe for a cycle of dependences: its steps run one trip after another, between vector code."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.values import TRUE, Value
from lanewise.targets import costs
from lanewise.vectorizer.invariants import emit_like
from lanewise.vectorizer.lanes import Lanes, Width
from lanewise.vectorizer.recipes.base import IMPOSSIBLE, Recurrence, StepRecipe
from lanewise.vectorizer.recipes.memory import MemoryRecipe


def longest_cycle(phis: Sequence[Step], steps: Sequence[Step]) -> float:
    """The cycles that a trip waits for those before it, by way of one phi or two. `steps` are in program order."""
    delays: dict[tuple[Step, Step], float] = {}
    for phi in phis:
        ready: dict[Value, float] = {phi: 0.0}
        for step in steps:
            if times := [ready[operand] for operand in step.operands if operand in ready]:
                ready[step] = max(times) + costs.latency(step.op)
        delays |= {(phi, fed): ready[fed.operands[1]] for fed in phis if fed.operands[1] in ready}
    return max(((delay + delays[b, a]) / 2 for (a, b), delay in delays.items() if (b, a) in delays), default=0.0)


class Serial(Recurrence):
    manner = "in order, lane by lane"

    def __init__(self, phis: list[Step], members: list[StepRecipe], cause: str) -> None:
        inside = [*phis, *(member.step for member in members)]
        used = [*(phi.operands[1] for phi in phis), *(value for member in members for value in member.inputs)]
        super().__init__(phis, [value for value in dict.fromkeys(used) if value not in inside], inside)
        self.members = members
        self.cause = cause  # what keeps these steps in order, for the user
        self.varying_inputs = 0

    @property
    def _touches_memory(self) -> bool:
        return any(isinstance(member, MemoryRecipe) for member in self.members)

    def cost(self, width: Width) -> float:
        if width.is_masked and self._touches_memory:
            return IMPOSSIBLE
        steps = [member.step for member in self.members]
        work = sum(costs.scalar_cost(step.op, step.type, step.operands) for step in steps)
        branches = sum(2 * costs.BRANCH for step in steps if len(step.inputs) > len(step.operands))
        moves = (self.varying_inputs + len(self.outputs)) * costs.LANE_MOVE * (width.lanes > 1)
        return width.trips * (work + branches + moves)

    def latency(self, width: Width) -> float:
        cycle = longest_cycle(self.phis, [member.step for member in self.members])
        return width.trips * (cycle + costs.latency(ops.FCMP) * width.is_masked)

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        if self._touches_memory:
            lanes.bail_if_failed()
        trips = []
        for trip in range(lanes.width.trips):
            values: dict[Value, Value] = dict(zip(self.phis, carried, strict=True))
            for member in self.members:
                values[member.step] = self._emit(lanes, member, trip, values)
            following = [self._read(lanes, phi.operands[1], trip, values) for phi in self.phis]
            is_on = lanes.extract(lanes.tail[0], trip) if lanes.tail and trip else TRUE
            carried = [lanes.select(is_on, *pair) for pair in zip(following, carried, strict=True)]
            trips.append(values)
        for step in self.outputs:
            lanes.define_by_lane(step, [values[step] for values in trips])
        return carried

    def _read(self, lanes: Lanes, value: Value, trip: int, values: dict[Value, Value]) -> Value:
        if value not in values:
            values[value] = lanes.lane(value, trip)
        return values[value]

    def _emit(self, lanes: Lanes, member: StepRecipe, trip: int, values: dict[Value, Value]) -> Value:
        step = member.step
        if not isinstance(member, MemoryRecipe):
            operands = [self._read(lanes, operand, trip, values) for operand in step.operands]
            return emit_like(lanes.builder, step, step.type, operands)
        is_strided = member.access.place is not None
        address = member.address_on(lanes, trip) if is_strided else self._read(lanes, step.operands[-1], trip, values)
        stored = self._read(lanes, step.operands[0], trip, values) if step.op is ops.STORE else None
        return member.one_lane(lanes, address, stored, self._read(lanes, step.guard, trip, values))
