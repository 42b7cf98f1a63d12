"""Finds NumPy's own tuned sorts and matrix products, which kernels call for large arrays. None needs the GIL."""

from __future__ import annotations

import ctypes

import numpy as np

from lanewise.runtime.cpython import numpy_address, word_at
from lanewise.runtime.ufunc_api import Ufunc

# The word of `PyArray_ArrFuncs` that holds each.
_SLOTS = {"sort": 33, "stable_sort": 35, "argsort": 36, "stable_argsort": 38}


def address(symbol: str) -> int:
    """Of a symbol such as `numpy.sort.float64`."""
    _, routine, name = symbol.split(".")
    dtype = np.dtype(name)
    if routine == "matmul":
        loops: int = Ufunc.from_address(id(np.matmul)).legacy_loops[0]
        return word_at(loops + 8 * np.matmul.types.index(f"{dtype.char * 2}->{dtype.char}"))
    functions_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(numpy_address("_PyDataType_GetArrFuncs"))
    return word_at(functions_of(dtype) + 8 * _SLOTS[routine])
