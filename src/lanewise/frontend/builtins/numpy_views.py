"""Views that lay an array's memory out anew, and what can be asked about its layout."""

from __future__ import annotations

import numpy as np

from lanewise.frontend import indexing, integers, reshaping
from lanewise.frontend.allocation import checked_shape
from lanewise.frontend.arrays import Array, ArrayLike, Memory, NumberElement, size_of
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axes_argument,
    axis_argument,
    dtype_argument,
    matrix_argument,
    number_kind_of,
)
from lanewise.frontend.builtins.table import attribute_of, implements, method_of
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ZERO, chosen, compared, greatest, is_equal, least, minus, times
from lanewise.frontend.ranges import Grid
from lanewise.frontend.scalars import Scalar, boolean, constant, convert, integer
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.numeric.kinds import BOOL, INT, Layout

attribute_of(ArrayLike, "strides")(lambda e, a: Tuple(a.in_memory(e).strides(e)))


@method_of(Scalar, "view")
def _number_view(e: Emitter, x: Scalar, dtype: Value) -> Value:
    kind, own = dtype_argument(e, dtype), x.kind
    if own.is_python or own.itemsize != kind.itemsize or own.is_complex or kind.is_complex:
        raise e.error(f"in a kernel, .view() of a number needs real NumPy types of one size, not {own} and {kind}")
    element, bits = NumberElement(kind), NumberElement(own).unwrap(e, x)
    return element.wrap(e, bits if bits.type is element.type else e.cast(ops.BITCAST, bits, element.type))


@method_of(ArrayLike, "view")
def _view(e: Emitter, a: ArrayLike, dtype: Value = NONE) -> Value:
    array = a.in_memory(e)
    if dtype is NONE:
        return array
    element, old_size = NumberElement(dtype_argument(e, dtype)), number_kind_of(e, a).itemsize
    if element.kind.itemsize == old_size:
        return array.with_element(element)
    if not array.shape:
        raise e.error("a 0-D array can only be viewed as a dtype of the same size")
    (*outer, last), (*strides, step) = array.shape, array.strides(e)
    is_trivial = e.either(is_equal(e, last, 1), is_equal(e, size_of(e, array.shape), 0))
    message = "To change to a dtype of a different size, the last axis must be contiguous"
    e.require(e.either(is_trivial, is_equal(e, step, old_size)), ValueError, message)
    length, size = times(e, last, constant(old_size)), constant(element.kind.itemsize)
    message = "When changing to a larger dtype, its size must be a divisor of the size in bytes of the last axis"
    e.require(is_equal(e, integers.remainder(e, length, size), 0), ValueError, message)
    shape = checked_shape(e, Tuple([*outer, integers.quotient(e, length, size)]))
    layout: Layout = "C" if array.layout == "C" else "strided"
    return reshaping.laid_over(e, array, shape, [*strides, size], layout).with_element(element)


@implements(np.broadcast_to)
def _broadcast_to(e: Emitter, array: Value, shape: Value) -> Value:
    source, extents = array_argument(e, array).in_memory(e), checked_shape(e, shape)
    new_axes = len(extents) - len(source.shape)
    if new_axes < 0:
        raise e.error(f"{source.describe()} can't be broadcast to {len(extents)} dimensions")
    strides = [ZERO] * new_axes
    for own, wanted, stride in zip(source.shape, extents[new_axes:], source.strides(e), strict=True):
        fits = compared(e, "eq", own, wanted)
        message = "could not broadcast an axis of {0} elements to {1}"
        e.require(e.either(fits, is_equal(e, own, 1)), ValueError, message, own.ir, wanted.ir)
        strides.append(ZERO if own.constant == 1 else chosen(e, fits, stride, ZERO))
    return _read_only(e, source, extents, strides)


@implements(np.diagonal)
@method_of(ArrayLike, "diagonal")
def diagonal(e: Emitter, a: Value, offset: Value = ZERO) -> Array:
    matrix = matrix_argument(e, a).in_memory(e)
    rows, columns = matrix.shape
    shift = least(e, greatest(e, convert(e, integer(e, offset, "an offset"), INT), minus(e, ZERO, rows)), columns)
    row, column = greatest(e, minus(e, ZERO, shift), ZERO), greatest(e, shift, ZERO)
    corner = indexing.stretch_of(e, matrix, 0, row, minus(e, rows, row))
    corner = indexing.stretch_of(e, corner, 1, column, minus(e, columns, column))
    return _read_only(e, corner, [least(e, *corner.shape)], [integers.wrapping(e, ops.ADD, *corner.strides(e))])


