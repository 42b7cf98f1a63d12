"""Fixed-point arrays: an ndarray of raw bits, and one format for them all."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex, cast

import numpy as np
import numpy.typing as npt

from lanewise.fixedpoint import conversions, functions, numpy_protocols, reductions, selections, storage
from lanewise.fixedpoint import elementwise as each
from lanewise.fixedpoint.complexes import scalar_class
from lanewise.fixedpoint.formats import FixedFormat, RealFormat, format_object, spec_of
from lanewise.fixedpoint.scalars import Fixed
from lanewise.numeric.fixed_format import part_of
from lanewise.numeric.fixed_growth import exact_number
from lanewise.numeric.fixed_objects import ArrayObject, ScalarObject


class FixedArray(ArrayObject):
    """Indexes, slices, reshapes and broadcasts as an ndarray does.

    Make one with a format's `array`, `zeros` or `from_raw`.
    """

    __slots__ = ()

    @property
    def format(self) -> FixedFormat:
        return format_object(self.spec)

    @property
    def raw(self) -> storage.Storage:
        """The bits: a view in the smallest NumPy integer type, or past 64 bits a read-only copy in Python ints.

        A complex array's have one more axis, for I and Q.
        """
        return storage.integers(self.storage, self.spec)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.storage.shape

    @property
    def ndim(self) -> int:
        return self.storage.ndim

    @property
    def size(self) -> int:
        return self.storage.size

    def __len__(self) -> int:
        return len(self.storage)

    def __bool__(self) -> bool:
        return bool(self != 0)

    # Items and views

    def holding(self, items: storage.Storage | np.generic) -> Any:
        """A selection from the storage, as an array or a scalar of this format."""
        if isinstance(items, np.ndarray):
            return FixedArray(self.spec, items, self.declared)
        return scalar_class(self.spec)(self.spec, storage.unpack_item(items, self.spec), True)

    def __getitem__(self, index: Any) -> Any:
        return self.holding(self.storage[index])

    def __setitem__(self, index: Any, value: object) -> None:
        """Rounds the value to this format, and handles its overflow."""
        try:
            self.storage[index] = self._stored(value)
        except (OverflowError, ValueError):
            self.storage[index]  # a bad index comes first, as in NumPy and in kernels
            raise

    def _stored(self, value: object) -> int | storage.Storage:
        if isinstance(value, (ScalarObject, int, float, np.generic)):
            raw = format_object(self.spec)(value).raw
            return raw if self.spec.width <= 64 else storage.pack([raw], self.spec, ())
        if isinstance(value, ArrayObject) and value.spec is self.spec:
            return value.storage
        return conversions.quantize_array(value, self.format).storage

    def __iter__(self) -> Iterator[Any]:
        return map(self.holding, self.storage)

    def _view(self, items: storage.Storage) -> FixedArray:
        return FixedArray(self.spec, items, self.declared)

    @property
    def real(self) -> FixedArray:
        """A view."""
        return self._part(0) if self.spec.part else self

    @property
    def imag(self) -> FixedArray:
        """A view, if this array is complex."""
        return self._part(1) if self.spec.part else self.format.zeros(self.shape)

    def _part(self, index: int) -> FixedArray:
        return FixedArray(part_of(self.spec), storage.pairs(self.storage, self.spec)[..., index], self.declared)

    def reshape(self, *shape: Any, **options: Any) -> FixedArray:
        return self._view(self.storage.reshape(*shape, **options))

    def transpose(self, *axes: Any) -> FixedArray:
        return self._view(self.storage.transpose(*axes))

    @property
    def T(self) -> FixedArray:
        return self.transpose()

    def squeeze(self, axis: int | tuple[int, ...] | None = None) -> FixedArray:
        return self._view(self.storage.squeeze(axis))

    def ravel(self) -> FixedArray:
        return self._view(self.storage.ravel())

    def flatten(self) -> FixedArray:
        return self._view(self.storage.flatten())

    def copy(self) -> FixedArray:
        return self._view(self.storage.copy())

    __copy__ = copy

    def fill(self, value: object) -> None:
        self[...] = self.format(value)

    def tolist(self) -> Any:
        """Nested lists of fixed-point scalars."""
        return np.asarray(self, object).tolist()

    # Conversions

    def astype(self, format: FixedFormat) -> FixedArray:
        """A new array of the values, quantized to `format`."""
        if not isinstance(format, FixedFormat):
            raise TypeError(f"astype takes a fixed-point format, not {format!r}; .to_float() and .raw give ndarrays")
        result: FixedArray = each.converted(self, format.spec)
        return result

    def to_complex(self) -> npt.NDArray[np.complex128]:
        """The nearest complex128 to each value."""
        values = np.empty(self.shape, np.complex128)
        values.real, values.imag = self.real.to_float(), self.imag.to_float()
        return values

    def to_float(self) -> npt.NDArray[np.float64]:
        """The nearest float64 to each value."""
        each.require_real(self.spec, "to_float, unlike to_complex,")
        floats: npt.NDArray[np.float64] = each.apply(each.to_float, each.FLOAT, self)
        return floats

    def to_apytypes(self) -> Any:
        """An `APyFixedArray` of the same values. A format's `array` goes the other way."""
        each.require_real(self.spec, "to_apytypes")
        return conversions.to_apytypes(self)

    def bits(self, high: SupportsIndex, low: SupportsIndex | None = None) -> FixedArray:
        """Bits `high` down to `low`, or the one bit `high`, of each item, as values of `UQ(n, 0)`."""
        each.require_real(self.spec, "bits")
        function = each.bit_slice(operator.index(high), operator.index(high if low is None else low))
        result: FixedArray = each.unary(function, self)
        return result

    def reinterpret(self, format: FixedFormat) -> FixedArray:
        """A new array of the same bits, read in another format of the same width."""
        each.require_real(self.spec, "reinterpret")
        like = Fixed(self.spec, 0, True).reinterpret(format)
        result: FixedArray = each.apply(each.reinterpret, spec_of(format), self, like)
        return result

    def leading_signs(self) -> npt.NDArray[np.int64]:
        """How far each value can be shifted left without overflow."""
        each.require_real(self.spec, "leading_signs")
        counts: npt.NDArray[np.int64] = each.apply(each.leading_signs, each.INT, self)
        return counts

    # Arithmetic

    def __add__(self, other: object) -> Any:
        return each.arithmetic(each.add, self, other)

    __radd__ = __add__

    def __sub__(self, other: object) -> Any:
        return each.arithmetic(each.subtract, self, other)

    def __rsub__(self, other: object) -> Any:
        return each.arithmetic(each.subtract_from, self, other)

    def __mul__(self, other: object) -> Any:
        return each.arithmetic(each.multiply, self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: object) -> Any:
        return functions.true_divide(self, other)

    def __rtruediv__(self, other: object) -> Any:
        return functions.true_divide(other, self)

    def __pow__(self, exponent: SupportsIndex) -> Any:
        return each.unary(each.power(operator.index(exponent)), self)

    def __neg__(self) -> Any:
        return each.unary(each.negative, self)

    def __pos__(self) -> Any:
        return each.unary(each.positive, self)

    def conjugate(self) -> Any:
        return each.unary(each.conjugate, self) if self.spec.part else self.copy()

    conj = conjugate

    def __abs__(self) -> Any:
        return each.unary(each.absolute, self)

    def __rshift__(self, count: object) -> Any:
        return each.apply(each.shift_right, self.spec, self, _shift_count(count), self.declared)

    def __lshift__(self, count: Any) -> Any:
        if self.declared:
            return each.apply(each.shift_left, self.spec, self, _shift_count(count))
        grown = (each.zero_of(self.spec, False) << count).spec
        return each.apply(each.multiply, grown, self, Fixed(*exact_number(1 << count), True), False)

    def _update(self, function: each.Function, other: object) -> Any:
        """An augmented assignment: in place if this array is declared, and otherwise exact."""
        return self._keep(each.arithmetic(function, self, other, self.spec if self.declared else None))

    def _keep(self, result: Any) -> Any:
        if not self.declared or result is NotImplemented:
            return result
        self.storage[...] = (result if result.spec is self.spec else result.astype(self.format)).storage
        return self

    def __iadd__(self, other: object) -> Any:
        return self._update(each.add, other)

    def __isub__(self, other: object) -> Any:
        return self._update(each.subtract, other)

    def __imul__(self, other: object) -> Any:
        return self._update(each.multiply, other)

    def __itruediv__(self, other: object) -> Any:
        return self._keep(self / other)

    def __ipow__(self, exponent: SupportsIndex) -> Any:
        return self._keep(self**exponent)

    def __irshift__(self, count: object) -> Any:
        return self._keep(self >> count)

    def __ilshift__(self, count: Any) -> Any:
        return self._keep(self << count)

    def __eq__(self, other: object) -> Any:
        return each.compare(each.equal, self, other)

    def __ne__(self, other: object) -> Any:
        return each.compare(each.not_equal, self, other)

    def __lt__(self, other: object) -> Any:
        return each.compare(each.less, self, other)

    def __le__(self, other: object) -> Any:
        return each.compare(each.less_equal, self, other)

    def __gt__(self, other: object) -> Any:
        return each.compare(each.greater, self, other)

    def __ge__(self, other: object) -> Any:
        return each.compare(each.greater_equal, self, other)

    # Reductions. Sums are exact.

    def sum(self, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False) -> Any:
        return reductions.total(self, axis, keepdims)

    def cumsum(self, axis: int | None = None) -> FixedArray:
        return reductions.running_total(self, axis)

    def dot(self, other: object) -> Any:
        return reductions.dot(self, other)

    def convolve(self, other: object, mode: str = "full") -> FixedArray:
        return reductions.convolve(self, other, mode)

    def __matmul__(self, other: object) -> Any:
        return reductions.matmul(self, other)

    def __rmatmul__(self, other: object) -> Any:
        return reductions.matmul(other, self)

    def min(self, axis: int | None = None) -> Any:
        return self._extreme(np.min, axis)

    def max(self, axis: int | None = None) -> Any:
        return self._extreme(np.max, axis)

    def _extreme(self, find: Callable[..., Any], axis: int | None) -> Any:
        return cast(RealFormat, self.format).from_raw(find(self._ordered(), axis))

    def _ordered(self) -> storage.Storage:
        each.require_real(self.spec, "ordering")
        return self.raw

    def argmin(self, axis: int | None = None) -> Any:
        return self._ordered().argmin(axis)

    def argmax(self, axis: int | None = None) -> Any:
        return self._ordered().argmax(axis)

    def argsort(self, axis: int | None = -1, **options: Any) -> Any:
        return self._ordered().argsort(axis, **options)

    def sort(self, axis: int = -1, **options: Any) -> None:
        self.storage[...] = selections.in_order(self, axis, **options).storage

    def clip(self, min: object = None, max: object = None) -> Any:
        """Exact, in a format that holds the limits too."""
        raised = self if min is None else selections.extreme(np.maximum, self, min)
        return raised.copy() if max is None else selections.extreme(np.minimum, raised, max)

    def any(self, axis: int | None = None) -> Any:
        return (self != 0).any(axis)

    def all(self, axis: int | None = None) -> Any:
        return (self != 0).all(axis)

    def nonzero(self) -> Any:
        return np.nonzero(self != 0)

    # NumPy's protocols

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return numpy_protocols.to_ndarray(self, dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return numpy_protocols.array_ufunc(self, ufunc, method, *operands, **options)

    def __array_function__(self, function: Any, types: object, arguments: Any, options: dict[str, Any]) -> Any:
        return numpy_protocols.array_function(self, function, arguments, options)

    # Printing and pickling

    def __str__(self) -> str:
        return self._text(str, " ", "")

    def __repr__(self) -> str:
        prefix = f"{self.spec}.array("
        return f"{prefix}{self._text(operator.methodcaller('literal'), ', ', prefix)})"

    def _text(self, spell: Callable[[Any], str], separator: str, prefix: str) -> str:
        def item(bits: Any) -> str:
            return spell(self.holding(bits))

        return np.array2string(self.storage, separator=separator, prefix=prefix, formatter={"all": item})

    def __reduce__(self) -> tuple[Any, ...]:
        from lanewise.fixedpoint import pickles

        return pickles.reduce_array(self)


def _shift_count(count: Any) -> int | npt.NDArray[Any]:
    if not isinstance(count, np.ndarray | Sequence):
        return operator.index(count)
    counts = each.native_array(count)
    if counts.dtype.kind not in "iu":
        raise TypeError(f"shift counts must be integers, not {counts.dtype}")
    return counts
