"""Post-dominators, as the dominators of a function's mirror image."""

from __future__ import annotations

from lanewise.analysis.components import strong_components
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators, reverse_postorder
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import VOID


class PostDominators:
    __slots__ = ("_dominators", "_image")

    def __init__(self, function: Function) -> None:
        order = reverse_postorder(function)
        mirror = Function(function.name, VOID, ())
        end = mirror.add_block()
        self._image = {block: mirror.add_block() for block in order}
        self._connect(end, _last_blocks(order))
        for block, image in self._image.items():
            self._connect(image, [source for source in block.predecessors if source in self._image])
        self._dominators = Dominators(mirror)

    def post_dominates(self, first: Block, second: Block) -> bool:
        """Whether every path from `second` to the function's end passes `first`. Both must be reachable."""
        return self._dominators.dominates(self._image[first], self._image[second])

    def _connect(self, image: Block, blocks: list[Block]) -> None:
        image.insert(Instr(ops.SWITCH, VOID, targets=[self._image[block] for block in blocks]))


def _last_blocks(order: list[Block]) -> list[Block]:
    """Where paths end: the blocks without successors, and one block of each endless loop."""
    last = []
    for component in strong_components(order, lambda block: block.predecessors):
        if set(component).issuperset(target for block in component for target in block.successors):
            last.append(component[-1])
    return last
