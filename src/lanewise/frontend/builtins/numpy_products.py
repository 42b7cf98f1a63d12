"""NumPy's products, norms and diagonals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.frontend import integers, numpy_calls, operators, reshaping
from lanewise.frontend.allocation import new_array
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import ArrayLike, NumberElement
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axes_argument,
    function_and_method,
    number_kind_of,
)
from lanewise.frontend.builtins.numpy_reductions import float_accumulator, reduced
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.elementwise import Computed, copied, load, mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import compared
from lanewise.frontend.nests import for_each
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar, constant, convert, number
from lanewise.frontend.values import NONE, Known, Value
from lanewise.library import reductions
from lanewise.numeric.kinds import FixedKind, ScalarKind


def _widened(e: Emitter, array: ArrayLike, kind: ScalarKind) -> ArrayLike:
    if array.element.kind is kind:
        return array
    return array_argument(e, mapped(e, lambda x: convert(e, number(e, x), kind), [array]))


@implements(np.linalg.norm)
def _norm(e: Emitter, x: Value, ord: Value = NONE, axis: Value = NONE, keepdims: Value = NONE) -> Value:
    array = array_argument(e, x)
    is_vector = len(axes_argument(e, axis, len(array.shape))) == 1
    if ord is not NONE and not (isinstance(ord, Scalar) if is_vector else e.constant_of(ord) == "fro"):
        raise e.error("in a kernel, np.linalg.norm() takes a number as `ord` for vectors, and 'fro' for matrices")
    magnitudes = array_argument(e, operators.unary(e, "abs", _widened(e, array, float_accumulator(e, array))))
    kind, order = number_kind_of(e, magnitudes), ord if isinstance(ord, Scalar) else constant(2)

    def whole(x: ArrayLike, add_up: Known) -> Value:
        return e.inline(reductions.vector_norm, x, Known(kind.cls), add_up, order)

    return reduced(e, magnitudes, axis, keepdims, magnitudes.element, whole)


@function_and_method("trace")
def _trace(e: Emitter, a: Value) -> Value:
    return e.invoke(Known(np.sum), [_diagonal(e, _matrix(e, a))], {})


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
    left, right = array_argument(e, a), array_argument(e, b)
    for first, second in ((left, right), (right, left)):
        if isinstance(first.element.kind, FixedKind):
            return e.attribute(first, "dot").call(e, [second], {})
    ranks = len(left.shape), len(right.shape)
    if not all(rank in (1, 2) for rank in ranks):
        raise e.error(f"in a kernel, a product takes 1-D and 2-D arrays, not {left.describe()} and {right.describe()}")
    kind = promoted([number_kind_of(e, left), number_kind_of(e, right)])
    inner, other = left.shape[-1], right.shape[0]
    message = "shapes not aligned: the inner axes have {0} and {1} elements"
    e.require(compared(e, "eq", inner, other), ValueError, message, inner.ir, other.ir)
    if ranks == (1, 1):
        return _product(e, left, right, kind)
    matrices = left.in_memory(e), right.in_memory(e)
    return numpy_calls.matmul(e, *matrices, lambda: _product(e, *matrices, kind))


def _product(e: Emitter, left: ArrayLike, right: ArrayLike, kind: ScalarKind) -> Value:
    ranks = len(left.shape), len(right.shape)
    if ranks == (2, 2) and right.layout == "F":
        right = copied(e, right)  # so that neighbouring results read neighbouring elements
    rows = ranks[0] - 1
    outer = [*left.shape[:-1], *right.shape[1:]]

    def term(at: Sequence[Scalar], is_regular: bool) -> Value:
        x, y = load(e, left, [*at[:rows], at[-1]], is_regular), load(e, right, [at[-1], *at[rows:-1]], is_regular)
        return operators.binary(e, "*", convert(e, number(e, x), kind), convert(e, number(e, y), kind))

    terms = Computed(e, NumberElement(kind), [*outer, left.shape[-1]], term, [left, right])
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
    left, right = (reshaping.flat(e, array_argument(e, each)) for each in (a, b))
    is_complex = number_kind_of(e, left).is_complex
    return _matmul(e, ufunc_call(e, np.conjugate, left) if is_complex else left, right)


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
