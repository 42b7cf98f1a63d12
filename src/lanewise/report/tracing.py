"""Compiles a kernel once more, and keeps what a plain compile throws away: the IR after each pass, and the plans."""

from __future__ import annotations

from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

from lanewise.analysis.frequencies import block_frequencies
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.explain import Explanation
from lanewise.gpu.pipeline import Offloaded
from lanewise.ir.instructions import Block, Function
from lanewise.ir.printer import local_names, print_function
from lanewise.kernel import Kernel, Options
from lanewise.numeric.kinds import Kind
from lanewise.optimizer import Pass
from lanewise.pipeline import Optimized
from lanewise.profiling.summary import plural
from lanewise.report.graphs import Node
from lanewise.vectorizer.driver import Verdict

# What is needed to compile the kernel again. It holds no argument, so a report keeps no array alive.
Origin = tuple[FunctionType, Options, Sequence[Kind]]


class Snapshot(NamedTuple):
    step: str
    text: str


class Trace(NamedTuple):
    explanation: Explanation
    verdicts: list[Verdict]
    snapshots: dict[str, list[Snapshot]]  # by function
    graphs: dict[str, list[Node]]  # of the optimized functions
    assembly: str


def trace(origin: Origin) -> Trace:
    function, options, kinds = origin
    traced = (_TracedForGpu if options.target == "vulkan" else _Traced)(Kernel(function, options), kinds)
    graphs = {each.name: _graph(each) for each in traced.snapshots}
    snapshots = {each.name: steps for each, steps in traced.snapshots.items()}
    return Trace(traced.explanation(), traced.verdicts, snapshots, graphs, traced.assembly())


class _Traced(Optimized):
    def __init__(self, kernel: Kernel[..., Any], kinds: Sequence[Kind]) -> None:
        self.snapshots: dict[Function, list[Snapshot]] = {}
        self._after_pass = self._note
        super().__init__(kernel, (), kinds, frozenset(), False)

    def _translated(self) -> None:
        super()._translated()
        self.snapshots[self.function] = [Snapshot("front end", print_function(self.function))]

    def _note(self, function: Function, step: Pass) -> None:
        name = step.__name__.strip("_").replace("_", " ") if function in self.snapshots else "outlined for threads"
        self.snapshots.setdefault(function, []).append(Snapshot(name, print_function(function)))


class _TracedForGpu(_Traced, Offloaded):
    pass


def _graph(function: Function) -> list[Node]:
    probabilities = EdgeProbabilities(function)
    frequencies, names = block_frequencies(function, probabilities), local_names(function)
    positions = {block: position for position, block in enumerate(function.blocks)}
    return [
        Node(
            [("", names[block]), ("", _contents(block))],
            frequencies[block],
            {positions[target]: float(share) for target, share in probabilities.by_target(block).items()},
        )
        for block in function.blocks
    ]


def _contents(block: Block) -> str:
    instructions = block.instructions
    vectors = sum(instr.type.text.startswith("<") for instr in instructions)
    lines = sorted({instr.loc.line for instr in instructions if instr.loc})
    place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}" if lines else ""
    parts = plural(len(instructions), "instruction"), vectors and f"{vectors} vector", place
    return ", ".join(part for part in parts if part)
