"""Lets one thread at a time compile or load code."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.errors import CompileError
from lanewise.limits import room_to_recurse

LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork waits its turn, so that a child never inherits half-done work
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


@contextmanager
def compiling() -> Iterator[None]:
    """Also pauses the cycle collector, which would take a tenth of a first call to find that everything is in use."""
    with LOCK, room_to_recurse():
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except RecursionError:  # calls and nesting that are each within their limits, but not together
            raise CompileError("this kernel is nested too deeply", fix="split up its deepest part") from None
        finally:
            if was_collecting:
                gc.enable()
