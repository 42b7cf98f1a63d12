"""Says what a plan does, or why it isn't worth carrying out."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.base import StepRecipe
from lanewise.vectorizer.recipes.control import Compound, every_recipe
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Scattered
from lanewise.vectorizer.recipes.serial import Serial
from lanewise.vectorizer.refusal import at_line
from lanewise.vectorizer.widths import Stage


def describe(plan: Plan, stages: list[Stage]) -> str:
    main = stages[0].width
    shape = main.target.unit.name if main.lanes > 1 else "scalar code"
    notes = [shape + (f", interleaved {main.parts} times" if main.parts > 1 else "")]
    for width, _ in stages[1:]:
        notes.append("a masked epilogue" if width.is_masked else f"an epilogue of {width.lanes} lanes")
    notes += [recipe.note for recipe in every_recipe(plan.recipes) if recipe.note]
    if plan.nest.stretch.alternatives:
        notes.append("overlap tested at run time")
    return "; ".join(dict.fromkeys(notes))


def why_no_gain(plan: Plan, width: Width | None) -> str:
    serial = next((recipe for recipe in plan.recipes if isinstance(recipe, Serial)), None)
    if serial:
        return serial.cause
    target = plan.nest.facts.target
    if not target.vector_bits:
        return "the target has no vector registers"
    if width is None or plan.nest.stretch.trip.high < 16:
        return "it makes too few trips"
    width = Width(target, max(width.lanes, 4), 1)
    leaves = [recipe for recipe in every_recipe(plan.recipes) if not isinstance(recipe, Compound)]
    dearest = max(leaves, key=lambda recipe: recipe.cost(width), default=None)
    if isinstance(dearest, Scattered) and dearest.access.place is not None:
        array = dearest.access.array
        return f"it would be no faster, since it steps through {array} with gaps; loop over a contiguous axis"
    if isinstance(dearest, MemoryRecipe):
        return f"it would be no faster, since each lane would access {dearest.access.array} on its own"
    if isinstance(dearest, StepRecipe) and dearest.cost(width) > width.lanes:
        what = "call" if dearest.step.op is ops.CALL else f"`{dearest.step.op.name.removeprefix('llvm.')}`"
        return (
            f"it would be no faster, since {target.unit.name} has no {what} for vectors{at_line(dearest.step.source)}"
        )
    return "it would be no faster"
