"""Finds the phis that remember one trip: minima and maxima, what is recorded with them, and last matches."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.polynomial import Polynomial
from lanewise.analysis.regions import Step, Writer
from lanewise.ir import ops
from lanewise.ir.flags import NNAN
from lanewise.ir.predicates import inverted_float, inverted_integer, swapped
from lanewise.ir.types import I1, FloatType, PointerType
from lanewise.ir.values import TRUE, Value
from lanewise.vectorizer.counters import Conditions, conditional_update, dependents
from lanewise.vectorizer.forms import Forms, has_form
from lanewise.vectorizer.lane_tests import add_test
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.combiners import Combiner
from lanewise.vectorizer.recipes.scans import Scan
from lanewise.vectorizer.recipes.selections import LONGEST_STRETCH, Selection

_EXTREMES = {ops.SMIN: "slt", ops.SMAX: "sgt", ops.UMIN: "ult", ops.UMAX: "ugt"}


class Contest(NamedTuple):
    """`candidate` wins if `candidate <predicate> best`."""

    best: Step
    candidate: Value
    predicate: str

    @property
    def direction(self) -> str:
        """ "g" or "l", with the signedness of integers."""
        return self.predicate[1] if isinstance(self.best.type, FloatType) else self.predicate[:2]

    @property
    def takes_nan(self) -> bool:
        return isinstance(self.best.type, FloatType) and self.predicate[0] == "u"


class Group:
    """Phis that change together: when `guards` hold and, if there is a contest, it is won."""

    def __init__(self, contest: Contest | None, guards: Conditions, rivals: list[Step]) -> None:
        self.contest = contest
        self.guards = guards
        self.rivals = rivals  # the opposite extremes, after whose `if` this one's is an `elif`
        self.followers: dict[Step, Value] = {}

    @property
    def phis(self) -> list[Step]:
        return [*([self.contest.best] if self.contest else ()), *self.followers]

    @property
    def inputs(self) -> list[Value]:
        candidates = [self.contest.candidate] if self.contest else []
        return [*candidates, *(guard for guard, _ in self.guards), *self.followers.values()]

    def as_selection(self, forms: Forms, has_stores: bool) -> Selection:
        nest, contest = forms.nest, self.contest
        writer = nest.writer(self.phis[0])
        guard, key = all_of(writer, self.guards), None
        if contest:
            best, candidate, predicate = contest
            if contest.takes_nan:  # a NaN would win and then lose, which only the original loop can follow
                add_test(writer, writer.pure(ops.FCMP, I1, candidate, candidate, attr="ord"), guard)
                _require_at_start(nest, writer.pure(ops.FCMP, I1, best, best, attr="ord"))
                predicate = "o" + predicate[1:]
            for rival in self.rivals:
                compare = ops.FCMP if isinstance(best.type, FloatType) else ops.ICMP
                _require_at_start(nest, writer.pure(compare, I1, best, rival, attr=predicate[:2] + "e"))
            key = (best, candidate, predicate)
        strided = {phi: form for phi, value in self.followers.items() if (form := _by_trip(forms, value)) is not None}
        kept = {phi: value for phi, value in self.followers.items() if phi not in strided}
        selection = Selection(key, guard, kept, strided, may_rescan=not has_stores)
        if selection.numbers_trips and selection.number.bits == 32:
            nest.stretch.limit(LONGEST_STRETCH)
        return selection


def _require_at_start(nest: Nest, condition: Value) -> None:
    nest.stretch.conditions.append((condition, ()))
    nest.stretch.resumes = True


def _by_trip(forms: Forms, value: Value) -> Polynomial | None:
    if not has_form(value.type):
        return None
    form = forms.of(value)
    is_known = not form.assumes and all(map(forms.stretch.is_invariant, form.value.split(forms.stretch.trip)))
    return form.value if is_known else None


def all_of(writer: Writer, conditions: Conditions) -> Value:
    total: Value = TRUE
    for condition, truth in conditions:
        total = writer.both(total, condition if truth else writer.negate(condition))
    return total


def _contest(condition: Value, truth: bool, phis: list[Step]) -> Contest | None:
    if not isinstance(condition, Step) or condition.op not in (ops.ICMP, ops.FCMP):
        return None
    invert = inverted_float if condition.op is ops.FCMP else inverted_integer
    predicate, (left, right) = condition.attr if truth else invert(condition.attr), condition.operands
    if predicate[1:] not in ("gt", "ge", "lt", "le") or isinstance(left.type, PointerType):
        return None
    if condition.flags & NNAN:
        predicate = "o" + predicate[1:]
    for best, candidate, relation in ((right, left, predicate), (left, right, swapped(predicate))):
        if isinstance(best, Step) and best in phis:
            return Contest(best, candidate, relation)
    return None


def own_contest(phi: Step) -> tuple[Contest, Conditions] | None:
    """How a phi keeps a minimum or maximum, and under what other conditions."""
    conditions, value = conditional_update(phi)
    for condition in conditions:
        contest = _contest(*condition, [phi])
        if contest and contest.candidate is value:
            return contest, [other for other in conditions if other != condition]
    if isinstance(value, Step) and value.op in _EXTREMES and phi in value.operands:
        return Contest(phi, value.operands[value.operands[0] is phi], _EXTREMES[value.op]), conditions
    return None


def _group(contest: Contest, conditions: Conditions, contests: dict[Step, Contest]) -> Group:
    """While the minimum is below the maximum, what beats one can't beat the other, so an `elif` needs no guard."""
    guards, rivals = [], []
    for condition in conditions:
        lost = _contest(*condition, [phi for phi in contests if phi is not contest.best])
        if (
            lost
            and (lost.candidate, lost.direction) == (contest.candidate, contest.direction)
            and contests[lost.best].direction == swapped(lost.direction + "t")[:-1]
            and (lost.predicate[2] == "e" or contest.predicate[2] == "t")
        ):
            rivals.append(lost.best)
        else:
            guards.append(condition)
    return Group(contest, guards, rivals)


