"""Recipes that hold other recipes: code that is skipped when no lane wants it, and nested loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.analysis.polynomial import Atom
from lanewise.analysis.regions import Repeat, Step, conjuncts
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Block
from lanewise.ir.types import I1
from lanewise.ir.values import FALSE, TRUE, Value, zero
from lanewise.targets import costs
from lanewise.vectorizer.folding import simplified
from lanewise.vectorizer.lanes import Lanes, Parts, Width, weights_for
from lanewise.vectorizer.recipes.arithmetic import Widen
from lanewise.vectorizer.recipes.base import Recipe, StepRecipe
from lanewise.vectorizer.recipes.memory import Scattered


class Compound(Recipe):
    def __init__(self, body: list[Recipe], inputs: Sequence[Value], defined: Sequence[Step]) -> None:
        inside = {*defined, *(step for recipe in body for step in recipe.outputs)}
        used = [*inputs, *(value for recipe in body for value in recipe.inputs)]
        super().__init__([value for value in dict.fromkeys(used) if value not in inside], [])
        self.body = body


def every_recipe(recipes: Sequence[Recipe]) -> Iterator[Recipe]:
    for recipe in recipes:
        yield recipe
        if isinstance(recipe, Compound):
            yield from every_recipe(recipe.body)


class Skip(Compound):
    """Runs its body only if the condition holds in some lane. Its outputs are otherwise zero, or their `unblended`."""

    def __init__(self, condition: Value, varies: bool, chance: float, body: list[Recipe]) -> None:
        super().__init__(body, [condition], [])
        self.condition = condition
        self.varies = varies
        self.chance = chance
        self.outputs = [step for recipe in body for step in recipe.outputs]
        self.unblended: dict[Value, Value] = {}

    def take_in(self, recipe: Recipe) -> bool:
        """Moves a blend of the body's result inside, where it too is skipped. So with the logic of its condition."""
        if not isinstance(recipe, Widen) or recipe.step.op not in (ops.SELECT, ops.XOR):
            return False
        step, known = recipe.step, {**self.unblended, self.condition: FALSE}
        if step.operands[0] not in known or step.operands[0].type is not I1:
            return False
        otherwise = simplified(step.op, step.type, [known.get(operand, operand) for operand in step.operands])
        if otherwise is None or otherwise in self.outputs:
            return False
        self.inputs += [value for value in (*recipe.inputs, otherwise) if value not in self.outputs]
        self.body.append(recipe)
        self.outputs.append(step)
        self.unblended[step] = otherwise
        return True

    def _chance_of_running(self, width: Width) -> float:
        return 1 - (1 - self.chance) ** width.trips if self.varies else self.chance

    def cost(self, width: Width) -> float:
        test = width.target.unit.mask_test if self.varies else costs.BRANCH
        return test + self._chance_of_running(width) * sum(recipe.cost(width) for recipe in self.body)

    def emit(self, lanes: Lanes) -> None:
        is_wanted = lanes.any(lanes.active(self.condition) or () if self.varies else [lanes.scalar(self.condition)])
        unblended = {step: lanes.vectors(value) for step, value in self.unblended.items()}
        otherwise: list[Value] = []
        with lanes.only_if(is_wanted, self._chance_of_running(lanes.width), otherwise) as results:
            for recipe in self.body:
                recipe.emit(lanes)
            widths = {step: step in lanes.wide for step in self.outputs}
            for step, is_wide in widths.items():
                values = _flattened(lanes, {step: is_wide})
                results += values
                otherwise += unblended.get(step) or [zero(value.type) for value in values]
        _define(lanes, widths, results)


def _flattened(lanes: Lanes, is_wide: dict[Step, bool], values: Sequence[Value] | None = None) -> list[Value]:
    """The IR values of the steps, or of `values` given the steps' shapes, in one list."""
    pairs = zip(values or is_wide, is_wide.values(), strict=True)
    return [each for value, wide in pairs for each in (lanes.vectors(value) if wide else [lanes.scalar(value)])]


def _define(lanes: Lanes, is_wide: dict[Step, bool], flattened: Sequence[Value]) -> None:
    values = iter(flattened)
    for step, wide in is_wide.items():
        if wide:
            lanes.wide[step] = [next(values) for _ in lanes.parts]
        else:
            lanes.scalars[step] = next(values)


class Exit(StepRecipe):
    """Lanes leave the loop around it here. That loop emits it."""

    def cost(self, width: Width) -> float:
        return costs.BRANCH


