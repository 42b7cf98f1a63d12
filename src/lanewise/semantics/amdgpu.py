"""The floating-point mode of AMD's GPUs, on which the meaning of `fmed3` depends."""

from __future__ import annotations

from lanewise.ir.instructions import Function
from lanewise.ir.values import ConstFloat, Value
from lanewise.numeric.floats import format_of_width
from lanewise.semantics.floats import is_signalling

_SHADER_CONVENTIONS = ("vs", "ls", "hs", "es", "gs", "ps", "cs", "cs_chain", "cs_chain_preserve")


def signals(value: Value) -> bool:
    """Whether it is a signalling NaN. A value that is not a constant counts as quiet."""
    return isinstance(value, ConstFloat) and bool(is_signalling(value.pattern, format_of_width(value.type.bits)))


def in_ieee_mode(function: Function) -> bool:
    """Whether this function runs with signalling NaNs as IEEE 754-2008 has them."""
    if (function.attributes.get('"target-cpu"') or "").startswith('"gfx12'):
        return True  # these have no other mode
    stated = function.attributes.get('"amdgpu-ieee"')
    if stated:
        return stated == '"true"'
    return not any(word.removeprefix("amdgpu_") in _SHADER_CONVENTIONS for word in function.qualifiers.split())
