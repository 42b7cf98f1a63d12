"""Counts how often a function's edges are taken, with few counters.

What enters a block leaves it, so only the edges outside a spanning tree need counters (Knuth and Stevenson), and of
those only the ones that a wanted count depends on. A counted loop needs none inside: its index says how far it got.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from lanewise.analysis.frequencies import block_frequencies
from lanewise.analysis.inductions import inductions
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function
from lanewise.ir.types import I64
from lanewise.profiling.tallies import Tallies, Tally, at_start, widened

# None stands for the caller, which closes the graph.
Edge = tuple[Block | None, Block | None]
# A count, as the multiples of words of the buffer that add up to it.
Formula = tuple[tuple[int, int], ...]


class Flow:
    """Only calls that return are counted, so a block from which there is no return never runs."""

    def __init__(self, function: Function, tallies: Tallies) -> None:
        self._function, self._tallies = function, tallies
        dominators = Dominators(function)
        self.loops = Loops(dominators)
        self._back_edges = {(latch, loop.header): loop for loop in self.loops.all for latch in loop.latches}
        self._counters: dict[Edge, Tally] = {}
        self._sums = _solve(*self._split(_edges(dominators.order)))

    def edge(self, source: Block | None, target: Block) -> Formula:
        return self._formula([(source, target)])

    def block(self, block: Block) -> Formula:
        return self._formula([(block, target) for target in block.successors] or [(block, None)])

    def _formula(self, edges: Iterable[Edge]) -> Formula:
        total: Counter[Edge] = Counter()
        for edge in edges:
            total.update(self._sums.get(edge, {}))
        return tuple((self._counter(edge).word, factor) for edge, factor in total.items() if factor)

    def _split(self, edges: list[Edge]) -> tuple[list[Edge], list[Edge]]:
        """A spanning tree, and the rest. Of the branches' edges, the rarest are left out."""
        probabilities = EdgeProbabilities(self._function, self.loops)
        frequencies = block_frequencies(self._function, probabilities)

        def priority(edge: Edge) -> tuple[int, float]:
            source, target = edge
            if source is None or edge in self._back_edges:
                return 2, 0
            if target is None or len(source.successors) == 1:
                return 0, 0
            return 1, -frequencies[source] * float(probabilities.edge(source, target))

        leaders: dict[Block | None, Block | None] = {}

        def leader(block: Block | None) -> Block | None:
            while block in leaders:
                leaders[block], block = leaders.get(leaders[block], leaders[block]), leaders[block]
            return block

        tree, rest = [], []
        for edge in sorted(edges, key=priority):
            first, second = map(leader, edge)
            if first is second:
                rest.append(edge)
            else:
                leaders[first] = second
                tree.append(edge)
        return tree, rest

    def _counter(self, edge: Edge) -> Tally:
        if edge not in self._counters:
            self._counters[edge] = self._tallies.counter(self._function)
            self._count(edge, self._counters[edge])
        return self._counters[edge]

    def _count(self, edge: Edge, counter: Tally) -> None:
        source, target = edge
        if source and target and (loop := self._back_edges.get((source, target))) and _count_by_index(loop, counter):
            return
        builder = Builder.ahead_of((source or self._function.entry).terminator)
        if source is None or target is None or len(source.successors) == 1:
            counter.update(builder, ops.ADD, i64(1))
        elif len(target.predecessors) == 1 and self._stays_a_branch(source, target):
            counter.update(at_start(target), ops.ADD, i64(1))
        else:  # ahead of the branch, which can then still become a select
            condition = source.terminator.operands[0]
            taken = condition if target is source.successors[0] else builder.invert(condition)
            counter.update(builder, ops.ADD, widened(builder, taken))

    def _stays_a_branch(self, source: Block, target: Block) -> bool:
        arms = (arm for arm in source.successors if len(arm.predecessors) == 1)
        leaves_loop = self.loops.innermost.get(target) is not self.loops.innermost.get(source)
        return leaves_loop or any(instr.op is ops.STORE for arm in arms for instr in arm.body)


def _count_by_index(loop: Loop, counter: Tally) -> bool:
    exits = [target for _, target in loop.exits()]
    indices = [each for each in inductions(loop).values() if each.phi.type is I64 and each.constant_step in (1, -1)]
    if not indices or any(len(target.predecessors) > 1 for target in exits):
        return False
    index = indices[-1]
    for builder in map(at_start, exits):
        ends = (index.phi, index.start) if index.constant_step == 1 else (index.start, index.phi)
        counter.update(builder, ops.ADD, builder.apply(ops.SUB, *ends))
    return True


def _edges(order: list[Block]) -> list[Edge]:
    """Those on a path from the entry to a return."""
    edges: list[Edge] = [(block, None) for block in order if block.terminator.op is ops.RET]
    reachable, seen = set(order), {source for source, _ in edges}
    pending = [source for source, _ in edges if source]
    for block in pending:  # the list grows
        sources = [source for source in block.predecessors if source in reachable]
        edges += [(source, block) for source in sources]
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return [*edges, (None, order[0])] if edges else []


def _solve(tree: list[Edge], rest: list[Edge]) -> dict[Edge, dict[Edge, int]]:
    """Each edge's count as a sum of those of `rest`, from the tree's leaves inward."""
    sums = {edge: {edge: 1} for edge in rest}
    surplus: dict[Block | None, Counter[Edge]] = defaultdict(Counter)  # what is known to enter, less what leaves
    unknown: dict[Block | None, list[Edge]] = defaultdict(list)
    for edge in rest:
        surplus[edge[0]][edge] -= 1
        surplus[edge[1]][edge] += 1
    for edge in tree:
        for end in edge:
            unknown[end].append(edge)
    leaves = [block for block, edges in unknown.items() if len(edges) == 1]
    for leaf in leaves:  # the list grows
        if unknown[leaf]:
            edge = unknown[leaf].pop()
            other, sign = (edge[1], 1) if edge[0] is leaf else (edge[0], -1)
            excess = {term: factor for term, factor in surplus.pop(leaf, Counter()).items() if factor}
            sums[edge] = {term: sign * factor for term, factor in excess.items()}
            surplus[other].update(excess)
            unknown[other].remove(edge)
            leaves += [other] if len(unknown[other]) == 1 else []
    return sums
