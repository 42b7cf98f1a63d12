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
        leading = multiply_add(square, format.erf[1], format.erf[0])
        return multiply_add(x, add_series(leading, square * square, square, format.erf[2:]), x)
    # What is missing from 1 shrinks faster than the errors in its logarithm grow.
    t = at_most(size, format.erf_limit) - format.erf_split
    curve = add_series(format.log_erfc_at_split, t * t, t, format.log_erfc[1:])
    decay = exp_in_range(multiply_add(t, format.log_erfc[0], curve))
    return copysign(multiply_add(decay, -0.25, 1.0), x)
