"""The region tree: a loop nest or a function as sequences, ifs and loops, copied from the IR without touching it.

Every block that may be skipped becomes an `If` on the condition under which it is reached, and every phi at a join
becomes a select, so a value may be used after the `If` that defines it (it is zero if the `If` was skipped). A nested
loop has one way out: each of its exits is a step that gives values to the loop's `results`. An edge that leaves the
whole nest becomes a `check` that it isn't taken. In a function's tree, each `ret` and `unreachable` is a step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, VOID, Type
from lanewise.ir.values import FALSE, TRUE, Value, zero

Edge = tuple[Block, Block]


class Irreducible(Exception):
    """A cycle has more than one entry."""


class Step(Value):
    """One operation, like an instruction. Its operands are steps, or IR values from outside the nest.

    A `phi` of a loop holds its first and its next value. A `br` leaves the loop around it when its operand is true,
    and its `attr` is the chance of that. A loop's result is a `phi` with one operand for each of the loop's exits.
    """

    __slots__ = ("attr", "flags", "guard", "is_copy", "op", "operands", "source")

    def __init__(self, op: Op, type: Type, operands: Sequence[Value], source: Instr, attr: Any = None) -> None:
        self.type = type
        self.op = op
        self.operands = list(operands)
        self.source = source  # the instruction that it serves
        self.is_copy = False  # whether it has that instruction's value
        self.attr = attr
        self.flags = 0
        self.guard: Value = TRUE  # where an `If` around it was dissolved: whether it takes effect

    @classmethod
    def copy_of(cls, instr: Instr, operands: Sequence[Value]) -> Step:
        step = cls(instr.op, instr.type, operands, instr, instr.attr)
        step.flags = instr.flags
        step.is_copy = True
        return step

    @property
    def inputs(self) -> list[Value]:
        return self.operands if self.guard is TRUE else [*self.operands, self.guard]


class If:
    __slots__ = ("body", "condition", "probability")

    def __init__(self, condition: Value, probability: float) -> None:
        self.condition = condition
        self.probability = probability
        self.body: list[Item] = []


class Repeat:
    __slots__ = ("body", "exits", "guard", "loop", "phis", "results")

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.guard: Value = TRUE  # as for a step
        self.phis: list[Step] = []
        self.body: list[Item] = []
        self.exits: list[Step] = []
        self.results: list[Step] = []


Item = Step | If | Repeat


def walk(items: Sequence[Item]) -> Iterator[Item]:
    """Every item at any depth, in program order, with each loop's phis and results."""
    for item in items:
        yield item
        if isinstance(item, If):
            yield from walk(item.body)
        elif isinstance(item, Repeat):
            yield from item.phis
            yield from walk(item.body)
            yield from item.results


def steps_of(items: Sequence[Item]) -> list[Step]:
    return [item for item in walk(items) if isinstance(item, Step)]


class Writer:
    """Appends steps to a sequence, and shares or folds the logic of conditions."""

    __slots__ = ("_made", "items", "source")

    def __init__(self, items: list[Item], source: Instr) -> None:
        self.items = items
        self.source = source
        self._made: dict[tuple[object, ...], Step] = {}

    def add(self, op: Op, type: Type, *operands: Value, attr: object = None) -> Step:
        step = Step(op, type, operands, self.source, attr)
        self.items.append(step)
        return step

    def pure(self, op: Op, type: Type, *operands: Value, attr: object = None) -> Step:
        key = (op, type, attr, *operands)
        if key not in self._made:
            self._made[key] = self.add(op, type, *operands, attr=attr)
        return self._made[key]

    def apply(self, op: Op, *operands: Value) -> Step:
        return self.pure(op, operands[0].type, *operands)

    def compare(self, predicate: str, left: Value, right: Value) -> Step:
        return self.pure(ops.ICMP, I1, left, right, attr=predicate)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if condition is TRUE or if_true is if_false:
            return if_true
        if condition is FALSE:
            return if_false
        if if_true is TRUE and if_false is FALSE:
            return condition
        return self.pure(ops.SELECT, if_true.type, condition, if_true, if_false)

    def negate(self, condition: Value) -> Value:
        if condition is TRUE or condition is FALSE:
            return FALSE if condition is TRUE else TRUE
        if isinstance(condition, Step) and condition.op is ops.XOR and condition.operands[1] is TRUE:
            return condition.operands[0]
        return self.apply(ops.XOR, condition, TRUE)

    # These are selects, since the second condition may be poison where the first one decides.
    def both(self, first: Value, second: Value) -> Value:
        return self.select(first, second, FALSE)

    def either(self, first: Value, second: Value) -> Value:
        return self.select(first, TRUE, second)


