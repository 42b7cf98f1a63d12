"""New arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.frontend import integers
from lanewise.frontend.arrays import Array, Element, Memory, Owner, dense_size, dense_strides
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.integers import ZERO, compared
from lanewise.frontend.nests import for_each
from lanewise.frontend.scalars import Scalar, constant, integer
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.annotations import NO_ROOM_FOR_ARRAY
from lanewise.ir.instructions import Site
from lanewise.ir.types import PTR
from lanewise.numeric.kinds import EXTENT_LIMIT, INT, Layout

_TOO_BIG = Site("ValueError", "array is too big; its size in bytes is larger than the maximum possible size")


def allocate(e: Emitter, element: Element, shape: Value, zeroed: bool, layout: Layout = "C") -> Array:
    return new_array(e, element, _extents(e, shape), zeroed, layout)


def checked_shape(e: Emitter, shape: Value) -> list[Scalar]:
    """The shape of an array that may never be allocated."""
    return [as_extent(e, length) for length in _extents(e, shape)]


def as_extent(e: Emitter, length: Scalar) -> Scalar:
    fits = compared(e, "lt", length, constant(EXTENT_LIMIT))
    e.require(fits, MemoryError, "Unable to allocate an array with an axis of {0} elements", length.ir)
    return integers.bounded(length, 0, EXTENT_LIMIT - 1)


def _extents(e: Emitter, shape: Value) -> list[Scalar]:
    """`shape` is as the user wrote it: an integer or a tuple of them."""
    extents = [integer(e, each, "an array's size") for each in (shape.items if isinstance(shape, Tuple) else [shape])]
    for length in extents:
        e.require(compared(e, "le", length, constant(INT.high)), ValueError, "Maximum allowed dimension exceeded")
        e.require(compared(e, "ge", length, ZERO), ValueError, "negative dimensions are not allowed")
    return [integers.bounded(length, 0, INT.high) for length in extents]


def new_array(
    e: Emitter, element: Element, shape: Sequence[Scalar], zeroed: bool = False, layout: Layout = "C"
) -> Array:
    """The extents mustn't be negative."""
    size = constant(element.kind.itemsize)
    for length in shape:
        if integers.cannot_wrap(ops.MUL, size, length):
            size = integers.times(e, size, length)
        else:
            size = Scalar(INT, e.checked(ops.MUL_CHECKED, size.ir, length.ir, _TOO_BIG), 0, INT.high)
    extents = [as_extent(e, length) for length in shape]
    base = e.emit(ops.ALLOCATE, PTR, (size.ir, truth_constant(zeroed)), NO_ROOM_FOR_ARRAY)
    return Array(
        element, Memory(base, extents, dense_strides(e, extents, element.kind.itemsize, layout), layout, Owner())
    )


def fill(e: Emitter, array: Array, bits: ir.Value) -> None:
    is_nest = len(array.shape) > 1 and array.layout != "strided"
    target = array.collapsed(e, dense_size(e, array.shape)) if is_nest else array
    for_each_of(e, target, lambda indices: target.store(e, indices, bits))


def for_each_of(e: Emitter, array: Array, body: Callable[[list[Scalar]], None]) -> None:
    """Visit the array's indices, in the order of its memory."""
    if array.layout == "F":
        for_each(e, array.shape[::-1], lambda indices: body(indices[::-1]))
    else:
        for_each(e, array.shape, body)
