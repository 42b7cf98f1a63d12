"""Copies a returned array to a new one, where the header couldn't say in which memory the caller will find it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from lanewise.firmware.data import Number
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.flags import INBOUNDS, NSW
from lanewise.ir.instructions import Instr, Site
from lanewise.ir.types import PTR, integer
from lanewise.ir.values import FALSE, Value
from lanewise.runtime.glue import Glue
from lanewise.transforms.edges import hand_over


def return_a_copy(stores: Sequence[Instr], number: Number) -> Instr:
    """`stores` hand the caller the array's address, extents and strides. Gives the copy's allocation."""
    address, *others = (store.operands[0] for store in stores)
    extents, strides = others[: len(others) // 2], others[len(others) // 2 :]
    block, module = stores[0].block, stores[0].block.function.module
    assert module is not None
    rest = block.function.add_block("copied")
    hand_over(stores, block, rest)
    code = Glue.inside_of(module, block, stores[0].loc)
    dense: list[Value] = [i64(number.size)]
    for extent in reversed(extents):
        dense.insert(0, code.apply(ops.MUL, extent, dense[0], flags=NSW))
    copy = code.emit(ops.ALLOCATE, PTR, (dense.pop(0), FALSE), Site("MemoryError", ""))
    with ExitStack() as loops:
        indices = [loops.enter_context(code.counting(extent)) for extent in extents]
        source, target = (
            code.element(base, [*zip(indices, extents, steps, strict=True)], INBOUNDS)
            for base, steps in ((address, strides), (copy, dense))
        )
        type = number.ctype.type if number.parts == 1 else integer(8 * number.size)
        code.store(code.load(type, source, 1), target, 1)
    code.jump(rest)
    for store, value in zip(stores, (copy, *extents, *dense), strict=True):
        store.set_operand(0, value)
    return copy
