"""Subscripts that give an element or a view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

from lanewise.frontend import integers
from lanewise.frontend.arrays import Array, ArrayLike, Axis, advance, scaled
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE
from lanewise.frontend.ranges import sliced
from lanewise.frontend.scalars import Scalar, convert, integer
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import ops
from lanewise.ir.instructions import Site
from lanewise.numeric.kinds import BOOL_, INT


def get_item(e: Emitter, container: Value, index: Value) -> Value:
    if not isinstance(container, ArrayLike):
        return container.item(e, index)
    indices = _parts(e, index)
    if any(isinstance(each, ArrayLike | Tuple) for each in indices):
        from lanewise.frontend.selections import get_items

        return get_items(e, container, indices)
    if e.in_library and len(indices) == 1 and isinstance(indices[0], Scalar):
        return container.row(e, _position(e, indices[0], container.shape[0], 0))  # an expression stays one
    result = view(e, container.in_memory(e), indices)
    return result.load(e, []) if _is_element(result, indices) else result


def set_item(e: Emitter, container: Value, index: Value, value: Value) -> None:
    if not isinstance(container, ArrayLike):
        container.set_item(e, index, value)
        return
    array, indices = container.in_memory(e), _parts(e, index)
    array.require_writable(e)
    value = value.as_array(e, array.element)
    if any(isinstance(each, ArrayLike | Tuple) for each in indices):
        from lanewise.frontend.selections import set_items

        set_items(e, array, indices, value)
    elif _is_element(target := view(e, array, indices), indices):
        value = value.load(e, []) if isinstance(value, ArrayLike) and not value.shape else value
        target.store(e, [], target.element.unwrap(e, value))
    else:
        from lanewise.frontend.assignment import assign

        assign(e, target, value)
    e.note_store()


def view(e: Emitter, array: Array, indices: Sequence[Value]) -> Array:
    """Index with integers, slices, None and `...`, giving a 0-D view where NumPy would give a number."""
    origin, axes, position = list(array.origin), list[Axis](), 0
    # NumPy converts all the indices before it checks any.
    parts = [each if isinstance(each, Known | Slice) else _index(e, each) for each in spelled_out(e, array, indices)]
    for index in parts:
        if isinstance(index, Known):
            axes.append(Axis(ONE, None))
            continue
        axis = array.axes[position]
        if isinstance(index, Slice):
            start, step, count = sliced(e, index, axis.extent)
            axes.append(Axis(count, axis.source, scaled(e, axis.step, step)))
        else:
            start = _position(e, index, axis.extent, position)
        advance(e, origin, axis, start)
        position += 1
    return Array(array.element, array.memory, [*axes, *array.axes[position:]], origin)


def stretch_of(e: Emitter, array: Array, axis: int, start: Scalar, length: Scalar) -> Array:
    """A slice along one axis that is known to lie inside the array."""
    origin, axes = list(array.origin), list(array.axes)
    advance(e, origin, axes[axis], start)
    axes[axis] = Axis(integers.bounded(length, 0, axes[axis].extent.high), axes[axis].source, axes[axis].step)
    return Array(array.element, array.memory, axes, origin)


def _parts(e: Emitter, index: Value) -> list[Value]:
    parts = index.items if isinstance(index, Tuple) and index.cls is not list else (index,)
    parts = tuple(part.as_array(e) for part in parts)
    return [part.load(e, []) if isinstance(part, ArrayLike) and not part.shape else part for part in parts]


def _is_element(result: Array, indices: Sequence[Value]) -> bool:
    return not result.axes and not any(isinstance(index, Known) for index in indices)


def spelled_out(e: Emitter, array: Array, indices: Sequence[Value]) -> list[Value]:
    """With `:` for each axis that `...` stands for."""
    consumed = sum(len(index.shape) if is_mask(index) else not isinstance(index, Known) for index in indices)
    if consumed > len(array.axes):
        raise e.error(f"too many indices: the array has {len(array.axes)} dimensions, but {consumed} are indexed")
    known = [index for index in indices if isinstance(index, Known) and index.value is not None]
    if any(index.value is not ... for index in known) or len(known) > 1:
        raise e.error(f"an index must be an integer, a slice, an array, None or one `...`, not {known[-1].describe()}")
    whole_axes = [Slice()] * (len(array.axes) - consumed)
    return [part for index in indices for part in (whole_axes if index in known else [index])]


def _index(e: Emitter, index: Value) -> Scalar:
    if isinstance(index, Scalar) and index.kind.category == "b":
        raise e.error("NumPy takes a bool index as a mask that adds an axis", fix="for 0 or 1, write int(...)")
    position = integer(e, index, "an index")
    if position.low >= 1 << 64 or position.high < INT.low:
        e.fail(IndexError, "index doesn't fit in 64 bits")
    return convert(e, position, INT)


def _position(e: Emitter, index: Value, extent: Scalar, axis: int) -> Scalar:
    """The library's own indices are in range, and count from the end only if they are constants."""
    index = _index(e, index)
    if e.in_library and index.high >= 0:
        return integers.bounded(index, 0, max(extent.high - 1, 0))
    return checked_subscript(e, index, extent, axis)


def checked_subscript(e: Emitter, index: Scalar, extent: Scalar, axis: int) -> Scalar:
    if index.within(0, extent.low - 1):
        return index
    site = Site("IndexError", f"index {{0}} is out of bounds for axis {axis} with size {{1}}")
    return Scalar(INT, e.checked(ops.SUBSCRIPT, index.ir, extent.ir, site), 0, max(extent.high - 1, 0))


def is_mask(index: Value) -> TypeGuard[ArrayLike]:
    return isinstance(index, ArrayLike) and index.element.kind is BOOL_
