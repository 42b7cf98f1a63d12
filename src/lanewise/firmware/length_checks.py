"""Makes one check of the several that `c[0] * a + c[1] * b + ...` has for the length of `c`."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64
from lanewise.ir.values import Argument, ConstInt


def merge_length_checks(function: Function) -> None:
    """A status doesn't say which index was wrong, so the first check can ask for what the later ones would."""
    for block in function.blocks:
        first: dict[Argument, tuple[Instr, int]] = {}
        for instr in block.body:
            if instr.writes or (instr.op.checks and instr.attr.exception != "IndexError"):
                first.clear()
            elif instr.op is ops.CHECK and (needed := _length_needed(instr)):
                length, index = needed
                check, greatest = first.get(length, (instr, index))
                first[length] = check, max(index, greatest)
                if check is not instr:
                    check.set_operand(0, Builder.ahead_of(check).icmp("ugt", length, i64(first[length][1])))
                    instr.erase()


def _length_needed(check: Instr) -> tuple[Argument, int] | None:
    """A length, and the constant that it must exceed."""
    condition = check.operands[0]
    if not isinstance(condition, Instr) or condition.op is not ops.ICMP:
        return None
    length, index = condition.operands
    if not isinstance(length, Argument) or not isinstance(index, ConstInt) or index.type is not I64:
        return None
    is_bound = condition.attr == "ugt" or (condition.attr == "ne" and not index.unsigned)
    return (length, index.unsigned) if is_bound else None
