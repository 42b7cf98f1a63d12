"""Stores of whole arrays. As in NumPy, the source is read as it was before the first store, however the two overlap."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.frontend.allocation import fill, new_array
from lanewise.frontend.arrays import Array, ArrayLike, Axis, Element, NumberElement, is_same
from lanewise.frontend.elementwise import Computed, copied, copy_into, regularity, stretched
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.indexing import view
from lanewise.frontend.integers import ZERO, compared, is_equal
from lanewise.frontend.joins import either_way
from lanewise.frontend.overlap import backward_axes, is_safe
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import values as ir
from lanewise.numeric.kinds import FLOAT, ArrayKind, FixedKind, ScalarKind


def assign(e: Emitter, target: Array, value: Value) -> None:
    """`target[...] = value`."""
    if isinstance(value, Tuple):
        if len(target.axes) == 1 and all(isinstance(item, Scalar) for item in value.items) and len(value.items) > 1:
            bits = [target.element.unwrap(e, item) for item in value.items]
            _require_fits(e, constant(len(bits)), target.shape[0])
            for position, each in enumerate(bits):
                target.store(e, [constant(position)], each)
            return
        value = array_from(e, value, target.element)
    if not isinstance(value, ArrayLike):
        fill(e, target, target.element.unwrap(e, value))
        return
    source = fitted(e, value, target.shape)
    backward = backward_axes(target, source)
    safe = is_safe(e, target, source, backward)
    if safe is ir.TRUE:
        copy_into(e, target, source, backward)
        return

    def by_way_of_a_copy() -> Value:
        return copy_into(e, target, copied(e, source, target.element, "F" if target.layout == "F" else "C"))

    direct = source.assuming(True) if isinstance(source, Computed) else source
    is_direct = e.both(safe, regularity(e, [source]))
    either_way(e, is_direct, lambda: copy_into(e, target, direct, backward), by_way_of_a_copy)


def store_result(e: Emitter, target: Array, result: Value) -> Array:
    """What `+=` and `out=` do with an operation's result."""
    kind = result.element.kind if isinstance(result, ArrayLike) else getattr(result, "kind", None)
    wanted = target.element.kind
    if isinstance(kind, ScalarKind) and isinstance(wanted, ScalarKind) and not _casts_within_kind(kind, wanted):
        fix = "assign it, as in a[:] = a / 2, which casts"
        raise e.error(f"NumPy doesn't put a result of type {kind} back in an array of {wanted}", fix)
    if isinstance(result, ArrayLike) and len(result.shape) > len(target.shape):
        raise e.error(f"{result.describe()} can't be put back in {target.describe()}")
    if isinstance(result, ArrayLike):
        assign(e, target, result)
    else:
        fill(e, target, target.element.cast(e, result))
    e.note_store()
    return target


def _casts_within_kind(source: ScalarKind, target: ScalarKind) -> bool:
    return np.can_cast(source.dtype, target.dtype, "same_kind")


def fitted(e: Emitter, value: ArrayLike, shape: list[Scalar]) -> ArrayLike:
    """A source, broadcast to the shape of its target."""
    while len(value.shape) > len(shape):
        e.require(is_equal(e, value.shape[0], 1), ValueError, "could not broadcast an array into one of fewer axes")
        value = view(e, value.in_memory(e), [ZERO, Known(...)])
    for own, wanted in zip(value.shape[::-1], shape[::-1], strict=False):
        _require_fits(e, own, wanted)
    return stretched(e, value, shape)


def _require_fits(e: Emitter, own: Scalar, wanted: Scalar) -> None:
    if not is_same(own.ir, wanted.ir):
        ok = e.either(compared(e, "eq", own, wanted), is_equal(e, own, 1))
        e.require(ok, ValueError, "could not broadcast an axis of {0} elements into one of {1}", own.ir, wanted.ir)


def array_from(e: Emitter, items: Value, element: Element | None = None) -> Array:
    """`np.array` of numbers and arrays in nested tuples or lists."""
    counts: list[int] = []
    leaves = [items]
    while leaves and all(isinstance(leaf, Tuple) for leaf in leaves):
        rows = [leaf.items for leaf in leaves if isinstance(leaf, Tuple)]
        if len({len(row) for row in rows}) > 1:
            raise e.error("an array can't be made from rows of different lengths")
        counts.append(len(rows[0]))
        leaves = [item for row in rows for item in row]
    leaves = [array_from(e, leaf) if isinstance(leaf, Tuple) else leaf for leaf in leaves]
    shapes = [leaf.shape if isinstance(leaf, ArrayLike) else [] for leaf in leaves] or [[]]
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            raise e.error("an array can't be made from items of different ranks")
        for own, wanted in zip(shape, shapes[0], strict=True):
            e.require(
                compared(e, "eq", own, wanted), ValueError, "an array can't be made from rows of different lengths"
            )
    result = new_array(e, element or common_element(e, leaves), [*map(constant, counts), *shapes[0]])
    for leaf, position in zip(leaves, np.ndindex(*counts), strict=True):
        origin = [*map(constant, position), *[ZERO] * len(shapes[0])]
        inner = [Axis(extent, axis) for axis, extent in enumerate(result.shape) if axis >= len(counts)]
        part = Array(result.element, result.memory, inner, origin)
        if isinstance(leaf, ArrayLike):
            copy_into(e, part, leaf)
        else:
            part.store(e, [], result.element.unwrap(e, leaf))
    return result


def common_element(e: Emitter, values: Sequence[Value]) -> Element:
    """The element that holds all of these numbers and arrays. Python's numbers count as int64 and float64."""
    kinds = {value.form(e).kind(e): value for value in values}
    elements = {kind.element if isinstance(kind, ArrayKind) else kind: value for kind, value in kinds.items()}
    numbers = [promoted([kind]) for kind in elements if isinstance(kind, ScalarKind)]
    if len(numbers) == len(elements):
        return NumberElement(promoted(numbers or [FLOAT]))
    fixed = [kind for kind in elements if isinstance(kind, FixedKind)]
    if len(fixed) < len(elements):
        raise e.error(f"an array can't be made from {' and '.join(value.describe() for value in elements.values())}")
    from lanewise.frontend import fixed_arrays

    return fixed_arrays.common_element(e, fixed)
