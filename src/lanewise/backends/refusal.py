"""The error for an instruction that a back end can't compile."""

from __future__ import annotations

import linecache

from lanewise.errors import CompileError
from lanewise.ir.instructions import Instr


def unsupported(instr: Instr, cause: str, fix: str | None = None) -> CompileError:
    place = instr.loc
    if place is None or not place.line:
        return CompileError(f"in {instr.block.function.name}: {cause}", fix=fix)
    text = linecache.getline(place.file, place.line).rstrip()
    return CompileError(cause, fix=fix, filename=place.file, line=place.line, text=text)
