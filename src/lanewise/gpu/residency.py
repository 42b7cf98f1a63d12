"""Makes the serial code tell the runtime where its arrays are, and when it is about to use one itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.analysis.loops import Loop, Loops
from lanewise.gpu.scratch import ahead_of
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Block, Function, Instr, Site
from lanewise.ir.types import I64, PTR
from lanewise.ir.values import FALSE, Value
from lanewise.runtime.glue import Glue
from lanewise.runtime.unboxing import ArrayArgument
from lanewise.runtime.vulkan import program
from lanewise.transforms.loop_form import simple_loops

# This only unwinds the native code. The caller raises what the runtime ran into.
_INTERRUPTED = Site("RuntimeError", "the GPU's runtime has failed")


def require_device(code: Glue, status: Value) -> None:
    code.check(code.test("ne", status, program.BROKEN), _INTERRUPTED)


def keep_coherent(
    function: Function, arrays: Sequence[ArrayArgument], written: Sequence[bool], sent: Sequence[Instr]
) -> None:
    """`sent` holds the stores that fill the launches' contexts."""
    _, loops = simple_loops(function)
    launching = [store.block for store in sent]
    allocations = _reaching_the_device(function, sent)
    _announce_uses(function, [*(array.data for array in arrays), *allocations], sent, loops)
    for allocation in allocations:
        body = allocation.block.instructions
        code, (size, zeroed) = ahead_of(body[body.index(allocation) + 1]), allocation.operands
        is_filled_unannounced = _quiet_loop(allocation, loops, launching) is not None
        code.invoke(I64, program.ALLOCATED, allocation, size, int(zeroed is not FALSE or is_filled_unannounced))
    code = ahead_of(function.entry.instructions[0])
    for array, is_written in zip(arrays, written, strict=True):
        size = i64(array.kind.element.itemsize)
        shape = array.extents if array.strides else [code.fold(ops.MUL, [i64(1), *array.extents])]
        layout = code.spill([*shape, *(array.strides or [size])])
        may_change = int(is_written and array.kind.writable)
        require_device(code, code.invoke(I64, program.GIVEN, array.data, size, len(shape), layout, may_change))


def _reaching_the_device(function: Function, sent: Sequence[Instr]) -> list[Instr]:
    """The allocations that a launch is given, and all that pass through a join, which may be taken for those."""
    allocations = [instr for instr in function.instructions() if instr.op is ops.ALLOCATE]
    joins = [instr for instr in function.instructions() if instr.op in (ops.PHI, ops.SELECT)]
    pointers = [value for value in (*(store.operands[0] for store in sent), *joins) if value.type is PTR]
    sources = {source for pointer in pointers for source in underlying_objects(pointer)}
    return [instr for instr in allocations if instr in sources or any(map(_is_unknown, sources))]


def _announce_uses(function: Function, tracked: Sequence[Value], sent: Sequence[Instr], loops: Loops) -> None:
    """A loop without a launch asks for whole arrays when it starts. Elsewhere an access asks for its element."""
    launching = [store.block for store in sent]
    hoisted: dict[tuple[Loop, Value, int], None] = {}
    for instr in list(function.instructions()):
        for pointer, size, use in _uses(instr) if instr not in sent else ():
            if not any(source in tracked or _is_unknown(source) for source in underlying_objects(pointer)):
                continue
            if loop := _quiet_loop(instr, loops, launching):
                hoisted |= dict.fromkeys((loop, base, use) for base in _bases_outside(pointer, loop))
            else:
                _announce(instr, pointer, size, use)
    for loop, base, use in hoisted:
        assert loop.preheader is not None
        _announce(loop.preheader.terminator, base, program.WHOLE, use)


def _announce(place: Instr, pointer: Value, size: int, use: int) -> None:
    code = ahead_of(place)
    require_device(code, code.invoke(I64, program.USING, pointer, size, use))


def _uses(instr: Instr) -> Iterator[tuple[Value, int, int]]:
    if address := address_of(instr):
        yield address, -(-accessed_type(instr).bits // 8), program.WRITING if instr.writes else program.READING
    if instr.op is ops.STORE and instr.operands[0].type is PTR:
        yield instr.operands[0], program.WHOLE, program.RETURNING
    elif instr.op is ops.CALL and not (instr.callee and instr.callee.name == program.LAUNCH):
        yield from ((value, program.WHOLE, program.WRITING) for value in instr.operands[1:] if value.type is PTR)


def _is_unknown(source: Value) -> bool:
    return isinstance(source, Instr) and source.op not in (ops.ALLOCATE, ops.ALLOCA)


def _quiet_loop(instr: Instr, loops: Loops, launching: Sequence[Block]) -> Loop | None:
    """The outermost loop around an instruction that launches nothing."""
    quiet, loop = None, loops.innermost.get(instr.block)
    while loop and not any(block in loop.blocks for block in launching):
        quiet, loop = loop, loop.parent
    return quiet


def _bases_outside(pointer: Value, loop: Loop) -> list[Value]:
    """What the loop derives a pointer from. An array that it allocates itself has never been on the device."""
    seen = [pointer]
    for value in seen:  # the list grows
        if isinstance(value, Instr) and loop.defines(value):
            seen += [each for each in value.operands if each.type is PTR and each not in seen]
    return [value for value in seen if not loop.defines(value)]
