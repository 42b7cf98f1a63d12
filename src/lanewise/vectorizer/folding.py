"""Folds the steps that the vectorizer's own rewriting leaves trivial."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.ir.values import FALSE, TRUE, Constant, Value, const_float, const_int
from lanewise.semantics.folder import fold

_INFINITY = float("inf")
_FLOAT_IDENTITIES = {
    ops.FADD: -0.0,
    ops.FMUL: 1.0,
    ops.MINIMUM: _INFINITY,
    ops.MAXIMUM: -_INFINITY,
    **dict.fromkeys((ops.MINNUM, ops.MAXNUM, ops.MINIMUMNUM, ops.MAXIMUMNUM), float("nan")),
}
_INTEGER_IDENTITIES = {
    **dict.fromkeys((ops.ADD, ops.OR, ops.XOR, ops.UMAX, ops.UADD_SAT), 0),
    ops.MUL: 1,
    ops.AND: -1,
    ops.UMIN: -1,
}


def identity(op: Op, type: Type) -> Constant | None:
    """The value that an associative and commutative op ignores; None for any other op."""
    if op in _FLOAT_IDENTITIES:
        return const_float(type, _FLOAT_IDENTITIES[op])
    if op is ops.SMIN or op is ops.SMAX:
        return const_int(type, (1 << (type.bits - 1)) - (op is ops.SMIN))
    return const_int(type, _INTEGER_IDENTITIES[op]) if op in _INTEGER_IDENTITIES else None


def simplified(op: Op, type: Type, operands: Sequence[Value], attr: object = None) -> Value | None:
    """A value at hand that equals the op's result, if there is one."""
    if op is ops.SELECT:
        condition, if_true, if_false = operands
        if condition is FALSE:
            return if_false
        if condition is TRUE or if_true is if_false:
            return if_true
        return condition if if_true is TRUE and if_false is FALSE else None
    if not any(isinstance(operand, Constant) for operand in operands):
        return None
    neutral = identity(ops.UNCHECKED.get(op, op), type)
    if neutral is not None and neutral in operands:
        return operands[operands[0] is neutral]
    if op is ops.SUB and operands[1] is const_int(type, 0):
        return operands[0]
    if op is ops.AND and FALSE in operands:
        return FALSE
    if op is ops.OR and TRUE in operands:
        return TRUE
    return fold(op, type, operands, 0, attr) if op.pure else None
