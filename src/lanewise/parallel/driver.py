"""Finds a kernel's `prange` loops and outlines each that can be.

This comes before the optimizer proves anything, since a proof may rest on the earlier iterations having run.
"""

from __future__ import annotations

from collections.abc import Container

from lanewise.ir.instructions import Function, Location, Module
from lanewise.parallel.effects import refuse_ordered_effects
from lanewise.parallel.obstacles import Serial
from lanewise.parallel.outline import Outlined
from lanewise.parallel.tallies import TallyingPlan
from lanewise.transforms.loop_form import simple_loops

_OVERLAP = "the arrays of this call overlap"
_NESTED = "the prange loop around it has the threads"


class Threading:
    """What became of the `prange` loops."""

    def __init__(self, module: Module, origins: Container[Location], overlapping: bool) -> None:
        self._module, self._origins, self._overlapping = module, origins, overlapping
        self.outlined: list[Outlined] = []  # each ahead of those around it
        self.in_order: dict[Location, str] = {}  # why a loop runs on one thread

    def outline_loops(self, function: Function, is_piece: bool = False) -> None:
        settled = set()
        while True:
            dominators, loops = simple_loops(function)
            # A piece's outermost loop is the one that it was made from.
            candidates = (loop for loop in loops.all if loop.header not in settled and (loop.parent or not is_piece))
            loop = next((loop for loop in candidates if loop.header.origin in self._origins), None)
            if loop is None:
                return
            settled.add(loop.header)
            origin = loop.header.origin
            assert origin is not None
            try:
                refuse_ordered_effects(loop)
                self._outline(TallyingPlan(loop, origin, loops, dominators), is_piece)
            except Serial as reason:
                self.in_order[origin] = str(reason)

    def _outline(self, plan: TallyingPlan, is_nested: bool) -> None:
        reason = plan.in_order or (_OVERLAP if self._overlapping else _NESTED if is_nested else "")
        if reason:
            self.in_order[plan.origin] = reason
        if plan.rounded or not reason:  # a float reduction keeps its order on one thread too
            outlined = Outlined(self._module, plan, shared=not reason or reason is _NESTED)
            self.outline_loops(outlined.piece, is_piece=True)
            self.outlined.append(outlined)
