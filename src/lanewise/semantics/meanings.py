"""What each lanewise op means, in any domain. The floats' part loads on demand, since most kernels fold none."""

from __future__ import annotations

from functools import cache

from lanewise.ir import ops
from lanewise.ir.flags import NINF, NNAN
from lanewise.ir.ops import Op
from lanewise.numeric.exact import N
from lanewise.semantics import integers
from lanewise.semantics.step import Meaning, Step


@cache
def find_meaning(op: Op) -> Meaning | None:
    if op in integers.MEANINGS:
        return integers.MEANINGS[op]
    if not op.pure:
        return None
    from lanewise.semantics import floats

    return floats.MEANINGS.get(op)


def run(step: Step[N]) -> Step[N]:
    """Fills in the step's result, and whether it is poison, is undefined behaviour or fails a check."""
    meaning = find_meaning(step.op)
    assert meaning, f"{step.op} has no meaning in one lane"
    step.result = step.domain.wrap(meaning(step), step.type.bits, False)
    if step.flags & (NNAN | NINF):
        from lanewise.semantics.floats import keep_promises

        keep_promises(step)
    return step


def spreads_poison(op: Op) -> bool:
    """Whether any operand that is poison lets the result be poison."""
    return find_meaning(op) is not None and op is not ops.SELECT and op is not ops.FREEZE
