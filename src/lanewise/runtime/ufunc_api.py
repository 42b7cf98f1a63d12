"""NumPy's C interface for making a ufunc and giving it loops, through ctypes."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

from lanewise.runtime import cpython
from lanewise.runtime.calls import words
from lanewise.runtime.loader import runtime_address

LOOP, PROMOTER, INITIAL, CALL = (f"lanewise_ufunc_{name}" for name in ("loop", "promoter", "initial", "call"))

# The items of the tuple that a ufunc of ours holds on to.
KERNEL, PROMOTE, IDENTITY, OWNER, REDIRECT, NUMPY_CALL = range(6)

REORDERABLE = "reorderable"  # in place of an identity: there is none, but a reduction may take any order

_NO_IDENTITY, _REORDERABLE_WITHOUT_IDENTITY, _IDENTITY_VALUE = -1, -2, -3
_NEEDS_GIL, _NO_FLOATING_POINT_ERRORS, _IS_REORDERABLE = 1, 2, 8
_SLOT_INITIAL, _SLOT_LOOP = 4, 5

DTypeClass = type[np.dtype[Any]]
Promote = Callable[[np.ufunc, list[DTypeClass | None], list[DTypeClass | None]], Sequence[DTypeClass | None]]


class Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`."""

    _fields_ = (
        ("head", c_void_p * 2),
        *((name, c_int) for name in ("nin", "nout", "nargs", "identity")),
        ("legacy_loops", c_void_p * 3),
        *((name, c_void_p) for name in ("name", "types", "doc", "ptr", "obj", "userloops")),
        *((name, c_int) for name in ("core_enabled", "core_num_dim_ix")),
        *((name, c_void_p) for name in ("core_num_dims", "core_dim_ixs", "core_offsets", "core_signature")),
        *((name, c_void_p) for name in ("type_resolver", "dict", "vectorcall")),
    )


class Context(ctypes.Structure):
    """The start of `PyArrayMethod_Context`."""

    _fields_ = tuple((name, c_void_p) for name in ("caller", "method", "descriptors"))


class _MethodSpec(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        *((name, c_int) for name in ("nin", "nout", "casting", "flags")),
        ("dtypes", POINTER(ctypes.c_uint64)),
        ("slots", POINTER(cpython.Slot)),
    )


def new_ufunc(
    name: str,
    doc: str,
    counts: tuple[int, int],
    signature: str | None,
    identity: object,
    kernel: object,
    promote: Promote,
    redirect: Callable[..., np.ufunc | None] | None = None,
) -> np.ufunc:
    """It has no loops yet. `promote` is asked about each new mix of dtypes, and adds the loop that it chooses.

    NumPy never tells `promote` of the outputs that a call supplies. So `redirect` gets the arguments of each call that
    has more than inputs, and may name another ufunc to take it.
    """
    is_reorderable = isinstance(identity, str) and identity == REORDERABLE
    rule = _NO_IDENTITY if identity is None else _REORDERABLE_WITHOUT_IDENTITY if is_reorderable else _IDENTITY_VALUE
    texts = name.encode(), doc.encode()  # NumPy keeps pointers to these
    parameters = (*[c_void_p] * 3, *[c_int] * 4, c_char_p, c_char_p, c_int, c_char_p, py_object)
    create = _function("PyUFunc_FromFuncAndDataAndSignatureAndIdentity", py_object, *parameters)
    ufunc: np.ufunc = create(None, None, None, 0, *counts, rule, *texts, 0, signature and signature.encode(), identity)

    fields = Ufunc.from_address(id(ufunc))
    expected = (*counts, None, Ufunc.from_address(id(np.add)).vectorcall)
    if (fields.nin, fields.nout, fields.obj, fields.vectorcall) != expected or ctypes.string_at(fields.name) != texts[
        0
    ]:
        raise RuntimeError(f"NumPy {np.__version__} lays out a ufunc in a way that lanewise doesn't know")
    fields.obj = _new_reference(
        (kernel, _with_addresses(promote), identity, promote, redirect, fields.vectorcall, texts)
    )
    if not gc.is_tracked(ufunc):  # an attribute may lead back to it
        ctypes.PYFUNCTYPE(None, py_object)(("PyObject_GC_Track", ctypes.pythonapi))(ufunc)
    if redirect is not None:
        fields.vectorcall = runtime_address(CALL)

    new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
    promoter = new_capsule(runtime_address(PROMOTER), b"numpy._ufunc_promoter", None)
    _function("PyUFunc_AddPromoter", c_int, *[py_object] * 3)(ufunc, (None,) * ufunc.nargs, promoter)
    return ufunc


def add_loop(ufunc: np.ufunc, dtypes: Sequence[DTypeClass]) -> None:
    rule = Ufunc.from_address(id(ufunc)).identity
    slots = (cpython.Slot * 3)(cpython.Slot(_SLOT_LOOP, runtime_address(LOOP)))
    if rule == _IDENTITY_VALUE:
        slots[1] = cpython.Slot(_SLOT_INITIAL, runtime_address(INITIAL))
    # The kernel releases the GIL itself, when that is worth it.
    flags = _NEEDS_GIL | _NO_FLOATING_POINT_ERRORS | (0 if rule == _NO_IDENTITY else _IS_REORDERABLE)
    spec = _MethodSpec(b"lanewise", ufunc.nin, ufunc.nout, 0, flags, words([*map(id, dtypes)]), slots)
    _function("PyUFunc_AddLoopFromSpec", c_int, py_object, POINTER(_MethodSpec))(ufunc, spec)


def promoter_of(ufunc: np.ufunc) -> object:
    """The `promote` that one of our ufuncs was made with. For any other ufunc, something else."""
    address = Ufunc.from_address(id(ufunc)).obj
    held = address and ctypes.cast(address, py_object).value
    return held[OWNER] if type(held) is tuple and len(held) > OWNER else None


def _with_addresses(promote: Promote) -> Callable[[np.ufunc, int, int, int], None]:
    def promote_at(ufunc: np.ufunc, given: int, required: int, chosen: int) -> None:
        def read(address: int) -> list[DTypeClass | None]:
            pointers = (c_void_p * ufunc.nargs).from_address(address)
            return [ctypes.cast(pointer, py_object).value if pointer else None for pointer in pointers]

        dtypes = promote(ufunc, read(given), read(required))
        cpython.write_words(chosen, *(_new_reference(dtype) if dtype else 0 for dtype in dtypes))

    return promote_at


def _new_reference(value: object) -> int:
    ctypes.PYFUNCTYPE(None, py_object)(("Py_IncRef", ctypes.pythonapi))(value)
    return id(value)


def _function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *parameters)(cpython.numpy_address(name))
