"""Improves an ordered list of recipes: joins strided accesses into interleaved ones, then skips unwanted work."""

from __future__ import annotations

from lanewise.analysis.polynomial import Polynomial
from lanewise.ir.types import Type
from lanewise.ir.values import Value
from lanewise.targets.target import Target
from lanewise.vectorizer.dependences import Dependence
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recipe
from lanewise.vectorizer.recipes.control import Exit, NestedLoop
from lanewise.vectorizer.recipes.interleaved import Interleaved
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Scattered
from lanewise.vectorizer.schedule import accesses_in
from lanewise.vectorizer.skipping import skip_unwanted

_MOST_FIELDS = 8


def regroup(nest: Nest, recipes: list[Recipe], dependences: list[Dependence], used_after: list[Value]) -> list[Recipe]:
    for recipe in recipes:
        if isinstance(recipe, NestedLoop):
            carried = [value for step in recipe.loop.phis + recipe.loop.results for value in step.operands]
            recipe.body = regroup(nest, recipe.body, dependences, carried)
    return skip_unwanted(nest, _interleave(nest.facts.target, recipes, dependences), used_after)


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
