"""Which accesses may meet in memory while their trips are in flight together, and what would rule that out."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.polynomial import Atom, Derived, Polynomial, constant, if_negative
from lanewise.vectorizer.accesses import Access
from lanewise.vectorizer.forms import Form, Forms
from lanewise.vectorizer.refusal import Refusal
from lanewise.vectorizer.stretch import MOST_LANES, MOST_TRIPS, Scope

_MOST_PAIRS = 2000


class Risk(NamedTuple):
    """Two accesses may meet, unless one of these polynomials is found at run time not to be negative."""

    unless: tuple[Polynomial, ...] = ()
    distance: int = 0  # in trips, if they can meet at no smaller one
    split: Polynomial | None = None  # a requirement that ends the stretch short of the one trip where they meet


class Dependence(NamedTuple):
    """`earlier` must run before `later`, for all lanes, unless every one of the risks is ruled out."""

    earlier: Access
    later: Access
    risks: list[Risk]
    crosses_trips: bool
    is_backward: bool  # `later` comes first in the source


class Span(NamedTuple):
    """Along one axis, what one trip touches: from `low` up to `high`, which is excluded."""

    low: Polynomial
    high: Polynomial


class Dimension(NamedTuple):
    first: Span
    second: Span
    is_axis: bool  # in elements of one array, not in bytes


def find_dependences(forms: Forms, accesses: list[Access]) -> list[Dependence]:
    pairs = [
        (first, second)
        for at, first in enumerate(accesses)
        for second in accesses[at + (first.loop is None) :]  # lanes store in order, but not across a nested loop
        if (first.is_store or second.is_store) and forms.nest.facts.may_overlap(first.step, second.step)
    ]
    if len(pairs) > _MOST_PAIRS:
        raise Refusal("it has too many accesses that may overlap")
    tester = _Tester(forms)
    found = []
    for first, second in pairs:
        dimensions = tester.dimensions(first, second)
        mirrored = [Dimension(each.second, each.first, each.is_axis) for each in dimensions]
        same_trip, forward = tester.risk(dimensions, False), tester.risk(dimensions, True)
        if first is not second and (same_trip or forward):
            risks = [risk for risk in (forward, same_trip) if risk]
            found.append(Dependence(first, second, risks, forward is not None, False))
        if backward := tester.risk(mirrored, True):
            found.append(Dependence(second, first, [backward], True, True))
    return found


def may_meet_in_a_trip(forms: Forms, first: Access, second: Access) -> bool:
    if not forms.nest.facts.may_overlap(first.step, second.step):
        return False
    tester = _Tester(forms)
    return tester.risk(tester.dimensions(first, second), False) is not None


class _Tester:
    def __init__(self, forms: Forms) -> None:
        self.forms = forms
        self.stretch = stretch = forms.stretch
        self.ahead = Atom(1, MOST_LANES)  # how many trips later the second access runs
        stretch.moving[self.ahead] = None
        self.in_flight = {self.ahead: (constant(1), stretch.width.polynomial - 1)}
        self.whole = {stretch.trip: (stretch.first.polynomial, stretch.last.polynomial)}
        self._bytes: dict[Access, Span | None] = {}

    def dimensions(self, first: Access, second: Access) -> list[Dimension]:
        """Two accesses that stay apart in any one of these never meet."""
        if self._index_the_same_elements(first, second):
            spans = zip(self._axis_spans(first), self._axis_spans(second), strict=True)
            return [self._aligned(Dimension(one, other, True)) for one, other in spans if one and other]
        one, other = self._byte_span(first), self._byte_span(second)
        return [self._aligned(Dimension(one, other, False))] if one and other else []

    def risk(self, dimensions: list[Dimension], is_later: bool) -> Risk | None:
        """Of the first access meeting the second in a later trip, or else in the same one."""
        unless: list[Polynomial] = []
        distance, split = 0, None
        for dimension in dimensions:
            distances = self._distances(dimension)
            if distances is not None:
                possible = [each for each in distances if (each > 0 if is_later else each == 0)]
                if not possible:
                    return None
                distance = max(distance, possible[0])
                continue
            first, second, _ = dimension
            if first == second and not any(map(self.stretch.slope, first)):
                continue  # every trip uses the same scratch space, so a test at run time would always fail
            gaps = (self._gap(first.high, second.low, is_later, 1), self._gap(first.low, second.high, is_later, -1))
            unless += [gap for gap in gaps if gap is not None and not gap.always_negative]
            if any(self.stretch.implies(gap, {}) for gap in unless):
                return None
            split = split or self._split(dimension)
        return Risk(tuple(unless), distance, split)

    def _index_the_same_elements(self, first: Access, second: Access) -> bool:
        return (
            first.has_distinct_elements
            and second.has_distinct_elements
            and first.base == second.base
            and self.stretch.is_invariant(first.base.value)
            and [axis.stride for axis in first.axes] == [axis.stride for axis in second.axes]
            and all(self.stretch.is_invariant(axis.stride) for axis in first.axes)
        )

    def _span(self, form: Form, size: int, scope: Scope) -> Span | None:
        low, high = self.stretch.lowest(form.value, scope.bounds), self.stretch.highest(form.value, scope.bounds)
        if low is None or high is None or not self.stretch.require(form.conditions, scope):
            return None
        return Span(low, high + size)

    def _axis_spans(self, access: Access) -> list[Span | None]:
        return [self._span(axis.subscript, 1, access.scope) for axis in access.axes]

    def _byte_span(self, access: Access) -> Span | None:
        if access not in self._bytes:
            self._bytes[access] = self._span(access.form, access.size, access.scope) or self._whole_array(access)
        return self._bytes[access]

    def _whole_array(self, access: Access) -> Span | None:
        """An index that can't be followed is still somewhere within its extent."""
        if not access.is_element:
            return None
        address, bounds = access.base.value, {}
        for axis in access.axes:
            index = self.forms.new_counter(0, MOST_TRIPS)
            address += index.polynomial * axis.stride
            bounds[index] = (constant(0), axis.extent - 1)
        return self._span(access.base._replace(value=address), access.size, Scope(bounds, access.scope.when))

    def _aligned(self, dimension: Dimension) -> Dimension:
        """Where two moving indices differ by a constant unless just one has wrapped, requires that both or none has."""
        first, second, _ = dimension
        difference = second.low - first.low
        wrapping = difference - difference.without(_is_wrap_offset)
        if not wrapping or (difference - wrapping).constant is None or not self.stretch.slope(first.low):
            return dimension
        if not self.stretch.require((wrapping, -wrapping), Scope({})):
            return dimension
        return dimension._replace(second=Span(second.low - wrapping, second.high - wrapping))

    def _distances(self, dimension: Dimension) -> range | None:
        """All the numbers of trips after which the second span meets the first, if they are known now."""
        first, second, _ = dimension
        stride = self.stretch.slope(first.low).constant
        below, above = (first.low - second.high).constant, (first.high - second.low).constant
        if not stride or below is None or above is None or (first.high - first.low).constant is None:
            return None
        if stride < 0:
            stride, below, above = -stride, -above, -below
        return range(max(0, below // stride + 1), min(-(-above // stride), MOST_LANES))

    def _gap(self, first: Polynomial, second: Polynomial, is_later: bool, sign: int) -> Polynomial | None:
        """The least of `sign * (second - first)`, over the trips at which the two may be taken."""
        stretch, trip = self.stretch, self.stretch.trip
        if not is_later:
            return stretch.lowest((second - first) * sign, self.whole)
        if stretch.slope(first) == stretch.slope(second):
            later = second.substitute(trip, trip.polynomial + self.ahead.polynomial)
            return stretch.lowest((later - first) * sign, self.in_flight)
        ends = stretch.lowest(second * sign, self.whole), stretch.lowest(-first * sign, self.whole)
        return None if ends[0] is None or ends[1] is None else ends[0] + ends[1]

    def _split(self, dimension: Dimension) -> Polynomial | None:
        """One index stands still and the other passes it, on one trip that the original loop can take."""
        first, second, is_axis = dimension
        if not is_axis or any(span.high - span.low != constant(1) for span in (first, second)):
            return None
        if self.stretch.slope(first.low) and self.stretch.slope(second.low):
            return None
        distance = second.low - first.low
        slope = self.stretch.slope(distance).constant
        if not slope:
            return None
        to_go = distance if slope < 0 else -distance
        return to_go - 1 + if_negative(self.stretch.at_first(to_go), constant(2 * MOST_TRIPS * abs(slope)))


def _is_wrap_offset(atom: Atom) -> bool:
    return isinstance(atom, Derived) and atom.how == "if_negative"
