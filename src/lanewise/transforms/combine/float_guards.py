"""The guards that are about floats. Most kernels meet none, so this module loads on demand."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.values import ConstFloat, Value
from lanewise.numeric.floats import format_of_width
from lanewise.semantics.amdgpu import in_ieee_mode, signals
from lanewise.semantics.floats import is_power_of_two

# Ops whose result is never below zero, and those for which that holds if it does for their float operands.
NEVER_NEGATIVE = (ops.FABS, ops.SQRT, ops.UITOFP)
KEEP_NON_NEGATIVE = (ops.FADD, ops.FMUL, ops.FMA, ops.FMULADD, ops.FPEXT, ops.FPTRUNC)

_MOST_VISITED = 32


def holds(guard: str, root: Instr, arguments: list[Value]) -> bool:
    if guard in ("ieee", "not_ieee"):
        return in_ieee_mode(root.block.function) == (guard == "ieee")
    return all(map(_PROPERTIES[guard], arguments))


def _is_power_of_two(value: Value) -> bool:
    return isinstance(value, ConstFloat) and bool(is_power_of_two(value.pattern, format_of_width(value.type.bits)))


def _is_never_negative(value: Value) -> bool:
    """A NaN and -0 are not below zero. A loop's phi is assumed to qualify: it does by induction, if all else does."""
    reached = [value]
    for current in reached:
        sources = _sources(current)
        if sources is None or len(reached) > _MOST_VISITED:
            return False
        reached += (source for source in sources if source not in reached)
    return True


def _sources(value: Value) -> list[Value] | None:
    """The values that must not be negative for this one not to be. None if nothing would be enough."""
    if isinstance(value, ConstFloat):
        return None if value.value < 0 else []
    if not isinstance(value, Instr):
        return None
    op, operands = value.op, value.operands
    if op in NEVER_NEGATIVE:
        return []
    if op in (ops.FMUL, ops.FMA, ops.FMULADD) and operands[0] is operands[1]:
        return operands[2:]
    if op is ops.SELECT:
        return operands[1:]
    return operands if op is ops.PHI or op in KEEP_NON_NEGATIVE else None


_PROPERTIES: dict[str, Callable[[Value], bool]] = {
    "power_of_two": _is_power_of_two,
    "never_negative": _is_never_negative,
    "signals": signals,
    "quiet": lambda value: not signals(value),
}
