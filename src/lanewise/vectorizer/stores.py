"""Takes stores out of the loop's way: those that a later one overwrites, or joins on the other side of a branch."""

from __future__ import annotations

from lanewise.analysis.regions import Item, Step, Writer, steps_of
from lanewise.ir import ops
from lanewise.ir.values import TRUE
from lanewise.vectorizer.accesses import Access
from lanewise.vectorizer.masks import always_holds, are_exclusive
from lanewise.vectorizer.nest import Nest


def defer_stores(nest: Nest, accesses: dict[Step, Access]) -> dict[Step, Step]:
    """Removes the stores that only keep a fixed place up to date with a phi. Gives that phi for each."""
    phis = {phi.operands[1]: phi for phi in nest.tree.phis}
    deferred = {}
    for step, access in list(accesses.items()):
        is_fixed = access.is_store and access.loop is None and nest.shapes.is_invariant(access.address)
        if not is_fixed or step.guard is not TRUE or step.operands[0] not in phis:
            continue
        if not any(nest.facts.may_overlap(step, other) for other in accesses if other is not step):
            deferred[step] = phis[step.operands[0]]
            nest.tree.body.remove(step)
            del accesses[step]
    return deferred


def merge_stores(nest: Nest, accesses: dict[Step, Access]) -> None:
    """Two stores to one place become one, of a blend. If one or the other always runs, it needs no mask."""
    for body in nest.sequences():
        for first in [item for item in body if isinstance(item, Step) and item.op is ops.STORE]:
            second = _next_store(nest, accesses, first, body[body.index(first) + 1 :])
            if second is None:
                continue
            blending: list[Item] = []
            writer = Writer(blending, second.source)
            second.operands[0] = writer.select(second.guard, second.operands[0], first.operands[0])
            either = writer.either(first.guard, second.guard)
            second.guard = nest.wanted_if[second] = TRUE if always_holds(either) else either
            accesses[second].scope = accesses[second].scope._replace(when=())
            body[body.index(second) : body.index(second)] = blending
            body.remove(first)
            del accesses[first]


def _next_store(nest: Nest, accesses: dict[Step, Access], first: Step, following: list[Item]) -> Step | None:
    """The next store to the same place, if `first` can wait until then."""
    one = accesses[first]
    for item in following:
        if isinstance(item, Step) and item.op is ops.BRANCH:
            return None
        for step in steps_of([item]):
            other = accesses.get(step)
            if other is None or not nest.facts.may_overlap(first, step):
                continue
            is_same_place = one.address is other.address or (one.place is not None and one.place == other.place)
            if step is item and other.is_store and is_same_place and one.type is other.type:
                return step
            if step is not item or not are_exclusive(first.guard, nest.wanted_if[step]):
                return None
    return None
