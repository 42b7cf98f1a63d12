"""NumPy's reductions, scans and products. The loops are in `library/reductions.py`; here they are fitted to axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lanewise.frontend import integers, operators, reshaping
from lanewise.frontend.allocation import new_array
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import Array, ArrayLike, Axis, Element, NumberElement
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
from lanewise.frontend.elementwise import Computed, copied, load, mapped, versions
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, compared
from lanewise.frontend.joins import either_way
from lanewise.frontend.nests import for_each
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, constant, convert, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.library import reductions
from lanewise.numeric.kinds import BOOL, BOOL_, FLOAT64, INT64, UINT64, ScalarKind

# Reduces all of an array. It is told which routine should add floats up.
Whole = Callable[[ArrayLike, Known], Value]


def reduced(e: Emitter, array: ArrayLike, axis: Value, keepdims: Value, element: Element, whole: Whole) -> Value:
    rank = len(array.shape)
    axes = axes_argument(e, axis, rank)
    kept = [k for k in range(rank) if k not in axes]
    keeps_axes = flag(e, keepdims, "keepdims")
    source = array.transposed([*kept, *sorted(axes)]) if kept else _in_fewest_axes(e, array)
    # Along an outer axis NumPy too adds in order, and then it is the loop over the results that vectorizes.
    fastest = 0 if array.layout == "F" else rank - 1
    is_float = isinstance(element.kind, ScalarKind) and element.kind.is_float
    in_order = not is_float or (bool(kept) and fastest not in axes)

    def compute(version: ArrayLike) -> Value:
        is_rare = isinstance(version, Computed) and version.is_general
        add_up = reductions.sum_compensated if is_rare else reductions.sum_in_lanes
        routine = Known(reductions.sum_in_order if in_order else add_up)
        if not kept and not keeps_axes:
            return whole(version, routine)
        each = Computed(e, element, version.shape[: len(kept)], lambda at, _: whole(part(e, version, at), routine))
        return copied(e, each)

    result = versions(e, source, compute)
    if not keeps_axes or not isinstance(result, Array):
        return result
    return result.with_axes([Axis(ONE, None) if k in axes else result.axes[kept.index(k)] for k in range(rank)])


def _in_fewest_axes(e: Emitter, array: ArrayLike) -> ArrayLike:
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
    return kind if kind.is_float else UINT64 if kind.category == "u" else INT64


def _float_accumulator(e: Emitter, array: ArrayLike, dtype: Value = NONE) -> ScalarKind:
    kind = number_kind_of(e, array) if dtype is NONE else dtype_argument(e, dtype)
    if dtype is not NONE and not kind.is_float:
        raise e.error("in a kernel, the dtype of a mean or a variance must be a float")
    return kind if kind.is_float else FLOAT64


def _widened(e: Emitter, array: ArrayLike, kind: ScalarKind) -> ArrayLike:
    if array.element.kind is kind:
        return array
    return array_argument(e, mapped(e, lambda x: convert(e, number(e, x), kind), [array]))


@function_and_method("sum")
def _sum(e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array = array_argument(e, a)
    kind = _accumulator(e, array, dtype)
    element = NumberElement(kind)
    return reduced(e, array, axis, keepdims, element, lambda x, add_up: e.invoke(add_up, [x, Known(kind.cls)], {}))


@function_and_method("prod")
def _prod(e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array = array_argument(e, a)
    kind = _accumulator(e, array, dtype)
    element = NumberElement(kind)
    return reduced(e, array, axis, keepdims, element, lambda x, _: e.inline(reductions.product, x, Known(kind.cls)))


@function_and_method("mean")
def _mean(e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array = array_argument(e, a)
    kind = _float_accumulator(e, array, dtype)

    def whole(x: ArrayLike, add_up: Known) -> Value:
        return e.inline(reductions.mean, x, Known(kind.cls), add_up)

    return reduced(e, array, axis, keepdims, NumberElement(kind), whole)


@function_and_method("var")
def _var(
    e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE, *, ddof: Value = ZERO, keepdims: Value = NONE
) -> Value:
    array = array_argument(e, a)
    kind = _float_accumulator(e, array, dtype)

    def whole(x: ArrayLike, add_up: Known) -> Value:
        return e.inline(reductions.variance, x, Known(kind.cls), add_up, number(e, ddof))

    return reduced(e, array, axis, keepdims, NumberElement(kind), whole)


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


def _extreme(pick: Callable[..., object], e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    array = _not_empty(e, a, axis, pick.__name__)
    return reduced(e, array, axis, keepdims, array.element, lambda x, _: e.inline(reductions.extreme, x, Known(pick)))


def _position(better: np.ufunc, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    def whole(x: ArrayLike, _: Known) -> Value:
        return e.inline(reductions.position_of_extreme, x, Known(better))

    array = _not_empty(e, a, axis, "argmin" if better is np.less else "argmax")
    return reduced(e, array, axis, keepdims, NumberElement(INT64), whole)


function_and_method("min", "amin")(partial(_extreme, min))
function_and_method("max", "amax")(partial(_extreme, max))
function_and_method("argmin")(partial(_position, np.less))
function_and_method("argmax")(partial(_position, np.greater))


@implements(np.ptp)
def _ptp(e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    return operators.binary(e, "-", *(_extreme(pick, e, a, axis, keepdims=keepdims) for pick in (max, min)))


def _quantifier(is_any: bool, e: Emitter, a: Value, axis: Value = NONE, *, keepdims: Value = NONE) -> Value:
    def whole(x: ArrayLike, _: Known) -> Value:
        found = e.inline(reductions.has, x, constant(is_any))
        return found if is_any else operators.unary(e, "~", found)

    if isinstance(a, Scalar) and axis is NONE:
        return convert(e, a, BOOL_)
    return reduced(e, array_argument(e, a), axis, keepdims, NumberElement(BOOL_), whole)


function_and_method("any")(partial(_quantifier, True))
function_and_method("all")(partial(_quantifier, False))


@implements(np.count_nonzero)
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
    moved = [array.transposed(order) for array in arrays]

    def visit(indices: list[Scalar]) -> None:
        body(*(part(e, array, indices) for array in moved))

    for_each(e, moved[0].shape[:-1], visit)


def _scan(combine: np.ufunc, e: Emitter, a: Value, axis: Value = NONE, dtype: Value = NONE) -> Value:
    array = array_argument(e, a)
    if axis is NONE:
        array, axis = reshaping.flat(e, array), ZERO
    result = new_array(e, NumberElement(_accumulator(e, array, dtype)), array.shape)
    position = axis_argument(e, axis, len(array.shape))
    along(e, [array, result], position, lambda line, out: e.inline(reductions.accumulate, line, out, Known(combine)))
    return result


function_and_method("cumsum")(partial(_scan, np.add))
function_and_method("cumprod")(partial(_scan, np.multiply))


@implements(np.linalg.norm)
def _norm(e: Emitter, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = NONE) -> Value:
    array, order = array_argument(e, x), e.constant_of(ord)
    is_vector = len(axes_argument(e, axis, len(array.shape))) == 1
    if order not in ((None, 1, 2, np.inf) if is_vector else (None, "fro")):
        raise e.error("in a kernel, np.linalg.norm() takes ord 1, 2 or np.inf for vectors, and 'fro' for matrices")
    real = _widened(e, array, _float_accumulator(e, array))
    if order == 1:
        return _sum(e, operators.unary(e, "abs", real), axis, keepdims=keepdims)
    if order == np.inf:
        return _extreme(max, e, operators.unary(e, "abs", real), axis, keepdims=keepdims)
    return ufunc_call(e, np.sqrt, _sum(e, ufunc_call(e, np.square, real), axis, keepdims=keepdims))


@function_and_method("trace")
def _trace(e: Emitter, a: Value) -> Value:
    return _sum(e, _diagonal(e, _matrix(e, a)))


@implements(np.diag)
def _diag(e: Emitter, v: Value) -> Value:
    array = array_argument(e, v)
    if len(array.shape) != 1:
        return copied(e, _diagonal(e, _matrix(e, array)))
    result = new_array(e, array.element, array.shape * 2, zeroed=True)
    for_each(e, array.shape, lambda at: result.store(e, at * 2, result.element.cast(e, array.load(e, at))))
    return result


def _matrix(e: Emitter, value: Value) -> ArrayLike:
    array = array_argument(e, value)
    if len(array.shape) != 2:
        raise e.error(f"expected a 2-D array, not {array.describe()}")
    return array


def _diagonal(e: Emitter, matrix: ArrayLike) -> Computed:
    shape = [integers.least(e, *matrix.shape)]
    return Computed(e, matrix.element, shape, lambda at, is_regular: load(e, matrix, [*at, *at], is_regular), [matrix])


@implements(np.matmul)
def _matmul(e: Emitter, a: Value, b: Value, /) -> Value:
    """Each element of a matrix is read many times, so one that is an expression is computed first."""
    left, right = array_argument(e, a), array_argument(e, b)
    ranks = len(left.shape), len(right.shape)
    if not all(rank in (1, 2) for rank in ranks):
        raise e.error(f"in a kernel, a product takes 1-D and 2-D arrays, not {left.describe()} and {right.describe()}")
    kind = promoted([number_kind_of(e, left), number_kind_of(e, right)])
    inner, other = left.shape[-1], right.shape[0]
    message = "shapes not aligned: the inner axes have {0} and {1} elements"
    e.require(compared(e, "eq", inner, other), ValueError, message, inner.ir, other.ir)
    left = left.in_memory(e) if ranks[1] == 2 else left
    right = right.in_memory(e) if ranks[0] == 2 else right
    if ranks == (2, 2) and right.layout == "F":
        right = copied(e, right)  # so that neighbouring results read neighbouring elements
    rows = ranks[0] - 1
    outer = [*left.shape[:-1], *right.shape[1:]]

    def term(at: Sequence[Scalar], is_regular: bool) -> Value:
        x, y = load(e, left, [*at[:rows], at[-1]], is_regular), load(e, right, [at[-1], *at[rows:-1]], is_regular)
        return operators.binary(e, "*", convert(e, number(e, x), kind), convert(e, number(e, y), kind))

    terms = Computed(e, NumberElement(kind), [*outer, inner], term, [left, right])
    matrix, is_outer_sum = (right, right.layout != "F") if ranks[1] == 2 else (left, left.layout == "F")

    def whole(x: ArrayLike, add_up: Known) -> Value:
        routine = Known(reductions.sum_in_order) if len(matrix.shape) == 2 and is_outer_sum else add_up
        return e.invoke(routine, [x, Known(kind.cls)], {})

    return reduced(e, terms, constant(-1), NONE, terms.element, whole)


@function_and_method("dot")
def _dot(e: Emitter, a: Value, b: Value) -> Value:
    if isinstance(a, Scalar) or isinstance(b, Scalar):
        return operators.binary(e, "*", array_argument(e, a), array_argument(e, b))
    return _matmul(e, a, b)


@implements(np.vdot)
def _vdot(e: Emitter, a: Value, b: Value, /) -> Value:
    return _matmul(e, *(reshaping.flat(e, array_argument(e, each)) for each in (a, b)))


@implements(np.convolve)
def _convolve(e: Emitter, a: Value, v: Value, mode: Value | None = None) -> Value:
    first, second = array_argument(e, a), array_argument(e, v)
    name = "full" if mode is None else e.constant_of(mode)
    if len(first.shape) != 1 or len(second.shape) != 1 or name not in ("full", "same", "valid"):
        raise e.error("np.convolve() takes two 1-D arrays, and the mode 'full', 'same' or 'valid'")
    kind = promoted([number_kind_of(e, first), number_kind_of(e, second)])
    pair = [_widened(e, each, kind).in_memory(e) for each in (first, second)]
    e.require(e.both(*(each.shape[0].truth(e) for each in pair)), ValueError, "np.convolve() of an empty array")
    return e.inline(reductions.convolution, *pair, Known(name))
