"""Which steps a loop needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from lanewise.analysis.regions import Repeat, Step, walk
from lanewise.ir import ops
from lanewise.ir.values import Value
from lanewise.vectorizer.accesses import Access, inputs_of
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import expanded


def reachable(roots: Iterable[Value], inputs: Callable[[Step], Sequence[Value]]) -> dict[Step, None]:
    found: dict[Step, None] = {}
    pending = list(roots)
    while pending:
        value = pending.pop()
        if isinstance(value, Step) and value not in found:
            found[value] = None
            pending += inputs(value)
    return found


def effects(nest: Nest) -> list[Value]:
    """What must be computed even if nothing uses it: stores, checks, and what steers nested loops."""
    found: list[Value] = []
    for item in walk(nest.tree.body):
        if isinstance(item, Repeat):
            found.append(item.guard)
        elif isinstance(item, Step) and (item.op.checks or item.op is ops.STORE or item.op is ops.BRANCH):
            found.append(item)
    return found


def needed_within_a_trip(nest: Nest, accesses: dict[Step, Access], roots: Iterable[Value]) -> dict[Step, None]:
    def inputs(step: Step) -> list[Value]:
        if step in nest.tree.phis:
            return []
        return inputs_of(accesses[step]) if step in accesses else expanded(step.inputs)

    return reachable(roots, inputs)
