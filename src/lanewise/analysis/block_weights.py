"""Estimates of how often blocks run, spread backwards from those that are known to be rare.

A weight says nothing about trip counts: it compares a block with others in the same loop. The rules are LLVM 22's.
"""

from __future__ import annotations

from collections.abc import Reversible

from lanewise.analysis.components import strong_components
from lanewise.analysis.loops import Loops
from lanewise.analysis.post_dominators import PostDominators
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators, reverse_postorder
from lanewise.ir.instructions import Block, Function, Instr

NEVER = 0
AT_MOST_ONCE = 1
COLD = 0xFFFF
USUAL = 0xFFFFF


class _Cycle:
    """A natural loop, or what the natural loops leave of a strongly connected set of blocks with several entries."""

    __slots__ = ("blocks", "dependents", "exits")

    def __init__(self, blocks: dict[Block, None], dependents: list[Block], exits: list[Block]) -> None:
        self.blocks = blocks
        self.dependents = dependents  # the blocks to look at again once it has a weight
        self.exits = exits


class BlockWeights:
    """The weights of the blocks and cycles from which every path leads to a rare block."""

    __slots__ = ("_cycle", "_dominators", "_pending_blocks", "_pending_cycles", "_weights")

    def __init__(self, function: Function, dominators: Dominators, loops: Loops) -> None:
        self._dominators = dominators
        self._cycle = _cycles(dominators, loops)
        self._weights: dict[Block | _Cycle, int] = {}
        self._pending_blocks: list[Block] = []
        self._pending_cycles: list[_Cycle] = []
        order = reverse_postorder(function, visit=iter)
        known = {block: weight for block in order if (weight := _own_weight(block)) is not None}
        if known:
            self._spread(known, PostDominators(function))

    def of_edge(self, source: Block, target: Block) -> int | None:
        """The weight of `target`, or of the cycle that this edge enters. None if nothing makes it rare."""
        return self._weights.get(self._cycle[target] if self._enters(source, target) else target)

    def leaves_cycle(self, source: Block, target: Block) -> bool:
        return self._enters(target, source)

    def _enters(self, source: Block, target: Block) -> bool:
        cycle = self._cycle.get(target)
        return cycle is not None and source not in cycle.blocks

    def _spread(self, known: dict[Block, int], post_dominators: PostDominators) -> None:
        for block, own_weight in known.items():
            self._weigh_equivalents(block, own_weight, post_dominators)
        while self._pending_cycles or self._pending_blocks:
            while self._pending_cycles:
                self._weigh_cycle(self._pending_cycles.pop())
            while self._pending_blocks:
                block = self._pending_blocks.pop()
                weight = None if block in self._weights else self._heaviest(block, block.successors)
                if weight is not None:
                    self._weigh_equivalents(block, weight, post_dominators)

    def _weigh_equivalents(self, block: Block, weight: int, post_dominators: PostDominators) -> None:
        """Weighs `block`, and the blocks ahead of it that run exactly when it does."""
        earlier: Block | None = block
        while earlier and post_dominators.post_dominates(block, earlier):
            if self.leaves_cycle(earlier, block):
                self._pending_cycles.append(self._cycle[earlier])
            elif not self._enters(earlier, block):
                if earlier in self._weights:
                    return
                self._weights[earlier] = weight
                self._revisit_predecessors(earlier)
            earlier = self._dominators.parent.get(earlier)

    def _revisit_predecessors(self, block: Block) -> None:
        for source in self._reachable(block.predecessors):
            if self.leaves_cycle(source, block):
                self._pending_cycles.append(self._cycle[source])
            else:
                self._pending_blocks.append(source)

    def _weigh_cycle(self, cycle: _Cycle) -> None:
        weight = None if cycle in self._weights else self._heaviest(next(iter(cycle.blocks)), cycle.exits)
        if weight is not None:
            self._weights[cycle] = max(weight, AT_MOST_ONCE)  # even a loop that never ends may be entered
            self._pending_blocks.extend(self._reachable(cycle.dependents))

    def _heaviest(self, source: Block, targets: list[Block]) -> int | None:
        """The greatest weight among the edges, if all have one."""
        weights = []
        for target in targets:
            weight = self.of_edge(source, target)
            if weight is None:
                return None
            weights.append(weight)
        return max(weights, default=None)

    def _reachable(self, blocks: Reversible[Block]) -> list[Block]:
        """Last first, as LLVM lists predecessors. The order can decide whether a cycle gets a weight."""
        return [block for block in reversed(blocks) if block in self._dominators.position]


def _cycles(dominators: Dominators, loops: Loops) -> dict[Block, _Cycle]:
    """The innermost cycle of each block that is in one."""
    natural = {
        loop: _Cycle(loop.blocks, list(loop.header.predecessors), [target for _, target in loop.exits()])
        for loop in loops.all
    }
    cycle_of = {block: natural[loop] for block, loop in loops.innermost.items()}
    for component in strong_components(dominators.order, lambda block: block.predecessors):
        blocks = dict.fromkeys(block for block in component if block not in cycle_of)
        if len(component) > 1 and blocks:
            inside = set(component)
            entries = [block for block in component if not inside.issuperset(block.predecessors)]
            exits = [target for block in component for target in block.successors if target not in inside]
            cycle_of.update(dict.fromkeys(blocks, _Cycle(blocks, entries, exits)))
    return cycle_of


def _own_weight(block: Block) -> int | None:
    calls = [instr for instr in block.body if instr.op is ops.CALL]
    if block.terminator.op is ops.UNREACHABLE or any(map(_deoptimizes, calls)):
        return AT_MOST_ONCE if any(_has_attribute(call, "noreturn") for call in calls) else NEVER
    return COLD if any(_has_attribute(call, "cold") for call in calls) else None


def _deoptimizes(call: Instr) -> bool:
    return call.callee is not None and call.callee.name.startswith("llvm.experimental.deoptimize")


def _has_attribute(call: Instr, name: str) -> bool:
    at_call = call.attr is not None and name in call.attr.attributes
    return at_call or (call.callee is not None and name in call.callee.attributes)
