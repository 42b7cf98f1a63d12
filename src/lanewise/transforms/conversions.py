"""One comparison on the usual path for the checks that guard a float's conversion to an integer."""

from __future__ import annotations

from itertools import pairwise

from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import ConstFloat, Value, const_float
from lanewise.transforms.edges import move, split_after


def screen_conversions(function: Function) -> bool:
    """`check(x is not NaN); check(low <= x < high)` runs only where `abs(x)` is not well inside those limits."""
    changed = False
    for block in list(function.blocks):
        for first, second, number, limit in reversed(screens(block)):
            _divert(first, second, number, limit)
            changed = True
    return changed


def screens(block: Block) -> list[tuple[Instr, Instr, Value, float]]:
    """Each such pair of checks, with the float that they test and a magnitude below which both pass."""
    effects = [instr for instr in block.body if not instr.op.pure or instr.op.may_trap]
    return [
        (first, second, *screen)
        for first, second in pairwise(effects)
        if first.op is second.op is ops.CHECK and (screen := _screen(first.operands[0], second.operands[0]))
    ]


def _comparison(value: Value, *predicates: str) -> tuple[Value, float] | None:
    if not isinstance(value, Instr) or value.op is not ops.FCMP or value.attr not in predicates:
        return None
    tested, limit = value.operands
    return (tested, limit.value) if isinstance(limit, ConstFloat) else None


def _screen(is_number: Value, is_inside: Value) -> tuple[Value, float] | None:
    if not isinstance(is_inside, Instr) or is_inside.op is not ops.AND:
        return None
    number = _comparison(is_number, "ord")
    above, below = _comparison(is_inside.operands[0], "oge", "ogt"), _comparison(is_inside.operands[1], "ole", "olt")
    if not (number and above and below) or not number[0] is above[0] is below[0] or number[1] != 0:
        return None
    # An unsigned target's limits are too lopsided.
    return (number[0], min(-above[1], below[1])) if -above[1] >= below[1] / 2 > 0 else None


def _divert(first: Instr, second: Instr, number: Value, limit: float) -> None:
    builder = Builder(first.block, loc=first.loc)
    rare, after = builder.new_block("extreme"), split_after(second, "converted")
    for check in (first, second):
        move(check, rare)
    Builder(rare).jump(after)
    is_small = builder.fcmp("olt", builder.apply(ops.FABS, number), const_float(number.type, limit))
    builder.branch(is_small, after, rare, LIKELY_WEIGHTS)
