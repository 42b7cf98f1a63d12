"""Linear forms over the signed values of integers, in exact arithmetic."""

from __future__ import annotations

from lanewise.ir.values import Value


class Linear:
    """`constant + sum(coefficient * atom)`. It is never changed once made."""

    __slots__ = ("constant", "terms")

    def __init__(self, terms: dict[Value, int], constant: int = 0) -> None:
        self.terms = terms
        self.constant = constant

    def plus(self, other: Linear, factor: int = 1) -> Linear:
        """`self + factor * other`."""
        terms = self.terms.copy()
        for atom, coefficient in other.terms.items():
            if total := terms.get(atom, 0) + factor * coefficient:
                terms[atom] = total
            else:
                terms.pop(atom, None)
        return Linear(terms, self.constant + factor * other.constant)

    def minus(self, other: Linear) -> Linear:
        return self.plus(other, -1)

    def times(self, factor: int) -> Linear:
        return self if factor == 1 else ZERO.plus(self, factor)

    def offset(self, amount: int) -> Linear:
        return Linear(self.terms, self.constant + amount)

    def without(self, atom: Value) -> Linear:
        terms = self.terms.copy()
        del terms[atom]
        return Linear(terms, self.constant)


ZERO = Linear({})
