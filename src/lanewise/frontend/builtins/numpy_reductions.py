"""NumPy's reductions, scans and products. The loops are in `library/reductions.py`; here they are fitted to axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lanewise.frontend import operators, reshaping
from lanewise.frontend.allocation import new_array
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import Array, ArrayLike, Axis, Element, NumberElement, dense_size
from lanewise.frontend.assignment import fitted
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axes_argument,
    axis_argument,
    dtype_argument,
    flag,
    function_and_method,
    number_kind_of,
)
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.elementwise import Computed, can_collapse, copied, joint_versions, mapped, versions
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO
from lanewise.frontend.joins import either_way
from lanewise.frontend.nests import for_each
from lanewise.frontend.scalars import Scalar, constant, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.library import reductions
from lanewise.numeric.kinds import BOOL, BOOL_, FLOAT32, FLOAT64, INT64, UINT64, FixedKind, ScalarKind

Routine = Callable[..., object]
# Reduces all of an array. It is told which routine should add floats up.
Whole = Callable[[ArrayLike, Known], Value]


def reduced(
    e: Emitter, array: ArrayLike, axis: Value, keepdims: Value, element: Element, whole: Whole, any_order: bool = True
) -> Value:
    rank = len(array.shape)
    axes = axes_argument(e, axis, rank)
    kept = [k for k in range(rank) if k not in axes]
    keeps_axes = flag(e, keepdims, "keepdims")
    source = array.transposed([*kept, *sorted(axes)]) if kept else array
    # Along an outer axis NumPy too adds in order, and then it is the loop over the results that vectorizes.
    fastest = 0 if array.layout == "F" else rank - 1
    category = element.kind.category if isinstance(element.kind, ScalarKind) else "i"
    is_outer = bool(kept) and fastest not in axes and array.layout != "strided"
    in_order = reductions.sum_in_double if element.kind is FLOAT32 else reductions.sum_in_order

    def compute(version: ArrayLike) -> Value:
        is_rare = isinstance(version, Computed) and version.is_general
        add_up = reductions.sum_compensated if is_rare else reductions.sum_in_lanes
        if category == "c":
            from lanewise.library import complex_math

            add_up = complex_math.sum_by_parts
        routine = Known(in_order if is_outer or category not in "fc" else add_up)
        version = version if kept else _in_fewest_axes(e, version, any_order)
        if not kept and not keeps_axes:
            return whole(version, routine)
        each = Computed(e, element, version.shape[: len(kept)], lambda at, _: whole(part(e, version, at), routine))
        return copied(e, each)

    result = versions(e, source, compute)
    if not keeps_axes or not isinstance(result, Array):
        return result
    return result.with_axes([Axis(ONE, None) if k in axes else result.axes[kept.index(k)] for k in range(rank)])


def _in_fewest_axes(e: Emitter, array: ArrayLike, any_order: bool) -> ArrayLike:
    if any_order and can_collapse(array):
        return array.collapsed(e, dense_size(e, array.shape))
    if any_order and array.layout == "F":
        array = array.transposed(range(len(array.shape))[::-1])
    if not array.shape or (isinstance(array, Array) and array.layout == "C"):
        return reshaping.flat(e, array)
    return array


def part(e: Emitter, array: ArrayLike, indices: Sequence[Scalar]) -> ArrayLike:
    for index in indices:
        array = array_argument(e, array.row(e, index))
    return array if array.shape else reshaping.flat(e, array)


def _accumulator(e: Emitter, array: ArrayLike, dtype: Value) -> ScalarKind:
    kind = number_kind_of(e, array)
    if dtype is not NONE:
        return dtype_argument(e, dtype)
    return kind if kind.category in "fc" else UINT64 if kind.category == "u" else INT64


def float_accumulator(e: Emitter, array: ArrayLike, dtype: Value = NONE) -> ScalarKind:
    kind = number_kind_of(e, array) if dtype is NONE else dtype_argument(e, dtype)
    if dtype is not NONE and kind.category not in "fc":
        raise e.error("in a kernel, the dtype of a mean or a variance must be a float")
    return kind if kind.category in "fc" else FLOAT64


def _only(e: Emitter, array: ArrayLike, where: Value, otherwise: Scalar) -> ArrayLike:
    """What a reduction's `where=` leaves of an array."""
    if where is NONE:
        return array
    mask = array_argument(e, where)
    if mask.element.kind is not BOOL_ or len(mask.shape) > len(array.shape):
        raise e.error(f"`where` must be a mask for {array.describe()}, not {mask.describe()}")
    arguments: list[Value] = [fitted(e, mask, array.shape), array, convert(e, otherwise, number_kind_of(e, array))]
    return array_argument(e, e.invoke(Known(np.where), arguments, {}))


