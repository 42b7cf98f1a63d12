"""The part of an entry point that tests the kinds of Python objects, and reads them as the kernel's IR arguments."""

from __future__ import annotations

import sys
from collections.abc import Container, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from lanewise.backends.llvm.frame import WORD, words_for
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Block
from lanewise.ir.types import DOUBLE, FLOAT, I8, I32, I64, PTR, VOID, Type, integer
from lanewise.ir.values import Value, const_int, null
from lanewise.numeric import kinds
from lanewise.numeric.kinds import ArrayKind, FixedKind, Kind, ListKind, RecordKind, ScalarKind, TupleKind
from lanewise.runtime import cpython
from lanewise.runtime.calls import EntryState
from lanewise.runtime.objects import dtype_of, fixed_classes, format_of, objects_for, own_objects, spellings
from lanewise.runtime.vectorcall import Vectorcall

if TYPE_CHECKING:
    from lanewise.runtime.lists import ListArgument
    from lanewise.runtime.records import Instance

_FOREIGN_ORDER = ord(">" if sys.byteorder == "little" else "<")
_ORDERS = {"C": cpython.C_CONTIGUOUS, "F": cpython.F_CONTIGUOUS, "strided": 0}


class ArrayArgument(NamedTuple):
    kind: ArrayKind
    given: Value  # the ndarray, or the fixed-point array that holds it
    ndarray: Value
    data: Value
    extents: list[Value]
    strides: list[Value]  # empty unless the layout is "strided"


class Objects:
    """Hands out the state's table of objects, kind by kind."""

    def __init__(self, code: Vectorcall) -> None:
        self.code = code
        self.offsets = count(0, WORD)

    def take(self, kind: Kind) -> list[Value]:
        table = self.code.state_pointer(EntryState.OBJECTS)  # read anew, since another thread may have replaced it
        return [self.code.get(PTR, table, next(self.offsets)) for _ in own_objects(kind)]

    def skip(self, kinds: Sequence[Kind]) -> None:
        for _ in objects_for(kinds):
            next(self.offsets)


def scalar_type(kind: ScalarKind | FixedKind) -> Type:
    if isinstance(kind, ScalarKind) and kind.is_float:
        return FLOAT if kind.bits == 32 else DOUBLE
    return integer(kind.bits)


