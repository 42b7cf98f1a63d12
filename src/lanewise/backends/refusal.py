"""The error for an instruction that a back end can't compile."""

from __future__ import annotations

import linecache

from lanewise.errors import CompileError
from lanewise.ir.instructions import Instr


def uncallable_on_gpu(call: Instr) -> CompileError:
    name = call.callee.name if call.callee else "a pointer"
    return unsupported(call, f"a GPU can't call {name}", "write what it does in plain operations, in the same module")


def unsupported(instr: Instr, cause: str, fix: str | None = None) -> CompileError:
    place = instr.loc
    if place is None or not place.line:
        return CompileError(f"in {instr.block.function.name}: {cause}", fix=fix)
    text = linecache.getline(place.file, place.line).rstrip()
    return CompileError(cause, fix=fix, filename=place.file, line=place.line, text=text)
