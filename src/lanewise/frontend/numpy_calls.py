"""Hands large sorts and matrix products to NumPy's own routines, where the code will run beside NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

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
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I32, I64, VOID, Type
from lanewise.library import reductions, searching
from lanewise.numeric.kinds import FLOAT, INT, INT64, ScalarKind

_SHORTEST_SORT = 10
_LEAST_PRODUCT = 200.0**3  # multiplications
_LEAST_COMPLEX_PRODUCT = 20.0**3
_MANY_ROWS = 256
_LONGEST_SUM = 512  # we add a product's terms in order, and NumPy in blocks, which is more accurate


def sort(e: Emitter, line: Array, is_stable: bool) -> Value:
    def theirs() -> Value:
        return _sorted(e, "stable_sort" if is_stable else "sort", line, line.first_address(e))

    line.memory.owner.mark_written()
    return _theirs_or_ours(e, [line], theirs, partial(e.inline, searching.sort, line))


def argsort(e: Emitter, keys: Array, order: Array, is_stable: bool) -> Value:
    def theirs() -> Value:
        for_each(e, order.shape, lambda at: order.store(e, at, at[0].ir))
        routine = "stable_argsort" if is_stable else "argsort"
        return _sorted(e, routine, keys, keys.first_address(e), order.first_address(e))

    return _theirs_or_ours(e, [keys, order], theirs, partial(e.inline, searching.argsort, keys, order))


def _theirs_or_ours(
    e: Emitter, lines: list[Array], theirs: Callable[[], Value], ours: Callable[[Value], Value]
) -> Value:
    """`ours` is told whether only short lines get there, which spares compiling most of it."""
    is_numpys = e.has_numpy and isinstance(lines[0].element.kind, ScalarKind)
    suits = reduce(e.both, (_is_dense(e, line) for line in lines)) if is_numpys else ir.FALSE
    is_long = compared(e, "ge", lines[0].shape[0], constant(_SHORTEST_SORT))
    return either_way(e, e.both(suits, is_long), theirs, partial(ours, constant(suits is ir.TRUE)))


def matmul(e: Emitter, left: Array, right: Array, own: Callable[[], Value]) -> Value:
    """At least one is a matrix, and their inner axes agree."""
    kind = left.element.kind
    if not (e.has_numpy and isinstance(kind, ScalarKind) and kind.category in "fc" and right.element.kind is kind):
        return own()
    rows, inner, columns = (ONE, *left.shape)[-2], right.shape[0], (*right.shape, ONE)[1]
    work = convert(e, inner, FLOAT).ir
    for extent in (rows, columns):
        work = e.apply(ops.FMUL, work, convert(e, extent, FLOAT).ir)
    is_large: ir.Value = e.fcmp("oge", work, constant(_LEAST_COMPLEX_PRODUCT if kind.is_complex else _LEAST_PRODUCT).ir)
    is_long = e.both(compared(e, "gt", inner, constant(_LONGEST_SUM)), e.both(rows.truth(e), columns.truth(e)))

    if len(right.shape) == 1 and left.layout == "C" and inner.constant is None:
        # We add the terms of a short row one by one, and NumPy takes several rows at once.
        is_tall = e.both(
            compared(e, "lt", inner, constant(reductions.SHORT)), compared(e, "ge", rows, constant(_MANY_ROWS))
        )
        is_large = e.either(is_large, e.both(is_tall, inner.truth(e)))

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


def _sorted(e: Emitter, routine: str, line: Array, *addresses: ir.Value) -> Value:
    assert isinstance(line.element, NumberElement)
    status = _call(e, I32, f"numpy.{routine}.{line.element.kind.dtype}", *addresses, line.shape[0].ir, ir.null())
    e.require(e.icmp("sge", status, ir.zero(I32)), MemoryError, "Unable to allocate the room to sort an array")
    return NONE


def _is_dense(e: Emitter, line: Array) -> ir.Value:
    return e.both(is_equal(e, line.strides(e)[0], line.element.kind.itemsize), _is_aligned(e, line))


def _is_aligned(e: Emitter, array: Array) -> ir.Value:
    if (
        isinstance(array.memory.base, Instr)
        and array.memory.base.op is ops.ALLOCATE
        and array.memory.layout != "strided"
    ):
        return ir.TRUE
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
