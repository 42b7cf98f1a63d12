"""NumPy's products, norms and diagonals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise.frontend import numpy_calls, operators, reshaping
from lanewise.frontend.allocation import allocate, new_array
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import Array, ArrayLike, NumberElement, depends_on_a_loop
from lanewise.frontend.assignment import store_result
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axes_argument,
    function_and_method,
    number_kind_of,
    with_any_axis,
)
from lanewise.frontend.builtins.numpy_reductions import float_accumulator, part, reduced
from lanewise.frontend.builtins.numpy_views import diagonal
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.elementwise import Computed, broadcast_shape, copied, copy_into, load, mapped
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.integers import ZERO, chosen, compared, is_equal
from lanewise.frontend.nests import for_each
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, constant, convert, integer, number
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.library import reductions
from lanewise.numeric.kinds import FLOAT32, INT, FixedKind, ScalarKind


def _widened(e: Emitter, array: ArrayLike, kind: ScalarKind) -> ArrayLike:
    if array.element.kind is kind:
        return array
    return array_argument(e, mapped(e, lambda x: convert(e, number(e, x), kind), [array]))


def _norm(e: Emitter, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = NONE) -> Value:
    array = array_argument(e, x)
    is_vector = len(axes_argument(e, axis, len(array.shape))) == 1
    of_matrix = None if is_vector or ord is NONE else e.constant_of(ord)
    by_lines = of_matrix in (1, -1, np.inf, -np.inf) and len(array.shape) == 2 and axis is keepdims is NONE
    if ord is not NONE and not (isinstance(ord, Scalar) if is_vector else of_matrix == "fro" or by_lines):
        raise e.error(
            "in a kernel, np.linalg.norm() takes any number as `ord` for vectors; 'fro', 1 or inf for a matrix"
        )
    magnitudes = array_argument(e, operators.unary(e, "abs", _widened(e, array, float_accumulator(e, array))))
    if by_lines:
        return e.inline(reductions.matrix_norm, magnitudes, ord)
    kind, order = number_kind_of(e, magnitudes), ord if isinstance(ord, Scalar) else constant(2)

    def whole(x: ArrayLike, add_up: Known) -> Value:
        return e.inline(reductions.vector_norm, x, Known(kind.cls), add_up, order)

    return reduced(e, magnitudes, axis, keepdims, magnitudes.element, whole)


implements(np.linalg.norm)(partial(with_any_axis, _norm))


@function_and_method("trace")
def _trace(e: Emitter, a: Value, offset: Value = ZERO) -> Value:
    return e.invoke(Known(np.sum), [diagonal(e, a, offset)], {})


@implements(np.diag)
def _diag(e: Emitter, v: Value, k: Value = ZERO) -> Value:
    array = array_argument(e, v)
    if len(array.shape) != 1:
        return diagonal(e, array, k)
    side = operators.binary(e, "+", array.shape[0], operators.unary(e, "abs", convert(e, integer(e, k, "k"), INT)))
    result = allocate(e, array.element, Tuple([side, side]), zeroed=True)
    copy_into(e, diagonal(e, result, k), array)
    return result


@implements(np.matmul)
def _matmul(e: Emitter, a: Value, b: Value, /) -> Value:
    left, right = array_argument(e, a), array_argument(e, b)
    if _has_fixed_point(left, right):
        from lanewise.frontend import fixed_arrays

        return fixed_arrays.dot(e, left, right)
    ranks = len(left.shape), len(right.shape)
    if 0 in ranks:
        raise e.error("`@` needs arrays of at least one dimension", fix="use * with a number")
    kind = promoted([number_kind_of(e, left), number_kind_of(e, right)])
    inner = inner_extent(e, left, right)
    if ranks == (1, 1):
        return _product(e, left, right, inner, kind)
    if ranks in ((1, 2), (2, 1)) and isinstance(left if ranks[0] == 2 else right, Computed):
        # Each element of the matrix is used once, so it needn't be in memory.
        left, right = (each if len(each.shape) == 2 else each.in_memory(e) for each in (left, right))
        return _product(e, left, right, inner, kind, may_be_long=True)
    matrices = left.in_memory(e), right.in_memory(e)
    if max(ranks) > 2:
        return _stacked_products(e, *matrices, kind)
    return numpy_calls.matmul(e, *matrices, lambda: _product(e, *matrices, inner, kind))


def _has_fixed_point(*arrays: ArrayLike) -> bool:
    return any(isinstance(array.element.kind, FixedKind) for array in arrays)


def inner_extent(e: Emitter, left: ArrayLike, right: ArrayLike) -> Scalar:
    """Checks that two factors agree on it, and gives the one that a loop around them is less likely to change."""
    inner, other = left.shape[-1], right.shape[-min(len(right.shape), 2)]
    message = "shapes not aligned: the inner axes have {0} and {1} elements"
    e.require(compared(e, "eq", inner, other), ValueError, message, inner.ir, other.ir)
    return other if depends_on_a_loop(inner.ir) and not depends_on_a_loop(other.ir) else inner


def _stacked_products(e: Emitter, left: Array, right: Array, kind: ScalarKind) -> Value:
    stack = broadcast_shape(e, [left.shape[:-2], right.shape[:-2]])
    columns = right.shape[-1:] if len(right.shape) > 1 else []
    result = new_array(e, NumberElement(kind), [*stack, *left.shape[-2:-1], *columns])

    def matrix_at(array: Array, indices: list[Scalar]) -> ArrayLike:
        extents = array.shape[:-2]
        pairs = zip(extents, indices[len(indices) - len(extents) :], strict=True)
        return part(e, array, [chosen(e, is_equal(e, extent, 1), ZERO, index) for extent, index in pairs])

    def multiply(indices: list[Scalar]) -> None:
        product = _matmul(e, matrix_at(left, indices), matrix_at(right, indices))
        copy_into(e, part(e, result, indices).in_memory(e), array_argument(e, product))

    for_each(e, stack, multiply)
    return result


def _product(
    e: Emitter, left: ArrayLike, right: ArrayLike, inner: Scalar, kind: ScalarKind, may_be_long: bool = False
) -> Value:
    ranks = len(left.shape), len(right.shape)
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
        in_order = reductions.sum_in_double if may_be_long and kind is FLOAT32 else reductions.sum_in_order
        routine = Known(in_order) if len(matrix.shape) == 2 and is_outer_sum else add_up
        return e.invoke(routine, [x, Known(kind.cls)], {})

    return reduced(e, terms, constant(-1), NONE, terms.element, whole)


@function_and_method("dot")
def _dot(e: Emitter, a: Value, b: Value, out: Value = NONE) -> Value:
    left, right = array_argument(e, a), array_argument(e, b)
    if len(right.shape) > 2 and len(left.shape) > 1:
        raise e.error("in a kernel, np.dot() takes at most a matrix on the right", fix="use @ for stacks of matrices")
    result = _matmul(e, left, right) if left.shape and right.shape else operators.binary(e, "*", left, right)
    if out is NONE:
        return result
    product, target = array_argument(e, result), array_argument(e, out).in_memory(e)
    fits = operators.binary(e, "==", Tuple(product.shape), Tuple(target.shape)).truth(e)
    fits = e.both(fits, truth_constant(product.element.kind == target.element.kind))
    e.require(e.both(fits, reshaping.is_contiguous(e, target)), ValueError, "output array is not acceptable")
    target.require_writable(e)
    return store_result(e, target, product)


@implements(np.vdot)
def _vdot(e: Emitter, a: Value, b: Value, /) -> Value:
    left, right = (reshaping.flat(e, array_argument(e, each)) for each in (a, b))
    is_complex = number_kind_of(e, left).is_complex
    return _matmul(e, ufunc_call(e, np.conjugate, left) if is_complex else left, right)


@implements(np.convolve)
def _convolve(e: Emitter, a: Value, v: Value, mode: Value | None = None) -> Value:
    left, right = array_argument(e, a), array_argument(e, v)
    if _has_fixed_point(left, right):
        from lanewise.frontend import fixed_arrays

        return fixed_arrays.convolve(e, left, right, mode)
    kind = promoted([number_kind_of(e, left), number_kind_of(e, right)])
    first, second, name = convolution_operands(e, _widened(e, left, kind), _widened(e, right, kind), mode)
    return e.inline(reductions.convolution_of_numbers, first, second, name)


def convolution_operands(e: Emitter, a: ArrayLike, v: ArrayLike, mode: Value | None) -> tuple[Array, Array, Known]:
    name = "full" if mode is None else e.constant_of(mode)
    if len(a.shape) != 1 or len(v.shape) != 1 or name not in ("full", "same", "valid"):
        raise e.error("convolve() takes two 1-D arrays, and the mode 'full', 'same' or 'valid'")
    e.require(e.both(a.shape[0].truth(e), v.shape[0].truth(e)), ValueError, "convolve() of an empty array")
    return a.in_memory(e), v.in_memory(e), Known(name)
