"""The constant folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.layout import data_layout
from lanewise.ir.ops import Op
from lanewise.ir.types import FloatType, IntType, PointerType, Type
from lanewise.ir.values import (
    ConstAggregate,
    Constant,
    ConstFloat,
    ConstInt,
    Null,
    Poison,
    Undef,
    Value,
    const_aggregate,
    const_float,
    const_float_bits,
    const_int,
    poison,
    splat,
    zero,
)
from lanewise.semantics.evaluation import (
    CheckFails,
    Datum,
    UndefinedBehaviour,
    can_evaluate,
    evaluate,
    filled,
    parts_of,
)

_LARGEST_AGGREGATE = 1 << 16  # bytes, since folding spells out each element of a `zeroinitializer`


class _Unknown(Exception):
    """The value is not settled until the program is linked or run."""


def fold(op: Op, type: Type, operands: Sequence[Value], flags: int = 0, attr: object = None) -> Constant | None:
    """The result of an op on constants. None if it has none, would fail a check, or is undefined behaviour."""
    for operand in operands:
        if not isinstance(operand, Constant):
            return None
    if not can_evaluate(op) or (op is ops.FMED3 and _depends_on_mode(operands)):
        return None
    if op is ops.ADDRSPACECAST or (op is ops.BITCAST and type.lanes != operands[0].type.lanes):
        return None  # these depend on the target's null pointers and byte order
    if op in (ops.EXTRACTVALUE, ops.INSERTVALUE) and data_layout("").size(operands[0].type) > _LARGEST_AGGREGATE:
        return None
    try:
        data = [datum_of(operand, _unknown) for operand in operands]
        return constant_of(evaluate(op, type, operands[0].type, data, flags, attr), type)
    except (_Unknown, UndefinedBehaviour, CheckFails):
        return None


def _depends_on_mode(fmed3_operands: Sequence[Value]) -> bool:
    from lanewise.semantics.amdgpu import signals

    return any(map(signals, fmed3_operands))


def in_place_of_undef(type: Type) -> Constant:
    """The value that we choose for `undef`. As in LLVM, a float is a quiet NaN, which settles most results."""
    if isinstance(type.scalar, FloatType):
        return const_float(type, float("nan"))
    return zero(type)


def datum_of(constant: Value, resolve: Callable[[Value], Datum]) -> Datum:
    """A constant as plain data. `resolve` gives what only a running program knows, such as a global's address."""
    if isinstance(constant, Undef):
        constant = in_place_of_undef(constant.type)
    if isinstance(constant, ConstInt):
        return filled(constant.type, constant.unsigned)
    if isinstance(constant, ConstFloat):
        return filled(constant.type, constant.pattern)
    if isinstance(constant, ConstAggregate):
        return tuple(datum_of(element, resolve) for element in constant.elements)
    if isinstance(constant, Null | Poison):
        return filled(constant.type, 0 if isinstance(constant, Null) else None)
    return resolve(constant)


def constant_of(datum: Datum, type: Type) -> Constant:
    if isinstance(datum, tuple):
        parts = parts_of(type) or ()
        if type.lanes and datum.count(datum[0]) == type.lanes:
            return splat(constant_of(datum[0], type.scalar), type)
        return const_aggregate(type, tuple(map(constant_of, datum, parts)))
    if datum is None:
        return poison(type)
    if isinstance(type, IntType):
        return const_int(type, datum)
    if isinstance(type, FloatType):
        return const_float_bits(type, datum)
    if isinstance(type, PointerType) and datum == 0:
        return zero(type)
    raise _Unknown


def _unknown(value: Value) -> Datum:
    raise _Unknown