def conjuncts(condition: Value, truth: bool = True) -> list[tuple[Value, bool]]:
    """Conditions, each with the truth it must have, that together say just that `condition` is `truth`."""
    found = []
    pending = [(condition, truth)]
    while pending:
        condition, truth = pending.pop()
        op, operands = (condition.op, condition.operands) if isinstance(condition, Step) else (None, [])
        if op is ops.XOR and operands[1] is TRUE:
            pending.append((operands[0], not truth))
        elif op is (ops.AND if truth else ops.OR):
            pending += [(operands[1], truth), (operands[0], truth)]
        elif op is ops.SELECT and (decided := FALSE if truth else TRUE) in operands[1:]:
            goes_on = operands[2] is decided
            pending += [(operands[1 if goes_on else 2], truth), (operands[0], goes_on)]
        elif condition is not (TRUE if truth else FALSE):
            found.append((condition, truth))
    return found


def region_tree(loop: Loop, loops: Loops, dominators: Dominators, chance: Callable[[Block, Block], float]) -> Repeat:
    """`loop` and those in it must each have a preheader and one latch. `chance` gives an edge's probability."""
    return _Nest(loop, loops, dominators, chance).repeat(loop)


def function_tree(
    function: Function, loops: Loops, dominators: Dominators, chance: Callable[[Block, Block], float]
) -> list[Item]:
    """As `region_tree`. Here a check keeps the values for its message, since no other code will raise for it."""
    whole = Loop(function.entry, [])  # a body that never repeats
    whole.blocks, whole.children = dict.fromkeys(dominators.order), loops.outermost
    repeat = Repeat(whole)
    _Body(_Nest(whole, loops, dominators, chance), repeat).fill()
    return repeat.body


class _Nest:
    """Copies one nest, and finds the step that stands for an instruction."""

    def __init__(
        self, root: Loop, loops: Loops, dominators: Dominators, chance: Callable[[Block, Block], float]
    ) -> None:
        self.root = root
        self.is_function = not root.latches
        self.loops = loops
        self.dominators = dominators
        self.chance = chance
        self.steps: dict[Value, Value] = {}
        self.repeats: dict[Loop, Repeat] = {}
        self.exit_edges: dict[Loop, list[Edge]] = {}
        self._results: dict[tuple[Loop, Instr], Step] = {}

    def repeat(self, loop: Loop) -> Repeat:
        repeat = self.repeats[loop] = Repeat(loop)
        self.exit_edges[loop] = []
        preheader = loop.preheader
        assert preheader is not None
        for phi in loop.header.phis:
            self.steps[phi] = step = Step.copy_of(phi, [self.value(phi.incoming(preheader), loop)])
            repeat.phis.append(step)
        _Body(self, repeat).fill()
        for step in repeat.phis:
            step.operands.append(self.value(step.source.incoming(loop.latches[0]), loop))
        return repeat

    def value(self, value: Value, user: Loop) -> Value:
        """What `value` is in the body of `user`."""
        if not isinstance(value, Instr) or value.block not in self.root.blocks:
            return value
        left, loop = None, self.loops.innermost.get(value.block)
        while loop and user.header not in loop.blocks:
            left, loop = loop, loop.parent
        if left is None:
            return self.steps[value]
        if (left, value) not in self._results:
            reaches = [self.dominators.dominates(value.block, source) for source, _ in self.exit_edges[left]]
            values = [self.value(value, left) if reached else zero(value.type) for reached in reaches]
            self._results[left, value] = result = self.result(left, values, value)
            result.is_copy = all(reaches)
        return self._results[left, value]

    def result(self, loop: Loop, values: list[Value], source: Instr) -> Step:
        step = Step(ops.PHI, values[0].type, values, source)
        self.repeats[loop].results.append(step)
        return step


