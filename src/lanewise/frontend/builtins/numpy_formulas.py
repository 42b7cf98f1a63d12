"""NumPy's functions whose every element is a formula, so that they fuse with the expression around them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise.frontend import floats, indexing, integers, operators, reshaping
from lanewise.frontend.allocation import checked_shape
from lanewise.frontend.array_operators import ufunc_call
from lanewise.frontend.arrays import ArrayLike, NumberElement
from lanewise.frontend.builtins.arguments import (
    array_argument,
    axis_argument,
    constant_int,
    dtype_argument,
    flag,
    function_and_method,
)
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.elementwise import Computed, load, mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, chosen, compared, is_equal
from lanewise.frontend.joins import either_way, select
from lanewise.frontend.promotion import promoted
from lanewise.frontend.ranges import MINUS_ONE, Grid, Range
from lanewise.frontend.scalars import Scalar, as_numpy, constant, convert, integer, number
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import ops
from lanewise.library import routines
from lanewise.numeric.kinds import BOOL_, FLOAT, INT, INT64

TRUE = constant(True)


def _arithmetic(e: Emitter, symbol: str, a: Value, b: Value) -> Scalar:
    """Rounded at each step, as NumPy does it, whatever `fastmath` allows."""
    syntax, node, location, _, _ = e.setting()
    with e.as_in((syntax, node, location, True, 0)):
        return number(e, operators.binary(e, symbol, a, b))


@implements(np.arange)
def _arange(e: Emitter, start: Value, stop: Value = NONE, step: Value = ONE, dtype: Value = NONE) -> Value:
    first, last, stride = (number(e, each) for each in ((ZERO, start, step) if stop is NONE else (start, stop, step)))
    natural = promoted([INT64, *(promoted([each.kind]) for each in (first, last, stride))])
    kind = natural if dtype is NONE else dtype_argument(e, dtype)
    e.require(stride.truth(e), ZeroDivisionError, "division by zero")
    if natural is INT64 and kind is INT64:
        items = Range(convert(e, first, INT), convert(e, last, INT), convert(e, stride, INT)).sequence(e)
        shape = checked_shape(e, items.length)
        return Computed(e, NumberElement(kind), shape, lambda at, _: convert(e, number(e, items.item(at[0])), kind))
    steps = convert(e, _arithmetic(e, "/", _arithmetic(e, "-", last, first), stride), FLOAT)
    e.require(e.fcmp("olt", e.apply(ops.FABS, steps.ir), floats.like(steps, 2.0**63)), ValueError, "arange: bad length")
    shape = checked_shape(e, integers.greatest(e, convert(e, floats.applied(e, ops.CEIL, steps), INT), ZERO))
    # NumPy sets the first two elements, and steps by their difference.
    origin, second = (convert(e, each, kind) for each in (first, _arithmetic(e, "+", first, stride)))
    delta = _arithmetic(e, "-", second, origin)

    def compute(at: Sequence[Scalar], is_regular: bool) -> Value:
        offset = _arithmetic(e, "*", convert(e, convert(e, at[0], INT64), kind), delta)
        later = chosen(e, is_equal(e, at[0], 1), second, _arithmetic(e, "+", origin, offset))
        return chosen(e, is_equal(e, at[0], 0), origin, later)

    return Computed(e, NumberElement(kind), shape, compute)


@implements(np.linspace)
def _linspace(
    e: Emitter, start: Value, stop: Value, num: Value | None = None, endpoint: Value = TRUE, *, dtype: Value = NONE
) -> Value:
    kind = promoted([number(e, start).kind, number(e, stop).kind, FLOAT])
    first, last = (convert(e, number(e, each), kind) for each in (start, stop))
    (count,) = checked_shape(e, num or constant(50))
    has_end = flag(e, endpoint, "endpoint")
    gaps = integers.greatest(e, integers.minus(e, count, ONE) if has_end else count, ONE)
    distance = _arithmetic(e, "-", last, first)
    step = _arithmetic(e, "/", distance, gaps)
    result = kind if dtype is NONE else dtype_argument(e, dtype)

    def compute(at: Sequence[Scalar], is_regular: bool) -> Value:
        position = convert(e, at[0], kind)
        # A step that underflows to zero would lose the whole distance.
        offset = either_way(
            e,
            step.truth(e),
            lambda: _arithmetic(e, "*", position, step),
            lambda: _arithmetic(e, "*", _arithmetic(e, "/", position, gaps), distance),
        )
        item = _arithmetic(e, "+", offset, first)
        item = chosen(e, compared(e, "eq", at[0], gaps), last, item) if has_end else item
        return convert(e, floats.applied(e, ops.FLOOR, item) if result.is_integer else item, result)

    return Computed(e, NumberElement(result), [count], compute)


@implements(np.eye)
def _eye(e: Emitter, N: Value, M: Value = NONE, k: Value = ZERO, dtype: Value = NONE) -> Value:
    shape, kind = checked_shape(e, Tuple([N, N if M is NONE else M])), dtype_argument(e, dtype)
    offset = integer(e, k, "k")

    def compute(at: Sequence[Scalar], is_regular: bool) -> Value:
        return convert(e, Scalar(BOOL_, compared(e, "eq", integers.minus(e, at[1], at[0]), offset)), kind)

    return Computed(e, NumberElement(kind), shape, compute)


implements(np.identity)(lambda e, n, dtype=NONE: _eye(e, n, dtype=dtype))


@implements(np.where)
def _where(e: Emitter, condition: Value, x: Value | None = None, y: Value | None = None, /) -> Value:
    if x is None or y is None:
        return e.invoke(Known(np.nonzero), [condition], {})

    def choose(test: Value, if_true: Value, if_false: Value) -> Value:
        if not (isinstance(if_true, Scalar) and isinstance(if_false, Scalar)):
            return select(e, test.truth(e), if_true, if_false)
        kind = promoted([if_true.kind, if_false.kind])
        return select(e, test.truth(e), *(convert(e, as_numpy(e, each), kind) for each in (if_true, if_false)))

    return mapped(
        e, choose, [array_argument(e, each) if isinstance(each, Tuple) else each for each in (condition, x, y)]
    )


@implements(np.isclose)
def _isclose(e: Emitter, a: Value, b: Value, rtol: Value | None = None, atol: Value | None = None) -> Value:
    def test(x: Value, y: Value) -> Value:
        kind = promoted([number(e, y).kind, FLOAT])
        y = y if number(e, y).kind.is_python else convert(e, number(e, y), kind)
        return e.inline(routines.is_within_tolerance, x, y, rtol or constant(1e-5), atol or constant(1e-8))

    return mapped(e, test, [a, b])


@implements(np.allclose)
def _allclose(e: Emitter, a: Value, b: Value, rtol: Value | None = None, atol: Value | None = None) -> Value:
    return e.invoke(Known(bool), [e.invoke(Known(np.all), [_isclose(e, a, b, rtol, atol)], {})], {})


@function_and_method("diff")
def _diff(
    e: Emitter, a: Value, n: Value = ONE, axis: Value = MINUS_ONE, prepend: Value = NONE, append: Value = NONE
) -> Value:
    array, order = array_argument(e, a), constant_int(e, n, "n")
    if not 0 <= order <= 16:
        raise e.error("in a kernel, np.diff() needs an order from 0 to 16")
    leading = [Slice()] * axis_argument(e, axis, len(array.shape))
    if order and not prepend is append is NONE:
        border = Tuple([ONE if k == len(leading) else extent for k, extent in enumerate(array.shape)])
        given = (each for each in (prepend, array, append) if each is not NONE)
        parts = [e.invoke(Known(np.full), [border, x], {}) if isinstance(x, Scalar) else x for x in given]
        array = array_argument(e, e.invoke(Known(np.concatenate), [Tuple(parts), axis], {}))
    for _ in range(order):
        stored = array.in_memory(e)
        earlier = indexing.view(e, stored, [*leading, Slice(stop=MINUS_ONE)])
        later = indexing.view(e, stored, [*leading, Slice(ONE)]).with_axes(earlier.axes)
        array = array_argument(e, operators.binary(e, "!=" if array.element.kind is BOOL_ else "-", later, earlier))
    return array


@implements(np.outer)
def _outer(e: Emitter, a: Value, b: Value) -> Value:
    column, row = (reshaping.flat(e, array_argument(e, each)) for each in (a, b))
    return operators.binary(e, "*", with_new_axis(e, column, 1), row)


def _of_each_pair(ufunc: np.ufunc, e: Emitter, a: Value, b: Value, /) -> Value:
    left, right = array_argument(e, a), array_argument(e, b)
    for _ in right.shape:
        left = with_new_axis(e, left, len(left.shape))
    return ufunc_call(e, ufunc, left, right)


for _ufunc in (np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum):
    implements(_ufunc.outer)(partial(_of_each_pair, _ufunc))


def with_new_axis(e: Emitter, array: ArrayLike, axis: int) -> ArrayLike:
    """For reading only: an expression stays one."""

    def compute(at: Sequence[Scalar], is_regular: bool) -> Value:
        return load(e, array, [*at[:axis], *at[axis + 1 :]], is_regular)

    return Computed(e, array.element, [*array.shape[:axis], ONE, *array.shape[axis:]], compute, [array])


@implements(np.cross)
def _cross(e: Emitter, a: Value, b: Value) -> Value:
    left, right = array_argument(e, a), array_argument(e, b)
    if len(left.shape) != 1 or len(right.shape) != 1:
        raise e.error("in a kernel, np.cross() takes two 1-D arrays")
    for vector in (left, right):
        e.require(is_equal(e, vector.shape[0], 3), ValueError, "np.cross() needs vectors of 3 elements")
    x, y = ([vector.load(e, [constant(k)]) for k in range(3)] for vector in (left, right))
    products = [(_arithmetic(e, "*", x[j], y[k]), _arithmetic(e, "*", x[k], y[j])) for j, k in ((1, 2), (2, 0), (0, 1))]
    return array_argument(e, Tuple([_arithmetic(e, "-", *pair) for pair in products]))


@implements(np.ndindex)
def _ndindex(e: Emitter, first: Value, *rest: Value) -> Value:
    shape = checked_shape(e, Tuple([first, *rest]) if rest else first)
    return Grid(shape) if shape else Tuple([Tuple([])])
