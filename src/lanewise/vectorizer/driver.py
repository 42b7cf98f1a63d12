"""Plans every loop, innermost first, and vectorizes those for which the cost model expects a gain."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.loops import Loop
from lanewise.ir.annotations import hints_of, mark_vectorized
from lanewise.ir.instructions import Function, Location
from lanewise.targets.target import Target
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg
from lanewise.vectorizer.description import describe, why_no_gain
from lanewise.vectorizer.estimates import FEW_TRIPS, USUAL_TRIPS, ScalarCost, expected_trips, may_stop_at_once
from lanewise.vectorizer.execute import execute
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.nest import Facts, Nest
from lanewise.vectorizer.plan import Plan, make_plan
from lanewise.vectorizer.recipes.serial import Serial
from lanewise.vectorizer.refusal import Refusal
from lanewise.vectorizer.tiles import jamming_width
from lanewise.vectorizer.widths import STRETCH_COST, Stage, best_width, possible_widths, stages_for

_DEEPEST_NEST = 5
_MARGIN = 0.8  # the model is rough, so a plan must come in under this share; twice so if part is serial


class Options(NamedTuple):
    simd: bool = True
    lanes: int = 0  # 0 leaves the choice to the cost model
    interleave: int = 0
    lists_costs: bool = False


class Cost(NamedTuple):
    """Of one way to run a loop, in cycles for each trip of the source. One lane in one part is the loop as written."""

    lanes: int
    parts: int
    cycles: float
    is_chosen: bool


class Verdict(NamedTuple):
    origin: Location | None
    vectorized: bool
    lanes: int
    reason: str
    costs: tuple[Cost, ...] = ()  # of the plans that were considered, if the options ask for them


class _Decision:
    def __init__(self, trips: float) -> None:
        self.trips = trips
        self.cost = 0.0  # cycles for the whole loop, once through
        self.scalar = 0.0  # for one trip, as the source has it
        self.gain = 1.0
        self.plan: Plan | None = None
        self.stages: list[Stage] = []
        self.costs: dict[tuple[int, int], float] = {}  # by lanes and parts
        self.is_jam = False
        self.short_rows = 0  # if the plan is only for inner loops of fewer trips than this
        self.reason = ""

    def cost_of(self, trips: float) -> float:
        """Cycles for the whole loop, if it makes only a few trips."""
        if not self.plan:
            return trips * self.scalar
        width = self.stages[-1].width
        chunks, rest = divmod(trips, width.trips)
        if rest and width.is_masked:
            chunks, rest = chunks + 1, 0
        vector = chunks * width.trips * self.plan.cost(width) + self.plan.finishing_cost(width) + STRETCH_COST
        return min(trips * self.scalar, vector + rest * self.scalar)

    def expect_few_trips(self) -> None:
        """A plan is then kept for the times that the loop goes on: it starts once those trips are behind."""
        self.trips = min(self.trips, FEW_TRIPS)
        self.cost = self.trips * self.scalar
        if self.plan and self.plan.nest.stretch.trip.high < 2 * FEW_TRIPS:
            self.plan, self.reason = None, "it makes too few trips"
        elif self.plan:
            self.plan.nest.stretch.warm_up, self.plan.nest.stretch.resumes = FEW_TRIPS, True


def vectorize(function: Function, target: Target, options: Options) -> list[Verdict]:
    """Gives a verdict for each loop, outer ones first."""
    dominators, loops = simple_loops(function)
    facts = Facts(function, dominators, loops, target)
    decisions: dict[Loop, _Decision] = {}
    for loop in reversed(loops.all):
        decisions[loop] = decision = _decide(facts, loop, options, decisions)
        if not options.lanes and may_stop_at_once(loop):
            decision.expect_few_trips()
    verdicts = [_with_costs(_carry_out(loop, decisions), decisions[loop]) for loop in loops.all]
    if any(decision.is_jam for decision in decisions.values()):
        for loop in loops.all:
            mark_vectorized(loop.header)
        simplify_cfg(function)
        vectorize(function, target, options)  # the jammed loops
    if any(each.plan and each.plan.nest.stretch.trip.high < USUAL_TRIPS for each in decisions.values()):
        propagate_constants(function)  # a known trip count may leave the original loop nothing to do
    return verdicts


def _decide(facts: Facts, loop: Loop, options: Options, decisions: dict[Loop, _Decision]) -> _Decision:
    decision, hints = _Decision(expected_trips(facts, loop)), hints_of(loop.header)
    lanes, parts = options.lanes or hints.width, options.interleave or hints.interleave
    try:
        if not options.simd or hints.vectorize is False or "strictfp" in facts.function.attributes:
            raise Refusal("simd=False turns the vectorizer off" if not options.simd else "its hints forbid it")
        if not lanes and facts.is_cold(loop):
            raise Refusal("it is expected hardly ever to run")
        if _height(loop) > _DEEPEST_NEST:
            raise Refusal(f"it holds loops more than {_DEEPEST_NEST} deep")
        nest = Nest(facts, loop)
        as_written = ScalarCost(nest.tree, lambda nested: decisions[nested].cost)
        scalar = decision.scalar = as_written.expected
        decision.cost = decision.trips * scalar
        plan = make_plan(nest, lambda nested: decisions[nested].trips)
    except Refusal as refusal:
        decision.reason = str(refusal)
        return decision
    widths = possible_widths(plan, lanes, parts, decision.trips)
    if options.lists_costs:
        decision.costs = {(1, 1): scalar} | {(each.lanes, each.parts): plan.cost(each) for each in widths}
    width = best_width(plan, widths)
    vector = plan.cost(width) if width else scalar
    whole = decision.trips * vector + STRETCH_COST + (plan.finishing_cost(width) if width else 0)
    is_partly_serial = any(isinstance(recipe, Serial) for recipe in plan.recipes)
    to_beat = _MARGIN * (_MARGIN * as_written.at_best if is_partly_serial else scalar)
    is_forced = bool(lanes or hints.vectorize) and not loop.children
    inner = [each for nested in loop.children if (each := decisions[nested].plan)]
    if len(inner) == 1 and not lanes and (jammed := jamming_width(plan, inner[0])):
        decision.plan, decision.stages, decision.is_jam = plan, [Stage(jammed, jammed.trips)], True
    elif width and (is_forced or (vector < to_beat and whole < decision.cost)):
        decision.plan, decision.stages = plan, stages_for(plan, width, as_written)[: 1 if lanes else None]
        decision.cost, decision.gain = whole, scalar / vector
    elif inner and not lanes and (short := _for_short_rows(plan, widths, decisions)):
        decision.plan, decision.stages = plan, stages_for(plan, short[0], as_written)[:1]
        decision.short_rows = short[1]
    else:
        decision.reason = (
            "its inner loop is vectorized instead, which costs less" if inner else why_no_gain(plan, width)
        )
    return decision


def _for_short_rows(plan: Plan, widths: list[Width], decisions: dict[Loop, _Decision]) -> tuple[Width, int] | None:
    """The library's own loops, which have no origin, deal with short rows themselves."""
    tree = plan.nest.tree
    if any(nested.children or not nested.header.origin for nested in tree.loop.children):
        return None
    from lanewise.vectorizer.short_rows import plan_for_short_rows

    around = ScalarCost(tree, lambda nested: 0.0).work
    return plan_for_short_rows(
        plan, widths, lambda trips: around + sum(decisions[nested].cost_of(trips) for nested in tree.loop.children)
    )


