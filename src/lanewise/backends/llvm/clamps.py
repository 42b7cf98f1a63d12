"""Finds the float clamps that AMD's `v_med3` computes exactly.

Python's `min` and `max` keep or drop a NaN according to the order of their operands, and likewise the sign of a zero.
So each candidate is tried on every class of input that can reach it.
"""

from __future__ import annotations

import math

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NNAN
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import FLOAT
from lanewise.ir.values import Constant, ConstFloat, Value, const_float
from lanewise.semantics.folder import fold

_CHOICES = (ops.SELECT, ops.FCMP, ops.MINNUM, ops.MAXNUM, ops.MINIMUM, ops.MAXIMUM, ops.MINIMUMNUM, ops.MAXIMUMNUM)
_DEPTH = 4


def lift_clamps(function: Function) -> None:
    for instr in list(function.instructions()):
        if instr.type is FLOAT and instr.op in _CHOICES:
            leaves = dict.fromkeys(_leaves(instr, _DEPTH))
            bounds = sorted((each for each in leaves if isinstance(each, ConstFloat)), key=lambda each: each.value)
            variables = [each for each in leaves if each not in bounds]
            if len(bounds) == 2 and len(variables) == 1 and _is_median(instr, variables[0], *bounds):
                instr.replace_with(Builder.ahead_of(instr).apply(ops.FMED3, *variables, *bounds))


def _leaves(value: Value, depth: int) -> list[Value]:
    if not isinstance(value, Instr) or value.op not in _CHOICES or not depth:
        return [value]
    return [leaf for operand in value.operands for leaf in _leaves(operand, depth - 1)]


def _is_median(clamp: Instr, variable: Value, low: ConstFloat, high: ConstFloat) -> bool:
    if variable.type is not FLOAT or not -math.inf < low.value < high.value < math.inf:
        return False
    samples = [-math.inf, low.value, low.value / 2 + high.value / 2, high.value, math.inf, 0.0]
    samples += [-0.0] * (not _is_converted(variable)) + [math.nan] * _may_be_nan(variable)
    for sample in samples:
        given = const_float(FLOAT, sample)
        ordered = sorted((given, low, high), key=lambda each: (each.value, math.copysign(1, each.value)))
        if _evaluate(clamp, variable, given) is not (low if math.isnan(sample) else ordered[1]):
            return False
    return True


def _evaluate(value: Value, variable: Value, given: Constant) -> Value | None:
    if value is variable or not isinstance(value, Instr):
        return given if value is variable else value
    operands = [_evaluate(operand, variable, given) for operand in value.operands]
    return fold(value.op, value.type, [each for each in operands if each], 0, value.attr) if all(operands) else None


def _is_converted(value: Value) -> bool:
    return isinstance(value, Instr) and value.op in (ops.SITOFP, ops.UITOFP)


def _may_be_nan(value: Value) -> bool:
    """A converted integer is no NaN, and stays so when it is scaled or shifted by a finite constant."""
    while isinstance(value, Instr) and not value.flags & NNAN and not _is_converted(value):
        constant = value.operands[-1] if value.operands else None
        is_ordinary = isinstance(constant, ConstFloat) and math.isfinite(constant.value) and constant.value != 0
        if value.op not in (ops.FPTRUNC, ops.FNEG) and not (
            value.op in (ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV) and is_ordinary
        ):
            return True
        value = value.operands[0]
    return not isinstance(value, Instr)
