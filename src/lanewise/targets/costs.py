"""What an op costs, in cycles: its share of the core's throughput, and the wait for its result."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I32, IntType, Type
from lanewise.ir.values import Constant, Value
from lanewise.targets.target import Target
from lanewise.targets.units import BY_LANE

SCALAR = 0.25  # a simple op in a general register
VECTOR = 0.35  # a simple op in a vector register
LOAD = 0.4
STORE = 0.7
SHUFFLE = 0.6
LANE_MOVE = 0.9  # between one lane and a scalar register
GATHER_LATENCY = 26.0  # beyond a scalar load's
BRANCH = 0.5
MISPREDICTION = 14.0

_SHIFTS = (ops.SHL, ops.LSHR, ops.ASHR)
_FREE = (ops.FREEZE, ops.BITCAST, ops.PTRTOINT, ops.INTTOPTR, ops.PHI)
_FREE_AS_SCALARS = (ops.TRUNC, ops.ZEXT, ops.SEXT, ops.GEP, ops.ELEMENT)

# Throughput and latency of the scalar ops that aren't simple.
_SCALAR: dict[Op, tuple[float, float]] = {
    **dict.fromkeys((ops.FADD, ops.FSUB, ops.FMUL), (0.5, 3.0)),
    **dict.fromkeys((ops.FMA, ops.FMULADD), (0.5, 4.0)),
    **dict.fromkeys((ops.MUL, ops.MUL_CHECKED), (0.8, 3.0)),
    **dict.fromkeys(ops.DIVISIONS, (7.0, 14.0)),
    **dict.fromkeys((ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI), (1.0, 5.0)),
    **dict.fromkeys((ops.FPEXT, ops.FPTRUNC, ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.ROUNDEVEN), (0.7, 4.0)),
    **dict.fromkeys((ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.ABS), (0.6, 2.0)),
    **dict.fromkeys((ops.SADD_SAT, ops.SSUB_SAT, ops.UADD_SAT, ops.USUB_SAT), (1.3, 4.0)),
    **dict.fromkeys((ops.CHECK, ops.SUBSCRIPT, ops.ADD_CHECKED, ops.SUB_CHECKED, ops.BRANCH), (BRANCH, 1.0)),
    **dict.fromkeys((ops.CALL, ops.FREM), (25.0, 40.0)),
    ops.FDIV: (4.0, 12.0),
    ops.SQRT: (6.0, 16.0),
    ops.FCMP: (0.7, 2.0),
    ops.SELECT: (0.5, 1.0),
    ops.LOAD: (LOAD, 5.0),
    ops.STORE: (STORE, 1.0),
}


def latency(op: Op) -> float:
    return 0.0 if op in _FREE or op in _FREE_AS_SCALARS else _SCALAR.get(op, (SCALAR, 1.0))[1]


def scalar_cost(op: Op, type: Type, operands: Sequence[Value]) -> float:
    if op in _FREE or op in _FREE_AS_SCALARS:
        return 0.0
    if op in ops.DIVISIONS and isinstance(operands[1], Constant):
        return 1.8  # a multiplication and some shifts
    return _SCALAR.get(op, (SCALAR, 1.0))[0] * max(1, type.bits // 64)


def vector_cost(target: Target, op: Op, type: Type, operands: Sequence[Value], lanes: int) -> float:
    """Of `op` on `lanes` lanes; `type` and `operands` are those of one lane."""
    if lanes == 1 or op in _FREE:
        return scalar_cost(op, type, operands)
    widest = max((type, *(operand.type for operand in operands)), key=lambda type: type.bits)
    if widest is I1:  # without mask registers, a mask is as wide as what was compared
        return VECTOR * (1 if target.unit.has_mask_registers else target.registers_for(I32, lanes))
    each = _register_cost(target, op, widest, type, operands)
    if each == BY_LANE or widest.bits > 64 or not target.vector_bits:
        moves = 1 + sum(not isinstance(operand, Constant) for operand in operands)
        return lanes * (scalar_cost(op, type, operands) + moves * LANE_MOVE)
    return each * target.registers_for(widest, lanes)


def _register_cost(target: Target, op: Op, widest: Type, result: Type, operands: Sequence[Value]) -> float:
    if op in _SHIFTS and isinstance(operands[1], Constant):
        return VECTOR
    if op in ops.DIVISIONS and isinstance(operands[1], Constant) and widest.bits <= 32:
        return 8 * VECTOR
    if op.is_cast:
        widest = result if isinstance(result, IntType) else operands[0].type
    costs = target.unit.costs
    return costs.get(f"{op.name}.{widest.bits}") or costs.get(op.name) or (SHUFFLE if op.is_cast else VECTOR)
