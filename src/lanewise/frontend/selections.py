"""Subscripts with arrays in them: masks, and arrays of integers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.frontend import assignment, integers, overlap
from lanewise.frontend.allocation import for_each_of
from lanewise.frontend.arrays import Array, ArrayLike
from lanewise.frontend.elementwise import Computed, broadcast_shape, copied, load, sources_of, stretched, versions
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.indexing import checked_subscript, is_mask, spelled_out, view
from lanewise.frontend.integers import ZERO, compared
from lanewise.frontend.joins import either_way
from lanewise.frontend.nests import for_each
from lanewise.frontend.scalars import Scalar, convert, number
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.numeric.kinds import INT, INT64, ScalarKind


def get_items(e: Emitter, container: ArrayLike, parts: Sequence[Value]) -> Value:
    indices = _as_arrays(e, parts)
    if _is_whole_mask(container, indices):
        return e.invoke(Known(np.extract), [_checked_mask(e, container, indices[0]), container], {})
    return _Selection(e, container.in_memory(e), indices).gathered(e)


def set_items(e: Emitter, array: Array, parts: Sequence[Value], value: Value) -> None:
    indices = _as_arrays(e, parts)
    if _is_whole_mask(array, indices) and not isinstance(value, ArrayLike | Tuple):
        _fill_where(e, array, _checked_mask(e, array, indices[0]), array.element.cast(e, value))
    else:
        _Selection(e, array, [_safe_from(e, array, each) for each in indices]).scatter(e, value)


def _as_arrays(e: Emitter, parts: Sequence[Value]) -> list[Value]:
    return [assignment.array_from(e, part) if isinstance(part, Tuple) else part for part in parts]


def _is_whole_mask(array: ArrayLike, indices: Sequence[Value]) -> bool:
    return len(indices) == 1 and is_mask(indices[0]) and len(indices[0].shape) == len(array.shape)


def _checked_mask(e: Emitter, array: ArrayLike, mask: Value, first_axis: int = 0) -> ArrayLike:
    assert isinstance(mask, ArrayLike)
    for axis, own in enumerate(mask.shape, first_axis):
        wanted = array.shape[axis]
        message = f"boolean index did not match indexed array along axis {axis}: the sizes are {{0}} and {{1}}"
        e.require(compared(e, "eq", own, wanted), IndexError, message, own.ir, wanted.ir)
    return mask


def _fill_where(e: Emitter, array: Array, mask: ArrayLike, bits: ir.Value) -> None:
    def store(indices: Sequence[Scalar]) -> Value:
        array.store(e, indices, bits)
        return NONE

    def loop(version: ArrayLike) -> Value:
        def visit(indices: list[Scalar]) -> None:
            either_way(e, version.load(e, indices).truth(e), lambda: store(indices), lambda: NONE)

        for_each_of(e, array, visit)
        return NONE

    either_way(e, overlap.is_safe(e, array, mask), lambda: versions(e, mask, loop), lambda: loop(copied(e, mask)))


def _safe_from(e: Emitter, target: Array, value: Value) -> Value:
    """The value, copied if stores to the target might change it."""
    if isinstance(value, ArrayLike) and any(overlap.may_share_memory(target, each) for each, _ in sources_of(value)):
        return copied(e, value)
    return value


class _Selection:
    """The elements that a subscript with arrays in it picks."""

    __slots__ = ("base", "first", "is_checked", "pickers", "rank", "shape")

    def __init__(self, e: Emitter, array: Array, indices: Sequence[Value]) -> None:
        basic: list[Value] = []  # the subscript, with `:` for each array
        arrays: dict[int, tuple[ArrayLike, int]] = {}  # by the axis of the base: its indices, and its axis in `array`
        advanced = [k for k, index in enumerate(indices) if not isinstance(index, Slice | Known)]
        first = None
        axis = kept = 0
        for index in spelled_out(e, array, indices):
            if first is None and not isinstance(index, Slice | Known):
                first = kept
            for part in _as_integer_arrays(e, array, index, axis):
                if isinstance(part, ArrayLike):
                    arrays[kept] = part, axis
                basic.append(Slice() if isinstance(part, ArrayLike) else part)
                axis += not isinstance(part, Known)
                kept += isinstance(part, ArrayLike | Slice | Known)
        self.base = view(e, array, basic)
        picked = broadcast_shape(e, [each.shape for each, _ in arrays.values()], IndexError)
        self.pickers = {k: (stretched(e, each, picked), axis) for k, (each, axis) in arrays.items()}
        # The arrays' axes take the place of those that they index if these are side by side, and else come first.
        self.first = first if first is not None and advanced[-1] - advanced[0] == len(advanced) - 1 else 0
        self.rank = len(picked)
        self.is_checked = False  # whether all the indices are known to be in range
        others = [extent for k, extent in enumerate(self.base.shape) if k not in arrays]
        self.shape = [*others[: self.first], *picked, *others[self.first :]]

    def _picked(self, e: Emitter, k: int, indices: Sequence[Scalar], is_regular: bool) -> Scalar:
        (picker, axis), extent = self.pickers[k], self.base.shape[k]
        index = convert(e, convert(e, number(e, load(e, picker, indices, is_regular)), INT64), INT)
        if not self.is_checked:
            return checked_subscript(e, index, extent, axis)
        wrap = integers.chosen(e, compared(e, "lt", index, ZERO), extent, ZERO)
        return integers.bounded(integers.wrapping(e, ops.ADD, index, wrap), 0, max(extent.high - 1, 0))

    def _subscripts(self, e: Emitter, indices: Sequence[Scalar], is_regular: bool) -> list[Scalar]:
        last = self.first + self.rank
        others = iter([*indices[: self.first], *indices[last:]])
        axes = range(len(self.base.axes))
        return [
            self._picked(e, k, indices[self.first : last], is_regular) if k in self.pickers else next(others)
            for k in axes
        ]

    def gathered(self, e: Emitter) -> Array:
        def compute(indices: Sequence[Scalar], is_regular: bool) -> Value:
            return self.base.load(e, self._subscripts(e, indices, is_regular))

        operands = [picker for picker, _ in self.pickers.values()]
        return copied(e, Computed(e, self.base.element, self.shape, compute, operands))

    def scatter(self, e: Emitter, value: Value) -> None:
        """Of stores to one element the last wins. Nothing is stored unless all the indices are in range."""
        base = self.base
        value = (
            assignment.array_from(e, value, base.element) if isinstance(value, Tuple) else _safe_from(e, base, value)
        )
        source = assignment.fitted(e, value, self.shape) if isinstance(value, ArrayLike) else None
        bits = None if source else base.element.cast(e, value)

        def check(indices: list[Scalar]) -> None:
            for k in self.pickers:
                self._picked(e, k, indices, False)

        def store(indices: list[Scalar]) -> None:
            each = base.element.cast(e, source.load(e, indices)) if source else bits
            assert each is not None
            base.store(e, self._subscripts(e, indices, False), each)

        for_each(e, self.shape[self.first : self.first + self.rank], check)
        self.is_checked = True
        for_each(e, self.shape, store)


def _as_integer_arrays(e: Emitter, array: Array, index: Value, axis: int) -> Sequence[Value]:
    """A mask stands for the indices of its true elements, with an array for each of its axes."""
    if is_mask(index):
        found = e.invoke(Known(np.nonzero), [_checked_mask(e, array, index, axis)], {})
        assert isinstance(found, Tuple)
        return found.items
    kind = index.element.kind if isinstance(index, ArrayLike) else INT
    if not (isinstance(kind, ScalarKind) and kind.is_integer):
        raise e.error(f"an array of indices must hold integers or bools, not {kind!r}", fix="use .astype(int)")
    return [index]
