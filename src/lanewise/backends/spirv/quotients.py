"""Spells out a float division by zero, or of zero, where a driver could see that zero coming.

Mesa's lavapipe takes `0 / x` to be 0 and `x / 0` to be anything, even if it is told to keep NaN and infinity.
"""

from __future__ import annotations

import math

from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Constant, ConstFloat, Value
from lanewise.transforms.cloning import clone
from lanewise.transforms.legalize.terms import Terms, typed


def settle_zero_quotients(function: Function) -> None:
    for instr in [instr for instr in function.instructions() if instr.op is ops.FDIV]:
        dividend, divisor = instr.operands
        if _may_fold_to_zero(dividend) or _may_fold_to_zero(divisor):
            code, type = Terms.ahead_of(instr), instr.type
            sign = code.op(ops.COPYSIGN, typed(1.0, type), divisor)
            of_zero = code.select(code.test("uno", divisor, divisor), divisor, code.op(ops.FMUL, dividend, sign))
            by_zero = code.op(ops.FMUL, dividend, code.op(ops.COPYSIGN, typed(math.inf, type), divisor))
            quotient = code.select(
                code.test("oeq", dividend, 0.0), of_zero, instr.block.insert(clone(instr, {}), instr)
            )
            instr.replace_with(code.select(code.test("oeq", divisor, 0.0), by_zero, quotient))


def _may_fold_to_zero(value: Value) -> bool:
    """It is zero, or comes from constants alone, as the counter of a loop that the driver unrolls does."""
    if isinstance(value, ConstFloat):
        return value.value == 0
    sources = [value]
    for source in sources:  # the list grows
        if isinstance(source, Instr) and (source.op.pure or source.op is ops.PHI):
            sources += [each for each in source.operands if each not in sources]
        elif not isinstance(source, Constant):
            return False
    return True
