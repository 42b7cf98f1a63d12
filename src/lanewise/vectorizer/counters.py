"""Finds the phis that count: inductions, which go up on every trip, and cursors, which go up by one on some."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.polynomial import Atom, Polynomial, constant
from lanewise.analysis.regions import Repeat, Step, conjuncts
from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.types import I1, IntType
from lanewise.ir.values import ConstInt, Value
from lanewise.numeric.bits import limits
from lanewise.vectorizer.forms import Form, Forms, has_form

Conditions = list[tuple[Value, bool]]


class Cursor(NamedTuple):
    phi: Step
    atom: Atom
    bounds: tuple[Polynomial, Polynomial]


def conditional_update(phi: Step) -> tuple[Conditions, Value]:
    """The conditions under which a phi changes, and the value that it then takes."""
    conditions: Conditions = []
    value = phi.operands[1]
    while isinstance(value, Step) and value.op is ops.SELECT and phi in value.operands[1:]:
        changes_if = value.operands[2] is phi
        conditions += conjuncts(value.operands[0], changes_if)
        value = value.operands[1 if changes_if else 2]
    return conditions, value


def dependents(phi: Step, steps: list[Step]) -> dict[Value, None]:
    """The steps whose value or effect depends, within one trip, on the phi's."""
    found: dict[Value, None] = {phi: None}
    feeds_back = any(step.op is ops.PHI for step in steps)
    while True:
        before = len(found)
        for step in steps:
            if any(operand in found for operand in step.inputs):
                found[step] = None
        if len(found) == before or not feeds_back:
            return found


def find_inductions(forms: Forms, loop: Repeat, trip: Atom) -> dict[Step, Polynomial]:
    """Gives each induction of the loop its form."""
    found = {}
    for phi in loop.phis:
        increment = _increment(forms, phi) if has_form(phi.type) else None
        if increment is not None:
            start, (step, may_wrap) = forms.of(phi.operands[0]), increment
            found[phi] = value = start.value + step * trip.polynomial
            forms.known[phi] = forms.wrapping(value, phi.type, start) if may_wrap else start._replace(value=value)
    return found


def _increment(forms: Forms, phi: Step) -> tuple[Polynomial, bool] | None:
    """What each trip adds to the phi, if that is invariant, and whether the sum may wrap."""
    is_fixed = forms.nest.shapes.is_invariant
    total, may_wrap, value = constant(0), False, phi.operands[1]
    while value is not phi:
        if not isinstance(value, Step):
            return None
        op, operands = ops.UNCHECKED.get(value.op, value.op), value.operands
        if op is ops.ADD and is_fixed(operands[0]):
            operands = operands[::-1]
        if op not in (ops.ADD, ops.SUB, ops.GEP) or not all(map(is_fixed, operands[1:])):
            return None
        amount = forms.offset(value) if op is ops.GEP else forms.of(operands[1])
        if amount is None:
            return None
        total += -amount.value if op is ops.SUB else amount.value
        may_wrap |= op is not ops.GEP and not (value.flags & NSW or value.op.checks)
        value = operands[0]
    return total, may_wrap


def advances_if(phi: Step) -> tuple[Conditions, Step] | None:
    """The conditions under which a phi goes up by one, and the addition, if otherwise it stays as it is."""
    conditions, value = conditional_update(phi)
    if not isinstance(value, Step) or value.op not in (ops.ADD, ops.ADD_CHECKED) or phi not in value.operands:
        return None
    amount = value.operands[value.operands[0] is phi]
    if isinstance(amount, Step) and amount.op is ops.ZEXT and amount.operands[0].type is I1:
        return conditions + conjuncts(amount.operands[0]), value
    return (conditions, value) if isinstance(amount, ConstInt) and amount.signed == 1 else None


def find_cursors(forms: Forms, loop: Repeat) -> list[Cursor]:
    """A cursor lies between its value at the stretch's start and that plus the trips since."""
    nest, cursors = forms.nest, []
    for phi in loop.phis:
        is_wide = isinstance(phi.type, IntType) and phi.type.bits in (32, 64)
        advance = advances_if(phi) if is_wide and phi not in nest.inductions else None
        if advance is None:
            continue
        conditions, addition = advance
        tainted = dependents(phi, nest.steps)
        if any(condition in tainted for condition, _ in conditions):
            continue
        start = Atom(*nest.interval(phi), phi).polynomial  # ahead of the loop, a phi stands for its start value
        atom = forms.new_counter(*limits(phi.type.bits, True), phi)
        may_wrap = not (addition.flags & NSW or addition.op.checks)
        travelled = nest.stretch.trip.polynomial - nest.stretch.first.polynomial
        top = start + travelled
        forms.known[phi] = Form(atom.polynomial, (-top + (atom.high - 1),) if may_wrap else ())
        cursors.append(Cursor(phi, atom, (start, top)))
    return cursors
