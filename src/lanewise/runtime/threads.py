"""What native code needs to know about threads, in memory that Python sets up."""

from __future__ import annotations

import ctypes
import os
import threading
from functools import cache

# Symbols for this memory
POOL = "lanewise.pool"
MAIN_THREAD = "lanewise.main_thread"  # a word with its identifier

MOST_THREADS = 1024

# Words that different threads write are a line apart, so that no two of them share a cache line.
LINE = 16
THREADS, STARTED, BUSY = 0, 1, 2
GATE, TASK, CONTEXT, FRAMES, FRAME_WORDS, FAILED = range(LINE, LINE + 6)
SEATS = 2 * LINE  # from here on, a line for each thread


def thread_count() -> int:
    setting = os.environ.get("LANEWISE_NUM_THREADS")
    if not setting:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(available, MOST_THREADS)
    if not (setting.strip().isdecimal() and 1 <= int(setting) <= MOST_THREADS):
        raise ValueError(f"LANEWISE_NUM_THREADS must be a number from 1 to {MOST_THREADS}, not {setting!r}")
    return int(setting)


@cache
def pool_address() -> int:
    threads = thread_count()
    size = 8 * (SEATS + LINE * threads)
    start = _allocate_for_good(size + 8 * LINE)
    address = start + -start % (8 * LINE)

    def reset() -> None:
        ctypes.memset(address, 0, size)
        ctypes.c_int64.from_address(address + 8 * THREADS).value = threads

    reset()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)  # a child has no workers, and starts its own
    return address


@cache
def main_thread_address() -> int:
    word = ctypes.c_uint64.from_address(_allocate_for_good(8))
    word.value = threading.main_thread().ident or 0
    if hasattr(os, "register_at_fork"):  # the thread that forks is the child's main one
        os.register_at_fork(after_in_child=lambda: setattr(word, "value", threading.get_ident()))
    return ctypes.addressof(word)


def _allocate_for_good(size: int) -> int:
    """Other threads may still look at this memory while the interpreter shuts down."""
    return int(ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("PyMem_RawMalloc", ctypes.pythonapi))(size))


ADDRESSES = {POOL: pool_address, MAIN_THREAD: main_thread_address}
