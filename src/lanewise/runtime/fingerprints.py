"""Text that identifies a value well enough to reuse code that was compiled for it, in this process or another."""

from __future__ import annotations

import struct
import sys
from enum import Enum
from types import BuiltinFunctionType, CodeType, EllipsisType, FunctionType, ModuleType, NoneType

import numpy as np

from lanewise.numeric.fixed_format import Format
from lanewise.numeric.fixed_objects import FormatObject, ScalarObject
from lanewise.numeric.kinds import ConstantKind, Kind, ScalarKind

# Marks the fingerprint of a value that is known only by its address, and so means nothing to another process.
LOCAL = "\0"

_LITERALS = (NoneType, EllipsisType, bool, str, bytes, range, Format, ScalarKind, np.finfo, np.iinfo)


def fingerprint(value: object) -> str:
    """A function's covers its own code. What that code captures has a path and a fingerprint of its own."""
    if isinstance(value, Enum):
        return _composite(type(value), value.name, value.value)
    if isinstance(value, _LITERALS):
        return repr(value)
    if type(value) is int:
        return hex(value)  # Python limits how many decimal digits it will print
    if type(value) is float or type(value) is complex:
        return f"{type(value).__name__} {struct.pack('<dd', value.real, value.imag).hex()}"
    if isinstance(value, np.generic):
        return f"{value.dtype.str} {value.tobytes().hex()}"
    if isinstance(value, np.dtype):
        return repr(value)
    if isinstance(value, tuple):
        return _composite(type(value), *value)
    if isinstance(value, frozenset):
        return _composite(frozenset, *sorted(map(fingerprint, value)))
    if isinstance(value, ConstantKind):
        return _composite(ConstantKind, value.value)
    if isinstance(value, Kind):
        return _composite(type(value), *value._fields())
    if isinstance(value, FormatObject):
        return _composite(type(value), value.spec)
    if isinstance(value, ScalarObject):
        return _composite(type(value), value.spec, value.raw, value.declared)
    if isinstance(value, FunctionType):
        return f"function {value.__module__} {fingerprint(value.__code__)}"
    if isinstance(value, CodeType):
        return _code_fingerprint(value)
    if isinstance(value, ModuleType):
        return f"module {value.__name__}"
    if isinstance(value, type | BuiltinFunctionType | np.ufunc) and (name := public_name(value)):
        # A named tuple may be defined again with other fields, and a ufunc of ours with other signatures.
        fields = (*getattr(value, "__match_args__", ()), *getattr(value, "_field_defaults", {}).items())
        fields += value.signatures if isinstance(value, np.ufunc) and hasattr(value, "signatures") else ()
        return f"{name}{''.join(map(fingerprint, fields))}"
    if isinstance(function := getattr(value, "py_func", None), FunctionType):
        return _composite(type(value), function, getattr(value, "options", None))
    return f"{LOCAL}{id(value)}"


def public_name(value: object) -> tuple[str, str] | None:
    """The module and name under which any process finds this class or function, if there are any."""
    module = getattr(value, "__module__", None) or "numpy"  # before NumPy 2.2, a ufunc doesn't name its module
    name = (module, getattr(value, "__qualname__", None) or getattr(value, "__name__", ""))
    return name if find(*name) is value else None


def find(module: str, name: str) -> object:
    """What `public_name` named, or None. It imports nothing."""
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _composite(cls: type, *parts: object) -> str:
    return f"{fingerprint(cls)}({', '.join(map(fingerprint, parts))})"


def _code_fingerprint(code: CodeType) -> str:
    # The place counts too, since errors name it.
    place = (code.co_filename, code.co_qualname, code.co_firstlineno, code.co_linetable)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    shape = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    return f"{(place, names, shape, code.co_code, code.co_exceptiontable)} {fingerprint(code.co_consts)}"
