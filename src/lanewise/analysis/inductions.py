"""Loop variables that move by the same step on each trip, and the tests that end their loops."""

from __future__ import annotations

from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.predicates import inverted_integer, swapped
from lanewise.ir.values import ConstInt, Value, const_int


class Induction:
    """A header phi that is `start` on the first trip, and `update`, or `phi + step`, on the next.

    For a pointer, `update` is a getelementptr and `step` its one index.
    """

    __slots__ = ("phi", "start", "step", "update")

    def __init__(self, phi: Instr, start: Value, step: Value, update: Instr) -> None:
        self.phi = phi
        self.start = start
        self.step = step
        self.update = update

    @property
    def constant_step(self) -> int | None:
        return self.step.signed if isinstance(self.step, ConstInt) else None

    @property
    def never_wraps(self) -> bool:
        """As a signed integer."""
        return self.update.op.checks or bool(self.update.flags & NSW)


class ExitTest:
    """The loop goes on while `tested <predicate> bound`. `tested` is the induction's phi or its update."""

    __slots__ = ("bound", "exit", "induction", "predicate", "tested")

    def __init__(self, induction: Induction, tested: Value, predicate: str, bound: Value, exit: Block) -> None:
        self.induction = induction
        self.tested = tested
        self.predicate = predicate
        self.bound = bound
        self.exit = exit


def start_and_next(phi: Instr, loop: Loop) -> tuple[Value, Value] | None:
    """A header phi's value on entry and from the latch, if there is one of each."""
    if len(phi.operands) != 2:
        return None
    first, second = phi.operands
    if phi.targets[0] not in loop.blocks:
        return first, second
    return (second, first) if phi.targets[1] not in loop.blocks else None


def induction_of(phi: Instr, loop: Loop) -> Induction | None:
    values = start_and_next(phi, loop)
    if values is None:
        return None
    start, update = values
    if not isinstance(update, Instr) or len(update.operands) != 2:
        return None
    op = ops.UNCHECKED.get(update.op, update.op)
    base, step = update.operands
    if op is ops.ADD and step is phi:
        base, step = step, base
    if base is not phi or loop.defines(step):
        return None
    if op is ops.ADD or op is ops.GEP:
        return Induction(phi, start, step, update)
    if op is ops.SUB and isinstance(step, ConstInt):
        negated = const_int(step.type, -step.signed)
        return None if negated is step else Induction(phi, start, negated, update)
    return None


def inductions(loop: Loop) -> dict[Instr, Induction]:
    """The loop's inductions, by phi."""
    return {phi: induction for phi in loop.header.phis if (induction := induction_of(phi, loop))}


def exit_test(loop: Loop, block: Block | None = None) -> ExitTest | None:
    """How `block`, by default the header, leaves the loop, if it compares an induction with an invariant."""
    branch = (block or loop.header).terminator
    if branch.op is not ops.BRANCH:
        return None
    condition = branch.operands[0]
    stay, leave = branch.targets
    if not isinstance(condition, Instr) or condition.op is not ops.ICMP:
        return None
    predicate = condition.attr
    if leave in loop.blocks:
        stay, leave, predicate = leave, stay, inverted_integer(predicate)
    tested, bound = condition.operands
    if loop.defines(bound):
        tested, bound, predicate = bound, tested, swapped(predicate)
    if stay not in loop.blocks or leave in loop.blocks or loop.defines(bound):
        return None
    for induction in inductions(loop).values():
        if tested is induction.phi or tested is induction.update:
            return ExitTest(induction, tested, predicate, bound, leave)
    return None
