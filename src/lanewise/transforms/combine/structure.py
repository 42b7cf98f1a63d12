"""Simplifications of what has no lane-by-lane meaning: phis, branches, checks, addresses, vectors and aggregates.

Each gives the value that replaces the instruction, the instruction itself if it was changed or erased, or None.
"""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.values import TRUE, Constant, ConstInt, Value, lane_of, poison

# How far back a search for the writer of a lane or field goes, so that a long chain costs linear time.
_REACH = 64


def _is_zero(value: Value) -> bool:
    return isinstance(value, ConstInt) and value.unsigned == 0


def _phi(phi: Instr) -> Value | None:
    others = (operand for operand in phi.operands if operand is not phi)
    first = next(others, None)
    return first if all(operand is first for operand in others) else None


def _branch(branch: Instr) -> Value | None:
    condition = branch.operands[0]
    if not (isinstance(condition, Instr) and condition.op is ops.XOR and condition.operands[1] is TRUE):
        return None
    branch.set_operand(0, condition.operands[0])
    branch.targets.reverse()
    branch.weights = branch.weights and branch.weights[::-1]
    return branch


def _check(check: Instr) -> Value | None:
    if check.operands[0] is not TRUE:
        return None
    check.erase()
    return check


def _address(gep: Instr) -> Value | None:
    base, *indices = gep.operands
    return base if base.type is gep.type and all(map(_is_zero, indices)) else None


def _extract_element(extract: Instr) -> Value | None:
    source, index = extract.operands
    if not isinstance(index, ConstInt) or index.unsigned >= source.type.lanes:
        return None
    lane = index.unsigned
    for _ in range(_REACH):
        if isinstance(source, Constant):
            return lane_of(source, lane)
        if not isinstance(source, Instr):
            break
        if source.op is ops.INSERTELEMENT and isinstance(written := source.operands[2], ConstInt):
            if written.unsigned == lane:
                return source.operands[1]
            source = source.operands[0]
        elif source.op is ops.SHUFFLEVECTOR:
            if source.attr[lane] < 0:
                return poison(extract.type)
            side, lane = divmod(source.attr[lane], source.operands[0].type.lanes)
            source = source.operands[side]
        else:
            break
    return None


def _shuffle(shuffle: Instr) -> Value | None:
    first = shuffle.operands[0]
    if shuffle.type is first.type and all(taken in (lane, -1) for lane, taken in enumerate(shuffle.attr)):
        return first
    return None


def _extract_value(extract: Instr) -> Value | None:
    source = extract.operands[0]
    for _ in range(_REACH):
        if not isinstance(source, Instr) or source.op is not ops.INSERTVALUE:
            break
        if source.attr == extract.attr:
            return source.operands[1]
        if source.attr[0] == extract.attr[0]:
            break
        source = source.operands[0]
    return None


SIMPLIFIERS: dict[Op, Callable[[Instr], Value | None]] = {
    ops.PHI: _phi,
    ops.BRANCH: _branch,
    ops.CHECK: _check,
    ops.GEP: _address,
    ops.EXTRACTELEMENT: _extract_element,
    ops.SHUFFLEVECTOR: _shuffle,
    ops.EXTRACTVALUE: _extract_value,
}
