"""Kinds: what the compiler knows about an argument or a result, and so what a specialization is keyed on."""

from __future__ import annotations

import types
from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Literal, TypeGuard

import numpy as np

from lanewise.errors import CompileError

Layout = Literal["C", "F", "strided"]

# No array in a kernel has this many elements along an axis, so index arithmetic has room not to overflow.
EXTENT_LIMIT = 1 << 48
# A last axis this short is compiled in, for arrays large enough to be worth a specialization of their own.
FIELD_COUNTS = range(2, 5)
FIELDS_MIN_SIZE = 256


class Kind:
    """Kinds compare and hash by their fields, and print as a user would name them."""

    __slots__: tuple[str, ...] = ()

    def _fields(self) -> tuple[Hashable, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and other._fields() == self._fields())

    def __hash__(self) -> int:
        return hash(self._fields())


class ScalarKind(Kind):
    """A Python or NumPy number. There is one object for each, so `is` compares them."""

    __slots__ = ("bits", "category", "cls", "high", "is_complex", "is_python", "itemsize", "low", "name")

    def __init__(self, name: str, cls: type, category: Literal["b", "i", "u", "f", "c"], bits: int) -> None:
        self.name = name
        self.cls = cls
        self.category = category
        self.bits = bits
        self.itemsize = max(bits // 8, 1)
        self.is_python = not issubclass(cls, np.generic)
        self.is_complex = category == "c"  # its bits are those of two floats, the real part first
        # The range of a bool or an integer.
        self.low = -(1 << (bits - 1)) if category == "i" else 0
        self.high = self.low + (1 << bits) - 1

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(self.cls)

    @property
    def is_integer(self) -> bool:
        return self.category in "iu"

    @property
    def is_float(self) -> bool:
        return self.category == "f"

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


BOOL = ScalarKind("bool", bool, "b", 1)
INT = ScalarKind("int", int, "i", 64)
FLOAT = ScalarKind("float", float, "f", 64)
# Two more ways to pass a Python int in or out. Knowing that an argument fits in 32 bits settles most overflow checks.
SMALL_INT = ScalarKind("small int", int, "i", 32)
UNSIGNED_INT = ScalarKind("unsigned int", int, "u", 64)

BOOL_ = ScalarKind("np.bool", np.bool_, "b", 1)
INT8 = ScalarKind("int8", np.int8, "i", 8)
INT16 = ScalarKind("int16", np.int16, "i", 16)
INT32 = ScalarKind("int32", np.int32, "i", 32)
INT64 = ScalarKind("int64", np.int64, "i", 64)
UINT8 = ScalarKind("uint8", np.uint8, "u", 8)
UINT16 = ScalarKind("uint16", np.uint16, "u", 16)
UINT32 = ScalarKind("uint32", np.uint32, "u", 32)
UINT64 = ScalarKind("uint64", np.uint64, "u", 64)
FLOAT32 = ScalarKind("float32", np.float32, "f", 32)
FLOAT64 = ScalarKind("float64", np.float64, "f", 64)

COMPLEX = ScalarKind("complex", complex, "c", 128)
COMPLEX64 = ScalarKind("complex64", np.complex64, "c", 64)
COMPLEX128 = ScalarKind("complex128", np.complex128, "c", 128)

NUMPY_KINDS = (BOOL_, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT32, FLOAT64)
_DTYPE_KINDS = (*NUMPY_KINDS, COMPLEX64, COMPLEX128)
_BY_LAYOUT: dict[tuple[str, int], ScalarKind] = {(kind.category, kind.itemsize): kind for kind in _DTYPE_KINDS}
_BY_CLASS = {kind.cls: kind for kind in (BOOL, INT, FLOAT, COMPLEX, *_DTYPE_KINDS)}


class FixedKind(Kind):
    """A fixed-point number, held as one integer of `bits` bits."""

    __slots__ = ("bits", "declared", "format", "itemsize")

    def __init__(self, format: Hashable, bits: int, declared: bool = True) -> None:
        self.format = format
        self.bits = bits
        self.itemsize = bits // 8
        self.declared = declared

    def __repr__(self) -> str:
        return repr(self.format) if self.declared else f"exact {self.format!r}"


class ArrayKind(Kind):
    """An ndarray or a fixed-point array. An array that is contiguous in both orders counts as "C"."""

    __slots__ = ("element", "fields", "layout", "ndim", "writable")

    def __init__(
        self, element: ScalarKind | FixedKind, ndim: int, layout: Layout, writable: bool = True, fields: int = 0
    ) -> None:
        self.element = element
        self.ndim = ndim
        self.layout = layout
        self.writable = writable
        self.fields = fields  # the extent of a short last axis, such as an image's channels; else 0

    def __repr__(self) -> str:
        axes = [":"] * self.ndim
        if axes and self.layout != "strided":
            axes[-1 if self.layout == "C" else 0] = f":{self.fields or ''}:1"
        notes = "" if self.writable else "read-only "
        return f"{notes}{self.element!r}[{', '.join(axes)}]"


class TupleKind(Kind):
    """A tuple, a named tuple of class `cls`, or a `list` of dataclass instances, which a kernel only reads."""

    __slots__ = ("cls", "items")

    def __init__(self, items: tuple[Kind, ...], cls: type = tuple) -> None:
        self.items = items
        self.cls = cls

    def __repr__(self) -> str:
        return f"{self.cls.__name__}({', '.join(map(repr, self.items))})"


class RecordKind(Kind):
    """A dataclass instance: the attributes that a kernel can use, with their kinds, and the names of the others."""

    __slots__ = ("cls", "dict_size", "items", "names", "others")

    def __init__(
        self, cls: type, names: tuple[str, ...], items: tuple[Kind, ...], others: tuple[str, ...], dict_size: int | None
    ) -> None:
        self.cls = cls
        self.names = names
        self.items = items
        self.others = others
        self.dict_size = dict_size  # shows that no new attribute hides a member of the class; None with slots

    def __repr__(self) -> str:
        fields = (f"{name}: {item!r}" for name, item in zip(self.names, self.items, strict=True))
        return f"{self.cls.__name__}({', '.join(fields)})"


class ListKind(Kind):
    """A list of numbers, or of tuples of numbers, of one kind. `item` is None for one that is sure to be empty."""

    __slots__ = ("item",)

    def __init__(self, item: Kind | None) -> None:
        self.item = item

    def __repr__(self) -> str:
        return "an empty list" if self.item is None else f"list[{self.item!r}]"


class OptionalKind(Kind):
    """A result that is None on some paths."""

    __slots__ = ("present",)

    def __init__(self, present: Kind) -> None:
        self.present = present

    def __repr__(self) -> str:
        return f"{self.present!r} or None"


class MemberKind(Kind):
    """Any member of an IntEnum, in a field that a kernel assigns. It is held as an int."""

    __slots__ = ("cls",)

    def __init__(self, cls: type) -> None:
        self.cls = cls


class ConstantKind(Kind):
    """A value that is part of the specialization: None, a string, a dtype, a format, a function."""

    __slots__ = ("value",)

    def __init__(self, value: Hashable) -> None:
        self.value = value

    def _fields(self) -> tuple[Hashable, ...]:
        # The type comes first, since a dtype equals its name and float64's equals None.
        return (type(self.value), self.value)

    def __repr__(self) -> str:
        return repr(self.value)


NONE = ConstantKind(None)

_CONSTANT_CLASSES: tuple[type, ...] = (
    types.NoneType,
    str,
    type,
    np.dtype,
    np.ufunc,
    types.FunctionType,
    types.BuiltinFunctionType,
)
_CONSTANT_CLASSES += (type(np.sum), Enum)


def dtype_kind(dtype: np.dtype[np.generic]) -> ScalarKind | None:
    """The kind of a dtype's scalars, or None if kernels don't support it."""
    return _BY_LAYOUT.get((dtype.kind, dtype.itemsize)) if dtype.isnative else None


def number_kind(value: object) -> ScalarKind | None:
    """The kind of a Python or NumPy number, with INT for an int of any size; None for anything else."""
    kind = _BY_CLASS.get(type(value))
    if kind is None and isinstance(value, np.integer):
        return dtype_kind(value.dtype)  # np.longlong is a class of its own
    return kind


def array_kind(array: np.ndarray[tuple[int, ...], np.dtype[np.generic]], element: ScalarKind | FixedKind) -> ArrayKind:
    if max(array.shape, default=0) >= EXTENT_LIMIT:
        raise CompileError(f"a kernel can't take an array of shape {array.shape}: an axis must be shorter than 2**48")
    flags = array.flags
    layout: Layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "strided"
    has_fields = layout == "C" and array.ndim >= 2 and array.shape[-1] in FIELD_COUNTS and array.size >= FIELDS_MIN_SIZE
    return ArrayKind(element, array.ndim, layout, flags.writeable, array.shape[-1] if has_fields else 0)


def has_fixed_items(value: object) -> TypeGuard[Sequence[object]]:
    """Whether its kind is a TupleKind."""
    if type(value) is list:
        return bool(value) and all(map(is_record, value))
    return type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields"))


def is_record(value: object) -> bool:
    return hasattr(type(value), "__dataclass_fields__")


def kind_of(value: object) -> Kind:
    """The kind of an argument. Our own classes give theirs through a `__lanewise_kind__` method."""
    if type(value) is int:
        for width in (SMALL_INT, INT, UNSIGNED_INT):
            if width.low <= value <= width.high:
                return width
        raise OverflowError(f"a kernel holds a Python int in 64 bits, and this one needs {value.bit_length() + 1}")
    if (number := number_kind(value)) is not None:
        return number
    if isinstance(value, np.ndarray):
        return _ndarray_kind(value)
    if has_fixed_items(value):
        return TupleKind(tuple(kind_of(item) for item in value), type(value))
    if type(value) is list:
        return _list_kind(value)
    if (own_kind := getattr(type(value), "__lanewise_kind__", None)) is not None:
        kind: Kind = own_kind(value)
        return kind
    if isinstance(value, _CONSTANT_CLASSES) or hasattr(value, "py_func"):
        return ConstantKind(value)
    if is_record(value):
        from lanewise.numeric.records import record_kind

        return record_kind(value)
    fix = "pass numbers, arrays, dataclass instances or tuples of them"
    if isinstance(value, bytes | bytearray):
        fix = "pass np.frombuffer(..., np.uint8) of it"
    elif isinstance(value, range) or hasattr(value, "__array__"):
        fix = "pass np.asarray(...) of it"
    raise CompileError(f"a kernel can't take a value of type {type(value).__name__}", fix=fix)


def _list_kind(items: list[object]) -> ListKind:
    kinds = {_item_kind(item): None for item in items}
    if len(kinds) > 1:
        cause = f"a kernel can't take a list that mixes {' and '.join(map(repr, list(kinds)[:2]))}"
        raise CompileError(cause, fix="give its items one type, or pass np.asarray(...) of it")
    return ListKind(next(iter(kinds), None))


def _item_kind(item: object) -> Kind:
    if type(item) is tuple and item:
        return TupleKind(tuple(map(_item_kind, item)))
    if type(item) is int and not INT.low <= item <= INT.high:
        raise OverflowError("a kernel holds a list's Python ints in 64 signed bits, and one of these needs more")
    if (kind := number_kind(item)) is None:
        cause = f"a kernel's lists hold numbers and tuples of numbers, not {type(item).__name__}"
        raise CompileError(cause, fix="pass a tuple, or np.asarray(...) of it")
    return kind


def _ndarray_kind(array: np.ndarray[tuple[int, ...], np.dtype[np.generic]]) -> ArrayKind:
    if type(array) is not np.ndarray and not isinstance(array, np.memmap):
        raise CompileError(
            f"a kernel can't take a {type(array).__name__}, whose operations differ from an ndarray's",
            fix="pass np.asarray(...) of it, if its plain data is what you mean",
        )
    element = dtype_kind(array.dtype)
    if element is None:
        raise CompileError(
            f"a kernel can't take an array of dtype {array.dtype}",
            fix="convert it with .astype() to bool, an integer, float32, float64 or complex, in native byte order",
        )
    return array_kind(array, element)