def find_extremes(phis: list[Step]) -> list[Group]:
    owned = {phi: found for phi in phis if (found := own_contest(phi))}
    contests = {phi: contest for phi, (contest, _) in owned.items()}
    groups = {phi: _group(*found, contests) for phi, found in owned.items()}
    for phi in phis:
        if phi not in groups and not isinstance(phi.type, PointerType):
            _follow(phi, groups, contests)
    return list(groups.values())


def _follow(phi: Step, groups: dict[Step, Group], contests: dict[Step, Contest]) -> None:
    """Adds the phi to the group, if there is one, whose contest decides when it changes."""
    conditions, value = conditional_update(phi)
    for condition in conditions:
        contest = _contest(*condition, list(groups))
        if contest is None:
            continue
        group, own = groups[contest.best], contests[contest.best]
        rest = _group(contest, [other for other in conditions if other != condition], contests)
        # Equal integers are the same, so the first follower may choose how ties go.
        may_differ = not isinstance(own.best.type, FloatType) and not group.followers
        agrees = contest == group.contest or (
            may_differ and (contest.candidate, contest.direction) == (own.candidate, own.direction)
        )
        if agrees and set(rest.guards) == set(group.guards):
            group.contest = contest
            group.followers[phi] = value
            return


def find_last_matches(phis: list[Step]) -> list[Group]:
    groups: dict[tuple[tuple[Value, bool], ...], Group] = {}
    for phi in phis:
        conditions, value = conditional_update(phi)
        if conditions and not isinstance(phi.type, PointerType):
            groups.setdefault(tuple(conditions), Group(None, conditions, [])).followers[phi] = value
    return list(groups.values())


def running_extreme(nest: Nest, phi: Step) -> Scan | None:
    """A scan for a minimum or maximum that the loop reads. A NaN never wins, so the identity can stand for it."""
    found, tainted = own_contest(phi), dependents(phi, nest.steps)
    if found is None or found[0].takes_nan:
        return None
    (_, candidate, predicate), guards = found
    if candidate in tainted or any(guard in tainted for guard, _ in guards):
        return None
    writer = nest.writer(phi)
    guard = all_of(writer, guards)
    if isinstance(phi.type, FloatType):
        combiner = Combiner(ops.SELECT, predicate=predicate)
        guard = writer.both(guard, writer.pure(ops.FCMP, I1, candidate, candidate, attr="ord"))
    else:
        combiner = Combiner(next(op for op, strict in _EXTREMES.items() if strict[:2] == predicate[:2]))
    contribution = writer.select(guard, candidate, combiner.identity(phi.type))
    return Scan(phi, combiner, contribution, Step(ops.PHI, phi.type, [phi], phi.source))
