"""The domain of Python's own numbers, in which a meaning gives a value."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.numeric.exact import PythonIntegers

if TYPE_CHECKING:
    from lanewise.numeric.floats import FloatFormat


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def _square_root(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


def _ties_away(value: float) -> int:
    fraction, whole = math.modf(abs(value))
    return int(whole) + (fraction >= 0.5)


def _integral(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda value: math.copysign(rounding(value), value) if math.isfinite(value) else value


# A double has more than twice the digits of the narrower formats, so rounding these twice does no harm.
_IN_DOUBLES: dict[Op, Callable[..., float]] = {
    ops.FADD: operator.add,
    ops.FSUB: operator.sub,
    ops.FMUL: operator.mul,
    ops.FDIV: _divide,
    ops.FREM: _remainder,
    ops.SQRT: _square_root,
    ops.FLOOR: _integral(math.floor),
    ops.CEIL: _integral(math.ceil),
    ops.FTRUNC: _integral(math.trunc),
    ops.ROUND: _integral(_ties_away),
    ops.ROUNDEVEN: _integral(round),
}


class PythonDomain(PythonIntegers):
    def format_of(self, type: Type, /) -> FloatFormat:
        from lanewise.numeric.floats import format_of_width

        return format_of_width(type.bits)

    def arbitrary(self, width: int, /) -> int:
        return 0

    def arithmetic(self, op: Op, format: FloatFormat, operands: Sequence[int], /) -> int:
        for operand in operands:
            if format.is_nan(operand):
                return operand | format.quiet_bit
        if op is ops.FMA:
            result = format.fused_multiply_add(*operands)
        else:
            result = format.from_float(_IN_DOUBLES[op](*map(format.to_float, operands)))
        # The sign of a new NaN depends on the host, and our output must not.
        return format.nan if format.is_nan(result) else result

    def convert(self, pattern: int, source: FloatFormat, target: FloatFormat, /) -> int:
        return target.convert(pattern, source) | (target.quiet_bit if source.is_nan(pattern) else 0)

    def from_integer(self, value: int, format: FloatFormat, /) -> int:
        return format.compose(value)

    def to_integer(self, pattern: int, format: FloatFormat, width: int, /) -> int:
        return int(format.to_float(pattern)) if format.is_finite(pattern) else 1 << width


PYTHON = PythonDomain()
