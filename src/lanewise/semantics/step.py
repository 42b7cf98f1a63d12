"""What a meaning works with: a domain of numbers, and one lane of one instruction.

Every value is its bit pattern, an unsigned exact integer. That goes for floats too, so the prover sees the sign of a
zero and whether a NaN signals.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, Protocol

from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.numeric.bits import limits
from lanewise.numeric.exact import Integers, N

if TYPE_CHECKING:
    from lanewise.numeric.floats import FloatFormat


class Domain(Integers[N], Protocol[N]):
    """Exact integers, and the float operations that IEEE 754 defines by rounding."""

    def format_of(self, type: Type, /) -> FloatFormat: ...

    def arbitrary(self, width: int, /) -> N:
        """Some bit pattern, about which nothing may be assumed."""

    def arithmetic(self, op: Op, format: FloatFormat, operands: Sequence[N], /) -> N: ...

    def convert(self, pattern: N, source: FloatFormat, target: FloatFormat, /) -> N: ...

    def from_integer(self, value: N, format: FloatFormat, /) -> N: ...

    def to_integer(self, pattern: N, format: FloatFormat, width: int, /) -> N:
        """Rounds toward zero. A NaN, or a magnitude of 2**width or more, may give any number that large."""


class Step(Generic[N]):
    """One lane of one instruction. Its meaning returns the result, and notes here what else can happen."""

    __slots__ = (
        *("domain", "op", "type", "source", "operands", "poisoned", "flags", "attr"),
        *("result", "poison", "undefined", "fails"),
    )

    result: N

    def __init__(
        self,
        domain: Domain[N],
        op: Op,
        type: Type,
        source: Type,
        operands: Sequence[N],
        poisoned: Sequence[N],
        flags: int,
        attr: object,
    ) -> None:
        self.domain = domain
        self.op = op
        self.type = type
        self.source = source  # the type of the first operand
        self.operands = operands
        self.poisoned = poisoned  # whether each operand is poison
        self.flags = flags
        self.attr = attr
        self.poison = self.undefined = self.fails = domain.constant(0)
        for poison in poisoned:
            self.poison |= poison

    @property
    def width(self) -> int:
        return self.source.bits

    @property
    def format(self) -> FloatFormat:
        return self.domain.format_of(self.source)

    def read(self, signed: bool) -> Sequence[N]:
        """The operands as signed or unsigned numbers of the first one's width."""
        if signed:
            return [self.domain.wrap(operand, self.width, True) for operand in self.operands]
        return self.operands

    def overflows(self, value: N, signed: bool) -> N:
        """Whether `value` doesn't fit in the result."""
        low, high = limits(self.type.bits, signed)
        return (value < low) | (value > high)

    def saturate(self, value: N, signed: bool) -> N:
        return self.domain.clamp(value, *limits(self.type.bits, signed))

    def nonzero(self, value: N) -> N:
        return self.domain.equal(value, 0) ^ 1


class Meaning(Protocol):
    def __call__(self, step: Step[N], /) -> N: ...


def registrar(table: dict[Op, Meaning]) -> Callable[..., Callable[[Meaning], Meaning]]:
    """A decorator that enters a function in `table` as the meaning of the ops that it is given."""

    def meaning_of(*defined: Op) -> Callable[[Meaning], Meaning]:
        def enter(meaning: Meaning) -> Meaning:
            table.update(dict.fromkeys(defined, meaning))
            return meaning

        return enter

    return meaning_of
