"""Operators and ufuncs on arrays."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from lanewise.frontend import assignment, elementwise, ufuncs
from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.operators import BINARY, UNARY, binary, folded, unary
from lanewise.frontend.scalars import Scalar, convert, number, stored
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.numeric.kinds import INT, FixedKind, ScalarKind


def ufunc_call(e: Emitter, ufunc: np.ufunc, *operands: Value) -> Value:
    """A ufunc of numbers or arrays."""
    operands = tuple(assignment.array_from(e, x) if isinstance(x, Tuple) else x.as_array(e) for x in operands)
    if any(isinstance(x, ArrayLike) for x in operands):
        return elementwise.mapped(e, partial(ufunc_call, e, ufunc), _with_numbers_converted(e, ufunc, operands))
    numbers = [x for x in operands if isinstance(x, Scalar)]
    if len(numbers) < len(operands):
        symbol = next((symbol for symbol, (_, own) in (*BINARY.items(), *UNARY.items()) if own is ufunc), None)
        if symbol is not None:
            return binary(e, symbol, *operands) if ufunc.nin == 2 else unary(e, symbol, *operands)
        if ufunc in (np.minimum, np.maximum):
            return e.invoke(Known(min if ufunc is np.minimum else max), list(operands), {})
        if ufunc is np.square:
            return binary(e, "*", *operands, *operands)
        if ufunc is np.conjugate:
            return e.invoke(e.attribute(operands[0], "conjugate"), [], {})
    result = (folded(e, ufunc, *numbers) or ufuncs.apply(e, ufunc, *numbers)) if len(numbers) == ufunc.nin else None
    if result is None:
        raise e.error(f"np.{ufunc.__name__}() isn't supported for {' and '.join(x.describe() for x in operands)}")
    return result


def own_ufunc_call(
    e: Emitter, ufunc: np.ufunc, kernel: Value, operands: list[Value], keywords: dict[str, Value]
) -> Value:
    """A ufunc that `lw.vectorize` made from `kernel`."""
    if keywords or len(operands) != ufunc.nin:
        raise e.error(f"in a kernel, {ufunc.__name__}() takes just its {ufunc.nin} operands")

    def apply(*items: Value) -> Value:
        numbers = [number(e, item) for item in items]
        kinds = ufuncs.loop_kinds(e, ufunc, tuple(x.kind for x in numbers))
        if kinds is None:
            raise e.error(f"{ufunc.__name__}() has no loop for {' and '.join(x.describe() for x in numbers)}")
        result = e.invoke(kernel, [convert(e, x, kind) for x, kind in zip(numbers, kinds, strict=False)], {})
        return stored(e, number(e, result), kinds[-1])

    return elementwise.mapped(e, apply, operands).kept(e)


def array_binary(e: Emitter, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "@":
        return e.invoke(Known(np.matmul), [left, right], {})
    if symbol == "**" and isinstance(left, ArrayLike) and isinstance(right, Scalar) and right.kind.is_python:
        is_float = isinstance(left.element.kind, ScalarKind) and left.element.kind.is_float
        if right.constant == 2 and right.kind is INT:
            return ufunc_call(e, np.square, left)
        if right.constant == 0.5 and is_float:
            return ufunc_call(e, np.sqrt, left)
    return ufunc_call(e, BINARY[symbol][1], left, right)


def _with_numbers_converted(e: Emitter, ufunc: np.ufunc, operands: Sequence[Value]) -> Sequence[Value]:
    """Convert Python ints ahead of the loop, since one that doesn't fit raises even if the arrays are empty."""
    given = [x.element.kind if isinstance(x, ArrayLike) else getattr(x, "kind", None) for x in operands]
    kinds = tuple(kind for kind in given if isinstance(kind, ScalarKind))
    if INT not in kinds or len(kinds) < len(given) or ufunc.__name__ in ufuncs.RELATIONS:
        return operands
    wanted = ufuncs.loop_kinds(e, ufunc, kinds) or kinds
    pairs = zip(operands, wanted, strict=False)
    return [convert(e, x, kind) if isinstance(x, Scalar) and x.kind is INT else x for x, kind in pairs]


def array_unary(e: Emitter, symbol: str, operand: ArrayLike) -> Value:
    return elementwise.mapped(e, partial(unary, e, symbol), [operand])


def array_augmented(e: Emitter, symbol: str, left: ArrayLike, right: Value) -> Value:
    if isinstance(left.element.kind, FixedKind) and not left.element.kind.declared:
        return binary(e, symbol, left, right)  # an expression's result stays exact
    target = left.in_memory(e)
    target.require_writable(e)
    return assignment.store_result(e, target, binary(e, symbol, target, right))
