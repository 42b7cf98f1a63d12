"""Restores SSA form for a value that has gained more definitions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.ops import PHI
from lanewise.ir.types import Type
from lanewise.ir.values import Value, poison
from lanewise.transforms.edges import remove_trivial_phis


class Variable:
    """Finds which definition reaches a block, and places phis where several do. Call `finish` when done."""

    __slots__ = ("_at_start", "_definitions", "_name", "_phis", "_type")

    def __init__(self, type: Type, definitions: Mapping[Block, Value], name: str = "") -> None:
        """`definitions` holds the value at the end of each block that sets it."""
        self._type = type
        self._name = name
        self._definitions = definitions
        self._at_start: dict[Block, Value] = {}
        self._phis: list[Instr] = []

    def at_start(self, block: Block) -> Value:
        """The value on entry to `block`. A phi that this makes has no operands until `finish`."""
        path = []
        while (value := self._at_start.get(block)) is None:
            path.append(block)
            self._at_start[block] = poison(self._type)  # stands only where no definition reaches
            if len(block.predecessors) > 1:
                value = Builder(block).phi(self._type)
                value.name = self._name
                self._phis.append(value)
                break
            block = next(iter(block.predecessors), block)
            if value := self._definitions.get(block):
                break
        self._at_start.update(dict.fromkeys(path, value))
        return value

    def at_end(self, block: Block) -> Value:
        return self._definitions.get(block) or self.at_start(block)

    def rewrite(self, old: Value, users: Iterable[Instr]) -> None:
        """Makes `users` take the reaching definition in place of `old`. None may follow a definition in its block."""
        for user in users:
            if user.op is not PHI:
                user.replace_operand(old, self.at_start(user.block))
                continue
            for index, source in enumerate(user.targets):
                if user.operands[index] is old:
                    user.set_operand(index, self.at_end(source))

    def finish(self) -> None:
        for phi in self._phis:  # the list grows as the search goes back
            for source in phi.block.predecessors:
                phi.add_incoming(self.at_end(source), source)
        remove_trivial_phis(self._phis, only_these=True)


def repair(original: Instr, copies: Mapping[Block, Value], users: Iterable[Instr]) -> None:
    """Makes `users` take whichever of `original` and its `copies` reaches them."""
    variable = Variable(original.type, {original.block: original, **copies}, original.name)
    variable.rewrite(original, users)
    variable.finish()
