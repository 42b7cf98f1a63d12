"""Bounds of sums of products that share a factor, such as the blend `a * w + b * (255 - w)`.

Interval arithmetic lets each `w` take its own worst value. But what is linear in `w` has its extremes where `w` has.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import product

from lanewise.analysis.intervals import Interval, join, multiply
from lanewise.analysis.linear import Linear
from lanewise.ir.values import Value

Products = Mapping[Value, tuple[Linear, Linear]]  # the atoms that are exact products, with their factors

_MOST_SHARED = 3
_DEEPEST = 3


def corner_bounds(form: Linear, products: Products, interval_of: Callable[[Value], Interval]) -> Interval | None:
    """None where there is nothing to gain over interval arithmetic."""
    if not any(atom in products for atom in form.terms):
        return None
    squared: set[Value] = set()

    def leaves(form: Linear, depth: int) -> list[Value]:
        found = []
        for atom in form.terms:
            if depth and atom in products:
                left, right = (leaves(factor, depth - 1) for factor in products[atom])
                squared.update(set(left).intersection(right))
                found += left + right
            else:
                found.append(atom)
        return found

    def evaluate(form: Linear, pinned: dict[Value, int], depth: int) -> Interval:
        low = high = form.constant
        for atom, coefficient in form.terms.items():
            if depth and atom in products:
                bounds = multiply(*(evaluate(factor, pinned, depth - 1) for factor in products[atom]))
            else:
                bounds = (pinned[atom], pinned[atom]) if atom in pinned else interval_of(atom)
            low += coefficient * bounds[coefficient < 0]
            high += coefficient * bounds[coefficient > 0]
        return low, high

    uses = Counter(leaves(form, _DEEPEST))
    shared = [atom for atom, count in uses.items() if count > 1 and atom not in squared][:_MOST_SHARED]
    if not shared:
        return None
    corners = product(*map(interval_of, shared))
    return reduce(join, [evaluate(form, dict(zip(shared, corner, strict=True)), _DEEPEST) for corner in corners])
