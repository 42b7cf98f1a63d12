"""Emits a plan: the main vector loop and its epilogues, in front of the original loop, which finishes the job."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block
from lanewise.ir.types import I1, I64, integer
from lanewise.ir.values import FALSE, Value
from lanewise.vectorizer.guard import Guard
from lanewise.vectorizer.invariants import emit, resized
from lanewise.vectorizer.lanes import Lanes, weights_for
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.arithmetic import Test
from lanewise.vectorizer.recipes.control import every_recipe
from lanewise.vectorizer.widths import Stage

_LONG_ENOUGH_TO_ALIGN = 24  # chunks of one part


def execute(plan: Plan, stages: list[Stage], trips: float) -> list[Block]:
    """Gives the headers of the new loops. `trips` is how many the source loop is expected to make."""
    guard = Guard(plan.nest)
    guard.invariants.atoms[guard.stretch.width] = i64(stages[0].width.trips)  # where a stage can't put its own
    phis = [phi for recipe in plan.recurrences for phi in recipe.phis]
    builder = Builder(guard.block, loc=guard.builder.loc)
    state = [guard.first, *(guard.starts[phi] for phi in phis)]  # the next trip's number, and its phis
    too_short, long_enough = state, builder.new_block("vector.entry")
    builder.move_to(long_enough)
    aligned = _first_aligned_trip(plan, guard, builder, stages[-1])
    if aligned is None:
        state, headers = _emit_stages(plan, guard, stages, builder, state, guard.end, trips)
    else:
        # The stages run twice, so that the masked epilogue serves as the prologue too.
        again, done = builder.new_block("vector.pass"), builder.new_block("vector.passed")
        builder.jump(again)
        builder.move_to(again)
        end, *entering = [builder.phi(value.type, (value, long_enough)) for value in (aligned, *state)]
        state, headers = _emit_stages(plan, guard, stages, builder, [*entering], end, trips)
        for phi, value in zip(again.phis, (guard.end, *state), strict=True):
            phi.add_incoming(value, builder.block)
        # A pass stops short of its end if too few trips are left for the last stage.
        has_arrived = builder.icmp("slt", builder.apply(ops.SUB, end, state[0]), i64(stages[-1].fewest))
        was_prologue = builder.apply(ops.AND, builder.icmp("ne", end, guard.end), has_arrived)
        builder.branch(was_prologue, again, done, (1, 3))
        builder.move_to(done)
        headers.append(again)
    reached, resuming = builder.block, builder.new_block("vector.resume")
    builder.jump(resuming)
    fewest = i64(min(stage.fewest for stage in stages))
    is_long = guard.builder.icmp("sge", emit(guard.builder, ops.SUB, I64, guard.end, guard.first), fewest)
    guard.builder.branch(emit(guard.builder, ops.AND, I1, guard.holds, is_long), long_enough, resuming, (3, 1))
    builder.move_to(resuming)
    state = [
        builder.phi(old.type, (new, reached), (old, guard.block)) for old, new in zip(too_short, state, strict=True)
    ]
    _resume(plan, guard, builder, state[0], dict(zip(phis, state[1:], strict=True)), stages[-1])
    return headers


def _first_aligned_trip(plan: Plan, guard: Guard, builder: Builder, last: Stage) -> Value | None:
    """Where a long stretch's first pass should end, so that the second's main access never straddles cache lines."""
    access, width = plan.access_to_align(), last.width
    if access is None or access.place is None or not width.is_masked:
        return None
    span = min(width.lanes * access.size, width.target.vector_bits // 8)
    short = builder.apply(
        ops.AND, guard.invariants.polynomial(-guard.stretch.at_first(access.place), I64), i64(span - 1)
    )
    peeled = builder.apply(ops.UDIV, short, i64(access.size))
    is_long = builder.icmp(
        "sge", emit(builder, ops.SUB, I64, guard.end, guard.first), i64(_LONG_ENOUGH_TO_ALIGN * width.lanes)
    )
    is_worth_it = builder.apply(ops.AND, is_long, builder.icmp("ne", peeled, i64(0)))
    extra = builder.select(builder.icmp("ult", peeled, i64(last.fewest)), i64(width.lanes), i64(0))
    return builder.select(
        is_worth_it, emit(builder, ops.ADD, I64, builder.apply(ops.ADD, peeled, extra), guard.first), guard.end
    )


def _emit_stages(
    plan: Plan, guard: Guard, stages: list[Stage], builder: Builder, state: list[Value], end: Value, trips: float
) -> tuple[list[Value], list[Block]]:
    headers = []
    for stage in stages:
        emitter = _StageEmitter(plan, guard, stage, end, builder.new_block("vector.setup"))
        before, after = builder.block, builder.new_block("vector.end")
        builder.branch(emitter.may_run(builder, state[0]), emitter.lanes.setup.block, after, (3, 1))
        reached = emitter.emit(state, max(8.0, trips / stage.width.trips) if stage is stages[0] else 2.0)
        emitter.lanes.builder.jump(after)
        builder.move_to(after)
        last = emitter.lanes.builder.block
        state = [builder.phi(old.type, (new, last), (old, before)) for old, new in zip(state, reached, strict=True)]
        headers.append(emitter.header)
    return state, headers


def _resume(plan: Plan, guard: Guard, builder: Builder, trip: Value, values: dict[Step, Value], last: Stage) -> None:
    lanes = Lanes(plan.nest, last.width, guard.invariants, builder.block)
    lanes.counters[plan.nest.stretch.trip] = trip
    values |= {phi: lanes.evaluate(polynomial, phi.type) for phi, polynomial in plan.nest.inductions.items()}
    if plan.deferred:
        with lanes.only_if(lanes.builder.icmp("ne", trip, guard.first)):
            for store, phi in plan.deferred.items():
                lanes.builder.store(values[phi], lanes.scalar(store.operands[1]), store.attr)
    _reweigh_remainder(plan.nest, 0.5 if last.width.is_masked else last.width.trips / 2)
    may_bail = any(isinstance(recipe, Test) for recipe in every_recipe(plan.recipes))
    guard.resume(lanes.builder, trip, values, last.width.trips if may_bail else last.fewest)


def _reweigh_remainder(nest: Nest, trips: float) -> None:
    loop = nest.tree.loop
    for block in (loop.header, nest.latch):
        leaves = [target not in loop.blocks for target in block.successors]
        if block.terminator.op is ops.BRANCH and any(leaves):
            block.terminator.weights = weights_for(1 / (1 + trips) if leaves[0] else trips / (1 + trips))
            return


class _StageEmitter:
    def __init__(self, plan: Plan, guard: Guard, stage: Stage, end: Value, setup: Block) -> None:
        self.plan = plan
        self.guard = guard
        self.stage = stage
        self.end = end
        self.lanes = Lanes(plan.nest, stage.width, guard.invariants, setup)
        self.header = setup.function.add_block("vector.body")

    def may_run(self, builder: Builder, trip: Value) -> Value:
        guard, stretch = self.guard, self.guard.stretch
        trips = self.stage.width.trips
        apart = guard.all_hold(
            [each.substitute(stretch.width, trips) for each in options] for options in stretch.alternatives
        )
        is_safe = emit(guard.builder, ops.FREEZE, I1, apart)
        left = emit(builder, ops.SUB, I64, self.end, trip)
        return emit(builder, ops.AND, I1, is_safe, builder.icmp("sge", left, i64(self.stage.fewest)))

    def emit(self, state: list[Value], chunks: float) -> list[Value]:
        """Gives the state that the loop reaches."""
        lanes, builder, recurrences = self.lanes, self.lanes.builder, self.plan.recurrences
        values = iter(state[1:])
        starts = [[next(values) for _ in recipe.phis] for recipe in recurrences]
        lanes.first_trip, lanes.exit = state[0], builder.new_block("vector.finish")
        initial = [[state[0]], *(recipe.begin(lanes, start) for recipe, start in zip(recurrences, starts, strict=True))]
        with lanes.scope():
            (trip,), *carried = self._loop(initial, chunks)
        finished = [trip]
        for recipe, held, start in zip(recurrences, carried, starts, strict=True):
            finished += recipe.finish(lanes, held, start)
        if lanes.rescan is FALSE:
            return finished
        return [lanes.select(lanes.rescan, old, new) for old, new in zip(state, finished, strict=True)]

    def _loop(self, initial: list[list[Value]], chunks: float) -> list[list[Value]]:
        """Gives the trip number and each recurrence's values as they are after the last chunk that passed its tests."""
        lanes, builder, recurrences, end = self.lanes, self.lanes.builder, self.plan.recurrences, self.end
        width, setup = lanes.width, builder.block
        last_start = builder.apply(ops.SUB, end, i64(1 if width.is_masked else width.trips))
        builder.jump(self.header)
        builder.move_to(self.header)
        phis = [lanes.phis(values, setup) for values in initial]
        trip = lanes.counters[lanes.nest.stretch.trip] = phis[0][0]
        lanes.carried = {recipe: [*held] for recipe, held in zip(recurrences, phis[1:], strict=True)}
        taken: Value = i64(width.trips)
        if width.is_masked:
            taken = builder.apply(ops.UMIN, builder.apply(ops.SUB, end, trip), taken)
            type = integer(min(64, max(8, width.target.vector_bits // width.lanes)))
            lanes.mask = lanes.tail = [
                builder.icmp("ult", lanes.ramp(type, 0), lanes.splat(resized(builder, taken, type)))
            ]
        for recipe in self.plan.recipes:
            recipe.emit(lanes)
        lanes.bail_if_failed()
        following: list[list[Value]] = [
            [builder.apply(ops.ADD, trip, taken)],
            *(lanes.carried[recipe] for recipe in recurrences),
        ]
        latch, goes_on = builder.block, builder.icmp("sle", following[0][0], last_start)
        builder.branch(goes_on, self.header, lanes.exit, weights_for(1 - 1 / chunks))
        builder.move_to(lanes.exit)
        results: list[list[Value]] = []
        for held, values in zip(phis, following, strict=True):
            results.append([])
            for phi, value in zip(held, values, strict=True):
                phi.add_incoming(value, latch)
                results[-1].append(builder.phi(phi.type, (value, latch), *((phi, each) for each in lanes.bail_blocks)))
        return results
