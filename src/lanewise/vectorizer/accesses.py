"""Loads and stores: where each goes from lane to lane, and whether a lane that the source skips may read too."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.polynomial import Atom, Polynomial, constant
from lanewise.analysis.regions import Repeat, Step, steps_of
from lanewise.ir import ops
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Instr
from lanewise.ir.types import PointerType
from lanewise.ir.values import TRUE, Value
from lanewise.vectorizer.forms import Form, Forms
from lanewise.vectorizer.refusal import Refusal, at_line, quoted
from lanewise.vectorizer.stretch import Scope


class Axis(NamedTuple):
    subscript: Form
    extent: Polynomial
    stride: Polynomial


class Access:
    def __init__(self, forms: Forms, step: Step, loop: Repeat | None) -> None:
        self.step = step
        self.loop = loop  # the loop of the outermost body that it is in, if any
        self.is_store = step.op is ops.STORE
        self.address = step.operands[-1]
        self.type = step.operands[0].type if self.is_store else step.type
        self.size = forms.nest.facts.layout.size(self.type)
        self.scope = forms.nest.scopes[step]
        self.form = forms.of(self.address)
        # The address, if it is strided or follows a cursor. Otherwise each lane works out its own.
        self.place: Polynomial | None = None
        self.stride = constant(0)
        self.cursor: Atom | None = None
        self.is_safe = False  # whether every trip of the stretch may read it, whatever the guards and tests say
        self.is_element = False
        self.base = self.form
        self.axes: list[Axis] = []
        self.has_distinct_elements = False
        if isinstance(self.address, Step | Instr) and self.address.op is ops.ELEMENT:
            self.is_element = True
            base, *rest = map(forms.of, self.address.operands)
            self.base = base
            self.axes = [Axis(rest[at], rest[at + 1].value, rest[at + 2].value) for at in range(0, len(rest), 3)]
            self.has_distinct_elements = bool(self.address.flags & INBOUNDS)
        if forms.is_strided(self.form.value) and forms.stretch.require(self.form.assumes, self.scope):
            self.place = self.form.value
            self.stride = forms.stretch.slope(self.place)

    @property
    def array(self) -> str:
        """What to call the memory in a message."""
        pointer = pointer_of(self.base.value)
        return quoted(getattr(pointer and pointer.value, "name", ""), "an array")


def pointer_of(place: Polynomial) -> Atom | None:
    return next((atom for atom in place.atoms() if atom.value and isinstance(atom.value.type, PointerType)), None)


def find_accesses(forms: Forms) -> dict[Step, Access]:
    accesses = {}
    for item in forms.nest.tree.body:
        for step in steps_of([item]):
            if step.op is ops.LOAD or step.op is ops.STORE:
                accesses[step] = Access(forms, step, item if isinstance(item, Repeat) else None)
    return accesses


def find_safe_loads(forms: Forms, accesses: list[Access]) -> None:
    """A load that can't fault needs no guard, and needn't wait for any test."""
    has_tests = any(step.op.checks for step in forms.nest.steps)
    always = [access for access in accesses if _runs_on_every_trip(access)]
    touched = {(access.place, access.size) for access in always if not has_tests}
    for access in accesses:
        if access.is_store:
            continue
        gaps = gaps_to_the_ends(forms, access)
        if gaps and has_tests and access.step.guard is TRUE and not access.scope.is_conditional:
            forms.stretch.require(gaps, access.scope)
        is_inside = bool(gaps) and all(forms.stretch.implies(gap, _shared_bounds(forms, access.scope)) for gap in gaps)
        if is_inside or (access.place is not None and (access.place, access.size) in touched):
            access.is_safe = True
            access.step.guard = TRUE
        elif not access.is_element and any(
            step.op.checks and step.source.op.is_terminator for step in forms.nest.steps
        ):
            raise Refusal(f"it may leave early, and reading ahead{at_line(access.step.source)} might fault")


def _runs_on_every_trip(access: Access) -> bool:
    return access.loop is None and access.step.guard is TRUE


def _shared_bounds(forms: Forms, scope: Scope) -> dict[Atom, tuple[Polynomial, Polynomial | None]]:
    """A bound that differs between lanes no longer holds for a lane that has left its loop."""
    return {
        atom: (low, None if high is None or not forms.stretch.is_invariant(high) else high)
        for atom, (low, high) in scope.bounds.items()
    }


def gaps_to_the_ends(forms: Forms, access: Access) -> list[Polynomial]:
    """Polynomials that, if none is negative, put the access inside its array; none if its size isn't known."""
    pointer = pointer_of(access.form.value)
    if access.place is None or pointer is None or pointer.value is None or pointer in forms.stretch.moving:
        return []
    if access.is_element:
        if not forms.stretch.is_invariant(access.base.value):
            return []
        return [
            constant(0),
            *(gap for index, extent, _ in access.axes for gap in (index.value, extent - 1 - index.value)),
        ]
    size = forms.nest.facts.size_of_object(pointer.value)
    offset = access.place - pointer.polynomial
    return [] if size is None else [offset, -offset + (size - access.size)]


def inputs_of(access: Access) -> list[Value]:
    """The values that an access needs: a strided address comes from its polynomial, not from the source's steps."""
    address = [access.address] if access.place is None else steps_in(access.place)
    return [*access.step.operands[:-1], *address, access.step.guard]


def steps_in(place: Polynomial) -> list[Value]:
    """The values that it takes to work out a polynomial."""
    return [atom.value for atom in place.atoms() if atom.value is not None]
