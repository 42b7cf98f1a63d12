"""Chooses a recipe for each phi of the outermost loop that is not an induction."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir.types import I1
from lanewise.vectorizer.accesses import Access
from lanewise.vectorizer.chains import Chain, find_chain
from lanewise.vectorizer.contests import Group, all_of, find_extremes, find_last_matches, running_extreme
from lanewise.vectorizer.counters import Cursor, advances_if
from lanewise.vectorizer.forms import Forms
from lanewise.vectorizer.liveness import effects, needed_within_a_trip
from lanewise.vectorizer.masks import are_equal
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recurrence
from lanewise.vectorizer.recipes.scans import Count, Previous, Scan
from lanewise.vectorizer.restarts import restarting_scan


def find_recurrences(forms: Forms, accesses: dict[Step, Access], cursors: list[Cursor]) -> list[Recurrence]:
    nest, steps = forms.nest, forms.nest.steps
    phis = [phi for phi in nest.tree.phis if phi not in nest.inductions]
    chains = {phi: chain for phi in phis if (chain := find_chain(nest, phi, steps))}
    groups, reductions = _find_unobserved(nest, accesses, phis, chains)
    narrowest = min((access.type.bits for access in accesses.values()), default=32)
    has_stores = any(access.is_store for access in accesses.values())
    recipes: list[Recurrence] = [group.as_selection(forms, has_stores) for group in groups]
    selected = [phi for group in groups for phi in group.phis]
    # Counting the bits of a mask beats widening it, where the data is narrow.
    prefers_count = narrowest < 32 and nest.facts.target.architecture == "x86"
    counts = {cursor.phi: cursor for cursor in cursors if cursor.phi not in reductions or prefers_count}
    for phi in phis:
        if phi in selected:
            continue
        chain = chains.get(phi)
        if phi in counts and (count := _count(nest, counts[phi], accesses)):
            recipes.append(count)
        elif chain and chain.may_regroup and phi in reductions:
            recipes.append(chain.as_reduction(narrowest))
        elif chain and chain.may_regroup and not chain.is_nested and phi.type is not I1:
            recipes.append(chain.as_scan())
        else:
            if chain and phi in reductions:
                chain.shorten()
            recipes.append(running_extreme(nest, phi) or restarting_scan(nest, phi) or Previous(phi))
    _count_waits(nest, accesses, [recipe for recipe in recipes if isinstance(recipe, Scan)])
    return recipes


def _count_waits(nest: Nest, accesses: dict[Step, Access], scans: list[Scan]) -> None:
    needed = {scan: needed_within_a_trip(nest, accesses, scan.inputs) for scan in scans}
    for scan in 2 * scans:  # twice, since they may come in any order
        feeding = [each for each in scans if each is not scan and each.phis[0] in needed[scan]]
        scan.waits_for = max((each.waits_for + 1 for each in feeding), default=0)


def _find_unobserved(
    nest: Nest, accesses: dict[Step, Access], phis: list[Step], chains: dict[Step, Chain]
) -> tuple[list[Group], dict[Step, Chain]]:
    """The selections and reductions: those whose phis nothing else reads. Each that fails may make others fail."""
    hopeful = phis
    while True:
        groups = [
            group
            for group in find_extremes(hopeful)
            if group.followers or group.rivals or group.phis[0] not in chains  # a plain reduction is cheaper
        ]
        free = [phi for phi in hopeful if not any(phi in group.phis for group in groups)]
        reductions = {phi: chains[phi] for phi in free if phi in chains}
        groups += find_last_matches([phi for phi in free if phi not in reductions])
        taken = [*reductions, *(phi for group in groups for phi in group.phis)]
        absorbed = {step for chain in reductions.values() for step in chain.steps}
        roots = [effect for effect in effects(nest) if effect not in absorbed]
        roots += [phi.operands[1] for phi in phis if phi not in taken]
        roots += [value for group in groups for value in group.inputs]
        roots += [value for chain in reductions.values() for value in chain.inputs]
        observed = needed_within_a_trip(nest, accesses, roots)
        if not any(phi in observed for phi in taken):
            return groups, reductions
        hopeful = [phi for phi in hopeful if phi not in observed]


def _count(nest: Nest, cursor: Cursor, accesses: dict[Step, Access]) -> Count | None:
    """Also marks the accesses that move with the cursor, one element each time it does."""
    advance = advances_if(cursor.phi)
    if advance is None:
        return None
    condition = all_of(nest.writer(cursor.phi), advance[0])
    stretch = nest.stretch
    for access in accesses.values():
        start, step = access.form.value.split(cursor.atom)
        follows = access.loop is None and step.constant == access.size and stretch.is_invariant(start)
        if follows and are_equal(access.step.guard, condition) and stretch.require(access.form.assumes, access.scope):
            access.place, access.cursor = access.form.value, cursor.atom
    return Count(cursor.phi, condition)