@implements(np.lib.stride_tricks.sliding_window_view)
def _windows(e: Emitter, x: Value, window_shape: Value, axis: Value = NONE) -> Array:
    array = array_argument(e, x).in_memory(e)
    shape, strides, lengths = array.shape, array.strides(e), checked_shape(e, window_shape)
    axes = axes_argument(e, axis, len(shape))
    if len(axes) != len(lengths):
        raise e.error(f"a window of {len(lengths)} dimensions can't slide along {len(axes)} axes")
    for k, length in zip(axes, lengths, strict=True):
        e.require(
            compared(e, "le", length, shape[k]), ValueError, "window shape cannot be larger than input array shape"
        )
        shape[k] = integers.bounded(integers.plus(e, minus(e, shape[k], length), constant(1)), 1, shape[k].high)
    return _read_only(e, array, [*shape, *lengths], [*strides, *(strides[k] for k in axes)])


@implements(np.lib.stride_tricks.as_strided)
def _as_strided(e: Emitter, x: Value, shape: Value, strides: Value) -> Array:
    """NumPy doesn't check that the view stays within the array's memory, and neither does this."""
    array, extents = array_argument(e, x).in_memory(e), checked_shape(e, shape)
    if not isinstance(strides, Tuple) or len(strides.items) != len(extents):
        raise e.error("as_strided() needs a tuple with a stride for each axis")
    steps = [convert(e, integer(e, each, "a stride"), INT) for each in strides.items]
    old = array.memory
    return Array(
        array.element, Memory(array.first_address(e), extents, steps, "strided", old.owner, old.writable, False)
    )


def _read_only(e: Emitter, array: Array, shape: list[Scalar], strides: list[Scalar]) -> Array:
    memory = Memory(array.first_address(e), shape, strides, "strided", array.memory.owner, ir.FALSE, disjoint=False)
    return Array(array.element, memory)


@implements(np.moveaxis)
def _moveaxis(e: Emitter, a: Value, source: Value, destination: Value) -> Value:
    array = array_argument(e, a).in_memory(e)
    moved, place = (axis_argument(e, each, len(array.shape)) for each in (source, destination))
    others = [axis for axis in range(len(array.shape)) if axis != moved]
    return array.transposed([*others[:place], moved, *others[place:]])


attribute_of(ArrayLike, "mT")(lambda e, a: _moveaxis(e, a, constant(-1), constant(-2)))


@implements(np.squeeze)
@method_of(ArrayLike, "squeeze")
def _squeeze(e: Emitter, a: Value, axis: Value = NONE) -> Value:
    array = array_argument(e, a).in_memory(e)
    if axis is not NONE:
        dropped = axes_argument(e, axis, len(array.shape))
    elif all(extent.constant is not None for extent in array.shape):
        dropped = [k for k, extent in enumerate(array.shape) if extent.constant == 1]
    else:
        raise e.error("the rank that squeeze() gives must be known when compiling", fix="name the axis, as in axis=0")
    for k in dropped:
        e.require(is_equal(e, array.shape[k], 1), ValueError, "cannot squeeze out an axis whose size is not one")
    return array.with_axes([each for k, each in enumerate(array.axes) if k not in dropped])


class _Flags(Value):
    __slots__ = ("array",)

    def __init__(self, array: Array) -> None:
        self.array = array

    def describe(self) -> str:
        return "an array's flags"

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name == "writeable":
            return boolean(BOOL, self.array.memory.writable)
        if name not in ("c_contiguous", "contiguous", "f_contiguous"):
            return None
        array = self.array.with_axes(self.array.axes[::-1]) if name == "f_contiguous" else self.array
        return boolean(BOOL, e.either(reshaping.is_contiguous(e, array), is_equal(e, size_of(e, array.shape), 0)))

    def item(self, e: Emitter, index: Value) -> Value:
        return e.attribute(self, str(e.constant_of(index)).lower())


attribute_of(ArrayLike, "flags")(lambda e, a: _Flags(a.in_memory(e)))


class _Flat(Grid):
    """`.flat` of an array that isn't known to be in C order."""

    __slots__ = ("array",)

    def __init__(self, e: Emitter, array: Array) -> None:
        super().__init__(array.shape, lambda indices: array.load(e, indices))
        self.array = array

    def describe(self) -> str:
        return f"`.flat` of {self.array.describe()} that may not be contiguous"

    def kept(self, e: Emitter) -> Value:
        return self

    def item(self, e: Emitter, index: Value) -> Value:
        if not isinstance(index, Scalar):
            return indexing.get_item(e, reshaping.flat(e, self.array), index)
        return indexing.get_item(e, self.array, self._subscripts(e, index))

    def set_item(self, e: Emitter, index: Value, value: Value) -> None:
        indexing.set_item(e, self.array, self._subscripts(e, index), value)

    def _subscripts(self, e: Emitter, index: Value) -> Value:
        positions = Grid(self.shape).sequence(e)
        position = convert(e, integer(e, index, f"an index of {self.describe()}"), INT)
        return positions.item(indexing.checked_subscript(e, position, positions.length, 0))


@attribute_of(ArrayLike, "flat")
def _flat(e: Emitter, a: ArrayLike) -> Value:
    array = a.in_memory(e)
    return reshaping.flat(e, array) if array.layout == "C" or len(array.shape) == 1 else _Flat(e, array)
