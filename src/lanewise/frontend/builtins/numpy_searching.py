"""NumPy's functions that sort, search and select. The loops are in `library/searching.py`."""

from __future__ import annotations

from functools import partial
from itertools import compress

import numpy as np

from lanewise.frontend import integers, numpy_calls, operators, reshaping
from lanewise.frontend.allocation import checked_shape, new_array
from lanewise.frontend.arrays import Array, ArrayLike, NumberElement, size_of
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axis_argument,
    flag,
    function_and_method,
    number_kind_of,
    with_any_axis,
)
from lanewise.frontend.builtins.numpy_reductions import along, reduced
from lanewise.frontend.builtins.table import implements, method_of
from lanewise.frontend.elementwise import copied, joint_versions, mapped, versions
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, compared, is_equal
from lanewise.frontend.promotion import promoted
from lanewise.frontend.ranges import MINUS_ONE
from lanewise.frontend.scalars import Scalar, constant, convert, integer, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Handler, Known, Value
from lanewise.library import searching
from lanewise.numeric.kinds import EXTENT_LIMIT, FLOAT, FLOAT64, INT, INT64


def _is_stable(e: Emitter, kind: Value, stable: Value) -> bool:
    return flag(e, stable, "stable") or e.constant_of(kind) in ("stable", "mergesort")


def _sort(e: Emitter, a: Value, axis: Value = MINUS_ONE, kind: Value = NONE, *, stable: Value = NONE) -> Value:
    result, order = _with_dense_lines(e, a, axis)
    _sort_lines(e, result, MINUS_ONE, _is_stable(e, kind, stable))
    return _back_in(e, order, result)


def _with_dense_lines(e: Emitter, a: Value, axis: Value) -> tuple[Array, list[int]]:
    """A copy in which this axis is the last, as NumPy's sorts need it; and the order of its axes."""
    array = array_argument(e, a)
    if axis is NONE:
        return reshaping.flat(e, copied(e, array)).in_memory(e), [0]
    last = axis_argument(e, axis, len(array.shape))
    order = [*(k for k in range(len(array.shape)) if k != last), last]
    return copied(e, array.transposed(order)), order


def _back_in(e: Emitter, order: list[int], result: Array) -> Array:
    if order == sorted(order):
        return result
    return copied(e, result.transposed([order.index(k) for k in range(len(order))]))


def _sort_in_place(
    e: Emitter, a: ArrayLike, axis: Value = MINUS_ONE, kind: Value = NONE, *, stable: Value = NONE
) -> Value:
    array = a.in_memory(e)
    array.require_writable(e)
    _sort_lines(e, array, axis, _is_stable(e, kind, stable))
    e.note_store()
    return NONE


implements(np.sort)(partial(with_any_axis, _sort))
method_of(ArrayLike, "sort")(partial(with_any_axis, _sort_in_place))


def _sort_lines(e: Emitter, array: Array, axis: Value, is_stable: bool) -> None:
    along(e, [array], axis_argument(e, axis, len(array.shape)), partial(numpy_calls.sort, e, is_stable=is_stable))


@function_and_method("argsort")
def _argsort(e: Emitter, a: Value, axis: Value = MINUS_ONE, kind: Value = NONE, *, stable: Value = NONE) -> Value:
    keys, order = _with_dense_lines(e, a, axis)
    result = new_array(e, NumberElement(INT64), keys.shape)
    along(e, [keys, result], len(order) - 1, partial(numpy_calls.argsort, e, is_stable=_is_stable(e, kind, stable)))
    return _back_in(e, order, result)


def _partitioned(sort: Handler, e: Emitter, a: Value, kth: Value, axis: Value = MINUS_ONE) -> Value:
    """A sorted array is partitioned at every position."""
    array = array_argument(e, a)
    count = size_of(e, array.shape) if axis is NONE else array.shape[axis_argument(e, axis, len(array.shape))]
    position = integer(e, kth, "kth")
    inside = e.both(compared(e, "lt", position, count), compared(e, "ge", position, integers.minus(e, ZERO, count)))
    e.require(
        e.either(inside, is_equal(e, count, 0)), ValueError, "kth(={0}) out of bounds ({1})", position.ir, count.ir
    )
    return sort(e, array, axis)


implements(np.partition)(partial(_partitioned, _sort))
implements(np.argpartition)(partial(_partitioned, _argsort))


@function_and_method("searchsorted")
def _searchsorted(e: Emitter, a: Value, v: Value, side: Value | None = None, sorter: Value = NONE) -> Value:
    ordered = a if sorter is NONE else e.invoke(Known(np.take), [a, sorter], {})
    haystack, name = array_argument(e, ordered).in_memory(e), "left" if side is None else e.constant_of(side)
    if len(haystack.shape) != 1 or name not in ("left", "right"):
        raise e.error("np.searchsorted() takes a 1-D array, and the side 'left' or 'right'")

    def find(needle: Value) -> Value:
        if isinstance(needle, Scalar):
            needle = convert(e, needle, promoted([promoted([needle.kind]), number_kind_of(e, haystack)]))
        return e.inline(searching.insertion_point, haystack, needle, constant(name == "right"))

    return mapped(e, find, [array_argument(e, v) if isinstance(v, Tuple) else v]).kept(e)


@implements(np.unique)
def _unique(
    e: Emitter, ar: Value, return_index: Value = NONE, return_inverse: Value = NONE, return_counts: Value = NONE
) -> Value:
    wanted = [flag(e, each, "what np.unique() returns") for each in (return_index, return_inverse, return_counts)]
    array = array_argument(e, ar)
    values = e.inline(searching.unique, reshaping.flat(e, copied(e, array)))
    if not any(wanted):
        return values
    found = e.inline(searching.occurrences, reshaping.flat(e, array), values)
    assert isinstance(found, Tuple)
    firsts, inverse, counts = found.items
    inverse = reshaping.reshape(e, array_argument(e, inverse).in_memory(e), array.shape)
    return Tuple([values, *compress((firsts, inverse, counts), wanted)])


