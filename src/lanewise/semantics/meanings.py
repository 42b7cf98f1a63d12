"""The one table of what each lanewise op means, in any domain."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.flags import NINF, NNAN
from lanewise.ir.ops import Op
from lanewise.numeric.exact import N
from lanewise.semantics import floats, integers
from lanewise.semantics.step import Step

MEANINGS = integers.MEANINGS | floats.MEANINGS


def run(step: Step[N]) -> Step[N]:
    """Fills in the step's result, and whether it is poison, is undefined behaviour or fails a check."""
    step.result = step.domain.wrap(MEANINGS[step.op](step), step.type.bits, False)
    if step.flags & (NNAN | NINF):
        floats.keep_promises(step)
    return step


def spreads_poison(op: Op) -> bool:
    """Whether any operand that is poison lets the result be poison."""
    return op in MEANINGS and op is not ops.SELECT and op is not ops.FREEZE
