"""The median of three, as plain Python."""

from __future__ import annotations

import math
from typing import TypeVar

Number = TypeVar("Number", bound=float)


def med3(a: Number, b: Number, c: Number) -> Number:
    """The median of three; with a NaN among them, the least of the others. -0.0 counts as less than 0.0."""
    numbers = sorted((x for x in (a, b, c) if x == x), key=lambda x: (x, x == 0 and math.copysign(1.0, x)))
    if len(numbers) == 3:
        return numbers[1]
    return numbers[0] if numbers else c
