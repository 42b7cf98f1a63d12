"""Lets one thread at a time compile or load code."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lanewise.errors import CompileError
from lanewise.limits import room_to_recurse

_MANY_MODULES = 20
_FEW_FROZEN = 1000  # Python 3.12 freezes some hundreds by itself

LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork waits its turn, so that a child never inherits half-done work
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


@contextmanager
def compiling() -> Iterator[None]:
    """Also pauses the cycle collector, which would take a tenth of a first call to find that everything is in use."""
    with LOCK, room_to_recurse():
        was_collecting, modules = gc.isenabled(), len(sys.modules)
        gc.disable()
        try:
            yield
        except RecursionError:  # calls and nesting that are each within their limits, but not together
            raise CompileError("this kernel is nested too deeply", fix="split up its deepest part") from None
        finally:
            if len(sys.modules) > modules + _MANY_MODULES:
                _age_all_objects()
            if was_collecting:
                gc.enable()


def _age_all_objects() -> None:
    """What imports have made will stay, so the next collection of young objects needn't look through it all."""
    if gc.get_freeze_count() < _FEW_FROZEN:  # or the program has frozen objects, which must stay so
        gc.freeze()
        gc.unfreeze()
