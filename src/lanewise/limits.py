"""How large and how deep an input may be. docs/limits.md states these numbers, and a test holds it to them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# A kernel. Calls are inlined and short loops over tuples unrolled, so a few lines can stand for any amount of code.
MOST_OPERATIONS = 400_000
MOST_INLINED_CALLS = 20_000
DEEPEST_CALLS = 500
DEEPEST_SYNTAX = 2_500
LARGEST_TUPLE = 100_000
WIDEST_CONSTANT = 1_000_000

# LLVM text.
LARGEST_IR_MEGABYTES = 32
DEEPEST_IR = 250
DEEPEST_IR_LOOPS = 200
WIDEST_INTEGER = 65_536

# Enough for the depths above, and still a small part of a thread's stack.
_FRAMES = 20_000


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """The compiler follows the nesting of its input, however deep in Python's stack it was called."""
    before = sys.getrecursionlimit()
    raised = min(before + _FRAMES, (1 << 31) - 1)
    sys.setrecursionlimit(raised)
    try:
        yield
    finally:
        if sys.getrecursionlimit() == raised:  # or another thread has set its own
            sys.setrecursionlimit(before)
