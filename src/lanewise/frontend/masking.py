"""Python ints that are masked at once, as in `(state * 6364136223846793005 + 1) & 0xFFFFFFFFFFFFFFFF`.

The low 64 bits of a sum, product or left shift depend only on those of its operands. So under a mask these can wrap,
and the result is exact however large the values in between would have been.
"""

from __future__ import annotations

import ast

from lanewise.frontend import integers, operators, python_numbers
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.python_numbers import BITWISE, RING
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.values import Value
from lanewise.ir import ops
from lanewise.numeric.bits import is_power_of_two
from lanewise.numeric.kinds import INT, UINT64

SYMBOLS = (*RING, *BITWISE, "<<")


class Pending(Value):
    """An operation on Python ints that waits to learn whether it is under a mask. In Python it can't raise."""

    __slots__ = ("left", "node", "right", "symbol")

    def __init__(self, node: ast.expr, symbol: str, left: Value, right: Value) -> None:
        self.node = node
        self.symbol = symbol
        self.left = left
        self.right = right


def deferred(e: Emitter, node: ast.expr, symbol: str, left: Value, right: Value) -> Value:
    """`left symbol right`, left pending if it is on Python ints."""
    if symbol == "<<":
        right = exact(e, right)
    if _is_python_int(left) and _is_python_int(right) and not (_is_constant(left) and _is_constant(right)):
        if symbol == "<<" and isinstance(right, Scalar):
            right = python_numbers.shift_count(e, right)
        return Pending(node, symbol, left, right)
    return exact(e, Pending(node, symbol, left, right))


def masked(e: Emitter, node: ast.expr, symbol: str, left: Value, right: Value) -> Value:
    """`left & right` or `left % right`."""
    if isinstance(left, Pending) and isinstance(right, Scalar) and right.kind is INT:
        if symbol == "&" and right.fits(UINT64):
            return integers.bitwise(e, ops.AND, _low_bits(e, left), right)
        if symbol == "%" and right.low == right.high <= 1 << 64 and is_power_of_two(right.low):
            return integers.bitwise(e, ops.AND, _low_bits(e, left), constant(right.low - 1))
    return exact(e, Pending(node, symbol, left, right))


def exact(e: Emitter, value: Value) -> Value:
    if not isinstance(value, Pending):
        return value
    left, right = exact(e, value.left), exact(e, value.right)
    e.at(value.node)
    return operators.binary(e, value.symbol, left, right)


def _low_bits(e: Emitter, value: Value) -> Scalar:
    """The value's low 64 bits. Its bounds are those of the whole, and so tell whether it has wrapped."""
    if not isinstance(value, Pending):
        assert isinstance(value, Scalar)
        return value
    a, b = _low_bits(e, value.left), _low_bits(e, value.right)
    if value.symbol in BITWISE:
        return integers.bitwise(e, BITWISE[value.symbol], a, b)
    if value.symbol == "<<":
        count = min(b.high, 128)
        return Scalar(INT, integers.shifted_left(e, a, b), min(a.low, 0) << count, max(a.high, 0) << count)
    op = RING[value.symbol]
    if a.fits(INT) and b.fits(INT) and integers.cannot_wrap(op, a, b):
        return integers.unfailing(e, op, a, b)
    return Scalar(INT, e.apply(op, a.ir, b.ir), *integers.exact_bounds(op, a, b))


def _is_python_int(value: Value) -> bool:
    return isinstance(value, Pending) or (isinstance(value, Scalar) and value.kind is INT)


def _is_constant(value: Value) -> bool:
    return isinstance(value, Scalar) and value.constant is not None
