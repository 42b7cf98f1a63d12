"""Hands large sorts and matrix products to NumPy's own routines, where the code will run beside NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.frontend import integers
from lanewise.frontend.allocation import new_array
from lanewise.frontend.arrays import Array, NumberElement
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, compared, is_equal
from lanewise.frontend.joins import either_way
from lanewise.frontend.nests import for_each
from lanewise.frontend.scalars import Scalar, constant, convert
from lanewise.frontend.values import NONE, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.types import I32, I64, VOID, Type
from lanewise.numeric.kinds import FLOAT, INT, INT64, ScalarKind

_SHORTEST_SORT = 10
_LEAST_PRODUCT = 200**3  # multiplications
_LONGEST_SUM = 512  # we add a product's terms in order, and NumPy in blocks, which is more accurate


def sort(e: Emitter, line: Array, own: Callable[[], Value]) -> Value:
    """`own` is our sort, for the cases that NumPy doesn't get."""

    def theirs() -> Value:
        return _sorted(e, "sort", line, line.first_address(e))

    line.memory.owner.mark_written()
    return either_way(e, _suits_sorting(e, line), theirs, own)


def argsort(e: Emitter, keys: Array, order: Array, own: Callable[[], Value]) -> Value:
    def theirs() -> Value:
        for_each(e, order.shape, lambda at: order.store(e, at, at[0].ir))
        return _sorted(e, "argsort", keys, keys.first_address(e), order.first_address(e))

    return either_way(e, e.both(_suits_sorting(e, keys), _is_dense(e, order)), theirs, own)


def matmul(e: Emitter, left: Array, right: Array, own: Callable[[], Value]) -> Value:
    """At least one is a matrix, and their inner axes agree."""
    kind = left.element.kind
    if not (e.has_numpy and isinstance(kind, ScalarKind) and kind.is_float and right.element.kind is kind):
        return own()
    rows, inner, columns = (ONE, *left.shape)[-2], right.shape[0], (*right.shape, ONE)[1]
    work = convert(e, inner, FLOAT).ir
    for extent in (rows, columns):
        work = e.apply(ops.FMUL, work, convert(e, extent, FLOAT).ir)
    is_large = e.fcmp("oge", work, constant(float(_LEAST_PRODUCT)).ir)
    is_long = e.both(compared(e, "gt", inner, constant(_LONGEST_SUM)), e.both(rows.truth(e), columns.truth(e)))

    def theirs() -> Value:
        result = new_array(e, left.element, [*left.shape[:-1], *right.shape[1:]])
        matrices = (
            [ZERO, *left.strides(e)][-2:],
            [*right.strides(e), ZERO][:2],
            [ZERO, *result.strides(e)][-2:] if len(right.shape) == 2 else [*result.strides(e), ZERO],
        )
        # A generalized ufunc's loop: one trip, and so no steps between trips.
        operands = _block(e, [array.first_address(e) for array in (left, right, result)])
        extents = _block(e, [each.ir for each in (ONE, rows, inner, columns)])
        steps = _block(e, [ZERO.ir] * 3 + [stride.ir for matrix in matrices for stride in matrix])
        _call(e, VOID, f"numpy.matmul.{kind}", operands, extents, steps, ir.null())
        return result

    suits = e.both(e.either(is_large, is_long), e.both(_is_aligned(e, left), _is_aligned(e, right)))
    return either_way(e, suits, theirs, own)


def _suits_sorting(e: Emitter, line: Array) -> ir.Value:
    kind = line.element.kind
    if not (e.has_numpy and isinstance(kind, ScalarKind) and kind.category in "iuf"):
        return ir.FALSE
    return e.both(compared(e, "ge", line.shape[0], constant(_SHORTEST_SORT)), _is_dense(e, line))


def _sorted(e: Emitter, routine: str, line: Array, *addresses: ir.Value) -> Value:
    status = _call(e, I32, f"numpy.{routine}.{line.element.kind}", *addresses, line.shape[0].ir, ir.null())
    e.require(e.icmp("sge", status, ir.zero(I32)), MemoryError, "Unable to allocate the room to sort an array")
    return NONE


def _is_dense(e: Emitter, line: Array) -> ir.Value:
    return e.both(is_equal(e, line.strides(e)[0], line.element.kind.itemsize), _is_aligned(e, line))


def _is_aligned(e: Emitter, array: Array) -> ir.Value:
    bits = Scalar(INT, e.cast(ops.PTRTOINT, array.first_address(e), I64))
    for stride in array.strides(e):
        bits = integers.bitwise(e, ops.OR, bits, stride)
    return is_equal(e, integers.remainder(e, bits, constant(array.element.kind.itemsize)), 0)


def _block(e: Emitter, words: Sequence[ir.Value]) -> ir.Value:
    block = new_array(e, NumberElement(INT64), [constant(len(words))])
    for position, word in enumerate(words):
        block.store(e, [constant(position)], word)
    return block.memory.base


def _call(e: Emitter, type: Type, symbol: str, *arguments: ir.Value) -> ir.Value:
    return e.call(type, e.module.declare(symbol, type, [argument.type for argument in arguments]), *arguments)
