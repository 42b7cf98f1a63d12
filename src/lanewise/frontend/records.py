"""Dataclass instances in kernels: their fields, and their methods."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, NoReturn

from lanewise.frontend.cells import Cells, Field
from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.joins import either_way
from lanewise.frontend.paths import Path
from lanewise.frontend.translation import Cell
from lanewise.frontend.values import NONE, Form, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.builder import i64
from lanewise.ir.types import I64, Type
from lanewise.numeric.kinds import Kind, ListKind, RecordKind
from lanewise.numeric.records import is_frozen

if TYPE_CHECKING:
    from lanewise.frontend.signatures import Signature


class Records:
    """The instances that one translation has met."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.cells = Cells(signature.function, signature.lessons.cell_forms)
        self.classes: list[type] = []  # of those that are passed, in order
        self.captured: list[CapturedRecord] = []
        self._left_out: set[tuple[int, str]] = set()

    def receive(self, e: Emitter, name: str, kind: RecordKind, path: Path) -> Value:
        number, fields, is_shared = len(self.classes), {}, self.signature.overlapping
        self.classes.append(kind.cls)
        for label, item in zip(kind.names, kind.items, strict=True):
            where = (*path, ("field", label))
            if isinstance(item, ListKind) and where not in self.signature.lessons.passed:
                self._left_out.add((number, label))  # until it is used, since each call would copy it
                continue
            first = self.signature.receive(e, f"{name}.{label}", item, where)
            # Where arguments may overlap, two of one kind may be one object, and then they share their cells.
            key = (kind, label) if is_shared else where
            fields[label] = Field(self.cells, number, f"{name}.{label}", key, first, is_shared)
        return Record(self, number, name, kind, fields, path)

    def finish(self, e: Emitter) -> list[Cell]:
        cells = self.cells.finish(e)
        assigned = {self.classes[cell.instance] for cell in cells}
        for record in self.captured:
            if type(record.value) in assigned:  # it may be the very instance, and then its fields aren't constants
                record.pass_instead()
        return cells

    def need(self, path: Path) -> NoReturn:
        self.signature.lessons.passed.add(path)
        raise TranslateAgain

    def unused(self) -> set[tuple[int, str]]:
        return self._left_out | {(field.number, field.label) for field in self.cells.fields if not field.is_used}


class CapturedRecord(Known):
    """A global instance. Its fields are constants, unless the kernel turns out to treat it as state."""

    __slots__ = ("records",)

    def __init__(self, records: Records, value: object, path: Path) -> None:
        super().__init__(value, path)
        self.records = records
        records.captured.append(self)

    def pass_instead(self) -> NoReturn:
        assert self.path is not None
        self.records.need(self.path)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        member = inspect.getattr_static(self.value, name, None)
        if hasattr(member, "__get__") and not inspect.ismemberdescriptor(member):
            self.pass_instead()
        return e.attribute(Known(self.value, self.path), name)

    def set_attribute(self, e: Emitter, name: str, value: Value) -> None:
        self.pass_instead()

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        self.pass_instead()


class Record(Value):
    __slots__ = ("fields", "kind", "name", "number", "path", "records")

    def __init__(
        self, records: Records, number: int, name: str, kind: RecordKind, fields: dict[str, Field], path: Path
    ) -> None:
        self.records = records
        self.number = number
        self.name = name
        self.kind = kind
        self.fields = fields
        self.path = path

    def describe(self) -> str:
        return f"the {self.kind.cls.__name__} `{self.name}`"

    def form(self, e: Emitter) -> Form:
        return _RecordForm([self])

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name in self.kind.names:
            return self.read(e, name)
        member = inspect.getattr_static(self.kind.cls, name, self)
        if member is self or name in self.kind.others:
            raise self._missing(e, name)
        return self._member(e, name, member)

    def read(self, e: Emitter, name: str) -> Value:
        return self._field(name).read(e)

    def assign(self, e: Emitter, name: str, value: Value) -> None:
        self._field(name).assign(e, value)

    def _field(self, name: str) -> Field:
        return self.fields.get(name) or self.records.need((*self.path, ("field", name)))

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
        elif name in self.kind.names:
            self.assign(e, name, value.kept(e))
        else:
            raise self._missing(e, name)

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return e.invoke(e.attribute(self, "__call__"), arguments, keywords)

    def _missing(self, e: Emitter, name: str) -> Exception:
        return e.error(
            f"this {self.kind.cls.__name__} has no field `{name}` that a kernel can use",
            "give it a first value: a number, an array, a dataclass instance, or a tuple of those",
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


class _OneOf(Record):
    """The instance whose number is `which`, where paths have met. Each use of a field branches on that."""

    __slots__ = ("candidates", "which")

    def __init__(self, candidates: list[Record], which: ir.Value) -> None:
        first = candidates[0]
        super().__init__(first.records, first.number, first.name, first.kind, {}, first.path)
        self.candidates = candidates
        self.which = which

    def form(self, e: Emitter) -> Form:
        return _RecordForm(self.candidates)

    def read(self, e: Emitter, name: str) -> Value:
        return self._branch(e, self.candidates, lambda record: record.read(e, name))

    def assign(self, e: Emitter, name: str, value: Value) -> None:
        def store(record: Record) -> Value:
            record.assign(e, name, value)
            return NONE

        self._branch(e, self.candidates, store)

    def _branch(self, e: Emitter, records: list[Record], use: Callable[[Record], Value]) -> Value:
        if len(records) == 1:
            return use(records[0])
        low, high = records[: len(records) // 2], records[len(records) // 2 :]
        is_low = e.icmp("ult", self.which, i64(high[0].number))
        return either_way(e, is_low, lambda: self._branch(e, low, use), lambda: self._branch(e, high, use))


class _RecordForm(Form):
    """The number of one of some instances of a class, unless there is only one."""

    __slots__ = ("candidates",)

    def __init__(self, candidates: list[Record]) -> None:
        self.candidates = candidates  # in the order of their numbers

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _RecordForm) and other.candidates == self.candidates

    def kind(self, e: Emitter) -> Kind:
        fix = "its caller has it, with the fields updated"
        raise e.error(f"a kernel can't return {self.candidates[0].describe()}", fix)

    def types(self) -> list[Type]:
        return [I64] if len(self.candidates) > 1 else []

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if not isinstance(other, _RecordForm):
            return None
        both = sorted({*self.candidates, *other.candidates}, key=lambda record: record.number)
        is_alike = len({(record.kind.cls, record.kind.names, record.kind.others) for record in both}) == 1
        return _RecordForm(both) if is_alike else None

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        assert isinstance(value, Record)
        return [value.which if isinstance(value, _OneOf) else i64(value.number)] if self.types() else []

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return _OneOf(self.candidates, next(parts)) if self.types() else self.candidates[0]
