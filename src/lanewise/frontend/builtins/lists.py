"""`list`, `sorted` and `heapq`."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from functools import partial

from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.lists import new_list
from lanewise.frontend.values import Known, Value
from lanewise.library import list_routines


@implements(list)
def _list(e: Emitter, iterable: Value | None = None, /) -> Value:
    return new_list(e, (e.node, *e.callers)) if iterable is None else e.inline(list_routines.copy, iterable)


def _by_routine(routine: Callable[..., object], e: Emitter, /, *arguments: Value, **keywords: Value) -> Value:
    return e.invoke(Known(routine), list(arguments), keywords)


implements(sorted)(partial(_by_routine, list_routines.sorted_copy))
for _name in ("heappush", "heappop", "heapreplace", "heappushpop", "heapify"):
    implements(getattr(heapq, _name))(partial(_by_routine, getattr(list_routines, _name)))
