"""Native code for the memory that kernels allocate.

A call keeps its blocks in a list, which it frees on the way out. A block that a result lies in is given to an ndarray,
and is freed through NumPy's interface for custom allocators when that array and its views are gone.
"""

from __future__ import annotations

import mmap
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lanewise.backends.llvm.frame import ALLOCATE, COLLECT
from lanewise.frontend.list_layout import HEADER_SIZE
from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.types import I32, I64, PTR, VOID
from lanewise.ir.values import TRUE, Value, const_int, null
from lanewise.runtime.glue import Glue

# A block is known by the address of its data. These fields lie ahead of that.
NEXT, SIZE, OWNER, _START = -8, -16, -24, -32
_ALIGNMENT = 64  # a cache line, so that no vector store spans two
_SPARE = 1  # as the owner of the first block: it is out of reach, and has the size that is about to be asked for
_HUGE = 4 << 20  # from here on NumPy asks for huge pages too; they save most of the page faults

ACQUIRE = "lanewise_heap_acquire"  # (bytes, zeroed): a block in no list, or null
RELEASE = "lanewise_heap_release"  # (frame)


def build(module: Module) -> None:
    _acquire(module)
    _allocate(module)
    _collect(module)
    _release(module)


def free(code: Glue, block: Value) -> None:
    code.invoke(VOID, "free", code.get(PTR, block, _START))


def holds(code: Glue, block: Value, pointer: Value) -> Value:
    """Whether the pointer lies in the block, or at its end as an empty view may."""
    offset = code.op(ops.SUB, code.as_word(pointer), code.as_word(block))
    return code.test("ule", offset, code.get(I64, block, SIZE))


def _acquire(module: Module) -> None:
    code = Glue(module, ACQUIRE, PTR, size=I64, zeroed=I64)
    size, zeroed = code.arguments
    padded = code.op(ops.UADD_SAT, size, _ALIGNMENT - _START)
    cleared, plain, join = code.new_block(), code.new_block(), code.new_block()
    code.branch(code.test("ne", zeroed, 0), cleared, plain)
    with code.inside(cleared):
        zeros = code.invoke(PTR, "calloc", padded, 1)
        code.jump(join)
    code.move_to(plain)
    garbage = code.invoke(PTR, "malloc", padded)
    code.continue_in(join)
    start = code.phi(PTR, (zeros, cleared), (garbage, plain))
    with code.when(code.test("eq", start, 0), rarely=True):
        code.ret(null())
    if sys.platform == "linux":
        with code.when(code.test("uge", size, _HUGE), rarely=True):
            page = _round_up(code, start, mmap.PAGESIZE)
            length = code.op(ops.SUB, size, mmap.PAGESIZE)
            code.invoke(I32, "madvise", page, length, const_int(I32, mmap.MADV_HUGEPAGE))
    block = _round_up(code, code.at(start, -_START), _ALIGNMENT)
    code.put(start, block, _START)
    code.put(size, block, SIZE)
    code.put(null(), block, OWNER)
    code.ret(block)


def _round_up(code: Glue, pointer: Value, alignment: int) -> Value:
    complement = code.op(ops.MUL, code.as_word(pointer), -1)
    return code.at(pointer, code.op(ops.AND, complement, alignment - 1))


def _allocate(module: Module) -> None:
    code = Glue(module, ALLOCATE, PTR, frame=PTR, size=I64, zeroed=I64)
    frame, size, zeroed = code.arguments
    first = code.get(PTR, frame)
    with code.when(code.test("ne", first, 0)), code.when(code.test("eq", code.get(I64, first, OWNER), _SPARE)):
        code.put(null(), first, OWNER)
        with code.when(code.test("ne", zeroed, 0)):
            code.invoke(PTR, "memset", first, const_int(I32, 0), size)
        code.ret(first)
    block = code.invoke(PTR, ACQUIRE, size, zeroed)
    with code.when(code.test("ne", block, 0)):
        code.put(code.get(PTR, frame), block, NEXT)
        code.put(block, frame)
    code.ret(block)


def _collect(module: Module) -> None:
    code = Glue(module, COLLECT, VOID, frame=PTR, pointers=PTR, count=I64, oldest=PTR, wanted=I64)
    frame, *_, wanted = code.arguments
    with _unlinking(code, lambda block: code.test("eq", code.get(I64, block, SIZE), wanted)) as block:
        code.put(code.get(PTR, frame), block, NEXT)
        code.put(block, frame)
        code.put(_SPARE, block, OWNER)
        code.ret()
    with _unlinking(code, lambda block: TRUE) as block:
        free(code, block)
    code.ret()


@contextmanager
def _unlinking(code: Glue, is_of_interest: Callable[[Value], Value]) -> Iterator[Value]:
    """In COLLECT, takes each block that is out of reach off the list."""
    frame, pointers, count, oldest, _ = code.arguments
    cursor = code.spill([frame])  # the link that leads to the next block
    with code.forever() as done:
        link, again = code.get(PTR, cursor), code.block
        block = code.get(PTR, link)
        code.require(code.test("ne", block, oldest), done)
        code.put(code.at(block, NEXT), cursor)
        with code.when(is_of_interest(block)):
            with code.counting(count) as k, code.when(_keeps(code, code.get(PTR, code.word(pointers, k)), block)):
                code.jump(again)
            code.put(link, cursor)
            code.put(code.get(PTR, block, NEXT), link)
            yield block


def _keeps(code: Glue, pointer: Value, block: Value) -> Value:
    """A list also keeps the block that starts with its address. Other data that looks like one only delays a `free`."""
    first_word = code.get(I64, block)  # there is padding, if the block is shorter
    is_in_header = code.test("ult", code.op(ops.SUB, code.as_word(pointer), first_word), HEADER_SIZE)
    return code.op(ops.OR, holds(code, block, pointer), code.op(ops.AND, is_in_header, code.test("ne", first_word, 0)))


def _release(module: Module) -> None:
    code = Glue(module, RELEASE, VOID, frame=PTR)
    (frame,) = code.arguments
    with code.forever() as done:
        block, again = code.get(PTR, frame), code.block
        code.require(code.test("ne", block, 0), done)
        code.put(code.get(PTR, block, NEXT), frame)
        owner = code.get(PTR, block, OWNER)
        with code.when(code.test("ne", owner, 0)):
            code.invoke(VOID, "Py_DecRef", owner)
            code.jump(again)
        free(code, block)
    code.ret()
