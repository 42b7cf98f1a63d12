"""Loads object code into this process, with the parts of the runtime that it calls."""

from __future__ import annotations

import ctypes
import sys
import weakref
from functools import cache, lru_cache
from importlib import import_module
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import llvmlite.binding as llvm

from lanewise.backends.llvm.machine import Machine, host, initialize_host
from lanewise.runtime import cache as disk
from lanewise.runtime import cpython, threads
from lanewise.runtime.lock import LOCK, compiling

if TYPE_CHECKING:
    from lanewise.ir.instructions import Module

# The symbol `lanewise_heap_collect` is defined by `build` in the module `heap` of this package, and so on.
_RUNTIME_PREFIX = "lanewise_"
_GPU_PREFIX = "vulkan."  # Python functions, which a GPU kernel's serial code calls
_LIBRARIES_PER_LINKER = 32
_library_numbers = count()
_dropped: list[list[Any]] = []  # each a linker and the tracker of one of its libraries


class ObjectCode(NamedTuple):
    image: bytes
    exports: list[str]
    imports: list[str]

    @classmethod
    def generate(cls, module: Module, machine: Machine) -> ObjectCode:
        from lanewise.ir.printer import print_module

        functions, variables = module.functions.values(), module.variables.values()
        exports = [function.name for function in functions if function.blocks and function.linkage == "external"]
        imports = [function.name for function in functions if not function.blocks]
        exports += [variable.name for variable in variables if variable.initializer and variable.linkage == "external"]
        imports += [variable.name for variable in variables if not variable.initializer]
        return cls(machine.object_code(print_module(module)), exports, imports)


class Library:
    """Loaded code, which is unloaded when this is dropped."""

    def __init__(self, code: ObjectCode) -> None:
        with compiling():
            builder = llvm.JITLibraryBuilder().add_object_img(code.image).add_current_process()
            for name in code.imports:
                if name.startswith(_RUNTIME_PREFIX):
                    builder.import_symbol(name, runtime_address(name))
                elif name in threads.ADDRESSES:
                    builder.import_symbol(name, threads.ADDRESSES[name]())
                elif name.startswith(_GPU_PREFIX):
                    from lanewise.runtime.vulkan.session import callback

                    builder.import_symbol(name, callback(name)[0])
                elif name.startswith("numpy."):
                    from lanewise.runtime import numpy_routines

                    builder.import_symbol(name, numpy_routines.address(name))
                elif name in cpython.NUMPY_API:
                    builder.import_symbol(name, cpython.numpy_address(name))
            for name in code.exports:
                builder.export_symbol(name)
            number = next(_library_numbers)
            linker = _linker(number // _LIBRARIES_PER_LINKER)
            self._tracker = builder.link(linker, f"lanewise.{number}")
        # The linker must outlive the code, even when the cycle collector frees both at once.
        weakref.finalize(self, _unload, [linker, self._tracker]).atexit = False

    def address(self, name: str) -> int:
        return int(self._tracker[name])


def _unload(held: list[Any]) -> None:
    """A finalizer may run anywhere, so it mustn't wait for the lock. What it can't free, the next one does."""
    _dropped.append(held)
    if LOCK.acquire(blocking=False):
        try:
            while _dropped:
                held = _dropped.pop()
                held.pop().close()
                held.clear()
        finally:
            LOCK.release()


def runtime_address(symbol: str) -> int:
    with compiling():
        return _runtime_part(symbol.split("_")[1]).address(symbol)


@cache
def _runtime_part(name: str) -> Library:
    """Each part is compiled when a kernel first needs it, and then stays for good."""
    key = disk.key_for("runtime", name, host())
    if entry := disk.read(key):
        (exports, imports), image = entry
        return Library(ObjectCode(image, exports, imports))
    from lanewise.ir.instructions import Module

    module = Module()
    import_module(f"lanewise.runtime.{name}").build(module)
    code = ObjectCode.generate(module, host())
    disk.write(key, (code.exports, code.imports), code.image)
    return Library(code)


@lru_cache(maxsize=1)
def _linker(generation: int) -> llvm.LLJIT:
    """A linker keeps 10 KB for each library that it ever loaded, so we move on to a new one now and then."""
    cpython.verify_layouts()
    initialize_host()
    if sys.platform == "linux":
        # LLVM calls these for what no instruction does, such as `fmod` and 128-bit division. It has loaded them
        # already, but not where a search of the process finds them.
        for library in ("libm.so.6", "libgcc_s.so.1"):
            ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    return llvm.create_lljit_compiler(suppress_errors=True)
