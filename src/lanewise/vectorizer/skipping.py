"""Wraps each run of steps that serve one branch of the source, where a test would cost less than they do."""

from __future__ import annotations

from itertools import groupby

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.values import FALSE, TRUE, Value
from lanewise.targets import costs
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recipe, StepRecipe
from lanewise.vectorizer.recipes.control import Exit, NestedLoop, Skip
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Packed, UniformLoad
from lanewise.vectorizer.translate import RARE

Path = tuple[Value, ...]  # the conditions of the branches around a recipe, outermost first; each implies the last

_WORTH_SKIPPING = 8.0  # cycles of scalar work


def skip_unwanted(nest: Nest, recipes: list[Recipe], used_after: list[Value]) -> list[Recipe]:
    regrouped = _Skipper(nest, recipes, used_after).regroup(recipes, 0, 1.0)
    _keep_outputs(regrouped, set(used_after))
    return regrouped


def _keep_outputs(recipes: list[Recipe], used_after: set[Value]) -> None:
    used = used_after | {value for recipe in recipes for value in recipe.inputs}
    for skip in recipes:
        if isinstance(skip, Skip):
            _keep_outputs(skip.body, used)
            skip.outputs = [step for step in skip.outputs if step in used]


class _Skipper:
    def __init__(self, nest: Nest, recipes: list[Recipe], used_after: list[Value]) -> None:
        self.nest = nest
        self.paths = self._find_paths(recipes, used_after)
        self.ready: set[Value] = set()

    def regroup(self, recipes: list[Recipe], depth: int, reached: float) -> list[Recipe]:
        """All of `recipes` lie in the same `depth` branches. `reached` is the chance that they are not skipped."""
        shapes = self.nest.shapes
        regrouped: list[Recipe] = []
        for branch, members in groupby(recipes, lambda recipe: self.paths[recipe][depth : depth + 1]):
            run = list(members)
            if not branch:
                self._add_plain(run, regrouped)
                continue
            (condition,) = branch
            varies, chance = shapes.varies(condition), self.nest.chances.get(condition, 0.5)
            is_ready = shapes.is_invariant(condition) or condition in self.ready
            if not is_ready or not self._is_worth_skipping(run, varies, chance / reached):
                regrouped += self.regroup(run, depth + 1, reached)
                continue
            for recipe in run:
                is_direct = len(self.paths[recipe]) == depth + 1
                if is_direct and isinstance(recipe, MemoryRecipe) and (isinstance(recipe, UniformLoad) or not varies):
                    recipe.guard = TRUE
            regrouped.append(Skip(condition, varies, min(chance / reached, 1.0), self.regroup(run, depth + 1, chance)))
        return regrouped

    def _add_plain(self, run: list[Recipe], regrouped: list[Recipe]) -> None:
        for recipe in run:
            if not (regrouped and isinstance(regrouped[-1], Skip) and regrouped[-1].take_in(recipe)):
                regrouped.append(recipe)
            self.ready.update(recipe.outputs)

    def _path_to(self, condition: Value) -> Path:
        path = []
        while condition is not TRUE:
            path.append(condition)
            is_nested = isinstance(condition, Step) and condition.op is ops.SELECT and condition.operands[2] is FALSE
            outer = condition.operands[0] if isinstance(condition, Step) and is_nested else TRUE
            condition = outer if outer in self.nest.chances else TRUE
        return tuple(reversed(path))

    def _find_paths(self, recipes: list[Recipe], used_after: list[Value]) -> dict[Recipe, Path]:
        """When each recipe's work matters. A step that the vectorizer added matters just when its users do."""
        paths: dict[Recipe, Path] = {}
        wanted: dict[Value, Path] = dict.fromkeys(used_after, ())
        conditions: dict[Value, Path] = {}  # one is false wherever the branch around it is skipped
        for recipe in reversed(recipes):
            path: Path = ()
            if isinstance(recipe, StepRecipe) and not isinstance(recipe, Exit | Packed):
                step = recipe.step
                own = step.guard if step.op is ops.CHECK else self.nest.wanted_if.get(step)
                path = self._path_to(own) if own else conditions.get(step, wanted.get(step, ()))
            elif isinstance(recipe, NestedLoop) and recipe.is_rare:
                path = self._path_to(recipe.loop.guard)
            paths[recipe] = path
            for value in recipe.inputs:
                wanted[value] = _shared(wanted.get(value, path), path)
            conditions |= {condition: path[:depth] for depth, condition in enumerate(path)}
        return paths

    def _is_worth_skipping(self, run: list[Recipe], varies: bool, chance: float) -> bool:
        steps = [recipe.step for recipe in run if isinstance(recipe, StepRecipe)]
        work = sum(costs.scalar_cost(step.op, step.type, step.operands) for step in steps)
        if not varies:
            return work > 2 or any(step.guard is not TRUE for step in steps)
        # An update in place, as in `if d < best[j]: best[j] = d`, is seldom needed, and a masked store delays loads.
        updates = any(step.op is ops.STORE for step in steps) and self.nest.rereads_rows
        return updates or work > (1 if chance < RARE else _WORTH_SKIPPING)


def _shared(first: Path, second: Path) -> Path:
    differing = (depth for depth, (one, other) in enumerate(zip(first, second, strict=False)) if one is not other)
    return first[: next(differing, len(second))]
