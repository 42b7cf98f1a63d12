"""Rewrites the idiom ops as plain ones, or as the instructions that a target has for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.fixed import aarch64, x86
from lanewise.fixed.ir_domain import IrDomain
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import I16, I32, I64, vector
from lanewise.ir.values import Value, zero
from lanewise.semantics.idioms import IDIOMS
from lanewise.targets.target import Target

_SELECTORS = {"x86": x86.select, "aarch64": aarch64.select}


def lower_idioms(function: Function, target: Target | None = None, *, own_only: bool = False) -> bool:
    """Without a target, the result is IR that any back end takes. `own_only` leaves LLVM's intrinsics alone."""
    select = _SELECTORS.get(target.architecture) if target else None
    changed = False
    for block in function.blocks:
        for instr in block.body:
            if (instr.op in IDIOMS or instr.op in _DIRECT) and (not own_only or instr.op.name.startswith("lw.")):
                builder = Builder.ahead_of(instr)
                chosen = select(builder, instr, target) if select and target and instr.type.lanes else None
                instr.replace_with(chosen or _DIRECT.get(instr.op, _by_formula)(builder, instr))
                changed = True
    return changed


def _by_formula(builder: Builder, instr: Instr) -> Value:
    signed, formula = IDIOMS[instr.op]
    domain = IrDomain(builder, instr.type.lanes)
    operands = [domain.read(operand, signed) for operand in instr.operands]
    return formula(domain, instr.type.bits, operands).at(instr.type.bits)


# The formulas of these ops are exact in a wider type, and the code below needs none.


def _floor_division(builder: Builder, instr: Instr) -> Value:
    dividend, divisor = instr.operands
    nothing = zero(instr.type)
    remainder = builder.apply(ops.SREM, dividend, divisor)
    signs_differ = builder.icmp("slt", builder.apply(ops.XOR, remainder, divisor), nothing)
    went_up = builder.apply(ops.AND, builder.icmp("ne", remainder, nothing), signs_differ)
    if instr.op is ops.FLOOR_MOD:
        return builder.apply(ops.ADD, remainder, builder.select(went_up, divisor, nothing))
    quotient = builder.apply(ops.SDIV, dividend, divisor)
    return builder.apply(ops.SUB, quotient, builder.resize(went_up, instr.type, signed=False))


def _distance(builder: Builder, operands: Sequence[Value], signed: bool) -> Value:
    larger, smaller = (ops.SMAX, ops.SMIN) if signed else (ops.UMAX, ops.UMIN)
    return builder.apply(ops.SUB, builder.apply(larger, *operands), builder.apply(smaller, *operands))


def _two_products(builder: Builder, instr: Instr) -> Value:
    a, b, c, d = (builder.resize(operand, instr.type, signed=True) for operand in instr.operands)
    return builder.apply(ops.ADD, builder.apply(ops.MUL, a, b), builder.apply(ops.MUL, c, d))


def _add_neighbours(builder: Builder, value: Value) -> Value:
    even, odd = (builder.shuffle(value, None, range(first, value.type.lanes, 2)) for first in (0, 1))
    return builder.apply(ops.ADD, even, odd)


def _dot_pairs(builder: Builder, instr: Instr) -> Value:
    a, b = (builder.resize(operand, operand.type.with_scalar(I32), signed=True) for operand in instr.operands)
    return _add_neighbours(builder, builder.apply(ops.MUL, a, b))


def _sum_distances(builder: Builder, instr: Instr) -> Value:
    total = _distance(builder, instr.operands, signed=False)
    for wider in (I16, I32, I64):
        total = _add_neighbours(builder, builder.resize(total, vector(wider, total.type.lanes), signed=False))
    return total


_DIRECT: dict[Op, Callable[[Builder, Instr], Value]] = {
    ops.FLOOR_DIV: _floor_division,
    ops.FLOOR_MOD: _floor_division,
    ops.SABS_DIFF: lambda builder, instr: _distance(builder, instr.operands, signed=True),
    ops.UABS_DIFF: lambda builder, instr: _distance(builder, instr.operands, signed=False),
    ops.SDOT2: _two_products,
    ops.SDOT_PAIRS: _dot_pairs,
    ops.SUM_ABS_DIFF: _sum_distances,
}
