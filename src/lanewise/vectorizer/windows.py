"""Gives a sliding slice, such as `x[i - w : i]`, one length in all lanes. Trips on which it is clamped stay scalar."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.types import I64
from lanewise.ir.values import Value, zero
from lanewise.vectorizer.forms import Form, Forms
from lanewise.vectorizer.shapes import INVARIANT, Computed, Shapes
from lanewise.vectorizer.stretch import Scope


def unclamp_windows(forms: Forms) -> None:
    nest = forms.nest
    for step in nest.tree.body:
        if not isinstance(step, Step) or step.type is not I64 or not any(map(_is_clamp, step.operands)):
            continue
        if simpler := _bound_from_the_start(forms, step) or _fixed_length(forms, step):
            for user in nest.tree.phis + nest.steps:
                user.operands = [simpler if operand is step else operand for operand in user.operands]
            nest.shapes = Shapes(nest.tree, nest.unsteady)


def _is_clamp(value: Value) -> bool:
    return isinstance(value, Step) and value.op in (ops.SMIN, ops.SMAX)


def _sliding(forms: Forms, value: Value) -> Form | None:
    form = forms.of(value)
    start, slope = form.value.split(forms.stretch.trip)
    return form if slope and all(map(forms.stretch.is_invariant, (start, slope))) else None


def _bound_from_the_start(forms: Forms, step: Step) -> Value | None:
    """A slice's bound is a choice between two clamps, of which the first is for counting from the end."""
    if step.op is not ops.SELECT or not all(map(_is_clamp, step.operands[1:])):
        return None
    test = step.operands[0]
    if not isinstance(test, Step) or test.op is not ops.ICMP or test.attr != "slt" or test.operands[1] is not zero(I64):
        return None
    bound = _sliding(forms, test.operands[0])
    return step.operands[2] if bound and forms.stretch.require((bound.value, *bound.conditions), Scope({})) else None


def _fixed_length(forms: Forms, step: Step) -> Value | None:
    if step.op is not ops.SUB or not step.flags & NSW:
        return None
    stop, start = (_sliding(forms, operand) for operand in step.operands)
    if not stop or not start or forms.stretch.slope(length := stop.value - start.value):
        return None
    return Computed(length, INVARIANT) if forms.stretch.require(stop.conditions + start.conditions, Scope({})) else None
