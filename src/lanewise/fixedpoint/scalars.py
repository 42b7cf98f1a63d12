"""Fixed-point scalars, computed by the same emitter that writes kernels' code."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from lanewise.fixed import numbers
from lanewise.fixed.domain import PYTHON
from lanewise.fixed.emitter import Emitter, Operand, iso_type
from lanewise.numeric.fixed_objects import ScalarObject

if TYPE_CHECKING:
    from decimal import Decimal

    from lanewise.fixedpoint.formats import FixedFormat

Arithmetic = Callable[[Operand[int], Operand[int]], "Fixed"]


class Fixed(ScalarObject):
    """An immutable fixed-point number. Make one by calling a format: `lw.Q(1, 15)(0.5)`.

    `raw` holds its bits as an int, and `declared` tells whether `+=` keeps its format.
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
        return self

    @property
    def imag(self) -> Fixed:
        return Fixed(self.spec, 0, self.declared)

    def conjugate(self) -> Fixed:
        return self

    def as_integer_ratio(self) -> tuple[int, int]:
        return EMITTER.ratio(self)

    def bits(self, high: SupportsIndex, low: SupportsIndex | None = None) -> Fixed:
        """Bits `high` down to `low`, or the one bit `high`, as a value of `UQ(n, 0)`. The last bit is bit 0."""
        return EMITTER.bit_slice(self, operator.index(high), operator.index(high if low is None else low))

    def reinterpret(self, format: FixedFormat) -> Fixed:
        """The same bits, read in another format of the same width."""
        from lanewise.fixedpoint.formats import spec_of

        return EMITTER.reinterpret(self, spec_of(format))

    def leading_signs(self) -> int:
        """How far the value can be shifted left without overflow."""
        return EMITTER.leading_signs(self)

    def __add__(self, other: object) -> Fixed:
        return _add(self, other) if type(other) is Fixed else _arithmetic(_add, self, other, "__add__")

    def __radd__(self, other: object) -> Fixed:
        return _arithmetic(_add, self, other, "__radd__")

    def __sub__(self, other: object) -> Fixed:
        return _subtract(self, other) if type(other) is Fixed else _arithmetic(_subtract, self, other, "__sub__")

    def __rsub__(self, other: object) -> Fixed:
        return _arithmetic(lambda a, b: _subtract(b, a), self, other, "__rsub__")

    def __mul__(self, other: object) -> Fixed:
        return _multiply(self, other) if type(other) is Fixed else _arithmetic(_multiply, self, other, "__mul__")

    def __rmul__(self, other: object) -> Fixed:
        return _arithmetic(_multiply, self, other, "__rmul__")

    def __truediv__(self, other: object) -> Fixed:
        return _arithmetic(_true_divide, self, other, "__truediv__")

    def __rtruediv__(self, other: object) -> Fixed:
        return _arithmetic(lambda a, b: _true_divide(b, a), self, other, "__rtruediv__")

    def __pow__(self, exponent: SupportsIndex) -> Fixed:
        return EMITTER.power(self, operator.index(exponent))

    def __iadd__(self, other: object) -> Fixed:
        return self._kept(self.__add__(other))

    def __isub__(self, other: object) -> Fixed:
        return self._kept(self.__sub__(other))

    def __imul__(self, other: object) -> Fixed:
        return self._kept(self.__mul__(other))

    def __itruediv__(self, other: object) -> Fixed:
        return self._kept(self.__truediv__(other))

    def __ipow__(self, exponent: SupportsIndex) -> Fixed:
        return self._kept(self**exponent)

    def _kept(self, result: Fixed) -> Fixed:
        """The result of an augmented assignment."""
        return EMITTER.convert(result, self.spec) if self.declared and isinstance(result, Fixed) else result

    def __neg__(self) -> Fixed:
        return EMITTER.negate(self)

    def __pos__(self) -> Fixed:
        return EMITTER.identity(self)

    def __abs__(self) -> Fixed:
        return EMITTER.absolute(self)

    def __rshift__(self, count: SupportsIndex) -> Fixed:
        return EMITTER.shift_right(self, operator.index(count))

    def __lshift__(self, count: SupportsIndex) -> Fixed:
        shift = EMITTER.shift_left if self.declared else EMITTER.grow_left
        return shift(self, operator.index(count))

    def __eq__(self, other: object) -> bool:
        return _compare(operator.eq, self, other)

    def __ne__(self, other: object) -> bool:
        return _compare(operator.ne, self, other)

    def __lt__(self, other: object) -> bool:
        return _compare(operator.lt, self, other)

    def __le__(self, other: object) -> bool:
        return _compare(operator.le, self, other)

    def __gt__(self, other: object) -> bool:
        return _compare(operator.gt, self, other)

    def __ge__(self, other: object) -> bool:
        return _compare(operator.ge, self, other)

    def __hash__(self) -> int:
        # Python's rule for rational numbers, so that equal ints, floats and Fractions hash alike.
        return hash(self.raw * pow(2, -self.spec.frac_bits, sys.hash_info.modulus))

    def __bool__(self) -> bool:
        return self.raw != 0

    def __float__(self) -> float:
        frac_bits = self.spec.frac_bits
        return self.raw / (1 << frac_bits) if frac_bits > 0 else float(self.raw << -frac_bits)

    def __int__(self) -> int:
        return EMITTER.to_integer(self, "toward_zero")

    __trunc__ = __int__

    def __floor__(self) -> int:
        return EMITTER.to_integer(self, "floor")

    def __ceil__(self) -> int:
        return EMITTER.to_integer(self, "ceil")

    def __round__(self) -> int:
        return EMITTER.to_integer(self, "ties_even")

    def _decimal(self) -> Decimal:
        from decimal import MAX_PREC, Context

        numerator, denominator = self.as_integer_ratio()
        places = denominator.bit_length() - 1
        return Context(MAX_PREC).scaleb(numerator * 5**places, -places)

    def __str__(self) -> str:
        """The exact value, in decimal."""
        return f"{self._decimal():f}"

    def __format__(self, specification: str) -> str:
        return format(self._decimal(), specification or "f")

    def literal(self) -> str:
        """Python source for exactly this value: a number, or a string where a float would lose digits."""
        text = str(self)
        return text if "." not in text or self == float(text) else repr(text)

    def __repr__(self) -> str:
        return f"{self.spec}({self.literal()})"

    def __reduce__(self) -> tuple[Any, ...]:
        from lanewise.fixedpoint import pickles

        return pickles.reduce_scalar(self)


