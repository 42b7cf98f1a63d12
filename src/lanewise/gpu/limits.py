"""Refuses what a `prange` loop may do on the CPU, but not on a GPU."""

from __future__ import annotations

from collections.abc import Container

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.analysis.loops import Loop
from lanewise.backends.refusal import unsupported
from lanewise.frontend.translation import Translation
from lanewise.ir import ops
from lanewise.ir.annotations import PRINT, RECURSIVE
from lanewise.ir.instructions import Instr
from lanewise.ir.types import PTR
from lanewise.ir.values import GlobalVariable, Value
from lanewise.parallel.effects import is_field


def refuse_unfit(loop: Loop, arrays: Container[Value]) -> None:
    """`arrays` holds the addresses of the kernel's array arguments."""
    instructions = loop.instructions()
    for call in instructions:
        if call.callee and RECURSIVE in call.callee.attributes:
            raise unsupported(call, "a GPU can't run a recursive function", "rewrite it as a loop")
    for call in instructions:
        if call.op is ops.CALL and not (call.callee and call.callee.blocks):
            what = "print" if call.callee and call.callee.name == PRINT else "call Python or the C library"
            what += f" for `{call.callee.name}`" if call.callee and call.callee.name.isalnum() else ""
            raise unsupported(call, f"a GPU can't {what}", "move it out of the prange loop")
    for access in instructions:
        sources = underlying_objects(address) if (address := address_of(access)) else []
        if sources and (accessed_type(access) is PTR or not all(_is_array(each, arrays) for each in sources)):
            raise unsupported(access, "a GPU can reach arrays, but not lists", "use an array in its place")


def _is_array(source: Value, arrays: Container[Value]) -> bool:
    if isinstance(source, Instr):
        is_held_by_field = source.op is ops.LOAD and is_field(source.operands[0])
        return is_held_by_field or source.op not in (ops.ALLOCA, ops.LOAD, ops.CALL)
    return source in arrays or isinstance(source, GlobalVariable)


def refuse_recursive_launches(translation: Translation) -> None:
    origins = [loop.origin for loop in translation.loops if loop.parallel]
    for block in (block for callee in translation.callees for block in callee.blocks if block.origin in origins):
        cause = "a prange loop in a recursive function can't run on a GPU"
        raise unsupported(block.terminator, cause, "use range here, or rewrite the recursion as a loop")
