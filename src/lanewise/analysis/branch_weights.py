"""The weights that mark a branch as lopsided. Passes that need no more than this need no analysis."""

from __future__ import annotations

from lanewise.ir.instructions import Block

# For a branch whose condition is nearly always, or hardly ever, true. clang gives `__builtin_expect` the same.
LIKELY_WEIGHTS = (2000, 1)
UNLIKELY_WEIGHTS = (1, 2000)


def is_unlikely(source: Block, target: Block) -> bool:
    """Whether a branch's own weights say that it goes to `target` less than once in a thousand times."""
    weights = source.terminator.weights
    if weights is None:
        return False
    to_target = sum(weight for weight, block in zip(weights, source.successors, strict=True) if block is target)
    return 1000 * to_target < sum(weights)