class _Body:
    """Structures one loop's body: an acyclic graph whose nodes are its blocks and the headers of its nested loops."""

    def __init__(self, nest: _Nest, repeat: Repeat) -> None:
        self.nest = nest
        self.repeat = repeat
        self.loop = loop = repeat.loop
        self.nested = {child.header: child for child in loop.children}
        self.node_of = {block: child.header for child in loop.children for block in child.blocks}
        self.nodes = [block for block in loop.blocks if self.node_of.setdefault(block, block) is block]
        self.writers: dict[Block, Writer] = {}
        self.guards: dict[Block, Value] = {}  # whether a node runs, given that its parent does
        self.conditions: dict[Edge, Value] = {}  # whether an edge is taken, given that its node runs
        self.frequencies = dict.fromkeys(self.nodes, 0.0) | {loop.header: 1.0}
        self.always_next = self._postdominators()

    def fill(self) -> None:
        for node in self.nodes:
            writer = self.writers[node] = self._enter(node)
            if node in self.nested:
                writer.items.append(self.nest.repeat(self.nested[node]))
            else:
                self._copy(node, writer)
            self._branch(node, writer)

    def _edges(self, node: Block) -> list[Edge]:
        """A node's edges, but for those of a nested loop that leave the nest."""
        if node not in self.nested:
            return [(node, target) for target in dict.fromkeys(node.successors)]
        return [edge for edge in dict.fromkeys(self.nested[node].exits()) if edge[1] in self.nest.root.blocks]

    def _parent(self, node: Block) -> Block:
        return self.node_of[self.nest.dominators.parent[node]]

    def _postdominators(self) -> dict[Block, Block | None]:
        """For each node, the first one that every trip round the loop, or through the function, passes after it."""
        position = self.nest.dominators.position
        following: dict[Block, Block | None] = {}

        def meeting(first: Block | None, second: Block | None) -> Block | None:
            while first and second and first is not second:
                if position[first] < position[second]:
                    first = following[first]
                else:
                    second = following[second]
            return first and second

        for node in reversed(self.nodes):
            targets = [target for _, target in self._edges(node) if target in self.loop.blocks]
            onward = [target for target in targets if target is not self.loop.header]
            if any(position[target] <= position[node] for target in onward):
                raise Irreducible
            following[node] = reduce(meeting, onward[1:], next(iter(onward), None))
        return following

    def _enter(self, node: Block) -> Writer:
        """Gives the sequence that the node's steps go to."""
        if node is self.loop.header:
            return Writer(self.repeat.body, node.terminator)
        parent = self._parent(node)
        writer = self.writers[parent]
        if self.always_next[parent] is node:
            self.guards[node] = TRUE
            return writer
        sources = [source for source in node.predecessors if self.node_of[source] is not node]
        self.guards[node] = self._comes_from(sources, node)
        region = If(self.guards[node], self.frequencies[node] / (self.frequencies[parent] or 1.0))
        writer.items.append(region)
        return Writer(region.body, node.terminator)

    def _comes_from(self, sources: list[Block], node: Block, writer: Writer | None = None) -> Value:
        """Whether `node` is entered from one of `sources`, given that its parent runs."""
        parent = self._parent(node)
        writer = writer or self.writers[parent]
        entered: Value = FALSE
        for source in sources:
            taken, through = self.conditions[source, node], self.node_of[source]
            while through is not parent:
                taken = writer.both(self.guards[through], taken)
                through = self._parent(through)
            entered = writer.either(entered, taken)
        return entered

    def _copy(self, block: Block, writer: Writer) -> None:
        for phi in block.phis if block is not self.loop.header else ():
            writer.source = phi
            self.nest.steps[phi] = self._blend(phi, writer)
        for instr in block.body if block.successors else (*block.body, block.terminator):
            operands = instr.operands[:1] if instr.op is ops.CHECK and not self.nest.is_function else instr.operands
            values = [self.nest.value(operand, self.loop) for operand in operands]
            self.nest.steps[instr] = step = Step.copy_of(instr, values)
            writer.items.append(step)

    def _blend(self, phi: Instr, writer: Writer) -> Value:
        sources: dict[Value, list[Block]] = {}
        for value, source in zip(phi.operands, phi.targets, strict=True):
            sources.setdefault(self.nest.value(value, self.loop), []).append(source)
        # The value that comes by most edges needs no condition; at a tie, the one that comes by the earliest.
        position = self.nest.dominators.position
        blended = max(sources, key=lambda value: (len(sources[value]), -position[sources[value][0]]))
        del sources[blended]
        for value, blocks in sources.items():
            blended = writer.select(self._comes_from(blocks, phi.block, writer), value, blended)
        return blended

    def _branch(self, node: Block, writer: Writer) -> None:
        edges = self._edges(node)
        staying = [edge for edge in edges if edge[1] in self.loop.blocks]
        for edge in edges:
            writer.source = edge[0].terminator
            if edge in staying:
                self.conditions[edge] = TRUE if len(staying) == 1 else self._taken(node, edge, writer)
            elif edge[1] in self.nest.root.blocks:
                taken = self._taken(node, edge, writer)
                self.repeat.exits.append(writer.add(ops.BRANCH, VOID, taken, attr=self.nest.chance(*edge)))
                self.nest.exit_edges[self.loop].append(edge)
            else:
                writer.add(ops.CHECK, VOID, writer.negate(self._taken(node, edge, writer)))
        chances = [self.nest.chance(*edge) + 1e-9 for edge in staying] if len(staying) != 1 else [1.0]
        for (_, target), chance in zip(staying, chances, strict=True):
            if target is not self.loop.header:
                self.frequencies[target] += self.frequencies[node] * chance / sum(chances)

    def _taken(self, node: Block, edge: Edge, writer: Writer) -> Value:
        terminator, target = edge[0].terminator, edge[1]
        if node in self.nested:
            exits = self.nest.exit_edges[self.nested[node]]
            return self.nest.result(self.nested[node], [TRUE if each == edge else FALSE for each in exits], terminator)
        tested = self.nest.value(terminator.operands[0], self.loop)
        if terminator.op is ops.BRANCH:
            return tested if target is terminator.targets[0] else writer.negate(tested)
        is_default = target is terminator.targets[0]
        matched: Value = FALSE
        for case, destination in zip(terminator.operands[1:], terminator.targets[1:], strict=True):
            if (destination is target) != is_default:
                matched = writer.either(matched, writer.compare("eq", tested, case))
        return writer.negate(matched) if is_default else matched
