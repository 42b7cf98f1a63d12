"""The fields of dataclass instances.

A field that is only read is an argument like any other. One that is assigned lives in a cell, a piece of memory whose
content the caller copies to the instance afterwards, however the kernel has ended. A cell has one form for the whole
call, that in which all of its values meet, so a kernel is translated again until its cells have settled.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum
from typing import cast

from lanewise.frontend import slots
from lanewise.frontend.arrays import ArrayForm, ArrayLike
from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.fixed_complex import ComplexValue
from lanewise.frontend.fixed_values import FixedValue
from lanewise.frontend.joins import Partial, form_of, meet
from lanewise.frontend.members import MemberForm
from lanewise.frontend.scalars import Scalar
from lanewise.frontend.translation import Cell
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Form, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.annotations import ARRAY_CELL, CELL
from lanewise.ir.instructions import Block, Function
from lanewise.ir.types import I8, PTR, Type
from lanewise.numeric.kinds import (
    INT,
    NONE,
    UNSIGNED_INT,
    ArrayKind,
    FixedKind,
    Kind,
    MemberKind,
    OptionalKind,
    TupleKind,
)


class Cells:
    """`forms` holds what earlier translations have learned. Fields with one key may be one and the same."""

    def __init__(self, function: Function, forms: dict[Hashable, Form]) -> None:
        self.function = function
        self.forms = forms
        forms |= {key: form.renewed() for key, form in forms.items() if isinstance(form, _ArrayCell)}
        self.is_settled = True
        self.fields: list[Field] = []

    def forget(self) -> None:
        """For code that is translated elsewhere, and may assign any field."""
        for field in self.fields:
            field.known_in = None

    def finish(self, e: Emitter) -> list[Cell]:
        """Adds the cells to the arguments, ahead of the result's, and fills them before anything else happens."""
        if not self.is_settled:
            raise TranslateAgain
        held = [(field, self.forms[field.key]) for field in self.fields if field.key in self.forms]
        if not held:
            return []
        e.move_to(self.function.entry)
        e.at(e.syntax.node)
        for field, form in held:
            field.store(e, form, field.first)
        filled = ir.Argument(PTR, "cells.filled", noalias=True)
        e.store(ir.const_int(I8, 1), filled, 1)
        self.function.arguments[-1:-1] = [*(field.cell for field, _ in held), filled]
        return [Cell(field.number, field.label, _kind(e, form), field.cell) for field, form in held]


