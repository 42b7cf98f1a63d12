"""Complex fixed-point scalars."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from lanewise.fixed import complexes, numbers
from lanewise.fixed.domain import PYTHON
from lanewise.fixedpoint.scalars import Fixed, scalar_ufunc, with_ndarray
from lanewise.numeric.fixed_format import Format, part_of
from lanewise.numeric.fixed_objects import ScalarObject

if TYPE_CHECKING:
    from lanewise.fixedpoint.formats import FixedFormat

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<<": operator.lshift,
    ">>": operator.rshift,
}


class ComplexFixed(ScalarObject):
    """Two fixed-point numbers of one signed format. Make one by calling a format: `lw.Complex(Q15)(0.5 - 0.25j)`.

    `raw` is the unsigned word that an array holds, with the real part in its low half.
    """

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return scalar_ufunc(self, ufunc, method, *operands, **options)

    @property
    def format(self) -> FixedFormat:
        from lanewise.fixedpoint.formats import format_object

        return format_object(self.spec)

    @property
    def real(self) -> Fixed:
        return self._parts()[0]

    @property
    def imag(self) -> Fixed:
        return self._parts()[1]

    def _parts(self) -> tuple[Fixed, Fixed]:
        part, (real, imag) = part_of(self.spec), complexes.unpack(PYTHON, self.spec, self.raw)
        return Fixed(part, real, self.declared), Fixed(part, imag, self.declared)

    def conjugate(self) -> ComplexFixed:
        return from_parts(+self.real, -self.imag)

    def __neg__(self) -> ComplexFixed:
        return from_parts(-self.real, -self.imag)

    def __pos__(self) -> ComplexFixed:
        return from_parts(+self.real, +self.imag)

    def __add__(self, other: object) -> Any:
        return _arithmetic("+", self, other, "__add__")

    def __radd__(self, other: object) -> Any:
        return _arithmetic("+", other, self, "__radd__")

    def __sub__(self, other: object) -> Any:
        return _arithmetic("-", self, other, "__sub__")

    def __rsub__(self, other: object) -> Any:
        return _arithmetic("-", other, self, "__rsub__")

    def __mul__(self, other: object) -> Any:
        return _arithmetic("*", self, other, "__mul__")

    def __rmul__(self, other: object) -> Any:
        return _arithmetic("*", other, self, "__rmul__")

    def __truediv__(self, other: object) -> Any:
        return _arithmetic("/", self, other, "__truediv__")

    def __rshift__(self, count: SupportsIndex) -> Any:
        return _arithmetic(">>", self, operator.index(count), "__rshift__")

    def __lshift__(self, count: SupportsIndex) -> Any:
        return _arithmetic("<<", self, operator.index(count), "__lshift__")

    def __iadd__(self, other: object) -> Any:
        return self._kept(self.__add__(other))

    def __isub__(self, other: object) -> Any:
        return self._kept(self.__sub__(other))

    def __imul__(self, other: object) -> Any:
        return self._kept(self.__mul__(other))

    def __itruediv__(self, other: object) -> Any:
        return self._kept(self.__truediv__(other))

    def _kept(self, result: object) -> object:
        return self.format(result) if self.declared and isinstance(result, ComplexFixed) else result

    def __eq__(self, other: object) -> Any:
        parts = parts_of(other)
        if parts is None:
            return with_ndarray(self, other, "__eq__")
        return self.real == parts[0] and self.imag == (0 if parts[1] is None else parts[1])

    def __hash__(self) -> int:
        # Python's rule for complex numbers, so that equal numbers of any type hash alike.
        mixed = PYTHON.wrap(hash(self.real) + sys.hash_info.imag * hash(self.imag), sys.hash_info.width, True)
        return -2 if mixed == -1 else mixed

    def __bool__(self) -> bool:
        return any(self._parts())

    def __complex__(self) -> complex:
        return complex(float(self.real), float(self.imag))

    def __str__(self) -> str:
        return f"({self.real}{self.imag:+f}j)"

    def literal(self) -> str:
        """Python source for exactly this value, as an item of a list."""
        return str(self) if self == complex(self) else repr(self)

    def __repr__(self) -> str:
        return f"{self.spec}({self.real.literal()}, {self.imag.literal()})"

    def __reduce__(self) -> tuple[Any, ...]:
        from lanewise.fixedpoint import pickles

        return pickles.reduce_scalar(self)


def scalar_class(spec: Format) -> type[Fixed | ComplexFixed]:
    return Fixed if spec.part is None else ComplexFixed


def parts_of(value: object) -> complexes.Pair[Any] | None:
    """None if it is no number."""
    if isinstance(value, ComplexFixed | complex | np.complexfloating):
        return value.real, value.imag
    return (value, None) if isinstance(value, Fixed | int | float | np.number | np.bool_ | numbers.Ratio) else None


def from_parts(real: Fixed, imag: Fixed) -> ComplexFixed:
    """Exact. It is declared if both parts are, in one format."""
    spec, *raws = complexes.aligned(real, imag)
    is_declared = real.declared and imag.declared and real.spec is imag.spec is spec.part
    return ComplexFixed(spec, complexes.pack(PYTHON, spec, *raws), is_declared)


def _arithmetic(symbol: str, left: object, right: object, method: str) -> Any:
    a, b = parts_of(left), parts_of(right)
    if a is None or b is None:
        ours, other = (right, left) if a is None else (left, right)
        assert isinstance(ours, ComplexFixed)
        return with_ndarray(ours, other, method)
    zero: Any = 0
    parts = complexes.combine(lambda symbol, x, y: _OPERATORS[symbol](x, y), zero, symbol, a, b)
    return NotImplemented if parts is None else from_parts(*parts)
