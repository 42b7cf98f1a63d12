"""Polynomials in exact integers, over atoms that each have a known interval."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count

from lanewise.ir.values import Value

_serials = count()


class Atom:
    """An unknown: a value of the program, read as a signed integer, or a counter."""

    __slots__ = ("high", "low", "serial", "value")

    def __init__(self, low: int, high: int, value: Value | None = None) -> None:
        self.low = low
        self.high = high
        self.value = value
        self.serial = next(_serials)

    def __lt__(self, other: Atom) -> bool:
        return self.serial < other.serial

    @property
    def polynomial(self) -> Polynomial:
        return Polynomial({(self,): 1})


Monomial = tuple[Atom, ...]


class Polynomial:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms  # no coefficient is zero

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        terms = dict(self.terms)
        for monomial, coefficient in _lift(other).terms.items():
            _accumulate(terms, monomial, coefficient)
        return Polynomial(terms)

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -coefficient for monomial, coefficient in self.terms.items()})

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        terms: dict[Monomial, int] = {}
        for left, first in self.terms.items():
            for right, second in _lift(other).terms.items():
                _accumulate(terms, tuple(sorted(left + right)), first * second)
        return Polynomial(terms)

    @property
    def constant(self) -> int | None:
        """Its value, if it has no atoms."""
        return None if any(self.terms) else self.terms.get((), 0)

    def atoms(self) -> Iterator[Atom]:
        for monomial in self.terms:
            yield from monomial

    def split(self, atom: Atom) -> tuple[Polynomial, Polynomial]:
        """The parts of `rest + slope * atom`. Only if it is linear does `slope` lack `atom`."""
        rest, slope = {}, {}
        for monomial, coefficient in self.terms.items():
            if atom in monomial:
                at = monomial.index(atom)
                slope[monomial[:at] + monomial[at + 1 :]] = coefficient
            else:
                rest[monomial] = coefficient
        return Polynomial(rest), Polynomial(slope)

    def substitute(self, atom: Atom, value: Polynomial | int) -> Polynomial:
        rest, slope = self.split(atom)
        return rest + slope.substitute(atom, value) * value if slope else self

    def without(self, dropped: Callable[[Atom], bool]) -> Polynomial:
        """What is left when the chosen atoms are zero."""
        return Polynomial({key: value for key, value in self.terms.items() if not any(map(dropped, key))})

    def interval(self) -> tuple[int, int]:
        low = high = 0
        for monomial, coefficient in self.terms.items():
            least = greatest = coefficient
            for atom in monomial:
                corners = (least * atom.low, least * atom.high, greatest * atom.low, greatest * atom.high)
                least, greatest = min(corners), max(corners)
            low += least
            high += greatest
        return low, high

    @property
    def never_negative(self) -> bool:
        return self.interval()[0] >= 0

    @property
    def always_negative(self) -> bool:
        return self.interval()[1] < 0


class Derived(Atom):
    """An atom computed from two polynomials, in one of the ways below."""

    __slots__ = ("first", "how", "second")

    def __init__(self, how: str, first: Polynomial, second: Polynomial, low: int, high: int) -> None:
        super().__init__(low, high)
        self.how = how
        self.first = first
        self.second = second


def constant(value: int) -> Polynomial:
    return Polynomial({(): value} if value else {})


def least(first: Polynomial, second: Polynomial) -> Polynomial:
    if (second - first).never_negative:
        return first
    if (first - second).never_negative:
        return second
    low, high = map(min, first.interval(), second.interval())
    return Derived("least", first, second, low, high).polynomial


def quotient(dividend: Polynomial, divisor: int) -> Polynomial:
    """Division by a positive constant, rounded down."""
    if all(coefficient % divisor == 0 for monomial, coefficient in dividend.terms.items() if monomial):
        return Polynomial({key: value // divisor for key, value in dividend.terms.items() if value // divisor})
    low, high = dividend.interval()
    return Derived("quotient", dividend, constant(divisor), low // divisor, high // divisor).polynomial


def if_negative(tested: Polynomial, amount: Polynomial) -> Polynomial:
    """`amount` where `tested` is negative, and otherwise zero."""
    if tested.never_negative:
        return constant(0)
    if tested.always_negative:
        return amount
    low, high = amount.interval()
    return Derived("if_negative", tested, amount, min(low, 0), max(high, 0)).polynomial


def _lift(value: Polynomial | int) -> Polynomial:
    return constant(value) if isinstance(value, int) else value


def _accumulate(terms: dict[Monomial, int], monomial: Monomial, coefficient: int) -> None:
    total = terms.get(monomial, 0) + coefficient
    if total:
        terms[monomial] = total
    else:
        del terms[monomial]