@function_and_method("sum")
def _sum(
    e: Emitter,
    a: Value,
    axis: Value = NONE,
    dtype: Value = NONE,
    *,
    keepdims: Value = NONE,
    initial: Value = NONE,
    where: Value = NONE,
) -> Value:
    array = _only(e, array_argument(e, a), where, ZERO)
    if isinstance(array.element.kind, FixedKind) and dtype is initial is NONE:
        return e.attribute(array, "sum").call(e, [axis], {"keepdims": keepdims})
    kind = _accumulator(e, array, dtype)
    element = NumberElement(kind)
    total = reduced(e, array, axis, keepdims, element, lambda x, add_up: e.invoke(add_up, [x, Known(kind.cls)], {}))
    return total if initial is NONE else ufunc_call(e, np.add, convert(e, number(e, initial), kind), total)


@function_and_method("prod")
def _prod(
    e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE, where: Value = NONE
) -> Value:
    array = _only(e, array_argument(e, a), where, ONE)
    kind = _accumulator(e, array, dtype)
    element = NumberElement(kind)
    return reduced(e, array, axis, keepdims, element, lambda x, _: e.inline(reductions.product, x, Known(kind.cls)))


@function_and_method("mean")
def _mean(e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE) -> Value:
    return _moment(reductions.mean, e, a, axis, dtype, keepdims)


@function_and_method("var")
def _var(
    e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, ddof: Value = ZERO, keepdims: Value = NONE
) -> Value:
    array = array_argument(e, a)
    kind = float_accumulator(e, array, dtype)

    if kind.is_complex:
        parts = (_var(e, e.attribute(array, name), axis, ddof=ddof, keepdims=keepdims) for name in ("real", "imag"))
        return operators.binary(e, "+", *parts)
    return _moment(reductions.variance, e, array, axis, dtype, keepdims, number(e, ddof))


