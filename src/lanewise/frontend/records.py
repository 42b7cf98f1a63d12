"""Dataclass instances in kernels: their fields, and their methods.

A field that is only read is an argument like any other. One that is assigned lives in a cell, a piece of memory whose
content the caller copies to the instance afterwards, however the kernel has ended. A cell has one form for the whole
call, that in which all of its values meet, so a kernel is translated again until its cells have settled.
"""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING

from lanewise.frontend import slots
from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.joins import form_of, meet
from lanewise.frontend.paths import Path
from lanewise.frontend.translation import Cell
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Form, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.instructions import Block, Function
from lanewise.ir.types import I8, PTR, Type
from lanewise.numeric.kinds import Kind, RecordKind, TupleKind
from lanewise.numeric.records import is_frozen

if TYPE_CHECKING:
    from lanewise.frontend.signatures import Signature


class Records:
    """The instances that one translation has received."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.forms = signature.cell_forms
        self.is_settled = True
        self.fields: list[_Field] = []
        self.count = 0
        # What each cell is known to hold in one block. Before any store, that is its field's first value.
        self.latest: dict[_Field, tuple[Block, Value]] = {}

    def receive(self, e: Emitter, name: str, kind: RecordKind, path: Path) -> Value:
        number, fields = self.count, {}
        self.count += 1
        for label, item in zip(kind.names, kind.items, strict=True):
            where = (*path, ("field", label))
            first = self.signature.receive(e, f"{name}.{label}", item, where)
            # Where arguments may overlap, two of one kind may be one object, and then they share their cells.
            key = (kind, label) if self.signature.overlapping else where
            fields[label] = _Field(self, number, f"{name}.{label}", key, first)
        self.fields += fields.values()
        return Record(kind, fields, path)

    def forget(self) -> None:
        """After code that was translated elsewhere, and may have assigned any field."""
        self.latest = {field: (self.signature.function.entry, field.first) for field in self.fields}

    def finish(self, e: Emitter, function: Function) -> list[Cell]:
        """Adds the cells to the arguments, ahead of the result's, and fills them before anything else happens."""
        if not self.is_settled:
            raise TranslateAgain
        held = [(field, self.forms[field.key]) for field in self.fields if field.key in self.forms]
        if not held:
            return []
        e.move_to(function.entry)
        e.at(e.syntax.node)
        for field, form in held:
            field.store(e, form, field.first)
        filled = ir.Argument(PTR, "cells.filled", noalias=True)
        e.store(ir.const_int(I8, 1), filled, 1)
        function.arguments[-1:-1] = [*(field.cell for field, _ in held), filled]
        return [Cell(field.number, field.label, form.kind(e), field.cell) for field, form in held]


class _Field:
    def __init__(self, records: Records, number: int, name: str, key: Hashable, first: Value) -> None:
        self.records = records
        self.number = number  # of its instance
        self.label = name.rpartition(".")[2]
        self.key = key
        self.first = first
        self.cell = ir.Argument(PTR, f"{name}.cell", noalias=not records.signature.overlapping)

    def read(self, e: Emitter) -> Value:
        records, form = self.records, self.records.forms.get(self.key)
        is_at_start = e.block is records.signature.function.entry.successors[0]
        block, value = records.latest.get(self, (None, self.first))
        if form is None or block is e.block or (block is None and is_at_start):
            return value
        return form.unpack(e, slots.load(e, form.types(), slots.addresses(e, self.cell, form.types())))

    def assign(self, e: Emitter, value: Value) -> None:
        records = self.records
        if value is self.first and not _is_plain_data(value):
            return  # `+=` on an array, which has worked in place
        if isinstance(self.first, ArrayLike):
            fix = f"store into it: .{self.label}[:] = ..."
            raise e.error(f"a kernel can't replace the array in `.{self.label}` with another", fix)
        if not _is_plain_data(self.first) or not _is_plain_data(value):
            raise self._mismatch(e, value, "a kernel can only assign a number to a field that holds a number")
        known = records.forms.get(self.key)
        form = self._holding(e, known or form_of(e, self.first).as_result(), value)
        if form != known:
            records.forms[self.key], records.is_settled = form, False
        self.store(e, form, value)
        for other in records.fields:
            if other.key == self.key:
                records.latest[other] = (e.block if other is self else records.signature.function.entry, value)

    def store(self, e: Emitter, form: Form, value: Value) -> None:
        slots.store(e, form.pack(e, value), slots.addresses(e, self.cell, form.types()))

    def _holding(self, e: Emitter, form: Form, value: Value) -> Form:
        """A format must stay as it is, or each call would leave the instance with a new, wider one."""
        other = form_of(e, value).as_result()
        kinds = form.kind(e), other.kind(e)
        if kinds[0] != kinds[1] and any(map(_has_format, kinds)):
            fix = "start the field in the format that it should keep, and quantize to that: Acc(...), or +="
            raise e.error(f"`.{self.label}` holds {kinds[0]!r}, and this would make it {kinds[1]!r}", fix)
        met = meet(e, form, other)
        if met is None:
            raise self._mismatch(e, value, "start the field as a value of the type that it should keep")
        return met.as_result()

    def _mismatch(self, e: Emitter, value: Value, fix: str) -> Exception:
        return e.error(f"`.{self.label}` holds {self.first.describe()}, and can't be given {value.describe()}", fix)


