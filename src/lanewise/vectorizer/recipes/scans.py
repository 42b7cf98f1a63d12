"""Recipes for phis whose value on each trip the loop itself reads."""

from __future__ import annotations

from functools import partial

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.values import FALSE, Value, zero
from lanewise.targets import costs
from lanewise.vectorizer.lanes import Lanes, Width
from lanewise.vectorizer.recipes.base import Recurrence
from lanewise.vectorizer.recipes.combiners import Combiner
from lanewise.vectorizer.recipes.memory import last_active
from lanewise.vectorizer.recipes.reductions import contributions


def _shifted(lanes: Lanes, filler: Value, value: Value, distance: int) -> Value:
    """Each lane takes the value of the one `distance` before it; the first ones take the last of `filler`."""
    if lanes.count == 1:
        return filler
    return lanes.builder.shuffle(filler, value, range(lanes.count - distance, 2 * lanes.count - distance))


def _running(lanes: Lanes, combiner: Combiner, terms: Value) -> Value:
    """Each lane combined with all before it, in a logarithmic number of steps."""
    distance = 1
    while distance < lanes.count:
        terms = combiner.combine(lanes.builder, _shifted(lanes, combiner.identity(terms.type), terms, distance), terms)
        distance *= 2
    return terms


def _scanning_cost(width: Width, value: Value) -> float:
    registers = width.parts * width.target.registers_for(value.type, width.lanes)
    return registers * (width.lanes.bit_length() + 1) * (costs.SHUFFLE + costs.VECTOR) * 0.75


class Previous(Recurrence):
    """A first-order recurrence: the phi is what a step was one trip before, and that step doesn't depend on it."""

    manner = "passed from lane to lane"

    def __init__(self, phi: Step) -> None:
        super().__init__([phi], [phi.operands[1]], [phi])

    def cost(self, width: Width) -> float:
        return width.parts * width.target.registers_for(self.phis[0].type, width.lanes) * costs.SHUFFLE

    def begin(self, lanes: Lanes, starts: list[Value]) -> list[Value]:
        return [lanes.splat(starts[0])]

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        parts = lanes.vectors(self.inputs[0])
        lanes.wide[self.phis[0]] = [_shifted(lanes, *pair, 1) for pair in zip([*carried, *parts], parts, strict=False)]
        return [lanes.splat(last_active(lanes, parts[0], lanes.tail[0])) if lanes.tail else parts[-1]]

    def finish(self, lanes: Lanes, carried: list[Value], starts: list[Value]) -> list[Value]:
        return [lanes.extract(carried[0], lanes.count - 1)]


class Scan(Previous):
    """A running sum, minimum or the like. It gives the phi, and `total`, which has the trip's own contribution too."""

    manner = "as a scan"

    def __init__(self, phi: Step, combiner: Combiner, contribution: Value, total: Step) -> None:
        Recurrence.__init__(self, [phi], [contribution], [phi, total])
        self.combiner = combiner
        self.rounds_differently = combiner.rounds
        self.waits_for = 0  # so many other scans: together they make a longer chain than a core can overlap

    def cost(self, width: Width) -> float:
        return _scanning_cost(width, self.phis[0]) * (1 + 2 * self.waits_for)

    def latency(self, width: Width) -> float:
        return width.parts * costs.latency(self.combiner.op)

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        phi, total = self.outputs
        (before,), builder = carried, lanes.builder
        lanes.wide[phi], lanes.wide[total] = [], []
        for terms in contributions(lanes, self.inputs[0], self.combiner.identity(phi.type)):
            running = _running(lanes, self.combiner, terms)
            lanes.wide[total].append(self.combiner.combine(builder, before, running))
            lanes.wide[phi].append(_shifted(lanes, before, lanes.wide[total][-1], 1))
            whole = running if lanes.count == 1 else builder.shuffle(running, None, [lanes.count - 1] * lanes.count)
            before = self.combiner.combine(builder, before, whole)
        return [before]


class RestartingScan(Previous):
    """A scan that some trips start afresh, as a run length is. Without a combiner, it holds the last value given."""

    manner = "as a scan that restarts"

    def __init__(self, phi: Step, combiner: Combiner | None, contribution: Value, restarts: Value) -> None:
        Recurrence.__init__(self, [phi], [contribution, restarts], [phi])
        self.combiner = combiner

    def cost(self, width: Width) -> float:
        return (1.3 if width.target.unit.has_mask_registers else 2.5) * _scanning_cost(width, self.phis[0])

    def latency(self, width: Width) -> float:
        return 2.0 * width.parts

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        (phi,), (before,), builder = self.phis, carried, lanes.builder
        neutral = self.combiner.identity(phi.type) if self.combiner else zero(phi.type)
        lanes.wide[phi] = []
        rows = zip(*map(partial(contributions, lanes), self.inputs, (neutral, FALSE)), strict=True)
        for terms, restarts in rows:
            distance, restarts = 1, lanes.frozen(restarts)
            while distance < lanes.count:
                filler = lanes.splat_invariant(neutral)
                terms = self._continued(lanes, _shifted(lanes, filler, terms, distance), terms, restarts)
                restarts = lanes.apply(ops.OR, restarts, _shifted(lanes, zero(restarts.type), restarts, distance))
                distance *= 2
            lanes.wide[phi].append(_shifted(lanes, before, self._continued(lanes, before, terms, restarts), 1))
            last = [lanes.count - 1] * lanes.count
            whole = [each if lanes.count == 1 else builder.shuffle(each, None, last) for each in (terms, restarts)]
            before = self._continued(lanes, before, *whole)
        return [before]

    def _continued(self, lanes: Lanes, earlier: Value, terms: Value, restarts: Value) -> Value:
        combined = self.combiner.combine(lanes.builder, earlier, terms) if self.combiner else earlier
        return lanes.select(restarts, terms, combined)


class Count(Recurrence):
    """A cursor, which goes up by the number of lanes in which a condition holds."""

    manner = "counted from masks"

    def __init__(self, phi: Step, condition: Value) -> None:
        super().__init__([phi], [condition], [phi])
        self.is_wanted_by_lane = False  # packed accesses need only its value at the start of each part

    def cost(self, width: Width) -> float:
        counting = width.parts * (width.target.unit.mask_test + costs.SCALAR)
        return counting + (_scanning_cost(width, self.phis[0]) if self.is_wanted_by_lane else 0)

    def latency(self, width: Width) -> float:
        return width.parts

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        (phi,), (cursor,) = self.phis, carried
        lanes.cursors[phi], by_lane = [], []
        for mask in contributions(lanes, self.inputs[0], FALSE):
            lanes.cursors[phi].append(cursor)
            if self.is_wanted_by_lane:
                ones = lanes.builder.cast(ops.ZEXT, mask, lanes.type(phi.type))
                earlier = lanes.apply(ops.SUB, _running(lanes, Combiner(ops.ADD), ones), ones)
                by_lane.append(lanes.apply(ops.ADD, lanes.splat(cursor), earlier))
            cursor = lanes.apply(ops.ADD, cursor, lanes.population(mask, phi.type))
        lanes.wide[phi] = by_lane
        return [cursor]
