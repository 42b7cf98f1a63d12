"""`lw.with_formats`: a model with other formats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from lanewise.fixedpoint.arrays import FixedArray
from lanewise.fixedpoint.complexes import ComplexFixed
from lanewise.fixedpoint.formats import Complex, FixedFormat, RealFormat
from lanewise.fixedpoint.scalars import Fixed
from lanewise.wordlengths.copying import Copier
from lanewise.wordlengths.floats import plain

_T = TypeVar("_T")


def with_formats(model: _T, formats: Mapping[FixedFormat, FixedFormat]) -> _T:
    """A copy of a kernel, a function, a class, an instance, an array or a tuple of them, with other formats.

    Each format among the keys is replaced wherever the model reaches it, and its values and arrays are quantized anew.
    """
    return Substitution(formats).copy(model)


def real_part(format: object) -> RealFormat:
    if not isinstance(format, RealFormat | Complex):
        raise TypeError(f"expected a fixed-point format such as lw.Q(1, 15), not {format!r}")
    return format.part if isinstance(format, Complex) else format


class Substitution(Copier):
    """A complex format follows the format of its parts."""

    def __init__(self, formats: Mapping[FixedFormat, FixedFormat]) -> None:
        super().__init__()
        self._formats = {real_part(old): real_part(new) for old, new in formats.items()}
        self.met: set[RealFormat] = set()

    def _leaf(self, value: object) -> object:
        if isinstance(value, FixedFormat):
            return self._replacement(value)
        if not isinstance(value, FixedArray | Fixed | ComplexFixed):
            return super()._leaf(value)
        format = self._replacement(value.format) if value.declared else value.format
        if format is value.format:
            return value.copy() if isinstance(value, FixedArray) else value
        self._check_range(value, format)
        return value.astype(format) if isinstance(value, FixedArray) else format(value)

    def name_of(self, value: object) -> str | None:
        """That of a global which is the value, or else of a complex format that has it for its parts."""
        named = [item for namespace in self.namespaces.values() for item in list(namespace.items())]
        named += [(name, each.part) for name, each in named if isinstance(each, Complex)]
        return next((name for name, each in named if each is value), None)

    def _check_range(self, value: FixedArray | Fixed | ComplexFixed, format: FixedFormat) -> None:
        """A profile sees no table and no argument, so a format that suits every site may not hold those."""
        old, new = real_part(value.format), real_part(format)
        if new.overflow in ("wrap", "numeric_std") and old.overflow == new.overflow:
            return
        numbers = np.asarray(plain(value))
        parts, limit = np.array([numbers.real, numbers.imag]), 2.0 ** (new.int_bits - new.signed)
        if (outside := parts[(parts > limit) | (parts < -limit * new.signed)]).size:
            holder = self.name_of(value) or "one of the model's arguments or values"
            raise ValueError(
                f"{new} can't take the place of {old}, since {holder} holds {outside[0]:.6g}; keep more integer bits, "
                "or give that value a format of its own"
            )

    def _replacement(self, format: FixedFormat) -> FixedFormat:
        part = real_part(format)
        self.met.add(part)
        new = self._formats.get(part, part)
        return Complex(new) if isinstance(format, Complex) else new