def _is_plain_data(value: Value) -> bool:
    if isinstance(value, Tuple):
        return all(map(_is_plain_data, value.items))
    return not isinstance(value, ArrayLike | Known | Record)


def _has_format(kind: Kind) -> bool:
    return any(map(_has_format, kind.items)) if isinstance(kind, TupleKind) else hasattr(kind, "format")


class Record(Value):
    __slots__ = ("fields", "kind", "path")

    def __init__(self, kind: RecordKind, fields: dict[str, _Field], path: Path) -> None:
        self.kind = kind
        self.fields = fields
        self.path = path

    def describe(self) -> str:
        return f"a {self.kind.cls.__name__}"

    def form(self, e: Emitter) -> Form:
        return _RecordForm(self)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name in self.fields:
            return self.fields[name].read(e)
        member = inspect.getattr_static(self.kind.cls, name, self)
        if member is self or name in self.kind.others:
            raise self._missing(e, name)
        return self._member(e, name, member)

    def _member(self, e: Emitter, name: str, member: object) -> Value:
        step = ("member", name)
        path = (*self.path, step)
        if isinstance(member, property):
            return e.invoke(e.read(member, path, ("attribute", "fget")), [self], {})
        if isinstance(member, staticmethod):
            return e.read(member, path, ("attribute", "__func__"))
        if isinstance(member, FunctionType) or hasattr(member, "py_func"):
            return _Bound(e.read(self.kind.cls, self.path, step), self)
        if hasattr(member, "__get__"):
            raise e.error(f"a kernel can't use `.{name}`, which is a {type(member).__name__}", "make it a plain method")
        return e.read(self.kind.cls, self.path, step)

    def set_attribute(self, e: Emitter, name: str, value: Value) -> None:
        if is_frozen(self.kind.cls):
            raise e.error(f"`.{name}` can't be assigned, since {self.kind.cls.__name__} is frozen")
        member = inspect.getattr_static(self.kind.cls, name, None)
        if isinstance(member, property) and member.fset is not None:
            e.invoke(e.read(member, (*self.path, ("member", name)), ("attribute", "fset")), [self, value], {})
        elif name in self.fields:
            self.fields[name].assign(e, value)
        else:
            raise self._missing(e, name)

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return e.invoke(e.attribute(self, "__call__"), arguments, keywords)

    def _missing(self, e: Emitter, name: str) -> Exception:
        return e.error(
            f"this {self.kind.cls.__name__} has no field `{name}` that a kernel can use",
            "give it a first value: a number, an array, another dataclass instance, or a tuple of those",
        )


class _Bound(Value):
    """A method, with its instance."""

    __slots__ = ("function", "record")

    def __init__(self, function: Value, record: Record) -> None:
        self.function = function
        self.record = record

    def describe(self) -> str:
        return f"the method {self.function.describe()}"

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return e.invoke(self.function, [self.record, *arguments], keywords)


class _RecordForm(Form):
    """Only the same instance can come by each path."""

    __slots__ = ("record",)

    def __init__(self, record: Record) -> None:
        self.record = record

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _RecordForm) and other.record is self.record

    def kind(self, e: Emitter) -> Kind:
        raise e.error(f"a kernel can't return {self.record.describe()}", "its caller has it, with the fields updated")

    def types(self) -> list[Type]:
        return []

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return []

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return self.record
