"""`reshape` and `ravel`, which give a view just where NumPy's do."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.frontend import integers
from lanewise.frontend.allocation import as_extent
from lanewise.frontend.arrays import Array, ArrayLike, Memory, dense_size, dense_strides, scaled, size_of
from lanewise.frontend.elementwise import copied
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, chosen, compared, greatest, is_equal, times
from lanewise.frontend.joins import either_way
from lanewise.frontend.scalars import Scalar
from lanewise.frontend.values import Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.instructions import Site
from lanewise.numeric.kinds import INT, Layout

_WRONG_SIZE = "cannot reshape an array of size {0} into this shape"


def flat(e: Emitter, array: ArrayLike) -> ArrayLike:
    """The elements in C order, only to be read. It copies them unless they are known to lie in that order."""
    if len(array.shape) == 1:
        return array
    source = array if array.dense_layout == "C" and (array.shape or isinstance(array, Array)) else copied(e, array)
    return source.collapsed(e, dense_size(e, source.shape))


def is_contiguous(e: Emitter, array: Array) -> ir.Value:
    """In C order."""
    contiguous: ir.Value = ir.TRUE
    if array.layout != "C":
        wanted = dense_strides(e, array.shape, array.element.kind.itemsize, "C")
        for extent, own, dense in zip(array.shape, array.strides(e), wanted, strict=True):
            contiguous = e.both(contiguous, e.either(is_equal(e, extent, 1), compared(e, "eq", own, dense)))
    return contiguous


def ravel(e: Emitter, array: Array) -> Value:
    size, contiguous = _flat_size(e, array), is_contiguous(e, array)
    return either_way(
        e, contiguous, lambda: _dense_view(e, array, [size]), lambda: _dense_view(e, copied(e, array), [size])
    )


def reshape(e: Emitter, array: Array, wanted: Sequence[Scalar]) -> Value:
    """One extent may be negative, and then takes what is left."""
    shape = _resolved(e, size_of(e, array.shape), wanted)
    if array.layout == "C":
        return _dense_view(e, array, shape)
    old_spans, new_spans = (_spans(e, extents) for extents in (array.shape, shape))
    old = list(zip(array.shape, array.strides(e), old_spans, strict=True))

    def view() -> Value:
        return laid_over(e, array, shape, [_stride_at(e, old, span) for span in new_spans], "strided")

    return either_way(e, _can_view(e, old, new_spans), view, lambda: _dense_view(e, copied(e, array), shape))


def _resolved(e: Emitter, size: Scalar, wanted: Sequence[Scalar]) -> list[Scalar]:
    known, unknown_count = ONE, ZERO
    is_unknown = [compared(e, "lt", extent, ZERO) for extent in wanted]
    for extent, unknown in zip(wanted, is_unknown, strict=True):
        factor = integers.bounded(chosen(e, unknown, ONE, extent), 0, INT.high)
        if integers.cannot_wrap(ops.MUL, known, factor):
            known = times(e, known, factor)
        else:
            site = Site("ValueError", "cannot reshape an array into so large a shape")
            known = Scalar(INT, e.checked(ops.MUL_CHECKED, known.ir, factor.ir, site), 0, INT.high)
        unknown_count = integers.plus(e, unknown_count, chosen(e, unknown, ONE, ZERO))
    e.require(compared(e, "le", unknown_count, ONE), ValueError, "can only specify one unknown dimension")
    rest = ONE
    if unknown_count.high:
        has_unknown = unknown_count.truth(e)
        e.require(e.either(e.negation(has_unknown), known.truth(e)), ValueError, _WRONG_SIZE, size.ir)
        rest = chosen(e, has_unknown, integers.quotient(e, size, greatest(e, known, ONE)), ONE)
    e.require(compared(e, "eq", times(e, known, rest), size), ValueError, _WRONG_SIZE, size.ir)
    return [as_extent(e, chosen(e, unknown, rest, extent)) for extent, unknown in zip(wanted, is_unknown, strict=True)]


def _flat_size(e: Emitter, array: Array) -> Scalar:
    return as_extent(e, size_of(e, array.shape))


def _spans(e: Emitter, shape: Sequence[Scalar]) -> list[Scalar]:
    """How many elements, in C order, a step along each axis passes."""
    return dense_strides(e, shape, 1, "C")


def _can_view(e: Emitter, old: list[tuple[Scalar, Scalar, Scalar]], new_spans: list[Scalar]) -> ir.Value:
    """Wherever an old axis doesn't go on from those inside it, a new axis must begin."""
    ok: ir.Value = ir.TRUE
    continuation = ZERO
    for extent, stride, span in reversed(old):
        is_single = is_equal(e, extent, 1)
        goes_on = e.either(e.either(is_single, is_equal(e, span, 1)), compared(e, "eq", stride, continuation))
        for new_span in new_spans:
            goes_on = e.either(goes_on, compared(e, "eq", span, new_span))
        ok = e.both(ok, goes_on)
        continuation = chosen(e, is_single, continuation, scaled(e, stride, extent))
    return ok


def _stride_at(e: Emitter, old: list[tuple[Scalar, Scalar, Scalar]], new_span: Scalar) -> Scalar:
    """A new axis steps within the outermost old axis whose span is no more than its own."""
    found = ZERO
    for extent, stride, span in reversed(old):
        steps = integers.quotient(e, new_span, greatest(e, span, ONE))
        found = chosen(e, e.both(steps.truth(e), compared(e, "ne", extent, ONE)), scaled(e, stride, steps), found)
    return found


def _dense_view(e: Emitter, array: Array, shape: Sequence[Scalar]) -> Array:
    return laid_over(e, array, shape, dense_strides(e, shape, array.element.kind.itemsize, "C"), "C")


def laid_over(e: Emitter, array: Array, shape: Sequence[Scalar], strides: Sequence[Scalar], layout: Layout) -> Array:
    old = array.memory
    memory = Memory(array.first_address(e), shape, strides, layout, old.owner, old.writable, old.disjoint)
    return Array(array.element, memory)
