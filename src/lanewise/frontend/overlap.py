"""Whether an array can be stored to while an expression that reads the same memory is computed."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from lanewise.frontend import integers
from lanewise.frontend.arrays import Array, ArrayLike, is_same
from lanewise.frontend.elementwise import regularity, sources_of
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, compared
from lanewise.frontend.scalars import Scalar, constant
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.types import I64
from lanewise.numeric.kinds import INT


def backward_axes(target: Array, source: ArrayLike) -> list[int]:
    """The axes of the target along which the source lags, as in `a[1:] = a[:-1]`, so that stores must go backward."""

    def lags(array: Array, along: int) -> bool:
        read, written = array.origin[along], target.origin[along]
        return read.high <= written.low and read.low < written.high

    views = [array for array, in_step in sources_of(source) if in_step and array.memory is target.memory]
    return [
        position
        for position, axis in enumerate(target.axes)
        if axis.source is not None and axis.step.constant == 1 and any(lags(array, axis.source) for array in views)
    ]


def is_safe(e: Emitter, target: Array, source: ArrayLike, backward: Container[int] = ()) -> ir.Value:
    """Whether, in the regular case, storing each element as it is computed changes none that is yet to be read."""
    safe: ir.Value = ir.TRUE
    for array, in_step in dict.fromkeys(sources_of(source)):
        if array.memory is target.memory:
            ahead = _keeps_ahead(e, target, array, backward) if in_step else ir.FALSE
            apart = ir.FALSE if ahead is ir.TRUE else _are_apart_on_an_axis(e, target, array)
            safe = e.both(safe, e.either(ahead, apart) if target.memory.disjoint else ir.FALSE)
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


def _keeps_ahead(e: Emitter, target: Array, read: Array, backward: Container[int]) -> ir.Value:
    """Whether the view that is read moves as the target does, and is level with it or ahead on every axis."""
    if [axis.source for axis in target.axes] != [axis.source for axis in read.axes]:
        return ir.FALSE
    relations = ["eq"] * len(target.origin)
    for position, axis in enumerate(target.axes):
        if axis.source is not None and axis.step.constant == 1:
            relations[axis.source] = "le" if position in backward else "ge"
    steps = [(a.step, b.step, "eq") for a, b in zip(read.axes, target.axes, strict=True)]
    holds: ir.Value = ir.TRUE
    for a, b, relation in (*zip(read.origin, target.origin, relations, strict=True), *steps):
        holds = e.both(holds, ir.TRUE if is_same(a.ir, b.ir) else compared(e, relation, a, b))
    return holds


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
