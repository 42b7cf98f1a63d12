"""Gives a translated kernel the parameters that it has in C.

Each piece of memory stays a pointer argument of its own, so that the optimizer knows them apart. How C reaches it, as a
parameter, a member of a struct, a table or a local array, is recorded beside it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, count
from operator import mul
from typing import Any, Literal, NamedTuple

from lanewise.analysis.alias import address_of, underlying_objects
from lanewise.backends.c.expressions import BOOL, CType
from lanewise.backends.c.names import Names, external_name, status_name
from lanewise.backends.c.operations import called_names
from lanewise.backends.llvm.frame import WORD, words_for
from lanewise.backends.refusal import unsupported
from lanewise.firmware.data import Datum, NumberKind, Struct, data_in, number_for
from lanewise.firmware.example import Example, ndarray_of
from lanewise.frontend.paths import Path
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Location
from lanewise.ir.types import I1, I8, PTR, integer
from lanewise.ir.values import Argument, ConstInt, Value, zero
from lanewise.numeric.kinds import (
    EXTENT_LIMIT,
    INT,
    ArrayKind,
    FixedKind,
    Kind,
    MemberKind,
    RecordKind,
    ScalarKind,
    TupleKind,
)

# With a 32-bit `size_t`, arrays must be shorter than this, so that sums of indices fit in a register too.
SHORT_EXTENT_LIMIT = 1 << 28

Role = Literal["value", "pointer", "length", "state", "buffer", "capacity", "output"]


class Parameter(NamedTuple):
    role: Role
    name: str
    argument: Argument
    ctype: CType | None  # of a value, or of what a pointer points to; None for a struct
    note: str
    subject: Any  # its datum or struct; for a value, the example's and its Number; for a length, the example's


class Interface:
    def __init__(self, name: str, example: Example, size_bits: int) -> None:
        translation = example.translation
        self.name = name
        self.example = example
        self.function = translation.function
        self.size_type = CType("size_t", integer(size_bits), False)
        self.extent_limit = EXTENT_LIMIT if size_bits == 64 else SHORT_EXTENT_LIMIT
        exceptions = ["", *(instr.attr.exception for instr in self.function.instructions() if instr.op.checks)]
        self.names = Names([name, *called_names(self.function), *(status_name(name, each) for each in exceptions)])
        self.parameters: list[Parameter] = []
        self.data: list[Datum] = []
        self.tables: list[tuple[Datum, object]] = []
        self.locals: list[Datum] = []
        self.allocated_at: dict[Datum, Location | None] = {}
        self.first_values: dict[Value, Datum] = {}  # the scalars in memory, as they are at the call
        *inputs, self.result = self.function.arguments
        self._code = Builder(self.function.entry, self.function.entry.instructions[0])
        self._inputs, self._written, self._instances = iter(inputs), iter(translation.written), count()
        self._cells = {(cell.instance, cell.field): cell.address for cell in translation.cells}

        names = example.definition.function.__code__.co_varnames
        for index, (value, kind) in enumerate(zip(example.arguments, example.kinds, strict=True)):
            self._add(names[index], kind, value, (("item", index),))
        for capture in translation.captures:
            if isinstance(capture.kind, ArrayKind):
                self._add_table(
                    next(key for _, key in reversed(capture.path) if isinstance(key, str)), capture.kind, capture.value
                )
        for store in list(inputs[-1].users) if translation.cells else ():
            store.erase()  # of the flag that the cells are filled
        self.function.arguments = []
        self.list_arguments()

    def list_arguments(self) -> None:
        wanted = [*(each.argument for each in self.parameters), *(datum.root for datum in self.data)]
        self.function.arguments = [value for value in dict.fromkeys(wanted) if isinstance(value, Argument)]

    def pointer(self, name: str) -> Argument:
        return Argument(PTR, name, noalias=not self.example.overlaps)

    def add_pointer(self, role: Role, datum: Datum, note: str) -> None:
        assert isinstance(datum.root, Argument)
        datum.text = datum.name if datum.is_array else f"*{datum.name}"
        self.data.append(datum)
        self.parameters.append(Parameter(role, datum.name, datum.root, datum.number.ctype, note, datum))

    def add_size(self, role: Role, name: str, argument: Argument, subject: object) -> None:
        argument.range = (0, self.extent_limit - 1)
        self.parameters.append(Parameter(role, self.names.claim(name), argument, self.size_type, "", subject))

    def _add(self, name: str, kind: Kind, value: Any, path: Path) -> None:
        if isinstance(kind, TupleKind):
            for index, label in enumerate(item_names(name, kind)):
                self._add(label, kind.items[index], value[index], (*path, ("item", index)))
        elif isinstance(kind, RecordKind):
            name = self.names.claim(name)
            if members := self._fields(f"{name}->", kind, value, path):
                self.data += data_in(members)
                self.parameters.append(Parameter("state", name, self.pointer(name), None, "", Struct(name, members)))
        elif isinstance(kind, ArrayKind):
            self._add_array(self.names.claim(name), kind, value, path)
        elif isinstance(kind, ScalarKind | FixedKind):
            name, number = self.names.claim(name), number_for(kind)
            if number.parts > 1:
                self.add_pointer("pointer", self._scalar(name, kind, path), number.note)
            else:
                ctype, note = (BOOL, "") if kind.bits == 1 else (number.ctype, number.note)
                self.parameters.append(Parameter("value", name, next(self._inputs), ctype, note, (value, number)))

    def _add_array(self, name: str, kind: ArrayKind, value: object, path: Path) -> None:
        datum, extents = self._array(name, kind, value, path)
        assert datum.shape is not None
        position, axes = len(self.parameters), []
        for axis, (extent, label) in enumerate(zip(extents, _axis_names(kind.ndim), strict=True)):
            if kind.fields and axis == kind.ndim - 1:
                datum.extents[axis] = i64(kind.fields)
                axes.append(str(kind.fields))
            else:
                extent.name = f"len_{name}" if kind.ndim == 1 else f"{label}_of_{name}"
                self.add_size("length", f"{name}_{label}", extent, datum.shape[axis])
                axes.append(self.parameters[-1].name)
        self.add_pointer("pointer", datum, shape_note(datum, axes) + ("; written" if datum.is_written else ""))
        self.parameters.insert(position, self.parameters.pop())

    def _add_table(self, name: str, kind: ArrayKind, value: object) -> None:
        datum = self._fixed_array(self.names.claim(external_name(name, "table")), kind, value, ())
        for instr in self.function.instructions() if datum.is_written else ():
            if instr.op.writes and (address := address_of(instr)) and datum.root in underlying_objects(address):
                cause = f"`{name}` would be a constant table, but this line stores to it"
                raise unsupported(instr, cause, "pass it as an argument, or keep it in a dataclass that is one")
        datum.is_written = False
        self.data.append(datum)
        self.tables.append((datum, value))

    def _fields(self, prefix: str, kind: RecordKind, value: object, path: Path) -> list[Datum | Struct]:
        number, names, members = next(self._instances), Names(), []
        for field, item in zip(kind.names, kind.items, strict=True):
            found = self._members(prefix, names, field, item, getattr(value, field), (*path, ("field", field)))
            if cell := self._cells.get((number, field)):
                scatter(cell, [(8 * datum.number.size, datum.root) for datum in data_in(found)])
                for datum in data_in(found):
                    datum.is_written = True
            members += found
        return members

    def _members(
        self, prefix: str, names: Names, name: str, kind: Kind, value: Any, path: Path
    ) -> list[Datum | Struct]:
        if isinstance(kind, TupleKind):
            items = enumerate(zip(item_names(name, kind), kind.items, value, strict=True))
            return [
                each for index, item in items for each in self._members(prefix, names, *item, (*path, ("item", index)))
            ]
        name = names.claim(name)
        if isinstance(kind, RecordKind):
            members = self._fields(f"{prefix}{name}.", kind, value, path)
            return [Struct(name, members)] if members else []
        kind = INT if isinstance(kind, MemberKind) else kind
        if not isinstance(kind, ArrayKind | ScalarKind | FixedKind):
            return []
        datum = (
            self._fixed_array(name, kind, value, path)
            if isinstance(kind, ArrayKind)
            else self._scalar(name, kind, path)
        )
        datum.text = prefix + name
        return [datum]

    def _scalar(self, name: str, kind: NumberKind, path: Path) -> Datum:
        """One that is in memory."""
        argument, datum = next(self._inputs), Datum(name, number_for(kind), None, self.pointer(name), path)
        loaded = self._code.load(I8 if argument.type is I1 else argument.type, datum.root, 1)
        value = self._code.icmp("ne", loaded, zero(I8)) if argument.type is I1 else loaded
        value.name = name
        self.first_values[value] = datum
        argument.replace_uses(value)
        return datum

    def _array(self, name: str, kind: ArrayKind, value: object, path: Path) -> tuple[Datum, list[Argument]]:
        datum = Datum(name, number_for(kind.element), ndarray_of(value).shape, next(self._inputs), path)
        datum.order, datum.is_written = "F" if kind.layout == "F" else "C", next(self._written)
        extents = [next(self._inputs) for _ in range(kind.ndim)]
        datum.extents = [*extents]
        return datum, extents

    def _fixed_array(self, name: str, kind: ArrayKind, value: object, path: Path) -> Datum:
        """One that always has the example's shape."""
        datum, extents = self._array(name, kind, value, path)
        shape = datum.shape or ()
        datum.extents = [*map(i64, shape)]
        for extent, length in zip(extents, datum.extents, strict=True):
            extent.replace_uses(length)
        if kind.layout == "strided":
            for stride in reversed([*accumulate(shape[:0:-1], mul, initial=kind.element.itemsize)]):
                next(self._inputs).replace_uses(i64(stride))
        return datum


def item_names(name: str, kind: TupleKind) -> list[str]:
    return [f"{name}_{label}" for label in getattr(kind.cls, "_fields", range(len(kind.items)))]


def shape_note(datum: Datum, axes: Sequence[str]) -> str:
    order = "" if len(axes) < 2 else ", the first axis fastest" if datum.order == "F" else ", the last axis fastest"
    return f"{' by '.join(axes) or 1} of {datum.number.note or datum.number.ctype.name}{order}"


def _axis_names(count: int) -> Sequence[str]:
    return {1: ["length"], 2: ["rows", "columns"]}.get(count, [f"extent{axis}" for axis in range(count)])


def scatter(memory: Argument, parts: Iterable[tuple[int, Value]]) -> None:
    """Sends the accesses of a result's or a cell's slots elsewhere. Each part has its bits and its new address."""
    addresses, offset = {}, 0
    for bits, address in parts:
        addresses[offset] = address
        offset += WORD * words_for(bits)
    for user in list(memory.users):
        if user.op is ops.GEP:
            assert isinstance(user.operands[1], ConstInt)
            user.replace_with(addresses[user.operands[1].signed])
        else:
            user.replace_operand(memory, addresses[0])
