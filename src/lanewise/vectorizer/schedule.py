"""Orders the outermost loop's recipes. Each runs for all lanes before the next, so statements may have to move.

What lies on a cycle of dependences can't be so ordered. Cycles are first cut, where a test at run time or a limit on
the width rules a dependence out, and what is left of them runs lane by lane.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator

from lanewise.analysis.components import strong_components
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.types import FloatType
from lanewise.vectorizer.accesses import Access
from lanewise.vectorizer.dependences import Dependence, Risk
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.arithmetic import Test
from lanewise.vectorizer.recipes.base import Recipe, Recurrence, StepRecipe
from lanewise.vectorizer.recipes.control import NestedLoop, every_recipe
from lanewise.vectorizer.recipes.interleaved import Interleaved
from lanewise.vectorizer.recipes.memory import MemoryRecipe, Packed
from lanewise.vectorizer.recipes.scans import Previous
from lanewise.vectorizer.recipes.serial import Serial
from lanewise.vectorizer.refusal import Refusal, at_line, quoted
from lanewise.vectorizer.stretch import Scope

Graph = dict[Recipe, list[Recipe]]  # what must come before each recipe

_SHORTEST_DISTANCE = 4  # narrower vectors gain too little


def accesses_in(recipe: Recipe) -> list[Access]:
    groups = (each.members if isinstance(each, Serial | Interleaved) else [each] for each in every_recipe([recipe]))
    return [member.access for group in groups for member in group if isinstance(member, MemoryRecipe)]


def schedule(nest: Nest, recipes: list[Recipe], dependences: list[Dependence]) -> list[Recipe]:
    """Takes the dependences that it rules out from the list."""
    owner = {access: recipe for recipe in recipes for access in accesses_in(recipe)}
    for dependence in dependences:
        is_inside = owner[dependence.earlier] is owner[dependence.later]
        if is_inside and dependence.crosses_trips and not _rule_out(nest, dependence.risks[:1]):
            raise Refusal(_memory_cause(dependence))
    fixed = _value_and_test_order(recipes)
    while True:
        graph = {recipe: list(earlier) for recipe, earlier in fixed.items()}
        between = [each for each in dependences if owner[each.earlier] is not owner[each.later]]
        for dependence in between:
            graph[owner[dependence.later]].append(owner[dependence.earlier])
        components = _components(graph)
        component_of = {recipe: component for component in components for recipe in component}
        cyclic = [each for each in between if component_of[owner[each.earlier]] is component_of[owner[each.later]]]
        cut = [each for each in cyclic if each.is_backward and _rule_out(nest, each.risks)]
        cut = cut or [each for each in cyclic if _rule_out(nest, each.risks)]
        if not cut:
            break
        dependences[:] = [each for each in dependences if each not in cut]
    ordered = []
    for component in _in_program_order(components, graph):
        is_cycle = len(component) > 1 or component[0] in graph[component[0]]
        inside = [each for each in cyclic if owner[each.earlier] in component]
        ordered.append(_serial(nest, component, inside, recipes) if is_cycle else component[0])
    return ordered


def _rule_out(nest: Nest, risks: list[Risk]) -> bool:
    stretch = nest.stretch
    if not all(risk.unless or risk.split or risk.distance >= _SHORTEST_DISTANCE for risk in risks):
        return False
    for risk in risks:
        if risk.split and stretch.require([risk.split], Scope({})):
            stretch.resumes = True
        elif risk.unless or risk.distance < _SHORTEST_DISTANCE:
            stretch.alternatives.append([*risk.unless, -stretch.width.polynomial + risk.distance])
        else:
            stretch.widest = min(stretch.widest, risk.distance)
    return True


def _value_and_test_order(recipes: list[Recipe]) -> Graph:
    producers = {step: recipe for recipe in recipes for step in recipe.outputs}
    graph = {
        recipe: [producers[value] for value in recipe.inputs if isinstance(value, Step) and value in producers]
        for recipe in recipes
    }
    tests = [recipe for recipe in recipes if any(isinstance(each, Test) for each in every_recipe([recipe]))]
    # A value from an earlier trip is sound only if that trip passed all its tests.
    fed_back = _after({recipe for recipe in recipes if isinstance(recipe, Previous)}, graph) if tests else set()
    passed: list[Recipe] = []
    for recipe in recipes if tests else ():
        accesses = accesses_in(recipe)
        if any(access.is_store for access in accesses):
            graph[recipe] += tests
        elif isinstance(recipe, NestedLoop) or not all(access.is_safe for access in accesses):
            graph[recipe] += [test for test in tests if test is not recipe] if recipe in fed_back else passed
        if recipe in tests:
            passed.append(recipe)
    return graph


def _after(sources: set[Recipe], graph: Graph) -> set[Recipe]:
    while added := {recipe for recipe, earlier in graph.items() if not sources.isdisjoint(earlier)} - sources:
        sources |= added
    return sources


def _components(graph: Graph) -> list[list[Recipe]]:
    finished: list[Recipe] = []
    later: Graph = {recipe: [] for recipe in graph}
    for recipe, earlier in graph.items():
        for source in earlier:
            later[source].append(recipe)
    seen = set()
    stack: list[tuple[Recipe | None, Iterator[Recipe]]] = [(None, iter(graph))]
    while stack:
        unseen = next((recipe for recipe in stack[-1][1] if recipe not in seen), None)
        if unseen is not None:
            seen.add(unseen)
            stack.append((unseen, iter(later[unseen])))
        elif done := stack.pop()[0]:
            finished.append(done)
    return strong_components(finished[::-1], graph.__getitem__)


def _in_program_order(components: list[list[Recipe]], graph: Graph) -> list[list[Recipe]]:
    """A topological order that keeps as close to the source's as it can."""
    position = {recipe: at for at, recipe in enumerate(graph)}
    keyed = {max(map(position.__getitem__, component)): component for component in components}
    key_of = {recipe: key for key, component in keyed.items() for recipe in component}
    later: dict[int, list[int]] = {key: [] for key in keyed}
    waiting = dict.fromkeys(keyed, 0)
    for recipe, earlier in graph.items():
        for source in earlier:
            if key_of[source] != key_of[recipe]:
                later[key_of[source]].append(key_of[recipe])
                waiting[key_of[recipe]] += 1
    ready, ordered = sorted(key for key, count in waiting.items() if not count), []
    while ready:
        key = heapq.heappop(ready)
        ordered.append(sorted(keyed[key], key=position.__getitem__))
        for follower in later[key]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, follower)
    return ordered


