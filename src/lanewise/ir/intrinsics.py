"""The function names under which `llvm.*` and `lw.*` ops appear in text."""

from __future__ import annotations

from functools import cache

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import VOID, FloatType, PointerType, Type

# The operand that carries a masked access's alignment, as an attribute.
ADDRESS_OPERAND = {
    **dict.fromkeys((ops.MASKED_LOAD, ops.GATHER, ops.EXPAND_LOAD), 0),
    **dict.fromkeys((ops.MASKED_STORE, ops.SCATTER, ops.COMPRESS_STORE), 1),
}


@cache
def intrinsic_name(op: Op, result: Type, operands: tuple[Type, ...]) -> str:
    """The op's name with the suffixes that tell its overloads apart: `llvm.smin.v4i32`."""
    return ".".join([op.name, *map(_suffix, _overloaded_types(op, result, operands))])


def op_named(name: str) -> Op | None:
    """The op that a call of this function stands for."""
    while name not in ops.OPS:
        name, _, suffix = name.rpartition(".")
        if not any(map(str.isdigit, suffix)):  # every type's suffix has a digit; the `sat` of `smul.fix.sat` has none
            return None
    return ops.OPS[name] if ops.OPS[name].is_call else None


def _overloaded_types(op: Op, result: Type, operands: tuple[Type, ...]) -> tuple[Type, ...]:
    if op.name.startswith("lw."):
        if all(type is result for type in operands):
            return (result,)
        return operands if result in (VOID, operands[0]) else (result, *operands)
    if op in ADDRESS_OPERAND:
        data = operands[0] if result is VOID else result
        return (data,) if op in (ops.EXPAND_LOAD, ops.COMPRESS_STORE) else (data, operands[ADDRESS_OPERAND[op]])
    if op.name.startswith("llvm.vector.reduce.") or op.name.endswith(".with.overflow"):
        return (operands[-1],)
    return (result, *dict.fromkeys(type for type in operands if type is not result and op not in ops.IMMEDIATE_OPERAND))


def _suffix(type: Type) -> str:
    if type.lanes:
        return f"v{type.lanes}{_suffix(type.scalar)}"
    if isinstance(type, PointerType):
        return f"p{type.address_space}"
    return f"f{type.bits}" if isinstance(type, FloatType) else f"i{type.bits}"
