"""How a lowered kernel reports to its caller.

It takes one more argument, the frame, and returns 0, the number of the check that failed (from 1), or INTERRUPTED. The
frame's header starts as zeros, and its first word heads the list of the call's allocations. A failed check leaves its
values after the header.
"""

from __future__ import annotations

from typing import NamedTuple

WORD = 8
EFFORT, POLL_PERIOD, POLLED_AT, STOPPING, VALUES_OFFSET = range(WORD, 6 * WORD, WORD)
POLL_DUE = 32  # the effort, in trips of outer loops, at which to look for signals
INTERRUPTED = -1  # a signal handler has raised

ALLOCATE = "lanewise_heap_allocate"  # (frame, bytes, zeroed): the memory, or null
# (frame, pointers, count, oldest, bytes): of the blocks newer than `oldest`, or null, that none of the pointers keeps,
# sets one of that size aside for the allocation that follows, or else frees them all
COLLECT = "lanewise_heap_collect"

# These return a status as a kernel does. The back end adds two arguments: the frame's size in words, and the frame.
POLL = "lanewise_signals_poll"  # ()
RUN_PIECES = "lanewise_pool_run"  # (task, context, pieces, shared): calls task(context, piece, frame) for each piece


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
