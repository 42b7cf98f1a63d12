"""The recipe for phis that remember one trip: the best so far (argmin, max), or the last that matched."""

from __future__ import annotations

from lanewise.analysis.polynomial import Polynomial
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.types import I32, I64, FloatType, Type, integer
from lanewise.ir.values import Value, const_float, const_int, zero
from lanewise.targets import costs
from lanewise.vectorizer.invariants import resized
from lanewise.vectorizer.lanes import Lanes, Parts, Width
from lanewise.vectorizer.recipes.base import Recurrence
from lanewise.vectorizer.recipes.combiners import Combiner
from lanewise.vectorizer.stretch import MOST_LANES

LONGEST_STRETCH = 1 << 30  # so that 32 bits can number a trip


class Selection(Recurrence):
    """Each lane keeps its own winner and the chunk that it came from, so that ties go as in the source.

    `key` is the phi that holds the best value so far, with the candidate and how it must compare to win; without one,
    every trip on which `guard` holds wins. Each of `kept` is a phi and the value that it takes from a winning trip.
    Each of `strided` does the same, but its value can be worked out afterwards from the trip's number.
    """

    manner = "chosen across lanes"

    def __init__(
        self,
        key: tuple[Step, Value, str] | None,
        guard: Value,
        kept: dict[Step, Value],
        strided: dict[Step, Polynomial],
        may_rescan: bool,
    ) -> None:
        self.kept = ({key[0]: key[1]} if key else {}) | kept
        super().__init__([*self.kept, *strided], [guard, *self.kept.values()])
        self.predicate = key[2] if key else ""
        self.guard = guard
        self.strided = strided
        # Equal floats differ only as the two zeros do, so a plain minimum or maximum can do without trip numbers.
        is_plain = key is not None and len(self.phis) == 1
        self.numbers_trips = not (is_plain and (may_rescan or not isinstance(self.phis[0].type, FloatType)))
        self.number = I64 if key and key[0].type.bits == 64 else I32

    def _held(self) -> list[Type]:
        return [phi.type for phi in self.kept] + ([self.number] if self.numbers_trips else [])

    def registers(self, width: Width) -> int:
        return width.parts * sum(width.target.registers_for(type, width.lanes) for type in self._held())

    def cost(self, width: Width) -> float:
        if not self.numbers_trips:
            return self.registers(width) * 0.5
        return self.registers(width) * 0.7 + costs.SHUFFLE

    def latency(self, width: Width) -> float:
        return 5.0 if self.predicate and self.numbers_trips else 2.0

    def finishing_cost(self, width: Width) -> float:
        return 2.0 * self.registers(width) + 3.0 * width.lanes.bit_length() * len(self._held())

    def begin(self, lanes: Lanes, starts: list[Value]) -> list[Value]:
        never = [const_int(self.number, -MOST_LANES)] if self.numbers_trips else []
        return [lanes.splat(start) for start in starts[: len(self.kept)] + never for _ in lanes.parts]

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        offered = [lanes.vectors(value) for value in self.kept.values()]
        wins = lanes.active(self.guard)
        if self.predicate:
            compare = lanes.builder.fcmp if isinstance(self.phis[0].type, FloatType) else lanes.builder.icmp
            wins = lanes.both(wins, [compare(self.predicate, *pair) for pair in zip(offered[0], carried, strict=False)])
        if self.numbers_trips:
            chunk = lanes.apply(ops.SUB, lanes.counters[lanes.nest.stretch.trip], lanes.first_trip)
            offered.append([lanes.splat(resized(lanes.builder, chunk, self.number))] * len(lanes.parts))
        flat = [value for parts in offered for value in parts]
        if wins is None:
            return flat
        return [lanes.select(*row) for row in zip(wins * len(offered), flat, carried, strict=True)]

    def finish(self, lanes: Lanes, carried: list[Value], starts: list[Value]) -> list[Value]:
        builder, count = lanes.builder, len(lanes.parts)
        held = [carried[at : at + count] for at in range(0, len(carried), count)]
        is_best: Parts | None = None
        if self.predicate:
            is_float = isinstance(self.phis[0].type, FloatType)
            strict = ("o" if is_float else self.predicate[0]) + self.predicate[1] + "t"
            best = Combiner(ops.SELECT, predicate=strict).reduce(builder, held[0])
            if not self.numbers_trips:
                if is_float:
                    self._rescan_if_both_zeros(lanes, best, held[0])
                return [best]
            compare, equal = (builder.fcmp, "oeq") if is_float else (builder.icmp, "eq")
            is_best = [compare(equal, part, lanes.splat(best)) for part in held[0]]
        trips = [lanes.apply(ops.ADD, chunks, lanes.ramp(self.number, part)) for part, chunks in enumerate(held[-1])]
        none = const_int(lanes.type(self.number), -1)
        entrants = [lanes.select(*pair, none) for pair in zip(is_best, trips, strict=True)] if is_best else trips
        winner = Combiner(ops.UMIN if self.predicate.endswith("t") else ops.SMAX).reduce(builder, entrants)
        is_winner: Parts = [builder.icmp("eq", part, lanes.splat(winner)) for part in trips]
        values = [_only(lanes, is_winner, parts) for parts in held[:-1]]
        trip = {lanes.nest.stretch.trip: lanes.apply(ops.ADD, lanes.first_trip, resized(builder, winner, I64))}
        values += [lanes.evaluate(polynomial, phi.type, trip) for phi, polynomial in self.strided.items()]
        has_winner = builder.icmp("sge", winner, zero(self.number))
        return [lanes.select(has_winner, *pair) for pair in zip(values, starts, strict=True)]

    def _rescan_if_both_zeros(self, lanes: Lanes, best: Value, parts: Parts) -> None:
        """Then the order of the trips decides the sign, and only the original loop knows that."""
        builder, bits = lanes.builder, integer(best.type.bits)
        other_zero = lanes.splat(builder.cast(ops.BITCAST, builder.apply(ops.FNEG, best), bits))
        found = [builder.icmp("eq", builder.cast(ops.BITCAST, part, lanes.type(bits)), other_zero) for part in parts]
        is_ambiguous = lanes.apply(ops.AND, builder.fcmp("oeq", best, const_float(best.type, 0.0)), lanes.any(found))
        lanes.rescan = lanes.apply(ops.OR, lanes.rescan, is_ambiguous)


def _only(lanes: Lanes, masks: Parts, parts: Parts) -> Value:
    """The value in the one lane that is on."""
    builder, type = lanes.builder, parts[0].type.scalar
    bits = lanes.type(integer(type.bits))
    patterns = parts if parts[0].type is bits else [builder.cast(ops.BITCAST, part, bits) for part in parts]
    alone = Combiner(ops.OR).reduce(
        builder, [lanes.select(*row, zero(bits)) for row in zip(masks, patterns, strict=True)]
    )
    return alone if alone.type is type else builder.cast(ops.BITCAST, alone, type)
