"""Guards: how native code learns, in about a nanosecond for each, that a captured value has been rebound.

A guard watches one word of memory: a closure cell, a function's code, or a dict's version. Only when a dict has changed
does the entry point look the name up again.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType

import numpy as np

from lanewise.frontend.paths import Path, Step, follow
from lanewise.runtime import cpython

# The words of a guard. DICT and KEY are null where the watched word is the value itself; VALUE is null for a name
# that must stay undefined.
WATCHED, SEEN, DICT, KEY, VALUE = range(5)
WORDS = 5

_IMMUTABLE_TYPE = 1 << 8
_Guard = tuple[int, int, int, int]  # all but SEEN


class Guards:
    """A table with a guard for each step of each path.

    It starts with one for the end of each `passed` path. Those follow their value, where the others insist on it.
    """

    __slots__ = ("_guards", "_kept", "count", "table", "unwatched")

    def __init__(
        self, function: FunctionType, arguments: Sequence[object], passed: Sequence[Path], constant: Sequence[Path]
    ) -> None:
        self.unwatched: list[tuple[object, Step, object]] = []  # such as an instance's attribute, with its value
        self._guards: dict[_Guard, None] = {}
        self._kept: list[object] = []  # so that no address in the table can come to mean another object
        self._watch_code(function)
        followers = []
        for path in passed:
            guard, value = self._walk(path, function, arguments)
            followers.append(guard)
            if not guard[0]:  # otherwise its name keeps it alive, and we shouldn't for any longer
                self._kept.append(value)
        for path in constant:
            guard, value = self._walk(path, function, arguments)
            self._guards[guard] = None
            self._kept.append(value)
        guards = followers + [guard for guard in self._guards if guard[0]]
        self.count = len(guards)
        self.table = (ctypes.c_uint64 * (WORDS * self.count))()
        for index, (watched, holder, key, value) in enumerate(guards):
            first = WORDS * index
            # Nothing has been seen yet, so the first call tests every guard. One with nothing to watch watches itself.
            watched = watched or ctypes.addressof(self.table) + 8 * (first + SEEN)
            self.table[first : first + WORDS] = [watched, 0, holder, key, value]

    def unwatched_hold(self) -> bool:
        """Whether the steps that native code can't watch still lead where they did."""
        try:
            return all(follow(holder, step) is value for holder, step, value in self.unwatched)
        except LookupError:
            return False

    def _walk(self, path: Path, function: FunctionType, arguments: Sequence[object]) -> tuple[_Guard, object]:
        """Guards all steps but the last, whose guard and value it returns."""
        holder: object = function
        guard = (0, 0, 0, 0)
        for step in path:
            self._guards[guard] = None
            value = arguments[int(step[1])] if step[0] == "argument" else follow(holder, step)
            guard = self._guard(holder, step, value)
            self._kept.append(holder)
            if isinstance(value, FunctionType):
                self._watch_code(value)
            holder = value
        return guard, holder

    def _guard(self, holder: object, step: Step, value: object) -> _Guard:
        how, name = step
        if isinstance(holder, FunctionType) and how in ("global", "cell", "default"):
            if how == "global":
                if name in holder.__globals__:
                    return self._entry(holder.__globals__, name, id(value))
                self._guards[self._entry(holder.__globals__, name, 0)] = None
                return self._entry(holder.__builtins__, name, id(value))
            if how == "cell":
                cell = (holder.__closure__ or ())[holder.__code__.co_freevars.index(str(name))]
                return (id(cell) + cpython.CELL_CONTENTS, 0, 0, id(value))
            if holder.__kwdefaults__ and name in holder.__kwdefaults__:
                self._watch_field(holder, cpython.FUNCTION_KEYWORD_DEFAULTS, holder.__kwdefaults__)
                return self._entry(holder.__kwdefaults__, name, id(value))
            self._watch_field(holder, cpython.FUNCTION_DEFAULTS, holder.__defaults__)
        elif type(holder) is ModuleType and name in vars(holder):
            return self._entry(vars(holder), name, id(value))
        elif how != "argument" and not _never_changes(holder, step):
            self.unwatched.append((holder, step, value))
        return (0, 0, 0, id(value))

    def _entry(self, holder: dict[str, object], name: object, value: int) -> _Guard:
        key = sys.intern(str(name))
        self._kept += (holder, key)
        return (id(holder) + cpython.DICT_VERSION, id(holder), id(key), value)

    def _watch_code(self, function: FunctionType) -> None:
        self._watch_field(function, cpython.FUNCTION_CODE, function.__code__)  # IPython's autoreload replaces it

    def _watch_field(self, holder: object, offset: int, value: object) -> None:
        self._kept.append(value)
        self._guards[id(holder) + offset, 0, 0, id(value)] = None


def _never_changes(holder: object, step: Step) -> bool:
    if isinstance(holder, tuple):
        return step[0] == "item" or step[1] in getattr(holder, "_fields", ())
    if isinstance(holder, type):
        return bool(holder.__flags__ & _IMMUTABLE_TYPE)
    return step[1] == "py_func" or isinstance(holder, np.dtype | np.generic | np.ufunc | np.finfo | np.iinfo)
