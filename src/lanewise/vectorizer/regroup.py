"""Improves an ordered list of recipes: joins strided accesses into interleaved ones, and skips unwanted work."""

from __future__ import annotations

from itertools import groupby

from lanewise.analysis.polynomial import Polynomial
from lanewise.ir import ops
from lanewise.ir.types import Type
from lanewise.ir.values import TRUE, Value
from lanewise.targets import costs
from lanewise.targets.target import Target
from lanewise.vectorizer.dependences import Dependence
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recipe, StepRecipe
from lanewise.vectorizer.recipes.control import Exit, NestedLoop, Skip
from lanewise.vectorizer.recipes.interleaved import Interleaved
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Packed, Scattered, UniformLoad
from lanewise.vectorizer.schedule import accesses_in
from lanewise.vectorizer.translate import RARE

_MOST_FIELDS = 8
_WORTH_SKIPPING = 8.0  # cycles of scalar work


def regroup(nest: Nest, recipes: list[Recipe], dependences: list[Dependence], used_after: list[Value]) -> list[Recipe]:
    for recipe in recipes:
        if isinstance(recipe, NestedLoop):
            carried = [value for step in recipe.loop.phis + recipe.loop.results for value in step.operands]
            recipe.body = regroup(nest, recipe.body, dependences, carried)
    return _skip_unwanted(nest, _interleave(nest.facts.target, recipes, dependences), used_after)


def _interleave(target: Target, recipes: list[Recipe], dependences: list[Dependence]) -> list[Recipe]:
    families: dict[tuple[Polynomial, Type, bool], list[MemoryRecipe]] = {}
    for recipe in recipes:
        if isinstance(recipe, Scattered) and (recipe.access.is_store or recipe.access.is_safe):
            factor, excess = divmod(recipe.access.stride.constant or 0, recipe.access.size)
            if 1 < factor <= _MOST_FIELDS and not excess:
                key = (recipe.place - _offset(recipe), recipe.access.type, recipe.access.is_store)
                families.setdefault(key, []).append(recipe)
    for group in (group for members in families.values() for group in _records(members)):
        is_ambiguous = group.access.is_store and len(group.members) > len(group.fields)
        width = Width(target, max(2, target.vector_bits // group.access.type.bits), 1)
        if not is_ambiguous and group.cost(width) <= sum(member.cost(width) for member in group.members):
            recipes = _with_group(recipes, group, dependences)
    return recipes


def _offset(recipe: MemoryRecipe) -> int:
    return recipe.place.terms.get((), 0)


def _records(members: list[MemoryRecipe]) -> list[Interleaved]:
    """Splits accesses that differ by constants into those that fall in one record."""
    size, stride = members[0].access.size, members[0].access.stride.constant or 0
    groups = []
    while members:
        start = min(map(_offset, members))
        fields: dict[int, list[MemoryRecipe]] = {}
        for member in members:
            field, excess = divmod(_offset(member) - start, size)
            if not excess and field * size < stride:
                fields.setdefault(field, []).append(member)
        groups.append(Interleaved(fields, stride // size))
        members = [member for member in members if member not in groups[-1].members]
    return groups


def _with_group(recipes: list[Recipe], group: Interleaved, dependences: list[Dependence]) -> list[Recipe]:
    """Loads move up to the first of them and stores down to the last, unless they would pass what they depend on."""
    places = {member: recipes.index(member) for member in group.members}
    meeting = (max if group.access.is_store else min)(places.values())
    related = {pair for each in dependences for pair in ((each.earlier, each.later), (each.later, each.earlier))}
    for member, place in places.items():
        for passed in recipes[min(place, meeting) : max(place, meeting) + 1]:
            if isinstance(passed, Exit) or any((member.access, other) in related for other in accesses_in(passed)):
                return recipes
    return [group if at == meeting else each for at, each in enumerate(recipes) if at == meeting or each not in places]


def _skip_unwanted(nest: Nest, recipes: list[Recipe], used_after: list[Value]) -> list[Recipe]:
    """Wraps each run of steps that serve one branch of the source, where a test would cost less than they do."""
    conditions = _conditions(nest, recipes, used_after)
    pending = {step for recipe in recipes for step in recipe.outputs}
    produced = set(pending)
    regrouped: list[Recipe] = []
    for condition, members in groupby(recipes, conditions.__getitem__):
        run = list(members)
        is_ready = nest.shapes.is_invariant(condition) or (condition in produced and condition not in pending)
        varies, chance = nest.shapes.varies(condition), nest.chances.get(condition, 0.5)
        if condition is not TRUE and is_ready and _is_worth_skipping(nest, run, varies, chance):
            for recipe in run:
                if isinstance(recipe, MemoryRecipe) and (isinstance(recipe, UniformLoad) or not varies):
                    recipe.guard = TRUE
            regrouped.append(Skip(condition, varies, chance, run))
        else:
            for recipe in run:
                if not (regrouped and isinstance(regrouped[-1], Skip) and regrouped[-1].take_in(recipe)):
                    regrouped.append(recipe)
        pending.difference_update(step for recipe in run for step in recipe.outputs)
    used = {*used_after, *(value for recipe in regrouped for value in recipe.inputs)}
    for skip in regrouped:
        if isinstance(skip, Skip):
            skip.outputs = [step for recipe in skip.body for step in recipe.outputs if step in used]
    return regrouped


def _conditions(nest: Nest, recipes: list[Recipe], used_after: list[Value]) -> dict[Recipe, Value]:
    """When each recipe's work matters. A step that the vectorizer added matters just when its users do."""
    conditions: dict[Recipe, Value] = {}
    wanted: dict[Value, Value] = dict.fromkeys(used_after, TRUE)
    for recipe in reversed(recipes):
        condition: Value = TRUE
        if isinstance(recipe, StepRecipe) and not isinstance(recipe, Exit | Packed):
            step = recipe.step
            condition = step.guard if step.op is ops.CHECK else nest.wanted_if.get(step) or wanted.get(step, TRUE)
        conditions[recipe] = condition
        for value in recipe.inputs:
            wanted[value] = condition if wanted.get(value, condition) is condition else TRUE
        wanted[condition] = TRUE
    return conditions


def _is_worth_skipping(nest: Nest, run: list[Recipe], varies: bool, chance: float) -> bool:
    steps = [recipe.step for recipe in run if isinstance(recipe, StepRecipe)]
    work = sum(costs.scalar_cost(step.op, step.type, step.operands) for step in steps)
    if not varies:
        return work > 2 or any(step.guard is not TRUE for step in steps)
    # An update in place, as in `if d < best[j]: best[j] = d`, is seldom needed, and a masked store delays later loads.
    updates = any(step.op is ops.STORE for step in steps) and nest.rereads_rows
    return updates or work > (1 if chance < RARE else _WORTH_SKIPPING)
