"""Calls a target's intrinsic, which takes whole registers, on vectors of any length."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function
from lanewise.ir.types import Type, vector
from lanewise.ir.values import Value, zero


def call_by_registers(
    builder: Builder, name: str, register_bits: int, result: Type, operands: Sequence[Value]
) -> Value:
    """`result` has as many bits as each operand. A last register that isn't full is padded with zeros."""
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
