"""Finds the new arrays whose zeros nobody sees, since a loop stores to every element first."""

from __future__ import annotations

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.analysis.inductions import exit_test
from lanewise.analysis.loops import Loop, Loops
from lanewise.backends.c.memory import is_product
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Instr
from lanewise.ir.values import Value


def is_overwritten(allocation: Instr) -> bool:
    function = allocation.block.function
    dominators = Dominators(function)
    loops = Loops(dominators)
    accesses = [instr for instr in function.instructions() if instr.op in (ops.LOAD, ops.STORE)]
    # A store of the array's address hands it to the caller.
    readers = [access for access in accesses if allocation in underlying_objects(access.operands[0])]
    for store in [access for access in accesses if access.op is ops.STORE]:
        nest = _filling_nest(store, allocation, dominators, loops)
        if nest and all(
            each.block not in nest.blocks and dominators.dominates(nest.header, each.block) for each in readers
        ):
            return True
    return False


def _filling_nest(store: Instr, allocation: Instr, dominators: Dominators, loops: Loops) -> Loop | None:
    """The outermost of the loops that take the store over each axis of the array, if they do."""
    element, size = address_of(store), accessed_type(store).bits // 8
    if not isinstance(element, Instr) or element.op is not ops.ELEMENT or element.operands[0] is not allocation:
        return None
    indices, extents, strides = (element.operands[first::3] for first in (1, 2, 3))
    is_dense = all(is_product(stride, size, extents[axis + 1 :]) for axis, stride in enumerate(strides))
    if not is_dense or not is_product(allocation.operands[0], size, extents):
        return None
    nest, block, loop = None, store.block, loops.innermost.get(store.block)
    for index, extent in zip(indices[::-1], extents[::-1], strict=True):
        if (
            not loop
            or not _counts(loop, index, extent)
            or not all(dominators.dominates(block, each) for each in loop.latches)
        ):
            return None
        nest, block, loop = loop, loop.header, loop.parent
    return nest if nest and allocation.block not in nest.blocks else None


def _counts(loop: Loop, index: Value, extent: Value) -> bool:
    test = exit_test(loop)
    if not test or len(loop.exits()) > 1 or test.predicate not in ("slt", "ult"):
        return False
    induction = test.induction
    return [test.tested, induction.phi, test.bound, induction.start, induction.step] == [
        index,
        index,
        extent,
        i64(0),
        i64(1),
    ]
