"""The cost model's choices: how many lanes and interleaved parts, and what finishes the trips that are left over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

from lanewise.analysis.inductions import exit_test
from lanewise.analysis.loops import Loop
from lanewise.analysis.regions import If, Item, Repeat, Step, steps_of
from lanewise.targets import costs
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.nest import Facts
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.base import IMPOSSIBLE
from lanewise.vectorizer.recipes.control import NestedLoop, every_recipe
from lanewise.vectorizer.recipes.serial import longest_cycle
from lanewise.vectorizer.stretch import MOST_LANES

USUAL_TRIPS = 64.0
STRETCH_COST = 6.0  # of working out the stretch and entering the vector loop
_GAIN = 0.93  # more lanes or parts mean more code and longer tails, so they must bring the cost down to this share
_UNPREDICTABLE = 0.3  # the share of a branch's rarer outcomes that we expect to be mispredicted
_FUSED = 0.25  # of a check's cost is its own: it issues together with its comparison
_LARGEST_BODY = 160  # recipes times parts: past this, compiling takes longer than interleaving is worth


class Stage(NamedTuple):
    width: Width
    fewest: int  # it runs only if so many trips are left


def expected_trips(facts: Facts, loop: Loop) -> float:
    test = exit_test(loop) or exit_test(loop, loop.latches[0])
    if test and (step := test.induction.constant_step) and loop.preheader:
        start, bound = (facts.ranges.of(value, loop.preheader) for value in (test.induction.start, test.bound))
        most = ceil((bound[1] - start[0] if step > 0 else start[1] - bound[0]) / abs(step))
        if 0 < most < USUAL_TRIPS:
            return most
    weighted = [(source, target) for source, target in loop.exits() if source.terminator.weights]
    counted = [facts.chance(*edge) for edge in weighted if edge[0] in (loop.header, loop.latches[0])]
    return min(1 / max([*counted, 1e-9]), 1e4) if counted else USUAL_TRIPS


def scalar_trip_cost(loop: Repeat, nested_cost: Callable[[Loop], float]) -> float:
    """Cycles for one trip as the source has it."""
    return max(_work(loop.body, nested_cost), longest_cycle(loop.phis, steps_of(loop.body)))


def _work(items: Sequence[Item], nested_cost: Callable[[Loop], float]) -> float:
    total = 0.0
    for item in items:
        if isinstance(item, Step):
            total += costs.scalar_cost(item.op, item.type, item.operands) * (_FUSED if item.op.checks else 1)
        elif isinstance(item, If):
            misses = _UNPREDICTABLE * min(item.probability, 1 - item.probability) * isinstance(item.condition, Step)
            total += costs.BRANCH + misses * costs.MISPREDICTION + item.probability * _work(item.body, nested_cost)
        else:
            total += nested_cost(item.loop)
    return total


def best_width(plan: Plan, lanes: int, parts: int, trips: float) -> Width | None:
    """`lanes` and `parts` are 0 unless they are forced. `trips` is how many the loop is expected to make."""
    stretch = plan.nest.stretch
    most = min(stretch.widest, MOST_LANES // 2)
    if not lanes:
        most = min(most, stretch.trip.high + 1, MOST_LANES if trips >= USUAL_TRIPS else int(trips))
    widths = [width for width in _candidates(plan, lanes, parts) if 1 < width.trips <= most]
    best, least = None, IMPOSSIBLE
    for width in sorted(widths, key=lambda width: (width.trips, width.parts)):
        cost = plan.cost(width)
        if cost < least * _GAIN:
            best, least = width, cost
    return best


def _candidates(plan: Plan, lanes: int, parts: int) -> Iterator[Width]:
    """From one lane up to a register of the narrowest data, and as many parts as keep the code small."""
    target, recipes = plan.nest.facts.target, list(every_recipe(plan.recipes))
    if lanes:
        yield Width(target, lanes, parts or 1)
        return
    values = [value for recipe in recipes for value in (*recipe.inputs, *recipe.outputs)]
    narrowest = min(
        (each.type.bits for each in values if each.type.bits >= 8 and plan.nest.shapes.varies(each)), default=32
    )
    for power in range((target.vector_bits // narrowest).bit_length() or 1):
        for count in [parts] if parts else (1, 2, 4):
            if count in (1, parts) or len(recipes) * count <= _LARGEST_BODY:
                yield Width(target, 1 << power, count)


def stages_for(plan: Plan, main: Width, scalar_cost: float) -> list[Stage]:
    """The main loop, then epilogues: the same plan at a smaller width, if it beats leaving the rest to scalar code."""
    stages = [Stage(main, main.trips)]
    trips = plan.nest.stretch.trip.high + 1
    if trips < 4 * USUAL_TRIPS and trips % main.trips == 0:
        return stages
    has_nest = any(isinstance(recipe, NestedLoop) for recipe in plan.recipes)
    narrower = [Width(main.target, main.lanes >> shift, 1) for shift in range(main.lanes.bit_length() - 1)]
    masked = Width(main.target, main.lanes, 1, is_masked=True)
    if main.lanes > 1 and (main.target.unit.has_mask_registers or has_nest):
        chunk = plan.cost(masked) * masked.lanes
        if chunk < 0.5 * scalar_cost * masked.lanes:
            return [*stages, Stage(masked, max(2, ceil((chunk + plan.finishing_cost(masked)) / scalar_cost)))]
    for _ in range(1 + has_nest):  # a trip of a nest is long, so even a few are worth another loop

        def cost_of_rest(width: Width, left: int = stages[-1].width.trips) -> float:
            return ((left - width.trips) * plan.cost(width) + width.trips * scalar_cost) / 2 + plan.finishing_cost(
                width
            )

        choices = [width for width in narrower if width.trips < stages[-1].width.trips]
        epilogue = min(choices, key=cost_of_rest, default=None)
        if epilogue and cost_of_rest(epilogue) + 2 < stages[-1].width.trips * scalar_cost / 2:
            stages.append(Stage(epilogue, epilogue.trips))
    return stages
