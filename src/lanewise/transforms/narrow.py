"""Computes each integer in the narrowest machine type that is exact, so that vectors get more lanes.

First the idioms are lifted, since each keeps a wide intermediate value out of the lanes altogether. Then every
remaining op gets a width, from the range of its result and from how many of its low bits are used.
"""

from __future__ import annotations

from lanewise.analysis.loops import Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.wraps import carries_wrapped_sum, defer_wraps

_RESIZES = (ops.SEXT, ops.ZEXT, ops.TRUNC)


def narrow(function: Function) -> bool:
    resizing = [block for block in function.blocks if _has_narrow_data(block)]
    if not resizing:
        return False
    dominators = Dominators(function)
    loops = Loops(dominators)
    if len(dominators.order) < len(function.blocks) or not any(block in loops.innermost for block in resizing):
        return False

    from lanewise.transforms.narrowing.facts import Facts
    from lanewise.transforms.narrowing.idioms import lift_idioms, pair_products
    from lanewise.transforms.narrowing.rewriting import rewrite
    from lanewise.transforms.narrowing.widths import Widths

    changed = defer_wraps(loops)
    facts = Facts(function, dominators, loops)
    changed |= lift_idioms(facts)
    changed |= eliminate_dead_code(function)
    if rewrite(facts, Widths(facts)):
        eliminate_dead_code(function)
        changed = True
    return pair_products(loops) or changed


def _has_narrow_data(block: Block) -> bool:
    return any(map(_resizes_data, block.body)) or any(map(carries_wrapped_sum, block.phis))


def _resizes_data(instr: Instr) -> bool:
    return instr.op in _RESIZES and not instr.type.lanes and min(instr.type.bits, instr.operands[0].type.bits) > 1
