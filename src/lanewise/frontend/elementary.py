"""The one place that exp, log, sin, pow and their like are sent to."""

from __future__ import annotations

from lanewise.frontend.emitter import Emitter
from lanewise.ir import values as ir


def elementary(e: Emitter, name: str, *operands: ir.Value) -> ir.Value:
    """C's function of this name, on floats of one type. It gives NaN or infinity, and never raises."""
    type = operands[0].type
    function = e.module.declare(name if type.bits == 64 else name + "f", type, [type] * len(operands), pure=True)
    return e.call(type, function, *operands)
