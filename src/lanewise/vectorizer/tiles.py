"""Register tiles, by unroll-and-jam.

Interleaving a loop at one lane jams its trips into the loops inside it. If one of those is then vectorized, the jammed
trips share the vectors that they load: in a matrix product, several rows of the result share each row of the right
factor.
"""

from __future__ import annotations

from lanewise.ir.instructions import Instr
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.control import NestedLoop, every_recipe
from lanewise.vectorizer.recipes.memory import Contiguous, MemoryRecipe, UniformLoad


def jamming_width(outer: Plan, inner: Plan) -> Width | None:
    """`inner` is the chosen plan of the one loop inside `outer`'s. None unless all its vector loads would be shared."""
    loops = [recipe for recipe in every_recipe(outer.recipes) if isinstance(recipe, NestedLoop)]
    if len(loops) != 2 or any(loop.is_divergent for loop in loops) or outer.recurrences:
        return None
    streamed = _nested_accesses(inner, Contiguous)
    is_simple = len(loops[1].body) <= 12 and len(_nested_accesses(inner, MemoryRecipe)) > len(streamed) > 0
    if not is_simple or not set(streamed) <= set(_nested_accesses(outer, UniformLoad)):
        return None
    target = outer.nest.facts.target
    return Width(target, 1, 4 if target.unit.registers > 16 else 3)


def _nested_accesses(plan: Plan, kind: type[MemoryRecipe]) -> list[Instr]:
    return [each.step.source for each in every_recipe(plan.recipes) if isinstance(each, kind) and each.access.loop]
