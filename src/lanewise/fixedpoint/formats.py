"""`lw.Q` and `lw.UQ`: formats, which make scalars and arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex, cast, overload

import numpy as np
import numpy.typing as npt

from lanewise.fixed import numbers
from lanewise.fixed.complexes import checked_complex_format
from lanewise.fixed.rules import OVERFLOWS, ROUNDINGS
from lanewise.fixedpoint import storage
from lanewise.fixedpoint.complexes import ComplexFixed, from_parts, parts_of
from lanewise.fixedpoint.scalars import EMITTER, Fixed
from lanewise.numeric.fixed_format import MAX_DECLARED_BITS, MAX_SCALE, Format, format_for, part_of
from lanewise.numeric.fixed_objects import ArrayObject, FormatObject

if TYPE_CHECKING:
    from lanewise.fixedpoint.arrays import FixedArray

Shape = SupportsIndex | Sequence[SupportsIndex]


class FixedFormat(FormatObject):
    """What real and complex formats have in common. Equal formats are the same object."""

    __slots__ = ()

    signed: ClassVar[bool]

    @property
    def int_bits(self) -> int:
        """The bits ahead of the binary point, the sign included."""
        return part_of(self.spec).int_bits

    @property
    def frac_bits(self) -> int:
        return part_of(self.spec).frac_bits

    @property
    def width(self) -> int:
        return part_of(self.spec).width

    @property
    def rounding(self) -> str:
        return part_of(self.spec).rounding

    @property
    def overflow(self) -> str:
        return part_of(self.spec).overflow

    def __call__(self, value: object, /) -> Fixed | ComplexFixed:
        raise NotImplementedError

    def array(self, values: object) -> FixedArray:
        """A new array of the values, quantized: an ndarray, a fixed-point or APyTypes array, or nested sequences."""
        from lanewise.fixedpoint.conversions import quantize_array

        return quantize_array(values, self)

    def zeros(self, shape: Shape) -> FixedArray:
        from lanewise.fixedpoint.arrays import FixedArray

        return FixedArray(self.spec, np.zeros(shape, self.spec.dtype))

    def __repr__(self) -> str:
        return repr(self.spec)

    def __reduce__(self) -> tuple[Any, ...]:
        from lanewise.fixedpoint import pickles

        return pickles.reduce_format(self)


class RealFormat(FixedFormat):
    """`lw.Q`, `lw.UQ` and the types of `lw.iso`."""

    __slots__ = ()

    def __new__(cls, int_bits: int, frac_bits: int, rounding: str = "ties_even", overflow: str = "saturate") -> Self:
        try:
            int_bits, frac_bits = operator.index(int_bits), operator.index(frac_bits)
        except TypeError:
            raise TypeError(f"{cls.__name__}({int_bits!r}, {frac_bits!r}): bit counts must be integers") from None
        name = f"{cls.__name__}({int_bits}, {frac_bits})"
        if not 1 <= int_bits + frac_bits <= MAX_DECLARED_BITS:
            width = int_bits + frac_bits
            raise ValueError(f"{name} has {width} bits; int_bits + frac_bits must be from 1 to {MAX_DECLARED_BITS}")
        if abs(frac_bits) > MAX_SCALE:
            raise ValueError(f"{name} is scaled too far; frac_bits must be from {-MAX_SCALE} to {MAX_SCALE}")
        for setting, value, choices in (("rounding", rounding, ROUNDINGS), ("overflow", overflow, OVERFLOWS)):
            if value not in choices:
                raise ValueError(f"unknown {setting} {value!r}; choose one of {', '.join(choices)}")
        return cast(Self, format_object(format_for(cls.signed, int_bits, frac_bits, str(rounding), str(overflow))))

    @property
    def min(self) -> Fixed:
        return Fixed(self.spec, self.spec.low, True)

    @property
    def max(self) -> Fixed:
        return Fixed(self.spec, self.spec.high, True)

    def __call__(self, value: object) -> Fixed:
        """Quantizes a fixed-point value, an int, a float, a Fraction, a Decimal or a decimal string."""
        if isinstance(value, Fixed):
            return EMITTER.convert(value, self.spec)
        number = numbers.as_number(value)
        if number is None:
            is_array = isinstance(value, np.ndarray | ArrayObject | list | tuple)
            fix = "use its .array(...) for many values" if is_array else "it takes a real number or a decimal string"
            raise TypeError(f"{self} can't quantize a value of type {type(value).__name__}; {fix}")
        return Fixed(self.spec, numbers.quantize(number, self.spec), True)

    @overload
    def from_raw(self, bits: int | np.integer[Any]) -> Fixed: ...
    @overload
    def from_raw(self, bits: npt.NDArray[Any] | Sequence[object]) -> FixedArray: ...
    def from_raw(self, bits: object) -> Fixed | FixedArray:
        """The scalar or array that has these raw bits. An ndarray of the storage type is shared, not copied."""
        if isinstance(bits, int | np.integer):
            return EMITTER.from_raw(int(bits), self.spec)
        from lanewise.fixedpoint.arrays import FixedArray

        return FixedArray(self.spec, storage.from_raw(bits, self.spec))


class Q(RealFormat):
    """A signed format: `Q(int_bits, frac_bits, rounding="ties_even", overflow="saturate")`. The sign is an int bit."""

    __slots__ = ()
    signed = True


class UQ(RealFormat):
    """An unsigned format: `UQ(int_bits, frac_bits, rounding="ties_even", overflow="saturate")`."""

    __slots__ = ()
    signed = False


class Complex(FixedFormat):
    """Complex numbers whose real and imaginary parts have the signed format `part`. Arrays interleave them."""

    __slots__ = ()
    signed = True

    def __new__(cls, part: RealFormat, /) -> Self:
        return cast(Self, format_object(checked_complex_format(spec_of(part))))

    @property
    def part(self) -> RealFormat:
        return cast(RealFormat, format_object(part_of(self.spec)))

    def __call__(self, value: object, imag: object = None) -> ComplexFixed:
        """Quantizes a complex or a real number, or a real and an imaginary part."""
        if imag is None:
            value, imag = parts_of(value) or (value, None)
        return from_parts(self.part(value), self.part(0 if imag is None else imag))

    def from_raw(self, pairs: npt.NDArray[Any] | Sequence[object]) -> FixedArray:
        """The array whose I and Q bits lie along the last axis. An ndarray of the storage type is shared."""
        from lanewise.fixedpoint.arrays import FixedArray

        return FixedArray(self.spec, storage.from_pairs(storage.from_raw(pairs, part_of(self.spec)), self.spec))


_objects: dict[Format, FixedFormat] = {}


def format_object(spec: Format) -> FixedFormat:
    if spec not in _objects:
        format = object.__new__(Complex if spec.part else Q if spec.signed else UQ)
        format.spec = spec
        _objects.setdefault(spec, format)
    return _objects[spec]


def spec_of(format: object) -> Format:
    if not isinstance(format, RealFormat):
        raise TypeError(f"expected a real fixed-point format such as lw.Q(1, 15), not {format!r}")
    return format.spec
