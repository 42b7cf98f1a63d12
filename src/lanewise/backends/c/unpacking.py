"""The IR holds a complex number's parts in one word, and C holds them apart. This takes each part from its source."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import IntType, integer
from lanewise.ir.values import ConstInt, Value

_DEEPEST = 8


class _Field(NamedTuple):
    """The bits of `source` from `start` up; zeros if there is no source."""

    source: Value | None
    start: int = 0
    was_packed: bool = False


def unpack(function: Function) -> None:
    """What is replaced is left dead."""
    for instr in [instr for block in reverse_postorder(function) for instr in block.body]:
        if instr.op is ops.TRUNC:
            start, width = 0, instr.type.bits
        elif instr.op in (ops.ASHR, ops.LSHR) and isinstance(count := instr.operands[1], ConstInt):
            start, width = count.unsigned, instr.type.bits - count.unsigned
        else:
            continue
        field = _field(instr.operands[0], start, width, _DEEPEST) if width >= 8 and width.bit_count() == 1 else None
        if field and field.source and field.was_packed and not field.start:
            code = Builder.ahead_of(instr)
            part = code.resize(field.source, integer(width), signed=False)
            instr.replace_uses(code.resize(part, instr.type, signed=instr.op is ops.ASHR))


def _field(value: Value, start: int, width: int, depth: int) -> _Field:
    whole = _Field(value, start)
    if not depth or not isinstance(value, Instr) or not value.operands or not isinstance(value.type, IntType):
        return whole
    op, first, last = value.op, value.operands[0], value.operands[-1]
    count = last.unsigned if isinstance(last, ConstInt) else None
    if op is ops.OR:
        left, right = (_field(each, start, width, depth - 1) for each in value.operands)
        return whole if left.source and right.source else (left if left.source else right)._replace(was_packed=True)
    if (op is ops.ZEXT and start >= first.type.bits) or (op is ops.SHL and count and start + width <= count):
        return _Field(None)
    if op is ops.AND and count is not None and (mask := (count >> start) % (1 << width)) in (0, (1 << width) - 1):
        return _field(first, start, width, depth - 1) if mask else _Field(None)
    if op in (ops.SHL, ops.LSHR, ops.ASHR) and count is not None:
        start += -count if op is ops.SHL else count
    elif op not in (ops.TRUNC, ops.ZEXT, ops.SEXT):
        return whole
    return _field(first, start, width, depth - 1) if 0 <= start <= first.type.bits - width else whole
