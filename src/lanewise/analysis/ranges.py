"""Bounds of integers, from intervals and from relations such as `i < len(a)`."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.analysis.inductions import induction_of
from lanewise.analysis.intervals import Interval, full
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.survey import Invariant, Survey, is_integer
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.predicates import swapped
from lanewise.ir.values import ConstInt, Value

_MOST_REFINEMENTS = 3


class Ranges:
    """What a function's integers can be, unless they are poison.

    A question is asked at a `place`: the start of a block, or just ahead of an instruction. The answers stay true
    while instructions are added, or replaced by their equals; nothing is known of the new ones. The bounds of an
    instruction that is moved still hold only where it stood.
    """

    __slots__ = ("_survey",)

    def __init__(self, function: Function, dominators: Dominators | None = None, loops: Loops | None = None) -> None:
        dominators = dominators or Dominators(function)
        loops = loops or Loops(dominators)
        invariants: dict[Instr, Invariant] = {}
        self._survey = Survey(function, dominators, loops, invariants)
        # Each round can bound a variable by those that the last one bounded.
        variables = sum(_needs_invariant(phi, loop) for loop in loops.all for phi in loop.header.phis)
        for _ in range(min(variables, _MOST_REFINEMENTS)):
            from lanewise.analysis.growth import Growth

            found = Growth(self._survey, loops, dominators.is_reducible()).invariants()
            if found == invariants:
                break
            invariants = found
            self._survey = Survey(function, dominators, loops, invariants)

    def of(self, value: Value, place: Block | Instr) -> Interval:
        """The least and the greatest signed value. For a vector, of any lane."""
        if not is_integer(value):
            return (value.signed, value.signed) if isinstance(value, ConstInt) else full(value.type.bits)
        return self._survey.bounds(value, self._survey.point(place))

    def is_non_negative(self, value: Value, place: Block | Instr) -> bool:
        return is_integer(value) and self._survey.is_non_negative(value, self._survey.point(place))

    def proves(self, predicate: str, left: Value, right: Value, place: Block | Instr) -> bool:
        """Whether `icmp predicate left, right` is sure to be true."""
        if not is_integer(left):
            return False
        survey = self._survey
        point = survey.point(place)
        if predicate[1] == "g":
            predicate, left, right = swapped(predicate), right, left
        if predicate == "eq":
            return survey.is_ordered(left, right, 0, point) and survey.is_ordered(right, left, 0, point)
        if predicate == "ne":
            return survey.is_ordered(left, right, 1, point) or survey.is_ordered(right, left, 1, point)
        gap = int(predicate[2] == "t")
        if predicate[0] == "s":
            return survey.is_ordered(left, right, gap, point)
        if survey.interval(right, point)[1] < 0:
            return survey.is_non_negative(left, point) or survey.is_ordered(left, right, gap, point)
        return survey.is_non_negative(left, point) and survey.is_ordered(left, right, gap, point)

    def sum_is_non_negative(self, constant: int, terms: Iterable[tuple[Value, int]], place: Block | Instr) -> bool:
        """Whether `constant` plus these multiples of values, in exact arithmetic, is at least zero."""
        survey = self._survey
        return survey.holds(survey.sum(terms).offset(constant), survey.point(place))

    def is_exact(self, instr: Instr) -> bool:
        """Whether intervals alone show that the instruction doesn't wrap as a signed integer. It takes no search."""
        return instr in self._survey.exact

    def never_wraps(self, op: ops.Op, *operands: Value, place: Block | Instr) -> bool:
        """Whether the exact result of an `add`, a `sub` or a `mul` would fit its signed type."""
        left, right = operands
        survey = self._survey
        point = survey.point(place)
        low, high = full(left.type.bits)
        if op is ops.MUL:
            products = [a * b for a in survey.bounds(left, point) for b in survey.bounds(right, point)]
            return low <= min(products) and max(products) <= high
        sign = 1 if op is ops.ADD else -1
        lowest, highest = survey.interval(left, point)
        least, most = sorted(sign * bound for bound in survey.interval(right, point))
        exact = survey.form(left).plus(survey.form(right), sign)
        return (lowest + least >= low or survey.holds(exact.offset(-low), point)) and (
            highest + most <= high or survey.holds(exact.times(-1).offset(high), point)
        )


def _needs_invariant(phi: Instr, loop: Loop) -> bool:
    """One survey says all there is to say of a plain counter that the header tests and only the loop uses."""
    if not is_integer(phi) or phi.type.bits == 1:
        return False
    induction = induction_of(phi, loop)
    if induction is None or not induction.never_wraps or not induction.constant_step:
        return True
    branch = loop.header.terminator
    is_tested = any(branch in user.users for user in phi.users)
    return not is_tested or any(user.block not in loop.blocks for user in phi.users)