def _with_costs(verdict: Verdict, decision: _Decision) -> Verdict:
    chosen = (verdict.lanes, decision.stages[0].width.parts) if verdict.vectorized else (1, 1)
    return verdict._replace(costs=tuple(Cost(*way, cycles, way == chosen) for way, cycles in decision.costs.items()))


def _height(loop: Loop) -> int:
    level, height = [loop], 0
    while level and height <= _DEEPEST_NEST:
        level, height = [child for each in level for child in each.children], height + 1
    return height


def _carry_out(loop: Loop, decisions: dict[Loop, _Decision]) -> Verdict:
    decision, origin, outer = decisions[loop], loop.header.origin, loop.parent
    while outer and (not decisions[outer].plan or decisions[outer].short_rows):
        outer = outer.parent
    if outer and decisions[outer].is_jam:
        decision.stages = decision.stages[-1:]  # for the few trips that the jammed loop leaves over
    elif outer:
        # This copy runs only the trips that the outer loop leaves over, or all of them if there are too few.
        if not decision.plan or decision.gain < 3:
            line = f" on line {outer.header.origin.line}" if outer.header.origin else ""
            return Verdict(origin, False, 1, f"it runs once for all the lanes of the vectorized loop{line}")
        decision.stages = decision.stages[-1:] if decision.stages[-1].width.is_masked else decision.stages[:2]
    if decision.plan is None:
        return Verdict(origin, False, 1, decision.reason)
    width = decision.stages[0].width
    headers = execute(decision.plan, decision.stages, decision.trips)
    for header in (loop.header, *headers):
        mark_vectorized(header)
    if decision.is_jam:
        return Verdict(origin, False, 1, f"{width.parts} trips at a time share each vector that the inner loops load")
    proviso = f"when its inner loop makes under {decision.short_rows} trips; " if decision.short_rows else ""
    return Verdict(origin, width.lanes > 1, width.lanes, proviso + describe(decision.plan, decision.stages))
