"""Dead code elimination. Everything is dead until something with an effect needs it, so dead cycles go too."""

from __future__ import annotations

from lanewise.analysis.speculation import is_pure
from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr


def has_effect(instr: Instr) -> bool:
    op = instr.op
    if op is ops.CALL:
        callee = instr.callee
        return not is_pure(instr) and not (callee and not callee.writes and "willreturn" in callee.attributes)
    return not op.pure and (op.checks or op.is_terminator or instr.writes)


def eliminate_dead_code(function: Function) -> bool:
    instructions = list(function.instructions())
    pending = [instr for instr in instructions if has_effect(instr)]
    live = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if operand not in live and isinstance(operand, Instr):
                live.add(operand)
                pending.append(operand)
    if len(live) == len(instructions):
        return False
    for instr in instructions:
        if instr not in live:
            instr.erase()
    return True
