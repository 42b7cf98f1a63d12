"""Turns arguments into values, and the result into stores, by the convention that `translation` describes."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from lanewise.frontend.arrays import Array, ArrayLike, Memory, Owner, dense_strides, element_of, extent
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.joins import form_of
from lanewise.frontend.paths import Path
from lanewise.frontend.scalars import Scalar, constant, resized, type_of
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Form, Value
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Function
from lanewise.ir.types import I1, I8, I64, PTR, Type, integer
from lanewise.ir.values import Argument
from lanewise.numeric.kinds import (
    EXTENT_LIMIT,
    INT,
    NONE,
    ArrayKind,
    ConstantKind,
    FixedKind,
    Kind,
    ListKind,
    MemberKind,
    RecordKind,
    ScalarKind,
    TupleKind,
)

if TYPE_CHECKING:
    from lanewise.frontend.lists import List
    from lanewise.frontend.records import Records

_SLOT = 8


class Lessons:
    """What earlier translations of a kernel have learned about its state."""

    def __init__(self) -> None:
        self.cell_forms: dict[Hashable, Form] = {}
        self.passed: set[Path] = set()  # captured instances, and lists in fields, which turn out to be needed


class Signature:
    """Adds arguments to a function as the need for them turns up."""

    __slots__ = ("function", "lessons", "lists", "overlapping", "owners", "records")

    def __init__(self, function: Function, overlapping: bool) -> None:
        self.function = function
        self.overlapping = overlapping
        self.owners: list[Owner] = []  # of the arrays, in order
        self.lists: list[List] = []
        self.records: Records | None = None
        self.lessons = Lessons()

    def instances(self) -> Records:
        from lanewise.frontend.records import Records

        self.records = self.records or Records(self)
        return self.records

    def receive(self, e: Emitter, name: str, kind: Kind, path: Path) -> Value:
        """Add the arguments for a value of this kind. It can be used anywhere in the function."""
        block = e.block
        e.move_to(self.function.entry)
        value = self._value(e, name, kind, path)
        e.move_to(block)
        return value

    def give(self, e: Emitter, value: Value) -> Kind:
        """Return the value, and say of what kind it is."""
        form = form_of(e, value).as_result()
        kind = form.kind(e)
        results = self._argument(PTR, "result", noalias=True)
        offset = 0
        for part in form.pack(e, value):
            address = e.gep(I8, results, i64(offset), flags=INBOUNDS) if offset else results
            e.store(e.cast(ops.ZEXT, part, I8) if part.type is I1 else part, address, _SLOT)
            offset += -(-part.type.bits // 64) * _SLOT
        e.ret()
        return kind

    def stored_kinds(self, e: Emitter) -> list[list[ScalarKind]]:
        """For each array argument."""
        kinds: dict[Owner, list[ScalarKind]] = {owner: [] for owner in self.owners}
        for container, value in e.stored:
            if isinstance(container, Array) and container.memory.owner in kinds:
                for item in value.items if isinstance(value, Tuple) else [value]:
                    kind = item.element.kind if isinstance(item, ArrayLike) else getattr(item, "kind", None)
                    kinds[container.memory.owner] += [kind] if isinstance(kind, ScalarKind) else []
        return list(kinds.values())

    def give_nothing(self) -> Kind:
        """For a function that never returns."""
        self._argument(PTR, "result", noalias=True)
        return NONE

    def _value(self, e: Emitter, name: str, kind: Kind, path: Path) -> Value:
        if isinstance(kind, ScalarKind) and kind.is_complex:
            return element_of(kind).wrap(e, self._argument(type_of(kind), name))
        if isinstance(kind, ScalarKind):
            passed = Scalar(kind, self._argument(type_of(kind), name))
            return Scalar(INT, resized(e, passed, I64), kind.low, kind.high) if kind.cls is int else passed
        if isinstance(kind, ArrayKind):
            return self._array(e, name, kind)
        if isinstance(kind, TupleKind):
            items = enumerate(kind.items)
            return Tuple([self._value(e, f"{name}.{i}", item, (*path, ("item", i))) for i, item in items], kind.cls)
        if isinstance(kind, ListKind):
            from lanewise.frontend.lists import received

            self.lists.append(received(e, kind, path, self._argument(PTR, name)))
            return self.lists[-1]
        if isinstance(kind, RecordKind):
            return self.instances().receive(e, name, kind, path)
        if isinstance(kind, FixedKind):
            from lanewise.frontend import fixed

            return fixed.form_of(kind).unpack(e, iter([self._argument(integer(kind.bits), name)]))
        if isinstance(kind, MemberKind):
            from lanewise.frontend.members import Member

            return Member(kind.cls, Scalar(INT, self._argument(I64, name)))
        assert isinstance(kind, ConstantKind)
        return e.lift(kind.value, path)

    def _array(self, e: Emitter, name: str, kind: ArrayKind) -> Array:
        axes = range(kind.ndim)
        base = self._argument(PTR, name, noalias=not self.overlapping)
        extents = [extent(self._argument(I64, f"{name}.shape{axis}", limits=(0, EXTENT_LIMIT - 1))) for axis in axes]
        if kind.fields:
            extents[-1] = constant(kind.fields)
        if kind.layout == "strided":
            strides = [Scalar(INT, self._argument(I64, f"{name}.stride{axis}")) for axis in axes]
        else:
            strides = dense_strides(e, extents, kind.element.itemsize, kind.layout)
        self.owners.append(Owner(exclusive=not self.overlapping))
        disjoint = not self.overlapping or kind.layout != "strided"
        memory = Memory(base, extents, strides, kind.layout, self.owners[-1], truth_constant(kind.writable), disjoint)
        return Array(element_of(kind.element), memory)

    def _argument(
        self, type: Type, name: str, noalias: bool = False, limits: tuple[int, int] | None = None
    ) -> Argument:
        self.function.arguments.append(Argument(type, name, noalias, limits))
        return self.function.arguments[-1]
