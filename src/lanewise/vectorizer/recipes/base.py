"""What every recipe has."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.analysis.regions import Step
from lanewise.ir.values import Value
from lanewise.vectorizer.accesses import steps_in
from lanewise.vectorizer.lanes import Lanes, Width
from lanewise.vectorizer.refusal import quoted
from lanewise.vectorizer.shapes import Computed

IMPOSSIBLE = float("inf")


def expanded(values: Sequence[Value]) -> list[Value]:
    """The values, and those that any polynomial among them is worked out from."""
    polynomials = [value.polynomial for value in values if isinstance(value, Computed)]
    return [*values, *(step for polynomial in polynomials for step in steps_in(polynomial))]


class Recipe:
    gains_from_overlap = False  # whether it is a chain of dependent work, which interleaving speeds up even as scalars

    def __init__(self, inputs: Sequence[Value], outputs: Sequence[Step]) -> None:
        self.inputs = expanded(inputs)
        self.outputs = list(outputs)

    def cost(self, width: Width) -> float:
        """Cycles for one chunk of `width.trips` trips."""
        raise NotImplementedError

    def emit(self, lanes: Lanes) -> None:
        raise NotImplementedError

    @property
    def note(self) -> str:
        """What `explain` says of it, if anything."""
        return ""


class StepRecipe(Recipe):
    """A recipe for one step, which `Serial` can also take lane by lane."""

    def __init__(self, step: Step, inputs: Sequence[Value] | None = None) -> None:
        super().__init__(step.inputs if inputs is None else inputs, [step])
        self.step = step


class Recurrence(Recipe):
    """Stands for some phis of the outermost loop, and carries values of its own from chunk to chunk.

    The phis' start values are operands of `begin` and `finish`, so the same recipe serves an epilogue, which starts
    where the main loop stopped.
    """

    manner = ""  # how `explain` says that its phis are carried
    rounds_differently = False  # whether it regroups float arithmetic

    def __init__(self, phis: Sequence[Step], inputs: Sequence[Value], outputs: Sequence[Step] = ()) -> None:
        super().__init__(inputs, outputs)
        self.phis = list(phis)

    @property
    def note(self) -> str:
        names = ", ".join(dict.fromkeys(quoted(phi.source.name, "a variable") for phi in self.phis))
        return f"{names or 'dependent accesses'} {self.manner}"

    def begin(self, lanes: Lanes, starts: list[Value]) -> list[Value]:
        """What is carried into the first chunk."""
        return starts

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        """Emits one chunk's work, and gives what is carried out of it."""
        raise NotImplementedError

    def finish(self, lanes: Lanes, carried: list[Value], starts: list[Value]) -> list[Value]:
        """The phis' values after the last whole chunk."""
        return carried

    def latency(self, width: Width) -> float:
        """The cycles that one chunk must wait for the one before."""
        return 1.0

    def finishing_cost(self, width: Width) -> float:
        return 0.0

    def registers(self, width: Width) -> int:
        """How many vector registers it holds throughout."""
        return 0

    def emit(self, lanes: Lanes) -> None:
        lanes.carried[self] = self.advance(lanes, lanes.carried[self])
