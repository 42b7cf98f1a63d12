"""Refuses what NumPy refuses to do with a fixed-point array, where a kernel's own routines would take any element."""

from __future__ import annotations

from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.numeric import fixed_numpy
from lanewise.numeric.kinds import FixedKind


def checked_call(e: Emitter, callee: Known, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    """A call of one of NumPy's functions."""
    name = getattr(callee.value, "__name__", "")
    takes_fixed = any(map(_holds_fixed_array, (*arguments, *keywords.values())))
    if takes_fixed and name not in fixed_numpy.FUNCTIONS and name not in fixed_numpy.CONVERSIONS:
        raise e.error(f"NumPy's {name}() doesn't take a fixed-point array", fixed_numpy.FIX)
    result = e.invoke(callee, arguments, keywords)
    if name in fixed_numpy.CONVERSIONS and _holds_fixed_array(result):
        raise e.error(f"np.{name}() can't make a fixed-point array", "use a format's .array(...), or .copy()")
    return result


def _holds_fixed_array(value: Value) -> bool:
    if isinstance(value, Tuple):
        return any(map(_holds_fixed_array, value.items))
    return isinstance(value, ArrayLike) and isinstance(value.element.kind, FixedKind)
