"""Division, for scalars and arrays."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from lanewise.fixed import numbers
from lanewise.fixed.emitter import Operand, Plain, Scaled, iso_type
from lanewise.fixedpoint.formats import FixedFormat, format_object, spec_of
from lanewise.fixedpoint.scalars import EMITTER, Fixed
from lanewise.fixedpoint.storage import from_pairs
from lanewise.numeric.fixed_format import complex_format
from lanewise.numeric.fixed_objects import ArrayObject


def divide(a: object, b: object, format: FixedFormat) -> Any:
    """The exact quotient `a / b`, quantized to `format`. Either side may be an array."""
    target = spec_of(format)
    if not any(isinstance(side, ArrayObject | np.ndarray) for side in (a, b)):
        return EMITTER.divide(_scalar(a), _scalar(b), target)
    from lanewise.fixedpoint import elementwise

    return elementwise.apply(_quotient_in(format), target, _described(a)[0], _described(b)[0])


def true_divide(a: Any, b: Any) -> Any:
    """`a / b`, where one side is a fixed-point array."""
    if isinstance(a, ArrayObject) and a.spec.part:
        return _divide_parts(a, b)
    target = iso_type(_described(a)[1], _described(b)[1])
    if target is not None:
        return divide(a, b, format_object(target))
    divisor = numbers.plain_operand(b)
    moved = EMITTER.divide_exactly(Fixed(a.spec, 0, True), divisor) if divisor else None
    if divisor is None or moved is None:
        raise TypeError(f"{numbers.INEXACT_DIVISION}; {numbers.DIVISION_FIX}")
    return type(a)(moved.spec, (-a if divisor.raw < 0 else a.copy()).storage, False)


def _divide_parts(a: Any, b: Any) -> Any:
    real, imag = a.real / b, a.imag / b
    spec = complex_format(real.spec)
    return type(a)(spec, from_pairs(np.stack((real.storage, imag.storage), axis=-1), spec), False)


def _scalar(value: object) -> Operand[int]:
    operand = value if isinstance(value, Fixed) else numbers.plain_operand(value)
    if operand is None:
        raise TypeError(f"a fixed-point division takes fixed-point values and ints, not {type(value).__name__}")
    return operand


def _described(value: object) -> tuple[object, Operand[int]]:
    """An operand as a loop takes it, and a scalar of its type."""
    from lanewise.fixedpoint import elementwise

    operand, spec, is_plain = elementwise.exact_operand(value) or (value, _scalar(value).spec, False)
    elementwise.require_real(spec, "a division")
    return operand, (Plain if is_plain else Scaled)(spec, 0)


@lru_cache(256)
def _quotient_in(format: FixedFormat) -> Any:
    def quotient(a: Any, b: Any) -> Any:
        return divide(a, b, format)

    return quotient
