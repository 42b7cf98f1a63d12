"""How likely each edge of a function is, with the same results as LLVM 22.

The first of these to say anything decides: the branch's own weights; the shape of the control flow (loop exits and
paths to rare blocks); the form of the condition. Failing all, the edges are equally likely.
"""

from __future__ import annotations

from lanewise.analysis.block_weights import AT_MOST_ONCE, NEVER, USUAL, BlockWeights
from lanewise.analysis.loops import Loops
from lanewise.analysis.outcomes import guess_outcome, self_defeating_targets
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function
from lanewise.numeric.probability import Probability

_ASSUMED_REPEATS = 31
_LARGEST_TOTAL = 2**32 - 1


class EdgeProbabilities:
    """The probabilities of a function's edges, worked out when they are first asked for."""

    __slots__ = ("_block_weights", "_dominators", "_known", "loops")

    def __init__(self, function: Function, loops: Loops | None = None) -> None:
        self._dominators = Dominators(function)
        self.loops = loops or Loops(self._dominators)
        self._block_weights = BlockWeights(function, self._dominators, self.loops)
        self._known: dict[Block, tuple[Probability, ...] | None] = {}

    def of(self, block: Block) -> tuple[Probability, ...]:
        """One probability for each of the block's successors."""
        return self._estimate(block) or Probability.from_weights([1] * len(block.successors))

    def edge(self, source: Block, target: Block) -> Probability:
        """The probability that `source` goes on to `target`, by any of the edges between them."""
        return self.by_target(source).get(target, Probability(0))

    def by_target(self, block: Block) -> dict[Block, Probability]:
        estimate = self._estimate(block)
        if estimate is None:
            return {
                target: Probability(target.predecessors[block], len(block.successors)) for target in block.successors
            }
        totals: dict[Block, Probability] = {}
        for target, probability in zip(block.successors, estimate, strict=True):
            totals[target] = totals[target] + probability if target in totals else probability
        return totals

    def _estimate(self, block: Block) -> tuple[Probability, ...] | None:
        if len(block.successors) < 2 or block not in self._dominators.position:
            return None
        if block not in self._known:
            self._known[block] = self._from_weights(block) or self._from_shape(block) or _from_condition(block)
        return self._known[block]

    def _from_weights(self, block: Block) -> tuple[Probability, ...] | None:
        weights = block.terminator.weights
        if weights is None:
            return None
        dead = [self._block_weights.of_edge(block, target) == NEVER for target in block.successors]
        if all(dead):
            return Probability.from_weights([1] * len(dead))
        probabilities = Probability.from_weights(_narrowed(list(weights), least=0))
        return _starve(probabilities, dead) if any(dead) else probabilities

    def _from_shape(self, block: Block) -> tuple[Probability, ...] | None:
        loop = self.loops.innermost.get(block)
        self_defeating = self_defeating_targets(block.terminator, loop) if loop else []
        weights = []
        for target in block.successors:
            weight = self._block_weights.of_edge(block, target)
            if self._block_weights.leaves_cycle(block, target):
                weight = _reduced(weight, _ASSUMED_REPEATS)
            if target in self_defeating:
                weight = _reduced(weight, 2)
            weights.append(weight)
        if weights.count(None) == len(weights) or weights.count(NEVER) == len(weights):
            return None
        estimates = [USUAL if weight is None else weight for weight in weights]
        return Probability.from_weights(_narrowed(estimates, least=AT_MOST_ONCE))


def _from_condition(block: Block) -> tuple[Probability, ...] | None:
    branch = block.terminator
    weights = guess_outcome(branch.operands[0]) if branch.op is ops.BRANCH else None
    return weights and Probability.from_weights(weights)


def _reduced(weight: int | None, divisor: int) -> int:
    if weight == NEVER:
        return NEVER
    return max((weight or USUAL) // divisor, AT_MOST_ONCE)


def _narrowed(weights: list[int], least: int) -> list[int]:
    """The weights, divided as LLVM divides them if their sum doesn't fit in 32 bits."""
    total = sum(weights)
    if total <= _LARGEST_TOTAL:
        return weights
    return [max(weight // (total // _LARGEST_TOTAL + 1), least) for weight in weights]


def _starve(probabilities: tuple[Probability, ...], dead: list[bool]) -> tuple[Probability, ...]:
    """Gives the edges to unreachable code next to nothing, whatever their weights, and the others the rest."""
    edges = [(probability.raw, is_dead) for probability, is_dead in zip(probabilities, dead, strict=True)]
    rest = Probability.DENOMINATOR - sum(min(raw, 1) for raw, is_dead in edges if is_dead)
    live_total = min(sum(raw for raw, is_dead in edges if not is_dead), Probability.DENOMINATOR)

    def share(raw: int) -> Probability:
        if live_total == 0:
            return Probability.from_raw(rest) / dead.count(False)
        return Probability(raw * rest, live_total * Probability.DENOMINATOR)

    return tuple(Probability.from_raw(min(raw, 1)) if is_dead else share(raw) for raw, is_dead in edges)
