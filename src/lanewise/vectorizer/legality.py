"""What no vector loop can do, whatever its dependences."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.flags import STRICTFP, VOLATILE
from lanewise.ir.types import VOID, FloatType, IntType, PointerType, Type
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.refusal import Refusal, at_line

_MOST_STEPS = 3000
_HINTS = ("llvm.assume", "llvm.lifetime.", "llvm.experimental.noalias.scope.decl", "llvm.sideeffect", "llvm.dbg.")


def is_hint(step: Step) -> bool:
    """A call that tells the optimizer something and does nothing; the vector loop leaves it out."""
    callee = step.source.callee
    return callee is not None and callee.name.startswith(_HINTS)


def check_steps(nest: Nest) -> None:
    steps = nest.tree.phis + nest.steps
    if len(steps) > _MOST_STEPS:
        raise Refusal(f"its body has more than {_MOST_STEPS} operations")
    for step in steps:
        obstacle = None if is_hint(step) else _obstacle(nest, step)
        if obstacle:
            raise Refusal(obstacle.format(at_line(step.source)))


def _obstacle(nest: Nest, step: Step) -> str | None:
    op = step.op
    if op is ops.ALLOCATE or op is ops.ALLOCA:
        return "it makes an array on each trip{}; make one before the loop and reuse it"
    if op is ops.CALL:
        return "the call{} may read or write memory" if step.source.reads or step.source.writes else None
    if step.flags & (VOLATILE | STRICTFP) or ((op.reads or op.writes) and op not in (ops.LOAD, ops.STORE)):
        return "the volatile, atomic or strict operation{} must stay in order"
    if op.pure and op.may_trap and op not in ops.DIVISIONS:
        return "the division{} may trap"
    if not all(map(_fits_in_a_lane, (step.type, *(operand.type for operand in step.operands)))):
        return "it works on vectors or structures already{}"
    if op is ops.LOAD or op is ops.STORE:
        type, layout = step.operands[0].type if op is ops.STORE else step.type, nest.facts.layout
        if 8 * layout.size(type) != layout.scalar_bits(type):
            return "the elements{} have padding, which vectors don't"
    return None


def _fits_in_a_lane(type: Type) -> bool:
    return type is VOID or isinstance(type, IntType | FloatType | PointerType)
