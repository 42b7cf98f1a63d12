"""The part of an entry point that copies lists into the kernel's memory, and back."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backends.llvm.frame import ALLOCATE, WORD, words_for
from lanewise.frontend import list_layout as layout
from lanewise.ir import ops
from lanewise.ir.instructions import Block
from lanewise.ir.types import I1, I8, I32, I64, PTR, VOID
from lanewise.ir.values import Value, const_int, null
from lanewise.numeric import kinds
from lanewise.numeric.kinds import Kind, ListKind, ScalarKind, TupleKind
from lanewise.runtime import cpython
from lanewise.runtime.boxing import Boxer, result_words
from lanewise.runtime.objects import spellings
from lanewise.runtime.unboxing import Objects, Unboxer
from lanewise.runtime.vectorcall import Vectorcall

_CLASS_SYMBOLS = {bool: "PyBool_Type", int: "PyLong_Type", float: "PyFloat_Type", complex: "PyComplex_Type"}


class _BuiltinObjects(Objects):
    """Finds classes and dtypes without the table, which can't foresee what a kernel appends to an empty list."""

    def take(self, kind: Kind) -> list[Value]:
        if isinstance(kind, TupleKind):
            return [self.code.symbol("PyTuple_Type")]
        assert isinstance(kind, ScalarKind)
        if kind.is_python:
            return [self.code.symbol(_CLASS_SYMBOLS[kind.cls])]
        classes = [self.code.get(PTR, self._dtype(each.num), cpython.DTYPE_CLASS) for each in spellings(kind.dtype)]
        return [self._dtype(kind.dtype.num), *classes]

    def _dtype(self, number: int) -> Value:
        dtype = self.code.invoke(PTR, "PyArray_DescrFromType", const_int(I32, number))
        self.code.invoke(VOID, "Py_DecRef", dtype)  # NumPy keeps it for good
        return dtype


class _ItemUnboxer(Unboxer):
    def _signed_int(self, value: Value, kind: ScalarKind) -> Value:
        """In a list, small ints and large ones are of one kind."""
        overflow = self.code.stack(1)
        number = self.code.invoke(I64, "PyLong_AsLongLongAndOverflow", value, overflow)
        self.code.require(self.code.test("eq", self.code.get(I32, overflow), 0), self.miss)
        return number


class ListArgument:
    """A list that is passed in. Making one emits the test of its kind."""

    def __init__(self, code: Vectorcall, given: Value, kind: ListKind, miss: Block, earlier: Sequence[ListArgument]):
        self.code, self.given, self.kind, self.miss = code, given, kind, miss
        code.require(code.test("eq", code.get(PTR, given, cpython.TYPE), code.symbol("PyList_Type")), miss)
        self.length = code.get(I64, given, cpython.SIZE)
        code.require(code.test("ne" if kind.item else "eq", self.length, 0), miss)
        if kind.item:
            with code.counting(self.length) as position:
                self._parts(position, kind.item)
        self.header = code.stack(layout.HEADER_SIZE // WORD)
        self.twins = [other for other in earlier if other.kind == kind]  # which may be the same object
        self.passed = self.header
        for other in reversed(self.twins):
            self.passed = code.select(code.test("eq", given, other.given), other.header, self.passed)

    def copy_in(self, frame: Value, failed: Block) -> None:
        code, item = self.code, self.kind.item
        words = result_words(item) if item else 0
        capacity = code.op(ops.MUL, self.length, words)
        block = code.invoke(
            PTR, ALLOCATE, frame, code.op(ops.ADD, code.op(ops.MUL, capacity, WORD), layout.FIRST_ITEM), 0
        )
        with code.when(code.test("eq", block, 0), rarely=True):
            code.invoke(PTR, "PyErr_NoMemory")
            code.jump(failed)
        items = code.at(block, layout.FIRST_ITEM)
        code.put(self.header, block)
        code.put(items, self.header, layout.ITEMS)
        code.put(self.length, self.header, layout.LENGTH)
        code.put(capacity, self.header, layout.CAPACITY)
        code.put(self.given, self.header, layout.OBJECT)
        code.put(0, self.header, layout.CHANGED)
        if item is None:
            return
        with code.counting(self.length) as position:
            address = code.word(items, code.op(ops.MUL, position, words))
            for part in self._parts(position, item):
                code.put(code.resize(part, I8, signed=False) if part.type is I1 else part, address)
                address = code.word(address, words_for(part.type.bits))

    def copy_back(self, final: ListKind, frame: Value, failed: Block) -> None:
        code = self.code
        with code.when(code.test("ne", code.get(I64, self.header, layout.CHANGED), 0)):
            made, broken = code.spill([null()]), code.new_block("broken")
            with code.inside(broken):
                code.invoke(VOID, "Py_DecRef", code.get(PTR, made))
                code.jump(failed)
            _box_items(Boxer(code, _BuiltinObjects(code), frame, [], broken), self.header, final, made)
            status = code.invoke(I32, "PyList_SetSlice", self.given, 0, kinds.INT.high, code.get(PTR, made))
            code.require(code.test("eq", status, 0), broken)
            code.invoke(VOID, "Py_DecRef", code.get(PTR, made))

    def _parts(self, position: Value, item: Kind) -> list[Value]:
        code = self.code
        unboxer = _ItemUnboxer(code, _BuiltinObjects(code), self.miss)
        unboxer.unbox(code.get(PTR, code.word(code.get(PTR, self.given, cpython.LIST_ITEMS), position)), item)
        return unboxer.parts


def copy_in(lists: Sequence[ListArgument], finals: Sequence[ListKind], frame: Value, failed: Block) -> None:
    """`finals` are the lists' kinds inside the kernel, which for an empty one depend on what is stored to it."""
    final_of = dict(zip(lists, finals, strict=True))
    for each in lists:
        code = each.code
        for twin in (twin for twin in each.twins if final_of[twin] != final_of[each]):
            with code.when(code.test("eq", each.given, twin.given), rarely=True):
                message = code.text("one empty list is passed twice, to a kernel that uses the two for different types")
                code.invoke(VOID, "PyErr_SetString", code.get(PTR, code.symbol("PyExc_ValueError")), message)
                code.jump(failed)
        each.copy_in(frame, failed)


def box_list(boxer: Boxer, header: Value, kind: ListKind, destination: Value) -> None:
    """A list that was passed in, or has been returned already, is that same object."""
    code = boxer.code
    known, done = code.get(PTR, header, layout.OBJECT), code.new_block()
    with code.when(code.test("ne", known, 0)):
        code.invoke(VOID, "Py_IncRef", known)
        code.put(known, destination)
        code.jump(done)
    code.put(_box_items(boxer, header, kind, destination), header, layout.OBJECT)
    code.continue_in(done)


def _box_items(boxer: Boxer, header: Value, kind: ListKind, destination: Value) -> Value:
    code = boxer.code
    length, items = code.get(I64, header, layout.LENGTH), code.get(PTR, header, layout.ITEMS)
    made = code.invoke(PTR, "PyList_New", length)
    code.put(made, destination)
    code.require(code.test("ne", made, 0), boxer.failed)
    if kind.item is not None:
        slots = code.get(PTR, made, cpython.LIST_ITEMS)
        with code.counting(length) as position:
            parts = code.word(items, code.op(ops.MUL, position, result_words(kind.item)))
            boxer.box(parts, kind.item, code.word(slots, position))
    return made
