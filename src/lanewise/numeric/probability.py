"""Probabilities in Q31 fixed point, with the same bits as LLVM's."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import SupportsIndex, cast

_SHIFT = 31
_ONE = 1 << _SHIFT
_LARGEST_COUNT = (1 << 64) - 1
_SMALL_DENOMINATOR = 1000


class Probability:
    """A number from 0 to 1, held as a whole multiple of 2**-31.

    `Probability(1, 3)` is the multiple nearest to a third, and `Probability(0.25)` the one nearest to a float.
    Arithmetic saturates at 0 and 1.
    """

    __slots__ = ("_raw",)

    DENOMINATOR = _ONE

    def __init__(self, numerator: float, denominator: SupportsIndex = 1) -> None:
        whole = operator.index(denominator)
        if whole <= 0:
            raise ValueError(f"a probability needs a positive denominator, not {whole}")
        if not 0 <= numerator <= whole:
            raise ValueError(f"a probability is from 0 to 1, but {numerator}/{whole} is not")
        part = operator.index(numerator) if hasattr(numerator, "__index__") else float(numerator)
        top, bottom = part.as_integer_ratio()
        self._raw = _divide_nearest(top << _SHIFT, bottom * whole)

    @classmethod
    def from_raw(cls, raw: SupportsIndex) -> Probability:
        """The probability `raw / 2**31`."""
        return cls(operator.index(raw), _ONE)

    @classmethod
    def from_weights(cls, weights: Iterable[int]) -> tuple[Probability, ...]:
        """Each weight's share of the total; equal shares if all are zero."""
        weights = list(weights)
        if not any(weights):
            weights = [1] * len(weights)
        total = sum(weights)
        return tuple(cls(weight, total) for weight in weights)

    @classmethod
    def normalize(cls, probabilities: Iterable[Probability]) -> tuple[Probability, ...]:
        """The probabilities in the same proportions, with a sum of one but for rounding."""
        return cls.from_weights(probability.raw for probability in probabilities)

    @property
    def raw(self) -> int:
        """The numerator over 2**31."""
        return self._raw

    def complement(self) -> Probability:
        return _saturated(_ONE - self._raw)

    def scale(self, count: SupportsIndex) -> int:
        """`count` times this probability, rounded down and saturated at 64 bits."""
        return min(_checked_count(count) * self._raw >> _SHIFT, _LARGEST_COUNT)

    def scale_by_inverse(self, count: SupportsIndex) -> int:
        """`count` over this probability, rounded down and saturated at 64 bits, also when the probability is zero."""
        shifted = _checked_count(count) << _SHIFT
        if self._raw == 0:
            return _LARGEST_COUNT if shifted else 0
        return min(shifted // self._raw, _LARGEST_COUNT)

    def __add__(self, other: Probability) -> Probability:
        return _saturated(self._raw + other._raw) if isinstance(other, Probability) else NotImplemented

    def __sub__(self, other: Probability) -> Probability:
        return _saturated(self._raw - other._raw) if isinstance(other, Probability) else NotImplemented

    def __mul__(self, other: Probability | SupportsIndex) -> Probability:
        if isinstance(other, Probability):
            return _saturated(_divide_nearest(self._raw * other._raw, _ONE))
        if isinstance(other, SupportsIndex):
            return _saturated(self._raw * _checked_count(other))
        return NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, other: Probability | SupportsIndex) -> Probability:
        """Division by a count rounds down, so that the parts never add up to more than the whole."""
        if isinstance(other, Probability):
            return _saturated(_divide_nearest(self._raw << _SHIFT, other._raw))
        if isinstance(other, SupportsIndex):
            return _saturated(self._raw // _checked_count(other))
        return NotImplemented

    def __eq__(self, other: object) -> bool:
        return float(self) == _comparable(other)

    def __lt__(self, other: Probability | float) -> bool:
        return float(self) < _comparable(other)

    def __le__(self, other: Probability | float) -> bool:
        return float(self) <= _comparable(other)

    def __gt__(self, other: Probability | float) -> bool:
        return float(self) > _comparable(other)

    def __ge__(self, other: Probability | float) -> bool:
        return float(self) >= _comparable(other)

    def __hash__(self) -> int:
        return hash(float(self))

    def __bool__(self) -> bool:
        return self._raw != 0

    def __float__(self) -> float:
        return self._raw / _ONE

    def __format__(self, specification: str) -> str:
        return format(float(self), specification) if specification else str(self)

    def __str__(self) -> str:
        percent = round(float(self) * 100 * 100) / 100
        return f"{self._raw:#010x} / {_ONE:#010x} = {percent:.2f}%"

    def __repr__(self) -> str:
        from fractions import Fraction

        ratio = Fraction(self._raw, _ONE).limit_denominator(_SMALL_DENOMINATOR)
        if Probability(ratio.numerator, ratio.denominator) == self:
            return f"Probability({ratio})"
        return f"Probability.from_raw({self._raw:#010x})"


def _divide_nearest(dividend: int, divisor: int) -> int:
    return (dividend + divisor // 2) // divisor


def _saturated(raw: int) -> Probability:
    return Probability.from_raw(max(0, min(raw, _ONE)))


def _checked_count(count: SupportsIndex) -> int:
    number = operator.index(count)
    if number < 0:
        raise ValueError(f"a count can't be negative, but this one is {number}")
    return number


def _comparable(other: object) -> float:
    """A float holds any probability exactly, and knows how to compare with everything else."""
    return float(other) if isinstance(other, Probability) else cast("float", other)
