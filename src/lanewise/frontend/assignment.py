"""Stores of whole arrays. As in NumPy, the source is read as it was before the first store, however the two overlap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from lanewise.frontend import integers
from lanewise.frontend.allocation import fill, new_array
from lanewise.frontend.arrays import Array, ArrayLike, Axis, Element, NumberElement, is_same
from lanewise.frontend.elementwise import Computed, copied, copy_into, regularity, sources_of, stretched
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.indexing import view
from lanewise.frontend.integers import ONE, ZERO, compared, is_equal
from lanewise.frontend.joins import either_way
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.types import I64
from lanewise.numeric.kinds import FLOAT, INT, ArrayKind, FixedKind, ScalarKind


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
    safe = is_safe(e, target, source)
    if safe is ir.TRUE:
        copy_into(e, target, source)
        return

    def by_way_of_a_copy() -> Value:
        return copy_into(e, target, copied(e, source, target.element, "F" if target.layout == "F" else "C"))

    direct = source.assuming(True) if isinstance(source, Computed) else source
    either_way(e, e.both(safe, regularity(e, [source])), lambda: copy_into(e, target, direct), by_way_of_a_copy)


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


def is_safe(e: Emitter, target: Array, source: ArrayLike) -> ir.Value:
    """Whether, in the regular case, storing each element as it is computed changes none that is yet to be read."""
    safe: ir.Value = ir.TRUE
    for array, in_step in dict.fromkeys(sources_of(source)):
        if array.memory is target.memory:
            same = _is_same_view(e, target, array) if in_step else ir.FALSE
            apart = ir.FALSE if same is ir.TRUE else _are_apart_on_an_axis(e, target, array)
            safe = e.both(safe, e.either(same, apart) if target.memory.disjoint else ir.FALSE)
        elif may_share_memory(target, array):
            (first, last), (other_first, other_last) = _span(e, target), _span(e, array)
            safe = e.both(safe, e.either(e.icmp("ule", last, other_first), e.icmp("ule", other_last, first)))
    if safe is ir.TRUE and regularity(e, [source]) is not ir.TRUE:
        # An axis of the target itself may stretch, and then an element is read more than once.
        return ir.TRUE if all(array is target for array, _ in _shared(target, source)) else regularity(e, [source])
    return safe


def _shared(target: Array, source: ArrayLike) -> Iterator[tuple[Array, bool]]:
    return (each for each in sources_of(source) if may_share_memory(target, each[0]))


def may_share_memory(first: Array, second: Array) -> bool:
    one, other = first.memory.owner, second.memory.owner
    return one is other or not (one.exclusive and other.exclusive)


def _is_same_view(e: Emitter, first: Array, second: Array) -> ir.Value:
    if [axis.source for axis in first.axes] != [axis.source for axis in second.axes]:
        return ir.FALSE
    steps = [(a.step, b.step) for a, b in zip(first.axes, second.axes, strict=True)]
    same: ir.Value = ir.TRUE
    for a, b in (*zip(first.origin, second.origin, strict=True), *steps):
        same = e.both(same, ir.TRUE if is_same(a.ir, b.ir) else compared(e, "eq", a, b))
    return same


def _are_apart_on_an_axis(e: Emitter, first: Array, second: Array) -> ir.Value:
    """As two rows are. Where both views run along an axis they most likely overlap, and it isn't worth a test."""
    apart: ir.Value = ir.FALSE
    for source in range(len(first.origin)):
        axes = [next((axis for axis in view.axes if axis.source == source), None) for view in (first, second)]
        if None in axes:
            (low, high), (other_low, other_high) = (
                _reach(e, view.origin[source], [] if axis is None else [(axis.extent, axis.step)])
                for view, axis in zip((first, second), axes, strict=True)
            )
            apart = e.either(apart, e.either(compared(e, "lt", high, other_low), compared(e, "lt", other_high, low)))
    return apart


def _reach(e: Emitter, start: Scalar, axes: Sequence[tuple[Scalar, Scalar]]) -> tuple[Scalar, Scalar]:
    """The least and the greatest offset that extents and steps lead to. If an extent is zero they mean nothing."""
    low = high = start
    for extent, step in axes:
        distance = integers.wrapping(e, ops.MUL, integers.greatest(e, integers.minus(e, extent, ONE), ZERO), step)
        low = integers.wrapping(e, ops.ADD, low, integers.least(e, distance, ZERO))
        high = integers.wrapping(e, ops.ADD, high, integers.greatest(e, distance, ZERO))
    return low, high


def _span(e: Emitter, array: Array) -> tuple[ir.Value, ir.Value]:
    """The address of a view's first byte, and the one past its last."""
    start = Scalar(INT, e.cast(ops.PTRTOINT, array.first_address(e), I64))
    low, high = _reach(e, start, list(zip(array.shape, array.strides(e), strict=True)))
    return low.ir, integers.wrapping(e, ops.ADD, high, constant(array.element.kind.itemsize)).ir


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