def _sorted_items(e: Emitter, array: ArrayLike, skips_nans: bool) -> Value:
    items = reshaping.flat(e, copied(e, array)).in_memory(e)
    _sort_lines(e, items, ZERO, is_stable=False)
    return e.inline(searching.without_nans, items) if skips_nans else items


def _median(skips_nans: bool, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array = array_argument(e, a)
    kind = own if (own := number_kind_of(e, array)).is_float else FLOAT64

    def whole(x: ArrayLike, _: Known) -> Value:
        return e.inline(searching.median, _sorted_items(e, x, skips_nans), Known(kind.cls))

    return reduced(e, array, axis, keepdims, NumberElement(kind), whole)


def _quantile(skips_nans: bool, e: Emitter, a: Value, q: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array, shares = array_argument(e, a), q if isinstance(q, Scalar) else array_argument(e, q)
    given = shares.kind if isinstance(shares, Scalar) else number_kind_of(e, shares)
    kind = promoted([number_kind_of(e, array), given, FLOAT])
    if isinstance(shares, ArrayLike) and (axis is not NONE or keepdims is not NONE):
        raise e.error("in a kernel, several quantiles at once are only taken of a whole array")

    def whole(x: ArrayLike, _: Known = NONE) -> Value:
        items, options = _sorted_items(e, x, skips_nans), (Known(kind.cls), constant(skips_nans))
        return mapped(e, lambda share: e.inline(searching.quantile, items, share, *options), [shares])

    return reduced(e, array, axis, keepdims, NumberElement(kind), whole) if isinstance(q, Scalar) else whole(array)


def _percentile(
    skips_nans: bool, e: Emitter, a: Value, q: Value, axis: Value = NONE, *, keepdims: Value = NONE
) -> Value:
    percents = q if isinstance(q, Scalar) else array_argument(e, q)
    return _quantile(skips_nans, e, a, operators.binary(e, "/", percents, constant(100)), axis, keepdims=keepdims)


for _name, _handler in (("median", _median), ("quantile", _quantile), ("percentile", _percentile)):
    function_and_method(_name)(partial(_handler, False))
    function_and_method("nan" + _name)(partial(_handler, True))


@implements(np.interp)
def _interp(e: Emitter, x: Value, xp: Value, fp: Value, left: Value = NONE, right: Value = NONE) -> Value:
    knots, heights = (array_argument(e, each).in_memory(e) for each in (xp, fp))
    if len(knots.shape) != 1 or len(heights.shape) != 1:
        raise e.error("np.interp() takes 1-D arrays of sample points and their values")
    e.require(compared(e, "eq", knots.shape[0], heights.shape[0]), ValueError, "fp and xp are not of the same length.")
    e.require(knots.shape[0].truth(e), ValueError, "array of sample points is empty")
    positions = x if isinstance(x, Scalar) else array_argument(e, x)
    if isinstance(positions, ArrayLike) and len(positions.shape) == 1:
        return e.inline(searching.interpolate_all, positions.in_memory(e), knots, heights, left, right)
    return mapped(e, lambda at: e.inline(searching.interpolate, at, knots, heights, left, right), [positions]).kept(e)


@implements(np.extract)
def _extract(e: Emitter, condition: Value, arr: Value) -> Array:
    mask, source = (reshaping.flat(e, array_argument(e, each)) for each in (condition, arr))
    sizes = mask.shape[0], source.shape[0]
    message = "the condition has {0} elements and the array {1}"
    e.require(compared(e, "le", *sizes), IndexError, message, *(size.ir for size in sizes))
    result = new_array(e, source.element, [_true_count(e, mask)])
    joint_versions(e, [mask, source, result], partial(e.inline, searching.extract))
    return result


@function_and_method("nonzero")
def _nonzero(e: Emitter, a: Value) -> Tuple:
    array = array_argument(e, a)
    if not array.shape:
        raise e.error("np.nonzero() needs an array of at least one dimension")
    count = _true_count(e, array)
    found = Tuple([new_array(e, NumberElement(INT64), [count]) for _ in array.shape])
    versions(e, array, lambda version: e.inline(searching.find_nonzero, version, found, constant(np.int64(0))))
    return found


implements(np.flatnonzero)(lambda e, a: _nonzero(e, reshaping.flat(e, array_argument(e, a))).items[0])


def _true_count(e: Emitter, mask: ArrayLike) -> Scalar:
    count = convert(e, number(e, e.invoke(Known(np.count_nonzero), [mask], {})), INT)
    return integers.bounded(count, 0, min(size_of(e, mask.shape).high, EXTENT_LIMIT - 1))


@implements(np.argwhere)
def _argwhere(e: Emitter, a: Value) -> Value:
    return e.invoke(Known(np.stack), [_nonzero(e, a), ONE], {})


@implements(np.bincount)
def _bincount(e: Emitter, x: Value, /, weights: Value = NONE, minlength: Value = ZERO) -> Value:
    bins = array_argument(e, x).in_memory(e)
    if len(bins.shape) != 1 or number_kind_of(e, bins).category not in "biu":
        raise e.error(f"np.bincount() takes a 1-D array of integers, not {bins.describe()}")
    if weights is not NONE:
        weights = array_argument(e, weights)
        same = operators.binary(e, "==", Tuple(weights.shape), Tuple(bins.shape)).truth(e)
        e.require(same, ValueError, "The weights and list don't have the same length.")
    return e.inline(searching.bincount, bins, weights, checked_shape(e, minlength)[0])