class NestedLoop(Compound):
    """If lanes may leave it at different times, it runs while any is live, and keeps each one's results as it goes."""

    def __init__(
        self, loop: Repeat, body: list[Recipe], counter: Atom, is_divergent: bool, trips: float, latency: float
    ) -> None:
        used = [loop.guard, *(operand for step in loop.phis + loop.results for operand in step.operands)]
        super().__init__(body, used, loop.phis)
        self.outputs = loop.results
        self.loop = loop
        self.counter = counter
        self.is_divergent = is_divergent
        self.trips = trips
        self.latency = latency
        self.gains_from_overlap = not is_divergent
        self.is_rare = False  # as the slow way of a library function is

    @property
    def note(self) -> str:
        manner = "an inner loop that runs while any lane is live" if self.is_divergent else "inner loops in step"
        return "" if self.is_rare else manner

    def cost(self, width: Width) -> float:
        target = width.target
        if self.is_rare:
            return target.unit.mask_test
        trip = sum(recipe.cost(width) for recipe in self.body)
        held = sum(target.registers_for(phi.type, width.lanes) for phi in self.loop.phis + self.loop.results)
        trip += max(0, (held + 2) * width.parts - target.unit.registers) * (costs.LOAD + costs.STORE) / 2
        chases = width.lanes > 1 and any(isinstance(each, Scattered) and not each.access.place for each in self.body)
        latency = self.latency + costs.GATHER_LATENCY * chases
        if not self.is_divergent:
            return self.trips * max(trip, latency)
        blends = sum(target.registers_for(step.type, width.lanes) for step in self.loop.results) + 1
        trip += len(self.loop.exits) * (blends * width.parts * costs.VECTOR + target.unit.mask_test)
        idling = 1 + 0.1 * (width.trips - 1).bit_length()  # the loop lasts as long as its slowest lane
        return self.trips * idling * max(trip, latency)

    @property
    def is_counted(self) -> bool:
        """Whether one comparison ends it, for all lanes at once."""
        exits = self.loop.exits
        return not self.is_divergent and len(exits) == 1 and len(conjuncts(exits[0].operands[0], False)) == 1

    def head_start(self, lanes: Lanes, state: list[Value]) -> list[Value]:
        """May emit a quicker loop for the first trips. A state is the trip number, and then the phis' values."""
        return state

    def enter_trip(self, lanes: Lanes, state: Sequence[Value]) -> None:
        lanes.counters[self.counter] = state[0]
        _define(lanes, self.carried(lanes), state[1:])

    def leave_trip(self, lanes: Lanes, state: Sequence[Value]) -> list[Value]:
        lanes.bail_if_failed()
        following = _flattened(lanes, self.carried(lanes), [phi.operands[1] for phi in self.loop.phis])
        return [lanes.apply(ops.ADD, state[0], i64(1)), *following]

    def carried(self, lanes: Lanes) -> dict[Step, bool]:
        return {phi: lanes.nest.shapes.varies(phi) for phi in self.loop.phis}

    def emit(self, lanes: Lanes) -> None:
        loop, shapes, outer = self.loop, lanes.nest.shapes, lanes.mask
        results = {step: shapes.varies(step) for step in loop.results}
        if loop.guard is TRUE:
            _define(lanes, results, _LoopEmitter(self, lanes, results).run())
        else:
            mask = lanes.active(loop.guard) if shapes.varies(loop.guard) else None
            with lanes.only_if(lanes.any(mask or [lanes.scalar(loop.guard)])) as merged:
                lanes.mask = mask or outer
                merged += _LoopEmitter(self, lanes, results).run()
            _define(lanes, results, merged)
        lanes.mask = outer


class _LoopEmitter:
    def __init__(self, recipe: NestedLoop, lanes: Lanes, results: dict[Step, bool]) -> None:
        self.recipe = recipe
        self.lanes = lanes
        self.results = results
        self.kept: list[Value] = []  # in a divergent loop: the results of the lanes that have left
        self.leaving: list[tuple[Block, list[Value]]] = []
        self.after = lanes.builder.new_block("vector.inner.exit")

    def run(self) -> list[Value]:
        recipe, lanes, builder, loop = self.recipe, self.lanes, self.lanes.builder, self.recipe.loop
        starts = _flattened(lanes, recipe.carried(lanes), [phi.operands[0] for phi in loop.phis])
        state = recipe.head_start(lanes, [i64(0), *starts])
        plain = len(state)
        if recipe.is_divergent:
            state += lanes.mask or lanes.vectors(TRUE)
            state += [zero(lanes.type(step.type)) for step in self.results for _ in lanes.parts]
        with lanes.scope():
            before, header = builder.block, builder.new_block("vector.inner")
            builder.jump(header)
            builder.move_to(header)
            phis = lanes.phis(state, before)
            recipe.enter_trip(lanes, phis)
            if recipe.is_divergent:
                lanes.mask, self.kept = [*phis[plain:][: len(lanes.parts)]], [*phis[plain + len(lanes.parts) :]]
            for inner in recipe.body:
                if isinstance(inner, Exit):
                    self._leave(inner.step)
                else:
                    inner.emit(lanes)
            following = recipe.leave_trip(lanes, phis)
            following += [*(lanes.mask or ()), *self.kept] if recipe.is_divergent else []
            for phi, value in zip(phis, following, strict=True):
                phi.add_incoming(value, builder.block)
            builder.jump(header)
        builder.move_to(self.after)
        blocks = [block for block, _ in self.leaving]
        columns = zip(*(values for _, values in self.leaving), strict=True)
        return [builder.phi(column[0].type, *zip(column, blocks, strict=True)) for column in columns]

    def _leave(self, exit: Step) -> None:
        lanes, condition = self.lanes, exit.operands[0]
        lanes.bail_if_failed()
        number = self.recipe.loop.exits.index(exit)
        values = _flattened(lanes, self.results, [step.operands[number] for step in self.results])
        live = lanes.mask
        if self.recipe.is_divergent and live:
            # Each live lane takes the values, whether it leaves or not: one that stays will take others later.
            lanes_of_results: Parts = live * len(self.results)
            values = [lanes.select(*row) for row in zip(lanes_of_results, values, self.kept, strict=True)]
        if lanes.nest.shapes.varies(condition):
            self.kept = values
            lanes.mask = lanes.both(live, [lanes.builder.invert(each) for each in lanes.vectors(condition)])
            is_over: Value = lanes.builder.invert(lanes.any(lanes.mask or ()))
        else:
            is_over = lanes.scalar(condition)
        staying = lanes.builder.new_block("vector.inner.body")
        self.leaving.append((lanes.builder.block, values))
        lanes.builder.branch(is_over, self.after, staying, weights_for(1 / (1 + self.recipe.trips)))
        lanes.builder.move_to(staying)
