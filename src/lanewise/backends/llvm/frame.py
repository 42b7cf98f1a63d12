"""How a lowered kernel reports to its caller.

It takes one more argument, the frame, and returns 0 or the number of the check that failed, counting from 1. The
frame's first word heads the list of the call's allocations. A failed check leaves its values in the words after it.
"""

from __future__ import annotations

from typing import NamedTuple

WORD = 8
VALUES_OFFSET = WORD

ALLOCATE = "lanewise_heap_allocate"  # (frame, bytes, zeroed): the memory, or null
COLLECT = "lanewise_heap_collect"  # (frame, pointers, count): frees the blocks that none of the pointers lies in
# (task, context, pieces, shared, frame's words, frame): calls task(context, piece, frame) for each piece, on several
# threads if `shared`, and reports as the lowest piece that failed. The back end adds the last two arguments.
RUN_PIECES = "lanewise_pool_run"


class Failure(NamedTuple):
    """What a failed check raises, and where in the source."""

    exception: str
    message: str  # a `str.format` template over the values
    value_types: tuple[tuple[bool, int], ...]  # whether each is an integer, and its bits
    file: str
    line: int
    function: str

    @property
    def words(self) -> int:
        return sum(words_for(bits) for _, bits in self.value_types)


def words_for(bits: int) -> int:
    return -(-bits // (8 * WORD))
