"""Follows the front end, to learn which blocks and branches stand for the source's statements and conditions."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from lanewise.fixed import emitter
from lanewise.fixed.ir_domain import Bounded, IrDomain
from lanewise.fixed.numbers import Ratio
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.syntax import FunctionNode
from lanewise.ir.instructions import Block, Module
from lanewise.ir.values import Value
from lanewise.numeric.fixed_format import Format
from lanewise.profiling.places import Places
from lanewise.profiling.records import ConditionKind, Place, Source


class Decision(NamedTuple):
    """`block` ends in a branch on `condition`, unless that is a constant."""

    place: Place
    kind: ConditionKind
    part: int
    block: Block
    condition: Value


class LoopCopy(NamedTuple):
    place: Place
    is_while: bool
    header: Block
    tests: list[Decision]


class Trail:
    """An `Observer`. A function that is inlined twice leaves everything twice."""

    def __init__(self) -> None:
        self.statements: list[tuple[Place, Block]] = []
        self.decisions: list[Decision] = []
        self.loops: list[LoopCopy] = []
        self._places: dict[FunctionNode, Places] = {}
        self._latest: dict[ast.stmt, LoopCopy] = {}

    @property
    def sources(self) -> Iterable[Source]:
        return dict.fromkeys(places.source for places in self._places.values())

    def place_of(self, e: Emitter, node: ast.expr | ast.stmt) -> Place:
        if e.syntax.node not in self._places:
            self._places[e.syntax.node] = Places(e.syntax)
        return self._places[e.syntax.node].of(node)

    def finish(self, module: Module) -> set[Block]:
        """Forgets what the front end threw away, and gives the blocks that it kept."""
        kept = {block for function in module.functions.values() for block in function.blocks}
        self.statements = [(place, block) for place, block in self.statements if block in kept]
        self.decisions = [decision for decision in self.decisions if decision.block in kept]
        self.loops = [loop for loop in self.loops if loop.header in kept and loop.tests]
        return kept

    def statement(self, e: Emitter, node: ast.stmt) -> None:
        if not e.in_library and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            self.statements.append((self.place_of(e, node), e.block))

    def fork(self, e: Emitter, node: ast.expr | ast.stmt, condition: Value) -> None:
        if e.in_library or isinstance(node, ast.Assert):
            return
        if isinstance(node, ast.If | ast.IfExp):
            self.decisions.append(Decision(self.place_of(e, node.test), "if", 0, e.block, condition))
        else:
            self.decisions.append(Decision(self.place_of(e, e.node), "operand", 0, e.block, condition))

    def loop(self, e: Emitter, node: ast.stmt) -> None:
        if not e.in_library:
            self._latest[node] = LoopCopy(self.place_of(e, node), isinstance(node, ast.While), e.block, [])
            self.loops.append(self._latest[node])

    def loop_test(self, e: Emitter, node: ast.stmt, goes_on: Value) -> None:
        if not e.in_library:
            loop = self._latest[node]
            loop.tests.append(Decision(loop.place, "test", len(loop.tests), e.block, goes_on))
            self.decisions.append(loop.tests[-1])

    def fixed_emitter(self, e: Emitter) -> emitter.Emitter[Bounded, emitter.Scaled[Bounded]]:
        return emitter.Emitter(IrDomain(e), emitter.Scaled)

    def quantized_float(self, e: Emitter, value: Value, target: Format) -> None:
        pass

    def quantized_constant(self, e: Emitter, value: Ratio, target: Format) -> None:
        pass
