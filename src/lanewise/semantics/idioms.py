"""Compound integer ops as formulas over exact integers. On a domain that builds IR, a formula is the op's lowering."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.numeric.bits import limits
from lanewise.numeric.exact import Integers, N


class Formula(Protocol):
    def __call__(self, integers: Integers[N], width: int, operands: Sequence[N], /) -> N:
        """The exact result, which the caller wraps to `width` bits."""


def _saturated(formula: Formula, signed: bool) -> Formula:
    def saturated(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
        return integers.clamp(formula(integers, width, operands), *limits(width, signed))

    return saturated


def _scaled_product(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    # LLVM leaves the rounding open, and overflow too; the code that it generates floors and wraps.
    a, b, scale = operands
    return (a * b) >> scale


def _scaled_quotient(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b, scale = operands
    return _floor_quotient(integers, width, (a << scale, b))


def _floor_quotient(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    quotient, remainder = integers.divide(a, b)
    return quotient - _rounded_up(integers, remainder, b)


def _floor_remainder(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    _, remainder = integers.divide(a, b)
    return remainder + integers.select(_rounded_up(integers, remainder, b), b, 0)


def _rounded_up(integers: Integers[N], remainder: N, divisor: N) -> N:
    """Whether a division toward zero that left this remainder went above the exact quotient."""
    return integers.select(divisor < 0, remainder > 0, remainder < 0)


def _high_product(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    return (a * b) >> width


def _rounded_product(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    return (a * b + (1 << width >> 2)) >> (width - 1)


def _rounded_average(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    return (a + b + 1) >> 1


def _distance(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b = operands
    return integers.select(a < b, b - a, a - b)


def _two_products(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    a, b, c, d = operands
    return a * b + c * d


def _operand(integers: Integers[N], width: int, operands: Sequence[N]) -> N:
    return operands[0]


# Whether each op reads its operands as signed, and its formula.
IDIOMS: dict[Op, tuple[bool, Formula]] = {
    ops.FLOOR_DIV: (True, _floor_quotient),
    ops.FLOOR_MOD: (True, _floor_remainder),
    ops.SMUL_FIX: (True, _scaled_product),
    ops.UMUL_FIX: (False, _scaled_product),
    ops.SMUL_FIX_SAT: (True, _saturated(_scaled_product, signed=True)),
    ops.UMUL_FIX_SAT: (False, _saturated(_scaled_product, signed=False)),
    ops.SDIV_FIX: (True, _scaled_quotient),
    ops.UDIV_FIX: (False, _scaled_quotient),
    ops.SDIV_FIX_SAT: (True, _saturated(_scaled_quotient, signed=True)),
    ops.UDIV_FIX_SAT: (False, _saturated(_scaled_quotient, signed=False)),
    ops.SMUL_HIGH: (True, _high_product),
    ops.UMUL_HIGH: (False, _high_product),
    ops.SMUL_ROUND_SAT: (True, _saturated(_rounded_product, signed=True)),
    ops.UAVG_ROUND: (False, _rounded_average),
    ops.SABS_DIFF: (True, _distance),
    ops.UABS_DIFF: (False, _distance),
    ops.TRUNC_SSAT: (True, _saturated(_operand, signed=True)),
    ops.TRUNC_USAT: (True, _saturated(_operand, signed=False)),
    ops.SDOT2: (True, _two_products),
}
