"""The part of an entry point that makes Python objects of a kernel's result."""

from __future__ import annotations

from lanewise.backends.llvm.frame import WORD, words_for
from lanewise.ir.instructions import Block
from lanewise.ir.types import DOUBLE, I8, I32, I64, PTR, VOID
from lanewise.ir.values import Value, const_int, null
from lanewise.numeric import kinds
from lanewise.numeric.kinds import ArrayKind, FixedKind, Kind, ListKind, OptionalKind, ScalarKind, TupleKind
from lanewise.runtime import cpython
from lanewise.runtime.calls import MAKE_ARRAY
from lanewise.runtime.objects import fixed_classes, format_of
from lanewise.runtime.unboxing import ArrayArgument, Objects, scalar_type
from lanewise.runtime.vectorcall import Vectorcall


def result_words(kind: Kind) -> int:
    if isinstance(kind, ScalarKind | FixedKind):
        return words_for(kind.bits)
    if isinstance(kind, ArrayKind):
        return 1 + 2 * kind.ndim
    if isinstance(kind, ListKind | kinds.MemberKind):
        return 1
    if isinstance(kind, TupleKind):
        return sum(map(result_words, kind.items))
    return 1 + result_words(kind.present) if isinstance(kind, OptionalKind) else 0


class Boxer:
    """Each object is stored in its container as soon as it exists, so at `failed` dropping the outermost frees all."""

    def __init__(
        self, code: Vectorcall, objects: Objects, frame: Value, arrays: list[ArrayArgument], failed: Block
    ) -> None:
        self.code = code
        self.objects = objects
        self.frame = frame
        self.arrays = arrays
        self.failed = failed

    def box(self, parts: Value, kind: Kind, destination: Value) -> None:
        """Stores at `destination` a new reference to the value whose parts are at `parts`."""
        code, objects = self.code, self.objects.take(kind)
        if isinstance(kind, ScalarKind):
            self._keep(self._number(parts, kind, objects[0]), destination)
        elif isinstance(kind, FixedKind):
            cls, spec, declared = objects
            raw = self._instance(fixed_classes()[0], cls, destination, "raw", spec=spec, declared=declared)
            self._keep(self._integer(parts, kind, format_of(kind).signed), raw)
        elif isinstance(kind, ArrayKind):
            self._array(parts, kind, objects, destination)
        elif isinstance(kind, TupleKind):
            self._tuple(parts, kind, objects, destination)
        elif isinstance(kind, ListKind):
            from lanewise.runtime.lists import box_list

            box_list(self, code.get(PTR, parts), kind, destination)
        elif isinstance(kind, kinds.MemberKind):
            self._keep(self._integer(parts, kinds.INT, True), destination)
            self._convert(destination, objects[0])
        elif isinstance(kind, OptionalKind):
            done = code.new_block()
            with code.when(code.test("ne", code.get(I8, parts), 0)):
                self.box(code.word(parts, 1), kind.present, destination)
                code.jump(done)
            self._share(objects[0], destination)
            code.continue_in(done)
        else:
            self._share(objects[0], destination)

    def _number(self, parts: Value, kind: ScalarKind, dtype: Value) -> Value:
        code = self.code
        if kind is kinds.BOOL:
            return code.invoke(PTR, "PyBool_FromLong", code.resize(code.get(I8, parts), I64, signed=False))
        if kind is kinds.FLOAT:
            return code.invoke(PTR, "PyFloat_FromDouble", code.get(DOUBLE, parts))
        if kind is kinds.COMPLEX:
            return code.invoke(PTR, "PyComplex_FromDoubles", code.get(DOUBLE, parts), code.get(DOUBLE, parts, WORD))
        if kind.is_python:
            return self._integer(parts, kind, kind.category == "i")
        return code.invoke(PTR, "PyArray_Scalar", parts, dtype, null())

    def _integer(self, parts: Value, kind: ScalarKind | FixedKind, signed: bool) -> Value:
        code = self.code
        if kind.bits > 64:
            flags = (const_int(I32, 1), const_int(I32, signed))
            return code.invoke(PTR, "_PyLong_FromByteArray", parts, kind.itemsize, *flags)
        number = code.resize(code.get(scalar_type(kind), parts), I64, signed)
        return code.invoke(PTR, "PyLong_FromLongLong" if signed else "PyLong_FromUnsignedLongLong", number)

    def _tuple(self, parts: Value, kind: TupleKind, objects: list[Value], destination: Value) -> None:
        code = self.code
        items = self._keep(code.invoke(PTR, "PyTuple_New", len(kind.items)), destination)
        for index, item in enumerate(kind.items):
            self.box(parts, item, code.at(items, cpython.ITEMS + WORD * index))
            parts = code.word(parts, result_words(item))
        if kind.cls is not tuple:
            cls, new = objects
            self._convert(destination, new, cls)

    def _convert(self, destination: Value, function: Value, *leading: Value) -> None:
        """Replaces the object at `destination` with `function(*leading, object)`."""
        code = self.code
        old = code.get(PTR, destination)
        made = code.invoke(PTR, "PyObject_Vectorcall", function, code.spill([*leading, old]), len(leading) + 1, null())
        code.invoke(VOID, "Py_DecRef", old)
        self._keep(made, destination)

    def _array(self, parts: Value, kind: ArrayKind, objects: list[Value], destination: Value) -> None:
        code = self.code
        if not isinstance(kind.element, FixedKind):
            self._keep(self._ndarray(parts, kind, objects[0]), destination)
            return
        cls, spec, declared = objects[3:]
        slot = self._instance(fixed_classes()[1], cls, destination, "storage", spec=spec, declared=declared)
        storage = self._keep(self._ndarray(parts, kind, objects[0]), slot)
        for argument in self.arrays:
            if argument.kind.element == kind.element:
                with code.when(code.test("eq", storage, argument.ndarray)):
                    code.invoke(VOID, "Py_DecRef", code.get(PTR, destination))
                    self._share(argument.given, destination)

    def _ndarray(self, parts: Value, kind: ArrayKind, dtype: Value) -> Value:
        code = self.code
        arrays = code.spill([argument.ndarray for argument in self.arrays])
        return code.invoke(PTR, MAKE_ARRAY, self.frame, dtype, kind.ndim, parts, arrays, len(self.arrays))

    def _instance(self, owner: type, cls: Value, destination: Value, remaining: str, **slots: Value) -> Value:
        """Makes an instance without its `__init__`, and gives the address of the slot that is still to be filled."""
        code = self.code
        instance = self._keep(code.invoke(PTR, "PyType_GenericAlloc", cls, 0), destination)
        for name, value in slots.items():
            self._share(value, code.at(instance, cpython.slot_offset(owner, name)))
        return code.at(instance, cpython.slot_offset(owner, remaining))

    def _keep(self, made: Value, destination: Value) -> Value:
        self.code.put(made, destination)
        self.code.require(self.code.test("ne", made, 0), self.failed)
        return made

    def _share(self, existing: Value, destination: Value) -> None:
        self.code.invoke(VOID, "Py_IncRef", existing)
        self.code.put(existing, destination)
