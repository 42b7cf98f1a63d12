"""The part of an entry point that reads the fields of dataclass instances, and assigns those that the kernel has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.frontend.translation import Cell
from lanewise.ir import ops
from lanewise.ir.types import I8, I32, I64, PTR, VOID
from lanewise.ir.values import Value, null
from lanewise.numeric.kinds import ArrayKind, ConstantKind, ListKind, RecordKind, TupleKind
from lanewise.runtime.boxing import Boxer, result_words
from lanewise.runtime.unboxing import ArrayArgument, Objects, Unboxer
from lanewise.runtime.vectorcall import Vectorcall


class Instance(NamedTuple):
    kind: RecordKind
    value: Value
    names: dict[str, Value]  # each field's, as a Python string


def unbox_fields(unboxer: Unboxer, value: Value, kind: RecordKind, names: Sequence[Value]) -> None:
    code, number = unboxer.code, len(unboxer.instances)
    unboxer.instances.append(Instance(kind, value, dict(zip(kind.names, names, strict=True))))
    if kind.dict_size is not None:
        attributes = code.invoke(PTR, "PyObject_GenericGetDict", value, null())
        with code.when(code.test("eq", attributes, 0), rarely=True):
            code.ret(null())
        size = code.invoke(I64, "PyDict_Size", attributes)
        code.invoke(VOID, "Py_DecRef", attributes)
        code.require(code.test("eq", size, kind.dict_size), unboxer.miss)
    for label, name, item in zip(kind.names, names, kind.items, strict=True):
        if isinstance(item, ConstantKind | ListKind) and (number, label) in unboxer.unused_fields:
            unboxer.objects.skip([item])  # or else each channel's name would cost a compile, and a log a copy
            continue
        content = code.invoke(PTR, "PyObject_GenericGetAttr", value, name)
        with code.when(code.test("eq", content, 0), rarely=True):
            code.invoke(VOID, "PyErr_Clear")
            code.jump(unboxer.miss)
        # The instance's own reference keeps it, unless a descriptor has since been put in the field's place.
        is_kept = code.test("ne", code.get(I64, content), 1)
        code.invoke(VOID, "Py_DecRef", content)
        code.require(is_kept, unboxer.miss)
        if isinstance(item, ArrayKind | ListKind | TupleKind | RecordKind):
            unboxer.borrowed.append(content)
        unboxer.unbox(content, item)


class Cells:
    """The memory for the fields that a kernel assigns."""

    def __init__(self, code: Vectorcall, cells: Sequence[Cell], instances: Sequence[Instance]) -> None:
        self.code = code
        self.cells = cells
        self.instances = instances
        self.addresses: list[Value] = []

    def apart(self) -> list[Value]:
        """Conditions which together say that no instance with a cell was passed twice."""
        assigned = {self.instances[cell.instance].kind for cell in self.cells}
        code, kinds = self.code, Counter(each.kind for each in self.instances)
        suspects = {kind for kind in assigned if kinds[kind] > 1}
        values = [each.value for each in self.instances if each.kind in suspects]
        # Taking a reference for each use shows an instance that comes twice, without comparing every pair.
        before = [code.get(I64, value) for value in values]
        for value in values:
            code.invoke(VOID, "Py_IncRef", value)
        gained = [code.op(ops.SUB, code.get(I64, value), count) for value, count in zip(values, before, strict=True)]
        for value in values:
            code.invoke(VOID, "Py_DecRef", value)
        return [code.test("eq", each, 1) for each in gained]

    def arguments(self, overlapping: bool) -> list[Value]:
        """Each cell, which is an earlier one if that is of the same field, and then the flag that they are filled."""
        code = self.code
        for cell in self.cells:
            address = code.stack(result_words(cell.kind) + isinstance(cell.kind, ArrayKind))
            instance = self.instances[cell.instance]
            for earlier, its_address in zip(self.cells if overlapping else (), self.addresses, strict=False):
                other = self.instances[earlier.instance]
                if earlier.field == cell.field and other.kind == instance.kind:
                    address = code.select(code.test("eq", other.value, instance.value), its_address, address)
            self.addresses.append(address)
        self.filled = code.spill([0])
        return [*self.addresses, self.filled]

    def assign_fields(self, objects: Objects, frame: Value, arrays: list[ArrayArgument]) -> Value:
        """Gives whether it has succeeded. An exception from a signal handler, which is set already, waits."""
        code = self.code
        pending, boxed, succeeded = code.stack(3), code.spill([null()]), code.spill([0])
        slots = [code.word(pending, index) for index in range(3)]
        code.invoke(VOID, "PyErr_Fetch", *slots)
        failed, done = code.new_block("failed"), code.new_block("assigned")
        with code.when(code.test("ne", code.get(I8, self.filled), 0)):
            for cell, address in zip(self.cells, self.addresses, strict=True):
                Boxer(code, objects, frame, arrays, failed).box(address, cell.kind, boxed)
                instance = self.instances[cell.instance]
                status = code.invoke(
                    I32, "PyObject_SetAttr", instance.value, instance.names[cell.field], code.get(PTR, boxed)
                )
                code.require(code.test("eq", status, 0), failed)
                code.invoke(VOID, "Py_DecRef", code.get(PTR, boxed))
        code.invoke(VOID, "PyErr_Restore", *(code.get(PTR, slot) for slot in slots))
        code.put(1, succeeded)
        code.continue_in(done)
        with code.inside(failed):
            for slot in (boxed, *slots):
                code.invoke(VOID, "Py_DecRef", code.get(PTR, slot))
            code.jump(done)
        return code.test("ne", code.get(I64, succeeded), 0)
