"""An optimizing compiler for NumPy loops.

Each public name is imported when it is first used, so a program pays only for what it needs.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from lanewise.runtime.lock import compiling

if TYPE_CHECKING:
    from lanewise import iso as iso
    from lanewise.errors import CompileError as CompileError
    from lanewise.errors import DeviceError as DeviceError
    from lanewise.errors import WrapWarning as WrapWarning
    from lanewise.firmware.memh import compare_memh as compare_memh
    from lanewise.firmware.memh import read_memh as read_memh
    from lanewise.firmware.memh import write_memh as write_memh
    from lanewise.fixedpoint.arrays import FixedArray as FixedArray
    from lanewise.fixedpoint.complexes import ComplexFixed as ComplexFixed
    from lanewise.fixedpoint.formats import UQ as UQ
    from lanewise.fixedpoint.formats import Complex as Complex
    from lanewise.fixedpoint.formats import Q as Q
    from lanewise.fixedpoint.functions import divide as divide
    from lanewise.fixedpoint.scalars import Fixed as Fixed
    from lanewise.kernel import Kernel as Kernel
    from lanewise.kernel import jit as jit
    from lanewise.kernel import prange as prange
    from lanewise.numeric.median import med3 as med3
    from lanewise.numeric.probability import Probability as Probability
    from lanewise.profiling.profile import Profile as Profile
    from lanewise.runtime.vulkan.arrays import DeviceArray as DeviceArray
    from lanewise.runtime.vulkan.arrays import to_device as to_device
    from lanewise.ufuncs.decorators import guvectorize as guvectorize
    from lanewise.ufuncs.decorators import vectorize as vectorize
    from lanewise.wordlengths.noise import run_with_floats as run_with_floats
    from lanewise.wordlengths.noise import sqnr as sqnr
    from lanewise.wordlengths.search import search_formats as search_formats
    from lanewise.wordlengths.substitution import with_formats as with_formats

_HOMES = {
    "jit": "kernel",
    "Kernel": "kernel",
    "prange": "kernel",
    "CompileError": "errors",
    "DeviceError": "errors",
    "WrapWarning": "errors",
    "Q": "fixedpoint.formats",
    "UQ": "fixedpoint.formats",
    "Complex": "fixedpoint.formats",
    "ComplexFixed": "fixedpoint.complexes",
    "Fixed": "fixedpoint.scalars",
    "FixedArray": "fixedpoint.arrays",
    "divide": "fixedpoint.functions",
    "med3": "numeric.median",
    "Profile": "profiling.profile",
    "with_formats": "wordlengths.substitution",
    "run_with_floats": "wordlengths.noise",
    "sqnr": "wordlengths.noise",
    "search_formats": "wordlengths.search",
    "Probability": "numeric.probability",
    "vectorize": "ufuncs.decorators",
    "guvectorize": "ufuncs.decorators",
    "DeviceArray": "runtime.vulkan.arrays",
    "to_device": "runtime.vulkan.arrays",
    "write_memh": "firmware.memh",
    "read_memh": "firmware.memh",
    "compare_memh": "firmware.memh",
}

__all__ = ["iso"]
__all__ += _HOMES


def __getattr__(name: str) -> object:
    if name == "iso":
        return import_module("lanewise.iso")
    if name == "__version__":
        return import_module("importlib.metadata").version("lanewise")
    if name == "njit":
        raise AttributeError("lanewise has no njit: write lw.jit, which always compiles")
    if name not in _HOMES:
        raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
    with compiling():  # a child that was forked in the middle of an import would wait for it for ever
        value = globals()[name] = getattr(import_module(f"lanewise.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