class Field:
    def __init__(self, cells: Cells, number: int, name: str, key: Hashable, first: Value, is_shared: bool) -> None:
        self.cells = cells
        self.number = number  # of its instance
        self.label = name.rpartition(".")[2]
        self.key = key
        self.first = first
        self.is_shared = is_shared
        self.is_used = False
        self.cell = ir.Argument(PTR, name + (ARRAY_CELL if isinstance(first, ArrayLike) else CELL), not is_shared)
        # Until the end of one block, its value is known as it was given, ahead of any conversion to the cell's form.
        self.latest = first
        self.known_in: Block | None = None if is_shared else cells.function.entry
        cells.fields.append(self)

    def read(self, e: Emitter) -> Value:
        self.is_used = True
        form, entry = self.cells.forms.get(self.key), self.cells.function.entry
        if form is None or self.known_in is e.block or (self.known_in is entry and e.block in entry.successors):
            return self.latest
        parts = list(slots.load(e, form.types(), slots.addresses(e, self.cell, form.types())))
        for part in parts:
            cast("ir.Local", part).name = self.label  # for `explain`
        return form.unpack(e, iter(parts))

    def assign(self, e: Emitter, value: Value) -> None:
        self.is_used = True
        cells, known = self.cells, self.cells.forms.get(self.key)
        if value is self.first and known is None and not _is_number(value):
            return  # `+=` on an array, which has worked in place
        if not any(test(self.first) and test(value) for test in (_is_number, lambda x: isinstance(x, ArrayLike))):
            if isinstance(value, Known) and isinstance(value.value, Enum):
                raise self._mismatch(e, value, f"derive {value.describe()} from enum.IntEnum")
            raise self._mismatch(e, value, "a kernel can only replace a number, a tuple of numbers, or an array")
        form = self._holding(e, known or _cell_form(e, self.first), value)
        if known is None or form != known:
            cells.forms[self.key], cells.is_settled = form, False
        self.store(e, cells.forms[self.key], value)
        for other in cells.fields if self.is_shared else ():
            if other.key == self.key:
                other.known_in = None
        self.latest, self.known_in = value, e.block

    def store(self, e: Emitter, form: Form, value: Value) -> None:
        slots.store(e, form.pack(e, value), slots.addresses(e, self.cell, form.types()))

    def _holding(self, e: Emitter, form: Form, value: Value) -> Form:
        """A format must stay as it is, or each call would leave the instance with a new, wider one."""
        other = _cell_form(e, value)
        kinds = [kind.present if isinstance(kind, OptionalKind) else kind for kind in (form.kind(e), other.kind(e))]
        if kinds[0] != kinds[1] and NONE not in kinds and any(map(_has_format, kinds)):
            fix = "start the field in the format that it should keep, and quantize to that: Acc(...), or +="
            raise e.error(f"`.{self.label}` holds {kinds[0]!r}, and this would make it {kinds[1]!r}", fix)
        if kinds == [INT, UNSIGNED_INT] and self.key not in self.cells.forms:
            return other  # a generator's state, whose seed is then checked not to be negative
        met = meet(e, form, other)
        if met is None:
            raise self._mismatch(e, value, "start the field as a value of the type that it should keep")
        return met.as_result()

    def _mismatch(self, e: Emitter, value: Value, fix: str) -> Exception:
        return e.error(f"`.{self.label}` holds {self.first.describe()}, and can't be given {value.describe()}", fix)


def _kind(e: Emitter, form: Form) -> Kind:
    return MemberKind(form.cls) if isinstance(form, MemberForm) else form.kind(e)


def _is_number(value: Value) -> bool:
    """Or None, or a tuple of them."""
    if isinstance(value, Partial):
        return value.value is None or _is_number(value.value)
    if isinstance(value, Known):
        return value.value is None
    if isinstance(value, Tuple):
        return value.cls is not list and all(map(_is_number, value.items))
    return isinstance(value, Scalar | FixedValue | ComplexValue)


def _has_format(kind: Kind) -> bool:
    if isinstance(kind, TupleKind):
        return any(map(_has_format, kind.items))
    return isinstance(kind.element if isinstance(kind, ArrayKind) else kind, FixedKind)


def _cell_form(e: Emitter, value: Value) -> Form:
    form = form_of(e, value)
    return _ArrayCell(form) if isinstance(form, ArrayForm) else form.as_result()


class _ArrayCell(Form):
    """A result's parts and then the writable flag. The kernel ignores strides that follow from the extents."""

    __slots__ = ("inner", "stored")

    def __init__(self, inner: ArrayForm) -> None:
        self.inner = inner
        self.stored = ArrayForm(inner.element, inner.ndim, "strided", inner.disjoint)
        self.stored.owner = inner.owner

    def renewed(self) -> Form:
        """Without the owners of an earlier translation."""
        inner = self.inner
        return _ArrayCell(ArrayForm(inner.element, inner.ndim, inner.layout, inner.disjoint))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ArrayCell) and self.inner == other.inner

    def kind(self, e: Emitter) -> Kind:
        return self.inner.kind(e)

    def types(self) -> list[Type]:
        return self.stored.types()

    def meet(self, e: Emitter, other: Form) -> Form | None:
        met = self.inner.meet(e, other.inner) if isinstance(other, _ArrayCell) else None
        return _ArrayCell(met) if isinstance(met, ArrayForm) else None

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return self.stored.pack(e, value)

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        *numbers, writable = parts
        return self.inner.unpack(e, iter([*numbers[: len(self.inner.types()) - 1], writable]))