def _serial(nest: Nest, cycle: list[Recipe], dependences: list[Dependence], recipes: list[Recipe]) -> Serial:
    phis = [recipe.phis[0] for recipe in cycle if type(recipe) is Previous]
    members = [each for each in cycle if isinstance(each, StepRecipe) and not isinstance(each, Test | Packed)]
    cause = _cause(cycle, members, dependences)
    if len(phis) + len(members) < len(cycle):
        raise Refusal(cause)
    serial = Serial(phis, members, cause)
    used = {value for recipe in recipes if recipe not in cycle for value in recipe.inputs}
    serial.outputs = [step for step in serial.outputs if step in used]
    serial.varying_inputs = sum(map(nest.shapes.varies, serial.inputs))
    return serial


def _cause(cycle: list[Recipe], members: list[StepRecipe], dependences: list[Dependence]) -> str:
    crossing = [each for each in dependences if each.crosses_trips]
    if crossing:
        return _memory_cause(max(crossing, key=lambda each: (each.is_backward, not each.later.is_store)))
    phis = [phi for recipe in cycle if isinstance(recipe, Recurrence) for phi in recipe.phis]
    if not phis:
        test = next(each for each in every_recipe(cycle) if isinstance(each, Test))
        return f"the check or exit{at_line(test.step.source)} can't be tested until the trip has stored something"
    name = quoted(phis[0].source.name, "a variable")
    kinds = {member.step.op for member in members} - {ops.SELECT}
    if isinstance(phis[0].type, FloatType) and len(phis) == 1 and kinds in ({ops.FADD}, {ops.FSUB}, {ops.FMUL}):
        return f"{name} must be rounded in source order to give the same bits; fastmath=True allows another order"
    if isinstance(phis[0].type, FloatType) and any(isinstance(recipe, NestedLoop) for recipe in cycle):
        return f"{name} is carried through its inner loop from one trip to the next"
    return f"each trip needs the value of {name} from the trip before"


def _memory_cause(dependence: Dependence) -> str:
    earlier, later = dependence.earlier, dependence.later
    verbs = ["writes" if access.is_store else "reads" for access in (later, earlier)]
    where = earlier.array if earlier.array == later.array else f"{earlier.array}, which may overlap {later.array}"
    return (
        f"a trip may {verbs[0][:-1]}{at_line(later.step.source)} an element that an earlier one "
        f"{verbs[1]}{at_line(earlier.step.source)}, in {where}"
    )
