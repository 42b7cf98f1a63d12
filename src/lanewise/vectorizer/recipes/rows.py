"""The recipe for an inner loop in which each lane walks along a row of its own, as in a sum for each row.

It takes four trips at a time. Each row's four elements are then one load or store, and shuffles turn them into lanes.
"""

from __future__ import annotations

from lanewise.ir.types import I64, PointerType, vector
from lanewise.ir.values import Value
from lanewise.targets import costs
from lanewise.vectorizer.lanes import Lanes, Parts, Width, weights_for
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.control import Exit, NestedLoop
from lanewise.vectorizer.recipes.interleaved import concatenated
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Scattered
from lanewise.vectorizer.stretch import MOST_TRIPS

_TILE = 4
_LARGEST_BODY = 48  # recipes times parts, each of which is emitted five times


class AlongRows(NestedLoop):
    def __init__(self, plain: NestedLoop, rows: list[Scattered]) -> None:
        super().__init__(plain.loop, plain.body, plain.counter, False, plain.trips, plain.latency)
        self._rows = rows

    @property
    def rows(self) -> list[Scattered]:
        """Those that have not since been regrouped."""
        return [row for row in self._rows if row in self.body]

    @property
    def note(self) -> str:
        return super().note + ", along transposed rows" * bool(self.rows)

    def _suits(self, width: Width) -> bool:
        is_small = len(self.body) * width.parts <= _LARGEST_BODY
        return bool(self.rows) and width.lanes >= _TILE and not width.is_masked and is_small

    def cost(self, width: Width) -> float:
        plain = super().cost(width)
        if not self._suits(width):
            return plain
        trip = sum(each.cost(width) for each in self.body if each not in self.rows and not isinstance(each, Exit))
        for row in self.rows:
            shuffles = 2 * width.parts * width.target.registers_for(row.access.type, width.lanes)
            trip += shuffles * costs.SHUFFLE + row.cost(width) / _TILE * 0.6
        left_over = min((_TILE - 1) / 2 / self.trips, 1.0)
        return left_over * plain + (1 - left_over) * self.trips * max(trip, self.latency)

    def head_start(self, lanes: Lanes, state: list[Value]) -> list[Value]:
        highest = self._rows[0].access.scope.bounds[self.counter][1]
        if not self._suits(lanes.width) or highest is None:
            return state
        builder, last = lanes.builder, lanes.evaluate(highest - (_TILE - 1), I64)
        with lanes.scope():
            before, header = builder.block, builder.new_block("vector.tiles")
            body, after = builder.new_block("vector.tile"), builder.new_block("vector.tiled")
            builder.jump(header)
            builder.move_to(header)
            phis = lanes.phis(state, before)
            builder.branch(
                builder.icmp("sle", phis[0], last), body, after, weights_for(1 - _TILE / (_TILE + self.trips))
            )
            builder.move_to(body)
            for phi, value in zip(phis, self._tile(lanes, [*phis]), strict=True):
                phi.add_incoming(value, builder.block)
            builder.jump(header)
        builder.move_to(after)
        return [*phis]

    def _tile(self, lanes: Lanes, state: list[Value]) -> list[Value]:
        self.enter_trip(lanes, state)
        addresses = {row: _addresses(lanes, row) for row in self.rows}
        columns = {row: [] if row.access.is_store else _load(lanes, row, addresses[row]) for row in self.rows}
        for trip in range(_TILE):
            with lanes.scope():
                self.enter_trip(lanes, state)
                for recipe in self.body:
                    if not isinstance(recipe, Scattered) or recipe not in columns:
                        if not isinstance(recipe, Exit):
                            recipe.emit(lanes)
                    elif recipe.access.is_store:
                        columns[recipe].append(lanes.vectors(recipe.step.operands[0]))
                    else:
                        lanes.wide[recipe.step] = columns[recipe][trip]
                state = self.leave_trip(lanes, state)
        for row in self.rows:
            if row.access.is_store:
                _store(lanes, row, addresses[row], columns[row])
        return state


def _addresses(lanes: Lanes, row: Scattered) -> list[list[Value]]:
    return [[row.address_on(lanes, part * lanes.count + lane) for lane in range(lanes.count)] for part in lanes.parts]


def _load(lanes: Lanes, row: Scattered, addresses: list[list[Value]]) -> list[Parts]:
    """Gives the value on each trip of the tile."""
    lanes.builder.loc, type = row.step.source.loc, vector(row.access.type, _TILE)
    parts = []
    for starts in addresses:
        pieces = [lanes.builder.load(type, start, row.step.attr) for start in starts]
        parts.append(_transposed(lanes, [concatenated(lanes, pieces[first::_TILE]) for first in range(_TILE)]))
    return [list(column) for column in zip(*parts, strict=True)]


def _store(lanes: Lanes, row: Scattered, addresses: list[list[Value]], columns: list[Parts]) -> None:
    lanes.builder.loc = row.step.source.loc
    for part, starts in enumerate(addresses):
        rows = _transposed(lanes, [column[part] for column in columns])
        for lane, start in enumerate(starts):
            first = lane - lane % _TILE
            piece = lanes.builder.shuffle(rows[lane % _TILE], None, range(first, first + _TILE))
            lanes.builder.store(piece, start, row.step.attr)


def _transposed(lanes: Lanes, vectors: list[Value]) -> list[Value]:
    """Transposes each 4 by 4 block of four vectors."""

    def mixed(pair: list[Value], pattern: tuple[int, ...]) -> Value:
        within = [at % _TILE + at // _TILE * lanes.count for at in pattern]
        order = [block + at for block in range(0, lanes.count, _TILE) for at in within]
        return lanes.builder.shuffle(pair[0], pair[1], order)

    halves = vectors[:2], vectors[2:]
    evens, odds = ([mixed(half, pattern) for half in halves] for pattern in ((0, 4, 2, 6), (1, 5, 3, 7)))
    return [mixed(pair, pattern) for pattern in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in (evens, odds)]


def with_tiles(nest: Nest, recipe: NestedLoop) -> NestedLoop:
    """The same loop as an AlongRows, if it is a counted, innermost one in which lanes walk along rows."""
    if any(isinstance(each, NestedLoop) for each in recipe.body) or not recipe.is_counted:
        return recipe
    accesses = [each for each in recipe.body if isinstance(each, MemoryRecipe)]
    rows = [each for each in accesses if isinstance(each, Scattered) and _walks_a_row(nest, recipe, each, accesses)]
    return AlongRows(recipe, rows) if rows else recipe


def _walks_a_row(nest: Nest, loop: NestedLoop, row: Scattered, others: list[MemoryRecipe]) -> bool:
    access = row.access
    highest = access.scope.bounds[loop.counter][1]
    return (
        access.place is not None
        and access.place.split(loop.counter)[1].constant == access.size
        and nest.stretch.lowest(access.place, access.scope.bounds) is not None
        and highest is not None
        and nest.stretch.is_invariant(highest)
        and (access.is_store or access.is_safe)
        and not (row.is_masked() or row.is_divergent or isinstance(access.type, PointerType))
        and not any(
            other is not row
            and (access.is_store or other.access.is_store)
            and nest.facts.may_overlap(row.step, other.step)
            for other in others
        )
        # The bound of a loop that makes no trip may lie so far below zero that it wraps.
        and nest.stretch.require([highest + MOST_TRIPS], access.scope)
    )
