"""A nest whose inner loop is best vectorized when it is long may get a second version, for when it proves short."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.vectorizer.estimates import USUAL_TRIPS
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.plan import Plan
from lanewise.vectorizer.recipes.control import NestedLoop
from lanewise.vectorizer.stretch import Scope
from lanewise.vectorizer.widths import best_width

_LENGTHS = (32, 16, 8)  # each is tried at three quarters of itself
_MARGIN = 0.5  # another version costs compile time, so it must come in under this share


def plan_for_short_rows(
    plan: Plan, widths: list[Width], as_written: Callable[[float], float]
) -> tuple[Width, int] | None:
    """Limits the outer loop's plan to inner loops of fewer than some trips, if it then wins. Gives that number.

    `as_written` gives the cost of an outer trip without this plan, from the number of inner trips.
    """
    inner = [recipe for recipe in plan.recipes if isinstance(recipe, NestedLoop)]
    lasts = [plan.nest.last_trips.get(recipe.counter) for recipe in inner]
    stretch = plan.nest.stretch
    known = [last for last in lasts if last is not None and stretch.is_invariant(last)]
    if len(known) < len(inner) or not all(recipe.is_counted and recipe.trips == USUAL_TRIPS for recipe in inner):
        return None
    for length in _LENGTHS:
        for recipe in inner:
            recipe.trips = 0.75 * length
        width = best_width(plan, [width for width in widths if width.parts == 1])
        if width and plan.cost(width) < _MARGIN * as_written(0.75 * length):
            return (width, length) if stretch.require([-last + (length - 2) for last in known], Scope({})) else None
    return None
