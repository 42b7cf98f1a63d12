"""Makes a plan for a loop: a list of recipes that holds at any width. The IR is not touched."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.loops import Loop
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.targets import costs
from lanewise.vectorizer.accesses import Access, find_accesses, find_safe_loads
from lanewise.vectorizer.counters import Cursor
from lanewise.vectorizer.dependences import find_dependences
from lanewise.vectorizer.division import divide_as_floats
from lanewise.vectorizer.forms import Forms
from lanewise.vectorizer.lane_tests import screen_conversions, spell_out_remaining
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.legality import check_steps
from lanewise.vectorizer.liveness import effects, needed_within_a_trip
from lanewise.vectorizer.masks import dissolve_ifs
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recipe, Recurrence
from lanewise.vectorizer.recipes.memory import Contiguous
from lanewise.vectorizer.regroup import regroup
from lanewise.vectorizer.schedule import accesses_in, schedule
from lanewise.vectorizer.settle import settle
from lanewise.vectorizer.shapes import Shapes
from lanewise.vectorizer.stores import defer_stores, merge_stores
from lanewise.vectorizer.translate import Translator


class Plan:
    def __init__(self, nest: Nest, recipes: list[Recipe], deferred: dict[Step, Step]) -> None:
        self.nest = nest
        self.recipes = recipes
        self.recurrences = [recipe for recipe in recipes if isinstance(recipe, Recurrence)]
        self.deferred = deferred  # stores to make once, afterwards, each of a phi's last value

    def cost(self, width: Width) -> float:
        """Cycles for each trip of the source loop."""
        work = costs.BRANCH + costs.SCALAR + sum(recipe.cost(width) for recipe in self.recipes)
        held = sum(recipe.registers(width) for recipe in self.recurrences) + 2 * width.parts
        work += max(0, held - width.target.unit.registers) * (costs.LOAD + costs.STORE)
        return max([work, *(recipe.latency(width) for recipe in self.recurrences)]) / width.trips

    def access_to_align(self) -> Access | None:
        """The access that gains most from alignment, unless the bits of a result would then depend on addresses."""
        # Rows are often short, and then the prologue's test costs more than it saves.
        is_in_a_nest = self.nest.tree.loop.parent or self.nest.tree.loop.children
        if is_in_a_nest or any(recipe.rounds_differently for recipe in self.recurrences):
            return None
        stretch = self.nest.stretch
        contiguous = [each.access for each in self.recipes if isinstance(each, Contiguous) and not each.is_reversed]
        known = [each for each in contiguous if each.place and stretch.is_invariant(stretch.at_first(each.place))]
        return max(known, key=lambda access: (access.size, access.is_store), default=None)

    def finishing_cost(self, width: Width) -> float:
        return sum(recipe.finishing_cost(width) for recipe in self.recurrences)


def _find_stretch(nest: Nest) -> tuple[Forms, list[Cursor]]:
    """The first half of planning, which says on what trips no exit is taken and no affine check fails."""
    dissolve_ifs(nest, nest.tree)
    screen_conversions(nest)
    stores = [step for step in nest.steps if step.op is ops.STORE]
    loads = [step for step in nest.steps if step.op is ops.LOAD]
    nest.unsteady = {load for load in loads if any(nest.facts.may_overlap(load, store) for store in stores)}
    nest.shapes = Shapes(nest.tree, nest.unsteady)
    forms = Forms(nest)
    cursors = settle(forms)
    nest.shapes = Shapes(nest.tree, nest.unsteady)
    return forms, cursors


def make_plan(nest: Nest, trips: Callable[[Loop], float]) -> Plan:
    """Raises Refusal if the loop can't be vectorized. `trips` estimates how long a nested loop runs."""
    check_steps(nest)
    forms, cursors = _find_stretch(nest)
    accesses = find_accesses(forms)
    if any(access.is_store and access.loop for access in accesses.values()):
        from lanewise.vectorizer.cells import hold_cells

        hold_cells(forms, accesses)
    find_safe_loads(forms, list(accesses.values()))
    merge_stores(nest, accesses)
    deferred = defer_stores(nest, accesses)
    results = [phi.operands[1] for phi in nest.tree.phis]
    divide_as_floats(nest, needed_within_a_trip(nest, accesses, effects(nest) + results))
    recurrences = []
    if len(nest.tree.phis) > len(nest.inductions):
        from lanewise.vectorizer.recurrences import find_recurrences

        recurrences = find_recurrences(forms, accesses, cursors)
    spell_out_remaining(nest)
    recipes = Translator(forms, accesses, trips).translate(recurrences)
    needed = {access for recipe in recipes for access in accesses_in(recipe)}
    dependences = find_dependences(forms, [access for access in accesses.values() if access in needed])
    return Plan(nest, regroup(nest, schedule(nest, recipes, dependences), dependences, []), deferred)
