"""The one place that exp, log, sin, pow and their like are sent to."""

from __future__ import annotations

from lanewise.frontend.emitter import Emitter
from lanewise.frontend.scalars import Scalar, constant, number
from lanewise.frontend.values import Known
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I64
from lanewise.library.catalog import MODULE_OF, math_function
from lanewise.numeric.kinds import FLOAT32, FLOAT64, INT64


def elementary(e: Emitter, name: str, *operands: ir.Value) -> ir.Value:
    """C's function of this name, on floats of one type. It gives NaN or infinity, and never raises."""
    type = operands[0].type
    if name not in MODULE_OF:
        function = e.module.declare(name if type.bits == 64 else name + "f", type, [type] * len(operands), pure=True)
        return e.call(type, function, *operands)
    from lanewise.frontend.builtins.primitives import out_of_line  # the import also registers their handlers

    kind = FLOAT64 if type.bits == 64 else FLOAT32
    arguments = [Scalar(kind, operand) for operand in operands]
    if name == "pow" and isinstance(exponent := operands[1], ir.ConstFloat):
        from lanewise.library.powers import is_simple_exponent, simple_power

        if is_simple_exponent(exponent.value):
            return number(e, e.inline(simple_power, arguments[0], constant(exponent.value))).ir
    if e.calls_math:
        return out_of_line(e, Known(math_function(name)), *arguments).ir
    if name == "pow" and (whole := _integer_argument(operands[1])):
        from lanewise.library.powers import whole_power

        return number(e, e.inline(whole_power, arguments[0], Scalar(INT64, e.resize(whole, I64, True)))).ir
    return number(e, e.inline(math_function(name), *arguments)).ir


def _integer_argument(value: ir.Value) -> ir.Value | None:
    """The kernel's own argument, if a float is that signed integer converted."""
    if not isinstance(value, Instr) or value.op is not ops.SITOFP:
        return None
    source = value.operands[0]
    while isinstance(source, Instr) and source.op is ops.SEXT:
        source = source.operands[0]
    return source if isinstance(source, ir.Argument) else None