EMITTER: Emitter[int, Fixed] = Emitter(PYTHON, Fixed)
_add, _subtract, _multiply = EMITTER.add, EMITTER.subtract, EMITTER.multiply


def _arithmetic(operation: Arithmetic, x: Fixed, other: object, method: str) -> Fixed:
    if isinstance(other, Fixed):
        return operation(x, other)
    if (number := numbers.plain_operand(other)) is not None:
        return operation(x, number)
    result: Fixed = with_ndarray(x, other, method)
    return result


def scalar_ufunc(x: ScalarObject, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    """NumPy leaves the work to our operators, so nothing becomes a float on the way."""
    from lanewise.fixedpoint import arrays, numpy_protocols

    if any(isinstance(operand, arrays.FixedArray) for operand in operands):
        return NotImplemented  # the array's own turn comes next
    return numpy_protocols.array_ufunc(x, ufunc, method, *operands, **options)


def with_ndarray(x: ScalarObject, other: object, method: str) -> Any:
    """The array that an operator gives if `other` is an ndarray, or else NotImplemented."""
    if not isinstance(other, np.ndarray):
        return NotImplemented
    from lanewise.fixedpoint.arrays import FixedArray
    from lanewise.fixedpoint.storage import pack

    return getattr(FixedArray(x.spec, pack([x.raw], x.spec, ()), x.declared), method)(other)


def _true_divide(a: Operand[int], b: Operand[int]) -> Fixed:
    quotient = EMITTER.divide(a, b, target) if (target := iso_type(a, b)) else EMITTER.divide_exactly(a, b)
    if quotient is None:
        raise TypeError(f"{numbers.INEXACT_DIVISION}; {numbers.DIVISION_FIX}")
    return quotient


def _compare(relation: Callable[[int, int], bool], x: Fixed, other: object) -> bool:
    if isinstance(other, Fixed):
        return relation(x.raw, other.raw) if x.spec is other.spec else relation(*EMITTER.comparable(x, other))
    if isinstance(other, (int, np.integer, np.bool_)):
        frac_bits = x.spec.frac_bits
        return relation(x.raw << max(-frac_bits, 0), int(other) << max(frac_bits, 0))
    if isinstance(other, float) or isinstance(other, numbers.Ratio):  # noqa: SIM101 (the second test is slow)
        if numbers.is_nan(other):
            return relation is operator.ne
        return relation(*EMITTER.comparable(x, numbers.comparable_number(other, x.spec)))
    result: bool = with_ndarray(x, other, f"__{relation.__name__}__")
    return result
