"""The cost model's choices: how many lanes and interleaved parts, and what finishes the trips that are left over."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

from lanewise.ir.types import I32, Type
from lanewise.vectorizer.estimates import USUAL_TRIPS, ScalarCost
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.base import IMPOSSIBLE
from lanewise.vectorizer.recipes.control import NestedLoop, every_recipe
from lanewise.vectorizer.stretch import MOST_LANES

STRETCH_COST = 10.0  # of working out the stretch and entering the vector loop
_GAIN = 0.95  # more lanes or parts mean more code and longer tails, so they must bring the cost down to this share
_GAIN_IN_A_ROW = 0.8  # an inner loop is entered often, so its tails weigh more
_MASKED = 0.5  # a masked chunk is half empty, on average
_MOST_REGISTERS = 4  # for one value: with more, those that are live together spill
_LARGEST_BODY = 160  # recipes times parts: past this, compiling takes longer than interleaving is worth


class Stage(NamedTuple):
    width: Width
    fewest: int  # it runs only if so many trips are left


def possible_widths(plan: Plan, lanes: int, parts: int, trips: float) -> list[Width]:
    """`lanes` and `parts` are 0 unless they are forced. `trips` is how many the loop is expected to make."""
    stretch = plan.nest.stretch
    most = min(stretch.widest, MOST_LANES // 2)
    if not lanes:
        most = min(most, stretch.trip.high + 1, MOST_LANES if trips >= USUAL_TRIPS else int(trips))
    widths = [width for width in _candidates(plan, lanes, parts) if 1 < width.trips <= most]
    return sorted(widths, key=lambda width: (width.trips, width.parts))


def best_width(plan: Plan, widths: list[Width]) -> Width | None:
    best, least = None, IMPOSSIBLE
    for width in widths:
        cost = plan.cost(width)
        if cost < least * (_GAIN if width.parts == 1 or not plan.nest.tree.loop.parent else _GAIN_IN_A_ROW):
            best, least = width, cost
    return best


def _candidates(plan: Plan, lanes: int, parts: int) -> Iterator[Width]:
    """From one lane up to a register of the narrowest data, and as many parts as keep the code small."""
    target, recipes = plan.nest.facts.target, list(every_recipe(plan.recipes))
    if lanes:
        yield Width(target, lanes, parts or 1)
        return
    values = [value for recipe in recipes for value in (*recipe.inputs, *recipe.outputs)]
    types = [value.type for value in values if value.type.bits >= 8 and plan.nest.shapes.varies(value)] or [I32]
    narrowest, widest = min(types, key=_bits), max(types, key=_bits)
    overlaps = any(recipe.gains_from_overlap for recipe in recipes)
    # A row's tail takes one masked vector at a time, which costs more than interleaving saves on the rest.
    is_plain_row = plan.nest.tree.loop.parent and target.unit.has_mask_registers and not (overlaps or plan.recurrences)
    for power in range(0 if overlaps or parts else 1, (target.vector_bits // narrowest.bits).bit_length() or 1):
        for count in [parts or 1] if parts or is_plain_row else (1, 2, 4):
            is_small = count == 1 or len(recipes) * count <= _LARGEST_BODY
            if parts or (is_small and count * target.registers_for(widest, 1 << power) <= _MOST_REGISTERS):
                yield Width(target, 1 << power, count)


def _bits(type: Type) -> int:
    return type.bits


def stages_for(plan: Plan, main: Width, scalar: ScalarCost) -> list[Stage]:
    """The main loop, then epilogues: the same plan at a smaller width, if it beats leaving the rest to scalar code."""
    widths, trips = [main], plan.nest.stretch.trip.high + 1
    if trips >= 4 * USUAL_TRIPS or trips % main.trips:
        widths += _epilogues(plan, main, scalar.expected)
    stages = []
    for width in widths:
        once = plan.cost(width) * width.trips + plan.finishing_cost(width) + STRETCH_COST / 2
        worth = max(2, ceil(once / (scalar.work or 1)))
        stages.append(Stage(width, min(worth, width.trips) if width.is_masked else width.trips))
    return stages


def _epilogues(plan: Plan, main: Width, scalar: float) -> list[Width]:
    has_nest = any(isinstance(recipe, NestedLoop) for recipe in plan.recipes)
    masked = Width(main.target, main.lanes, 1, is_masked=True)
    # A load can't take its value from a masked store that is still under way, so the next row would wait for this one.
    has_cheap_masks = main.target.unit.has_mask_registers and not plan.nest.rereads_rows
    if main.lanes > 1 and (has_nest or has_cheap_masks) and plan.cost(masked) < _MASKED * scalar:
        return [masked]
    narrower = [Width(main.target, main.lanes >> shift, 1) for shift in range(main.lanes.bit_length() - 1)]
    widths = [main]
    for _ in range(1 + has_nest):  # a trip of a nest is long, so even a few are worth another loop
        left = widths[-1].trips  # twice what is left, on average
        cost = {
            width: ((left - width.trips) * plan.cost(width) + width.trips * scalar) / 2 + plan.finishing_cost(width)
            for width in narrower
            if width.trips < left
        }
        best = min(cost, key=cost.__getitem__, default=None)
        if best and cost[best] + STRETCH_COST / 4 < left * scalar / 2:
            widths.append(best)
    return widths[1:]
