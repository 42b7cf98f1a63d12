"""The safe stretch: the run of trips that the vector loop may take, as inequalities that must hold on each of them.

Trips are numbered from 0. The vector loop runs those from `first` to `last`, and the original loop does the others.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lanewise.analysis.polynomial import Atom, Polynomial, least, quotient
from lanewise.ir.values import Value

MOST_TRIPS = 1 << 62
MOST_LANES = 1 << 10

# The least and, if it is known, the greatest value of each counter that is in scope; outer ones first.
Bounds = Mapping[Atom, tuple[Polynomial, Polynomial | None]]


class Scope(NamedTuple):
    """What holds where a step runs."""

    bounds: Bounds
    when: tuple[Value, ...] = ()  # invariant conditions, without which it never runs
    is_conditional: bool = False  # whether other conditions guard it too


class Requirement(NamedTuple):
    polynomial: Polynomial  # in the trip number and invariants; it must not be negative
    when: tuple[Value, ...]
    is_exit: bool


class Stretch:
    def __init__(self) -> None:
        self.trip = Atom(0, MOST_TRIPS)
        self.first = Atom(0, MOST_TRIPS)
        self.last = Atom(0, MOST_TRIPS)
        self.width = Atom(1, MOST_LANES)  # the trips that are in flight together
        self.moving: dict[Atom, None] = {self.trip: None}  # the atoms that can't be known ahead of the loop
        self.doubtful: set[Atom] = set()  # invariants that may be poison, and so outside their intervals
        self.requirements: list[Requirement] = []
        self.conditions: list[tuple[Value, tuple[Value, ...]]] = []  # invariants that must be true, and when
        self.alternatives: list[list[Polynomial]] = []  # of each list, one must not be negative
        self.longest = MOST_TRIPS
        self.widest = MOST_LANES  # the most trips that a dependence lets be in flight
        self.warm_up = 0  # trips that the original loop makes before the first stretch
        self.resumes = False  # whether a stretch may end early, so that the original loop should hand back

    def is_invariant(self, polynomial: Polynomial) -> bool:
        return not any(atom in self.moving for atom in polynomial.atoms())

    def slope(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.split(self.trip)[1]

    def at_first(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.substitute(self.trip, self.first.polynomial)

    def lowest(self, polynomial: Polynomial, bounds: Bounds) -> Polynomial | None:
        """A bound from below, whatever the counters are. It is linear in the trip number, and otherwise invariant."""
        for atom, (low, high) in reversed(list(bounds.items())):
            rest, slope = polynomial.split(atom)
            if not slope:
                continue
            if slope.never_negative:
                polynomial = rest + slope * low
            elif high is not None and (-slope).never_negative:
                polynomial = rest + slope * high
            elif high is not None and all(map(self.is_invariant, (slope, low, high))):
                polynomial = rest + least(slope * low, slope * high)
            else:
                return None
        return polynomial if all(map(self.is_invariant, polynomial.split(self.trip))) else None

    def highest(self, polynomial: Polynomial, bounds: Bounds) -> Polynomial | None:
        lowest = self.lowest(-polynomial, bounds)
        return None if lowest is None else -lowest

    def require(self, polynomials: Iterable[Polynomial], scope: Scope, is_exit: bool = False) -> bool:
        """Keeps the stretch to trips on which none of these is negative. If that can't be done, nothing changes."""
        needed = []
        for polynomial in polynomials:
            if not polynomial.never_negative:
                lowest = self.lowest(polynomial, scope.bounds)
                if lowest is None or lowest.always_negative:
                    return False
                needed.append(lowest)
        for polynomial in needed:
            self._add(Requirement(polynomial, scope.when, is_exit))
        return True

    def implies(self, polynomial: Polynomial, bounds: Bounds) -> bool:
        """Whether what is required already keeps this from being negative."""
        lowest = self.lowest(polynomial, bounds)
        return lowest is not None and self._is_implied(Requirement(lowest, (), False))

    def limit(self, trips: int) -> None:
        """Keeps each stretch to so many trips, so that something that grows with them stays small."""
        if trips <= self.trip.high:
            self.longest = min(self.longest, trips)
            self.resumes = True

    def _is_implied(self, new: Requirement) -> bool:
        return new.polynomial.never_negative or any(_covers(old, new) for old in self.requirements)

    def _add(self, new: Requirement) -> None:
        if self._is_implied(new):
            return
        # The trip number's interval rests on the exits, so they stay even where that interval now covers them.
        self.requirements = [old for old in self.requirements if old.is_exit or not _covers(new, old)] + [new]
        start, slope = new.polynomial.split(self.trip)
        step = slope.constant
        if self.first in start.atoms() or (slope and slope.never_negative):
            self.resumes = True
        elif new.is_exit and not new.when and step is not None and step < 0:
            self.trip.high = self.last.high = min(self.trip.high, max(0, quotient(start, -step).interval()[1]))
            self.first.high = self.trip.high + 1


def _covers(strong: Requirement, weak: Requirement) -> bool:
    return all(condition in weak.when for condition in strong.when) and (
        (weak.polynomial - strong.polynomial).never_negative
    )
