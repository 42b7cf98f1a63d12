"""NumPy's functions that copy, convert, join and rearrange arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from lanewise.frontend import assignment, indexing, integers, reshaping
from lanewise.frontend.allocation import new_array
from lanewise.frontend.arrays import Array, ArrayLike, Axis, Element, NumberElement, size_of
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axes_argument,
    axis_argument,
    constant_int,
    dtype_argument,
    flag,
    function_and_method,
    layout_argument,
    number_kind_of,
)
from lanewise.frontend.builtins.table import attribute_of, implements, method_of
from lanewise.frontend.elementwise import Computed, copied, copy_into, load, mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, compared
from lanewise.frontend.ranges import MINUS_ONE
from lanewise.frontend.scalars import Scalar, constant, convert, integer, number
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.library import searching
from lanewise.numeric.kinds import BOOL_, INT

TRUE = constant(True)

implements(np.shape)(lambda e, a: Tuple([] if isinstance(a, Scalar) else array_argument(e, a).shape))
implements(np.ndim)(lambda e, a: constant(0 if isinstance(a, Scalar) else len(array_argument(e, a).shape)))


@implements(np.size)
def _size(e: Emitter, a: Value, axis: Value = NONE) -> Value:
    shape = array_argument(e, a).shape
    return size_of(e, [shape[k] for k in axes_argument(e, axis, len(shape))])


@implements(np.array)
def _array_with_options(
    e: Emitter, object: Value, dtype: Value = NONE, *, copy: Value = TRUE, order: Value = NONE, ndmin: Value = ZERO
) -> Value:
    if copy is not NONE and not flag(e, copy, "copy"):
        raise e.error("np.array(copy=False) isn't supported in a kernel", fix="use np.asarray")
    array = _asarray(e, object, dtype, order) if copy is NONE else _array(e, object, dtype, order=order)
    return _padded(e, array, constant_int(e, ndmin, "ndmin"))


def _array(e: Emitter, object: Value, dtype: Value = NONE, *, order: Value = NONE) -> Value:
    element: Element | None = None if dtype is NONE else NumberElement(dtype_argument(e, dtype))
    if isinstance(object, ArrayLike):
        return copied(e, object, element, layout_argument(e, order, object))
    if isinstance(from_list := object.as_array(e, element), ArrayLike):
        return from_list if layout_argument(e, order) == "C" else copied(e, from_list, layout="F")
    if not isinstance(object, Tuple | Scalar):
        items = object.sequence(e)
        with e.scratch():
            element = element or assignment.common_element(e, [number(e, items.item(ZERO))])
        return copied(e, Computed(e, element, [items.length], lambda indices, _: items.item(indices[0])))
    result = assignment.array_from(e, object, element)
    return result if layout_argument(e, order) == "C" else copied(e, result, layout="F")


@implements(np.asarray, np.asanyarray)
def _asarray(e: Emitter, a: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    if order is not NONE and e.constant_of(order) in ("C", "F"):
        return _in_order(e, order, partial(_contiguous, e), _asarray(e, a, dtype))
    if isinstance(a, ArrayLike) and (dtype is NONE or dtype_argument(e, dtype) is a.element.kind):
        return a.in_memory(e)
    return _array(e, a, dtype)


@implements(np.ascontiguousarray)
def _ascontiguousarray(e: Emitter, a: Value, dtype: Value = NONE) -> Value:
    return _contiguous(e, _padded(e, _asarray(e, a, dtype), 1))


def _contiguous(e: Emitter, a: Value) -> Value:
    array = array_argument(e, a).in_memory(e)
    return reshaping.reshape(e, array_argument(e, reshaping.ravel(e, array)).in_memory(e), array.shape)


def _in_order(e: Emitter, order: Value, in_c_order: Callable[[Value], Value], a: Value) -> Value:
    """Fortran order is C order with the axes reversed."""
    return in_c_order(a) if layout_argument(e, order) == "C" else _transpose(e, in_c_order(_transpose(e, a)))


@implements(np.atleast_1d)
def _atleast_1d(e: Emitter, a: Value, /) -> Value:
    return _padded(e, a, 1)


@implements(np.atleast_2d)
def _atleast_2d(e: Emitter, a: Value, /) -> Value:
    return _padded(e, a, 2)


def _padded(e: Emitter, value: Value, rank: int) -> ArrayLike:
    array = array_argument(e, value)
    if len(array.shape) >= rank:
        return array
    stored = array.in_memory(e)
    return stored.with_axes([*[Axis(ONE, None)] * (rank - len(stored.axes)), *stored.axes])


@implements(np.copy)
def _copy(e: Emitter, a: Value, order: Value = NONE) -> Value:
    return _array(e, a, order=order)


method_of(ArrayLike, "copy")(lambda e, a, order=NONE: _array(e, a, order=Known("C") if order is NONE else order))


@function_and_method("astype")
def _astype(e: Emitter, x: Value, dtype: Value, *, copy: Value = TRUE) -> Value:
    kind = dtype_argument(e, dtype)
    if isinstance(x, ArrayLike) and x.element.kind is kind and not flag(e, copy, "copy"):
        return x
    if isinstance(x, ArrayLike) and not x.shape:
        return copied(e, x, NumberElement(kind))  # unlike a ufunc, it doesn't give a number
    return mapped(e, lambda item: convert(e, number(e, item), kind), [x])


@method_of(ArrayLike, "item")
def _item(e: Emitter, a: ArrayLike) -> Value:
    is_single = compared(e, "eq", size_of(e, a.shape), ONE)
    e.require(is_single, ValueError, "can only convert an array of size 1 to a Python scalar")
    return e.attribute(a.load(e, [ZERO] * len(a.shape)), "item").call(e, [], {})


@method_of(ArrayLike, "fill")
def _fill(e: Emitter, a: ArrayLike, value: Value) -> Value:
    indexing.set_item(e, a, Known(...), value)
    return NONE


@implements(np.copyto)
def _copyto(e: Emitter, dst: Value, src: Value) -> Value:
    target = array_argument(e, dst).in_memory(e)
    target.require_writable(e)
    if isinstance(src, Scalar) and src.kind is INT and isinstance(target.element, NumberElement):
        src = convert(e, src, target.element.kind)
    assignment.store_result(e, target, src)
    return NONE


@function_and_method("ravel")
def _ravel(e: Emitter, a: Value, order: Value = NONE) -> Value:
    array = array_argument(e, a if layout_argument(e, order) == "C" else _transpose(e, a))
    return reshaping.flat(e, array) if e.in_library else reshaping.ravel(e, array.in_memory(e))


@method_of(ArrayLike, "flatten")
def _flatten(e: Emitter, a: ArrayLike, order: Value = NONE) -> Value:
    return _in_order(e, order, lambda x: reshaping.flat(e, copied(e, array_argument(e, x))), a)


@implements(np.reshape)
def _reshape(e: Emitter, a: Value, /, shape: Value, order: Value = NONE) -> Value:
    extents = shape.items if isinstance(shape, Tuple) else [shape]
    wanted = [convert(e, integer(e, extent, "an array's size"), INT) for extent in extents]
    wanted = wanted if layout_argument(e, order) == "C" else wanted[::-1]
    return _in_order(e, order, lambda x: reshaping.reshape(e, array_argument(e, x).in_memory(e), wanted), a)


@method_of(ArrayLike, "reshape")
def _reshape_method(e: Emitter, a: Value, first: Value, *rest: Value, order: Value = NONE) -> Value:
    return _reshape(e, a, Tuple([first, *rest]) if rest else first, order)


@implements(np.transpose)
@attribute_of(ArrayLike, "T")
def _transpose(e: Emitter, a: Value, axes: Value = NONE) -> Value:
    array = array_argument(e, a).in_memory(e)
    order = axes_argument(e, axes, len(array.shape))
    if len(order) != len(array.shape):
        raise e.error(f"transposing {array.describe()} needs each of its axes")
    return array.transposed(order[::-1] if axes is NONE else order)


method_of(ArrayLike, "transpose")(lambda e, a, *axes: _transpose(e, a, Tuple(axes) if axes[1:] else (*axes, NONE)[0]))


@function_and_method("swapaxes")
def _swapaxes(e: Emitter, a: Value, axis1: Value, axis2: Value) -> Value:
    array = array_argument(e, a).in_memory(e)
    first, second = (axis_argument(e, axis, len(array.shape)) for axis in (axis1, axis2))
    return array.transposed([{first: second, second: first}.get(axis, axis) for axis in range(len(array.shape))])


@implements(np.expand_dims)
def _expand_dims(e: Emitter, a: Value, axis: Value) -> Array:
    array = array_argument(e, a).in_memory(e)
    return indexing.view(e, array, [*[Slice()] * axis_argument(e, axis, len(array.shape) + 1), NONE])


@implements(np.flip)
def _flip(e: Emitter, m: Value, axis: Value = NONE) -> Value:
    array = array_argument(e, m).in_memory(e)
    flipped = axes_argument(e, axis, len(array.shape))
    return indexing.view(e, array, [Slice(step=MINUS_ONE if k in flipped else NONE) for k in range(len(array.shape))])


@function_and_method("roll")
def _roll(e: Emitter, a: Value, shift: Value, axis: Value = NONE) -> Value:
    array = array_argument(e, a)
    result = new_array(e, array.element, array.shape)
    source, target = (reshaping.flat(e, each) if axis is NONE else each for each in (array, result))
    along = 0 if axis is NONE else axis_argument(e, axis, len(array.shape))
    count, stored = source.shape[along], source.in_memory(e)
    by = integers.remainder(e, convert(e, integer(e, shift, "shift"), INT), integers.greatest(e, count, ONE))
    rest = integers.minus(e, count, by)
    for into, start, length in ((by, ZERO, rest), (ZERO, rest, by)):
        part = indexing.stretch_of(e, stored, along, start, length)
        copy_into(e, indexing.stretch_of(e, target.in_memory(e), along, into, length), part)
    return result


def _arrays_to_join(e: Emitter, arrays: Value) -> list[Value]:
    if not isinstance(arrays, Tuple) or not arrays.items:
        raise e.error(f"expected a tuple of arrays to join, not {arrays.describe()}")
    return list(arrays.items)


def _joined(e: Emitter, parts: list[ArrayLike], axis: Value) -> Array:
    rank = len(parts[0].shape)
    if any(len(part.shape) != rank for part in parts):
        raise e.error("the arrays to join must have the same number of dimensions")
    along = axis_argument(e, axis, rank)
    for part in parts[1:]:
        for k, (own, wanted) in enumerate(zip(part.shape, parts[0].shape, strict=True)):
            if k != along and own.ir is not wanted.ir:
                message = f"the arrays to join have {{0}} and {{1}} elements along axis {k}"
                e.require(compared(e, "eq", own, wanted), ValueError, message, wanted.ir, own.ir)
    shape = list(parts[0].shape)
    shape[along] = reduce(partial(integers.plus, e), (part.shape[along] for part in parts))
    result, start = new_array(e, assignment.common_element(e, parts), shape), ZERO
    for part in parts:
        copy_into(e, indexing.stretch_of(e, result, along, start, part.shape[along]), part)
        start = integers.plus(e, start, part.shape[along])
    return result


@implements(np.concatenate)
def _concatenate(e: Emitter, arrays: Value, /, axis: Value = ZERO) -> Value:
    parts = [array_argument(e, each) for each in _arrays_to_join(e, arrays)]
    if axis is NONE:
        return _joined(e, [reshaping.flat(e, part) for part in parts], ZERO)
    return _joined(e, parts, axis)


@implements(np.append)
def _append(e: Emitter, arr: Value, values: Value, axis: Value = NONE) -> Value:
    return _concatenate(e, Tuple([arr, values]), axis)


@implements(np.stack)
def _stack(e: Emitter, arrays: Value, axis: Value = ZERO) -> Value:
    return _joined(e, [_expand_dims(e, each, axis) for each in _arrays_to_join(e, arrays)], axis)


@implements(np.vstack)
def _vstack(e: Emitter, tup: Value) -> Value:
    return _joined(e, [_padded(e, each, 2) for each in _arrays_to_join(e, tup)], ZERO)


@implements(np.hstack)
def _hstack(e: Emitter, tup: Value) -> Value:
    parts = [_padded(e, each, 1) for each in _arrays_to_join(e, tup)]
    return _joined(e, parts, ZERO if len(parts[0].shape) == 1 else ONE)


@implements(np.dstack)
def _dstack(e: Emitter, tup: Value) -> Value:
    parts, depth = [_padded(e, each, 2) for each in _arrays_to_join(e, tup)], constant(2)
    return _joined(e, [_expand_dims(e, part, depth) if len(part.shape) == 2 else part for part in parts], depth)


@implements(np.column_stack)
def _column_stack(e: Emitter, tup: Value) -> Value:
    parts = [_padded(e, each, 1) for each in _arrays_to_join(e, tup)]
    return _joined(e, [_expand_dims(e, part, ONE) if len(part.shape) == 1 else part for part in parts], ONE)


@function_and_method("take")
def _take(e: Emitter, a: Value, indices: Value, axis: Value = NONE) -> Value:
    array = array_argument(e, a)
    if axis is NONE:
        array, axis = reshaping.flat(e, array), ZERO
    indices = array_argument(e, indices) if isinstance(indices, Tuple) else indices
    if isinstance(indices, ArrayLike) and indices.element.kind is BOOL_:
        indices = _astype(e, indices, Known(int))
    taken = indexing.get_item(e, array, Tuple([*[Slice()] * axis_argument(e, axis, len(array.shape)), indices]))
    return copied(e, taken) if isinstance(taken, ArrayLike) and isinstance(indices, Scalar) else taken


@function_and_method("repeat")
def _repeat(e: Emitter, a: Value, repeats: Value, axis: Value = NONE) -> Value:
    array = array_argument(e, a)
    if axis is not NONE or not isinstance(repeats, Scalar):
        counts = array_argument(e, repeats).in_memory(e)
        if len(counts.shape) > 1 or number_kind_of(e, counts).category not in "biu":
            raise e.error(f"repeats must be an integer or a 1-D array of them, not {counts.describe()}")
        positions = e.inline(searching.repeated_positions, _padded(e, counts, 1), _size(e, array, axis))
        return _take(e, array, positions, axis)
    source, count = reshaping.flat(e, array), convert(e, integer(e, repeats, "repeats"), INT)
    e.require(compared(e, "ge", count, ZERO), ValueError, "negative dimensions are not allowed")
    shape = [source.shape[0], integers.bounded(count, 0, INT.high)]
    rows = Computed(e, source.element, shape, lambda at, is_regular: load(e, source, at[:1], is_regular), [source])
    return reshaping.flat(e, rows)
