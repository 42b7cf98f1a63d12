"""Routes the functions that `library/compositions.py` holds whole."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.values import Known, Value
from lanewise.library import compositions


def _inlined(function: Callable[..., object], e: Emitter, *arguments: Value, **keywords: Value) -> Value:
    return e.invoke(Known(function), list(arguments), keywords)


for _original, _ours in compositions.FUNCTIONS:
    implements(_original)(partial(_inlined, _ours))
