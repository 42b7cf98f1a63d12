"""Gives a recipe to each step that is needed."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.loops import Loop
from lanewise.analysis.regions import Repeat, Step, steps_of
from lanewise.ir import ops
from lanewise.ir.types import I1
from lanewise.ir.values import TRUE, Value
from lanewise.vectorizer.accesses import Access
from lanewise.vectorizer.forms import Forms, has_form
from lanewise.vectorizer.liveness import effects, reachable
from lanewise.vectorizer.recipes.arithmetic import Ramp, Replicate, Test, Uniform, Widen
from lanewise.vectorizer.recipes.base import Recipe, Recurrence, StepRecipe
from lanewise.vectorizer.recipes.control import Exit, NestedLoop
from lanewise.vectorizer.recipes.memory import Contiguous, Packed, Scattered, UniformLoad, UniformStore
from lanewise.vectorizer.recipes.scans import Count
from lanewise.vectorizer.recipes.serial import longest_cycle

RARE = 0.01


class Translator:
    def __init__(self, forms: Forms, accesses: dict[Step, Access], trips: Callable[[Loop], float]) -> None:
        self.forms = forms
        self.nest = forms.nest
        self.accesses = accesses
        self.trips = trips
        self.recipes: dict[Step, StepRecipe] = {}
        self._carried: dict[Step, None] = {}
        self._under_a_mask: dict[Step, None] = {}
        self._find_masked(self.nest.tree, False)

    def translate(self, recurrences: list[Recurrence]) -> list[Recipe]:
        """The recipes of the outermost loop, in program order."""
        self._carried = {step: None for recipe in recurrences for step in recipe.phis + recipe.outputs}
        roots = effects(self.nest) + [value for recipe in recurrences for value in recipe.inputs]
        needed = reachable(roots, self._inputs)
        self._add_branch_conditions(needed)
        ramps = [self.recipes[phi] for phi in self.nest.inductions if phi in needed]
        body = self._sequence(self.nest.tree, needed)
        for count in recurrences:
            if isinstance(count, Count):
                users = [each for each in (*body, *recurrences) if count.phis[0] in each.inputs]
                count.is_wanted_by_lane = not all(_only_follows(user, count.phis[0]) for user in users)
        return [*ramps, *recurrences, *body]

    def _add_branch_conditions(self, needed: dict[Step, None]) -> None:
        """A branch inside another can be skipped only if their conditions are combined, which no step may need."""
        for condition in dict.fromkeys(self.nest.wanted_if.get(step, TRUE) for step in needed):
            missing = reachable([condition], lambda step: [] if step in needed else step.operands)
            if all(step in needed or (step.op in (ops.SELECT, ops.XOR) and step.type is I1) for step in missing):
                needed.update(reachable([condition], lambda step: [] if step in needed else self._inputs(step)))

    def _find_masked(self, loop: Repeat, is_masked: bool) -> None:
        shapes = self.nest.shapes
        for item in loop.body:
            if isinstance(item, Repeat):
                self._find_masked(item, is_masked or item in shapes.divergent or shapes.varies(item.guard))
            elif is_masked and isinstance(item, Step):
                self._under_a_mask[item] = None

    def _inputs(self, step: Step) -> list[Value]:
        is_effect = step.op in (ops.CHECK, ops.STORE, ops.BRANCH)
        if step in self._carried or (self.nest.shapes.is_invariant(step) and not is_effect):
            return []
        self.recipes[step] = self._recipe(step)
        return self.recipes[step].inputs

    def _recipe(self, step: Step) -> StepRecipe:
        nest, op = self.nest, step.op
        if step in nest.inductions:
            return Ramp(step, nest.inductions[step])
        if step in self.accesses:
            return self._access(self.accesses[step])
        if op in (ops.PHI, ops.CHECK, ops.BRANCH):  # a nested loop emits its own phis
            return StepRecipe(step) if op is ops.PHI else Test(step) if op is ops.CHECK else Exit(step)
        if not nest.shapes.varies(step):
            return Uniform(step)
        if op is ops.TRUNC and has_form(step.type) and has_form(step.operands[0].type):
            form = self.forms.of(step.operands[0])
            if not form.assumes and self.forms.is_strided(form.value):
                return Ramp(step, form.value)
        if op.lanewise and op is not ops.FREM:  # no target has that one
            return Widen(step)
        return Replicate(step, nest.chances.get(nest.wanted_if.get(step, TRUE), 1.0) < RARE)

    def _access(self, access: Access) -> StepRecipe:
        is_masked = access.step in self._under_a_mask
        if access.cursor:
            return Packed(access, is_masked)
        if not (self.nest.shapes.varies(access.address) if access.place is None else access.stride):
            return (UniformStore if access.is_store else UniformLoad)(access, is_masked)
        if access.stride.constant in (access.size, -access.size):
            return Contiguous(access, is_masked)
        return Scattered(access, is_masked)

    def _sequence(self, loop: Repeat, needed: dict[Step, None]) -> list[Recipe]:
        recipes: list[Recipe] = []
        for item in loop.body:
            if isinstance(item, Repeat):
                item.phis = [phi for phi in item.phis if phi in needed]
                item.results = [result for result in item.results if result in needed]
                latency = longest_cycle(item.phis, steps_of(item.body))
                counter, is_divergent = self.nest.trip_counters[item], item in self.nest.shapes.divergent
                body = self._sequence(item, needed)
                nested = NestedLoop(item, body, counter, is_divergent, self.trips(item.loop), latency)
                nested.is_rare = self.nest.chances.get(item.guard, 1.0) < RARE
                from lanewise.vectorizer.recipes.rows import with_tiles
                from lanewise.vectorizer.recipes.sliding import with_paired_taps

                recipes.append(with_tiles(self.nest, with_paired_taps(self.nest, nested)))
            elif isinstance(item, Step) and item in self.recipes:
                recipes.append(self.recipes[item])
        return recipes


def _only_follows(user: Recipe, cursor: Step) -> bool:
    return isinstance(user, Packed) and cursor not in user.step.operands[:-1]
