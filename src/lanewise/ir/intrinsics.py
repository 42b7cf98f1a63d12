"""The function names under which `llvm.*` and `lw.*` ops appear in text."""

from __future__ import annotations

from collections.abc import Container
from functools import cache

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import VOID, FloatType, PointerType, Type

# The operand that carries a masked access's alignment, as an attribute.
ADDRESS_OPERAND = {
    **dict.fromkeys((ops.MASKED_LOAD, ops.GATHER, ops.EXPAND_LOAD), 0),
    **dict.fromkeys((ops.MASKED_STORE, ops.SCATTER, ops.COMPRESS_STORE), 1),
}

# Intrinsics that have no op, so they stay calls.
_PURE = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "sincos", "pow", "powi"),
    *("exp", "exp2", "exp10", "log", "log2", "log10", "ldexp", "frexp", "modf", "canonicalize", "is.fpclass"),
    *("rint", "nearbyint", "lrint", "llrint", "lround", "llround", "fptosi.sat", "fptoui.sat"),
    *("bitreverse", "scmp", "ucmp", "uadd.with.overflow", "usub.with.overflow", "umul.with.overflow"),
    *("vector.reduce.fadd", "vector.reduce.fmul", "vector.reduce.fmin", "vector.reduce.fmax"),
)


@cache
def intrinsic_name(op: Op, result: Type, operands: tuple[Type, ...]) -> str:
    """The op's name with the suffixes that tell its overloads apart: `llvm.smin.v4i32`."""
    return ".".join([op.name, *map(_suffix, _overloaded_types(op, result, operands))])


def op_named(name: str) -> Op | None:
    """The op that a call of this function stands for."""
    op = ops.OPS.get(_known_stem(name, ops.OPS))
    return op if op and op.is_call else None


def is_pure_intrinsic(name: str) -> bool:
    """Whether we know that it has no effects, even if it is declared without attributes."""
    return name.startswith("llvm.") and bool(_known_stem(name.removeprefix("llvm."), _PURE))


def _known_stem(name: str, known: Container[str]) -> str:
    """The name without its type suffixes if that is known, or else an empty string."""
    while name not in known:
        name, _, suffix = name.rpartition(".")
        if not any(map(str.isdigit, suffix)):  # every type's suffix has a digit; the `sat` of `smul.fix.sat` has none
            return ""
    return name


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
