"""Natural loops and how they nest."""

from __future__ import annotations

from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import Value


class Loop:
    __slots__ = ("blocks", "children", "header", "latches", "parent")

    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header = header
        self.latches = latches
        self.parent: Loop | None = None
        self.children: list[Loop] = []
        self.blocks: dict[Block, None] = {}  # in reverse postorder, those of nested loops included

    @property
    def preheader(self) -> Block | None:
        """The only block that enters the loop, if it goes nowhere else."""
        outside = [block for block in self.header.predecessors if block not in self.blocks]
        return outside[0] if len(outside) == 1 and len(outside[0].successors) == 1 else None

    def exits(self) -> list[tuple[Block, Block]]:
        """The edges that leave the loop."""
        return [(block, target) for block in self.blocks for target in block.successors if target not in self.blocks]

    def around(self, block: Block) -> Loop | None:
        """The innermost loop that holds both this one and `block`."""
        loop: Loop | None = self
        while loop and block not in loop.blocks:
            loop = loop.parent
        return loop

    def defines(self, value: Value) -> bool:
        return isinstance(value, Instr) and value.block in self.blocks

    def instructions(self) -> list[Instr]:
        return [instr for block in self.blocks for instr in block.instructions]


class Loops:
    """A function's loop forest. A cycle with several entries is not a loop."""

    __slots__ = ("all", "innermost", "outermost")

    def __init__(self, dominators: Dominators) -> None:
        self.all: list[Loop] = []  # each ahead of those nested in it
        self.innermost: dict[Block, Loop] = {}
        for header in reversed(dominators.order):
            sources = [block for block in header.predecessors if block in dominators.position]
            latches = [block for block in sources if dominators.dominates(header, block)]
            if latches:
                self.all.append(self._discover(Loop(header, latches), dominators))
        self.all.reverse()
        self.outermost = [loop for loop in self.all if loop.parent is None]
        for loop in self.all:
            if loop.parent:
                loop.parent.children.append(loop)
        for block in dominators.order:
            self.adopt(block, self.innermost.get(block))

    def adopt(self, block: Block, loop: Loop | None) -> None:
        """Makes `block` the last block of `loop` and of the loops around it."""
        if loop:
            self.innermost[block] = loop
        while loop:
            loop.blocks[block] = None
            loop = loop.parent

    def _discover(self, loop: Loop, dominators: Dominators) -> Loop:
        """Walks back from the latches, adopting the loops already found."""
        self.innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            inner = self.innermost.get(block)
            if inner is None:
                self.innermost[block] = loop
            else:
                while inner.parent:
                    inner = inner.parent
                if inner is loop:
                    continue
                inner.parent = loop
                block = inner.header
            pending.extend(source for source in block.predecessors if source in dominators.position)
        return loop
