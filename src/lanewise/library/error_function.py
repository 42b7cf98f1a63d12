"""The error function."""

from __future__ import annotations

from lanewise.library.exponentials import exp_in_range
from lanewise.library.exponents import at_most
from lanewise.library.formats import Real
from lanewise.library.primitives import add_series, copysign, format_of, multiply_add


def erf(x: Real) -> Real:
    format = format_of(x)
    size = abs(x)
    if size < format.erf_split:
        square = x * x
        return multiply_add(x, add_series(format.erf[0], square, square, format.erf[1:]), x)
    # What is missing from 1 shrinks faster than the errors in its logarithm grow.
    t = at_most(size, format.erf_limit) - format.erf_split
    decay = exp_in_range(add_series(t * format.log_erfc[0], t * t, t, format.log_erfc[1:]))
    return copysign(multiply_add(decay, -format.erfc_at_split, 1.0), x)
