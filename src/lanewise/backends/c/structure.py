"""From the region tree to the shapes of C: `if` with `else`, and assignments where the IR has phis and selects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.analysis.regions import If, Item, Repeat, Step, conjuncts, walk
from lanewise.ir import ops
from lanewise.ir.values import Value


class Moves:
    """Variables take values, all at once."""

    def __init__(self, pairs: Sequence[tuple[Step, Value]]) -> None:
        self.pairs = list(pairs)


class Fork:
    def __init__(self, condition: Value, then: list[Node], otherwise: list[Node], source: Step | None) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        self.source = source


class Cycle:
    def __init__(self, repeat: Repeat, body: list[Node]) -> None:
        self.repeat = repeat
        self.body = body


class Break:
    pass


Node = Step | Moves | Fork | Cycle | Break


class Structure:
    def __init__(self, items: Sequence[Item]) -> None:
        self.same: dict[Value, Value] = {}  # the results that are the same value however their loop is left
        self.nodes = self._sequence(items, None)

    def resolved(self, value: Value) -> Value:
        while value in self.same:
            value = self.same[value]
        return value

    def _sequence(self, items: Sequence[Item], loop: Repeat | None) -> list[Node]:
        nodes: list[Node] = []
        latest: _Join | None = None
        for item in items:
            if isinstance(item, Repeat):
                nodes += self._loop(item)
                latest = None
            elif isinstance(item, If):
                body = self._sequence(item.body, loop)
                if not (latest and latest.take_else(item, body)):
                    latest = _Join(item, body)
                    nodes.append(latest.fork)
            elif item.op is ops.BRANCH:
                assert loop is not None
                way = loop.exits.index(item)
                moves = Moves([(each, each.operands[way]) for each in loop.results if each not in self.same])
                nodes.append(Fork(item.operands[0], [moves, Break()], [], item))
                latest = None
            elif not (latest and latest.take_step(item)):
                nodes.append(item)
        return nodes

    def _loop(self, repeat: Repeat) -> list[Node]:
        for result in repeat.results:
            if all(value is result.operands[0] for value in result.operands):
                self.same[result] = result.operands[0]
        body = [*self._sequence(repeat.body, repeat), Moves([(phi, phi.operands[1]) for phi in repeat.phis])]
        return [Moves([(phi, phi.operands[0]) for phi in repeat.phis]), Cycle(repeat, body)]


class _Join:
    """Gathers into one `if` the opposite `If` that follows it, and the selects that stand for the phis after both."""

    def __init__(self, region: If, body: list[Node]) -> None:
        self.fork = Fork(region.condition, body, [], None)
        self._inside: dict[bool, set[Item]] = {True: set(walk(region.body)), False: set()}
        self._later: set[Value] = set()
        self._moves = {True: Moves([]), False: Moves([])}
        self._is_complete = False  # whether it is too late for an `else`
        body.append(self._moves[True])
        self.fork.otherwise.append(self._moves[False])

    def take_else(self, region: If, body: list[Node]) -> bool:
        if self._is_complete or self._sense(region.condition) is not False:
            return False
        if any(not self._later.isdisjoint(inputs(node)) for node in nodes_in(body)):
            return False
        self._inside[False], self._is_complete = set(walk(region.body)), True
        self.fork.otherwise[:0] = body
        return True

    def take_step(self, step: Step) -> bool:
        sense = self._sense(step.operands[0]) if step.op is ops.SELECT else None
        values = dict(zip((bool(sense), not sense), step.operands[1:], strict=False))
        is_ready = all(value not in self._later and value not in self._inside[not arm] for arm, value in values.items())
        is_taken = sense is not None and is_ready and any(values[arm] in self._inside[arm] for arm in values)
        self._later.add(step)
        self._is_complete |= is_taken or not step.op.pure
        for arm, value in values.items() if is_taken else ():
            self._moves[arm].pairs.append((step, value))
        return is_taken

    def _sense(self, condition: Value) -> bool | None:
        """Whether a condition is that of the `if` or its opposite. None if it is neither."""
        own = conjuncts(self.fork.condition)
        return next((truth for truth in (True, False) if conjuncts(condition, truth) == own), None)


def nodes_in(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Fork):
            yield from nodes_in([*node.then, *node.otherwise])
        elif isinstance(node, Cycle):
            yield from nodes_in(node.body)


def inputs(node: Node) -> list[Value]:
    if isinstance(node, Step):
        return node.operands
    if isinstance(node, Moves):
        return [value for _, value in node.pairs]
    return [node.condition] if isinstance(node, Fork) else []
