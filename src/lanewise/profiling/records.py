"""What a profile holds: counts, by place in the source."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

from lanewise.numeric.bits import signed_width
from lanewise.numeric.fixed_format import Format, format_for
from lanewise.numeric.probability import Probability

if TYPE_CHECKING:
    from lanewise.fixedpoint.formats import FixedFormat

# An "operand" decides an `and`, an `or` or a chained comparison. A "test" is one of those at the top of a loop.
ConditionKind = Literal["if", "while", "operand", "test"]


@dataclass(frozen=True)
class Source:
    """A function. Two are equal if they have the same name and code, wherever that stands."""

    name: str
    digest: str
    file: str = field(compare=False)
    first_line: int = field(compare=False)
    lines: tuple[str, ...] = field(compare=False, repr=False)


@dataclass(frozen=True)
class Place:
    source: Source
    node: int  # in a preorder walk of the function's tree
    line: int = field(compare=False)
    code: str = field(compare=False)


@dataclass(frozen=True)
class Record:
    place: Place = field(repr=False)
    count: int

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def function(self) -> str:
        return self.place.source.name

    @property
    def code(self) -> str:
        """An excerpt of the source."""
        return self.place.code

    @property
    def key(self) -> tuple[object, ...]:
        """Records with the same key count the same thing."""
        return type(self), self.place

    def plus(self, other: Self) -> Self:
        """This record and one with the same key, as one."""
        return replace(self, count=self.count + other.count)

    def moved_to(self, source: Source) -> Self:
        """The record, in a copy of its function that starts on another line."""
        line = self.line + source.first_line - self.place.source.first_line
        return replace(self, place=replace(self.place, source=source, line=line))


@dataclass(frozen=True)
class Statement(Record):
    """`count` is how often it was reached."""


@dataclass(frozen=True)
class Branch(Record):
    """A condition that was evaluated `count` times, and was true `true_count` times."""

    true_count: int
    kind: ConditionKind
    part: int = 0  # which of a loop's tests

    @property
    def taken(self) -> Probability:
        return Probability(self.true_count, self.count or 1)

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.kind, self.part

    def plus(self, other: Self) -> Self:
        return replace(super().plus(other), true_count=self.true_count + other.true_count)

    def __repr__(self) -> str:
        return f"Branch(line={self.line}, count={self.count}, taken={self.taken:.2%})"


@dataclass(frozen=True)
class Loop(Record):
    """A loop that was started `count` times, and made `trips` in all."""

    trips: int

    @property
    def mean_trips(self) -> float:
        return self.trips / (self.count or 1)

    @property
    def repeats(self) -> Probability:
        """How likely it is to make another trip."""
        return Probability(self.trips, self.trips + self.count or 1)

    def plus(self, other: Self) -> Self:
        return replace(super().plus(other), trips=self.trips + other.trips)

    def __repr__(self) -> str:
        return f"Loop(line={self.line}, count={self.count}, trips={self.trips})"


@dataclass(frozen=True)
class Site(Record):
    """A quantization, made `count` times. `min` and `max` are of the values before it; None if there were none."""

    spec: Format
    min: float | None
    max: float | None
    overflows: int  # values that, once rounded, didn't fit: saturations or wraps
    first_overflow: int | None  # how many values came before the first of those, in its run
    proved_bits: int | None  # integer bits that no input could overflow, if there is such a bound

    @property
    def format(self) -> FixedFormat:
        from lanewise.fixedpoint.formats import format_object

        return format_object(self.spec)

    @property
    def wraps(self) -> int:
        """The overflows of a format that is meant to wrap, as a phase's or a CIC's is."""
        return self.overflows if self.spec.overflow in ("wrap", "numeric_std") else 0

    @property
    def saturations(self) -> int:
        return self.overflows - self.wraps

    @property
    def raw_range(self) -> tuple[int, int] | None:
        """`min` and `max`, rounded but not limited. None if there was no value, or an infinite one."""
        from lanewise.fixed.numbers import quantize

        if self.min is None or self.max is None or math.isinf(self.min) or math.isinf(self.max):
            return None
        roomy = with_room(self.spec, math.frexp(max(-self.min, self.max))[1] + 2)
        return quantize(self.min, roomy), quantize(self.max, roomy)

    @property
    def observed_bits(self) -> int | None:
        """The fewest integer bits that hold every value seen."""
        if (raw_range := self.raw_range) is None:
            return None
        bits = integer_bits(self.spec, *raw_range)
        # Past 53 bits, `min` and `max` may have been rounded across a power of two. What is exact then decides.
        if not self.overflows:
            bits = min(bits, self.spec.int_bits)
        elif self.spec.signed:
            bits = max(bits, self.spec.int_bits + 1)
        return bits if self.proved_bits is None else min(bits, self.proved_bits)

    @property
    def key(self) -> tuple[object, ...]:
        return *super().key, self.spec

    def plus(self, other: Self) -> Self:
        proofs = self.proved_bits, other.proved_bits
        return replace(
            super().plus(other),
            min=min((value for value in (self.min, other.min) if value is not None), default=None),
            max=max((value for value in (self.max, other.max) if value is not None), default=None),
            overflows=self.overflows + other.overflows,
            first_overflow=min(
                (at for at in (self.first_overflow, other.first_overflow) if at is not None), default=None
            ),
            proved_bits=None if proofs[0] is None or proofs[1] is None else max(proofs[0], proofs[1]),
        )

    def __repr__(self) -> str:
        return f"Site(line={self.line}, format={self.spec}, min={self.min}, max={self.max}, overflows={self.overflows})"


def with_room(spec: Format, int_bits: int) -> Format:
    """A signed format that rounds as `spec` does, and has at least so many integer bits."""
    return format_for(True, max(int_bits, spec.int_bits + 2), spec.frac_bits, spec.rounding, "saturate", spec.iso_name)


def integer_bits(spec: Format, low: int, high: int) -> int:
    """What a format like `spec` needs for these raw values. No number of bits gives an unsigned one a sign."""
    if not spec.signed:
        return max(high, 1).bit_length() - spec.frac_bits
    return signed_width(low, max(high, -low) if spec.overflow == "saturate_symmetric" else high) - spec.frac_bits
