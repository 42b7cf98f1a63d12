"""Routes the functions that the library holds whole, under their own names."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lanewise.frontend.builtins.arguments import array_argument, matrix_argument
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.values import Known, Value
from lanewise.library import compositions, linear_algebra, statistics


def _inlined(function: Callable[..., object], e: Emitter, *arguments: Value, **keywords: Value) -> Value:
    return e.invoke(Known(function), list(arguments), keywords)


def _of_a_matrix(function: Callable[..., object], e: Emitter, a: Value, *others: Value) -> Value:
    return e.inline(function, matrix_argument(e, a), *(array_argument(e, each) for each in others))


@implements(np.fill_diagonal)
def _fill_diagonal(e: Emitter, a: Value, val: Value) -> Value:
    result = e.inline(compositions.fill_diagonal, matrix_argument(e, a).in_memory(e), val)
    e.note_store()
    return result


implements(math.prod)(partial(_inlined, compositions.prod))
for _ours in (*compositions.FUNCTIONS, *statistics.FUNCTIONS):
    implements(getattr(np, _ours.__name__))(partial(_inlined, _ours))
for _ours in linear_algebra.FUNCTIONS:
    implements(getattr(np.linalg, _ours.__name__))(partial(_of_a_matrix, _ours))