@function_and_method("std")
def _std(
    e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, ddof: Value = ZERO, keepdims: Value = NONE
) -> Value:
    return ufunc_call(e, np.sqrt, _var(e, a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _not_empty(e: Emitter, a: Value, axis: Value, name: str) -> ArrayLike:
    array = array_argument(e, a)
    for k in axes_argument(e, axis, len(array.shape)):
        e.require(array.shape[k].truth(e), ValueError, f"{name} of a zero-size array")
    return array


def _extreme(
    routine: Routine, pick: Routine, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE
) -> Value:
    array = _not_empty(e, a, axis, pick.__name__)
    return reduced(e, array, axis, keepdims, array.element, lambda x, _: e.inline(routine, x, Known(pick)))


def _extreme_from(
    pick: Routine,
    e: Emitter,
    a: Value,
    axis: Value = NONE,
    *,
    keepdims: Value = NONE,
    initial: Value = NONE,
    where: Value = NONE,
) -> Value:
    if initial is NONE and where is not NONE:
        raise e.error(f"{pick.__name__}() with `where` needs `initial` too")
    if initial is NONE:
        return _extreme(reductions.extreme, pick, e, a, axis, keepdims=keepdims)
    start = convert(e, number(e, initial), number_kind_of(e, array_argument(e, a)))
    array = _only(e, array_argument(e, a), where, start)
    return reduced(
        e, array, axis, keepdims, array.element, lambda x, _: e.inline(reductions.extreme, x, Known(pick), start)
    )


def _position(better: np.ufunc, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    def whole(x: ArrayLike, _: Known) -> Value:
        return e.inline(reductions.position_of_extreme, x, Known(better))

    array = _not_empty(e, a, axis, "argmin" if better is np.less else "argmax")
    return reduced(e, array, axis, keepdims, NumberElement(INT64), whole, any_order=False)


function_and_method("min", "amin")(partial(_extreme_from, min))
function_and_method("max", "amax")(partial(_extreme_from, max))
function_and_method("nanmin")(partial(_extreme, reductions.nan_extreme, min))
function_and_method("nanmax")(partial(_extreme, reductions.nan_extreme, max))
function_and_method("argmin")(partial(_position, np.less))
function_and_method("argmax")(partial(_position, np.greater))


@function_and_method("nansum")
def _nansum(e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE) -> Value:
    numbers = mapped(e, partial(e.inline, reductions.zero_if_nan), [array_argument(e, a)])
    return _sum(e, numbers, axis, dtype, keepdims=keepdims)


def _moment(routine: Routine, e: Emitter, a: Value, axis: Value, dtype: Value, keepdims: Value, *extra: Value) -> Value:
    array = array_argument(e, a)
    kind = float_accumulator(e, array, dtype)

    def whole(x: ArrayLike, add_up: Known) -> Value:
        return e.inline(routine, x, Known(kind.cls), add_up, *extra)

    return reduced(e, array, axis, keepdims, NumberElement(kind), whole)


@function_and_method("nanmean")
def _nanmean(e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    return _moment(reductions.nan_mean, e, a, axis, NONE, keepdims)


@function_and_method("nanvar")
def _nanvar(e: Emitter, a: Value, axis: Value = NONE, *, ddof: Value = ZERO, keepdims: Value = NONE) -> Value:
    return _moment(reductions.nan_variance, e, a, axis, NONE, keepdims, number(e, ddof))


@function_and_method("nanstd")
def _nanstd(e: Emitter, a: Value, axis: Value = NONE, *, ddof: Value = ZERO, keepdims: Value = NONE) -> Value:
    return ufunc_call(e, np.sqrt, _nanvar(e, a, axis, ddof=ddof, keepdims=keepdims))


@function_and_method("ptp")
def _ptp(e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    return operators.binary(
        e, "-", *(_extreme(reductions.extreme, pick, e, a, axis, keepdims=keepdims) for pick in (max, min))
    )


def _quantifier(is_any: bool, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    def whole(x: ArrayLike, _: Known) -> Value:
        found = e.inline(reductions.has, x, constant(is_any))
        return found if is_any else operators.unary(e, "~", found)

    if isinstance(a, Scalar) and axis is NONE:
        return convert(e, a, BOOL_)
    return reduced(e, array_argument(e, a), axis, keepdims, NumberElement(BOOL_), whole)


function_and_method("any")(partial(_quantifier, True))
function_and_method("all")(partial(_quantifier, False))


@function_and_method("count_nonzero")
def _count_nonzero(e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    element = NumberElement(INT64)
    return reduced(e, array_argument(e, a), axis, keepdims, element, lambda x, _: e.inline(reductions.count_nonzero, x))


@implements(np.array_equal)
def _array_equal(e: Emitter, a1: Value, a2: Value) -> Value:
    left, right = array_argument(e, a1), array_argument(e, a2)

    def same_elements() -> Value:
        return convert(e, number(e, _quantifier(False, e, operators.binary(e, "==", left, right))), BOOL)

    same_shape = operators.binary(e, "==", Tuple(left.shape), Tuple(right.shape)).truth(e)
    return either_way(e, same_shape, same_elements, lambda: constant(False))


def along(e: Emitter, arrays: Sequence[ArrayLike], axis: int, body: Callable[..., Value]) -> None:
    """Emit `body` for each line along an axis of arrays that have one shape."""
    order = [*(k for k in range(len(arrays[0].shape)) if k != axis), axis]

    def loop(*moved: ArrayLike) -> Value:
        def visit(indices: list[Scalar]) -> None:
            body(*(part(e, array, indices) for array in moved))

        for_each(e, moved[0].shape[:-1], visit)
        return NONE

    joint_versions(e, [array.transposed(order) for array in arrays], loop)


def _scan(combine: np.ufunc, e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE) -> Value:
    array = array_argument(e, a)
    if isinstance(array.element.kind, FixedKind) and combine is np.add and dtype is NONE:
        return e.attribute(array, "cumsum").call(e, [axis], {})
    if axis is NONE:
        array, axis = reshaping.flat(e, array), ZERO
    result = new_array(e, NumberElement(_accumulator(e, array, dtype)), array.shape)
    position = axis_argument(e, axis, len(array.shape))
    along(e, [array, result], position, lambda line, out: e.inline(reductions.accumulate, line, out, Known(combine)))
    return result


function_and_method("cumsum")(partial(_scan, np.add))
function_and_method("cumprod")(partial(_scan, np.multiply))


def _along_first_axis(
    function: Callable[..., object], e: Emitter, array: Value, axis: Value = ZERO, **options: Value
) -> Value:
    return e.invoke(Known(function), [array, axis], options)


for _ufunc, _function in (
    *((np.add, np.sum), (np.multiply, np.prod), (np.minimum, np.min), (np.maximum, np.max)),
    *((np.logical_or, np.any), (np.logical_and, np.all)),
):
    implements(_ufunc.reduce)(partial(_along_first_axis, _function))
implements(np.add.accumulate)(partial(_along_first_axis, np.cumsum))
implements(np.multiply.accumulate)(partial(_along_first_axis, np.cumprod))


def _running_extreme(pick: np.ufunc, e: Emitter, array: Value, axis: Value = ZERO) -> Value:
    return _scan(pick, e, array, axis, Known(number_kind_of(e, array_argument(e, array)).cls))


for _pick in (np.minimum, np.maximum, np.fmin, np.fmax):
    implements(_pick.accumulate)(partial(_running_extreme, _pick))