class Unboxer:
    """Goes to `miss` for an object of any other kind."""

    def __init__(
        self, code: Vectorcall, objects: Objects, miss: Block, unused_fields: Container[tuple[int, str]] = ()
    ) -> None:
        self.code = code
        self.objects = objects
        self.unused_fields = unused_fields
        self.miss = miss
        self.parts: list[Value] = []
        self.arrays: list[ArrayArgument] = []
        self.lists: list[ListArgument] = []
        self.instances: list[Instance] = []
        self.borrowed: list[Value] = []  # from fields and lists, which may be rebound while the kernel runs

    def unbox(self, value: Value, kind: Kind) -> None:
        code, objects = self.code, self.objects.take(kind)
        if isinstance(kind, ScalarKind):
            self._require_class(value, objects if kind.is_python else objects[1:])
            self.parts.append(self._number(value, kind))
        elif isinstance(kind, FixedKind):
            self.parts.append(self._fixed(value, kind, *objects))
        elif isinstance(kind, ArrayKind):
            self._array(value, kind, objects)
        elif isinstance(kind, TupleKind):
            self._require_class(value, objects[:1])
            self._require_equal(code.get(I64, value, cpython.SIZE), len(kind.items))
            first = code.get(PTR, value, cpython.LIST_ITEMS) if kind.cls is list else code.at(value, cpython.ITEMS)
            items = [code.get(PTR, first, WORD * index) for index in range(len(kind.items))]
            self.borrowed += items if kind.cls is list else ()
            for pair in zip(items, kind.items, strict=True):
                self.unbox(*pair)
        elif isinstance(kind, RecordKind):
            from lanewise.runtime.records import unbox_fields

            self._require_class(value, objects[:1])
            unbox_fields(self, value, kind, objects[1:])
        elif isinstance(kind, ListKind):
            from lanewise.runtime.lists import ListArgument

            self.objects.skip([kind.item] if kind.item else [])
            self.lists.append(ListArgument(code, value, kind, self.miss, self.lists))
            self.parts.append(self.lists[-1].passed)
        else:
            self._require_equal(value, objects[0])

    def _number(self, value: Value, kind: ScalarKind) -> Value:
        code = self.code
        if kind is kinds.BOOL:
            return code.test("eq", value, code.symbol("_Py_TrueStruct"))
        if kind is kinds.BOOL_:
            return code.test("ne", code.get(I8, value, cpython.SCALAR_VALUE), 0)
        if kind is kinds.UNSIGNED_INT:
            return self._unsigned_int(value)
        if kind.cls is int:
            return self._signed_int(value, kind)
        return code.get(scalar_type(kind), value, cpython.SCALAR_VALUE)

    def _signed_int(self, value: Value, kind: ScalarKind) -> Value:
        code = self.code
        overflow = code.stack(1)
        number = code.invoke(I64, "PyLong_AsLongLongAndOverflow", value, overflow)
        self._require_equal(code.get(I32, overflow), 0)
        # Each range of ints has a specialization of its own, so that speed doesn't depend on what was called before.
        small = code.resize(number, I32, signed=True)
        is_right_size = code.test("ne" if kind is kinds.INT else "eq", code.resize(small, I64, signed=True), number)
        code.require(is_right_size, self.miss)
        return number if kind is kinds.INT else small

    def _unsigned_int(self, value: Value) -> Value:
        code = self.code
        number = code.invoke(I64, "PyLong_AsUnsignedLongLong", value)
        with code.when(code.test("ne", code.invoke(PTR, "PyErr_Occurred"), 0), rarely=True):
            code.invoke(VOID, "PyErr_Clear")
            code.jump(self.miss)
        code.require(code.test("slt", number, 0), self.miss)
        return number

    def _fixed(self, value: Value, kind: FixedKind, cls: Value, spec: Value, declared: Value) -> Value:
        code, owner = self.code, fixed_classes()[0]
        self._require_class(value, [cls])
        self._require_equal(self._slot(value, owner, "spec"), spec)
        self._require_equal(self._slot(value, owner, "declared"), declared)
        raw = self._slot(value, owner, "raw")
        self._require_class(raw, [code.symbol("PyLong_Type")])
        if kind.bits <= 64:
            return code.resize(code.invoke(I64, "PyLong_AsUnsignedLongLongMask", raw), scalar_type(kind), signed=False)
        memory, yes = code.stack(words_for(kind.bits)), const_int(I32, 1)
        signed = const_int(I32, format_of(kind).signed)
        status = code.invoke(I32, "_PyLong_AsByteArray", raw, memory, kind.itemsize, yes, signed, yes)
        with code.when(code.test("ne", status, 0), rarely=True):
            code.ret(null())  # it has raised OverflowError
        return code.get(scalar_type(kind), memory)

    def _array(self, given: Value, kind: ArrayKind, objects: list[Value]) -> None:
        code, ndarray = self.code, given
        if isinstance(kind.element, FixedKind):
            owner, (cls, spec, declared) = fixed_classes()[1], objects[3:]
            self._require_class(given, [cls])
            self._require_equal(self._slot(given, owner, "spec"), spec)
            self._require_equal(self._slot(given, owner, "declared"), declared)
            ndarray = self._slot(given, owner, "storage")
        self._require_class(ndarray, objects[1:3])
        self._require_equal(code.get(I32, ndarray, cpython.ARRAY_RANK), kind.ndim)
        self._require_dtype(code.get(PTR, ndarray, cpython.ARRAY_DTYPE), kind)
        tested = cpython.WRITABLE | cpython.C_CONTIGUOUS | (0 if kind.layout == "C" else cpython.F_CONTIGUOUS)
        flags = code.op(ops.AND, code.get(I32, ndarray, cpython.ARRAY_FLAGS), tested)
        self._require_equal(flags, _ORDERS[kind.layout] | (cpython.WRITABLE if kind.writable else 0))

        def per_axis(field: int) -> list[Value]:
            table = code.get(PTR, ndarray, field)
            return [code.get(I64, table, WORD * axis) for axis in range(kind.ndim)]

        data, extents = code.get(PTR, ndarray, cpython.ARRAY_DATA), per_axis(cpython.ARRAY_SHAPE)
        strides = per_axis(cpython.ARRAY_STRIDES) if kind.layout == "strided" else []
        if strides or kind.ndim > 1:  # a broadcast or empty array can be longer than memory is large
            code.require(code.test("ult", code.fold(ops.OR, extents), kinds.EXTENT_LIMIT), self.miss)
        if kind.layout == "C" and kind.ndim > 1:
            self._require_fields(extents, kind.fields)
        self.parts += (data, *extents, *strides)
        self.arrays.append(ArrayArgument(kind, given, ndarray, data, extents, strides))

    def _require_fields(self, extents: list[Value], fields: int) -> None:
        """A large array with a short last axis has a specialization for that axis's extent."""
        code, counts = self.code, kinds.FIELD_COUNTS
        is_short = code.test("ule", code.op(ops.SUB, extents[-1], min(counts)), max(counts) - min(counts))
        is_large = code.test("uge", code.fold(ops.MUL, extents), kinds.FIELDS_MIN_SIZE)
        self._require_equal(code.select(code.op(ops.AND, is_short, is_large), extents[-1], i64(0)), fields)

    def _require_dtype(self, dtype: Value, kind: ArrayKind) -> None:
        """By its fields, since an unpickled array's dtype is a copy."""
        code, wanted = self.code, dtype_of(kind)
        number = code.get(I32, dtype, cpython.DTYPE_NUMBER)
        code.require(code.fold(ops.OR, [code.test("eq", number, each.num) for each in spellings(wanted)]), self.miss)
        if wanted.kind == "V":
            self._require_equal(code.get(I64, dtype, cpython.DTYPE_ITEM_SIZE), wanted.itemsize)
        code.require(code.test("ne", code.get(I8, dtype, cpython.DTYPE_BYTE_ORDER), _FOREIGN_ORDER), self.miss)

    def _slot(self, value: Value, owner: type, name: str) -> Value:
        content = self.code.get(PTR, value, cpython.slot_offset(owner, name))
        self.code.require(self.code.test("ne", content, 0), self.miss)
        return content

    def _require_class(self, value: Value, classes: Sequence[Value]) -> None:
        code = self.code
        actual = code.get(PTR, value, cpython.TYPE)
        code.require(code.fold(ops.OR, [code.test("eq", actual, cls) for cls in classes]), self.miss)

    def _require_equal(self, value: Value, expected: Value | int) -> None:
        self.code.require(self.code.test("eq", value, expected), self.miss)
