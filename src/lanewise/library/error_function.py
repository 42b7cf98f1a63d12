"""The error function."""

from __future__ import annotations

from lanewise.library.exponentials import exp
from lanewise.library.exponents import at_most
from lanewise.library.formats import Real
from lanewise.library.primitives import copysign, format_of, multiply_add, polynomial


def erf(x: Real) -> Real:
    format = format_of(x)
    size = abs(x)
    if size < format.erf_split:
        return multiply_add(x, polynomial(x * x, format.erf), x)
    # What is missing from 1 shrinks faster than the errors in its logarithm grow.
    t = at_most(size, format.erf_limit) - format.erf_split
    decay = exp(t * polynomial(t, format.log_erfc))
    return copysign(multiply_add(decay, -format.erfc_at_split, 1.0), x)
