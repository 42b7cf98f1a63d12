"""Where CPython and NumPy keep the fields that native code reads, checked against this process."""

from __future__ import annotations

import ctypes
import sys
from functools import cache
from types import CellType

import numpy as np

REFERENCES = 0
TYPE = 8
SIZE = 16  # of a tuple or a list
LIST_ITEMS = 24
ITEMS = tuple.__basicsize__
SCALAR_VALUE = 16  # of a Python float, or a NumPy scalar
CELL_CONTENTS = 16
DICT_VERSION = 24
FUNCTION_CODE, FUNCTION_DEFAULTS, FUNCTION_KEYWORD_DEFAULTS = 48, 56, 64

ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_STRIDES, ARRAY_DTYPE, ARRAY_FLAGS, ARRAY_ALLOCATOR = (
    16,
    24,
    32,
    40,
    56,
    64,
    88,
)
C_CONTIGUOUS, F_CONTIGUOUS, OWNS_DATA, WRITABLE = 0x1, 0x2, 0x4, 0x400
DTYPE_CLASS, DTYPE_BYTE_ORDER, DTYPE_NUMBER, DTYPE_ITEM_SIZE = 16, 26, 28, 40

# NumPy exports no symbols. It has a table for arrays and one for ufuncs, whose order is part of its ABI.
NUMPY_API = {
    "PyArray_Type": 2,
    "PyArray_DescrFromType": 45,
    "PyArray_Scalar": 60,
    "PyArray_Pack": 65,
    "PyArray_UpdateFlags": 92,
    "PyArray_NewFromDescr": 94,
    "PyArray_SetBaseObject": 282,
    "_PyDataType_GetArrFuncs": 365,
    "PyUFunc_FromFuncAndDataAndSignatureAndIdentity": 42,
    "PyUFunc_AddLoopFromSpec": 43,
    "PyUFunc_AddPromoter": 44,
}

_SUBCLASSABLE, _VECTORCALL = 1 << 10, 1 << 11
_METHOD_DESCRIPTOR = 1 << 17  # `instance.kernel(...)` needn't call `__get__`
_SLOT_MEMBERS, _READ_ONLY, _SSIZE_T = 72, 1, 19


def word_at(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def write_words(address: int, *values: int) -> None:
    """All at once, as far as any thread that needs the GIL can tell."""
    (ctypes.c_uint64 * len(values)).from_address(address)[:] = [*values]


def numpy_address(name: str) -> int:
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    core = sys.modules["numpy._core._multiarray_umath"]
    capsule = core._UFUNC_API if name.startswith("PyUFunc") else core._ARRAY_API
    table = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    return word_at(table + 8 * NUMPY_API[name])


def slot_offset(owner: type, name: str) -> int:
    """Where instances keep one of their class's `__slots__`."""
    probe: object = object.__new__(owner)
    object.__setattr__(probe, name, name)
    return next(offset for offset in range(16, owner.__basicsize__, 8) if word_at(id(probe) + offset) == id(name))


def dicts_have_versions() -> bool:
    """Whether a word of each dict changes with every change to it, as it does up to CPython 3.13."""
    return sys.version_info < (3, 14)


@cache
def verify_layouts() -> None:
    array = np.zeros((3, 5), np.int16)[:, ::2]
    numbers, cell = (1.5, np.float64(1.5)), CellType(array)

    def field(owner: object, offset: int, type: type[ctypes.c_uint64 | ctypes.c_uint32] = ctypes.c_uint64) -> int:
        return type.from_address(id(owner) + offset).value

    def as_expected() -> bool:
        return (
            field(array, TYPE) == id(np.ndarray) == numpy_address("PyArray_Type")
            and (field(numbers, SIZE), field(numbers, ITEMS)) == (2, id(numbers[0]))
            and all(field(number, SCALAR_VALUE) == 0x3FF8 << 48 for number in numbers)
            and word_at(field(items := [cell], LIST_ITEMS)) == id(items[0])
            and field(array.dtype, DTYPE_CLASS) == id(array.dtype.type)
            and field(cell, CELL_CONTENTS) == id(array)
            and field(field, FUNCTION_CODE) == id(field.__code__)
            and field(array, ARRAY_DATA) == array.__array_interface__["data"][0]
            and field(array, ARRAY_DTYPE) == id(array.dtype)
            and field(array, ARRAY_RANK, ctypes.c_uint32) == array.ndim
            and field(array, ARRAY_FLAGS, ctypes.c_uint32) == array.flags.num
            and word_at(field(array, ARRAY_SHAPE) + 8) == array.shape[1]
            and word_at(field(array, ARRAY_STRIDES) + 8) == array.strides[1]
            and field(array, ARRAY_ALLOCATOR) == 0 != field(array.base, ARRAY_ALLOCATOR)
            and field(array.dtype, DTYPE_NUMBER, ctypes.c_uint32) == array.dtype.num
            and field(array.dtype, DTYPE_ITEM_SIZE) == array.itemsize
        )

    if sys.implementation.name != "cpython" or object.__basicsize__ != 16 or not as_expected():
        raise RuntimeError(
            f"lanewise needs a 64-bit little-endian CPython with the GIL, and NumPy 2; "
            f"objects are laid out differently under Python {sys.version} with NumPy {np.__version__}"
        )


class _Member(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("offset", ctypes.c_ssize_t),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class Slot(ctypes.Structure):
    _fields_ = (("slot", ctypes.c_int), ("value", ctypes.c_void_p))


class _TypeSpec(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(Slot)),
    )


def with_vectorcall(base: type, name: bytes, offset: int) -> type:
    """A subclass whose instances are called through the function pointer at `offset`, or `__call__` while it is null.

    A class statement can't make one: before CPython 3.12, it drops the flag that this needs.
    """
    members = (_Member * 2)(_Member(b"__vectorcalloffset__", _SSIZE_T, offset, _READ_ONLY))
    slots = (Slot * 2)(Slot(_SLOT_MEMBERS, ctypes.addressof(members)))
    spec = _TypeSpec(name, base.__basicsize__ + 16, 0, _SUBCLASSABLE | _VECTORCALL | _METHOD_DESCRIPTOR, slots)
    create = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_TypeSpec), ctypes.py_object)
    created: type = create(("PyType_FromSpecWithBases", ctypes.pythonapi))(spec, base)
    return created
