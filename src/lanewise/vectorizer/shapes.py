"""How each value differs between the lanes of a vector loop, whose lanes are trips of the nest's outermost loop."""

from __future__ import annotations

from collections.abc import Container

from lanewise.analysis.polynomial import Polynomial
from lanewise.analysis.regions import Repeat, Step, walk
from lanewise.ir import ops
from lanewise.ir.types import I64
from lanewise.ir.values import Value

INVARIANT = 0  # it can be worked out once, ahead of the loop
UNIFORM = 1  # all lanes agree, so one scalar holds it
VARYING = 2  # `forms` tells which of these change by a fixed stride from lane to lane


class Computed(Value):
    """The value of a polynomial in the first lane, as an operand."""

    __slots__ = ("polynomial", "shape")

    def __init__(self, polynomial: Polynomial, shape: int) -> None:
        self.type = I64
        self.polynomial = polynomial
        self.shape = shape


class Shapes:
    __slots__ = ("_shapes", "divergent")

    def __init__(self, tree: Repeat, unsteady: Container[Step]) -> None:
        """`unsteady` holds the loads whose memory the loop may change."""
        self._shapes = dict.fromkeys(tree.phis, VARYING)
        self.divergent: dict[Repeat, None] = {}  # the nested loops that lanes may leave at different times
        items = list(walk(tree.body))
        loops = [item for item in items if isinstance(item, Repeat)]
        steps = [item for item in items if isinstance(item, Step)]
        self._shapes.update({step: VARYING if step in unsteady else _least_shape(step) for step in steps})
        # Shapes only rise, and only a nested loop feeds a value back.
        while self._raise_shapes(steps, loops) and loops:
            pass

    def of(self, value: Value) -> int:
        if not isinstance(value, Step):
            return value.shape if isinstance(value, Computed) else INVARIANT
        if value not in self._shapes:  # a step that was added since
            self._shapes[value] = max([_least_shape(value), *map(self.of, value.operands)])
        return self._shapes[value]

    def is_invariant(self, value: Value) -> bool:
        return self.of(value) == INVARIANT

    def varies(self, value: Value) -> bool:
        return self.of(value) == VARYING

    def _raise_shapes(self, steps: list[Step], loops: list[Repeat]) -> bool:
        changed = False
        for step in steps:
            shape = max(map(self.of, step.operands), default=INVARIANT)
            if shape > self._shapes[step]:
                self._shapes[step] = shape
                changed = True
        for loop in loops:
            if loop not in self.divergent and any(map(self.varies, loop.exits)):
                self.divergent[loop] = None
                self._shapes.update(dict.fromkeys(loop.results, VARYING))
                changed = True
        return changed


def _least_shape(step: Step) -> int:
    return INVARIANT if step.op.pure or (step.op.checks and step.op is not ops.ALLOCATE) else UNIFORM
