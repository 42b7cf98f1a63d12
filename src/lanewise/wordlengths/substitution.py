"""`lw.with_formats`: a model with other formats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from lanewise.fixedpoint.arrays import FixedArray
from lanewise.fixedpoint.complexes import ComplexFixed
from lanewise.fixedpoint.formats import Complex, FixedFormat, RealFormat
from lanewise.fixedpoint.scalars import Fixed
from lanewise.wordlengths.copying import Copier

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
        if isinstance(value, FixedArray):
            return value.copy() if format is value.format else value.astype(format)
        return value if format is value.format else format(value)

    def _replacement(self, format: FixedFormat) -> FixedFormat:
        part = real_part(format)
        self.met.add(part)
        new = self._formats.get(part, part)
        return Complex(new) if isinstance(format, Complex) else new
