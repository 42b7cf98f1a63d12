"""Floats that stand in for fixed-point formats, values and arrays, and answer to the same operations.

Nothing is rounded and nothing saturates. A format that wraps still does, since a phase or a CIC depends on it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise.fixedpoint.arrays import FixedArray
from lanewise.fixedpoint.complexes import ComplexFixed
from lanewise.fixedpoint.formats import FixedFormat
from lanewise.fixedpoint.scalars import Fixed
from lanewise.numeric.fixed_format import part_of

_ABOUT_BITS = ("raw", "bits", "reinterpret", "leading_signs")
_JOINS = (np.concatenate, np.stack, np.hstack, np.vstack)  # they keep a format that all the parts have
_NUMBERS = (int, float, complex, np.number)
_Operator = Callable[[Any, Any], Any]


def as_floats(value: object) -> Any:
    """The stand-in for a fixed-point object. Anything else stays as it is."""
    if isinstance(value, FixedFormat):
        return FloatFormat(value)
    if not isinstance(value, FixedArray | Fixed | ComplexFixed):
        return value
    return _holding(plain(value), FloatFormat(value.format) if value.declared else None)


def plain(value: Any) -> Any:
    """A fixed-point value or a stand-in as Python's or NumPy's floats."""
    if isinstance(value, FixedArray):
        return value.to_complex() if value.spec.part else value.to_float()
    if isinstance(value, FloatArray):
        return value.view(np.ndarray)
    if isinstance(value, ComplexFixed | ComplexFloat):
        return complex(value)
    return float(value) if isinstance(value, Fixed | RealFloat) else value


def _holding(value: Any, format: FloatFormat | None) -> Any:
    held: _StandIn
    if isinstance(value, np.ndarray) and value.ndim:
        held = value.view(FloatArray)
    else:
        held = ComplexFloat(value) if isinstance(value, complex) else RealFloat(value)
    held.format = format
    return held


def _expression(result: Any) -> Any:
    holds_floats = isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "fc"
    return _holding(result, None) if holds_floats else result


def _fixed_format(value: object) -> FixedFormat | None:
    return value.format.fixed if isinstance(value, _StandIn) and value.format else None


class FloatFormat:
    def __init__(self, fixed: FixedFormat) -> None:
        self.fixed = fixed
        self._dtype = complex if fixed.spec.part else float
        part = part_of(fixed.spec)
        self._period = 2.0**part.int_bits if part.overflow == "wrap" else None
        self._offset = self._period / 2 if self._period and part.signed else 0

    def __getattr__(self, name: str) -> Any:
        return as_floats(getattr(self.fixed, name))

    def __call__(self, value: Any, imag: Any = None) -> Any:
        number = self._dtype(value) if imag is None else complex(float(value), float(imag))
        return _holding(self.wrapped(number), self)

    def array(self, values: Any) -> Any:
        return _holding(self.wrapped(np.array(plain(values), self._dtype)), self)

    def zeros(self, shape: Any) -> Any:
        return _holding(np.zeros(shape, self._dtype), self)

    def from_raw(self, bits: Any) -> Any:
        return as_floats(self.__getattr__("from_raw")(bits))

    def wrapped(self, value: Any) -> Any:
        if self._period is None:
            return value
        # Whole periods are taken off, so a value that is in range keeps all its digits.
        turns = (value.real + self._offset) // self._period
        if self._dtype is complex:
            turns = turns + 1j * ((value.imag + self._offset) // self._period)
        return value - turns * self._period


def _exact(operation: _Operator) -> _Operator:
    def method(self: Any, other: Any) -> Any:
        return _holding(operation(plain(self), plain(other)), None)

    return method


def _reflected(operation: _Operator) -> _Operator:
    return _exact(lambda a, b: operation(b, a))


def _in_place(operation: _Operator) -> _Operator:
    return lambda self, other: self.updated(operation(self, other))


class _StandIn:
    """`format` is None for the result of an expression."""

    format: FloatFormat | None = None

    __add__, __radd__, __iadd__ = _exact(operator.add), _reflected(operator.add), _in_place(operator.add)
    __sub__, __rsub__, __isub__ = _exact(operator.sub), _reflected(operator.sub), _in_place(operator.sub)
    __mul__, __rmul__, __imul__ = _exact(operator.mul), _reflected(operator.mul), _in_place(operator.mul)
    __truediv__, __itruediv__ = _exact(operator.truediv), _in_place(operator.truediv)
    __rtruediv__ = _reflected(operator.truediv)
    __pow__, __ipow__ = _exact(operator.pow), _in_place(operator.pow)
    __irshift__, __ilshift__ = _in_place(operator.rshift), _in_place(operator.lshift)

    def updated(self, result: Any) -> Any:
        return result if self.format is None or isinstance(result, np.ndarray) else self.format(result)

    def __neg__(self) -> Any:
        return _holding(-plain(self), None)

    def __pos__(self) -> Any:
        return _holding(plain(self), None)

    def __abs__(self) -> Any:
        return _holding(abs(plain(self)), None)

    def __rshift__(self, count: Any) -> Any:
        return _holding(plain(self) / 2.0**count, self.format)

    def __lshift__(self, count: Any) -> Any:
        shifted = plain(self) * 2.0**count
        return _holding(self.format.wrapped(shifted) if self.format else shifted, self.format)

    def conjugate(self) -> Any:
        return _holding(plain(self).conjugate(), None)

    @property
    def real(self) -> Any:
        return _holding(plain(self).real, self._part_format())

    @property
    def imag(self) -> Any:
        return _holding(plain(self).imag, self._part_format())

    def _part_format(self) -> FloatFormat | None:
        return self.format.part if self.format and self.format.fixed.spec.part else self.format

    def __getattr__(self, name: str) -> Any:
        """Bits only exist in fixed point, so these take the value there and back."""
        if name not in _ABOUT_BITS:
            raise AttributeError(f"a float that stands in for fixed point has no attribute {name!r}")
        if self.format is None:
            raise TypeError(f"with floats, an expression has no format for `.{name}`; give it one, as in Q15(a * b)")
        fixed = self.format.fixed
        found = getattr(fixed.array(plain(self)) if isinstance(self, np.ndarray) else fixed(plain(self)), name)
        if not callable(found):
            return found
        return lambda *given: as_floats(
            found(*(each.fixed if isinstance(each, FloatFormat) else each for each in given))
        )


class RealFloat(_StandIn, float):  # type: ignore[misc]  # its operators take more than a float's do
    __array_priority__ = 1  # above that of NumPy's scalars


class ComplexFloat(_StandIn, complex):  # type: ignore[misc]
    __array_priority__ = 1


class FloatArray(_StandIn, np.ndarray[Any, Any]):  # type: ignore[misc, override]
    def __array_finalize__(self, source: object) -> None:
        self.format = source.format if isinstance(source, FloatArray) else None

    def __array_wrap__(self, result: Any, *_: object) -> Any:
        result = np.asarray(result)
        return _expression(result if result.ndim else result[()])

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """Some of NumPy's functions would give a plain array, which takes no format in `astype`."""
        result = super().__array_function__(function, types, arguments, options)
        if function in _JOINS and all(_fixed_format(part) is _fixed_format(self) for part in arguments[0]):
            return _holding(plain(result), self.format)
        return result if isinstance(result, _StandIn) else _expression(result)

    def __getitem__(self, index: Any) -> Any:
        return _holding(plain(self)[index], self.format)

    def __setitem__(self, index: Any, value: Any) -> None:
        number = plain(value) if isinstance(value, _NUMBERS) else np.asarray(plain(value), self.dtype)
        plain(self)[index] = self.format.wrapped(number) if self.format else number

    def updated(self, result: Any) -> Any:
        self[...] = result
        return self

    def astype(self, format: Any, *others: Any, **options: Any) -> Any:  # type: ignore[override]
        return format.array(self) if isinstance(format, FloatFormat) else plain(self).astype(format, *others, **options)

    def to_float(self) -> Any:
        return plain(self).copy()

    def to_complex(self) -> Any:
        return plain(self).astype(complex)

    def convolve(self, other: Any, mode: Any = "full") -> Any:
        return _holding(np.convolve(plain(self), plain(other), mode), None)
