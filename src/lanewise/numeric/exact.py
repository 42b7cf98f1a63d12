"""Exact integer arithmetic as an interface, so that a definition is written once and run in several ways.

Over Python's ints a definition gives a value, over the emitter's numbers it builds IR, and over the prover's it
builds a formula. Nothing overflows unless `wrap` says so. A truth value is the number 0 or 1: combine them with
`&` and `|`, and negate with `^ 1`.
"""

from __future__ import annotations

from typing import Protocol, Self, TypeVar

from lanewise.numeric import bits


class Exact(Protocol):
    """An unbounded integer with the operators of `int`. A plain int may stand on the right."""

    def __add__(self, other: Self | int, /) -> Self: ...
    def __sub__(self, other: Self | int, /) -> Self: ...
    def __mul__(self, other: Self | int, /) -> Self: ...
    def __and__(self, other: Self | int, /) -> Self: ...
    def __or__(self, other: Self | int, /) -> Self: ...
    def __xor__(self, other: Self | int, /) -> Self: ...
    def __lshift__(self, count: Self | int, /) -> Self: ...
    def __rshift__(self, count: Self | int, /) -> Self: ...
    def __neg__(self) -> Self: ...
    def __lt__(self, other: Self | int, /) -> Self: ...
    def __le__(self, other: Self | int, /) -> Self: ...
    def __gt__(self, other: Self | int, /) -> Self: ...
    def __ge__(self, other: Self | int, /) -> Self: ...


N = TypeVar("N", bound=Exact)


class Integers(Protocol[N]):
    """The operations on exact integers for which Python has no operator that can be overloaded."""

    def constant(self, value: int, /) -> N: ...

    def equal(self, a: N, b: N | int, /) -> N: ...

    def select(self, condition: N, if_true: N | int, if_false: N | int, /) -> N: ...

    def clamp(self, value: N, low: int, high: int, /) -> N: ...

    def wrap(self, value: N, width: int, signed: bool, /) -> N:
        """The low `width` bits, read as a signed or an unsigned number."""

    def divide(self, a: N, b: N, /) -> tuple[N, N]:
        """The quotient rounded toward zero, and the remainder. Any result will do for a zero divisor."""


class PythonIntegers:
    """`Integers` over Python's own."""

    def constant(self, value: int, /) -> int:
        return value

    def equal(self, a: int, b: int, /) -> int:
        return a == b

    def select(self, condition: int, if_true: int, if_false: int, /) -> int:
        return if_true if condition else if_false

    def clamp(self, value: int, low: int, high: int, /) -> int:
        return low if value < low else high if value > high else value

    def wrap(self, value: int, width: int, signed: bool, /) -> int:
        return bits.to_signed(value, width) if signed else bits.to_unsigned(value, width)

    def divide(self, a: int, b: int, /) -> tuple[int, int]:
        if b == 0:
            return 0, a
        quotient = abs(a) // abs(b)
        if (a < 0) != (b < 0):
            quotient = -quotient
        return quotient, a - quotient * b


INTS = PythonIntegers()
