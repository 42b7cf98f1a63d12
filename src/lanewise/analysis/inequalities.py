"""Linear inequalities that hold in parts of a function, and a bounded search for what follows from them.

Program points are numbered in the dominator tree's preorder, so what a branch or a check establishes holds over one
run of numbers: a `Scope`. Each fact is filed under its youngest atom. To bound a form, the search eliminates its
youngest atom with one of these facts (Fourier and Motzkin's step), or splits it into the values it can have, and
goes on with older and older atoms.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from lanewise.analysis.intervals import Interval, full, meet
from lanewise.analysis.linear import ZERO, Linear
from lanewise.ir.values import ConstInt, Value

Scope = tuple[int, int]  # the first point, and the one after the last
_Item = TypeVar("_Item")

# Where the search stands: points whose facts apply, each only to atoms of a rank below its limit.
_Context = tuple[tuple[int, float], ...]
_ANY_RANK = float("inf")

_STEPS_PER_QUERY = 32
_DEEPEST_SPLIT = 5
_FACTS_PER_ATOM = 6  # the nearest ones
_CONSEQUENCE_DEPTH = 3


class _Scoped(Generic[_Item]):
    """Items with nested scopes, added in the order in which these start."""

    __slots__ = ("_enclosing", "_items", "_starts", "_stops")

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []
        self._enclosing: list[int] = []
        self._items: list[_Item] = []

    def add(self, item: _Item, scope: Scope) -> None:
        self._enclosing.append(self._find(scope[0]))
        self._starts.append(scope[0])
        self._stops.append(scope[1])
        self._items.append(item)

    def _find(self, point: int) -> int:
        index = bisect_right(self._starts, point) - 1
        while index >= 0 and self._stops[index] <= point:
            index = self._enclosing[index]
        return index

    def innermost(self, point: int, default: _Item) -> _Item:
        index = self._find(point)
        return default if index < 0 else self._items[index]

    def nearest(self, point: int, count: int) -> list[_Item]:
        found: list[_Item] = []
        index = self._find(point)
        while index >= 0 and len(found) < count:
            found.append(self._items[index])
            index = self._enclosing[index]
        return found


class Choice:
    """The values that an atom can have, each with the point at which it is chosen."""

    __slots__ = ("cases", "first_variant", "sign")

    def __init__(self, cases: Sequence[tuple[Value, int]], sign: int = 0, first_variant: int | None = None) -> None:
        self.cases = cases
        self.sign = sign  # if not 0, splitting helps only where the atom's coefficient has this sign
        # For a loop's phi, whose cases are its start and its next value: the lowest rank that varies in the loop.
        self.first_variant = first_variant


class Inequalities:
    """What is known of one function's integers. A fact is a form that is at least zero."""

    __slots__ = ("_assumed", "_axioms", "_facts", "_narrowed", "_steps", "choices", "forms", "intervals", "ranks")

    def __init__(self) -> None:
        self.intervals: dict[Value, Interval] = {}  # true wherever the value is defined
        self.forms: dict[Value, Linear] = {}
        self.ranks: dict[Value, int] = {}  # of atoms, by age
        self.choices: dict[Value, Choice] = {}
        self._narrowed: dict[Value, _Scoped[Interval]] = {}
        # By youngest atom, and whether they bound it from below.
        self._axioms: dict[tuple[Value, bool], list[Linear]] = {}
        self._facts: dict[tuple[Value, bool], _Scoped[Linear]] = {}
        self._assumed: dict[Value, Linear] = {}  # the hypotheses of inductions under way
        self._steps = 0

    def form(self, value: Value) -> Linear:
        """A value that has been given no form is a new atom."""
        form = self.forms.get(value)
        if form is None:
            if isinstance(value, ConstInt):
                form = Linear({}, value.signed)
            else:
                form = Linear({value: 1})
                self.ranks[value] = len(self.ranks)
            self.forms[value] = form
        return form

    def sum(self, terms: Iterable[tuple[Value, int]]) -> Linear:
        total = ZERO
        for value, factor in terms:
            total = total.plus(self.form(value), factor)
        return total

    def interval(self, value: Value, point: int) -> Interval:
        interval = self.intervals.get(value)
        if interval is None:
            interval = (value.signed, value.signed) if isinstance(value, ConstInt) else full(value.type.bits)
            self.intervals[value] = interval
        narrowed = self._narrowed.get(value)
        return narrowed.innermost(point, interval) if narrowed else interval

    def narrow(self, value: Value, bounds: Interval, scope: Scope) -> None:
        old = self.interval(value, scope[0])
        new = meet(old, bounds)
        if new != old:
            self._narrowed.setdefault(value, _Scoped()).add(new, scope)

    def add_axiom(self, atom: Value, fact: Linear) -> None:
        """Records a fact that comes from the definition of its youngest atom."""
        self._axioms.setdefault((atom, fact.terms[atom] > 0), []).append(fact)

    def assume(self, fact: Linear, scope: Scope, depth: int = _CONSEQUENCE_DEPTH) -> None:
        """Records a fact, and some of what it says about older atoms. Scopes must come in the order of their starts."""
        context = ((scope[0], _ANY_RANK),)
        if not fact.terms or self._floor(fact, context) >= 0:
            return
        atom = max(fact.terms, key=self.ranks.__getitem__)
        coefficient = fact.terms[atom]
        rest = fact.without(atom)
        low, high = self.interval(atom, scope[0])
        reach = -self._floor(rest.times(-1), context) // abs(coefficient)
        self.narrow(atom, (-reach, high) if coefficient > 0 else (low, reach), scope)
        if rest.terms:
            self._facts.setdefault((atom, coefficient > 0), _Scoped()).add(fact, scope)
        if depth:
            self.assume(rest.offset(coefficient * (high if coefficient > 0 else low)), scope, depth - 1)
            for axiom in self._axioms.get((atom, coefficient < 0), ()):
                self.assume(fact.times(abs(axiom.terms[atom])).plus(axiom, abs(coefficient)), scope, depth - 1)

    def holds(self, goal: Linear, point: int) -> bool:
        """Whether `goal` is sure to be at least zero."""
        self._steps = _STEPS_PER_QUERY
        return self._search(goal, ((point, _ANY_RANK),), 0) >= 0

    def least(self, form: Linear, point: int) -> int:
        """The best lower bound that the search finds."""
        self._steps = _STEPS_PER_QUERY
        return self._search(form, ((point, _ANY_RANK),), None)

    def _interval_in(self, atom: Value, context: _Context) -> Interval:
        if atom not in self._narrowed:
            return self.intervals.get(atom) or full(atom.type.bits)
        interval = self.intervals[atom]
        rank = self.ranks[atom]
        for point, limit in context:
            if rank < limit:
                interval = meet(interval, self._narrowed[atom].innermost(point, interval))
        return interval

    def _floor(self, form: Linear, context: _Context) -> int:
        """The lower bound that intervals alone give."""
        total = form.constant
        for atom, coefficient in form.terms.items():
            total += coefficient * self._interval_in(atom, context)[coefficient < 0]
        return total

    def _bounding(self, atom: Value, from_below: bool, context: _Context) -> Iterator[Linear]:
        if facts := self._facts.get((atom, from_below)):
            for point, limit in context:
                if self.ranks[atom] < limit:
                    yield from facts.nearest(point, _FACTS_PER_ATOM)
        yield from self._axioms.get((atom, from_below), ())
        hypothesis = self._assumed.get(atom)
        if hypothesis and (hypothesis.terms[atom] > 0) == from_below:
            yield hypothesis

    def _search(self, form: Linear, context: _Context, wanted: int | None) -> int:
        """A lower bound of `form`. The search stops early if it reaches `wanted`."""
        best = self._floor(form, context)
        if not form.terms or self._steps <= 0 or (wanted is not None and best >= wanted):
            return best
        self._steps -= 1
        for bound in self._eliminations(form, context, wanted):
            best = max(best, bound)
            if wanted is not None and best >= wanted:
                break
        return best

    def _eliminations(self, form: Linear, context: _Context, wanted: int | None) -> Iterator[int]:
        """The bound that each way of removing the youngest atom leads to."""
        atom = max(form.terms, key=self.ranks.__getitem__)
        coefficient = form.terms[atom]
        for fact in self._bounding(atom, coefficient > 0, context):
            scale = abs(fact.terms[atom])
            remainder = form.times(scale).plus(fact, -abs(coefficient))
            yield -(-self._search(remainder, context, None if wanted is None else (wanted - 1) * scale + 1) // scale)
        rest = form.without(atom)
        interval = self._interval_in(atom, context)
        if rest.terms:
            yield self._search(rest.offset(coefficient * interval[coefficient < 0]), context, wanted)
        choice = self.choices.get(atom)
        if choice is None or len(context) > _DEEPEST_SPLIT or choice.sign * coefficient < 0:
            return
        if choice.first_variant is None:
            yield from self._split(rest, coefficient, choice, interval, context, wanted)
        elif wanted is not None and self._is_invariant(form.offset(-wanted), atom, choice, context):
            yield wanted

    def _split(
        self, rest: Linear, coefficient: int, choice: Choice, interval: Interval, context: _Context, wanted: int | None
    ) -> Iterator[int]:
        """The worst bound among the cases that can give a value in `interval`."""
        bounds = []
        for value, point in choice.cases:
            low, high = self.interval(value, point)
            if low <= interval[1] and interval[0] <= high:
                case = rest.plus(self.form(value), coefficient)
                bounds.append(self._search(case, ((point, _ANY_RANK), *context), wanted))
                if wanted is not None and bounds[-1] < wanted:
                    return
        if bounds:
            yield min(bounds)

    def _is_invariant(self, goal: Linear, phi: Value, choice: Choice, context: _Context) -> bool:
        """Proves by induction over a loop's trips that `goal` is at least zero."""
        variant = choice.first_variant
        assert variant is not None
        rest = goal.without(phi)
        if phi in self._assumed or any(self.ranks[atom] >= variant for atom in rest.terms):
            return False
        # What is known of this trip's values says nothing of an earlier trip's.
        outside = tuple((point, min(limit, variant)) for point, limit in context)
        first, following = (
            (rest.plus(self.form(value), goal.terms[phi]), ((point, _ANY_RANK), *outside))
            for value, point in choice.cases
        )
        if self._search(*first, 0) < 0:
            return False
        self._assumed[phi] = goal
        kept = self._search(*following, 0) >= 0
        del self._assumed[phi]
        return kept
