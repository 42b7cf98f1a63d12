"""What the targets' selectors share."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I32, Type, vector
from lanewise.ir.values import Value, const_int, zero


def is_doubling(instr: Instr) -> bool:
    """Whether it is the saturated high half of twice a product: a product of fractions, floored."""
    return instr.op is ops.SMUL_FIX_SAT and instr.operands[2] is const_int(I32, instr.type.bits - 1)


def call_by_registers(
    builder: Builder, name: str, register_bits: int, result: Type, operands: Sequence[Value]
) -> Value:
    """Calls an intrinsic that takes whole registers on vectors of any length, padding the last with zeros.

    `result` has as many bits as each operand.
    """
    source = operands[0].type
    step = register_bits // source.bits
    result_register = vector(result.scalar, register_bits // result.bits)
    callee = _declaration(builder, name, result_register, [vector(source.scalar, step)] * len(operands))
    parts: list[Value] = [
        builder.call(result_register, callee, *(_lanes(builder, operand, first, step) for operand in operands))
        for first in range(0, source.lanes, step)
    ]
    while len(parts) > 1:
        if len(parts) % 2:
            parts.append(zero(parts[0].type))
        both = range(2 * parts[0].type.lanes)
        parts = [builder.shuffle(low, high, both) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return _lanes(builder, parts[0], 0, result.lanes)


def _lanes(builder: Builder, value: Value, first: int, count: int) -> Value:
    lanes = value.type.lanes
    if count == lanes:
        return value
    return builder.shuffle(value, zero(value.type), [min(lane, lanes) for lane in range(first, first + count)])


def _declaration(builder: Builder, name: str, result: Type, parameters: Sequence[Type]) -> Function:
    module = builder.block.function.module
    assert module is not None
    return module.declare(name, result, parameters, pure=True)
