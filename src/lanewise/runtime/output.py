"""A kernel's `print`: native code that takes the GIL, and the Python that rebuilds the values and prints them."""

from __future__ import annotations

import ctypes
import json
from collections import namedtuple
from typing import Any

import numpy as np

from lanewise.backends.llvm.frame import INTERRUPTED, WORD, words_for
from lanewise.frontend import list_layout
from lanewise.ir.annotations import PRINT
from lanewise.ir.instructions import Module
from lanewise.ir.types import I32, I64, PTR, VOID
from lanewise.ir.values import const_int, null
from lanewise.runtime.cpython import word_at
from lanewise.runtime.glue import Glue


def build(module: Module) -> None:
    """An exception from Python stays set, and the kernel stops as it does for one from a signal handler."""
    code = Glue(module, PRINT, I32, description=PTR, values=PTR, frame_words=I64, frame=PTR)
    description, values = code.arguments[:2]
    call = module.declare("PyObject_CallMethod", PTR, (PTR, PTR, PTR))
    call.is_variadic = True
    state, result = code.invoke(I32, "PyGILState_Ensure"), code.spill([null()])
    this_module = code.invoke(PTR, "PyImport_ImportModule", code.text(__name__))
    with code.when(code.test("ne", this_module, 0)):
        code.put(
            code.call(PTR, call, this_module, code.text(show.__name__), code.text("sn"), description, values), result
        )
        code.invoke(VOID, "Py_DecRef", this_module)
    code.invoke(VOID, "Py_DecRef", code.get(PTR, result))
    code.invoke(VOID, "PyGILState_Release", state)
    code.ret(code.select(code.test("eq", code.get(PTR, result), 0), const_int(I32, INTERRUPTED), const_int(I32, 0)))


def show(description: str, address: int) -> None:
    arguments, options = json.loads(description)
    reader = _Reader(address)

    def text(piece: str | list[Any]) -> str:
        if isinstance(piece, str):
            return piece
        value, spec = reader.read(piece[0]), piece[1]
        return str(value) if spec is None else format(value, spec)

    print(*["".join(map(text, pieces)) for pieces in arguments], **options)


class _Reader:
    """Reads values that are laid out as results are."""

    def __init__(self, address: int) -> None:
        self._address = address

    def read(self, kind: list[Any], is_present: bool = True) -> object:
        match kind:
            case "number", code, is_python:
                number = self._number(code)
                return number.item() if is_python else number
            case "array", code, rank:
                data, *numbers = (self._number("i8").item() for _ in range(1 + 2 * rank))
                return _array(data, code, numbers[:rank], numbers[rank:]) if is_present else None
            case "tuple", kinds, name, fields:
                items = tuple(self.read(each, is_present) for each in kinds)
                named: Any = fields is not None and namedtuple(name, fields, rename=True)
                return named(*items) if named else items
            case "list", item:
                header = self._number("u8").item()
                return _list(header, item) if is_present else None
            case "optional", present:
                is_present = bool(self._number("b1")) and is_present
                value = self.read(present, is_present)
                return value if is_present else None
        return kind[1]

    def _number(self, code: str) -> Any:
        dtype = np.dtype(code)
        data = ctypes.string_at(self._address, dtype.itemsize)
        self._address += WORD * words_for(8 * dtype.itemsize)
        return np.frombuffer(data, dtype)[0]


def _array(data: int, code: str, shape: list[int], strides: list[int]) -> object:
    interface = {"version": 3, "data": (data, True), "typestr": code, "shape": tuple(shape), "strides": tuple(strides)}
    return np.asarray(type("Memory", (), {"__array_interface__": interface})())


def _list(header: int, item: list[Any]) -> list[object]:
    reader = _Reader(word_at(header + list_layout.ITEMS))
    return [reader.read(item) for _ in range(word_at(header + list_layout.LENGTH))]
